//! Keeps short totals from the clients of LogScale's API, which drop `complete` and `warnings` and
//! show the rest as true.

use std::ops::ControlFlow;

use crate::engine::{Batch, Plan, RowSink};
use crate::export::rows::ResultSummary;
use crate::profile::Run;
use crate::schedule::Completeness;
use crate::server::Refusal;
use crate::store::BUCKET;

const OPT_OUT: &str = "or set `api.allow_partial` to get partial results";

/// Returns the start of the first slot to give, if an aggregate is a time series of which only the
/// later part is whole.
pub fn first_whole_slot(
    plan: &Plan,
    completeness: &Completeness,
    end: i64,
) -> Result<Option<i64>, Refusal> {
    if completeness.is_whole() {
        return Ok(None);
    }
    match completeness.whole_from() {
        Some(from)
            if from < end && plan.gives_time_series() && !completeness.touches_a_subquery() =>
        {
            Ok(Some(from))
        }
        _ => Err(Refusal::Incomplete(format!(
            "the result would be short, as {completeness}. Choose a later start, {OPT_OUT}"
        ))),
    }
}

/// Refuses an aggregate whose run turned out to leave something out.
pub fn refuse_if_short(run: &Run, ending: &ResultSummary) -> Result<(), Refusal> {
    let cause = match &run.profile.skip_cause {
        Some(cause) => format!("some events were left out: {cause}. Change the query"),
        None if ending.is_cut => format!("it has more than {} rows. Add a `limit`", ending.rows),
        None => return Ok(()),
    };
    Err(Refusal::Incomplete(format!(
        "the result would be short, as {cause}, {OPT_OUT}"
    )))
}

/// Leaves out the slots of a time series that start before `first`.
pub struct WholeSlots<'a> {
    pub first: Option<i64>,
    pub rows: &'a mut dyn RowSink,
}

impl RowSink for WholeSlots<'_> {
    fn wants_every_field(&self) -> bool {
        self.rows.wants_every_field()
    }

    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        if let Some(first) = self.first {
            let starts = batch.column(BUCKET);
            let is_whole: Vec<bool> = starts
                .row_numbers()
                .map(|start| start.to_f64() >= first as f64)
                .collect();
            batch.retain(&is_whole);
        }
        if batch.is_empty() {
            ControlFlow::Continue(())
        } else {
            self.rows.accept(batch)
        }
    }
}
