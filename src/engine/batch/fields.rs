//! Reads and writes a batch's fields.

use std::sync::Arc;
use std::time::Instant;

use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::{Batch, Field};
use crate::column::{Column, Name, Rows};
use crate::engine::fields::FieldSet;
use crate::store::{Block, TIMESTAMP};

/// The `@timestamp` of each row that has one.
pub struct RowTimes {
    pub times: Vec<i64>,
    /// The rows that have one, unless that is all of them.
    pub rows: Option<Vec<u32>>,
}

impl Batch {
    pub fn column(&mut self, field: &str) -> Column {
        match self.fields.get_mut(field) {
            Some(Field::Read(column) | Field::Set(column)) => {
                *column = column.clone().trimmed();
                column.clone()
            }
            None if self.inherits => {
                let column = self.read_source(field);
                self.fields
                    .insert(field.into(), Field::Read(column.clone()));
                column
            }
            Some(Field::Removed) | None => Column::missing(self.len),
        }
    }

    pub fn columns_of(&mut self, fields: &[Name]) -> Vec<Column> {
        fields.iter().map(|field| self.column(field)).collect()
    }

    /// Returns every field, with its column.
    pub fn columns(&mut self) -> Vec<(Name, Column)> {
        let names = self.field_names();
        let columns = self.columns_of(&names);
        names.into_iter().zip(columns).collect()
    }

    pub fn times(&mut self) -> RowTimes {
        if let Some((block, rows)) = self.stored(TIMESTAMP) {
            let times = block.times(rows);
            self.bytes_read += size_of_val(&times[..]) as u64;
            return RowTimes { times, rows: None };
        }
        let mut times = Vec::new();
        let mut rows = Vec::new();
        for (row, time) in (0..).zip(self.column(TIMESTAMP).row_numbers()) {
            // A value that is no number is NaN here, so it fails this test too.
            if time.to_f64().abs() < i64::MAX as f64 {
                times.push(time.to_f64().floor() as i64);
                rows.push(row);
            }
        }
        let rows = (rows.len() < self.len).then_some(rows);
        RowTimes { times, rows }
    }

    /// Returns a field as it was when the events entered the pipeline.
    pub fn original_column(&mut self, field: &str) -> Column {
        if self.is_as_stored(field) {
            self.column(field)
        } else {
            self.read_source(field)
        }
    }

    /// Returns the source, if `field` is still as the source has it.
    pub fn stored(&self, field: &str) -> Option<(&Block, &Rows)> {
        if self.is_as_stored(field) {
            self.source()
        } else {
            None
        }
    }

    fn is_as_stored(&self, field: &str) -> bool {
        self.inherits && self.fields.get(field).is_none_or(Field::is_read)
    }

    fn read_source(&mut self, field: &str) -> Column {
        let start = self.read_clock.is_some().then(Instant::now);
        let column = match self.source() {
            Some((block, rows)) => block.column(field, rows),
            None => Column::missing(self.len),
        };
        if let (Some(clock), Some(start)) = (&self.read_clock, start) {
            clock.add(start.elapsed());
        }
        self.bytes_read += column.heap_size() as u64;
        column
    }

    /// Makes [`Self::field_names`] leave out the source's other fields.
    pub fn show_only(&mut self, fields: Arc<FieldSet>) {
        self.shown = Some(fields);
    }

    /// Returns the fields that some row may have, in the order to show them.
    pub fn field_names(&self) -> Vec<Name> {
        let mut names: IndexSet<Name, RandomState> = IndexSet::default();
        if self.inherits
            && let Some((block, rows)) = self.source()
        {
            let is_shown =
                |name: &Name| self.shown.as_ref().is_none_or(|shown| shown.contains(name));
            names.extend(block.fields(rows).into_iter().filter(is_shown));
        }
        for (name, field) in &self.fields {
            if let Field::Set(_) = field {
                names.insert(name.clone());
            }
        }
        names
            .into_iter()
            .filter(|name| !matches!(self.fields.get(name), Some(Field::Removed)))
            .collect()
    }

    /// Returns the fields that steps have read from the source, and have not changed.
    pub fn read_fields(&self) -> Vec<Name> {
        let read = self.fields.iter().filter(|(_, field)| field.is_read());
        read.map(|(name, _)| name.clone()).collect()
    }

    /// Returns the fields that steps have set or removed.
    pub fn written_fields(&self) -> Vec<Name> {
        let written = self.fields.iter().filter(|(_, field)| !field.is_read());
        written.map(|(name, _)| name.clone()).collect()
    }

    /// Returns how many fields steps have read, set or removed.
    pub fn touched_field_count(&self) -> usize {
        self.fields.len()
    }

    /// Replaces a field. The rows without a value in `column` lose it.
    pub fn set(&mut self, field: &Name, column: Column) {
        debug_assert_eq!(column.len(), self.len);
        self.fields.insert(field.clone(), Field::Set(column));
    }

    pub fn with(mut self, field: &Name, column: Column) -> Self {
        self.set(field, column);
        self
    }

    /// Sets a field in the rows that have a value in `column`. The others keep what they had.
    pub fn assign(&mut self, field: &Name, mut column: Column) {
        if !column.is_full() {
            column = column.or(&self.column(field));
        }
        self.set(field, column);
    }

    pub fn remove(&mut self, field: &Name) {
        self.fields.insert(field.clone(), Field::Removed);
    }

    /// Keeps only these fields, in this order.
    pub fn select(&mut self, fields: &[Name]) {
        self.fields = fields
            .iter()
            .map(|name| (name.clone(), Field::Set(self.column(name))))
            .collect();
        self.inherits = false;
    }
}
