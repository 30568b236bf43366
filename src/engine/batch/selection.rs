//! Chooses among a batch's rows.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{Batch, Field};
use crate::column::{Column, Name, RowSet, Rows, gather};
use crate::engine::context::Fallible;

/// A choice of rows, which applies alike to each thing in a batch that has rows.
#[derive(Clone, Copy)]
enum Selection<'a> {
    /// These rows, in this order. They may repeat.
    Picks(&'a [u32]),
    Set(&'a RowSet),
}

impl Selection<'_> {
    fn len(self) -> usize {
        match self {
            Self::Picks(picks) => picks.len(),
            Self::Set(set) => set.len(),
        }
    }

    fn of_rows(self, rows: &Rows) -> Rows {
        match self {
            Self::Picks(picks) => rows.take(picks),
            Self::Set(set) => rows.narrowed(set),
        }
    }

    fn of_column(self, column: &Column) -> Column {
        match self {
            Self::Picks(picks) => column.take(picks),
            Self::Set(set) => column.retained(set),
        }
    }

    fn of_groups(self, groups: &[u32]) -> Vec<u32> {
        match self {
            Self::Picks(picks) => gather(groups, picks),
            Self::Set(set) => set.select(groups),
        }
    }
}

impl Batch {
    /// Returns the rows at `picks`, which may repeat.
    pub fn take(&self, picks: &[u32]) -> Self {
        self.selected(Selection::Picks(picks))
    }

    /// Becomes the rows at `picks`, which may repeat.
    pub fn keep(&mut self, picks: &[u32]) {
        self.replace_rows(self.take(picks));
    }

    /// Keeps the rows for which `mask` is true.
    pub fn retain(&mut self, mask: &[bool]) {
        self.retain_positions(&RowSet::passing(mask));
    }

    /// Keeps the rows whose places in the batch are in `kept`.
    pub fn retain_positions(&mut self, kept: &RowSet) {
        if !kept.is_all() {
            self.replace_rows(self.selected(Selection::Set(kept)));
        }
    }

    /// Keeps the rows whose places in their block are in `kept`. Until a field is read, that needs
    /// no list of them.
    pub fn retain_rows(&mut self, kept: RowSet) {
        let Some((_, rows)) = &mut self.source else {
            return;
        };
        if self.fields.is_empty() && self.groups.is_none() {
            *rows = rows.within(kept);
            self.len = rows.len();
        } else if !rows.are_all_in(&kept) {
            let positions = rows.positions_in(&kept);
            self.retain_positions(&positions);
        }
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        self.replace_rows(Self::default());
    }

    /// Puts the rows in order of group. Those of one group keep their order.
    pub fn sorted_by_group(mut self) -> Self {
        let mut rows: Vec<u32> = (0..self.len as u32).collect();
        rows.sort_by_key(|&row| self.group_of(row as usize));
        self.keep(&rows);
        self
    }

    /// Runs `step` on the rows that have all of `fields`.
    pub fn having<T>(&mut self, fields: &[Name], step: impl FnOnce(&mut Self) -> T) -> T {
        // Where every row has the fields, no copy is made, and what `step` reads stays read.
        let mut narrowed: Option<Self> = None;
        for field in fields {
            let current = narrowed.as_mut().unwrap_or(self);
            if let Some((block, rows)) = current.stored(field)
                && let Some(present) = block.rows_having(field)
            {
                if !rows.are_all_in(&present) {
                    narrowed
                        .get_or_insert_with(|| self.fork())
                        .retain_rows(present);
                }
            } else {
                let column = current.column(field);
                if !column.is_full() {
                    narrowed
                        .get_or_insert_with(|| self.fork())
                        .retain(&column.present());
                }
            }
        }
        let Some(mut narrowed) = narrowed else {
            return step(self);
        };
        let result = step(&mut narrowed);
        self.bytes_read += narrowed.bytes_read;
        result
    }

    /// Returns what `value` gives for the rows that have all of `fields`. The others get none.
    pub fn value_where_present(
        &mut self,
        fields: &[Name],
        value: impl FnOnce(&mut Self) -> Fallible<Column>,
    ) -> Fallible<Column> {
        let present = fields
            .iter()
            .filter_map(|field| self.stored(field)?.0.rows_having(field))
            .reduce(|all, one| all.intersection(&one));
        let (Some(present), Some((_, rows))) = (present, self.source()) else {
            return value(self);
        };
        if rows.are_all_in(&present) {
            return value(self);
        }
        let positions = rows.positions_in(&present);
        let mut narrowed = self.fork();
        narrowed.retain_rows(present);
        let column = value(&mut narrowed)?;
        self.bytes_read += narrowed.bytes_read;
        Ok(column.spread(&positions))
    }

    /// Becomes `other`, but keeps its own count of the bytes read.
    fn replace_rows(&mut self, other: Self) {
        *self = Self {
            bytes_read: self.bytes_read,
            ..other
        };
    }

    fn selected(&self, selection: Selection) -> Self {
        let mut fields = IndexMap::default();
        for (name, field) in &self.fields {
            let field = match field {
                // Reading a typed column again, if a step wants it, is as cheap as narrowing it.
                Field::Read(column) if column.is_typed() => continue,
                Field::Read(column) => Field::Read(selection.of_column(column)),
                Field::Set(column) => Field::Set(selection.of_column(column)),
                Field::Removed => Field::Removed,
            };
            fields.insert(name.clone(), field);
        }
        Self {
            len: selection.len(),
            source: self
                .source()
                .map(|(block, rows)| (block.clone(), selection.of_rows(rows))),
            fields,
            groups: self
                .groups()
                .map(|groups| Arc::new(selection.of_groups(groups))),
            shown: self.shown.clone(),
            bytes_read: 0,
            read_clock: self.read_clock.clone(),
            ..*self
        }
    }
}
