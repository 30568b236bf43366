//! Times as their text gives them, for the query functions, which fill in what is missing by rules
//! of their own.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{Offset, TimeZone};

use super::minute::{self, Minute};
use super::{LINE_REACH, epoch, split_digits, tail};

/// Tried after the layouts of lines. Here one may match the end of another, so the longer comes
/// first.
const LOOSE_LAYOUTS: [&[u8]; 11] = [
    b"Y-m-dTh",
    b"Y-B-dTh",
    b"YMDTh",
    b"m-d-YTh",
    b"B-d-YTh",
    b"B d, YTh",
    b"d-B-YTh",
    b"B-_dTh",
    b"d-BTh",
    b"M-DTh",
    b"h",
];

pub enum Found {
    Epoch(Timestamp),
    Written(Written),
}

pub struct Written {
    pub year: Option<i16>,
    pub month_and_day: Option<(i8, i8)>,
    pub time: Time,
    pub zone: Option<TimeZone>,
}

/// The first time that starts within the first 128 characters.
pub fn find(text: &str) -> Option<Found> {
    let reach = if text.is_ascii() {
        None
    } else {
        text.char_indices().nth(LINE_REACH)
    };
    let (reach, text) = (
        reach.map_or(LINE_REACH, |(at, _)| at).min(text.len()),
        text.as_bytes(),
    );
    let mut colons =
        memchr::memchr_iter(b':', &text[..text.len().min(reach + 2 * minute::LONGEST)]);
    let with_colons = colons
        .find_map(|colon| around(text, colon))
        .filter(|&(start, _)| start < reach);
    let starts = 0..with_colons.as_ref().map_or(reach, |&(start, _)| start);
    let mut numbers = starts.filter(|&at| text[at].is_ascii_digit() && minute::may_start(text, at));
    numbers
        .find_map(|at| without_colons(&text[..at], &text[at..]))
        .or(with_colons.map(|(_, written)| Found::Written(written)))
}

/// The time whose hour ends at `colon`, and where it starts.
fn around(text: &[u8], colon: usize) -> Option<(usize, Written)> {
    let (range, mut minute) =
        minute::read(text, colon).or_else(|| minute::read_as(&LOOSE_LAYOUTS, text, colon))?;
    let tail = tail::read(&text[range.end..], &mut minute)?;
    let Minute {
        year,
        month,
        day,
        hour,
        minute,
        ..
    } = minute;
    let time = Time::new(hour, minute, tail.second.min(59) as i8, tail.nanos as i32).ok()?;
    let month_and_day = (colon - range.start > 2).then_some((month, day));
    Some((
        range.start,
        Written {
            year,
            month_and_day,
            time,
            zone: tail.offset_minutes.and_then(fixed),
        },
    ))
}

/// An epoch number, or ISO 8601's basic form, at the start of `text`, which comes after `before`.
fn without_colons(before: &[u8], text: &[u8]) -> Option<Found> {
    if let Some((stamp, rest)) = epoch::read(text) {
        let is_fraction = matches!(before, [.., b'0'..=b'9', b'.']);
        if is_fraction || !tail::ends_word(rest) {
            return None;
        }
        return Timestamp::from_millisecond(stamp.ms).ok().map(Found::Epoch);
    }
    let (date, [b'T', rest @ ..]) = split_digits(text) else {
        return None;
    };
    (date.len() == 8 && split_digits(rest).0.len() == 6).then_some(())?;
    let start: DateTime = str::from_utf8(&text[..15]).ok()?.parse().ok()?;
    let tail = tail::read(&rest[4..], &mut Minute::default())?;
    Some(Found::Written(Written {
        year: Some(start.year()),
        month_and_day: Some((start.month(), start.day())),
        time: start
            .time()
            .with()
            .subsec_nanosecond(tail.nanos as i32)
            .build()
            .ok()?,
        zone: tail.offset_minutes.and_then(fixed),
    }))
}

/// `Z`, `+02:00`, `GMT+02:00`, `PDT` or `Europe/Oslo`.
pub fn zone_named(name: &str) -> Option<TimeZone> {
    if matches!(name, "Z" | "z" | "UTC") {
        return Some(TimeZone::UTC);
    }
    let starts_with_base = |base: &&str| {
        name.get(..base.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(base))
    };
    let after_base = ["UTC", "GMT", "UT"]
        .into_iter()
        .find(starts_with_base)
        .map(|base| &name[base.len()..]);
    if let Some(offset) = after_base.filter(|rest| rest.starts_with(['+', '-'])) {
        // `GMT+2` has one digit, which ISO 8601 does not allow.
        return match tail::loose_offset(offset.as_bytes()) {
            Some((minutes, [])) => fixed(minutes),
            _ => DateTimeParser::new().parse_time_zone(offset).ok(),
        };
    }
    // To POSIX, any word before a number is a zone, and `CET+1` lies west of Greenwich. Only its
    // rules for summer time, which follow a comma, show that it is meant.
    let known = if name.starts_with(['+', '-']) || name.contains(',') {
        DateTimeParser::new().parse_time_zone(name)
    } else {
        TimeZone::get(name)
    };
    known
        .ok()
        .filter(|zone| !zone.is_unknown())
        .or_else(|| fixed(60 * tail::hours_of(name.as_bytes())?))
}

fn fixed(offset_minutes: i64) -> Option<TimeZone> {
    Offset::from_seconds(offset_minutes as i32 * 60)
        .ok()
        .map(TimeZone::fixed)
}
