//! `counterAsRate()`.

use super::{Function, Param};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Aggregate, Yield};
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

/// `readings` are in order, and there is at least one.
fn rate(readings: &[Reading]) -> Number {
    let (first, last) = (readings[0], readings[readings.len() - 1]);
    let growth = last.value.to_f64() - first.value.to_f64() + (last.value.rest() - first.value.rest());
    let has_only_risen = readings.is_sorted_by_key(|reading| reading.value);
    if has_only_risen { Number::from(growth * 1000.0 / (last.time - first.time)) } else { Number::NONE }
}

impl Aggregate for Rate {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn yields(&self) -> Yield {
        Yield::Summary
    }
}

impl Accumulator for Rate {
    fn add(&mut self, batch: &mut Batch, _: usize, _: &Context) -> Fallible<()> {
        let (times, values) = (batch.column(TIMESTAMP), batch.column(&self.field));
        for (row, (time, value)) in times.row_numbers().zip(values.row_numbers()).enumerate() {
            if !time.is_none() && !value.is_none() {
                self.readings.push(Reading { group: batch.group_of(row), time: time.to_f64(), value });
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], _: usize) {
        let moved = |reading: &Reading| Reading { group: mapping[reading.group as usize], ..*reading };
        self.readings.extend(other.as_twin::<Self>().readings.iter().map(moved));
    }

    fn finish(&self, groups: usize, _: &Context) -> Fallible<Batch> {
        let (mut readings, mut rates) = (self.readings.clone(), vec![Number::NONE; groups]);
        readings.sort_by(|a, b| a.group.cmp(&b.group).then(a.time.total_cmp(&b.time)).then(a.value.compare(b.value)));
        for readings in readings.chunk_by(|a, b| a.group == b.group) {
            rates[readings[0].group as usize] = rate(readings);
        }
        Ok(Batch::per_group(groups).with(&self.output, Column::from_numbers(rates)))
    }

    fn heap_size(&self) -> usize {
        // Finishing sorts a copy.
        (self.readings.capacity() + self.readings.len()) * size_of::<Reading>()
    }
}
