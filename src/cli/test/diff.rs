//! What was expected beside what there is.

use std::time::{Duration, Instant};

use similar::{Algorithm, ChangeTag, capture_diff_slices_deadline, group_diff_ops};

const CONTEXT_LINES: usize = 3;
const MAX_LINES: usize = 40;
/// After this the diff is still right, but may not be the shortest.
const PATIENCE: Duration = Duration::from_secs(1);
/// Sums of fractions differ in their last digits with the order of adding.
const SIGNIFICANT_DIGITS: usize = 12;

/// Lines that start with `-` if only expected, and `+` if only found. None where the two are the
/// same.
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
    shown.extend(
        Some(lines.count())
            .filter(|&more| more > 0)
            .map(|more| format!("  … and {more} more lines")),
    );
    Some(shown)
}

/// A whole number exactly, and any other rounded.
pub fn number(value: f64) -> String {
    let rounded = || {
        format!("{value:.*e}", SIGNIFICANT_DIGITS - 1)
            .parse()
            .unwrap_or(value)
    };
    // Adding zero makes -0 into 0.
    (if value.fract() == 0.0 {
        value + 0.0
    } else {
        rounded()
    })
    .to_string()
}

/// Quoted. Only a long decimal is rounded, so that `1.10` and `1.1` stay apart.
pub fn field_value(text: &str) -> String {
    let decimal = text
        .parse()
        .ok()
        .filter(|_| text.contains('.') && text.len() > SIGNIFICANT_DIGITS);
    format!("{:?}", decimal.map(number).as_deref().unwrap_or(text))
}
