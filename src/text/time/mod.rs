//! Finds an event's time in its text.
//!
//! Every spelling but an epoch number holds `H:MM:SS`. The search goes from colon to colon, reads
//! the date backwards from there ([`minute`]) and the seconds and zone forwards ([`tail`]). Lines
//! mostly share their minute with the one before, so the first half is usually one comparison.

mod epoch;
mod minute;
mod tail;
#[cfg(test)]
mod tests;
mod written;

use epoch::EpochNumber;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use minute::{Minute, MinuteMatch};
pub use written::{FoundTime, WrittenTime, find, zone_named};

pub const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub const WEEKDAYS: [&str; 7] = [
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
    "Saturday",
    "Sunday",
];

/// How far into a line its time may start.
const LINE_REACH: usize = 128;
/// How far into a value its time may start: room for a bracket and a weekday.
const VALUE_REACH: usize = 12;
/// A time this close to now cannot be closer in another year.
const UNDER_HALF_A_YEAR_MS: u64 = 180 * 86_400_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub ms: i64,
    /// The part below a millisecond.
    pub nanos: u32,
}

impl Stamp {
    fn new(ms: i64, nanos: u32) -> Stamp {
        Stamp {
            ms: ms + i64::from(nanos / 1_000_000),
            nanos: nanos % 1_000_000,
        }
    }
}

/// Finds times. It holds caches, which never change a result. Keep one for each file.
#[derive(Debug, Default)]
pub struct TimeFinder {
    /// The zone of times that name none. The default is UTC.
    zone: Option<TimeZone>,
    last_date: LastDate,
    placed: Option<PlacedMinute>,
}

/// The last date that was read, from its start up to its seconds.
#[derive(Debug, Default)]
struct LastDate {
    text: Vec<u8>,
    /// The position in `text` of its first colon.
    first_colon: usize,
    minute: Minute,
}

/// A minute with its year settled, in epoch milliseconds.
#[derive(Clone, Copy, Debug)]
struct PlacedMinute {
    minute: Minute,
    as_utc: i64,
    as_local: i64,
}

impl TimeFinder {
    /// Takes times that name no zone to be in `zone`.
    pub fn in_zone(zone: TimeZone) -> TimeFinder {
        TimeFinder {
            zone: Some(zone),
            ..TimeFinder::default()
        }
    }

    /// Returns the time that the value of a key such as `ts` spells.
    pub fn in_value(&mut self, value: &[u8], now_ms: i64) -> Option<Stamp> {
        // A date has a `-` here, which saves trying it as a number.
        if value.get(4) != Some(&b'-')
            && let Some(EpochNumber { stamp, rest: [] }) = epoch::read(value)
        {
            return Some(stamp);
        }
        self.search(value, VALUE_REACH, now_ms)
            .or_else(|| compact_iso(value))
    }

    /// Returns the first time that starts near the beginning of a line.
    pub fn in_line(&mut self, line: &[u8], now_ms: i64) -> Option<Stamp> {
        epoch::leading(line).or_else(|| self.search(line, LINE_REACH, now_ms))
    }

    fn search(&mut self, text: &[u8], reach: usize, now_ms: i64) -> Option<Stamp> {
        // Most times come first, which saves looking for the colon.
        if self.recall(text, self.last_date.first_colon).is_some()
            && let Some(stamp) = self.complete(text, now_ms)
        {
            return Some(stamp);
        }
        let searched = &text[..text.len().min(reach + minute::LONGEST)];
        memchr::memchr_iter(b':', searched).find_map(|colon| {
            let start = self
                .recall(text, colon)
                .or_else(|| self.read(text, colon))
                .filter(|&start| start < reach)?;
            self.complete(&text[start..], now_ms)
        })
    }

