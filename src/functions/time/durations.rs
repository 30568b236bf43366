//! Lengths of time.

use std::fmt::Write;

use super::clock::constant;
use crate::functions::mapping::{converting, number_at};
use crate::functions::{Function, Param};
use crate::lang;

/// In nanoseconds, the largest first.
const UNITS: [(&str, u128); 7] = [
    ("d", 86_400_000_000_000),
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1000),
    ("ns", 1),
];

pub const DURATION: Function = Function {
    name: "duration",
    summary: "A relative time, in milliseconds.",
    params: &[
        Param::required("duration", "Such as `5m` or `\"2 days\"`.").unnamed(),
        Param::output("_duration"),
    ],
    example: r#"test(@timestamp > now() - duration("5m"))"#,
    plan: |args| {
        let duration = args.get("duration");
        let ms = match lang::parse_duration(duration.setting()?) {
            None if !duration.is_unset() => Some(duration.duration()?),
            ms => ms,
        };
        constant(args, move |_| ms)
    },
};

pub const FORMAT_DURATION: Function = Function {
    name: "formatDuration",
    summary: "Writes an integer as a length of time, such as `2h3m4s5ms`. Days are the largest \
              unit, and units that are zero are left out. Any other value sets nothing.",
    params: &[
        Param::required("field", "The field that holds the integer.").unnamed(),
        Param::default(
            "from",
            "ms",
            "Its unit: `ns`, `us`, `ms`, `s`, `m`, `h` or `d`.",
        ),
        Param::default(
            "precision",
            "0",
            "How many of the largest units to keep. 0 keeps all.",
        ),
        Param::IN_PLACE,
    ],
    example: "age := now() - @timestamp | formatDuration(age, as=ago)",
    plan: |args| {
        let (from, from_nanos) = args.get("from").choice(&UNITS.map(|unit| (unit.0, unit)))?;
        let kept =
            Some(args.get("precision").count(0..=i32::MAX as usize)?).filter(|&kept| kept > 0);
        converting(args, move |column, distinct, context| {
            distinct.texts(context, |row, out| {
                let count = number_at(column, row).to_i64()?;
                if count == 0 {
                    return write!(out, "0{from}").ok();
                }
                out.extend((count < 0).then_some('-'));
                let mut left = u128::from(count.unsigned_abs()) * from_nanos;
                let counts = UNITS.iter().map(|&(name, nanos)| {
                    let count = left / nanos;
                    left %= nanos;
                    (count, name)
                });
                let mut shown = counts
                    .filter(|&(count, _)| count > 0)
                    .take(kept.unwrap_or(UNITS.len()));
                shown
                    .try_for_each(|(count, name)| write!(out, "{count}{name}"))
                    .ok()
            })
        })
    },
};
