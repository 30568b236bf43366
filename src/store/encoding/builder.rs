//! Collects one column's values while a block is sealed.

use super::presence::Presence;
use super::{EncodedColumn, Thresholds};
use crate::column::typed::TypedValues;
use crate::column::{Dictionary, Extent, OpenEnded, RowSet, Spelling, Texts};

/// Values go into a dictionary. Once there are many and they look typed, they are only copied, as a
/// typed column has no use for codes.
pub struct ColumnBuilder<'a> {
    thresholds: &'a Thresholds,
    spelling: Spelling,
    /// A bitmap of the rows that have a value, which the caller fills in.
    pub rows: Vec<u64>,
    /// At most how many values there will be.
    capacity: usize,
    dictionary: Dictionary,
    codes: Vec<u32>,
    /// Every value, repeats included. While this is set, the dictionary and the codes are empty.
    likely_typed: Option<Texts>,
}

impl<'a> ColumnBuilder<'a> {
    pub fn new(
        spelling: Spelling,
        block_len: usize,
        capacity: usize,
        thresholds: &'a Thresholds,
    ) -> Self {
        Self {
            thresholds,
            spelling,
            rows: vec![0; block_len.div_ceil(64)],
            capacity,
            dictionary: Dictionary::default(),
            codes: Vec::with_capacity(capacity),
            likely_typed: None,
        }
    }

    /// Adds the next values, which lie in `text`.
    pub fn extend(&mut self, text: &[u8], values: &[Extent]) {
        if let Some(copies) = &mut self.likely_typed {
            let bytes = values.iter().map(|value| value.len()).sum();
            copies.write(values.iter(), bytes, |value, out| {
                out.append(text, value.range())
            });
            return;
        }
        let had_few = self.dictionary.len() <= self.thresholds.few_values;
        let values = values.iter().map(|value| OpenEnded {
            bytes: &text[value.start as usize..],
            len: value.len(),
        });
        self.dictionary.codes_of(values, &mut self.codes);
        if had_few && self.dictionary.len() > self.thresholds.few_values {
            self.prepare_for_many();
        }
    }

    #[cold]
    fn prepare_for_many(&mut self) {
        let texts = self.dictionary.texts();
        // A template may have a backslash or a broken character among its fixed bytes, and typed
        // values are never decoded.
        let first = texts.get(1);
        let needs_no_decoding = !first.contains(&b'\\') && str::from_utf8(first).is_ok();
        if needs_no_decoding && TypedValues::fit(texts).is_some() {
            let usual_len = texts.bytes().len() / self.dictionary.len() + 1;
            let mut copies = Texts::with_capacity(self.capacity, self.capacity * usual_len);
            for code in std::mem::take(&mut self.codes) {
                copies.push(texts.get(code));
            }
            self.likely_typed = Some(copies);
            self.dictionary = Dictionary::default();
        } else {
            // Expect new values to go on coming at the rate seen so far.
            let to_come = self.capacity.saturating_sub(self.codes.len());
            self.dictionary
                .reserve(to_come * self.dictionary.len() / self.codes.len());
        }
    }

    pub fn finish(mut self, block_len: usize) -> EncodedColumn {
        let presence = Presence::new(RowSet::new(self.rows, block_len));
        if let Some(values) = &self.likely_typed {
            if let Some(typed) = TypedValues::fit(values) {
                return EncodedColumn::typed(presence, typed, values);
            }
            self.dictionary
                .codes_of(values.open_ended(), &mut self.codes);
        }
        EncodedColumn::coded(
            presence,
            self.spelling,
            &self.codes,
            self.dictionary.texts(),
            self.thresholds,
        )
    }
}
