//! Holds a test's expectations against the simulated daemon.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};

use super::diff::{self, diff};
use crate::config::test_file::{Expectation, Row, RunExpectation, Selector, StepExpectation, Test};
use crate::daemon::simulation::{Recorded, Simulation};
use crate::profile::{Outcome, Pipeline, Step};

const LEGEND: &str = "(- expected, + found)";

pub struct Mismatch {
    /// Of the expectation, in the test file.
    pub line: usize,
    pub title: String,
    pub details: Vec<String>,
}

/// A title and its details.
type Finding = (String, Vec<String>);
type Scrape = BTreeMap<Selector, f64>;

pub fn mismatches(test: &Test, daemon: &mut Simulation) -> Vec<Mismatch> {
    let since_start = |time: i64| format!("{:#}", SignedDuration::from_millis(time - test.start));
    let runs = || {
        test.expectations
            .iter()
            .filter_map(|expectation| expectation.run.as_ref())
    };
    let mut may_fail: BTreeSet<String> = runs()
        .filter(|run| run.outcome == "error")
        .map(|run| run.query.clone())
        .collect();
    let mut mismatches = Vec::new();
    for expected in &test.expectations {
        daemon.advance_to(expected.at);
        let mut add = |at, (title, details): Finding| {
            mismatches.push(Mismatch {
                line: expected.line,
                title: format!("at {}, {title}", since_start(at)),
                details,
            })
        };
        // A query that fails publishes nothing, which must not pass for `absent`. Once reported is
        // enough.
        for failure in daemon
            .take_failures()
            .iter()
            .filter(|failure| may_fail.insert(failure.query.clone()))
        {
            add(
                failure.at,
                (
                    format!("query `{}` failed", failure.query),
                    Vec::from_iter(error_of(failure)),
                ),
            );
        }
        let scrape = samples(&daemon.scrape());
        let mut findings = Vec::from_iter(compare_series(expected, &scrape));
        if let Some(run) = &expected.run {
            match daemon.latest_run(&run.query) {
                Some(latest) => findings.extend(compare_run(run, &latest).into_iter().map(
                    |(title, details)| {
                        (
                            format!(
                                "in the run of `{}` at {}{}, {title}",
                                run.query,
                                since_start(latest.at),
                                window(&latest)
                            ),
                            details,
                        )
                    },
                )),
                None => {
                    findings.push((format!("query `{}` has not run yet", run.query), Vec::new()))
                }
            }
        }
        findings
            .last_mut()
            .into_iter()
            .for_each(|(_, details)| details.extend(note_on_strays(&scrape, test)));
        findings
            .into_iter()
            .for_each(|finding| add(expected.at, finding));
    }
    mismatches
}

fn samples(scrape: &str) -> Scrape {
    let sample = |line: &str| {
        let (series, value) = line.rsplit_once(' ')?;
        Some((series.parse().ok()?, value.parse().ok()?))
    };
    scrape
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(sample)
        .collect()
}

fn date(time: i64) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |time| time.to_string())
}

fn window(Recorded { run, .. }: &Recorded) -> String {
    let bounds = run.profile.start.zip(run.profile.end);
    bounds
        .map(|(start, end)| format!(" over [{}, {})", date(start), date(end)))
        .unwrap_or_default()
}

fn error_of(recorded: &Recorded) -> Option<String> {
    match &recorded.run.outcome {
        Outcome::Error { message, .. } => Some(format!("  {message}")),
        Outcome::Ok | Outcome::Incomplete => None,
    }
}

/// The usual reason for an empty window is a `start` that is far from the times in the lines.
fn note_on_strays(scrape: &Scrape, test: &Test) -> Option<String> {
    let is_stray = |series: &Selector| {
        series.name == "tailspan_stray_events_total" && series.labels["kind"] != "untimed"
    };
    let strays: f64 = scrape
        .iter()
        .filter(|(series, _)| is_stray(series))
        .map(|(_, events)| events)
        .sum();
    let start = date(test.start);
    (strays > 0.0).then(|| {
        format!("note: events over a minute from the clock, which starts at {start}: {strays}")
    })
}

