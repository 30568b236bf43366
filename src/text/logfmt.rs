//! The full logfmt parser: `key=value` and `key="a value"`, apart by spaces or tabs.

use super::value::{ParsedLine, ValueKind, logfmt_key};

/// Returns `None` where the line has no pair, has a broken quote, or has other text and
/// `allow_strays` is false.
pub fn parse(line: &[u8], allow_strays: bool) -> Option<ParsedLine> {
    // Most lines that are not logfmt show it at once, which spares the allocations.
    if !allow_strays && logfmt_key(line.trim_ascii_start()).is_none() {
        return None;
    }
    let mut parsed = ParsedLine::default();
    let mut at = 0;
    let mut has_pair = false;
    loop {
        at += line[at..].iter().take_while(|byte| is_space(byte)).count();
        if at == line.len() {
            return has_pair.then_some(parsed);
        }
        let Some(key) = logfmt_key(&line[at..]) else {
            if !allow_strays {
                return None;
            }
            at = parsed.read(line, at, ValueKind::Stray, b"")?;
            continue;
        };
        let start = at + key.len() + 1;
        at = match line.get(start) {
            Some(b'"') => parsed.read(line, start + 1, ValueKind::Quoted, key)? + 1,
            _ => parsed
                .read(line, start, ValueKind::Word, key)
                .or_else(|| parsed.read(line, start, ValueKind::Verbatim, key))?,
        };
        if !line.get(at).is_none_or(is_space) {
            return None;
        }
        has_pair = true;
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
