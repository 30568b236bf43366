//! Integers and decimals without an exponent or needless zeros in front.

use super::{Code, write_in_place};
use crate::store::Numbers;
use crate::store::number::EXACT_LIMIT;

pub const MAX_DIGITS: usize = 18;

#[inline]
pub fn encode(text: &[u8]) -> Option<Code> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.len() > MAX_DIGITS {
        return None;
    }
    let (mut digits, mut point) = (0u64, None);
    for (at, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + u64::from(byte - b'0'),
            b'.' if point.is_none() && at + 1 < unsigned.len() => point = Some(at),
            _ => return None,
        }
    }
    let whole_len = point.unwrap_or(unsigned.len());
    let canonical = whole_len == 1 || whole_len > 1 && unsigned[0] != b'0';
    let decimals = point.map_or(0, |point| unsigned.len() - point - 1) as u32;
    let negative = u32::from(unsigned.len() < text.len());
    (canonical && digits < EXACT_LIMIT as u64).then_some([
        digits as u32,
        (digits >> 32) as u32,
        decimals << 1 | negative,
        0,
    ])
}

#[inline]
pub fn print([low, high, style, _]: Code, out: &mut Vec<u8>) {
    let (mut digits, decimals, sign) =
        (u64::from(high) << 32 | u64::from(low), (style >> 1) as usize, (style & 1) as usize);
    let count = ((digits | 1).ilog10() as usize).max(decimals) + 1;
    write_in_place(out, |text| {
        let (point, len) = (sign + count - decimals, sign + count + usize::from(decimals > 0));
        (text[0], text[point]) = (b'-', b'.');
        for at in (sign..sign + count).rev() {
            text[at + usize::from(at >= point)] = b'0' + (digits % 10) as u8;
            digits /= 10;
        }
        len
    });
}

/// By a decimal's last lane: what to divide its digits by.
static DIVISORS: [f64; 64] = {
    let mut table = [0.0; 64];
    let mut style = 0;
    while style < table.len() {
        table[style] = 10u64.saturating_pow(style as u32 >> 1) as f64 * if style & 1 == 1 { -1.0 } else { 1.0 };
        style += 1;
    }
    table
};

/// The lanes' values. The first item of each stands in for code 0.
pub fn numbers(low: &[u32], high: &[u32], style: &[u32]) -> Numbers {
    let is_zero = |lane: &[u32]| lane.iter().fold(0, |all, value| all | value) == 0;
    if is_zero(high) && is_zero(style) {
        return Numbers::from_doubles(low.iter().map(|&whole| whole.into()).collect());
    }
    if low.iter().zip(high).fold(0, |all, (low, high)| all | low >> 31 | high) == 0 {
        // Apart from the lookup, the conversion and the division are vectorised.
        let mut values: Vec<f64> = style.iter().map(|&style| DIVISORS[style as usize % 64]).collect();
        values.iter_mut().zip(low).for_each(|(value, &low)| *value = f64::from(low as i32) / *value);
        return Numbers::from_doubles(values);
    }
    // Both operands are exact, so the quotient is the double that parsing the text gives.
    let value = |((&low, &high), &style): ((&u32, &u32), &u32)| {
        (i64::from(high) << 32 | i64::from(low)) as f64 / DIVISORS[style as usize % 64]
    };
    Numbers::from_doubles(low.iter().zip(high).zip(style).map(value).collect())
}
