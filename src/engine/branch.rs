//! `case` and `match`: each event takes the first branch that outputs something for it.

use super::Batch;
use super::context::{Context, Fallible};
use super::operation::{Operation, PerEvent, Transform};
use crate::column::{gather, positions};

pub struct Branches {
    branches: Vec<Vec<PerEvent>>,
}

impl Branches {
    pub fn operation(branches: Vec<Vec<PerEvent>>) -> Operation {
        Operation::Each(PerEvent::Transform(Box::new(Self { branches })))
    }

    /// Returns the output of each branch that has any. Each row of `batch` is made a group of its
    /// own, so an output row's group says which row it came from.
    fn outputs(&self, batch: &mut Batch, context: &Context) -> Fallible<Vec<Batch>> {
        let mut is_waiting = vec![true; batch.len()];
        let mut outputs = Vec::new();
        for steps in &self.branches {
            let rows = positions(&is_waiting);
            let mut output = batch.take(&rows).with_groups(Some(rows));
            PerEvent::apply_all(steps, &mut output, context)?;
            batch.add_bytes_read(output.take_bytes_read());
            for row in 0..output.len() {
                is_waiting[output.group_of(row) as usize] = false;
            }
            if !output.is_empty() {
                outputs.push(output);
            }
        }
        Ok(outputs)
    }
}

impl Transform for Branches {
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let outputs = self.outputs(batch, context)?;
        let mut whole = batch.reunite(outputs);

        // The rows go back into their first order, and into the groups that they came in.
        let input_rows = whole.groups().unwrap_or_default();
        let mut in_order: Vec<u32> = (0..input_rows.len() as u32).collect();
        in_order.sort_by_key(|&row| input_rows[row as usize]);
        let groups = batch
            .groups()
            .map(|groups| gather(groups, &gather(input_rows, &in_order)));
        whole.keep(&in_order);
        whole.add_bytes_read(batch.take_bytes_read());
        *batch = whole.with_groups(groups);
        Ok(())
    }
}
