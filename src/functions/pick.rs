//! Fields of the one event that is newest, largest or smallest.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Function, Param};
use crate::column::{Column, Name, Number};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Aggregate, Combined, Yield};
use crate::engine::batch::Arrival;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;
use crate::store::TIMESTAMP;

const BY: &[Param] = &[
    Param::required("field", "The field to compare, as a number.").unnamed(),
    Param::required("include", "The fields to take from that event."),
];

pub const SELECT_FROM_MAX: Function = Function {
    name: "selectFromMax",
    summary: "Some fields of the event in which a field is largest. Of equals, the last to arrive \
              wins.",
    params: BY,
    example: "selectFromMax(ms, include=[path, user])",
    plan: |args| from_extreme(args, Ordering::Greater),
};

pub const SELECT_FROM_MIN: Function = Function {
    name: "selectFromMin",
    summary: "Some fields of the event in which a field is smallest. Of equals, the first to \
              arrive wins.",
    params: BY,
    example: "groupBy(user, function=selectFromMin(@timestamp, include=[ip]))",
    plan: |args| from_extreme(args, Ordering::Less),
};

pub const SELECT_LAST: Function = Function {
    name: "selectLast",
    summary: "Each field's value in the newest event that has it.",
    params: &[Param::required("fields", "The fields to take.").unnamed()],
    example: "groupBy(user, function=selectLast([path, status]))",
    plan: |args| {
        let time = args.planner.input(TIMESTAMP);
        let newest = |field: Name| -> Box<dyn Aggregate> {
            let pick = Pick::new(time.clone(), Ordering::Greater, [field.clone()].into());
            Box::new(Pick {
                needed: Some(field),
                ..pick
            })
        };
        let fields = args.get("fields").each(Arg::input_and_output)?;
        Ok(Operation::aggregate(Combined(
            fields.into_iter().map(newest).collect(),
        )))
    },
};

fn from_extreme(args: &Args, wins: Ordering) -> Result<Operation, Error> {
    let include = args.get("include").each(Arg::input_and_output)?;
    Ok(Operation::aggregate(Pick::new(
        args.get("field").field()?,
        wins,
        include.into(),
    )))
}

type Rank = (Number, Arrival);

/// Unlike a `Ranking` of one row, this sorts nothing and holds only the fields asked for.
#[derive(Clone)]
struct Pick {
    by: Name,
    /// How the winner compares with the others.
    wins: Ordering,
    /// With this, the events that have it take part, even if `by` is not a number in them.
    needed: Option<Name>,
    include: Arc<[Name]>,
    /// By group.
    ranks: Vec<Option<Rank>>,
    /// By group, then by included field.
    values: Vec<Option<Box<[u8]>>>,
    value_bytes: usize,
}

impl Pick {
    fn new(by: Name, wins: Ordering, include: Arc<[Name]>) -> Self {
        Self {
            by,
            wins,
            needed: None,
            include,
            ranks: Vec::new(),
            values: Vec::new(),
            value_bytes: 0,
        }
    }

    fn grow(&mut self, groups: usize) {
        self.ranks.resize(groups, None);
        self.values.resize(groups * self.include.len(), None);
    }

    /// Makes `rank` the group's best if it beats the one so far, and says whether it did.
    #[inline]
    fn offer(&mut self, group: u32, rank: Rank) -> bool {
        let best = &mut self.ranks[group as usize];
        let wins =
            best.is_none_or(|best| rank.0.compare(best.0).then(rank.1.cmp(&best.1)) == self.wins);
        if wins {
            *best = Some(rank);
        }
        wins
    }

    fn store(&mut self, group: u32, field: usize, value: Option<&[u8]>) {
        let old = std::mem::replace(
            &mut self.values[group as usize * self.include.len() + field],
            value.map(Box::from),
        );
        self.value_bytes =
            self.value_bytes + value.map_or(0, <[u8]>::len) - old.map_or(0, |old| old.len());
    }

    fn value(&self, group: usize, field: usize) -> Option<&[u8]> {
        self.values
            .get(group * self.include.len() + field)?
            .as_deref()
    }
}

impl Aggregate for Pick {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }
}

impl Accumulator for Pick {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        self.grow(groups);
        let (by, needed) = (
            batch.column(&self.by),
            self.needed.as_ref().map(|field| batch.column(field)),
        );
        let mut winners = Vec::new();
        for (row, number) in by.row_numbers().enumerate() {
            let takes_part = needed
                .as_ref()
                .map_or(!number.is_none(), |needed| needed.codes()[row] != 0);
            let number = if number.is_none() {
                Number::from(f64::MIN)
            } else {
                number
            };
            if takes_part && self.offer(batch.group_of(row), (number, batch.arrival(row as u32))) {
                winners.push(row as u32);
            }
        }
        let best_of = |row: u32| self.ranks[batch.group_of(row as usize) as usize];
        winners
            .retain(|&row| best_of(row).is_some_and(|(_, arrival)| arrival == batch.arrival(row)));
        if winners.is_empty() {
            return Ok(());
        }
        let mut winners = batch.take(&winners);
        for (index, field) in self.include.clone().iter().enumerate() {
            let column = winners.column(field);
            (0..winners.len())
                .for_each(|row| self.store(winners.group_of(row), index, column.text(row)));
        }
        batch.add_bytes_read(winners.take_bytes_read());
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        let other = other.downcast::<Self>();
        self.grow(groups);
        for (theirs, (rank, &group)) in other.ranks.iter().zip(mapping).enumerate() {
            if rank.is_some_and(|rank| self.offer(group, rank)) {
                (0..self.include.len())
                    .for_each(|field| self.store(group, field, other.value(theirs, field)));
            }
        }
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        Ok(self.include.iter().enumerate().fold(
            Batch::per_group(groups),
            |output, (index, field)| {
                output.with(
                    field,
                    Column::from_options((0..groups).map(|group| self.value(group, index))),
                )
            },
        ))
    }

    fn heap_size(&self) -> usize {
        // The allocator takes about as much again for each value as its pointer does.
        size_of_val(&self.ranks[..]) + 2 * size_of_val(&self.values[..]) + self.value_bytes
    }
}
