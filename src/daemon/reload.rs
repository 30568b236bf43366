//! Puts a changed configuration in the place of the running one.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::service::{Service, Settings};
use super::{Error, plan_queries};
use crate::config::Config;
use crate::ingest::lookups::LookupFolder;
use crate::schedule::problems::{Finder, Kind, Problem};
use crate::schedule::series::Series;
use crate::schedule::{Scheduled, Windowed, now_ms};

/// Each metric with its query's name.
pub fn series_of(query: &Scheduled) -> impl Iterator<Item = (String, Arc<Mutex<Series>>)> {
    query
        .series
        .iter()
        .map(|series| (query.spec.name.clone(), series.clone()))
}

/// The name and definition of each query.
pub fn definitions(queries: &[Scheduled]) -> Vec<(String, String)> {
    queries
        .iter()
        .map(|query| (query.spec.name.clone(), query.definition.clone()))
        .collect()
}

pub struct Reloader {
    /// What the process was started with.
    first: Config,
    token: Option<String>,
    pub service: Arc<Service>,
    lookups: Arc<LookupFolder>,
    /// Those of the running queries.
    definitions: Vec<(String, String)>,
    pub linger: Option<Duration>,
    /// Whether the file was last found to be bad.
    pub is_refused: bool,
    /// The keys whose new values are not in effect.
    restart_keys: Vec<&'static str>,
}

impl Reloader {
    pub fn new(
        first: Config,
        token: Option<String>,
        definitions: Vec<(String, String)>,
        service: Arc<Service>,
        lookups: Arc<LookupFolder>,
    ) -> Self {
        Self {
            linger: first.linger,
            first,
            token,
            service,
            lookups,
            definitions,
            is_refused: false,
            restart_keys: Vec::new(),
        }
    }

    /// A fault is reported only if the file `is_new`, and leaves all as it was.
    pub fn reload(&mut self, path: &Path, is_new: bool) {
        let loaded = Config::load(path).map_err(Error::from).and_then(|config| {
            let queries = plan_queries(&config)?;
            self.service.reporter.tracer.change_to(&config.otlp)?;
            Ok((queries, config))
        });
        self.is_refused = loaded.is_err();
        let refusal = match loaded {
            Ok((queries, config)) => {
                self.apply(config, queries);
                None
            }
            Err(error) if is_new => Some(format!(
                "the new configuration is bad, so the old one stays: {error}"
            )),
            Err(_) => return,
        };
        let refused = refusal.map(|detail| Problem::new(Kind::ConfigRefused, detail));
        let waiting = self.restart_keys.iter().map(|&key| {
            let detail = format!(
                "the change to `{key}` takes effect only after a restart: restart tailspan, or \
                 undo it"
            );
            Problem::new(Kind::RestartNeeded, detail).about(key)
        });
        self.service
            .runner
            .problems
            .set(Finder::Config, refused.into_iter().chain(waiting).collect());
        self.service
            .reporter
            .metrics
            .record_reload(!self.is_refused);
    }

    fn apply(&mut self, config: Config, queries: Vec<Scheduled>) {
        let (runner, reporter) = (&self.service.runner, &self.service.reporter);
        self.lookups.move_to(config.lookups.clone());
        runner.store.set_indexes(&config.indexes);
        let before = std::mem::replace(&mut self.definitions, definitions(&queries));
        let (running, mut windows, mut windowless, mut series) =
            (runner.windows.all(), vec![], vec![], vec![]);
        for query in queries {
            let Some(window) = query.spec.window else {
                series.extend(series_of(&query));
                windowless.push(query);
                continue;
            };
            let windowed = match running
                .iter()
                .find(|old| old.query.spec.name == query.spec.name)
            {
                Some(old) => old.succeeded_by(query, window, now_ms()),
                None => Arc::new(Windowed::new(query, window, now_ms())),
            };
            series.extend(series_of(&windowed.query));
            windows.push(windowed);
        }
        // The new counters are given their values before a scrape can see them.
        self.service
            .intake
            .replace(config.sources.clone(), windowless);
        let names: Vec<String> = self
            .definitions
            .iter()
            .map(|(name, _)| name.clone())
            .collect();
        let (unedited, ended): (Vec<_>, Vec<_>) = before
            .iter()
            .partition(|old| self.definitions.contains(old));
        reporter.metrics.replace_queries(
            &names,
            &Vec::from_iter(unedited.iter().map(|(name, _)| &**name)),
            series,
        );
        for (name, _) in ended {
            runner.ledger.close(name);
            runner.problems.forget_query(name);
            reporter.forget(name);
        }
        runner.windows.replace(windows);
        tracing::info!(
            "reloaded the configuration: {} queries, {} of them as before",
            names.len(),
            unedited.len()
        );
        self.restart_keys = self.first.needs_restart_for(&config);
        if !self.restart_keys.contains(&"api.token_file")
            && config.read_token().ok() != Some(self.token.clone())
        {
            self.restart_keys.push("api.token_file");
        }
        (self.linger, *self.service.settings.lock()) = (config.linger, Settings::of(&config));
    }
}
