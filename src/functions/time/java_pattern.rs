//! Reads times by the patterns of Java's `DateTimeFormatter`. `strptime` has no optional sections,
//! and other widths.

use std::ops::RangeInclusive;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

use crate::text::time::{MONTHS, WEEKDAYS, WrittenTime, zone_named};

const MAX_OPTIONAL_NESTING: usize = 16;
/// Longer than any zone's name.
const MAX_ZONE_BYTES: usize = 40;

pub struct JavaPattern {
    tokens: Vec<Token>,
    ignores_case: bool,
}

enum Token {
    Literal(String),
    /// With how many digits it may have.
    Number(Part, RangeInclusive<usize>),
    Name(Part, Vec<&'static str>),
    Zone,
    /// Any number of spaces.
    Padding,
    Optional(Vec<Token>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    /// From 1 for Monday.
    Weekday,
    /// Which day is the first depends on the writer's locale, so this says nothing.
    WeekdayNumber,
    /// 1 for AM, 2 for PM.
    HalfOfDay,
    Hour,
    HourFromOne,
    HourOfHalf,
    Minute,
    Second,
    Fraction,
    Nanosecond,
}

/// What has been read so far.
#[derive(Clone, Default)]
struct Reading<'t> {
    rest: &'t str,
    parts: [Option<i32>; Part::Nanosecond as usize + 1],
    zone: Option<TimeZone>,
    /// Whether `rest` starts with more of the number or zone that was read last.
    is_cut_short: bool,
}

impl Reading<'_> {
    fn part(&self, part: Part) -> Option<i32> {
        self.parts[part as usize]
    }

    fn set(&mut self, part: Part, value: i32) -> Option<()> {
        self.parts[part as usize] = agreed(self.part(part), Some(value))?;
        Some(())
    }

    /// A part that the pattern lacks is 0.
    fn small(&self, part: Part) -> Option<i8> {
        self.part(part).unwrap_or(0).try_into().ok()
    }

    fn month_and_day(&self, year: Option<i16>) -> Option<(i8, i8)> {
        let mut month_and_day = (self.small(Part::Month)?, self.small(Part::Day)?);
        if let Some(day) = self.part(Part::DayOfYear) {
            let date = Date::new(year?, 1, 1)
                .ok()?
                .with()
                .day_of_year(day as i16)
                .build()
                .ok()?;
            agreed(self.part(Part::Month), Some(date.month().into()))?;
            agreed(self.part(Part::Day), Some(date.day().into()))?;
            month_and_day = (date.month(), date.day());
        }
        if let Some(year) = year
            && let Ok(date) = Date::new(year, month_and_day.0, month_and_day.1)
        {
            agreed(
                self.part(Part::Weekday),
                Some(date.weekday().to_monday_one_offset().into()),
            )?;
        }
        Some(month_and_day)
    }

    fn hour(&self) -> Option<i8> {
        let half = self.part(Part::HalfOfDay).map(|half| half - 1);
        let mut hour = self.part(Part::Hour);
        match self.part(Part::HourFromOne) {
            Some(from_one @ 1..=24) => hour = agreed(hour, Some(from_one % 24))?,
            Some(_) => return None,
            None => {}
        }
        match self.part(Part::HourOfHalf) {
            Some(of_half @ 0..=12) => hour = agreed(hour, Some(of_half % 12 + 12 * half?))?,
            Some(_) => return None,
            None => {}
        }
        agreed(half, hour.map(|hour| hour / 12))?;
        hour.unwrap_or(0).try_into().ok()
    }
}

/// What two parts of a text say of one thing, if either says anything. `None` if they contradict
/// each other.
fn agreed(one: Option<i32>, other: Option<i32>) -> Option<Option<i32>> {
    match (one, other) {
        (Some(one), Some(other)) if one != other => None,
        _ => Some(one.or(other)),
    }
}

