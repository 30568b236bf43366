//! One field's values for a batch of rows: what queries compute on.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::values::Values;
use super::{Needle, Number, Numbers, Texts, gather, positions};

/// A code for each row, and the values that the codes refer to. Code 0 means that the row lacks the field.
///
/// Rows that share a code share any work done on its value, so a test on a field with few values costs a table
/// lookup a row. Equal values may still have different codes, and a value may be used by no row. Text that is put in
/// must be valid UTF-8.
#[derive(Clone, Debug)]
pub struct Column {
    values: Arc<Values>,
    codes: Arc<Vec<u32>>,
}

impl Column {
    pub(super) fn new(values: impl Into<Arc<Values>>, codes: Vec<u32>) -> Self {
        Self { values: values.into(), codes: Arc::new(codes) }
    }

    pub fn from_texts(texts: Texts, codes: Vec<u32>) -> Self {
        Self::new(Values::from(texts), codes)
    }

    /// A row for each number; [`Number::NONE`] makes a row without the field.
    #[inline]
    pub fn from_numbers(numbers: impl IntoIterator<Item = Number>) -> Self {
        Self::numbered(numbers.into_iter().collect())
    }

    /// As [`Self::from_numbers`]. Each is finite or NaN.
    #[inline]
    pub fn from_doubles(doubles: impl Iterator<Item = f64>) -> Self {
        let mut all = Vec::with_capacity(doubles.size_hint().0 + 1);
        all.push(f64::NAN);
        all.extend(doubles);
        Self::numbered(Numbers::from_doubles(all))
    }

    fn numbered(numbers: Numbers) -> Self {
        let is_number = numbers.map(|number| !number.is_none());
        let codes =
            (1..is_number.len() as u32).zip(&is_number[1..]).map(|(code, &is_number)| code * u32::from(is_number));
        Self::new(Values::from(numbers), codes.collect())
    }

    pub fn from_options<T: AsRef<[u8]>>(values: impl IntoIterator<Item = Option<T>>) -> Self {
        let mut texts = Texts::default();
        let codes = values.into_iter().map(|value| value.map_or(0, |text| texts.push(text.as_ref()))).collect();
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
        self.text(row).map(|text| str::from_utf8(text).expect("columns hold valid UTF-8"))
    }

    /// Each row's value as a number.
    #[inline]
    pub fn row_numbers(&self) -> impl ExactSizeIterator<Item = Number> + Clone {
        let numbers = self.numbers();
        self.codes.iter().map(|&code| numbers.get(code))
    }

    /// Each row's value as a double, unless one is so large that arithmetic on it could lose a whole unit.
    pub fn small_doubles(&self) -> Option<Vec<f64>> {
        self.numbers().doubles().filter(|_| !self.numbers().has_large()).map(|doubles| gather(doubles, &self.codes))
    }

    /// By row, whether the value passes `test` as a number.
    #[inline]
    pub fn test_numbers(&self, test: impl Fn(Number) -> bool) -> Vec<bool> {
        self.by_row(&self.numbers().map(test))
    }

    /// Spreads a verdict on each code over the rows.
    fn by_row(&self, by_code: &[bool]) -> Vec<bool> {
        let mut passing = (0..).zip(by_code).filter_map(|(code, &passes)| passes.then_some(code));
        match (passing.next(), passing.next()) {
            (None, _) => vec![false; self.len()],
            // A comparison is vectorised, and a lookup is not.
            (Some(only), None) => self.codes.iter().map(|&code| code == only).collect(),
            _ => gather(by_code, &self.codes),
        }
    }

    /// Whether every row has the field.
    pub fn is_full(&self) -> bool {
        !self.codes.contains(&0)
    }

    pub fn present(&self) -> Vec<bool> {
        self.codes.iter().map(|&code| code != 0).collect()
    }

    /// The rows at `picks`.
    pub fn take(&self, picks: &[u32]) -> Self {
        Self::new(self.values.clone(), gather(&self.codes, picks))
    }

    /// As [`Self::take`], but a pick past the end gives a row without the field.
    pub fn take_or_missing(&self, picks: &[u32]) -> Self {
        Self::new(
            self.values.clone(),
            picks.iter().map(|&pick| self.codes.get(pick as usize).copied().unwrap_or(0)).collect(),
        )
    }

