//! Remembers the times of evicted events, to tell which searches they leave short.

/// Events further apart than this are remembered apart, so that one stray time does not spoil the
/// span up to it.
const GAP_MS: i64 = 60_000;
/// Past this many intervals the closest are joined, which can only overstate what is gone.
const MAX_INTERVALS: usize = 64;

/// Disjoint intervals in order, both ends included.
#[derive(Clone, Debug, Default)]
pub struct Gone(Vec<(i64, i64)>);

impl Gone {
    pub fn add(&mut self, times: impl IntoIterator<Item = (i64, i64)>) {
        self.0.extend(times);
        self.0.sort_unstable();
        self.join_within(GAP_MS);
        if self.0.len() > MAX_INTERVALS {
            let mut gaps: Vec<i64> = self
                .0
                .windows(2)
                .map(|pair| pair[1].0.saturating_sub(pair[0].1))
                .collect();
            let widest_to_close = *gaps.select_nth_unstable(self.0.len() - MAX_INTERVALS - 1).1;
            self.join_within(widest_to_close);
        }
        self.0.shrink_to(MAX_INTERVALS);
    }

    pub fn intervals(&self) -> impl Iterator<Item = (i64, i64)> {
        self.0.iter().copied()
    }

    fn join_within(&mut self, gap: i64) {
        self.0.dedup_by(|next, kept| {
            let near = next.0.saturating_sub(kept.1) <= gap;
            if near {
                kept.1 = kept.1.max(next.1);
            }
            near
        });
    }

    /// `end` is exclusive.
    pub fn overlaps(&self, start: Option<i64>, end: Option<i64>) -> bool {
        self.0.iter().any(|&(first, last)| {
            start.is_none_or(|start| last >= start) && end.is_none_or(|end| first < end)
        })
    }

    pub(super) fn is_one_run((earliest, latest): (i64, i64)) -> bool {
        latest.saturating_sub(earliest) <= GAP_MS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_future_time_spoils_only_itself() {
        let mut gone = Gone::default();
        gone.add([(0, 0), (1_000, 1_000), (9_000_000, 9_000_000)]);
        assert!(gone.overlaps(Some(1_000), Some(2_000)) && gone.overlaps(Some(2_000), None));
        assert!(!gone.overlaps(Some(1_001), Some(9_000_000)));
    }

    #[test]
    fn stays_bounded_and_forgets_nothing() {
        let (mut gone, times) = (Gone::default(), (0..1_000).map(|n| n * n * GAP_MS));
        gone.add(times.clone().map(|time| (time, time)));
        assert!(gone.0.len() <= MAX_INTERVALS);
        assert!(
            times
                .into_iter()
                .all(|time| gone.overlaps(Some(time), Some(time + 1)))
        );
    }
}
