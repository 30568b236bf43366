//! Responses. Every error is `{"detail": "…"}`.

use std::io;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{
    ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER,
    X_CONTENT_TYPE_OPTIONS,
};
use hyper::{Method, Response, StatusCode};
use serde_json::{Value, json};

use super::Refusal;

pub const JSON: &str = "application/json";

/// An error in the body cuts the connection, so that the client cannot take a part for the whole.
pub type ReplyBody = UnsyncBoxBody<Bytes, io::Error>;
pub type Reply = Response<ReplyBody>;

/// An extension of a reply that frees it from the deadline.
#[derive(Clone)]
pub struct Endless;

#[derive(Debug)]
pub struct ErrorReply {
    status: StatusCode,
    body: Value,
    headers: Vec<(HeaderName, &'static str)>,
}

pub fn ok(content_type: &'static str, body: impl Into<Bytes>) -> Reply {
    streaming(
        content_type,
        Full::new(body.into())
            .map_err(|never| match never {})
            .boxed_unsync(),
    )
}

pub fn ok_json(body: &Value) -> Reply {
    ok(JSON, body.to_string())
}

pub fn streaming(content_type: &'static str, body: ReplyBody) -> Reply {
    let headers = [
        (CONTENT_TYPE, content_type),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (CACHE_CONTROL, "no-store"),
    ];
    with_headers(Response::new(body), headers)
}

pub fn with_headers(
    mut reply: Reply,
    headers: impl IntoIterator<Item = (HeaderName, &'static str)>,
) -> Reply {
    reply.headers_mut().extend(
        headers
            .into_iter()
            .map(|(name, value)| (name, HeaderValue::from_static(value))),
    );
    reply
}

/// Refuses a method that is not in `allowed`, which is a list such as `GET, HEAD`.
pub fn allow(method: &Method, allowed: &'static str) -> Result<(), ErrorReply> {
    if allowed.split(", ").any(|name| method == name) {
        return Ok(());
    }
    Err(ErrorReply::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("this path takes only {allowed}"),
    )
    .with_header(ALLOW, allowed))
}

/// Runs `work` off the runtime's thread. A panic in it fails this request alone.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ErrorReply> {
    let failed = |_| {
        ErrorReply::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "tailspan met a bug; its log has the details",
        )
    };
    tokio::task::spawn_blocking(work).await.map_err(failed)
}

impl ErrorReply {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self {
            status,
            body: json!({"detail": detail.into()}),
            headers: Vec::new(),
        }
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub fn busy(what: &str) -> Self {
        Self::new(
            StatusCode::TOO_MANY_REQUESTS,
            format!("too many {what} are running"),
        )
        .with_header(RETRY_AFTER, "5")
    }

    pub fn with_header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = with_headers(ok_json(&self.body), self.headers);
        *reply.status_mut() = self.status;
        reply
    }
}

impl From<Refusal> for ErrorReply {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Malformed { query, error } => {
                let mut reply = Self::bad_request(error.render(&query, "query"));
                reply.body["fault"] = json!({
                    "message": error.message,
                    "help": error.help,
                    "start": error.span.start,
                    "end": error.span.end,
                });
                reply
            }
            Refusal::BadQuery(detail) => Self::bad_request(detail),
            Refusal::Unknown(detail) => Self::new(StatusCode::NOT_FOUND, detail),
            Refusal::Incomplete(detail) => Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail),
            Refusal::Failed(detail) => Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail),
        }
    }
}
