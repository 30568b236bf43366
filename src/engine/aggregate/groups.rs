//! Puts rows in groups by the values of some fields, and remembers which group appeared first.

use std::sync::Arc;

use super::KeyTable;
use crate::engine::Batch;
use crate::engine::batch::Arrival;
use crate::store::{Column, Name, positions, simd};

const NEVER: Arrival = (u64::MAX, u32::MAX);

#[derive(Clone)]
pub struct Groups {
    fields: Arc<[Name]>,
    table: KeyTable,
    first_seen: Vec<Arrival>,
}

impl Groups {
    pub fn new(fields: Arc<[Name]>) -> Self {
        Self {
            table: KeyTable::new(fields.len()),
            fields,
            first_seen: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.table.groups()
    }

    /// Calls `then` with the rows that have every field, each in its group, and with the number of
    /// groups so far.
    pub fn split<T>(
        &mut self,
        batch: &mut Batch,
        parents: usize,
        then: impl FnOnce(&mut Batch, usize) -> T,
    ) -> T {
        batch.having(&self.fields.clone(), |batch| {
            self.split_complete(batch, parents, then)
        })
    }

    fn split_complete<T>(
        &mut self,
        batch: &mut Batch,
        parents: usize,
        then: impl FnOnce(&mut Batch, usize) -> T,
    ) -> T {
        let columns: Vec<Column> = self
            .fields
            .iter()
            .map(|field| batch.column(field))
            .collect();
        let groups = self.table.assign(batch.groups(), parents, &columns);
        let known = self.first_seen.len();
        if self.count() > known {
            self.first_seen.resize(self.count(), NEVER);
            for row in positions(&simd::map(&groups, move |group| group >= known as u32))
                .into_iter()
                .rev()
            {
                self.first_seen[groups[row as usize] as usize] = batch.arrival(row);
            }
        }
        batch.regrouped(groups, |batch| then(batch, self.count()))
    }

    /// Takes in `other`'s groups, whose parent `n` is `parents[n]` here, and returns their numbers
    /// here.
    pub fn merge(&mut self, other: &Self, parents: &[u32]) -> Vec<u32> {
        let mapping = self.table.merge(&other.table, parents);
        self.first_seen.resize(self.count(), NEVER);
        for (&group, &arrival) in mapping.iter().zip(&other.first_seen) {
            self.first_seen[group as usize] = self.first_seen[group as usize].min(arrival);
        }
        mapping
    }

    /// Each group's parent.
    pub fn parents(&self) -> Vec<u32> {
        self.parents_from(0)
    }

    /// The parent of each group from `first` on.
    pub fn parents_from(&self, first: usize) -> Vec<u32> {
        self.table.parents_from(first)
    }

    /// The groups by parent, then by first appearance. Their numbers depend on how work was shared
    /// out; this does not.
    pub fn in_order(&self, parents: &[u32]) -> Vec<u32> {
        let keys = parents
            .iter()
            .zip(&self.first_seen)
            .map(|(&parent, &(position, row))| [row.into(), position, parent.into()]);
        sorted_by_digits(&keys.collect::<Vec<_>>())
    }

    /// The fields, with a row for each of `groups`.
    pub fn keys(&self, groups: &[u32]) -> Vec<(Name, Column)> {
        self.fields
            .iter()
            .cloned()
            .zip(self.table.columns(groups))
            .collect()
    }

    pub fn heap_size(&self) -> usize {
        self.table.heap_size() + self.first_seen.capacity() * size_of::<Arrival>()
    }
}

/// The indexes of `keys` in order, their last part counting most. Few of their bits vary, so a
/// radix sort of those takes a fraction of the time of comparisons.
fn sorted_by_digits(keys: &[[u64; 3]]) -> Vec<u32> {
    let digit_bits = (keys.len() | 16).ilog2().min(13);
    let (mut order, mut spare) = (Vec::from_iter(0..keys.len() as u32), vec![0; keys.len()]);
    for part in 0..3 {
        let mut varying = keys
            .iter()
            .fold(0, |bits, key| bits | key[part] ^ keys[0][part]);
        while varying != 0 {
            let (shift, mask) = (varying.trailing_zeros(), (1 << digit_bits) - 1);
            let digits: Vec<u16> = keys
                .iter()
                .map(|key| (key[part] >> shift & mask) as u16)
                .collect();
            let (mut starts, mut total) = (vec![0u32; 1 << digit_bits], 0);
            digits
                .iter()
                .for_each(|&digit| starts[usize::from(digit)] += 1);
            starts
                .iter_mut()
                .for_each(|count| total += std::mem::replace(count, total));
            for &index in &order {
                let start = &mut starts[usize::from(digits[index as usize])];
                spare[*start as usize] = index;
                *start += 1;
            }
            std::mem::swap(&mut order, &mut spare);
            varying &= !(mask << shift);
        }
    }
    order
}
