//! Syslog: RFC 5424, and RFC 3164 with or without the priority, which daemons leave out of their
//! files.

use std::ops::Range;

use super::fields::LineFields;
use super::scanner::Scanner;
use crate::text::time::MONTHS;

const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv",
    "ftp", "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4",
    "local5", "local6", "local7",
];
const SEVERITIES: [&str; 8] = [
    "emerg", "alert", "crit", "err", "warning", "notice", "info", "debug",
];
const BSD_TIME: &str = "Mmm dd hh:mm:ss";
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// RFC 5424's limit on an element's or a parameter's name is 32.
const MAX_NAME_BYTES: usize = 64;

/// How sure the caller is that a line is syslog.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    Known,
    /// Only a line that can hardly be anything else is accepted.
    Guess,
}

/// `app: ` or `app[pid]: `.
struct Tag {
    app: Range<usize>,
    pid: Option<Range<usize>>,
}

/// Fills `fields`, or returns `None` if the line is not syslog.
pub fn parse(line: &[u8], certainty: Certainty, fields: &mut LineFields) -> Option<()> {
    let mut scanner = Scanner::new(line);
    if scanner.eat(b"<").is_none() {
        rfc_3164(&mut scanner, certainty, fields)?;
    } else {
        priority(&mut scanner, fields)?;
        if scanner.eat(b"1 ").is_some() {
            rfc_5424(&mut scanner, fields)?;
        } else {
            rfc_3164(&mut scanner, Certainty::Known, fields)?;
        }
    }
    fields.add("message", scanner.at..line.len());
    Some(())
}

/// Reads `165>`. The number is the facility times eight, plus the severity.
fn priority(scanner: &mut Scanner, fields: &mut LineFields) -> Option<()> {
    let digits = scanner.until([b'>'])?;
    if digits.len() > 3 || !scanner.is_number(&digits) {
        return None;
    }
    let priority: usize = str::from_utf8(&scanner.line[digits.clone()])
        .ok()?
        .parse()
        .ok()?;
    let facility = FACILITIES.get(priority / SEVERITIES.len())?;
    let severity = SEVERITIES[priority % SEVERITIES.len()];
    fields
        .derived
        .push(("facility".into(), facility.to_string()));
    fields
        .derived
        .push(("severity".into(), severity.to_owned()));
    fields.add("priority", digits);
    scanner.eat(b">")
}

fn rfc_5424(scanner: &mut Scanner, fields: &mut LineFields) -> Option<()> {
    for name in ["time", "host", "app", "pid", "msgid"] {
        let value = scanner.word()?;
        let is_missing = scanner.line[value.clone()] == *b"-";
        fields.add(if is_missing { "" } else { name }, value);
    }
    if scanner.eat(b"-").is_none() {
        element(scanner, fields)?;
        while scanner.rest().starts_with(b"[") {
            element(scanner, fields)?;
        }
    }
    scanner.eat_space_or_end()?;
    scanner.eat(BYTE_ORDER_MARK.as_bytes());
    Some(())
}

/// Reads `[id name="value"]`, which gives the field `id.name`.
fn element(scanner: &mut Scanner, fields: &mut LineFields) -> Option<()> {
    let line = scanner.line;
    let text = |range: Range<usize>| String::from_utf8_lossy(&line[range]);
    let is_short = |name: &Range<usize>| name.len() <= MAX_NAME_BYTES;
    scanner.eat(b"[")?;
    let id = text(scanner.until([b' ', b']']).filter(is_short)?);
    while scanner.eat(b" ").is_some() {
        let name = text(scanner.until([b'=']).filter(is_short)?);
        let field = format!("{id}.{name}");
        scanner.eat(b"=")?;
        let value = scanner.quoted()?;
        if line[value.clone()].contains(&b'\\') {
            fields.add_decoded(&field, value.clone(), unescaped(&text(value)));
        } else {
            fields.add(&field, value);
        }
    }
    scanner.eat(b"]")
}

/// A backslash escapes itself, `"` and `]`. Before any other character, it stands for itself.
fn unescaped(value: &str) -> String {
    let parts: Vec<String> = value
        .split(r"\\")
        .map(|part| part.replace("\\\"", "\"").replace(r"\]", "]"))
        .collect();
    parts.join(r"\")
}

fn rfc_3164(scanner: &mut Scanner, certainty: Certainty, fields: &mut LineFields) -> Option<()> {
    let is_guess = certainty == Certainty::Guess;
    let has_bsd_time = starts_with_bsd_time(scanner.rest());
    if has_bsd_time {
        fields.add("time", scanner.take(BSD_TIME.len())?);
        scanner.eat(b" ")?;
    } else if let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] = scanner.rest() {
        // This is RFC 3339, as rsyslog writes it by default.
        fields.add("time", scanner.word()?);
    } else {
        return None;
    }

    // A message that was sent on the same machine has no host.
    let has_host = tag(&mut scanner.clone()).is_none();
    if has_host {
        let host = scanner.word()?;
        // Many programs write a time and then their level.
        if is_guess
            && scanner.line[host.clone()]
                .iter()
                .all(u8::is_ascii_uppercase)
        {
            return None;
        }
        fields.add("host", host);
    } else if is_guess {
        return None;
    }

    let mut ahead = *scanner;
    let Some(Tag { app, pid }) = tag(&mut ahead) else {
        return if is_guess { None } else { Some(()) };
    };
    if is_guess && !has_bsd_time && pid.is_none() {
        return None;
    }
    fields.add("app", app);
    if let Some(pid) = pid {
        fields.add("pid", pid);
    }
    *scanner = ahead;
    Some(())
}

fn starts_with_bsd_time(text: &[u8]) -> bool {
    matches!(
        text,
        [
            _,
            _,
            _,
            b' ',
            _,
            b'0'..=b'9',
            b' ',
            _,
            _,
            b':',
            _,
            _,
            b':',
            _,
            _,
            ..
        ]
    ) && MONTHS
        .iter()
        .any(|month| month.as_bytes().starts_with(&text[..3]))
}

fn tag(scanner: &mut Scanner) -> Option<Tag> {
    let app = scanner.until([b' ', b'[', b':'])?;
    let mut pid = None;
    if scanner.eat(b"[").is_some() {
        pid = Some(scanner.until([b']', b' '])?);
        scanner.eat(b"]")?;
    }
    scanner.eat(b":")?;
    scanner.eat_space_or_end()?;
    Some(Tag { app, pid })
}
