//! `POST /api/v1/query` and `/api/v1/explain`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body as _, Bytes, Incoming};
use hyper::header::RETRY_AFTER;
use hyper::{Method, Request, StatusCode};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::connections::{CLIENT_TIMEOUT, Handler};
use super::guard::Guard;
use super::reply::{JSON, Problem, Reply, blocking, ok};
use super::{Backend, Endpoint, QueryRequest, Refusal};
use crate::export::traces::Parent;

/// Room for the longest query and its escapes.
pub const MAX_BODY_BYTES: usize = 2 * crate::lang::MAX_QUERY_BYTES;
/// A longer body, or one of unknown length, is read only while there are few like it.
const SMALL_BODY_BYTES: u64 = 16 << 10;
const MAX_LARGE_BODIES: usize = 2;
/// Others wait their turn, for [`MAX_WAIT`].
pub const MAX_RUNNING_QUERIES: usize = 4;
const MAX_WAIT: Duration = Duration::from_secs(30);

pub struct Api {
    backend: Arc<dyn Backend>,
    guard: Guard,
    turns: Arc<Semaphore>,
    large_bodies: Semaphore,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
struct Body {
    query: String,
    start: Option<Text>,
    end: Option<Text>,
    params: Option<BTreeMap<String, Text>>,
    limit: Option<usize>,
    strategy: Option<crate::engine::Strategy>,
    /// An ad hoc query reuses no result, so both values hold.
    #[serde(rename = "cache")]
    _cache: Option<bool>,
}

/// A JSON string, or a number or boolean as its text.
struct Text(String);

/// Sets its flag when the request is dropped, which before the reply means that the client has left.
struct CancelOnDrop(Arc<AtomicBool>);

impl Handler for Api {
    async fn handle(&self, request: Request<Incoming>) -> Result<Reply, Problem> {
        self.guard.admit(request.headers())?;
        match (Endpoint::ALL.into_iter().find(|endpoint| endpoint.path() == request.uri().path()), request.method()) {
            (Some(endpoint), &Method::POST) => {
                let is_small = request.body().size_hint().upper().is_some_and(|bytes| bytes <= SMALL_BODY_BYTES);
                let place = self.large_bodies.acquire_many(u32::from(!is_small));
                let _place = timeout(MAX_WAIT, place).await.map_err(|_| busy())?;
                self.run(query_request(endpoint, request).await?).await
            }
            (Some(_), _) => Err(Problem::wrong_method("POST")),
            (None, _) => {
                let paths = Endpoint::ALL.map(Endpoint::path).join(" and ");
                Err(Problem::new(StatusCode::NOT_FOUND, format!("this listener serves only POST {paths}")))
            }
        }
    }
}

impl Api {
    pub fn new(backend: Arc<dyn Backend>, guard: Guard) -> Self {
        Self {
            backend,
            guard,
            turns: Arc::new(Semaphore::new(MAX_RUNNING_QUERIES)),
            large_bodies: Semaphore::new(MAX_LARGE_BODIES),
        }
    }

    async fn run(&self, request: QueryRequest) -> Result<Reply, Problem> {
        let turn = timeout(MAX_WAIT, self.turns.clone().acquire_owned()).await.map_err(|_| busy())?;
        let client = CancelOnDrop(Arc::default());
        let (backend, cancelled) = (self.backend.clone(), client.0.clone());
        let answer = blocking(move || {
            // A query keeps its turn until it has really stopped, even if its client left long before.
            let _turn = turn;
            backend.query(request, &cancelled)
        });
        match answer.await? {
            Ok(json) => Ok(ok(JSON, json)),
            Err(Refusal::BadQuery(detail)) => Err(Problem::new(StatusCode::BAD_REQUEST, detail)),
            Err(Refusal::Failed(detail)) => Err(Problem::new(StatusCode::INTERNAL_SERVER_ERROR, detail)),
        }
    }
}

fn busy() -> Problem {
    Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many queries are running").with(RETRY_AFTER, "5")
}

async fn query_request(endpoint: Endpoint, request: Request<Incoming>) -> Result<QueryRequest, Problem> {
    let parent = request.headers().get("traceparent").and_then(|value| Parent::from_traceparent(value.to_str().ok()?));
    let slow = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    let bytes = timeout(CLIENT_TIMEOUT, read(request.into_body())).await.map_err(slow)??;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let body: Body = serde_json::from_slice(json)
        .map_err(|error| Problem::new(StatusCode::BAD_REQUEST, format!("bad request body: {error}")))?;
    Ok(QueryRequest {
        endpoint,
        query: body.query,
        strategy: body.strategy.unwrap_or_default(),
        start: body.start.map(|Text(start)| start),
        end: body.end.map(|Text(end)| end),
        params: body.params.into_iter().flatten().map(|(name, Text(value))| (name, value)).collect(),
        limit: body.limit,
        parent,
        received: Instant::now(),
    })
}

async fn read(mut body: Incoming) -> Result<Bytes, Problem> {
    match Limited::new(&mut body, MAX_BODY_BYTES).collect().await {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            // Closing on unread bytes resets the connection, and the client would never see why.
            while let Some(Ok(_)) = body.frame().await {}
            Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {MAX_BODY_BYTES} bytes")))
        }
        Err(error) => Err(Problem::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}"))),
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text)),
            // Clients that compute times in floating point send `1700000000000.0`.
            Value::Number(number) if number.is_f64() => Ok(Self(number.as_f64().unwrap_or_default().to_string())),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Ok(Self(scalar.to_string())),
            _ => Err(D::Error::custom("expected a string or a number")),
        }
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
