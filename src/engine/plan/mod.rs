//! A query that is ready to run: its steps as the optimiser left them, and the tables that they
//! need first.

mod event_steps;
mod optimise;
mod passes;
mod planner;
mod saved;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use self::event_steps::EventSteps;
pub use self::passes::{Known, Pass};
pub use self::planner::Planner;
use self::planner::State;
use super::Interval;
use super::aggregate::{Additive, Aggregate};
use super::effects::{Effects, Fields};
use super::filter::Filter;
use super::operation::{Operation, PerEvent};
use super::table::{Lookups, Origin, TableSource};
use crate::lang::ast::Span;
use crate::lang::{self, Error};
use crate::profile::QueryText;
use crate::store::{BUCKET, RAWSTRING, Walk};

/// What planning needs besides the query's text.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub params: &'a BTreeMap<String, String>,
    /// The text of each `$name()`.
    pub saved_queries: &'a BTreeMap<String, String>,
    /// The time zone of a query that names none.
    pub zone: Option<&'a jiff::tz::TimeZone>,
    /// Makes `sum()` leave out negative values, as a counter does. Its total would otherwise depend
    /// on where runs begin.
    pub feeds_counters: bool,
    /// Changes no result; tests turn it off to show that.
    pub optimise: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        Self {
            params: &NONE,
            saved_queries: &NONE,
            zone: None,
            feeds_counters: false,
            optimise: true,
        }
    }
}

/// Can be run any number of times.
pub struct Plan {
    pub(super) text: QueryText,
    pub(super) main: Pipeline,
    /// How many tables the whole query has, those of its subqueries included.
    pub(super) tables: usize,
    pub(super) directives: Directives,
    /// The names of the saved queries that it uses, at any depth.
    pub saved_queries: BTreeSet<String>,
}

/// What `explain:asTable()` and `setTimeInterval()` ask for, and where.
#[derive(Default)]
pub(super) struct Directives {
    /// Whether to show the prefilters.
    pub explain: Option<(bool, Span)>,
    pub interval: Option<(IntervalRule, Span)>,
}

/// Bounds that replace those of an interval. Each is known to parse as a point in time.
#[derive(Clone, Default)]
pub(super) struct IntervalRule {
    pub start: Option<String>,
    pub end: Option<String>,
    pub zone: Option<jiff::tz::TimeZone>,
}

impl IntervalRule {
    /// Relative times count back from `now`.
    pub fn apply(&self, interval: Interval, now: i64) -> Interval {
        let zone = &self.zone.clone().unwrap_or(jiff::tz::TimeZone::UTC);
        let point = |text: &Option<String>| lang::parse_time_point_in(text.as_ref()?, now, zone);
        Interval {
            start: point(&self.start).or(interval.start),
            end: point(&self.end).or(interval.end),
        }
    }

    /// A subquery's relative times count back from the end of the `outer` interval.
    pub fn for_subquery(&self, outer: Interval, now: i64) -> Interval {
        self.apply(outer, outer.end.unwrap_or(now))
    }
}

/// The steps of the query or of one subquery.
#[derive(Default)]
pub(super) struct Pipeline {
    /// Built in this order, before the first step runs.
    pub tables: Vec<TableSource>,
    /// Filters on tags alone, which run among the prefilters.
    pub tag_filters: Vec<Step>,
    pub steps: Vec<Step>,
    /// How a sorted index could spare the first aggregate most of its rows.
    pub walk: Option<Walk>,
}

#[derive(Clone)]
pub(super) struct Step {
    pub kind: &'static str,
    pub text: QueryText,
    pub span: Span,
    pub operation: Arc<Operation>,
    pub effects: Effects,
    /// Whether the optimiser put it there.
    pub is_added: bool,
    /// For an aggregate: the only fields of its input that it or a later step can use.
    pub needs: Option<Arc<Fields>>,
}

impl Step {
    pub fn filter(&self) -> Option<&dyn Filter> {
        match &*self.operation {
            Operation::Each(PerEvent::Filter(filter)) => Some(&**filter),
            _ => None,
        }
    }

    /// The filter, if all it does is drop rows.
    pub fn pure_filter(&self) -> Option<&dyn Filter> {
        self.filter().filter(|filter| !filter.changes_events())
    }

    pub fn aggregate(&self) -> Option<&dyn Aggregate> {
        match &*self.operation {
            Operation::Aggregate(aggregate) => Some(&**aggregate),
            Operation::Each(_) => None,
        }
    }
}

