//! The YAML configuration, checked once and handed on as plain values.

mod cgroup;
mod changes;
mod document;
mod file;
mod indexes;
mod listeners;
mod metrics;
mod otlp;
mod queries;
mod reading;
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

use self::document::{Document, Scalar};
pub use self::file::read_text;
pub use self::schema::json_schema;
use self::values::{Checked, Reader};
use crate::export::traces::OtlpOptions;
use crate::ingest::Source;
use crate::lang;
use crate::schedule::spec::QuerySpec;
use crate::store::IndexSpec;

const MIN_MEMORY: usize = 16 << 20;

#[derive(Clone, Debug)]
pub struct Config {
    /// In bytes. [`Config::memory_budget`] fills in the default.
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
    document: Document,
    /// Each query's text, by the query's name.
    query_texts: BTreeMap<String, Scalar>,
    metric_names: metrics::Names,
}

/// Ready to print, over several lines.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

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
    pub fn load(path: &Path) -> Result<Self, Error> {
        let config = Self::parse(&read_text(path)?, &path.display().to_string(), &|name| {
            std::env::var(name).ok()
        })?;
        Ok(Self {
            state_dir: config.state_dir.or_else(|| default_state_dir(path)),
            ..config
        })
    }

    /// `origin_name` names the text in errors. No file is read, and no query is parsed.
    pub fn parse(
        text: &str,
        origin_name: &str,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let document = Document::new(
            origin_name,
            text,
            "the configuration is empty: it needs `sources`",
        );
        let config = document
            .deserialize()
            .and_then(|raw| Self::check(raw, &Reader { env }, &document));
        config.map_err(|error| document.error(&error))
    }

    /// `memory`, else 75% of the cgroup's limit, else 256 MiB.
    pub fn memory_budget(&self) -> usize {
        self.memory.unwrap_or_else(default_memory)
    }

    /// Reads the API's bearer token, if `token_file` is set.
    pub fn read_token(&self) -> Result<Option<String>, Error> {
        let Some(path) = &self.token_file else {
            return Ok(None);
        };
        let token = read_text(path)?
            .trim_start_matches('\u{feff}')
            .trim()
            .to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error(format!(
                "{} must hold one token of printable ASCII, without spaces",
                path.display()
            )));
        }
        Ok(Some(token))
    }

    /// Shows a fault in the text of the query named `query` at its place in the file.
    pub fn query_error(&self, query: &str, error: &lang::Error) -> Error {
        match self.query_texts.get(query) {
            Some(text) => self
                .document
                .error_inside(text, &format!("query `{query}`"), error),
            None => Error(format!("query `{query}`: {error}")),
        }
    }

    /// Shows a fault in the metric named `metric` at its name in the file.
    pub fn metric_error(&self, metric: &str, message: &str) -> Error {
        let message = format!("metric `{metric}`: {message}");
        match self.metric_names.find(metric) {
            Some(name) => self.document.error(&name.error(message)),
            None => Error(message),
        }
    }

    fn check(raw: RawConfig, reader: &Reader, document: &Document) -> Checked<Self> {
        let memory = reader.optional(&raw.memory, |text| match values::size(text)? {
            ..MIN_MEMORY => Err(format!(
                "tailspan needs at least {}MiB of memory",
                MIN_MEMORY >> 20
            )),
            bytes => Ok(bytes),
        })?;
        let sources = sources::check(&raw.sources, memory, reader, document)?;
        let (mut query_texts, mut metric_names) = (BTreeMap::new(), metrics::Names::default());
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
        let (metrics_listen, api_listen) =
            listeners::addresses(&raw.metrics.unwrap_or_default(), &api, reader)?;
        Ok(Self {
            memory,
            state_dir: reader
                .optional(&raw.state_dir, values::filled)?
                .map(PathBuf::from),
            lookups: reader
                .optional(&raw.lookups, values::filled)?
                .map(PathBuf::from),
            sources: sources.into(),
            indexes: raw
                .indexes
                .iter()
                .flatten()
                .map(|index| index.check(reader))
                .collect::<Checked<_>>()?,
            saved_queries,
            queries,
            metrics_listen,
            api_listen,
            token_file: reader
                .optional(&api.token_file, values::filled)?
                .map(PathBuf::from),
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

/// One for each configuration file. Links are not resolved, since a ConfigMap's target changes with
/// each update.
fn default_state_dir(config: &Path) -> Option<PathBuf> {
    let digest = twox_hash::XxHash64::oneshot(
        0,
        std::path::absolute(config)
            .ok()?
            .as_os_str()
            .as_encoded_bytes(),
    );
    Some(
        etcetera::choose_base_strategy()
            .ok()?
            .state_dir()?
            .join(format!("tailspan/{digest:016x}")),
    )
}

/// The budget of a configuration that sets none.
pub fn default_memory() -> usize {
    cgroup::default_memory(Path::new("/"))
}

#[cfg(test)]
mod tests;
