//! One field's values for a batch of rows: what queries compute on.

use std::borrow::Cow;
use std::sync::Arc;

use super::typed::Form;
use super::values::{Composite, Values};
use super::{Clues, Needle, Number, Numbers, RowSet, Rows, Texts, gather, positions, simd};

/// A code for each row, and the values that the codes refer to. Code 0 means that the row lacks the
/// field.
///
/// Rows that share a code share any work done on its value, so a test on a field with few values
/// costs a table lookup a row. Equal values may still have different codes, and a value may be used
/// by no row. Text that is put in must be valid UTF-8.
#[derive(Clone, Debug)]
pub struct Column {
    values: Arc<Values>,
    codes: Arc<Vec<u32>>,
    coding: Coding,
}

/// What is known of the codes. Where there is a value for each row, a loop need not look them up.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Coding {
    Any,
    /// Every value is some row's.
    Exhaustive,
    /// Row `n` has code `n + 1`, or 0.
    Aligned,
    /// Row `n` has code `n + 1`.
    Identity,
}

impl Column {
    pub(super) fn new(values: impl Into<Arc<Values>>, codes: Vec<u32>) -> Self {
        Self {
            values: values.into(),
            codes: Arc::new(codes),
            coding: Coding::Any,
        }
    }

    /// A row for each value. Where `present` is given, the other rows lack the field.
    pub(super) fn aligned(values: Values, present: Option<&RowSet>) -> Self {
        let coding = if present.is_some() {
            Coding::Aligned
        } else {
            Coding::Identity
        };
        let codes = present.map_or_else(|| (1..values.codes() as u32).collect(), RowSet::numbered);
        Self {
            coding,
            ..Self::new(values, codes)
        }
    }

    /// For one that has all the values of a block's column, and `rows` of its codes.
    pub(super) fn of_rows(self, rows: &Rows) -> Self {
        if let Rows::All(_) = rows {
            Self {
                coding: Coding::Exhaustive,
                ..self
            }
        } else {
            self.trimmed()
        }
    }

    pub fn from_texts(texts: Texts, codes: Vec<u32>) -> Self {
        Self::new(Values::from(texts), codes)
    }

    /// A row for each number; [`Number::NONE`] makes a row without the field.
    #[inline]
    pub fn from_numbers(numbers: impl IntoIterator<Item = Number>) -> Self {
        Self::numbered(numbers.into_iter().collect())
    }

    /// As [`Self::from_numbers`], for `len` doubles that `fill` writes. Each is finite or NaN.
    #[inline]
    pub fn from_doubles(len: usize, fill: impl FnOnce(&mut [f64])) -> Self {
        let mut all = vec![0.0; len + 1];
        fill(&mut all[1..]);
        Self::numbered(Numbers::from_doubles(all))
    }

    fn numbered(numbers: Numbers) -> Self {
        let present = RowSet::passing(&numbers.map(|number| !number.is_none())[1..]);
        Self::aligned(
            numbers.into(),
            Some(&present).filter(|present| !present.is_all()),
        )
    }

    pub fn from_options<T: AsRef<[u8]>>(values: impl IntoIterator<Item = Option<T>>) -> Self {
        let mut texts = Texts::default();
        let codes = values
            .into_iter()
            .map(|value| value.map_or(0, |text| texts.push(text.as_ref())))
            .collect();
        Self::from_texts(texts, codes)
    }

    pub fn constant(text: &str, len: usize) -> Self {
        let mut texts = Texts::default();
        let code = texts.push(text.as_bytes());
        Self::from_texts(texts, vec![code; len])
    }

    pub fn missing(len: usize) -> Self {
        Self::from_texts(Texts::default(), vec![0; len])
    }

    pub fn len(&self) -> usize {
        self.codes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    pub(super) fn values(&self) -> &Values {
        &self.values
    }

    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// One more than the highest code that a row could have.
    pub fn code_limit(&self) -> usize {
        self.values.codes()
    }

    /// The values as text, by code.
    pub fn texts(&self) -> &Texts {
        self.values.texts()
    }

    /// The values as numbers, by code.
    pub fn numbers(&self) -> &Numbers {
        self.values.numbers()
    }

    pub fn text(&self, row: usize) -> Option<&[u8]> {
        let code = self.codes[row];
        (code != 0).then(|| self.texts().get(code))
    }

    pub fn str(&self, row: usize) -> Option<&str> {
        self.text(row)
            .map(|text| str::from_utf8(text).expect("columns hold valid UTF-8"))
    }

    /// Each row's value as a number.
    #[inline]
    pub fn row_numbers(&self) -> impl ExactSizeIterator<Item = Number> + Clone {
        let numbers = self.numbers();
        self.codes.iter().map(|&code| numbers.get(code))
    }

    /// Each row's value as a double or NaN, unless one is an integer that a double cannot hold.
    pub fn row_doubles(&self) -> Option<Cow<'_, [f64]>> {
        let doubles = self.numbers().doubles()?;
        Some(match self.coding {
            Coding::Any | Coding::Exhaustive => gather(doubles, &self.codes).into(),
            Coding::Aligned if !matches!(*self.values, Values::Computed(..)) => {
                let mut by_row = vec![0.0; self.len()];
                simd::combine(&mut by_row, &doubles[1..], &self.codes, |it, code| {
                    if code == 0 { f64::NAN } else { it }
                });
                by_row.into()
            }
            _ => doubles[1..].into(),
        })
    }