impl Pipeline {
    /// How many of the first steps are filters that see events as they are stored. Only these can
    /// rule out a block or use an index.
    pub fn leading_filters(&self) -> usize {
        let pure = self
            .steps
            .iter()
            .take_while(|step| step.pure_filter().is_some())
            .count();
        pure + usize::from(
            self.steps
                .get(pure)
                .is_some_and(|step| step.filter().is_some()),
        )
    }

    /// The steps up to and including the first aggregate.
    pub fn first_segment(&self) -> &[Step] {
        self.steps
            .split_inclusive(|step| step.aggregate().is_some())
            .next()
            .unwrap_or_default()
    }

    /// Whether its first step would throw the events away.
    pub fn ignores_events(&self) -> bool {
        self.steps
            .first()
            .and_then(Step::aggregate)
            .is_some_and(|aggregate| aggregate.ignores_input())
    }

    /// This pipeline, then every subquery under it.
    pub fn with_subqueries(&self) -> Vec<&Self> {
        let subqueries = self.tables.iter().filter_map(|table| match &table.origin {
            Origin::Subquery { pipeline, .. } => Some(pipeline.with_subqueries()),
            Origin::Table(_) | Origin::File(_) => None,
        });
        [self].into_iter().chain(subqueries.flatten()).collect()
    }
}

impl Plan {
    pub fn new(text: &str, options: Options) -> Result<Self, Error> {
        let (query, state) = (lang::parse(text, options.params)?, State::new(options));
        let planner = Planner::new(&query, options.params, &state);
        let main = planner.pipeline(&query.pipeline.steps, Vec::new(), None)?;
        let text = planner.text(
            Span {
                start: 0,
                end: text.len(),
            },
            0,
        );
        Ok(Self {
            text,
            main,
            tables: state.tables.get(),
            directives: state.directives.take(),
            saved_queries: state.spliced.take(),
        })
    }

    /// Whether some step may set or remove `field`.
    pub fn may_write(&self, field: &str) -> bool {
        self.main
            .steps
            .iter()
            .any(|step| step.effects.writes.contains(field))
    }

    /// Whether a step sets `field` by that name, so that its value in the result is not one that a
    /// line chose.
    pub fn computes(&self, field: &str) -> bool {
        self.main.steps.iter().any(|step| {
            step.effects
                .writes
                .known()
                .iter()
                .any(|name| **name == *field)
        })
    }

    /// Whether its rows hold no field but those that its steps read or write.
    pub fn has_only_named_fields(&self) -> bool {
        self.main
            .steps
            .iter()
            .any(|step| step.aggregate().is_some_and(Aggregate::is_closed))
    }

    /// Whether some step names `field` as one to read.
    pub fn names(&self, field: &str) -> bool {
        self.main.steps.iter().any(|step| {
            step.effects
                .reads
                .known()
                .iter()
                .any(|name| **name == *field)
        })
    }

    /// The ids of the steps that take events apart, and drop those that they cannot.
    pub fn extracting_steps(&self) -> Vec<usize> {
        let steps = (1..).zip(self.main.first_segment());
        steps
            .filter(|(_, step)| step.filter().is_some_and(Filter::requires_extraction))
            .map(|(id, _)| id)
            .collect()
    }

    /// Whether each of its rows is made of the events of one slot of time alone, the one that
    /// starts at its `_bucket`.
    pub fn gives_time_series(&self) -> bool {
        let mut aggregates = self
            .main
            .steps
            .iter()
            .filter(|step| step.aggregate().is_some());
        let makes_slots = |step: &Step| {
            step.effects
                .writes
                .known()
                .iter()
                .any(|name| **name == *BUCKET)
        };
        let only_orders = |step: &Step| {
            step.aggregate()
                .is_some_and(|aggregate| aggregate.top_n().is_some())
        };
        aggregates
            .next()
            .is_some_and(|first| makes_slots(first) && !first.effects.reads_other_slots)
            && aggregates.all(only_orders)
    }

    /// A field that an aggregate computes.
    pub fn first_aggregate_output(&self) -> Option<&str> {
        let mut aggregates = self
            .main
            .steps
            .iter()
            .filter(|step| step.aggregate().is_some());
        aggregates.find_map(|step| step.effects.writes.first_name())
    }

    /// Whether its rows are made of several events each, or are its profile.
    pub fn aggregates(&self) -> bool {
        self.is_explained()
            || self
                .main
                .steps
                .iter()
                .any(|step| step.aggregate().is_some())
    }

    /// Whether it can be run on each stretch of events by itself.
    pub fn streams(&self) -> bool {
        !self.aggregates() && !self.has_subqueries()
    }