/// A configured metric that is named must have no series but those given. Buckets that are not
/// named are left out.
fn compare_series(expected: &Expectation, scrape: &Scrape) -> Option<Finding> {
    let families: BTreeSet<_> = expected
        .series
        .keys()
        .map(|series| (&series.name, series.labels.get("le")))
        .collect();
    let is_in_question = |series: &Selector| {
        expected.series.contains_key(series)
            || !series.name.starts_with("tailspan_")
                && families.contains(&(&series.name, series.labels.get("le")))
            || expected.absent.iter().any(|absent| absent.selects(series))
    };
    let line = |(series, &value): (&Selector, &f64)| format!("{series}: {}", diff::number(value));
    let found: Vec<String> = scrape
        .iter()
        .filter(|(series, _)| is_in_question(series))
        .map(line)
        .collect();
    Some((
        format!("the series differ {LEGEND}"),
        diff(&Vec::from_iter(expected.series.iter().map(line)), &found)?,
    ))
}

fn compare_run(expected: &RunExpectation, found: &Recorded) -> Vec<Finding> {
    let outcome = found.run.outcome.name();
    if outcome != expected.outcome {
        return vec![(
            format!("the outcome is `{outcome}`, not `{}`", expected.outcome),
            Vec::from_iter(error_of(found)),
        )];
    }
    let rows = expected
        .rows
        .iter()
        .filter_map(|rows| compare_rows(rows, &found.rows, expected.is_ordered));
    rows.chain(
        expected
            .steps
            .iter()
            .filter_map(|step| compare_step(step, &found.run.profile.pipeline)),
    )
    .collect()
}

/// Only by the fields that some expected row has, if any has one.
fn compare_rows(expected: &[Row], found: &[Row], is_ordered: bool) -> Option<Finding> {
    let lines = |rows: &[Row], is_shown: &dyn Fn(&String) -> bool| {
        let line = |row: &Row| {
            let fields = row.iter().filter(|(name, _)| is_shown(name));
            let fields: Vec<_> = fields
                .map(|(name, value)| format!("{name}: {}", diff::field_value(value)))
                .collect();
            format!("{{{}}}", fields.join(", "))
        };
        let mut lines: Vec<String> = rows.iter().map(line).collect();
        if !is_ordered {
            lines.sort();
        }
        lines
    };
    let named: BTreeSet<&String> = expected.iter().flat_map(Row::keys).collect();
    // Where a named field is in no row, the fields that are there show what was meant.
    let shows_all = named.is_empty()
        || named
            .iter()
            .any(|name| !found.iter().any(|row| row.contains_key(*name)));
    let is_shown = |name: &String| shows_all || named.contains(name);
    Some((
        format!("the rows differ {LEGEND}"),
        diff(&lines(expected, &is_shown), &lines(found, &is_shown))?,
    ))
}

fn compare_step(expected: &StepExpectation, pipeline: &Pipeline) -> Option<Finding> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let (name, steps) = (&expected.step, pipeline.numbered_steps());
    let is_meant = |(id, step): &&(String, &Step)| {
        id == name
            || step.kind.eq_ignore_ascii_case(name)
            || squeezed(&step.text.written) == squeezed(name)
    };
    let title = match steps.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [] => format!("no step is `{name}`"),
        [(_, Step { counts, .. })] => {
            let sides = [
                ("in", expected.events_in, counts.events_in),
                ("out", expected.events_out, counts.events_out),
            ];
            let wrong = |(side, expected, found): (&str, Option<u64>, u64)| {
                expected
                    .filter(|&expected| expected != found)
                    .map(|expected| format!("{found} {side}, not {expected}"))
            };
            format!(
                "step `{name}` has {}",
                sides
                    .into_iter()
                    .filter_map(wrong)
                    .reduce(|a, b| format!("{a}, and {b}"))?
            )
        }
        _ => format!("several steps are `{name}`, so give the text or the number of one"),
    };
    let line = |(id, Step { counts, text, .. }): &(String, &Step)| {
        let text = text
            .written
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        format!(
            "  {id}: {{in: {}, out: {}}}  {text}",
            counts.events_in, counts.events_out
        )
    };
    Some((title, steps.iter().map(line).collect()))
}
