//! Reads times by the patterns of Java's `DateTimeFormatter`. `strptime` has no optional sections,
//! and other widths.

use std::ops::RangeInclusive;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use super::format::{LetterCase, TimeExtent};
use super::java_tokens::{PatternError, TimePart, TimeToken, tokenize};
use crate::text::time::{WrittenTime, zone_named};

/// A length that no zone's name reaches.
const MAX_ZONE_BYTES: usize = 40;

pub struct JavaPattern {
    tokens: Vec<TimeToken>,
    case: LetterCase,
}

/// The parts of a time that have been read so far.
#[derive(Clone, Default)]
struct ParseState<'t> {
    rest: &'t str,
    parts: [Option<i32>; TimePart::Nanosecond as usize + 1],
    zone: Option<TimeZone>,
    /// Whether `rest` starts with more of the number or zone that was read last.
    is_cut_short: bool,
}

struct MonthAndDay {
    month: i8,
    day: i8,
}

impl ParseState<'_> {
    fn part(&self, part: TimePart) -> Option<i32> {
        self.parts[part as usize]
    }

    /// Returns whether the text gave no value for `part`, or gave this one.
    fn allows(&self, part: TimePart, value: impl Into<i32>) -> bool {
        self.part(part).is_none_or(|known| known == value.into())
    }

    /// Returns `None` if the text has already given the part another value.
    fn set(&mut self, part: TimePart, value: i32) -> Option<()> {
        if !self.allows(part, value) {
            return None;
        }
        self.parts[part as usize] = Some(value);
        Some(())
    }

    /// Returns a part that fits in a byte. One that the pattern lacks is 0.
    fn small_part(&self, part: TimePart) -> Option<i8> {
        self.part(part).unwrap_or(0).try_into().ok()
    }

    fn read_number(&mut self, part: TimePart, lengths: &RangeInclusive<usize>) -> Option<()> {
        let length = self
            .rest
            .bytes()
            .take(*lengths.end())
            .take_while(u8::is_ascii_digit)
            .count();
        if !lengths.contains(&length) {
            return None;
        }
        let mut value: i32 = self.rest[..length].parse().ok()?;
        self.rest = &self.rest[length..];
        if part == TimePart::Fraction {
            // More digits of a fraction would only make the time more precise, so it is never cut
            // short.
            value *= 10_i32.pow(9 - length as u32);
        } else {
            self.is_cut_short = starts_with_digit(self.rest);
        }
        self.set(part, value)
    }

    /// Reads the longest zone that the rest starts with.
    fn read_zone(&mut self) -> Option<()> {
        let text = self.rest;
        let in_zone = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
        let longest = text
            .bytes()
            .take(MAX_ZONE_BYTES)
            .take_while(in_zone)
            .count();
        for end in (1..=longest).rev() {
            let ends_a_word = end == longest || !text.as_bytes()[end].is_ascii_alphanumeric();
            if ends_a_word && let Some(zone) = zone_named(&text[..end]) {
                self.zone = Some(zone);
                self.rest = &text[end..];
                self.is_cut_short = self
                    .rest
                    .strip_prefix(['+', '-', ':'])
                    .is_some_and(starts_with_digit);
                return Some(());
            }
        }
        None
    }

    /// Returns `None` if the parts of the date contradict each other.
    fn month_and_day(&self, year: Option<i16>) -> Option<MonthAndDay> {
        let mut month = self.small_part(TimePart::Month)?;
        let mut day = self.small_part(TimePart::Day)?;
        if let Some(day_of_year) = self.part(TimePart::DayOfYear) {
            let new_year = Date::new(year?, 1, 1).ok()?;
            let date = new_year
                .with()
                .day_of_year(day_of_year as i16)
                .build()
                .ok()?;
            month = date.month();
            day = date.day();
            if !self.allows(TimePart::Month, month) || !self.allows(TimePart::Day, day) {
                return None;
            }
        }
        if let Some(year) = year
            && let Ok(date) = Date::new(year, month, day)
            && !self.allows(TimePart::Weekday, date.weekday().to_monday_one_offset())
        {
            return None;
        }
        Some(MonthAndDay { month, day })
    }

    /// Returns `None` if the ways in which the text gives the hour contradict each other.
    fn hour(&self) -> Option<i8> {
        let from_one = match self.part(TimePart::HourFromOne) {
            Some(hour @ 1..=24) => Some(hour % 24),
            Some(_) => return None,
            None => None,
        };
        let from_half = match self.part(TimePart::HourOfHalf) {
            Some(hour @ 0..=12) => Some(hour % 12 + 12 * (self.part(TimePart::HalfOfDay)? - 1)),
            Some(_) => return None,
            None => None,
        };
        let mut hours = [self.part(TimePart::Hour), from_one, from_half]
            .into_iter()
            .flatten();
        let Some(hour) = hours.next() else {
            return Some(0);
        };
        if hours.any(|other| other != hour) || !self.allows(TimePart::HalfOfDay, hour / 12 + 1) {
            return None;
        }
        hour.try_into().ok()
    }
}

