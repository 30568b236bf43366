//! Picks flattened names by how they start.

use crate::engine::plan::Arg;
use crate::lang::Error;

/// The start of a name, in which `[*]` stands for any index.
pub struct NameStart {
    /// The text around each `[*]`.
    parts: Vec<String>,
}

impl NameStart {
    pub fn new(arg: Arg) -> Result<Self, Error> {
        let text = arg.setting()?.trim_end_matches('*').replace("[]", "[*]");
        Ok(Self {
            parts: text.split("[*]").map(str::to_owned).collect(),
        })
    }

    /// What every matching name starts with.
    pub fn fixed(&self) -> &str {
        &self.parts[0]
    }

    pub fn matches(&self, name: &str) -> bool {
        let past_index = |rest, part: &String| {
            str::strip_prefix(rest, '[')?
                .trim_start_matches(char::is_numeric)
                .strip_prefix(']')?
                .strip_prefix(&**part)
        };
        name.strip_prefix(self.fixed())
            .and_then(|rest| self.parts[1..].iter().try_fold(rest, past_index))
            .is_some()
    }
}
