//! Where panes begin and end.

use std::ops::Range;

/// Cuts time wherever a window can end, and wherever one can start. Unless the window's length is a
/// multiple of the step by which it moves, that makes two panes of each step. Panes are numbered in
/// order of time.
#[derive(Clone, Copy, Debug)]
pub struct PaneGrid {
    step: i64,
    /// How far into a step windows start.
    offset: i64,
}

impl PaneGrid {
    /// Both lengths are in milliseconds.
    pub fn new(step: i64, window_length: i64) -> Self {
        let step = step.max(1);
        let offset = window_length.saturating_neg().rem_euclid(step);
        Self { step, offset }
    }

    #[inline]
    pub(super) fn pane_of(self, time: i64) -> i64 {
        let steps = time.div_euclid(self.step);
        if self.offset == 0 {
            return steps;
        }
        let is_in_second_pane = time.rem_euclid(self.step) >= self.offset;
        steps * 2 + i64::from(is_in_second_pane)
    }

    pub(super) fn times_of(self, pane: i64) -> Range<i64> {
        self.start_of(pane)..self.start_of(pane.saturating_add(1))
    }

    fn start_of(self, pane: i64) -> i64 {
        if self.offset == 0 {
            return pane.saturating_mul(self.step);
        }
        let step_start = pane.div_euclid(2).saturating_mul(self.step);
        step_start.saturating_add(pane.rem_euclid(2) * self.offset)
    }
}
