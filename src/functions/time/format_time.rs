//! `formatTime()`, and the letters of Java's `Formatter` that it shares with `format()`.

use std::fmt::Write;

use jiff::fmt::strtime::BrokenDownTime;
use jiff::{Timestamp, ZonedDateTime};

use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::number_at;
use crate::functions::mapping::converting;
use crate::functions::{Function, Param};
use crate::lang::Error;

/// The largest number that is read as seconds. As seconds it is in the year 5138, and as
/// milliseconds in 1973.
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
    plan: plan_format_time,
};

fn plan_format_time(args: &Args) -> Result<Operation, Error> {
    let parts = template(args.get("format").text()?);
    let zone = args.get("timezone").time_zone()?;
    let units = [
        ("auto", EpochUnit::Auto),
        ("seconds", EpochUnit::Seconds),
        ("milliseconds", EpochUnit::Milliseconds),
    ];
    let unit = args.get("unit").choice(&units)?;
    converting(args, move |column, distinct, context| {
        distinct.texts(context, |row, out| {
            let instant = unit.instant(number_at(column, row).to_i64()?)?;
            let time = instant.to_zoned_datetime(zone.clone());
            let broken_down = BrokenDownTime::from(&time);
            for part in &parts {
                match part {
                    FormatPart::Strftime(pattern) => broken_down.format(pattern, &mut *out).ok()?,
                    FormatPart::EpochMillis => write!(out, "{}", instant.as_millisecond()).ok()?,
                }
            }
            Some(())
        })
    })
}

#[derive(Clone, Copy)]
enum EpochUnit {
    Auto,
    Seconds,
    Milliseconds,
}

impl EpochUnit {
    fn instant(self, number: i64) -> Option<Timestamp> {
        let is_small = (-MAX_AUTO_SECONDS..=MAX_AUTO_SECONDS).contains(&number);
        match self {
            Self::Seconds => Timestamp::from_second(number).ok(),
            Self::Auto if is_small => Timestamp::from_second(number).ok(),
            Self::Auto | Self::Milliseconds => Timestamp::from_millisecond(number).ok(),
        }
    }
}

enum FormatPart {
    Strftime(String),
    /// `%Q`, which `strftime` lacks.
    EpochMillis,
}

/// Translates a format with Java's letters into patterns for `strftime`.
fn template(format: &str) -> Vec<FormatPart> {
    let mut parts = Vec::new();
    let mut pattern = String::new();
    let mut characters = format.chars().peekable();
    while let Some(character) = characters.next() {
        if character != '%' {
            pattern.push(character);
            continue;
        }
        match characters.next_if(|&letter| is_known(letter) || "%n".contains(letter)) {
            Some('Q') => {
                parts.push(FormatPart::Strftime(std::mem::take(&mut pattern)));
                parts.push(FormatPart::EpochMillis);
            }
            Some('n') => pattern.push('\n'),
            letter => pattern.push_str(letter.and_then(strftime).unwrap_or("%%")),
        }
    }
    parts.push(FormatPart::Strftime(pattern));
    parts
}

/// Returns the pattern for `strftime` that means what one of Java's letters does.
fn strftime(letter: char) -> Option<&'static str> {
    const SAME_IN_BOTH: [&str; 20] = [
        "%Y", "%y", "%m", "%B", "%b", "%h", "%d", "%j", "%A", "%a", "%H", "%I", "%M", "%S", "%z",
        "%Z", "%s", "%F", "%T", "%R",
    ];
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
        _ => SAME_IN_BOTH
            .into_iter()
            .find(|same| same.ends_with(letter))?,
    })
}

pub fn is_known(letter: char) -> bool {
    letter == 'Q' || strftime(letter).is_some()
}

/// Writes the part of `time` that a [known](is_known) letter stands for.
pub fn write(letter: char, time: &ZonedDateTime, out: &mut String) {
    _ = match strftime(letter) {
        Some(pattern) => write!(out, "{}", time.strftime(pattern)),
        None => write!(out, "{}", time.timestamp().as_millisecond()),
    };
}
