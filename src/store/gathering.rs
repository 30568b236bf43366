//! One column's values on their way to being sealed.

use super::encoded::{Encoded, Spelling};
use super::presence::Presence;
use super::typed::Form;
use super::{Dictionary, Extent, RowSet, Texts, Thresholds};

pub struct Gathering<'a> {
    thresholds: &'a Thresholds,
    spelling: Spelling,
    /// A bitmap of the rows that have a value.
    pub rows: Vec<u64>,
    /// At most how many values there will be.
    capacity: usize,
    dictionary: Dictionary,
    codes: Vec<u32>,
    /// Every value, repeats included, in the place of those two: once there are many, and they look
    /// typed.
    candidates: Option<Texts>,
}

impl<'a> Gathering<'a> {
    pub fn new(
        spelling: Spelling,
        block_len: usize,
        capacity: usize,
        thresholds: &'a Thresholds,
    ) -> Self {
        let (rows, codes) = (
            vec![0; block_len.div_ceil(64)],
            Vec::with_capacity(capacity),
        );
        Self {
            thresholds,
            spelling,
            rows,
            capacity,
            dictionary: Dictionary::default(),
            codes,
            candidates: None,
        }
    }

    /// Adds the next values, which lie in `text`.
    pub fn extend(&mut self, text: &[u8], values: &[Extent]) {
        if let Some(candidates) = &mut self.candidates {
            let bytes = values
                .iter()
                .map(|value| (value.end - value.start) as usize)
                .sum();
            return candidates.write(values.iter(), bytes, |value, out| {
                out.append(text, value.range())
            });
        }
        let had_few = self.dictionary.len() <= self.thresholds.few_values;
        self.dictionary.codes_of(
            values
                .iter()
                .map(|it| (&text[it.start as usize..], (it.end - it.start) as usize)),
            &mut self.codes,
        );
        if had_few && self.dictionary.len() > self.thresholds.few_values {
            self.prepare_for_many();
        }
    }

    #[cold]
    fn prepare_for_many(&mut self) {
        let texts = self.dictionary.texts();
        // A template may have a backslash or a broken character among its fixed bytes; typed values
        // are never decoded.
        let needs_no_decoding =
            !texts.get(1).contains(&b'\\') && str::from_utf8(texts.get(1)).is_ok();
        if needs_no_decoding && Form::fit(texts).is_some() {
            let mut candidates = Texts::with_capacity(
                self.capacity,
                self.capacity * (texts.bytes().len() / self.dictionary.len() + 1),
            );
            std::mem::take(&mut self.codes)
                .into_iter()
                .for_each(|code| _ = candidates.push(texts.get(code)));
            (self.candidates, self.dictionary) = (Some(candidates), Dictionary::default());
        } else {
            self.dictionary.reserve(
                self.capacity.saturating_sub(self.codes.len()) * self.dictionary.len()
                    / self.codes.len(),
            );
        }
    }

    pub fn finish(mut self, block_len: usize) -> Encoded {
        let presence = Presence::new(RowSet::new(self.rows, block_len));
        if let Some(values) = &self.candidates {
            if let Some((form, lanes)) = Form::fit(values) {
                return Encoded::typed(presence, form, lanes, values);
            }
            self.dictionary
                .codes_of(values.open_ended(), &mut self.codes);
        }
        Encoded::coded(
            presence,
            self.spelling,
            &self.codes,
            self.dictionary.texts(),
            self.thresholds,
        )
    }
}
