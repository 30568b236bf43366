//! Picks flattened names by how they start.

use crate::engine::plan::Arg;
use crate::lang::Error;

/// The start of a name, in which `[*]` stands for any index.
pub struct NamePrefix {
    /// The text around each `[*]`.
    parts: Vec<String>,
}

impl NamePrefix {
    pub fn new(arg: Arg) -> Result<Self, Error> {
        let text = arg.setting()?.trim_end_matches('*').replace("[]", "[*]");
        Ok(Self {
            parts: text.split("[*]").map(str::to_owned).collect(),
        })
    }

    /// Returns the text that every matching name starts with.
    pub fn fixed(&self) -> &str {
        &self.parts[0]
    }

    pub fn matches(&self, name: &str) -> bool {
        let Some(mut rest) = name.strip_prefix(self.fixed()) else {
            return false;
        };
        for part in &self.parts[1..] {
            match after_index(rest).and_then(|rest| rest.strip_prefix(part.as_str())) {
                Some(after) => rest = after,
                None => return false,
            }
        }
        true
    }
}

/// Returns what follows an index such as `[12]` at the start of `text`.
fn after_index(text: &str) -> Option<&str> {
    text.strip_prefix('[')?
        .trim_start_matches(char::is_numeric)
        .strip_prefix(']')
}
