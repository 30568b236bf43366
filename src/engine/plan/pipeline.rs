//! The parts of a plan: pipelines, their steps and their tables.

use std::sync::Arc;

use jiff::tz::TimeZone;

use super::effects::Effects;
use crate::engine::Interval;
use crate::engine::aggregate::{Aggregate, TopN};
use crate::engine::fields::FieldSet;
use crate::engine::filter::Filter;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::table::{LookupFile, TableId, TableSpec};
use crate::lang::ast::Span;
use crate::lang::parse_time_point_in;
use crate::profile::QueryText;
use crate::store::IndexWalk;

/// The steps of the query or of one subquery.
#[derive(Default)]
pub struct Pipeline {
    /// These are built in order, before the first step runs.
    pub tables: Vec<PlannedTable>,
    /// The filters on tags alone, which run among the prefilters.
    pub tag_filters: Vec<PlannedStep>,
    pub steps: Vec<PlannedStep>,
    /// How a sorted index could spare the first aggregate most of its rows.
    pub walk: Option<IndexWalk>,
}

#[derive(Clone)]
pub struct PlannedStep {
    /// The function's name, or a word such as `filter`. It is only for showing.
    pub kind: &'static str,
    pub text: QueryText,
    pub span: Span,
    pub operation: Arc<Operation>,
    pub effects: Effects,
    /// Whether the optimiser put it there.
    pub is_added: bool,
    /// The only fields of an aggregate's input that it or a later step can use.
    pub needs: Option<Arc<FieldSet>>,
}

pub struct PlannedTable {
    pub id: TableId,
    pub input: TableInput,
    pub spec: TableSpec,
    pub span: Span,
}

/// Where a table's rows come from.
pub enum TableInput {
    Subquery {
        pipeline: Pipeline,
        interval: IntervalRule,
        /// The name that the query gives it, if any.
        name: Option<String>,
    },
    /// An earlier table of the same query, which has a name.
    Table(TableId),
    File(LookupFile),
}

/// Bounds that replace those of an interval. Each is known to parse as a point in time.
#[derive(Clone, Default)]
pub struct IntervalRule {
    pub start: Option<String>,
    pub end: Option<String>,
    pub zone: Option<TimeZone>,
}

impl Pipeline {
    /// Returns how many of the first steps are filters that see events as they are stored. Only
    /// these can rule out a block or use an index.
    pub fn leading_filters(&self) -> usize {
        let mut count = 0;
        for filter in self.steps.iter().map_while(PlannedStep::filter) {
            count += 1;
            if filter.changes_events() {
                break;
            }
        }
        count
    }

    /// Returns the steps in runs that each end with an aggregate, or with the pipeline.
    pub fn segments(&self) -> impl Iterator<Item = &[PlannedStep]> {
        self.steps.split_inclusive(PlannedStep::is_aggregate)
    }

    /// Returns the steps up to and including the first aggregate.
    pub fn first_segment(&self) -> &[PlannedStep] {
        self.segments().next().unwrap_or_default()
    }

    pub fn aggregate_steps(&self) -> impl DoubleEndedIterator<Item = &PlannedStep> {
        self.steps.iter().filter(|step| step.is_aggregate())
    }

    /// Returns whether the first step would throw the events away.
    pub fn ignores_events(&self) -> bool {
        let first = self.steps.first().and_then(PlannedStep::aggregate);
        first.is_some_and(Aggregate::ignores_input)
    }

    /// Returns this pipeline, and then every subquery under it.
    pub fn with_subqueries(&self) -> Vec<&Self> {
        let mut pipelines = vec![self];
        for table in &self.tables {
            if let TableInput::Subquery { pipeline, .. } = &table.input {
                pipelines.extend(pipeline.with_subqueries());
            }
        }
        pipelines
    }
}

impl PlannedStep {
    pub fn filter(&self) -> Option<&dyn Filter> {
        match &*self.operation {
            Operation::Each(PerEvent::Filter(filter)) => Some(&**filter),
            _ => None,
        }
    }

    /// Returns the filter, if all that it does is drop rows.
    pub fn pure_filter(&self) -> Option<&dyn Filter> {
        self.filter().filter(|filter| !filter.changes_events())
    }

    pub fn aggregate(&self) -> Option<&dyn Aggregate> {
        match &*self.operation {
            Operation::Aggregate(aggregate) => Some(&**aggregate),
            Operation::Each(_) => None,
        }
    }

    pub fn is_aggregate(&self) -> bool {
        self.aggregate().is_some()
    }

    pub fn top_n(&self) -> Option<TopN<'_>> {
        self.aggregate()?.top_n()
    }

    pub fn uses_tables(&self) -> bool {
        !self.effects.tables.is_empty()
    }
}

impl PlannedTable {
    pub fn file(&self) -> Option<&LookupFile> {
        match &self.input {
            TableInput::File(file) => Some(file),
            TableInput::Subquery { .. } | TableInput::Table(_) => None,
        }
    }
}

impl IntervalRule {
    /// Returns `interval` with this rule's bounds. Relative times count back from `now`.
    pub fn apply(&self, interval: Interval, now: i64) -> Interval {
        let zone = self.zone.clone().unwrap_or(TimeZone::UTC);
        let point = |text: &Option<String>| parse_time_point_in(text.as_ref()?, now, &zone);
        Interval {
            start: point(&self.start).or(interval.start),
            end: point(&self.end).or(interval.end),
        }
    }

    /// Returns a subquery's interval. Its relative times count back from the end of `outer`.
    pub fn for_subquery(&self, outer: Interval, now: i64) -> Interval {
        self.apply(outer, outer.end.unwrap_or(now))
    }
}
