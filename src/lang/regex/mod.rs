//! LogScale's Java-like regexes.
//!
//! [`dialect`] parses a pattern once, and every engine is built from that tree, so they agree.
//! PCRE2's JIT is the fastest for captures, but it backtracks, so it gets only short values and few
//! steps. The rest goes to `regex-automata`, which takes linear time. That has no lookahead, so
//! such patterns go to [`lookahead`], which does too.

mod clue;
mod dialect;
mod lookahead;
mod pcre;
#[cfg(test)]
mod tests;

use std::ops::Range;

use pcre2::bytes::CaptureLocations;
use regex_automata::util::captures::Captures;
use regex_automata::util::pool::{Pool, PoolGuard};
use regex_automata::{Input, meta};
use regex_syntax::hir::{Hir, HirKind};

use self::clue::Clue;
use self::lookahead::{Automaton, Search};

/// The longest pattern.
pub const MAX_REGEX_BYTES: usize = 64 * 1024;
/// How many steps, beyond a number that is linear in its length, finding the groups in lookaheads
/// may take on one value.
pub const MAX_REGEX_STEPS: u32 = 10_000_000;

/// PCRE2 counts steps afresh at each starting point, so only a limit on length bounds a whole
/// search.
const FAST_MAX_BYTES: usize = 2048;
const MAX_AUTOMATON_BYTES: usize = 2 << 20;
/// At worst, finding captures takes scratch space for each group in each state of the automaton.
const MAX_AUTOMATON_BYTES_TIMES_GROUPS: usize = 16 << 20;
const TOO_LARGE: &str = "the regex is too large; use smaller counts in `{ }`, or split it up";

/// Only repeated searches in one value, or a lookahead in a loop, can end so, and only if a
/// lookahead holds a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a regex took too many steps on one value to find the groups in a lookahead; write those as \
     `(?:...)`"
)]
pub struct TooManySteps;

#[derive(Debug)]
pub struct Regex {
    fast: Option<pcre2::bytes::Regex>,
    /// Whether `fast` tries only the first position, which is where a pattern such as
    /// `(?=.*a)(?=.*b)` mostly matches.
    fast_is_anchored: bool,
    bounded: Bounded,
    names: Vec<String>,
    /// The numbers of the groups that bear each name.
    groups: Vec<Vec<usize>>,
    group_count: usize,
    required: Vec<String>,
    clue: Option<Clue>,
    /// Kept from batch to batch, because the lazy DFA in it is costly to warm.
    scratch: Pool<Scratch>,
}

/// An engine that is safe on any value.
#[derive(Debug)]
enum Bounded {
    Linear(meta::Regex),
    Lookahead(Automaton),
}

/// Each part is made when it is first needed.
#[derive(Debug, Default)]
struct Scratch {
    fast: Option<CaptureLocations>,
    lookahead: Option<Box<Search>>,
    cache: Option<Box<meta::Cache>>,
    linear: Option<Captures>,
}

impl Regex {
    /// `flags` may hold `i`, `m`, `d` and `F`.
    pub fn new(source: &str, flags: &str) -> Result<Regex, String> {
        if source.len() > MAX_REGEX_BYTES {
            return Err(format!(
                "the regex is longer than the limit of {MAX_REGEX_BYTES} bytes"
            ));
        }
        let pattern = dialect::parse(source, flags)?;
        let hir = &pattern.hir;
        let bounded = if pattern.looks_ahead {
            Automaton::new(hir).map(Bounded::Lookahead)
        } else {
            linear(hir)
        };
        let bounded = bounded.ok_or(TOO_LARGE)?;
        let fast_is_anchored = pcre::looks_far_from_everywhere(hir);
        // The engines disagree on a loop that can go round without consuming anything, such as
        // `(a*)*`.
        let fast = if pattern.repeats_nothing {
            None
        } else {
            pcre::fast(hir, fast_is_anchored)
        };

        let mut required = Vec::new();
        collect_required(hir, &mut required);
        required.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        required.dedup();
        let (names, groups) = pattern.names.into_iter().unzip();
        Ok(Regex {
            fast,
            fast_is_anchored,
            bounded,
            names,
            groups,
            group_count: pattern.groups,
            required,
            clue: Clue::of(&pattern.hir),
            scratch: Pool::new(Scratch::default),
        })
    }

    /// The distinct names of the groups, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// How many groups capture, with a name or without.
    pub fn group_count(&self) -> usize {
        self.group_count
    }

    /// Case-sensitive literals that every match holds, longest first.
    pub fn required(&self) -> &[String] {
        &self.required
    }

    pub fn clue(&self) -> Option<&Clue> {
        self.clue.as_ref()
    }

    pub fn matcher(&self) -> Matcher<'_> {
        Matcher {
            regex: self,
            fast: self.fast.as_ref(),
            scratch: self.scratch.get(),
            found_by: None,
            begun: None,
        }
    }
}

fn linear(hir: &Hir) -> Option<Bounded> {
    let config = meta::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
    let regex = meta::Builder::new()
        .configure(config)
        .build_from_hir(hir)
        .ok()?;
    (regex.memory_usage() * regex.captures_len() <= MAX_AUTOMATON_BYTES_TIMES_GROUPS)
        .then_some(Bounded::Linear(regex))
}

