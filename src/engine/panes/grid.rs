//! Where panes begin and end.

use std::ops::Range;

/// Cuts time wherever a window can end, and wherever one can start. Unless the window's length is a
/// multiple of the step by which it moves, that makes two panes of each step. Panes are numbered in
/// order of time.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    step: i64,
    /// How far into a step windows start.
    offset: i64,
}

impl Grid {
    /// Both are in milliseconds.
    pub fn new(step: i64, window_length: i64) -> Self {
        let step = step.max(1);
        Self {
            step,
            offset: window_length.saturating_neg().rem_euclid(step),
        }
    }

    #[inline]
    pub(super) fn pane_of(self, time: i64) -> i64 {
        match (time.div_euclid(self.step), self.offset) {
            (steps, 0) => steps,
            (steps, offset) => steps * 2 + i64::from(time.rem_euclid(self.step) >= offset),
        }
    }

    pub(super) fn times_of(self, pane: i64) -> Range<i64> {
        let start = |pane: i64| match self.offset {
            0 => pane.saturating_mul(self.step),
            offset => pane
                .div_euclid(2)
                .saturating_mul(self.step)
                .saturating_add(pane.rem_euclid(2) * offset),
        };
        start(pane)..start(pane.saturating_add(1))
    }
}
