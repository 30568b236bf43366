//! Where slots begin in a time zone.
//!
//! A slot runs from one border to the next, and whether an instant is a border depends on nothing
//! but the zone and the span, so slots cannot overlap or leave a gap. There is a border:
//!
//! - wherever the clock reads a multiple of the span;
//! - where the clock jumps forward over a multiple;
//! - but not where it reads a multiple for the second time, unless it went back by at least a span.
//!   An hour that is repeated thus gives two slots of an hour, and a midnight that is repeated
//!   gives one long day.
//!
//! Each border of a span is also one of every span that divides it, so short slots merge exactly
//! into long ones.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// Milliseconds, in a type that no sum of a time, an offset and a span can overflow.
type Millis = i128;

/// An instant after every time, whose negation is before every time.
const NEVER: Millis = 1 << 100;

/// Returns the slot that holds `time`. The ends of one that reaches past 64 bits are cut short.
pub fn slot(zone: &TimeZone, time: i64, span: i64) -> Range<i64> {
    let narrow = |time: Millis| time.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let start = border_up_to(zone, time.into(), span.into());
    let end = border_after(zone, time.into(), span.into());
    narrow(start)..narrow(end)
}

fn border_up_to(zone: &TimeZone, mut time: Millis, span: Millis) -> Millis {
    loop {
        let period = OffsetPeriod::around(zone, time);
        let aligned = period.align(time, span);
        if aligned >= period.end_of_repeat(span) {
            return aligned;
        }
        if period.starts_past_a_multiple(span) {
            return period.start;
        }
        time = period.start - 1;
    }
}

fn border_after(zone: &TimeZone, time: Millis, span: Millis) -> Millis {
    let mut period = OffsetPeriod::around(zone, time);
    loop {
        let earliest = period.end_of_repeat(span).max(time + 1);
        let aligned = period.align(earliest + span - 1, span);
        if aligned < period.end {
            return aligned;
        }
        period = OffsetPeriod::around(zone, period.end);
        if period.starts_past_a_multiple(span) {
            return period.start;
        }
    }
}

/// The time from one change of the clocks to the next.
struct OffsetPeriod {
    start: Millis,
    end: Millis,
    /// The time by which the clock is ahead of UTC.
    offset: Millis,
    /// The time by which the clock went forward at `start`, or back if it is negative.
    jump: Millis,
}

impl OffsetPeriod {
    fn around(zone: &TimeZone, time: Millis) -> Self {
        // Clocks change on whole seconds. Beyond the years that zones cover, the first or last
        // period goes on.
        let first = Timestamp::MIN.as_second() + 1;
        let last = Timestamp::MAX.as_second() - 1;
        let second = time.div_euclid(1000).clamp(first.into(), last.into()) as i64;
        let instant = |second| Timestamp::from_second(second).expect("the second is within range");
        let offset_at = |second| Millis::from(zone.to_offset(instant(second)).seconds()) * 1000;

        let mut period = Self {
            start: -NEVER,
            end: NEVER,
            offset: offset_at(second),
            jump: 0,
        };
        if let Some(change) = zone.preceding(instant(second + 1)).next()
            && change.timestamp().as_second() > first
        {
            period.start = change.timestamp().as_millisecond().into();
            period.jump = period.offset - offset_at(change.timestamp().as_second() - 1);
        }
        if let Some(change) = zone.following(instant(second)).next()
            && change.timestamp().as_second() <= last
        {
            period.end = change.timestamp().as_millisecond().into();
        }
        period
    }

    /// Returns the last instant up to `time` at which a clock with this offset reads a multiple of
    /// `span`.
    fn align(&self, time: Millis, span: Millis) -> Millis {
        time - (time + self.offset).rem_euclid(span)
    }

    /// Returns the instant from which a multiple on the clock is a border.
    fn end_of_repeat(&self, span: Millis) -> Millis {
        let repeated = -self.jump;
        if repeated > 0 && repeated < span {
            self.start + repeated
        } else {
            self.start
        }
    }

