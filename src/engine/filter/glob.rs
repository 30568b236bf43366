//! Patterns in which `*` stands for any run of characters.

use std::convert::Infallible;

use memchr::memmem;

use super::{Criterion, Op};
use crate::store::{Block, Clues, Column, Name, Needle, Probe, SkipCause};

/// Matches a whole value.
pub struct Glob {
    /// The text around and between the stars.
    parts: Vec<Box<[u8]>>,
}

impl Glob {
    pub fn new(pattern: &str) -> Self {
        Self {
            parts: pattern
                .split('*')
                .map(|part| part.as_bytes().into())
                .collect(),
        }
    }

    /// What every matching value holds.
    pub fn needles(&self) -> impl Iterator<Item = Needle<'_>> {
        let last = self.parts.len() - 1;
        let needles = self
            .parts
            .iter()
            .enumerate()
            .map(move |(index, text)| Needle {
                text,
                at_start: index == 0,
                at_end: index == last,
            });
        needles.filter(|needle| !needle.text.is_empty() || needle.is_whole())
    }

    pub fn matches(&self, value: &[u8]) -> bool {
        let [first, middle @ .., last] = &self.parts[..] else {
            return *self.parts[0] == *value;
        };
        let inner = value
            .strip_prefix(&**first)
            .and_then(|rest| rest.strip_suffix(&**last));
        inner.is_some_and(|inner| {
            middle
                .iter()
                .try_fold(inner, |rest, part| {
                    Some(&rest[memmem::find(rest, part)? + part.len()..])
                })
                .is_some()
        })
    }

    fn probes(&self) -> impl Iterator<Item = Probe<'_>> {
        self.needles()
            .map(Probe::Holds)
            .chain(self.needles().next().is_none().then_some(Probe::Exists))
    }

    pub fn criterion<'a>(&'a self, field: &'a Name) -> Criterion<'a> {
        let probes: Vec<Probe> = self.probes().collect();
        let op = match probes[..] {
            [
                Probe::Holds(Needle {
                    at_start: true,
                    at_end,
                    ..
                }),
            ] => {
                if at_end {
                    Op::Eq
                } else {
                    Op::Starts
                }
            }
            [Probe::Holds(Needle { at_end: false, .. })] => Op::Contains,
            [Probe::Exists] => Op::Exists,
            _ => Op::Like,
        };
        Criterion { field, op, probes }
    }

    /// Why no value of `field` in `block` can match.
    pub fn rules_out(&self, block: &Block, field: &str) -> Option<SkipCause> {
        self.probes()
            .find_map(|probe| block.rules_out(field, probe))
    }

    /// By row, whether the field is there and matches.
    pub fn test(&self, column: &Column) -> Vec<bool> {
        match self.needles().max_by_key(|needle| needle.text.len()) {
            None => column.present(),
            Some(only) if self.needles().count() == 1 => column.find(only),
            Some(longest) => {
                let clues = Clues {
                    any_of: &[longest.text.into()],
                    ignores_case: false,
                };
                let Ok(passes) =
                    column.test::<Infallible>(Some(clues), |value| Ok(self.matches(value)));
                passes
            }
        }
    }
}
