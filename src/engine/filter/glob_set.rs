//! Any number of patterns, tested together.

use std::borrow::Cow;
use std::convert::Infallible;

use aho_corasick::AhoCorasick;
use hashbrown::HashSet;

use super::{Criterion, Glob, Op, all_ruled_out};
use crate::column::{Column, Name};
use crate::simd;
use crate::store::{Block, Probe, SkipCause};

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
        let mut starred = Vec::new();
        let mut exact = Vec::new();
        for pattern in patterns {
            let pattern = if ignores_case {
                lowered(pattern)
            } else {
                pattern.into()
            };
            if pattern.contains('*') {
                starred.push(pattern);
            } else {
                exact.push(pattern);
            }
        }
        let literals = starred.iter().map(|pattern| longest_literal(pattern));
        Self {
            ignores_case,
            literals: AhoCorasick::new(literals)
                .expect("the automaton's limit is gigabytes of patterns"),
            globs: starred
                .iter()
                .chain(&exact)
                .map(|pattern| Glob::new(pattern))
                .collect(),
            exact: exact
                .iter()
                .map(|pattern| pattern.as_bytes().into())
                .collect(),
        }
    }

    /// Returns whether each row has a value that matches.
    pub fn test(&self, column: &Column) -> Vec<bool> {
        if self.globs.len() <= MAX_PASSES && !self.ignores_case {
            return self.test_each_pattern(column);
        }
        let mut tried = HashSet::new();
        let Ok(passes) = column.test::<Infallible>(None, |value| {
            if self.ignores_case {
                let text = String::from_utf8_lossy(value);
                Ok(self.matches(lowered(&text).as_bytes(), &mut tried))
            } else {
                Ok(self.matches(value, &mut tried))
            }
        });
        passes
    }

    fn test_each_pattern(&self, column: &Column) -> Vec<bool> {
        let Some((first, others)) = self.globs.split_first() else {
            return vec![false; column.len()];
        };
        let mut passes = first.test(column);
        for glob in others {
            simd::update(&mut passes, &glob.test(column), |any, one| *any |= one);
        }
        passes
    }

    /// `tried` is scratch space, which keeps a pattern whose literal repeats from being tried
    /// again.
    fn matches(&self, value: &[u8], tried: &mut HashSet<usize>) -> bool {
        if self.exact.contains(value) {
            return true;
        }
        if self.literals.patterns_len() == 0 {
            return false;
        }
        tried.clear();
        self.literals.find_overlapping_iter(value).any(|found| {
            let index = found.pattern().as_usize();
            tried.insert(index) && self.globs[index].matches(value)
        })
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
        all_ruled_out(self.globs.iter().map(|glob| glob.rules_out(block, field)))
    }
}

fn longest_literal(pattern: &str) -> &str {
    pattern
        .split('*')
        .max_by_key(|part| part.len())
        .unwrap_or_default()
}

/// Lowers a letter at a time, so that a pattern's parts come out as they do inside a value.
fn lowered(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        text.chars().flat_map(char::to_lowercase).collect()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}
