//! Follows a match forwards through its live states, to find its end and its groups.
//!
//! The groups in a lookahead take a walk of their own, which may go to the end of the text for
//! every match, as in `(?=.*(error))`. But two walks that are in one state at one position go the
//! same way from there. So each walk is taken in step with the one before it, and as soon as they
//! meet, it takes over what that one found.

use std::ops::Range;

use regex_automata::util::primitives::StateID;

use super::automaton::{Automaton, GroupMark, after_byte, for_each_epsilon_target};
use super::liveness::Liveness;
use crate::lang::regex::{MAX_REGEX_STEPS, TooManySteps};

#[derive(Debug)]
pub struct Walker {
    /// The latest walk through each subpattern. The last of them is the match.
    latest: Vec<Walk>,
    /// Lists that are kept for their allocations.
    spare: Vec<Vec<SavedSlot>>,
    /// The steps that walks through lookaheads may still take in this text.
    steps_left: u64,
    epsilon: EpsilonSearch,
}

#[derive(Clone, Debug, Default)]
struct Walk {
    /// The position at which the walk began, or `None` if there has been none in this text.
    start: Option<usize>,
    /// The last value of each slot that it set.
    saved: Vec<SavedSlot>,
}

#[derive(Clone, Copy, Debug)]
struct SavedSlot {
    slot: usize,
    value: usize,
    /// The position of the walk when it set the slot. That is before `value` if a lookahead set it.
    at: usize,
}

/// The state in which a walk arrives at a position.
#[derive(Clone, Copy, PartialEq)]
struct WalkPosition {
    state: StateID,
    at: usize,
}

/// The pattern and the text, which every step needs.
struct WalkContext<'a> {
    automaton: &'a Automaton,
    liveness: &'a mut Liveness,
    text: &'a [u8],
}

impl Walker {
    pub fn new(automaton: &Automaton) -> Self {
        let latest = vec![Walk::default(); automaton.subpatterns.len()];
        Self {
            latest,
            spare: Vec::new(),
            steps_left: 0,
            epsilon: EpsilonSearch::new(automaton),
        }
    }

    pub fn begin(&mut self, automaton: &Automaton, text: &[u8]) {
        for walk in &mut self.latest {
            walk.start = None;
        }
        // A walk that takes more steps than there are states has been round a loop. Only such
        // walks, if they never meet, make the time quadratic, so this is enough for all others.
        self.steps_left =
            u64::from(MAX_REGEX_STEPS) + text.len() as u64 * automaton.nfa.states().len() as u64;
    }

    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        let saved = &self.latest.last()?.saved;
        let value = |slot| {
            let found = saved.iter().find(|saved| saved.slot == slot)?;
            Some(found.value)
        };
        let first_slot = number.checked_mul(2)?;
        Some(value(first_slot)?..value(first_slot + 1)?)
    }

    /// Walks the match that starts at `start`. There must be one.
    pub fn walk_match(
        &mut self,
        automaton: &Automaton,
        liveness: &mut Liveness,
        text: &[u8],
        start: usize,
    ) -> Result<(), TooManySteps> {
        // Matches do not overlap, so the one before has nothing to give.
        self.latest[automaton.whole_pattern()].start = None;
        self.epsilon.marks.clear();
        let mut context = WalkContext {
            automaton,
            liveness,
            text,
        };
        self.walk(&mut context, automaton.whole_pattern(), start)
    }

    /// Makes the match of `subpattern` at `start` its latest.
    fn walk(
        &mut self,
        context: &mut WalkContext,
        subpattern: usize,
        start: usize,
    ) -> Result<(), TooManySteps> {
        let first_state = context.automaton.subpatterns[subpattern].start;
        let mut earlier = self.latest[subpattern].start.map(|at| WalkPosition {
            state: first_state,
            at,
        });
        let mut position = Some(WalkPosition {
            state: first_state,
            at: start,
        });
        let mut saved = self.spare.pop().unwrap_or_default();
        saved.clear();
        while let Some(here) = position {
            // Bring the earlier walk up to this position, without applying its marks again.
            while let Some(behind) = earlier
                && behind.at < here.at
            {
                let first_mark = self.epsilon.marks.len();
                earlier = self.step(context, subpattern, behind)?;
                self.epsilon.marks.truncate(first_mark);
            }
            if earlier == Some(here) {
                for &slot in &self.latest[subpattern].saved {
                    if slot.at >= here.at {
                        save(&mut saved, slot);
                    }
                }
                break;
            }
            let first_mark = self.epsilon.marks.len();
            position = self.step(context, subpattern, here)?;
            for index in first_mark..self.epsilon.marks.len() {
                self.apply(context, self.epsilon.marks[index], here.at, &mut saved)?;
            }
            self.epsilon.marks.truncate(first_mark);
        }
        let latest = &mut self.latest[subpattern];
        latest.start = Some(start);
        self.spare.push(std::mem::replace(&mut latest.saved, saved));
        Ok(())
    }

    /// Goes on to the next position, unless the subpattern ends here. The marks on the way are
    /// added to `epsilon.marks`.
    #[inline]
    fn step(
        &mut self,
        context: &mut WalkContext,
        subpattern: usize,
        from: WalkPosition,
    ) -> Result<Option<WalkPosition>, TooManySteps> {
        if subpattern != context.automaton.whole_pattern() {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(TooManySteps)?;
        }
        let leaf = self.epsilon.best_leaf(context, from);
        let Some(&byte) = context.text.get(from.at) else {
            return Ok(None);
        };
        let next = after_byte(context.automaton.nfa.state(leaf), byte);
        Ok(next.map(|state| WalkPosition {
            state,
            at: from.at + 1,
        }))
    }

    /// Saves the slots that passing `mark` at `at` sets.
    fn apply(
        &mut self,
        context: &mut WalkContext,
        mark: GroupMark,
        at: usize,
        saved: &mut Vec<SavedSlot>,
    ) -> Result<(), TooManySteps> {
        match mark {
            GroupMark::Nothing => {}
            GroupMark::Save { slot } => {
                let value = at;
                save(saved, SavedSlot { slot, value, at });
            }
            GroupMark::Lookahead { subpattern, .. } => {
                self.walk(context, subpattern, at)?;
                for &inner in &self.latest[subpattern].saved {
                    save(saved, SavedSlot { at, ..inner });
                }
            }
        }
        Ok(())
    }
}

