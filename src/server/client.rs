//! The other end of the query API, for `tailspan query --url`.

use std::error::Error;
use std::ops::ControlFlow;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Request, StatusCode};
use serde_json::Value;

use super::reply::JSON;
use crate::export::http_client::{TlsFiles, Version, client, parse_url, with_causes};

const MAX_REPLY_BYTES: usize = 1 << 30;

type Cause = Box<dyn Error + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Query,
    Explain,
    Compare,
    Check,
    /// LogScale's, over every source.
    Stream,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClientError {
    /// The user's mistake: the daemon answered 400 with this detail, or the URL or token cannot be
    /// sent.
    #[error("{0}")]
    BadRequest(String),
    #[error("{0}")]
    Failed(String),
}

pub struct Daemon<'a> {
    /// Such as `http://127.0.0.1:9465`.
    pub url: &'a str,
    pub token: Option<String>,
}

impl Endpoint {
    fn path(self) -> &'static str {
        match self {
            Self::Query => "/api/v1/query",
            Self::Explain => "/api/v1/explain",
            Self::Compare => "/api/v1/compare",
            Self::Check => "/api/v1/check",
            Self::Stream => "/api/v1/repositories/all/query",
        }
    }
}

impl Daemon<'_> {
    /// Waits for the whole reply.
    pub fn post(&self, endpoint: Endpoint, body: &Value) -> Result<Vec<u8>, ClientError> {
        self.exchange(endpoint, body, collect)
    }

    /// Hands on the reply's lines as they come, several at a time.
    pub fn stream(
        &self,
        body: &Value,
        mut take: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<(), ClientError> {
        self.exchange(Endpoint::Stream, body, async |mut reply| {
            let mut pending = Vec::new();
            while let Some(frame) = reply.frame().await {
                pending.extend_from_slice(&frame?.into_data().unwrap_or_default());
                let whole = memchr::memrchr(b'\n', &pending).map_or(0, |newline| newline + 1);
                if whole > 0 && take(pending.drain(..whole).as_slice()).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn exchange<T>(
        &self,
        endpoint: Endpoint,
        body: &Value,
        read: impl AsyncFnOnce(Incoming) -> Result<T, Cause>,
    ) -> Result<T, ClientError> {
        let base = self.url.trim_end_matches('/');
        let base = base
            .trim_end_matches(Endpoint::Query.path())
            .trim_end_matches(endpoint.path());
        let bad_url = |problem| ClientError::BadRequest(format!("bad URL: {problem}"));
        let mut request =
            Request::post(parse_url(&format!("{base}{}", endpoint.path())).map_err(bad_url)?);
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        let request: Request<Full<hyper::body::Bytes>> = (request
            .header(CONTENT_TYPE, JSON)
            .body(body.to_string().into()))
        .map_err(|_| ClientError::BadRequest("the token holds a control character".into()))?;
        let talk = || -> Result<_, Cause> {
            let client = client(request.uri(), Version::Http1, &TlsFiles::default())?;
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()?
                .block_on(async {
                    let (head, reply) = client.request(request).await?.into_parts();
                    Ok(match head.status {
                        status if status.is_success() => Ok(read(reply).await?),
                        status => Err(refusal(base, status, &collect(reply).await?)),
                    })
                })
        };
        talk().map_err(|error| {
            ClientError::Failed(format!("cannot query {base}: {}", with_causes(&*error)))
        })?
    }
}

async fn collect(reply: Incoming) -> Result<Vec<u8>, Cause> {
    Ok(Limited::new(reply, MAX_REPLY_BYTES)
        .collect()
        .await?
        .to_bytes()
        .into())
}

fn refusal(base: &str, status: StatusCode, reply: &[u8]) -> ClientError {
    match detail(reply) {
        Some(detail) if status == StatusCode::BAD_REQUEST => ClientError::BadRequest(detail),
        Some(detail) => ClientError::Failed(format!("{base} answered {status}: {detail}")),
        None => ClientError::Failed(format!("{base} answered {status}")),
    }
}

/// Fit for a terminal: of the control characters, only newlines remain.
fn detail(reply: &[u8]) -> Option<String> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
    Some(
        reply
            .get("detail")?
            .as_str()?
            .replace(|c: char| c.is_control() && c != '\n', "\u{fffd}"),
    )
}
