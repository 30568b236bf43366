//! Wires the parts into the long-running process.
//!
//! One thread tails, one runs the windowless queries, one starts the windowed ones, and one exports traces. The main thread
//! serves HTTP and waits for a signal.

mod budget;
mod intake;
mod reporter;
mod service;
mod timers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use tokio::signal::unix::{SignalKind, signal};

use self::budget::Budget;
pub use self::budget::MAX_QUERY_MEMORY;
use self::intake::{Intake, IntakeHandle};
use self::reporter::Reporter;
pub use self::reporter::RunHook;
use self::service::Service;
use self::timers::Stop;
use crate::config::{self, Config};
use crate::engine::{Resources, Workers};
use crate::export::metrics::{Metrics, Status, StoreStatus};
use crate::export::traces::{Exporter, OtlpOptions, Settings};
use crate::ingest::lookups::LookupFolder;
use crate::schedule::series::SavedSeries;
use crate::schedule::state::{State, StateFolder};
use crate::schedule::{Arrivals, Fault, Ledger, Runner, Scheduled, Stopwatch, Windowed, Windows, now_ms};
use crate::server::Listeners;
use crate::store::Store;

/// How long the last traces may take to leave.
pub const FLUSH_TIME: Duration = Duration::from_secs(5);
/// How often a lingering daemon looks for its last scrape, which also gives that scrape time to be sent.
const LINGER_STEP: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The configuration or the environment must change.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Failed(String),
}

impl From<config::Error> for Error {
    fn from(error: config::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::Failed(error.to_string())
}

/// Plans the configured queries and checks them against their metrics.
pub fn plan_queries(config: &Config) -> Result<Vec<Scheduled>, config::Error> {
    for (name, text) in &config.saved_queries {
        crate::lang::parse(text, &Default::default())
            .map_err(|error| config.query_error(&format!("${name}"), &error))?;
    }
    let lookups = LookupFolder::new(config.lookups.clone());
    let plan = |spec: &crate::schedule::spec::QuerySpec| {
        Scheduled::new(spec.clone(), &config.saved_queries, &lookups).map_err(|fault| match fault {
            Fault::Query(error) => config.query_error(&spec.name, &error),
            Fault::Metric { name, message } => config.metric_error(&name, &message),
        })
    };
    config.queries.iter().map(plan).collect()
}

/// `None` unless `options` or the `OTEL_*` variables give an endpoint.
pub fn start_exporter(options: &OtlpOptions) -> Result<Option<Exporter>, Error> {
    let settings = Settings::resolve(options, &|name| std::env::var(name).ok()).map_err(Error::Invalid)?;
    settings.map(Exporter::start).transpose().map_err(Error::Invalid)
}

/// The cgroup's CPU limit is taken into account.
pub fn default_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs until SIGTERM or SIGINT, then reads what is left, runs every query once more and flushes its traces.
/// `ready` is given the addresses of the metrics and the API; `hook` sees every run.
pub fn run(config: &Config, ready: impl FnOnce(SocketAddr, SocketAddr), hook: Option<RunHook>) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let _in_runtime = runtime.enter();
    let mut terminate = signal(SignalKind::terminate()).map_err(failed)?;
    let mut interrupt = signal(SignalKind::interrupt()).map_err(failed)?;

    let (queries, token) = (plan_queries(config)?, config.read_token()?);
    let exporter = start_exporter(&config.otlp)?.map(Arc::new);
    let listeners = Listeners::bind(config.metrics_listen, config.api_listen).map_err(failed)?;
    let folder = StateFolder::open(config.state_dir.as_deref()).map_err(failed)?;
    let (positions, values) = folder.load().map(|State { positions, values }| (positions, values)).unzip();
    let (intake, intake_handle) =
        Intake::new(config, positions.as_ref()).map_err(|error| Error::Invalid(error.to_string()))?;

    let budget = Budget::of(config.memory_budget());
    let store = Arc::new(Store::new(budget.store, config.indexes.clone()));
    let metrics = metrics(&queries, store.clone(), intake_handle.clone(), exporter.clone(), folder.errors());
    let reporter = Arc::new(Reporter::new(metrics, exporter.clone(), hook));
    let lookups = Arc::new(LookupFolder::new(config.lookups.clone()));
    let resources = || Resources { workers: Workers::new(default_threads()), lookups: lookups.clone() };
    let runner = Runner {
        store: store.clone(),
        resources: resources(),
        lane: budget.scheduled,
        ledger: Arc::new(Ledger::new(store.clone(), budget.panes)),
        observer: reporter.clone(),
        windows: Windows::default(),
    };
    let service = Arc::new(Service {
        store,
        reporter,
        resources: resources(),
        lane: budget.ad_hoc,
        saved_queries: config.saved_queries.clone(),
        scrapes: AtomicU64::new(0),
    });
    let work = Work::new(queries, values.unwrap_or_default(), folder, runner, intake_handle);
    drop(positions);