    /// The rows whose value is a number.
    pub fn numeric(&self) -> RowSet {
        match &*self.values {
            Values::Typed(typed, ..) if *typed.form == Form::Decimal => {
                RowSet::passing(&self.present())
            }
            Values::Computed(..) => RowSet::passing(&self.present()),
            _ => RowSet::passing(&self.test_numbers(|number| !number.is_none())),
        }
    }

    /// By row, whether the value passes `test` as a number.
    #[inline]
    pub fn test_numbers(&self, test: impl Fn(Number) -> bool + Copy) -> Vec<bool> {
        self.by_row(self.numbers().map(test))
    }

    /// Spreads a verdict on each code over the rows.
    fn by_row(&self, mut by_code: Vec<bool>) -> Vec<bool> {
        if matches!(self.coding, Coding::Aligned | Coding::Identity) {
            let without = by_code.remove(0);
            if self.coding == Coding::Aligned {
                simd::update(&mut by_code, &self.codes, move |it, code| {
                    *it = if code == 0 { without } else { *it }
                });
            }
            return by_code;
        }
        // A comparison is vectorised, and a lookup is not.
        let passing = RowSet::passing(&by_code);
        match (passing.len(), by_code.len() - passing.len()) {
            (0, _) | (_, 0) => vec![by_code[0]; self.len()],
            (1, _) | (_, 1) => {
                let verdict = passing.len() == 1;
                let only = by_code
                    .iter()
                    .position(|&passes| passes == verdict)
                    .unwrap_or_default() as u32;
                simd::map(&self.codes, move |code| (code == only) == verdict)
            }
            _ => gather(&by_code, &self.codes),
        }
    }

    /// Whether every row has the field.
    pub fn is_full(&self) -> bool {
        self.coding == Coding::Identity || !simd::any(&self.codes, |code| code == 0)
    }

    /// Whether no row has the field.
    pub fn is_absent(&self) -> bool {
        !simd::any(&self.codes, |code| code != 0)
    }

    /// Whether row `n` has code `n + 1`.
    pub(super) fn has_a_value_per_row(&self) -> bool {
        self.coding == Coding::Identity
    }

    /// Whether its values are stored row by row, so that it is quicker to read fewer rows again
    /// than to narrow it.
    pub fn is_typed(&self) -> bool {
        matches!(*self.values, Values::Typed(..))
    }

    pub fn present(&self) -> Vec<bool> {
        simd::map(&self.codes, |code| code != 0)
    }

    /// The reverse of [`Self::retained`]: a row of this for each of `rows`, and one without the
    /// field for any other.
    pub fn spread(&self, rows: &RowSet) -> Self {
        Self::new(
            self.values.clone(),
            simd::spread(&self.codes, rows.words(), rows.block_len()),
        )
    }

    pub fn retained(&self, rows: &RowSet) -> Self {
        Self::new(self.values.clone(), rows.select(&self.codes))
    }

    /// The rows at `picks`.
    pub fn take(&self, picks: &[u32]) -> Self {
        Self::new(self.values.clone(), gather(&self.codes, picks))
    }

    /// As [`Self::take`], but a pick past the end gives a row without the field.
    pub fn take_or_missing(&self, picks: &[u32]) -> Self {
        Self::new(
            self.values.clone(),
            picks
                .iter()
                .map(|&pick| self.codes.get(pick as usize).copied().unwrap_or(0))
                .collect(),
        )
    }

    /// Lets go of the values if the rows can use only few of them, so that work on each value is in
    /// step with the rows.
    pub fn trimmed(self) -> Self {
        if self.len() * 4 >= self.code_limit() || self.code_limit() <= super::encoded::FEW_VALUES {
            return self;
        }
        self.compact()
    }

    /// The same rows, holding only the values that they use.
    pub fn compact(&self) -> Self {
        if self.len() * 32 < self.code_limit() {
            let mut used: Vec<u32> = self
                .codes
                .iter()
                .copied()
                .filter(|&code| code != 0)
                .collect();
            used.sort_unstable();
            used.dedup();
            let codes = self
                .codes
                .iter()
                .map(|&code| used.partition_point(|&other| other <= code) as u32)
                .collect();
            return Self::new(self.values.pick(&used), codes);
        }
        let used = positions(&self.used());
        let mut renumbered = vec![0; self.code_limit()];
        for (new, &old) in (1..).zip(&used) {
            renumbered[old as usize] = new;
        }
        Self::new(self.values.pick(&used), gather(&renumbered, &self.codes))
    }

