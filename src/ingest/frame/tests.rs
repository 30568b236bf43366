use std::sync::Arc;

use super::{Framer, Framing, Multiline, MultilineRule};
use crate::ingest::envelope::Envelope;

/// Frames `input` into lines of at most 5 bytes, giving it in pieces of every size.
#[track_caller]
fn check(input: &[u8], expected: &str, truncated: u64) {
    for size in 1..=input.len() {
        let framing = Framing {
            max_line: 5,
            ..Framing::default()
        };
        let mut framer = Framer::new(&Arc::new(framing));
        let mut out = String::new();
        let mut sink = |lines: &[u8]| {
            assert!(lines.ends_with(b"\n"));
            out += &String::from_utf8_lossy(lines);
        };
        for piece in input.chunks(size) {
            framer.push(piece, &mut sink);
        }
        framer.flush(&mut sink);
        assert_eq!(
            (out.as_str(), framer.take_truncated()),
            (expected, truncated),
            "in pieces of {size}"
        );
    }
}

#[test]
fn lines_come_out_whole() {
    check(b"a\r\n\nbc\n12345\nlast", "a\r\n\nbc\n12345\nlast\n", 0);
}

#[test]
fn long_lines_are_cut_between_characters() {
    check(b"a\n123456\nb\n1234567890123", "a\n12345\nb\n12345\n", 2);
    check("123日本\n12日本\n".as_bytes(), "123\n12日\n", 2);
}

#[test]
fn a_return_ends_lines_only_where_no_newline_does() {
    check(b"a\rbc\rd\r1234\rlast", "a\nbc\nd\n1234\nlast\n", 0);
    check(b"1%\r2%\nb\r", "1%\r2%\nb\n", 0);
}

#[test]
fn holes_are_skipped() {
    check(b"\0\0\0\0\0\0\0a\nb\n\0\0c\0d\n\0", "a\nb\nc\0d\n", 0);
}

#[test]
fn byte_order_marks_choose_the_encoding() {
    check(b"\xEF\xBB\xBFa\n", "a\n", 0);
    check(b"\xFF\xFE\xE9\0\n\0b\0", "é\nb\n", 0);
    check(b"\xFE\xFF\0\xE9\0\n", "é\n", 0);
    check(b"\xEFa\n", "\u{FFFD}a\n", 0);
}

#[test]
fn saving_what_is_held_at_any_byte_changes_nothing() {
    let cri = [
        "stdout P a",
        "stderr F x",
        "stdout F b",
        "stdout F  é",
        "stderr F y",
    ];
    let cri = cri
        .map(|record| format!("2024-03-05T09:00:00Z {record}\n"))
        .concat();
    let wide: Vec<u8> = "\u{feff}a,b\n1,\"😀\n\"\n2,3"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (framing, input, expected) in [
        (
            Framing {
                multiline: Some(Multiline::new(MultilineRule::Java)),
                ..Framing::default()
            },
            cri.as_bytes(),
            &["x", "ab\n é", "y"][..],
        ),
        (
            Framing {
                is_csv: true,
                ..Framing::default()
            },
            &wide,
            &["1,\"😀\n\"", "2,3"],
        ),
    ] {
        let framing = Arc::new(framing);
        let mut out = Vec::new();
        let mut framer = Framer::new(&framing);
        for byte in input.chunks(1) {
            framer.push(byte, &mut |events| out.extend_from_slice(events));
            framer = Framer::holding(&framing, framer.held.clone());
        }
        framer.flush(&mut |events| out.extend_from_slice(events));
        let rest = &mut &out[..];
        let events = std::iter::from_fn(|| Envelope::take(rest)).filter(|event| !event.is_header);
        assert_eq!(
            events
                .map(|event| String::from_utf8_lossy(event.text))
                .collect::<Vec<_>>(),
            expected
        );
    }
}
