//! CSV with a header. This gives the position of each value, which a CSV library does not.

use std::ops::Range;

use super::fields::LineFields;
use crate::column::Number;
use crate::text::time;

/// The likeliest comes last, and so wins a tie.
const DELIMITERS: [u8; 4] = [b'|', b'\t', b';', b','];

/// Why a file's header may not be the right one.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum HeaderDoubt {
    #[error(
        "the CSV header holds a number or a time; if it is a record, read the file as text, with \
         `parseCsv(columns=[...])`"
    )]
    LooksLikeARecord,
    #[error(
        "a record has more values than the CSV header has names, and the rest are no fields; add \
         their names to the header"
    )]
    TooFewNames,
}

#[derive(Default)]
pub struct Header {
    pub text: Vec<u8>,
    delimiter: u8,
    names: Vec<String>,
    /// What is odd about the header, if that has not been reported yet.
    pub doubt: Option<HeaderDoubt>,
}

struct Cell {
    /// The value's bytes, without any quotes.
    value: Range<usize>,
    is_quoted: bool,
    /// This is false where the record ends before the closing quote.
    is_closed: bool,
}

/// The cells of one record, or of one line of it.
struct CsvCells<'a> {
    record: &'a [u8],
    delimiter: u8,
    /// Where the next cell starts, if there is one.
    next: Option<usize>,
    /// Whether the next cell goes on from an earlier line, inside its quotes.
    starts_in_quotes: bool,
}

/// Returns the delimiter that splits `header` into the most names.
pub fn delimiter(header: &[u8]) -> u8 {
    let count = |delimiter: &u8| {
        let outside_quotes = header.split(|&byte| byte == b'"').step_by(2).flatten();
        outside_quotes.filter(|&byte| byte == delimiter).count()
    };
    DELIMITERS.into_iter().max_by_key(count).unwrap_or(b',')
}

/// Returns whether the record goes on in the next line.
pub fn ends_in_quotes(line: &[u8], delimiter: u8, starts_in_quotes: bool) -> bool {
    let cells = CsvCells {
        starts_in_quotes,
        ..CsvCells::new(line, delimiter)
    };
    cells.last().is_some_and(|cell| !cell.is_closed)
}

/// Returns whether this is a spreadsheet's empty row, or its note of the delimiter.
pub fn holds_no_data(record: &[u8]) -> bool {
    matches!(record, [b's', b'e', b'p', b'=', _])
        || record.iter().all(|byte| DELIMITERS.contains(byte))
}

/// Returns whether `first`, which was taken for the header, is a title above the real one.
pub fn is_title_of(first: &[u8], next: &[u8]) -> bool {
    let filled_up_to_two = |record| {
        let cells = CsvCells::new(record, delimiter(record));
        cells.filter(|cell| !cell.value.is_empty()).take(2).count()
    };
    filled_up_to_two(first) == 1 && (first.contains(&b' ') || filled_up_to_two(next) > 1)
}

impl<'a> CsvCells<'a> {
    fn new(record: &'a [u8], delimiter: u8) -> Self {
        Self {
            record,
            delimiter,
            next: Some(0),
            starts_in_quotes: false,
        }
    }

    fn position_of(&self, byte: u8, from: usize) -> Option<usize> {
        Some(from + memchr::memchr(byte, &self.record[from..])?)
    }

    fn unquoted(&mut self, start: usize) -> Cell {
        let end = self.position_of(self.delimiter, start);
        self.next = end.map(|end| end + 1);
        let text = &self.record[start..end.unwrap_or(self.record.len())];
        Cell {
            value: start..start + text.trim_ascii_end().len(),
            is_quoted: false,
            is_closed: true,
        }
    }

    /// `start` is just after the opening quote. Two quotes in a row stand for one.
    fn quoted(&mut self, start: usize) -> Cell {
        let mut close = self.position_of(b'"', start);
        while let Some(quote) = close
            && self.record.get(quote + 1) == Some(&b'"')
        {
            close = self.position_of(b'"', quote + 2);
        }
        self.next = close
            .and_then(|close| self.position_of(self.delimiter, close))
            .map(|end| end + 1);
        Cell {
            value: start..close.unwrap_or(self.record.len()),
            is_quoted: true,
            is_closed: close.is_some(),
        }
    }
}

impl Iterator for CsvCells<'_> {
    type Item = Cell;

    fn next(&mut self) -> Option<Cell> {
        let at = self.next?;
        if self.starts_in_quotes {
            self.starts_in_quotes = false;
            return Some(self.quoted(at));
        }
        let start = at
            + self.record[at..]
                .iter()
                .take_while(|&&byte| byte == b' ')
                .count();
        if self.record.get(start) == Some(&b'"') {
            Some(self.quoted(start + 1))
        } else {
            Some(self.unquoted(start))
        }
    }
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
        let names: Vec<String> = CsvCells::new(text, delimiter)
            .map(|cell| cell.text(text).trim().to_owned())
            .collect();
        let is_a_value =
            |name: &String| !Number::parse(name.as_bytes()).is_none() || time::find(name).is_some();
        let doubt = names
            .iter()
            .any(is_a_value)
            .then_some(HeaderDoubt::LooksLikeARecord);
        Self {
            text: text.to_vec(),
            delimiter,
            names,
            doubt,
        }
    }

    /// Fills `fields`, or returns `None` if no header has been read. Values past the last name are
    /// no fields.
    pub fn parse(&mut self, record: &[u8], fields: &mut LineFields) -> Option<()> {
        for (index, cell) in CsvCells::new(record, self.delimiter).enumerate() {
            if index >= self.names.len() && !cell.value.is_empty() {
                self.doubt.get_or_insert(HeaderDoubt::TooFewNames);
            }
            let name = self.names.get(index).map_or("", String::as_str);
            if cell.is_quoted && record[cell.value.clone()].contains(&b'"') {
                fields.add_decoded(name, cell.value.clone(), cell.text(record));
            } else {
                fields.add(name, cell.value);
            }
        }
        if self.names.is_empty() {
            None
        } else {
            Some(())
        }
    }
}
