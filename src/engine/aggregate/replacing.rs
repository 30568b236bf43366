//! An aggregate that discards its input and gives rows of its own.

use std::sync::Arc;

use super::{Accumulator, Aggregate};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::Operation;

/// Each group gets all of `rows`.
pub fn replacing_input(rows: impl Fn(&Context) -> Batch + Send + Sync + 'static) -> Operation {
    Operation::aggregate(Replacing(Arc::new(rows)))
}

#[derive(Clone)]
struct Replacing(Arc<dyn Fn(&Context) -> Batch + Send + Sync>);

impl Aggregate for Replacing {
    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(self.clone())
    }

    fn ignores_input(&self) -> bool {
        true
    }
}

impl Accumulator for Replacing {
    fn add(&mut self, _: &mut Batch, _: usize, _: &Context) -> Fallible<()> {
        Ok(())
    }

    fn merge(&mut self, _: &dyn Accumulator, _: &[u32], _: usize) {}

    fn finish(&self, groups: usize, context: &Context) -> Fallible<Batch> {
        let rows = self.0(context);
        context.check_rows(rows.len() * groups)?;
        let (groups, picks): (Vec<u32>, Vec<u32>) = (0..groups as u32)
            .flat_map(|group| (0..rows.len() as u32).map(move |row| (group, row)))
            .unzip();
        Ok(rows.take(&picks).with_groups(Some(groups)))
    }

    fn heap_size(&self) -> usize {
        0
    }
}
