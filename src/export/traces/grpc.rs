//! OTLP over gRPC.
//!
//! This calls the generated client that `opentelemetry-otlp` wraps. That crate's own gRPC exporter
//! reduces a failure to a string and discards a partial success, so it could tell us neither what
//! to retry nor what was rejected.

use std::error::Error;

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_client::TraceServiceClient;
use opentelemetry_proto::transform::common::tonic::ResourceAttributesWithSchema;
use opentelemetry_proto::transform::trace::tonic::group_spans_by_resource_and_scope;
use opentelemetry_sdk::trace::SpanData;
use tonic::codec::CompressionEncoding;
use tonic::metadata::MetadataMap;
use tonic::{Code, Request, Status};
use tonic_types::StatusExt;

use super::StartError;
use super::delivery::{Delivery, MAX_REPLY_BYTES};
use super::settings::ExportSettings;
use crate::export::http_client::{HttpVersion, PooledClient, client, with_causes};

pub struct GrpcTransport {
    client: TraceServiceClient<PooledClient<tonic::body::Body>>,
    metadata: MetadataMap,
    resource: ResourceAttributesWithSchema,
}

impl GrpcTransport {
    pub fn new(settings: &ExportSettings) -> Result<Self, StartError> {
        let http2 = client(&settings.endpoint, HttpVersion::Http2, &settings.tls)?;
        let mut client = TraceServiceClient::with_origin(http2, settings.endpoint.clone())
            .max_decoding_message_size(MAX_REPLY_BYTES)
            .accept_compressed(CompressionEncoding::Gzip);
        if settings.gzip {
            client = client.send_compressed(CompressionEncoding::Gzip);
        }
        let metadata = MetadataMap::from_headers(settings.headers.clone());
        Ok(Self {
            client,
            metadata,
            resource: (&settings.resource).into(),
        })
    }

    pub async fn send(&mut self, spans: Vec<SpanData>) -> Delivery {
        let resource_spans = group_spans_by_resource_and_scope(spans, &self.resource);
        let mut request = Request::new(ExportTraceServiceRequest { resource_spans });
        *request.metadata_mut() = self.metadata.clone();
        match self.client.export(request).await {
            Ok(reply) => Delivery::accepted(reply.into_inner()),
            Err(status) => failure(&status),
        }
    }
}

fn failure(status: &Status) -> Delivery {
    // Only a status made on our side has a source: the connection failed, whatever code tonic chose
    // for that.
    if let Some(source) = status.source() {
        return Delivery::Retry {
            cause: with_causes(source),
            after: None,
        };
    }
    let cause = format!("gRPC status {:?}", status.code());
    let retry_info = status.get_details_retry_info();
    let retryable = match status.code() {
        Code::Cancelled | Code::DeadlineExceeded | Code::Aborted => true,
        Code::OutOfRange | Code::Unavailable | Code::DataLoss => true,
        Code::ResourceExhausted => retry_info.is_some(),
        _ => false,
    };
    let after = retry_info.and_then(|info| info.retry_delay);
    if retryable {
        Delivery::Retry { cause, after }
    } else {
        Delivery::Refused { cause }
    }
}
