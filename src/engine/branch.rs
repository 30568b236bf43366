//! `case` and `match`: each event takes the first branch that outputs something for it.

use super::Batch;
use super::context::{Context, Fallible};
use super::operation::{PerEvent, Transform};
use crate::store::{gather, positions};

pub struct Branches(pub Vec<Vec<PerEvent>>);

impl Transform for Branches {
    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let (mut waiting, mut outputs) = (vec![true; batch.len()], Vec::new());
        for steps in &self.0 {
            let rows = positions(&waiting);
            // Each row is its own group, which is how the output says where it came from.
            let mut output = batch.take(&rows).with_groups(Some(rows));
            PerEvent::apply_all(steps, &mut output, context)?;
            batch.add_bytes_read(output.take_bytes_read());
            if !output.is_empty() {
                (0..output.len()).for_each(|row| waiting[output.group_of(row) as usize] = false);
                outputs.push(output);
            }
        }
        let mut whole = batch.reunite(outputs);
        let origins = whole.groups().unwrap_or_default();
        let mut in_order: Vec<u32> = (0..origins.len() as u32).collect();
        in_order.sort_by_key(|&row| origins[row as usize]);
        let groups = batch
            .groups()
            .map(|groups| gather(groups, &gather(origins, &in_order)));
        whole.keep(&in_order);
        whole.add_bytes_read(batch.take_bytes_read());
        *batch = whole.with_groups(groups);
        Ok(())
    }
}