    ready(listeners.metrics_addr(), listeners.api_addr());
    let result = runtime.block_on(async {
        let stop = work.stop.clone();
        let mut working = tokio::task::spawn_blocking(move || work.run(intake));
        let life = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
                ended = &mut working => return ended.map_err(failed)?,
            }
            stop.set();
            working.await.map_err(failed)??;
            linger(&service, config.linger).await;
            Ok(())
        };
        tokio::select! {
            result = life => result,
            result = listeners.serve(service.clone(), token) => result.map_err(failed),
        }
    });
    exporter.inspect(|exporter| exporter.shutdown(FLUSH_TIME));
    // An ad hoc query may still be running, and is not worth waiting for.
    runtime.shutdown_background();
    result
}

fn metrics(
    queries: &[Scheduled],
    store: Arc<Store>,
    intake: IntakeHandle,
    exporter: Option<Arc<Exporter>>,
    save_errors: Arc<AtomicU64>,
) -> Metrics {
    let names: Vec<String> = queries.iter().map(|query| query.spec.name.clone()).collect();
    let series =
        queries.iter().flat_map(|query| query.series.iter().map(|series| (query.spec.name.clone(), series.clone())));
    let status = move || {
        let stats = store.stats();
        let store = StoreStatus {
            bytes: stats.bytes as u64,
            events: stats.events,
            oldest_timestamp: stats.oldest_time,
            evicted_events: stats.evicted_events,
        };
        Status {
            sources: intake.status(),
            store,
            state_save_errors: save_errors.load(Ordering::Relaxed),
            spans: exporter.as_ref().map(|exporter| exporter.stats()).unwrap_or_default(),
        }
    };
    Metrics::new(&names, series.collect(), Box::new(status))
}

async fn linger(service: &Service, at_most: Duration) {
    let (since, scrapes) = (Instant::now(), service.scrapes.load(Ordering::Relaxed));
    let mut is_scraped = false;
    while !is_scraped && since.elapsed() < at_most {
        is_scraped = service.scrapes.load(Ordering::Relaxed) != scrapes;
        tokio::time::sleep(LINGER_STEP).await;
    }
}

/// Tailing and scheduled queries.
struct Work {
    runner: Runner,
    arrivals: Arrivals,
    intake: IntakeHandle,
    stop: Arc<Stop>,
}

impl Work {
    fn new(
        queries: Vec<Scheduled>,
        saved: Vec<SavedSeries>,
        folder: StateFolder,
        runner: Runner,
        intake: IntakeHandle,
    ) -> Self {
        let (mut windowless, mut windows) = (Vec::new(), Vec::new());
        for query in queries {
            match query.spec.window {
                Some(window) => windows.push(Arc::new(Windowed::new(query, window, now_ms()))),
                None => windowless.push(query),
            }
        }
        runner.windows.replace(windows);
        Self { runner, arrivals: Arrivals::new(windowless, &saved, folder), intake, stop: Arc::default() }
    }

    /// Returns after the last runs, once `stop` is set. A thread that dies sets it too: a daemon that only looks
    /// alive is worse than one that is restarted.
    fn run(self, intake: Intake) -> Result<(), Error> {
        let Self { runner, arrivals, intake: handle, stop } = &self;
        let is_read = thread::scope(|scope| {
            let tailing = scope.spawn(|| stop.set_after(|| intake.run(runner, arrivals)));
            let timers = [
                scope.spawn(|| stop.set_after(|| timers::run_arrivals(arrivals, handle, runner, stop))),
                scope.spawn(|| stop.set_after(|| timers::run_windows(handle, runner, stop))),
            ];
            stop.is_set_within(Duration::MAX);
            handle.stop();
            let timers: Vec<_> = timers.into_iter().map(|timer| timer.join()).collect();
            tailing.join().ok().filter(|_| timers.iter().all(Result::is_ok))
        });
        let is_read = is_read.ok_or_else(|| failed("a thread hit a bug in tailspan"))?;
        arrivals.finish(runner, now_ms());
        runner
            .windows
            .all()
            .iter()
            .for_each(|window| window.run(runner, Stopwatch::start(), now_ms(), is_read.then(|| handle.read_from())));
        Ok(())
    }
}
