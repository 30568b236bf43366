//! The one place where a run meets the wall clock.

use std::time::{Instant, SystemTime};

use crate::engine::{Interval, RunError};
use crate::lang;
use crate::profile::{Outcome, Profile, Run};

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// Started when a run falls due or is asked for.
#[derive(Clone, Copy)]
pub struct Stopwatch {
    pub origin: Instant,
    started: SystemTime,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self::started_at(Instant::now())
    }

    pub fn started_at(origin: Instant) -> Self {
        Self {
            origin,
            started: SystemTime::now() - origin.elapsed(),
        }
    }

    /// `is_complete` says whether the run had every event that it needed.
    pub fn finish(
        self,
        name: Option<&str>,
        profile: Profile,
        result: &Result<(), RunError>,
        is_complete: bool,
    ) -> Run {
        let outcome = match result {
            Ok(()) if is_complete => Outcome::Ok,
            Ok(()) => Outcome::Incomplete,
            Err(RunError { kind, message }) => Outcome::Error {
                kind: kind.name().into(),
                message: message.clone(),
            },
        };
        Run {
            name: name.map(str::to_owned),
            started: self.started,
            duration: self.origin.elapsed(),
            outcome,
            profile,
        }
    }
}

/// Reads the `start` and `end` of an ad hoc query.
pub fn parse_interval(
    start: Option<&str>,
    end: Option<&str>,
    now: i64,
) -> Result<Interval, String> {
    let parse = |key: &str, text: Option<&str>| {
        let problem = || {
            format!(
                "`{key}` is not a time: give epoch milliseconds, RFC 3339, `now`, or how long \
                 ago, such as `5m`"
            )
        };
        text.map(|text| lang::parse_time_point(text, now).ok_or_else(problem))
            .transpose()
    };
    match (parse("start", start)?, parse("end", end)?) {
        (Some(start), Some(end)) if start > end => Err("`start` is later than `end`".to_owned()),
        (start, end) => Ok(Interval { start, end }),
    }
}
