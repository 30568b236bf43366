//! What a block knows of each row besides its text: time, origin and length.

use std::sync::Arc;

use super::packed::{Integers, Packed};
use super::{Column, Name, Rows, Texts, simd};

/// The fields that all lines of one file share: `@source` and the configured tags.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    pub fields: Vec<(Name, String)>,
}

impl Origin {
    pub fn get(&self, field: &str) -> Option<&str> {
        self.fields
            .iter()
            .find(|(name, _)| **name == *field)
            .map(|(_, value)| &**value)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Header {
    /// The low and high halves of the epoch milliseconds.
    times: [Packed; 2],
    /// The earliest and latest of them.
    time_bounds: Option<(i64, i64)>,
    lengths: Packed,
    raw_bytes: u64,
    origins: Vec<Arc<Origin>>,
    origin_of_row: Packed,
    last_origin: usize,
}

impl Header {
    #[inline]
    pub fn push(&mut self, time: i64, length: usize, origin: &Arc<Origin>) {
        self.times[0].push(time as u32);
        self.times[1].push((time >> 32) as u32);
        let (earliest, latest) = self.time_bounds.unwrap_or((time, time));
        self.time_bounds = Some((earliest.min(time), latest.max(time)));
        self.lengths.push(length as u32);
        self.raw_bytes += length as u64;
        let is_it = |known: &Arc<Origin>| Arc::ptr_eq(known, origin);
        if !self.origins.get(self.last_origin).is_some_and(is_it) {
            self.last_origin = self.origins.iter().position(is_it).unwrap_or_else(|| {
                self.origins.push(origin.clone());
                self.origins.len() - 1
            });
        }
        self.origin_of_row.push(self.last_origin as u32);
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    pub fn time_bounds(&self) -> Option<(i64, i64)> {
        self.time_bounds
    }

    pub fn times(&self, rows: &Rows) -> Vec<i64> {
        let (low, join) = (self.times[0].read(rows), |low: u32, high: u32| {
            i64::from(high) << 32 | i64::from(low)
        });
        if let Some(high) = self.times[1].constant() {
            return simd::map(&low, move |low| join(low, high));
        }
        low.into_iter()
            .zip(self.times[1].read(rows))
            .map(|(low, high)| join(low, high))
            .collect()
    }

    pub fn lengths(&self, rows: &Rows) -> Vec<u32> {
        self.lengths.read(rows)
    }

    pub fn raw_bytes(&self, rows: &Rows) -> u64 {
        match rows {
            Rows::All(_) => self.raw_bytes,
            _ => self.lengths(rows).into_iter().map(u64::from).sum(),
        }
    }

    pub fn origins(&self) -> &[Arc<Origin>] {
        &self.origins
    }

    /// By row, the index of its origin.
    pub fn origin_numbers(&self, rows: &Rows) -> Vec<u32> {
        self.origin_of_row.read(rows)
    }

    /// `None` where no origin has the field.
    pub fn origin_column(&self, field: &str, rows: &Rows) -> Option<Column> {
        self.origins.iter().find_map(|origin| origin.get(field))?;
        let mut texts = Texts::default();
        let code = |origin: &Arc<Origin>| {
            origin
                .get(field)
                .map_or(0, |value| texts.push(value.as_bytes()))
        };
        let codes: Vec<u32> = self.origins.iter().map(code).collect();
        Some(Column::from_texts(
            texts,
            super::gather(&codes, &self.origin_numbers(rows)),
        ))
    }

    pub fn heap_size(&self) -> usize {
        let lanes = self
            .times
            .iter()
            .chain([&self.lengths, &self.origin_of_row]);
        lanes.map(Packed::heap_size).sum::<usize>() + size_of_val(&self.origins[..])
    }
}
