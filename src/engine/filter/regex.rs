//! A regex as a filter that also sets a field for each named group.

use std::ops::Range;

use super::{Criterion, Filter, Op};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::Planner;
use crate::lang::ast::Word;
use crate::lang::{Error, Regex};
use crate::store::{Clues, Column, Dictionary, Name, Needle, Probe, RowSet, Texts, gather, simd};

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
        let names = regex
            .names()
            .iter()
            .map(|name| planner.target(name))
            .collect();
        Self {
            field,
            regex,
            names,
            repeat: None,
            strict: true,
        }
    }

    /// From `/source/flags`.
    pub fn of_literal(
        planner: &Planner,
        field: Name,
        source: &Word,
        flags: &str,
    ) -> Result<Self, Error> {
        let repeat = flags.contains('g').then_some(Repeat {
            limit: DEFAULT_MATCH_LIMIT,
            warn_when_cut: true,
        });
        let regex = Regex::new(&source.text, &flags.replace('g', ""))
            .map_err(|why| Error::new(source.span, why))?;
        Ok(Self {
            repeat,
            ..Self::new(planner, field, regex)
        })
    }

    /// Text that every match holds, the longest first.
    pub(super) fn literals(&self) -> impl Iterator<Item = &[u8]> {
        self.regex
            .required()
            .iter()
            .map(String::as_bytes)
            .filter(|literal| literal.len() >= MIN_USEFUL_LITERAL)
    }

    fn clues(&self) -> Option<Clues<'_>> {
        let clue = self
            .regex
            .clue()
            .filter(|clue| clue.shortest() >= MIN_USEFUL_LITERAL)?;
        Some(Clues {
            any_of: &clue.any_of,
            ignores_case: clue.ignores_case,
        })
    }

    pub(super) fn test_column(&self, column: &Column) -> Fallible<Vec<bool>> {
        let mut matcher = self.regex.matcher();
        Ok(column.test(self.clues(), |value| matcher.is_match(value))?)
    }

    /// Filters `batch` and sets its fields by the matches in `column`. Each distinct code is
    /// searched once.
    pub(super) fn extract(
        &self,
        column: &Column,
        batch: &mut Batch,
        context: &Context,
    ) -> Fallible<()> {
        let (mut matcher, mut captures) = (
            self.regex.matcher(),
            vec![Captures::default(); self.names.len()],
        );
        // Matches are numbered from 1. Match 0, which captures nothing, is for rows kept without
        // one.
        let (mut first_of_code, mut end_of_code, mut next) = (
            vec![0; column.code_limit()],
            vec![0; column.code_limit()],
            1,
        );
        column.try_each(self.clues(), |code, value| {
            let (first, mut from) = (next, 0);
            while from <= value.len()
                && let Some(found) = matcher.find_at(value, from)?
            {
                if let Some(repeat) = self
                    .repeat
                    .filter(|repeat| (next - first) as usize == repeat.limit)
                {
                    if repeat.warn_when_cut {
                        context.warn(format!(
                            "a regex matched more than {} times in an event, and the rest were cut",
                            repeat.limit
                        ));
                    }
                    break;
                }
                for (index, captures) in captures.iter_mut().enumerate() {
                    captures.push(value, matcher.named(index));
                }
                next += 1;
                (first_of_code[code as usize], end_of_code[code as usize]) = (first, next);
                if self.repeat.is_none() {
                    break;
                }
                context.check_rows(next as usize)?;
                from = if found.is_empty() {
                    next_character(value, found.end)
                } else {
                    found.end
                };
            }
            Fallible::Ok(())
        })?;

        let mut matches = gather(&first_of_code, column.codes());
        if self.repeat.is_some() {
            let of_row = matches
                .into_iter()
                .zip(gather(&end_of_code, column.codes()));
            let of_row = of_row.map(|(first, end)| first..end.max((!self.strict).into()));
            context.check_rows(of_row.clone().map(|matches| matches.len()).sum())?;
            let rows: Vec<u32>;
            (rows, matches) = (0..)
                .zip(of_row)
                .flat_map(|(row, matches)| matches.map(move |it| (row, it)))
                .unzip();
            batch.keep(&rows);
        } else if self.strict {
            let matched = RowSet::passing(&simd::map(&matches, |number| number != 0));
            batch.retain_positions(&matched);
            matches = matched.select(&matches);
        }
        for (name, captures) in self.names.iter().zip(captures) {
            batch.assign(name, captures.into_column(&matches));
        }
        Ok(())
    }
}

/// What one group captured in each match. Repeats share a code, and so the work of later steps, for
/// as long as they are common enough to be worth finding.
#[derive(Clone, Default)]
struct Captures {
    distinct: Dictionary,
    all: Option<Texts>,
    codes: Vec<u32>,
}

impl Captures {
    const MAX_DISTINCT: usize = 512;

    #[inline]
    fn push(&mut self, value: &[u8], captured: Option<Range<usize>>) {
        if self.all.is_none() && self.distinct.len() == Self::MAX_DISTINCT {
            self.all = Some(self.distinct.texts().clone());
        }
        self.codes.push(match (captured, &mut self.all) {
            (None, _) => 0,
            (Some(range), Some(all)) => all.push(&value[range]),
            (Some(range), None) => self
                .distinct
                .code_of_start(&value[range.start..], range.len()),
        });
    }

    /// A row for each of `matches`.
    fn into_column(mut self, matches: &[u32]) -> Column {
        self.codes.insert(0, 0);
        Column::from_texts(
            self.all.unwrap_or_else(|| self.distinct.texts().clone()),
            gather(&self.codes, matches),
        )
    }
}

fn next_character(text: &[u8], at: usize) -> usize {
    at + 1
        + text
            .iter()
            .skip(at + 1)
            .take_while(|&&byte| byte & 0xC0 == 0x80)
            .count()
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

    fn repeats_events(&self) -> bool {
        self.repeat.is_some()
    }

    fn requires_extraction(&self) -> bool {
        self.strict && !self.names.is_empty()
    }

    fn criterion(&self) -> Option<Criterion<'_>> {
        let probes = self
            .literals()
            .map(|literal| Probe::Holds(Needle::anywhere(literal)))
            .chain([Probe::Exists]);
        self.strict.then(|| Criterion {
            field: &self.field,
            op: Op::Like,
            probes: probes.collect(),
        })
    }
}
