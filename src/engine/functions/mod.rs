//! The query functions. Each is declared once, in one file, and listed once, in [`ALL`].

mod bucket;
mod count;
mod declaration;
mod evaluate;
mod fields;
mod group_by;
mod lacking;
mod order;
mod percentile;
mod regex;
mod statistics;

pub use self::declaration::{Function, Param, Presence};
use crate::lang::ast::Word;
use crate::lang::{Error, nearest};

pub const ALL: &[&Function] = &[
    &statistics::AVG,
    &bucket::BUCKET,
    &count::COUNT,
    &fields::DROP,
    &evaluate::EVAL,
    &group_by::GROUP_BY,
    &order::HEAD,
    &statistics::MAX,
    &statistics::MIN,
    &percentile::PERCENTILE,
    &regex::REGEX,
    &fields::RENAME,
    &fields::SELECT,
    &order::SORT,
    &group_by::STATS,
    &statistics::SUM,
    &order::TAIL,
    &evaluate::TEST,
    &bucket::TIME_CHART,
];

fn all_names() -> impl Iterator<Item = &'static str> {
    ALL.iter().map(|function| function.name).chain(lacking::all().map(|(name, _)| name))
}

pub(super) fn find(name: &Word) -> Result<&'static Function, Error> {
    let is_it = |known: &str| known.eq_ignore_ascii_case(&name.text);
    ALL.iter().copied().find(|function| is_it(function.name)).ok_or_else(|| {
        if let Some((known, reason)) = lacking::all().find(|(known, _)| is_it(known)) {
            return Error::new(name.span, format!("tailspan lacks `{known}()`")).with_help(reason);
        }
        let error = Error::new(name.span, format!("unknown function `{}`", name.text));
        match nearest(&name.text, all_names()) {
            Some(known) => error.with_help(format!("did you mean `{known}`?")),
            None => error,
        }
    })
}

/// Whether a bare `word` is refused as free text. In capitals, as in `START`, it is hardly a call that lacks its `()`.
pub(super) fn is_reserved(word: &str) -> bool {
    word.starts_with(char::is_lowercase) && all_names().any(|name| name.eq_ignore_ascii_case(word))
}
