//! Remembers merged runs of panes, so that moving a window takes a few merges however long it is.
//!
//! A run of panes is made of the largest aligned pieces that its ends allow, and of one piece for
//! all that lies between the next larger alignment at either end. That middle changes `FAN_OUT`
//! times more rarely than the ends do.

use std::ops::Range;

use foldhash::HashMap;

use super::leaves::{Leaves, Summary};
use crate::engine::context::{Context, Fallible};

const FAN_OUT: i64 = 8;

/// Only a cache: whatever is missing is made again from the leaves.
#[derive(Default)]
pub struct Tree {
    merged: HashMap<Range<i64>, Summary>,
    bytes: usize,
}

impl Tree {
    pub fn retain(&mut self, is_valid: impl Fn(&Range<i64>) -> bool) {
        self.bytes -= self
            .merged
            .extract_if(|panes, _| !is_valid(panes))
            .map(|(_, it)| it.heap_size())
            .sum::<usize>();
    }

    pub fn heap_size(&self) -> usize {
        self.bytes
    }

    /// `may_hold` says whether the tree may grow to a size.
    pub fn merge(
        &mut self,
        panes: Range<i64>,
        leaves: &Leaves,
        may_hold: &dyn Fn(usize) -> bool,
        context: &Context,
    ) -> Fallible<Summary> {
        context.check_running()?;
        let mut whole = leaves.empty_summary();
        for piece in pieces(panes) {
            if leaves.within(&piece).nth(1).is_none() {
                leaves.within(&piece).for_each(|only| whole.merge(only));
            } else if let Some(known) = self.merged.get(&piece) {
                whole.merge(known);
            } else {
                let made = self.merge(piece.clone(), leaves, may_hold, context)?;
                whole.merge(&made);
                if may_hold(self.bytes + made.heap_size()) {
                    self.bytes += made.heap_size();
                    self.merged.insert(piece, made);
                }
            }
            context.check_memory(whole.heap_size())?;
        }
        Ok(whole)
    }
}

/// Fewer than twice `FAN_OUT` runs that make up `panes`. Each is shorter than it, unless it is one
/// pane.
fn pieces(panes: Range<i64>) -> Vec<Range<i64>> {
    let (Range { start, end }, mut unit) = (panes, 1_i64);
    let units = |from: i64, to: i64, unit: i64| {
        (from..to)
            .step_by(unit as usize)
            .map(move |at| at..at + unit)
    };
    while let Some(larger) = unit
        .checked_mul(FAN_OUT)
        .filter(|&larger| larger < end.saturating_sub(start))
    {
        let middle =
            start + (larger - start.rem_euclid(larger)) % larger..end - end.rem_euclid(larger);
        if middle.is_empty() {
            break;
        } else if middle != (start..end) {
            let ends = units(start, middle.start, unit).chain(units(middle.end, end, unit));
            return [middle].into_iter().chain(ends).collect();
        }
        unit = larger;
    }
    units(start, end, unit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_shorter_pieces_make_up_any_run() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..5_000 {
            let unit = FAN_OUT.pow(rng.u32(0..4));
            let (start, length) = (rng.i64(-600..600) * unit, rng.i64(2..600) * unit);
            let mut pieces = pieces(start..start + length);
            pieces.sort_by_key(|piece| piece.start);
            assert!(
                (2..2 * FAN_OUT as usize).contains(&pieces.len()),
                "{pieces:?}"
            );
            let end = pieces
                .iter()
                .try_fold(start, |at, piece| (piece.start == at).then_some(piece.end));
            assert_eq!(end, Some(start + length));
        }
    }
}
