//! Tells the lines that continue an event from those that start one.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::lang::Regex;

#[derive(Clone, Debug, PartialEq)]
pub struct Multiline {
    pub rule: Rule,
    /// An event is over once its stream has been idle for this long.
    pub timeout: Duration,
    /// Further lines of an event are dropped, and it counts as cut.
    pub max_lines: usize,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Java,
    Python,
    Go,
    /// With its source.
    Start(Arc<Regex>, String),
}

/// How far into a stack trace an event has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Message,
    Frames,
    Ended,
}

static JAVA_EXCEPTION: LazyLock<Regex> = LazyLock::new(|| {
    built_in(r"^([a-z][\w$]*\.)+[A-Z][\w$]*(Exception|Error|Throwable|Failure)?(: |$)")
});
static GO_GOROUTINE: LazyLock<Regex> = LazyLock::new(|| built_in(r"^goroutine \d+ .*\]:$"));
static GO_FRAME: LazyLock<Regex> = LazyLock::new(|| {
    built_in(
        r"^([^\s(]+(\(\S*\)\S+)?\(.*\)$|created by |\[signal |exit status |runtime stack:|\.\.\.)",
    )
});
const PYTHON_CHAINS: [&[u8]; 2] = [
    b"During handling of the above exception",
    b"The above exception was the direct",
];

fn built_in(source: &str) -> Regex {
    Regex::new(source, "").expect("the pattern is valid")
}

fn matches(regex: &Regex, line: &[u8]) -> bool {
    regex.matcher().is_match(line).unwrap_or(false)
}

impl Multiline {
    pub fn new(rule: Rule) -> Self {
        Self {
            rule,
            timeout: Duration::from_secs(1),
            max_lines: 1000,
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Start(_, own), Self::Start(_, other)) => own == other,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Rule {
    pub fn preset(name: &str) -> Result<Self, String> {
        match name {
            "java" => Ok(Self::Java),
            "python" => Ok(Self::Python),
            "go" => Ok(Self::Go),
            _ => Err("expected one of java, python, go".to_owned()),
        }
    }

    pub fn start(source: &str) -> Result<Self, String> {
        Ok(Self::Start(
            Regex::new(source, "")
                .map_err(|error| error.to_string())?
                .into(),
            source.to_owned(),
        ))
    }

    /// Whether a line that is not blank continues an event at `stage`, and the stage after it.
    pub(super) fn continues(&self, stage: Stage, line: &[u8]) -> (bool, Stage) {
        let starts = |starts: &[&[u8]]| starts.iter().any(|start| line.starts_with(start));
        match self {
            Self::Start(regex, _) => (!matches(regex, line), stage),
            Self::Java if line.trim_ascii_start().starts_with(b"at ") => (true, Stage::Frames),
            _ if starts(&[b" ", b"\t"]) => (true, stage),
            Self::Java if starts(&[b"Caused by: ", b"Suppressed: "]) => (true, Stage::Message),
            Self::Java => (
                stage == Stage::Message && matches(&JAVA_EXCEPTION, line),
                Stage::Message,
            ),
            Self::Python if starts(&[b"Traceback (most recent call last)"]) => {
                (stage != Stage::Ended, Stage::Frames)
            }
            Self::Python if starts(&PYTHON_CHAINS) => (true, Stage::Message),
            // The first line that is not indented names the exception.
            Self::Python if stage == Stage::Frames => (true, Stage::Ended),
            Self::Go if starts(&[b"panic: ", b"fatal error: "]) => (false, Stage::Frames),
            Self::Go if matches(&GO_GOROUTINE, line) => (true, Stage::Frames),
            Self::Go if stage == Stage::Frames && matches(&GO_FRAME, line) => (true, stage),
            Self::Python | Self::Go => (false, Stage::Message),
        }
    }
}
