//! Turns bytes into UTF-8. An `encoding_rs::Decoder` cannot be saved, so only whole characters are
//! decoded.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Sink;

const LONGEST_BOM: usize = 3;
const BOMS: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];
/// In the multi-byte legacy encodings, no byte below this is part of a longer character.
const LOWEST_TRAIL_BYTE: u8 = b'0';
/// A longer run of bytes with no known end of a character is decoded as it is.
const MAX_UNDECODED: usize = 64 * 1024;

/// By a label of the WHATWG Encoding Standard.
pub fn encoding_named(label: &str) -> Result<&'static Encoding, String> {
    // ISO-2022-JP has modes, which decoding in pieces would lose.
    let known = Encoding::for_label_no_replacement(label.as_bytes())
        .filter(|&known| known != encoding_rs::ISO_2022_JP);
    known.ok_or_else(|| {
        "expected an encoding such as utf-8, utf-16le, latin1, windows-1252 or shift_jis".to_owned()
    })
}

#[derive(Clone, Debug, Default)]
pub struct Decoding {
    /// The stream's first bytes, which may be a byte order mark.
    pub head: Vec<u8>,
    /// The start of a character.
    pub undecoded: Vec<u8>,
}

impl Decoding {
    /// For the rest of a stream that began with `head`. Also says whether `tail` ends in the middle
    /// of a line.
    pub fn resuming(configured: &'static Encoding, head: &[u8], tail: &[u8]) -> (Decoding, bool) {
        if tail.is_empty() {
            return (Decoding::default(), false);
        }
        let (encoding, bom) = Encoding::for_bom(head).unwrap_or((configured, 0));
        let newline: &[u8] = if encoding == UTF_16LE { b"\n\0" } else { b"\n" };
        let decoding = Decoding {
            head: head[..head.len().min(LONGEST_BOM)].to_vec(),
            undecoded: Vec::new(),
        };
        (decoding, !tail.ends_with(newline) && head.len() > bom)
    }

    pub fn without_bom() -> Self {
        Self {
            head: vec![b'\n'],
            undecoded: Vec::new(),
        }
    }

    /// Whether no byte order mark says otherwise.
    pub fn may_be_utf8(&self) -> bool {
        Encoding::for_bom(&self.head).is_none_or(|(encoding, _)| encoding == UTF_8)
    }

    fn is_undecided(&self) -> bool {
        BOMS.iter()
            .any(|bom| self.head.len() < bom.len() && bom.starts_with(&self.head))
    }

    /// A byte order mark is removed, and beats `configured`.
    pub fn push(&mut self, configured: &'static Encoding, mut bytes: &[u8], sink: &mut Sink) {
        while self.is_undecided() {
            let Some(&byte) = bytes.split_off_first() else {
                return;
            };
            self.head.push(byte);
            if !self.is_undecided() && Encoding::for_bom(&self.head).is_none() {
                self.decode(configured, &self.head.clone(), sink);
            }
        }
        self.decode(
            Encoding::for_bom(&self.head).map_or(configured, |bom| bom.0),
            bytes,
            sink,
        );
    }

    fn decode(&mut self, encoding: &'static Encoding, bytes: &[u8], sink: &mut Sink) {
        if encoding == UTF_8 {
            return sink(bytes);
        }
        let all = [&self.undecoded, bytes].concat();
        let (whole, rest) = all.split_at(whole_characters(encoding, &all));
        self.undecoded = rest.to_vec();
        sink(encoding.decode_without_bom_handling(whole).0.as_bytes());
    }

    /// Gives out what is left, at the end of the stream.
    pub fn flush(&mut self, configured: &'static Encoding, sink: &mut Sink) {
        if configured.is_ascii_compatible() && Encoding::for_bom(&self.head).is_none() {
            sink(
                configured
                    .decode_without_bom_handling(&std::mem::take(&mut self.undecoded))
                    .0
                    .as_bytes(),
            );
        }
    }
}

/// The length of a start of `bytes` that ends between two characters.
fn whole_characters(encoding: &'static Encoding, bytes: &[u8]) -> usize {
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let even = bytes.len() & !1;
        let high_byte = bytes[..even]
            .last_chunk::<2>()
            .map(|unit| unit[usize::from(encoding == UTF_16LE)]);
        return if matches!(high_byte, Some(0xD8..=0xDB)) {
            even - 2
        } else {
            even
        };
    }
    let whole = bytes
        .iter()
        .rposition(|&byte| byte < LOWEST_TRAIL_BYTE)
        .map_or(0, |last| last + 1);
    if encoding.is_single_byte() || bytes.len() - whole > MAX_UNDECODED {
        bytes.len()
    } else {
        whole
    }
}
