//! The files of `tailspan test`, checked against the configuration that they name.

mod expect;
mod input;
mod selector;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_saphyr::Spanned;

pub use self::expect::{Expectation, RunExpectation, StepExpectation};
pub use self::input::LogWrite;
pub use self::selector::Selector;
use super::document::{Scalar, YamlDocument, span, suggestion};
use super::values::{self, Checked, ValueError};
use super::{Config, ConfigError, read_text};
use crate::lang;

/// The start of the simulated clock, which is 2000-01-01T00:00:00Z.
const DEFAULT_START: i64 = 946_684_800_000;
/// The most runs that one test may take, over all its queries.
const MAX_RUNS: u128 = 200_000;

pub struct TestFile {
    pub config: Config,
    pub tests: Vec<TestCase>,
}

/// One test. Its times are in epoch milliseconds.
pub struct TestCase {
    pub name: String,
    pub start: i64,
    /// The writes in order of time, as are the expectations.
    pub arrivals: Vec<LogWrite>,
    pub expectations: Vec<Expectation>,
}

/// A row of a result, as the value of each field.
pub type ExpectedRow = BTreeMap<String, String>;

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
struct TestContext<'a> {
    config: &'a Config,
    document: &'a YamlDocument,
    /// The folder that holds the test file.
    folder: &'a Path,
    start: i64,
}

/// Why a text is not a time in a test.
#[derive(Debug, thiserror::Error)]
enum TestTimeError {
    #[error("expected a time since the start, such as 15s or 5m17s, or one in RFC 3339")]
    Malformed,
    #[error("this is before the test's `start`")]
    BeforeStart,
    #[error("it takes {runs} runs to get here from `start`, and a test may take {MAX_RUNS}")]
    TooManyRuns { runs: u128 },
    #[error("these lines would be written after the year 9999")]
    AfterLastYear,
}

impl TestFile {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let when_empty = "the test file is empty: it needs `config` and `tests`";
        let document =
            YamlDocument::new(&path.display().to_string(), &read_text(path)?, when_empty);
        let shown = |error| document.error(&error);
        let folder = path.parent().unwrap_or(path);
        let raw: RawFile = document.deserialize().map_err(shown)?;

        let config_path = folder.join(&raw.config.text);
        let text = read_text(&config_path).map_err(|error| shown(raw.config.error(error)))?;
        let env = |name: &str| match raw.env.as_ref().and_then(|env| env.get(name)) {
            Some(value) => Some(value.text.clone()),
            None => std::env::var(name).ok(),
        };
        let mut config = Config::parse(&text, &config_path.display().to_string(), &env)?;
        if let Some(lookups) = &raw.lookups {
            config.lookups = Some(folder.join(&lookups.text));
        }

        let start = optional(&raw.start, instant)
            .map_err(shown)?
            .unwrap_or(DEFAULT_START);
        let tests = check(
            &raw.tests,
            &TestContext {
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

fn check(raw: &Spanned<Vec<RawTest>>, file: &TestContext) -> Checked<Vec<TestCase>> {
    if raw.value.is_empty() {
        return Err(lang::Error::new(
            span(raw.defined),
            "`tests` needs at least one test",
        ));
    }
    let mut tests: Vec<TestCase> = Vec::new();
    for raw in &raw.value {
        let name = read(&raw.name, values::non_empty)?;
        if tests.iter().any(|other| other.name == name) {
            return Err(raw.name.error("another test has this name"));
        }
        let context = TestContext {
            start: optional(&raw.start, instant)?.unwrap_or(file.start),
            ..*file
        };
        let mut expectations: Vec<_> = raw
            .expect
            .iter()
            .flatten()
            .map(|raw| raw.check(&context))
            .collect::<Checked<_>>()?;
        expectations.sort_by_key(|expectation| expectation.at);
        if expectations.is_empty() {
            return Err(raw
                .name
                .error("this test expects nothing")
                .with_help("give it a list under `expect`"));
        }
        let arrivals = input::check(raw.input.as_deref().unwrap_or_default(), &context)?;
        tests.push(TestCase {
            name,
            start: context.start,
            arrivals,
            expectations,
        });
    }
    Ok(tests)
}

impl TestContext<'_> {
    /// Reads a time since the start, or a date and time.
    fn time(&self, text: &str) -> Result<i64, TestTimeError> {
        let time = match instant(text) {
            Ok(time) => time,
            Err(_) => {
                let since_start = length(text).map_err(|_| TestTimeError::Malformed)?;
                self.start + since_start.as_millis() as i64
            }
        };
        if time < self.start {
            return Err(TestTimeError::BeforeStart);
        }
        Ok(time)
    }

    /// Reads a time up to which the queries must run.
    fn reachable_time(&self, text: &str) -> Result<i64, TestTimeError> {
        let time = self.time(text)?;
        let runs = self.runs_until(time);
        if runs > MAX_RUNS {
            return Err(TestTimeError::TooManyRuns { runs });
        }
        Ok(time)
    }

    /// Counts the runs before `time`. Each windowless query counts at the pace of the quickest.
    fn runs_until(&self, time: i64) -> u128 {
        let queries = &self.config.queries;
        let windowless = queries.iter().filter(|query| query.window.is_none());
        let quickest = windowless.map(|query| query.every).min();
        let mut runs = 0;
        for query in queries {
            let every = match quickest {
                Some(quickest) if query.window.is_none() => quickest,
                _ => query.every,
            };
            runs += (time - self.start) as u128 / every.as_millis();
        }
        runs
    }
}

fn instant(text: &str) -> Result<i64, ValueError> {
    let time: Timestamp = text
        .parse()
        .map_err(|_| ValueError::expected("a time in RFC 3339, such as 2027-01-02T10:00:00Z"))?;
    Ok(time.as_millisecond())
}

/// Reads a duration as the configuration does, or one with several units.
fn length(text: &str) -> Result<Duration, ValueError> {
    match text.parse::<SignedDuration>() {
        Ok(length) => values::duration(&format!("{}ms", length.as_millis())),
        Err(_) => values::duration(text),
    }
}

/// Parses a scalar. Any `${VAR}` stays as it is, since log lines may hold one.
fn read<T, E: Display>(scalar: &Scalar, parse: impl FnOnce(&str) -> Result<T, E>) -> Checked<T> {
    parse(&scalar.text).map_err(|error| scalar.error(error))
}

fn optional<T, E: Display>(
    scalar: &Option<Scalar>,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Checked<Option<T>> {
    match scalar {
        Some(scalar) => Ok(Some(read(scalar, parse)?)),
        None => Ok(None),
    }
}

/// Returns the position of `name` among the `known` things that `noun` names. An error is shown at
/// `written`.
fn find(name: &str, known: &[&str], noun: &str, written: &Scalar) -> Checked<usize> {
    if let Some(position) = known.iter().position(|known| *known == name) {
        return Ok(position);
    }
    let plural = match noun {
        "query" => "queries".to_owned(),
        _ => format!("{noun}s"),
    };
    Err(written
        .error(format!("unknown {noun} `{name}`"))
        .with_help(suggestion(name, known, &plural)))
}
