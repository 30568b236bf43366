//! Reads the JSON bodies of requests, within bounds of size, time and number.

use std::collections::BTreeMap;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::{HeaderMap, Request, StatusCode};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::connections::CLIENT_TIMEOUT;
use super::limiter::MAX_WAIT;
use super::reply::ErrorReply;
use crate::export::traces::TraceParent;

/// Room for the longest query and its escapes.
pub const MAX_BODY_BYTES: usize = 2 * crate::lang::MAX_QUERY_BYTES;
/// A longer body, or one of unknown length, is read only while there are few like it.
pub const SMALL_BODY_BYTES: usize = 16 << 10;
pub const MAX_LARGE_BODIES: usize = 2;

pub struct BodyReader {
    large: Semaphore,
}

/// A request whose body has been read.
pub struct Posted<'a, T> {
    pub body: T,
    /// The caller's span, from the `traceparent` header.
    pub parent: Option<TraceParent>,
    /// A large body's share of memory. It stays held after `body` is moved out, until the variable
    /// that holds this struct goes out of scope.
    _permit: Option<SemaphorePermit<'a>>,
}

/// A JSON string, or a number or boolean as its text.
pub struct ScalarText(pub String);

impl BodyReader {
    pub fn new() -> Self {
        Self {
            large: Semaphore::new(MAX_LARGE_BODIES),
        }
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        request: Request<Incoming>,
    ) -> Result<Posted<'_, T>, ErrorReply> {
        let parent = trace_parent(request.headers());
        let body = request.into_body();
        let permit = self.permit_for(&body).await?;
        let Ok(collected) = timeout(CLIENT_TIMEOUT, collect(body)).await else {
            return Err(ErrorReply::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body took too long to arrive",
            ));
        };
        let bytes = collected?;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        match serde_json::from_slice(json) {
            Ok(body) => Ok(Posted {
                body,
                parent,
                _permit: permit,
            }),
            Err(error) => Err(ErrorReply::bad_request(format!(
                "bad request body: {error}"
            ))),
        }
    }

    /// Waits until there is room for a large body. A small one needs no permit.
    async fn permit_for(&self, body: &Incoming) -> Result<Option<SemaphorePermit<'_>>, ErrorReply> {
        let longest = body.size_hint().upper();
        if longest.is_some_and(|bytes| bytes <= SMALL_BODY_BYTES as u64) {
            return Ok(None);
        }
        match timeout(MAX_WAIT, self.large.acquire()).await {
            Ok(permit) => Ok(permit.ok()),
            Err(_) => Err(ErrorReply::busy("large requests")),
        }
    }
}

fn trace_parent(headers: &HeaderMap) -> Option<TraceParent> {
    TraceParent::from_traceparent(headers.get("traceparent")?.to_str().ok()?)
}

async fn collect(mut body: Incoming) -> Result<Bytes, ErrorReply> {
    match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            // Closing on unread bytes resets the connection, and the client would never see why.
            while let Some(Ok(_)) = body.frame().await {}
            Err(ErrorReply::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over {MAX_BODY_BYTES} bytes"),
            ))
        }
        Err(error) => Err(ErrorReply::bad_request(format!(
            "cannot read the body: {error}"
        ))),
    }
}

impl<'de> Deserialize<'de> for ScalarText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            // Clients that compute times in floating point send `1700000000000.0`.
            Value::Number(number) if number.is_f64() => {
                Ok(Self(number.as_f64().unwrap_or_default().to_string()))
            }
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(scalar.to_string())),
            _ => Err(D::Error::custom("expected a string or a number")),
        }
    }
}

pub type Params = Option<BTreeMap<String, ScalarText>>;

pub fn param_texts(params: Params) -> BTreeMap<String, String> {
    params
        .into_iter()
        .flatten()
        .map(|(name, ScalarText(value))| (name, value))
        .collect()
}
