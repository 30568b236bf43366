//! `otlp`: where traces go, and which.

use schemars::JsonSchema;
use serde::Deserialize;

use super::document::Scalar;
use super::schema;
use super::values::{self, Checked, ValueReader};
use crate::export::traces::{OtlpOptions, Sampling};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Otlp")]
pub struct RawOtlp {
    /// The collector's URL, such as `http://127.0.0.1:4318`.
    endpoint: Option<Scalar>,
    /// By default `http/protobuf`.
    #[schemars(with = "Option<schema::Protocol>")]
    protocol: Option<Scalar>,
    /// Which runs are traced. Slow, failed and ad hoc ones always are.
    sample: Option<RawSample>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Sample")]
struct RawSample {
    /// The share of ordinary scheduled runs, from 0 to 1. By default 1.
    #[schemars(with = "Option<schema::Number>")]
    ratio: Option<Scalar>,
    /// A slower run is always traced. By default `100ms`.
    #[schemars(with = "Option<schema::Duration>")]
    slower_than: Option<Scalar>,
}

pub fn check(raw: RawOtlp, reader: &ValueReader) -> Checked<OtlpOptions> {
    let sample = raw.sample.unwrap_or_default();
    let options = OtlpOptions {
        endpoint: reader.optional(&raw.endpoint, values::any)?,
        protocol: reader.optional(&raw.protocol, str::parse)?,
        sample_ratio: reader.optional(&sample.ratio, Sampling::parse_ratio)?,
        slower_than: reader.optional(&sample.slower_than, values::duration)?,
    };
    if let Some(endpoint) = &raw.endpoint
        && let Err(error) = options.check_endpoint(reader.env)
    {
        return Err(endpoint.error(error));
    }
    Ok(options)
}
