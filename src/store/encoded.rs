//! One column of a sealed block.

use std::borrow::Cow;
use std::sync::Arc;

use super::packed::{Integers, Packed};
use super::pages::Pages;
use super::patterns::Patterns;
use super::planes::Planes;
use super::presence::Presence;
use super::skip::{Alphabet, Bloom, MIN_ID_WORD, id_words};
use super::typed::{Form, Typed};
use super::values::{Composite, Values};
use super::{
    Column, Needle, Number, Probe, RowSet, Rows, SkipCause, Texts, Thresholds, find_byte, simd,
};

/// With no more distinct values than this, a dictionary beats any typed form.
pub(super) const FEW_VALUES: usize = 256;
/// A dictionary of few values is left uncompressed up to this size.
const MAX_PLAIN_DICTIONARY: usize = 16 * 1024;

/// Values as they stood in their lines, escapes and all.
#[derive(Debug)]
pub struct Encoded {
    presence: Presence,
    data: Data,
    /// Whether the stored bytes differ from the field's text.
    has_escapes: bool,
    valid_utf8: bool,
    /// Covers the values both as stored and as decoded, as the bloom filter of `Data::Many` does.
    alphabet: Alphabet,
}

#[derive(Debug)]
enum Data {
    Few {
        codes: Planes,
        values: Arc<Values>,
    },
    Many {
        codes: Packed,
        values: Many,
        id_words: Bloom,
    },
    /// A lane of zeros is left out, unless it is the first.
    Typed {
        form: Arc<Form>,
        lanes: Box<[Option<Packed>]>,
        bounds: Option<(f64, f64)>,
        ids: Option<Bloom>,
    },
}

#[derive(Debug)]
enum Many {
    Patterns(Arc<Patterns>),
    Pages(Pages),
}

/// Which way of storing its values a column was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    Few,
    Patterns,
    Pages,
    Decimal,
    Ipv4,
    Template,
}

/// How a column's bytes are to be read as text.
#[derive(Clone, Copy)]
pub struct Spelling {
    /// Whether a backslash in a value starts an escape.
    pub escaped: bool,
    pub valid_utf8: bool,
}

impl Encoded {
    pub fn typed(presence: Presence, form: Form, mut lanes: Vec<Vec<u32>>, values: &Texts) -> Self {
        lanes[1..]
            .iter_mut()
            .filter(|lane| !simd::any(lane, |value| value != 0))
            .for_each(Vec::clear);
        let (alphabet, typed) = (
            Alphabet::of(&form.alphabet()),
            Typed {
                form: form.into(),
                lanes,
            },
        );
        let data = Data::Typed {
            lanes: typed
                .lanes
                .iter()
                .map(|lane| (!lane.is_empty()).then(|| Packed::from_slice(lane)))
                .collect(),
            bounds: typed.numbers().map(|numbers| numbers.bounds()),
            ids: typed
                .form
                .is_hex_id()
                .then(|| Bloom::new(&values.iter().map(Bloom::hash).collect::<Vec<_>>())),
            form: typed.form,
        };
        Self {
            presence,
            data,
            has_escapes: false,
            valid_utf8: true,
            alphabet,
        }
    }

