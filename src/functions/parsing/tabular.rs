//! `parseCsv()` and `parseFixedWidth()`, which read text in known columns.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use crate::column::Name;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::columns::assign_all;
use crate::functions::mapping::{fields_in, text_to_fields};
use crate::functions::new_fields::NewFields;
use crate::functions::{Function, Param};
use crate::lang::Error;

const FIELD: Param = Param::default("field", "@rawstring", "The field to parse.").unnamed();
const COLUMNS: Param = Param::required(
    "columns",
    "The fields to set, in order. Those past the text's end are not set.",
);

pub const PARSE_CSV: Function = Function {
    name: "parseCsv",
    summary: "Sets fields from one row of CSV, whose values may be in double quotes.",
    params: &[
        FIELD,
        COLUMNS,
        Param::default("delimiter", ",", "The one ASCII character between values."),
        Param::default(
            "trim",
            "false",
            "With `true`, whitespace around each value is removed.",
        ),
        Param::default(
            "excludeEmpty",
            "false",
            "With `true`, empty values are left out.",
        ),
    ],
    example: r#"parseCsv(msg, columns=[what, why], delimiter=":", trim=true)"#,
    plan: plan_csv,
};

fn plan_csv(args: &Args) -> Result<Operation, Error> {
    let field = args.get("field").field()?;
    let format = CsvFormat {
        columns: args.get("columns").each(Arg::output)?,
        trims: args.get("trim").flag()?,
        excludes_empty: args.get("excludeEmpty").flag()?,
        delimiter: args.get("delimiter").character()?,
    };
    if !format.delimiter.is_ascii() || format.delimiter == '"' {
        return Err(args
            .get("delimiter")
            .error("expected an ASCII character other than `\"`"));
    }
    Ok(Operation::transform(move |batch, context| {
        let mut reader = format.reader();
        let mut buffer = Vec::new();
        let found = fields_in(&batch.column(&field), context, |text, fields| {
            format.read_row(text, &mut reader, &mut buffer, fields);
        })?;
        assign_all(found, batch);
        Ok(())
    }))
}

struct CsvFormat {
    columns: Vec<Name>,
    trims: bool,
    excludes_empty: bool,
    delimiter: char,
}

impl CsvFormat {
    fn reader(&self) -> Reader {
        // No text holds this terminator, so a newline is part of its value.
        ReaderBuilder::new()
            .delimiter(self.delimiter as u8)
            .terminator(Terminator::Any(0xFF))
            .build()
    }

    fn read_row(
        &self,
        mut text: &str,
        reader: &mut Reader,
        buffer: &mut Vec<u8>,
        fields: &mut NewFields,
    ) {
        reader.reset();
        buffer.resize(text.len() + 1, 0);
        for column in &self.columns {
            if self.trims {
                // A quote only opens a value if it comes first.
                text = text.trim_start_matches(|next: char| {
                    next.is_whitespace() && next != self.delimiter
                });
            }
            let Some(value) = next_value(reader, &mut text, buffer) else {
                break;
            };
            let value = if self.trims { value.trim() } else { value };
            if !(self.excludes_empty && value.is_empty()) {
                fields.set(column, value);
            }
        }
    }
}

pub const PARSE_FIXED_WIDTH: Function = Function {
    name: "parseFixedWidth",
    summary: "Sets fields from columns of fixed widths.",
    params: &[
        FIELD,
        COLUMNS,
        Param::required("widths", "The width of each column, in characters."),
        Param::default(
            "trim",
            "true",
            "Whether whitespace around each value is removed.",
        ),
    ],
    example: "parseFixedWidth(status, columns=[class, detail], widths=[1, 2])",
    plan: plan_parse_fixed_width,
};

fn plan_parse_fixed_width(args: &Args) -> Result<Operation, Error> {
    let columns = args.get("columns").each(Arg::output)?;
    let trims = args.get("trim").flag()?;
    let widths = args
        .get("widths")
        .each(|width| width.count(0..=i32::MAX as usize))?;
    if widths.len() != columns.len() {
        return Err(args
            .get("widths")
            .error("expected one width for each column"));
    }
    let field = args.get("field").field()?;
    Ok(text_to_fields(field, move |mut text, fields| {
        for (column, &width) in columns.iter().zip(&widths) {
            if text.is_empty() {
                break;
            }
            let end = text
                .char_indices()
                .nth(width)
                .map_or(text.len(), |(offset, _)| offset);
            let value = &text[..end];
            fields.set(column, if trims { value.trim() } else { value });
            text = &text[end..];
        }
    }))
}

/// Takes one value from the start of `text`, and unquotes it into `buffer`, which is longer than
/// `text`.
fn next_value<'b>(reader: &mut Reader, text: &mut &str, buffer: &'b mut [u8]) -> Option<&'b str> {
    let mut length = 0;
    loop {
        let (result, read, written) = reader.read_field(text.as_bytes(), &mut buffer[length..]);
        *text = text.get(read..)?;
        length += written;
        match result {
            ReadFieldResult::InputEmpty => {}
            ReadFieldResult::Field { .. } => return str::from_utf8(&buffer[..length]).ok(),
            ReadFieldResult::OutputFull | ReadFieldResult::End => return None,
        }
    }
}
