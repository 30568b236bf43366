//! A `{ pipeline }`, or a call, in the place of a condition.

use super::Filter;
use crate::engine::Batch;
use crate::engine::args::Arg;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::PerEvent;
use crate::lang::Error;

/// An event passes if the steps output something for it. What they do to it is thrown away.
pub struct Condition(Vec<PerEvent>);

impl Arg<'_> {
    pub fn condition(self) -> Result<Condition, Error> {
        self.per_event_steps().map(Condition)
    }
}

impl Filter for Condition {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        // Each row is its own group, which is how the output says where it came from.
        let mut output = batch
            .fork()
            .with_groups(Some((0..batch.len() as u32).collect()));
        PerEvent::apply_all(&self.0, &mut output, context)?;
        batch.add_bytes_read(output.take_bytes_read());
        let mut passes = vec![false; batch.len()];
        (0..output.len()).for_each(|row| passes[output.group_of(row) as usize] = true);
        Ok(passes)
    }
}
