//! The times of a file's events, as far as a restart needs them: where to read from to fill a window again.

use serde::{Deserialize, Serialize};

use crate::ingest::Times;

const MAX_LANDMARKS: usize = 24;
/// Reading this much again costs less than remembering where it ends.
const MIN_LANDMARK_GAP: u64 = 64 * 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct History {
    /// Where reading began.
    start: u64,
    /// Offsets, each with a time that no event which starts before it exceeds. The older, the further apart.
    landmarks: Vec<(u64, i64)>,
    pub times: Times,
}

impl History {
    pub fn starting_at(start: u64) -> History {
        History { start, ..History::default() }
    }

    /// Notes the events that were completed by reading on from `offset`.
    pub fn add(&mut self, offset: u64, times: Times) {
        self.times = self.times.merge(times);
        let last = self.landmarks.last().map_or(self.start, |landmark| landmark.0);
        let (Some(_), Some(newest)) = (times.newest, self.times.newest) else { return };
        if offset < last + MIN_LANDMARK_GAP {
            return;
        }
        self.landmarks.push((offset, newest));
        if self.landmarks.len() > MAX_LANDMARKS {
            let gap_without = |index: usize| {
                let (before, after) = (self.landmarks[index - 1].0, self.landmarks[index + 1].0);
                (after - before) as f64 / (offset - before) as f64
            };
            let least_missed = (1..MAX_LANDMARKS).min_by(|&a, &b| gap_without(a).total_cmp(&gap_without(b)));
            self.landmarks.remove(least_missed.unwrap_or(0));
        }
    }

    /// An offset after which lie all the events of time `since` or later, if there are any.
    pub fn offset_for(&self, since: i64) -> Option<u64> {
        let landmark = self.landmarks.iter().rfind(|landmark| landmark.1 < since);
        (self.times.newest >= Some(since)).then(|| landmark.map_or(self.start, |landmark| landmark.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_window_reads_little_of_a_long_file() {
        let mut history = History::default();
        (0..10_000).for_each(|n| history.add(n * MIN_LANDMARK_GAP, Times { newest: Some(n as i64), untimed: None }));
        assert!(history.landmarks.len() <= MAX_LANDMARKS);
        for window in [10, 100, 1_000] {
            let read = 10_000 - history.offset_for(10_000 - window as i64).unwrap() / MIN_LANDMARK_GAP;
            assert!((window..=4 * window).contains(&read), "{read} for {window}");
        }
        assert_eq!((history.offset_for(0), history.offset_for(10_000)), (Some(0), None));
    }
}
