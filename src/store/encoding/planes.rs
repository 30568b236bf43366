//! The codes of a column with few values, as one bitmap for each of their bits. A few operations on
//! those give the rows of any code, so they are the column's bitmap index too.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use super::Integers;
use crate::simd;

/// The planes are interleaved in runs of this many words, so that one code lies in few cache lines.
const RUN: usize = 4;

/// A list of codes from 1 to 256, each stored less one.
#[derive(Debug)]
pub struct Planes {
    runs: Box<[[u64; RUN]]>,
    bits: usize,
    len: usize,
}

impl Planes {
    /// Stores `codes`, of which the highest is `count`.
    pub fn new(codes: &[u32], count: usize) -> Self {
        #[inline(always)]
        fn transpose<S: Simd>(simd: S, bytes: &[u8], bits: usize, runs: &mut [[u64; RUN]]) {
            for (word, bytes) in bytes.as_chunks::<64>().0.iter().enumerate() {
                for bit in 0..bits {
                    let is_set =
                        (u8x64::load_array_ref(simd, bytes) & (1 << bit)).simd_eq(1 << bit);
                    runs[word / RUN * bits + bit][word % RUN] = is_set.to_bitmask();
                }
            }
        }
        let bits = count.next_power_of_two().ilog2() as usize;
        let mut bytes = simd::map(codes, |code| (code - 1) as u8);
        bytes.resize(codes.len().next_multiple_of(64), 0);
        let mut runs = vec![[0; RUN]; codes.len().div_ceil(64 * RUN) * bits];
        dispatch!(Level::new(), simd => transpose(simd, &bytes, bits, &mut runs));
        Self {
            runs: runs.into(),
            bits,
            len: codes.len(),
        }
    }

    /// Returns a bitmap of the places that have one of `codes`.
    pub fn places_of(&self, codes: impl Iterator<Item = u32>) -> Vec<u64> {
        let mut found = vec![[0; RUN]; self.len.div_ceil(64 * RUN)];
        for code in codes {
            for (run, found) in found.iter_mut().enumerate() {
                let mut same = [u64::MAX; RUN];
                for (bit, plane) in self.runs[run * self.bits..][..self.bits].iter().enumerate() {
                    // This is all ones where the code has a 0 in this plane, and zero otherwise.
                    let flip = u64::from((code - 1) >> bit & 1).wrapping_sub(1);
                    same = std::array::from_fn(|word| same[word] & (plane[word] ^ flip));
                }
                *found = std::array::from_fn(|word| found[word] | same[word]);
            }
        }
        found.into_flattened()
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&*self.runs)
    }
}

impl Integers for Planes {
    fn len(&self) -> usize {
        self.len
    }

    #[inline]
    fn get(&self, index: usize) -> u32 {
        let planes = self.runs[index / 64 / RUN * self.bits..][..self.bits]
            .iter()
            .rev();
        1 + planes.fold(0, |code, plane| {
            code << 1 | (plane[index / 64 % RUN] >> (index % 64)) as u32 & 1
        })
    }

    fn to_vec(&self) -> Vec<u32> {
        let mut bytes = vec![[0; 64]; self.len.div_ceil(64)];
        dispatch!(Level::new(), simd => for (word, out) in bytes.iter_mut().enumerate() {
            let mut codes = u8x64::splat(simd, 0);
            for plane in self.runs[word / RUN * self.bits..][..self.bits].iter().rev() {
                // Shift the bits so far to the left, and add this plane's.
                codes += codes;
                codes = mask8x64::from_bitmask(simd, plane[word % RUN]).select(codes | 1, codes);
            }
            codes.store_array(out);
        });
        simd::map(&bytes.as_flattened()[..self.len], |code| {
            u32::from(code) + 1
        })
    }
}
