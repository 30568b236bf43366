//! A format of times, as `parseTimestamp()` and a source's `timestamp` take it.

use std::fmt;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use super::java_pattern::JavaPattern;
use super::written::{YearRule, place};
use crate::column::Number;
use crate::text::time::FoundTime;

pub(super) const ISO_8601: &str = "ISO 8601";
/// The names of epoch formats, with how many digits of nanoseconds lie below their unit.
const EPOCH_FORMATS: [(&str, usize); 7] = [
    ("seconds", 9),
    ("unixtime", 9),
    ("unixTimeSeconds", 9),
    ("millis", 6),
    ("milliseconds", 6),
    ("unixTimeMillis", 6),
    ("nanos", 0),
];
const NEAREST_YEAR: YearRule = YearRule {
    years_ahead: 1,
    days_ahead: 183,
};
/// How far into a line its time may start, and how long it may be.
const LINE_REACH: usize = 128;

pub struct TimeFormat {
    text: String,
    kind: Kind,
}

enum Kind {
    Epoch { nano_digits: usize },
    Pattern(JavaPattern),
}

impl TimeFormat {
    pub fn new(text: &str, ignores_case: bool) -> Result<Self, String> {
        let kind = match EPOCH_FORMATS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(text))
        {
            Some(&(_, nano_digits)) => Kind::Epoch { nano_digits },
            None if text == ISO_8601 => Kind::Pattern(JavaPattern::iso_8601(ignores_case)),
            None => Kind::Pattern(JavaPattern::new(text, ignores_case)?),
        };
        Ok(Self {
            text: text.to_owned(),
            kind,
        })
    }

    /// The time that `text` starts with, if that is all of it or `may_go_on`.
    pub(super) fn read(&self, text: &str, may_go_on: bool) -> Option<FoundTime> {
        match &self.kind {
            Kind::Pattern(pattern) => pattern.read(text, may_go_on).map(FoundTime::Written),
            Kind::Epoch { nano_digits } => {
                let end =
                    text.find(|next: char| may_go_on && !next.is_ascii_digit() && next != '.');
                let (number, rest) = text.split_at(end.unwrap_or(text.len()));
                if rest.starts_with(|next: char| next.is_ascii_alphanumeric()) {
                    return None;
                }
                epoch(number, *nano_digits).map(FoundTime::Epoch)
            }
        }
    }

    /// In epoch milliseconds. `zone`, else UTC, is for a time that names none; a missing year is
    /// the nearest.
    pub fn time_of(&self, value: &[u8], zone: Option<&TimeZone>, now: i64) -> Option<i64> {
        millis(self.read(str::from_utf8(value).ok()?, false)?, zone, now)
    }

    /// As [`Self::time_of`], for the first time that starts a word near the start of a line.
    pub fn time_near_start(&self, line: &[u8], zone: Option<&TimeZone>, now: i64) -> Option<i64> {
        let text = String::from_utf8_lossy(&line[..line.len().min(2 * LINE_REACH)]);
        let starts_word = |&at: &usize| match text.as_bytes()[..at] {
            [] => true,
            // The end of an address or a version is not a number of its own.
            [.., b'0'..=b'9', b'.'] => !matches!(self.kind, Kind::Epoch { .. }),
            [.., before] => !before.is_ascii_alphanumeric(),
        };
        let mut starts = (0..text.len().min(LINE_REACH)).filter(starts_word);
        starts.find_map(|at| millis(self.read(text.get(at..)?, true)?, zone, now))
    }
}

impl fmt::Debug for TimeFormat {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl PartialEq for TimeFormat {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

fn millis(found: FoundTime, zone: Option<&TimeZone>, now: i64) -> Option<i64> {
    let time = match found {
        FoundTime::Epoch(time) => time,
        FoundTime::Written(written) => place(
            &written,
            written.zone.as_ref().or(zone).unwrap_or(&TimeZone::UTC),
            now,
            NEAREST_YEAR,
        )?,
    };
    Some(time.as_millisecond())
}

/// Reads a plain decimal digit by digit, since a double cannot hold nanoseconds.
fn epoch(text: &str, nano_digits: usize) -> Option<Timestamp> {
    let number = Some(Number::parse(text.as_bytes())).filter(|number| !number.is_none())?;
    let plain = text.contains(['e', 'E']).then(|| number.to_string());
    let text = plain.as_deref().unwrap_or(text);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanos: i128 = format!("{whole}{fraction:0<nano_digits$.nano_digits$}")
        .parse()
        .ok()?;
    Timestamp::from_duration(SignedDuration::from_millis(
        nanos.div_euclid(1_000_000).try_into().ok()?,
    ))
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_in_a_line_is_not_the_start_of_something_longer() {
        let check = |format, line: &str, expected| {
            let format = TimeFormat::new(format, false).unwrap();
            assert_eq!(
                format.time_near_start(line.as_bytes(), None, 0),
                expected,
                "{line}"
            );
        };
        check(
            "seconds",
            "10.0.0.1 5xx 1709632801.5 ok",
            Some(1_709_632_801_500),
        );
        check(
            "yyyyMMdd",
            "order 2023010199 on 20240305",
            Some(1_709_596_800_000),
        );
        check(
            "yyyy-MM-dd HH:mm:ss.SSS",
            "2024-03-05 10:00:01.250999 ok",
            Some(1_709_632_801_250),
        );
        check(
            "yyyy-MM-dd HH:mm:ssXXX",
            "2024-03-05 12:00:01+02:00: ok",
            Some(1_709_632_801_000),
        );
        check(
            "yyyy-MM-dd HH:mm:ssXXX",
            "2024-03-05 12:00:01+02:99 ok",
            None,
        );
        check(
            "yyyy-MM-dd HH:mm:ss z",
            "2024-03-05 12:00:01 GMT+99 ok",
            None,
        );
    }
}
