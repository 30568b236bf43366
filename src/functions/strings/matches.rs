//! Walks the matches of a regex in one value.

use std::ops::{ControlFlow, Range};

use crate::engine::context::{Context, Fallible};
use crate::functions::limits::VALUES_PER_CHECK;
use crate::lang::Matcher;

/// Calls `found` with each match in turn, until it breaks.
pub fn for_each_match(
    matcher: &mut Matcher,
    text: &str,
    context: &Context,
    mut found: impl FnMut(Range<usize>, &Matcher) -> ControlFlow<()>,
) -> Fallible<()> {
    let mut from = 0;
    let mut count = 0_usize;
    while let Some(range) = matcher.find_at(text.as_bytes(), from)? {
        from = range.end;
        if range.is_empty() {
            // Searching again from the same place would find the same match.
            from += text[from..].chars().next().map_or(1, char::len_utf8);
        }
        count += 1;
        if count.is_multiple_of(VALUES_PER_CHECK) {
            context.check_running()?;
        }
        if found(range, matcher).is_break() {
            break;
        }
    }
    Ok(())
}
