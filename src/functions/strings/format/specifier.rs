//! One `%...` of a template.

use std::iter::repeat_n;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::decimal::Decimal;
use crate::column::Number;
use crate::functions::time::letters;

pub const MAX_WIDTH: usize = 10_000;
const DEFAULT_DECIMALS: usize = 6;
const MAX_FIXED_DECIMALS: usize = 9;

#[derive(Clone, Copy)]
pub enum Argument {
    Next,
    Previous,
    At(usize),
}

pub struct Specifier {
    pub argument: Argument,
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// Whether a negative number in hex or octal has 32 bits.
    is_half: bool,
    /// In lower case.
    kind: char,
    is_upper: bool,
    /// After `t`, which part of the time.
    time_letter: char,
}

/// Takes the number that starts `text`.
fn take_count(text: &mut &str) -> Option<usize> {
    let digits;
    (digits, *text) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl Specifier {
    /// Reads what follows a `%`, if it formats a field. Also gives the text after it.
    pub fn read(text: &str) -> Option<(Self, &str)> {
        let mut after_index = text;
        let (mut argument, rest) =
            match take_count(&mut after_index).zip(after_index.strip_prefix('$')) {
                Some((number, rest)) => (Argument::At(number.checked_sub(1)?), rest),
                None => (Argument::Next, text),
            };
        let (flags, mut rest) = rest.split_at(
            rest.bytes()
                .take_while(|byte| b"-0+ ,#<".contains(byte))
                .count(),
        );
        if flags.contains('<') {
            argument = Argument::Previous;
        }
        let (width, mut precision) = (take_count(&mut rest).unwrap_or(0), None);
        if let Some(after) = rest.strip_prefix('.') {
            rest = after;
            precision = Some(take_count(&mut rest).unwrap_or(0));
        }
        let (is_half, mut letters) = rest
            .strip_prefix('h')
            .map_or((false, rest.chars()), |rest| (true, rest.chars()));
        let kind = letters
            .next()
            .filter(|&kind| "sSdifeEgGxXocCbBtT".contains(kind))?;
        let (is_upper, kind) = (kind.is_ascii_uppercase(), kind.to_ascii_lowercase());
        let time_letter = if kind == 't' {
            letters.next().filter(|&letter| letters::is_known(letter))?
        } else {
            ' '
        };
        let flags = flags.to_owned();
        Some((
            Self {
                argument,
                flags,
                width,
                precision,
                is_half,
                kind,
                is_upper,
                time_letter,
            },
            letters.as_str(),
        ))
    }

    pub fn is_too_wide(&self) -> bool {
        self.width.max(self.precision.unwrap_or(0)) > MAX_WIDTH
    }

    pub fn write(&self, value: Option<&str>, zone: &TimeZone, out: &mut String) {
        let start = out.len();
        if value
            .and_then(|value| self.write_bare(value, zone, out))
            .is_none()
        {
            out.push_str("null");
        } else if self.is_upper {
            let upper = out.split_off(start).to_uppercase();
            out.push_str(&upper);
        }
        if self.width > 0 {
            let padding = " ".repeat(self.width.saturating_sub(out[start..].chars().count()));
            out.insert_str(
                if self.flags.contains('-') {
                    out.len()
                } else {
                    start
                },
                &padding,
            );
        }
    }

    /// Writes nothing for a value that does not suit.
    fn write_bare(&self, value: &str, zone: &TimeZone, out: &mut String) -> Option<()> {
        match self.kind {
            's' => match self.precision {
                Some(length) => out.extend(value.chars().take(length)),
                None => out.push_str(value),
            },
            'c' => out.extend(value.chars().next()),
            'b' => out.push_str(if value == "false" { "false" } else { "true" }),
            't' => {
                let time =
                    Timestamp::from_millisecond(Number::parse(value.as_bytes()).to_i64()?).ok()?;
                letters::write(self.time_letter, &time.to_zoned_datetime(zone.clone()), out);
            }
            _ => {
                let (sign, digits) = self.number(Decimal::parse(value)?)?;
                let width = if self.flags.contains('0') && !self.flags.contains('-') {
                    self.width
                } else {
                    0
                };
                out.push_str(sign);
                out.extend(repeat_n(
                    '0',
                    width.saturating_sub(sign.len() + digits.len()),
                ));
                out.push_str(&digits);
            }
        }
        Some(())
    }

    /// What goes before any zeros that pad the number, and what goes after.
    fn number(&self, number: Decimal) -> Option<(&'static str, String)> {
        let at_least = |digits: String| {
            "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits
        };
        let decimals = self.precision.unwrap_or(DEFAULT_DECIMALS);
        let number = if matches!(self.kind, 'f' | 'e' | 'g') {
            number
        } else {
            number.truncated()
        };
        let sign = match number.is_negative {
            true => "-",
            false => ["+", " "]
                .into_iter()
                .find(|&sign| self.flags.contains(sign))
                .unwrap_or_default(),
        };
        let digits = match self.kind {
            'f' => number.fixed(decimals.min(MAX_FIXED_DECIMALS)),
            'e' => number.scientific(decimals),
            'g' => number.general(decimals.max(1)),
            'x' | 'o' => {
                let mut bits: u128 = number.clone().fixed(0).parse().ok()?;
                if number.is_negative {
                    let modulus = 1 << if self.is_half { 32 } else { 64 };
                    if bits > modulus / 2 {
                        return None;
                    }
                    bits = modulus - bits;
                }
                let (prefix, digits) = if self.kind == 'x' {
                    ("0x", format!("{bits:x}"))
                } else {
                    ("0", format!("{bits:o}"))
                };
                return Some((
                    if self.flags.contains('#') { prefix } else { "" },
                    at_least(digits),
                ));
            }
            _ => at_least(number.fixed(0)),
        };
        Some((
            sign,
            if self.flags.contains(',') {
                with_thousands(digits)
            } else {
                digits
            },
        ))
    }
}

fn with_thousands(mut digits: String) -> String {
    let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
    (3..whole)
        .step_by(3)
        .for_each(|from_end| digits.insert(whole - from_end, ','));
    digits
}
