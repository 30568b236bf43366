//! Texts of which every match of a pattern holds one. Looking for them first rules most values out
//! cheaply.

use regex_syntax::hir::{Class, Hir, HirKind};

use super::dialect;

/// Each takes a pass of its own.
const MAX_CHOICES: usize = 8;

#[derive(Debug, Default)]
pub struct Clue {
    pub any_of: Vec<Box<[u8]>>,
    /// For ASCII letters. The texts then have no capitals.
    pub ignores_case: bool,
}

impl Clue {
    pub fn shortest(&self) -> usize {
        self.any_of.iter().map(|text| text.len()).min().unwrap_or(0)
    }

    fn new(texts: impl IntoIterator<Item = Box<[u8]>>, ignores_case: bool) -> Self {
        let fold = |text: Box<[u8]>| {
            if ignores_case {
                text.to_ascii_lowercase().into()
            } else {
                text
            }
        };
        Self {
            any_of: texts.into_iter().map(fold).collect(),
            ignores_case,
        }
    }

    /// The one that is likely to be the rarest.
    pub(super) fn of(hir: &Hir) -> Option<Self> {
        match hir.kind() {
            HirKind::Literal(_) => Self::of_run(std::slice::from_ref(hir)),
            HirKind::Repetition(repetition) if repetition.min > 0 => Self::of(&repetition.sub),
            HirKind::Capture(group) if dialect::lookahead(group).is_none() => Self::of(&group.sub),
            HirKind::Concat(parts) => {
                let runs =
                    parts.chunk_by(|one, other| spelling(one).and(spelling(other)).is_some());
                let clues = runs.filter_map(|run| Self::of_run(run).or_else(|| Self::of(&run[0])));
                clues.max_by_key(|clue| (clue.shortest(), usize::MAX - clue.any_of.len()))
            }
            HirKind::Alternation(choices) => {
                let clues: Vec<Self> = choices.iter().map(Self::of).collect::<Option<_>>()?;
                let ignores_case = clues.iter().any(|clue| clue.ignores_case);
                Some(Self::new(
                    clues.into_iter().flat_map(|clue| clue.any_of),
                    ignores_case,
                ))
                .filter(|clue| clue.any_of.len() <= MAX_CHOICES)
            }
            _ => None,
        }
    }

    fn of_run(run: &[Hir]) -> Option<Self> {
        let (parts, cases): (Vec<Vec<u8>>, Vec<bool>) =
            run.iter().map(spelling).collect::<Option<_>>()?;
        Some(Self::new([parts.concat().into()], cases.contains(&true)))
    }
}

/// The text that `hir` matches, if it is one but for the case of ASCII letters; and whether that
/// case is free.
fn spelling(hir: &Hir) -> Option<(Vec<u8>, bool)> {
    match hir.kind() {
        HirKind::Literal(literal) => Some((literal.0.to_vec(), false)),
        HirKind::Class(Class::Unicode(class)) => {
            let [capital, small] = class.ranges() else {
                return None;
            };
            let is_one_letter = capital.len() + small.len() == 2
                && capital.start().to_ascii_lowercase() == small.start();
            is_one_letter.then(|| (vec![small.start() as u8], true))
        }
        _ => None,
    }
}
