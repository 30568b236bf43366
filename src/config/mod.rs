//! The YAML configuration, checked once and handed on as plain values.

mod cgroup;
mod changes;
mod document;
mod file;
mod indexes;
mod listeners;
mod metrics;
mod multiline_and_timestamp;
mod otlp;
mod queries;
mod schema;
mod sources;
pub mod test_file;
mod values;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;
use schemars::JsonSchema;
use serde::Deserialize;

use self::document::{Scalar, YamlDocument};
pub use self::file::read_text;
pub use self::schema::json_schema;
use self::values::{Checked, ValueReader};
use crate::export::traces::OtlpOptions;
use crate::ingest::Source;
use crate::lang;
use crate::schedule::spec::QuerySpec;
use crate::store::IndexSpec;

const MIN_MEMORY: usize = 16 << 20;

#[derive(Clone, Debug)]
pub struct Config {
    /// The memory budget in bytes. [`Config::memory_budget`] fills in the default.
    pub memory: Option<usize>,
    pub state_dir: Option<PathBuf>,
    pub lookups: Option<PathBuf>,
    pub sources: Arc<[Source]>,
    pub indexes: Vec<IndexSpec>,
    /// The text of each `$name()`.
    pub saved_queries: BTreeMap<String, String>,
    pub queries: Vec<QuerySpec>,
    pub metrics_listen: SocketAddr,
    pub api_listen: SocketAddr,
    pub token_file: Option<PathBuf>,
    pub otlp: OtlpOptions,
    pub allow_partial: bool,
    pub linger: Option<Duration>,
    document: YamlDocument,
    /// Each query's text, by the query's name.
    query_texts: BTreeMap<String, Scalar>,
    metric_names: metrics::MetricNames,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable {
        path: PathBuf,
        cause: std::io::Error,
    },
    /// A fault that has been drawn under its line of the file. The text spans several lines.
    #[error("{0}")]
    Located(String),
    /// A fault in a query that the file does not hold.
    #[error("query `{query}`: {cause}")]
    Query { query: String, cause: lang::Error },
    /// A fault in a metric that the file does not hold.
    #[error("metric `{metric}`: {message}")]
    Metric { metric: String, message: String },
    #[error("{} must hold one token of printable ASCII, without spaces", path.display())]
    BadToken { path: PathBuf },
}

/// tailspan's configuration. Any value but a query may hold `${VAR}`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "tailspan")]
struct RawConfig {
    /// The most memory that the process may use; at least 16MiB. By default 75% of the cgroup's
    /// limit, else 256MiB.
    #[schemars(with = "Option<schema::Size>")]
    memory: Option<Scalar>,
    /// The folder for saved positions and counters. By default one under the user's state folder.
    state_dir: Option<Scalar>,
    /// The only folder in which `match()` and `readFile()` find files.
    lookups: Option<Scalar>,
    /// What to build for each block of events, beyond the automatic bitmaps.
    indexes: Option<Vec<indexes::RawIndex>>,
    /// The text of each `$name()`.
    #[schemars(with = "Option<BTreeMap<String, Scalar>>")]
    saved_queries: Option<BTreeMap<Scalar, Scalar>>,
    /// The files to follow.
    #[schemars(with = "Vec<sources::RawSource>", length(min = 1))]
    sources: serde_saphyr::Spanned<Vec<sources::RawSource>>,
    /// The queries to run on a schedule.
    queries: Option<Vec<queries::RawQuery>>,
    /// The listener for `/metrics`, `/healthz` and `/readyz`.
    metrics: Option<listeners::RawMetrics>,
    /// The listener for the web page and the query API.
    api: Option<listeners::RawApi>,
    /// Where to send each run's trace. `OTEL_*` variables fill in what is left out.
    otlp: Option<otlp::RawOtlp>,
    /// What happens after SIGTERM.
    shutdown: Option<RawShutdown>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Shutdown")]
struct RawShutdown {
    /// After SIGTERM and the last run, how long to wait at most for the final values to be scraped.
    /// By default `20s`.
    #[schemars(with = "Option<schema::Duration>")]
    linger: Option<Scalar>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let config = Self::parse(&read_text(path)?, &path.display().to_string(), &|name| {
            std::env::var(name).ok()
        })?;
        Ok(Self {
            state_dir: config.state_dir.or_else(|| default_state_dir(path)),
            ..config
        })
    }

