//! Gives shapes to the lines of formats that are read by hand, line by line.

use std::ops::Range;

use super::predict::LineLayout;
use crate::column::{Extent, Name};
use crate::store::{Shapes, ValueSlot};
use crate::text::value::MAX_FIELDS;

/// The values of one line. They must be added from left to right, and must not overlap.
#[derive(Default)]
pub struct LineFields {
    pub values: Vec<Extent>,
    /// The fields whose values the line does not spell as they are.
    pub derived: Vec<(Name, String)>,
    /// The names of the values, end to end.
    names: String,
    /// Where the name of each value lies in `names`.
    name_ranges: Vec<Range<usize>>,
}

impl LineFields {
    pub fn clear(&mut self) {
        self.values.clear();
        self.derived.clear();
        self.names.clear();
        self.name_ranges.clear();
    }

    /// Adds the value at these bytes of the line. One with an empty name is no field.
    pub fn add(&mut self, name: &str, value: Range<usize>) {
        if self.values.len() < MAX_FIELDS {
            let start = self.names.len();
            self.names.push_str(name);
            self.name_ranges.push(start..self.names.len());
            self.values.push(Extent::new(value.start, value.end));
        }
    }

    /// Adds a value whose text is not what the line has there. The [`Sieve`](crate::ingest::Sieve)
    /// must always keep such a line, or a search for the decoded text would miss it.
    pub fn add_decoded(&mut self, name: &str, value: Range<usize>, decoded: String) {
        self.add("", value);
        if !name.is_empty() && self.values.len() < MAX_FIELDS {
            self.derived.push((name.into(), decoded));
        }
    }
}

/// The layouts that hand-written parsers have found.
#[derive(Default)]
pub struct LayoutCache {
    known: Shapes<LineLayout>,
}

impl LayoutCache {
    /// Returns the layout of the fields that `parse` finds, if it accepts the line.
    pub fn read(
        &mut self,
        line: &[u8],
        fields: &mut LineFields,
        parse: impl FnOnce(&mut LineFields) -> Option<()>,
    ) -> Option<&LineLayout> {
        fields.clear();
        parse(fields)?;
        self.known.forget_if_large();
        let slots = fields.name_ranges.iter().map(|range| {
            let name = &fields.names[range.clone()];
            ValueSlot {
                field: (!name.is_empty()).then_some(name),
                escaped: false,
            }
        });
        let number = self.known.of_line(line, &fields.values, slots, |shape| {
            LineLayout::new(shape, false)
        });
        Some(&self.known[number])
    }
}
