//! The step that looks each event up in a table.

use crate::column::{Column, Name};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::filter::Filter;
use crate::engine::table::{Matches, Table, TableId};
use crate::store::{Block, SkipCause};

pub struct Lookup {
    pub table: TableId,
    /// The event's side of each of the table's keys.
    pub fields: Vec<Name>,
    pub keeps_unmatched: bool,
    /// Whether it may set fields or repeat events.
    pub adds: bool,
    /// A join sets a field that the matched row lacks to the empty string, and first checks that
    /// its own are there.
    pub is_join: bool,
}

impl Lookup {
    pub fn matching(table: TableId, fields: Vec<Name>) -> Self {
        Self {
            table,
            fields,
            keeps_unmatched: false,
            adds: false,
            is_join: false,
        }
    }

    fn find<'t>(
        &self,
        table: &'t Table,
        batch: &mut Batch,
        context: &Context,
    ) -> Fallible<Matches<'t>> {
        table.find(
            self.fields
                .iter()
                .map(|field| batch.column(field))
                .collect(),
            context,
        )
    }
}

impl Filter for Lookup {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        Ok(self
            .find(context.table(self.table), batch, context)?
            .ranges
            .iter()
            .map(|rows| !rows.is_empty())
            .collect())
    }

    fn repeats_events(&self) -> bool {
        self.changes_events()
    }

    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        const UNMATCHED: u32 = u32::MAX;
        if !self.changes_events() {
            return self
                .test(batch, context)
                .map(|passes| batch.retain(&passes));
        }
        let table = context.table(self.table);
        let Matches { ranges, rows } = self.find(table, batch, context)?;
        context.check_rows(ranges.iter().map(|range| range.len().max(1)).sum())?;
        let (mut events, mut partners) = (Vec::new(), Vec::new());
        for (event, range) in (0..).zip(ranges) {
            partners.extend(&rows[range.start as usize..range.end as usize]);
            partners.extend((range.is_empty() && self.keeps_unmatched).then_some(UNMATCHED));
            events.resize(partners.len(), event);
        }
        batch.keep(&events);
        let blanks = self.is_join.then(|| {
            Column::from_options(partners.iter().map(|&row| (row != UNMATCHED).then_some("")))
        });
        for (name, column) in table.copied() {
            let values = column.take_or_missing(&partners);
            batch.assign(
                name,
                blanks
                    .as_ref()
                    .map_or(values.clone(), |blanks| values.or(blanks)),
            );
        }
        Ok(())
    }

    fn changes_events(&self) -> bool {
        self.adds || self.keeps_unmatched
    }

    fn required_fields(&self) -> Vec<Name> {
        if self.is_join && !self.keeps_unmatched {
            self.fields.clone()
        } else {
            Vec::new()
        }
    }

    fn rules_out(&self, block: &Block, context: &Context) -> Option<SkipCause> {
        context
            .table(self.table)
            .rules_out(block, &self.fields)
            .filter(|_| !self.keeps_unmatched)
    }
}
