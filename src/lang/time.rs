//! Relative times, such as `5m` and `1d@d+12h`.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};

use super::lex;

const DAY_MS: i64 = 86_400_000;

struct Unit {
    spellings: &'static [&'static str],
    ms: i64,
    /// Its length on the calendar, where that varies.
    months: Option<i8>,
}

const UNITS: [Unit; 9] = [
    Unit {
        spellings: &["ms", "millis", "millisecond", "milliseconds"],
        ms: 1,
        months: None,
    },
    Unit {
        spellings: &["s", "sec", "secs", "second", "seconds"],
        ms: 1000,
        months: None,
    },
    Unit {
        spellings: &["m", "min", "mins", "minute", "minutes"],
        ms: 60_000,
        months: None,
    },
    Unit {
        spellings: &["h", "hr", "hrs", "hour", "hours"],
        ms: 3_600_000,
        months: None,
    },
    Unit {
        spellings: &["d", "day", "days"],
        ms: DAY_MS,
        months: None,
    },
    Unit {
        spellings: &["w", "week", "weeks"],
        ms: 7 * DAY_MS,
        months: None,
    },
    Unit {
        spellings: &["mon", "month", "months"],
        ms: 30 * DAY_MS,
        months: Some(1),
    },
    Unit {
        spellings: &["q", "qtr", "qtrs", "quarter", "quarters"],
        ms: 90 * DAY_MS,
        months: Some(3),
    },
    Unit {
        spellings: &["y", "yr", "yrs", "year", "years"],
        ms: 365 * DAY_MS,
        months: Some(12),
    },
];

/// A relative time such as `5m` or `2 days`, in milliseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let (count, unit) = amount(text)?;
    count.checked_mul(unit.ms)
}

/// A point in time, in epoch milliseconds: `now`, epoch milliseconds, RFC 3339, or how long ago.
///
/// The last may snap to a unit and then shift (`1d@d+12h` is noon yesterday, in UTC). After
/// `calendar:`, months and years have their real lengths.
pub fn parse_time_point(text: &str, now_ms: i64) -> Option<i64> {
    parse_time_point_in(text, now_ms, &TimeZone::UTC)
}

/// As [`parse_time_point`], on the clock and calendar of `zone`.
pub fn parse_time_point_in(text: &str, now_ms: i64, zone: &TimeZone) -> Option<i64> {
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.parse().ok();
    }
    relative_point(text, now_ms, zone)
        .or_else(|| text.parse().ok().map(Timestamp::as_millisecond))
        .or_else(|| Some(zone.to_timestamp(text.parse().ok()?).ok()?.as_millisecond()))
}

/// A point in time that is being worked out.
struct Point<'a> {
    zone: &'a TimeZone,
    ms: i64,
    /// Whether `ms` is what the zone's clock reads, as it is from the first step in days or longer
    /// units. Until then it is an instant, because an hour ago is sixty minutes ago even if the
    /// clocks have changed since.
    is_on_the_clock: bool,
}

impl Point<'_> {
    /// What the zone's clock is ahead of `ms`.
    fn offset(&self) -> Option<i64> {
        if self.is_on_the_clock {
            return Some(0);
        }
        Some(
            i64::from(
                self.zone
                    .to_offset(Timestamp::from_millisecond(self.ms).ok()?)
                    .seconds(),
            ) * 1000,
        )
    }

    fn prepare_for(&mut self, unit: &Unit) -> Option<()> {
        if unit.ms >= DAY_MS {
            self.ms += self.offset()?;
            self.is_on_the_clock = true;
        }
        Some(())
    }

    fn instant(&self) -> Option<i64> {
        if !self.is_on_the_clock {
            return Some(self.ms);
        }
        Some(
            self.zone
                .to_timestamp(civil(self.ms)?)
                .ok()?
                .as_millisecond(),
        )
    }
}

fn relative_point(text: &str, now_ms: i64, zone: &TimeZone) -> Option<i64> {
    let (calendar, text) = text
        .strip_prefix("calendar:")
        .map_or((false, text), |rest| (true, rest));
    // In a plain length of time, a day is 24 hours.
    let follows_the_clock = calendar || text.contains('@');
    let shift = |point: &mut Point, sign: i64, by: &str| {
        let (count, unit) = amount(by)?;
        if follows_the_clock {
            point.prepare_for(unit)?;
        }
        point.ms = match unit.months.filter(|_| calendar) {
            Some(months) => {
                let span = Span::new()
                    .try_months(count.checked_mul(sign * i64::from(months))?)
                    .ok()?;
                epoch_ms(civil(point.ms)?.checked_add(span).ok()?)?
            }
            None => point.ms.checked_add(count.checked_mul(sign * unit.ms)?)?,
        };
        Some(())
    };
    let mut point = Point {
        zone,
        ms: now_ms,
        is_on_the_clock: false,
    };
    let ago = lex::run(text, |c| !"@+-".contains(c));
    if !ago.trim().eq_ignore_ascii_case("now") && !text.starts_with('@') {
        shift(&mut point, -1, ago)?;
    }
    let mut rest = &text[ago.len()..];
    while let Some(operator) = rest.chars().next() {
        let operand = lex::run(&rest[1..], |c| !"@+-".contains(c));
        match operator {
            '@' => {
                let unit = unit(operand)?;
                point.prepare_for(unit)?;
                let offset = point.offset()?;
                point.ms = snap(point.ms + offset, unit)? - offset;
            }
            '+' => shift(&mut point, 1, operand)?,
            _ => shift(&mut point, -1, operand)?,
        }
        rest = &rest[1 + operand.len()..];
    }
    point.instant()
}

fn amount(text: &str) -> Option<(i64, &'static Unit)> {
    let text = text.trim();
    let count = lex::run(text, |c| c.is_ascii_digit());
    Some((count.parse().ok()?, unit(&text[count.len()..])?))
}

fn unit(text: &str) -> Option<&'static Unit> {
    // Elsewhere `M` is a month, so it must not pass for a minute.
    let text = Some(text.trim()).filter(|text| *text != "M")?;
    UNITS.iter().find(|unit| {
        unit.spellings
            .iter()
            .any(|spelling| spelling.eq_ignore_ascii_case(text))
    })
}

/// The start of the unit that holds `ms`.
fn snap(ms: i64, unit: &Unit) -> Option<i64> {
    // Weeks start on Monday, as 5 January 1970 was. The shorter units divide a day, so any midnight
    // serves them.
    const A_MONDAY_MS: i64 = 4 * DAY_MS;
    let Some(months) = unit.months else {
        return ms.checked_sub(ms.checked_sub(A_MONDAY_MS)?.rem_euclid(unit.ms));
    };
    let time = civil(ms)?;
    let first_month = time.month() - (time.month() - 1) % months;
    epoch_ms(
        Date::new(time.year(), first_month, 1)
            .ok()?
            .to_datetime(Time::midnight()),
    )
}

fn civil(ms: i64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_millisecond(ms).ok()?))
}

fn epoch_ms(time: DateTime) -> Option<i64> {
    Some(Offset::UTC.to_timestamp(time).ok()?.as_millisecond())
}
