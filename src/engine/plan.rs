//! Binds a syntax tree to operations, refusing whatever can be refused before it runs.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::aggregate::Additive;
use super::args::Args;
use super::branch::Branches;
use super::effects::{Effects, Fields};
use super::filter::{Filter, Not};
use super::functions;
use super::operation::{Operation, PerEvent};
use crate::lang::ast::{self, Call, Expr, ExprKind, FilterKind, Pipeline, Span, StepKind, Word};
use crate::lang::{self, Error, Query};
use crate::profile::QueryText;
use crate::store::Name;

/// A query that is ready to run, any number of times.
pub struct Plan {
    pub(super) text: QueryText,
    /// Filters on tags alone, which run before the first step.
    pub(super) tag_filters: Vec<Box<dyn Filter>>,
    pub(super) steps: Vec<Step>,
}

pub(super) struct Step {
    pub kind: &'static str,
    pub text: QueryText,
    pub span: Span,
    pub operation: Operation,
    pub effects: Effects,
}

impl Plan {
    pub fn new(text: &str, params: &BTreeMap<String, String>) -> Result<Self, Error> {
        let query = lang::parse(text, params)?;
        let planner = Planner {
            query: &query,
            kept: RefCell::default(),
            effects: RefCell::default(),
            is_past_an_aggregate: Cell::new(false),
        };
        let planned = planner.steps(&query.pipeline)?;
        let kept = planner.kept.into_inner();
        let text_of = |span| QueryText { written: query.written(span).to_owned(), masked: query.masked(span, &kept) };

        let (mut tag_filters, mut steps) = (Vec::new(), Vec::<Step>::new());
        let mut sees_stored_events = true;
        for Planned { kind, span, operation, effects, tests_only_tags } in planned {
            sees_stored_events &= operation.as_filter().is_some_and(|filter| !filter.changes_events());
            match operation {
                Operation::Each(PerEvent::Filter(filter)) if tests_only_tags && sees_stored_events => {
                    tag_filters.push(filter)
                }
                operation => steps.push(Step { kind, text: text_of(span), span, operation, effects }),
            }
        }
        Ok(Self { text: text_of(Span { start: 0, end: text.len() }), tag_filters, steps })
    }

    /// The filters that see events as they are stored, and so can rule out whole blocks.
    pub(super) fn leading_filters(&self) -> impl Iterator<Item = &dyn Filter> {
        let mut unchanged = true;
        let filters = self.steps.iter().map_while(|step| step.operation.as_filter());
        filters.take_while(move |filter| std::mem::replace(&mut unchanged, !filter.changes_events()))
    }

    /// Whether some step may set or remove `field`.
    pub fn may_write(&self, field: &str) -> bool {
        self.steps.iter().any(|step| step.effects.writes.contains(field))
    }

    /// A field that an aggregate computes.
    pub fn first_aggregate_output(&self) -> Option<&str> {
        let mut aggregates = self.steps.iter().filter(|step| matches!(step.operation, Operation::Aggregate(_)));
        aggregates.find_map(|step| step.effects.writes.first_name())
    }

    /// For a query that aggregates: its output, if its results for any two sets of events add up to that for both.
    /// Otherwise, the step that stands in the way.
    pub fn additive(&self) -> Result<Option<Additive>, Span> {
        let mut rest = self.steps.iter().skip_while(|step| matches!(step.operation, Operation::Each(_)));
        let Some(Step { operation: Operation::Aggregate(aggregate), span, .. }) = rest.next() else { return Ok(None) };
        let additive = aggregate.additive().ok_or(*span)?;
        rest.next().map_or(Ok(Some(additive)), |step| Err(step.span))
    }
}

impl Operation {
    fn as_filter(&self) -> Option<&dyn Filter> {
        match self {
            Self::Each(PerEvent::Filter(filter)) => Some(&**filter),
            _ => None,
        }
    }
}

pub struct Planner<'a> {
    pub query: &'a Query,
    /// The parts of the text that are names or settings, and so need no masking.
    kept: RefCell<Vec<Span>>,
    /// Those of the step being planned, and of the steps inside it.
    effects: RefCell<Effects>,
    is_past_an_aggregate: Cell<bool>,
}

struct Planned {
    kind: &'static str,
    span: Span,
    operation: Operation,
    effects: Effects,
    tests_only_tags: bool,
}

