//! The latest runs of each query, with their profiles.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::profile::Run;

/// For each scheduled query, and for all ad hoc ones together.
const MAX_RUNS: usize = 40;
/// Past this, the query that holds the most gives up its oldest run.
const MAX_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct History(Mutex<Rings>);

#[derive(Default)]
struct Rings {
    by_query: BTreeMap<Option<String>, Ring>,
    last_id: u64,
}

#[derive(Default)]
struct Ring {
    records: VecDeque<Arc<Record>>,
    bytes: usize,
}

#[derive(Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub summary: Summary,
    pub name: Option<String>,
    /// As JSON, it is one allocation of a known size.
    profile: Box<RawValue>,
}

#[derive(Serialize)]
pub struct Summary {
    /// Its start in epoch microseconds, or just after, so that a restart does not give it to
    /// another run.
    pub id: u64,
    time_ns: u64,
    outcome: &'static str,
    skip_rate: f64,
}

impl Record {
    pub fn run(&self) -> Option<Run> {
        serde_json::from_str(self.profile.get()).ok()
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.profile.get().len()
    }
}

impl Ring {
    fn drop_oldest(&mut self) {
        self.bytes -= self.records.pop_front().map_or(0, |record| record.bytes());
    }
}

impl History {
    pub fn record(&self, run: &Run) {
        let Ok(profile) = to_raw_value(run) else {
            return;
        };
        let Rings { by_query, last_id } = &mut *self.0.lock();
        *last_id = (run
            .started
            .duration_since(UNIX_EPOCH)
            .unwrap_or_default()
            .as_micros() as u64)
            .max(*last_id + 1);
        let (time_ns, skip_rate) = (
            run.duration.as_nanos() as u64,
            run.profile.pipeline.prefilters.skip_rate(),
        );
        let summary = Summary {
            id: *last_id,
            time_ns,
            outcome: run.outcome.name(),
            skip_rate,
        };
        let (record, ring) = (
            Record {
                summary,
                name: run.name.clone(),
                profile,
            },
            by_query.entry(run.name.clone()),
        );
        let ring = ring.or_default();
        ring.bytes += record.bytes();
        ring.records.push_back(record.into());
        if ring.records.len() > MAX_RUNS {
            ring.drop_oldest();
        }
        while by_query.values().map(|ring| ring.bytes).sum::<usize>() > MAX_BYTES {
            by_query
                .values_mut()
                .max_by_key(|ring| ring.bytes)
                .into_iter()
                .for_each(Ring::drop_oldest);
        }
    }

    pub fn forget(&self, query: &str) {
        self.0.lock().by_query.remove(&Some(query.to_owned()));
    }

    pub fn newest_first(&self) -> Vec<Arc<Record>> {
        let mut records: Vec<_> = self
            .0
            .lock()
            .by_query
            .values()
            .flat_map(|ring| ring.records.clone())
            .collect();
        records.sort_by_key(|record| std::cmp::Reverse(record.summary.id));
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::fixture;

    #[test]
    fn neither_many_runs_nor_huge_ones_push_out_another_querys() {
        let (history, mut huge) = (History::default(), fixture::run(None));
        history.record(&fixture::run(Some("rare")));
        (0..MAX_RUNS * 2).for_each(|_| history.record(&fixture::run(Some("busy"))));
        huge.profile.query.written = "x".repeat(MAX_BYTES / 2);
        (0..5).for_each(|_| history.record(&huge));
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
