//! Gives each distinct integer a code. Unlike a general hash map, it looks up a whole batch without
//! a branch, so that the cache misses overlap.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::{gather, positions, simd};

/// At least this many for each key, so that most keys are in the first slot that they hash to.
const SLOTS_PER_KEY: usize = 2;
/// Keys are looked up this many at a time, so that one which is new is soon known.
const BATCH: usize = 1024;

#[derive(Clone)]
pub struct KeyCodes {
    /// By code. No value has the first.
    keys: Vec<u64>,
    /// A code, or 0. A key is in the first slot from its hash on that was free. The length is a
    /// power of two.
    slots: Vec<u32>,
    hasher: RandomState,
}

impl Default for KeyCodes {
    fn default() -> Self {
        Self {
            keys: vec![0],
            slots: vec![0; 16],
            hasher: RandomState::default(),
        }
    }
}

impl KeyCodes {
    pub fn len(&self) -> usize {
        self.keys.len() - 1
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Those of codes 1 and up.
    pub fn keys(&self) -> &[u64] {
        &self.keys[1..]
    }

    #[inline]
    fn home(&self, key: u64) -> usize {
        self.hasher.hash_one(key) as usize & (self.slots.len() - 1)
    }

    /// The slot that has `key`, or is the one to put it in.
    #[inline]
    fn slot(&self, key: u64) -> usize {
        let mut slot = self.home(key);
        while self.slots[slot] != 0 && self.keys[self.slots[slot] as usize] != key {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    pub fn find(&self, key: u64) -> Option<u32> {
        Some(self.slots[self.slot(key)]).filter(|&code| code != 0)
    }

    #[inline]
    pub fn code(&mut self, key: u64) -> u32 {
        if self.keys.len() * SLOTS_PER_KEY > self.slots.len() {
            self.index();
        }
        let slot = self.slot(key);
        if self.slots[slot] == 0 {
            self.slots[slot] = self.keys.len() as u32;
            self.keys.push(key);
        }
        self.slots[slot]
    }

    /// New keys get codes in the order that they come.
    pub fn codes(&mut self, keys: &[u64]) -> Vec<u32> {
        let mut codes = vec![0; keys.len()];
        for (codes, keys) in codes.chunks_mut(BATCH).zip(keys.chunks(BATCH)) {
            let (slots, known) = (&self.slots[..], &self.keys[..]);
            // Short loops keep more loads in flight.
            codes
                .iter_mut()
                .zip(keys)
                .for_each(|(code, &key)| *code = self.home(key) as u32);
            codes
                .iter_mut()
                .for_each(|code| *code = slots[*code as usize]);
            codes.iter_mut().zip(keys).for_each(|(code, &key)| {
                *code &= u32::from(known[*code as usize] == key).wrapping_neg()
            });
            let mut missed = positions(&simd::map(codes, |code| code == 0));
            for &index in &missed {
                let key = keys[index as usize];
                let found = slots[(self.home(key) + 1) & (slots.len() - 1)];
                codes[index as usize] =
                    found & u32::from(known[found as usize] == key).wrapping_neg();
            }
            missed = gather(
                &missed,
                &positions(&Vec::from_iter(
                    missed.iter().map(|&it| codes[it as usize] == 0),
                )),
            );
            missed
                .into_iter()
                .for_each(|index| codes[index as usize] = self.code(keys[index as usize]));
        }
        codes
    }

    /// A copy that finds nothing until it is [indexed](Self::index).
    pub fn unindexed(&self) -> Self {
        Self {
            keys: self.keys.clone(),
            slots: Vec::new(),
            hasher: self.hasher.clone(),
        }
    }

    /// Leaves room for several times as many keys. Early keys, which tend to be the common ones,
    /// get their first slots.
    #[cold]
    pub fn index(&mut self) {
        self.slots = vec![0; (self.keys.len() * SLOTS_PER_KEY * 2).next_power_of_two()];
        for (code, &key) in (0..).zip(&self.keys).skip(1) {
            let mut slot = self.home(key);
            while self.slots[slot] != 0 {
                slot = (slot + 1) & (self.slots.len() - 1);
            }
            self.slots[slot] = code;
        }
    }

    pub fn heap_size(&self) -> usize {
        self.keys.capacity() * size_of::<u64>() + size_of_val(&self.slots[..])
    }
}
