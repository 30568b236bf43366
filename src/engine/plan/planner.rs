//! Binds a syntax tree to operations, refusing whatever can be refused before it runs.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::{BTreeMap, BTreeSet};

use super::optimise::optimise;
use super::{Directives, Options, Pipeline, Step};
use crate::engine::args::Args;
use crate::engine::branch::Branches;
use crate::engine::effects::{Effects, Fields};
use crate::engine::filter::Not;
use crate::engine::functions;
use crate::engine::operation::{Operation, PerEvent};
use crate::engine::table::{Layout, Origin, Slot, TableSource};
use crate::lang::ast::{self, Call, Expr, ExprKind, FilterKind, Pattern, Span, StepKind, Word};
use crate::lang::{Error, Query};
use crate::profile::QueryText;
use crate::store::Name;

/// Steps of every kind and depth, with saved queries spliced in.
const MAX_STEPS: usize = 5_000;
/// Each subquery is a pass over the events.
const MAX_TABLES: usize = 64;

/// What the planners of a query and of the saved queries in it share.
pub struct State<'a> {
    pub(super) options: Options<'a>,
    pub(super) tables: Cell<usize>,
    pub(super) directives: RefCell<Directives>,
    /// The saved queries being spliced in, the outermost first.
    pub(super) splicing: RefCell<Vec<String>>,
    /// The names of all that have been.
    pub(super) spliced: RefCell<BTreeSet<String>>,
    defined: RefCell<Vec<(String, Slot)>>,
    steps: Cell<usize>,
    /// How many pipelines are being planned: more than one inside a subquery.
    pipelines: Cell<usize>,
    scope: RefCell<Scope>,
}

/// What belongs to the pipeline being planned.
#[derive(Default)]
struct Scope {
    steps: Vec<Step>,
    tables: Vec<TableSource>,
    /// Those of the step being planned, and of the steps inside it.
    effects: Effects,
    is_past_an_aggregate: bool,
    /// 1 while one of the pipeline's own steps is planned, and more inside that.
    depth: usize,
}

impl<'a> State<'a> {
    pub(super) fn new(options: Options<'a>) -> Self {
        let (tables, directives, splicing, spliced, defined, steps, pipelines, scope) =
            Default::default();
        Self {
            options,
            tables,
            directives,
            splicing,
            spliced,
            defined,
            steps,
            pipelines,
            scope,
        }
    }
}

/// Plans one text.
pub struct Planner<'a> {
    pub query: &'a Query,
    pub(super) params: &'a BTreeMap<String, String>,
    pub(super) state: &'a State<'a>,
    /// The parts of the text that are names or settings, and so need no masking.
    kept: RefCell<Vec<Span>>,
}

pub(super) struct Planned {
    kind: &'static str,
    text: QueryText,
    pub span: Span,
    operation: Operation,
    effects: Effects,
}

impl<'a> Planner<'a> {
    pub(super) fn new(
        query: &'a Query,
        params: &'a BTreeMap<String, String>,
        state: &'a State<'a>,
    ) -> Self {
        Self {
            query,
            params,
            state,
            kept: RefCell::default(),
        }
    }

