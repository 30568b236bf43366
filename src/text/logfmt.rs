//! The full logfmt parser: `key=value` and `key="a value"`, apart by spaces or tabs.

use super::value::{Kind, Parsed, logfmt_key};

/// `None` where the line has no pair, has a broken quote, or has other text and `allow_strays` is
/// false.
pub fn parse(line: &[u8], allow_strays: bool) -> Option<Parsed> {
    // Most lines that are not logfmt show it at once, which spares the allocations.
    (allow_strays || logfmt_key(line.trim_ascii_start()).is_some()).then_some(())?;
    let (mut parsed, mut at, mut has_pair) = (Parsed::default(), 0, false);
    loop {
        at += line[at..].iter().take_while(|byte| is_space(byte)).count();
        if at == line.len() {
            return has_pair.then_some(parsed);
        }
        let Some(key) = logfmt_key(&line[at..]) else {
            allow_strays.then_some(())?;
            at = parsed.read(line, at, Kind::Stray, b"")?;
            continue;
        };
        let start = at + key.len() + 1;
        at = match line.get(start) {
            Some(b'"') => parsed.read(line, start + 1, Kind::Quoted, key)? + 1,
            _ => parsed
                .read(line, start, Kind::Word, key)
                .or_else(|| parsed.read(line, start, Kind::Verbatim, key))?,
        };
        line.get(at).is_none_or(is_space).then_some(())?;
        has_pair = true;
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
