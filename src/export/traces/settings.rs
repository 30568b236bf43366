//! Where and how to export, from the configuration file and the standard `OTEL_*` variables.
//!
//! A variable that cannot be understood is passed over with a warning, as the specification asks:
//! the app beside us may share it, and tailing must not wait for it. Only the endpoint and the
//! certificates have no safe default.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use hyper::Uri;
use hyper::header::{HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use opentelemetry::KeyValue;
use opentelemetry::trace::TraceId;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::resource::TelemetryResourceDetector;
use percent_encoding::percent_decode_str;

use super::queue::Batching;
use crate::export::http_client::{TlsFiles, parse_url};
use crate::profile::{Outcome, Run};

const TRACES_PATH: &str = "/v1/traces";
const DEFAULT_SLOWER_THAN: Duration = Duration::from_millis(100);
const DEFAULT_MAX_TEXT_BYTES: usize = 4096;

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
pub struct Settings {
    pub(super) endpoint: Uri,
    pub(super) protocol: Protocol,
    /// The values are marked as sensitive, so `Debug` hides them.
    pub(super) headers: HeaderMap,
    /// For one attempt.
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

impl OtlpOptions {
    /// Checks the file's own endpoint, and leaves any fault in a variable to [`Settings::resolve`].
    pub fn check_endpoint(&self, env: &dyn Fn(&str) -> Option<String>) -> Result<(), String> {
        self.endpoint().map_or(Ok(()), |endpoint| {
            url(&endpoint, self.protocol(&Environment(env)), false).map(drop)
        })
    }

    fn endpoint(&self) -> Option<Variable> {
        let value = self.endpoint.clone().filter(|value| !value.is_empty())?;
        Some(Variable {
            name: "otlp.endpoint".into(),
            value,
        })
    }

    fn protocol(&self, env: &Environment) -> Protocol {
        self.protocol
            .or_else(|| read(env.otlp("PROTOCOL"), str::parse))
            .unwrap_or(Protocol::HttpProtobuf)
    }
}

impl Settings {
    /// `None` where export is off. An error names the variable, and never repeats its value.
    pub fn resolve(
        options: &OtlpOptions,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, String> {
        let env = Environment(env);
        let names_otlp = |list: Variable| {
            list.value
                .split(',')
                .any(|name| name.trim().eq_ignore_ascii_case("otlp"))
        };
        if is_true(env.get("OTEL_SDK_DISABLED"))
            || !env.get("OTEL_TRACES_EXPORTER").is_none_or(names_otlp)
        {
            return Ok(None);
        }
        let Some(endpoint) = options.endpoint().or_else(|| env.otlp("ENDPOINT").next()) else {
            return Ok(None);
        };
        let protocol = options.protocol(&env);
        let ratio = options.sample_ratio.unwrap_or_else(|| env.sample_ratio());
        let timeouts = env
            .otlp("TIMEOUT")
            .chain(env.get("OTEL_BSP_EXPORT_TIMEOUT"));
        let text_limits = [
            "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT",
            "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT",
        ];
        let text_limits = text_limits.into_iter().filter_map(|name| env.get(name));
        Ok(Some(Self {
            endpoint: url(&endpoint, protocol, is_true(env.otlp("INSECURE")))?,
            protocol,
            headers: env.headers(),
            // The specification reads 0 as no limit.
            timeout: Some(read(timeouts, millis).unwrap_or(Duration::from_secs(10)))
                .filter(|timeout| !timeout.is_zero())
                .unwrap_or(Duration::MAX),
            gzip: read(env.otlp("COMPRESSION"), is_gzip).unwrap_or(false),
            tls: env.tls_files()?,
            resource: env.resource(),
            sampling: Sampling {
                ratio,
                slower_than: options.slower_than.unwrap_or(DEFAULT_SLOWER_THAN),
            },
            batching: Batching {
                delay: read(env.get("OTEL_BSP_SCHEDULE_DELAY"), millis)
                    .unwrap_or(Duration::from_secs(5)),
                max_queue_spans: read(env.get("OTEL_BSP_MAX_QUEUE_SIZE"), positive).unwrap_or(2048),
                max_batch_spans: read(env.get("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"), positive)
                    .unwrap_or(512),
            },
            max_text_bytes: read(text_limits, |text| {
                text.parse().map_err(|_| "expected a whole number")
            })
            .unwrap_or(DEFAULT_MAX_TEXT_BYTES),
        }))
    }

    /// The endpoint as it may be logged: without its path and query, which can hold a key.
    pub fn collector(&self) -> String {
        let authority = self
            .endpoint
            .authority()
            .map_or("", |authority| authority.as_str());
        format!(
            "{}://{authority}",
            self.endpoint.scheme_str().unwrap_or_default()
        )
    }
}

impl Sampling {
    pub fn keeps(&self, run: &Run, trace_id: TraceId) -> bool {
        let draw = u128::from_be_bytes(trace_id.to_bytes()) as u32;
        let always =
            run.name.is_none() || run.outcome != Outcome::Ok || run.duration > self.slower_than;
        always || f64::from(draw) < self.ratio * 2_f64.powi(32)
    }

    pub fn parse_ratio(text: &str) -> Result<f64, &'static str> {
        text.parse()
            .ok()
            .filter(|ratio| (0.0..=1.0).contains(ratio))
            .ok_or("expected a number from 0 to 1")
    }
}

impl FromStr for Protocol {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.to_ascii_lowercase() {
            "grpc" => Ok(Self::Grpc),
            "http/protobuf" => Ok(Self::HttpProtobuf),
            "http/json" => Ok(Self::HttpJson),
            _ => Err("expected http/protobuf, grpc or http/json"),
        }
    }
}

struct Environment<'a>(&'a dyn Fn(&str) -> Option<String>);

