//! Reads short texts sixteen bytes at a time. Values are mostly short, and `memchr` takes longer to
//! start than to find their end. Where a text comes with a length, the bytes after that length are
//! read but do not count.

use fearless_simd::prelude::*;
use fearless_simd::u8x16;

/// Returns the instruction set that every CPU of the target has, so needs no check at run time.
#[inline(always)]
fn baseline() -> impl Simd {
    cfg_select! {
        target_arch = "x86_64" => {
            fearless_simd::Level::baseline().as_sse2().expect("x86-64 has SSE2")
        }
        all(target_arch = "aarch64", target_feature = "neon") => {
            fearless_simd::Level::baseline().as_neon().expect("the target has Neon")
        }
        _ => { fearless_simd::Fallback::new() }
    }
}

/// Returns the first `len` bytes of `text`, sixteen at most, as a little-endian integer.
#[inline(always)]
pub fn head(text: &[u8], len: usize) -> u128 {
    static MASKS: [u128; 17] = {
        let mut masks = [0; 17];
        let mut len = 1;
        while len <= 16 {
            masks[len] = u128::MAX >> (128 - 8 * len);
            len += 1;
        }
        masks
    };
    if let Some(head) = text.first_chunk() {
        return u128::from_le_bytes(*head) & MASKS[len.min(16)];
    }
    // A short text is read as two words, from its start and from its end, which may overlap.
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

/// Returns the position of the first byte of `text` that is one of `wanted`.
#[inline(always)]
pub fn find_byte<const N: usize>(text: &[u8], wanted: [u8; N]) -> Option<usize> {
    find_in(text, text.len(), |bytes| {
        wanted
            .iter()
            .fold(0, |hits, &byte| hits | equal_to(bytes, byte))
    })
}

/// Returns the position of the first of `len` bytes that `classify` picks. It is given sixteen
/// bytes, and sets bit `n` to pick byte `n`.
#[inline(always)]
pub fn find_in(text: &[u8], len: usize, classify: impl Fn([u8; 16]) -> u32) -> Option<usize> {
    let first_hit = |at: usize, hits: u32| {
        let position = at + hits.trailing_zeros() as usize;
        (position < len).then_some(position)
    };
    let mut rest = text;
    // Most values end within one step, so its outcome is easy to predict.
    while let Some((first, after)) = rest.split_first_chunk()
        && let Some((second, after)) = after.split_first_chunk()
    {
        let at = text.len() - rest.len();
        let hits = classify(*first) | classify(*second) << 16;
        if hits != 0 {
            return first_hit(at, hits);
        }
        if at + 32 >= len {
            return None;
        }
        rest = after;
    }
    // Under 32 bytes are left. The text's last sixteen cover their end, shifted into place.
    let hits = match (rest.first_chunk(), text.last_chunk()) {
        (Some(first), Some(last)) => classify(*first) | classify(*last) << (rest.len() - 16),
        (None, Some(last)) => classify(*last) >> (16 - rest.len()),
        (_, None) => classify(head(rest, rest.len()).to_le_bytes()),
    };
    first_hit(text.len() - rest.len(), hits)
}

/// Returns a bit for each place at which the two agree.
#[inline(always)]
pub fn same(one: [u8; 16], other: [u8; 16]) -> u32 {
    let simd = baseline();
    u8x16::load_array(simd, one)
        .simd_eq(u8x16::load_array(simd, other))
        .to_bitmask() as u32
}

/// Returns a bit for each byte that is `wanted`.
#[inline(always)]
pub fn equal_to(bytes: [u8; 16], wanted: u8) -> u32 {
    same(bytes, [wanted; 16])
}

/// Returns a bit for each byte from `first` to `last`.
#[inline(always)]
fn within<S: Simd>(bytes: u8x16<S>, first: u8, last: u8) -> u32 {
    // A byte below `first` wraps round to a large offset.
    let offsets = bytes - first;
    offsets.min(last - first).simd_eq(offsets).to_bitmask() as u32
}

/// Returns a bit for each ASCII digit.
#[inline(always)]
pub fn digits(bytes: [u8; 16]) -> u32 {
    within(u8x16::load_array(baseline(), bytes), b'0', b'9')
}

/// Returns a bit for each byte that is neither an ASCII letter nor a digit.
#[inline(always)]
pub fn non_alphanumerics(bytes: [u8; 16]) -> u32 {
    // Setting bit 5 turns a capital into its small letter.
    let letters = within(u8x16::load_array(baseline(), bytes) | 0x20, b'a', b'z');
    0xFFFF ^ (digits(bytes) | letters)
}
