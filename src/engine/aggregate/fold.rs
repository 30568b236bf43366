//! Aggregates that reduce one numeric field to a fixed number of values for each group.

use std::borrow::Cow;

use super::windows::{Sliding, slide};
use super::{Accumulator, Additive, Aggregate, Windows, Yield};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::store::{Column, Name, Number};

/// The state of one group. The result must not depend on the order of `add` and `merge`.
pub trait Fold: Clone + Send + Sync + 'static {
    const ADDS_UP: bool = false;

    fn add(&mut self, number: Number);

    fn merge(&mut self, other: &Self);

    /// Never falls.
    fn heap_size(&self) -> usize {
        0
    }

    /// One result for each output field; [`Number::NONE`] leaves that field out.
    fn results(&self) -> impl IntoIterator<Item = Number>;
}

/// Both the aggregate, which has no states, and its accumulator.
#[derive(Clone)]
pub struct Folding<F> {
    field: Name,
    outputs: Vec<Name>,
    empty: F,
    states: Vec<F>,
    grown: usize,
}

impl<F: Fold> Folding<F> {
    pub fn new(field: Name, outputs: Vec<Name>, empty: F) -> Self {
        Self {
            field,
            outputs,
            empty,
            states: Vec::new(),
            grown: 0,
        }
    }

    #[inline]
    fn add_numbers(&mut self, numbers: impl Iterator<Item = Number>, groups: Option<&[u32]>) {
        let states = &mut self.states[..];
        match groups {
            Some(groups) if states.len() <= groups.len() => {
                numbers
                    .zip(groups)
                    .for_each(|(number, &group)| states[group as usize].add(number));
                self.grown = states.iter().map(F::heap_size).sum();
            }
            Some(groups) => {
                let add = |(number, &group): (_, &u32)| {
                    growth(&mut states[group as usize], |state| state.add(number))
                };
                self.grown += numbers.zip(groups).map(add).sum::<usize>();
            }
            None => {
                // A local can stay in registers.
                let mut state = std::mem::replace(&mut states[0], self.empty.clone());
                self.grown += growth(&mut state, |state| {
                    numbers.for_each(|number| state.add(number))
                });
                states[0] = state;
            }
        }
    }

    /// `results` are those of one state after another.
    fn output(&self, mut rows: Batch, results: &[Number]) -> Batch {
        for (index, name) in self.outputs.iter().enumerate() {
            rows.set(
                name,
                Column::from_numbers(
                    results
                        .iter()
                        .copied()
                        .skip(index)
                        .step_by(self.outputs.len()),
                ),
            );
        }
        rows
    }
}

impl<F: Fold> Aggregate for Folding<F> {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn additive(&self) -> Option<Additive> {
        F::ADDS_UP.then(|| Additive {
            keys: Vec::new(),
            sums: self.outputs.clone(),
        })
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }

    fn over_windows(
        &self,
        batch: &mut Batch,
        windows: &Windows,
        context: &Context,
    ) -> Fallible<Batch> {
        let (numbers, mut results) = (
            batch.column(&self.field).row_numbers().collect(),
            Vec::new(),
        );
        slide(
            &OverNumbers {
                empty: &self.empty,
                numbers,
            },
            windows,
            context,
            |state| {
                results.extend(state.results());
                Ok(())
            },
        )?;
        Ok(self.output(Batch::blank(windows.len()), &results))
    }
}

struct OverNumbers<'a, F> {
    empty: &'a F,
    numbers: Vec<Number>,
}

impl<F: Fold> Sliding for OverNumbers<'_, F> {
    type State = F;

    fn empty(&self) -> F {
        self.empty.clone()
    }

    fn add(&self, state: &mut F, row: u32) -> Fallible<()> {
        let number = self.numbers[row as usize];
        if !number.is_none() {
            state.add(number);
        }
        Ok(())
    }

    fn merge(state: &mut F, other: &F) {
        state.merge(other);
    }

    fn heap_size(state: &F) -> usize {
        size_of::<F>() + state.heap_size()
    }
}

impl<F: Fold> Accumulator for Folding<F> {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        self.states.resize(groups, self.empty.clone());
        let column = batch.column(&self.field);
        let numeric = column.numeric();
        let (column, groups) = match numeric.is_all() {
            true => (column, batch.groups().map(Cow::Borrowed)),
            false => (
                column.retained(&numeric),
                batch.groups().map(|groups| numeric.select(groups).into()),
            ),
        };
        match column.row_doubles() {
            Some(doubles) => self.add_numbers(
                doubles.iter().map(|&it| Number::plain(it)),
                groups.as_deref(),
            ),
            None => self.add_numbers(column.row_numbers(), groups.as_deref()),
        }
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        self.states.resize(groups, self.empty.clone());
        for (state, &group) in other.as_twin::<Self>().states.iter().zip(mapping) {
            self.grown += growth(&mut self.states[group as usize], |own| own.merge(state));
        }
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        let states = (0..groups).map(|group| self.states.get(group).unwrap_or(&self.empty));
        let results: Vec<Number> = states.flat_map(Fold::results).collect();
        Ok(self.output(Batch::per_group(groups), &results))
    }

    fn heap_size(&self) -> usize {
        self.states.capacity() * size_of::<F>() + self.grown
    }
}

/// Makes a change, and returns by how many bytes the state grew.
#[inline]
fn growth<F: Fold>(state: &mut F, change: impl FnOnce(&mut F)) -> usize {
    let before = state.heap_size();
    change(state);
    state.heap_size() - before
}
