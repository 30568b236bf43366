//! Rounds a number's decimal digits, halves away from zero, as Java does. Rust rounds the double,
//! halves to even, which gives `0.12` for 0.125 and `1.00` for 1.005.

use std::fmt::Write;

use crate::column::Number;

/// The number `0.DIGITS` times ten to the power `point`. The methods that print it leave out the
/// sign.
#[derive(Clone)]
pub struct Decimal {
    pub is_negative: bool,
    /// The digits in ASCII, of which the first is not `0`. Zero has none.
    digits: Vec<u8>,
    point: i64,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        if Number::parse(text.as_bytes()).is_none() {
            return None;
        }
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let decimals = mantissa
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len());
        let digits: Vec<u8> = mantissa
            .bytes()
            .filter(u8::is_ascii_digit)
            .skip_while(|&digit| digit == b'0')
            .collect();
        let point =
            digits.len() as i64 - decimals as i64 + i64::from(exponent.parse::<i32>().ok()?);
        let is_zero = digits.is_empty();
        Some(Self {
            is_negative: text.starts_with('-') && !is_zero,
            digits,
            point: if is_zero { 1 } else { point },
        })
    }

    /// Drops the fraction.
    pub fn truncated(mut self) -> Self {
        self.digits.truncate(self.point.max(0) as usize);
        if self.digits.is_empty() {
            self.is_negative = false;
        }
        self
    }

    fn round(&mut self, kept_digits: i64) {
        let goes_up = self.digit(kept_digits) >= '5';
        self.digits.truncate(kept_digits.max(0) as usize);
        if goes_up {
            while self.digits.last() == Some(&b'9') {
                self.digits.pop();
            }
            match self.digits.last_mut() {
                Some(last) => *last += 1,
                None => {
                    self.digits.push(b'1');
                    self.point += 1;
                }
            }
        }
    }

    /// Returns a digit by its index, with zeros on either side of those that are stored.
    fn digit(&self, index: i64) -> char {
        usize::try_from(index)
            .ok()
            .and_then(|index| self.digits.get(index))
            .map_or('0', |&digit| digit.into())
    }

    /// Prints the digits with the point after the first `whole` of them.
    fn print(&self, whole: i64, decimals: usize) -> String {
        let mut text: String = ((whole - 1).min(0)..whole)
            .map(|index| self.digit(index))
            .collect();
        if decimals > 0 {
            text.push('.');
        }
        text.extend((whole..whole + decimals as i64).map(|index| self.digit(index)));
        text
    }

    pub fn fixed(mut self, decimals: usize) -> String {
        self.round(self.point + decimals as i64);
        self.print(self.point, decimals)
    }

    pub fn scientific(mut self, decimals: usize) -> String {
        self.round(1 + decimals as i64);
        let mut text = self.print(1, decimals);
        _ = write!(text, "e{:+03}", self.point - 1);
        text
    }

    /// Prints so many significant digits, with an exponent only if the number is small or large.
    pub fn general(mut self, significant: usize) -> String {
        self.round(significant as i64);
        match usize::try_from(significant as i64 - self.point) {
            Ok(decimals) if self.point > -4 => self.fixed(decimals),
            _ => self.scientific(significant - 1),
        }
    }
}
