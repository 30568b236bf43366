//! Compiles a pattern of Java's `DateTimeFormatter` into tokens.

use std::ops::RangeInclusive;

use crate::text::time::{MONTHS, WEEKDAYS};

const MAX_OPTIONAL_NESTING: usize = 16;

#[derive(Debug, thiserror::Error)]
pub enum PatternError {
    #[error("the format's `[` are nested more than {MAX_OPTIONAL_NESTING} deep")]
    NestedTooDeep,
    #[error("the format has a `]` that closes nothing")]
    UnmatchedBracket,
    #[error("the format has a `'` that is not closed")]
    UnclosedQuote,
    #[error("the format has an unknown part, `{0}`")]
    UnknownPart(String),
}

pub enum TimeToken {
    Literal(String),
    /// A number, with the counts of digits that it may have.
    Number(TimePart, RangeInclusive<usize>),
    Name(TimePart, Vec<&'static str>),
    Zone,
    /// Any number of spaces.
    Padding,
    Optional(Vec<TimeToken>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TimePart {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    /// The day's name, numbered from 1 for Monday.
    Weekday,
    /// The day's number. It is ignored, as which day is the first depends on the writer's locale.
    WeekdayNumber,
    /// AM as 1, or PM as 2.
    HalfOfDay,
    Hour,
    HourFromOne,
    HourOfHalf,
    Minute,
    Second,
    Fraction,
    Nanosecond,
}

/// Reads to the end of `pattern`, or of the optional section that it is in.
pub fn tokenize(mut pattern: &str) -> Result<Vec<TimeToken>, PatternError> {
    take_section(&mut pattern, 0)
}

/// Reads to the end of `pattern`, or of the optional section that it is in.
fn take_section(pattern: &mut &str, depth: usize) -> Result<Vec<TimeToken>, PatternError> {
    let mut tokens = Vec::new();
    while let Some(first) = pattern.chars().next() {
        let length = if first.is_ascii_alphabetic() {
            pattern.chars().take_while(|&next| next == first).count()
        } else {
            first.len_utf8()
        };
        let (run, rest) = pattern.split_at(length);
        *pattern = rest;
        tokens.push(match first {
            '[' if depth == MAX_OPTIONAL_NESTING => return Err(PatternError::NestedTooDeep),
            '[' => TimeToken::Optional(take_section(pattern, depth + 1)?),
            ']' if depth == 0 => return Err(PatternError::UnmatchedBracket),
            ']' => break,
            '\'' => TimeToken::Literal(quoted(pattern)?),
            'a'..='z' | 'A'..='Z' => {
                letter(first, length).ok_or_else(|| PatternError::UnknownPart(run.to_owned()))?
            }
            _ => TimeToken::Literal(run.to_owned()),
        });
    }
    Ok(tokens)
}

/// Reads up to the closing quote. Two quotes stand for one, inside quotes or out.
fn quoted(pattern: &mut &str) -> Result<String, PatternError> {
    let mut text = String::new();
    loop {
        let (inside, rest) = pattern
            .split_once('\'')
            .ok_or(PatternError::UnclosedQuote)?;
        text.push_str(inside);
        *pattern = rest;
        let Some(after_pair) = rest.strip_prefix('\'') else {
            break;
        };
        *pattern = after_pair;
        text.push('\'');
    }
    if text.is_empty() {
        text.push('\'');
    }
    Ok(text)
}

/// Returns the meaning of `count` of one letter in a row.
fn letter(letter: char, count: usize) -> Option<TimeToken> {
    let number = |part, max_digits| {
        if count > max_digits {
            return None;
        }
        Some(TimeToken::Number(part, count..=max_digits))
    };
    let name = |part, names: &[&'static str]| {
        let spellings = names
            .iter()
            .map(|&name| if count < 4 { &name[..3] } else { name });
        Some(TimeToken::Name(part, spellings.collect()))
    };
    match letter {
        'y' | 'u' | 'Y' if count == 2 => number(TimePart::YearOfCentury, 2),
        'y' | 'u' | 'Y' => number(TimePart::Year, 4),
        'M' | 'L' if count > 2 => name(TimePart::Month, &MONTHS),
        'M' | 'L' => number(TimePart::Month, 2),
        'd' => number(TimePart::Day, 2),
        'D' => number(TimePart::DayOfYear, 3),
        'e' | 'c' if count < 3 => number(TimePart::WeekdayNumber, count),
        'E' | 'e' | 'c' => name(TimePart::Weekday, &WEEKDAYS),
        'a' => Some(TimeToken::Name(TimePart::HalfOfDay, vec!["AM", "PM"])),
        'H' => number(TimePart::Hour, 2),
        'k' => number(TimePart::HourFromOne, 2),
        'h' | 'K' => number(TimePart::HourOfHalf, 2),
        'm' => number(TimePart::Minute, 2),
        's' => number(TimePart::Second, 2),
        'S' => number(TimePart::Fraction, count.min(9)),
        'n' => number(TimePart::Nanosecond, 9),
        'Z' | 'X' | 'x' | 'z' | 'V' | 'v' | 'O' => Some(TimeToken::Zone),
        'p' => Some(TimeToken::Padding),
        _ => None,
    }
}
