//! Cuts time into slots.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::engine::Interval;

const SECOND: i64 = 1_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// `span=auto` gives at most about this many slots.
const AUTO_SLOTS: i64 = 120;
/// Each step of the automatic spans is a multiple of the one before, so slots can be merged as the events' range grows.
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
    /// The span for events whose earliest and latest times are `seen`. It never shrinks as they widen.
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
                LADDER.into_iter().chain(weeks).find(|&span| span >= needed).unwrap_or(needed)
            }
        }
    }

    /// The start of the slot that holds `time`.
    pub fn floor(&self, time: i64, span: i64) -> i64 {
        let Some((zone, instant)) = self.zone.as_ref().zip(Timestamp::from_millisecond(time).ok()) else {
            return time.saturating_sub(time.rem_euclid(span));
        };
        let offset = zone.to_offset(instant);
        let start = time.saturating_sub((time + i64::from(offset.seconds()) * SECOND).rem_euclid(span));
        // A slot of days starts at midnight even if the clocks have changed since; a shorter one keeps its length.
        let on_the_clock =
            Timestamp::from_millisecond(start).and_then(|start| zone.to_timestamp(offset.to_datetime(start)));
        on_the_clock.ok().filter(|_| span >= DAY).map_or(start, Timestamp::as_millisecond)
    }

    /// Times from `start` up to this one, exclusive, are sure to share its slot.
    pub fn sure_end(&self, start: i64, span: i64) -> i64 {
        start.saturating_add(if self.zone.is_some() { 0 } else { span })
    }

    /// The start of the slot after the one at `start`.
    pub fn next(&self, start: i64, span: i64) -> Option<i64> {
        // A slot is longer than its span when the clocks go back in it.
        [0, HOUR, DAY]
            .into_iter()
            .filter_map(|more| Some(self.floor(start.checked_add(span + more)?, span)))
            .find(|&next| next > start)
    }
}

/// The first and last moments to give slots for: the interval's, or where it is open, the events'.
pub fn covered(interval: Interval, (earliest, latest): (i64, i64)) -> (i64, i64) {
    (interval.start.unwrap_or(earliest), interval.end.map_or(latest, |end| end.saturating_sub(1)))
}
