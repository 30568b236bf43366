//! Which events a query could read, as far as that shows before it runs.

use std::collections::BTreeSet;

use super::{Pipeline, Plan, Step};
use crate::engine::context::{Context, RunState};
use crate::engine::effects::{Effects, Fields};
use crate::engine::table::Origin;
use crate::engine::{Batch, Interval, Limits};
use crate::store::{Column, Name, TIMESTAMP};

/// One pass over the events, by the query itself or by a subquery.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub interval: Interval,
    pub is_subquery: bool,
    pipeline: &'a Pipeline,
}

/// What is known of one field in all the events of some file or source.
#[derive(Clone, Copy, Debug)]
pub enum Known<'a> {
    Value(&'a str),
    Absent,
    Nothing,
}

impl Plan {
    /// The passes of a run over `interval` that is issued at `now`.
    pub fn passes(&self, interval: Interval, now: i64) -> Vec<Pass<'_>> {
        let mut passes = Vec::new();
        let main = Pass {
            interval: self.search_interval(interval, now),
            is_subquery: false,
            pipeline: &self.main,
        };
        main.list_with_subqueries(now, &mut passes);
        passes
    }

    /// `interval`, unless the query sets its own.
    pub fn search_interval(&self, interval: Interval, now: i64) -> Interval {
        self.directives
            .interval
            .as_ref()
            .map_or(interval, |(rule, _)| rule.apply(interval, now))
    }

    /// The fields that it names, and that only the events can give.
    pub fn input_fields(&self) -> BTreeSet<&str> {
        self.passes(Interval::default(), 0)
            .iter()
            .flat_map(Pass::input_fields)
            .collect()
    }
}

impl<'a> Pass<'a> {
    fn list_with_subqueries(self, now: i64, passes: &mut Vec<Self>) {
        if !self.pipeline.ignores_events() {
            passes.push(self);
        }
        for table in &self.pipeline.tables {
            if let Origin::Subquery {
                pipeline, interval, ..
            } = &table.origin
            {
                let interval = interval.for_subquery(self.interval, now);
                Pass {
                    interval,
                    is_subquery: true,
                    pipeline,
                }
                .list_with_subqueries(now, passes);
            }
        }
    }

    /// The steps that see events rather than an aggregate's rows.
    fn steps(&self) -> impl Iterator<Item = &'a Step> + use<'a> {
        self.pipeline
            .tag_filters
            .iter()
            .chain(self.pipeline.first_segment())
    }

    /// The fields that it names, and that only the events can give.
    pub fn input_fields(&self) -> BTreeSet<&'a str> {
        self.unwritten(|effects| &effects.reads)
    }

    /// Those of them whose values count only if they are numbers.
    pub fn number_fields(&self) -> BTreeSet<&'a str> {
        self.unwritten(|effects| &effects.reads_as_numbers)
    }

    fn unwritten(&self, read: impl Fn(&Effects) -> &Fields) -> BTreeSet<&'a str> {
        let mut fields = BTreeSet::new();
        let mut written = Fields::default();
        for Step { effects, .. } in self.steps() {
            written.add(effects.writes.clone());
            fields.extend(
                read(effects)
                    .known()
                    .iter()
                    .map(|name| &**name)
                    .filter(|name| !written.contains(name)),
            );
        }
        fields
    }

    /// Whether its result depends on events' exact times, and not only on their order and on which
    /// are in its interval.
    pub fn needs_exact_times(&self) -> bool {
        let only_orders = |step: &Step| {
            step.aggregate()
                .is_some_and(|aggregate| aggregate.top_n().is_some())
        };
        self.steps().any(|step| {
            step.effects
                .reads
                .known()
                .iter()
                .any(|name| **name == *TIMESTAMP)
                && !only_orders(step)
        })
    }

    /// Whether an event could get past its first filters, given what is `known` of that event's
    /// fields.
    pub fn could_read<'k>(&self, known: &dyn Fn(&str) -> Known<'k>) -> bool {
        let state = RunState::new(Limits::NONE, 0);
        let context = Context::new(self.interval, 0, &state);
        let mut filters = self
            .steps()
            .map_while(|step| Some((step.pure_filter()?, &step.effects)));
        !filters.any(|(filter, effects)| {
            let depends_on_more =
                filter.searches_lines() || !effects.tables.is_empty() || effects.reads_run_times;
            let fields = effects
                .reads
                .names()
                .filter(|fields| !fields.is_empty() && !depends_on_more);
            let Some(mut event) = fields.and_then(|fields| event_with(fields, known)) else {
                return false;
            };
            filter
                .test(&mut event, &context)
                .is_ok_and(|passes| passes == [false])
        })
    }
}

/// `None` unless all of `fields` are known.
fn event_with<'k>(fields: &[Name], known: &dyn Fn(&str) -> Known<'k>) -> Option<Batch> {
    let mut event = Batch::blank(1);
    for field in fields {
        match known(field) {
            Known::Value(value) => event.set(field, Column::constant(value, 1)),
            Known::Absent => {}
            Known::Nothing => return None,
        }
    }
    Some(event)
}
