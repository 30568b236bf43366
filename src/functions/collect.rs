//! `collect()`.

use std::sync::Arc;

use super::{Function, Param};
use crate::column::{Column, Name, Texts};
use crate::engine::Batch;
use crate::engine::aggregate::{Accumulator, Aggregate, Groups, Yield, rows_by_group};
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;
use crate::engine::plan::Arg;

const MAX_VALUES: usize = 1_000_000;
const MAX_JOINED_BYTES: usize = 10 << 20;

pub const COLLECT: Function = Function {
    name: "collect",
    summary: "Each field's distinct values in order of first appearance, joined into one text of \
              up to 10 MiB.",
    params: &[
        Param::required("fields", "The fields to collect.").unnamed(),
        Param::default(
            "limit",
            "2000",
            "The most values to keep of each field, up to 1,000,000 (`max`).",
        ),
        Param::default(
            "multival",
            "true",
            "With `false`, each value gets a row of its own instead.",
        ),
        Param::default("separator", "\n", "What goes between two values."),
    ],
    example: r#"groupBy(service, function=collect([user, status], separator=", "))"#,
    plan: |args| {
        let fields = args.get("fields").each(Arg::input_and_output)?;
        let separator = args.get("separator").text()?.into();
        Ok(Operation::aggregate(Collect {
            fields: fields.into_iter().map(Values::new).collect(),
            limit: args.get("limit").count(1..=MAX_VALUES)?,
            separator: args.get("multival").flag()?.then_some(separator),
        }))
    },
};

#[derive(Clone)]
struct Collect {
    fields: Vec<Values>,
    limit: usize,
    separator: Option<Arc<str>>,
}

/// One field's distinct values, as subgroups of each group.
#[derive(Clone)]
struct Values {
    field: Name,
    distinct: Groups,
    /// By group.
    counts: Vec<usize>,
}

impl Values {
    fn new(field: Name) -> Self {
        Self {
            distinct: Groups::new([field.clone()].into()),
            field,
            counts: Vec::new(),
        }
    }

    /// A group that is past the limit takes no more. Batches come in order, so what it has holds
    /// its first values.
    fn add(&mut self, batch: &mut Batch, groups: usize, limit: usize) {
        self.counts.resize(groups, 0);
        let has_room: Vec<bool> = (0..batch.len())
            .map(|row| self.counts[batch.group_of(row) as usize] <= limit)
            .collect();
        let (mut admitted, known) = (batch.fork(), self.distinct.count());
        admitted.retain(&has_room);
        self.distinct.split(&mut admitted, groups, |_, _| ());
        batch.add_bytes_read(admitted.take_bytes_read());
        self.count_from(known, groups);
    }

    fn count_from(&mut self, first: usize, groups: usize) {
        self.counts.resize(groups, 0);
        self.distinct
            .parents_from(first)
            .into_iter()
            .for_each(|group| self.counts[group as usize] += 1);
    }

    /// A row for each value.
    fn rows(&self, limit: usize, context: &Context) -> Batch {
        let (parents, mut kept) = (self.distinct.parents(), Vec::new());
        for values in self
            .distinct
            .in_order(&parents)
            .chunk_by(|&a, &b| parents[a as usize] == parents[b as usize])
        {
            if values.len() > limit {
                context.warn(format!(
                    "collect() kept only the first {limit} values of a field; `limit=` keeps more"
                ));
            }
            kept.extend(values.iter().take(limit));
        }
        let rows =
            Batch::blank(kept.len()).with_groups(Some(crate::column::gather(&parents, &kept)));
        self.distinct
            .keys(&kept)
            .into_iter()
            .fold(rows, |rows, (field, column)| rows.with(&field, column))
    }
}

/// Joins the values in each of some runs of rows.
pub(super) struct Joiner<'a> {
    pub separator: &'a str,
    /// For one run. The value that would go past it is left out, and so are those after it.
    pub max_bytes: usize,
    pub warning: &'a str,
}

impl Joiner<'_> {
    /// A row for each run. One that has no values lacks the field.
    pub fn join(
        &self,
        column: &Column,
        runs: &[std::ops::Range<u32>],
        context: &Context,
    ) -> Fallible<Column> {
        let (mut texts, mut codes, mut joined) = (Texts::default(), Vec::new(), Vec::new());
        for run in runs {
            let mut values = run.clone().filter_map(|row| column.text(row as usize));
            let first = values.next();
            joined.clear();
            joined.extend_from_slice(first.unwrap_or_default());
            for value in values {
                if joined.len() + self.separator.len() + value.len() > self.max_bytes {
                    context.warn(self.warning);
                    break;
                }
                joined.extend([self.separator.as_bytes(), value].into_iter().flatten());
            }
            context.check_memory(texts.bytes().len() + joined.len())?;
            codes.push(first.map_or(0, |_| texts.push(&joined)));
        }
        Ok(Column::from_texts(texts, codes))
    }
}

impl Aggregate for Collect {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn yields(&self) -> Yield {
        if self.separator.is_some() {
            Yield::Summary
        } else {
            Yield::Rows
        }
    }
}

impl Accumulator for Collect {
    fn add(&mut self, batch: &mut Batch, groups: usize, _: &Context) -> Fallible<()> {
        self.fields
            .iter_mut()
            .for_each(|values| values.add(batch, groups, self.limit));
        Ok(())
    }

    fn merge(&mut self, other: &dyn Accumulator, mapping: &[u32], groups: usize) {
        for (values, other) in self.fields.iter_mut().zip(&other.downcast::<Self>().fields) {
            let known = values.distinct.count();
            values.distinct.merge(&other.distinct, mapping);
            values.count_from(known, groups);
        }
    }

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        let of_fields = self
            .fields
            .iter()
            .map(|values| values.rows(self.limit, context));
        let Some(separator) = &self.separator else {
            return Ok(Batch::concat(of_fields.collect()).sorted_by_group());
        };
        let joiner = Joiner {
            separator,
            max_bytes: MAX_JOINED_BYTES,
            warning: "collect() cut a field to 10 MiB",
        };
        let mut output = Batch::per_group(groups);
        for (Values { field, .. }, mut rows) in self.fields.iter().zip(of_fields) {
            output.set(
                field,
                joiner.join(&rows.column(field), &rows_by_group(&rows, groups), context)?,
            );
        }
        Ok(output)
    }

    fn heap_size(&self) -> usize {
        self.fields
            .iter()
            .map(|values| values.distinct.heap_size() + size_of_val(&values.counts[..]))
            .sum()
    }
}
