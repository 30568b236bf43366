//! The latest runs of each query, with their profiles.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::profile::Run;

/// This many runs are kept of each scheduled query, and of all ad hoc ones together.
const MAX_RUNS: usize = 40;
/// Past this total, the query that holds the most gives up its oldest run.
const MAX_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct RunHistory {
    held: Mutex<HeldRuns>,
}

#[derive(Default)]
struct HeldRuns {
    /// Ad hoc runs are under `None`.
    by_query: BTreeMap<Option<String>, QueryRuns>,
    last_id: u64,
}

#[derive(Default)]
struct QueryRuns {
    /// The oldest run is first.
    records: VecDeque<Arc<RunRecord>>,
    bytes: usize,
}

#[derive(Serialize)]
pub struct RunRecord {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub name: Option<String>,
    /// As JSON, the profile is one allocation of a known size.
    profile: Box<RawValue>,
}

#[derive(Serialize)]
pub struct RunSummary {
    /// The run's start in epoch microseconds, or just after. A restart then does not give the id to
    /// another run.
    pub id: u64,
    time_ns: u64,
    outcome: &'static str,
    skip_rate: f64,
}

impl RunRecord {
    pub fn run(&self) -> Option<Run> {
        serde_json::from_str(self.profile.get()).ok()
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.profile.get().len()
    }
}

impl QueryRuns {
    fn push(&mut self, record: RunRecord) {
        self.bytes += record.bytes();
        self.records.push_back(Arc::new(record));
        if self.records.len() > MAX_RUNS {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        if let Some(oldest) = self.records.pop_front() {
            self.bytes -= oldest.bytes();
        }
    }
}

impl HeldRuns {
    fn next_id(&mut self, run: &Run) -> u64 {
        let started = run.started.duration_since(UNIX_EPOCH).unwrap_or_default();
        self.last_id = (started.as_micros() as u64).max(self.last_id + 1);
        self.last_id
    }

    fn shrink_to_fit(&mut self) {
        while self.by_query.values().map(|runs| runs.bytes).sum::<usize>() > MAX_BYTES
            && let Some(largest) = self.by_query.values_mut().max_by_key(|runs| runs.bytes)
        {
            largest.drop_oldest();
        }
    }
}

impl RunHistory {
    pub fn record(&self, run: &Run) {
        let Ok(profile) = to_raw_value(run) else {
            return;
        };
        let held = &mut *self.held.lock();
        let summary = RunSummary {
            id: held.next_id(run),
            time_ns: run.duration.as_nanos() as u64,
            outcome: run.outcome.name(),
            skip_rate: run.profile.pipeline.prefilters.skip_rate(),
        };
        let record = RunRecord {
            summary,
            name: run.name.clone(),
            profile,
        };
        held.by_query
            .entry(run.name.clone())
            .or_default()
            .push(record);
        held.shrink_to_fit();
    }

    pub fn forget(&self, query: &str) {
        self.held.lock().by_query.remove(&Some(query.to_owned()));
    }

    pub fn newest_first(&self) -> Vec<Arc<RunRecord>> {
        let mut records = Vec::new();
        for runs in self.held.lock().by_query.values() {
            records.extend(runs.records.iter().cloned());
        }
        records.sort_by_key(|record| Reverse(record.summary.id));
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture;

    #[test]
    fn neither_many_runs_nor_huge_ones_push_out_another_querys() {
        let history = RunHistory::default();
        history.record(&fixture::run(Some("rare")));
        for _ in 0..MAX_RUNS * 2 {
            history.record(&fixture::run(Some("busy")));
        }
        let mut huge = fixture::run(None);
        huge.profile.query.written = "x".repeat(MAX_BYTES / 2);
        for _ in 0..5 {
            history.record(&huge);
        }

        let records = history.newest_first();
        let count = |name| {
            records
                .iter()
                .filter(|record| record.name.as_deref() == name)
                .count()
        };
        assert_eq!(
            [Some("rare"), Some("busy"), None].map(count),
            [1, MAX_RUNS, 1]
        );
        assert!(records.is_sorted_by(|newer, older| newer.summary.id > older.summary.id));
        assert_eq!(
            records[0].run().unwrap().profile.query.written.len(),
            MAX_BYTES / 2
        );
    }
}
