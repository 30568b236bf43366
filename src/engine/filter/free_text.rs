//! Free text: a search of the line and of its fields, as they entered the pipeline.

use super::{Extraction, Filter, Glob};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::Planner;
use crate::lang::Error;
use crate::lang::ast::Pattern;
use crate::store::{Block, Column, Name, RAWSTRING, SkipCause, positions};

pub enum FreeText {
    Glob(Glob),
    Regex(Box<Extraction>),
}

impl FreeText {
    pub fn new(planner: &Planner, pattern: &Pattern) -> Result<Self, Error> {
        Ok(match pattern {
            Pattern::Glob(word) => Self::Glob(Glob::new(&format!("*{}*", word.text))),
            Pattern::Regex { source, flags } => Self::Regex(
                Extraction::of_literal(planner, planner.source(RAWSTRING), source, flags)?.into(),
            ),
        })
    }

    /// Text that every match holds.
    fn literals(&self) -> Vec<&[u8]> {
        match self {
            Self::Glob(glob) => glob.needles().map(|needle| needle.text).collect(),
            Self::Regex(regex) => regex.literals().take(1).collect(),
        }
    }

    fn test_column(&self, column: &Column) -> Fallible<Vec<bool>> {
        match self {
            Self::Glob(glob) => Ok(glob.test(column)),
            Self::Regex(regex) => regex.test_column(column),
        }
    }

    /// By row, whether it mentions `literal`. Cheap next to rebuilding the lines.
    fn mentions(literal: &[u8], batch: &mut Batch) -> Vec<bool> {
        let Some((block, rows)) = batch.source() else {
            return vec![false; batch.len()];
        };
        let (found, bytes) = block.mentions(literal, rows);
        batch.add_bytes_read(bytes);
        found
    }

    /// Calls `found` with each field in turn, the line first, and the rows whose first match is in
    /// it.
    fn search(&self, batch: &mut Batch, mut found: impl FnMut(Column, Vec<u32>)) -> Fallible<()> {
        let (mut waiting, mut rows) = (batch.fork(), (0..batch.len() as u32).collect::<Vec<_>>());
        let mut narrow = |waiting: &mut Batch, keep: &[bool]| {
            waiting.retain(keep);
            let before = std::mem::take(&mut rows);
            rows = before
                .iter()
                .zip(keep)
                .filter(|(_, keep)| **keep)
                .map(|(&row, _)| row)
                .collect();
            before
        };
        for literal in self.literals() {
            let mentions = Self::mentions(literal, &mut waiting);
            narrow(&mut waiting, &mentions);
        }
        let mut fields = waiting
            .source()
            .map(|(block, rows)| block.searched_fields(rows))
            .unwrap_or_default();
        // A block's own order depends on which lines share it.
        fields.sort_unstable();
        for field in [Name::from(RAWSTRING)].iter().chain(&fields) {
            if waiting.is_empty() {
                break;
            }
            let column = waiting.original_column(field);
            let hits = self.test_column(&column)?;
            let tested = narrow(
                &mut waiting,
                &hits.iter().map(|hit| !hit).collect::<Vec<_>>(),
            );
            let hits = positions(&hits);
            found(column.take(&hits), crate::store::gather(&tested, &hits));
        }
        batch.add_bytes_read(waiting.take_bytes_read());
        Ok(())
    }
}

impl Filter for FreeText {
    fn test(&self, batch: &mut Batch, _: &Context) -> Fallible<Vec<bool>> {
        if let (Self::Glob(_), [literal]) = (self, &self.literals()[..]) {
            return Ok(Self::mentions(literal, batch));
        }
        let mut passes = vec![false; batch.len()];
        self.search(batch, |_, rows| {
            rows.into_iter().for_each(|row| passes[row as usize] = true)
        })?;
        Ok(passes)
    }

    fn apply(&self, batch: &mut Batch, context: &Context) -> Fallible<()> {
        let regex = match self {
            Self::Regex(regex) if regex.changes_events() => regex,
            _ => {
                return self
                    .test(batch, context)
                    .map(|passes| batch.retain(&passes));
            }
        };
        // Where the lines have no fields there is nothing to choose from, and one search does it
        // all.
        if batch
            .source()
            .is_some_and(|(block, rows)| block.searched_fields(rows).is_empty())
        {
            return regex.extract(&batch.original_column(RAWSTRING), batch, context);
        }
        let (mut subjects, mut picks, mut count) = (Vec::new(), vec![u32::MAX; batch.len()], 0..);
        self.search(batch, |column, rows| {
            rows.into_iter()
                .zip(&mut count)
                .for_each(|(row, pick)| picks[row as usize] = pick);
            subjects.push(column);
        })?;
        regex.extract(
            &Column::concat(&subjects).take_or_missing(&picks),
            batch,
            context,
        )
    }

    fn changes_events(&self) -> bool {
        matches!(self, Self::Regex(regex) if regex.changes_events())
    }

    fn repeats_events(&self) -> bool {
        matches!(self, Self::Regex(regex) if regex.repeats_events())
    }

    fn requires_extraction(&self) -> bool {
        matches!(self, Self::Regex(regex) if regex.requires_extraction())
    }

    fn required_texts(&self) -> Vec<&[u8]> {
        self.literals()
    }

    fn searches_lines(&self) -> bool {
        true
    }

    fn rules_out(&self, block: &Block, _: &Context) -> Option<SkipCause> {
        self.literals()
            .into_iter()
            .find_map(|literal| block.rules_out_text(literal))
    }
}