    pub fn coded(
        presence: Presence,
        Spelling {
            escaped,
            valid_utf8,
        }: Spelling,
        codes: &[u32],
        texts: &Texts,
        thresholds: &Thresholds,
    ) -> Self {
        let has_escapes = escaped && memchr::memchr(b'\\', texts.bytes()).is_some();
        let few_values = thresholds.few_values.min(FEW_VALUES);
        let is_few = texts.codes() <= few_values + 1 && texts.bytes().len() <= MAX_PLAIN_DICTIONARY;
        let patterns = (!is_few && valid_utf8)
            .then(|| Patterns::new(texts, has_escapes, thresholds.pattern_gain))
            .flatten();
        let mut hashes = Vec::new();
        let alphabet = match patterns
            .as_ref()
            .and_then(|it| Some((it.alphabet(), it.words_with_digits()?)))
        {
            Some((alphabet, mut words)) => {
                while let Some(len) = find_byte(words, [b' ']) {
                    hashes.extend((len >= MIN_ID_WORD).then(|| Bloom::hash(&words[..len])));
                    words = &words[len + 1..];
                }
                alphabet
            }
            None => {
                let (decoded, mut alphabet) = (
                    differing(texts, has_escapes, valid_utf8),
                    Alphabet::of(texts.bytes()),
                );
                alphabet.add(decoded.bytes());
                for text in texts.iter().chain(decoded.iter()).filter(|_| !is_few) {
                    id_words(Needle::whole(text), |word| hashes.push(Bloom::hash(word)));
                }
                alphabet
            }
        };
        let data = if is_few {
            Data::Few {
                codes: Planes::new(codes, texts.codes() - 1),
                values: Arc::new(texts.clone().into()),
            }
        } else {
            let values = match patterns {
                Some(patterns) => Many::Patterns(patterns.into()),
                None => Many::Pages(Pages::new(texts, thresholds.page_bytes)),
            };
            Data::Many {
                codes: Packed::from_slice(codes),
                values,
                id_words: Bloom::new(&hashes),
            }
        };
        Self {
            presence,
            data,
            has_escapes,
            valid_utf8,
            alphabet,
        }
    }