    /// By code, whether some row has that value.
    pub fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.code_limit()];
        match self.coding {
            Coding::Any => self
                .codes
                .iter()
                .for_each(|&code| used[code as usize] = true),
            Coding::Exhaustive | Coding::Identity => used.fill(true),
            Coding::Aligned => {
                simd::update(&mut used[1..], &self.codes, |used, code| *used = code != 0)
            }
        }
        used[0] = false;
        used
    }

    /// Calls `each` with every code that a row has, and its value; but may pass over values that
    /// lack the `clues`.
    pub fn try_each<E>(
        &self,
        clues: Option<Clues>,
        each: impl FnMut(u32, &[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        self.values.try_each(|| self.used(), clues, each)
    }

    /// By row, whether the value holds `needle`.
    pub fn find(&self, needle: Needle) -> Vec<bool> {
        self.by_row(self.values.find(needle))
    }

    /// By row, whether the value holds `needle` once its escapes are resolved. One that has none
    /// may be passed over.
    pub(super) fn find_unescaped(&self, needle: Needle) -> Vec<bool> {
        if matches!(*self.values, Values::Composite(..)) {
            return self.clone().decoded(true, true).find(needle);
        }
        let mut found = self.find(Needle::anywhere(b"\\"));
        let with_escapes = positions(&found);
        let hits = self
            .take(&with_escapes)
            .compact()
            .decoded(true, true)
            .find(needle);
        with_escapes
            .into_iter()
            .zip(hits)
            .for_each(|(row, hit)| found[row as usize] = hit);
        found
    }

    /// By row, whether the value passes `test`, which is asked once a code. One that lacks the
    /// `clues` must not pass.
    pub fn test<E>(
        &self,
        clues: Option<Clues>,
        mut test: impl FnMut(&[u8]) -> Result<bool, E>,
    ) -> Result<Vec<bool>, E> {
        let mut passes = vec![false; self.code_limit()];
        self.try_each(clues, |code, text| {
            test(text).map(|verdict| passes[code as usize] = verdict)
        })?;
        Ok(self.by_row(passes))
    }

    /// This column, with `fallback`'s value in the rows that have none.
    pub fn or(&self, fallback: &Self) -> Self {
        if self.is_full() || fallback.is_absent() {
            return self.clone();
        } else if self.is_absent() {
            return fallback.clone();
        }
        let len = self.len() as u32;
        let picks: Vec<u32> = (0..len)
            .map(|row| {
                if self.codes[row as usize] == 0 {
                    len + row
                } else {
                    row
                }
            })
            .collect();
        Self::concat(&[self.clone(), fallback.clone()]).take(&picks)
    }

    /// The rows of all `parts`, one after another.
    pub fn concat(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        if parts
            .iter()
            .all(|part| matches!(*part.values, Values::Computed(..)) || part.code_limit() == 1)
        {
            return Self::from_numbers(parts.iter().flat_map(Self::row_numbers));
        }
        let (mut texts, mut codes) = (Texts::default(), Vec::new());
        for part in parts.iter().map(Self::compact) {
            let shift = texts.codes() as u32 - 1;
            part.texts().iter().for_each(|text| _ = texts.push(text));
            codes.extend(
                part.codes
                    .iter()
                    .map(|&code| if code == 0 { 0 } else { code + shift }),
            );
        }
        Self::from_texts(texts, codes)
    }

    /// Makes stored bytes into a field's text: resolves escapes, and replaces what is not UTF-8.
    pub(super) fn decoded(self, escaped: bool, valid_utf8: bool) -> Self {
        let texts = match &*self.values {
            Values::Text(texts, _) => texts,
            Values::Composite(Composite::Patterned { patterns, .. }, ..) if escaped => {
                return Self {
                    values: Arc::new(
                        Composite::Patterned {
                            patterns: patterns.clone(),
                            is_decoded: true,
                        }
                        .into(),
                    ),
                    ..self
                };
            }
            _ => return self,
        };
        let unescaped =
            (escaped && memchr::memchr(b'\\', texts.bytes()).is_some()).then(|| texts.unescaped());
        let lossy = |text: &[u8], out: &mut Vec<u8>| {
            out.extend_from_slice(String::from_utf8_lossy(text).as_bytes())
        };
        let decoded = if valid_utf8 {
            unescaped
        } else {
            Some(unescaped.as_ref().unwrap_or(texts).rewrite(lossy))
        };
        match decoded {
            Some(texts) => Self {
                values: Arc::new(texts.into()),
                ..self
            },
            None => self,
        }
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(self.codes()) + self.values.heap_size()
    }
}
