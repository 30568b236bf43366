//! Text in known columns.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder, Terminator};

use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::functions::mapping::{assign_all, fields_in, text_to_fields};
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
    plan: |args| {
        let (columns, trims) = (
            args.get("columns").each(Arg::output)?,
            args.get("trim").flag()?,
        );
        let widths = args
            .get("widths")
            .each(|width| width.count(0..=i32::MAX as usize))?;
        if widths.len() != columns.len() {
            return Err(args
                .get("widths")
                .error("expected one width for each column"));
        }
        Ok(text_to_fields(
            args.get("field").field()?,
            move |mut text, fields| {
                for (column, &width) in columns.iter().zip(&widths) {
                    if text.is_empty() {
                        break;
                    }
                    let value;
                    (value, text) = text.split_at(
                        text.char_indices()
                            .nth(width)
                            .map_or(text.len(), |(at, _)| at),
                    );
                    fields.set(column, if trims { value.trim() } else { value });
                }
            },
        ))
    },
};

fn plan_csv(args: &Args) -> Result<Operation, Error> {
    let (field, columns) = (
        args.get("field").field()?,
        args.get("columns").each(Arg::output)?,
    );
    let (trims, excludes_empty) = (args.get("trim").flag()?, args.get("excludeEmpty").flag()?);
    let delimiter = Some(args.get("delimiter").character()?)
        .filter(|&delimiter| delimiter.is_ascii() && delimiter != '"');
    let delimiter = delimiter.ok_or_else(|| {
        args.get("delimiter")
            .error("expected an ASCII character other than `\"`")
    })?;
    Ok(Operation::transform(move |batch, context| {
        // No text holds this terminator, so a newline is part of its value.
        let mut reader = ReaderBuilder::new()
            .delimiter(delimiter as u8)
            .terminator(Terminator::Any(0xFF))
            .build();
        let mut buffer = Vec::new();
        let found = fields_in(&batch.column(&field), context, |mut text, fields| {
            reader.reset();
            buffer.resize(text.len() + 1, 0);
            for column in &columns {
                if trims {
                    text = text.trim_start_matches(|c: char| c.is_whitespace() && c != delimiter);
                }
                let Some(value) = next_value(&mut reader, &mut text, &mut buffer) else {
                    break;
                };
                let value = if trims { value.trim() } else { value };
                if !(excludes_empty && value.is_empty()) {
                    fields.set(column, value);
                }
            }
        })?;
        assign_all(found, batch);
        Ok(())
    }))
}

/// `buffer` is longer than `text`.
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
