//! The files of `tailspan test`, checked against the configuration that they name.

mod expect;
mod input;
mod selector;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_saphyr::Spanned;

pub use self::expect::{Expectation, RunExpectation, StepExpectation};
pub use self::input::Arrival;
pub use self::selector::Selector;
use super::document::{Document, Scalar, span, suggestion};
use super::values::{self, Checked, Parsed};
use super::{Config, Error, read_text};
use crate::lang;

/// 2000-01-01T00:00:00Z.
const DEFAULT_START: i64 = 946_684_800_000;
/// Of all queries together, in one test.
const MAX_RUNS: u128 = 200_000;

pub struct TestFile {
    pub config: Config,
    pub tests: Vec<Test>,
}

/// Times are in epoch milliseconds.
pub struct Test {
    pub name: String,
    pub start: i64,
    /// In order of time, as are the expectations.
    pub arrivals: Vec<Arrival>,
    pub expectations: Vec<Expectation>,
}

/// Each field's value.
pub type Row = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawFile {
    config: Scalar,
    env: Option<BTreeMap<String, Scalar>>,
    lookups: Option<Scalar>,
    start: Option<Scalar>,
    tests: Spanned<Vec<RawTest>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RawTest {
    name: Scalar,
    start: Option<Scalar>,
    input: Option<Vec<Spanned<input::RawInput>>>,
    expect: Option<Vec<expect::RawExpectation>>,
}

/// What the parts of one test are checked against.
struct Setting<'a> {
    config: &'a Config,
    document: &'a Document,
    /// Where the test file is.
    folder: &'a Path,
    start: i64,
}

impl TestFile {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let when_empty = "the test file is empty: it needs `config` and `tests`";
        let document = Document::new(&path.display().to_string(), &read_text(path)?, when_empty);
        let (shown, folder) = (
            |error| document.error(&error),
            path.parent().unwrap_or(path),
        );
        let raw: RawFile = document.deserialize().map_err(shown)?;

        let config_path = folder.join(&raw.config.text);
        let text = read_text(&config_path).map_err(|error| shown(raw.config.error(error.0)))?;
        let env = |name: &str| match raw.env.as_ref().and_then(|env| env.get(name)) {
            Some(value) => Some(value.text.clone()),
            None => std::env::var(name).ok(),
        };
        let mut config = Config::parse(&text, &config_path.display().to_string(), &env)?;
        config.lookups = raw
            .lookups
            .as_ref()
            .map(|lookups| folder.join(&lookups.text))
            .or(config.lookups);

        let start = optional(&raw.start, instant)
            .map_err(shown)?
            .unwrap_or(DEFAULT_START);
        let tests = check(
            &raw.tests,
            &Setting {
                config: &config,
                document: &document,
                folder,
                start,
            },
        );
        Ok(Self {
            tests: tests.map_err(shown)?,
            config,
        })
    }
}

fn check(raw: &Spanned<Vec<RawTest>>, file: &Setting) -> Checked<Vec<Test>> {
    if raw.value.is_empty() {
        return Err(lang::Error::new(
            span(raw.defined),
            "`tests` needs at least one test",
        ));
    }
    let mut tests: Vec<Test> = Vec::new();
    for raw in &raw.value {
        let name = read(&raw.name, values::filled)?;
        if tests.iter().any(|other| other.name == name) {
            return Err(raw.name.error("another test has this name"));
        }
        let setting = Setting {
            start: optional(&raw.start, instant)?.unwrap_or(file.start),
            ..*file
        };
        let mut expectations: Vec<_> = raw
            .expect
            .iter()
            .flatten()
            .map(|raw| raw.check(&setting))
            .collect::<Checked<_>>()?;
        expectations.sort_by_key(|expectation| expectation.at);
        if expectations.is_empty() {
            return Err(raw
                .name
                .error("this test expects nothing")
                .with_help("give it a list under `expect`"));
        }
        let arrivals = input::check(raw.input.as_deref().unwrap_or_default(), &setting)?;
        tests.push(Test {
            name,
            start: setting.start,
            arrivals,
            expectations,
        });
    }
    Ok(tests)
}

impl Setting<'_> {
    /// Reads a time since the start, or a date and time.
    fn time(&self, text: &str) -> Parsed<i64> {
        let time = instant(text)
            .or_else(|_| length(text).map(|length| self.start + length.as_millis() as i64));
        match time {
            Ok(time) if time < self.start => Err("this is before the test's `start`".into()),
            Ok(time) => Ok(time),
            Err(_) => Err(
                "expected a time since the start, such as 15s or 5m17s, or one in RFC 3339".into(),
            ),
        }
    }

    /// As [`Self::time`], for a time up to which the queries must run.
    fn reachable_time(&self, text: &str) -> Parsed<i64> {
        let (time, queries) = (self.time(text)?, &self.config.queries);
        let windowless = queries
            .iter()
            .filter(|query| query.window.is_none())
            .map(|query| query.every)
            .min();
        let periods = queries
            .iter()
            .filter_map(|query| query.window.map(|_| query.every).or(windowless));
        let runs: u128 = periods
            .map(|every| (time - self.start) as u128 / every.as_millis())
            .sum();
        if runs > MAX_RUNS {
            return Err(format!(
                "it takes {runs} runs to get here from `start`, and a test may take {MAX_RUNS}"
            ));
        }
        Ok(time)
    }
}

fn instant(text: &str) -> Parsed<i64> {
    let time = text
        .parse()
        .map_err(|_| "expected a time in RFC 3339, such as 2027-01-02T10:00:00Z")?;
    Ok(Timestamp::as_millisecond(time))
}

/// As in the configuration, or with several units.
fn length(text: &str) -> Parsed<Duration> {
    let millis = text
        .parse::<SignedDuration>()
        .map(|length| format!("{}ms", length.as_millis()));
    values::duration(millis.as_deref().unwrap_or(text))
}

/// `${VAR}` stays as it is, since log lines may hold one.
fn read<T>(scalar: &Scalar, parse: impl FnOnce(&str) -> Parsed<T>) -> Checked<T> {
    parse(&scalar.text).map_err(|message| scalar.error(message))
}

fn optional<T>(
    scalar: &Option<Scalar>,
    parse: impl FnOnce(&str) -> Parsed<T>,
) -> Checked<Option<T>> {
    scalar
        .as_ref()
        .map(|scalar| read(scalar, parse))
        .transpose()
}

/// The position of `name`, which is `written` in the file, among the `known` things of one kind.
fn find(
    name: &str,
    known: &[&str],
    (singular, plural): (&str, &str),
    written: &Scalar,
) -> Checked<usize> {
    let unknown = || {
        written
            .error(format!("unknown {singular} `{name}`"))
            .with_help(suggestion(name, known, plural))
    };
    known
        .iter()
        .position(|known| *known == name)
        .ok_or_else(unknown)
}
