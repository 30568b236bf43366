//! IPv4 addresses without zeros in front.

use super::{Code, write_in_place};
use crate::store::bytes::{digits, equal_to, head};

/// Reads the first `len` bytes, with no branch on how long an octet is.
#[inline(always)]
pub fn encode(text: &[u8], len: usize) -> Option<Code> {
    let bytes = head(text, Some(len).filter(|&len| len < 16)?).to_le_bytes();
    let mut ends = equal_to(bytes, b'.') | 1 << len;
    let mut is_sound = digits(bytes) | ends == (2 << len) - 1;
    let (mut address, mut start, mut padded) = (0, 0, [0; 24]);
    padded[..16].copy_from_slice(&bytes);
    for _ in 0..4 {
        let end = (ends | 1 << 16).trailing_zeros();
        let count = end.wrapping_sub(start).min(4);
        let word = u32::from_le_bytes(*padded[start as usize..].first_chunk()?);
        let [_, hundreds, tens, ones] = (word.wrapping_shl(32 - 8 * count) & 0x0F0F_0F0F)
            .to_le_bytes()
            .map(u32::from);
        let octet = hundreds * 100 + tens * 10 + ones;
        is_sound &= (octet >= [256, 0, 10, 100, 256][count as usize]) & (octet < 256) & (ends != 0);
        (address, start, ends) = (address << 8 | octet, end + 1, ends & ends.wrapping_sub(1));
    }
    (is_sound && ends == 0).then_some([address, 0, 0, 0])
}

#[inline]
pub fn print(code: Code, out: &mut Vec<u8>) {
    write_in_place(out, |text| {
        let mut len = 0;
        for octet in code[0].to_be_bytes() {
            let (digits, count) = OCTETS[octet as usize];
            text[len..len + 4].copy_from_slice(&digits);
            len += count as usize;
        }
        len - 1
    });
}

/// Each octet's digits and a dot, and their length.
static OCTETS: [([u8; 4], u8); 256] = {
    let mut table = [([0; 4], 0); 256];
    let mut index = 0;
    while index < 256 {
        let octet = index as u8;
        let skipped = (octet < 100) as u8 + (octet < 10) as u8;
        let padded = u32::from_le_bytes([
            b'0' + octet / 100,
            b'0' + octet / 10 % 10,
            b'0' + octet % 10,
            b'.',
        ]);
        table[index] = ((padded >> (8 * skipped)).to_le_bytes(), 4 - skipped);
        index += 1;
    }
    table
};
