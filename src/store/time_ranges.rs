//! A bounded record of the times of lost events, to tell which searches they leave short.

/// Events further apart than this are remembered apart, so that one stray time does not spoil the
/// span up to it.
const GAP_MS: i64 = 60_000;
/// Past this many ranges the closest are joined, which can only overstate what is lost.
const MAX_RANGES: usize = 64;

/// A span of epoch milliseconds, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeRange {
    pub first: i64,
    pub last: i64,
}

impl TimeRange {
    #[inline]
    pub fn at(time: i64) -> Self {
        Self {
            first: time,
            last: time,
        }
    }

    /// Returns whether any times within it would be joined into one range.
    pub(super) fn is_one_run(self) -> bool {
        self.last.saturating_sub(self.first) <= GAP_MS
    }

    fn gap_to(self, later: Self) -> i64 {
        later.first.saturating_sub(self.last)
    }
}

#[derive(Clone, Debug, Default)]
pub struct TimeRanges {
    /// Disjoint ranges, in order.
    ranges: Vec<TimeRange>,
}

impl TimeRanges {
    pub fn insert(&mut self, ranges: impl IntoIterator<Item = TimeRange>) {
        self.ranges.extend(ranges);
        self.ranges.sort_unstable();
        self.join_within(GAP_MS);
        if self.ranges.len() > MAX_RANGES {
            let excess = self.ranges.len() - MAX_RANGES;
            let mut gaps: Vec<i64> = self
                .ranges
                .array_windows()
                .map(|&[range, next]| range.gap_to(next))
                .collect();
            let (_, &mut widest_to_close, _) = gaps.select_nth_unstable(excess - 1);
            self.join_within(widest_to_close);
        }
        self.ranges.shrink_to(MAX_RANGES);
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = TimeRange> {
        self.ranges.iter().copied()
    }

    fn join_within(&mut self, gap: i64) {
        self.ranges.dedup_by(|next, kept| {
            let is_near = kept.gap_to(*next) <= gap;
            if is_near {
                kept.last = kept.last.max(next.last);
            }
            is_near
        });
    }

    /// Returns whether it has a time from `start` up to, but not including, `end`.
    pub fn overlaps(&self, start: Option<i64>, end: Option<i64>) -> bool {
        self.iter().any(|range| {
            start.is_none_or(|start| range.last >= start) && end.is_none_or(|end| range.first < end)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stray_future_time_spoils_only_itself() {
        let mut lost = TimeRanges::default();
        lost.insert([0, 1_000, 9_000_000].map(TimeRange::at));
        assert!(lost.overlaps(Some(1_000), Some(2_000)) && lost.overlaps(Some(2_000), None));
        assert!(!lost.overlaps(Some(1_001), Some(9_000_000)));
    }

    #[test]
    fn stays_bounded_and_forgets_nothing() {
        let mut lost = TimeRanges::default();
        let times = (0..1_000).map(|n| n * n * GAP_MS);
        lost.insert(times.clone().map(TimeRange::at));
        assert!(lost.ranges.len() <= MAX_RANGES);
        assert!(
            times
                .into_iter()
                .all(|time| lost.overlaps(Some(time), Some(time + 1)))
        );
    }
}
