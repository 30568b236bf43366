//! One `%...` of a template.

use std::iter::repeat_n;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::decimal::Decimal;
use crate::column::Number;
use crate::functions::time::format_time;

pub const MAX_WIDTH: usize = 10_000;
const DEFAULT_DECIMALS: usize = 6;
const MAX_FIXED_DECIMALS: usize = 9;

/// The field that a specifier formats.
#[derive(Clone, Copy)]
pub enum FieldChoice {
    Next,
    Previous,
    At(usize),
}

pub struct Specifier {
    pub field: FieldChoice,
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// Whether a negative number in hex or octal has 32 bits.
    is_32_bit: bool,
    /// The letter that ends the specifier, in lower case.
    conversion: char,
    is_upper: bool,
    /// The letter after a `t`, which picks a part of the time.
    time_letter: char,
}

/// Takes the number that starts `text`.
fn take_count(text: &mut &str) -> Option<usize> {
    let digits = take_while(text, |byte| byte.is_ascii_digit());
    if digits.is_empty() {
        return None;
    }
    Some(digits.parse().unwrap_or(usize::MAX))
}

fn take_while<'t>(text: &mut &'t str, is_taken: impl Fn(&u8) -> bool) -> &'t str {
    let (taken, rest) = text.split_at(text.bytes().take_while(is_taken).count());
    *text = rest;
    taken
}

/// Takes `expected` from the start of `text`, and returns whether it was there.
fn take(text: &mut &str, expected: char) -> bool {
    let Some(rest) = text.strip_prefix(expected) else {
        return false;
    };
    *text = rest;
    true
}

/// A number as text, in the two parts between which zeros may pad it.
struct NumberText {
    /// The sign, or the mark of the radix.
    prefix: &'static str,
    digits: String,
}

impl Specifier {
    /// Reads what follows a `%`, if it formats a field. Also returns the text after it.
    pub fn read(text: &str) -> Option<(Self, &str)> {
        let mut rest = text;
        let mut field = FieldChoice::Next;
        match take_count(&mut rest) {
            Some(number) if take(&mut rest, '$') => field = FieldChoice::At(number.checked_sub(1)?),
            // The digits were a flag or the width.
            _ => rest = text,
        }
        let flags = take_while(&mut rest, |byte| b"-0+ ,#<".contains(byte));
        if flags.contains('<') {
            field = FieldChoice::Previous;
        }
        let width = take_count(&mut rest).unwrap_or(0);
        let precision = take(&mut rest, '.').then(|| take_count(&mut rest).unwrap_or(0));
        let is_32_bit = take(&mut rest, 'h');
        let mut letters = rest.chars();
        let letter = letters
            .next()
            .filter(|&letter| "sSdifeEgGxXocCbBtT".contains(letter))?;
        let conversion = letter.to_ascii_lowercase();
        let time_letter = if conversion == 't' {
            letters
                .next()
                .filter(|&letter| format_time::is_known(letter))?
        } else {
            ' '
        };
        let specifier = Self {
            field,
            flags: flags.to_owned(),
            width,
            precision,
            is_32_bit,
            conversion,
            is_upper: letter.is_ascii_uppercase(),
            time_letter,
        };
        Some((specifier, letters.as_str()))
    }

    pub fn is_too_wide(&self) -> bool {
        self.width.max(self.precision.unwrap_or(0)) > MAX_WIDTH
    }

    pub fn write(&self, value: Option<&str>, zone: &TimeZone, out: &mut String) {
        let start = out.len();
        let written = value.and_then(|value| self.write_bare(value, zone, out));
        if written.is_none() {
            out.push_str("null");
        } else if self.is_upper {
            let upper = out.split_off(start).to_uppercase();
            out.push_str(&upper);
        }
        if self.width > 0 {
            let padding = " ".repeat(self.width.saturating_sub(out[start..].chars().count()));
            if self.flags.contains('-') {
                out.push_str(&padding);
            } else {
                out.insert_str(start, &padding);
            }
        }
    }

    /// Writes the value without its padding of spaces. Returns `None`, having written nothing, if
    /// it does not suit the conversion.
    fn write_bare(&self, value: &str, zone: &TimeZone, out: &mut String) -> Option<()> {
        match self.conversion {
            's' => match self.precision {
                Some(length) => out.extend(value.chars().take(length)),
                None => out.push_str(value),
            },
            'c' => out.extend(value.chars().next()),
            'b' => out.push_str(if value == "false" { "false" } else { "true" }),
            't' => {
                let millis = Number::parse(value.as_bytes()).to_i64()?;
                let time = Timestamp::from_millisecond(millis).ok()?;
                format_time::write(self.time_letter, &time.to_zoned_datetime(zone.clone()), out);
            }
            _ => {
                let NumberText { prefix, digits } = self.number(Decimal::parse(value)?)?;
                out.push_str(prefix);
                if self.flags.contains('0') && !self.flags.contains('-') {
                    let zeros = self.width.saturating_sub(prefix.len() + digits.len());
                    out.extend(repeat_n('0', zeros));
                }
                out.push_str(&digits);
            }
        }
        Some(())
    }

    /// Returns `None` for a number that does not fit the bits of a hex or octal conversion.
    fn number(&self, mut number: Decimal) -> Option<NumberText> {
        if !matches!(self.conversion, 'f' | 'e' | 'g') {
            number = number.truncated();
        }
        let prefix = self.sign(&number);
        let decimals = self.precision.unwrap_or(DEFAULT_DECIMALS);
        let mut digits = match self.conversion {
            'x' | 'o' => return self.hex_or_octal(number),
            'f' => number.fixed(decimals.min(MAX_FIXED_DECIMALS)),
            'e' => number.scientific(decimals),
            'g' => number.general(decimals.max(1)),
            _ => self.padded_to_precision(&number.fixed(0)),
        };
        if self.flags.contains(',') {
            digits = with_thousands(digits);
        }
        Some(NumberText { prefix, digits })
    }

    fn sign(&self, number: &Decimal) -> &'static str {
        if number.is_negative {
            "-"
        } else if self.flags.contains('+') {
            "+"
        } else if self.flags.contains(' ') {
            " "
        } else {
            ""
        }
    }

    /// Writes a negative number in two's complement.
    fn hex_or_octal(&self, number: Decimal) -> Option<NumberText> {
        let is_negative = number.is_negative;
        let mut bits: u128 = number.fixed(0).parse().ok()?;
        if is_negative {
            let modulus = if self.is_32_bit { 1 << 32 } else { 1 << 64 };
            if bits > modulus / 2 {
                return None;
            }
            bits = modulus - bits;
        }
        let is_hex = self.conversion == 'x';
        let digits = if is_hex {
            format!("{bits:x}")
        } else {
            format!("{bits:o}")
        };
        let radix_mark = if is_hex { "0x" } else { "0" };
        Some(NumberText {
            prefix: if self.flags.contains('#') {
                radix_mark
            } else {
                ""
            },
            digits: self.padded_to_precision(&digits),
        })
    }

    fn padded_to_precision(&self, digits: &str) -> String {
        let zeros = self.precision.unwrap_or(0).saturating_sub(digits.len());
        "0".repeat(zeros) + digits
    }
}

fn with_thousands(mut digits: String) -> String {
    let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
    for from_end in (3..whole).step_by(3) {
        digits.insert(whole - from_end, ',');
    }
    digits
}