impl Planner<'_> {
    pub fn keep(&self, span: Span) {
        self.kept.borrow_mut().push(span);
    }

    pub fn reads(&self, fields: Fields) {
        self.effects.borrow_mut().reads.add(fields);
    }

    pub fn writes(&self, fields: Fields) {
        self.effects.borrow_mut().writes.add(fields);
    }

    /// Records `field` as read.
    pub fn source(&self, field: &str) -> Name {
        self.reads(Fields::named(field));
        field.into()
    }

    /// Records `field` as written.
    pub fn target(&self, field: &str) -> Name {
        self.writes(Fields::named(field));
        field.into()
    }

    /// Plans one step. Its effects are also those of the step that it is in.
    fn planned(
        &self,
        span: Span,
        plan: impl FnOnce() -> Result<(&'static str, Operation), Error>,
    ) -> Result<Planned, Error> {
        let outer = self.effects.take();
        let (kind, operation) = plan()?;
        let effects = self.effects.replace(outer);
        self.reads(effects.reads.clone());
        self.writes(effects.writes.clone());
        self.is_past_an_aggregate.set(self.is_past_an_aggregate() || matches!(operation, Operation::Aggregate(_)));
        Ok(Planned { kind, span, operation, effects, tests_only_tags: false })
    }

    pub fn is_past_an_aggregate(&self) -> bool {
        self.is_past_an_aggregate.get()
    }

    /// Plans something whose aggregates do not come before the steps that follow it.
    pub fn nested<T>(&self, plan: impl FnOnce() -> T) -> T {
        let outer = self.is_past_an_aggregate();
        let planned = plan();
        self.is_past_an_aggregate.set(outer);
        planned
    }

    /// Plans something that sees rows after they were held, as if an aggregate came before it. Also gives what it reads.
    pub fn on_held_rows<T>(&self, plan: impl FnOnce() -> T) -> (T, Fields) {
        let outer = std::mem::take(&mut self.effects.borrow_mut().reads);
        let planned = self.nested(|| {
            self.is_past_an_aggregate.set(true);
            plan()
        });
        let reads = self.effects.borrow().reads.clone();
        self.reads(outer);
        (planned, reads)
    }

    fn steps(&self, pipeline: &Pipeline) -> Result<Vec<Planned>, Error> {
        let mut planned = Vec::new();
        pipeline.steps.iter().try_for_each(|step| self.step(step, &mut planned))?;
        Ok(planned)
    }

    pub fn operations(&self, pipeline: &Pipeline) -> Result<Vec<Operation>, Error> {
        Ok(self.steps(pipeline)?.into_iter().map(|step| step.operation).collect())
    }

    fn step(&self, step: &ast::Step, planned: &mut Vec<Planned>) -> Result<(), Error> {
        let branches = |kind, branches: Result<_, _>| {
            Ok((kind, Operation::Each(PerEvent::Transform(Box::new(Branches(branches?))))))
        };
        let arm = |arm: &ast::Arm| self.branch([&arm.guard].into_iter().chain(&arm.body.steps));
        planned.push(match &step.kind {
            StepKind::Filter(filter) => return self.filter_steps(filter, planned),
            StepKind::Call(call) => self.planned(step.span, || self.call(call, None)),
            StepKind::Assign { field, value } => self.planned(step.span, || self.assignment(field, value)),
            StepKind::Case(pipelines) => self.planned(step.span, || {
                branches("case", pipelines.iter().map(|pipeline| self.branch(&pipeline.steps)).collect())
            }),
            StepKind::Match { arms, .. } => {
                self.planned(step.span, || branches("match", arms.iter().map(arm).collect()))
            }
            StepKind::Saved(call) => {
                Err(Error::new(call.name.span, format!("there is no saved query `{}`", call.name.text))
                    .with_help("tailspan has no saved queries: write its text here"))
            }
        }?);
        Ok(())
    }

    /// Each side of an `and` is a step of its own, so that the profile shows what each costs and keeps.
    fn filter_steps(&self, filter: &ast::Filter, planned: &mut Vec<Planned>) -> Result<(), Error> {
        if let FilterKind::All(filters) = &filter.kind {
            return filters.iter().try_for_each(|filter| self.filter_steps(filter, planned));
        }
        let step =
            self.planned(filter.span, || Ok(("filter", Operation::Each(PerEvent::Filter(self.filter(filter)?)))))?;
        planned.push(Planned { tests_only_tags: tests_only_tags(filter), ..step });
        Ok(())
    }

    fn branch<'s>(&self, steps: impl IntoIterator<Item = &'s ast::Step>) -> Result<Vec<PerEvent>, Error> {
        let mut planned = Vec::new();
        steps.into_iter().try_for_each(|step| self.step(step, &mut planned))?;
        let per_event = |step: Planned| match step.operation {
            Operation::Each(step) => Ok(step),
            Operation::Aggregate(_) => Err(Error::new(step.span, "an aggregate cannot be in a branch")
                .with_help("set a field in each branch, and aggregate by it afterwards")),
        };
        planned.into_iter().map(per_event).collect()
    }

    /// `field := value`, and the kind of step that it is.
    pub fn assignment(&self, field: &Word, value: &Expr) -> Result<(&'static str, Operation), Error> {
        if let ExprKind::Call(call) = &value.kind
            && functions::find(&call.name)?.position_of("as").is_some()
        {
            return self.call(call, Some(field));
        }
        self.keep(field.span);
        Ok(("eval", Operation::Each(PerEvent::Assign(self.target(&field.text), self.expression(value)?))))
    }

    /// `target` is the `x` of `x := f()`. Also gives the function's name.
    pub fn call(&self, call: &Call, target: Option<&Word>) -> Result<(&'static str, Operation), Error> {
        let function = functions::find(&call.name)?;
        let operation = match (function.plan)(&Args::bind(self, function, call, target)?)? {
            Operation::Each(PerEvent::Filter(filter)) if call.negated => Operation::filter(Not(filter)),
            _ if call.negated => {
                return Err(Error::new(
                    call.span,
                    format!("`{}()` is not a filter, so cannot be negated", function.name),
                ));
            }
            operation => operation,
        };
        Ok((function.name, operation))
    }
}

fn tests_only_tags(filter: &ast::Filter) -> bool {
    match &filter.kind {
        FilterKind::All(filters) | FilterKind::Any(filters) => filters.iter().all(tests_only_tags),
        FilterKind::Not(filter) => tests_only_tags(filter),
        FilterKind::Field { field, .. } | FilterKind::Compare { field, .. } => field.text.starts_with('#'),
        FilterKind::Constant(_) | FilterKind::FreeText(_) => false,
    }
}
