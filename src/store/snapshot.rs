//! The events that the store held at one moment.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, Evicted};
use crate::column::Rows;

/// Later appends and evictions do not change it.
#[derive(Clone)]
pub struct Snapshot {
    pub(super) slices: Vec<Slice>,
    pub(super) end: u64,
    pub(super) evicted: Arc<Evicted>,
}

/// Some rows of a block, in order.
#[derive(Clone, Debug)]
pub struct Slice {
    pub block: Block,
    pub rows: Rows,
    /// The number of its first event, which orders slices by their arrival.
    pub position: u64,
}

impl Slice {
    /// Returns those of `events` that are in `block`, whose first event has the number `first`.
    pub fn of(block: Block, first: u64, events: &Range<u64>) -> Option<Self> {
        let all = block.all_rows();
        let start = events.start.max(first);
        let end = events.end.min(first + all.len() as u64);
        if start >= end {
            return None;
        }
        let is_whole = end - start == all.len() as u64;
        let rows = if is_whole {
            all
        } else {
            Rows::List(((start - first) as u32..(end - first) as u32).collect())
        };
        Some(Self {
            block,
            rows,
            position: start,
        })
    }

    /// Returns the same rows, in slices of about `raw_bytes` of lines at most.
    pub fn cut_to(&self, raw_bytes: usize) -> Vec<Self> {
        let pieces = (self.block.raw_bytes(&self.rows) as usize).div_ceil(raw_bytes.max(1));
        if pieces <= 1 {
            return vec![self.clone()];
        }
        let length = self.rows.len().div_ceil(pieces);
        let slice = |(position, rows): (u64, &[u32])| Self {
            block: self.block.clone(),
            rows: Rows::List(rows.into()),
            position,
        };
        (self.position..)
            .step_by(length)
            .zip(self.rows.to_vec().chunks(length))
            .map(slice)
            .collect()
    }
}

impl Snapshot {
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// Returns the number of its first event.
    pub fn first(&self) -> u64 {
        self.slices.first().map_or(self.end, |slice| slice.position)
    }

    /// Returns the times of all the events that were evicted before it was taken.
    pub fn evicted(&self) -> &Arc<Evicted> {
        &self.evicted
    }

    /// Returns the events numbered below `end`.
    pub fn slices_before(mut self, end: u64) -> Vec<Slice> {
        self.slices.retain(|slice| slice.position < end);
        if let Some(last) = self.slices.last_mut()
            && last.position + last.rows.len() as u64 > end
        {
            let kept: Vec<u32> = (0..(end - last.position) as u32).collect();
            last.rows = last.rows.take(&kept);
        }
        self.slices
    }

    /// Returns the number that the next event to arrive gets.
    pub fn end(&self) -> u64 {
        self.end
    }
}
