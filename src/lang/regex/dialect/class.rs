//! Parses whatever matches one character: a literal, an escape or a class.

use std::ops::RangeInclusive;

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::{RegexError, RegexParser};

enum ClassMember {
    /// A code point, which in a range may be half of a surrogate pair.
    One(u32),
    Set(ClassUnicode),
}

fn class_of(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(
        ranges
            .iter()
            .map(|&(start, end)| ClassUnicodeRange::new(start, end)),
    )
}

impl RegexParser<'_> {
    /// Reads a class in brackets, an escape or a literal character.
    pub(super) fn class(&mut self) -> Result<ClassUnicode, RegexError> {
        if !self.eat("[") {
            let member = self.member()?;
            return Ok(self.characters(member));
        }
        let negated = self.eat("^");
        let mut ranges = Vec::new();
        // The first member may be a `]`.
        loop {
            self.refuse_nested_class()?;
            ranges.extend(self.range()?.iter());
            if self.eat("]") {
                break;
            }
        }
        let mut class = ClassUnicode::new(ranges);
        if negated {
            class.negate();
        }
        Ok(class)
    }

    fn refuse_nested_class(&self) -> Result<(), RegexError> {
        if let Some(name) = self.rest.strip_prefix("[:") {
            let after_name = name.trim_start_matches(|c: char| c.is_ascii_lowercase());
            if after_name.starts_with(":]") {
                return Err(RegexError::PosixClass);
            }
        }
        if self.rest.starts_with("&&[") {
            return Err(RegexError::NestedClass);
        }
        Ok(())
    }

    /// Reads a range such as `a-z`, or one member. A `-` that is not between two single characters
    /// is itself a character.
    fn range(&mut self) -> Result<ClassUnicode, RegexError> {
        let first = self.member()?;
        let before_dash = self.rest;
        if let ClassMember::One(start) = first
            && !self.rest.starts_with("-]")
            && self.eat("-")
            && let ClassMember::One(end) = self.member()?
        {
            if end < start {
                return Err(RegexError::BackwardRange);
            }
            return Ok(self.between(start, end));
        }
        self.rest = before_dash;
        Ok(self.characters(first))
    }

    fn characters(&self, member: ClassMember) -> ClassUnicode {
        match member {
            ClassMember::One(code) => self.between(code, code),
            ClassMember::Set(class) => class,
        }
    }

    /// Returns the characters from `start` to `end`, in both cases if case is ignored.
    fn between(&self, start: u32, end: u32) -> ClassUnicode {
        // Surrogates are not characters, so an end that is one moves inwards, past them all.
        let start = char::from_u32(start).unwrap_or('\u{E000}');
        let end = char::from_u32(end).unwrap_or('\u{D7FF}');
        if start > end {
            return ClassUnicode::empty();
        }
        let mut class = class_of(&[(start, end)]);
        if self.flags.ignore_case {
            class.case_fold_simple();
            // Unicode folds `k` with the Kelvin sign and `s` with the long s. Java does not, and it
            // slows the search.
            if end.is_ascii() {
                class.intersect(&class_of(&[('\0', '\x7F')]));
            }
        }
        class
    }

    fn member(&mut self) -> Result<ClassMember, RegexError> {
        match self.next_char().ok_or(RegexError::UnclosedClass)? {
            '\\' => self.escape(),
            c => Ok(ClassMember::One(c.into())),
        }
    }

    fn escape(&mut self) -> Result<ClassMember, RegexError> {
        let letter = self.next_char().ok_or(RegexError::TrailingBackslash)?;
        let ranges: &[_] = match letter.to_ascii_lowercase() {
            'd' => &[('0', '9')],
            'w' => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
            's' => &[('\t', '\r'), (' ', ' ')],
            _ => return self.escaped_code(letter).map(ClassMember::One),
        };
        let mut class = class_of(ranges);
        if letter.is_ascii_uppercase() {
            class.negate();
        }
        Ok(ClassMember::Set(class))
    }

    /// Reads the rest of the escape that begins with `\` and `letter`, and returns its code point.
    fn escaped_code(&mut self, letter: char) -> Result<u32, RegexError> {
        let malformed = RegexError::MalformedEscape(letter);
        match letter {
            't' => Ok(0x09),
            'n' => Ok(0x0A),
            'f' => Ok(0x0C),
            'r' => Ok(0x0D),
            'a' => Ok(0x07),
            'b' => Ok(0x08),
            'e' => Ok(0x1B),
            'c' => self.control_code().ok_or(malformed),
            'x' => self.hex_code().ok_or(malformed),
            'u' => {
                let unit = self.digits(16, 4..=4).ok_or(malformed)?;
                Ok(self.with_low_surrogate(unit))
            }
            '0' => {
                // An octal escape goes up to `\0377`.
                let most = if self.rest.starts_with(['0', '1', '2', '3']) {
                    3
                } else {
                    2
                };
                Ok(self.digits(8, 1..=most).unwrap_or(0))
            }
            '1'..='9' | 'k' => {
                // Only the three octal digits `\100` to `\377` are not a backreference.
                if let Some(first) = letter.to_digit(4)
                    && let Some(last_two) = self.digits(8, 2..=2)
                {
                    Ok(first * 0o100 + last_two)
                } else {
                    Err(RegexError::Backreference)
                }
            }
            _ if letter.is_ascii_alphabetic() => Err(RegexError::UnknownEscape(letter)),
            _ => Ok(letter.into()),
        }
    }

    /// Reads the `A` of `\cA`.
    fn control_code(&mut self) -> Option<u32> {
        let key = self.next_char().filter(char::is_ascii)?;
        // A control character differs from its capital letter in one bit: `A` is 0x41, `\cA` 0x01.
        Some(u32::from(key.to_ascii_uppercase()) ^ 0x40)
    }

    /// Reads the rest of `\x41` or `\x{1F600}`.
    fn hex_code(&mut self) -> Option<u32> {
        if !self.eat("{") {
            return self.digits(16, 2..=2);
        }
        let code = self.digits(16, 1..=6)?;
        if code > char::MAX.into() || !self.eat("}") {
            return None;
        }
        Some(code)
    }

    /// Takes as many digits as `lengths` allows, and returns their value if there are enough.
    fn digits(&mut self, radix: u32, lengths: RangeInclusive<usize>) -> Option<u32> {
        let candidates = self.rest.chars().take(*lengths.end());
        let count = candidates.take_while(|c| c.is_digit(radix)).count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        if !lengths.contains(&count) {
            return None;
        }
        u32::from_str_radix(digits, radix).ok()
    }

    /// Joins `high` with the `\u` escape after it, if the two are a UTF-16 surrogate pair.
    fn with_low_surrogate(&mut self, high: u32) -> u32 {
        let before = self.rest;
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.digits(16, 4..=4)
        {
            return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
        }
        self.rest = before;
        high
    }
}
