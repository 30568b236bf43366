//! Gives shapes to the lines of formats that are read by hand, line by line.

use std::ops::Range;

use super::predict::Layout;
use crate::column::{Extent, Name};
use crate::store::{Shapes, ValueSlot};
use crate::text::value::MAX_FIELDS;

/// The values of one line, in order.
#[derive(Default)]
pub struct Fields {
    pub values: Vec<Extent>,
    /// Values that the line does not spell as they are.
    pub derived: Vec<(Name, String)>,
    names: String,
    /// For each value, where its name lies in `names`, and whether it may hold JSON's escapes.
    slots: Vec<(Range<usize>, bool)>,
}

impl Fields {
    pub fn clear(&mut self) {
        self.values.clear();
        self.derived.clear();
        self.names.clear();
        self.slots.clear();
    }

    /// A value with an empty name is no field.
    pub fn add(&mut self, name: &str, value: Range<usize>) {
        self.add_slot(name, value, false);
    }

    pub fn add_slot(&mut self, name: &str, value: Range<usize>, escaped: bool) {
        if self.values.len() < MAX_FIELDS {
            self.slots
                .push((self.names.len()..self.names.len() + name.len(), escaped));
            self.names.push_str(name);
            self.values.push(Extent::new(value.start, value.end));
        }
    }

    /// For a value whose text is not what the line has there.
    pub fn add_decoded(&mut self, name: &str, value: Range<usize>, decoded: String) {
        self.add("", value);
        if !name.is_empty() && self.values.len() < MAX_FIELDS {
            self.derived.push((name.into(), decoded));
        }
    }
}

#[derive(Default)]
pub struct Layouts(Shapes<Layout>);

impl Layouts {
    /// The layout of the fields that `parse` finds, if it accepts the line.
    pub fn read(
        &mut self,
        line: &[u8],
        fields: &mut Fields,
        parse: impl FnOnce(&mut Fields) -> Option<()>,
    ) -> Option<&Layout> {
        fields.clear();
        parse(fields)?;
        self.0.forget_if_large();
        let slots = fields.slots.iter().map(|(name, escaped)| ValueSlot {
            field: Some(&fields.names[name.clone()]).filter(|name| !name.is_empty()),
            escaped: *escaped,
        });
        let number = self.0.of_line(line, &fields.values, slots, |shape| {
            Layout::new(shape, false)
        });
        Some(&self.0[number])
    }
}

/// Reads a line from left to right.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub line: &'a [u8],
    pub at: usize,
}

impl Scanner<'_> {
    pub fn rest(&self) -> &[u8] {
        &self.line[self.at..]
    }

    #[inline(always)]
    pub fn eat(&mut self, text: &[u8]) -> Option<()> {
        self.rest().starts_with(text).then(|| self.at += text.len())
    }

    /// Takes the next `len` bytes, if there are that many.
    pub fn take(&mut self, len: usize) -> Option<Range<usize>> {
        let range = self.at..self.at + self.rest().get(..len)?.len();
        self.at = range.end;
        Some(range)
    }

    /// Takes at least one byte, up to one of `ends` or the end of the line.
    #[inline(always)]
    pub fn until<const N: usize>(&mut self, ends: [u8; N]) -> Option<Range<usize>> {
        let len = crate::simd::find_byte(self.rest(), ends).unwrap_or(self.rest().len());
        self.take(len).filter(|_| len > 0)
    }

    /// Takes a word and the space after it.
    #[inline(always)]
    pub fn word(&mut self) -> Option<Range<usize>> {
        self.until([b' ']).filter(|_| self.eat(b" ").is_some())
    }

    /// Takes a string in quotes, with backslash escapes, and gives its inside.
    #[inline(always)]
    pub fn quoted(&mut self) -> Option<Range<usize>> {
        self.eat(b"\"")?;
        let inside = self.take(crate::text::value::ValueKind::Quoted.measure(self.rest())?)?;
        self.eat(b"\"").map(|()| inside)
    }

    pub fn is_number(&self, range: &Range<usize>) -> bool {
        self.line[range.clone()].iter().all(u8::is_ascii_digit)
    }
}