impl JavaPattern {
    pub fn new(mut pattern: &str, ignores_case: bool) -> Result<Self, String> {
        Ok(Self {
            tokens: tokens(&mut pattern, 0)?,
            ignores_case,
        })
    }

    /// A date, a time with any fraction, and any zone.
    pub fn iso_8601(ignores_case: bool) -> Self {
        let mut iso =
            Self::new("yyyy-MM-dd'T'HH:mm:ss", ignores_case).expect("the pattern is valid");
        let fraction = vec![
            Token::Literal(".".to_owned()),
            Token::Number(Part::Fraction, 1..=9),
        ];
        iso.tokens.extend([
            Token::Optional(fraction),
            Token::Optional(vec![Token::Zone]),
        ]);
        iso
    }

    /// `None` unless the pattern matches all of `text`, or its start if it `may_go_on`, and gives
    /// at least a month and a day.
    pub fn read(&self, text: &str, may_go_on: bool) -> Option<WrittenTime> {
        let mut reading = Reading {
            rest: text,
            ..Reading::default()
        };
        self.read_tokens(&self.tokens, &mut reading)?;
        if reading.is_cut_short || !may_go_on && !reading.rest.is_empty() {
            return None;
        }
        let year = reading
            .part(Part::Year)
            .or(reading.part(Part::YearOfCentury).map(|year| 2000 + year));
        let year = year.map(|year| year as i16);
        let nanos = reading
            .part(Part::Fraction)
            .or(reading.part(Part::Nanosecond))
            .unwrap_or(0);
        let time = Time::new(
            reading.hour()?,
            reading.small(Part::Minute)?,
            reading.small(Part::Second)?,
            nanos,
        )
        .ok()?;
        Some(WrittenTime {
            year,
            month_and_day: Some(reading.month_and_day(year)?),
            time,
            zone: reading.zone,
        })
    }

    fn read_tokens(&self, tokens: &[Token], reading: &mut Reading) -> Option<()> {
        for token in tokens {
            let rest = reading.rest;
            if !matches!(token, Token::Optional(_)) {
                reading.is_cut_short = false;
            }
            reading.rest = match token {
                Token::Literal(literal) => self.after(literal, rest)?,
                Token::Padding => rest.trim_start_matches(' '),
                Token::Number(part, lengths) => {
                    let length = rest
                        .bytes()
                        .take(*lengths.end())
                        .take_while(u8::is_ascii_digit)
                        .count();
                    let value: i32 = rest[..length]
                        .parse()
                        .ok()
                        .filter(|_| lengths.contains(&length))?;
                    let scale = if *part == Part::Fraction {
                        10_i32.pow(9 - length as u32)
                    } else {
                        1
                    };
                    reading.set(*part, value * scale)?;
                    // More digits of a fraction would only make the time more precise.
                    reading.is_cut_short =
                        *part != Part::Fraction && starts_with_digit(&rest[length..]);
                    &rest[length..]
                }
                Token::Name(part, names) => {
                    let (number, rest) = (1..)
                        .zip(names)
                        .find_map(|(at, name)| Some((at, self.after(name, rest)?)))?;
                    reading.set(*part, number)?;
                    rest
                }
                Token::Zone => {
                    let (zone, rest) = zone_at_start(rest)?;
                    reading.zone = Some(zone);
                    reading.is_cut_short = rest
                        .strip_prefix(['+', '-', ':'])
                        .is_some_and(starts_with_digit);
                    rest
                }
                Token::Optional(tokens) => {
                    let mut attempt = reading.clone();
                    if self.read_tokens(tokens, &mut attempt).is_some() {
                        *reading = attempt;
                    }
                    reading.rest
                }
            };
        }
        Some(())
    }

    /// What follows `expected` at the start of `text`.
    fn after<'t>(&self, expected: &str, text: &'t str) -> Option<&'t str> {
        let (start, rest) = text.split_at_checked(expected.len())?;
        (start == expected || self.ignores_case && start.eq_ignore_ascii_case(expected))
            .then_some(rest)
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

