//! `counterAsRate()`.

use std::cmp::Ordering;

use super::{Function, Param};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Aggregate, Windows, Yield, row_by_row};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::store::{Column, Name, Number, TIMESTAMP};

pub const COUNTER_AS_RATE: Function = Function {
    name: "counterAsRate",
    summary: "The growth per second of a rising counter. Gives nothing without two times, or if the counter ever fell.",
    params: &[Param::required("field", "The counter.").unnamed(), Param::output("_rate")],
    example: "bucket(5m, function=counterAsRate(@timestamp))",
    plan: |args| {
        args.planner.source(TIMESTAMP);
        let (field, output) = (args.get("field").field()?, args.get("as").target()?);
        Ok(Operation::aggregate(Rate { field, output, readings: Vec::new() }))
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
        self.time.total_cmp(&other.time).then(self.value.compare(other.value))
    }
}

impl Rate {
    /// With their rows.
    fn read(&self, batch: &mut Batch) -> (Vec<u32>, Vec<Reading>) {
        let (times, values) = (batch.column(TIMESTAMP), batch.column(&self.field));
        let pairs = (0..).zip(times.row_numbers().zip(values.row_numbers()));
        let reading = |(row, (time, value)): (u32, (Number, Number))| {
            (row, Reading { group: batch.group_of(row as usize), time: time.to_f64(), value })
        };
        pairs.filter(|(_, (time, value))| !time.is_none() && !value.is_none()).map(reading).unzip()
    }
}

/// `readings` are in order, and never fall.
fn rate(readings: &[Reading]) -> Number {
    let [first, .., last] = readings else { return Number::NONE };
    let growth = last.value.to_f64() - first.value.to_f64() + (last.value.rest() - first.value.rest());
    Number::from(growth * 1000.0 / (last.time - first.time))
}

impl Aggregate for Rate {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }

    /// A window that is already in order needs only its ends, and to know of any fall between them.
    fn over_windows(&self, batch: &mut Batch, windows: &Windows, context: &Context) -> Fallible<Batch> {
        let (rows, readings) = self.read(batch);
        let (mut rates, mut seen, mut ordered_from, mut rising_from) = (Vec::new(), 1, 0, 0);
        for window in windows {
            let [start, end] = [window.start, window.end].map(|row| rows.partition_point(|&other| other < row));
            for next in seen..end {
                let (before, after) = (&readings[next - 1], &readings[next]);
                ordered_from = if before.compare(after).is_gt() { next } else { ordered_from };
                rising_from = if before.value > after.value { next } else { rising_from };
            }
            seen = end.max(seen);
            if start < ordered_from {
                return row_by_row(self, batch, windows, context);
            }
            rates.push(if start < rising_from { Number::NONE } else { rate(&readings[start..end]) });
        }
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
        let moved = |reading: &Reading| Reading { group: mapping[reading.group as usize], ..*reading };
        self.readings.extend(other.as_twin::<Self>().readings.iter().map(moved));
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        let (mut readings, mut rates) = (self.readings.clone(), vec![Number::NONE; groups]);
        readings.sort_by(|a, b| a.group.cmp(&b.group).then(a.compare(b)));
        for readings in readings.chunk_by(|a, b| a.group == b.group) {
            if readings.is_sorted_by_key(|reading| reading.value) {
                rates[readings[0].group as usize] = rate(readings);
            }
        }
        Ok(Batch::per_group(groups).with(&self.output, Column::from_numbers(rates)))
    }

    fn heap_size(&self) -> usize {
        // Finishing sorts a copy.
        (self.readings.capacity() + self.readings.len()) * size_of::<Reading>()
    }
}
