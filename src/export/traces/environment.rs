//! Reads the standard `OTEL_*` variables.
//!
//! A variable that cannot be understood is passed over with a warning, as the specification asks:
//! the app beside us may share it, and tailing must not wait for it. Only the endpoint and the
//! certificates have no safe default.

use std::path::PathBuf;
use std::time::Duration;

use hyper::header::{HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use opentelemetry::KeyValue;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::TelemetryResourceDetector;
use percent_encoding::percent_decode_str;

use super::queue::Batching;
use super::settings::{InvalidSetting, Protocol, Sampling, SettingsError};
use crate::export::http_client::{ClientIdentity, TlsFiles};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_BATCH_DELAY: Duration = Duration::from_secs(5);
const DEFAULT_MAX_QUEUE_SPANS: usize = 2048;
const DEFAULT_MAX_BATCH_SPANS: usize = 512;
const DEFAULT_MAX_TEXT_BYTES: usize = 4096;
const DEFAULT_USER_AGENT: &str = concat!("tailspan/", env!("CARGO_PKG_VERSION"));

pub struct Environment<'a> {
    pub lookup: &'a dyn Fn(&str) -> Option<String>,
}

pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Environment<'_> {
    /// Returns a variable, unless it is unset or empty.
    fn get(&self, name: &str) -> Option<Variable> {
        let value = (self.lookup)(name)?.trim().to_owned();
        if value.is_empty() {
            return None;
        }
        Some(Variable {
            name: name.into(),
            value,
        })
    }

    /// Returns those of an exporter option's two variables that are set, the one for traces first.
    fn otlp(&self, option: &str) -> impl Iterator<Item = Variable> {
        let for_traces = self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{option}"));
        let for_all = self.get(&format!("OTEL_EXPORTER_OTLP_{option}"));
        for_traces.into_iter().chain(for_all)
    }

    pub fn is_export_enabled(&self) -> bool {
        if is_true(self.get("OTEL_SDK_DISABLED")) {
            return false;
        }
        let Some(exporters) = self.get("OTEL_TRACES_EXPORTER") else {
            return true;
        };
        let mut names = exporters.value.split(',');
        names.any(|name| name.trim().eq_ignore_ascii_case("otlp"))
    }

    pub fn endpoint(&self) -> Option<Variable> {
        self.otlp("ENDPOINT").next()
    }

    pub fn protocol(&self) -> Protocol {
        first_valid(self.otlp("PROTOCOL"), str::parse).unwrap_or(Protocol::HttpProtobuf)
    }

    pub fn is_insecure(&self) -> bool {
        is_true(self.otlp("INSECURE"))
    }

    pub fn is_gzip(&self) -> bool {
        let parse = |text: &str| match &*text.to_ascii_lowercase() {
            "gzip" => Ok(true),
            "none" => Ok(false),
            _ => Err(InvalidSetting::Compression),
        };
        first_valid(self.otlp("COMPRESSION"), parse).unwrap_or(false)
    }

    pub fn timeout(&self) -> Duration {
        let variables = self
            .otlp("TIMEOUT")
            .chain(self.get("OTEL_BSP_EXPORT_TIMEOUT"));
        match first_valid(variables, parse_millis) {
            // The specification reads 0 as no limit.
            Some(Duration::ZERO) => Duration::MAX,
            Some(timeout) => timeout,
            None => DEFAULT_TIMEOUT,
        }
    }

    pub fn batching(&self) -> Batching {
        let delay = first_valid(self.get("OTEL_BSP_SCHEDULE_DELAY"), parse_millis);
        let queue = first_valid(self.get("OTEL_BSP_MAX_QUEUE_SIZE"), parse_positive);
        let batch = first_valid(self.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), parse_positive);
        Batching {
            delay: delay.unwrap_or(DEFAULT_BATCH_DELAY),
            max_queue_spans: queue.unwrap_or(DEFAULT_MAX_QUEUE_SPANS),
            max_batch_spans: batch.unwrap_or(DEFAULT_MAX_BATCH_SPANS),
        }
    }

    pub fn max_text_bytes(&self) -> usize {
        let names = [
            "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        ];
        let variables = names.into_iter().filter_map(|name| self.get(name));
        let parse = |text: &str| text.parse().map_err(|_| InvalidSetting::WholeNumber);
        first_valid(variables, parse).unwrap_or(DEFAULT_MAX_TEXT_BYTES)
    }

    pub fn sample_ratio(&self) -> f64 {
        first_valid(self.get("OTEL_TRACES_SAMPLER"), |name| {
            self.ratio_of_sampler(name)
        })
        .unwrap_or(1.0)
    }

    fn ratio_of_sampler(&self, name: &str) -> Result<f64, InvalidSetting> {
        // A sampled run has no parent, so each parent-based sampler equals its root sampler.
        match name.to_ascii_lowercase().trim_start_matches("parentbased_") {
            "always_on" => Ok(1.0),
            "always_off" => Ok(0.0),
            "traceidratio" => {
                let argument = self.get("OTEL_TRACES_SAMPLER_ARG");
                Ok(first_valid(argument, Sampling::parse_ratio).unwrap_or(1.0))
            }
            _ => Err(InvalidSetting::Sampler),
        }
    }

    pub fn headers(&self) -> HeaderMap {
        let mut headers = first_valid(self.otlp("HEADERS"), parse_headers).unwrap_or_default();
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(DEFAULT_USER_AGENT));
        headers
    }

    pub fn tls_files(&self) -> Result<TlsFiles, SettingsError> {
        let path = |option| Some(PathBuf::from(self.otlp(option).next()?.value));
        let identity = match (path("CLIENT_CERTIFICATE"), path("CLIENT_KEY")) {
            (Some(certificate_chain), Some(key)) => Some(ClientIdentity {
                certificate_chain,
                key,
            }),
            (None, None) => None,
            _ => return Err(SettingsError::HalfAnIdentity),
        };
        Ok(TlsFiles {
            roots: path("CERTIFICATE"),
            identity,
        })
    }

    pub fn resource(&self) -> Resource {
        // A later attribute replaces an earlier one with the same key.
        let mut builder = Resource::builder_empty()
            .with_detector(Box::new(TelemetryResourceDetector))
            .with_service_name("tailspan")
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let given = first_valid(self.get("OTEL_RESOURCE_ATTRIBUTES"), parse_pairs);
        for (key, value) in given.unwrap_or_default() {
            builder = builder.with_attribute(KeyValue::new(key, value));
        }
        if let Some(name) = self.get("OTEL_SERVICE_NAME") {
            builder = builder.with_service_name(name.value);
        }
        builder.build()
    }
}

