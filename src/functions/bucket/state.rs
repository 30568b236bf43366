//! A group for each series in each slot.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::slots::covered;
use super::window::{durations, widened};
use super::{SLOT_START, Spec};
use crate::column::{Column, Number};
use crate::engine::aggregate::{
    Accumulator, CombinedState, Groups, join_fields, product, rows_by_group,
};
use crate::engine::batch::RowTimes;
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorKind, Interval, RunError};
use crate::simd;

/// The most slots that an explicit `span` may give.
const MAX_SLOTS: usize = 100_000;
const NOTHING_SEEN: (i64, i64) = (i64::MAX, i64::MIN);
const PIECE_ROWS: usize = 256;

fn bounds(times: &[i64]) -> (i64, i64) {
    simd::fold(times, NOTHING_SEEN, |(earliest, latest), time| {
        (earliest.min(time), latest.max(time))
    })
}

pub(super) struct Buckets {
    /// With no series fields, each parent group is one series.
    series: Option<Groups>,
    cells: Cells,
}

struct Cells {
    spec: Arc<Spec>,
    interval: Interval,
    /// The earliest and latest event times.
    seen: (i64, i64),
    span: i64,
    /// The group of each series and slot start.
    groups: HashMap<(u32, i64), u32>,
    functions: CombinedState,
}

/// What the functions gave.
struct Results<'a> {
    rows: Batch,
    /// The group of each series and slot start.
    groups: Cow<'a, HashMap<(u32, i64), u32>>,
    /// The last group. It has had no input, and gives the rows of every slot that has no group.
    empty: usize,
}

impl Cells {
    fn new(spec: Arc<Spec>) -> Self {
        let functions = spec.functions.start_parts();
        Self {
            spec,
            interval: Interval::default(),
            seen: NOTHING_SEEN,
            span: 1,
            groups: HashMap::new(),
            functions,
        }
    }

    fn group(&mut self, series: u32, start: i64) -> u32 {
        let next = self.groups.len() as u32;
        *self.groups.entry((series, start)).or_insert(next)
    }

    /// Notes more events' times, and merges slots if that makes the span grow.
    fn widen(&mut self, interval: Interval, (earliest, latest): (i64, i64)) {
        let seen = (self.seen.0.min(earliest), self.seen.1.max(latest));
        (self.interval, self.seen) = (interval, seen);
        let span = self.spec.rule.span(interval, seen);
        if span != self.span {
            let finer = std::mem::replace(
                self,
                Self {
                    interval,
                    seen,
                    span,
                    ..Self::new(self.spec.clone())
                },
            );
            self.absorb(&finer, |series| series);
        }
    }

    fn absorb(&mut self, other: &Self, series_here: impl Fn(u32) -> u32) {
        let mut mapping = vec![0; other.groups.len()];
        for (&(series, start), &group) in &other.groups {
            mapping[group as usize] = self.group(
                series_here(series),
                self.spec.rule.slot(start, self.span).start,
            );
        }
        self.functions
            .merge(&other.functions, &mapping, self.groups.len());
    }

    fn add(&mut self, batch: &mut Batch, series_count: usize, context: &Context) -> Fallible<()> {
        let RowTimes {
            times,
            rows: narrowed,
        } = batch.times();
        if times.is_empty() {
            return Ok(());
        }
        let mut narrowed = narrowed.map(|rows| batch.take(&rows));
        let batch = narrowed.as_mut().unwrap_or(batch);
        // Times mostly ascend, so a series' last slot nearly always holds its next event, and often
        // a whole piece.
        let pieces: Vec<(i64, i64)> = times.chunks(PIECE_ROWS).map(bounds).collect();
        self.widen(
            context.interval,
            pieces
                .iter()
                .fold(NOTHING_SEEN, |a, b| (a.0.min(b.0), a.1.max(b.1))),
        );
        let (mut groups, mut last) = (
            Vec::with_capacity(times.len()),
            vec![(0..0, 0); series_count.min(batch.len())],
        );
        for (times, (earliest, latest)) in times.chunks(PIECE_ROWS).zip(pieces) {
            if let ([(slot, group)], None) = (&last[..], batch.groups())
                && slot.contains(&earliest)
                && slot.contains(&latest)
            {
                groups.resize(groups.len() + times.len(), *group);
                continue;
            }
            for &time in times {
                let (series, mut uncached) = (batch.group_of(groups.len()), (0..0, 0));
                let last = last.get_mut(series as usize).unwrap_or(&mut uncached);
                if !last.0.contains(&time) {
                    let slot = self.spec.rule.slot(time, self.span);
                    let group = self.group(series, slot.start);
                    *last = (slot, group);
                }
                groups.push(last.1);
            }
        }
        batch.regrouped(groups, |batch| {
            self.functions.add(batch, self.groups.len(), context)
        })
    }

