//! `unit:convert()`.

use std::fmt::Write;

use super::unit::{Spellings, Unit};
use crate::column::Number;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::text_to_text;
use crate::functions::{Function, Param};
use crate::lang::Error;

pub const CONVERT: Function = Function {
    name: "unit:convert",
    summary: "Applies a unit's metric or binary prefix and strips the unit: `3 MB` is 3000000 and \
              `2 KiB` is 2048. A length of time becomes seconds, so `250 ms` is 0.25 and `1m30s` \
              is 90, and a rate, such as `/min`, becomes per second. It knows units of time, `B`, \
              `bytes`, `b`, `bits`, `bps`, `Hz`, `W`, `V`, `J` and `%`. A bare `m` is minutes if \
              `from`, `to` or `unit` is a unit of time, and thousandths if it is another unit. \
              Any other value sets nothing.",
    params: &[
        Param::required("field", "The field that holds the value.").unnamed(),
        Param::optional("from", "The unit of a value that has none."),
        Param::optional("to", "The unit of the result, such as `M`, `KiB` or `ms`."),
        Param::optional(
            "unit",
            "The base unit, such as `hits`. A value in another sets nothing.",
        ),
        Param::default(
            "binary",
            "false",
            "With `true`, `k`, `M`, `G` and so on are powers of 1024.",
        ),
        Param::default(
            "keepUnit",
            "false",
            "With `true`, the result's unit follows it, after a space.",
        ),
        Param::IN_PLACE,
    ],
    example: "unit:convert(ms, from=ms, as=seconds)",
    plan,
};

/// A unit that is not a rate counts as per second.
const SECOND_MS: i64 = 1000;

fn plan(args: &Args) -> Result<Operation, Error> {
    let setting = |name| args.chosen(name).map_or(Ok(""), Arg::setting);
    let from_text = setting("from")?;
    let to_text = setting("to")?;
    let binary = args.get("binary").flag()?;
    let spellings = match setting("unit")? {
        "" => Spellings::for_pair(from_text, to_text, binary),
        base => Spellings::of_base(base, binary),
    };
    let (from, to) = spellings.read_pair(from_text, to_text).map_err(|reason| {
        args.error(reason).with_help(
            "for example `from=\"kB/min\", to=\"MB/s\"`; `unit=` names any other base unit",
        )
    })?;
    let keeps_unit = args.get("keepUnit").flag()?;
    let to_period = to_text.find('/').map(|slash| to_text[slash..].to_owned());

    text_to_text(args, move |text, out| {
        let (number, written) = read(text.trim(), &spellings)?;
        let unit = written.as_ref().unwrap_or(&from);
        write!(out, "{}", unit.convert(number, &to, SECOND_MS)?).ok()?;
        if keeps_unit {
            let period = match &to_period {
                Some(period) => period,
                None if unit.is_rate() && !to.is_rate() => "/s",
                None => "",
            };
            out.extend([" ", &unit.name_as(&to), period]);
            out.truncate(out.trim_end().len());
        }
        Some(())
    })
}

/// The number, and its unit if it has one. `None` unless that is all of `text`.
fn read(text: &str, spellings: &Spellings) -> Option<(Number, Option<Unit>)> {
    let (number, unit) = split_number(text);
    let number = Number::parse(number.as_bytes());
    if number.is_none() {
        return None;
    }
    if unit.is_empty() {
        return Some((number, None));
    }
    if let Some(unit) = spellings.read(unit) {
        return Some((number, Some(unit)));
    }
    Some((nanoseconds(text)?.into(), Some(spellings.read("ns")?)))
}

/// The number that `text` starts with, and the rest.
fn split_number(text: &str) -> (&str, &str) {
    let run = text
        .bytes()
        .take_while(|byte| b"0123456789+-.eE".contains(byte))
        .count();
    // The `E` of `2EB` is a prefix, not an exponent.
    let (number, unit) = text.split_at(text[..run].trim_end_matches(['e', 'E']).len());
    (number, unit.trim_start())
}

/// A length of time in several units, each smaller than the one before, such as `1h2m3.5s` or
/// `2 days 4 hours`.
fn nanoseconds(text: &str) -> Option<f64> {
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    let mut total = 0.0;
    let mut larger = f64::INFINITY;
    let mut parts = 0;
    while !rest.is_empty() {
        let (count, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, after) = after.split_at(
            after
                .find(|c: char| c.is_ascii_digit())
                .unwrap_or(after.len()),
        );
        let unit = Unit::of_time(unit.trim())?;
        let size = unit.in_nanoseconds(1.0);
        if size >= larger {
            return None;
        }
        total += unit.in_nanoseconds(count.parse().ok()?);
        larger = size;
        parts += 1;
        rest = after;
    }
    (parts > 1).then_some(sign * total)
}
