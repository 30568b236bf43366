//! What was expected beside what there is.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_LINES: usize = 3;
const MAX_LINES: usize = 40;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);
/// Sums of fractions differ in their last digits with the order of adding.
const SIGNIFICANT_DIGITS: usize = 12;

/// Returns lines that start with `-` if only expected, and `+` if only found, or `None` where the
/// two are the same.
pub fn diff(expected: &[String], found: &[String]) -> Option<Vec<String>> {
    if expected == found {
        return None;
    }
    let edits = capture_diff_slices_deadline(
        Algorithm::Myers,
        expected,
        found,
        Some(Instant::now() + PATIENCE),
    );
    let groups = group_diff_ops(edits, CONTEXT_LINES);
    let changes = groups
        .iter()
        .flatten()
        .flat_map(|edit| edit.iter_changes(expected, found));
    let mut lines = changes.map(|change| match change.tag() {
        ChangeTag::Equal => format!("  {}", change.value()),
        ChangeTag::Delete => format!("- {}", change.value()),
        ChangeTag::Insert => format!("+ {}", change.value()),
    });
    let mut shown: Vec<String> = lines.by_ref().take(MAX_LINES).collect();
    let more = lines.count();
    if more > 0 {
        shown.push(format!("  … and {more} more lines"));
    }

    Some(shown)
}

/// Formats a whole number exactly, and any other rounded.
pub fn number(value: f64) -> String {
    if value.fract() == 0.0 {
        // Adding zero makes -0 into 0.
        return (value + 0.0).to_string();
    }
    let rounded = format!("{value:.*e}", SIGNIFICANT_DIGITS - 1);
    rounded.parse().unwrap_or(value).to_string()
}

/// Quotes a value. Only a long decimal is rounded, so that `1.10` and `1.1` stay apart.
pub fn field_value(text: &str) -> String {
    let is_long_decimal = text.contains('.') && text.len() > SIGNIFICANT_DIGITS;
    if is_long_decimal && let Ok(value) = text.parse() {
        return format!("{:?}", number(value));
    }
    format!("{text:?}")
}
