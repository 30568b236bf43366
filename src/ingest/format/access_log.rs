//! The common and combined log formats of Apache and nginx.

use std::ops::Range;

use super::fields::Scanner;
use super::predict::Layout;
use crate::column::Extent;
use crate::simd::find_byte;
use crate::store::{Shape, ValueSlot};

const START: [&str; 4] = ["client", "ident", "user", "time"];
const REQUEST_PARTS: [&str; 3] = ["method", "path", "protocol"];
const QUOTED: [&str; 2] = ["referer", "user_agent"];

/// The text between the values is fixed, so the format has few shapes: one for each choice of its
/// optional parts.
#[derive(Default)]
pub struct AccessLog([[[Option<Layout>; 2]; QUOTED.len() + 1]; 2]);

impl AccessLog {
    /// `client ident user [time] "request" status bytes`, then perhaps `"referer" "user_agent"`,
    /// then anything.
    pub fn layout(&mut self, line: &[u8], values: &mut Vec<Extent>) -> Option<&Layout> {
        let mut scanner = Scanner { line, at: 0 };
        let (client, ident, user) = (scanner.word()?, scanner.word()?, scanner.word()?);
        scanner.eat(b"[")?;
        let time = scanner.until([b']'])?;
        scanner.eat(b"] ")?;
        let request = scanner.quoted()?;
        scanner.eat(b" ")?;
        let status = scanner
            .word()
            .filter(|status| status.len() == 3 && scanner.is_number(status))?;
        let bytes = scanner
            .until([b' '])
            .filter(|bytes| scanner.is_number(bytes) || line[bytes.clone()] == *b"-")?;

        values.clear();
        let mut add = |ranges: &[Range<usize>]| {
            values.extend(ranges.iter().map(|it| Extent::new(it.start, it.end)))
        };
        add(&[client, ident, user, time]);
        let parts = split_request(line, &request);
        add(parts
            .as_ref()
            .map_or(std::slice::from_ref(&request), |parts| parts));
        add(&[status, bytes]);
        let mut quoted = 0;
        while let mut ahead = scanner
            && quoted < QUOTED.len()
            && let Some(value) = ahead.eat(b" ").and_then(|()| ahead.quoted())
            && matches!(ahead.rest(), [] | [b' ', ..])
        {
            add(std::slice::from_ref(&value));
            (scanner, quoted) = (ahead, quoted + 1);
        }
        let extra = scanner.eat(b" ").map(|()| scanner.at..line.len());
        add(extra.as_slice());

        Some(
            self.0[usize::from(parts.is_some())][quoted][usize::from(extra.is_some())]
                .get_or_insert_with(|| {
                    let request: &[&str] = if parts.is_some() {
                        &REQUEST_PARTS
                    } else {
                        &["request"]
                    };
                    let names = [
                        &START[..],
                        request,
                        &["status", "bytes"],
                        &QUOTED[..quoted],
                        &["extra"],
                    ]
                    .concat();
                    let slot = |name| ValueSlot {
                        field: Some(name),
                        escaped: QUOTED.contains(&name) || ["path", "request"].contains(&name),
                    };
                    Layout::new(Shape::of(line, values, names.into_iter().map(slot)), false)
                }),
        )
    }
}

fn split_request(line: &[u8], &Range { start, end }: &Range<usize>) -> Option<[Range<usize>; 3]> {
    let text = &line[start..end];
    let (first, last) = (
        find_byte(text, [b' '])?,
        text.iter().rposition(|&byte| byte == b' ')?,
    );
    (first < last && text[last + 1..].starts_with(b"HTTP/")).then_some([
        start..start + first,
        start + first + 1..start + last,
        start + last + 1..end,
    ])
}
