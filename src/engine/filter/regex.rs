//! A regex as a filter that also sets a field for each named group.

use super::{Criterion, Filter, Op};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::Planner;
use crate::lang::ast::Word;
use crate::lang::{Error, Regex};
use crate::store::{Column, Name, Needle, Probe, Texts, gather, positions};

/// For the `g` flag, as for `regex(repeat=true)`.
const DEFAULT_MATCH_LIMIT: usize = 100;
/// A shorter literal rules out too little to be worth a pass of its own.
const MIN_USEFUL_LITERAL: usize = 3;

/// One output event for each match, up to `limit` for each input event.
#[derive(Clone, Copy)]
pub struct Repeat {
    pub limit: usize,
    pub warn_when_cut: bool,
}

pub struct Extraction {
    field: Name,
    regex: Regex,
    names: Vec<Name>,
    pub repeat: Option<Repeat>,
    /// Whether events that do not match are dropped.
    pub strict: bool,
}

impl Extraction {
    pub fn new(planner: &Planner, field: Name, regex: Regex) -> Self {
        let names = regex.names().iter().map(|name| planner.target(name)).collect();
        Self { field, regex, names, repeat: None, strict: true }
    }

    /// From `/source/flags`.
    pub fn of_literal(planner: &Planner, field: Name, source: &Word, flags: &str) -> Result<Self, Error> {
        let repeat = flags.contains('g').then_some(Repeat { limit: DEFAULT_MATCH_LIMIT, warn_when_cut: true });
        let regex = Regex::new(&source.text, &flags.replace('g', "")).map_err(|why| Error::new(source.span, why))?;
        Ok(Self { repeat, ..Self::new(planner, field, regex) })
    }

    /// Text that every match holds, the longest first.
    pub(super) fn literals(&self) -> impl Iterator<Item = &[u8]> {
        self.regex.required().iter().map(String::as_bytes).filter(|literal| literal.len() >= MIN_USEFUL_LITERAL)
    }

    pub(super) fn test_column(&self, column: &Column) -> Fallible<Vec<bool>> {
        let mut matcher = self.regex.matcher();
        Ok(column.test(self.literals().next(), |value| matcher.is_match(value))?)
    }

    /// Filters `batch` and sets its fields by the matches in `column`. Each distinct code is searched once.
    pub(super) fn extract(&self, column: &Column, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let (mut matcher, texts) = (self.regex.matcher(), column.texts());
        // Matches are numbered from 1. Match 0, which captures nothing, is for rows kept without one.
        let mut captures = vec![(Texts::default(), vec![0]); self.names.len()];
        let (mut matches_of_code, mut next) = (vec![(0, 0); column.code_limit()], 1);
        for code in positions(&column.used_holding(self.literals().next())) {
            let (value, first, mut from) = (texts.get(code), next, 0);
            while from <= value.len()
                && let Some(found) = matcher.find_at(value, from)?
            {
                if let Some(repeat) = self.repeat.filter(|repeat| (next - first) as usize == repeat.limit) {
                    if repeat.warn_when_cut {
                        context.warn(format!(
                            "a regex matched more than {} times in an event, and the rest were cut",
                            repeat.limit
                        ));
                    }
                    break;
                }
                for (index, (texts, codes)) in captures.iter_mut().enumerate() {
                    codes.push(matcher.named(index).map_or(0, |range| texts.push(&value[range])));
                }
                next += 1;
                if self.repeat.is_none() {
                    break;
                }
                context.check_rows(next as usize)?;
                from = if found.is_empty() { next_character(value, found.end) } else { found.end };
            }
            matches_of_code[code as usize] = (first, next);
        }

        let matches_of_row = column.codes().iter().map(|&code| match matches_of_code[code as usize] {
            (first, end) if first == end => 0..u32::from(!self.strict),
            (first, end) => first..end,
        });
        let total = matches_of_row.clone().map(|matches| matches.len()).sum();
        context.check_rows(total)?;
        let (mut rows, mut matches) = (Vec::with_capacity(total), Vec::with_capacity(total));
        for (row, range) in (0..).zip(matches_of_row) {
            for number in range {
                rows.push(row);
                matches.push(number);
            }
        }
        if self.repeat.is_some() || rows.len() < batch.len() {
            batch.keep(&rows);
        }
        for (name, (texts, codes)) in self.names.iter().zip(captures) {
            batch.assign(name, Column::from_texts(texts, gather(&codes, &matches)));
        }
        Ok(())
    }
}

fn next_character(text: &[u8], at: usize) -> usize {
    at + 1 + text.iter().skip(at + 1).take_while(|&&byte| byte & 0xC0 == 0x80).count()
}

impl Filter for Extraction {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        self.test_column(&batch.column(&self.field))
    }

    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        if self.changes_events() {
            return self.extract(&batch.column(&self.field), batch, context);
        }
        let passes = self.test(batch, context)?;
        batch.retain(&passes);
        Ok(())
    }

    fn changes_events(&self) -> bool {
        !self.names.is_empty() || self.repeat.is_some() || !self.strict
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        let probes = self.literals().map(|literal| Probe::Holds(Needle::anywhere(literal))).chain([Probe::Exists]);
        self.strict.then(|| Criterion { field: &self.field, op: Op::Like, probes: probes.collect() })
    }
}