    /// Whether its last aggregate puts the rows in an order.
    pub fn sorts(&self) -> bool {
        let last = self
            .main
            .steps
            .iter()
            .rfind(|step| step.aggregate().is_some());
        last.is_some_and(|step| ["sort", "table", "head", "tail", "top"].contains(&step.kind))
    }

    /// Whether `field`, if it is in the result, names series: the step that makes them reads it,
    /// and does not compute it.
    pub fn splits_series_by(&self, field: &str) -> bool {
        let effects = self.main.steps.iter().map(|step| &step.effects);
        let mut making =
            effects.filter(|step| step.writes.names().is_some() && step.writes.contains(BUCKET));
        making.any(|step| step.reads.contains(field) && !step.writes.contains(field))
    }

    /// Whether its result is its own profile.
    pub fn is_explained(&self) -> bool {
        self.directives.explain.is_some()
    }

    /// Whether it may decode whole events, rather than a few of their fields.
    pub fn is_wide(&self) -> bool {
        let steps = self
            .main
            .with_subqueries()
            .into_iter()
            .flat_map(Pipeline::first_segment);
        self.main
            .first_segment()
            .last()
            .is_none_or(|last| last.needs.is_none())
            || steps
                .into_iter()
                .any(|step| step.effects.reads.contains(RAWSTRING))
    }

    /// The longest text without which an event's line, and the fields read from it, count for
    /// nothing.
    pub fn required_text(&self) -> Option<&[u8]> {
        let filters = self.main.steps[..self.main.leading_filters()]
            .iter()
            .filter_map(Step::filter);
        filters
            .flat_map(Filter::required_texts)
            .max_by_key(|text| text.len())
            .filter(|_| !self.has_subqueries())
    }

    /// Whether it passes over the events more than once.
    pub fn has_subqueries(&self) -> bool {
        self.main.with_subqueries().len() > 1
    }

    /// Reads its lookup files now, so that a run has their content even if they are gone by then.
    pub fn load_lookups(&self, lookups: &dyn Lookups) -> Result<(), Error> {
        for table in self.tables_of_files() {
            let name = table.origin.file().unwrap_or_default();
            let _content = lookups
                .load(name)
                .map_err(|problem| Error::new(table.span, problem))?;
            // A file that can be read and does not suit the query fails only that query, when it
            // runs.
            let _ = table.refresh(lookups);
        }
        Ok(())
    }

    /// Why some lookup files could not be used as they are now. It goes on with their last good
    /// content.
    pub fn lookup_faults(&self) -> Vec<String> {
        self.tables_of_files()
            .filter_map(TableSource::fault)
            .collect()
    }

    fn tables_of_files(&self) -> impl Iterator<Item = &TableSource> {
        let tables = self
            .main
            .with_subqueries()
            .into_iter()
            .flat_map(|pipeline| &pipeline.tables);
        tables.filter(|table| table.origin.file().is_some())
    }

    /// The bytes of the lookup files that it keeps between runs.
    pub fn lookup_bytes(&self) -> usize {
        self.tables_of_files().map(TableSource::heap_size).sum()
    }

    /// Refuses what only an ad hoc query may do.
    pub fn check_schedulable(&self) -> Result<(), Error> {
        if let Some((_, span)) = self.directives.explain {
            return Err(
                Error::new(span, "`explain:asTable()` cannot be scheduled").with_help(
                    "every scheduled run is profiled anyway: see its trace, or the \
                     `tailspan_step_*` metrics",
                ),
            );
        }
        self.directives
            .interval
            .as_ref()
            .map_or(Ok(()), |(_, span)| {
                Err(Error::new(*span, "`setTimeInterval()` cannot be scheduled")
                    .with_help("use the query's `window` and `delay`"))
            })
    }

    /// For a query that aggregates: its output, if its results for any two sets of events add up to
    /// that for both. Otherwise, the step that stands in the way.
    pub fn additive(&self) -> Result<Option<Additive>, Span> {
        if let Some(table) = self
            .main
            .tables
            .iter()
            .find(|table| table.origin.file().is_none())
        {
            return Err(table.span);
        }
        let mut rest = self
            .main
            .steps
            .iter()
            .skip_while(|step| step.aggregate().is_none());
        let Some(first) = rest.next() else {
            return Ok(None);
        };
        let additive = first
            .aggregate()
            .and_then(|aggregate| aggregate.additive())
            .ok_or(first.span)?;
        rest.next()
            .map_or(Ok(Some(additive)), |step| Err(step.span))
    }
}
