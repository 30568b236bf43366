//! Wires the parts into the long-running process.
//!
//! The main thread serves HTTP, and waits for a signal or a changed configuration. `work.rs` starts
//! the others.

mod allocator;
mod budget;
mod claims;
mod counting;
mod history;
mod ingest;
mod inspect;
mod intake;
mod jobs;
mod linger;
mod reload;
mod reporter;
mod restore;
mod service;
pub mod simulation;
mod standby;
mod timers;
mod tracer;
mod watch;
mod work;

use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread;

use parking_lot::Mutex;
use tokio::task::spawn_blocking;

use self::budget::Budget;
pub use self::budget::MAX_QUERY_MEMORY;
use self::claims::{Claims, bind_metrics};
use self::intake::Intake;
use self::linger::linger;
use self::reload::{Reloader, definitions, series_of};
use self::reporter::Reporter;
pub use self::reporter::RunHook;
use self::service::{Service, Settings};
use self::standby::claim_when_possible;
use self::timers::Stop;
pub use self::tracer::{FLUSH_TIME, start_exporter};
use self::watch::{Ending, Event, Watch};
use self::work::Work;
use crate::config::{self, Config};
use crate::engine::{Resources, WorkerPool};
use crate::export::metrics::{Metrics, Status, StoreStatus};
use crate::ingest::lookups::LookupFolder;
use crate::schedule::problems::Problems;
use crate::schedule::{Fault, Ledger, Runner, Scheduled};
use crate::server::Listener;
use crate::store::Store;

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

/// The cgroup's CPU limit is taken into account.
pub fn default_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs until SIGTERM or SIGINT, then reads what is left, runs every query once more, flushes its
/// traces and, after SIGTERM, waits for the last scrapes. `ready` is given the addresses of the
/// metrics and the API; `hook` sees every run.
pub fn run(
    config: &Config,
    ready: impl Fn(SocketAddr, SocketAddr),
    hook: Option<RunHook>,
) -> Result<(), Error> {
    in_runtime(async {
        let mut watch = Watch::new(None).map_err(failed)?;
        serve(claim(config.clone())?, None, &mut watch, &ready, hook).await
    })
}

/// As [`run`], and follows changes to the file. It may first replace the process with a copy whose
/// allocator is tuned. With `stay_up`, it waits for whatever keeps it from starting to pass, and
/// serves its metrics on that address unless the file gives one.
pub fn run_file(
    path: &Path,
    stay_up: Option<SocketAddr>,
    ready: impl Fn(SocketAddr, SocketAddr),
) -> Result<(), Error> {
    // A pipe can be read only once.
    let watched = Some(path).filter(|path| path.is_file() || !path.exists());
    let memory = watched.and_then(|path| Config::load(path).ok()?.memory);
    allocator::restart_tuned_for(memory.unwrap_or_else(config::default_memory));
    in_runtime(async {
        let mut watch = Watch::new(watched.map(Path::to_owned)).map_err(failed)?;
        let claimed = match stay_up {
            Some(address) => claim_when_possible(path, address, &mut watch).await,
            None => Some(claim(Config::load(path)?)?),
        };
        let Some(claimed) = claimed else {
            return Ok(());
        };
        serve(claimed, watched, &mut watch, &ready, None).await
    })
}

fn claim(config: Config) -> Result<(Claims, Listener), Error> {
    let address = config.metrics_listen;
    Ok((Claims::new(config)?, bind_metrics(address)?))
}

fn in_runtime(life: impl Future<Output = Result<(), Error>>) -> Result<(), Error> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(failed)?;
    let result = runtime.block_on(life);
    // An ad hoc query may still be running, and is not worth waiting for.
    runtime.shutdown_background();
    result
}

