//! An aggregate's result for each of many overlapping runs of rows, in time that is linear in the
//! rows.

use std::ops::Range;

use indexmap::IndexMap;

use super::{Accumulator, Aggregate};
use crate::column::{Column, Name, Texts};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};

/// The rows of each window of a batch. Neither end ever moves back from one window to the next.
pub type RowRanges = [Range<u32>];

/// What [`slide`] needs of an aggregate.
pub trait Sliding {
    type State;

    fn empty(&self) -> Self::State;

    fn add(&self, state: &mut Self::State, row: u32) -> Fallible<()>;

    fn merge(state: &mut Self::State, other: &Self::State);

    fn heap_size(state: &Self::State) -> usize;
}

/// Calls `emit` with the state of each window.
///
/// Nothing can be taken out of a state, so a window is held in two parts. Rows enter `newer`. Once
/// the oldest of those must leave, they all move to `older`, which has a state for each row that
/// the window may yet start at.
pub fn slide<S: Sliding>(
    sliding: &S,
    windows: &RowRanges,
    context: &Context,
    mut emit: impl FnMut(&S::State) -> Fallible<()>,
) -> Fallible<()> {
    let mut older = Vec::new();
    let mut newer = sliding.empty();
    let mut newer_rows = 0..0;
    for window in windows {
        context.check_running()?;
        if window.start > newer_rows.start {
            let border = newer_rows.end.max(window.start);
            newer = sliding.empty();
            newer_rows = border..border;
            fill_with_suffixes(&mut older, sliding, window.start..border, context)?;
        }
        older.truncate((newer_rows.start - window.start) as usize);
        for row in newer_rows.end..window.end {
            sliding.add(&mut newer, row)?;
        }
        newer_rows.end = window.end;
        match older.last() {
            None => emit(&newer)?,
            Some(older) => {
                let mut whole = sliding.empty();
                S::merge(&mut whole, older);
                S::merge(&mut whole, &newer);
                emit(&whole)?;
            }
        }
    }
    Ok(())
}

/// Makes `states[n]` the state of the last `n + 1` of `rows`.
fn fill_with_suffixes<S: Sliding>(
    states: &mut Vec<S::State>,
    sliding: &S,
    rows: Range<u32>,
    context: &Context,
) -> Fallible<()> {
    states.clear();
    let mut bytes = 0;
    for row in rows.rev() {
        let mut state = sliding.empty();
        sliding.add(&mut state, row)?;
        if let Some(later_rows) = states.last() {
            S::merge(&mut state, later_rows);
        }
        bytes += S::heap_size(&state);
        context.check_memory(bytes)?;
        states.push(state);
    }
    Ok(())
}

/// Feeds any aggregate batches of one row.
struct RowByRow<'a, A: ?Sized> {
    aggregate: &'a A,
    columns: Vec<(Name, Column)>,
    context: &'a Context<'a>,
}

impl<A: Aggregate + ?Sized> Sliding for RowByRow<'_, A> {
    type State = Box<dyn Accumulator>;

    fn empty(&self) -> Self::State {
        self.aggregate.start()
    }

    fn add(&self, state: &mut Self::State, row: u32) -> Fallible<()> {
        let mut batch = Batch::blank(1).arriving_at(row.into());
        for (name, column) in &self.columns {
            batch.set(name, Column::from_options([column.text(row as usize)]));
        }
        state.add(&mut batch, 1, self.context)
    }

    fn merge(state: &mut Self::State, other: &Self::State) {
        state.merge_ungrouped(&**other);
    }

    fn heap_size(state: &Self::State) -> usize {
        state.heap_size()
    }
}

/// One field of the output, with a code for each window.
struct OutputField {
    texts: Texts,
    codes: Vec<u32>,
}

/// Implements [`Aggregate::over_windows`] for any aggregate.
pub fn row_by_row(
    aggregate: &(impl Aggregate + ?Sized),
    batch: &mut Batch,
    windows: &RowRanges,
    context: &Context,
) -> Fallible<Batch> {
    let sliding = RowByRow {
        aggregate,
        columns: batch.columns(),
        context,
    };
    let mut fields: IndexMap<Name, OutputField> = IndexMap::new();
    let mut window = 0;
    let mut bytes = 0;
    slide(&sliding, windows, context, |state| {
        for (name, column) in state.finish(1, context)?.columns() {
            if column.is_empty() {
                continue;
            }
            let field = fields.entry(name).or_insert_with(|| OutputField {
                texts: Texts::default(),
                codes: vec![0; windows.len()],
            });
            if let Some(text) = column.text(0) {
                field.codes[window] = field.texts.push(text);
                bytes += text.len();
            }
        }
        window += 1;
        context.check_memory(bytes + state.heap_size())
    })?;
    let mut output = Batch::blank(windows.len());
    for (name, field) in fields {
        output.set(&name, Column::from_texts(field.texts, field.codes));
    }
    Ok(output)
}