    pub fn encoding(&self) -> Encoding {
        match &self.data {
            Data::Few { .. } => Encoding::Few,
            Data::Many {
                values: Many::Patterns(_),
                ..
            } => Encoding::Patterns,
            Data::Many {
                values: Many::Pages(_),
                ..
            } => Encoding::Pages,
            Data::Typed { form, .. } => match **form {
                Form::Decimal => Encoding::Decimal,
                Form::Ipv4 => Encoding::Ipv4,
                Form::Template(_) => Encoding::Template,
            },
        }
    }

    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }

    /// `None` stands for every row.
    pub fn present(&self) -> Option<Cow<'_, RowSet>> {
        self.presence.rows()
    }

    pub fn has_few_values(&self) -> bool {
        matches!(self.data, Data::Few { .. })
    }

    /// With few distinct values: a row for each code, 0 included.
    pub fn few_values(&self) -> Option<Column> {
        let Data::Few { values, .. } = &self.data else {
            return None;
        };
        Some(
            Column::new(values.clone(), (0..values.codes() as u32).collect())
                .decoded(self.has_escapes, self.valid_utf8),
        )
    }

    /// With few distinct values: the rows of the codes for which `chosen` is true.
    pub fn rows_with(&self, chosen: &[bool]) -> Option<RowSet> {
        let Data::Few { codes, .. } = &self.data else {
            return None;
        };
        // Every place has one code, so the fewer of the chosen and the others will do.
        let wanted = chosen.iter().filter(|&&chosen| chosen).count() * 2 <= chosen.len();
        let mut places = codes
            .places_of((1..chosen.len() as u32).filter(|&code| chosen[code as usize] == wanted));
        places
            .iter_mut()
            .filter(|_| !wanted)
            .for_each(|word| *word = !*word);
        Some(match self.present() {
            None => RowSet::new(places, codes.len()),
            Some(present) if chosen[0] => present.at_places(&places).union(&present.complement()),
            Some(present) => present.at_places(&places),
        })
    }

    /// The field's text.
    pub fn read(&self, rows: &Rows) -> Column {
        self.read_stored(rows)
            .decoded(self.has_escapes, self.valid_utf8)
    }

    /// The bytes as they stood in the line.
    pub fn read_stored(&self, rows: &Rows) -> Column {
        let reader = self.presence.reader(rows);
        match &self.data {
            Data::Few { codes, values, .. } => Column::new(values.clone(), reader.read(codes)),
            Data::Many {
                codes,
                values: Many::Patterns(patterns),
                ..
            } => Column::new(
                Values::from(Composite::Patterned {
                    patterns: patterns.clone(),
                    is_decoded: false,
                }),
                reader.read(codes),
            )
            .of_rows(rows),
            Data::Many {
                codes,
                values: Many::Pages(pages),
                ..
            } => {
                let codes = reader.read(codes);
                Column::from_texts(pages.read(&codes), codes).of_rows(rows)
            }
            Data::Typed { form, lanes, .. } => {
                let lanes = lanes
                    .iter()
                    .map(|lane| {
                        lane.as_ref()
                            .map(|lane| reader.read(lane))
                            .unwrap_or_default()
                    })
                    .collect();
                Column::aligned(
                    Typed {
                        form: form.clone(),
                        lanes,
                    }
                    .into(),
                    reader.present.as_ref(),
                )
            }
        }
    }

    /// Why no value can meet `probe`, whether read as stored or as decoded.
    pub fn rules_out(&self, probe: Probe) -> Option<SkipCause> {
        let as_stored = !self.has_escapes && self.valid_utf8;
        let because = |ruled_out: bool, cause| ruled_out.then_some(cause);
        match (probe, &self.data) {
            (Probe::Holds(needle), _) if !self.alphabet.spells(needle.text) => {
                Some(SkipCause::Dictionary)
            }
            (Probe::Holds(needle), Data::Few { values, .. }) if as_stored => {
                because(!values.find(needle).contains(&true), SkipCause::Dictionary)
            }
            (
                Probe::Holds(needle),
                Data::Many {
                    id_words: bloom, ..
                },
            ) => {
                let mut lacks_one = false;
                id_words(needle, |word| lacks_one |= !bloom.may_hold(word));
                because(lacks_one, SkipCause::Filter)
            }
            (Probe::Holds(needle), Data::Typed { form, ids, .. })
                if needle.is_whole() || needle.text.len() >= form.max_len() =>
            {
                because(form.encode(needle.text).is_none(), SkipCause::Dictionary)
                    .or_else(|| {
                        because(
                            ids.as_ref().is_some_and(|ids| !ids.may_hold(needle.text)),
                            SkipCause::Filter,
                        )
                    })
                    .or_else(|| {
                        let number = Number::parse(needle.text).to_f64();
                        self.rules_out(Probe::Within(number, number))
                    })
            }
            (Probe::Within(low, high), Data::Few { values, .. }) if as_stored => {
                let numbers = values.numbers();
                let within = |code| (low..=high).contains(&numbers.get(code).to_f64());
                because(!(1..numbers.codes() as u32).any(within), SkipCause::Range)
            }
            (
                Probe::Within(low, high),
                Data::Typed {
                    bounds: Some((min, max)),
                    ..
                },
            ) => because(*max < low || *min > high, SkipCause::Range),
            _ => None,
        }
    }

    pub fn heap_size(&self) -> usize {
        self.presence.heap_size()
            + match &self.data {
                // The numbers are cached once a query has asked for them.
                Data::Few { codes, values, .. } => {
                    codes.heap_size()
                        + size_of::<Values>()
                        + values.heap_size()
                        + values.codes() * size_of::<f64>()
                }
                Data::Many {
                    codes,
                    values,
                    id_words,
                } => {
                    let values = match values {
                        Many::Patterns(patterns) => patterns.heap_size(),
                        Many::Pages(pages) => pages.heap_size(),
                    };
                    codes.heap_size() + values + id_words.heap_size()
                }
                Data::Typed { lanes, ids, .. } => {
                    let lanes = lanes.iter().map(|lane| {
                        size_of::<Packed>() + lane.as_ref().map_or(0, Packed::heap_size)
                    });
                    lanes.sum::<usize>() + ids.as_ref().map_or(0, Bloom::heap_size)
                }
            }
    }
}

/// The decoded form of each text that may differ from it.
fn differing(texts: &Texts, has_escapes: bool, valid_utf8: bool) -> Texts {
    let mut differing = Texts::default();
    for text in texts
        .iter()
        .filter(|text| !valid_utf8 || has_escapes && memchr::memchr(b'\\', text).is_some())
    {
        differing.push(text);
    }
    Column::from_texts(differing, Vec::new())
        .decoded(has_escapes, valid_utf8)
        .texts()
        .clone()
}
