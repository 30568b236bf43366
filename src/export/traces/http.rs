//! OTLP over HTTP.
//!
//! `opentelemetry-otlp` encodes, compresses and sends each batch through our client, and judges
//! the response. It then reduces a failure to a string and discards a partial success, so the
//! client keeps a copy of the response, which says when to retry and how much was rejected.
//!
//! The exporter's own retries are off. They end with its timeout, and they sleep on the thread,
//! where a shutdown could not interrupt them.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{HeaderMap, RETRY_AFTER};
use hyper::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::Protocol::{HttpBinary, HttpJson};
use opentelemetry_otlp::{
    Compression, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use parking_lot::Mutex;
use prost::Message;

use super::StartError;
use super::delivery::{Delivery, MAX_REPLY_BYTES};
use super::settings::{ExportSettings, Protocol};
use crate::export::http_client::{HttpVersion, PooledClient, client, with_causes};

pub struct HttpTransport {
    exporter: SpanExporter,
    client: Arc<RecordingClient>,
    is_json: bool,
}

/// A client that gives the exporter the collector's response or the error, and keeps a copy.
#[derive(Debug)]
struct RecordingClient {
    client: PooledClient<Full<Bytes>>,
    headers: HeaderMap,
    last_exchange: Mutex<Option<Exchange>>,
}

#[derive(Debug)]
enum Exchange {
    Answered(Response<Bytes>),
    Unanswered { cause: String },
}

impl HttpTransport {
    pub fn new(settings: &ExportSettings) -> Result<Self, StartError> {
        let is_json = settings.protocol == Protocol::HttpJson;
        let client = Arc::new(RecordingClient {
            client: client(&settings.endpoint, HttpVersion::Http1, &settings.tls)?,
            headers: settings.headers.clone(),
            last_exchange: Mutex::new(None),
        });
        let mut builder = SpanExporter::builder()
            .with_http()
            .with_shared_http_client(client.clone())
            .with_endpoint(settings.endpoint.to_string())
            .with_protocol(if is_json { HttpJson } else { HttpBinary })
            .with_retry_policy(RetryPolicy::disabled());
        if settings.gzip {
            builder = builder.with_compression(Compression::Gzip);
        }
        let mut exporter = builder.build()?;
        exporter.set_resource(&settings.resource);
        Ok(Self {
            exporter,
            client,
            is_json,
        })
    }

    pub async fn send(&mut self, spans: Vec<SpanData>) -> Delivery {
        let exported = self.exporter.export(spans).await;
        let exchange = self.client.last_exchange.lock().take();
        match exchange {
            Some(Exchange::Answered(response)) if exported.is_ok() => {
                self.success(response.into_body())
            }
            Some(Exchange::Answered(response)) => failure(&response),
            Some(Exchange::Unanswered { cause }) => Delivery::Retry { cause, after: None },
            None => Delivery::Refused {
                cause: "the request could not be encoded".into(),
            },
        }
    }

    fn success(&self, body: Bytes) -> Delivery {
        if self.is_json {
            Delivery::Accepted {
                rejected_spans: rejected_in_json(&body).unwrap_or(0),
            }
        } else {
            Delivery::accepted(Message::decode(body).unwrap_or_default())
        }
    }
}

#[async_trait::async_trait]
impl HttpClient for RecordingClient {
    async fn send_bytes(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        request.headers_mut().extend(self.headers.clone());
        let (head, body) = match self.client.request(request.map(Full::new)).await {
            Ok(response) => response.into_parts(),
            Err(error) => {
                let cause = with_causes(&error);
                *self.last_exchange.lock() = Some(Exchange::Unanswered { cause });
                return Err(error.into());
            }
        };
        // The status has settled the spans' fate, even if the body turns out unreadable.
        let body = match Limited::new(body, MAX_REPLY_BYTES).collect().await {
            Ok(body) => body.to_bytes(),
            Err(_) => Bytes::new(),
        };
        let response = Response::from_parts(head, body);
        *self.last_exchange.lock() = Some(Exchange::Answered(response.clone()));
        Ok(response)
    }
}

/// Sorts a failure by the statuses that the OTLP specification allows to be retried.
fn failure(response: &Response<Bytes>) -> Delivery {
    let cause = format!("HTTP status {}", response.status());
    match response.status().as_u16() {
        429 | 502 | 503 | 504 => Delivery::Retry {
            cause,
            after: retry_after(response.headers()),
        },
        _ => Delivery::Refused { cause },
    }
}

/// Reads the count of rejected spans. Protobuf's JSON writes a 64-bit integer as a string, and
/// allows a number.
fn rejected_in_json(body: &[u8]) -> Option<u64> {
    let reply: serde_json::Value = serde_json::from_slice(body).ok()?;
    let rejected = reply.pointer("/partialSuccess/rejectedSpans")?;
    rejected
        .as_u64()
        .or_else(|| rejected.as_str()?.parse().ok())
}

/// Reads `Retry-After`, which holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = httpdate::parse_http_date(value).ok()?;
    date.duration_since(SystemTime::now()).ok()
}
