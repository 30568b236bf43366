//! The query functions. Each is declared once, in one file, and listed once, in [`ALL`].

mod bucket;
mod census;
mod collect;
mod count;
mod counter_rate;
mod create_events;
mod declaration;
mod evaluate;
mod fields;
mod group_by;
mod lacking;
mod order;
mod percentage;
mod percentile;
mod pick;
mod regex;
mod sequence;
mod statistics;
mod top;
mod transpose;

pub use self::declaration::{Function, Param, Presence};
use crate::lang::ast::Word;
use crate::lang::{Error, nearest};

pub const ALL: &[&Function] = &[
    &sequence::ACCUMULATE,
    &statistics::AVG,
    &bucket::BUCKET,
    &collect::COLLECT,
    &count::COUNT,
    &counter_rate::COUNTER_AS_RATE,
    &create_events::CREATE_EVENTS,
    &fields::DROP,
    &evaluate::EVAL,
    &census::FIELDSET,
    &census::FIELDSTATS,
    &group_by::GROUP_BY,
    &order::HEAD,
    &statistics::MAX,
    &statistics::MIN,
    &sequence::NEIGHBOR,
    &sequence::PARTITION,
    &percentage::PERCENTAGE,
    &percentile::PERCENTILE,
    &statistics::RANGE,
    &regex::REGEX,
    &fields::RENAME,
    &fields::SELECT,
    &pick::SELECT_FROM_MAX,
    &pick::SELECT_FROM_MIN,
    &pick::SELECT_LAST,
    &sequence::SERIES,
    &sequence::SESSION,
    &sequence::SLIDING_TIME_WINDOW,
    &sequence::SLIDING_WINDOW,
    &order::SORT,
    &group_by::STATS,
    &statistics::STD_DEV,
    &statistics::SUM,
    &order::TABLE,
    &order::TAIL,
    &evaluate::TEST,
    &bucket::TIME_CHART,
    &top::TOP,
    &transpose::TRANSPOSE,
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
