//! Where a value ends. The full parsers and the predictor share this, which is why they agree.

use crate::store::bytes::{digits, equal_to, find_in};
use crate::store::{Extent, find_byte};

/// Past these, the rest of a line is kept but gives no more fields.
pub const MAX_FIELDS: usize = 10_000;
const MAX_NAME_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The inside of a quoted string.
    Quoted,
    /// A JSON number, `true`, `false` or `null`.
    Scalar,
    /// An unquoted logfmt value without a backslash.
    Word,
    /// One with a backslash, which there escapes nothing.
    Verbatim,
    /// Text among logfmt pairs that is not a pair.
    Stray,
}

impl Kind {
    /// The length of the value of this kind that `text` starts with.
    #[inline(always)]
    pub fn measure(self, text: &[u8]) -> Option<usize> {
        let until = |len: Option<usize>| len.unwrap_or(text.len());
        match self {
            Self::Quoted => {
                let mut len = 0;
                loop {
                    len += find_byte(text.get(len..)?, [b'"', b'\\'])?;
                    if text[len] == b'"' {
                        return Some(len);
                    }
                    len += 2;
                }
            }
            Self::Scalar => {
                let ends_at = |len: &usize| {
                    matches!(
                        text.get(*len),
                        None | Some(b',' | b'}' | b']' | b' ' | b'\t' | b'\r')
                    )
                };
                let in_number = |bytes| {
                    b".-+eE"
                        .iter()
                        .fold(digits(bytes), |all, &byte| all | equal_to(bytes, byte))
                };
                let len = until(find_in(text, text.len(), |bytes| 0xFFFF ^ in_number(bytes)));
                if matches!(text.first()?, b'0'..=b'9' | b'-') && ends_at(&len) {
                    return Some(len);
                }
                // Python writes the last three.
                const WORDS: [&[u8]; 6] = [
                    b"true",
                    b"false",
                    b"null",
                    b"NaN",
                    b"Infinity",
                    b"-Infinity",
                ];
                WORDS
                    .iter()
                    .find(|word| text.starts_with(word))
                    .map(|word| word.len())
                    .filter(ends_at)
            }
            Self::Word | Self::Verbatim if text.starts_with(b"\"") => None,
            Self::Word => Some(until(find_byte(text, [b' ', b'\t', b'\\'])))
                .filter(|&len| text.get(len) != Some(&b'\\')),
            Self::Verbatim => Some(until(find_byte(text, [b' ', b'\t'])))
                .filter(|&len| text[..len].contains(&b'\\')),
            Self::Stray => Some(until(find_byte(text, [b' ', b'\t'])))
                .filter(|&len| len > 0 && logfmt_key(text).is_none()),
        }
    }
}

/// The key, if `text` starts with `key=`.
pub fn logfmt_key(text: &[u8]) -> Option<&[u8]> {
    let in_key = |byte: &u8| {
        byte.is_ascii_alphanumeric()
            || !byte.is_ascii()
            || matches!(
                byte,
                b'_' | b'.' | b'-' | b'@' | b'#' | b'/' | b':' | b'[' | b']'
            )
    };
    let len = text.iter().position(|byte| !in_key(byte))?;
    (len > 0 && text[len] == b'=').then(|| &text[..len])
}

/// A line's values, as a full parser found them.
pub struct Parsed {
    pub extents: Vec<Extent>,
    pub kinds: Vec<Kind>,
    /// End to end, and where each lies. A stray's is empty.
    names: String,
    name_extents: Vec<Extent>,
    /// Whether values were left out for a limit.
    pub cut: bool,
}

impl Default for Parsed {
    /// With room for a usual line, as growing these would cost more than the parse.
    fn default() -> Self {
        const VALUES: usize = 24;
        let (extents, name_extents) = (Vec::with_capacity(VALUES), Vec::with_capacity(VALUES));
        Self {
            extents,
            kinds: Vec::with_capacity(VALUES),
            names: String::with_capacity(16 * VALUES),
            name_extents,
            cut: false,
        }
    }
}

impl Parsed {
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        self.name_extents
            .iter()
            .map(|extent| &self.names[extent.range()])
    }

    /// Adds the value of this kind that starts at `start`, and returns its end.
    pub fn read(&mut self, line: &[u8], start: usize, kind: Kind, name: &[u8]) -> Option<usize> {
        let end = start + kind.measure(&line[start..])?;
        self.cut |=
            self.extents.len() == MAX_FIELDS || self.names.len() + name.len() > MAX_NAME_BYTES;
        if !self.cut {
            self.extents.push(Extent::new(start, end));
            self.kinds.push(kind);
            let name_start = self.names.len();
            self.names += &String::from_utf8_lossy(name);
            self.name_extents
                .push(Extent::new(name_start, self.names.len()));
        }
        Some(end)
    }
}
