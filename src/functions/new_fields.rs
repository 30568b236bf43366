//! Gathers the fields that a function finds, event by event, into columns.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::mapping::{MAX_VALUE_BYTES, VALUES_PER_CHECK, check_size};
use crate::column::{Column, Name, Texts};
use crate::engine::context::{Context, Fallible};
use crate::engine::plan::Planner;

/// The most that one step adds to one event. Their names and values also stop at
/// [`MAX_VALUE_BYTES`] in all.
pub const MAX_NEW_FIELDS: usize = 10_000;

const ERROR: &str = "@error";
const ERROR_MESSAGE: &str = "@error_msg";

/// For a step that may call [`NewFields::set_error`].
pub fn declare_errors(planner: &Planner) {
    planner.output(ERROR);
    planner.output(ERROR_MESSAGE);
}

#[derive(Default)]
pub struct NewFields {
    /// Each field's values, and its code in each event up to the last that has it.
    fields: IndexMap<Name, (Texts, Vec<u32>), RandomState>,
    bytes: usize,
    finished_events: usize,
    event: Event,
}

#[derive(Default)]
struct Event {
    fields: usize,
    bytes: usize,
    /// The field after the last one set. Events mostly have the same fields in the same order.
    likely_next: usize,
}

impl NewFields {
    /// Sets a field of the current event, replacing an earlier value.
    pub fn set(&mut self, name: &str, value: &str) {
        self.event.fields += 1;
        self.event.bytes += name.len() + value.len();
        if self.is_full() {
            return;
        }
        let likely = Some(self.event.likely_next);
        let likely = likely.filter(|&index| {
            self.fields
                .get_index(index)
                .is_some_and(|(known, _)| **known == *name)
        });
        let index = likely
            .or_else(|| self.fields.get_index_of(name))
            .unwrap_or_else(|| {
                self.bytes += name.len();
                self.fields.insert_full(name.into(), Default::default()).0
            });
        self.event.likely_next = index + 1;
        self.bytes += value.len();
        let (texts, codes) = &mut self.fields[index];
        codes.resize(self.finished_events, 0);
        codes.push(texts.push(value.as_bytes()));
    }

    /// Marks the current event as one that could not be parsed.
    pub fn set_error(&mut self, reason: &str) {
        self.set(ERROR, "true");
        self.set(ERROR_MESSAGE, reason);
    }

    /// Whether the current event has been given this field.
    pub fn has(&self, name: &str) -> bool {
        self.fields
            .get(name)
            .is_some_and(|(_, codes)| codes.len() > self.finished_events)
    }

    /// Whether the current event takes no more.
    pub fn is_full(&self) -> bool {
        self.event.fields > MAX_NEW_FIELDS || self.event.bytes > MAX_VALUE_BYTES
    }

    /// For a parser that met a limit of its own.
    pub fn mark_full(&mut self) {
        self.event.fields = MAX_NEW_FIELDS + 1;
    }

    /// `rows` is how long the columns will be.
    pub(super) fn finish_event(&mut self, rows: usize, context: &Context) -> Fallible<()> {
        if self.is_full() {
            context.warn(format!(
                "a step would add more than {MAX_NEW_FIELDS} fields, or too much text, to an \
                 event; the rest were cut"
            ));
        }
        self.event = Event::default();
        self.finished_events += 1;
        if self.finished_events.is_multiple_of(VALUES_PER_CHECK) {
            context.check_running()?;
        }
        check_size(
            self.bytes + self.fields.len() * rows * size_of::<u32>(),
            context,
        )
    }

    pub(super) fn into_columns(self, event_of_row: &[u32]) -> Vec<(Name, Column)> {
        let column = |(name, (texts, codes))| {
            (
                name,
                Column::from_texts(texts, codes).take_or_missing(event_of_row),
            )
        };
        self.fields.into_iter().map(column).collect()
    }
}
