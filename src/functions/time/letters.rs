//! `formatTime()`, and the letters of Java's `Formatter` that it shares with `format()`.

use std::fmt::Write;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Timestamp, ZonedDateTime};

use crate::functions::mapping::{converting, number_at};
use crate::functions::{Function, Param};

/// Larger numbers are read as milliseconds. As seconds this is the year 5138; as milliseconds,
/// 1973.
const MAX_AUTO_SECONDS: i64 = 100_000_000_000;

pub const FORMAT_TIME: Function = Function {
    name: "formatTime",
    summary: "Writes an epoch time as text. A value that is not an integer, or is past the year \
              9999, sets nothing.",
    params: &[
        Param::required(
            "format",
            "Text with Java's letters: `%Y %y %C` year, `%m %B %b %h` month, `%d %e %j` day, `%A \
             %a` weekday, `%H %I %k %l` hour, `%M` minute, `%S` second, `%L %N` fraction, `%p` am \
             or pm, `%z %Z` zone, `%s %Q` epoch seconds and milliseconds, and `%F %T %R %D %r %c` \
             for the usual combinations. Any other `%` is copied.",
        )
        .unnamed(),
        Param::required("as", "The field to write."),
        Param::default("field", "@timestamp", "The field that holds the time."),
        Param::default("timezone", "UTC", "The zone to show it in."),
        Param::optional("locale", "Has no effect: names are in English."),
        Param::default(
            "unit",
            "auto",
            "`seconds`, `milliseconds`, or `auto` for seconds up to 100,000,000,000.",
        ),
    ],
    example: r#"formatTime("%F %T", field=@timestamp, as=local, timezone="Europe/Oslo")"#,
    plan: |args| {
        let (parts, zone) = (
            template(args.get("format").text()?),
            args.get("timezone").time_zone()?,
        );
        let units = [
            ("auto", None),
            ("seconds", Some(true)),
            ("milliseconds", Some(false)),
        ];
        let in_seconds = args.get("unit").choice(&units)?;
        converting(args, move |column, distinct, context| {
            distinct.texts(context, |row, out| {
                let number = number_at(column, row).to_i64()?;
                let in_seconds =
                    in_seconds.unwrap_or((-MAX_AUTO_SECONDS..=MAX_AUTO_SECONDS).contains(&number));
                let time = if in_seconds {
                    Timestamp::from_second(number)
                } else {
                    Timestamp::from_millisecond(number)
                };
                let time = time.ok()?.to_zoned_datetime(zone.clone());
                let parts_of_time = BrokenDownTime::from(&time);
                parts.iter().try_for_each(|part| match part {
                    Some(pattern) => parts_of_time.format(pattern, &mut *out).ok(),
                    None => write!(out, "{}", time.timestamp().as_millisecond()).ok(),
                })
            })
        })
    },
};

/// The patterns for `strftime` that make up `format`, with `None` for each `%Q`, which it lacks.
fn template(format: &str) -> Vec<Option<String>> {
    let (mut parts, mut pattern, mut characters) =
        (Vec::new(), String::new(), format.chars().peekable());
    while let Some(character) = characters.next() {
        match characters
            .next_if(|&letter| character == '%' && (is_known(letter) || "%n".contains(letter)))
        {
            Some('Q') => parts.extend([Some(std::mem::take(&mut pattern)), None]),
            Some('n') => pattern.push('\n'),
            Some(letter) if let Some(translated) = strftime(letter) => pattern.push_str(translated),
            _ if character == '%' => pattern.push_str("%%"),
            _ => pattern.push(character),
        }
    }
    parts.push(Some(pattern));
    parts
}

fn strftime(letter: char) -> Option<&'static str> {
    const SAME: &str = "%Y%y%m%B%b%h%d%j%A%a%H%I%M%S%z%Z%s%F%T%R";
    Some(match letter {
        'C' => "%02C",
        'e' => "%-d",
        'k' => "%-H",
        'l' => "%-I",
        'L' => "%3f",
        'N' => "%9f",
        'p' => "%P",
        'D' => "%m/%d/%y",
        'r' => "%I:%M:%S %p",
        'c' => "%a %b %d %T %Z %Y",
        _ => SAME
            .find(letter)
            .filter(|_| letter != '%')
            .map(|at| &SAME[at - 1..=at])?,
    })
}

pub fn is_known(letter: char) -> bool {
    letter == 'Q' || strftime(letter).is_some()
}

/// For a letter that [is known](is_known).
pub fn write(letter: char, time: &ZonedDateTime, out: &mut String) {
    _ = match strftime(letter) {
        Some(pattern) => write!(out, "{}", time.strftime(pattern)),
        None => write!(out, "{}", time.timestamp().as_millisecond()),
    };
}
