//! Keeps a query's first aggregate for each pane of event time, so that a run over a window costs
//! only what is new.

mod grid;
mod leaves;
mod tree;

use std::ops::Range;
use std::sync::Arc;

pub use self::grid::Grid;
use self::leaves::Leaves;
use self::tree::Tree;
use super::aggregate::Accumulator;
use super::context::{Context, Fallible};
use super::table::Table;
use super::{ErrorKind, Interval, Plan, RunError};
use crate::store::Slice;

pub struct Panes {
    leaves: Leaves,
    tree: Tree,
    /// Earlier events are not kept.
    kept_from: i64,
    /// The lookup tables that the kept events went through.
    tables: Option<Vec<Arc<Table>>>,
}

/// One run's use of some panes.
pub struct Reuse<'a> {
    panes: &'a mut Panes,
    /// With none, the run only takes its events in. Both ends lie on the grid.
    window: Option<Range<i64>>,
    /// Asks for the panes to hold this many bytes in all.
    may_hold: &'a dyn Fn(usize) -> bool,
    /// Whether the panes have the run's events. They may, even if the run went on to fail.
    pub is_taken_in: bool,
    pub(super) events_reused: u64,
}

impl Panes {
    /// `None` unless what an event adds to the plan's first aggregate is the same in every run.
    pub fn new(plan: &Plan, grid: Grid, kept_from: i64) -> Option<Self> {
        let steps = plan.main.first_segment();
        let last = steps
            .last()
            .filter(|step| step.aggregate().is_some_and(|it| !it.ignores_input()))?;
        if plan.has_subqueries() || steps.iter().any(|step| step.effects.reads_run_times) {
            return None;
        }
        Some(Self {
            leaves: Leaves::new(last.operation.clone(), grid),
            tree: Tree::default(),
            kept_from,
            tables: None,
        })
    }

    /// Lets go of the panes before `start`, which lies on the grid.
    pub fn expire(&mut self, start: i64) {
        self.kept_from = self.kept_from.max(start);
        let first = self.leaves.grid.pane_of(self.kept_from);
        self.leaves.drop_before(first);
        self.tree.retain(|panes| panes.start >= first);
    }

    /// Whether every event of `window` that they were given is still there.
    pub fn cover(&self, window: &Range<i64>) -> bool {
        window.start >= self.kept_from
            && !self
                .leaves
                .dropped
                .overlaps(Some(window.start), Some(window.end))
    }

    pub fn heap_size(&self) -> usize {
        self.leaves.heap_size() + self.tree.heap_size()
    }

    /// A slice of the store, as a run that reuses panes needs it. Panes divide a slice's rows,
    /// which then rank by their own numbers; so the slice takes the number of its block's first
    /// event as its position.
    pub fn numbered(slice: Slice) -> Slice {
        let first_row = slice
            .rows
            .list()
            .and_then(<[u32]>::first)
            .map_or(0, |&row| u64::from(row));
        Slice {
            position: slice.position - first_row,
            ..slice
        }
    }
}

impl<'a> Reuse<'a> {
    pub fn new(
        panes: &'a mut Panes,
        window: Option<Range<i64>>,
        may_hold: &'a dyn Fn(usize) -> bool,
    ) -> Self {
        Self {
            panes,
            window,
            may_hold,
            is_taken_in: false,
            events_reused: 0,
        }
    }

    /// The events to take in: those of later windows too.
    pub(super) fn interval(&self) -> Interval {
        Interval {
            start: Some(self.panes.kept_from),
            end: None,
        }
    }

    /// Makes the workers' accumulators.
    pub(super) fn starter(&self, now: i64) -> impl Fn() -> Box<dyn Accumulator> + Sync + use<> {
        let empty = self.panes.leaves.emptied(now);
        move || Box::new(empty.emptied(now))
    }

    /// Fails if a table that comes before the panes is not the one that earlier runs used.
    pub(super) fn check_tables(&mut self, plan: &Plan, context: &Context) -> Fallible<()> {
        let slots = plan
            .main
            .first_segment()
            .iter()
            .flat_map(|step| &step.effects.tables);
        let tables: Vec<_> = slots
            .map(|&slot| context.shared_table(slot).clone())
            .collect();
        let known = self.panes.tables.get_or_insert_with(|| tables.clone());
        let is_same = known
            .iter()
            .zip(&tables)
            .all(|(known, table)| Arc::ptr_eq(known, table));
        if is_same {
            Ok(())
        } else {
            Err(RunError::new(
                ErrorKind::LookupChanged,
                "a lookup file changed during the run",
            ))
        }
    }

    /// Takes in what the workers made of the new events, and gives the state for the whole window.
    pub(super) fn complete(
        &mut self,
        new: Box<dyn Accumulator>,
        context: &Context,
    ) -> Fallible<Option<Box<dyn Accumulator>>> {
        let Panes { leaves, tree, .. } = &mut *self.panes;
        let window = self
            .window
            .as_ref()
            .map(|times| leaves.grid.pane_of(times.start)..leaves.grid.pane_of(times.end));
        let fresh: &Leaves = new.as_twin();
        let fresh_events: u64 = window
            .iter()
            .flat_map(|window| fresh.within(window))
            .map(|pane| pane.events)
            .sum();
        tree.retain(|panes| fresh.within(panes).next().is_none());
        leaves.merge(fresh, &[0], 1);
        drop(new);
        self.is_taken_in = true;
        if !(self.may_hold)(leaves.heap_size() + tree.heap_size()) {
            *tree = Tree::default();
            if !(self.may_hold)(leaves.heap_size()) {
                return Err(RunError::new(
                    ErrorKind::PanesFull,
                    "the window's panes do not fit in memory",
                ));
            }
        }
        let Some(window) = window else {
            return Ok(None);
        };
        let whole = tree.merge(
            window,
            leaves,
            &|bytes| (self.may_hold)(leaves.heap_size() + bytes),
            context,
        )?;
        self.events_reused = whole.events.saturating_sub(fresh_events);
        Ok(Some(whole.state))
    }
}
