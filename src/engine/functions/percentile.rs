//! `percentile()`.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Function, Param};
use crate::engine::aggregate::{Fold, Folding};
use crate::engine::args::Arg;
use crate::engine::operation::Operation;
use crate::store::Number;

pub const PERCENTILE: Function = Function {
    name: "percentile",
    summary: "Percentiles of a field, as `_50`, `_99` and so on. Each is a value that occurred, within `accuracy` of the true one.",
    params: &[
        Param::required("field", "The field to read.").unnamed(),
        Param::default("percentiles", "[50, 75, 99]", "Numbers from 0 to 100."),
        Param::default("accuracy", "0.01", "The largest relative error. 0 is exact, and holds every distinct value."),
        Param::optional("as", "A prefix for the fields to write."),
    ],
    example: "percentile(ms, percentiles=[50, 99.9])",
    plan: |args| {
        let percentiles = args.get("percentiles").each(|item| item.number(0.0..=100.0))?;
        if percentiles.is_empty() {
            return Err(args.get("percentiles").error("expected at least one percentile"));
        }
        let prefix = args.optional("as").map(Arg::setting).transpose()?.unwrap_or_default();
        let outputs =
            percentiles.iter().map(|percentile| args.planner.target(&format!("{prefix}_{percentile}"))).collect();
        let kept_bits = (-args.get("accuracy").number(0.0..=1.0)?.log2()).ceil().min(FRACTION_BITS.into()) as u32;
        let empty =
            Sketch { percentiles: percentiles.into(), dropped_bits: FRACTION_BITS - kept_bits, bins: HashMap::new() };
        Ok(Operation::aggregate(Folding::new(args.get("field").field()?, outputs, empty)))
    },
};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// Numbers whose doubles start with the same bits share a bin. That bounds the relative error as a logarithm would,
/// for the price of a shift; and sketches merge exactly.
#[derive(Clone)]
struct Sketch {
    percentiles: Arc<[f64]>,
    dropped_bits: u32,
    bins: HashMap<u64, Bin>,
}

#[derive(Clone, Copy)]
struct Bin {
    count: u64,
    smallest: f64,
}

impl Sketch {
    #[inline(always)]
    fn add_bin(&mut self, Bin { count, smallest }: Bin) {
        let bin = self.bins.entry(smallest.to_bits() >> self.dropped_bits).or_insert(Bin { count: 0, smallest });
        bin.count += count;
        bin.smallest = bin.smallest.min(smallest);
    }
}

impl Fold for Sketch {
    #[inline]
    fn add(&mut self, number: Number) {
        self.add_bin(Bin { count: 1, smallest: number.to_f64() });
    }

    fn merge(&mut self, other: &Self) {
        other.bins.values().for_each(|&bin| self.add_bin(bin));
    }

    #[inline]
    fn heap_size(&self) -> usize {
        self.bins.capacity() * 32
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        let mut bins: Vec<Bin> = self.bins.values().copied().collect();
        bins.sort_unstable_by(|a, b| a.smallest.total_cmp(&b.smallest));
        let mut total = 0;
        for bin in &mut bins {
            total += bin.count;
            bin.count = total;
        }
        self.percentiles.iter().map(move |percentile| {
            let index = (percentile * total.saturating_sub(1) as f64 / 100.0) as u64;
            bins.get(bins.partition_point(|bin| bin.count <= index)).map_or(Number::NONE, |bin| bin.smallest.into())
        })
    }
}
