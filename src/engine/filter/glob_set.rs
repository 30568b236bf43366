//! Any number of patterns, tested together.

use std::borrow::Cow;
use std::convert::Infallible;

use aho_corasick::AhoCorasick;
use hashbrown::HashSet;

use super::{Criterion, Glob, Op};
use crate::store::{Block, Column, Name, Probe, SkipCause};

/// Up to this many patterns, a pass over the column for each beats a lookup for each value.
const MAX_PASSES: usize = 3;
/// With more patterns than this, asking a block's skip filters about each costs more than reading
/// the column.
const MAX_PROBED: usize = 64;

/// Matches a value that any of its patterns matches, in time that hardly depends on how many there
/// are.
pub struct GlobSet {
    ignores_case: bool,
    /// The patterns that hold no `*`.
    exact: HashSet<Box<[u8]>>,
    /// Every pattern, those with a `*` first.
    globs: Vec<Glob>,
    /// The longest literal of each pattern with a `*`. Only a pattern whose literal is found need
    /// be tried.
    literals: AhoCorasick,
}

impl GlobSet {
    pub fn new<'a>(patterns: impl IntoIterator<Item = &'a str>, ignores_case: bool) -> Self {
        let fold = |pattern: &str| {
            if ignores_case {
                lowered(pattern).into_owned()
            } else {
                pattern.to_owned()
            }
        };
        let (starred, exact): (Vec<_>, Vec<_>) = patterns
            .into_iter()
            .map(fold)
            .partition(|text| text.contains('*'));
        let longest = starred.iter().map(|text| {
            text.split('*')
                .max_by_key(|part| part.len())
                .unwrap_or_default()
        });
        Self {
            ignores_case,
            literals: AhoCorasick::new(longest)
                .expect("the automaton's limit is gigabytes of patterns"),
            globs: starred
                .iter()
                .chain(&exact)
                .map(|pattern| Glob::new(pattern))
                .collect(),
            exact: exact
                .into_iter()
                .map(|text| text.into_bytes().into())
                .collect(),
        }
    }

    fn matches(&self, value: &[u8], tried: &mut HashSet<usize>) -> bool {
        tried.clear();
        let candidates = || {
            self.literals
                .find_overlapping_iter(value)
                .map(|found| found.pattern().as_usize())
        };
        self.exact.contains(value)
            || self.literals.patterns_len() > 0
                && candidates().any(|index| tried.insert(index) && self.globs[index].matches(value))
    }

    /// By row, whether the field is there and matches.
    pub fn test(&self, column: &Column) -> Vec<bool> {
        if self.globs.len() <= MAX_PASSES && !self.ignores_case {
            let either = |one: Vec<bool>, other: Vec<bool>| {
                one.iter().zip(other).map(|(a, b)| a | b).collect()
            };
            let passes = self
                .globs
                .iter()
                .map(|glob| glob.test(column))
                .reduce(either);
            return passes.unwrap_or_else(|| vec![false; column.len()]);
        }
        let mut tried = HashSet::new();
        let Ok(passes) = column.test::<Infallible>(None, |value| {
            Ok(match self.ignores_case {
                true => self.matches(
                    lowered(&String::from_utf8_lossy(value)).as_bytes(),
                    &mut tried,
                ),
                false => self.matches(value, &mut tried),
            })
        });
        passes
    }

    pub fn criterion<'a>(&'a self, field: &'a Name) -> Criterion<'a> {
        match &self.globs[..] {
            [only] if !self.ignores_case => only.criterion(field),
            _ => Criterion {
                field,
                op: Op::In,
                probes: vec![Probe::Exists],
            },
        }
    }

    pub fn rules_out(&self, block: &Block, field: &str) -> Option<SkipCause> {
        if self.ignores_case || self.globs.len() > MAX_PROBED {
            return block.rules_out(field, Probe::Exists);
        }
        self.globs
            .iter()
            .try_fold(SkipCause::Dictionary, |_, glob| {
                glob.rules_out(block, field)
            })
    }
}

/// A letter at a time, so that a pattern's parts are lowered as they are inside a value.
fn lowered(text: &str) -> Cow<'_, str> {
    match text.is_ascii() {
        true if text.bytes().any(|byte| byte.is_ascii_uppercase()) => {
            text.to_ascii_lowercase().into()
        }
        true => text.into(),
        false => text.chars().flat_map(char::to_lowercase).collect(),
    }
}
