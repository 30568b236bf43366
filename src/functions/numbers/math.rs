//! Rounding and the `math:` functions. A value that is not a number, or has no finite result, sets
//! nothing.

use crate::column::{Column, Number};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::functions::mapping::{Distinct, assigning, converting, number_at};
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
    plan: |args| {
        let half_up: fn(f64) -> f64 = |value| {
            if value - value.floor() < 0.5 {
                value.floor()
            } else {
                value.ceil()
            }
        };
        rounding(
            args,
            args.get("how").choice(&[
                ("round", half_up),
                ("floor", f64::floor),
                ("ceil", f64::ceil),
            ])?,
        )
    },
};

pub const ABS: Function = Function {
    name: "math:abs",
    summary: "The absolute value.",
    params: &[FIELD, Param::output("_abs")],
    example: "gap := ms - 500 | math:abs(gap)",
    plan: |args| {
        unary(args, |number| {
            number
                .to_i64()
                .and_then(i64::checked_abs)
                .map_or(number.to_f64().abs().into(), Number::from)
        })
    },
};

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
    plan: |args| {
        binary(args, "exponent", |base, exponent| {
            let exact = || {
                base.to_i64()?
                    .checked_pow(exponent.to_i64()?.try_into().ok()?)
            };
            Some(exact().map_or_else(
                || base.to_f64().powf(exponent.to_f64()).into(),
                Number::from,
            ))
        })
    },
};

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
    plan: |args| {
        binary(args, "divisor", |number, divisor| {
            let (number, divisor) = (
                rounded(number, f64::floor).to_i64()?,
                rounded(divisor, f64::floor).to_i64()?,
            );
            let rest = i128::from(number).checked_rem_euclid(divisor.into())? as i64;
            Some(Number::from(if divisor < 0 && rest != 0 {
                rest + divisor
            } else {
                rest
            }))
        })
    },
};

fn rounded(number: Number, how: fn(f64) -> f64) -> Number {
    if number.is_large() {
        number
    } else {
        how(number.to_f64()).into()
    }
}

fn rounding(args: &Args, how: fn(f64) -> f64) -> Result<Operation, Error> {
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

fn binary(
    args: &Args,
    second: &str,
    function: fn(Number, Number) -> Option<Number>,
) -> Result<Operation, Error> {
    let (field, second) = (args.get("field").field()?, args.get(second));
    let text = second.setting()?.to_owned();
    let second_field = Number::parse(text.as_bytes())
        .is_none()
        .then(|| args.planner.input(&text));
    assigning(args, move |batch, _| {
        let second = match &second_field {
            Some(field) => batch.column(field),
            None => Column::constant(&text, batch.len()),
        };
        let pair = [batch.column(&field), second];
        Ok(Distinct::of_all(&pair, batch.len()).numbers(|row| {
            let [first, second] = pair
                .each_ref()
                .map(|column| Some(number_at(column, row)).filter(|n| !n.is_none()));
            function(first?, second?)
        }))
    })
}
