//! Gives each distinct value of some columns a code. Typed values are told apart without being
//! printed.

use std::sync::Arc;

use super::key_codes::KeyCodes;
use super::text_codes::TextCodes;
use super::typed::{Form, Typed};
use super::values::Values;
use super::{Column, gather, positions};

/// Codes count from 1.
#[derive(Clone, Default)]
pub struct ValueSet {
    texts: TextCodes,
    typed: Option<Box<TypedSet>>,
}

#[derive(Clone)]
struct TypedSet {
    form: Arc<Form>,
    keys: KeyCodes,
    /// While every value has this form, the keys' codes are the set's. From then on, this has the
    /// set's code for each.
    text_codes: Option<Vec<u32>>,
}

impl ValueSet {
    pub fn len(&self) -> usize {
        self.sole_form()
            .map_or(self.texts.len(), |typed| typed.keys.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn sole_form(&self) -> Option<&TypedSet> {
        self.typed
            .as_deref()
            .filter(|typed| typed.text_codes.is_none())
    }

    /// Gives up holding values by their keys alone.
    fn print_all(&mut self) {
        if let Some(typed) = self
            .typed
            .as_mut()
            .filter(|typed| typed.text_codes.is_none())
        {
            let texts = Typed::from_keys(&typed.form, typed.keys.keys()).texts();
            typed.text_codes = Some([vec![0], self.texts.codes_of_all(&texts)].concat());
        }
    }

    pub fn code(&mut self, text: &[u8]) -> u32 {
        if let Some(typed) = self
            .typed
            .as_mut()
            .filter(|typed| typed.text_codes.is_none())
        {
            match typed.form.key_of(text) {
                Some(key) => return typed.keys.code(key),
                None => self.print_all(),
            }
        }
        self.texts.code(text)
    }

    pub fn find(&self, text: &[u8]) -> Option<u32> {
        match self.sole_form() {
            Some(typed) => typed.keys.find(typed.form.key_of(text)?),
            None => self.texts.find(text),
        }
    }

    fn codes_of_keys(&mut self, form: &Arc<Form>, keys: &[u64]) -> Vec<u32> {
        if self.typed.as_ref().is_none_or(|typed| typed.form != *form) {
            self.print_all();
            self.typed = None;
        }
        let text_codes = (self.texts.len() > 0).then(|| vec![0]);
        let new = || {
            TypedSet {
                form: form.clone(),
                keys: KeyCodes::default(),
                text_codes,
            }
            .into()
        };
        let typed = self.typed.get_or_insert_with(new);
        let codes = typed.keys.codes(keys);
        let Some(text_codes) = &mut typed.text_codes else {
            return codes;
        };
        let new = Typed::from_keys(form, &typed.keys.keys()[text_codes.len() - 1..]).texts();
        text_codes.extend(self.texts.codes_of_all(&new));
        gather(text_codes, &codes)
    }

    /// By row, the code of its value, or 0 where it has none.
    pub fn codes_of(&mut self, column: &Column) -> Vec<u32> {
        let typed = match column.values() {
            Values::Typed(typed, ..) => typed.keys().map(|keys| (&typed.form, keys)),
            _ => None,
        };
        if let Some((form, keys)) = typed.as_ref().filter(|_| column.has_a_value_per_row()) {
            return self.codes_of_keys(form, keys);
        }
        let (used, mut by_code) = (positions(&column.used()), vec![0; column.code_limit()]);
        let codes = match typed {
            Some((form, keys)) => self.codes_of_keys(
                form,
                &Vec::from_iter(used.iter().map(|&code| keys[code as usize - 1])),
            ),
            None if self.sole_form().is_some() => used
                .iter()
                .map(|&code| self.code(column.texts().get(code)))
                .collect(),
            None => self.texts.codes(column.texts(), &used),
        };
        used.into_iter()
            .zip(codes)
            .for_each(|(own, code)| by_code[own as usize] = code);
        gather(&by_code, column.codes())
    }

    /// Takes in `other`'s values, and gives their codes here, in order.
    pub fn merge(&mut self, other: &Self) -> Vec<u32> {
        match other.sole_form() {
            Some(typed) => self.codes_of_keys(&typed.form, typed.keys.keys()),
            None if self.sole_form().is_some() => other
                .texts
                .texts()
                .iter()
                .map(|text| self.code(text))
                .collect(),
            None => self.texts.codes_of_all(other.texts.texts()),
        }
    }

    /// A row for each of `codes`.
    pub fn column(&self, codes: Vec<u32>) -> Column {
        match self.sole_form() {
            Some(typed) => Column::new(
                Values::from(Typed::from_keys(&typed.form, typed.keys.keys())),
                codes,
            ),
            None => Column::from_texts(self.texts.texts().clone(), codes),
        }
    }

    /// A copy that must be [indexed](Self::index) before it is searched or added to, and is far
    /// smaller until then.
    pub fn unindexed(&self) -> Self {
        let copy = |typed: &TypedSet| TypedSet {
            form: typed.form.clone(),
            keys: typed.keys.unindexed(),
            text_codes: None,
        };
        Self {
            texts: self.texts.unindexed(),
            typed: self.sole_form().map(copy).map(Box::new),
        }
    }

    pub fn index(&mut self) {
        self.texts.index();
        self.typed.iter_mut().for_each(|typed| typed.keys.index());
    }

    pub fn heap_size(&self) -> usize {
        let typed = |typed: &TypedSet| {
            let text_codes = typed.text_codes.as_ref().map_or(0, Vec::capacity);
            size_of::<TypedSet>() + typed.keys.heap_size() + text_codes * size_of::<u32>()
        };
        self.texts.heap_size() + self.typed.as_deref().map_or(0, typed)
    }
}
