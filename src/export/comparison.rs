//! Runs a query under both strategies, and holds none of its rows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use crate::engine::{Batch, RowSink, Strategy};
use crate::profile::Run;
use crate::profile::comparison::StrategyComparison;

pub fn compare<E>(
    run: impl Fn(Strategy, &mut dyn RowSink) -> Result<Run, E>,
) -> Result<StrategyComparison, E> {
    let mut index_rows = RowDigest::default();
    let index = run(Strategy::Index, &mut index_rows)?;
    let mut scan_rows = RowDigest::default();
    let scan = run(Strategy::Scan, &mut scan_rows)?;
    Ok(StrategyComparison {
        same_result: index_rows.hasher.finish() == scan_rows.hasher.finish(),
        index,
        scan,
    })
}

/// A hash of rows that depends on their order, but not on the order of their fields.
#[derive(Default)]
struct RowDigest {
    hasher: DefaultHasher,
}

impl RowSink for RowDigest {
    fn wants_every_field(&self) -> bool {
        true
    }

    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        let mut columns = batch.columns();
        columns.sort_by(|(one, _), (other, _)| one.cmp(other));
        for row in 0..batch.len() {
            for (name, column) in &columns {
                if let Some(text) = column.text(row) {
                    (name, text).hash(&mut self.hasher);
                }
            }
            self.hasher.write_u8(b'\n');
        }
        ControlFlow::Continue(())
    }
}
