//! Whatever matches one character: a literal, an escape or a class.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::{Parser, unsupported};

enum Member {
    /// A code point, which in a range may be half of a surrogate pair.
    One(u32),
    Set(ClassUnicode),
}

fn set(ranges: &[(char, char)]) -> ClassUnicode {
    ClassUnicode::new(
        ranges
            .iter()
            .map(|&(start, end)| ClassUnicodeRange::new(start, end)),
    )
}

impl Parser<'_> {
    pub(super) fn class(&mut self) -> Result<ClassUnicode, String> {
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

    fn refuse_nested_class(&self) -> Result<(), String> {
        let posix = self
            .rest
            .strip_prefix("[:")
            .map(|name| name.trim_start_matches(|c: char| c.is_ascii_lowercase()));
        if posix.is_some_and(|after| after.starts_with(":]")) {
            return Err(unsupported(
                r"`[:name:]` classes; list the characters, or use `\d`, `\w` or `\s`",
            ));
        }
        if self.rest.starts_with("&&[") {
            return Err(unsupported("nested classes"));
        }
        Ok(())
    }

    /// A `-` that is not between two single characters is itself a character.
    fn range(&mut self) -> Result<ClassUnicode, String> {
        let first = self.member()?;
        let before_dash = self.rest;
        if let Member::One(start) = first
            && !self.rest.starts_with("-]")
            && self.eat("-")
            && let Member::One(end) = self.member()?
        {
            if end < start {
                return Err(
                    r"the regex has a range that runs backwards; write `\-` for a dash".to_owned(),
                );
            }
            return Ok(self.between(start, end));
        }
        self.rest = before_dash;
        Ok(self.characters(first))
    }

    fn characters(&self, member: Member) -> ClassUnicode {
        match member {
            Member::One(code) => self.between(code, code),
            Member::Set(class) => class,
        }
    }

    fn between(&self, start: u32, end: u32) -> ClassUnicode {
        let (start, end) = (
            char::from_u32(start).unwrap_or('\u{E000}'),
            char::from_u32(end).unwrap_or('\u{D7FF}'),
        );
        if start > end {
            return ClassUnicode::empty();
        }
        let mut class = set(&[(start, end)]);
        if self.flags.ignore_case {
            class.case_fold_simple();
            // Unicode folds `k` with the Kelvin sign and `s` with the long s. Java does not, and it
            // slows the search.
            if end.is_ascii() {
                class.intersect(&set(&[('\0', '\x7F')]));
            }
        }
        class
    }

    fn member(&mut self) -> Result<Member, String> {
        match self
            .next()
            .ok_or(r"the regex has a `[` that is never closed; write `\[` for the character")?
        {
            '\\' => self.escape(),
            c => Ok(Member::One(c.into())),
        }
    }

    fn escape(&mut self) -> Result<Member, String> {
        let letter = self
            .next()
            .ok_or(r"the regex ends in a lone `\`; write `\\` for a backslash")?;
        let ranges: &[_] = match letter.to_ascii_lowercase() {
            'd' => &[('0', '9')],
            'w' => &[('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
            's' => &[('\t', '\r'), (' ', ' ')],
            _ => return self.escaped_code(letter).map(Member::One),
        };
        let mut class = set(ranges);
        if letter.is_ascii_uppercase() {
            class.negate();
        }
        Ok(Member::Set(class))
    }

    fn escaped_code(&mut self, letter: char) -> Result<u32, String> {
        let code = match letter {
            't' => Some(0x09),
            'n' => Some(0x0A),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            'a' => Some(0x07),
            'b' => Some(0x08),
            'e' => Some(0x1B),
            'c' => self
                .next()
                .filter(char::is_ascii)
                .map(|c| u32::from(c.to_ascii_uppercase()) ^ 0x40),
            'x' if self.eat("{") => self
                .digits(16, 1, 6)
                .filter(|&code| code <= char::MAX.into() && self.eat("}")),
            'x' => self.digits(16, 2, 2),
            'u' => self
                .digits(16, 4, 4)
                .map(|unit| self.with_low_surrogate(unit)),
            '0' => {
                let most = if self.rest.starts_with(['0', '1', '2', '3']) {
                    3
                } else {
                    2
                };
                self.digits(8, 1, most).or(Some(0))
            }
            '1'..='9' | 'k' => {
                let octal = letter
                    .to_digit(4)
                    .zip(self.digits(8, 2, 2))
                    .map(|(high, low)| high << 6 | low);
                return octal.ok_or_else(|| {
                    r"backreferences are not supported; write `\\` for a backslash".to_owned()
                });
            }
            _ if letter.is_ascii_alphabetic() => {
                return Err(unsupported(&format!(
                    r"`\{letter}`; write `\\` for a backslash"
                )));
            }
            _ => Some(letter.into()),
        };
        code.ok_or_else(|| {
            format!(r"the regex has a malformed `\{letter}`; write `\\` for a backslash")
        })
    }

    fn digits(&mut self, radix: u32, fewest: usize, most: usize) -> Option<u32> {
        let count = self
            .rest
            .chars()
            .take(most)
            .take_while(|c| c.is_digit(radix))
            .count();
        let (digits, rest) = self.rest.split_at(count);
        self.rest = rest;
        u32::from_str_radix(digits, radix)
            .ok()
            .filter(|_| count >= fewest)
    }

    fn with_low_surrogate(&mut self, high: u32) -> u32 {
        let before = self.rest;
        if (0xD800..0xDC00).contains(&high)
            && self.eat(r"\u")
            && let Some(low @ 0xDC00..0xE000) = self.digits(16, 4, 4)
        {
            return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
        }
        self.rest = before;
        high
    }
}
