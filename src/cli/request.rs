//! What `query`, `explain` and `profile` share: a query, and the files or the daemon to run it on.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueHint};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::Failure;
use super::output::{Output, Screen};
use crate::config::Config;
use crate::daemon::{MAX_QUERY_MEMORY, default_threads};
use crate::engine::{
    ErrorKind, Execution, Interval, Limits, Plan, PlanOptions, Resources, RowSink, RunError,
    Strategy, WorkerPool, execute,
};
use crate::functions::REGISTRY;
use crate::ingest::files::{Files, STDIN};
use crate::ingest::lookups::LookupFolder;
use crate::ingest::{Format, Multiline, Rule, encoding_named};
use crate::profile::Run;
use crate::schedule::{Stopwatch, now_ms, parse_interval};
use crate::server::client::{ClientError, Daemon, Endpoint};
use crate::store::IndexSpec;

#[derive(Args)]
pub struct Request {
    /// The query
    query: String,
    /// Log files, plain, gzip or zstd. With none, or for `-`, standard input is read
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to print the result [default: chart in a terminal, else table]
    #[arg(short, long, value_enum)]
    output: Option<Output>,
    /// Leave out earlier events: epoch milliseconds, RFC 3339, or how long ago (5m)
    #[arg(long, value_name = "TIME")]
    start: Option<String>,
    /// Leave out events from this time on
    #[arg(long, value_name = "TIME")]
    end: Option<String>,
    /// How to find the fields of a line
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Join the lines of stack traces: java, python or go
    #[arg(long, value_name = "PRESET", value_parser = Rule::preset)]
    multiline: Option<Rule>,
    /// The files' encoding, where it is not UTF-8 and they have no byte order mark
    #[arg(long, value_name = "NAME", value_parser = encoding_named)]
    encoding: Option<&'static encoding_rs::Encoding>,
    /// Read the files as this source of --config would
    #[arg(long, value_name = "NAME", requires = "config", conflicts_with_all = ["format", "multiline", "encoding"])]
    source: Option<String>,
    /// Give every event the tag #KEY
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = pair)]
    tags: Vec<(String, String)>,
    /// The value of ?NAME in the query
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    params: Vec<(String, String)>,
    /// The folder of the files that match() and readFile() name
    #[arg(long, value_name = "DIR")]
    lookups: Option<PathBuf>,
    /// Build an index: sorted, composite (several fields) or `:trigram`
    #[arg(long = "index", value_name = "FIELD[,FIELD][:TYPE]")]
    indexes: Vec<IndexSpec>,
    /// Take saved queries, lookups and indexes from this configuration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How filters find their rows
    #[arg(long, value_enum, default_value_t)]
    pub strategy: Strategy,
    /// Workers to use [default: one for each CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Ask the daemon at this address instead of reading files. A token is taken from
    /// TAILSPAN_TOKEN
    #[arg(long, value_hint = ValueHint::Url, conflicts_with_all = ["files", "format", "multiline", "encoding", "tags", "threads", "lookups", "indexes", "config"])]
    url: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, `=` and a value")?;
    Ok((
        name.trim_start_matches(['#', '?']).to_owned(),
        value.to_owned(),
    ))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Rows,
    /// Rows, as the input grows.
    Following,
    Profile,
    /// Two runs.
    Comparison,
}

/// Where a request runs.
pub enum Target<'a> {
    Files(Box<Local>),
    Daemon(Remote<'a>),
}

pub struct Local {
    pub plan: Plan,
    pub files: Files,
    interval: Interval,
    resources: Resources,
}

pub struct Remote<'a> {
    request: &'a Request,
    url: &'a str,
}

impl Request {
    pub fn output(&self) -> Output {
        self.output.unwrap_or_else(|| {
            if Screen::of_stdout().size.is_some() {
                Output::Chart
            } else {
                Output::Table
            }
        })
    }

    pub fn interval(&self, now: i64) -> Result<Interval, Failure> {
        parse_interval(self.start.as_deref(), self.end.as_deref(), now).map_err(Failure::Invalid)
    }

    fn params(&self) -> BTreeMap<String, String> {
        self.params.iter().cloned().collect()
    }

    fn files(&self, config: Option<&Config>, now: i64) -> Result<Files, Failure> {
        let paths = if self.files.is_empty() {
            vec![STDIN.into()]
        } else {
            self.files.clone()
        };
        let Some(name) = &self.source else {
            let mut files = Files::new(paths, self.format, self.tags.clone(), now);
            files.framing.multiline = self.multiline.clone().map(Multiline::new);
            files.framing.encoding = self.encoding.unwrap_or(files.framing.encoding);
            return Ok(files);
        };
        let source = config
            .iter()
            .flat_map(|config| config.sources.iter())
            .find(|source| source.name == *name);
        let source = source
            .ok_or_else(|| Failure::Invalid(format!("the configuration has no source `{name}`")))?;
        let tags = self
            .tags
            .iter()
            .cloned()
            .chain([("source".to_owned(), name.clone())])
            .chain(source.tags.clone());
        let mut files = Files::new(paths, source.format, tags.collect(), now);
        (files.framing, files.parsing) = ((*source.watch.framing).clone(), source.parsing.clone());
        Ok(files)
    }

