//! Relative times, such as `5m` and `1d@d+12h`.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use jiff::{Span, Timestamp};

use super::lex;

const DAY_MS: i64 = 86_400_000;

struct TimeUnit {
    spellings: &'static [&'static str],
    ms: i64,
    /// The unit's length on the calendar, for a unit whose length in days varies.
    months: Option<i8>,
}

const UNITS: [TimeUnit; 9] = [
    TimeUnit {
        spellings: &["ms", "millis", "millisecond", "milliseconds"],
        ms: 1,
        months: None,
    },
    TimeUnit {
        spellings: &["s", "sec", "secs", "second", "seconds"],
        ms: 1000,
        months: None,
    },
    TimeUnit {
        spellings: &["m", "min", "mins", "minute", "minutes"],
        ms: 60_000,
        months: None,
    },
    TimeUnit {
        spellings: &["h", "hr", "hrs", "hour", "hours"],
        ms: 3_600_000,
        months: None,
    },
    TimeUnit {
        spellings: &["d", "day", "days"],
        ms: DAY_MS,
        months: None,
    },
    TimeUnit {
        spellings: &["w", "week", "weeks"],
        ms: 7 * DAY_MS,
        months: None,
    },
    TimeUnit {
        spellings: &["mon", "month", "months"],
        ms: 30 * DAY_MS,
        months: Some(1),
    },
    TimeUnit {
        spellings: &["q", "qtr", "qtrs", "quarter", "quarters"],
        ms: 90 * DAY_MS,
        months: Some(3),
    },
    TimeUnit {
        spellings: &["y", "yr", "yrs", "year", "years"],
        ms: 365 * DAY_MS,
        months: Some(12),
    },
];

/// Parses a length of time, such as `5m` or `2 days`, into milliseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let Amount { count, unit } = Amount::parse(text)?;
    count.checked_mul(unit.ms)
}

/// Parses a point in time into epoch milliseconds. It is `now`, epoch milliseconds, RFC 3339, or
/// how long ago.
///
/// The last may snap to a unit and then shift (`1d@d+12h` is noon yesterday, in UTC). After
/// `calendar:`, months and years have their real lengths.
pub fn parse_time_point(text: &str, now_ms: i64) -> Option<i64> {
    parse_time_point_in(text, now_ms, &TimeZone::UTC)
}

/// Does the same as [`parse_time_point`], on the clock and calendar of `zone`.
pub fn parse_time_point_in(text: &str, now_ms: i64, zone: &TimeZone) -> Option<i64> {
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.parse().ok();
    }
    if let Some(ms) = relative_point(text, now_ms, zone) {
        return Some(ms);
    }
    if let Ok(timestamp) = text.parse::<Timestamp>() {
        return Some(timestamp.as_millisecond());
    }
    epoch_ms(text.parse().ok()?, zone)
}

/// Parses a time such as `calendar:1mon@d+12h`: how long ago, then any snaps and shifts.
fn relative_point(text: &str, now_ms: i64, zone: &TimeZone) -> Option<i64> {
    let after_prefix = text.strip_prefix("calendar:");
    let text = after_prefix.unwrap_or(text);
    let has_calendar_months = after_prefix.is_some();
    let mut point = RelativePoint {
        zone,
        has_calendar_months,
        has_calendar_days: has_calendar_months || text.contains('@'),
        ms: now_ms,
        is_wall_time: false,
    };
    let ago = until_operator(text);
    if !ago.trim().eq_ignore_ascii_case("now") && !text.starts_with('@') {
        point.shift(-1, Amount::parse(ago)?)?;
    }
    let mut rest = &text[ago.len()..];
    while let Some(operator) = rest.chars().next() {
        let operand = until_operator(&rest[1..]);
        match operator {
            '@' => point.snap(TimeUnit::parse(operand)?)?,
            '+' => point.shift(1, Amount::parse(operand)?)?,
            _ => point.shift(-1, Amount::parse(operand)?)?,
        }
        rest = &rest[1 + operand.len()..];
    }
    point.instant()
}

fn until_operator(text: &str) -> &str {
    lex::prefix_while(text, |c| !"@+-".contains(c))
}

