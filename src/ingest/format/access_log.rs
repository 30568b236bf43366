//! The common and combined log formats of Apache and nginx.

use std::ops::Range;

use super::predict::LineLayout;
use super::scanner::Scanner;
use crate::column::Extent;
use crate::simd::find_byte;
use crate::store::{Shape, ValueSlot};

/// The quoted values that may follow the size, in order.
const QUOTED: [&str; 2] = ["referer", "user_agent"];
const VARIANTS: usize = 2 * 2 * (QUOTED.len() + 1);

/// The text between the values is fixed, so the format has only one layout for each variant.
#[derive(Default)]
pub struct AccessLog {
    layouts: [Option<LineLayout>; VARIANTS],
}

/// Which of the format's optional parts a line has.
#[derive(Clone, Copy)]
struct Variant {
    /// Whether the request is a method, a path and a protocol.
    has_request_parts: bool,
    quoted_values: usize,
    has_extra: bool,
}

impl AccessLog {
    /// Reads `client ident user [time] "request" status bytes`, then perhaps
    /// `"referer" "user_agent"`, and then anything.
    pub fn layout(&mut self, line: &[u8], values: &mut Vec<Extent>) -> Option<&LineLayout> {
        let mut scanner = Scanner::new(line);
        let client = scanner.word()?;
        let ident = scanner.word()?;
        let user = scanner.word()?;
        scanner.eat(b"[")?;
        let time = scanner.until([b']'])?;
        scanner.eat(b"] ")?;
        let request = scanner.quoted()?;
        scanner.eat(b" ")?;
        let status = scanner.word()?;
        let bytes = scanner.until([b' '])?;
        let is_status = status.len() == 3 && scanner.is_number(&status);
        let is_size = scanner.is_number(&bytes) || line[bytes.clone()] == *b"-";
        if !is_status || !is_size {
            return None;
        }

        let extent = |range: Range<usize>| Extent::new(range.start, range.end);
        values.clear();
        values.extend([client, ident, user, time].map(extent));
        let request_parts = split_request(line, &request);
        let has_request_parts = request_parts.is_some();
        match request_parts {
            Some(parts) => values.extend(parts.map(extent)),
            None => values.push(extent(request)),
        }
        values.extend([status, bytes].map(extent));
        let mut quoted_values = 0;
        while quoted_values < QUOTED.len()
            && let Some(value) = next_quoted(&mut scanner)
        {
            values.push(extent(value));
            quoted_values += 1;
        }
        let has_extra = scanner.eat(b" ").is_some();
        if has_extra {
            values.push(extent(scanner.at..line.len()));
        }

        let variant = Variant {
            has_request_parts,
            quoted_values,
            has_extra,
        };
        Some(self.layouts[variant.number()].get_or_insert_with(|| variant.layout(line, values)))
    }
}

impl Variant {
    fn number(self) -> usize {
        self.quoted_values * 4
            + usize::from(self.has_request_parts) * 2
            + usize::from(self.has_extra)
    }

    #[cold]
    fn layout(self, line: &[u8], values: &[Extent]) -> LineLayout {
        let mut names = vec!["client", "ident", "user", "time"];
        if self.has_request_parts {
            names.extend(["method", "path", "protocol"]);
        } else {
            names.push("request");
        }
        names.extend(["status", "bytes"]);
        names.extend(&QUOTED[..self.quoted_values]);
        if self.has_extra {
            names.push("extra");
        }
        let slots = names.into_iter().map(|name| ValueSlot {
            field: Some(name),
            escaped: QUOTED.contains(&name) || name == "path" || name == "request",
        });
        LineLayout::new(Shape::of(line, values, slots), false)
    }
}

/// Takes a space and a quoted value, if a space or the end of the line follows them.
#[inline(always)]
fn next_quoted(scanner: &mut Scanner) -> Option<Range<usize>> {
    let mut ahead = *scanner;
    ahead.eat(b" ")?;
    let value = ahead.quoted()?;
    if !matches!(ahead.rest(), [] | [b' ', ..]) {
        return None;
    }
    *scanner = ahead;
    Some(value)
}

/// Returns the method, the path and the protocol. The path may hold spaces.
fn split_request(line: &[u8], request: &Range<usize>) -> Option<[Range<usize>; 3]> {
    let text = &line[request.clone()];
    let first_space = request.start + find_byte(text, [b' '])?;
    let last_space = request.start + text.iter().rposition(|&byte| byte == b' ')?;
    let protocol = last_space + 1..request.end;
    if first_space == last_space || !line[protocol.clone()].starts_with(b"HTTP/") {
        return None;
    }
    Some([
        request.start..first_space,
        first_space + 1..last_space,
        protocol,
    ])
}