async fn serve(
    (claims, scrapes): (Claims, Listener),
    path: Option<&Path>,
    watch: &mut Watch,
    ready: &dyn Fn(SocketAddr, SocketAddr),
    hook: Option<RunHook>,
) -> Result<(), Error> {
    let Claims {
        config,
        queries,
        token,
        tracer,
        api,
        mut folder,
    } = claims;
    let tracer = Arc::new(tracer);
    let saved = folder.load();
    let budget = Budget::of(config.memory_budget());
    let store = Store::new(budget.store, config.indexes.clone());
    let store = Arc::new(if saved.is_some() {
        store.after_restart()
    } else {
        store
    });
    let saved = saved.unwrap_or_default();
    let (intake, intake_handle) = Intake::new(config.sources.clone(), &saved)
        .map_err(|error| Error::Invalid(error.to_string()))?;

    let ledger = Arc::new(Ledger::new(store.clone(), budget.panes));
    let problems = Arc::new(Problems::default());
    let status = {
        let intake = intake_handle.clone();
        let tracer = tracer.clone();
        let problems = problems.clone();
        let save_errors = folder.errors();
        move || Status {
            sources: intake.status(),
            state_save_errors: save_errors.load(Ordering::Relaxed),
            spans: tracer
                .exporter()
                .map(|exporter| exporter.stats())
                .unwrap_or_default(),
            problems: problems
                .current()
                .into_iter()
                .map(|(problem, _)| problem.identity)
                .collect(),
            ..Status::default()
        }
    };
    let metrics = metrics(&queries, store.clone(), ledger.clone(), status);
    let reporter = Arc::new(Reporter::new(metrics, tracer.clone(), hook));
    let lookups = Arc::new(LookupFolder::new(config.lookups.clone()));
    let threads = default_threads().min(budget.max_threads);
    let resources = || Resources {
        workers: WorkerPool::new(threads),
        lookups: lookups.clone(),
    };
    let runner = Arc::new(Runner::new(
        store,
        resources(),
        budget.scheduled,
        ledger,
        reporter.clone(),
        problems,
    ));
    let service = Arc::new(Service {
        runner: runner.clone(),
        reporter,
        resources: resources(),
        lane: budget.ad_hoc,
        settings: Mutex::new(Settings::of(&config)),
        memory: config.memory_budget(),
        store_limit: budget.store,
        intake: intake_handle.clone(),
    });
    let definitions = definitions(&queries);
    let work = Work::new(
        runner,
        queries,
        &saved.counters,
        folder,
        (intake, intake_handle),
    );
    let reloader = Reloader::new(config, token.clone(), definitions, service.clone(), lookups);
    drop(saved);

    ready(scrapes.address, api.address);
    tokio::select! {
        result = live(work, reloader, path, watch) => result,
        result = scrapes.serve_metrics(service.clone()) => result.map_err(failed),
        result = api.serve_api(service.clone(), token) => result.map_err(failed),
    }
}

/// Starts the work, and sees it through reloads to its end.
async fn live(
    work: Work,
    mut reloader: Reloader,
    path: Option<&Path>,
    watch: &mut Watch,
) -> Result<(), Error> {
    let reporter = reloader.service.reporter.clone();
    let stop = Arc::new(Stop::default());
    let mut working = spawn_blocking({
        let stop = stop.clone();
        let tracer = reporter.tracer.clone();
        move || work.run(&tracer, &stop)
    });
    let ending = loop {
        let event = tokio::select! {
            event = watch.next() => event,
            ended = &mut working => return ended.map_err(failed)?,
        };
        if let Event::End(ending) = event {
            break ending;
        }
        if let Some(path) = path
            .filter(|_| event == Event::Changed || reloader.is_refused)
            .map(Path::to_owned)
        {
            let reload = move || {
                reloader.reload(&path, event == Event::Changed);
                reloader
            };
            reloader = spawn_blocking(reload).await.map_err(failed)?;
        }
    };
    stop.set();
    let wind_down = async {
        working.await.map_err(failed)??;
        let tracer = reporter.tracer.clone();
        let flushed = spawn_blocking(move || tracer.flush());
        if ending == Ending::Terminate {
            linger(&reporter.metrics, reloader.linger).await;
        }
        flushed.await.map_err(failed)
    };
    // Ending at any moment is safe, as a kill is: only what has been saved was ever published.
    tokio::select! {
        result = wind_down => result,
        () = watch.end() => Ok(()),
    }
}

/// `rest` gives the part of the status that the store and the ledger do not.
fn metrics(
    queries: &[Scheduled],
    store: Arc<Store>,
    ledger: Arc<Ledger>,
    rest: impl Fn() -> Status + Send + Sync + 'static,
) -> Metrics {
    let names: Vec<String> = queries
        .iter()
        .map(|query| query.spec.name.clone())
        .collect();
    let series = queries.iter().flat_map(series_of);
    let status = move || {
        let stats = store.stats();
        let store = StoreStatus {
            bytes: stats.bytes as u64,
            events: stats.events,
            oldest_timestamp: stats.oldest_time,
            evicted_events: stats.evicted_events,
        };
        Status {
            pane_bytes: ledger.pane_bytes(),
            store,
            ..rest()
        }
    };
    Metrics::new(&names, series.collect(), Box::new(status))
}
