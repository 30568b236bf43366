//! `tailspan query --follow`. A query that treats each event by itself prints each new match once.
//! Any other is run again and again.

mod growing;
mod redraw;

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use self::growing::Growing;
use self::redraw::Redraw;
use super::output::{Output, Printer};
use super::query::{Event, batch_of, print_reply};
use super::request::{Local, Purpose, Remote, Request, Target};
use super::{Failure, tell};
use crate::engine::{Execution, RowSink, StoredEvents, execute};
use crate::schedule::{Coverage, Gap, Search, Stopwatch, now_ms};
use crate::server::Checked;
use crate::server::client::Endpoint;

/// Between runs of a query whose whole result is shown again.
const PAUSE: Duration = Duration::from_secs(1);
const WARNINGS_PAUSE: Duration = Duration::from_secs(5);
/// For the events that such a query runs on, and for those of any other, which need not be kept.
const KEPT_BYTES: usize = 512 << 20;
const PASSING_BYTES: usize = 8 << 20;

pub fn run(request: &Request) -> Result<(), Failure> {
    if matches!(request.output(), Output::Json | Output::Csv) {
        return Err(Failure::Invalid(
            "json and csv are whole documents: with --follow, use table or ndjson".into(),
        ));
    }
    match request.target(Purpose::Following)? {
        Target::Files(local) if local.plan.streams() => stream_files(&local, request),
        Target::Files(local) => repeat_on_files(&local, request),
        Target::Daemon(remote)
            if remote
                .ask::<Checked>(Endpoint::Check, request.strategy)?
                .1
                .streams =>
        {
            stream_daemon(&remote, request)
        }
        Target::Daemon(remote) => {
            let mut redraw = Redraw::default();
            loop {
                redraw.show(|out| print_reply(&remote, request, out))?;
                std::thread::sleep(PAUSE);
            }
        }
    }
}

/// Runs the query on the events from number `first` on. Gives the number after the last, and the
/// warnings.
fn run_from(
    first: u64,
    growing: &Growing,
    run: Execution,
    rows: &mut dyn RowSink,
) -> Result<(u64, Vec<String>), Failure> {
    let (snapshot, indexes) = (growing.store.snapshot(first), run.events.indexes());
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
    let search = Search {
        plan: run.plan,
        interval: run.interval,
        now: run.now,
        source: None,
    };
    let completeness = Coverage::default()
        .tag_rules(&growing.store)
        .completeness(search, gaps);
    if !completeness.is_whole() {
        profile.warnings.push(format!(
            "the search interval is missing data: {completeness}"
        ));
    }
    profile.warnings.extend(growing.warnings.iter().cloned());
    Ok((snapshot.end(), profile.warnings))
}

fn stream_files(local: &Local, request: &Request) -> Result<(), Failure> {
    let (mut growing, mut out) = (Growing::new(&local.files, PASSING_BYTES)?, io::stdout());
    let mut printer = Printer::new(request.output(), Some(&local.plan), &mut out);
    let (mut next, mut told) = (0, HashSet::new());
    while !printer.has_stopped && growing.read(Duration::MAX, next)? {
        let execution = Execution {
            now: now_ms(),
            ..local.execution(request.strategy, Stopwatch::start())
        };
        let warnings;
        (next, warnings) = run_from(next, &growing, execution, &mut printer)?;
        warnings
            .iter()
            .filter(|&warning| told.insert(warning.clone()))
            .for_each(|warning| tell("warning", warning));
    }
    Ok(printer.finish(None)?)
}

fn repeat_on_files(local: &Local, request: &Request) -> Result<(), Failure> {
    let (mut growing, mut redraw) = (Growing::new(&local.files, KEPT_BYTES)?, Redraw::default());
    let mut due = Instant::now();
    loop {
        let goes_on = growing.read(PAUSE, u64::MAX)?;
        if !goes_on || growing.is_caught_up && Instant::now() >= due {
            let (now, execution) = (
                now_ms(),
                local.execution(request.strategy, Stopwatch::start()),
            );
            redraw.show(|out| {
                let mut printer = Printer::new(request.output(), Some(&local.plan), out);
                let execution = Execution {
                    now,
                    interval: request.interval(now)?,
                    ..execution
                };
                let (_, warnings) = run_from(0, &growing, execution, &mut printer)?;
                Ok(printer.finish(None).map(|()| warnings)?)
            })?;
            due = Instant::now() + PAUSE;
        }
        if !goes_on {
            return Ok(());
        }
    }
}

fn stream_daemon(remote: &Remote, request: &Request) -> Result<(), Failure> {
    let (plan, mut out, mut fault) = (remote.plan(), io::stdout(), None);
    let mut printer = Printer::new(request.output(), plan.as_ref(), &mut out);
    let (following, has_ended) = channel::<()>();
    let take = |lines: &[u8]| match serde_json::Deserializer::from_slice(lines)
        .into_iter()
        .collect::<Result<Vec<Event>, _>>()
    {
        Ok(events) => printer.accept(batch_of(&events)),
        Err(error) => {
            fault = Some(remote.bad_reply(&error));
            ControlFlow::Break(())
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(move || tell_warnings(remote, request, &has_ended));
        let _following = following;
        remote.tail(take)
    })?;
    fault.map_or_else(|| Ok(printer.finish(None)?), Err)
}

/// A live stream carries only rows, so the daemon is asked apart from it what is missing or wrong.
fn tell_warnings(remote: &Remote, request: &Request, has_ended: &Receiver<()>) {
    let mut told = HashSet::new();
    loop {
        let checked = remote.ask::<Checked>(Endpoint::Check, request.strategy);
        for warning in checked
            .into_iter()
            .flat_map(|(_, checked)| checked.warnings)
        {
            if told.insert(warning.clone()) {
                tell("warning", &warning);
            }
        }
        if has_ended.recv_timeout(WARNINGS_PAUSE) != Err(RecvTimeoutError::Timeout) {
            return;
        }
    }
}
