//! Puts rows in groups by the values of some fields, and remembers which group appeared first.

use std::sync::Arc;

use super::KeyTable;
use crate::engine::Batch;
use crate::engine::batch::Arrival;
use crate::store::{Column, Name, positions};

const NEVER: Arrival = (u64::MAX, u32::MAX);

#[derive(Clone)]
pub struct Groups {
    fields: Arc<[Name]>,
    table: KeyTable,
    first_seen: Vec<Arrival>,
}

impl Groups {
    pub fn new(fields: Arc<[Name]>) -> Self {
        Self { table: KeyTable::new(fields.len()), fields, first_seen: Vec::new() }
    }

    pub fn count(&self) -> usize {
        self.table.groups()
    }

    /// Calls `then` with the rows that have every field, each in its group, and with the number of groups so far.
    pub fn split<T>(&mut self, batch: &mut Batch, parents: usize, then: impl FnOnce(&mut Batch, usize) -> T) -> T {
        let columns: Vec<Column> = self.fields.iter().map(|field| batch.column(field)).collect();
        let both =
            |one: Vec<bool>, other: Vec<bool>| one.into_iter().zip(other).map(|(one, other)| one & other).collect();
        if let Some(complete) = columns.iter().filter(|column| !column.is_full()).map(Column::present).reduce(both) {
            let mut narrowed = batch.take(&positions(&complete));
            let result = self.split_complete(&mut narrowed, parents, then);
            batch.add_bytes_read(narrowed.take_bytes_read());
            return result;
        }
        self.split_complete(batch, parents, then)
    }

    fn split_complete<T>(&mut self, batch: &mut Batch, parents: usize, then: impl FnOnce(&mut Batch, usize) -> T) -> T {
        let columns: Vec<Column> = self.fields.iter().map(|field| batch.column(field)).collect();
        let groups = self.table.assign(batch.groups(), parents, &columns);
        let known = self.first_seen.len();
        if self.count() > known {
            self.first_seen.resize(self.count(), NEVER);
            for (row, &group) in groups.iter().enumerate().rev().filter(|(_, group)| **group as usize >= known) {
                self.first_seen[group as usize] = batch.arrival(row as u32);
            }
        }
        batch.regrouped(groups, |batch| then(batch, self.count()))
    }

    /// Takes in `other`'s groups, whose parent `n` is `parents[n]` here, and returns their numbers here.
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

    /// The groups by parent, then by first appearance. Their numbers depend on how work was shared out; this does not.
    pub fn in_order(&self, parents: &[u32]) -> Vec<u32> {
        let rank = |(group, (&parent, &(position, row))): (u32, (&u32, &Arrival))| {
            (u128::from(parent) << 96 | u128::from(position) << 32 | u128::from(row), group)
        };
        let mut ranked: Vec<(u128, u32)> = (0..).zip(parents.iter().zip(&self.first_seen)).map(rank).collect();
        ranked.sort_unstable_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, group)| group).collect()
    }

    /// The fields, with a row for each of `groups`.
    pub fn keys(&self, groups: &[u32]) -> Vec<(Name, Column)> {
        self.fields.iter().cloned().zip(self.table.columns(groups)).collect()
    }

    pub fn heap_size(&self) -> usize {
        self.table.heap_size() + self.first_seen.capacity() * size_of::<Arrival>()
    }
}
