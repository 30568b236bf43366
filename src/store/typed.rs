//! Values stored as integers, where they print back to the same bytes.

use std::sync::Arc;

use super::number::EXACT_LIMIT;
use super::{Numbers, Texts};

/// A value is held in up to this many `u32`, each kept in a lane of its own so that it packs well.
const MAX_LANES: usize = 4;
const MAX_TEMPLATE: usize = 64;
const MAX_DECIMAL_DIGITS: usize = 18;

type Code = [u32; MAX_LANES];

#[derive(Debug, PartialEq)]
pub enum Form {
    /// Lanes: the digits' low and high halves, then twice the number of decimals, plus one for a minus sign.
    Decimal,
    Ipv4,
    /// Values of one length that differ only in digits: times, hex ids, UUIDs, `user-00042`.
    Template(Template),
}

#[derive(Debug, PartialEq)]
pub struct Template {
    /// With zeros where values differ, so that blocks of like values have equal templates.
    text: Box<[u8]>,
    /// The positions at which values differ.
    varying: Box<[u8]>,
    hex: bool,
}

impl Form {
    /// The first form that holds all `values`, and their lanes.
    pub fn fit<'a>(values: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> Option<(Self, Vec<Vec<u32>>)> {
        Self::Decimal
            .with_lanes(values.clone(), encode_decimal)
            .or_else(|| Self::Ipv4.with_lanes(values.clone(), encode_ipv4))
            .or_else(|| {
                let mut template = Template::learn(values.clone())?;
                let lanes = template.encode_all(values.clone()).or_else(|| {
                    template.hex = true;
                    template.encode_all(values)
                })?;
                Some((Self::Template(template), lanes))
            })
    }

    fn with_lanes<'a>(
        self,
        values: impl ExactSizeIterator<Item = &'a [u8]>,
        encode: impl Fn(&[u8]) -> Option<Code>,
    ) -> Option<(Self, Vec<Vec<u32>>)> {
        let lanes = encode_all(values, if matches!(self, Self::Decimal) { 3 } else { 1 }, encode)?;
        Some((self, lanes))
    }

    /// `None` where no value of this form is spelt so.
    pub fn encode(&self, text: &[u8]) -> Option<Code> {
        let code = match self {
            Self::Decimal => encode_decimal(text)?,
            Self::Ipv4 => encode_ipv4(text)?,
            Self::Template(template) if text.len() == template.text.len() => template.encode_varying(text)?,
            Self::Template(_) => return None,
        };
        let mut printed = Vec::new();
        self.print(code, &mut printed);
        (printed == text).then_some(code)
    }

    #[inline]
    fn print(&self, code: Code, out: &mut Vec<u8>) {
        match self {
            Self::Decimal => print_decimal(code, out),
            Self::Ipv4 => print_ipv4(code, out),
            Self::Template(template) => template.print(code, out),
        }
    }

    pub fn max_len(&self) -> usize {
        match self {
            Self::Decimal => MAX_DECIMAL_DIGITS + 2,
            Self::Ipv4 => "255.255.255.255".len(),
            Self::Template(template) => template.text.len(),
        }
    }

    /// Every byte that a value may hold.
    pub fn alphabet(&self) -> Vec<u8> {
        match self {
            Self::Decimal => b"0123456789.-".to_vec(),
            Self::Ipv4 => b"0123456789.".to_vec(),
            Self::Template(template) => [&template.text, &DIGITS[..template.radix() as usize]].concat(),
        }
    }

    pub fn is_hex_id(&self) -> bool {
        matches!(self, Self::Template(template) if template.hex)
    }
}

fn encode_all<'a>(
    values: impl ExactSizeIterator<Item = &'a [u8]>,
    lanes: usize,
    encode: impl Fn(&[u8]) -> Option<Code>,
) -> Option<Vec<Vec<u32>>> {
    let mut codes = Vec::with_capacity(values.len());
    for value in values {
        codes.push(encode(value)?);
    }
    Some((0..lanes).map(|lane| codes.iter().map(|code| code[lane]).collect()).collect())
}

