//! Aggregates events into cells: one group for each series in each slot.

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;

use super::BucketSpec;
use super::slots::covered;
use crate::engine::aggregate::{Accumulator, CombinedState};
use crate::engine::batch::RowTimes;
use crate::engine::context::{Context, Fallible};
use crate::engine::{Batch, ErrorKind, Interval, RunError};
use crate::simd;
use crate::store::TimeRange;

/// The most slots that an explicit `span` may give.
const MAX_SLOTS: usize = 100_000;
/// An empty range, which any time widens.
const NOTHING_SEEN: TimeRange = TimeRange {
    first: i64::MAX,
    last: i64::MIN,
};
/// The number of rows that are tested together for being in one slot.
const CHUNK_ROWS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CellKey {
    pub series: u32,
    pub slot_start: i64,
}

pub struct BucketCells {
    pub spec: Arc<BucketSpec>,
    interval: Interval,
    /// The earliest and latest event times.
    seen: TimeRange,
    span: i64,
    pub groups: HashMap<CellKey, u32>,
    pub functions: CombinedState,
}

/// The slot of a series' latest event, and its group. By default it holds no time.
#[derive(Clone, Default)]
struct RecentCell {
    slot: Range<i64>,
    group: u32,
}

impl BucketCells {
    pub fn new(spec: Arc<BucketSpec>) -> Self {
        Self {
            functions: spec.functions.start_parts(),
            spec,
            interval: Interval::default(),
            seen: NOTHING_SEEN,
            span: 1,
            groups: HashMap::new(),
        }
    }

    pub fn add(
        &mut self,
        batch: &mut Batch,
        series_count: usize,
        context: &Context,
    ) -> Fallible<()> {
        let RowTimes { times, rows } = batch.times();
        if times.is_empty() {
            return Ok(());
        }
        let mut rows_with_times = rows.map(|rows| batch.take(&rows));
        let batch = rows_with_times.as_mut().unwrap_or(batch);
        let chunk_bounds: Vec<TimeRange> = times.chunks(CHUNK_ROWS).map(bounds).collect();
        let seen = chunk_bounds.iter().copied().fold(NOTHING_SEEN, union);
        self.widen(context.interval, seen);
        let groups = self.assign_groups(batch, &times, &chunk_bounds, series_count);
        batch.regrouped(groups, |batch| {
            self.functions.add(batch, self.groups.len(), context)
        })
    }

    /// Returns each row's cell. Times mostly ascend, so a series' last slot nearly always holds its
    /// next event, and often a whole chunk.
    fn assign_groups(
        &mut self,
        batch: &Batch,
        times: &[i64],
        chunk_bounds: &[TimeRange],
        series_count: usize,
    ) -> Vec<u32> {
        let mut groups = Vec::with_capacity(times.len());
        let mut recent_of_series = vec![RecentCell::default(); series_count.min(batch.len())];
        for (chunk, bounds) in times.chunks(CHUNK_ROWS).zip(chunk_bounds) {
            if let [only] = &recent_of_series[..]
                && batch.groups().is_none()
                && only.slot.contains(&bounds.first)
                && only.slot.contains(&bounds.last)
            {
                groups.resize(groups.len() + chunk.len(), only.group);
                continue;
            }
            for &time in chunk {
                let series = batch.group_of(groups.len());
                let mut uncached = RecentCell::default();
                let recent = recent_of_series
                    .get_mut(series as usize)
                    .unwrap_or(&mut uncached);
                if !recent.slot.contains(&time) {
                    recent.slot = self.spec.rule.slot(time, self.span);
                    recent.group = self.group(series, recent.slot.start);
                }
                groups.push(recent.group);
            }
        }
        groups
    }

    /// Returns the group of a cell, which is added if it is new.
    fn group(&mut self, series: u32, slot_start: i64) -> u32 {
        let next = self.groups.len() as u32;
        *self
            .groups
            .entry(CellKey { series, slot_start })
            .or_insert(next)
    }

    /// Adds another's cells. `series_here` gives the number here of each of its series.
    pub fn merge(&mut self, other: &Self, series_here: &[u32]) {
        if other.seen != NOTHING_SEEN {
            self.widen(other.interval, other.seen);
            self.absorb(other, |series| series_here[series as usize]);
        }
    }

    /// Notes more events' times, and merges slots if that makes the span grow.
    fn widen(&mut self, interval: Interval, times: TimeRange) {
        self.interval = interval;
        self.seen = union(self.seen, times);
        let span = self.span_in(interval);
        if span != self.span {
            let coarser = Self {
                interval,
                seen: self.seen,
                span,
                ..Self::new(self.spec.clone())
            };
            let finer = std::mem::replace(self, coarser);
            self.absorb(&finer, |series| series);
        }
    }

    /// Adds cells whose span divides this one's.
    fn absorb(&mut self, other: &Self, series_here: impl Fn(u32) -> u32) {
        let mut mapping = vec![0; other.groups.len()];
        for (cell, &group) in &other.groups {
            let slot = self.spec.rule.slot(cell.slot_start, self.span);
            mapping[group as usize] = self.group(series_here(cell.series), slot.start);
        }
        self.functions
            .merge(&other.functions, &mapping, self.groups.len());
    }

    pub fn span_in(&self, interval: Interval) -> i64 {
        self.spec.rule.span(interval, self.seen)
    }

    /// Returns every slot to output, in order.
    pub fn slots(&self, interval: Interval) -> Fallible<Vec<Range<i64>>> {
        let rule = &self.spec.rule;
        let TimeRange { first, last } = covered(interval, self.seen);
        let span = self.span_in(interval);
        let mut slots = Vec::new();
        if first <= last {
            let inside = rule
                .slots_from(first, span)
                .take_while(|slot| slot.start <= last);
            slots.extend(inside.take(MAX_SLOTS + 1));
        }
        if slots.len() > MAX_SLOTS {
            let name = self.spec.name;
            let advice = "use a longer span, or a shorter search interval";
            let message = format!("{name}() would give more than {MAX_SLOTS} slots: {advice}");
            return Err(RunError::new(ErrorKind::Rows, message));
        }
        // A query may have moved some events out of the interval.
        for cell in self.groups.keys() {
            if cell.slot_start <= first || cell.slot_start > last {
                slots.push(rule.slot(cell.slot_start, span));
            }
        }
        slots.sort_unstable_by_key(|slot| slot.start);
        slots.dedup();
        Ok(slots)
    }

    pub fn heap_size(&self) -> usize {
        self.groups.allocation_size() + self.functions.heap_size()
    }
}

fn bounds(times: &[i64]) -> TimeRange {
    simd::fold(times, NOTHING_SEEN, |range, time| {
        union(range, TimeRange::at(time))
    })
}

#[inline]
fn union(one: TimeRange, other: TimeRange) -> TimeRange {
    TimeRange {
        first: one.first.min(other.first),
        last: one.last.max(other.last),
    }
}
