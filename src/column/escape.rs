//! JSON's string escapes, which quoted logfmt values share.

use crate::simd::find_byte;

/// The length of `\u` and its four digits.
const CODE_UNIT_LEN: usize = 6;

struct Escape {
    character: char,
    /// The bytes that spell it, with the backslash.
    len: usize,
}

/// Appends `text` with its escapes resolved. A malformed escape stays as it is; half a surrogate
/// pair becomes U+FFFD.
pub fn unescape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = find_byte(text, [b'\\']) {
        out.extend_from_slice(&text[..at]);
        text = &text[at + resolve(&text[at..], out)..];
    }
    out.extend_from_slice(text);
}

/// Appends what the escape at the start of `text` stands for, and returns the escape's length.
#[inline]
pub(super) fn resolve(text: &[u8], out: &mut Vec<u8>) -> usize {
    let Escape { character, len } = read_escape(text).unwrap_or(Escape {
        character: '\\',
        len: 1,
    });
    if character.is_ascii() {
        out.push(character as u8);
    } else {
        out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    }
    len
}

/// Reads the escape that `text` starts with, unless it is malformed.
fn read_escape(text: &[u8]) -> Option<Escape> {
    let simple = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte as char,
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        _ => {
            let units = [Some(code_unit(text)?), code_unit(&text[CODE_UNIT_LEN..])];
            let character = char::decode_utf16(units.into_iter().flatten()).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some(Escape {
                character,
                len: CODE_UNIT_LEN * character.len_utf16(),
            });
        }
    };
    Some(Escape {
        character: simple,
        len: 2,
    })
}

fn code_unit(text: &[u8]) -> Option<u16> {
    let digits = text.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| {
        Some(unit << 4 | char::from(digit).to_digit(16)? as u16)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_escapes_and_keeps_malformed_ones() {
        for (text, expected) in [
            (r#"a\"b\\n\/\n\t"#, "a\"b\\n/\n\t"),
            (r"S\u00e3o\u0041", "SãoA"),
            (r"\ud83d\ude00!", "😀!"),
            (r"\ud83d\u0041", "\u{fffd}A"),
            (r"\q \u12 \", r"\q \u12 \"),
        ] {
            let mut out = Vec::new();
            unescape(text.as_bytes(), &mut out);
            assert_eq!(String::from_utf8(out).unwrap(), expected);
        }
    }
}