    fn starts_past_a_multiple(&self, span: Millis) -> bool {
        self.jump > 0 && self.start - self.align(self.start, span) <= self.jump
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: i64 = 60_000;
    const HOUR: i64 = 60 * MINUTE;
    const DAY: i64 = 24 * HOUR;

    fn ms(time: &str) -> i64 {
        time.parse::<Timestamp>().unwrap().as_millisecond()
    }

    #[test]
    fn slots_follow_the_clock() {
        #[track_caller]
        fn check(zone: &str, span: i64, start: &str, minutes: i64) {
            let zone = TimeZone::get(zone).unwrap();
            let expected = ms(start)..ms(start) + minutes * MINUTE;
            for time in expected
                .clone()
                .step_by(10 * MINUTE as usize)
                .chain([expected.end - 1])
            {
                assert_eq!(slot(&zone, time, span), expected, "at {time}");
            }
        }
        check("Europe/Oslo", 6 * HOUR, "2026-03-29T00:00+01", 5 * 60);
        check("Europe/Oslo", 6 * HOUR, "2026-10-25T00:00+02", 7 * 60);
        check("Europe/Oslo", 2 * HOUR, "2026-03-29T03:00+02", 60);
        check("Europe/Oslo", 2 * HOUR, "2026-10-25T02:00+02", 3 * 60);
        check("Europe/Oslo", HOUR, "2026-10-25T02:00+02", 60);
        check("Europe/Oslo", HOUR, "2026-10-25T02:00+01", 60);
        check(
            "Europe/Oslo",
            7 * DAY,
            "2026-03-26T00:00+01",
            (7 * 24 - 1) * 60,
        );
        check("Australia/Lord_Howe", HOUR, "2026-04-05T01:00+11", 90);
        check("Australia/Lord_Howe", HOUR, "2026-10-04T02:30+11", 30);
        check(
            "Australia/Lord_Howe",
            30 * MINUTE,
            "2026-04-05T01:30+10:30",
            30,
        );
        // Havana skips a midnight and repeats one, and Santiago goes back just as it reaches one.
        check("America/Havana", DAY, "2026-03-08T01:00-04", 23 * 60);
        check("America/Havana", DAY, "2026-11-01T00:00-04", 25 * 60);
        check("America/Santiago", DAY, "2024-04-06T00:00-03", 25 * 60);
        // Samoa had no 30 December.
        check("Pacific/Apia", DAY, "2011-12-29T00:00-10", 24 * 60);
        check("Pacific/Apia", DAY, "2011-12-31T00:00+14", 24 * 60);
    }

    #[test]
    fn slots_partition_time_and_nest_in_every_zone() {
        let mut random = fastrand::Rng::with_seed(1);
        let spans = [
            7,
            MINUTE,
            7 * MINUTE,
            30 * MINUTE,
            HOUR,
            90 * MINUTE,
            6 * HOUR,
            DAY,
            36 * HOUR,
            400 * DAY,
        ];
        for name in jiff::tz::db().available() {
            let zone = TimeZone::get(name.as_str()).unwrap();
            for _ in 0..20 {
                let from = Timestamp::from_millisecond(
                    random.i64(ms("1900-01-01T00Z")..ms("2050-01-01T00Z")),
                )
                .unwrap();
                let change = zone
                    .following(from)
                    .next()
                    .map_or(from, |change| change.timestamp());
                let time =
                    change.as_millisecond() + random.i64(-8..8) * 15 * MINUTE + random.i64(-1..2);
                let span = random.choice(spans).unwrap();
                let own = slot(&zone, time, span);
                let place = format!("{span} ms at {time} in {name}");
                assert!(own.contains(&time), "{place}");
                for inside in [own.start, random.i64(own.clone()), own.end - 1] {
                    assert_eq!(slot(&zone, inside, span), own, "{place}");
                }
                assert_eq!(slot(&zone, own.start - 1, span).end, own.start, "{place}");
                assert_eq!(slot(&zone, own.end, span).start, own.end, "{place}");
                let longer = slot(&zone, time, span * random.i64(2..7));
                assert!(
                    longer.start <= own.start && own.end <= longer.end,
                    "{place}"
                );
            }
        }
    }

    #[test]
    fn any_time_has_a_slot() {
        let zone = TimeZone::get("Europe/Oslo").unwrap();
        for time in [
            i64::MIN,
            Timestamp::MIN.as_millisecond(),
            -1,
            Timestamp::MAX.as_millisecond(),
            i64::MAX - 1,
        ] {
            for span in [1, DAY, i64::MAX] {
                assert!(
                    slot(&zone, time, span).contains(&time),
                    "{span} ms at {time}"
                );
            }
        }
    }
}