    /// Every slot to output, in order.
    fn slots(&self, interval: Interval) -> Fallible<Vec<Range<i64>>> {
        let (rule, (first, last)) = (&self.spec.rule, covered(interval, self.seen));
        let span = rule.span(interval, self.seen);
        let mut slots = Vec::new();
        if first <= last {
            slots.extend(
                rule.slots_from(first, span)
                    .take_while(|slot| slot.start <= last)
                    .take(MAX_SLOTS + 1),
            );
        }
        if slots.len() > MAX_SLOTS {
            let advice = "use a longer span, or a shorter search interval";
            return Err(RunError::new(
                ErrorKind::Rows,
                format!(
                    "{}() would give more than {MAX_SLOTS} slots: {advice}",
                    self.spec.name
                ),
            ));
        }
        // A query may have moved some events out of the interval.
        let outside = self
            .groups
            .keys()
            .filter(|&&(_, start)| start <= first || start > last);
        slots.extend(outside.map(|&(_, start)| rule.slot(start, span)));
        slots.sort_unstable_by_key(|slot| slot.start);
        slots.dedup();
        Ok(slots)
    }

    /// Numbers the slots from 0. Where some are left out between two, it skips as many numbers, up
    /// to `most_skipped`.
    fn places(&self, slots: &[Range<i64>], span: i64, most_skipped: usize) -> Vec<usize> {
        let mut places = vec![0; slots.len()];
        for (index, [before, slot]) in (1..).zip(slots.array_windows()) {
            let left_out = self
                .spec
                .rule
                .slots_from(before.end, span)
                .take_while(|it| it.start < slot.start);
            places[index] = places[index - 1] + 1 + left_out.take(most_skipped).count();
        }
        places
    }

    fn results(
        &self,
        series: usize,
        slots: &[Range<i64>],
        context: &Context,
    ) -> Fallible<Results<'_>> {
        let (spec, span) = (&self.spec, self.spec.rule.span(context.interval, self.seen));
        let lengths: Vec<usize> = spec
            .windows
            .iter()
            .map(|window| window.map_or(1, |it| it.in_slots(span)))
            .collect();
        let fits = |length: usize| length <= slots.len().max(1);
        let longest = lengths
            .iter()
            .copied()
            .filter(|&length| fits(length))
            .max()
            .unwrap_or(1);
        let (mut groups, mut empty, mut mapping) =
            (Cow::Borrowed(&self.groups), self.groups.len(), Vec::new());
        let places = self.places(slots, span, longest - 1);
        if longest > 1 {
            // Each slot gets a group, in order, with a gap after each series for its last windows
            // to run into.
            let stride = places[slots.len() - 1] + longest;
            empty = series * stride;
            context.check_rows(empty)?;
            let of_series = |series: usize| {
                let placed = slots.iter().zip(&places);
                placed.map(move |(slot, place)| {
                    (
                        (series as u32, slot.start),
                        (series * stride + place) as u32,
                    )
                })
            };
            groups = Cow::Owned((0..series).flat_map(of_series).collect());
            mapping.resize(self.groups.len(), 0);
            self.groups
                .iter()
                .for_each(|(cell, &group)| mapping[group as usize] = groups[cell]);
        }
        let outputs = (0..lengths.len())
            .filter(|&index| fits(lengths[index]))
            .map(|index| {
                let (function, state, length) = (
                    &*spec.functions.0[index],
                    &*self.functions.0[index],
                    lengths[index],
                );
                let mut output = if longest == 1 {
                    state.finish(empty + 1, context)?
                } else {
                    let mut in_order = function.start();
                    in_order.merge(state, &mapping, empty + 1);
                    widened(function, in_order, empty + 1, length, context)?
                        .finish(empty + 1, context)?
                };
                if let Some(unit) = &spec.units[index] {
                    let millis_of_slot = durations(slots, &places, span, length);
                    let mut millis_of_group = vec![span.saturating_mul(length as i64); empty + 1];
                    for (&(_, start), &group) in groups.iter() {
                        millis_of_group[group as usize] =
                            millis_of_slot[slots.partition_point(|slot| slot.start < start)];
                    }
                    unit.apply(
                        &mut output,
                        &function.additive().unwrap_or_default().keys,
                        &millis_of_group,
                    );
                }
                Ok(output)
            });
        Ok(Results {
            rows: product(outputs, empty + 1, context)?,
            groups,
            empty,
        })
    }
}

