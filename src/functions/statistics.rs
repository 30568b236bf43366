//! Sums, means, extremes and spreads. Each skips events whose field is missing or not a number.

use super::{Function, Param};
use crate::column::{Name, Number};
use crate::engine::aggregate::{Aggregate, Fold, Folding};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::lang::Error;

const TYPE: Param = Param::optional(
    "type",
    "Accepted for LogScale's sake; values are always compared as numbers.",
);

pub const SUM: Function = Function {
    name: "sum",
    summary: "Adds up a field. Gives 0 where there are no numbers.",
    params: &[Param::FIELD, Param::output("_sum")],
    example: "sum(ms)",
    plan: plan_sum,
};

pub const AVG: Function = Function {
    name: "avg",
    summary: "The mean of a field.",
    params: &[Param::FIELD, Param::output("_avg")],
    example: "avg(ms)",
    plan: |args| plan(args, Mean::default()),
};

pub const MIN: Function = Function {
    name: "min",
    summary: "The smallest number in a field.",
    params: &[Param::FIELD, Param::output("_min"), TYPE],
    example: "min(ms)",
    plan: |args| plan(args, Extreme::<false>(Number::NONE)),
};

pub const MAX: Function = Function {
    name: "max",
    summary: "The largest number in a field.",
    params: &[Param::FIELD, Param::output("_max"), TYPE],
    example: "max(ms)",
    plan: |args| plan(args, Extreme::<true>(Number::NONE)),
};

pub const RANGE: Function = Function {
    name: "range",
    summary: "The largest number in a field less the smallest.",
    params: &[Param::FIELD, Param::output("_range")],
    example: "range(ms)",
    plan: |args| plan(args, Extent::EMPTY),
};

pub const STD_DEV: Function = Function {
    name: "stdDev",
    summary: "The standard deviation of a field, taking its numbers as the whole population.",
    params: &[Param::FIELD, Param::output("_stddev")],
    example: "stdDev(ms)",
    plan: |args| {
        plan(
            args,
            Deviation {
                mean: Mean::default(),
                squares: Sum::default(),
                extent: Extent::EMPTY,
            },
        )
    },
};

pub(super) fn summing(field: Name, output: Name) -> Box<dyn Aggregate> {
    Box::new(Folding::new(field, vec![output], Sum::default()))
}

pub(super) fn largest(field: Name, output: Name) -> Box<dyn Aggregate> {
    Box::new(Folding::new(
        field,
        vec![output],
        Extreme::<true>(Number::NONE),
    ))
}

fn plan(args: &Args, empty: impl Fold) -> Result<Operation, Error> {
    let field = args.planner.numeric(args.get("field").field()?);
    Ok(Operation::aggregate(Folding::new(
        field,
        vec![args.get("as").output()?],
        empty,
    )))
}

fn plan_sum(args: &Args) -> Result<Operation, Error> {
    let sum = plan(args, Sum::default())?;
    if !args.planner.feeds_counters() {
        return Ok(sum);
    }
    let field = args.get("field").field()?;
    let drop_negative_values = Operation::transform(move |batch, context| {
        let is_negative = batch
            .column(&field)
            .test_numbers(|number| number.is_less(Number::from(0.0)));
        if is_negative.contains(&true) {
            let before = batch.len();
            batch.retain(&Vec::from_iter(
                is_negative.into_iter().map(|is_negative| !is_negative),
            ));
            context.note_negative_values((before - batch.len()) as u64);
        }
        Ok(())
    });
    Ok(Operation::chain([drop_negative_values, sum]))
}

/// Carries what each addition rounds off. That makes it exact for 64-bit integers, and for decimals
/// until the total is about 2^53 times the smallest of them, so the order of the events does not
/// show in the result.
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

    #[inline]
    fn add_product(&mut self, left: f64, right: f64) {
        let product = left * right;
        self.add_parts(product, left.mul_add(right, -product));
    }

    fn value(self) -> Number {
        let nearest = Number::from(self.total + self.rounded_off);
        let exact = (self.total as i128)
            .checked_add(self.rounded_off.round() as i128)
            .and_then(|sum| i64::try_from(sum).ok());
        exact
            .filter(|_| nearest.is_large())
            .map_or(nearest, Number::from)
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
        let is_beaten = if LARGEST {
            number.to_f64() < self.0.to_f64()
        } else {
            number.to_f64() > self.0.to_f64()
        };
        if !is_beaten
            && (self.0.is_none()
                || if LARGEST {
                    number > self.0
                } else {
                    number < self.0
                })
        {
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

#[derive(Clone, Copy)]
struct Extent(Extreme<false>, Extreme<true>);

impl Extent {
    const EMPTY: Self = Self(Extreme(Number::NONE), Extreme(Number::NONE));
}

impl Fold for Extent {
    #[inline]
    fn add(&mut self, number: Number) {
        self.0.add(number);
        self.1.add(number);
    }

    fn merge(&mut self, other: &Self) {
        self.0.merge(&other.0);
        self.1.merge(&other.1);
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        let (Extreme(low), Extreme(high)) = (self.0, self.1);
        let exact = high
            .to_i64()
            .zip(low.to_i64())
            .and_then(|(high, low)| high.checked_sub(low));
        [exact.map_or(Number::from(high.to_f64() - low.to_f64()), Number::from)]
    }
}

/// From sums of twice a double's precision, so that a small spread far from zero is not lost, and
/// states merge.
#[derive(Clone, Copy)]
struct Deviation {
    mean: Mean,
    squares: Sum,
    extent: Extent,
}

impl Fold for Deviation {
    #[inline]
    fn add(&mut self, number: Number) {
        self.mean.add(number.to_f64().into());
        self.squares.add_product(number.to_f64(), number.to_f64());
        self.extent.add(number);
    }

    fn merge(&mut self, other: &Self) {
        self.mean.merge(&other.mean);
        self.squares.merge(&other.squares);
        self.extent.merge(&other.extent);
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        let (count, Sum { total, rounded_off }) = (self.mean.count as f64, self.mean.sum);
        // The count times the sum of squares, less the square of the sum.
        let mut spread = Sum::default();
        for (left, right) in [
            (count, self.squares.total),
            (-total, total),
            (count, self.squares.rounded_off),
            (-2.0 * total, rounded_off),
            (-rounded_off, rounded_off),
        ] {
            spread.add_product(left, right);
        }
        // Rounding would leave equal decimals a tiny spread.
        let are_equal = self.extent.0.0 == self.extent.1.0;
        [Number::from(if are_equal {
            0.0
        } else {
            (spread.value().to_f64().abs() / (count * count)).sqrt()
        })]
    }
}
