//! `tailspan query --follow`. A query that treats each event by itself prints each new match once.
//! Any other is run again and again.

mod growing;
mod redraw;

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use self::growing::GrowingLogs;
use self::redraw::Redraw;
use super::output::{OutputFormat, Printer};
use super::query::{JsonEvent, batch_of, print_reply};
use super::search_args::SearchArgs;
use super::target::{DaemonQuery, FileQuery, Purpose, Target};
use super::{Failure, tell};
use crate::engine::{Execution, RowSink, StoredEvents, execute};
use crate::schedule::{Coverage, Gap, GapSearch, Stopwatch, now_ms};
use crate::server::CheckedQuery;
use crate::server::client::Endpoint;

/// The pause between runs of a query whose whole result is shown again.
const PAUSE: Duration = Duration::from_secs(1);
const WARNINGS_PAUSE: Duration = Duration::from_secs(5);
/// The memory for the events of a query that is run again and again.
const KEPT_BYTES: usize = 512 << 20;
/// The memory for the events of any other query, which need not be kept.
const PASSING_BYTES: usize = 8 << 20;

pub fn run(request: &SearchArgs) -> Result<(), Failure> {
    if matches!(request.output(), OutputFormat::Json | OutputFormat::Csv) {
        return Err(Failure::Invalid(
            "json and csv are whole documents: with --follow, use table or ndjson".into(),
        ));
    }
    match request.target(Purpose::Following)? {
        Target::Files(local) if local.plan.streams() => stream_files(&local, request),
        Target::Files(local) => repeat_on_files(&local, request),
        Target::Daemon(remote) => {
            let checked: CheckedQuery = remote.fetch(Endpoint::Check)?;
            if checked.streams {
                stream_daemon(&remote, request)
            } else {
                repeat_on_daemon(&remote, request)
            }
        }
    }
}

fn repeat_on_daemon(remote: &DaemonQuery, request: &SearchArgs) -> Result<(), Failure> {
    let mut redraw = Redraw::default();
    loop {
        redraw.show(|out| print_reply(remote, request, out))?;
        std::thread::sleep(PAUSE);
    }
}

struct RunEnd {
    /// The number after that of the last event read.
    next_event: u64,
    warnings: Vec<String>,
}

/// Runs the query on the events from number `first` on.
fn run_from(
    first: u64,
    growing: &GrowingLogs,
    run: Execution,
    rows: &mut dyn RowSink,
) -> Result<RunEnd, Failure> {
    let snapshot = growing.store.snapshot(first);
    let indexes = run.events.indexes();
    let (mut profile, result) = execute(
        &Execution {
            events: &StoredEvents {
                slices: snapshot.slices(),
                indexes,
            },
            ..run
        },
        rows,
    );
    result?;
    let mut gaps = growing.gaps.clone();
    if snapshot.first() > first {
        gaps.extend(Gap::of_evicted(snapshot.evicted()));
    }
    let search = GapSearch {
        plan: run.plan,
        interval: run.interval,
        now: run.now,
        source: None,
    };
    let completeness = Coverage::default()
        .tag_rules(&growing.store)
        .completeness(search, gaps);
    profile.warnings.extend(completeness.warning());
    profile.warnings.extend(growing.warnings.iter().cloned());
    Ok(RunEnd {
        next_event: snapshot.end(),
        warnings: profile.warnings,
    })
}

fn stream_files(local: &FileQuery, request: &SearchArgs) -> Result<(), Failure> {
    let mut growing = GrowingLogs::new(&local.files, PASSING_BYTES)?;
    let mut out = io::stdout();
    let mut printer = Printer::new(request.output(), Some(&local.plan), &mut out);
    let mut next = 0;
    let mut told = HashSet::new();
    while !printer.has_stopped && growing.read(Duration::MAX, next)? {
        let execution = Execution {
            now: now_ms(),
            ..local.execution(request.strategy, Stopwatch::start())
        };
        let end = run_from(next, &growing, execution, &mut printer)?;
        next = end.next_event;
        tell_new(end.warnings, &mut told);
    }
    Ok(printer.finish(None)?)
}

fn repeat_on_files(local: &FileQuery, request: &SearchArgs) -> Result<(), Failure> {
    let mut growing = GrowingLogs::new(&local.files, KEPT_BYTES)?;
    let mut redraw = Redraw::default();
    let mut due = Instant::now();
    loop {
        let goes_on = growing.read(PAUSE, u64::MAX)?;
        if !goes_on || (growing.is_caught_up && Instant::now() >= due) {
            let now = now_ms();
            let execution = local.execution(request.strategy, Stopwatch::start());
            redraw.show(|out| {
                let mut printer = Printer::new(request.output(), Some(&local.plan), out);
                let execution = Execution {
                    now,
                    interval: request.interval(now)?,
                    ..execution
                };
                let end = run_from(0, &growing, execution, &mut printer)?;
                printer.finish(None)?;
                Ok(end.warnings)
            })?;
            due = Instant::now() + PAUSE;
        }
        if !goes_on {
            return Ok(());
        }
    }
}

fn stream_daemon(remote: &DaemonQuery, request: &SearchArgs) -> Result<(), Failure> {
    let plan = remote.plan();
    let mut out = io::stdout();
    let mut fault = None;
    let mut printer = Printer::new(request.output(), plan.as_ref(), &mut out);
    let (following, has_ended) = channel::<()>();
    let take = |lines: &[u8]| match serde_json::Deserializer::from_slice(lines)
        .into_iter()
        .collect::<Result<Vec<JsonEvent>, _>>()
    {
        Ok(events) => printer.accept(batch_of(&events)),
        Err(error) => {
            fault = Some(remote.bad_reply(&error));
            ControlFlow::Break(())
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(move || tell_warnings(remote, &has_ended));
        let _following = following;
        remote.tail(take)
    })?;
    match fault {
        Some(fault) => Err(fault),
        None => Ok(printer.finish(None)?),
    }
}

/// Prints the warnings that have not been printed before.
fn tell_new(warnings: Vec<String>, told: &mut HashSet<String>) {
    for warning in warnings {
        if told.insert(warning.clone()) {
            tell("warning", &warning);
        }
    }
}

/// A live stream carries only rows, so the daemon is asked apart from it what is missing or wrong.
fn tell_warnings(remote: &DaemonQuery, has_ended: &Receiver<()>) {
    let mut told = HashSet::new();
    loop {
        // If the daemon has gone, the stream itself says so.
        if let Ok(checked) = remote.fetch::<CheckedQuery>(Endpoint::Check) {
            tell_new(checked.warnings, &mut told);
        }
        if has_ended.recv_timeout(WARNINGS_PAUSE) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}
