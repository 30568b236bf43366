//! Loops over whole columns, each compiled for several instruction sets and picked when it runs.
//!
//! A closure is vectorised only if it has no branch and owns what it captures. Bitmaps hold 64 rows
//! to a word.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask32x8, u8x32, u32x8, u64x8};

/// Calls `each` with the items of `out` and `items` side by side.
#[inline]
pub fn update<A: Copy, B>(out: &mut [B], items: &[A], each: impl Fn(&mut B, A) + Copy) {
    #[inline(always)]
    fn run<A: Copy, B>(out: &mut [B], items: &[A], each: impl Fn(&mut B, A)) {
        for (out, &item) in out.iter_mut().zip(items) {
            each(out, item);
        }
    }
    dispatch!(Level::new(), _ => run(out, items, each));
}

/// As [`update`], with two inputs.
#[inline]
pub fn combine<A: Copy, B: Copy, C>(
    out: &mut [C],
    left: &[A],
    right: &[B],
    each: impl Fn(A, B) -> C + Copy,
) {
    #[inline(always)]
    fn run<A: Copy, B: Copy, C>(out: &mut [C], left: &[A], right: &[B], each: impl Fn(A, B) -> C) {
        let len = out.len().min(left.len()).min(right.len());
        let (out, left, right) = (&mut out[..len], &left[..len], &right[..len]);
        for index in 0..len {
            out[index] = each(left[index], right[index]);
        }
    }
    dispatch!(Level::new(), _ => run(out, left, right, each));
}

#[inline]
pub fn map<A: Copy, B>(items: &[A], each: impl Fn(A) -> B + Copy) -> Vec<B> {
    let mut out = Vec::new();
    extend(&mut out, items, each);
    out
}

#[inline]
pub fn extend<A: Copy, B>(out: &mut Vec<B>, items: &[A], each: impl Fn(A) -> B + Copy) {
    out.reserve_exact(items.len());
    dispatch!(Level::new(), _ => out.extend(items.iter().map(move |&item| each(item))));
}

#[inline]
pub fn fold<A: Copy, B: Copy>(items: &[A], first: B, each: impl Fn(B, A) -> B + Copy) -> B {
    #[inline(always)]
    fn run<A: Copy, B>(items: &[A], mut all: B, each: impl Fn(B, A) -> B) -> B {
        for &item in items {
            all = each(all, item);
        }
        all
    }
    dispatch!(Level::new(), _ => run(items, first, each))
}

/// Looks at every item, which for a rare hit is quicker than stopping at it.
#[inline]
pub fn any<A: Copy>(items: &[A], test: impl Fn(A) -> bool + Copy) -> bool {
    fold(items, 0, move |found, item| found | u32::from(test(item))) != 0
}

pub(super) fn bitmap(mask: &[bool]) -> Vec<u64> {
    #[inline(always)]
    fn word<S: Simd>(simd: S, flags: &[bool; 64]) -> u64 {
        let mut word = 0;
        for (index, half) in flags.as_chunks::<32>().0.iter().enumerate() {
            let mut bytes = [0; 32];
            bytes
                .iter_mut()
                .zip(half)
                .for_each(|(byte, &flag)| *byte = u8::from(flag));
            word |= u8x32::load_array(simd, bytes).simd_eq(1).to_bitmask() << (32 * index);
        }
        word
    }
    let ((whole, rest), mut words) = (mask.as_chunks::<64>(), vec![0; mask.len().div_ceil(64)]);
    dispatch!(Level::new(), simd => for (out, flags) in words.iter_mut().zip(whole) {
        *out = word(simd, flags);
    });
    for (bit, &flag) in rest.iter().enumerate() {
        words[whole.len()] |= u64::from(flag) << bit;
    }
    words
}

#[cold]
fn padded<T: Copy + Default, const N: usize>(rest: &[T]) -> [T; N] {
    std::array::from_fn(|index| rest.get(index).copied().unwrap_or_default())
}

