//! Syslog: RFC 5424, and RFC 3164 with or without the priority, which daemons leave out of their
//! files.

use std::ops::Range;

use super::fields::{Fields, Scanner};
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
/// RFC 5424's limit on an element's or a parameter's name is 32.
const MAX_NAME_BYTES: usize = 64;

/// With `is_guess`, only a line that can hardly be anything else is accepted.
pub fn parse(line: &[u8], is_guess: bool, fields: &mut Fields) -> Option<()> {
    let mut scanner = Scanner { line, at: 0 };
    let has_priority = scanner.eat(b"<").is_some();
    if has_priority {
        let digits = scanner
            .until([b'>'])
            .filter(|digits| digits.len() <= 3 && scanner.is_number(digits))?;
        let priority: usize = str::from_utf8(&line[digits.clone()]).ok()?.parse().ok()?;
        let names = [
            ("facility", FACILITIES.get(priority / 8)?),
            ("severity", &SEVERITIES[priority % 8]),
        ];
        fields
            .derived
            .extend(names.map(|(field, name)| (field.into(), name.to_string())));
        fields.add("priority", digits);
        scanner.eat(b">")?;
    }
    match has_priority && scanner.eat(b"1 ").is_some() {
        true => rfc_5424(&mut scanner, fields)?,
        false => rfc_3164(&mut scanner, is_guess && !has_priority, fields)?,
    }
    fields.add("message", scanner.at..line.len());
    Some(())
}

fn rfc_5424(scanner: &mut Scanner, fields: &mut Fields) -> Option<()> {
    for name in ["time", "host", "app", "pid", "msgid"] {
        let value = scanner.word()?;
        fields.add(
            if scanner.line[value.clone()] == *b"-" {
                ""
            } else {
                name
            },
            value,
        );
    }
    if scanner.eat(b"-").is_none() {
        scanner.rest().starts_with(b"[").then_some(())?;
        while scanner.eat(b"[").is_some() {
            element(scanner, fields)?;
        }
    }
    (scanner.rest().is_empty() || scanner.eat(b" ").is_some()).then_some(())?;
    scanner.eat("\u{feff}".as_bytes());
    Some(())
}

/// `id name="value"]` gives the field `id.name`.
fn element(scanner: &mut Scanner, fields: &mut Fields) -> Option<()> {
    let line = scanner.line;
    let text = |range: Range<usize>| String::from_utf8_lossy(&line[range]);
    let id = text(
        scanner
            .until([b' ', b']'])
            .filter(|id| id.len() <= MAX_NAME_BYTES)?,
    );
    while scanner.eat(b" ").is_some() {
        let name = format!(
            "{id}.{}",
            text(
                scanner
                    .until([b'='])
                    .filter(|name| name.len() <= MAX_NAME_BYTES)?
            )
        );
        scanner.eat(b"=")?;
        let value = scanner.quoted()?;
        match line[value.clone()].contains(&b'\\') {
            true => fields.add_decoded(&name, value.clone(), unescaped(&text(value))),
            false => fields.add(&name, value),
        }
    }
    scanner.eat(b"]")
}

/// Before any other character, a backslash stands for itself.
fn unescaped(value: &str) -> String {
    value
        .split(r"\\")
        .map(|part| part.replace("\\\"", "\"").replace(r"\]", "]"))
        .collect::<Vec<_>>()
        .join(r"\")
}

fn rfc_3164(scanner: &mut Scanner, is_guess: bool, fields: &mut Fields) -> Option<()> {
    let is_bsd = scanner
        .rest()
        .get(..BSD_TIME.len())
        .is_some_and(is_bsd_time);
    let time = match scanner.rest() {
        _ if is_bsd => scanner
            .take(BSD_TIME.len())
            .filter(|_| scanner.eat(b" ").is_some())?,
        // As rsyslog writes it by default.
        [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => scanner.word()?,
        _ => return None,
    };
    fields.add("time", time);
    // A message that was sent on the same machine has no host.
    if tag(&mut scanner.clone()).is_none() {
        let host = scanner.word()?;
        // Many programs write a time and then their level.
        (!is_guess
            || scanner.line[host.clone()]
                .iter()
                .any(|byte| !byte.is_ascii_uppercase()))
        .then_some(())?;
        fields.add("host", host);
    } else if is_guess {
        return None;
    }
    let mut ahead = *scanner;
    match tag(&mut ahead) {
        Some((app, pid)) if is_bsd || !is_guess || pid.is_some() => {
            fields.add("app", app);
            pid.into_iter().for_each(|pid| fields.add("pid", pid));
            *scanner = ahead;
            Some(())
        }
        _ => (!is_guess).then_some(()),
    }
}

fn is_bsd_time(text: &[u8]) -> bool {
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
            _
        ]
    ) && MONTHS
        .iter()
        .any(|month| month.as_bytes().starts_with(&text[..3]))
}

/// `app: ` or `app[pid]: `.
fn tag(scanner: &mut Scanner) -> Option<(Range<usize>, Option<Range<usize>>)> {
    let app = scanner.until([b' ', b'[', b':'])?;
    let pid = match scanner.eat(b"[") {
        Some(()) => Some(
            scanner
                .until([b']', b' '])
                .filter(|_| scanner.eat(b"]").is_some())?,
        ),
        None => None,
    };
    scanner.eat(b":")?;
    (scanner.rest().is_empty() || scanner.eat(b" ").is_some()).then_some((app, pid))
}
