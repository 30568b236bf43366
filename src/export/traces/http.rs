//! OTLP over HTTP. `opentelemetry-otlp` encodes and compresses; our client under it reads the
//! collector's answer, which the exporter keeps to itself.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::header::{HeaderMap, RETRY_AFTER};
use hyper::{Request, Response};
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{
    Compression, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig,
};
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use parking_lot::Mutex;
use prost::Message;

use super::delivery::{MAX_REPLY_BYTES, Verdict};
use super::settings::{Protocol, Settings};
use crate::export::http_client::{Client, Version, client, with_causes};

pub struct Http {
    exporter: SpanExporter,
    witness: Arc<Witness>,
}

#[derive(Debug)]
struct Witness {
    client: Client<Full<Bytes>>,
    headers: HeaderMap,
    json: bool,
    last_verdict: Mutex<Option<Verdict>>,
}

impl Http {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        use opentelemetry_otlp::Protocol::{HttpBinary, HttpJson};

        let json = settings.protocol == Protocol::HttpJson;
        let client = client(&settings.endpoint, Version::Http1, &settings.tls)?;
        let witness = Arc::new(Witness {
            client,
            headers: settings.headers.clone(),
            json,
            last_verdict: None.into(),
        });
        let mut builder = SpanExporter::builder()
            .with_http()
            .with_shared_http_client(witness.clone())
            .with_endpoint(settings.endpoint.to_string())
            .with_protocol(if json { HttpJson } else { HttpBinary })
            .with_retry_policy(RetryPolicy::disabled());
        if settings.gzip {
            builder = builder.with_compression(Compression::Gzip);
        }
        let mut exporter = builder.build().map_err(|error| error.to_string())?;
        exporter.set_resource(&settings.resource);
        Ok(Self { exporter, witness })
    }

    pub async fn send(&mut self, spans: Vec<SpanData>) -> Verdict {
        let _ = self.exporter.export(spans).await;
        let verdict = self.witness.last_verdict.lock().take();
        verdict.unwrap_or_else(|| Verdict::Refused {
            cause: "the request could not be encoded".into(),
        })
    }
}

#[async_trait::async_trait]
impl HttpClient for Witness {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let verdict = self.post(request).await;
        *self.last_verdict.lock() = Some(verdict);
        Ok(Response::default())
    }
}

impl Witness {
    async fn post(&self, mut request: Request<Bytes>) -> Verdict {
        request.headers_mut().extend(self.headers.clone());
        let (head, body) = match self.client.request(request.map(Full::new)).await {
            Ok(response) => response.into_parts(),
            Err(error) => {
                return Verdict::Retry {
                    cause: with_causes(&error),
                    after: None,
                };
            }
        };
        // The status has settled the spans' fate, even if the body turns out unreadable.
        let body = Limited::new(body, MAX_REPLY_BYTES)
            .collect()
            .await
            .map(|body| body.to_bytes())
            .unwrap_or_default();
        let cause = format!("HTTP status {}", head.status);
        match head.status.as_u16() {
            200..300 if self.json => Verdict::Accepted {
                rejected_spans: rejected_in_json(&body).unwrap_or(0),
            },
            200..300 => Verdict::accepted(Message::decode(body).unwrap_or_default()),
            429 | 502 | 503 | 504 => Verdict::Retry {
                cause,
                after: retry_after(&head.headers),
            },
            _ => Verdict::Refused { cause },
        }
    }
}

/// Protobuf's JSON writes a 64-bit integer as a string, and allows a number.
fn rejected_in_json(body: &[u8]) -> Option<u64> {
    let reply: serde_json::Value = serde_json::from_slice(body).ok()?;
    let rejected = reply.pointer("/partialSuccess/rejectedSpans")?;
    rejected
        .as_u64()
        .or_else(|| rejected.as_str()?.parse().ok())
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    let from_date = || {
        httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    value
        .parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(from_date)
}
