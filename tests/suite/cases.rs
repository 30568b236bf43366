//! Runs `tests/cases/*.jsonl`, whose format `tests/cases/README.md` gives.

use std::collections::BTreeMap;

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
    #[serde(default)]
    error: bool,
}

impl Case {
    fn comparable(&self, mut rows: Vec<Row>) -> Vec<Row> {
        if let Some(fields) = &self.fields {
            rows.iter_mut()
                .for_each(|row| row.retain(|name, _| fields.contains(name)));
        }
        if !self.ordered {
            rows.sort();
        }
        rows
    }

    fn fault(&self, setting: Setting) -> Option<String> {
        assert_eq!(
            self.error,
            self.expect.is_none(),
            "{} needs either `expect` or `error`",
            self.name
        );
        let query = Query {
            params: self.params.clone(),
            files: self.files.clone(),
            ..Query::from(&*self.query)
        };
        // `auto` would give the line `a=1 b=2` fields.
        let result = Log::new(&self.input, Format::Json, setting)
            .run(query)
            .map(|answer| self.comparable(answer.rows));
        let fault = match (
            result,
            self.expect.clone().map(|rows| self.comparable(rows)),
        ) {
            (Err(Failure::Refused(_)), None) => return None,
            (Ok(rows), Some(expected)) if rows == expected => return None,
            (Ok(rows), Some(expected)) => format!("got      {rows:?}\nexpected {expected:?}"),
            (Ok(rows), None) => format!("got {rows:?}, expected a refusal"),
            (Err(Failure::Refused(message)), _) => message,
            (Err(Failure::Failed(error)), _) => error.message,
        };
        Some(format!(
            "{}: {}\nunder {setting:?}\n{fault}",
            self.name, self.query
        ))
    }
}

fn cases() -> Vec<Case> {
    let mut paths: Vec<_> = in_repository("tests/cases")
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect();
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "jsonl")
    });
    paths.sort();
    let mut cases = Vec::new();
    for path in paths {
        let text = std::fs::read(&path).unwrap();
        let parsed = serde_json::Deserializer::from_slice(&text).into_iter();
        cases.extend(
            parsed.map(|case| case.unwrap_or_else(|error| panic!("{}: {error}", path.display()))),
        );
    }
    cases
}

#[test]
fn every_case_holds() {
    let (cases, settings) = (
        cases(),
        [Setting::OPEN, Setting::SEALED, Setting::SCATTERED],
    );
    assert!(!cases.is_empty());
    // A profile's counts depend on which blocks can be skipped, so its cases keep their events in
    // one.
    let settings = |case: &Case| {
        &settings[..if case.query.contains("explain:asTable") {
            2
        } else {
            3
        }]
    };
    assert_no_faults(cases.iter().filter_map(|case| {
        settings(case)
            .iter()
            .find_map(|&setting| case.fault(setting))
    }));
}
