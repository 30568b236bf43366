//! How long reading waits for the queries that have yet to take in the oldest events.
//!
//! Under a flood, the lines wait in their files while the queries catch up. But one query that is
//! far slower than the rest must not set the pace for all, so it is left behind: a counter then
//! reads its lines from the files, and a window is incomplete. "Slow" is measured against the time
//! that reading takes, so a pod that is short of CPU leaves none.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::schedule::StoreCursor;
use crate::store::ByPart;

/// For each query that is behind, reading waits twice as long as it has worked since it last
/// waited, within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Patience {
    worked: Duration,
    waiting: Option<Wait>,
}

#[derive(Clone, Copy)]
struct Wait {
    queries_behind: usize,
    /// When a query last caught up.
    since: Instant,
}

impl Patience {
    pub fn note_work(&mut self, time: Duration) {
        self.worked += time;
    }

    pub fn stop_waiting(&mut self) {
        if self.waiting.take().is_some() {
            self.worked = Duration::ZERO;
        }
    }

    /// Leaves behind the queries that have kept others waiting for too long. `ends` are those of
    /// the stored events.
    pub fn wait_for(
        &mut self,
        mut cursors: Vec<Arc<StoreCursor>>,
        ends: ByPart<u64>,
        now: Instant,
    ) {
        cursors.retain(|cursor| !cursor.is_left_behind());
        let (behind, caught_up): (Vec<_>, Vec<_>) = cursors
            .into_iter()
            .partition(|cursor| cursor.is_before(ends));
        let since = match self.waiting {
            Some(wait) if wait.queries_behind == behind.len() => wait.since,
            _ => now,
        };
        self.waiting = Some(Wait {
            queries_behind: behind.len(),
            since,
        });
        let allowance = (self.worked * 2).clamp(SHORTEST_WAIT, LONGEST_WAIT) * behind.len() as u32;
        if !caught_up.is_empty() && now - since > allowance {
            for cursor in behind {
                cursor.set_left_behind(true);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of the queries at these places are left behind, after `worked` seconds of reading and
    /// `waited` of waiting.
    fn left_behind(places: &[u64], worked: u64, waited: u64) -> Vec<bool> {
        let at = |live| ByPart { restored: 0, live };
        let cursors: Vec<_> = places
            .iter()
            .map(|&place| Arc::new(StoreCursor::new(at(place))))
            .collect();
        let start = Instant::now();
        let mut patience = Patience::default();
        patience.note_work(Duration::from_secs(worked));
        for now in [start, start + Duration::from_secs(waited)] {
            patience.wait_for(cursors.clone(), at(10), now);
        }
        cursors
            .iter()
            .map(|cursor| cursor.is_left_behind())
            .collect()
    }

    #[test]
    fn only_a_query_that_keeps_another_waiting_is_left_behind() {
        assert_eq!(left_behind(&[10, 0], 0, 3), [false, true]);
        assert_eq!(left_behind(&[0], 0, 1000), [false]);
    }

    #[test]
    fn a_slow_machine_and_many_queries_get_more_time() {
        assert_eq!(left_behind(&[10, 0], 5, 9), [false, false]);
        assert_eq!(left_behind(&[10, 0, 0], 0, 3), [false, false, false]);
    }
}
