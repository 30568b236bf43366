//! Values stored as integers, where they print back to the same bytes.

mod decimal;
mod ipv4;
mod template;

use std::sync::Arc;

use self::template::Template;
use super::{Numbers, Texts, simd};

/// A value is held in up to this many `u32`, each kept in a lane of its own so that it packs well.
const MAX_LANES: usize = 4;

type Code = [u32; MAX_LANES];

#[derive(Debug, PartialEq)]
pub enum Form {
    /// Lanes: the digits' low and high halves, then twice the number of decimals, plus one for a
    /// minus sign.
    Decimal,
    Ipv4,
    Template(Template),
}

impl Form {
    /// The first form that holds all `values`, and their lanes.
    pub fn fit(values: &Texts) -> Option<(Self, Vec<Vec<u32>>)> {
        let decimals = || Some((Self::Decimal, encode_all::<3>(values, decimal::encode)?));
        let addresses = || Some((Self::Ipv4, encode_all::<1>(values, ipv4::encode)?));
        let templated =
            || Template::fit(values).map(|(template, lanes)| (Self::Template(template), lanes));
        decimals().or_else(addresses).or_else(templated)
    }

    /// `None` where no value of this form is spelt so.
    pub fn encode(&self, text: &[u8]) -> Option<Code> {
        match self {
            Self::Decimal => decimal::encode(text, text.len()),
            Self::Ipv4 => ipv4::encode(text, text.len()),
            Self::Template(template) => template.encode(text),
        }
    }

    /// Whether a value fits a *key*: one integer that tells it from every other of its form.
    fn has_keys(&self) -> bool {
        !matches!(self, Self::Template(template) if template.lanes() > 2)
    }

    /// For a form that has keys.
    pub fn key_of(&self, text: &[u8]) -> Option<u64> {
        self.encode(text)
            .map(|[low, high, style, _]| key(low, high, style))
    }

    pub fn max_len(&self) -> usize {
        match self {
            Self::Decimal => decimal::MAX_UNSIGNED_LEN + 1,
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

fn encode_all<const LANES: usize>(
    values: &Texts,
    encode: impl Fn(&[u8], usize) -> Option<Code>,
) -> Option<Vec<Vec<u32>>> {
    let mut lanes: [Vec<u32>; LANES] = std::array::from_fn(|_| vec![0; values.codes() - 1]);
    for (index, (text, len)) in values.open_ended().enumerate() {
        lanes
            .iter_mut()
            .zip(encode(text, len)?)
            .for_each(|(lane, part)| lane[index] = part);
    }
    Some(lanes.into())
}

/// A decimal's digits take 53 bits, which leaves room for its style.
const STYLE_SHIFT: u32 = 56;

#[inline(always)]
fn key(low: u32, high: u32, style: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32 | u64::from(style) << STYLE_SHIFT
}

/// Lets `write` fill the start of some room at the end of `out`, and keeps as many bytes as it
/// says. Writing in place avoids reading small stores back as one wide load, which stalls.
#[inline]
fn write_in_place(out: &mut Vec<u8>, write: impl FnOnce(&mut [u8]) -> usize) {
    const ROOM: usize = 24;
    let start = out.len();
    out.extend_from_slice(&[0; ROOM]);
    let len = write(&mut out[start..start + ROOM]);
    out.truncate(start + len);
}

/// Unpacked values of one form. Code `n` is item `n - 1` of each lane.
#[derive(Debug)]
pub struct Typed {
    pub form: Arc<Form>,
    /// Past the first, a lane of zeros may be empty or missing.
    pub lanes: Vec<Vec<u32>>,
}

impl Typed {
    pub fn from_keys(form: &Arc<Form>, keys: &[u64]) -> Self {
        let style_bits = if **form == Form::Decimal {
            u64::MAX << STYLE_SHIFT
        } else {
            0
        };
        let lane = |bits: u64, shift: u32| match simd::any(keys, move |key| key & bits != 0) {
            false if shift > 0 => Vec::new(),
            _ => simd::map(keys, move |key| ((key & bits) >> shift) as u32),
        };
        let low = u64::from(u32::MAX);
        Self {
            form: form.clone(),
            lanes: vec![
                lane(low, 0),
                lane(!low & !style_bits, 32),
                lane(style_bits, STYLE_SHIFT),
            ],
        }
    }

    pub fn len(&self) -> usize {
        self.lanes[0].len()
    }

    fn lane(&self, lane: usize) -> &[u32] {
        self.lanes.get(lane).map_or(&[], |lane| lane)
    }

    pub fn keys(&self) -> Option<Vec<u64>> {
        self.form.has_keys().then_some(())?;
        let mut keys = simd::map(self.lane(0), |low| key(low, 0, 0));
        simd::update(&mut keys, self.lane(1), |all, high| *all |= key(0, high, 0));
        simd::update(&mut keys, self.lane(2), |all, style| {
            *all |= key(0, 0, style)
        });
        Some(keys)
    }

    pub fn pick(&self, codes: &[u32]) -> Self {
        let pick = |lane: &Vec<u32>| match lane.is_empty() {
            true => Vec::new(),
            false => codes.iter().map(|&code| lane[code as usize - 1]).collect(),
        };
        Self {
            form: self.form.clone(),
            lanes: self.lanes.iter().map(pick).collect(),
        }
    }

    pub fn texts(&self) -> Texts {
        let mut texts = Texts::with_capacity(self.len(), (self.len() + 3) * self.form.max_len());
        let lanes: [&[u32]; MAX_LANES] = std::array::from_fn(|lane| self.lane(lane));
        let values =
            (0..self.len()).map(|index| lanes.map(|lane| lane.get(index).copied().unwrap_or(0)));
        // The form is matched once, so that each loop is compiled for one form.
        match &*self.form {
            Form::Decimal => {
                values.for_each(|code| _ = texts.push_with(|out| decimal::print(code, out)))
            }
            Form::Ipv4 => values.for_each(|code| _ = texts.push_with(|out| ipv4::print(code, out))),
            Form::Template(template) => {
                values.for_each(|code| _ = texts.push_with(|out| template.print(code, out)))
            }
        }
        texts
    }

    /// `None` where the numbers must be read from the text.
    pub fn numbers(&self) -> Option<Numbers> {
        (*self.form == Form::Decimal)
            .then(|| decimal::numbers(self.lane(0), self.lane(1), self.lane(2)))
    }

    /// By code, whether the value is spelt `text`.
    pub fn equal_to(&self, text: &[u8]) -> Vec<bool> {
        let is_possible =
            |code: &Code| (0..MAX_LANES).all(|lane| code[lane] == 0 || !self.lane(lane).is_empty());
        let wanted = self.form.encode(text).filter(is_possible);
        let mut equal = vec![wanted.is_some(); self.len() + 1];
        for (lane, wanted) in self.lanes.iter().zip(wanted.into_iter().flatten()) {
            simd::update(&mut equal[1..], lane, move |equal, value| {
                *equal &= value == wanted
            });
        }
        equal[0] = false;
        equal
    }

    pub fn heap_size(&self) -> usize {
        self.lanes.iter().map(|lane| size_of_val(&lane[..])).sum()
    }
}
