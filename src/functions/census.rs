//! Which fields the events have.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Function;
use super::count::{counting, counting_distinct};
use super::order::{LIMIT, ranking};
use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::aggregate::{
    Accumulator, Aggregate, Combined, CombinedState, SortKey, SortType,
};
use crate::engine::context::{Context, Fallible};
use crate::engine::fields::FieldSet;
use crate::engine::operation::Operation;
use crate::engine::plan::Args;

const FIELD: &str = "field";
const VALUE: &str = "value";
const COUNT: &str = "_count";

pub const FIELDSET: Function = Function {
    name: "fieldset",
    summary: "A row for each field that some event has, with its name in `field`.",
    params: &[],
    example: "level = error | fieldset()",
    plan: |args| {
        Ok(Operation::chain([
            census(args, None),
            Operation::change(|batch| batch.remove(&COUNT.into())),
        ]))
    },
};

pub const FIELDSTATS: Function = Function {
    name: "fieldstats",
    summary: "A row for each field, the commonest first: `field`, `_count` of the events that \
              have it, and `distinct` values.",
    params: &[LIMIT.unnamed()],
    example: "fieldstats()",
    plan: |args| {
        let distinct = counting_distinct(VALUE.into(), args.planner.output("distinct"));
        let commonest = SortKey {
            field: COUNT.into(),
            descending: true,
            kind: SortType::Number,
        };
        Ok(Operation::chain([
            census(args, Some(distinct)),
            ranking(args, vec![commonest], false)?,
        ]))
    },
};

/// A row for each field, in order of name: how many events have it, and what `more` makes of its
/// values.
fn census(args: &Args, more: Option<Box<dyn Aggregate>>) -> Operation {
    args.planner.reads(FieldSet::any());
    args.planner.output(FIELD);
    let count = counting(Some(VALUE.into()), args.planner.output(COUNT));
    let functions = Arc::new(Combined([count].into_iter().chain(more).collect()));
    Operation::aggregate(Census {
        functions,
        fields: BTreeMap::new(),
        bytes: 0,
    })
}

/// A batch's own order of fields depends on which events share a block.
pub(super) fn columns_by_name(batch: &mut Batch) -> Vec<(Name, Column)> {
    let mut columns = batch.columns();
    columns.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    columns
}

struct Census {
    functions: Arc<Combined>,
    fields: BTreeMap<Name, CombinedState>,
    bytes: usize,
}

impl Census {
    /// What a field's entry takes, besides its name and its functions' state.
    const ENTRY_BYTES: usize = 512;

    fn update<T>(&mut self, field: &Name, change: impl FnOnce(&mut CombinedState) -> T) -> T {
        let parts = self.fields.entry(field.clone()).or_insert_with(|| {
            self.bytes += Self::ENTRY_BYTES + field.len();
            self.functions.start_parts()
        });
        let before = parts.heap_size();
        let result = change(parts);
        self.bytes = (self.bytes + parts.heap_size()).saturating_sub(before);
        result
    }
}

impl Aggregate for Census {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(Self {
            functions: self.functions.clone(),
            fields: BTreeMap::new(),
            bytes: 0,
        })
    }
}

impl Accumulator for Census {
    fn add(&mut self, batch: &mut Batch, groups: usize, context: &Context) -> Fallible<()> {
        let blank = Batch::blank(batch.len()).with_groups(batch.groups().map(<[u32]>::to_vec));
        for (field, column) in batch.columns() {
            self.update(&field, |parts| {
                parts.add(
                    &mut blank.clone().with(&VALUE.into(), column),
                    groups,
                    context,
                )
            })?;
            context.check_memory(self.bytes)?;
        }
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        for (field, others) in &other.downcast::<Self>().fields {
            self.update(field, |parts| parts.merge(others, mapping, groups));
        }
    }

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        let (mut outputs, mut rows) = (Vec::new(), 0);
        for (field, parts) in &self.fields {
            let mut counts = parts.finish(groups, context)?;
            let mut output =
                Batch::per_group(groups).with(&FIELD.into(), Column::constant(field, groups));
            counts
                .columns()
                .into_iter()
                .for_each(|(name, column)| output.set(&name, column));
            output.retain(
                &counts
                    .column(COUNT)
                    .test_numbers(|count| count.to_f64() > 0.0),
            );
            rows += output.len();
            context.check_rows(rows)?;
            outputs.push(output);
        }
        Ok(Batch::concat(outputs).sorted_by_group())
    }

    fn heap_size(&self) -> usize {
        self.bytes
    }
}
