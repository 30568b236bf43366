//! Finishes the functions of every cell, applying their windows and units.

use std::borrow::Cow;
use std::ops::Range;

use hashbrown::HashMap;

use super::cells::{BucketCells, CellKey};
use super::slots::SlotRule;
use super::window::{durations, widened};
use crate::engine::Batch;
use crate::engine::aggregate::product;
use crate::engine::context::{Context, Fallible};

/// The rows that the functions gave, grouped by cell.
pub struct CellResults<'a> {
    pub rows: Batch,
    pub groups: Cow<'a, HashMap<CellKey, u32>>,
    /// The last group. It has had no input, and gives the rows of every cell that has no group.
    pub empty_group: usize,
}

impl<'a> CellResults<'a> {
    pub fn new(
        cells: &'a BucketCells,
        series_count: usize,
        slots: &[Range<i64>],
        context: &Context,
    ) -> Fallible<Self> {
        let span = cells.span_in(context.interval);
        // A function whose window is longer than all the slots gives nothing.
        let mut functions = Vec::new();
        for (index, window) in cells.spec.windows.iter().enumerate() {
            let window_slots = window.map_or(1, |length| length.in_slots(span));
            if window_slots <= slots.len().max(1) {
                functions.push(FunctionToFinish {
                    index,
                    window_slots,
                });
            }
        }
        let longest = functions
            .iter()
            .map(|function| function.window_slots)
            .max()
            .unwrap_or(1);
        let mut finisher = CellFinisher {
            cells,
            slots,
            span,
            places: places(&cells.spec.rule, slots, span, longest - 1),
            groups: Cow::Borrowed(&cells.groups),
            empty_group: cells.groups.len(),
            renumbering: None,
        };
        if longest > 1 {
            finisher.renumber_in_order(series_count, longest, context)?;
        }
        let outputs = functions
            .iter()
            .map(|function| finisher.finish(function, context));
        let rows = product(outputs, finisher.empty_group + 1, context)?;
        Ok(Self {
            rows,
            groups: finisher.groups,
            empty_group: finisher.empty_group,
        })
    }

    pub fn group_of(&self, cell: CellKey) -> usize {
        self.groups
            .get(&cell)
            .map_or(self.empty_group, |&group| group as usize)
    }
}

struct FunctionToFinish {
    index: usize,
    /// The length of its window, which is 1 if it has none.
    window_slots: usize,
}

struct CellFinisher<'a, 's> {
    cells: &'a BucketCells,
    slots: &'s [Range<i64>],
    span: i64,
    /// The position of each slot on the time axis, in slots.
    places: Vec<usize>,
    groups: Cow<'a, HashMap<CellKey, u32>>,
    empty_group: usize,
    /// The new number of each of the cells' groups, if windows need them in order.
    renumbering: Option<Vec<u32>>,
}

impl CellFinisher<'_, '_> {
    /// Gives every cell a group, in order of time within its series. A gap follows each series, for
    /// its last windows to run into.
    fn renumber_in_order(
        &mut self,
        series_count: usize,
        longest_window: usize,
        context: &Context,
    ) -> Fallible<()> {
        let stride = self.places[self.slots.len() - 1] + longest_window;
        self.empty_group = series_count * stride;
        context.check_rows(self.empty_group)?;
        let mut groups = HashMap::new();
        for series in 0..series_count {
            for (slot, place) in self.slots.iter().zip(&self.places) {
                let cell = CellKey {
                    series: series as u32,
                    slot_start: slot.start,
                };
                groups.insert(cell, (series * stride + place) as u32);
            }
        }
        let mut renumbering = vec![0; self.cells.groups.len()];
        for (cell, &group) in &self.cells.groups {
            renumbering[group as usize] = groups[cell];
        }
        self.groups = Cow::Owned(groups);
        self.renumbering = Some(renumbering);
        Ok(())
    }

    fn finish(&self, function: &FunctionToFinish, context: &Context) -> Fallible<Batch> {
        let FunctionToFinish {
            index,
            window_slots,
        } = *function;
        let aggregate = &*self.cells.spec.functions.0[index];
        let state = &*self.cells.functions.0[index];
        let groups = self.empty_group + 1;
        let mut output = match &self.renumbering {
            None => state.finish(groups, context)?,
            Some(renumbering) => {
                let mut in_order = aggregate.start();
                in_order.merge(state, renumbering, groups);
                let windows = widened(aggregate, in_order, groups, window_slots, context)?;
                windows.finish(groups, context)?
            }
        };
        if let Some(unit) = &self.cells.spec.units[index] {
            let keys = aggregate.additive().unwrap_or_default().keys;
            unit.apply(&mut output, &keys, &self.millis_of_groups(window_slots));
        }
        Ok(output)
    }

    /// Returns the length in milliseconds of the window that each group stands for.
    fn millis_of_groups(&self, window_slots: usize) -> Vec<i64> {
        let millis_of_slot = durations(self.slots, &self.places, self.span, window_slots);
        let usual = self.span.saturating_mul(window_slots as i64);
        let mut millis_of_group = vec![usual; self.empty_group + 1];
        for (cell, &group) in self.groups.iter() {
            let slot = self
                .slots
                .partition_point(|slot| slot.start < cell.slot_start);
            millis_of_group[group as usize] = millis_of_slot[slot];
        }
        millis_of_group
    }
}

/// Numbers the slots from 0. Where some are left out between two, it skips as many numbers, up to
/// `most_skipped`.
fn places(rule: &SlotRule, slots: &[Range<i64>], span: i64, most_skipped: usize) -> Vec<usize> {
    let mut places = vec![0; slots.len()];
    for (index, [before, slot]) in (1..).zip(slots.array_windows()) {
        let left_out = rule
            .slots_from(before.end, span)
            .take_while(|between| between.start < slot.start);
        places[index] = places[index - 1] + 1 + left_out.take(most_skipped).count();
    }
    places
}