    /// Reads the rest of the time in `text`, which starts with the last date.
    #[inline(always)]
    fn complete(&mut self, text: &[u8], now_ms: i64) -> Option<Stamp> {
        let mut minute = self.last_date.minute;
        let tail = tail::read(&text[self.last_date.text.len()..], &mut minute)?;
        let placed = self
            .recall_place(minute, now_ms)
            .or_else(|| self.place(minute, now_ms))?;
        let minute_ms = match tail.offset_minutes {
            Some(offset) => placed.as_utc - offset * 60_000,
            None => placed.as_local,
        };
        Some(Stamp::new(minute_ms + tail.second * 1000, tail.nanos))
    }

    /// Returns where the last date starts, if it is here again with its first colon at `colon`.
    fn recall(&self, text: &[u8], colon: usize) -> Option<usize> {
        let start = colon.checked_sub(self.last_date.first_colon)?;
        let known = &self.last_date.text;
        let is_here = !known.is_empty() && text.get(start..)?.starts_with(known);
        (is_here && minute::may_start(text, start)).then_some(start)
    }

    /// Reads the date around `colon` and remembers it. Returns where it starts.
    #[inline(never)]
    fn read(&mut self, text: &[u8], colon: usize) -> Option<usize> {
        let MinuteMatch { range, minute } = minute::read(text, colon)?;
        let spelling = &text[range.clone()];
        self.last_date.first_colon = memchr::memchr(b':', spelling)?;
        self.last_date.minute = minute;
        spelling.clone_into(&mut self.last_date.text);
        Some(range.start)
    }

    /// Returns the last placed minute, if placing `minute` would give the same.
    fn recall_place(&self, mut minute: Minute, now_ms: i64) -> Option<PlacedMinute> {
        let last = self.placed?;
        if minute.year.is_none() && last.as_utc.abs_diff(now_ms) < UNDER_HALF_A_YEAR_MS {
            minute.year = last.minute.year;
        }
        (last.minute == minute).then_some(last)
    }

    /// Places `minute` in its own year, or else in the one that is nearest to now.
    #[inline(never)]
    fn place(&mut self, minute: Minute, now_ms: i64) -> Option<PlacedMinute> {
        self.placed = match minute.year {
            Some(year) => self.in_year(minute, year),
            None => {
                let this_year = Offset::UTC
                    .to_datetime(Timestamp::from_millisecond(now_ms).ok()?)
                    .year();
                let candidates =
                    (this_year - 1..=this_year + 1).filter_map(|year| self.in_year(minute, year));
                candidates.min_by_key(|placed| placed.as_utc.abs_diff(now_ms))
            }
        };
        self.placed
    }

    fn in_year(&self, minute: Minute, year: i16) -> Option<PlacedMinute> {
        // Earlier years are placeholders, such as Go's `0001-01-01`.
        if year < 1970 {
            return None;
        }
        let time = DateTime::new(
            year,
            minute.month,
            minute.day,
            minute.hour,
            minute.minute,
            0,
            0,
        )
        .ok()?;
        let as_utc = Offset::UTC.to_timestamp(time).ok()?;
        let as_local = match &self.zone {
            Some(zone) => zone.to_timestamp(time).ok()?,
            None => as_utc,
        };
        let minute = Minute {
            year: Some(year),
            ..minute
        };
        Some(PlacedMinute {
            minute,
            as_utc: as_utc.as_millisecond(),
            as_local: as_local.as_millisecond(),
        })
    }
}

/// Reads the forms of ISO 8601 that have no colons or no seconds.
#[cold]
fn compact_iso(value: &[u8]) -> Option<Stamp> {
    if value.get(8) != Some(&b'T') && value.get(10) != Some(&b'T') {
        return None;
    }
    let time: Timestamp = str::from_utf8(value).ok()?.parse().ok()?;
    (time >= Timestamp::UNIX_EPOCH).then(|| {
        Stamp::new(
            time.as_second() * 1000,
            time.subsec_nanosecond().unsigned_abs(),
        )
    })
}

/// Splits off the digits that start `text`.
fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// Returns the value of a few digits.
fn value(digits: &[u8]) -> i64 {
    digits
        .iter()
        .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
}
