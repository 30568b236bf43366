//! Holds a test's expectations against the simulated daemon.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;

use super::diff::{self, diff};
use crate::cli::output::date;
use crate::config::test_file::{
    Expectation, ExpectedRow, RunExpectation, Selector, StepExpectation, TestCase,
};
use crate::daemon::simulation::{Recorded, Simulation};
use crate::profile::{NumberedStep, Outcome, PipelineProfile, StepProfile};

const LEGEND: &str = "(- expected, + found)";

pub struct Mismatch {
    /// The number of the expectation's line in the test file.
    pub line: usize,
    pub title: String,
    pub details: Vec<String>,
}

/// A mismatch that has not yet been given its time and its line.
struct Difference {
    title: String,
    details: Vec<String>,
}

type ScrapedSamples = BTreeMap<Selector, f64>;

pub fn mismatches(test: &TestCase, daemon: &mut Simulation) -> Vec<Mismatch> {
    // A failure is reported once for each query, and never for one that is expected to fail.
    let mut may_fail: BTreeSet<String> = test
        .expectations
        .iter()
        .filter_map(|expectation| expectation.run.as_ref())
        .filter(|run| run.outcome == "error")
        .map(|run| run.query.clone())
        .collect();
    let mut mismatches = Vec::new();
    for expected in &test.expectations {
        daemon.advance_to(expected.at);
        let mismatch = |at, Difference { title, details }| Mismatch {
            line: expected.line,
            title: format!("at {}, {title}", since_start(test, at)),
            details,
        };
        // A query that fails publishes nothing, which must not pass for `absent`.
        for failure in daemon.take_failures() {
            if may_fail.insert(failure.query.clone()) {
                let difference = Difference {
                    title: format!("query `{}` failed", failure.query),
                    details: error_details(&failure),
                };
                mismatches.push(mismatch(failure.at, difference));
            }
        }
        for difference in differences(test, expected, daemon) {
            mismatches.push(mismatch(expected.at, difference));
        }
    }
    mismatches
}

/// Compares one expectation with the daemon as it is now.
fn differences(test: &TestCase, expected: &Expectation, daemon: &Simulation) -> Vec<Difference> {
    let scrape = samples(&daemon.scrape());
    let mut differences = Vec::new();
    differences.extend(compare_series(expected, &scrape));
    if let Some(run) = &expected.run {
        differences.extend(compare_latest_run(test, run, daemon));
    }
    if let Some(last) = differences.last_mut() {
        last.details.extend(note_on_strays(&scrape, test));
    }
    differences
}

fn compare_latest_run(
    test: &TestCase,
    expected: &RunExpectation,
    daemon: &Simulation,
) -> Vec<Difference> {
    let query = &expected.query;
    let Some(latest) = daemon.latest_run(query) else {
        return vec![Difference {
            title: format!("query `{query}` has not run yet"),
            details: Vec::new(),
        }];
    };
    let at = since_start(test, latest.at);
    let window = window(&latest);
    let mut differences = compare_run(expected, &latest);
    for Difference { title, .. } in &mut differences {
        *title = format!("in the run of `{query}` at {at}{window}, {title}");
    }
    differences
}

fn since_start(test: &TestCase, time: i64) -> String {
    format!("{:#}", SignedDuration::from_millis(time - test.start))
}

