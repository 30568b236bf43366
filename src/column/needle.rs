//! Literal text to look for.

use memchr::memmem::Finder;

use super::Texts;

/// Text that a value must hold: anywhere, at its start, at its end, or as its whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Needle<'a> {
    pub text: &'a [u8],
    pub at_start: bool,
    pub at_end: bool,
}

impl<'a> Needle<'a> {
    pub fn anywhere(text: &'a [u8]) -> Self {
        Self {
            text,
            at_start: false,
            at_end: false,
        }
    }

    pub fn whole(text: &'a [u8]) -> Self {
        Self {
            text,
            at_start: true,
            at_end: true,
        }
    }

    pub fn is_whole(&self) -> bool {
        self.at_start && self.at_end
    }

    #[inline]
    pub fn is_in(&self, value: &[u8]) -> bool {
        match (self.at_start, self.at_end) {
            (true, true) => value == self.text,
            (true, false) => value.starts_with(self.text),
            (false, true) => value.ends_with(self.text),
            (false, false) => memchr::memmem::find(value, self.text).is_some(),
        }
    }
}

/// Texts of which a value must hold one in order to be of interest.
#[derive(Clone, Copy)]
pub struct RequiredLiterals<'a> {
    pub any_of: &'a [Box<[u8]>],
    /// Whether the case of ASCII letters is ignored. The texts then have no capitals.
    pub ignores_case: bool,
}

impl RequiredLiterals<'_> {
    /// Returns, by code, whether the text holds one of the literals.
    pub(super) fn are_in(&self, texts: &Texts) -> Vec<bool> {
        let texts = if self.ignores_case {
            &texts.to_ascii_lowercase()
        } else {
            texts
        };
        let mut found = vec![false; texts.code_limit()];
        for literal in self.any_of {
            texts.containing(&Finder::new(literal), |code| found[code as usize] = true);
        }
        found
    }
}