    pub fn target(&self, purpose: Purpose) -> Result<Target<'_>, Failure> {
        if let Some(url) = &self.url {
            return Ok(Target::Daemon(Remote { request: self, url }));
        }
        let config = self.config.as_deref().map(Config::load).transpose()?;
        let saved_queries = config
            .as_ref()
            .map_or(PlanOptions::default().saved_queries, |config| {
                &config.saved_queries
            });
        let (plan, now) = (
            super::plan(
                &self.query,
                PlanOptions {
                    params: &self.params(),
                    saved_queries,
                    ..PlanOptions::default()
                },
            )?,
            now_ms(),
        );
        let interval = self.interval(now)?;

        let mut files = self.files(config.as_ref(), now)?;
        files.indexes = self
            .indexes
            .iter()
            .chain(config.iter().flat_map(|config| &config.indexes))
            .cloned()
            .collect();
        // Sealing costs more than one query can gain from it, so is done only to show what the
        // daemon would do.
        files.seals = purpose != Purpose::Rows
            || plan.is_explained()
            || self.strategy != Strategy::Auto
            || !files.indexes.is_empty();
        // JSON output holds the profile.
        if !files.seals && self.output() != Output::Json {
            files.sift_for(&plan);
        }
        if purpose == Purpose::Comparison || plan.has_subqueries() && purpose != Purpose::Following
        {
            files.make_repeatable()?;
        }
        let resources = Resources {
            workers: WorkerPool::new(self.threads.map_or_else(default_threads, usize::from)),
            lookups: Arc::new(LookupFolder::new(
                self.lookups
                    .clone()
                    .or(config.and_then(|config| config.lookups)),
            )),
        };
        Ok(Target::Files(
            Local {
                plan,
                files,
                interval,
                resources,
            }
            .into(),
        ))
    }
}

impl From<RunError> for Failure {
    fn from(RunError { kind, message }: RunError) -> Self {
        if kind == ErrorKind::BadQuery {
            Self::Invalid(message)
        } else {
            Self::Failed(message)
        }
    }
}

impl Local {
    pub fn execution(&self, strategy: Strategy, stopwatch: Stopwatch) -> Execution<'_> {
        Execution {
            plan: &self.plan,
            events: &self.files,
            interval: self.interval,
            now: self.files.now,
            strategy,
            limits: Limits {
                memory: MAX_QUERY_MEMORY,
                time: None,
                cancelled: None,
                supervisor: None,
            },
            resources: &self.resources,
            origin: stopwatch.origin,
        }
    }

    /// Any time that `stopwatch` has already run is put down to planning.
    pub fn run(
        &self,
        strategy: Strategy,
        stopwatch: Stopwatch,
        sink: &mut dyn RowSink,
    ) -> Result<Run, Failure> {
        let (mut profile, result) = execute(&self.execution(strategy, stopwatch), sink);
        profile.planning.start = Default::default();
        let truncated = self.files.truncated();
        profile
            .warnings
            .extend((truncated > 0).then(|| format!("lines cut for being too long: {truncated}")));
        profile.warnings.extend(self.files.warnings());
        profile.skipped_events += self.files.skipped();
        let run = stopwatch.finish(None, profile, &result, true);
        Ok(result.map(|()| run)?)
    }
}

impl Remote<'_> {
    /// The query as planned here, where it needs nothing that only the daemon has.
    pub fn plan(&self) -> Option<Plan> {
        Plan::new(
            &self.request.query,
            REGISTRY,
            PlanOptions {
                params: &self.request.params(),
                ..PlanOptions::default()
            },
        )
        .ok()
    }

    /// The reply as it came, and as a `T`.
    pub fn ask<T: DeserializeOwned>(
        &self,
        endpoint: Endpoint,
        strategy: Strategy,
    ) -> Result<(Vec<u8>, T), Failure> {
        let Request {
            query, start, end, ..
        } = self.request;
        let body = json!({"query": query, "start": start, "end": end, "params": self.request.params(), "strategy": strategy, "limit": u32::MAX});
        let text = self.daemon().post(endpoint, &body)?;
        let reply = serde_json::from_slice(&text).map_err(|error| self.bad_reply(&error))?;
        Ok((text, reply))
    }

    /// Hands on the matches that the daemon holds, and then each new one, as lines of JSON.
    pub fn tail(&self, take: impl FnMut(&[u8]) -> ControlFlow<()>) -> Result<(), Failure> {
        let Request {
            query, start, end, ..
        } = self.request;
        let start = start.as_deref().unwrap_or("0");
        let body = json!({"queryString": query, "start": start, "end": end, "arguments": self.request.params(), "isLive": true});
        Ok(self.daemon().stream(&body, take)?)
    }

    pub fn bad_reply(&self, error: &serde_json::Error) -> Failure {
        Failure::Failed(format!("bad reply from {}: {error}", self.url))
    }

    fn daemon(&self) -> Daemon<'_> {
        Daemon {
            url: self.url,
            token: std::env::var("TAILSPAN_TOKEN").ok(),
        }
    }
}

impl From<ClientError> for Failure {
    fn from(error: ClientError) -> Self {
        match error {
            ClientError::BadRequest(message) => Self::Invalid(message),
            ClientError::Failed(message) => Self::Failed(message),
        }
    }
}