impl JavaPattern {
    pub fn new(pattern: &str, case: LetterCase) -> Result<Self, PatternError> {
        Ok(Self {
            tokens: tokenize(pattern)?,
            case,
        })
    }

    /// Returns the pattern for a date, a time with any fraction, and any zone.
    pub fn iso_8601(case: LetterCase) -> Self {
        let mut iso = Self::new("yyyy-MM-dd'T'HH:mm:ss", case).expect("the pattern is valid");
        let fraction = vec![
            TimeToken::Literal(".".to_owned()),
            TimeToken::Number(TimePart::Fraction, 1..=9),
        ];
        iso.tokens.extend([
            TimeToken::Optional(fraction),
            TimeToken::Optional(vec![TimeToken::Zone]),
        ]);
        iso
    }

    /// Reads the time that `text` starts with. Returns `None` unless the pattern matches.
    pub fn read(&self, text: &str, extent: TimeExtent) -> Option<WrittenTime> {
        let mut state = ParseState {
            rest: text,
            ..ParseState::default()
        };
        self.read_tokens(&self.tokens, &mut state)?;
        if state.is_cut_short || (extent == TimeExtent::Whole && !state.rest.is_empty()) {
            return None;
        }
        let year = state
            .part(TimePart::Year)
            .or(state.part(TimePart::YearOfCentury).map(|year| 2000 + year));
        let year = year.map(|year| year as i16);
        let nanos = state
            .part(TimePart::Fraction)
            .or(state.part(TimePart::Nanosecond))
            .unwrap_or(0);
        let time = Time::new(
            state.hour()?,
            state.small_part(TimePart::Minute)?,
            state.small_part(TimePart::Second)?,
            nanos,
        )
        .ok()?;
        let MonthAndDay { month, day } = state.month_and_day(year)?;
        Some(WrittenTime {
            year,
            month_and_day: Some((month, day)),
            time,
            zone: state.zone,
        })
    }

    fn read_tokens(&self, tokens: &[TimeToken], state: &mut ParseState) -> Option<()> {
        for token in tokens {
            if !matches!(token, TimeToken::Optional(_)) {
                state.is_cut_short = false;
            }
            match token {
                TimeToken::Literal(literal) => state.rest = self.after(literal, state.rest)?,
                TimeToken::Padding => state.rest = state.rest.trim_start_matches(' '),
                TimeToken::Number(part, lengths) => state.read_number(*part, lengths)?,
                TimeToken::Name(part, names) => self.read_name(*part, names, state)?,
                TimeToken::Zone => state.read_zone()?,
                TimeToken::Optional(tokens) => {
                    let mut attempt = state.clone();
                    if self.read_tokens(tokens, &mut attempt).is_some() {
                        *state = attempt;
                    }
                }
            }
        }
        Some(())
    }

    fn read_name(&self, part: TimePart, names: &[&str], state: &mut ParseState) -> Option<()> {
        for (number, name) in (1..).zip(names) {
            if let Some(rest) = self.after(name, state.rest) {
                state.rest = rest;
                return state.set(part, number);
            }
        }
        None
    }

    /// Returns what follows `expected` at the start of `text`.
    fn after<'t>(&self, expected: &str, text: &'t str) -> Option<&'t str> {
        let (start, rest) = text.split_at_checked(expected.len())?;
        let matches = match self.case {
            LetterCase::Exact => start == expected,
            LetterCase::Any => start.eq_ignore_ascii_case(expected),
        };
        if matches { Some(rest) } else { None }
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}
