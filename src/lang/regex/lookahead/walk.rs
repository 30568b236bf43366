//! Follows a match forwards through its live states, to find its end and its groups.
//!
//! The groups in a lookahead take a walk of their own, which may go to the end of the text for
//! every match, as in `(?=.*(error))`. But two walks that are in one state at one position go the
//! same way from there. So each walk is taken in step with the one before it, and as soon as they
//! meet, it takes over what that one found.

use std::ops::Range;

use regex_automata::util::primitives::StateID;

use super::automaton::{Automaton, Mark, after_byte, for_each_way};
use super::liveness::Liveness;
use crate::lang::regex::{MAX_REGEX_STEPS, TooManySteps};

#[derive(Debug)]
pub struct Walker {
    /// By part. The last is the match.
    latest: Vec<Walk>,
    /// Lists to use again.
    spare: Vec<Vec<Saved>>,
    /// For the walks through lookaheads, in this text.
    steps_left: u64,
    paths: Paths,
}

#[derive(Clone, Debug, Default)]
struct Walk {
    /// `None` if there has been none in this text.
    start: Option<usize>,
    /// The last value of each slot that it set.
    saved: Vec<Saved>,
}

#[derive(Clone, Copy, Debug)]
struct Saved {
    slot: usize,
    value: usize,
    /// Where the walk was when it set the slot. That is before `value` if a lookahead set it.
    at: usize,
}

/// A walk's place on coming to a position.
#[derive(Clone, Copy, PartialEq)]
struct Cursor {
    state: StateID,
    at: usize,
}

/// What every step needs.
struct Ground<'a> {
    automaton: &'a Automaton,
    liveness: &'a mut Liveness,
    text: &'a [u8],
}

impl Walker {
    pub fn new(automaton: &Automaton) -> Self {
        let latest = vec![Walk::default(); automaton.parts.len()];
        Self {
            latest,
            spare: Vec::new(),
            steps_left: 0,
            paths: Paths::new(automaton),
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
            saved
                .iter()
                .find(|saved| saved.slot == slot)
                .map(|saved| saved.value)
        };
        let first_slot = number.checked_mul(2)?;
        Some(value(first_slot)?..value(first_slot + 1)?)
    }

    /// A match must start at `start`.
    pub fn walk_match(
        &mut self,
        automaton: &Automaton,
        liveness: &mut Liveness,
        text: &[u8],
        start: usize,
    ) -> Result<(), TooManySteps> {
        // Matches do not overlap, so the one before has nothing to give.
        self.latest[automaton.whole()].start = None;
        self.paths.marks.clear();
        self.walk(
            &mut Ground {
                automaton,
                liveness,
                text,
            },
            automaton.whole(),
            start,
        )
    }

    /// Makes the match of `part` at `start` its latest.
    fn walk(&mut self, ground: &mut Ground, part: usize, start: usize) -> Result<(), TooManySteps> {
        let first_state = ground.automaton.parts[part].start;
        let mut earlier = self.latest[part].start.map(|at| Cursor {
            state: first_state,
            at,
        });
        let mut cursor = Some(Cursor {
            state: first_state,
            at: start,
        });
        let mut saved = self.spare.pop().unwrap_or_default();
        saved.clear();
        while let Some(here) = cursor {
            while let Some(behind) = earlier.filter(|earlier| earlier.at < here.at) {
                let first_mark = self.paths.marks.len();
                earlier = self.step(ground, part, behind)?;
                self.paths.marks.truncate(first_mark);
            }
            if earlier == Some(here) {
                for &later in self.latest[part]
                    .saved
                    .iter()
                    .filter(|later| later.at >= here.at)
                {
                    save(&mut saved, later);
                }
                break;
            }
            let first_mark = self.paths.marks.len();
            cursor = self.step(ground, part, here)?;
            for index in first_mark..self.paths.marks.len() {
                self.apply(ground, self.paths.marks[index], here.at, &mut saved)?;
            }
            self.paths.marks.truncate(first_mark);
        }
        let before = std::mem::replace(
            &mut self.latest[part],
            Walk {
                start: Some(start),
                saved,
            },
        );
        self.spare.push(before.saved);
        Ok(())
    }

    /// Goes on to the next position, unless the part ends here. The marks on the way are added to
    /// the paths' own.
    #[inline]
    fn step(
        &mut self,
        ground: &mut Ground,
        part: usize,
        from: Cursor,
    ) -> Result<Option<Cursor>, TooManySteps> {
        if part != ground.automaton.whole() {
            self.steps_left = self.steps_left.checked_sub(1).ok_or(TooManySteps)?;
        }
        let leaf = self.paths.best_leaf(ground, from);
        let next = ground
            .text
            .get(from.at)
            .and_then(|&byte| after_byte(ground.automaton.nfa.state(leaf), byte));
        Ok(next.map(|state| Cursor {
            state,
            at: from.at + 1,
        }))
    }

    fn apply(
        &mut self,
        ground: &mut Ground,
        mark: Mark,
        at: usize,
        saved: &mut Vec<Saved>,
    ) -> Result<(), TooManySteps> {
        match mark {
            Mark::Nothing => {}
            Mark::Save { slot } => save(
                saved,
                Saved {
                    slot,
                    value: at,
                    at,
                },
            ),
            Mark::Lookahead { part, .. } => {
                self.walk(ground, part, at)?;
                for &inner in &self.latest[part].saved {
                    save(saved, Saved { at, ..inner });
                }
            }
        }
        Ok(())
    }
}

fn save(saved: &mut Vec<Saved>, new: Saved) {
    match saved.iter_mut().find(|old| old.slot == new.slot) {
        Some(old) => *old = new,
        None => saved.push(new),
    }
}

/// Finds the preferred way through the states that consume nothing.
#[derive(Debug)]
struct Paths {
    /// Those that set groups, on the ways that were found. A walk removes its own once it has used
    /// them.
    marks: Vec<Mark>,
    /// The ways not yet tried, each with how many marks come before it.
    pending: Vec<(StateID, usize)>,
    /// By state, the last search that came to it.
    visited: Vec<u64>,
    searches: u64,
}

impl Paths {
    fn new(automaton: &Automaton) -> Self {
        Self {
            marks: Vec::new(),
            pending: Vec::new(),
            visited: vec![0; automaton.nfa.states().len()],
            searches: 0,
        }
    }

    /// A live way is a dead end only if it comes back to a state that it has passed, as in `(a*)*`.
    /// The next is then tried, as `regex-automata` does, so that such a loop means the same with
    /// lookahead as without.
    #[inline]
    fn best_leaf(&mut self, ground: &mut Ground, from: Cursor) -> StateID {
        let automaton = ground.automaton;
        let live = ground.liveness.set_at(automaton, ground.text, from.at);
        self.searches += 1;
        self.pending.clear();
        self.pending.push((from.state, self.marks.len()));
        while let Some((id, marks_before)) = self.pending.pop() {
            if std::mem::replace(&mut self.visited[id], self.searches) == self.searches {
                continue;
            }
            self.marks.truncate(marks_before);
            let state = automaton.nfa.state(id);
            if !state.is_epsilon() {
                return id;
            }
            let mark = automaton.mark(state);
            if automaton.sets_groups(mark) {
                self.marks.push(mark);
            }
            for_each_way(state, |next| {
                if ground.liveness.holds(live, next) {
                    self.pending.push((next, self.marks.len()));
                }
            });
        }
        unreachable!("a live state leads to a live leaf")
    }
}
