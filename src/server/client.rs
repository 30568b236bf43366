//! The other end of the query API, for `tailspan query --url`.

use std::io;
use std::ops::ControlFlow;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE};
use hyper::{Request, Response, StatusCode};
use serde_json::Value;

use super::reply::JSON;
use crate::export::http_client::{
    HttpVersion, TlsError, TlsFiles, UrlError, client, parse_url, with_causes,
};

const MAX_REPLY_BYTES: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Query,
    Explain,
    Compare,
    Check,
    /// LogScale's streaming search, over every source.
    Stream,
}

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("bad URL: {0}")]
    BadUrl(UrlError),
    #[error("the token holds a control character")]
    BadToken,
    /// The daemon answered 400.
    #[error("{detail}")]
    BadRequest { detail: String },
    #[error("{url} answered {status}: {detail}")]
    Refused {
        url: String,
        status: StatusCode,
        detail: String,
    },
    /// The reply is an error that is not in tailspan's form, such as a proxy's.
    #[error("{url} answered {status}")]
    UnexpectedStatus { url: String, status: StatusCode },
    #[error("cannot query {url}: {}", with_causes(cause))]
    Transport { url: String, cause: TransportError },
}

#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Runtime(#[from] io::Error),
    #[error(transparent)]
    Request(#[from] hyper_util::client::legacy::Error),
    #[error(transparent)]
    Body(#[from] hyper::Error),
    #[error("length limit exceeded")]
    TooLong,
}

impl ClientError {
    pub fn is_users_mistake(&self) -> bool {
        matches!(
            self,
            Self::BadUrl(_) | Self::BadToken | Self::BadRequest { .. }
        )
    }
}

pub struct DaemonClient<'a> {
    /// The daemon's address, such as `http://127.0.0.1:9465`.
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

impl DaemonClient<'_> {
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
        read: impl AsyncFnOnce(Incoming) -> Result<T, TransportError>,
    ) -> Result<T, ClientError> {
        let base = self.url.trim_end_matches('/');
        let base = base
            .trim_end_matches(Endpoint::Query.path())
            .trim_end_matches(endpoint.path());
        let request = self.request(base, endpoint, body)?;
        let failed = |cause| ClientError::Transport {
            url: base.into(),
            cause,
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| failed(error.into()))?;
        runtime.block_on(async {
            let response = send(request).await.map_err(failed)?;
            let status = response.status();
            if status.is_success() {
                return read(response.into_body()).await.map_err(failed);
            }
            let reply = collect(response.into_body()).await.map_err(failed)?;
            Err(refusal(base, status, &reply))
        })
    }

    fn request(
        &self,
        base: &str,
        endpoint: Endpoint,
        body: &Value,
    ) -> Result<Request<Full<Bytes>>, ClientError> {
        let url = parse_url(&format!("{base}{}", endpoint.path())).map_err(ClientError::BadUrl)?;
        let mut request = Request::post(url);
        if let Some(token) = &self.token {
            request = request.header(AUTHORIZATION, format!("Bearer {token}"));
        }
        request
            .header(CONTENT_TYPE, JSON)
            .body(body.to_string().into())
            .map_err(|_| ClientError::BadToken)
    }
}

async fn send(request: Request<Full<Bytes>>) -> Result<Response<Incoming>, TransportError> {
    let client = client(request.uri(), HttpVersion::Http1, &TlsFiles::default())?;
    Ok(client.request(request).await?)
}

async fn collect(mut reply: Incoming) -> Result<Vec<u8>, TransportError> {
    let mut bytes = Vec::new();
    while let Some(frame) = reply.frame().await {
        let data = frame?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > MAX_REPLY_BYTES {
            return Err(TransportError::TooLong);
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
}

fn refusal(url: &str, status: StatusCode, reply: &[u8]) -> ClientError {
    let url = url.to_owned();
    match detail(reply) {
        Some(detail) if status == StatusCode::BAD_REQUEST => ClientError::BadRequest { detail },
        Some(detail) => ClientError::Refused {
            url,
            status,
            detail,
        },
        None => ClientError::UnexpectedStatus { url, status },
    }
}

/// Returns an error reply's detail, made fit for a terminal: of the control characters, only
/// newlines remain.
fn detail(reply: &[u8]) -> Option<String> {
    let reply: Value = serde_json::from_slice(reply).ok()?;
    let detail = reply.get("detail")?.as_str()?;
    let is_unsafe = |character: char| character.is_control() && character != '\n';
    Some(detail.replace(is_unsafe, "\u{fffd}"))
}