    /// Checks a configuration's text. `origin_name` names the text in errors. No file is read, and
    /// no query is parsed.
    pub fn parse(
        text: &str,
        origin_name: &str,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ConfigError> {
        let document = YamlDocument::new(
            origin_name,
            text,
            "the configuration is empty: it needs `sources`",
        );
        let config = document
            .deserialize()
            .and_then(|raw| Self::check(raw, &ValueReader { env }, &document));
        config.map_err(|error| document.error(&error))
    }

    /// Returns `memory`, else 75% of the cgroup's limit, else 256 MiB.
    pub fn memory_budget(&self) -> usize {
        self.memory.unwrap_or_else(default_memory)
    }

    /// Reads the API's bearer token, if `token_file` is set.
    pub fn read_token(&self) -> Result<Option<String>, ConfigError> {
        let Some(path) = &self.token_file else {
            return Ok(None);
        };
        let token = read_text(path)?
            .trim_start_matches('\u{feff}')
            .trim()
            .to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(ConfigError::BadToken { path: path.clone() });
        }
        Ok(Some(token))
    }

    /// Shows a fault in the text of the query named `query` at its place in the file.
    pub fn query_error(&self, query: &str, error: &lang::Error) -> ConfigError {
        match self.query_texts.get(query) {
            Some(text) => self
                .document
                .error_inside(text, &format!("query `{query}`"), error),
            None => ConfigError::Query {
                query: query.into(),
                cause: error.clone(),
            },
        }
    }

    /// Shows a fault in the metric named `metric` at its name in the file.
    pub fn metric_error(&self, metric: &str, message: &str) -> ConfigError {
        let Some(name) = self.metric_names.find(metric) else {
            return ConfigError::Metric {
                metric: metric.into(),
                message: message.into(),
            };
        };
        self.document
            .error(&name.error(format!("metric `{metric}`: {message}")))
    }

    fn check(raw: RawConfig, reader: &ValueReader, document: &YamlDocument) -> Checked<Self> {
        let memory = check_memory(&raw.memory, reader)?;
        let sources = sources::check(&raw.sources, memory, reader, document)?;
        let mut query_texts = BTreeMap::new();
        let mut metric_names = metrics::MetricNames::default();
        let mut queries = Vec::new();
        for raw in raw.queries.into_iter().flatten() {
            document.refuse_tag_in_comment(&raw.query)?;
            let query = raw.check(reader, &mut metric_names)?;
            if query_texts.insert(query.name.clone(), raw.query).is_some() {
                return Err(raw.name.error("another query has this name"));
            }
            queries.push(query);
        }
        let mut saved_queries = BTreeMap::new();
        for (name, text) in raw.saved_queries.iter().flatten() {
            document.refuse_tag_in_comment(text)?;
            query_texts.insert(format!("${}", name.text), text.clone());
            saved_queries.insert(name.text.clone(), text.text.clone());
        }
        let api = raw.api.unwrap_or_default();
        let listen = listeners::addresses(&raw.metrics.unwrap_or_default(), &api, reader)?;
        let indexes = raw
            .indexes
            .iter()
            .flatten()
            .map(|index| index.check(reader));
        Ok(Self {
            memory,
            state_dir: reader.optional(&raw.state_dir, values::path)?,
            lookups: reader.optional(&raw.lookups, values::path)?,
            sources: sources.into(),
            indexes: indexes.collect::<Checked<_>>()?,
            saved_queries,
            queries,
            metrics_listen: listen.metrics,
            api_listen: listen.api,
            token_file: reader.optional(&api.token_file, values::path)?,
            otlp: otlp::check(raw.otlp.unwrap_or_default(), reader)?,
            linger: reader.optional(&raw.shutdown.unwrap_or_default().linger, values::duration)?,
            allow_partial: reader
                .optional(&api.allow_partial, values::flag)?
                .unwrap_or(false),
            document: document.clone(),
            query_texts,
            metric_names,
        })
    }
}

fn check_memory(written: &Option<Scalar>, reader: &ValueReader) -> Checked<Option<usize>> {
    let Some(written) = written else {
        return Ok(None);
    };
    let bytes = reader.read(written, values::size)?;
    if bytes < MIN_MEMORY {
        let least = MIN_MEMORY >> 20;
        return Err(written.error(format!("tailspan needs at least {least}MiB of memory")));
    }
    Ok(Some(bytes))
}

/// Returns a folder that belongs to this configuration file alone. Links are not resolved, since a
/// ConfigMap's target changes with each update.
fn default_state_dir(config: &Path) -> Option<PathBuf> {
    let absolute = std::path::absolute(config).ok()?;
    let digest = twox_hash::XxHash64::oneshot(0, absolute.as_os_str().as_encoded_bytes());
    let users_state = etcetera::choose_base_strategy().ok()?.state_dir()?;
    Some(users_state.join(format!("tailspan/{digest:016x}")))
}

/// Returns the budget of a configuration that sets none.
pub fn default_memory() -> usize {
    cgroup::default_memory(Path::new("/"))
}

#[cfg(test)]
mod tests;
