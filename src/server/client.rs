//! The other end of the query API, for `tailspan query --url`.

use std::error::Error;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Request, StatusCode};
use serde_json::Value;

use super::Endpoint;
use super::reply::JSON;
use crate::export::http_client::{TlsFiles, Version, client, parse_url, with_causes};

const MAX_REPLY_BYTES: usize = 1 << 30;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    /// The user's mistake: the daemon answered 400 with this detail, or the URL or token cannot be sent.
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Failed(String),
}

/// Posts `body` to the daemon at `url`, such as `http://127.0.0.1:9465`, and waits for the JSON reply.
pub fn post(url: &str, endpoint: Endpoint, token: Option<&str>, body: &Value) -> Result<Vec<u8>, ClientError> {
    let base = url.trim_end_matches('/').trim_end_matches(endpoint.path());
    let mut request = Request::post(parse_url(&format!("{base}{}", endpoint.path())).map_err(bad_url)?);
    if let Some(token) = token {
        request = request.header(AUTHORIZATION, format!("Bearer {token}"));
    }
    let request = (request.header(CONTENT_TYPE, JSON).body(Full::from(body.to_string())))
        .map_err(|_| ClientError::BadRequest("the token holds a control character".into()))?;
    let (status, reply) = exchange(request)
        .map_err(|error| ClientError::Failed(format!("cannot query {base}: {}", with_causes(&*error))))?;
    if status.is_success() {
        return Ok(reply.into());
    }
    Err(match detail(&reply) {
        Some(detail) if status == StatusCode::BAD_REQUEST => ClientError::BadRequest(detail),
        Some(detail) => ClientError::Failed(format!("{base} answered {status}: {detail}")),
        None => ClientError::Failed(format!("{base} answered {status}")),
    })
}

fn bad_url(problem: &str) -> ClientError {
    ClientError::BadRequest(format!("bad URL: {problem}"))
}

fn exchange(request: Request<Full<Bytes>>) -> Result<(StatusCode, Bytes), Box<dyn Error + Send + Sync>> {
    let client = client(request.uri(), Version::Http1, &TlsFiles::default())?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (head, body) = client.request(request).await?.into_parts();
        Ok((head.status, Limited::new(body, MAX_REPLY_BYTES).collect().await?.to_bytes()))
    })
}

/// Fit for a terminal: of the control characters, only newlines remain.
fn detail(reply: &[u8]) -> Option<String> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
    Some(reply.get("detail")?.as_str()?.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"))
}
