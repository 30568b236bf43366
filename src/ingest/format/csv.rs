//! CSV with a header. This gives the position of each value, which a CSV library does not.

use std::ops::Range;

use super::fields::Fields;
use crate::column::Number;
use crate::text::time;

/// The likeliest comes last.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];

const HEADER_IS_A_RECORD: &str = "the CSV header holds a number or a time; if it is a record, \
                                  read the file as text, with `parseCsv(columns=[...])`";
const RECORD_IS_TOO_LONG: &str = "a record has more values than the CSV header has names, and the \
                                  rest are no fields; add their names to the header";

#[derive(Default)]
pub struct Header {
    pub text: Vec<u8>,
    delimiter: u8,
    names: Vec<String>,
    /// Whether some record has had a value past the last name.
    /// What is odd about it or its records, if that has not been reported yet.
    pub doubt: std::cell::Cell<Option<&'static str>>,
}

struct Cell {
    /// Less its quotes.
    value: Range<usize>,
    is_quoted: bool,
    is_closed: bool,
}

/// The one that splits `header` into the most names.
pub fn delimiter(header: &[u8]) -> u8 {
    let outside_quotes = || header.split(|&byte| byte == b'"').step_by(2).flatten();
    let count = |delimiter: &u8| outside_quotes().filter(|&byte| byte == delimiter).count();
    DELIMITERS.into_iter().max_by_key(count).unwrap_or(b',')
}

/// Whether the record goes on in the next line.
pub fn ends_in_quotes(line: &[u8], delimiter: u8, starts_in_quotes: bool) -> bool {
    cells(line, delimiter, starts_in_quotes)
        .last()
        .is_some_and(|cell| !cell.is_closed)
}

/// A spreadsheet's empty row, or its note of the delimiter.
pub fn holds_no_data(record: &[u8]) -> bool {
    matches!(record, [b's', b'e', b'p', b'=', _])
        || record.iter().all(|byte| DELIMITERS.contains(byte))
}

/// Whether `first`, which was taken for the header, is a title above the real one.
pub fn is_title_of(first: &[u8], next: &[u8]) -> bool {
    let filled = |record| {
        cells(record, delimiter(record), false)
            .filter(|cell| !cell.value.is_empty())
            .take(2)
            .count()
    };
    filled(first) == 1 && (first.contains(&b' ') || filled(next) > 1)
}

fn cells(record: &[u8], delimiter: u8, mut starts_in_quotes: bool) -> impl Iterator<Item = Cell> {
    let mut next = Some(0);
    let find =
        move |byte, from: usize| memchr::memchr(byte, &record[from..]).map(|found| from + found);
    std::iter::from_fn(move || {
        let at = next?;
        let start = at
            + record[at..]
                .iter()
                .take_while(|&&byte| byte == b' ')
                .count();
        let start = match std::mem::take(&mut starts_in_quotes) {
            true => at,
            false if record.get(start) == Some(&b'"') => start + 1,
            false => {
                let end = find(delimiter, at);
                next = end.map(|end| end + 1);
                let length = record[start..end.unwrap_or(record.len())]
                    .trim_ascii_end()
                    .len();
                return Some(Cell {
                    value: start..start + length,
                    is_quoted: false,
                    is_closed: true,
                });
            }
        };
        let mut close = find(b'"', start);
        while let Some(doubled) = close.filter(|&quote| record.get(quote + 1) == Some(&b'"')) {
            close = find(b'"', doubled + 2);
        }
        next = close
            .and_then(|close| find(delimiter, close))
            .map(|end| end + 1);
        Some(Cell {
            value: start..close.unwrap_or(record.len()),
            is_quoted: true,
            is_closed: close.is_some(),
        })
    })
}

impl Cell {
    fn text(&self, record: &[u8]) -> String {
        let text = String::from_utf8_lossy(&record[self.value.clone()]);
        if self.is_quoted {
            text.replace("\"\"", "\"")
        } else {
            text.into_owned()
        }
    }
}

impl Header {
    pub fn new(text: &[u8]) -> Self {
        let delimiter = delimiter(text);
        let names: Vec<String> = cells(text, delimiter, false)
            .map(|cell| cell.text(text).trim().to_owned())
            .collect();
        let is_value =
            |name: &String| !Number::parse(name.as_bytes()).is_none() || time::find(name).is_some();
        let doubt = names.iter().any(is_value).then_some(HEADER_IS_A_RECORD);
        Self {
            text: text.to_vec(),
            delimiter,
            names,
            doubt: doubt.into(),
        }
    }

    /// Values past the last name are no fields.
    pub fn parse(&self, record: &[u8], fields: &mut Fields) -> Option<()> {
        for (index, cell) in cells(record, self.delimiter, false).enumerate() {
            if index >= self.names.len() && !cell.value.is_empty() {
                self.doubt
                    .set(self.doubt.get().or(Some(RECORD_IS_TOO_LONG)));
            }
            let name = self.names.get(index).map_or("", String::as_str);
            match cell.is_quoted && record[cell.value.clone()].contains(&b'"') {
                true => fields.add_decoded(name, cell.value.clone(), cell.text(record)),
                false => fields.add(name, cell.value),
            }
        }
        (!self.names.is_empty()).then_some(())
    }
}
