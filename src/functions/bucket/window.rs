//! `window()`: a function of `bucket()` whose slots each take in those before them.

use std::ops::Range;

use super::MAX_BUCKETS;
use crate::engine::aggregate::{Accumulator, Aggregate, chain};
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::{Arg, Args};
use crate::functions::group_by::{FUNCTION, STATS};
use crate::functions::{Function, Param};
use crate::lang::Error;
use crate::lang::ast::{Call, Expr, ExprKind, StepKind};

pub const WINDOW: Function = Function {
    name: "window",
    summary: "As a function of `bucket()` or `timeChart()`, aggregates each slot together with \
              some before it. Gives nothing where there are fewer slots than that.",
    params: &[
        FUNCTION.unnamed(),
        Param::optional(
            "span",
            "The window's length, which is rounded to whole slots.",
        ),
        Param::optional("buckets", "Or its length in slots, up to 1,500."),
    ],
    example: "bucket(1m, function=window(avg(ms), buckets=3))",
    plan: |args| {
        Err(args.error("`window()` can only be a `function` of `bucket()` or `timeChart()`"))
    },
};

#[derive(Clone, Copy)]
pub enum WindowLength {
    Slots(usize),
    Span(i64),
}

impl WindowLength {
    pub fn in_slots(self, slot: i64) -> usize {
        match self {
            Self::Slots(slots) => slots,
            Self::Span(span) => (span as f64 / slot as f64).round().max(1.0) as usize,
        }
    }
}

/// One item of the `function` argument of `bucket()`.
pub struct BucketFunction {
    pub aggregate: Box<dyn Aggregate>,
    pub window: Option<WindowLength>,
}

/// Plans one function of `bucket()`. A window in it is planned as the plain `stats()` that it
/// widens.
pub fn plan_function(function: Arg) -> Result<BucketFunction, Error> {
    let mut expr = function.expr.clone();
    let mut window = None;
    if let Some(call) = window_in(&mut expr) {
        window = Some(window_length(&Args::bind(
            function.planner,
            &WINDOW,
            call,
            None,
        )?)?);
        function.planner.reads_other_slots();
        call.name.text = STATS.name.to_owned();
        call.args.retain(|arg| {
            arg.name
                .as_ref()
                .is_none_or(|name| FUNCTION.is_called(&name.text))
        });
    }
    let aggregate = chain(function.planner.argument_steps(&expr)?);
    Ok(BucketFunction { aggregate, window })
}

fn window_length(args: &Args) -> Result<WindowLength, Error> {
    match (args.optional("buckets"), args.optional("span")) {
        (Some(only), None) | (None, Some(only)) if only.is_unset() => Ok(WindowLength::Slots(1)),
        (Some(slots), None) => Ok(WindowLength::Slots(slots.count(1..=MAX_BUCKETS)?)),
        (None, Some(span)) => Ok(WindowLength::Span(span.duration()?)),
        _ => Err(args.error("`window()` needs either `span` or `buckets`")),
    }
}

/// Returns the call of `window()` that `function` is, or has as one of its steps.
fn window_in(function: &mut Expr) -> Option<&mut Call> {
    let is_window = |call: &Call| call.name.text.eq_ignore_ascii_case(WINDOW.name);
    match &mut function.kind {
        ExprKind::Call(call) if is_window(call) => Some(call),
        ExprKind::Query(pipeline) => {
            for step in &mut pipeline.steps {
                if let StepKind::Call(call) = &mut step.kind
                    && is_window(call)
                {
                    return Some(call);
                }
            }
            None
        }
        _ => None,
    }
}

/// Returns the milliseconds in the window of `length` slots that ends with each of `slots`. That is
/// `length` spans, unless the clocks change in it. `places` numbers the slots.
pub fn durations(slots: &[Range<i64>], places: &[usize], span: i64, length: usize) -> Vec<i64> {
    let excess = |slot: &Range<i64>| slot.end.saturating_sub(slot.start) - span;
    let mut durations = Vec::with_capacity(slots.len());
    let mut duration = span.saturating_mul(length as i64);
    let mut oldest = 0;
    for (slot, &place) in slots.iter().zip(places) {
        duration = duration.saturating_add(excess(slot));
        while places[oldest] + length <= place {
            duration = duration.saturating_sub(excess(&slots[oldest]));
            oldest += 1;
        }
        durations.push(duration);
    }
    durations
}

/// Returns a state in which group `n` holds what groups `n + 1 - length..=n` do in `slots`. The
/// window is doubled for each bit of `length`, from the highest, and gains one more slot where the
/// bit is set.
pub fn widened(
    function: &dyn Aggregate,
    slots: Box<dyn Accumulator>,
    groups: usize,
    length: usize,
    context: &Context,
) -> Fallible<Box<dyn Accumulator>> {
    // What would move past the last group is empty.
    let later = |by: usize| {
        (by..groups + by)
            .map(|group| group.min(groups - 1) as u32)
            .collect::<Vec<_>>()
    };
    let mut whole = function.start();
    let mut covered = 0;
    for bit in (0..=length.ilog2()).rev() {
        context.check_running()?;
        let half = std::mem::replace(&mut whole, function.start());
        whole.merge(&*half, &later(0), groups);
        whole.merge(&*half, &later(covered), groups);
        covered *= 2;
        if (length >> bit) & 1 == 1 {
            whole.merge(&*slots, &later(covered), groups);
            covered += 1;
        }
        context.check_memory(whole.heap_size() + half.heap_size())?;
    }
    Ok(whole)
}