struct Variable {
    name: String,
    value: String,
}

impl Environment<'_> {
    /// Empty means unset.
    fn get(&self, name: &str) -> Option<Variable> {
        let value = self.0(name)?.trim().to_owned();
        (!value.is_empty()).then(|| Variable {
            name: name.into(),
            value,
        })
    }

    /// Those of its two forms that are set, the one for traces first.
    fn otlp(&self, option: &str) -> impl Iterator<Item = Variable> {
        ["TRACES_", ""]
            .map(|signal| self.get(&format!("OTEL_EXPORTER_OTLP_{signal}{option}")))
            .into_iter()
            .flatten()
    }

    /// A sampled run has no parent, so each parent-based sampler equals its root sampler.
    fn sample_ratio(&self) -> f64 {
        let ratio = |sampler: &str| match sampler
            .to_ascii_lowercase()
            .trim_start_matches("parentbased_")
        {
            "always_on" => Ok(1.0),
            "always_off" => Ok(0.0),
            "traceidratio" => {
                Ok(read(self.get("OTEL_TRACES_SAMPLER_ARG"), Sampling::parse_ratio).unwrap_or(1.0))
            }
            _ => Err("expected always_on, always_off, traceidratio or a parentbased_ form"),
        };
        read(self.get("OTEL_TRACES_SAMPLER"), ratio).unwrap_or(1.0)
    }

    fn headers(&self) -> HeaderMap {
        let header = |(name, value): (String, String)| {
            let name = HeaderName::try_from(name).map_err(|_| "a header's name is not valid")?;
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| "a header's value holds a control character")?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        let given = read(self.otlp("HEADERS"), |text| {
            pairs(text)?.into_iter().map(header).collect()
        });
        let mut headers: HeaderMap = given.unwrap_or_default();
        headers
            .entry(USER_AGENT)
            .or_insert(HeaderValue::from_static(concat!(
                "tailspan/",
                env!("CARGO_PKG_VERSION")
            )));
        headers
    }

    fn tls_files(&self) -> Result<TlsFiles, String> {
        let path = |option| {
            self.otlp(option)
                .next()
                .map(|variable| PathBuf::from(variable.value))
        };
        let (certificate, key) = (path("CLIENT_CERTIFICATE"), path("CLIENT_KEY"));
        if certificate.is_some() != key.is_some() {
            return Err("set both OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and \
                        OTEL_EXPORTER_OTLP_CLIENT_KEY"
                .into());
        }
        Ok(TlsFiles {
            roots: path("CERTIFICATE"),
            identity: certificate.zip(key),
        })
    }

    /// A later attribute replaces an earlier one with the same key.
    fn resource(&self) -> Resource {
        let given = read(self.get("OTEL_RESOURCE_ATTRIBUTES"), pairs).unwrap_or_default();
        Resource::builder_empty()
            .with_detector(Box::new(TelemetryResourceDetector))
            .with_service_name("tailspan")
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
            .with_attributes(
                given
                    .into_iter()
                    .map(|(key, value)| KeyValue::new(key, value)),
            )
            .with_attributes(
                self.get("OTEL_SERVICE_NAME")
                    .map(|name| KeyValue::new("service.name", name.value)),
            )
            .build()
    }
}

fn url(endpoint: &Variable, protocol: Protocol, insecure: bool) -> Result<Uri, String> {
    let Variable { name, value } = endpoint;
    let (base, query) = value.split_at(value.find('?').unwrap_or(value.len()));
    let base = base.trim_end_matches('/');
    let text = match protocol {
        Protocol::Grpc if base.contains("://") => base.to_owned(),
        Protocol::Grpc => format!("{}://{base}", if insecure { "http" } else { "https" }),
        _ if name.contains("_TRACES_") || base.ends_with(TRACES_PATH) => value.clone(),
        _ => format!("{base}{TRACES_PATH}{query}"),
    };
    parse_url(&text).map_err(|problem| format!("{name}: {problem}"))
}

/// The value of the first variable that can be understood. A warning never repeats one, which may
/// be a secret.
fn read<T>(
    variables: impl IntoIterator<Item = Variable>,
    parse: impl Fn(&str) -> Result<T, &'static str>,
) -> Option<T> {
    variables.into_iter().find_map(|Variable { name, value }| {
        parse(&value)
            .inspect_err(|problem| tracing::warn!("ignoring {name}: {problem}"))
            .ok()
    })
}

fn is_true(variables: impl IntoIterator<Item = Variable>) -> bool {
    read(variables, |text| {
        text.to_ascii_lowercase()
            .parse()
            .map_err(|_| "expected true or false")
    })
    .unwrap_or(false)
}

fn is_gzip(text: &str) -> Result<bool, &'static str> {
    match &*text.to_ascii_lowercase() {
        "gzip" => Ok(true),
        "none" => Ok(false),
        _ => Err("expected gzip or none"),
    }
}

fn millis(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .map(Duration::from_millis)
        .map_err(|_| "expected a whole number of milliseconds")
}

fn positive(text: &str) -> Result<usize, &'static str> {
    text.parse()
        .ok()
        .filter(|&number| number > 0)
        .ok_or("expected a whole number above 0")
}

/// `key=value,key=value`, percent-encoded.
fn pairs(text: &str) -> Result<Vec<(String, String)>, &'static str> {
    let decoded = |part: &str| {
        percent_decode_str(part.trim())
            .decode_utf8_lossy()
            .into_owned()
    };
    let pair = |item: &str| match item.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((decoded(key), decoded(value))),
        _ => Err("expected key=value pairs with commas between them"),
    };
    text.split(',')
        .filter(|item| !item.trim().is_empty())
        .map(pair)
        .collect()
}