impl Buckets {
    pub fn new(spec: Arc<Spec>) -> Self {
        Self {
            series: (!spec.series.is_empty()).then(|| Groups::new(spec.series.clone())),
            cells: Cells::new(spec),
        }
    }

    /// For each parent, the series to keep: those with the largest number in any of their rows.
    fn kept_series(
        &self,
        parents: usize,
        results: &mut Results,
        context: &Context,
    ) -> Vec<Vec<u32>> {
        let Some(series) = &self.series else {
            return (0..parents as u32).map(|parent| vec![parent]).collect();
        };
        let mut largest_in_group = vec![f64::MIN; results.empty + 1];
        for (_, column) in results.rows.columns() {
            for (row, number) in column.row_numbers().enumerate() {
                let largest = &mut largest_in_group[results.rows.group_of(row) as usize];
                *largest = largest.max(number.to_f64());
            }
        }
        let mut largest = vec![f64::MIN; series.count()];
        for (&(series, _), &group) in results.groups.iter() {
            largest[series as usize] =
                largest[series as usize].max(largest_in_group[group as usize]);
        }
        let (parent_of, mut kept, spec) = (
            series.parents(),
            vec![Vec::new(); parents],
            &self.cells.spec,
        );
        series
            .in_order(&parent_of)
            .into_iter()
            .for_each(|series| kept[parent_of[series as usize] as usize].push(series));
        for siblings in kept
            .iter_mut()
            .filter(|siblings| siblings.len() > spec.limit)
        {
            siblings.sort_by(|&a, &b| largest[b as usize].total_cmp(&largest[a as usize]));
            siblings.truncate(spec.limit);
            if spec.warn_when_cut {
                context.warn(format!(
                    "{}() kept only the {} largest series; `limit=` keeps more",
                    spec.name, spec.limit
                ));
            }
        }
        kept
    }
}

impl Accumulator for Buckets {
    fn add(&mut self, batch: &mut Batch, parents: usize, context: &Context) -> Fallible<()> {
        match &mut self.series {
            Some(series) => series.split(batch, parents, |batch, count| {
                self.cells.add(batch, count, context)
            }),
            None => self.cells.add(batch, parents, context),
        }
    }

    fn merge(&mut self, other: &dyn Accumulator, parents: &[u32], _: usize) {
        let other = other.downcast::<Self>();
        let mapping = self
            .series
            .as_mut()
            .zip(other.series.as_ref())
            .map(|(own, other)| own.merge(other, parents));
        if other.cells.seen != NOTHING_SEEN {
            self.cells.widen(other.cells.interval, other.cells.seen);
            self.cells.absorb(&other.cells, |series| {
                mapping.as_deref().unwrap_or(parents)[series as usize]
            });
        }
    }

    fn finish(&self, parents: usize, context: &Context) -> Fallible<Batch> {
        let slots = self.cells.slots(context.interval)?;
        let mut results = self.cells.results(
            self.series.as_ref().map_or(parents, Groups::count),
            &slots,
            context,
        )?;
        let rows_of_group = rows_by_group(&results.rows, results.empty + 1);
        let (mut rows, mut parent_of_row, mut series_of_row, mut starts) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (parent, kept) in (0..).zip(self.kept_series(parents, &mut results, context)) {
            for (start, &series) in slots
                .iter()
                .flat_map(|slot| kept.iter().map(|series| (slot.start, series)))
            {
                let group = results
                    .groups
                    .get(&(series, start))
                    .map_or(results.empty, |&group| group as usize);
                rows.extend(rows_of_group[group].clone());
                context.check_rows(rows.len())?;
                parent_of_row.resize(rows.len(), parent);
                series_of_row.resize(rows.len(), series);
                starts.resize(rows.len(), Number::from(start));
            }
        }
        let mut output = Batch::blank(rows.len())
            .with_groups(Some(parent_of_row))
            .with(&SLOT_START.into(), Column::from_numbers(starts));
        join_fields(
            &mut output,
            self.series
                .as_ref()
                .map(|series| series.keys(&series_of_row))
                .unwrap_or_default(),
        )?;
        join_fields(&mut output, results.rows.take(&rows).columns())?;
        Ok(output)
    }

    fn heap_size(&self) -> usize {
        self.series.as_ref().map_or(0, Groups::heap_size)
            + self.cells.groups.allocation_size()
            + self.cells.functions.heap_size()
    }
}
