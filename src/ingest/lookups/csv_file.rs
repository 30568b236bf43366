//! Reads a lookup file in CSV, as people and spreadsheets write it.

use csv::{Position, ReaderBuilder, StringRecord};

use super::FileError;
use crate::column::{Column, Texts};
use crate::engine::NamedColumns;
use crate::ingest::format::csv::{delimiter, holds_no_data};

const LINE_ENDS: [char; 2] = ['\r', '\n'];

#[derive(Clone, Default)]
struct CsvColumn {
    texts: Texts,
    codes: Vec<u32>,
}

pub(super) fn parse(text: &str) -> Result<NamedColumns, FileError> {
    let lines = text.split_inclusive(LINE_ENDS);
    let before_header = lines.take_while(|line| holds_no_data(line.trim().as_bytes()));
    let (skipped, table) = text.split_at(before_header.map(str::len).sum());
    let header_line = table.split(LINE_ENDS).next().unwrap_or_default();
    let mut records = ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter(header_line.as_bytes()))
        .from_reader(table.as_bytes())
        .into_records()
        // Spreadsheets write a row of commas for an empty one.
        .filter(|record| !record.as_ref().is_ok_and(|record| width(record) == 0));

    let header = records.next().transpose()?.unwrap_or_default();
    let mut builders = vec![CsvColumn::default(); width(&header)];
    for record in records {
        let record = record?;
        if width(&record) > builders.len() {
            let line_in_table = record.position().map_or(0, Position::line);
            return Err(FileError::TooManyValues {
                line: line_in_table + skipped.matches('\n').count() as u64,
                values: width(&record),
                names: builders.len(),
            });
        }
        for (index, builder) in builders.iter_mut().enumerate() {
            let code = record
                .get(index)
                .map_or(0, |cell| builder.texts.push(cell.as_bytes()));
            builder.codes.push(code);
        }
    }

    let mut columns = Vec::new();
    for (name, builder) in header.iter().zip(builders) {
        if !name.is_empty() {
            columns.push((
                name.into(),
                Column::from_texts(builder.texts, builder.codes),
            ));
        }
    }
    Ok(columns)
}

/// Returns how many cells a record has, less the empty ones that spreadsheets pad it with.
fn width(record: &StringRecord) -> usize {
    record.len()
        - record
            .iter()
            .rev()
            .take_while(|cell| cell.is_empty())
            .count()
}
