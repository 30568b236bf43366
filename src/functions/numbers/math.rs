//! Rounding and the `math:` functions. A value that is not a number, or has no finite result, sets
//! nothing.

use crate::column::{Column, Number};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::columns::number_at;
use crate::functions::distinct_rows::DistinctRows;
use crate::functions::mapping::{assigning, converting};
use crate::functions::{Function, Param};
use crate::lang::Error;

const FIELD: Param = Param::required("field", "The field that holds the number.").unnamed();

pub const ROUND: Function = Function {
    name: "round",
    summary: "Rounds to a whole number.",
    params: &[
        FIELD,
        Param::default("how", "round", "`round` (halves go up), `floor` or `ceil`."),
        Param::IN_PLACE,
    ],
    example: "seconds := ms / 1000 | round(seconds, as=whole)",
    plan: plan_round,
};

fn plan_round(args: &Args) -> Result<Operation, Error> {
    let roundings: [(&str, Rounding); 3] = [
        ("round", round_half_up),
        ("floor", f64::floor),
        ("ceil", f64::ceil),
    ];
    rounding(args, args.get("how").choice(&roundings)?)
}

type Rounding = fn(f64) -> f64;

fn round_half_up(value: f64) -> f64 {
    if value - value.floor() < 0.5 {
        value.floor()
    } else {
        value.ceil()
    }
}

pub const ABS: Function = Function {
    name: "math:abs",
    summary: "The absolute value.",
    params: &[FIELD, Param::output("_abs")],
    example: "gap := ms - 500 | math:abs(gap)",
    plan: |args| unary(args, absolute),
};

fn absolute(number: Number) -> Number {
    match number.to_i64().and_then(i64::checked_abs) {
        Some(exact) => exact.into(),
        None => number.to_f64().abs().into(),
    }
}

pub const CEIL: Function = Function {
    name: "math:ceil",
    summary: "Rounds up to a whole number.",
    params: &[FIELD, Param::output("_ceil")],
    example: "tenths := ms / 100 | math:ceil(tenths)",
    plan: |args| rounding(args, f64::ceil),
};

pub const FLOOR: Function = Function {
    name: "math:floor",
    summary: "Rounds down to a whole number.",
    params: &[FIELD, Param::output("_floor")],
    example: "class := status / 100 | math:floor(class)",
    plan: |args| rounding(args, f64::floor),
};

pub const SQRT: Function = Function {
    name: "math:sqrt",
    summary: "The square root. A negative number sets nothing.",
    params: &[FIELD, Param::output("_sqrt")],
    example: "math:sqrt(ms)",
    plan: |args| real(args, f64::sqrt),
};

pub const EXP: Function = Function {
    name: "math:exp",
    summary: "Raises e to a power. A result that overflows sets nothing.",
    params: &[FIELD, Param::output("_exp")],
    example: "seconds := ms / 1000 | math:exp(seconds)",
    plan: |args| real(args, f64::exp),
};

pub const LOG: Function = Function {
    name: "math:log",
    summary: "The natural logarithm. Zero or less sets nothing.",
    params: &[FIELD, Param::output("_log")],
    example: "math:log(ms)",
    plan: |args| real(args, f64::ln),
};

pub const LOG2: Function = Function {
    name: "math:log2",
    summary: "The logarithm to base 2. Zero or less sets nothing.",
    params: &[FIELD, Param::output("_log2")],
    example: "math:log2(ms)",
    plan: |args| real(args, f64::log2),
};

pub const LOG10: Function = Function {
    name: "math:log10",
    summary: "The logarithm to base 10. Zero or less sets nothing.",
    params: &[FIELD, Param::output("_log10")],
    example: "math:log10(ms)",
    plan: |args| real(args, f64::log10),
};

pub const POW: Function = Function {
    name: "math:pow",
    summary: "Raises a number to a power. A result that is not a finite, real number sets nothing.",
    params: &[
        FIELD,
        Param::required("exponent", "A number, or a field that holds one."),
        Param::output("_pow"),
    ],
    example: "math:pow(ms, exponent=2)",
    plan: |args| binary(args, "exponent", power),
};

fn power(base: Number, exponent: Number) -> Option<Number> {
    if let Some(base) = base.to_i64()
        && let Some(exponent) = exponent.to_i64()
        && let Ok(exponent) = u32::try_from(exponent)
        && let Some(exact) = base.checked_pow(exponent)
    {
        return Some(exact.into());
    }
    Some(base.to_f64().powf(exponent.to_f64()).into())
}

pub const MOD: Function = Function {
    name: "math:mod",
    summary: "The remainder, with the divisor's sign. Both numbers are first rounded down, and \
              must fit in 64 bits.",
    params: &[
        FIELD,
        Param::required(
            "divisor",
            "A number, or a field that holds one. Zero sets nothing.",
        ),
        Param::output("_mod"),
    ],
    example: "math:mod(status, divisor=100)",
    plan: |args| binary(args, "divisor", modulo),
};

fn modulo(number: Number, divisor: Number) -> Option<Number> {
    let number = rounded(number, f64::floor).to_i64()?;
    let divisor = rounded(divisor, f64::floor).to_i64()?;
    let mut remainder = i128::from(number).checked_rem_euclid(divisor.into())? as i64;
    if divisor < 0 && remainder != 0 {
        remainder += divisor;
    }
    Some(remainder.into())
}

fn rounded(number: Number, how: Rounding) -> Number {
    if number.is_large() {
        number
    } else {
        how(number.to_f64()).into()
    }
}

fn rounding(args: &Args, how: Rounding) -> Result<Operation, Error> {
    unary(args, move |number| rounded(number, how))
}

fn real(args: &Args, function: fn(f64) -> f64) -> Result<Operation, Error> {
    unary(args, move |number| function(number.to_f64()).into())
}

fn unary(
    args: &Args,
    function: impl Fn(Number) -> Number + Send + Sync + 'static,
) -> Result<Operation, Error> {
    converting(args, move |column, distinct, _| {
        Ok(distinct.numbers(|row| Some(function(number_at(column, row)))))
    })
}

/// Plans a function of `field` and of the parameter `second`, which is a number or names a field.
fn binary(
    args: &Args,
    second: &str,
    function: fn(Number, Number) -> Option<Number>,
) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let text = args.get(second).setting()?.to_owned();
    let is_field = Number::parse(text.as_bytes()).is_none();
    let second_field = is_field.then(|| args.planner.input(&text));
    assigning(args, move |batch, _| {
        let second = match &second_field {
            Some(field) => batch.column(field),
            None => Column::constant(&text, batch.len()),
        };
        let operands = [batch.column(&field), second];
        Ok(DistinctRows::of_all(&operands, batch.len()).numbers(|row| {
            let first = number_at(&operands[0], row);
            let second = number_at(&operands[1], row);
            if first.is_none() || second.is_none() {
                return None;
            }
            function(first, second)
        }))
    })
}
