//! Takes a subquery's rows, keeping only what its table will use.

use std::ops::ControlFlow;

use super::{Layout, Table};
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, KeyTable, Sink};
use crate::store::Column;

pub struct Collect<'a> {
    layout: &'a Layout,
    context: &'a Context<'a>,
    keys: KeyTable,
    rows_of_key: Vec<usize>,
    parts: Vec<Batch>,
    bytes: usize,
    /// How many rows the subquery has given.
    pub rows: usize,
    result: Fallible<()>,
}

impl<'a> Collect<'a> {
    pub fn new(layout: &'a Layout, context: &'a Context<'a>) -> Self {
        let keys = KeyTable::new(layout.keys.len());
        Self {
            layout,
            context,
            keys,
            rows_of_key: Vec::new(),
            parts: Vec::new(),
            bytes: 0,
            rows: 0,
            result: Ok(()),
        }
    }

    pub fn finish(self) -> Fallible<Table> {
        self.result?;
        Table::new(
            Batch::concat_within_memory(self.parts, self.context)?,
            self.layout,
        )
    }

    /// Drops the rows whose key already has all that an event can match.
    fn drop_surplus(&mut self, batch: &mut Batch) {
        let columns: Vec<Column> = self
            .layout
            .keys
            .iter()
            .map(|key| batch.column(key))
            .collect();
        let keys = self.keys.assign(None, 1, &columns);
        self.rows_of_key.resize(self.keys.groups(), 0);
        let is_wanted = |key: u32| {
            self.rows_of_key[key as usize] += 1;
            self.rows_of_key[key as usize] <= self.layout.rows_per_match
        };
        batch.retain(&keys.into_iter().map(is_wanted).collect::<Vec<_>>());
    }
}

impl Sink for Collect<'_> {
    fn wants_every_field(&self) -> bool {
        self.layout.columns.is_none()
    }

    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        let cut_at = self
            .layout
            .limit
            .filter(|limit| self.rows + batch.len() > *limit);
        if let Some(limit) = cut_at {
            self.context.warn(format!(
                "a join's subquery gave more rows than its limit of {limit}, so matches may be \
                 lost"
            ));
            batch.keep(&(0..(limit - self.rows) as u32).collect::<Vec<_>>());
        }
        self.rows += batch.len();
        if !self.layout.keys.is_empty() {
            self.drop_surplus(&mut batch);
        }
        if !batch.is_empty() {
            self.layout.fields().inspect(|fields| batch.select(fields));
            batch.detach();
            batch.shrink();
            self.bytes += batch.heap_size();
            self.parts.push(batch);
        }
        // The table is built while the parts are still held.
        self.result = self
            .context
            .check_memory(2 * (self.bytes + self.keys.heap_size()));
        if cut_at.is_some() || self.result.is_err() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }
}