/// A point in time that is being worked out. Each method returns `None` if it goes out of range.
struct RelativePoint<'a> {
    zone: &'a TimeZone,
    /// Whether a month has its real length, rather than 30 days.
    has_calendar_months: bool,
    /// Whether a day has its real length, rather than 24 hours.
    has_calendar_days: bool,
    ms: i64,
    /// Whether `ms` is what the zone's clock reads, as it is from the first step in days or longer
    /// units. Until then it is an instant, because an hour ago is sixty minutes ago even if the
    /// clocks have changed since.
    is_wall_time: bool,
}

impl RelativePoint<'_> {
    /// Moves forwards by `amount` if `sign` is 1, and backwards if it is -1.
    fn shift(&mut self, sign: i64, amount: Amount) -> Option<()> {
        let Amount { count, unit } = amount;
        if self.has_calendar_days {
            self.use_wall_time_for(unit)?;
        }
        if self.has_calendar_months
            && let Some(months) = unit.months
        {
            let months = count.checked_mul(sign * i64::from(months))?;
            let span = Span::new().try_months(months).ok()?;
            let shifted = civil(self.ms)?.checked_add(span).ok()?;
            self.ms = epoch_ms(shifted, &TimeZone::UTC)?;
        } else {
            self.ms = self.ms.checked_add(count.checked_mul(sign * unit.ms)?)?;
        }
        Some(())
    }

    /// Moves back to the start of the current `unit` on the zone's clock.
    fn snap(&mut self, unit: &TimeUnit) -> Option<()> {
        self.use_wall_time_for(unit)?;
        let offset = self.offset_ms()?;
        self.ms = start_of_unit(self.ms + offset, unit)? - offset;
        Some(())
    }

    /// Changes to wall time, if `unit` is a day or longer.
    fn use_wall_time_for(&mut self, unit: &TimeUnit) -> Option<()> {
        if unit.ms >= DAY_MS {
            self.ms += self.offset_ms()?;
            self.is_wall_time = true;
        }
        Some(())
    }

    /// Returns how far the zone's clock is ahead of `ms`.
    fn offset_ms(&self) -> Option<i64> {
        if self.is_wall_time {
            return Some(0);
        }
        let instant = Timestamp::from_millisecond(self.ms).ok()?;
        Some(i64::from(self.zone.to_offset(instant).seconds()) * 1000)
    }

    /// Returns the point in epoch milliseconds.
    fn instant(&self) -> Option<i64> {
        if self.is_wall_time {
            epoch_ms(civil(self.ms)?, self.zone)
        } else {
            Some(self.ms)
        }
    }
}

/// A length of time as it was written, such as `5m`.
struct Amount {
    count: i64,
    unit: &'static TimeUnit,
}

impl Amount {
    fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let digits = lex::prefix_while(text, |c| c.is_ascii_digit());
        Some(Self {
            count: digits.parse().ok()?,
            unit: TimeUnit::parse(&text[digits.len()..])?,
        })
    }
}

impl TimeUnit {
    fn parse(text: &str) -> Option<&'static Self> {
        let text = text.trim();
        // Elsewhere `M` is a month, so it must not pass for a minute.
        if text == "M" {
            return None;
        }
        let is_text = |spelling: &&str| spelling.eq_ignore_ascii_case(text);
        UNITS.iter().find(|unit| unit.spellings.iter().any(is_text))
    }
}

/// Returns the start of the unit that holds `ms`.
fn start_of_unit(ms: i64, unit: &TimeUnit) -> Option<i64> {
    // Weeks start on Monday, as 5 January 1970 was. The shorter units divide a day, so any midnight
    // serves them.
    const A_MONDAY_MS: i64 = 4 * DAY_MS;
    let Some(months) = unit.months else {
        return ms.checked_sub(ms.checked_sub(A_MONDAY_MS)?.rem_euclid(unit.ms));
    };
    let time = civil(ms)?;
    let first_month = time.month() - (time.month() - 1) % months;
    let first_day = Date::new(time.year(), first_month, 1).ok()?;
    epoch_ms(first_day.to_datetime(Time::midnight()), &TimeZone::UTC)
}

/// Returns the date and time that `ms` stands for in UTC.
fn civil(ms: i64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_millisecond(ms).ok()?))
}

fn epoch_ms(time: DateTime, zone: &TimeZone) -> Option<i64> {
    Some(zone.to_timestamp(time).ok()?.as_millisecond())
}
