//! Values stored as integers, where they print back to the same bytes.

mod decimal;
mod ipv4;
mod template;

use std::sync::Arc;

use self::template::Template;
use super::{Numbers, Texts};

/// A value is held in up to this many `u32`, each kept in a lane of its own so that it packs well.
const MAX_LANES: usize = 4;

type Code = [u32; MAX_LANES];

#[derive(Debug, PartialEq)]
pub enum Form {
    /// Lanes: the digits' low and high halves, then twice the number of decimals, plus one for a minus sign.
    Decimal,
    Ipv4,
    Template(Template),
}

impl Form {
    /// The first form that holds all `values`, and their lanes.
    pub fn fit<'a>(values: impl ExactSizeIterator<Item = &'a [u8]> + Clone) -> Option<(Self, Vec<Vec<u32>>)> {
        Self::Decimal
            .with_lanes(values.clone(), decimal::encode)
            .or_else(|| Self::Ipv4.with_lanes(values.clone(), ipv4::encode))
            .or_else(|| Template::fit(values).map(|(template, lanes)| (Self::Template(template), lanes)))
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
            Self::Decimal => decimal::encode(text)?,
            Self::Ipv4 => ipv4::encode(text)?,
            Self::Template(template) if text.len() == template.len() => template.encode_varying(text)?,
            Self::Template(_) => return None,
        };
        let mut printed = Vec::new();
        self.print(code, &mut printed);
        (printed == text).then_some(code)
    }

    #[inline]
    fn print(&self, code: Code, out: &mut Vec<u8>) {
        match self {
            Self::Decimal => decimal::print(code, out),
            Self::Ipv4 => ipv4::print(code, out),
            Self::Template(template) => template.print(code, out),
        }
    }

    pub fn max_len(&self) -> usize {
        match self {
            Self::Decimal => decimal::MAX_DIGITS + 2,
            Self::Ipv4 => "255.255.255.255".len(),
            Self::Template(template) => template.len(),
        }
    }

    /// Every byte that a value may hold.
    pub fn alphabet(&self) -> Vec<u8> {
        match self {
            Self::Decimal => b"0123456789.-".to_vec(),
            Self::Ipv4 => b"0123456789.".to_vec(),
            Self::Template(template) => template.alphabet(),
        }
    }

    pub fn is_hex_id(&self) -> bool {
        matches!(self, Self::Template(template) if template.is_hex())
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
            Form::Decimal => values.for_each(|code| _ = texts.push_with(|out| decimal::print(code, out))),
            Form::Ipv4 => values.for_each(|code| _ = texts.push_with(|out| ipv4::print(code, out))),
            Form::Template(template) => values.for_each(|code| _ = texts.push_with(|out| template.print(code, out))),
        }
        texts
    }

    /// `None` where the numbers must be read from the text.
    pub fn numbers(&self) -> Option<Numbers> {
        let (Form::Decimal, [low, high, style]) = (&*self.form, &self.lanes[..]) else {
            return None;
        };
        Some(decimal::numbers(low, high, style))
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
