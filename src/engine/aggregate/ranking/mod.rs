//! Keeps the first rows of each group in some order, as sorting with a limit does.
//!
//! A row's *place* is a byte string made of its sort keys and its arrival, so one comparison serves
//! any keys. Most rows are turned away on the first eight bytes of theirs, and no other field is
//! read until the winners are known.

mod leaders;
mod sort_key;

use std::sync::Arc;

use self::leaders::Leaders;
pub use self::sort_key::{SortKey, SortType};
use super::{Accumulator, Aggregate, TopN, Yield};

const NO_LIMIT: usize = usize::MAX;

#[derive(Clone)]
pub struct Ranking {
    pub keys: Vec<SortKey>,
    pub limit: usize,
    /// What to say if rows are cut.
    pub warning: Option<String>,
    /// Whether ties go to the latest arrival, and the rows kept come out last first.
    pub from_the_end: bool,
}

impl Ranking {
    /// Returns a ranking that keeps every row, in order of arrival.
    pub fn keep_all() -> Self {
        Self {
            keys: Vec::new(),
            limit: NO_LIMIT,
            warning: None,
            from_the_end: false,
        }
    }
}

impl Aggregate for Ranking {
    fn top_n(&self) -> Option<TopN<'_>> {
        if self.limit == NO_LIMIT {
            return None;
        }
        Some(TopN {
            key: self.keys.first()?,
            limit: self.limit,
        })
    }

    fn yields(&self) -> Yield {
        if self.limit == 1 {
            Yield::Event
        } else {
            Yield::Rows
        }
    }

    fn start(&self) -> Box<dyn Accumulator> {
        Box::new(Leaders::new(Arc::new(self.clone())))
    }
}
