//! Which events a query could read, as far as that shows before it runs.

use std::collections::BTreeSet;

use super::effects::Effects;
use super::{Pipeline, Plan, PlannedStep, TableInput};
use crate::column::{Column, Name};
use crate::engine::context::{Context, RunState};
use crate::engine::fields::FieldSet;
use crate::engine::{Batch, Interval, Limits};
use crate::store::TIMESTAMP;

/// One pass over the events, by the query itself or by a subquery.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub interval: Interval,
    pub is_subquery: bool,
    pipeline: &'a Pipeline,
}

/// What is known of one field in all the events of some file or source.
#[derive(Clone, Copy, Debug)]
pub enum KnownField<'a> {
    Value(&'a str),
    Absent,
    Unknown,
}

impl Plan {
    /// Returns the passes of a run over `interval` that is issued at `now`.
    pub fn passes(&self, interval: Interval, now: i64) -> Vec<Pass<'_>> {
        let main = Pass {
            interval: self.search_interval(interval, now),
            is_subquery: false,
            pipeline: &self.main,
        };
        let mut passes = Vec::new();
        main.list_with_subqueries(now, &mut passes);
        passes
    }

    /// Returns `interval`, unless the query sets its own.
    pub fn search_interval(&self, interval: Interval, now: i64) -> Interval {
        match &self.directives.interval {
            Some(directive) => directive.rule.apply(interval, now),
            None => interval,
        }
    }

    /// Returns the fields that the query names, and that only the events can give.
    pub fn input_fields(&self) -> BTreeSet<&str> {
        let passes = self.passes(Interval::default(), 0);
        passes.iter().flat_map(Pass::input_fields).collect()
    }
}

impl<'a> Pass<'a> {
    fn list_with_subqueries(self, now: i64, passes: &mut Vec<Self>) {
        if !self.pipeline.ignores_events() {
            passes.push(self);
        }
        for table in &self.pipeline.tables {
            if let TableInput::Subquery {
                pipeline, interval, ..
            } = &table.input
            {
                let subquery = Pass {
                    interval: interval.for_subquery(self.interval, now),
                    is_subquery: true,
                    pipeline,
                };
                subquery.list_with_subqueries(now, passes);
            }
        }
    }

    /// Returns the steps that see events rather than an aggregate's rows.
    fn steps(&self) -> impl Iterator<Item = &'a PlannedStep> + use<'a> {
        self.pipeline
            .tag_filters
            .iter()
            .chain(self.pipeline.first_segment())
    }

    /// Returns the fields that the pass names, and that only the events can give.
    pub fn input_fields(&self) -> BTreeSet<&'a str> {
        self.unwritten(|effects| &effects.reads)
    }

    /// Returns the input fields whose values count only if they are numbers.
    pub fn number_fields(&self) -> BTreeSet<&'a str> {
        self.unwritten(|effects| &effects.reads_as_numbers)
    }

    /// Returns the fields that each step has in `read`, less those that it or an earlier step
    /// writes.
    fn unwritten(&self, read: impl Fn(&Effects) -> &FieldSet) -> BTreeSet<&'a str> {
        let mut fields = BTreeSet::new();
        let mut written = FieldSet::default();
        for step in self.steps() {
            written.add(step.effects.writes.clone());
            for name in read(&step.effects).known() {
                if !written.contains(name) {
                    fields.insert(&**name);
                }
            }
        }
        fields
    }

    /// Returns whether the result depends on events' exact times, and not only on their order and
    /// on which are in the interval.
    pub fn needs_exact_times(&self) -> bool {
        self.steps()
            .any(|step| step.effects.reads.has_name(TIMESTAMP) && step.top_n().is_none())
    }

    /// Returns whether an event could get past the first filters, given what is `known` of its
    /// fields.
    pub fn could_read<'k>(&self, known: &dyn Fn(&str) -> KnownField<'k>) -> bool {
        let state = RunState::new(Limits::NONE, 0);
        let context = Context::new(self.interval, 0, &state);
        for step in self.steps() {
            let Some(filter) = step.pure_filter() else {
                break;
            };
            if filter.searches_lines() || step.uses_tables() || step.effects.reads_run_times {
                continue;
            }
            let Some(fields @ [_, ..]) = step.effects.reads.names() else {
                continue;
            };
            let Some(mut event) = event_with(fields, known) else {
                continue;
            };
            if filter
                .test(&mut event, &context)
                .is_ok_and(|passes| passes == [false])
            {
                return false;
            }
        }
        true
    }
}

/// Returns a batch of one event that has `fields` as they are known, if they all are.
fn event_with<'k>(fields: &[Name], known: &dyn Fn(&str) -> KnownField<'k>) -> Option<Batch> {
    let mut event = Batch::blank(1);
    for field in fields {
        match known(field) {
            KnownField::Value(value) => event.set(field, Column::constant(value, 1)),
            KnownField::Absent => {}
            KnownField::Unknown => return None,
        }
    }
    Some(event)
}
