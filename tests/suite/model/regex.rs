//! Regexes, in the part of the syntax that every dialect shares.

use std::fmt::{Display, Formatter, Result};

use regex_automata::meta;

pub struct Regex {
    source: String,
    ignores_case: bool,
    compiled: meta::Regex,
}

/// As in Java, the long s and the Kelvin sign do not fold to ASCII. Their stand-ins have no case,
/// and are as long.
fn unfoldable(text: &str) -> String {
    text.replace('\u{17f}', "\u{7ff}")
        .replace('\u{212a}', "\u{e000}")
}

impl Regex {
    pub fn new(source: String, ignores_case: bool) -> Self {
        // What they fold to as part of a pattern differs between dialects.
        let ignores_case = ignores_case && unfoldable(&source) == source;
        let compiled = meta::Regex::new(
            &[if ignores_case { "(?i)" } else { "" }, &unfoldable(&source)].concat(),
        );
        Self {
            source,
            ignores_case,
            compiled: compiled.unwrap(),
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        self.compiled.is_match(&unfoldable(text))
    }

    /// The named groups that took part in the first match.
    pub fn captures(&self, text: &str) -> Option<Vec<(String, String)>> {
        let found = self.compiled.captures_iter(&unfoldable(text)).next()?;
        let group = |name: &str| {
            Some((
                name.to_owned(),
                text[found.get_group_by_name(name)?.range()].to_owned(),
            ))
        };
        Some(
            found
                .group_info()
                .all_names()
                .filter_map(|(_, _, name)| group(name?))
                .collect(),
        )
    }
}

impl Display for Regex {
    fn fmt(&self, out: &mut Formatter) -> Result {
        write!(
            out,
            "/{}/{}",
            self.source.replace('/', r"\/"),
            if self.ignores_case { "i" } else { "" }
        )
    }
}