/// Returns the value of the first variable that can be understood, and warns of those before it.
fn first_valid<T>(
    variables: impl IntoIterator<Item = Variable>,
    parse: impl Fn(&str) -> Result<T, InvalidSetting>,
) -> Option<T> {
    for Variable { name, value } in variables {
        match parse(&value) {
            Ok(parsed) => return Some(parsed),
            Err(error) => tracing::warn!("ignoring {name}: {error}"),
        }
    }
    None
}

fn is_true(variables: impl IntoIterator<Item = Variable>) -> bool {
    let parse = |text: &str| {
        text.to_ascii_lowercase()
            .parse()
            .map_err(|_| InvalidSetting::Flag)
    };
    first_valid(variables, parse).unwrap_or(false)
}

fn parse_millis(text: &str) -> Result<Duration, InvalidSetting> {
    let millis = text.parse().map_err(|_| InvalidSetting::Milliseconds)?;
    Ok(Duration::from_millis(millis))
}

fn parse_positive(text: &str) -> Result<usize, InvalidSetting> {
    match text.parse() {
        Ok(number) if number > 0 => Ok(number),
        _ => Err(InvalidSetting::PositiveNumber),
    }
}

fn parse_headers(text: &str) -> Result<HeaderMap, InvalidSetting> {
    let mut headers = HeaderMap::new();
    for (name, value) in parse_pairs(text)? {
        let name = HeaderName::try_from(name).map_err(|_| InvalidSetting::HeaderName)?;
        let mut value = HeaderValue::try_from(value).map_err(|_| InvalidSetting::HeaderValue)?;
        value.set_sensitive(true);
        headers.append(name, value);
    }
    Ok(headers)
}

/// Parses `key=value,key=value`, in which keys and values are percent-encoded.
fn parse_pairs(text: &str) -> Result<Vec<(String, String)>, InvalidSetting> {
    let decoded = |part: &str| {
        percent_decode_str(part.trim())
            .decode_utf8_lossy()
            .into_owned()
    };
    let pair = |item: &str| match item.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((decoded(key), decoded(value))),
        _ => Err(InvalidSetting::Pairs),
    };
    text.split(',')
        .filter(|item| !item.trim().is_empty())
        .map(pair)
        .collect()
}