/// The masks of a word's eight bytes, each with the number of bits set before it.
#[inline(always)]
fn eighths<S: Simd>(simd: S, word: u64, mut each: impl FnMut(usize, mask32x8<S>, usize)) {
    for part in 0..8 {
        let before = (word & ((1 << (8 * part)) - 1)).count_ones() as usize;
        each(
            8 * part,
            mask32x8::from_bitmask(simd, word >> (8 * part) & 0xFF),
            before.min(56),
        );
    }
}

/// The values of the `count` rows in `words`.
pub(super) fn select(values: &[u32], words: &[u64], count: usize) -> Vec<u32> {
    let ((whole, rest), mut kept) = (values.as_chunks::<64>(), vec![0; count + 64]);
    let (last, mut room) = (padded(rest), &mut kept[..]);
    dispatch!(Level::new(), simd => for (index, &word) in words.iter().enumerate().filter(|(_, word)| **word != 0) {
        let (values, out) = (whole.get(index).unwrap_or(&last), &mut room[..64]);
        eighths(simd, word, #[inline(always)] |at, mask, before| {
            u32x8::from_slice(simd, &values[at..at + 8]).compress(mask).store_slice(&mut out[before..before + 8]);
        });
        room = &mut std::mem::take(&mut room)[word.count_ones() as usize..];
    });
    kept.truncate(count);
    kept
}

/// For each of `len` rows: the next of `values` if it is in `words`, and 0 if not.
pub(super) fn spread(values: &[u32], words: &[u64], len: usize) -> Vec<u32> {
    let (mut rest, mut out) = (values, vec![0; words.len() * 64]);
    dispatch!(Level::new(), simd => for (out, &word) in out.as_chunks_mut::<64>().0.iter_mut().zip(words) {
        let last;
        let values: &[u32; 64] = if let Some(values) = rest.first_chunk() { values } else { last = padded(rest); &last };
        eighths(simd, word, #[inline(always)] |at, mask, before| {
            u32x8::from_slice(simd, &values[before..before + 8]).expand(mask).store_slice(&mut out[at..at + 8]);
        });
        rest = &rest[word.count_ones() as usize..];
    });
    out.truncate(len);
    out
}

/// For each of `len` rows: its number counted from 1 if it is in `words`, and 0 if not.
pub(super) fn numbered(words: &[u64], len: usize) -> Vec<u32> {
    let mut out = vec![0; words.len() * 64];
    dispatch!(Level::new(), simd => for (index, (out, &word)) in out.as_chunks_mut::<64>().0.iter_mut().zip(words).enumerate() {
        eighths(simd, word, #[inline(always)] |at, mask, _| {
            let numbers = u32x8::load_array(simd, [1, 2, 3, 4, 5, 6, 7, 8]) + (64 * index + at) as u32;
            mask.select(numbers, u32x8::splat(simd, 0)).store_slice(&mut out[at..at + 8]);
        });
    });
    out.truncate(len);
    out
}

/// Replaces each word with what `each` makes of it, given its mask and how the mask's bits move to
/// be packed at the low end: round `n` shifts those of item `n` right by `2^n`.
#[inline(always)]
fn by_moves<S: Simd>(
    simd: S,
    words: &mut Vec<u64>,
    masks: &[u64],
    each: impl Fn(u64x8<S>, u64x8<S>, [u64x8<S>; 6]) -> u64x8<S>,
) {
    words.resize(masks.len().next_multiple_of(8), 0);
    for (index, words) in words.as_chunks_mut::<8>().0.iter_mut().enumerate() {
        let rest = &masks[8 * index..];
        let mask = u64x8::load_array(
            simd,
            rest.first_chunk().copied().unwrap_or_else(|| padded(rest)),
        );
        let (mut packed, mut gaps, mut moves) = (mask, !mask << 1, [mask; 6]);
        for (round, moved) in moves.iter_mut().enumerate() {
            let mut odd = gaps;
            for step in 0..6 {
                odd ^= odd << (1 << step);
            }
            *moved = odd & packed;
            (packed, gaps) = ((packed ^ *moved) | (*moved >> (1 << round)), gaps & !odd);
        }
        each(u64x8::load_array_ref(simd, words), mask, moves).store_array(words);
    }
    words.truncate(masks.len());
}

