//! A `{ pipeline }`, or a call, in the place of a condition.

use super::Filter;
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::operation::PerEvent;

/// An event passes if the steps output something for it. What they do to it is thrown away.
pub struct Condition(pub Vec<PerEvent>);

impl Filter for Condition {
    fn test(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<bool>> {
        // Each row is made a group of its own, so an output row's group says where it came from.
        let own_groups = (0..batch.len() as u32).collect();
        let mut output = batch.fork().with_groups(Some(own_groups));
        PerEvent::apply_all(&self.0, &mut output, context)?;
        batch.add_bytes_read(output.take_bytes_read());
        let mut passes = vec![false; batch.len()];
        for row in 0..output.len() {
            passes[output.group_of(row) as usize] = true;
        }
        Ok(passes)
    }
}
