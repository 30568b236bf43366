//! Cuts time into slots.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::borders;
use crate::engine::Interval;
use crate::store::TimeRange;

const SECOND: i64 = 1_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// The most slots, roughly, that `span=auto` gives.
const AUTO_SLOTS: i64 = 120;
/// The automatic spans. Each is a multiple of the one before, so slots can be merged as the events'
/// range grows.
const ROUND_SPANS: [i64; 17] = [
    1,
    10,
    100,
    SECOND,
    5 * SECOND,
    10 * SECOND,
    30 * SECOND,
    MINUTE,
    5 * MINUTE,
    10 * MINUTE,
    30 * MINUTE,
    HOUR,
    3 * HOUR,
    6 * HOUR,
    12 * HOUR,
    DAY,
    7 * DAY,
];

/// The arguments that decide how long slots are and where they begin.
pub struct SlotRule {
    pub span: Option<i64>,
    pub buckets: Option<i64>,
    pub min_span: i64,
    pub zone: Option<TimeZone>,
}

impl SlotRule {
    /// Returns the span for events whose times are within `seen`. It never shrinks as that widens.
    pub fn span(&self, interval: Interval, seen: TimeRange) -> i64 {
        if let Some(span) = self.span {
            return span.max(self.min_span);
        }
        let TimeRange { first, last } = covered(interval, seen);
        let length = last.saturating_sub(first).saturating_add(1).max(1);
        let slots = self.buckets.unwrap_or(AUTO_SLOTS);
        let needed = ((length - 1) / slots + 1).max(self.min_span);
        let is_bounded = interval.start.is_some() && interval.end.is_some();
        if self.buckets.is_some() && is_bounded {
            return needed;
        }
        let weeks = std::iter::successors(Some(14 * DAY), |span| span.checked_mul(2));
        let mut round_spans = ROUND_SPANS.into_iter().chain(weeks);
        round_spans.find(|&span| span >= needed).unwrap_or(needed)
    }

    /// Returns the slot that holds `time`.
    pub fn slot(&self, time: i64, span: i64) -> Range<i64> {
        match &self.zone {
            Some(zone) => borders::slot(zone, time, span),
            None => {
                let elapsed = time.rem_euclid(span);
                time.saturating_sub(elapsed)..time.saturating_add(span - elapsed)
            }
        }
    }

    /// Returns the slots in order, from the one that holds `time`.
    pub fn slots_from(&self, time: i64, span: i64) -> impl Iterator<Item = Range<i64>> {
        std::iter::successors(Some(self.slot(time, span)), move |slot| {
            (slot.end < i64::MAX).then(|| self.slot(slot.end, span))
        })
    }
}

/// Returns the times to give slots for: the interval's, or where it is open, the events'.
pub fn covered(interval: Interval, seen: TimeRange) -> TimeRange {
    TimeRange {
        first: interval.start.unwrap_or(seen.first),
        last: interval.end.map_or(seen.last, |end| end.saturating_sub(1)),
    }
}
