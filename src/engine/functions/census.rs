//! Which fields the events have.

use super::Function;
use super::count::{counting, counting_distinct};
use super::group_by::grouping;
use super::order::{LIMIT, ranking};
use crate::engine::Batch;
use crate::engine::aggregate::{SortKey, SortType};
use crate::engine::args::Args;
use crate::engine::context::{Context, Fallible};
use crate::engine::effects::Fields;
use crate::engine::operation::Operation;
use crate::store::{Column, Name};

const FIELD: &str = "field";
const VALUE: &str = "value";

pub const FIELDSET: Function = Function {
    name: "fieldset",
    summary: "A row for each field that some event has, with its name in `field`.",
    params: &[],
    example: "level = error | fieldset()",
    plan: |args| Ok(Operation::chain([cells(args), grouping([args.planner.target(FIELD)].into(), Vec::new())])),
};

pub const FIELDSTATS: Function = Function {
    name: "fieldstats",
    summary: "A row for each field, the commonest first: `field`, `_count` of the events that have it, and `distinct` values.",
    params: &[LIMIT.unnamed()],
    example: "fieldstats()",
    plan: |args| {
        let [count, distinct, field] = ["_count", "distinct", FIELD].map(|name| args.planner.target(name));
        let functions = vec![counting(None, count.clone()), counting_distinct(VALUE.into(), distinct)];
        let commonest = ranking(args, vec![SortKey { field: count, descending: true, kind: SortType::Number }], false)?;
        Ok(Operation::chain([cells(args), grouping([field].into(), functions), commonest]))
    },
};

/// A row for each field of each event.
fn cells(args: &Args) -> Operation {
    args.planner.reads(Fields::any());
    Operation::transform(unpivot)
}

/// A batch's own order of fields depends on which events share a block.
pub(super) fn columns_by_name(batch: &mut Batch) -> Vec<(Name, Column)> {
    let mut columns = batch.columns();
    columns.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    columns
}

fn unpivot(batch: &mut Batch, context: &Context) -> Fallible<()> {
    let (names, columns): (Vec<Name>, Vec<Column>) = columns_by_name(batch).into_iter().unzip();
    let (mut rows, mut fields, mut cells) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..batch.len() {
        for field in (0..columns.len()).filter(|&field| columns[field].codes()[row] != 0) {
            rows.push(row as u32);
            fields.push(field as u32);
            cells.push((field * batch.len() + row) as u32);
        }
        context.check_rows(rows.len())?;
    }
    batch.select(&[]);
    batch.keep(&rows);
    batch.set(&FIELD.into(), Column::from_options(names.iter().map(|name| Some(name.as_bytes()))).take(&fields));
    batch.set(&VALUE.into(), Column::concat(&columns).take(&cells));
    Ok(())
}
