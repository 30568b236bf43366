//! Several aggregates over the same input, as in `stats()`.

use std::ops::Range;

use super::{Accumulator, Additive, Aggregate, Windows, Yield};
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorKind, RunError};
use crate::store::{Column, Name};

pub struct Combined(pub Vec<Box<dyn Aggregate>>);

impl Combined {
    pub fn start_parts(&self) -> Parts {
        Parts(self.0.iter().map(|aggregate| aggregate.start()).collect())
    }
}

impl Aggregate for Combined {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.start_parts())
    }

    fn is_closed(&self) -> bool {
        self.0.iter().all(|aggregate| aggregate.is_closed())
    }

    fn yields(&self) -> Yield {
        self.0
            .iter()
            .map(|aggregate| aggregate.yields())
            .max()
            .unwrap_or(Yield::Summary)
    }

    fn over_windows(
        &self,
        batch: &mut Batch,
        windows: &Windows,
        context: &Context,
    ) -> Fallible<Batch> {
        let mut whole = Batch::blank(windows.len());
        for aggregate in &self.0 {
            join_fields(
                &mut whole,
                aggregate.over_windows(batch, windows, context)?.columns(),
            )?;
        }
        Ok(whole)
    }

    fn additive(&self) -> Option<Additive> {
        let parts = self
            .0
            .iter()
            .map(|aggregate| aggregate.additive())
            .collect::<Option<Vec<_>>>()?;
        // Beside a grouped part, the others' rows would be repeated, and so added more than once.
        if let [only] = &parts[..] {
            return Some(only.clone());
        }
        let ungrouped = parts.iter().all(|part| part.keys.is_empty());
        ungrouped.then(|| Additive {
            keys: Vec::new(),
            sums: parts.into_iter().flat_map(|part| part.sums).collect(),
        })
    }
}

pub struct Parts(pub Vec<Box<dyn Accumulator>>);

impl Accumulator for Parts {
    fn add(&mut self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()> {
        self.0
            .iter_mut()
            .try_for_each(|part| part.add(batch, groups, context))
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        for (part, other) in self.0.iter_mut().zip(&other.as_twin::<Self>().0) {
            part.merge(&**other, mapping, groups);
        }
    }

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        product(
            self.0.iter().map(|part| part.finish(groups, context)),
            groups,
            context,
        )
    }

    fn heap_size(&self) -> usize {
        self.0.iter().map(|part| part.heap_size()).sum()
    }
}

/// For each group, the product of the outputs' rows; an output with none counts as one empty row.
pub fn product(
    outputs: impl Iterator<Item = Fallible<Batch>>,
    groups: usize,
    context: &Context,
) -> Fallible<Batch> {
    let mut whole = Batch::per_group(groups);
    for output in outputs {
        let mut output = output?;
        let mut columns = output.columns();
        if !output.has_a_row_per_group(groups) {
            let rows_of_group = rows_by_group(&output, groups);
            let partners =
                (0..whole.len()).map(|row| match &rows_of_group[whole.group_of(row) as usize] {
                    rows if rows.is_empty() => u32::MAX - 1..u32::MAX,
                    rows => rows.clone(),
                });
            context.check_rows(partners.clone().map(|rows| rows.len()).sum())?;
            let (left, right): (Vec<u32>, Vec<u32>) = (0..)
                .zip(partners)
                .flat_map(|(row, partners)| partners.map(move |partner| (row, partner)))
                .unzip();
            whole.keep(&left);
            columns
                .iter_mut()
                .for_each(|(_, column)| *column = column.take_or_missing(&right));
        } else if whole.len() != groups {
            let group_of_row = whole.groups().unwrap_or_default();
            columns
                .iter_mut()
                .for_each(|(_, column)| *column = column.take(group_of_row));
        }
        join_fields(&mut whole, columns)?;
    }
    Ok(whole)
}

/// The rows of each group, in an aggregate's output.
pub fn rows_by_group(output: &Batch, groups: usize) -> Vec<Range<u32>> {
    let mut row = 0;
    let rows_of = |group| {
        let first = row;
        while row < output.len() && output.group_of(row) == group {
            row += 1;
        }
        first as u32..row as u32
    };
    (0..groups as u32).map(rows_of).collect()
}

/// Adds `columns` to `batch`. Where a row already has one of the fields, the values must agree.
pub fn join_fields(batch: &mut Batch, columns: Vec<(Name, Column)>) -> Fallible<()> {
    for (name, column) in columns {
        let known = batch.column(&name);
        let differs = |row| {
            known
                .text(row)
                .is_some_and(|known| column.text(row).is_some_and(|text| text != known))
        };
        if !known.is_absent() && (0..batch.len()).any(differs) {
            let message = "two functions give different values to one field: give each its own \
                           name with `as=`";
            return Err(RunError::new(ErrorKind::BadQuery, message));
        }
        batch.set(&name, column.or(&known));
    }
    Ok(())
}