fn samples(scrape: &str) -> ScrapedSamples {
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

fn window(Recorded { run, .. }: &Recorded) -> String {
    match (run.profile.start, run.profile.end) {
        (Some(start), Some(end)) => format!(" over [{}, {})", date(start), date(end)),
        _ => String::new(),
    }
}

fn error_details(recorded: &Recorded) -> Vec<String> {
    match &recorded.run.outcome {
        Outcome::Error { message, .. } => vec![format!("  {message}")],
        Outcome::Ok | Outcome::Incomplete => Vec::new(),
    }
}

/// Returns a note on events that are far from the clock. The usual reason for an empty window is a
/// `start` that is far from the times in the lines.
fn note_on_strays(scrape: &ScrapedSamples, test: &TestCase) -> Option<String> {
    let is_stray = |series: &Selector| {
        series.name == "tailspan_stray_events_total" && series.labels["kind"] != "untimed"
    };
    let strays: f64 = scrape
        .iter()
        .filter(|(series, _)| is_stray(series))
        .map(|(_, events)| events)
        .sum();
    if strays == 0.0 {
        return None;
    }
    let start = date(test.start);
    Some(format!(
        "note: events over a minute from the clock, which starts at {start}: {strays}"
    ))
}

/// Compares the series. A configured metric that is named must have no series but those given.
/// Buckets that are not named are left out.
fn compare_series(expected: &Expectation, scrape: &ScrapedSamples) -> Option<Difference> {
    let families: BTreeSet<_> = expected
        .series
        .keys()
        .map(|series| (&series.name, series.labels.get("le")))
        .collect();
    let is_in_question = |series: &Selector| {
        let is_configured = !series.name.starts_with("tailspan_");
        let is_named = families.contains(&(&series.name, series.labels.get("le")));
        expected.series.contains_key(series)
            || (is_configured && is_named)
            || expected.absent.iter().any(|absent| absent.selects(series))
    };
    let line = |(series, &value): (&Selector, &f64)| format!("{series}: {}", diff::number(value));
    let found: Vec<String> = scrape
        .iter()
        .filter(|(series, _)| is_in_question(series))
        .map(line)
        .collect();
    let expected: Vec<String> = expected.series.iter().map(line).collect();
    Some(Difference {
        title: format!("the series differ {LEGEND}"),
        details: diff(&expected, &found)?,
    })
}

fn compare_run(expected: &RunExpectation, found: &Recorded) -> Vec<Difference> {
    let outcome = found.run.outcome.name();
    if outcome != expected.outcome {
        return vec![Difference {
            title: format!("the outcome is `{outcome}`, not `{}`", expected.outcome),
            details: error_details(found),
        }];
    }
    let mut differences = Vec::new();
    if let Some(rows) = &expected.rows {
        differences.extend(compare_rows(rows, &found.rows, expected.is_ordered));
    }
    for step in &expected.steps {
        differences.extend(compare_step(step, &found.run.profile.pipeline));
    }
    differences
}

/// Compares rows only by the fields that some expected row has, if any has one.
fn compare_rows(
    expected: &[ExpectedRow],
    found: &[ExpectedRow],
    is_ordered: bool,
) -> Option<Difference> {
    let lines = |rows: &[ExpectedRow], is_shown: &dyn Fn(&String) -> bool| {
        let line = |row: &ExpectedRow| {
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
    let named: BTreeSet<&String> = expected.iter().flat_map(ExpectedRow::keys).collect();
    // Where a named field is in no row, the fields that are there show what was meant.
    let shows_all = named.is_empty()
        || named
            .iter()
            .any(|name| !found.iter().any(|row| row.contains_key(*name)));
    let is_shown = |name: &String| shows_all || named.contains(name);
    Some(Difference {
        title: format!("the rows differ {LEGEND}"),
        details: diff(&lines(expected, &is_shown), &lines(found, &is_shown))?,
    })
}

fn compare_step(expected: &StepExpectation, pipeline: &PipelineProfile) -> Option<Difference> {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    let name = &expected.step;
    let steps = pipeline.all_steps();
    let is_meant = |NumberedStep { number, step }: &&NumberedStep| {
        number == name
            || step.kind.eq_ignore_ascii_case(name)
            || squeezed(&step.text.written) == squeezed(name)
    };
    let title = match steps.iter().filter(is_meant).collect::<Vec<_>>()[..] {
        [] => format!("no step is `{name}`"),
        [NumberedStep { step, .. }] => {
            format!("step `{name}` has {}", wrong_counts(expected, step)?)
        }
        _ => format!("several steps are `{name}`, so give the text or the number of one"),
    };
    let line = |NumberedStep { number, step }: &NumberedStep| {
        let words: Vec<&str> = step.text.written.split_whitespace().collect();
        let text = words.join(" ");
        format!(
            "  {number}: {{in: {}, out: {}}}  {text}",
            step.counts.events_in, step.counts.events_out
        )
    };
    Some(Difference {
        title,
        details: steps.iter().map(line).collect(),
    })
}

/// Describes the step's counts that are not as expected, if there are any.
fn wrong_counts(expected: &StepExpectation, step: &StepProfile) -> Option<String> {
    let mut wrong = Vec::new();
    if let Some(events) = expected.events_in
        && events != step.counts.events_in
    {
        wrong.push(format!("{} in, not {events}", step.counts.events_in));
    }
    if let Some(events) = expected.events_out
        && events != step.counts.events_out
    {
        wrong.push(format!("{} out, not {events}", step.counts.events_out));
    }
    if wrong.is_empty() {
        return None;
    }
    Some(wrong.join(", and "))
}
