//! Reads short texts sixteen bytes at a time. Values are mostly short, and `memchr` takes longer to
//! start than to find their end. Where a text comes with a length, the bytes after that length are
//! read but do not count.

use wide::u8x16;

/// The first `len` bytes of `text`, sixteen at most, with zeros after them.
#[inline(always)]
pub fn head(text: &[u8], len: usize) -> u128 {
    static MASKS: [u128; 17] = {
        let (mut masks, mut len) = ([0; 17], 1);
        while len <= 16 {
            masks[len] = u128::MAX >> (128 - 8 * len);
            len += 1;
        }
        masks
    };
    if let Some(head) = text.first_chunk() {
        return u128::from_le_bytes(*head) & MASKS[len.min(16)];
    }
    // The first and last bytes overlap.
    let text = &text[..len];
    if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        u128::from(u64::from_le_bytes(*first))
            | u128::from(u64::from_le_bytes(*last)) << (8 * (len - 8))
    } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first))
            | u64::from(u32::from_le_bytes(*last)) << (8 * (len - 4)))
            .into()
    } else {
        text.iter()
            .rev()
            .fold(0, |head, &byte| head << 8 | u128::from(byte))
    }
}

/// The first of `wanted` in `text`.
#[inline(always)]
pub fn find_byte<const N: usize>(text: &[u8], wanted: [u8; N]) -> Option<usize> {
    find_in(text, text.len(), |bytes| {
        wanted
            .iter()
            .fold(0, |hits, &byte| hits | equal_to(bytes, byte))
    })
}

/// The first of `len` bytes whose bit `classify` sets.
#[inline(always)]
pub fn find_in(text: &[u8], len: usize, classify: impl Fn([u8; 16]) -> u32) -> Option<usize> {
    let found = |at: usize, hits: u32| {
        Some(at + hits.trailing_zeros() as usize).filter(|&found| found < len)
    };
    let mut rest = text;
    // Most values end within one step, so its outcome is easy to predict.
    while let Some((first, after)) = rest.split_first_chunk()
        && let Some((second, after)) = after.split_first_chunk()
    {
        let (at, hits) = (
            text.len() - rest.len(),
            classify(*first) | classify(*second) << 16,
        );
        if hits != 0 || at + 32 >= len {
            return found(at, hits);
        }
        rest = after;
    }
    let hits = match (rest.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => classify(*first) | classify(*last) << (rest.len() - 16),
        (None, Some(last)) => classify(*last) >> (16 - rest.len()),
        (_, None) => classify(head(rest, rest.len()).to_le_bytes()),
    };
    found(text.len() - rest.len(), hits)
}

/// A bit for each place at which the two agree.
#[inline(always)]
pub fn same(one: [u8; 16], other: [u8; 16]) -> u32 {
    u8x16::from_array(one)
        .simd_eq(u8x16::from_array(other))
        .to_bitmask()
}

#[inline(always)]
pub fn equal_to(bytes: [u8; 16], wanted: u8) -> u32 {
    same(bytes, [wanted; 16])
}

#[inline(always)]
fn within(bytes: u8x16, first: u8, last: u8) -> u32 {
    let offsets = bytes - u8x16::splat(first);
    offsets
        .min(u8x16::splat(last - first))
        .simd_eq(offsets)
        .to_bitmask()
}

#[inline(always)]
pub fn digits(bytes: [u8; 16]) -> u32 {
    within(u8x16::from_array(bytes), b'0', b'9')
}

#[inline(always)]
pub fn non_alphanumerics(bytes: [u8; 16]) -> u32 {
    0xFFFF ^ (digits(bytes) | within(u8x16::from_array(bytes) | u8x16::splat(0x20), b'a', b'z'))
}
