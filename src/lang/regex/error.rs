//! Why a regex is refused, and why a search gives up.

use super::MAX_REGEX_BYTES;
use super::dialect::{MAX_GROUP_NESTING, MAX_GROUPS};

/// A reason that a pattern cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RegexError {
    #[error("the regex is longer than the limit of {MAX_REGEX_BYTES} bytes")]
    TooLong,
    #[error("the regex is too large; use smaller counts in `{{ }}`, or split it up")]
    TooLarge,
    #[error("the regex has more than {MAX_GROUPS} groups; `(?:...)` does not count")]
    TooManyGroups,
    #[error("the regex's groups are nested more than {MAX_GROUP_NESTING} deep")]
    NestedTooDeeply,
    #[error("unknown regex flag `{0}`; use `i` (ignore case), `m` (lines) or `d` (dot-all)")]
    UnknownFlag(char),

    #[error(r"the regex has a `)` that closes nothing; write `\)` for the character")]
    UnopenedGroup,
    #[error(r"the regex has a `(` that is never closed; write `\(` for the character")]
    UnclosedGroup,
    #[error("in a regex, `(?` must be followed by `:`, `=`, `!`, `<name>` or the flags `imsd`")]
    UnknownGroupKind,
    #[error("the regex has a group with a bad name; write `(?<name>...)`")]
    BadGroupName,
    #[error("the regex has a count from {min} to less than {min}")]
    BackwardCount { min: u32 },
    #[error(r"the regex has nothing for `{sign}` to repeat; `.*` is any text, `\{sign}` itself")]
    NothingToRepeat { sign: String },
    #[error(r"the regex has a `[` that is never closed; write `\[` for the character")]
    UnclosedClass,
    #[error(r"the regex has a range that runs backwards; write `\-` for a dash")]
    BackwardRange,
    #[error(r"the regex ends in a lone `\`; write `\\` for a backslash")]
    TrailingBackslash,
    #[error(r"the regex has a malformed `\{0}`; write `\\` for a backslash")]
    MalformedEscape(char),

    #[error(r"backreferences are not supported; write `\\` for a backslash")]
    Backreference,
    #[error(r"LogScale's regexes have no `\{0}`; write `\\` for a backslash")]
    UnknownEscape(char),
    #[error("LogScale's regexes have no possessive quantifiers; drop the last `+`")]
    PossessiveQuantifier,
    #[error("LogScale's regexes have no lookbehind; match what comes before, and capture the rest")]
    Lookbehind,
    #[error("LogScale's regexes have no atomic groups; write `(?:`")]
    AtomicGroup,
    #[error(
        "LogScale's regexes have no `[:name:]` classes; list the characters, or use `\\d`, `\\w` \
         or `\\s`"
    )]
    PosixClass,
    #[error("LogScale's regexes have no nested classes")]
    NestedClass,
}

/// A search that went past [`MAX_REGEX_STEPS`](super::MAX_REGEX_STEPS).
///
/// Only repeated searches in one value, or a lookahead in a loop, can end so, and only if a
/// lookahead holds a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a regex took too many steps on one value to find the groups in a lookahead; write those as \
     `(?:...)`"
)]
pub struct TooManySteps;
