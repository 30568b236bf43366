//! Sets of live states, and the step from each to the one a byte earlier: a lazy DFA that runs
//! backwards.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use regex_automata::nfa::thompson::State;
use regex_automata::util::primitives::StateID;

use super::automaton::{Automaton, Mark, after_byte};

/// Past this, the sets are forgotten and worked out again as they are needed. Ordinary patterns
/// take a few KiB.
const MAX_BYTES: usize = 2 << 20;
const UNKNOWN: SetId = SetId::MAX;

/// Valid until [`LiveSets::trim`].
pub type SetId = u32;

/// All that an anchor can tell of what comes before a position.
#[derive(Clone, Copy)]
enum Before {
    Other,
    WordByte,
    Newline,
    Nothing,
}

#[derive(Debug)]
pub struct LiveSets {
    /// A bit for each state, in `words` words for each set.
    bits: Vec<u64>,
    words: usize,
    ids: HashTable<SetId>,
    hasher: RandomState,
    /// For each set, a row of `stride` earlier ones: by what comes before the byte, then by the
    /// byte's class.
    earlier: Vec<SetId>,
    stride: usize,
    /// By the byte before, where its columns start. With no anchors in the pattern, all bytes share
    /// theirs.
    columns_after: [u16; 256],
    columns_at_start: u16,
    /// The sets at the end of a text, by where the columns of its last byte start.
    last: Vec<SetId>,
    pending: Vec<StateID>,
}

impl LiveSets {
    pub fn new(automaton: &Automaton) -> Self {
        let classes = automaton.nfa.byte_classes().alphabet_len();
        let has_anchors = !automaton.nfa.look_set_any().is_empty();
        let columns = |before: Before| {
            if has_anchors {
                before as u16 * classes as u16
            } else {
                0
            }
        };
        let columns_after = std::array::from_fn(|byte| match byte as u8 {
            b'\n' => columns(Before::Newline),
            byte if regex_syntax::is_word_byte(byte) => columns(Before::WordByte),
            _ => columns(Before::Other),
        });
        let stride = usize::from(columns(Before::Nothing)) + classes;
        Self {
            bits: Vec::new(),
            words: automaton.nfa.states().len().div_ceil(64),
            ids: HashTable::new(),
            hasher: RandomState::default(),
            earlier: Vec::new(),
            stride,
            columns_after,
            columns_at_start: columns(Before::Nothing),
            last: vec![UNKNOWN; stride],
            pending: Vec::new(),
        }
    }

    /// Forgets every set, if they have outgrown their bound.
    pub fn trim(&mut self) {
        if size_of_val(&self.bits[..]) + size_of_val(&self.earlier[..]) > MAX_BYTES {
            self.bits = Vec::new();
            self.earlier = Vec::new();
            self.ids.clear();
            self.last.fill(UNKNOWN);
        }
    }

    pub fn bits(&self, set: SetId) -> &[u64] {
        &self.bits[set as usize * self.words..][..self.words]
    }

    #[inline]
    pub fn holds(&self, set: SetId, state: StateID) -> bool {
        has(&self.bits[set as usize * self.words..], state)
    }

    pub fn id_of(&mut self, bits: &[u64]) -> SetId {
        let hash = self.hasher.hash_one(bits);
        if let Some(&known) = self.ids.find(hash, |&set| self.bits(set) == bits) {
            return known;
        }
        let set = self.ids.len() as SetId;
        self.bits.extend_from_slice(bits);
        self.earlier
            .resize(self.earlier.len() + self.stride, UNKNOWN);
        let rehash = |&set: &SetId| {
            self.hasher
                .hash_one(&self.bits[set as usize * self.words..][..self.words])
        };
        self.ids.insert_unique(hash, set, rehash);
        set
    }

    #[inline]
    fn columns(&self, text: &[u8], at: usize) -> usize {
        match at.checked_sub(1) {
            Some(before) => self.columns_after[usize::from(text[before])].into(),
            None => self.columns_at_start.into(),
        }
    }

    /// The states that are live at the end of `text`.
    pub fn at_end(&mut self, automaton: &Automaton, text: &[u8]) -> SetId {
        let columns = self.columns(text, text.len());
        if self.last[columns] == UNKNOWN {
            self.last[columns] = self.work_out(automaton, text, text.len(), UNKNOWN);
        }
        self.last[columns]
    }

    /// The states that are live at `at`, given those at the byte after it.
    #[inline]
    pub fn before(&mut self, automaton: &Automaton, text: &[u8], at: usize, later: SetId) -> SetId {
        let class = usize::from(automaton.nfa.byte_classes().get(text[at]));
        let cell = later as usize * self.stride + self.columns(text, at) + class;
        if self.earlier[cell] == UNKNOWN {
            self.earlier[cell] = self.work_out(automaton, text, at, later);
        }
        self.earlier[cell]
    }

    /// Parts are taken in order, so that each lookahead is decided before a state depends on it.
    #[cold]
    fn work_out(&mut self, automaton: &Automaton, text: &[u8], at: usize, later: SetId) -> SetId {
        let mut live = vec![0; self.words];
        for part in &automaton.parts {
            for &leaf in &part.leaves {
                let is_live = match (automaton.nfa.state(leaf), text.get(at)) {
                    (State::Match { .. }, _) => true,
                    (state, Some(&byte)) => {
                        after_byte(state, byte).is_some_and(|next| self.holds(later, next))
                    }
                    (_, None) => false,
                };
                if is_live {
                    self.pending.push(leaf);
                }
            }
            while let Some(state) = self.pending.pop() {
                if has(&live, state) {
                    continue;
                }
                live[state.as_usize() / 64] |= 1 << (state.as_usize() % 64);
                let predecessors = automaton.predecessors[state].iter();
                self.pending.extend(
                    predecessors.filter(|&&other| may_pass(automaton, other, text, at, &live)),
                );
            }
        }
        self.id_of(&live)
    }
}

#[inline]
fn has(bits: &[u64], state: StateID) -> bool {
    bits[state.as_usize() / 64] >> (state.as_usize() % 64) & 1 == 1
}

/// Whether any anchor or lookahead that `state` stands for holds at `at`.
fn may_pass(automaton: &Automaton, state: StateID, text: &[u8], at: usize, live: &[u64]) -> bool {
    let state = automaton.nfa.state(state);
    if let State::Look { look, .. } = state {
        return automaton.nfa.look_matcher().matches(*look, text, at);
    }
    match automaton.mark(state) {
        Mark::Lookahead { part, is_negative } => {
            has(live, automaton.parts[part].start) != is_negative
        }
        Mark::Nothing | Mark::Save { .. } => true,
    }
}