    fn scope(&self) -> RefMut<'_, Scope> {
        self.state.scope.borrow_mut()
    }

    pub fn keep(&self, span: Span) {
        self.kept.borrow_mut().push(span);
    }

    /// `kept_from` spares it the spans that were kept before this part was planned.
    pub(super) fn text(&self, span: Span, kept_from: usize) -> QueryText {
        QueryText {
            written: self.query.written(span).to_owned(),
            masked: self.query.masked(span, &self.kept.borrow()[kept_from..]),
        }
    }

    pub fn reads(&self, fields: Fields) {
        self.scope().effects.reads.add(fields);
    }

    pub fn writes(&self, fields: Fields) {
        self.scope().effects.writes.add(fields);
    }

    /// Records that the step depends on when the query runs, or on its search interval.
    pub fn reads_run_times(&self) {
        self.scope().effects.reads_run_times = true;
    }

    /// Records `field` as read.
    pub fn source(&self, field: &str) -> Name {
        self.reads(Fields::named(field));
        field.into()
    }

    /// Records that the values of a `field` that is read count only if they are numbers.
    pub fn number(&self, field: Name) -> Name {
        self.scope()
            .effects
            .reads_as_numbers
            .add(Fields::named(&field));
        field
    }

    /// Records that a row of the step's time series also takes in earlier slots.
    pub fn reads_other_slots(&self) {
        self.scope().effects.reads_other_slots = true;
    }

    /// Records that the step may give several events for one.
    pub fn repeats_events(&self) {
        self.scope().effects.repeats_events = true;
    }

    /// Whether the query's sums are added to counters.
    pub fn feeds_counters(&self) -> bool {
        self.state.options.feeds_counters
    }

    /// Records `field` as written.
    pub fn target(&self, field: &str) -> Name {
        self.writes(Fields::named(field));
        field.into()
    }

    /// Records that the step's output holds no field but those that it reads.
    pub fn keeps_only_what_it_reads(&self) {
        let scope = &mut *self.scope();
        scope.effects.is_closed = scope.depth == 1;
    }

    pub fn is_past_an_aggregate(&self) -> bool {
        self.scope().is_past_an_aggregate
    }

    /// Plans something whose aggregates do not come before the steps that follow it.
    pub fn nested<T>(&self, plan: impl FnOnce() -> T) -> T {
        let outer = self.is_past_an_aggregate();
        self.scope().depth += 1;
        let planned = plan();
        self.scope().depth -= 1;
        self.scope().is_past_an_aggregate = outer;
        planned
    }

    /// Plans something that sees rows after they were held, as if an aggregate came before it. Also
    /// gives what it reads.
    pub fn on_held_rows<T>(&self, plan: impl FnOnce() -> T) -> (T, Fields) {
        let outer = std::mem::take(&mut self.scope().effects.reads);
        let planned = self.nested(|| {
            self.scope().is_past_an_aggregate = true;
            plan()
        });
        let reads = self.scope().effects.reads.clone();
        self.reads(outer);
        (planned, reads)
    }

    /// The zone that `setTimeInterval()` or the options have given the query.
    pub fn time_zone(&self) -> Option<jiff::tz::TimeZone> {
        let own = self
            .state
            .directives
            .borrow()
            .interval
            .as_ref()
            .and_then(|(rule, _)| rule.zone.clone());
        own.or_else(|| self.state.options.zone.cloned())
    }

    /// The steps before the call being planned, unless that is inside another step.
    pub(in crate::engine) fn preceding_steps(&self) -> Option<Vec<Step>> {
        let scope = self.scope();
        (scope.depth == 1).then(|| scope.steps.clone())
    }

    /// Records that the call being planned is no step, but says something about the whole query.
    /// `None` unless it is among the query's own steps.
    pub(in crate::engine) fn directive(&self) -> Option<RefMut<'_, Directives>> {
        let scope = &mut *self.scope();
        scope.effects.is_directive = true;
        (scope.depth == 1 && self.state.pipelines.get() == 1)
            .then(|| self.state.directives.borrow_mut())
    }

    /// Has a table built before the pipeline runs, for the step being planned.
    pub(in crate::engine) fn table(
        &self,
        origin: Origin,
        layout: Layout,
        span: Span,
    ) -> Result<Slot, Error> {
        let slot = Slot(self.state.tables.replace(self.state.tables.get() + 1));
        if slot.0 == MAX_TABLES {
            return Err(Error::new(
                span,
                format!("a query may have at most {MAX_TABLES} subqueries and lookups"),
            ));
        }
        let scope = &mut *self.scope();
        scope
            .tables
            .push(TableSource::new(slot, origin, layout, span));
        scope.effects.tables.push(slot);
        Ok(slot)
    }

    /// The names that `defineTable()` has given so far.
    pub(in crate::engine) fn defined_tables(&self) -> RefMut<'_, Vec<(String, Slot)>> {
        self.state.defined.borrow_mut()
    }

    /// The query or a subquery: `first`, then `steps`. Of its output, only `needed` is used, if
    /// that is given.
    pub(in crate::engine) fn pipeline(
        &self,
        steps: &[ast::Step],
        first: Vec<Step>,
        needed: Option<Fields>,
    ) -> Result<Pipeline, Error> {
        let is_past_an_aggregate = first.iter().any(|step| step.aggregate().is_some());
        let outer = self.state.scope.replace(Scope {
            steps: first,
            is_past_an_aggregate,
            ..Scope::default()
        });
        self.state.pipelines.update(|count| count + 1);
        let mut add = |Planned {
                           kind,
                           text,
                           span,
                           operation,
                           effects,
                       }| {
            self.scope().steps.push(Step {
                kind,
                text,
                span,
                operation: operation.into(),
                effects,
                is_added: false,
                needs: None,
            });
        };
        steps
            .iter()
            .try_for_each(|step| self.step(step, &mut add))?;
        self.state.pipelines.update(|count| count - 1);
        let Scope { steps, tables, .. } = self.state.scope.replace(outer);
        let mut pipeline = Pipeline {
            tables,
            steps,
            ..Pipeline::default()
        };
        if self.state.options.optimise {
            optimise(&mut pipeline, needed);
        }
        Ok(pipeline)
    }

    pub fn operations(&self, pipeline: &ast::Pipeline) -> Result<Vec<Operation>, Error> {
        Ok(self
            .steps(&pipeline.steps)?
            .into_iter()
            .map(|step| step.operation)
            .collect())
    }

    fn steps<'s>(
        &self,
        steps: impl IntoIterator<Item = &'s ast::Step>,
    ) -> Result<Vec<Planned>, Error> {
        let mut planned = Vec::new();
        steps
            .into_iter()
            .try_for_each(|step| self.step(step, &mut |step| planned.push(step)))?;
        Ok(planned)
    }

    /// Gives `add` the steps that `step` stands for: none, one or several.
    pub(super) fn step(&self, step: &ast::Step, add: &mut dyn FnMut(Planned)) -> Result<(), Error> {
        let branches = |kind, branches: Result<_, _>| {
            Ok((
                kind,
                Operation::Each(PerEvent::Transform(Box::new(Branches(branches?)))),
            ))
        };
        let arm = |arm: &ast::Arm| self.branch([&arm.guard].into_iter().chain(&arm.body.steps));
        let planned = match &step.kind {
            StepKind::Filter(filter) => return self.filter_steps(filter, add),
            StepKind::Saved(call) => return self.splice(call, add),
            StepKind::Call(call) => self.planned(step.span, || self.call(call, None)),
            StepKind::Assign { field, value } => {
                self.planned(step.span, || self.assignment(field, value))
            }
            StepKind::Case(pipelines) => self.planned(step.span, || {
                branches(
                    "case",
                    pipelines
                        .iter()
                        .map(|pipeline| self.branch(&pipeline.steps))
                        .collect(),
                )
            }),
            StepKind::Match { arms, .. } => self.planned(step.span, || {
                branches("match", arms.iter().map(arm).collect())
            }),
        }?;
        if !planned.effects.is_directive {
            add(planned);
        }
        Ok(())
    }

    /// Plans one step. Its effects are also those of the step that it is in.
    fn planned(
        &self,
        span: Span,
        plan: impl FnOnce() -> Result<(&'static str, Operation), Error>,
    ) -> Result<Planned, Error> {
        if self.state.directives.borrow().explain.is_some() {
            return Err(Error::new(span, "no step can follow `explain:asTable()`"));
        }
        if self.state.steps.replace(self.state.steps.get() + 1) == MAX_STEPS {
            return Err(Error::new(
                span,
                format!("the query has more than {MAX_STEPS} steps"),
            ));
        }
        let (outer, kept_from) = (
            std::mem::take(&mut self.scope().effects),
            self.kept.borrow().len(),
        );
        self.scope().depth += 1;
        let (kind, operation) = plan()?;
        if matches!(&operation, Operation::Each(PerEvent::Filter(filter)) if filter.repeats_events())
        {
            self.repeats_events();
        }
        let scope = &mut *self.scope();
        let effects = std::mem::replace(&mut scope.effects, outer);
        scope.effects.add(&effects);
        scope.is_past_an_aggregate |= matches!(operation, Operation::Aggregate(_));
        scope.depth -= 1;
        Ok(Planned {
            kind,
            text: self.text(span, kept_from),
            span,
            operation,
            effects,
        })
    }

    /// Each side of an `and` is a step of its own, so that the profile shows what each costs and
    /// keeps.
    fn filter_steps(
        &self,
        filter: &ast::Filter,
        add: &mut dyn FnMut(Planned),
    ) -> Result<(), Error> {
        if let FilterKind::All(filters) = &filter.kind {
            return filters
                .iter()
                .try_for_each(|filter| self.filter_steps(filter, add));
        }
        let mut step = self.planned(filter.span, || {
            Ok((
                "filter",
                Operation::Each(PerEvent::Filter(self.filter(filter)?)),
            ))
        })?;
        if let FilterKind::Field {
            field,
            pattern: Pattern::Glob(value),
        } = &filter.kind
        {
            step.text = equality_text(&field.text, &value.text);
        }
        add(step);
        Ok(())
    }

    fn branch<'s>(
        &self,
        steps: impl IntoIterator<Item = &'s ast::Step>,
    ) -> Result<Vec<PerEvent>, Error> {
        let per_event = |step: Planned| match step.operation {
            Operation::Each(step) => Ok(step),
            Operation::Aggregate(_) => {
                Err(Error::new(step.span, "an aggregate cannot be in a branch")
                    .with_help("set a field in each branch, and aggregate by it afterwards"))
            }
        };
        self.steps(steps)?.into_iter().map(per_event).collect()
    }

    /// `field := value`, and the kind of step that it is.
    pub fn assignment(
        &self,
        field: &Word,
        value: &Expr,
    ) -> Result<(&'static str, Operation), Error> {
        if let ExprKind::Call(call) = &value.kind
            && functions::find(&call.name)?.position_of("as").is_some()
        {
            return self.call(call, Some(field));
        }
        self.keep(field.span);
        Ok((
            "eval",
            Operation::Each(PerEvent::Assign(
                self.target(&field.text),
                self.expression(value)?,
            )),
        ))
    }

    /// `target` is the `x` of `x := f()`. Also gives the function's name.
    pub fn call(
        &self,
        call: &Call,
        target: Option<&Word>,
    ) -> Result<(&'static str, Operation), Error> {
        let function = functions::find(&call.name)?;
        let operation = match (function.plan)(&Args::bind(self, function, call, target)?)? {
            Operation::Each(PerEvent::Filter(filter)) if call.negated => {
                Operation::filter(Not(filter))
            }
            _ if call.negated => {
                return Err(Error::new(
                    call.span,
                    format!(
                        "`{}()` is not a filter, so cannot be negated",
                        function.name
                    ),
                ));
            }
            operation => operation,
        };
        Ok((function.name, operation))
    }
}

/// `x = *` or `x = "42"`, as LogScale's profiles spell them.
pub(super) fn equality_text(field: &str, pattern: &str) -> QueryText {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let is_bare = !field.is_empty()
        && field
            .chars()
            .all(|c| c.is_alphanumeric() || "_.#@[]".contains(c));
    let field = if is_bare {
        field.to_owned()
    } else {
        quoted(field)
    };
    let (written, masked) = if pattern == "*" {
        ("*".to_owned(), "*")
    } else {
        (quoted(pattern), "?")
    };
    QueryText {
        written: format!("{field} = {written}"),
        masked: format!("{field} = {masked}"),
    }
}
