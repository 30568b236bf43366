//! An accumulator that keeps another for each pane.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::Grid;
use crate::engine::aggregate::Accumulator;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::{Batch, ErrorKind, RunError};
use crate::store::Gone;

/// Of the panes that lie ahead of the clock, only the nearest are kept.
const MAX_FUTURE_PANES: usize = 1024;
/// What `heap_size` leaves out, as it does not grow with the input: boxes, names and the
/// allocator's headers.
const FIXED_BYTES: usize = 512;
/// A copy of a state takes less room than one that has grown. Copying a larger one at each change
/// costs too much.
const MAX_REPACKED_BYTES: usize = 256 << 10;

/// The aggregate's state for some span of time.
pub struct Summary {
    pub state: Box<dyn Accumulator>,
    pub events: u64,
}

impl Summary {
    pub fn merge(&mut self, other: &Self) {
        self.state.merge(&*other.state, &[0], 1);
        self.events += other.events;
    }

    pub fn heap_size(&self) -> usize {
        FIXED_BYTES + self.state.heap_size()
    }
}

pub struct Leaves {
    aggregate: Arc<Operation>,
    pub grid: Grid,
    panes: BTreeMap<i64, Summary>,
    bytes: usize,
    /// The pane that the clock is in.
    present: i64,
    /// The times of the future panes that there was no room for.
    pub dropped: Gone,
}

impl Leaves {
    pub fn new(aggregate: Arc<Operation>, grid: Grid) -> Self {
        Self {
            aggregate,
            grid,
            panes: BTreeMap::new(),
            bytes: 0,
            present: 0,
            dropped: Gone::default(),
        }
    }

    pub fn emptied(&self, now: i64) -> Self {
        Self {
            present: self.grid.pane_of(now),
            ..Self::new(self.aggregate.clone(), self.grid)
        }
    }

    pub fn empty_summary(&self) -> Summary {
        let Operation::Aggregate(aggregate) = &*self.aggregate else {
            unreachable!("panes are made for an aggregate")
        };
        Summary {
            state: aggregate.start(),
            events: 0,
        }
    }

    pub fn within(&self, panes: &Range<i64>) -> impl Iterator<Item = &Summary> {
        self.panes.range(panes.clone()).map(|(_, summary)| summary)
    }

    pub fn drop_before(&mut self, first: i64) {
        while let Some(oldest) = self
            .panes
            .first_entry()
            .filter(|oldest| *oldest.key() < first)
        {
            self.bytes -= oldest.remove().heap_size();
        }
    }

    fn change<T>(&mut self, pane: i64, change: impl FnOnce(&mut Summary) -> T) -> T {
        let known = self
            .panes
            .remove(&pane)
            .inspect(|summary| self.bytes -= summary.heap_size());
        let mut summary = known.unwrap_or_else(|| self.empty_summary());
        let result = change(&mut summary);
        self.bytes += summary.heap_size();
        self.panes.insert(pane, summary);
        result
    }

    fn drop_far_future(&mut self) {
        let Some((&first, _)) = self.panes.range(self.present..).nth(MAX_FUTURE_PANES) else {
            return;
        };
        let dropped = self.panes.split_off(&first);
        self.bytes -= dropped.values().map(Summary::heap_size).sum::<usize>();
        self.dropped.add(
            dropped
                .keys()
                .map(|&pane| self.grid.times_of(pane))
                .map(|it| (it.start, it.end - 1)),
        );
    }
}

impl Accumulator for Leaves {
    fn add(&mut self, batch: &mut Batch, _: usize, context: &Context) -> Fallible<()> {
        // A step may have set `@timestamp`, but a window selects events by the time that they are
        // stored with.
        let (block, rows) = batch
            .source()
            .ok_or_else(|| RunError::new(ErrorKind::Internal, "rows lost their events"))?;
        let (times, mut rows_by_pane) = (block.times(rows), BTreeMap::<i64, Vec<u32>>::new());
        let mut row = 0;
        while let Some(&time) = times.get(row) {
            let pane = self.grid.pane_of(time);
            let span = self.grid.times_of(pane);
            let end = row
                + 1
                + times[row + 1..]
                    .iter()
                    .take_while(|time| span.contains(time))
                    .count();
            rows_by_pane
                .entry(pane)
                .or_default()
                .extend(row as u32..end as u32);
            row = end;
        }
        for (pane, rows) in rows_by_pane {
            let mut part = if rows.len() == batch.len() {
                batch.fork()
            } else {
                batch.take(&rows)
            }
            .for_a_pane();
            self.change(pane, |summary| {
                summary.events += rows.len() as u64;
                summary.state.add(&mut part, 1, context)
            })?;
            batch.add_bytes_read(part.take_bytes_read());
        }
        self.drop_far_future();
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, _: &[u32], _: usize) {
        let other = other.as_twin::<Self>();
        for (&pane, theirs) in &other.panes {
            let mut copy = self.empty_summary();
            self.change(pane, |summary| {
                let is_copy = summary.events == 0;
                summary.merge(theirs);
                if !is_copy && summary.heap_size() < MAX_REPACKED_BYTES {
                    copy.merge(summary);
                    *summary = copy;
                }
            });
        }
        self.dropped.add(other.dropped.intervals());
        self.present = other.present;
        self.drop_far_future();
    }

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        let mut whole = self.empty_summary();
        self.panes.values().for_each(|pane| whole.merge(pane));
        whole.state.finish(groups, context)
    }

    fn heap_size(&self) -> usize {
        self.bytes
    }
}
