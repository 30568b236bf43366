//! Runs `tests/cases/*.jsonl`, whose format `tests/cases/README.md` gives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use tailspan::ingest::Format;

use crate::support::{Failure, Log, Query, Row, Setting, assert_no_faults, in_repository};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default, rename = "basis")]
    _basis: String,
    #[serde(default)]
    input: Vec<String>,
    #[serde(default)]
    files: BTreeMap<String, String>,
    #[serde(default)]
    params: BTreeMap<String, String>,
    query: String,
    expect: Option<Vec<Row>>,
    fields: Option<Vec<String>>,
    #[serde(default)]
    ordered: bool,
    /// A part of the message with which the query must be refused.
    error: Option<String>,
}

impl Case {
    fn settings(&self) -> &'static [Setting] {
        // A profile's counts depend on which blocks can be skipped, so its events stay in one.
        if self.query.contains("explain:asTable") {
            &[Setting::OPEN, Setting::SEALED]
        } else {
            &[Setting::OPEN, Setting::SEALED, Setting::SCATTERED]
        }
    }

    /// Describes how the case fails under the first setting in which it does.
    fn fault(&self) -> Option<String> {
        self.settings().iter().find_map(|&setting| {
            let fault = self.fault_under(setting)?;
            Some(format!(
                "{}: {}\nunder {setting:?}\n{fault}",
                self.name, self.query
            ))
        })
    }

    fn fault_under(&self, setting: Setting) -> Option<String> {
        let query = Query {
            params: self.params.clone(),
            files: self.files.clone(),
            ..Query::from(&*self.query)
        };
        // `auto` would give the line `a=1 b=2` fields.
        let log = Log::new(&self.input, Format::Json, setting);
        let result = log.run(query).map(|answer| answer.rows);
        match (&self.expect, &self.error) {
            (Some(rows), None) => self.fault_in_rows(result, rows),
            (None, Some(text)) if !text.is_empty() => fault_in_refusal(result, text),
            _ => Some("it needs either `expect` or the text of an `error`".to_owned()),
        }
    }

    fn fault_in_rows(&self, result: Result<Vec<Row>, Failure>, expected: &[Row]) -> Option<String> {
        let rows = match result {
            Ok(rows) => self.comparable(rows),
            Err(Failure::Refused(report)) => return Some(report),
            Err(Failure::Failed(error)) => return Some(error.message),
        };
        let expected = self.comparable(expected.to_vec());
        if rows == expected {
            return None;
        }
        Some(format!("got      {rows:?}\nexpected {expected:?}"))
    }

    fn comparable(&self, mut rows: Vec<Row>) -> Vec<Row> {
        if let Some(fields) = &self.fields {
            for row in &mut rows {
                row.retain(|name, _| fields.contains(name));
            }
        }
        if !self.ordered {
            rows.sort();
        }
        rows
    }
}

fn fault_in_refusal(result: Result<Vec<Row>, Failure>, expected: &str) -> Option<String> {
    let outcome = match result {
        Err(Failure::Refused(report)) if message_of(&report).contains(expected) => return None,
        Err(Failure::Refused(report)) => report,
        Err(Failure::Failed(error)) => format!("the run failed: {}", error.message),
        Ok(rows) => format!("got {rows:?}"),
    };
    Some(format!("expected a refusal with {expected:?}\n{outcome}"))
}

/// Returns the first line of a report. The later ones quote the query, which must not be what
/// matches.
fn message_of(report: &str) -> &str {
    report.lines().next().unwrap_or_default()
}

fn case_files() -> Vec<PathBuf> {
    let entries = in_repository("tests/cases").read_dir().unwrap();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    paths.sort();
    paths
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for path in case_files() {
        let text = std::fs::read(&path).unwrap();
        for case in serde_json::Deserializer::from_slice(&text).into_iter() {
            cases.push(case.unwrap_or_else(|error| panic!("{}: {error}", path.display())));
        }
    }
    cases
}

#[test]
fn every_case_holds() {
    let cases = cases();
    assert!(!cases.is_empty());
    assert_no_faults(cases.iter().filter_map(Case::fault));
}

#[test]
fn a_refusal_is_accepted_only_with_its_own_text() {
    let holds = |error: &str| {
        let line = format!(r#"{{"name": "n", "query": "sum(ms, by=user)", "error": {error}}}"#);
        serde_json::from_str::<Case>(&line).is_ok_and(|case| case.fault().is_none())
    };
    assert!(holds(r#""has no parameter `by`""#));
    assert!(!holds("true"));
    assert!(!holds(r#""""#));
    assert!(!holds(r#""unknown function""#));
    assert!(!holds(r#""by=user""#));
}
