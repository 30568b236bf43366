//! The literals that a pattern requires. Looking for them first rules most values out cheaply.
//!
//! Every match of `(GET|POST) /api` holds the required literal ` /api`. `(GET|POST)` alone has no
//! required literal, but every match holds one of the choices `GET` and `POST`.

use std::cmp::Reverse;

use regex_syntax::hir::{Class, Hir, HirKind};

use super::dialect;

/// The most choices that are worth looking for, as each takes a pass of its own.
const MAX_CHOICES: usize = 8;

/// Returns the case-sensitive literals that every match holds, longest first.
pub(super) fn required_literals(hir: &Hir) -> Vec<String> {
    let mut literals = Vec::new();
    collect_required(hir, &mut literals);
    literals.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    literals.dedup();
    literals
}

fn collect_required(hir: &Hir, literals: &mut Vec<String>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            if let Ok(text) = str::from_utf8(&literal.0) {
                literals.push(text.to_owned());
            }
        }
        HirKind::Repetition(repetition) if repetition.min > 0 => {
            collect_required(&repetition.sub, literals);
        }
        HirKind::Capture(group) if !dialect::is_lookahead(group) => {
            collect_required(&group.sub, literals);
        }
        HirKind::Concat(parts) => {
            for part in parts {
                collect_required(part, literals);
            }
        }
        _ => {}
    }
}

/// Literals of which every match holds at least one.
#[derive(Debug)]
pub struct LiteralChoices {
    pub any_of: Vec<Box<[u8]>>,
    /// Whether ASCII letters match in either case. The literals then have no capitals.
    pub ignores_case: bool,
}

impl LiteralChoices {
    /// Returns the length of the shortest choice.
    pub fn shortest(&self) -> usize {
        self.any_of.iter().map(|text| text.len()).min().unwrap_or(0)
    }

    fn new(mut any_of: Vec<Box<[u8]>>, ignores_case: bool) -> Self {
        if ignores_case {
            for text in &mut any_of {
                text.make_ascii_lowercase();
            }
        }
        Self {
            any_of,
            ignores_case,
        }
    }

    /// Returns the choices of `hir` that are likely to be the rarest in a log.
    pub(super) fn of(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Literal(_) => Self::of_fixed_texts(std::slice::from_ref(hir)),
            HirKind::Repetition(repetition) if repetition.min > 0 => Self::of(&repetition.sub),
            HirKind::Capture(group) if !dialect::is_lookahead(group) => Self::of(&group.sub),
            HirKind::Concat(parts) => Self::of_concatenation(parts),
            HirKind::Alternation(branches) => Self::of_alternation(branches),
            _ => None,
        }
    }

    /// Picks among the parts, preferring long literals and then few of them. Neighbouring fixed
    /// texts count as one part, because `(?i)abc` is parsed as three classes.
    fn of_concatenation(parts: &[Hir]) -> Option<Self> {
        let is_fixed = |part: &Hir| FixedText::of(part).is_some();
        parts
            .chunk_by(|left, right| is_fixed(left) && is_fixed(right))
            .filter_map(|run| Self::of_fixed_texts(run).or_else(|| Self::of(&run[0])))
            .max_by_key(|choices| (choices.shortest(), Reverse(choices.any_of.len())))
    }

    /// Pools the choices of the branches, if every branch has some.
    fn of_alternation(branches: &[Hir]) -> Option<Self> {
        let mut any_of = Vec::new();
        let mut ignores_case = false;
        for branch in branches {
            let choices = Self::of(branch)?;
            any_of.extend(choices.any_of);
            ignores_case |= choices.ignores_case;
        }
        if any_of.len() > MAX_CHOICES {
            return None;
        }
        Some(Self::new(any_of, ignores_case))
    }

    /// Joins `parts` into one literal, if each is a fixed text.
    fn of_fixed_texts(parts: &[Hir]) -> Option<Self> {
        let mut joined = Vec::new();
        let mut ignores_case = false;
        for part in parts {
            let text = FixedText::of(part)?;
            joined.extend(text.bytes);
            ignores_case |= text.ignores_case;
        }
        Some(Self::new(vec![joined.into()], ignores_case))
    }
}

/// The only text that part of a pattern matches, apart from the case of ASCII letters.
struct FixedText {
    bytes: Vec<u8>,
    ignores_case: bool,
}

impl FixedText {
    fn of(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Literal(literal) => Some(Self {
                bytes: literal.0.to_vec(),
                ignores_case: false,
            }),
            HirKind::Class(Class::Unicode(class)) => {
                let [capital, small] = class.ranges() else {
                    return None;
                };
                let is_one_letter = capital.len() + small.len() == 2
                    && capital.start().to_ascii_lowercase() == small.start();
                if !is_one_letter {
                    return None;
                }
                Some(Self {
                    bytes: vec![small.start() as u8],
                    ignores_case: true,
                })
            }
            _ => None,
        }
    }
}
