//! Numbers with units.

use std::fmt::Write;

use crate::engine::args::{Arg, Args};
use crate::engine::functions::mapping::text_to_text;
use crate::engine::functions::{Function, Param};
use crate::engine::operation::Operation;
use crate::lang::{self, Error};
use crate::store::Number;

pub const CONVERT: Function = Function {
    name: "unit:convert",
    summary: "Applies a unit's metric or binary prefix and strips the unit: `3 MB` is 3000000, `2 KiB` is 2048 and \
              `250 ms` is 0.25. A rate, such as `/min`, becomes per second. Any other value sets nothing.",
    params: &[
        Param::required("field", "The field that holds the value.").unnamed(),
        Param::optional("from", "The unit of a value that has none."),
        Param::optional("to", "The unit of the result, such as `M` or `KiB`."),
        Param::optional("unit", "The base unit, for one that starts like a prefix, such as `hits`."),
        Param::default("binary", "false", "With `true`, `k`, `M`, `G` and so on are powers of 1024."),
        Param::default("keepUnit", "false", "With `true`, the result's unit follows it, after a space."),
        Param::IN_PLACE,
    ],
    example: "unit:convert(ms, from=ms, as=seconds)",
    plan: plan_convert,
};

/// Powers of 1000, or of 1024 when followed by `i`.
const LARGE_PREFIXES: &str = "KMGTPEZY";
/// With their powers of ten.
const OTHER_PREFIXES: [(&str, i32); 14] = [
    ("da", 1),
    ("h", 2),
    ("d", -1),
    ("c", -2),
    ("m", -3),
    ("u", -6),
    ("\u{b5}", -6),
    ("\u{3bc}", -6),
    ("n", -9),
    ("p", -12),
    ("f", -15),
    ("a", -18),
    ("z", -21),
    ("y", -24),
];

/// Such as `MB`, `Ki`, `ms` or `hits/min`.
#[derive(Clone, Copy, Debug)]
pub struct Unit<'a> {
    prefix: &'a str,
    base: &'a str,
    /// The prefix's powers of ten and of two.
    tens: i32,
    twos: i32,
    /// For a rate, the length of the period that it is per.
    period_ms: Option<i64>,
}

impl<'a> Unit<'a> {
    /// `base`, where known, is not searched for a prefix. `None` if the period is not a unit of time.
    pub fn parse(text: &'a str, base: Option<&str>, binary: bool) -> Option<Self> {
        let (text, period_ms) = match text.split_once('/') {
            Some((text, period)) => (text.trim(), Some(lang::parse_duration(&format!("1 {period}"))?)),
            None => (text.trim(), None),
        };
        let head = base.and_then(|base| text.strip_suffix(base)).unwrap_or(text);
        let power = head.chars().next().and_then(|first| LARGE_PREFIXES.find(if first == 'k' { 'K' } else { first }));
        let (length, tens, twos) = match power.map(|power| power as i32 + 1) {
            Some(power) if head[1..].starts_with('i') => (2, 0, 10 * power),
            Some(power) if binary => (1, 0, 10 * power),
            Some(power) => (1, 3 * power, 0),
            None => {
                let other = OTHER_PREFIXES.iter().find(|(prefix, _)| head.starts_with(prefix));
                other.map_or((0, 0, 0), |&(prefix, tens)| (prefix.len(), tens, 0))
            }
        };
        Some(Self { prefix: &text[..length], base: text[length..].trim_start(), tens, twos, period_ms })
    }

    pub fn per(self, period_ms: i64) -> Self {
        Self { period_ms: Some(period_ms), ..self }
    }

    /// `value` of this unit, in `other`. A unit that is not a rate counts as per second.
    pub fn convert(self, value: f64, other: Unit) -> f64 {
        let [from, to] = [self.period_ms, other.period_ms].map(|period| period.unwrap_or(1000) as f64);
        let (value, divisor) = if from == to { (value, 1.0) } else { (value * to, from) };
        // Moving the decimal point is exact, where multiplying 234.567 by 1000 is not.
        let value = match self.tens - other.tens {
            0 => value,
            tens => format!("{value}e{tens}").parse().unwrap_or(f64::NAN),
        };
        value * 2_f64.powi(self.twos - other.twos) / divisor
    }
}

fn plan_convert(args: &Args) -> Result<Operation, Error> {
    let base = args.chosen("unit").map(Arg::setting).transpose()?.map(str::to_owned);
    let (binary, keeps_unit) = (args.get("binary").flag()?, args.get("keepUnit").flag()?);
    let unit = |name| match args.chosen(name) {
        Some(unit) if Unit::parse(unit.setting()?, None, binary).is_none() => {
            Err(unit.error("expected a unit of time after `/`").with_help("for example `MB/s` or `k/min`"))
        }
        unit => Ok(unit.map_or(Ok(""), Arg::setting)?.to_owned()),
    };
    let (from, to) = (unit("from")?, unit("to")?);
    text_to_text(args, move |text, out| {
        let (number, written) = split_number(text.trim())?;
        let unit = Unit::parse(if written.is_empty() { &from } else { written }, base.as_deref(), binary)?;
        if !written.is_empty() && base.as_ref().is_some_and(|base| base != unit.base) {
            return None;
        }
        let wanted = Unit::parse(&to, base.as_deref(), binary)?;
        let result = Some(Number::from(unit.convert(number, wanted))).filter(|result| !result.is_none())?;
        write!(out, "{result}").ok()?;
        if keeps_unit {
            let period = to.find('/').map_or(unit.period_ms.map_or("", |_| "/s"), |slash| &to[slash..]);
            let base = if wanted.base.is_empty() { unit.base } else { wanted.base };
            out.extend([" ", wanted.prefix, base, period]);
            out.truncate(out.trim_end().len());
        }
        Some(())
    })
}

/// The number that `text` starts with, and the rest.
fn split_number(text: &str) -> Option<(f64, &str)> {
    let run = text.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
    // The `E` of `2EB` is a prefix, not an exponent.
    let (number, unit) = text.split_at(text[..run].trim_end_matches(['e', 'E']).len());
    Some((number.parse().ok()?, unit.trim_start()))
}
