//! Cuts time into slots.

use std::ops::Range;

use jiff::tz::TimeZone;

use super::borders;
use crate::engine::Interval;

const SECOND: i64 = 1_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// `span=auto` gives at most about this many slots.
const AUTO_SLOTS: i64 = 120;
/// Each step of the automatic spans is a multiple of the one before, so slots can be merged as the
/// events' range grows.
const LADDER: [i64; 17] = [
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

pub struct Rule {
    pub span: Option<i64>,
    pub buckets: Option<i64>,
    pub min_span: i64,
    pub zone: Option<TimeZone>,
}

impl Rule {
    /// The span for events whose earliest and latest times are `seen`. It never shrinks as they
    /// widen.
    pub fn span(&self, interval: Interval, seen: (i64, i64)) -> i64 {
        let (first, last) = covered(interval, seen);
        let length = last.saturating_sub(first).saturating_add(1).max(1);
        let divided = |slots: i64| (length - 1) / slots + 1;
        match (self.span, self.buckets, interval.start.and(interval.end)) {
            (Some(span), ..) => span.max(self.min_span),
            (None, Some(buckets), Some(_)) => divided(buckets).max(self.min_span),
            (None, buckets, _) => {
                let needed = divided(buckets.unwrap_or(AUTO_SLOTS)).max(self.min_span);
                let weeks = std::iter::successors(Some(14 * DAY), |span| span.checked_mul(2));
                LADDER
                    .into_iter()
                    .chain(weeks)
                    .find(|&span| span >= needed)
                    .unwrap_or(needed)
            }
        }
    }

    /// The slot that holds `time`.
    pub fn slot(&self, time: i64, span: i64) -> Range<i64> {
        match &self.zone {
            Some(zone) => borders::slot(zone, time, span),
            None => {
                let elapsed = time.rem_euclid(span);
                time.saturating_sub(elapsed)..time.saturating_add(span - elapsed)
            }
        }
    }

    /// The slots in order, from the one that holds `time`.
    pub fn slots_from(&self, time: i64, span: i64) -> impl Iterator<Item = Range<i64>> {
        std::iter::successors(Some(self.slot(time, span)), move |slot| {
            (slot.end < i64::MAX).then(|| self.slot(slot.end, span))
        })
    }
}

/// The first and last moments to give slots for: the interval's, or where it is open, the events'.
pub fn covered(interval: Interval, (earliest, latest): (i64, i64)) -> (i64, i64) {
    (
        interval.start.unwrap_or(earliest),
        interval.end.map_or(latest, |end| end.saturating_sub(1)),
    )
}
