//! `transpose()`.

use indexmap::IndexMap;

use super::census::columns_by_name;
use super::order::ranking_up_to;
use super::{Function, Param};
use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::aggregate::rows_by_group;
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;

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
    plan: |args| {
        args.planner.reads(FieldSet::any());
        let pivot = args.optional("pivot");
        let header = args
            .optional("header")
            .or(pivot)
            .map(Arg::field)
            .transpose()?;
        let column = pivot
            .filter(|_| !args.get("column").is_given)
            .unwrap_or(args.get("column"))
            .output()?;
        args.planner.writes(FieldSet::any());
        let swap = Operation::transform(move |batch, context| {
            transpose(batch, header.as_deref(), &column, context)
        });
        Ok(Operation::chain([
            ranking_up_to(MAX_ROWS, args, Vec::new(), false)?,
            swap,
        ]))
    },
};

fn transpose(
    batch: &mut Batch,
    header: Option<&str>,
    label: &Name,
    context: &Context,
) -> Fallible<()> {
    let (headers, mut fields) = (
        header.map(|header| batch.column(header)),
        columns_by_name(batch),
    );
    fields.retain(|(name, _)| Some(&**name) != header);
    let (mut groups, mut labels, mut cells) = (
        Vec::new(),
        Vec::new(),
        IndexMap::<Name, Vec<Option<&[u8]>>>::new(),
    );
    for (group, rows) in (0..).zip(rows_by_group(batch, batch.groups_in_use())) {
        let rows = rows.start as usize..rows.end as usize;
        let heading = |(row, number): (usize, usize)| match headers
            .as_ref()
            .and_then(|headers| headers.str(row))
        {
            Some(name) => Name::from(name),
            None => format!("row[{number}]").into(),
        };
        let headings: Vec<Name> = rows.clone().zip(1..).map(heading).collect();
        for (name, column) in fields
            .iter()
            .filter(|(_, column)| rows.clone().any(|row| column.text(row).is_some()))
        {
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
