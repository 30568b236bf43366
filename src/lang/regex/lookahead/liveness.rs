//! The live states at each position of one text.
//!
//! To keep them all would take four times the text's size. The backward pass keeps only those at
//! the border of each chunk, from which a chunk is worked out again when it is needed. Both the
//! length of a chunk and their number are the square root of the text's length, so 64 MiB takes
//! about 200 KiB with an ordinary pattern.

use std::ops::Range;

use regex_automata::util::primitives::StateID;

use super::automaton::Automaton;
use super::live_sets::{LiveSets, SetId};

/// Most values fit in one chunk, and so take one pass.
const MIN_CHUNK: usize = 1024;

#[derive(Debug)]
pub struct Liveness {
    sets: LiveSets,
    chunk_len: usize,
    /// What is known of each chunk, from the last to the first.
    chunks: Vec<Chunk>,
    /// The positions of the chunk that `loaded` holds. The text's end is a position too.
    positions: Range<usize>,
    loaded: Vec<SetId>,
}

#[derive(Debug)]
struct Chunk {
    /// The states that are live at its first position. An id would not outlast a trim.
    first: Box<[u64]>,
    has_match: bool,
}

impl Liveness {
    pub fn new(automaton: &Automaton) -> Self {
        let sets = LiveSets::new(automaton);
        Self {
            sets,
            chunk_len: MIN_CHUNK,
            chunks: Vec::new(),
            positions: 0..0,
            loaded: Vec::new(),
        }
    }

    /// Makes the backward pass only as far as the last match.
    pub fn has_match(&mut self, automaton: &Automaton, text: &[u8]) -> bool {
        (0..self.reset(text))
            .rev()
            .any(|chunk| self.add(automaton, text, chunk))
    }

    pub fn begin(&mut self, automaton: &Automaton, text: &[u8]) {
        for chunk in (0..self.reset(text)).rev() {
            self.add(automaton, text, chunk);
        }
    }

    /// Gives the number of chunks.
    fn reset(&mut self, text: &[u8]) -> usize {
        self.chunk_len = text.len().isqrt().max(MIN_CHUNK);
        self.chunks.clear();
        self.chunk_count(text)
    }

    fn chunk_count(&self, text: &[u8]) -> usize {
        text.len() / self.chunk_len + 1
    }

    fn chunk(&self, text: &[u8], chunk: usize) -> &Chunk {
        &self.chunks[self.chunk_count(text) - 1 - chunk]
    }

    /// Takes the backward pass through one more chunk, and says whether a match starts in it.
    fn add(&mut self, automaton: &Automaton, text: &[u8], chunk: usize) -> bool {
        self.load(automaton, text, chunk);
        let has_match = self
            .loaded_start(automaton, text, self.positions.start)
            .is_some();
        // Nothing comes before the first chunk, which spares a short value the allocation.
        let first = if chunk == 0 {
            Box::default()
        } else {
            self.sets.bits(self.loaded[0]).into()
        };
        self.chunks.push(Chunk { first, has_match });
        has_match
    }

    fn load(&mut self, automaton: &Automaton, text: &[u8], chunk: usize) {
        self.sets.trim();
        let start = chunk * self.chunk_len;
        let end = (start + self.chunk_len).min(text.len());
        let is_last = chunk + 1 == self.chunk_count(text);
        let mut set = if is_last {
            self.sets.at_end(automaton, text)
        } else {
            let next = self.chunk_count(text) - 2 - chunk;
            self.sets.id_of(&self.chunks[next].first)
        };
        self.positions = start..end + usize::from(is_last);
        self.loaded.clear();
        self.loaded.resize(self.positions.len(), set);
        for (at, loaded) in (start..end).zip(&mut self.loaded[..end - start]).rev() {
            set = self.sets.before(automaton, text, at, set);
            *loaded = set;
        }
    }

    /// The first position in the loaded chunk, from `from` on, at which a match starts.
    fn loaded_start(&self, automaton: &Automaton, text: &[u8], from: usize) -> Option<usize> {
        let first_state = automaton.parts[automaton.whole()].start;
        let is_inside_a_character =
            |at: usize| text.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        let mut sets = (from..).zip(&self.loaded[from - self.positions.start..]);
        sets.find(|&(at, &set)| self.sets.holds(set, first_state) && !is_inside_a_character(at))
            .map(|(at, _)| at)
    }

    /// The first position from `from` on at which a match starts.
    pub fn next_start(&mut self, automaton: &Automaton, text: &[u8], from: usize) -> Option<usize> {
        for chunk in from / self.chunk_len..self.chunk_count(text) {
            if !self.chunk(text, chunk).has_match {
                continue;
            }
            let from = from.max(chunk * self.chunk_len);
            self.set_at(automaton, text, from);
            if let Some(start) = self.loaded_start(automaton, text, from) {
                return Some(start);
            }
        }
        None
    }

    /// It is valid until another position is asked for.
    #[inline]
    pub fn set_at(&mut self, automaton: &Automaton, text: &[u8], at: usize) -> SetId {
        if !self.positions.contains(&at) {
            self.load(automaton, text, at / self.chunk_len);
        }
        self.loaded[at - self.positions.start]
    }

    #[inline]
    pub fn holds(&self, set: SetId, state: StateID) -> bool {
        self.sets.holds(set, state)
    }
}
