//! One column of a sealed block.

use std::sync::Arc;

use super::column::find_by_code;
use super::index::Bitmaps;
use super::packed::Packed;
use super::pages::Pages;
use super::presence::Presence;
use super::skip::{Alphabet, Bloom, id_words};
use super::typed::{Form, Typed};
use super::values::Values;
use super::{Column, Dictionary, Needle, Number, Probe, RowSet, Rows, SkipCause, Texts};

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
    /// Covers the values both as stored and as decoded, as the bloom filter of `Data::Paged` does.
    alphabet: Alphabet,
}

#[derive(Debug)]
enum Data {
    Few { codes: Packed, values: Arc<Values>, bitmaps: Bitmaps },
    Paged { codes: Packed, values: Pages, id_words: Bloom },
    Typed { form: Arc<Form>, lanes: Box<[Packed]>, bounds: Option<(f64, f64)>, ids: Option<Bloom> },
}

/// A column on its way to being encoded.
pub struct Gathered<'a> {
    pub rows: &'a [u32],
    pub block_len: usize,
    /// Whether a backslash in a value starts an escape.
    pub escaped: bool,
    pub valid_utf8: bool,
}

impl Gathered<'_> {
    fn presence(&self) -> Presence {
        Presence::new(self.rows, self.block_len)
    }
}

