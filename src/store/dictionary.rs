//! Gives each distinct string a code.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::{HashMap, HashTable};

use super::typed::Form;
use super::values::Values;
use super::{Column, Texts, positions};

/// Strings up to this long are compared inside the table, with no second cache miss.
const INLINE: usize = 16;

#[derive(Clone, Default)]
pub struct Dictionary {
    table: HashTable<Entry>,
    texts: Texts,
    hasher: RandomState,
    /// The codes of typed values of the form last seen, which spares printing and hashing their text again.
    typed: Option<(Arc<Form>, HashMap<u64, u32>)>,
}

#[derive(Clone, Copy)]
struct Entry {
    /// With `len`, the whole of a short string; the hash of a long one.
    key: (u64, u64),
    len: u32,
    code: u32,
}

#[inline]
fn hash(hasher: &RandomState, key: (u64, u64), len: u32) -> u64 {
    hasher.hash_one((key.0, key.1.wrapping_add(len.into())))
}

impl Dictionary {
    /// The code of `text`, from 1 in order of first appearance.
    #[inline(always)]
    pub fn code(&mut self, text: &[u8]) -> u32 {
        let key = self.key(text);
        self.lookup(text, key).unwrap_or_else(|| self.insert(text, key))
    }

    /// For each of `column`'s codes that a row uses, the code of its text here. The others get 0.
    pub fn codes_of(&mut self, column: &Column) -> Vec<u32> {
        let (used, mut codes) = (positions(&column.used()), vec![0; column.code_limit()]);
        match column.values() {
            Values::Typed(typed, ..) if typed.has_keys() => {
                let known = self.typed.take().filter(|(form, _)| *form == typed.form);
                let (mut known, mut text) = (known.map(|(_, known)| known).unwrap_or_default(), Vec::new());
                for code in used {
                    let key = typed.key(code);
                    codes[code as usize] = known.get(&key).copied().unwrap_or_else(|| {
                        text.clear();
                        typed.print(code, &mut text);
                        *known.entry(key).or_insert(self.code(&text))
                    });
                }
                self.typed = Some((typed.form.clone(), known));
            }
            values => {
                let texts = values.texts();
                used.into_iter().for_each(|code| codes[code as usize] = self.code(texts.get(code)));
            }
        }
        codes
    }

    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<u32> {
        self.lookup(text, self.key(text))
    }

    #[inline(always)]
    fn lookup(&self, text: &[u8], key: (u64, u64)) -> Option<u32> {
        let len = text.len() as u32;
        let same = |entry: &Entry| {
            entry.key == key && entry.len == len && (text.len() <= INLINE || self.texts.get(entry.code) == text)
        };
        self.table.find(hash(&self.hasher, key, len), same).map(|entry| entry.code)
    }

    fn insert(&mut self, text: &[u8], key: (u64, u64)) -> u32 {
        let entry = Entry { key, len: text.len() as u32, code: self.texts.push(text) };
        let hash = |entry: &Entry| hash(&self.hasher, entry.key, entry.len);
        self.table.insert_unique(hash(&entry), entry, hash);
        entry.code
    }

    /// The first and last bytes overlap, so together they cover a short string.
    #[inline]
    fn key(&self, text: &[u8]) -> (u64, u64) {
        if text.len() > INLINE {
            (self.hasher.hash_one(text), 0)
        } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
            (u64::from_le_bytes(*first), u64::from_le_bytes(*last))
        } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
            (u32::from_le_bytes(*first).into(), u32::from_le_bytes(*last).into())
        } else {
            (text.iter().fold(0, |key, &byte| key << 8 | u64::from(byte)), 0)
        }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    /// Empties it, keeping its memory.
    pub(super) fn clear(&mut self) {
        self.table.clear();
        self.typed = None;
        self.texts.clear();
    }

    pub fn heap_size(&self) -> usize {
        self.table.allocation_size()
            + self.texts.heap_size()
            + self.typed.as_ref().map_or(0, |(_, known)| known.allocation_size())
    }
}