fn collect_required(hir: &Hir, required: &mut Vec<String>) {
    match hir.kind() {
        HirKind::Literal(literal) => required.extend(str::from_utf8(&literal.0).map(str::to_owned)),
        HirKind::Repetition(repetition) if repetition.min > 0 => {
            collect_required(&repetition.sub, required)
        }
        HirKind::Capture(group) if dialect::lookahead(group).is_none() => {
            collect_required(&group.sub, required)
        }
        HirKind::Concat(parts) => parts
            .iter()
            .for_each(|part| collect_required(part, required)),
        _ => {}
    }
}

/// Searches with one regex, on one thread. The text must be valid UTF-8.
pub struct Matcher<'r> {
    regex: &'r Regex,
    /// Dropped once it runs out of steps, since the batch's other values are likely to be as hard.
    fast: Option<&'r pcre2::bytes::Regex>,
    scratch: PoolGuard<'r, Scratch, fn() -> Scratch>,
    found_by: Option<Engine>,
    /// The address and length of the text that the lookahead search has made its backward pass
    /// over.
    begun: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
enum Engine {
    Fast,
    Lookahead,
    Linear,
}

impl Matcher<'_> {
    pub fn is_match(&mut self, text: &[u8]) -> Result<bool, TooManySteps> {
        match &self.regex.bounded {
            Bounded::Linear(regex) => {
                let cache = self
                    .scratch
                    .cache
                    .get_or_insert_with(|| Box::new(regex.create_cache()));
                Ok(regex
                    .search_half_with(cache, &Input::new(text).earliest(true))
                    .is_some())
            }
            Bounded::Lookahead(automaton) => {
                self.found_by = None;
                self.begun = None;
                if let Some(found) = self.search_fast(text, 0) {
                    return Ok(found.is_some());
                }
                let search = self
                    .scratch
                    .lookahead
                    .get_or_insert_with(|| Box::new(Search::new(automaton)));
                Ok(search.is_match(automaton, text))
            }
        }
    }

    /// The first match that starts at or after `start`. Anchors still see the text before it.
    ///
    /// A `start` of 0 begins a new text. Any other, in the same slice as the last call, goes on
    /// with what that call learnt, so the slice must not have changed. That keeps the time for all
    /// of a text's matches linear.
    pub fn find_at(
        &mut self,
        text: &[u8],
        start: usize,
    ) -> Result<Option<Range<usize>>, TooManySteps> {
        self.found_by = None;
        if start == 0 {
            self.begun = None;
        }
        if start > text.len() {
            return Ok(None);
        }
        let (engine, found) = self.search(text, start)?;
        self.found_by = found.is_some().then_some(engine);
        Ok(found)
    }

    /// `None` if the search is left to the bounded engine.
    #[inline]
    fn search_fast(&mut self, text: &[u8], start: usize) -> Option<Option<Range<usize>>> {
        let fast = self
            .fast
            .filter(|_| text.len() - start <= FAST_MAX_BYTES && self.begun.is_none())?;
        match pcre::find(fast, &mut self.scratch.fast, text, start) {
            Ok(None) if self.regex.fast_is_anchored => None,
            Ok(found) => Some(found),
            Err(_) => {
                self.fast = None;
                None
            }
        }
    }

    fn search(
        &mut self,
        text: &[u8],
        start: usize,
    ) -> Result<(Engine, Option<Range<usize>>), TooManySteps> {
        if let Some(found) = self.search_fast(text, start) {
            return Ok((Engine::Fast, found));
        }
        let scratch = &mut *self.scratch;
        match &self.regex.bounded {
            Bounded::Lookahead(automaton) => {
                let search = scratch
                    .lookahead
                    .get_or_insert_with(|| Box::new(Search::new(automaton)));
                let place = Some((text.as_ptr().addr(), text.len()));
                if self.begun != place {
                    search.begin(automaton, text);
                    self.begun = place;
                }
                Ok((Engine::Lookahead, search.find_at(automaton, text, start)?))
            }
            Bounded::Linear(regex) => {
                let cache = scratch
                    .cache
                    .get_or_insert_with(|| Box::new(regex.create_cache()));
                let captures = scratch
                    .linear
                    .get_or_insert_with(|| regex.create_captures());
                regex.search_captures_with(cache, &Input::new(text).range(start..), captures);
                Ok((
                    Engine::Linear,
                    captures.get_match().map(|found| found.range()),
                ))
            }
        }
    }

    /// What `names()[index]` captured in the last [`find_at`](Self::find_at).
    pub fn named(&self, index: usize) -> Option<Range<usize>> {
        self.regex
            .groups
            .get(index)?
            .iter()
            .rev()
            .find_map(|&number| self.group(number))
    }

    /// What a group captured in the last [`find_at`](Self::find_at). Group 0 is the whole match.
    pub fn group(&self, number: usize) -> Option<Range<usize>> {
        match self.found_by? {
            Engine::Fast => self
                .scratch
                .fast
                .as_ref()?
                .get(number)
                .map(|(start, end)| start..end),
            Engine::Linear => self
                .scratch
                .linear
                .as_ref()?
                .get_group(number)
                .map(|span| span.range()),
            Engine::Lookahead => self.scratch.lookahead.as_ref()?.group(number),
        }
    }
}
