//! Responses. Every error is `{"detail": "…"}`.

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderName, HeaderValue, X_CONTENT_TYPE_OPTIONS};
use hyper::{Response, StatusCode};

pub const JSON: &str = "application/json";

pub type Reply = Response<Full<Bytes>>;

#[derive(Debug)]
pub struct Problem {
    status: StatusCode,
    detail: String,
    header: Option<(HeaderName, &'static str)>,
}

pub fn ok(content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()));
    let headers = [(CONTENT_TYPE, content_type), (X_CONTENT_TYPE_OPTIONS, "nosniff")];
    reply.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    reply
}

/// Runs `work` off the runtime's thread. A panic in it fails this request alone.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Problem> {
    let failed = |_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "tailspan met a bug; its log has the details");
    tokio::task::spawn_blocking(work).await.map_err(failed)
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), header: None }
    }

    pub fn wrong_method(allowed: &'static str) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("this path takes only {allowed}")).with(ALLOW, allowed)
    }

    pub fn with(self, header: HeaderName, value: &'static str) -> Self {
        Self { header: Some((header, value)), ..self }
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = ok(JSON, serde_json::json!({ "detail": self.detail }).to_string());
        *reply.status_mut() = self.status;
        reply.headers_mut().extend(self.header.map(|(name, value)| (name, HeaderValue::from_static(value))));
        reply
    }
}
