//! Reads the JSON bodies of requests, within bounds of size, time and number.

use std::collections::BTreeMap;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::{Request, StatusCode};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use super::QueryRequest;
use super::connections::CLIENT_TIMEOUT;
use super::reply::Problem;
use super::turns::MAX_WAIT;
use crate::export::traces::Parent;

/// Room for the longest query and its escapes.
pub const MAX_BODY_BYTES: usize = 2 * crate::lang::MAX_QUERY_BYTES;
/// A longer body, or one of unknown length, is read only while there are few like it.
pub const SMALL_BODY_BYTES: usize = 16 << 10;
pub const MAX_LARGE_BODIES: usize = 2;

pub struct Bodies {
    large: Semaphore,
}

/// A large body's share of memory, to be held for as long as what was read from it.
pub type Place<'a> = Option<SemaphorePermit<'a>>;

/// A JSON string, or a number or boolean as its text.
pub struct Text(pub String);

impl Bodies {
    pub fn new() -> Self {
        Self {
            large: Semaphore::new(MAX_LARGE_BODIES),
        }
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        body: Incoming,
    ) -> Result<(T, Place<'_>), Problem> {
        let is_small = body
            .size_hint()
            .upper()
            .is_some_and(|bytes| bytes <= SMALL_BODY_BYTES as u64);
        let place = timeout(MAX_WAIT, self.large.acquire_many(u32::from(!is_small))).await;
        let place = place.map_err(|_| Problem::busy("large requests"))?.ok();
        let slow = |_| {
            Problem::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body took too long to arrive",
            )
        };
        let bytes = timeout(CLIENT_TIMEOUT, collect(body))
            .await
            .map_err(slow)??;
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let bad = |error| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                format!("bad request body: {error}"),
            )
        };
        Ok((serde_json::from_slice(json).map_err(bad)?, place))
    }

    /// Reads a `T`, which is one of the ways to spell a query.
    pub async fn read_query<T: DeserializeOwned, More>(
        &self,
        request: Request<Incoming>,
        convert: impl FnOnce(T) -> Result<(QueryRequest, More), Problem>,
    ) -> Result<(QueryRequest, More, Place<'_>), Problem> {
        let parent = request.headers().get("traceparent");
        let parent = parent.and_then(|value| Parent::from_traceparent(value.to_str().ok()?));
        let (body, place) = self.read(request.into_body()).await?;
        let (query, more) = convert(body)?;
        Ok((QueryRequest { parent, ..query }, more, place))
    }
}

async fn collect(mut body: Incoming) -> Result<Bytes, Problem> {
    match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            // Closing on unread bytes resets the connection, and the client would never see why.
            while let Some(Ok(_)) = body.frame().await {}
            Err(Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over {MAX_BODY_BYTES} bytes"),
            ))
        }
        Err(error) => Err(Problem::new(
            StatusCode::BAD_REQUEST,
            format!("cannot read the body: {error}"),
        )),
    }
}

impl<'de> Deserialize<'de> for Text {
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

pub type Params = Option<BTreeMap<String, Text>>;

pub fn texts(params: Params) -> BTreeMap<String, String> {
    params
        .into_iter()
        .flatten()
        .map(|(name, Text(value))| (name, value))
        .collect()
}
