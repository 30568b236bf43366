//! Sums, means and extremes. Each skips events whose field is missing or not a number.

use super::{Function, Param};
use crate::engine::aggregate::{Fold, Folding};
use crate::engine::args::Args;
use crate::engine::operation::Operation;
use crate::lang::Error;
use crate::store::Number;

const FIELD: Param = Param::required("field", "The field to read.").unnamed();
const TYPE: Param = Param::optional("type", "Accepted for LogScale's sake; values are always compared as numbers.");

pub const SUM: Function = Function {
    name: "sum",
    summary: "Adds up a field. Gives 0 where there are no numbers.",
    params: &[FIELD, Param::output("_sum")],
    example: "sum(ms)",
    plan: |args| plan(args, Sum::default()),
};

pub const AVG: Function = Function {
    name: "avg",
    summary: "The mean of a field.",
    params: &[FIELD, Param::output("_avg")],
    example: "avg(ms)",
    plan: |args| plan(args, Mean::default()),
};

pub const MIN: Function = Function {
    name: "min",
    summary: "The smallest number in a field.",
    params: &[FIELD, Param::output("_min"), TYPE],
    example: "min(ms)",
    plan: |args| plan(args, Extreme::<false>(Number::NONE)),
};

pub const MAX: Function = Function {
    name: "max",
    summary: "The largest number in a field.",
    params: &[FIELD, Param::output("_max"), TYPE],
    example: "max(ms)",
    plan: |args| plan(args, Extreme::<true>(Number::NONE)),
};

fn plan(args: &Args, empty: impl Fold) -> Result<Operation, Error> {
    Ok(Operation::aggregate(Folding::new(args.get("field").field()?, vec![args.get("as").target()?], empty)))
}

/// Carries what each addition rounds off. That makes it exact for 64-bit integers, and for decimals until the total is
/// about 2^53 times the smallest of them, so the order of the events does not show in the result.
#[derive(Clone, Copy, Default)]
struct Sum {
    total: f64,
    rounded_off: f64,
}

impl Sum {
    #[inline]
    fn add_parts(&mut self, value: f64, rest: f64) {
        let total = self.total + value;
        let taken = total - self.total;
        self.rounded_off += (self.total - (total - taken)) + (value - taken) + rest;
        self.total = total;
    }

    fn value(self) -> Number {
        let nearest = Number::from(self.total + self.rounded_off);
        let exact =
            (self.total as i128).checked_add(self.rounded_off.round() as i128).and_then(|sum| i64::try_from(sum).ok());
        exact.filter(|_| nearest.is_large()).map_or(nearest, Number::from)
    }
}

impl Fold for Sum {
    const ADDS_UP: bool = true;

    #[inline]
    fn add(&mut self, number: Number) {
        self.add_parts(number.to_f64(), number.rest());
    }

    fn merge(&mut self, other: &Self) {
        self.add_parts(other.total, other.rounded_off);
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        [self.value()]
    }
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: Sum,
    count: u64,
}

impl Fold for Mean {
    #[inline]
    fn add(&mut self, number: Number) {
        self.sum.add(number);
        self.count += 1;
    }

    fn merge(&mut self, other: &Self) {
        self.sum.merge(&other.sum);
        self.count += other.count;
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        [Number::from(self.sum.value().to_f64() / self.count as f64)]
    }
}

#[derive(Clone, Copy)]
struct Extreme<const LARGEST: bool>(Number);

impl<const LARGEST: bool> Fold for Extreme<LARGEST> {
    #[inline]
    fn add(&mut self, number: Number) {
        if self.0.is_none() || if LARGEST { number > self.0 } else { number < self.0 } {
            self.0 = number;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.add(other.0);
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        [self.0]
    }
}
