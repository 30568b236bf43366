//! Rows on their way through a pipeline.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::context::{Context, Fallible};
use super::effects::Fields;
use crate::profile::Row;
use crate::store::{Block, Column, Name, RowSet, Rows, Slice, TIMESTAMP, gather};

/// Ranks rows by arrival: the position of their batch, then their place in it.
pub type Arrival = (u64, u32);

/// A selection of a block's rows, whose columns are read when first asked for, under the fields
/// that steps have set.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    len: usize,
    position: u64,
    /// The events as they entered the pipeline. An aggregate's output has none.
    source: Option<(Block, Rows)>,
    /// Whether the source's fields are still the rows' own.
    inherits: bool,
    fields: IndexMap<Name, Field, RandomState>,
    /// Each row's group in the enclosing aggregate. With none, every row is in group 0.
    groups: Option<Arc<Vec<u32>>>,
    /// The only inherited fields to list, where later steps can use no others.
    shown: Option<Arc<Fields>>,
    /// See [`Self::for_a_pane`].
    is_for_a_pane: bool,
    bytes_read: u64,
    read_clock: Option<ReadClock>,
}

/// Adds up the time that some batches spend reading from the store.
#[derive(Clone, Debug, Default)]
pub struct ReadClock(Arc<AtomicU64>);

impl ReadClock {
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.0.load(Ordering::Relaxed))
    }
}

#[derive(Clone, Debug)]
enum Field {
    /// As the source has it.
    Read(Column),
    Set(Column),
    Removed,
}

impl From<Slice> for Batch {
    fn from(
        Slice {
            block,
            rows,
            position,
        }: Slice,
    ) -> Self {
        Self {
            len: rows.len(),
            position,
            source: Some((block, rows)),
            inherits: true,
            ..Self::default()
        }
    }
}

impl Batch {
    /// Rows with no fields yet.
    pub fn blank(len: usize) -> Self {
        Self {
            len,
            ..Self::default()
        }
    }

    /// One row for each group, in order, with no fields yet.
    pub fn per_group(groups: usize) -> Self {
        Self::blank(groups).with_groups(Some((0..groups as u32).collect()))
    }

    /// The rows of a view, which all list the same columns.
    pub fn from_rows(rows: &[Row]) -> Self {
        let columns = rows.first().into_iter().flatten().enumerate();
        columns.fold(Self::blank(rows.len()), |batch, (index, &(name, _))| {
            batch.with(
                &name.into(),
                Column::from_options(rows.iter().map(|row| row[index].1.as_ref())),
            )
        })
    }

    pub fn timing_reads(self, read_clock: Option<ReadClock>) -> Self {
        Self { read_clock, ..self }
    }

    pub fn show_only(&mut self, fields: Arc<Fields>) {
        self.shown = Some(fields);
    }

    pub fn arriving_at(self, position: u64) -> Self {
        Self { position, ..self }
    }

    /// For rows that are parted from the rest of their batch, and outlive their block. They rank by
    /// their events' own numbers, so the position must be the number of the block's first event.
    pub fn for_a_pane(self) -> Self {
        Self {
            is_for_a_pane: true,
            ..self
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn arrival(&self, row: u32) -> Arrival {
        match self.source().filter(|_| self.is_for_a_pane) {
            Some((_, rows)) => (
                self.position + u64::from(rows.list().map_or(row, |rows| rows[row as usize])),
                row,
            ),
            None => (self.position, row),
        }
    }

    pub fn source(&self) -> Option<(&Block, &Rows)> {
        self.source.as_ref().map(|(block, rows)| (block, rows))
    }

    /// Bytes decoded from the store since the last call.
    pub fn take_bytes_read(&mut self) -> u64 {
        std::mem::take(&mut self.bytes_read)
    }

    pub fn add_bytes_read(&mut self, bytes: u64) {
        self.bytes_read += bytes;
    }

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
            _ => Column::missing(self.len),
        }
    }

    /// The `@timestamp` of each row that has one; and those rows, unless that is all of them.
    pub fn times(&mut self) -> (Vec<i64>, Option<Vec<u32>>) {
        if let Some((block, rows)) = self.stored(TIMESTAMP) {
            let times = block.times(rows);
            self.bytes_read += size_of_val(&times[..]) as u64;
            return (times, None);
        }
        let column = self.column(TIMESTAMP);
        let timed = (0..)
            .zip(column.row_numbers())
            .filter(|(_, time)| time.to_f64().abs() < i64::MAX as f64);
        let (rows, times): (Vec<u32>, Vec<i64>) = timed
            .map(|(row, time)| (row, time.to_f64().floor() as i64))
            .unzip();
        (times, (rows.len() < self.len).then_some(rows))
    }

