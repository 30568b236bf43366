//! When a log's events happen, and how a zone's clock cuts that time into slots.

use fastrand::Rng;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use tailspan::engine::Interval;

use crate::random::Choose;
use crate::support::NOW;

pub const MINUTE: i64 = 60_000;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// Every offset, change and span that comes with a zone is a multiple of this.
const QUARTER: i64 = 15 * MINUTE;

/// The clocks go forward and back: by an hour, by half of one, by two, at midnight, and by a whole
/// day.
const CHANGES: [(&str, &str); 10] = [
    ("Europe/Oslo", "2025-03-30T01:00Z"),
    ("Europe/Oslo", "2025-10-26T01:00Z"),
    ("Australia/Lord_Howe", "2025-04-05T15:00Z"),
    ("Australia/Lord_Howe", "2025-10-04T15:30Z"),
    ("Antarctica/Troll", "2025-10-26T01:00Z"),
    ("Pacific/Chatham", "2025-04-05T14:00Z"),
    ("America/Havana", "2025-03-09T05:00Z"),
    ("America/Havana", "2025-11-02T05:00Z"),
    ("America/Santiago", "2025-04-06T03:00Z"),
    ("Pacific/Apia", "2011-12-30T10:00Z"),
];

/// The time that a log covers, in [`Period::TICKS`] equal ticks.
#[derive(Clone, Copy, Debug)]
pub struct Period {
    pub start: i64,
    pub tick: i64,
    /// A zone whose clocks change in it.
    pub zone: Option<&'static str>,
}

impl Period {
    pub const TICKS: i64 = 20;
    pub const BEFORE_NOW: Self = Self {
        start: NOW - 10_000,
        tick: 500,
        zone: None,
    };

    pub fn around_a_change(rng: &mut Rng) -> Self {
        let (zone, change) = rng.pick(&CHANGES);
        let change = change.parse::<Timestamp>().unwrap().as_millisecond();
        let tick = rng.pick(&[QUARTER, 2 * QUARTER, 3 * HOUR, 12 * HOUR]);
        Self {
            start: change - rng.i64(3..Self::TICKS - 3) * tick,
            tick,
            zone: Some(zone),
        }
    }

    pub fn length(self) -> i64 {
        Self::TICKS * self.tick
    }

    /// Either end may be open.
    pub fn interval(self, rng: &mut Rng) -> Interval {
        let start = self.start + rng.i64(-2..8) * self.tick;
        let end = self.start + self.length() - rng.i64(-2..8) * self.tick;
        Interval {
            start: rng.one_in(4).then_some(start),
            end: rng.one_in(4).then_some(end),
        }
    }
}

/// What the zone's clock reads at `time`, in milliseconds.
pub fn reading(zone: &TimeZone, time: i64) -> i64 {
    time + i64::from(
        zone.to_offset(Timestamp::from_millisecond(time).unwrap())
            .seconds(),
    ) * 1000
}

/// The starts of the slots from that of `first` to that of `last`, and the end of the last.
pub fn borders(first: i64, last: i64, span: i64, zone: Option<&str>) -> Vec<i64> {
    let Some(zone) = zone else {
        return (first / span..=last / span + 1)
            .map(|slot| slot * span)
            .collect();
    };
    let zone = TimeZone::get(zone).unwrap();
    let is_border = |time: i64| {
        let now = reading(&zone, time);
        let reaches_a_multiple =
            now % span == 0 || now / span > reading(&zone, time - QUARTER) / span;
        reaches_a_multiple
            && !(1..span / QUARTER).any(|back| reading(&zone, time - back * QUARTER) == now)
    };
    let mut time = first / QUARTER * QUARTER;
    while !is_border(time) {
        time -= QUARTER;
    }
    let mut borders = vec![time];
    while borders[borders.len() - 1] <= last {
        time += QUARTER;
        if is_border(time) {
            borders.push(time);
        }
    }
    borders
}

/// What `span=auto` picks for so long a time, with a `minSpan` of half an hour or more.
pub fn automatic_span(length: i64, min_span: i64) -> i64 {
    let round = [30 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY];
    round
        .into_iter()
        .find(|&span| span >= min_span && span * 120 >= length)
        .unwrap()
}
