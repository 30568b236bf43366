//! Gives each distinct string a code, by its hash. It is slower than a
//! [`Dictionary`](super::Dictionary) while that fits the cache, but quicker once it does not, and
//! smaller.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::Texts;
use super::key_codes::KeyCodes;

/// Codes count from 1.
#[derive(Clone, Default)]
pub struct TextCodes<Hasher = RandomState> {
    /// A string whose hash another has taken goes under the next number that is free.
    hashes: KeyCodes,
    texts: Texts,
    hasher: Hasher,
}

impl<Hasher: BuildHasher + Clone> TextCodes<Hasher> {
    pub fn len(&self) -> usize {
        self.texts.codes() - 1
    }

    pub fn texts(&self) -> &Texts {
        &self.texts
    }

    fn keys_for(&self, text: &[u8]) -> impl Iterator<Item = u64> + use<Hasher> {
        std::iter::successors(Some(self.hasher.hash_one(text)), |key| {
            Some(key.wrapping_add(1))
        })
    }

    pub fn find(&self, text: &[u8]) -> Option<u32> {
        self.keys_for(text)
            .map_while(|key| self.hashes.find(key))
            .find(|&code| self.texts.get(code) == text)
    }

    /// Whether `code` is that of `text`, which takes it if it is new.
    #[inline]
    fn settle(&mut self, code: u32, text: &[u8]) -> bool {
        if code as usize == self.texts.codes() {
            self.texts.push(text) == code
        } else {
            self.texts.get(code) == text
        }
    }

    pub fn code(&mut self, text: &[u8]) -> u32 {
        let mut keys = self.keys_for(text);
        let found = keys
            .find_map(|key| Some(self.hashes.code(key)).filter(|&code| self.settle(code, text)));
        found.expect("the keys never end")
    }

    /// The code here of each of `codes` in `texts`.
    pub fn codes(&mut self, texts: &Texts, codes: &[u32]) -> Vec<u32> {
        let hashes = Vec::from_iter(
            codes
                .iter()
                .map(|&code| self.hasher.hash_one(texts.get(code))),
        );
        let mut own = self.hashes.codes(&hashes);
        let collided = Vec::from_iter(
            (0..own.len()).filter(|&at| !self.settle(own[at], texts.get(codes[at]))),
        );
        collided
            .into_iter()
            .for_each(|at| own[at] = self.code(texts.get(codes[at])));
        own
    }

    pub fn codes_of_all(&mut self, texts: &Texts) -> Vec<u32> {
        self.codes(texts, &Vec::from_iter(1..texts.codes() as u32))
    }

    /// A copy that must be [indexed](Self::index) before it is searched or added to, and is smaller
    /// until then.
    pub fn unindexed(&self) -> Self {
        Self {
            hashes: KeyCodes::default().unindexed(),
            texts: self.texts.clone(),
            hasher: self.hasher.clone(),
        }
    }

    pub fn index(&mut self) {
        let texts = std::mem::take(&mut self.texts);
        self.hashes = KeyCodes::default();
        texts.iter().for_each(|text| _ = self.code(text));
    }

    pub fn heap_size(&self) -> usize {
        self.hashes.heap_size() + self.texts.heap_size()
    }
}

#[cfg(test)]
mod tests {
    use std::hash::{BuildHasherDefault, Hasher};

    use super::*;

    #[derive(Default)]
    struct ByLength(u64);

    impl Hasher for ByLength {
        fn write(&mut self, bytes: &[u8]) {
            self.0 = bytes.len() as u64;
        }

        fn finish(&self) -> u64 {
            self.0
        }
    }

    #[test]
    fn strings_with_one_hash_keep_codes_of_their_own() {
        let (mut rng, mut set) = (
            fastrand::Rng::with_seed(0),
            TextCodes::<BuildHasherDefault<ByLength>>::default(),
        );
        for _ in 0..20 {
            let mut texts = Texts::default();
            (0..20).for_each(|_| _ = texts.push(rng.u8(..).to_string().as_bytes()));
            let codes = set.codes_of_all(&texts);
            set = set.unindexed();
            set.index();
            for (text, code) in texts.iter().zip(codes) {
                assert_eq!((set.texts().get(code), set.find(text)), (text, Some(code)));
            }
        }
        assert_eq!(set.find(b"x"), None);
    }
}
