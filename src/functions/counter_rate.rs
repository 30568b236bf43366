//! `counterAsRate()`.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::{Function, Param};
use crate::column::{Column, Name, Number, gather};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Aggregate, RowRanges, Yield};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::store::TIMESTAMP;

pub const COUNTER_AS_RATE: Function = Function {
    name: "counterAsRate",
    summary: "The growth per second of a rising counter. Gives nothing without two times, or if \
              the counter ever fell.",
    params: &[
        Param::required("field", "The counter.").unnamed(),
        Param::output("_rate"),
    ],
    example: "head() | accumulate(count(as=served)) | counterAsRate(served)",
    plan: |args| {
        args.planner.input(TIMESTAMP);
        let (field, output) = (args.get("field").field()?, args.get("as").output()?);
        Ok(Operation::aggregate(Rate {
            field,
            output,
            readings: Vec::new(),
        }))
    },
};

/// Every reading is kept, since a late one may show that the counter fell between two others.
#[derive(Clone)]
struct Rate {
    field: Name,
    output: Name,
    readings: Vec<Reading>,
}

#[derive(Clone, Copy)]
struct Reading {
    group: u32,
    time: f64,
    value: Number,
}

impl Reading {
    fn compare(&self, other: &Self) -> Ordering {
        self.time
            .total_cmp(&other.time)
            .then(self.value.compare(other.value))
    }
}

impl Rate {
    /// With their rows.
    fn read(&self, batch: &mut Batch) -> (Vec<u32>, Vec<Reading>) {
        let (times, values) = (batch.column(TIMESTAMP), batch.column(&self.field));
        let pairs = (0..).zip(times.row_numbers().zip(values.row_numbers()));
        let reading = |(row, (time, value)): (u32, (Number, Number))| {
            (
                row,
                Reading {
                    group: batch.group_of(row as usize),
                    time: time.to_f64(),
                    value,
                },
            )
        };
        pairs
            .filter(|(_, (time, value))| !time.is_none() && !value.is_none())
            .map(reading)
            .unzip()
    }
}

/// The counter never falls between the two.
fn rate(first: &Reading, last: &Reading) -> Number {
    let growth =
        last.value.to_f64() - first.value.to_f64() + (last.value.rest() - first.value.rest());
    Number::from(growth * 1000.0 / (last.time - first.time))
}

/// Some readings, named by their places in the order of all.
struct Held<'a> {
    ordered: &'a [Reading],
    places: BTreeSet<u32>,
    /// How many are lower than the one before.
    falls: isize,
}

impl Held<'_> {
    /// Adds the reading if it is not held, and drops it if it is.
    fn toggle(&mut self, place: u32) {
        let is_added = !self.places.remove(&place);
        let value = |place: &u32| self.ordered[*place as usize].value;
        let (before, after) = (
            self.places.range(..place).next_back(),
            self.places.range(place..).next(),
        );
        let falls = |from: Option<&u32>, to: Option<&u32>| {
            from.zip(to).is_some_and(|(a, b)| value(a) > value(b))
        };
        let more = isize::from(falls(before, Some(&place)))
            + isize::from(falls(Some(&place), after))
            - isize::from(falls(before, after));
        self.falls += if is_added { more } else { -more };
        self.places.extend(is_added.then_some(place));
    }

    fn rate(&self) -> Number {
        let ends = self
            .places
            .first()
            .zip(self.places.last())
            .filter(|_| self.falls == 0);
        ends.map_or(Number::NONE, |(&first, &last)| {
            rate(&self.ordered[first as usize], &self.ordered[last as usize])
        })
    }
}

impl Aggregate for Rate {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }

    fn over_windows(&self, batch: &mut Batch, windows: &RowRanges, _: &Context) -> Fallible<Batch> {
        let (rows, readings) = self.read(batch);
        let mut order: Vec<u32> = (0..readings.len() as u32).collect();
        order.sort_by(|&a, &b| readings[a as usize].compare(&readings[b as usize]));
        let mut places = vec![0; order.len()];
        (0..)
            .zip(&order)
            .for_each(|(place, &reading)| places[reading as usize] = place);
        let mut held = Held {
            ordered: &gather(&readings, &order),
            places: BTreeSet::new(),
            falls: 0,
        };
        let mut last = 0..0;
        let rates = windows.iter().map(|window| {
            let [start, end] =
                [window.start, window.end].map(|row| rows.partition_point(|&other| other < row));
            (last.end..end)
                .chain(last.start..start)
                .for_each(|reading| held.toggle(places[reading]));
            last = start..end;
            held.rate()
        });
        Ok(Batch::blank(windows.len()).with(&self.output, Column::from_numbers(rates)))
    }
}

impl Accumulator for Rate {
    fn add(&mut self, batch: &mut Batch, _: usize, _: &Context) -> Fallible<()> {
        let (_, readings) = self.read(batch);
        self.readings.extend(readings);
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], _: usize) {
        let moved = |reading: &Reading| Reading {
            group: mapping[reading.group as usize],
            ..*reading
        };
        self.readings
            .extend(other.downcast::<Self>().readings.iter().map(moved));
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        let (mut readings, mut rates) = (self.readings.clone(), vec![Number::NONE; groups]);
        readings.sort_by(|a, b| a.group.cmp(&b.group).then(a.compare(b)));
        for readings in readings.chunk_by(|a, b| a.group == b.group) {
            if readings.is_sorted_by_key(|reading| reading.value) {
                rates[readings[0].group as usize] =
                    rate(&readings[0], &readings[readings.len() - 1]);
            }
        }
        Ok(Batch::per_group(groups).with(&self.output, Column::from_numbers(rates)))
    }

    fn heap_size(&self) -> usize {
        // Finishing sorts a copy.
        (self.readings.capacity() + self.readings.len()) * size_of::<Reading>()
    }
}
