//! `percentage()`.

use super::{Function, Param};
use crate::column::{Column, Number};
use crate::engine::aggregate::{Fold, Folding};
use crate::engine::filter::Filter;
use crate::engine::operation::Operation;

pub const PERCENTAGE: Function = Function {
    name: "percentage",
    summary: "The share of events that meet a condition, from 0 to 100.",
    params: &[
        Param::required("condition", "A `{ filter }`.").unnamed(),
        Param::output("_percentage"),
    ],
    example: "percentage({ status >= 500 })",
    plan: |args| {
        let (condition, output) = (args.get("condition").condition()?, args.get("as").output()?);
        let share = Operation::aggregate(Folding::new(
            output.clone(),
            vec![output.clone()],
            Share::default(),
        ));
        let mark = Operation::transform(move |batch, context| {
            let marks = condition
                .test(batch, context)?
                .into_iter()
                .map(|passes| Number::from(i64::from(passes)));
            batch.set(&output, Column::from_numbers(marks));
            Ok(())
        });
        Ok(Operation::chain([mark, share]))
    },
};

pub(super) fn percent(part: f64, all: f64) -> Number {
    // Dividing first gives LogScale's digits, but would make 7 of 100 into 7.000000000000001.
    let scaled_first = part * 100.0 / all;
    Number::from(if scaled_first.fract() == 0.0 {
        scaled_first
    } else {
        part / all * 100.0
    })
}

/// Of marks that are 1 or 0.
#[derive(Clone, Copy, Default)]
struct Share {
    passed: f64,
    all: f64,
}

impl Fold for Share {
    fn add(&mut self, mark: Number) {
        self.merge(&Self {
            passed: mark.to_f64(),
            all: 1.0,
        });
    }

    fn merge(&mut self, other: &Self) {
        self.passed += other.passed;
        self.all += other.all;
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        [percent(self.passed, self.all)]
    }
}