impl Encoded {
    pub fn new<'a>(
        column: &Gathered,
        values: impl ExactSizeIterator<Item = &'a [u8]> + Clone,
        dictionary: &mut Dictionary,
    ) -> Self {
        dictionary.clear();
        let (mut codes, mut rest) = (Vec::with_capacity(values.len()), values.clone());
        while dictionary.len() <= FEW_VALUES
            && let Some(value) = rest.next()
        {
            codes.push(dictionary.code(value));
        }
        // A template may have a backslash or a broken character among its fixed bytes; typed values are never decoded.
        let needs_no_decoding = |text: &[u8]| !text.contains(&b'\\') && str::from_utf8(text).is_ok();
        if dictionary.len() > FEW_VALUES
            && needs_no_decoding(dictionary.texts().get(1))
            && let Some((form, lanes)) = Form::fit(values.clone())
        {
            return Self::typed(column, form, lanes, values);
        }
        codes.extend(rest.map(|value| dictionary.code(value)));
        Self::coded(column, &codes, dictionary.texts())
    }

    fn typed<'a>(column: &Gathered, form: Form, lanes: Vec<Vec<u32>>, values: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut alphabet = Alphabet::default();
        alphabet.add(&form.alphabet());
        let ids = form.is_hex_id().then(|| Bloom::new(&values.map(Bloom::hash).collect::<Vec<_>>()));
        let (form, lanes): (_, Box<[_]>) =
            (Arc::new(form), lanes.iter().map(|lane| Packed::from_slice(lane)).collect());
        let bounds =
            matches!(*form, Form::Decimal).then(|| unpack_all(&form, &lanes).numbers()).flatten().map(|numbers| {
                let all = (1..numbers.codes() as u32).map(|code| numbers.get(code).to_f64());
                all.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)))
            });
        let data = Data::Typed { form, lanes, bounds, ids };
        Self { presence: column.presence(), data, has_escapes: false, valid_utf8: true, alphabet }
    }

    fn coded(column: &Gathered, codes: &[u32], texts: &Texts) -> Self {
        let has_escapes = column.escaped && memchr::memchr(b'\\', texts.bytes()).is_some();
        let mut decoded = Texts::default();
        if has_escapes || !column.valid_utf8 {
            let mut differing = Texts::default();
            for text in texts.iter().filter(|text| !column.valid_utf8 || memchr::memchr(b'\\', text).is_some()) {
                differing.push(text);
            }
            decoded = Column::from_texts(differing, Vec::new()).decoded(has_escapes, column.valid_utf8).texts().clone();
        }
        let mut alphabet = Alphabet::default();
        alphabet.add(texts.bytes());
        alphabet.add(decoded.bytes());
        let codes = Packed::from_slice(codes);
        let data = if texts.codes() <= FEW_VALUES + 1 && texts.bytes().len() <= MAX_PLAIN_DICTIONARY {
            Data::Few { codes, values: Arc::new(texts.clone().into()), bitmaps: Bitmaps::default() }
        } else {
            let mut hashes = Vec::with_capacity(texts.codes());
            for text in texts.iter().chain(decoded.iter()) {
                id_words(Needle::whole(text), |word| hashes.push(Bloom::hash(word)));
            }
            Data::Paged { codes, values: Pages::new(texts), id_words: Bloom::new(&hashes) }
        };
        Self { presence: column.presence(), data, has_escapes, valid_utf8: column.valid_utf8, alphabet }
    }

    pub fn has_escapes(&self) -> bool {
        self.has_escapes
    }

    pub fn present(&self, block_len: usize) -> RowSet {
        self.presence.rows(block_len)
    }

    /// With few distinct values: a row for each code, 0 included, and the bitmap index on them.
    pub fn few_values(&self) -> Option<(Column, &Bitmaps)> {
        let Data::Few { values, bitmaps, .. } = &self.data else { return None };
        let each_once = Column::new(values.clone(), (0..values.codes() as u32).collect());
        Some((each_once.decoded(self.has_escapes, self.valid_utf8), bitmaps))
    }

    /// The field's text.
    pub fn read(&self, rows: &Rows) -> Column {
        self.read_stored(rows).decoded(self.has_escapes, self.valid_utf8)
    }

    /// The bytes as they stood in the line.
    pub fn read_stored(&self, rows: &Rows) -> Column {
        let read_codes = |codes: &Packed| match self.presence {
            Presence::Every => codes.read(rows),
            Presence::Some(..) => codes.at_places(&self.presence.places(rows)),
        };
        match &self.data {
            Data::Few { codes, values, .. } => Column::new(values.clone(), read_codes(codes)),
            Data::Paged { codes, values, .. } => {
                let codes = read_codes(codes);
                Column::from_texts(values.read(&codes), codes).trimmed()
            }
            Data::Typed { form, lanes, .. } if rows.len() * 3 >= lanes[0].len() => {
                Column::new(Values::from(unpack_all(form, lanes)), self.presence.places(rows))
            }
            Data::Typed { form, lanes, .. } => {
                let places = [&[0], &self.presence.places(rows)[..]].concat();
                let codes = (1..places.len() as u32)
                    .zip(&places[1..])
                    .map(|(code, &place)| code * u32::from(place != 0))
                    .collect();
                let lanes = lanes.iter().map(|lane| lane.at_places(&places)).collect();
                Column::new(Values::from(Typed { form: form.clone(), lanes }), codes)
            }
        }
    }

    /// Why no value can meet `probe`, whether read as stored or as decoded.
    pub fn rules_out(&self, probe: Probe) -> Option<SkipCause> {
        let as_stored = !self.has_escapes && self.valid_utf8;
        let because = |ruled_out: bool, cause| ruled_out.then_some(cause);
        match (probe, &self.data) {
            (Probe::Holds(needle), _) if !self.alphabet.spells(needle.text) => Some(SkipCause::Dictionary),
            (Probe::Holds(needle), Data::Few { values, .. }) if as_stored => {
                because(!find_by_code(values, needle).contains(&true), SkipCause::Dictionary)
            }
            (Probe::Holds(needle), Data::Paged { id_words: bloom, .. }) => {
                let mut lacks_one = false;
                id_words(needle, |word| lacks_one |= !bloom.may_hold(word));
                because(lacks_one, SkipCause::Filter)
            }
            (Probe::Holds(needle), Data::Typed { form, ids, .. })
                if needle.is_whole() || needle.text.len() >= form.max_len() =>
            {
                because(form.encode(needle.text).is_none(), SkipCause::Dictionary)
                    .or_else(|| because(ids.as_ref().is_some_and(|ids| !ids.may_hold(needle.text)), SkipCause::Filter))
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
            (Probe::Within(low, high), Data::Typed { bounds: Some((min, max)), .. }) => {
                because(*max < low || *min > high, SkipCause::Range)
            }
            _ => None,
        }
    }

    pub fn heap_size(&self) -> usize {
        self.presence.heap_size()
            + match &self.data {
                // The numbers are cached once a query has asked for them.
                Data::Few { codes, values, .. } => {
                    codes.heap_size() + size_of::<Values>() + values.heap_size() + values.codes() * size_of::<f64>()
                }
                Data::Paged { codes, values, id_words } => {
                    codes.heap_size() + values.heap_size() + id_words.heap_size()
                }
                Data::Typed { lanes, ids, .. } => {
                    let lanes = lanes.iter().map(|lane| size_of::<Packed>() + lane.heap_size());
                    lanes.sum::<usize>() + ids.as_ref().map_or(0, Bloom::heap_size)
                }
            }
    }
}

fn unpack_all(form: &Arc<Form>, lanes: &[Packed]) -> Typed {
    Typed { form: form.clone(), lanes: lanes.iter().map(|lane| lane.to_vec_after(1)).collect() }
}
