//! `transpose()`.

use std::ops::Range;

use indexmap::IndexMap;

use super::order::ranking;
use super::{Function, Param};
use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::aggregate::rows_by_group;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::{Arg, Args};
use crate::lang::Error;

const MAX_ROWS: usize = 1_000;

pub const TRANSPOSE: Function = Function {
    name: "transpose",
    summary: "Swaps rows and columns: a row for each field, in order of name, with its values in \
              `row[1]`, `row[2]` and so on.",
    params: &[
        Param::optional("pivot", "Stands for both `header` and `column`.").unnamed(),
        Param::optional(
            "header",
            "A field whose values name the new columns, and which gets no row.",
        ),
        Param::default(
            "column",
            "column",
            "The field that holds each field's name.",
        ),
        Param::default(
            "limit",
            "5",
            "The most rows to take in, up to 1,000 (`max`).",
        ),
    ],
    example: "groupBy(service, function=[count(), max(ms)]) | transpose(header=service)",
    plan: plan_transpose,
};

fn plan_transpose(args: &Args) -> Result<Operation, Error> {
    args.planner.reads(FieldSet::any());
    let pivot = args.optional("pivot");
    let header = args
        .optional("header")
        .or(pivot)
        .map(Arg::field)
        .transpose()?;
    let column = match pivot {
        Some(pivot) if !args.get("column").is_given => pivot.output()?,
        _ => args.get("column").output()?,
    };
    args.planner.writes(FieldSet::any());
    let swap = Operation::transform(move |batch, context| {
        transpose(batch, header.as_deref(), &column, context)
    });
    let first_rows = Operation::aggregate(ranking(args, Vec::new(), MAX_ROWS)?);
    Ok(Operation::chain([first_rows, swap]))
}

fn transpose(
    batch: &mut Batch,
    header: Option<&str>,
    label: &Name,
    context: &Context,
) -> Fallible<()> {
    let headers = header.map(|header| batch.column(header));
    let mut fields = batch.columns();
    fields.retain(|(name, _)| Some(&**name) != header);
    // A batch's own order of fields depends on which events share a block.
    fields.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));

    let mut groups = Vec::new();
    let mut labels = Vec::new();
    let mut cells = IndexMap::<Name, Vec<Option<&[u8]>>>::new();
    for (group, rows) in (0..).zip(rows_by_group(batch, batch.groups_in_use())) {
        let rows = rows.start as usize..rows.end as usize;
        let headings = headings(headers.as_ref(), rows.clone());
        for (name, column) in &fields {
            if rows.clone().all(|row| column.text(row).is_none()) {
                continue;
            }
            for (row, heading) in rows.clone().zip(&headings) {
                let cells = cells.entry(heading.clone()).or_default();
                cells.resize(labels.len(), None);
                cells.push(column.text(row));
            }
            groups.push(group);
            labels.push(Some(name.as_bytes()));
            context.check_rows(labels.len() * cells.len())?;
        }
    }
    let mut output = Batch::blank(groups.len())
        .with_groups(Some(groups))
        .with(label, Column::from_options(labels));
    for (heading, mut cells) in cells {
        cells.resize(output.len(), None);
        output.assign(&heading, Column::from_options(cells));
    }
    *batch = output;
    Ok(())
}

/// Returns the name of the column that each of `rows` becomes.
fn headings(headers: Option<&Column>, rows: Range<usize>) -> Vec<Name> {
    let heading = |row: usize| match headers.and_then(|headers| headers.str(row)) {
        Some(name) => Name::from(name),
        None => format!("row[{}]", row - rows.start + 1).into(),
    };
    rows.clone().map(heading).collect()
}
