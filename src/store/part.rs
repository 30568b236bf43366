//! The two parts of the store: restored events, and live ones.

use std::ops::{Index, IndexMut};

/// After a restart, earlier lines are read again while new ones arrive. The store keeps the two
/// apart, so that the earlier ones come first in every snapshot and are the first to be evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Restored,
    Live,
}

impl Part {
    pub const BOTH: [Part; 2] = [Part::Restored, Part::Live];
}

/// One value for each [`Part`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByPart<T> {
    pub restored: T,
    pub live: T,
}

impl<T> ByPart<T> {
    pub fn from_fn(mut value: impl FnMut(Part) -> T) -> Self {
        Self {
            restored: value(Part::Restored),
            live: value(Part::Live),
        }
    }
}

impl<T> Index<Part> for ByPart<T> {
    type Output = T;

    fn index(&self, part: Part) -> &T {
        match part {
            Part::Restored => &self.restored,
            Part::Live => &self.live,
        }
    }
}

impl<T> IndexMut<Part> for ByPart<T> {
    fn index_mut(&mut self, part: Part) -> &mut T {
        match part {
            Part::Restored => &mut self.restored,
            Part::Live => &mut self.live,
        }
    }
}