    /// A field as it was when the events entered the pipeline.
    pub fn original_column(&mut self, field: &str) -> Column {
        match self.fields.get(field) {
            Some(Field::Read(_)) | None if self.inherits => self.column(field),
            _ => self.read_source(field),
        }
    }

    fn read_source(&mut self, field: &str) -> Column {
        let timing = self
            .read_clock
            .as_ref()
            .map(|clock| (clock, Instant::now()));
        let column = self.source().map_or_else(
            || Column::missing(self.len),
            |(block, rows)| block.column(field, rows),
        );
        timing.inspect(|(clock, start)| {
            _ = clock
                .0
                .fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed)
        });
        self.bytes_read += column.heap_size() as u64;
        column
    }

    /// The fields that some row may have, in the order to show them.
    pub fn field_names(&self) -> Vec<Name> {
        let inherited = self
            .source()
            .filter(|_| self.inherits)
            .map(|(block, rows)| block.fields(rows));
        let inherited = inherited
            .into_iter()
            .flatten()
            .filter(|name| self.shown.as_ref().is_none_or(|shown| shown.contains(name)));
        let set = self
            .fields
            .iter()
            .filter(|(_, field)| matches!(field, Field::Set(_)))
            .map(|(name, _)| name.clone());
        let names: IndexSet<Name, RandomState> = inherited.chain(set).collect();
        names
            .into_iter()
            .filter(|name| !matches!(self.fields.get(name), Some(Field::Removed)))
            .collect()
    }

    /// Every field, with its column.
    pub fn columns(&mut self) -> Vec<(Name, Column)> {
        self.field_names()
            .into_iter()
            .map(|name| (name.clone(), self.column(&name)))
            .collect()
    }

    /// Replaces a field: rows without a value in `column` lose it.
    pub fn set(&mut self, field: &Name, column: Column) {
        debug_assert_eq!(column.len(), self.len);
        self.fields.insert(field.clone(), Field::Set(column));
    }

    pub fn with(mut self, field: &Name, column: Column) -> Self {
        self.set(field, column);
        self
    }

    /// Sets a field in the rows that have a value in `column`. The others keep what they had.
    pub fn assign(&mut self, field: &Name, column: Column) {
        let column = if column.is_full() {
            column
        } else {
            column.or(&self.column(field))
        };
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

    pub fn groups(&self) -> Option<&[u32]> {
        self.groups.as_deref().map(Vec::as_slice)
    }

    pub fn group_of(&self, row: usize) -> u32 {
        self.groups().map_or(0, |groups| groups[row])
    }

    /// Whether row `n` is in group `n`, for each of `groups` groups.
    pub fn has_a_row_per_group(&self, groups: usize) -> bool {
        let is_identity = |own: &[u32]| {
            (0..)
                .zip(own)
                .fold(true, |all, (row, &group)| all & (row == group))
        };
        self.len == groups && self.groups().map_or(groups <= 1, is_identity)
    }

    /// One more than the last row's group.
    pub fn groups_in_use(&self) -> usize {
        self.len
            .checked_sub(1)
            .map_or(0, |last| self.group_of(last) as usize + 1)
    }

    /// The rows of a group keep their order.
    pub fn sorted_by_group(mut self) -> Self {
        let mut rows: Vec<u32> = (0..self.len as u32).collect();
        rows.sort_by_key(|&row| self.group_of(row as usize));
        self.keep(&rows);
        self
    }

    pub fn with_groups(mut self, groups: Option<Vec<u32>>) -> Self {
        self.groups = groups.map(Arc::new);
        self
    }

    /// Runs `step` with the rows put in other groups. What it reads stays read.
    pub fn regrouped<T>(&mut self, groups: Vec<u32>, step: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.groups.replace(Arc::new(groups));
        let result = step(self);
        self.groups = outer;
        result
    }

    /// The rows at `picks`, which may repeat.
    pub fn take(&self, picks: &[u32]) -> Self {
        self.part(
            picks.len(),
            |rows| rows.take(picks),
            |column| column.take(picks),
            |groups| gather(groups, picks),
        )
    }

    /// Some `len` rows, given how to choose them from each thing that has rows.
    fn part(
        &self,
        len: usize,
        of_rows: impl Fn(&Rows) -> Rows,
        of_column: impl Fn(&Column) -> Column,
        of_groups: impl Fn(&[u32]) -> Vec<u32>,
    ) -> Self {
        let of_field = |(name, field): (&Name, &Field)| {
            let field = match field {
                Field::Read(column) if column.is_typed() => return None,
                Field::Read(column) => Field::Read(of_column(column)),
                Field::Set(column) => Field::Set(of_column(column)),
                Field::Removed => Field::Removed,
            };
            Some((name.clone(), field))
        };
        Self {
            len,
            source: self
                .source()
                .map(|(block, rows)| (block.clone(), of_rows(rows))),
            fields: self.fields.iter().filter_map(of_field).collect(),
            groups: self.groups().map(|groups| Arc::new(of_groups(groups))),
            shown: self.shown.clone(),
            bytes_read: 0,
            read_clock: self.read_clock.clone(),
            ..*self
        }
    }

    /// A copy whose reads are counted apart.
    pub fn fork(&self) -> Self {
        Self {
            bytes_read: 0,
            ..self.clone()
        }
    }

    /// Becomes the rows at `picks`, which may repeat.
    pub fn keep(&mut self, picks: &[u32]) {
        *self = Self {
            bytes_read: self.bytes_read,
            ..self.take(picks)
        };
    }

    pub fn retain(&mut self, mask: &[bool]) {
        self.retain_positions(&RowSet::passing(mask));
    }

    pub fn retain_positions(&mut self, kept: &RowSet) {
        if !kept.is_all() {
            let part = self.part(
                kept.len(),
                |rows| rows.narrowed(kept),
                |it| it.retained(kept),
                |it| kept.select(it),
            );
            *self = Self {
                bytes_read: self.bytes_read,
                ..part
            };
        }
    }

    /// Runs `step` on the rows that have all of `fields`.
    pub fn having<T>(&mut self, fields: &[Name], step: impl FnOnce(&mut Self) -> T) -> T {
        let mut narrowed: Option<Self> = None;
        for field in fields {
            let current = narrowed.as_mut().unwrap_or(self);
            match current
                .stored(field)
                .and_then(|(block, rows)| Some((block.rows_having(field)?, rows)))
            {
                Some((present, rows)) if rows.are_all_in(&present) => {}
                Some((present, _)) => narrowed
                    .get_or_insert_with(|| self.fork())
                    .retain_rows(present),
                None => {
                    let lacking = Some(current.column(field)).filter(|column| !column.is_full());
                    lacking.inspect(|column| {
                        narrowed
                            .get_or_insert_with(|| self.fork())
                            .retain(&column.present())
                    });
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

    /// What `value` gives for the rows that have all of `fields`. The others get none.
    pub fn value_where_present(
        &mut self,
        fields: &[Name],
        value: impl FnOnce(&mut Self) -> Fallible<Column>,
    ) -> Fallible<Column> {
        let present = |field: &Name| {
            self.stored(field)
                .and_then(|(block, _)| block.rows_having(field))
        };
        let all = fields
            .iter()
            .filter_map(present)
            .reduce(|one, other| one.intersection(&other));
        let Some(((_, rows), all)) = self
            .source()
            .zip(all)
            .filter(|((_, rows), all)| !rows.are_all_in(all))
        else {
            return value(self);
        };
        let (kept, mut narrowed) = (rows.positions_in(&all), self.fork());
        narrowed.retain_rows(all);
        let column = value(&mut narrowed)?;
        self.bytes_read += narrowed.bytes_read;
        Ok(column.spread(&kept))
    }

    /// The source, if `field` is still as it has it.
    pub fn stored(&self, field: &str) -> Option<(&Block, &Rows)> {
        self.source().filter(|_| {
            self.inherits && matches!(self.fields.get(field), None | Some(Field::Read(_)))
        })
    }

    /// Reads every field and lets go of the source.
    pub fn detach(&mut self) {
        if self.source.is_some() {
            self.select(&self.field_names());
            self.source = None;
        }
    }

    /// Keeps the rows that are, in their block, among `set`. Until a field is read, that needs no
    /// list of them.
    pub fn retain_rows(&mut self, set: RowSet) {
        let Some((_, rows)) = &mut self.source else {
            return;
        };
        if self.fields.is_empty() && self.groups.is_none() {
            *rows = rows.within(set);
            self.len = rows.len();
        } else if !rows.are_all_in(&set) {
            let kept = rows.positions_in(&set);
            self.retain_positions(&kept);
        }
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        *self = Self {
            bytes_read: self.bytes_read,
            ..Self::default()
        };
    }

    /// Holds as little as it can, for being kept. A sealed block is held by the store anyway,
    /// though not for as long as a pane; any other is let go.
    pub fn shrink(&mut self) {
        if self
            .source()
            .is_some_and(|(block, _)| self.is_for_a_pane || !block.is_sealed())
        {
            self.detach();
        }
        self.fields
            .retain(|_, field| !matches!(field, Field::Read(_)));
        for field in self.fields.values_mut() {
            if let Field::Set(column) = field {
                *column = column.compact();
            }
        }
    }

    /// The rows of all `parts`, one after another, with every field read.
    pub fn concat(mut parts: Vec<Self>) -> Self {
        let names = parts.iter().flat_map(Self::field_names).collect();
        Self::concat_fields(&mut parts, names)
    }

    /// As [`Self::concat`], for parts whose fields come from logs. Where those keep changing, the
    /// whole is far larger than its parts.
    pub fn concat_within_memory(mut parts: Vec<Self>, context: &Context) -> Fallible<Self> {
        let names: IndexSet<Name, RandomState> = parts.iter().flat_map(Self::field_names).collect();
        context.check_memory(
            names.len() * parts.iter().map(Self::len).sum::<usize>() * size_of::<u32>(),
        )?;
        Ok(Self::concat_fields(&mut parts, names))
    }

    /// As [`Self::concat`] for parts that all came from `self`, whose source they keep.
    pub fn reunite(&self, mut parts: Vec<Self>) -> Self {
        let inherits = self.inherits && parts.iter().all(|part| part.inherits);
        let changed = |part: &Self| {
            let changed = part
                .fields
                .iter()
                .filter(|(_, field)| !matches!(field, Field::Read(_)));
            if inherits {
                changed.map(|(name, _)| name.clone()).collect()
            } else {
                part.field_names()
            }
        };
        let names = parts.iter().flat_map(changed).collect();
        let rows = parts
            .iter()
            .filter_map(Self::source)
            .flat_map(|(_, rows)| rows.to_vec())
            .collect();
        let source = self
            .source()
            .map(|(block, _)| (block.clone(), Rows::List(rows)));
        Self {
            position: self.position,
            is_for_a_pane: self.is_for_a_pane,
            source,
            inherits,
            shown: self.shown.clone(),
            read_clock: self.read_clock.clone(),
            ..Self::concat_fields(&mut parts, names)
        }
    }

    fn concat_fields(parts: &mut [Self], names: IndexSet<Name, RandomState>) -> Self {
        let mut whole = Self::blank(parts.iter().map(Self::len).sum());
        for name in &names {
            whole.set(
                name,
                Column::concat(
                    &parts
                        .iter_mut()
                        .map(|part| part.column(name))
                        .collect::<Vec<_>>(),
                ),
            );
        }
        whole.bytes_read = parts.iter().map(|part| part.bytes_read).sum();
        whole.with_groups(Some(
            parts
                .iter()
                .flat_map(|part| (0..part.len).map(|row| part.group_of(row)))
                .collect(),
        ))
    }

    /// The names of the fields that steps have read, and of those that they have set or removed.
    pub fn touched(&self) -> (Vec<Name>, Vec<Name>) {
        let names = |read| {
            self.fields
                .iter()
                .filter(move |(_, field)| matches!(field, Field::Read(_)) == read)
        };
        (
            names(true).map(|(name, _)| name.clone()).collect(),
            names(false).map(|(name, _)| name.clone()).collect(),
        )
    }

    pub fn heap_size(&self) -> usize {
        let size = |field: &Field| match field {
            Field::Read(column) | Field::Set(column) => column.heap_size() + 256,
            Field::Removed => 0,
        };
        size_of::<Self>()
            + 2 * self.len * size_of::<u32>()
            + self.fields.values().map(size).sum::<usize>()
    }
}
