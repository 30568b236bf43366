//! IPv4 addresses without zeros in front.

use super::{Code, write_in_place};

#[inline]
pub fn encode(text: &[u8]) -> Option<Code> {
    let (mut address, mut rest) = (0, text);
    for index in 0..4 {
        let digit = |byte: u8| u32::from(byte - b'0');
        let octet;
        (octet, rest) = match *rest {
            [a @ b'1'..=b'2', b @ b'0'..=b'9', c @ b'0'..=b'9', ref rest @ ..] => {
                (digit(a) * 100 + digit(b) * 10 + digit(c), rest)
            }
            [a @ b'1'..=b'9', b @ b'0'..=b'9', ref rest @ ..] => (digit(a) * 10 + digit(b), rest),
            [a @ b'0'..=b'9', ref rest @ ..] => (digit(a), rest),
            _ => return None,
        };
        address = address << 8 | u32::from(u8::try_from(octet).ok()?);
        rest = if index < 3 { rest.strip_prefix(b".")? } else { rest };
    }
    rest.is_empty().then_some([address, 0, 0, 0])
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
        let padded = u32::from_le_bytes([b'0' + octet / 100, b'0' + octet / 10 % 10, b'0' + octet % 10, b'.']);
        table[index] = ((padded >> (8 * skipped)).to_le_bytes(), 4 - skipped);
        index += 1;
    }
    table
};