    /// Lets go of the values if the rows can use only few of them, so that work on each value is in step with the rows.
    pub fn trimmed(self) -> Self {
        if self.len() * 4 >= self.code_limit() || self.code_limit() <= super::encoded::FEW_VALUES {
            return self;
        }
        self.compact()
    }

    /// The same rows, holding only the values that they use.
    pub fn compact(&self) -> Self {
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
        self.codes.iter().for_each(|&code| used[code as usize] = true);
        used[0] = false;
        used
    }

    /// By code, whether a row has that value and it holds `literal`.
    pub fn used_holding(&self, literal: Option<&[u8]>) -> Vec<bool> {
        let used = self.used();
        let Some(literal) = literal else { return used };
        let mut holding = vec![false; used.len()];
        self.texts().containing(&Finder::new(literal), |code| holding[code as usize] = used[code as usize]);
        holding
    }

    /// By row, whether the value holds `needle`.
    pub fn find(&self, needle: Needle) -> Vec<bool> {
        self.by_row(&find_by_code(&self.values, needle))
    }

    /// By row, whether the value passes `test`, which is asked once a code, and only about values that hold `literal`.
    pub fn test<E>(
        &self,
        literal: Option<&[u8]>,
        mut test: impl FnMut(&[u8]) -> Result<bool, E>,
    ) -> Result<Vec<bool>, E> {
        let (mut passes, texts) = (self.used_holding(literal), self.texts());
        for code in positions(&passes) {
            passes[code as usize] = test(texts.get(code))?;
        }
        Ok(self.by_row(&passes))
    }

    /// This column, with `fallback`'s value in the rows that have none.
    pub fn or(&self, fallback: &Self) -> Self {
        if self.is_full() || fallback.codes.iter().all(|&code| code == 0) {
            return self.clone();
        }
        let len = self.len() as u32;
        let picks: Vec<u32> = (0..len).map(|row| if self.codes[row as usize] == 0 { len + row } else { row }).collect();
        Self::concat(&[self.clone(), fallback.clone()]).take(&picks)
    }

    /// The rows of all `parts`, one after another.
    pub fn concat(parts: &[Self]) -> Self {
        if let [only] = parts {
            return only.clone();
        }
        if parts.iter().all(|part| matches!(*part.values, Values::Computed(..)) || part.code_limit() == 1) {
            return Self::from_numbers(parts.iter().flat_map(Self::row_numbers));
        }
        let (mut texts, mut codes) = (Texts::default(), Vec::new());
        for part in parts.iter().map(Self::compact) {
            let shift = texts.codes() as u32 - 1;
            part.texts().iter().for_each(|text| _ = texts.push(text));
            codes.extend(part.codes.iter().map(|&code| if code == 0 { 0 } else { code + shift }));
        }
        Self::from_texts(texts, codes)
    }

    /// Makes stored bytes into a field's text: resolves escapes, and replaces what is not UTF-8.
    pub(super) fn decoded(self, escaped: bool, valid_utf8: bool) -> Self {
        let Values::Text(texts, _) = &*self.values else { return self };
        let unescaped = (escaped && memchr::memchr(b'\\', texts.bytes()).is_some()).then(|| texts.unescaped());
        let lossy = |text: &[u8], out: &mut Vec<u8>| out.extend_from_slice(String::from_utf8_lossy(text).as_bytes());
        let decoded = if valid_utf8 { unescaped } else { Some(unescaped.as_ref().unwrap_or(texts).rewrite(lossy)) };
        match decoded {
            Some(texts) => Self { values: Arc::new(texts.into()), codes: self.codes },
            None => self,
        }
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(self.codes()) + self.values.heap_size()
    }
}

/// By code, whether the value holds `needle`.
pub(super) fn find_by_code(values: &Values, needle: Needle) -> Vec<bool> {
    if let Values::Typed(typed, ..) = values
        && (needle.is_whole() || needle.text.len() >= typed.form.max_len())
    {
        return typed.equal_to(needle.text);
    }
    let texts = values.texts();
    if needle.at_start || needle.at_end {
        return [false].into_iter().chain(texts.iter().map(|text| needle.is_in(text))).collect();
    }
    let mut found = vec![false; texts.codes()];
    texts.containing(&Finder::new(needle.text), |code| found[code as usize] = true);
    found
}
