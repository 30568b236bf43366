//! `percentile()`.

use std::sync::Arc;

use hashbrown::HashMap;

use super::{Function, Param};
use crate::column::Number;
use crate::engine::aggregate::{Fold, Folding};
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;

pub const PERCENTILE: Function = Function {
    name: "percentile",
    summary: "Percentiles of a field, as `_50`, `_99` and so on, by nearest rank: the smallest \
              value that at least that share of the values do not exceed. Each is a value that \
              occurred, within `accuracy` of the true one. The smallest and the largest are exact.",
    params: &[
        Param::FIELD,
        Param::default("percentiles", "[50, 75, 99]", "Numbers from 0 to 100."),
        Param::default(
            "accuracy",
            "0.01",
            "The largest relative error. 0 is exact, and holds every distinct value.",
        ),
        Param::optional("as", "A prefix for the fields to write."),
    ],
    example: "percentile(ms, percentiles=[50, 99.9])",
    plan: |args| {
        let percentiles = args
            .get("percentiles")
            .each(|item| item.number(0.0..=100.0))?;
        if percentiles.is_empty() {
            return Err(args
                .get("percentiles")
                .error("expected at least one percentile"));
        }
        let prefix = args
            .optional("as")
            .map(Arg::setting)
            .transpose()?
            .unwrap_or_default();
        let outputs = percentiles
            .iter()
            .map(|percentile| args.planner.output(&format!("{prefix}_{percentile}")))
            .collect();
        let kept_bits = (-args.get("accuracy").number(0.0..=1.0)?.log2())
            .ceil()
            .min(FRACTION_BITS.into()) as u32;
        let empty = Sketch {
            percentiles: percentiles.into(),
            dropped_bits: FRACTION_BITS - kept_bits,
            largest: f64::NEG_INFINITY,
            ..Sketch::default()
        };
        Ok(Operation::aggregate(Folding::new(
            args.planner.numeric(args.get("field").field()?),
            outputs,
            empty,
        )))
    },
};

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// Numbers whose doubles start with the same bits share a bin. That bounds the relative error as a
/// logarithm would, for the price of a shift; and sketches merge exactly.
#[derive(Clone, Default)]
struct Sketch {
    percentiles: Arc<[f64]>,
    dropped_bits: u32,
    /// A bin knows only its smallest value, and the last rank should be what `max()` gives.
    largest: f64,
    /// Once the group has proved busy: the bins from `first` on, around its middle, which need no
    /// hashing.
    window: Vec<Bin>,
    first: u64,
    others: HashMap<u64, Bin>,
    hashed: usize,
    /// All the bins, of a sketch that is only a copy of another. A window has thousands such, one
    /// in each pane.
    packed: Box<[Bin]>,
}

/// Sixteen powers of two at the default accuracy.
const WINDOW_BINS: usize = 2048;
/// A group that has had this many values would soon take as much room in a hash table as the window
/// does.
const BUSY: usize = WINDOW_BINS / 2;

#[derive(Clone, Copy)]
struct Bin {
    count: u64,
    smallest: f64,
}

impl Bin {
    const EMPTY: Self = Self {
        count: 0,
        smallest: f64::INFINITY,
    };

    #[inline]
    fn absorb(&mut self, other: Self) {
        let smallest = if other.smallest < self.smallest {
            other.smallest
        } else {
            self.smallest
        };
        *self = Self {
            count: self.count + other.count,
            smallest,
        };
    }
}

impl Sketch {
    #[inline]
    fn add_bin(&mut self, bin: Bin) {
        let key = bin.smallest.to_bits() >> self.dropped_bits;
        match self.window.get_mut(key.wrapping_sub(self.first) as usize) {
            Some(own) => own.absorb(bin),
            None => self.add_by_hash(key, bin),
        }
    }

    #[inline(never)]
    fn add_by_hash(&mut self, key: u64, bin: Bin) {
        if !self.packed.is_empty() {
            let (packed, dropped_bits) = (std::mem::take(&mut self.packed), self.dropped_bits);
            self.others.extend(
                packed
                    .iter()
                    .map(|&bin| (bin.smallest.to_bits() >> dropped_bits, bin)),
            );
        }
        self.others.entry(key).or_insert(Bin::EMPTY).absorb(bin);
        self.hashed += 1;
        if self.hashed >= BUSY && self.window.is_empty() && self.others.len() > WINDOW_BINS / 8 {
            let mut keys: Vec<u64> = self.others.keys().copied().collect();
            self.first = keys
                .select_nth_unstable(self.others.len() / 2)
                .1
                .saturating_sub(WINDOW_BINS as u64 / 2);
            self.window = vec![Bin::EMPTY; WINDOW_BINS];
            self.others
                .drain()
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|(_, bin)| self.add_bin(bin));
        }
    }

    fn bins(&self) -> impl Iterator<Item = Bin> {
        self.window
            .iter()
            .filter(|bin| bin.count > 0)
            .chain(self.others.values())
            .chain(&self.packed)
            .copied()
    }
}

impl Fold for Sketch {
    #[inline]
    fn add(&mut self, number: Number) {
        let value = number.to_f64();
        if value > self.largest {
            self.largest = value;
        }
        self.add_bin(Bin {
            count: 1,
            smallest: value,
        });
    }

    fn merge(&mut self, other: &Self) {
        self.largest = self.largest.max(other.largest);
        if self.hashed == 0 && self.packed.is_empty() {
            self.packed = other.bins().collect();
        } else {
            other.bins().for_each(|bin| self.add_bin(bin));
        }
    }

    #[inline]
    fn heap_size(&self) -> usize {
        size_of_val(&self.window[..]) + size_of_val(&self.packed[..]) + self.others.capacity() * 32
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        let mut bins: Vec<Bin> = self.bins().collect();
        bins.sort_unstable_by(|a, b| a.smallest.total_cmp(&b.smallest));
        let mut total = 0;
        for bin in &mut bins {
            total += bin.count;
            bin.count = total;
        }
        self.percentiles.iter().map(move |&percentile| {
            if total == 0 {
                return Number::NONE;
            }
            let rank = nearest_rank(percentile, total);
            if rank == total {
                return self.largest.into();
            }
            bins[bins.partition_point(|bin| bin.count < rank)]
                .smallest
                .into()
        })
    }
}

/// The place, from 1, of the first of `count` ascending values that has `percentile` per cent of
/// them at or before it.
///
/// It works on the percentile's decimal digits. In doubles, 7% of 100 is a little over 7, which
/// would round up to 8.
fn nearest_rank(percentile: f64, count: u64) -> u64 {
    let text = percentile.abs().to_string();
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    let digits: u128 = [whole, fraction]
        .concat()
        .parse()
        .expect("a double has at most 17 significant digits");
    match 10_u128.checked_pow(fraction.len() as u32 + 2) {
        Some(scale) => (digits * u128::from(count)).div_ceil(scale).max(1) as u64,
        // So small a share of any count is less than one value.
        None => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_is_not_moved_by_rounding() {
        for count in [1, 2, 3, 50, 100, 1_000, 10_000, 12_345, 1 << 50] {
            for hundredths in 0..=10_000_u64 {
                let expected = (hundredths * count).div_ceil(10_000).max(1);
                assert_eq!(
                    nearest_rank(hundredths as f64 / 100.0, count),
                    expected,
                    "{hundredths} of {count}"
                );
            }
        }
        assert_eq!(nearest_rank(1e-300, u64::MAX), 1);
        assert_eq!(nearest_rank(-0.0, 5), 1);
        assert_eq!(nearest_rank(100.0, u64::MAX), u64::MAX);
    }
}
