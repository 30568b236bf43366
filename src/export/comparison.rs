//! Runs a query under both strategies, and holds none of its rows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::ControlFlow;

use crate::engine::{Batch, RowSink, Strategy};
use crate::profile::Run;
use crate::profile::compare::Comparison;

pub fn compare<E>(
    run: impl Fn(Strategy, &mut dyn RowSink) -> Result<Run, E>,
) -> Result<Comparison, E> {
    let digested = |strategy| {
        let mut digest = Digest::default();
        run(strategy, &mut digest).map(|run| (run, digest.0.finish()))
    };
    let ((index, by_index), (scan, by_scan)) =
        (digested(Strategy::Index)?, digested(Strategy::Scan)?);
    Ok(Comparison {
        same_result: by_index == by_scan,
        index,
        scan,
    })
}

/// Sums up rows in their order, whatever the order of their fields.
#[derive(Default)]
struct Digest(DefaultHasher);

impl RowSink for Digest {
    fn wants_every_field(&self) -> bool {
        true
    }

    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        let mut columns = batch.columns();
        columns.sort_by(|one, other| one.0.cmp(&other.0));
        for row in 0..batch.len() {
            columns
                .iter()
                .filter_map(|(name, column)| Some((name, column.text(row)?)))
                .for_each(|field| field.hash(&mut self.0));
            self.0.write_u8(b'\n');
        }
        ControlFlow::Continue(())
    }
}
