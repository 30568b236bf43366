//! Integers and decimals without an exponent or needless zeros in front.

use super::{Code, write_in_place};
use crate::store::bytes::{digits, equal_to, head};
use crate::store::number::EXACT_LIMIT;
use crate::store::{Numbers, simd};

pub const MAX_UNSIGNED_LEN: usize = 16;

/// Reads the first `len` bytes, all at once: a loop over them would mispredict their number.
#[inline(always)]
pub fn encode(text: &[u8], len: usize) -> Option<Code> {
    let sign = usize::from(len > 0 && text[0] == b'-');
    let len = Some(len - sign).filter(|len| (1..=MAX_UNSIGNED_LEN).contains(len))?;
    let bytes = head(&text[sign..], len);
    let point = equal_to(bytes.to_le_bytes(), b'.');
    let whole_len = (point | 1 << len).trailing_zeros() as usize;
    let is_plain = (digits(bytes.to_le_bytes()) | point & point.wrapping_neg()) == (1 << len) - 1;
    if !(is_plain
        & (whole_len > 0)
        & (whole_len + 1 != len)
        & ((whole_len == 1) | (bytes as u8 != b'0')))
    {
        return None;
    }
    let (count, whole) = (len - usize::from(point != 0), head(&[0xFF; 16], whole_len));
    let padded = (bytes & whole | bytes >> 8 & !whole) << (8 * (16 - count));
    let value = eight_digits(padded as u64) * 100_000_000 + eight_digits((padded >> 64) as u64);
    (value < EXACT_LIMIT as u64).then_some([
        value as u32,
        (value >> 32) as u32,
        ((count - whole_len) << 1 | sign) as u32,
        0,
    ])
}

/// Each product joins neighbours: digits into pairs, then fours, then all.
#[inline(always)]
fn eight_digits(text: u64) -> u64 {
    let pairs = (text & 0x0F0F_0F0F_0F0F_0F0F).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00FF_00FF_00FF_00FF).wrapping_mul(100 << 16 | 1) >> 16;
    (fours & 0x0000_FFFF_0000_FFFF).wrapping_mul(10_000 << 32 | 1) >> 32
}

#[inline]
pub fn print([low, high, style, _]: Code, out: &mut Vec<u8>) {
    let (mut digits, decimals, sign) = (
        u64::from(high) << 32 | u64::from(low),
        (style >> 1) as usize,
        (style & 1) as usize,
    );
    let count = ((digits | 1).ilog10() as usize).max(decimals) + 1;
    write_in_place(out, |text| {
        let (point, len) = (
            sign + count - decimals,
            sign + count + usize::from(decimals > 0),
        );
        (text[0], text[point]) = (b'-', b'.');
        for at in (sign..sign + count).rev() {
            text[at + usize::from(at >= point)] = b'0' + (digits % 10) as u8;
            digits /= 10;
        }
        len
    });
}

/// What to divide the digits by, for up to seven decimals. A table would not be vectorised.
#[inline(always)]
fn small_divisor(style: u32) -> i32 {
    let factor = |bit: u32, factor: i32| if style & bit == 0 { 1 } else { factor };
    factor(1, -1) * factor(2, 10) * factor(4, 100) * factor(8, 10_000)
}

/// The lanes' values. Both operands of each division are exact, so it gives the double that parsing
/// the text does.
pub fn numbers(low: &[u32], high: &[u32], style: &[u32]) -> Numbers {
    let (mut values, all_bits) = (vec![f64::NAN], |lane| {
        simd::fold(lane, 0, |all, value: u32| all | value)
    });
    let styles = all_bits(style);
    if all_bits(high) != 0 || all_bits(low) >> 31 != 0 || styles >= 16 {
        values.extend(low.iter().enumerate().map(|(index, &low)| {
            let [high, style] = [high, style].map(|lane| lane.get(index).copied().unwrap_or(0));
            let divisor =
                i64::from(small_divisor(style)) * if style < 16 { 1 } else { 100_000_000 };
            (i64::from(high) << 32 | i64::from(low)) as f64 / divisor as f64
        }));
        return Numbers::from_doubles(values);
    }
    simd::extend(&mut values, low, |low| f64::from(low as i32));
    if styles != 0 {
        simd::update(&mut values[1..], style, |value, style| {
            *value /= f64::from(small_divisor(style))
        });
    }
    Numbers::from_doubles(values)
}
