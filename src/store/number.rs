//! Values read as numbers.

use std::cmp::Ordering;
use std::fmt;
use std::io::Write;

use super::simd;

/// From here on a double no longer holds every whole number.
pub(super) const EXACT_LIMIT: f64 = (1u64 << 53) as f64;

/// A double, plus whatever it loses of a large 64-bit integer. [`Number::NONE`] is "not a number".
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Number {
    nearest: f64,
    rest: i16,
}

impl Number {
    pub const NONE: Self = Self {
        nearest: f64::NAN,
        rest: 0,
    };

    /// `nearest` is finite or NaN.
    #[inline]
    pub fn plain(nearest: f64) -> Self {
        Self { nearest, rest: 0 }
    }

    /// Reads an integer or a decimal, with or without an exponent.
    pub fn parse(text: &[u8]) -> Self {
        let numeric = |byte: &u8| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E');
        if !text.iter().all(numeric) {
            return Self::NONE;
        }
        let text = str::from_utf8(text).unwrap_or_default();
        text.parse::<i64>()
            .map(Self::from)
            .or_else(|_| text.parse::<f64>().map(Self::from))
            .unwrap_or(Self::NONE)
    }

    #[inline]
    pub fn is_none(self) -> bool {
        self.nearest.is_nan()
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        self.nearest
    }

    /// What must be added to [`Self::to_f64`] to give this number exactly.
    #[inline]
    pub fn rest(self) -> f64 {
        self.rest.into()
    }

    /// Whether arithmetic on the double alone can lose a whole unit.
    #[inline]
    pub fn is_large(self) -> bool {
        self.nearest.abs() >= EXACT_LIMIT
    }

    /// The value, if it is whole and fits.
    pub fn to_i64(self) -> Option<i64> {
        let whole = self.nearest as i64;
        if !self.is_large() {
            return (whole as f64 == self.nearest).then_some(whole);
        }
        (self.nearest as i128)
            .checked_add(self.rest.into())?
            .try_into()
            .ok()
    }

    /// The same as `<`, but with no branch to mispredict.
    #[inline]
    pub fn is_less(self, other: Self) -> bool {
        (self.nearest < other.nearest) | (self.nearest == other.nearest) & (self.rest < other.rest)
    }

    #[inline]
    pub fn is_at_most(self, other: Self) -> bool {
        (self.nearest < other.nearest) | (self.nearest == other.nearest) & (self.rest <= other.rest)
    }

    /// For numbers other than [`Self::NONE`].
    #[inline]
    pub fn compare(self, other: Self) -> Ordering {
        self.partial_cmp(&other).unwrap_or(Ordering::Equal)
    }

    pub fn print(self, out: &mut Vec<u8>) {
        match self.to_i64() {
            Some(whole) => out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes()),
            None => write!(out, "{}", self.nearest).expect("a vector takes any write"),
        }
    }
}

impl From<f64> for Number {
    /// Infinities are not numbers.
    #[inline]
    fn from(value: f64) -> Self {
        // Zero times anything but a finite number is NaN. A branch here is mispredicted on sparse
        // fields.
        Self {
            nearest: value + value * 0.0,
            rest: 0,
        }
    }
}

impl From<i64> for Number {
    #[inline]
    fn from(whole: i64) -> Self {
        let nearest = whole as f64;
        let rest = if nearest.abs() < EXACT_LIMIT {
            0
        } else {
            (i128::from(whole) - nearest as i128) as i16
        };
        Self { nearest, rest }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut text = Vec::new();
        self.print(&mut text);
        formatter.write_str(&String::from_utf8_lossy(&text))
    }
}

/// Numbers addressed by code, as in [`super::Texts`]. Code 0 is [`Number::NONE`].
#[derive(Clone, Debug)]
pub struct Numbers {
    nearest: Vec<f64>,
    /// Stops after the last number that has a rest, so is nearly always empty.
    rests: Vec<i16>,
}

impl Numbers {
    /// `values[0]` is overwritten. The others are finite or NaN.
    pub fn from_doubles(mut values: Vec<f64>) -> Self {
        values[0] = f64::NAN;
        Self {
            nearest: values,
            rests: Vec::new(),
        }
    }

    pub fn codes(&self) -> usize {
        self.nearest.len()
    }

    #[inline]
    pub fn get(&self, code: u32) -> Number {
        Number {
            nearest: self.nearest[code as usize],
            rest: self.rests.get(code as usize).copied().unwrap_or(0),
        }
    }

    /// By code, unless one is an integer that a double cannot hold. Loops over these are
    /// vectorised.
    pub fn doubles(&self) -> Option<&[f64]> {
        self.rests.is_empty().then_some(&self.nearest)
    }

    /// The smallest and the largest.
    pub(super) fn bounds(&self) -> (f64, f64) {
        // In this form the comparisons pass over NaN, and several are made at once.
        let (mut lows, mut highs) = ([f64::MAX; 8], [f64::MIN; 8]);
        for values in self.nearest.chunks(8) {
            for ((low, high), &value) in lows.iter_mut().zip(&mut highs).zip(values) {
                (*low, *high) = (
                    if value < *low { value } else { *low },
                    if value > *high { value } else { *high },
                );
            }
        }
        (
            lows.into_iter().fold(f64::MAX, f64::min),
            highs.into_iter().fold(f64::MIN, f64::max),
        )
    }

    pub fn has_large(&self) -> bool {
        simd::any(&self.nearest, |nearest| nearest.abs() >= EXACT_LIMIT)
    }

    /// What `each` makes of every number, by code.
    #[inline]
    pub fn map<T>(&self, each: impl Fn(Number) -> T + Copy) -> Vec<T> {
        match self.doubles() {
            Some(doubles) => simd::map(doubles, move |nearest| each(Number::plain(nearest))),
            None => (0..self.codes() as u32)
                .map(|code| each(self.get(code)))
                .collect(),
        }
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&self.nearest[..]) + size_of_val(&self.rests[..])
    }
}

impl FromIterator<Number> for Numbers {
    /// Gives the numbers codes from 1.
    #[inline]
    fn from_iter<I: IntoIterator<Item = Number>>(numbers: I) -> Self {
        let numbers = numbers.into_iter();
        let (mut nearest, mut rests) = (Vec::with_capacity(numbers.size_hint().0 + 1), Vec::new());
        nearest.push(f64::NAN);
        nearest.extend(numbers.enumerate().map(|(index, number)| {
            if number.rest != 0 {
                rests.resize(index + 1, 0);
                rests.push(number.rest);
            }
            number.nearest
        }));
        Self { nearest, rests }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_what_it_parsed_in_its_shortest_form() {
        for (text, expected) in [
            ("7.0", "7"),
            ("-0.50", "-0.5"),
            ("-0.0", "0"),
            ("1e3", "1000"),
            ("9007199254740993", "9007199254740993"),
            ("9223372036854775807", "9223372036854775807"),
            ("-9223372036854775808", "-9223372036854775808"),
            ("1e20", "100000000000000000000"),
        ] {
            assert_eq!(Number::parse(text.as_bytes()).to_string(), expected);
        }
    }

    #[test]
    fn refuses_what_is_not_a_number() {
        for text in [
            "", "-", ".", "1,000", " 1", "0x10", "NaN", "inf", "1e999", "1.2.3",
        ] {
            assert!(Number::parse(text.as_bytes()).is_none(), "{text}");
        }
    }

    #[test]
    fn tells_neighbouring_large_integers_apart() {
        assert!(Number::from(i64::MAX - 1) < Number::from(i64::MAX));
    }
}
