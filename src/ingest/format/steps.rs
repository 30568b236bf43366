//! A source's `parser`: per-event query steps, run before events are stored.
//!
//! It fails closed. An event on which a step fails is counted and never stored, as that step may
//! have been meant to redact or drop it.

use std::fmt;
use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use super::Stream;
use crate::column::{Column, Extent, Name};
use crate::engine::{Batch, EventSteps, Skipped, take_in};
use crate::functions::REGISTRY;
use crate::lang;
use crate::store::PushedRow;
use crate::store::{OpenBlock, RAWSTRING, Shape, Shapes, Slice, TIMESTAMP};

#[derive(Clone)]
pub struct ParserSteps {
    steps: Arc<EventSteps>,
    text: String,
}

impl ParserSteps {
    pub fn new(text: &str) -> Result<Self, lang::Error> {
        Ok(Self {
            steps: Arc::new(EventSteps::new(text, REGISTRY)?),
            text: text.to_owned(),
        })
    }

    /// Returns whether the steps drop the lines that a regex cannot take apart.
    pub fn require_a_match(&self) -> bool {
        self.steps.requires_a_match()
    }

    /// Runs the steps on `parsed`, whose rows had these times of their own.
    pub(super) fn run(
        &self,
        parsed: OpenBlock,
        own_times: Vec<Option<i64>>,
        stream: &mut Stream,
        now: i64,
    ) -> ParserOutput {
        let parsed = Arc::new(parsed);
        let mut pieces = Vec::new();
        let rows = parsed.len() as u64;
        let result = take_in(0..rows, &mut |rows| {
            let Some(slice) = Slice::of(parsed.clone().into(), 0, &rows) else {
                return Ok(Skipped::default());
            };
            let unchanged = Batch::from(slice);
            let mut batch = unchanged.clone();
            let skipped = self.steps.apply(&mut batch, now)?;
            pieces.push(OutputBatch::of(batch, &unchanged, &parsed, stream));
            Ok(skipped)
        });
        stream.report.skipped.add(result.unwrap_or_else(|error| {
            pieces.clear();
            Skipped {
                events: rows,
                cause: Some(error.message),
            }
        }));
        stream.report.given_to_parser += rows;
        ParserOutput {
            parsed,
            own_times,
            pieces,
        }
    }
}

impl fmt::Debug for ParserSteps {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}

impl PartialEq for ParserSteps {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// What the steps made of some lines, ready to be stored.
pub(super) struct ParserOutput {
    parsed: Arc<OpenBlock>,
    own_times: Vec<Option<i64>>,
    pieces: Vec<OutputBatch>,
}

/// The events that came out of one batch.
struct OutputBatch {
    /// Their rows among the parsed lines.
    rows: Vec<u32>,
    new_lines: Option<Column>,
    times: Column,
    /// The fields whose values are no longer those in the lines, and the new values of those that
    /// remain.
    changed: HashSet<Name>,
    columns: Vec<(Name, Column)>,
}

impl OutputBatch {
    fn of(mut batch: Batch, unchanged: &Batch, parsed: &OpenBlock, stream: &Stream) -> Self {
        let rows = batch
            .source()
            .map(|(_, rows)| rows.to_vec())
            .unwrap_or_default();
        let kept = batch.field_names();
        let mut changed = batch.written_fields();
        let new_lines = changed
            .iter()
            .any(|name| **name == *RAWSTRING)
            .then(|| batch.column(RAWSTRING));
        // A new line has none of the old one's slots.
        changed.extend(
            unchanged
                .field_names()
                .into_iter()
                .filter(|name| new_lines.is_some() || !kept.contains(name)),
        );
        changed.extend(parsed.derived_fields().cloned());
        let changed: HashSet<Name> = changed.into_iter().collect();
        let is_stored = |name: &Name| {
            changed.contains(name)
                && ![RAWSTRING, TIMESTAMP].contains(&&**name)
                && stream.origin.get(name).is_none()
        };
        let columns = kept
            .into_iter()
            .filter(is_stored)
            .map(|name| (name.clone(), batch.column(&name)))
            .collect();
        Self {
            rows,
            new_lines,
            times: batch.column(TIMESTAMP),
            changed,
            columns,
        }
    }
}

#[derive(Default)]
pub(super) struct Rewriter {
    /// A block tells shapes apart by their address.
    shapes: Shapes<Arc<Shape>>,
}

impl Rewriter {
    /// Moves the events to `block`.
    pub fn write(
        &mut self,
        output: &ParserOutput,
        block: &mut OpenBlock,
        stream: &mut Stream,
        now: i64,
    ) {
        self.shapes.forget_if_large();
        let text = self.shapes.hiding(&Shape::text(), |_| false, |shape| shape);
        for OutputBatch {
            rows,
            new_lines,
            times,
            changed,
            columns,
        } in &output.pieces
        {
            let mut numbers = HashMap::new();
            for (index, (&row, time)) in rows.iter().zip(times.row_numbers()).enumerate() {
                let PushedRow {
                    line,
                    shape,
                    values,
                } = output.parsed.pushed_row(row);
                let own_time = output.own_times[row as usize];
                let own_time = match time.to_f64().floor() as i64 {
                    _ if time.is_none() => own_time,
                    // The time of arrival is no time of the line's own, whether the steps kept it
                    // or set it.
                    time if time == now && own_time != Some(now) => None,
                    time => Some(time),
                };
                let time = stream.admit(own_time, now);
                if let Some(lines) = new_lines {
                    let line = lines.str(index).unwrap_or_default().as_bytes();
                    block.push(
                        line,
                        &self.shapes[text],
                        &[Extent::new(0, line.len())],
                        time,
                        &stream.origin,
                    );
                } else {
                    let hidden = || {
                        self.shapes
                            .hiding(shape, |name| changed.contains(name), |shape| shape)
                    };
                    let number = *numbers.entry(Arc::as_ptr(shape)).or_insert_with(hidden);
                    block.push(line, &self.shapes[number], values, time, &stream.origin);
                }
                for (name, column) in columns {
                    if let Some(value) = column.str(index) {
                        block.derive(name, value);
                    }
                }
            }
        }
    }
}
