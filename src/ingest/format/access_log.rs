//! The common and combined log formats of Apache and nginx.

use super::fields::{Fields, Scanner};

/// `client ident user [time] "request" status bytes`, then perhaps `"referer" "user_agent"`, then anything.
pub fn parse(line: &[u8], fields: &mut Fields) -> Option<()> {
    let mut scanner = Scanner { line, at: 0 };
    let start = [("client", scanner.word()?), ("ident", scanner.word()?), ("user", scanner.word()?)];
    scanner.eat(b"[")?;
    let time = scanner.until([b']'])?;
    scanner.eat(b"] ")?;
    let request = scanner.quoted()?;
    scanner.eat(b" ")?;
    let status = scanner.word().filter(|status| status.len() == 3 && scanner.is_number(status))?;
    let bytes = scanner.until([b' ']).filter(|bytes| scanner.is_number(bytes) || line[bytes.clone()] == *b"-")?;

    start.into_iter().chain([("time", time)]).for_each(|(name, value)| fields.add(name, value));
    let text = &line[request.clone()];
    match (memchr::memchr(b' ', text), memchr::memrchr(b' ', text)) {
        (Some(first), Some(last)) if first < last && text[last + 1..].starts_with(b"HTTP/") => {
            fields.add("method", request.start..request.start + first);
            fields.add_slot("path", request.start + first + 1..request.start + last, true);
            fields.add("protocol", request.start + last + 1..request.end);
        }
        _ => fields.add_slot("request", request, true),
    }
    fields.add("status", status);
    fields.add("bytes", bytes);
    for name in ["referer", "user_agent"] {
        let mut ahead = scanner;
        let Some(value) = ahead.eat(b" ").and_then(|()| ahead.quoted()) else { break };
        fields.add_slot(name, value, true);
        scanner = ahead;
    }
    if scanner.eat(b" ").is_some() {
        fields.add("extra", scanner.at..line.len());
    }
    Some(())
}
