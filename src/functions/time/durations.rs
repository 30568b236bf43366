//! Lengths of time.

use std::fmt::Write;

use super::clock::assigning_constant;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::number_at;
use crate::functions::mapping::converting;
use crate::functions::{Function, Param};
use crate::lang;
use crate::lang::Error;

#[derive(Clone, Copy)]
struct TimeUnit {
    name: &'static str,
    nanos: u128,
}

const fn unit(name: &'static str, nanos: u128) -> TimeUnit {
    TimeUnit { name, nanos }
}

/// The units of `formatDuration()`, the largest first.
const UNITS: [TimeUnit; 7] = [
    unit("d", 86_400_000_000_000),
    unit("h", 3_600_000_000_000),
    unit("m", 60_000_000_000),
    unit("s", 1_000_000_000),
    unit("ms", 1_000_000),
    unit("us", 1000),
    unit("ns", 1),
];

pub const DURATION: Function = Function {
    name: "duration",
    summary: "A relative time, in milliseconds.",
    params: &[
        Param::required("duration", "Such as `5m` or `\"2 days\"`.").unnamed(),
        Param::output("_duration"),
    ],
    example: r#"test(@timestamp > now() - duration("5m"))"#,
    plan: plan_duration,
};

fn plan_duration(args: &Args) -> Result<Operation, Error> {
    let duration = args.get("duration");
    let millis = match lang::parse_duration(duration.setting()?) {
        Some(millis) => Some(millis),
        None if duration.is_unset() => None,
        // This gives the usual error for a length of time.
        None => Some(duration.duration()?),
    };
    assigning_constant(args, move |_| millis)
}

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
    plan: plan_format_duration,
};

fn plan_format_duration(args: &Args) -> Result<Operation, Error> {
    let from = args
        .get("from")
        .choice(&UNITS.map(|unit| (unit.name, unit)))?;
    let max_units = match args.get("precision").count(0..=i32::MAX as usize)? {
        0 => UNITS.len(),
        precision => precision,
    };
    converting(args, move |column, distinct, context| {
        distinct.texts(context, |row, out| {
            let count = number_at(column, row).to_i64()?;
            write_duration(count, from, max_units, out).ok()
        })
    })
}

fn write_duration(
    count: i64,
    from: TimeUnit,
    max_units: usize,
    out: &mut String,
) -> std::fmt::Result {
    if count == 0 {
        return write!(out, "0{}", from.name);
    }
    if count < 0 {
        out.push('-');
    }
    let mut nanos_left = u128::from(count.unsigned_abs()) * from.nanos;
    let mut units_written = 0;
    for unit in UNITS {
        if nanos_left >= unit.nanos && units_written < max_units {
            write!(out, "{}{}", nanos_left / unit.nanos, unit.name)?;
            nanos_left %= unit.nanos;
            units_written += 1;
        }
    }
    Ok(())
}
