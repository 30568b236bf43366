//! A pattern with lookahead, as an NFA of `regex-automata`.
//!
//! That crate knows no lookahead. So the inside of each one is compiled as a pattern of its own, a
//! *part*, and an empty group marks its place. The group's state may be passed only where the part
//! matches, or only where it does not.

use regex_automata::nfa::thompson::{self, NFA, State};
use regex_automata::util::primitives::StateID;
use regex_syntax::hir::{Capture, Hir, HirKind, Repetition};

use crate::lang::regex::{MAX_AUTOMATON_BYTES, dialect};

#[derive(Debug)]
pub struct Automaton {
    pub(super) nfa: NFA,
    /// A lookahead comes before any part that holds it, so the whole pattern is the last.
    pub(super) parts: Vec<Part>,
    /// By the NFA's own slots.
    marks: Vec<Mark>,
    /// By state, those that lead to it without consuming a byte.
    pub(super) predecessors: Vec<Vec<StateID>>,
}

#[derive(Debug)]
pub(super) struct Part {
    pub start: StateID,
    /// The states that consume a byte, and the one that ends the part.
    pub leaves: Vec<StateID>,
    /// Whether a match of it sets any group.
    pub captures: bool,
}

/// What it means to pass one end of a group of the NFA.
#[derive(Clone, Copy, Debug)]
pub(super) enum Mark {
    Nothing,
    /// Each group of the pattern has two slots, for its start and its end.
    Save {
        slot: usize,
    },
    Lookahead {
        part: usize,
        is_negative: bool,
    },
}

/// A part that is not compiled yet.
struct Draft {
    hir: Hir,
    /// For the two ends of each of its groups, which are numbered afresh.
    marks: Vec<[Mark; 2]>,
}

impl Automaton {
    /// `None` if it would be too large.
    pub fn new(hir: &Hir) -> Option<Self> {
        let mut drafts = Vec::new();
        add_draft(hir, saving(0), &mut drafts);
        let config = thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let hirs: Vec<&Hir> = drafts.iter().map(|draft| &draft.hir).collect();
        let nfa = NFA::compiler()
            .configure(config)
            .build_many_from_hir(&hirs)
            .ok()?;

        let mut automaton = Self {
            parts: Vec::new(),
            marks: vec![Mark::Nothing; nfa.group_info().slot_len()],
            predecessors: vec![Vec::new(); nfa.states().len()],
            nfa: nfa.clone(),
        };
        let mut is_seen = vec![false; nfa.states().len()];
        for (pattern, draft) in nfa.patterns().zip(&drafts) {
            for (group, ends) in draft.marks.iter().enumerate() {
                if let Some((start, end)) = nfa.group_info().slots(pattern, group) {
                    automaton.marks[start] = ends[0];
                    automaton.marks[end] = ends[1];
                }
            }
            let start = nfa.start_pattern(pattern)?;
            let leaves = automaton.explore(start, &mut is_seen);
            let captures = draft
                .marks
                .iter()
                .any(|&[mark, _]| automaton.sets_groups(mark));
            automaton.parts.push(Part {
                start,
                leaves,
                captures,
            });
        }
        Some(automaton)
    }

    /// Notes the predecessors of the states that `start` leads to, and gives the leaves among them.
    fn explore(&mut self, start: StateID, is_seen: &mut [bool]) -> Vec<StateID> {
        let mut leaves = Vec::new();
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut is_seen[id], true) {
                continue;
            }
            let state = self.nfa.state(id);
            if state.is_epsilon() {
                for_each_way(state, |next| {
                    self.predecessors[next].push(id);
                    pending.push(next);
                });
            } else {
                leaves.push(id);
                for next in (0..=u8::MAX).filter_map(|byte| after_byte(state, byte)) {
                    if pending.last() != Some(&next) {
                        pending.push(next);
                    }
                }
            }
        }
        leaves
    }

    pub(super) fn whole(&self) -> usize {
        self.parts.len() - 1
    }

    pub(super) fn mark(&self, state: &State) -> Mark {
        match state {
            State::Capture { slot, .. } => self.marks[slot.as_usize()],
            _ => Mark::Nothing,
        }
    }

    pub(super) fn sets_groups(&self, mark: Mark) -> bool {
        match mark {
            Mark::Nothing => false,
            Mark::Save { .. } => true,
            Mark::Lookahead { part, is_negative } => !is_negative && self.parts[part].captures,
        }
    }
}

/// Where a state that consumes a byte goes on this one.
pub(super) fn after_byte(state: &State, byte: u8) -> Option<StateID> {
    match state {
        State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
        State::Sparse(transitions) => transitions.matches_byte(byte),
        State::Dense(transitions) => transitions.matches_byte(byte),
        _ => None,
    }
}

/// Gives the states that `state` leads to without consuming a byte, the preferred one last.
pub(super) fn for_each_way(state: &State, mut each: impl FnMut(StateID)) {
    match state {
        State::Look { next, .. } | State::Capture { next, .. } => each(*next),
        State::Union { alternates } => alternates.iter().rev().copied().for_each(each),
        State::BinaryUnion { alt1, alt2 } => {
            each(*alt2);
            each(*alt1);
        }
        _ => {}
    }
}

fn saving(group: usize) -> [Mark; 2] {
    [
        Mark::Save { slot: 2 * group },
        Mark::Save {
            slot: 2 * group + 1,
        },
    ]
}

/// Adds `hir` after the lookaheads in it, and gives its place. `ends` marks the start and end of
/// its match.
fn add_draft(hir: &Hir, ends: [Mark; 2], drafts: &mut Vec<Draft>) -> usize {
    let mut marks = vec![ends];
    let hir = with_marks(hir, &mut marks, drafts);
    drafts.push(Draft { hir, marks });
    drafts.len() - 1
}

fn with_marks(hir: &Hir, marks: &mut Vec<[Mark; 2]>, drafts: &mut Vec<Draft>) -> Hir {
    match hir.kind() {
        HirKind::Capture(group) => {
            let index = marks.len() as u32;
            let inside = match dialect::lookahead(group) {
                Some(opening) => {
                    let part = add_draft(&group.sub, [Mark::Nothing; 2], drafts);
                    marks.push([
                        Mark::Lookahead {
                            part,
                            is_negative: opening == dialect::NEGATIVE,
                        },
                        Mark::Nothing,
                    ]);
                    Hir::empty()
                }
                None => {
                    marks.push(saving(group.index as usize));
                    with_marks(&group.sub, marks, drafts)
                }
            };
            Hir::capture(Capture {
                index,
                name: None,
                sub: Box::new(inside),
            })
        }
        HirKind::Repetition(repetition) => {
            let sub = Box::new(with_marks(&repetition.sub, marks, drafts));
            Hir::repetition(Repetition { sub, ..*repetition })
        }
        HirKind::Concat(parts) => Hir::concat(
            parts
                .iter()
                .map(|part| with_marks(part, marks, drafts))
                .collect(),
        ),
        HirKind::Alternation(choices) => Hir::alternation(
            choices
                .iter()
                .map(|choice| with_marks(choice, marks, drafts))
                .collect(),
        ),
        _ => hir.clone(),
    }
}
