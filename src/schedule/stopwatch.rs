//! The one place where a run meets the wall clock.

use std::time::{Instant, SystemTime};

use crate::engine::RunError;
use crate::profile::{Outcome, Profile, Run};

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A stopwatch is started when a run falls due or is asked for.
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
