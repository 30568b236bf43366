//! What callers can ask about a plan without running it.

use super::{Pipeline, Plan, PlannedStep};
use crate::engine::aggregate::{Additive, Aggregate};
use crate::engine::filter::Filter;
use crate::lang::ast::Span;
use crate::store::{BUCKET, RAWSTRING};

/// Whether a query's results for any two sets of events add up to its result for both.
pub enum Additivity {
    /// It has no aggregate, so its rows for both are those for each.
    PerEvent,
    Additive(Additive),
    /// The step at this place stands in the way.
    Blocked(Span),
}

impl Plan {
    fn any_step(&self, test: impl Fn(&PlannedStep) -> bool) -> bool {
        self.main.steps.iter().any(test)
    }

    /// Returns whether some step may set or remove `field`.
    pub fn may_write(&self, field: &str) -> bool {
        self.any_step(|step| step.effects.writes.contains(field))
    }

    /// Returns whether a step sets `field` by that name, so that its value in the result is not one
    /// that a line chose.
    pub fn computes(&self, field: &str) -> bool {
        self.any_step(|step| step.effects.writes.has_name(field))
    }

    /// Returns whether some step names `field` as one to read.
    pub fn names(&self, field: &str) -> bool {
        self.any_step(|step| step.effects.reads.has_name(field))
    }

    /// Returns whether the rows hold no field but those that the steps read or write.
    pub fn has_only_named_fields(&self) -> bool {
        self.any_step(|step| step.aggregate().is_some_and(Aggregate::is_closed))
    }

    /// Returns the ids of the steps that take events apart, and drop those that they cannot.
    pub fn extracting_steps(&self) -> Vec<usize> {
        (1..)
            .zip(self.main.first_segment())
            .filter(|(_, step)| step.filter().is_some_and(Filter::requires_extraction))
            .map(|(id, _)| id)
            .collect()
    }

    /// Returns whether each row is made only of the events of one slot of time, the one that starts
    /// at its `_bucket`.
    pub fn gives_time_series(&self) -> bool {
        let mut aggregates = self.main.aggregate_steps();
        let Some(first) = aggregates.next() else {
            return false;
        };
        first.effects.writes.has_name(BUCKET)
            && !first.effects.reads_other_slots
            && aggregates.all(|later| later.top_n().is_some())
    }

    /// Returns a field that an aggregate computes.
    pub fn first_aggregate_output(&self) -> Option<&str> {
        self.main
            .aggregate_steps()
            .find_map(|step| step.effects.writes.first_name())
    }

    /// Returns whether the rows are made of several events each, or are the query's profile.
    pub fn aggregates(&self) -> bool {
        self.is_explained() || self.any_step(PlannedStep::is_aggregate)
    }

    /// Returns whether the query can be run on each stretch of events by itself.
    pub fn streams(&self) -> bool {
        !self.aggregates() && !self.has_subqueries()
    }

    /// Returns whether the last aggregate puts the rows in an order.
    pub fn sorts(&self) -> bool {
        let last = self.main.aggregate_steps().next_back();
        last.is_some_and(|step| step.effects.orders_rows)
    }

    /// Returns whether `field`, if it is in the result, names series: the step that makes the slots
    /// reads it, and does not compute it.
    pub fn splits_series_by(&self, field: &str) -> bool {
        self.any_step(|PlannedStep { effects, .. }| {
            let makes_slots = effects.writes.names().is_some() && effects.writes.has_name(BUCKET);
            makes_slots && effects.reads.contains(field) && !effects.writes.contains(field)
        })
    }

    /// Returns whether the query's result is its own profile.
    pub fn is_explained(&self) -> bool {
        self.directives.explain.is_some()
    }

    /// Returns whether the query may decode whole events, rather than a few of their fields.
    pub fn is_wide(&self) -> bool {
        let last = self.main.first_segment().last();
        let keeps_every_field = last.is_none_or(|step| step.needs.is_none());
        let pipelines = self.main.with_subqueries();
        let mut steps = pipelines.into_iter().flat_map(Pipeline::first_segment);
        keeps_every_field || steps.any(|step| step.effects.reads.contains(RAWSTRING))
    }

    /// Returns the longest text that an event's line, or a field read from it, must hold for the
    /// event to count.
    pub fn required_text(&self) -> Option<&[u8]> {
        if self.has_subqueries() {
            return None;
        }
        self.main.steps[..self.main.leading_filters()]
            .iter()
            .filter_map(PlannedStep::filter)
            .flat_map(Filter::required_texts)
            .max_by_key(|text| text.len())
    }

    /// Returns whether the query passes over the events more than once.
    pub fn has_subqueries(&self) -> bool {
        self.main.with_subqueries().len() > 1
    }

    pub fn additivity(&self) -> Additivity {
        if let Some(table) = self.main.tables.iter().find(|table| table.file().is_none()) {
            return Additivity::Blocked(table.span);
        }
        let mut steps = self.main.steps.iter();
        let Some(first) = steps.find(|step| step.is_aggregate()) else {
            return Additivity::PerEvent;
        };
        let Some(additive) = first.aggregate().and_then(Aggregate::additive) else {
            return Additivity::Blocked(first.span);
        };
        match steps.next() {
            Some(later) => Additivity::Blocked(later.span),
            None => Additivity::Additive(additive),
        }
    }
}
