//! Where and how to export, from the configuration file and the standard `OTEL_*` variables.

use std::str::FromStr;
use std::time::Duration;

use hyper::Uri;
use hyper::header::HeaderMap;
use opentelemetry::trace::TraceId;
use opentelemetry_sdk::Resource;

use super::environment::{Environment, Variable};
use super::queue::Batching;
use crate::export::http_client::{TlsFiles, UrlError, parse_url};
use crate::profile::{Outcome, Run};

const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_SLOWER_THAN: Duration = Duration::from_millis(100);

/// What the configuration file may give. Each beats its variable.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OtlpOptions {
    pub endpoint: Option<String>,
    pub protocol: Option<Protocol>,
    pub sample_ratio: Option<f64>,
    pub slower_than: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
    HttpProtobuf,
    HttpJson,
}

#[derive(Clone, Debug)]
pub struct ExportSettings {
    pub(super) endpoint: Uri,
    pub(super) protocol: Protocol,
    /// The headers of each request. Their values are marked as sensitive, so `Debug` hides them.
    pub(super) headers: HeaderMap,
    /// The time that one attempt may take.
    pub(super) timeout: Duration,
    pub(super) gzip: bool,
    pub(super) tls: TlsFiles,
    pub(super) resource: Resource,
    pub(super) sampling: Sampling,
    pub(super) batching: Batching,
    pub(super) max_text_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampling {
    pub ratio: f64,
    pub slower_than: Duration,
}

/// A fault that has no safe default. It names the setting, and never repeats its value.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{name}: {cause}")]
    Endpoint { name: String, cause: UrlError },
    #[error("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and OTEL_EXPORTER_OTLP_CLIENT_KEY")]
    HalfAnIdentity,
}

/// What a value should have been. No message repeats the value, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum InvalidSetting {
    #[error("expected http/protobuf, grpc or http/json")]
    Protocol,
    #[error("expected a number from 0 to 1")]
    Ratio,
    #[error("expected always_on, always_off, traceidratio or a parentbased_ form")]
    Sampler,
    #[error("expected gzip or none")]
    Compression,
    #[error("expected true or false")]
    Flag,
    #[error("expected a whole number")]
    WholeNumber,
    #[error("expected a whole number above 0")]
    PositiveNumber,
    #[error("expected a whole number of milliseconds")]
    Milliseconds,
    #[error("expected key=value pairs with commas between them")]
    Pairs,
    #[error("a header's name is not valid")]
    HeaderName,
    #[error("a header's value holds a control character")]
    HeaderValue,
}

impl OtlpOptions {
    /// Checks the file's own endpoint, and leaves any fault in a variable to
    /// [`ExportSettings::resolve`].
    pub fn check_endpoint(
        &self,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), SettingsError> {
        if let Some(endpoint) = self.endpoint() {
            let protocol = self.protocol(&Environment { lookup: env });
            export_url(&endpoint, protocol, false)?;
        }
        Ok(())
    }

    fn endpoint(&self) -> Option<Variable> {
        let value = self.endpoint.clone().filter(|value| !value.is_empty())?;
        Some(Variable {
            name: "otlp.endpoint".into(),
            value,
        })
    }

    fn protocol(&self, env: &Environment) -> Protocol {
        self.protocol.unwrap_or_else(|| env.protocol())
    }
}

impl ExportSettings {
    /// Fills in `options` from the variables. Returns `None` if export is off.
    pub fn resolve(
        options: &OtlpOptions,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, SettingsError> {
        let env = Environment { lookup: env };
        if !env.is_export_enabled() {
            return Ok(None);
        }
        let Some(endpoint) = options.endpoint().or_else(|| env.endpoint()) else {
            return Ok(None);
        };
        let protocol = options.protocol(&env);
        let sampling = Sampling {
            ratio: options.sample_ratio.unwrap_or_else(|| env.sample_ratio()),
            slower_than: options.slower_than.unwrap_or(DEFAULT_SLOWER_THAN),
        };
        Ok(Some(Self {
            endpoint: export_url(&endpoint, protocol, env.is_insecure())?,
            protocol,
            headers: env.headers(),
            timeout: env.timeout(),
            gzip: env.is_gzip(),
            tls: env.tls_files()?,
            resource: env.resource(),
            sampling,
            batching: env.batching(),
            max_text_bytes: env.max_text_bytes(),
        }))
    }

    /// Returns the endpoint as it may be logged: without its path and query, which can hold a key.
    pub fn collector(&self) -> String {
        let scheme = self.endpoint.scheme_str().unwrap_or_default();
        let authority = self
            .endpoint
            .authority()
            .map_or("", |authority| authority.as_str());
        format!("{scheme}://{authority}")
    }
}

impl Sampling {
    /// Decides whether to export a run. Ad hoc, failed and slow runs are always exported.
    pub fn keeps(&self, run: &Run, trace_id: TraceId) -> bool {
        if run.name.is_none() || run.outcome != Outcome::Ok || run.duration > self.slower_than {
            return true;
        }
        // The id's low 32 bits serve as a uniform random number.
        let draw = u128::from_be_bytes(trace_id.to_bytes()) as u32;
        f64::from(draw) < self.ratio * 2_f64.powi(32)
    }

    pub fn parse_ratio(text: &str) -> Result<f64, InvalidSetting> {
        match text.parse() {
            Ok(ratio) if (0.0..=1.0).contains(&ratio) => Ok(ratio),
            _ => Err(InvalidSetting::Ratio),
        }
    }
}

impl FromStr for Protocol {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "grpc" => Ok(Self::Grpc),
            "http/protobuf" => Ok(Self::HttpProtobuf),
            "http/json" => Ok(Self::HttpJson),
            _ => Err(InvalidSetting::Protocol),
        }
    }
}

/// Completes an endpoint: gRPC's may lack a scheme, and HTTP's the path for traces.
fn export_url(
    endpoint: &Variable,
    protocol: Protocol,
    insecure: bool,
) -> Result<Uri, SettingsError> {
    let Variable { name, value } = endpoint;
    let (base, query) = value.split_at(value.find('?').unwrap_or(value.len()));
    let base = base.trim_end_matches('/');
    let text = match protocol {
        Protocol::Grpc if base.contains("://") => base.to_owned(),
        Protocol::Grpc => format!("{}://{base}", if insecure { "http" } else { "https" }),
        _ if name.contains("_TRACES_") || base.ends_with(TRACES_PATH) => value.clone(),
        _ => format!("{base}{TRACES_PATH}{query}"),
    };
    parse_url(&text).map_err(|cause| SettingsError::Endpoint {
        name: name.clone(),
        cause,
    })
}