fn save(saved: &mut Vec<SavedSlot>, new: SavedSlot) {
    match saved.iter_mut().find(|old| old.slot == new.slot) {
        Some(old) => *old = new,
        None => saved.push(new),
    }
}

/// Finds the preferred path through the states that consume nothing.
#[derive(Debug)]
struct EpsilonSearch {
    /// The marks that set groups, on the paths that were found. A walk removes its own once it has
    /// used them.
    marks: Vec<GroupMark>,
    pending: Vec<UntriedBranch>,
    /// The number of the last search that came to each state.
    visited: Vec<u64>,
    searches: u64,
}

#[derive(Debug)]
struct UntriedBranch {
    state: StateID,
    /// The number of marks on the path that leads to `state`.
    marks_before: usize,
}

impl EpsilonSearch {
    fn new(automaton: &Automaton) -> Self {
        Self {
            marks: Vec::new(),
            pending: Vec::new(),
            visited: vec![0; automaton.nfa.states().len()],
            searches: 0,
        }
    }

    /// Returns the leaf at the end of the preferred live path from `from`.
    ///
    /// A live branch is a dead end only if it comes back to a state that it has passed, as in
    /// `(a*)*`. The next is then tried, as `regex-automata` does, so that such a loop means the
    /// same with lookahead as without.
    #[inline]
    fn best_leaf(&mut self, context: &mut WalkContext, from: WalkPosition) -> StateID {
        let automaton = context.automaton;
        let live = context.liveness.set_at(automaton, context.text, from.at);
        self.searches += 1;
        self.pending.clear();
        self.add_branch(from.state);
        while let Some(branch) = self.pending.pop() {
            let id = branch.state;
            let last_search = &mut self.visited[id];
            if *last_search == self.searches {
                continue;
            }
            *last_search = self.searches;
            self.marks.truncate(branch.marks_before);
            let state = automaton.nfa.state(id);
            if !state.is_epsilon() {
                return id;
            }
            let mark = automaton.mark(state);
            if automaton.sets_groups(mark) {
                self.marks.push(mark);
            }
            for_each_epsilon_target(state, |next| {
                if context.liveness.holds(live, next) {
                    self.add_branch(next);
                }
            });
        }
        unreachable!("a live state leads to a live leaf")
    }

    #[inline]
    fn add_branch(&mut self, state: StateID) {
        self.pending.push(UntriedBranch {
            state,
            marks_before: self.marks.len(),
        });
    }
}
