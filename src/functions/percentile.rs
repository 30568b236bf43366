//! `percentile()`.

use std::sync::Arc;

use hashbrown::HashMap;

use super::arguments::setting_or_empty;
use super::{Function, Param};
use crate::column::Number;
use crate::engine::aggregate::{Fold, Folding};
use crate::engine::operation::Operation;
use crate::engine::plan::Args;
use crate::lang::Error;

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
    plan: plan_percentile,
};

fn plan_percentile(args: &Args) -> Result<Operation, Error> {
    let percentiles = args
        .get("percentiles")
        .each(|item| item.number(0.0..=100.0))?;
    if percentiles.is_empty() {
        return Err(args
            .get("percentiles")
            .error("expected at least one percentile"));
    }
    let prefix = setting_or_empty(args.optional("as"))?;
    let outputs = percentiles
        .iter()
        .map(|percentile| args.planner.output(&format!("{prefix}_{percentile}")))
        .collect();
    let accuracy = args.get("accuracy").number(0.0..=1.0)?;
    // Doubles that share `n` bits of their fraction differ by less than one part in 2^n.
    let kept_bits = (-accuracy.log2()).ceil().min(FRACTION_BITS.into()) as u32;
    let empty = Sketch {
        percentiles: percentiles.into(),
        dropped_bits: FRACTION_BITS - kept_bits,
        largest: f64::NEG_INFINITY,
        ..Sketch::default()
    };
    let field = args.planner.numeric(args.get("field").field()?);
    Ok(Operation::aggregate(Folding::new(field, outputs, empty)))
}

const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// A histogram in which numbers whose doubles start with the same bits share a bin. That bounds the
/// relative error as a logarithm would, for the price of a shift; and sketches merge exactly.
#[derive(Clone, Default)]
struct Sketch {
    percentiles: Arc<[f64]>,
    dropped_bits: u32,
    /// The largest value. A bin knows only its smallest, and the last rank should be what `max()`
    /// gives.
    largest: f64,
    /// The bins from `first_dense_key` on, which need no hashing. It is empty until the group has
    /// proved busy.
    dense: Vec<Bin>,
    first_dense_key: u64,
    /// The bins outside `dense`, by key.
    sparse: HashMap<u64, Bin>,
    /// The number of times that a bin was added to `sparse`.
    hashed_count: usize,
    /// All the bins, while the sketch is only a copy of another. A window has thousands of those,
    /// one in each pane.
    packed: Box<[Bin]>,
}

/// The length of the dense array, which is sixteen powers of two at the default accuracy.
const DENSE_BINS: usize = 2048;
/// The number of values after which a group would soon take as much room in a hash table as in the
/// dense array.
const BUSY_COUNT: usize = DENSE_BINS / 2;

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
    /// Returns the leading bits that all the numbers in a bin share.
    #[inline]
    fn key_of(&self, bin: Bin) -> u64 {
        bin.smallest.to_bits() >> self.dropped_bits
    }

    #[inline]
    fn add_bin(&mut self, bin: Bin) {
        let key = self.key_of(bin);
        match self
            .dense
            .get_mut(key.wrapping_sub(self.first_dense_key) as usize)
        {
            Some(own) => own.absorb(bin),
            None => self.add_by_hash(key, bin),
        }
    }

    #[inline(never)]
    fn add_by_hash(&mut self, key: u64, bin: Bin) {
        if !self.packed.is_empty() {
            self.sparse.reserve(self.packed.len());
            for packed in std::mem::take(&mut self.packed) {
                self.sparse.insert(self.key_of(packed), packed);
            }
        }
        self.sparse.entry(key).or_insert(Bin::EMPTY).absorb(bin);
        self.hashed_count += 1;
        let is_busy = self.hashed_count >= BUSY_COUNT && self.sparse.len() > DENSE_BINS / 8;
        if is_busy && self.dense.is_empty() {
            self.make_dense();
        }
    }

    /// Moves the bins around the median key into an array.
    fn make_dense(&mut self) {
        let mut keys: Vec<u64> = self.sparse.keys().copied().collect();
        let (_, median, _) = keys.select_nth_unstable(self.sparse.len() / 2);
        self.first_dense_key = median.saturating_sub(DENSE_BINS as u64 / 2);
        self.dense = vec![Bin::EMPTY; DENSE_BINS];
        let bins: Vec<Bin> = self.sparse.drain().map(|(_, bin)| bin).collect();
        for bin in bins {
            self.add_bin(bin);
        }
    }

    fn bins(&self) -> impl Iterator<Item = Bin> {
        self.dense
            .iter()
            .filter(|bin| bin.count > 0)
            .chain(self.sparse.values())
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
        if self.hashed_count == 0 && self.packed.is_empty() {
            self.packed = other.bins().collect();
        } else {
            for bin in other.bins() {
                self.add_bin(bin);
            }
        }
    }

    #[inline]
    fn heap_size(&self) -> usize {
        size_of_val(&self.dense[..]) + size_of_val(&self.packed[..]) + self.sparse.capacity() * 32
    }

    fn results(&self) -> impl IntoIterator<Item = Number> {
        let mut bins: Vec<Bin> = self.bins().collect();
        bins.sort_unstable_by(|a, b| a.smallest.total_cmp(&b.smallest));
        // Each bin's count becomes the rank of its last value.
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
            let index = bins.partition_point(|bin| bin.count < rank);
            bins[index].smallest.into()
        })
    }
}

/// Returns the place, from 1, of the first of `count` ascending values that has `percentile` per
/// cent of them at or before it.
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
