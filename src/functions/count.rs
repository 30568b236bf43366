//! `count()`.

use super::{Function, Param};
use crate::column::{Column, Name, Number, positions};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Additive, Aggregate, KeyTable, RowRanges, Yield};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;

pub const COUNT: Function = Function {
    name: "count",
    summary: "Counts events, the events that have a field, or its distinct values. Every count is \
              exact.",
    params: &[
        Param::optional("field", "Count only the events that have this field.").unnamed(),
        Param::default(
            "distinct",
            "false",
            "With `true`, count the field's distinct values.",
        ),
        Param::output("_count"),
    ],
    example: "count(user, distinct=true)",
    plan: |args| {
        let (field, output) = (
            args.optional("field").map(Arg::field).transpose()?,
            args.get("as").output()?,
        );
        Ok(Operation::Aggregate(
            match (field, args.get("distinct").flag()?) {
                (Some(field), true) => counting_distinct(field, output),
                (field, _) => counting(field, output),
            },
        ))
    },
};

pub(super) fn counting(field: Option<Name>, output: Name) -> Box<dyn Aggregate> {
    Box::new(Count {
        field,
        output,
        counts: Vec::new(),
    })
}

pub(super) fn counting_distinct(field: Name, output: Name) -> Box<dyn Aggregate> {
    Box::new(Distinct {
        field,
        output,
        values: KeyTable::new(1),
        counts: Vec::new(),
    })
}

fn counts_by_group(output: &Name, counts: &[i64], groups: usize) -> Batch {
    let counts = (0..groups).map(|group| Number::from(counts.get(group).copied().unwrap_or(0)));
    Batch::per_group(groups).with(output, Column::from_numbers(counts))
}

fn tally(groups: &[u32], counts: &mut [i64]) {
    let mut rest = groups;
    // Each addition to one counter waits for the last, so with few groups the rows take turns among
    // several.
    if counts.len() * 16 <= groups.len() {
        let (eights, mut tallies) = (groups.as_chunks::<8>(), vec![[0u32; 8]; counts.len()]);
        eights
            .0
            .iter()
            .for_each(|eight| (0..8).for_each(|turn| tallies[eight[turn] as usize][turn] += 1));
        counts
            .iter_mut()
            .zip(tallies)
            .for_each(|(count, turns)| *count += i64::from(turns.iter().sum::<u32>()));
        rest = eights.1;
    }
    rest.iter().for_each(|&group| counts[group as usize] += 1);
}

#[derive(Clone)]
struct Count {
    field: Option<Name>,
    output: Name,
    counts: Vec<i64>,
}

impl Aggregate for Count {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn additive(&self) -> Option<Additive> {
        Some(Additive {
            keys: Vec::new(),
            sums: vec![self.output.clone()],
        })
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }

    fn over_windows(&self, batch: &mut Batch, windows: &RowRanges, _: &Context) -> Fallible<Batch> {
        let counted = self
            .field
            .as_ref()
            .map(|field| positions(&batch.column(field).present()));
        let before = |row: u32| {
            counted.as_ref().map_or(row as usize, |rows| {
                rows.partition_point(|&other| other < row)
            })
        };
        let counts: Vec<i64> = windows
            .iter()
            .map(|rows| (before(rows.end) - before(rows.start)) as i64)
            .collect();
        Ok(counts_by_group(&self.output, &counts, windows.len()))
    }
}

impl Accumulator for Count {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        self.counts.resize(groups, 0);
        batch.having(self.field.as_slice(), |batch| match batch.groups() {
            None => self.counts[0] += batch.len() as i64,
            Some(groups) => tally(groups, &mut self.counts),
        });
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        self.counts.resize(groups, 0);
        other
            .downcast::<Self>()
            .counts
            .iter()
            .zip(mapping)
            .for_each(|(count, &group)| self.counts[group as usize] += count);
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        Ok(counts_by_group(&self.output, &self.counts, groups))
    }

    fn heap_size(&self) -> usize {
        self.counts.capacity() * size_of::<i64>()
    }
}

#[derive(Clone)]
struct Distinct {
    field: Name,
    output: Name,
    values: KeyTable,
    /// Kept up to date, because a running count is finished after every event.
    counts: Vec<i64>,
}

impl Distinct {
    fn grow(&mut self, groups: usize, add: impl FnOnce(&mut KeyTable) -> Vec<u32>) {
        let known = self.values.groups();
        add(&mut self.values);
        self.counts.resize(groups, 0);
        self.values
            .parents_from(known)
            .into_iter()
            .for_each(|group| self.counts[group as usize] += 1);
    }
}

impl Aggregate for Distinct {
    fn yields(&self) -> Yield {
        Yield::Summary
    }

    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }
}

impl Accumulator for Distinct {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        let field = self.field.clone();
        batch.having(std::slice::from_ref(&field), |batch| {
            let column = batch.column(&field);
            self.grow(groups, |values| {
                values.assign(batch.groups(), groups, &[column])
            });
        });
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        self.grow(groups, |values| {
            values.merge(&other.downcast::<Self>().values, mapping)
        });
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        Ok(counts_by_group(&self.output, &self.counts, groups))
    }

    fn heap_size(&self) -> usize {
        self.values.heap_size() + size_of_val(&self.counts[..])
    }
}
