//! Values of one length that differ only in digits: times, hex ids, UUIDs, `user-00042`.

use super::{Code, MAX_LANES};
use crate::store::Texts;
use crate::store::bytes::head;

const MAX_TEMPLATE: usize = 64;
const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// The value of each digit in [`DIGITS`], and 0xFF for any other byte.
static DIGIT_VALUES: [u8; 256] = {
    let mut table = [0xFF; 256];
    let mut value = 0;
    while value < DIGITS.len() {
        table[DIGITS[value] as usize] = value as u8;
        value += 1;
    }
    table
};

#[derive(Debug, PartialEq)]
pub struct Template {
    /// With zeros where values differ, so that blocks of like values have equal templates.
    text: Box<[u8]>,
    /// The positions at which values differ.
    varying: Box<[u8]>,
    hex: bool,
}

impl Template {
    /// The template that holds all `values`, and their lanes.
    pub fn fit(values: &Texts) -> Option<(Self, Vec<Vec<u32>>)> {
        let mut template = Self::learn(values)?;
        let lanes = template.encode_all(values).or_else(|| {
            template.hex = true;
            template.encode_all(values)
        })?;
        Some((template, lanes))
    }

    /// A template for `values` in decimal digits, if they have one length.
    fn learn(values: &Texts) -> Option<Self> {
        let first = values
            .iter()
            .next()
            .filter(|first| first.len() <= MAX_TEMPLATE)?;
        values
            .iter()
            .all(|value| value.len() == first.len())
            .then_some(())?;
        let (mut text, mut varying) = (Box::<[u8]>::from(first), Vec::new());
        for start in (0..first.len()).step_by(16) {
            let (len, model) = (
                first.len() - start,
                head(&first[start..], first.len() - start),
            );
            let starts = (start..values.bytes().len()).step_by(first.len());
            let differences =
                starts.fold(0, |all, at| all | head(&values.bytes()[at..], len) ^ model);
            varying.extend(
                (start as u8..)
                    .zip(differences.to_le_bytes())
                    .filter(|(_, bits)| *bits != 0)
                    .map(|(at, _)| at),
            );
        }
        varying.iter().for_each(|&at| text[at as usize] = b'0');
        Some(Self {
            text,
            varying: varying.into(),
            hex: false,
        })
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    pub fn is_hex(&self) -> bool {
        self.hex
    }

    pub fn alphabet(&self) -> Vec<u8> {
        [&self.text, &DIGITS[..if self.hex { 16 } else { 10 }]].concat()
    }

    /// The varying positions that each lane holds, the least significant first.
    fn groups(&self) -> std::slice::RChunks<'_, u8> {
        self.varying.rchunks(if self.hex { 8 } else { 9 })
    }

    pub fn lanes(&self) -> usize {
        self.groups().len()
    }

    fn encode_all(&self, values: &Texts) -> Option<Vec<Vec<u32>>> {
        (1..=MAX_LANES).contains(&self.lanes()).then_some(())?;
        let lane = |group| {
            let mut lane = vec![0; values.codes() - 1];
            self.read_lane(group, values.bytes(), &mut lane)
                .map(|()| lane)
        };
        self.groups().map(lane).collect()
    }

    pub fn encode(&self, text: &[u8]) -> Option<Code> {
        let mut fixed = [0; MAX_TEMPLATE];
        fixed[..self.len()].copy_from_slice(Some(text).filter(|text| text.len() == self.len())?);
        self.varying
            .iter()
            .for_each(|&at| fixed[at as usize] = b'0');
        let mut code = Some([0; MAX_LANES]).filter(|_| fixed[..self.len()] == *self.text)?;
        code.chunks_mut(1)
            .zip(self.groups())
            .try_for_each(|(lane, group)| self.read_lane(group, text, lane))?;
        Some(code)
    }

    /// Reads the positions of `group` in each of `values`, which lie end to end.
    fn read_lane(&self, group: &[u8], values: &[u8], lane: &mut [u32]) -> Option<()> {
        let mut values = lane.iter_mut().zip(values.chunks_exact(self.len()));
        match (self.hex, as_word(group)) {
            (true, Some(at)) => values.try_for_each(|(out, text)| {
                read_hex_word(*text[at..].first_chunk()?).map(|it| *out = it)
            }),
            (true, None) => values
                .try_for_each(|(out, text)| read_digits::<16>(text, group).map(|it| *out = it)),
            (false, _) => values
                .try_for_each(|(out, text)| read_digits::<10>(text, group).map(|it| *out = it)),
        }
    }

    #[inline]
    pub fn print(&self, code: Code, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.text);
        for (lane, group) in code.into_iter().zip(self.groups()) {
            match (self.hex, as_word(group)) {
                (true, Some(at)) => {
                    out[start + at..start + at + 8].copy_from_slice(&hex_word(lane))
                }
                (true, None) => write_digits::<16>(lane, &mut out[start..], group),
                (false, _) => write_digits::<10>(lane, &mut out[start..], group),
            }
        }
    }
}

/// Where `positions` start, if they are eight in a row, which can be worked on as one integer.
#[inline]
fn as_word(positions: &[u8]) -> Option<usize> {
    matches!(*positions, [first, _, _, _, _, _, _, last] if last - first == 7)
        .then(|| positions[0].into())
}

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

#[inline]
fn read_hex_word(text: [u8; 8]) -> Option<u32> {
    // A letter has bit 6 set, and its low bits are nine short of its value.
    let word = u64::from_be_bytes(text);
    let digits = ((word & (15 * EACH_BYTE)) + 9 * (word >> 6 & EACH_BYTE)) & (15 * EACH_BYTE);
    let pairs = (digits | digits >> 4) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs | pairs >> 8) & 0x0000_FFFF_0000_FFFF;
    (spell(digits) == text).then_some((fours | fours >> 16) as u32)
}

#[inline]
fn hex_word(number: u32) -> [u8; 8] {
    let fours = (u64::from(number) | u64::from(number) << 16) & 0x0000_FFFF_0000_FFFF;
    let pairs = (fours | fours << 8) & 0x00FF_00FF_00FF_00FF;
    spell((pairs | pairs << 4) & (15 * EACH_BYTE))
}

/// Each byte, from 0 to 15, as its digit.
#[inline]
fn spell(digits: u64) -> [u8; 8] {
    let letters = (digits + 6 * EACH_BYTE) >> 4 & EACH_BYTE;
    (digits + u64::from(b'0') * EACH_BYTE + u64::from(b'a' - b'9' - 1) * letters).to_be_bytes()
}

#[inline]
fn read_digits<const RADIX: u32>(text: &[u8], positions: &[u8]) -> Option<u32> {
    let (mut number, mut highest) = (0u32, 0);
    for &at in positions {
        let digit = u32::from(DIGIT_VALUES[text[at as usize] as usize]);
        (number, highest) = (
            number.wrapping_mul(RADIX).wrapping_add(digit),
            highest.max(digit),
        );
    }
    (highest < RADIX).then_some(number)
}

#[inline]
fn write_digits<const RADIX: u32>(mut number: u32, text: &mut [u8], positions: &[u8]) {
    for &at in positions.iter().rev() {
        text[at as usize] = DIGITS[(number % RADIX) as usize];
        number /= RADIX;
    }
}
