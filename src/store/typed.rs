//! Values stored as integers, where they print back to the same bytes.

use std::sync::Arc;

use super::number::EXACT_LIMIT;
use super::{Numbers, Texts};

/// A value is held in up to this many `u32`, each kept in a lane of its own so that it packs well.
const MAX_LANES: usize = 4;
const MAX_TEMPLATE: usize = 64;
const MAX_DECIMAL_DIGITS: usize = 18;

type Code = [u32; MAX_LANES];

#[derive(Debug)]
pub enum Form {
    /// Lanes: the digits' low and high halves, then twice the number of decimals, plus one for a minus sign.
    Decimal,
    Ipv4,
    /// Values of one length that differ only in digits: times, hex ids, UUIDs, `user-00042`.
    Template(Template),
}

#[derive(Debug)]
pub struct Template {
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
                let template = Template::learn(values.clone())?;
                let lanes = encode_all(values, template.lanes(), |value| template.encode_varying(value))?;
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

fn print_decimal([low, high, style, _]: Code, out: &mut Vec<u8>) {
    let mut text = [0; 2 * 32];
    let (mut digits, mut start) = (u64::from(high) << 32 | u64::from(low), 32);
    let point = 32 - (style >> 1) as usize;
    while digits != 0 || start >= point {
        if start == point && point < 32 {
            start -= 1;
            text[start] = b'.';
        }
        start -= 1;
        text[start] = b'0' + (digits % 10) as u8;
        digits /= 10;
    }
    if style & 1 == 1 {
        start -= 1;
        text[start] = b'-';
    }
    super::texts::append(out, &text, start..32);
}

/// The standard library's parser is as strict: it refuses leading zeros.
#[inline]
fn encode_ipv4(text: &[u8]) -> Option<Code> {
    let address: std::net::Ipv4Addr = str::from_utf8(text).ok()?.parse().ok()?;
    Some([address.to_bits(), 0, 0, 0])
}

fn print_ipv4(code: Code, out: &mut Vec<u8>) {
    let (mut text, mut len) = ([0; 32], 0);
    for octet in code[0].to_be_bytes() {
        let skipped = usize::from(octet < 100) + usize::from(octet < 10);
        let padded = u32::from_le_bytes([b'0' + octet / 100, b'0' + octet / 10 % 10, b'0' + octet % 10, b'.']);
        text[len..len + 4].copy_from_slice(&(padded >> (8 * skipped)).to_le_bytes());
        len += 4 - skipped;
    }
    super::texts::append(out, &text, 0..len - 1);
}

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
    fn learn<'a>(mut values: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let first = values.next().filter(|first| first.len() <= MAX_TEMPLATE)?;
        let (mut differences, mut highest) = ([0; MAX_TEMPLATE], first.to_vec());
        for value in values {
            if value.len() != first.len() {
                return None;
            }
            for (((difference, highest), &byte), &model) in
                differences.iter_mut().zip(&mut highest).zip(value).zip(first)
            {
                *difference |= byte ^ model;
                *highest = byte.max(*highest);
            }
        }
        let varying: Box<[u8]> = (0..first.len() as u8).filter(|&at| differences[at as usize] != 0).collect();
        let hex = varying.iter().any(|&at| highest[at as usize] > b'9');
        let template = Self { text: first.into(), varying, hex };
        (1..=MAX_LANES).contains(&template.lanes()).then_some(template)
    }

    fn radix(&self) -> u32 {
        if self.hex { 16 } else { 10 }
    }

    /// The varying positions that each lane holds, the least significant first.
    fn groups(&self) -> std::slice::RChunks<'_, u8> {
        self.varying.rchunks(if self.hex { 8 } else { 9 })
    }

    fn lanes(&self) -> usize {
        self.groups().len()
    }

    /// `text` must have the template's length; its other positions are not looked at.
    #[inline]
    fn encode_varying(&self, text: &[u8]) -> Option<Code> {
        let (mut code, mut highest, radix) = ([0u32; MAX_LANES], 0, self.radix());
        for (lane, group) in code.iter_mut().zip(self.groups()) {
            for &at in group {
                let digit = u32::from(DIGIT_VALUES[text[at as usize] as usize]);
                highest = highest.max(digit);
                *lane = lane.wrapping_mul(radix).wrapping_add(digit);
            }
        }
        (highest < radix).then_some(code)
    }

    fn print(&self, code: Code, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend_from_slice(&self.text);
        let text = &mut out[start..];
        for (mut lane, group) in code.into_iter().zip(self.groups()) {
            for &at in group.iter().rev() {
                let digit;
                (lane, digit) = if self.hex { (lane / 16, lane % 16) } else { (lane / 10, lane % 10) };
                text[at as usize] = DIGITS[digit as usize];
            }
        }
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

    pub fn texts(&self) -> Texts {
        let mut texts = Texts::with_capacity(self.codes(), self.codes() * self.form.max_len());
        for code in 1..self.codes() {
            texts.push_with(|out| self.form.print(self.get(code), out));
        }
        texts
    }

    /// `None` where the numbers must be read from the text.
    pub fn numbers(&self) -> Option<Numbers> {
        let (Form::Decimal, [low, high, style]) = (&*self.form, &self.lanes[..]) else {
            return None;
        };
        let divisors: [f64; 64] = std::array::from_fn(|style| {
            10u64.saturating_pow(style as u32 >> 1) as f64 * if style & 1 == 1 { -1.0 } else { 1.0 }
        });
        // Both operands are exact, so the quotient is the double that parsing the text gives.
        let value = |((&low, &high), &style): ((&u32, &u32), &u32)| {
            (i64::from(high) << 32 | i64::from(low)) as f64 / divisors[style as usize % 64]
        };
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