/// The longest zone that `text` starts with, and what follows it.
fn zone_at_start(text: &str) -> Option<(TimeZone, &str)> {
    let in_zone = |byte: &u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
    let run = text
        .bytes()
        .take(MAX_ZONE_BYTES)
        .take_while(in_zone)
        .count();
    let mut ends = (1..=run)
        .rev()
        .filter(|&end| end == run || !text.as_bytes()[end].is_ascii_alphanumeric());
    ends.find_map(|end| Some((zone_named(&text[..end])?, &text[end..])))
}

/// Reads to the end of `pattern`, or of the optional section that it is in.
fn tokens(pattern: &mut &str, depth: usize) -> Result<Vec<Token>, String> {
    let mut found = Vec::new();
    while let Some(first) = pattern.chars().next() {
        let count = if first.is_ascii_alphabetic() {
            pattern.chars().take_while(|&next| next == first).count()
        } else {
            1
        };
        *pattern = &pattern[count * first.len_utf8()..];
        found.push(match first {
            '[' if depth == MAX_OPTIONAL_NESTING => {
                return Err(format!(
                    "the format's `[` are nested more than {MAX_OPTIONAL_NESTING} deep"
                ));
            }
            '[' => Token::Optional(tokens(pattern, depth + 1)?),
            ']' if depth == 0 => return Err("the format has a `]` that closes nothing".to_owned()),
            ']' => break,
            '\'' => Token::Literal(quoted(pattern)?),
            'a'..='z' | 'A'..='Z' => letter(first, count).ok_or_else(|| {
                format!(
                    "the format has an unknown part, `{}`",
                    first.to_string().repeat(count)
                )
            })?,
            _ => Token::Literal(first.into()),
        });
    }
    Ok(found)
}

/// Reads up to the closing quote. Two quotes stand for one, inside quotes or out.
fn quoted(pattern: &mut &str) -> Result<String, String> {
    let mut text = String::new();
    loop {
        let (inside, rest) = pattern
            .split_once('\'')
            .ok_or("the format has a `'` that is not closed")?;
        text.push_str(inside);
        *pattern = rest.strip_prefix('\'').unwrap_or(rest);
        if !rest.starts_with('\'') {
            return Ok(if text.is_empty() {
                "'".to_owned()
            } else {
                text
            });
        }
        text.push('\'');
    }
}

/// The meaning of `count` of one letter.
fn letter(letter: char, count: usize) -> Option<Token> {
    let number = |part, most| (count <= most).then_some(Token::Number(part, count..=most));
    let name = |part, names: &[&'static str]| {
        Some(Token::Name(
            part,
            names
                .iter()
                .map(|&name| if count < 4 { &name[..3] } else { name })
                .collect(),
        ))
    };
    match letter {
        'y' | 'u' | 'Y' if count == 2 => number(Part::YearOfCentury, 2),
        'y' | 'u' | 'Y' => number(Part::Year, 4),
        'M' | 'L' if count > 2 => name(Part::Month, &MONTHS),
        'M' | 'L' => number(Part::Month, 2),
        'd' => number(Part::Day, 2),
        'D' => number(Part::DayOfYear, 3),
        'e' | 'c' if count < 3 => number(Part::WeekdayNumber, count),
        'E' | 'e' | 'c' => name(Part::Weekday, &WEEKDAYS),
        'a' => Some(Token::Name(Part::HalfOfDay, vec!["AM", "PM"])),
        'H' => number(Part::Hour, 2),
        'k' => number(Part::HourFromOne, 2),
        'h' | 'K' => number(Part::HourOfHalf, 2),
        'm' => number(Part::Minute, 2),
        's' => number(Part::Second, 2),
        'S' => number(Part::Fraction, count.min(9)),
        'n' => number(Part::Nanosecond, 9),
        'Z' | 'X' | 'x' | 'z' | 'V' | 'v' | 'O' => Some(Token::Zone),
        'p' => Some(Token::Padding),
        _ => None,
    }
}