/// The bits of `words` at the places that `within` has, end to end.
pub(super) fn extract(words: &[u64], within: &[u64]) -> Vec<u64> {
    let (mut packed, mut out, mut filled, mut last) =
        (words.to_vec(), vec![0; words.len() + 1], 0, 0);
    dispatch!(Level::new(), simd => by_moves(simd, &mut packed, within, #[inline(always)] |words, masks, moves| {
        let mut words = words & masks;
        for (round, &moved) in moves.iter().enumerate() {
            words = (words & !moved) | ((words & moved) >> (1 << round));
        }
        words
    }));
    dispatch!(Level::new(), _ => for (&bits, mask) in packed.iter().zip(within) {
        let (shifted, word) = (u128::from(bits) << (filled % 64) | u128::from(last), filled / 64);
        out[word] = shifted as u64;
        filled += mask.count_ones() as usize;
        last = if filled / 64 > word { (shifted >> 64) as u64 } else { shifted as u64 };
    });
    out[filled / 64] = last;
    out.truncate(filled.div_ceil(64));
    out
}

/// The reverse of [`extract`].
pub(super) fn deposit(bits: &[u64], within: &[u64]) -> Vec<u64> {
    let (mut out, mut taken) = (vec![0; within.len()], 0);
    dispatch!(Level::new(), _ => for (out, mask) in out.iter_mut().zip(within) {
        let word = |at: usize| u128::from(bits.get(at).copied().unwrap_or(0));
        *out = ((word(taken / 64) | word(taken / 64 + 1) << 64) >> (taken % 64)) as u64;
        taken += mask.count_ones() as usize;
    });
    dispatch!(Level::new(), simd => by_moves(simd, &mut out, within, #[inline(always)] |mut words, masks, moves| {
        for (round, &moved) in moves.iter().enumerate().rev() {
            words = (words & !moved) | ((words << (1 << round)) & moved);
        }
        words & masks
    }));
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selections_agree_with_plain_loops() {
        let mut rng = fastrand::Rng::with_seed(0);
        for len in (0..200).chain([1000]) {
            let odds = rng.u8(..);
            let mask: Vec<bool> = (0..len).map(|_| rng.u8(..) < odds).collect();
            let (words, values) = (
                bitmap(&mask),
                Vec::from_iter((0..len).map(|_| rng.u32(1..))),
            );
            let chosen: Vec<u32> = (0..len).filter(|&row| mask[row as usize]).collect();
            assert_eq!(
                select(&numbered(&words, len as usize), &words, chosen.len()),
                map(&chosen, |row| row + 1)
            );
            let kept = select(&values, &words, chosen.len());
            assert_eq!(
                kept,
                Vec::from_iter(chosen.iter().map(|&row| values[row as usize]))
            );
            let zeroed = values
                .iter()
                .zip(&mask)
                .map(|(&value, &is_kept)| value * u32::from(is_kept));
            assert_eq!(spread(&kept, &words, len as usize), Vec::from_iter(zeroed));
            let even: Vec<bool> = values
                .iter()
                .zip(&mask)
                .map(|(value, &is_kept)| is_kept && value % 2 == 0)
                .collect();
            let even_of_kept = bitmap(&map(&kept, |value| value % 2 == 0));
            assert_eq!(deposit(&even_of_kept, &words), bitmap(&even));
            assert_eq!(
                extract(&bitmap(&map(&values, |value| value % 2 == 0)), &words),
                even_of_kept
            );
        }
    }
}