#[inline]
fn encode_decimal(text: &[u8]) -> Option<Code> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    if unsigned.len() > MAX_DECIMAL_DIGITS {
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

/// Lets `write` fill the start of some room at the end of `out`, and keeps as many bytes as it says. Writing in place
/// avoids reading small stores back as one wide load, which stalls.
#[inline]
fn write_in_place(out: &mut Vec<u8>, write: impl FnOnce(&mut [u8]) -> usize) {
    const ROOM: usize = 24;
    let start = out.len();
    out.extend_from_slice(&[0; ROOM]);
    let len = write(&mut out[start..start + ROOM]);
    out.truncate(start + len);
}

#[inline]
fn print_decimal([low, high, style, _]: Code, out: &mut Vec<u8>) {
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

#[inline]
fn encode_ipv4(text: &[u8]) -> Option<Code> {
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
fn print_ipv4(code: Code, out: &mut Vec<u8>) {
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

impl Template {
    /// A template for `values` in decimal digits, if they have one length.
    fn learn<'a>(mut values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let first = values.next().filter(|first| first.len() <= MAX_TEMPLATE)?;
        let word = |text: &[u8], at: usize| match text[at..].first_chunk() {
            Some(word) => u64::from_le_bytes(*word),
            None => text[at..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        // Each word's start, its bytes in the first value, and the bits that differ. The last may overlap another.
        let starts = (0..first.len()).step_by(8).map(|at| at.min(first.len().saturating_sub(8)));
        let mut words: Vec<(usize, u64, u64)> = starts.map(|at| (at, word(first, at), 0)).collect();
        for value in values {
            if value.len() != first.len() {
                return None;
            }
            words.iter_mut().for_each(|(at, model, differences)| *differences |= word(value, *at) ^ *model);
        }
        let varies = |at: &u8| {
            let (start, _, differences) = words[*at as usize / 8];
            differences.to_le_bytes()[*at as usize - start] != 0
        };
        let (mut text, varying): (Box<[u8]>, Box<[u8]>) =
            (first.into(), (0..first.len() as u8).filter(varies).collect());
        varying.iter().for_each(|&at| text[at as usize] = b'0');
        Some(Self { text, varying, hex: false })
    }

    fn radix(&self) -> u32 {
        if self.hex { 16 } else { 10 }
    }

    /// The varying positions that each lane holds, the least significant first.
    fn groups(&self) -> std::slice::RChunks<'_, u8> {
        self.varying.rchunks(if self.hex { 8 } else { 9 })
    }

    fn encode_all<'a>(&self, values: impl ExactSizeIterator<Item = &'a [u8]>) -> Option<Vec<Vec<u32>>> {
        let lanes = Some(self.groups().len()).filter(|lanes| (1..=MAX_LANES).contains(lanes))?;
        encode_all(values, lanes, |value| self.encode_varying(value))
    }

    /// `text` must have the template's length; its other positions are not looked at.
    #[inline]
    fn encode_varying(&self, text: &[u8]) -> Option<Code> {
        let mut code = [0; MAX_LANES];
        for (lane, group) in code.iter_mut().zip(self.groups()) {
            *lane = if self.hex { read_digits::<16>(text, group) } else { read_digits::<10>(text, group) }?;
        }
        Some(code)
    }

    #[inline]
    fn print(&self, code: Code, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.text);
        for (lane, group) in code.into_iter().zip(self.groups()) {
            match self.hex {
                true => write_digits::<16>(lane, &mut out[start..], group),
                false => write_digits::<10>(lane, &mut out[start..], group),
            }
        }
    }
}

#[inline]
fn read_digits<const RADIX: u32>(text: &[u8], positions: &[u8]) -> Option<u32> {
    let (mut number, mut highest) = (0u32, 0);
    let mut read = |&at: &u8| {
        let digit = u32::from(DIGIT_VALUES[text[at as usize] as usize]);
        (number, highest) = (number.wrapping_mul(RADIX).wrapping_add(digit), highest.max(digit));
    };
    // Split so that the usual eight digits are read with no loop.
    let (eights, rest) = positions.as_chunks::<8>();
    eights.iter().for_each(|eight| eight.iter().for_each(&mut read));
    rest.iter().for_each(read);
    (highest < RADIX).then_some(number)
}

#[inline]
fn write_digits<const RADIX: u32>(mut number: u32, text: &mut [u8], positions: &[u8]) {
    for &at in positions.iter().rev() {
        text[at as usize] = DIGITS[(number % RADIX) as usize];
        number /= RADIX;
    }
}

/// Unpacked values of one form, addressed by code. Each lane's first item stands in for code 0.
#[derive(Debug)]
pub struct Typed {
    pub form: Arc<Form>,
    pub lanes: Vec<Vec<u32>>,
}

impl Typed {
    pub fn codes(&self) -> usize {
        self.lanes[0].len()
    }

    #[inline]
    fn get(&self, code: usize) -> Code {
        std::array::from_fn(|lane| self.lanes.get(lane).map_or(0, |lane| lane[code]))
    }

    /// Whether each value fits [`Self::key`].
    pub fn has_keys(&self) -> bool {
        self.lanes.len() <= 2 || *self.form == Form::Decimal
    }

    /// Tells the value from every other of its form.
    #[inline]
    pub fn key(&self, code: u32) -> u64 {
        // A decimal's digits take 53 bits.
        let [low, high, style, _] = self.get(code as usize).map(u64::from);
        low | high << 32 | style << 56
    }

    pub fn print(&self, code: u32, out: &mut Vec<u8>) {
        self.form.print(self.get(code as usize), out);
    }

    pub fn texts(&self) -> Texts {
        let mut texts = Texts::with_capacity(self.codes(), (self.codes() + 2) * self.form.max_len());
        // The form is matched once, so that each loop is compiled for one form.
        let values = (1..self.codes()).map(|code| self.get(code));
        match &*self.form {
            Form::Decimal => values.for_each(|code| _ = texts.push_with(|out| print_decimal(code, out))),
            Form::Ipv4 => values.for_each(|code| _ = texts.push_with(|out| print_ipv4(code, out))),
            Form::Template(template) => values.for_each(|code| _ = texts.push_with(|out| template.print(code, out))),
        }
        texts
    }

    /// `None` where the numbers must be read from the text.
    pub fn numbers(&self) -> Option<Numbers> {
        let (Form::Decimal, [low, high, style]) = (&*self.form, &self.lanes[..]) else {
            return None;
        };
        // Both operands are exact, so the quotient is the double that parsing the text gives.
        let value = |((&low, &high), &style): ((&u32, &u32), &u32)| {
            (i64::from(high) << 32 | i64::from(low)) as f64 / DIVISORS[style as usize % 64]
        };
        let is_zero = |lane: &[u32]| lane.iter().fold(0, |all, value| all | value) == 0;
        if is_zero(high) && is_zero(style) {
            return Some(Numbers::from_doubles(low.iter().map(|&whole| whole.into()).collect()));
        }
        if low.iter().zip(high).fold(0, |all, (low, high)| all | low >> 31 | high) == 0 {
            // Apart from the lookup, the conversion and the division are vectorised.
            let mut values: Vec<f64> = style.iter().map(|&style| DIVISORS[style as usize % 64]).collect();
            values.iter_mut().zip(low).for_each(|(value, &low)| *value = f64::from(low as i32) / *value);
            return Some(Numbers::from_doubles(values));
        }
        Some(Numbers::from_doubles(low.iter().zip(high).zip(style).map(value).collect()))
    }

    /// By code, whether the value is spelt `text`.
    pub fn equal_to(&self, text: &[u8]) -> Vec<bool> {
        let wanted = self.form.encode(text);
        let mut equal = vec![wanted.is_some(); self.codes()];
        for (lane, wanted) in self.lanes.iter().zip(wanted.unwrap_or_default()) {
            equal.iter_mut().zip(lane).for_each(|(equal, &value)| *equal &= value == wanted);
        }
        equal[0] = false;
        equal
    }

    pub fn heap_size(&self) -> usize {
        self.lanes.len() * self.codes() * size_of::<u32>()
    }
}
