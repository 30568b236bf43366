//! Bounds on what one step may produce.

use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorKind, RunError};

/// The length of the longest result. A longer one is left out, with a warning. A function that can
/// multiply its input stops writing once it is past this.
pub const MAX_VALUE_BYTES: usize = 16 << 20;
/// The most that one step may add to a batch, whatever the memory limit. Offsets into a column's
/// text have 32 bits.
const MAX_STEP_BYTES: usize = 1 << 30;
/// The number of values that are worked on between two looks at the clock.
pub const VALUES_PER_CHECK: usize = 256;

/// Fails if a step's output has grown too large.
pub fn check_size(bytes: usize, context: &Context) -> Fallible<()> {
    context.check_memory(bytes)?;
    if bytes > MAX_STEP_BYTES {
        return Err(RunError::new(
            ErrorKind::Memory,
            "a step would add more than 1 GiB to one batch of events",
        ));
    }
    Ok(())
}

/// Fails if a batch would be too large once it is repeated to `rows` rows and given more fields.
pub fn check_repeating(
    batch: &Batch,
    rows: usize,
    added_fields: usize,
    context: &Context,
) -> Fallible<()> {
    let fields = batch.touched_field_count() + added_fields;
    check_size(fields * rows * size_of::<u32>(), context)
}

/// Appends `text`, and returns `None` if that makes `out` too long to be a result.
pub fn push_bounded(text: &str, out: &mut String) -> Option<()> {
    out.push_str(text);
    if out.len() > MAX_VALUE_BYTES {
        return None;
    }
    Some(())
}
