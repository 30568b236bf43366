//! An aggregate's result for each of many overlapping runs of rows, in time that is linear in the
//! rows.

use std::ops::Range;

use indexmap::IndexMap;

use super::{Accumulator, Aggregate};
use crate::engine::Batch;
use crate::engine::context::{Context, Fallible};
use crate::store::{Column, Name, Texts};

/// Runs of a batch's rows. Neither end ever moves back from one to the next.
pub type Windows = [Range<u32>];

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
    windows: &Windows,
    context: &Context,
    mut emit: impl FnMut(&S::State) -> Fallible<()>,
) -> Fallible<()> {
    let (mut older, mut newer, mut newer_rows) = (Vec::new(), sliding.empty(), 0..0);
    for window in windows {
        context.check_running()?;
        if window.start > newer_rows.start {
            let (border, mut bytes) = (newer_rows.end.max(window.start), 0);
            (newer, newer_rows) = (sliding.empty(), border..border);
            older.clear();
            for row in (window.start..border).rev() {
                let mut state = sliding.empty();
                sliding.add(&mut state, row)?;
                older.last().inspect(|later| S::merge(&mut state, later));
                bytes += S::heap_size(&state);
                context.check_memory(bytes)?;
                older.push(state);
            }
        }
        older.truncate((newer_rows.start - window.start) as usize);
        (newer_rows.end..window.end).try_for_each(|row| sliding.add(&mut newer, row))?;
        newer_rows.end = window.end;
        match older.last() {
            None => emit(&newer)?,
            Some(older) => {
                let mut whole = sliding.empty();
                [older, &newer]
                    .into_iter()
                    .for_each(|part| S::merge(&mut whole, part));
                emit(&whole)?;
            }
        }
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
        self.columns.iter().for_each(|(name, column)| {
            batch.set(name, Column::from_options([column.text(row as usize)]))
        });
        state.add(&mut batch, 1, self.context)
    }

    fn merge(state: &mut Self::State, other: &Self::State) {
        state.merge(&**other, &[0], 1);
    }

    fn heap_size(state: &Self::State) -> usize {
        state.heap_size()
    }
}

pub fn row_by_row(
    aggregate: &(impl Aggregate + ?Sized),
    batch: &mut Batch,
    windows: &Windows,
    context: &Context,
) -> Fallible<Batch> {
    let (mut outputs, mut done, mut bytes) = (IndexMap::<Name, (Texts, Vec<u32>)>::new(), 0, 0);
    slide(
        &RowByRow {
            aggregate,
            columns: batch.columns(),
            context,
        },
        windows,
        context,
        |state| {
            let mut result = state.finish(1, context)?;
            for (name, column) in result
                .columns()
                .into_iter()
                .filter(|(_, column)| !column.is_empty())
            {
                let (texts, codes) = outputs
                    .entry(name)
                    .or_insert_with(|| (Texts::default(), vec![0; windows.len()]));
                codes[done] = column.text(0).map_or(0, |text| texts.push(text));
                bytes += texts.get(codes[done]).len();
            }
            done += 1;
            context.check_memory(bytes + state.heap_size())
        },
    )?;
    let column =
        |batch: Batch, (name, (texts, codes))| batch.with(&name, Column::from_texts(texts, codes));
    Ok(outputs
        .into_iter()
        .fold(Batch::blank(windows.len()), column))
}
