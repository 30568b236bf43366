//! Turns a run's rows into the values of its metrics.

use std::ops::ControlFlow;
use std::time::Instant;

use super::series::{DuplicateLabels, Series};
use super::{Observer, Scheduled};
use crate::engine::{Batch, KeyTable, RowSink};
use crate::store::{Column, Number, gather, positions};

/// The rows that have a value for one metric.
struct Readings {
    labels: Vec<Column>,
    /// NaN where the field is not a number, which the series counts.
    values: Vec<f64>,
}

impl Readings {
    /// One for each of the query's metrics.
    fn of(query: &Scheduled, batch: &mut Batch) -> Vec<Self> {
        let check = &mut *query.check.lock();
        check.see_rows(batch);
        let mut readings = Vec::new();
        for (index, metric) in query.spec.metrics.iter().enumerate() {
            let ones = || Column::constant("1", batch.len());
            let column = match query.value_field(metric) {
                Some(field) if metric.value.is_some() => batch.column(field),
                Some(field) => {
                    let ones = ones();
                    batch.column(field).or(&ones)
                }
                None => ones(),
            };
            let rows = positions(&column.present());
            let present = column.take(&rows);
            if metric.value.is_some() {
                check.see_values(index, batch.len(), &present);
            }
            let labels = metric
                .labels
                .iter()
                .map(|label| batch.column(&label.field).take(&rows))
                .collect();
            readings.push(Self {
                labels,
                values: present.row_numbers().map(Number::to_f64).collect(),
            });
        }
        readings
    }

    fn labels_of(&self, row: usize) -> impl Iterator<Item = &str> {
        self.labels
            .iter()
            .map(move |column| column.str(row).unwrap_or_default())
    }

    /// Looks each label set up once, however many rows have it.
    fn add_to(&self, series: &mut Series, now: Instant) {
        let mut rows: Vec<u32> = (0..self.values.len() as u32).collect();
        let mut sets = KeyTable::new(self.labels.len()).assign(None, 1, &self.labels);
        sets.resize(rows.len(), 0);
        rows.sort_unstable_by_key(|&row| sets[row as usize]);
        for rows in rows.chunk_by(|&a, &b| sets[a as usize] == sets[b as usize]) {
            series.observe(
                &self.labels_of(rows[0] as usize).collect::<Vec<_>>(),
                &gather(&self.values, rows),
                now,
            );
        }
    }
}

/// Shows the observer each batch on its way to `sink`.
pub struct Observed<'a> {
    pub query: &'a str,
    pub observer: &'a dyn Observer,
    pub sink: &'a mut dyn RowSink,
}

impl RowSink for Observed<'_> {
    fn accept(&mut self, batch: Batch) -> ControlFlow<()> {
        self.observer.gave_rows(self.query, &batch);
        self.sink.accept(batch)
    }
}

/// Adds rows to counters and histograms as they come.
pub struct Adding<'a> {
    pub query: &'a Scheduled,
    /// One for each of the query's metrics.
    pub series: &'a mut [Series],
    /// When the series count as updated.
    pub at: Instant,
}

impl RowSink for Adding<'_> {
    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        for (readings, series) in Readings::of(self.query, &mut batch)
            .iter()
            .zip(&mut *self.series)
        {
            readings.add_to(series, self.at);
        }
        ControlFlow::Continue(())
    }
}

/// Holds rows until the run is over, as gauges change all at once.
pub struct Replacing<'a> {
    query: &'a Scheduled,
    /// By metric.
    readings: Vec<Vec<Readings>>,
}

impl<'a> Replacing<'a> {
    pub fn new(query: &'a Scheduled) -> Self {
        Self {
            query,
            readings: query.series.iter().map(|_| Vec::new()).collect(),
        }
    }

    pub fn publish(self) -> Result<(), DuplicateLabels> {
        self.query
            .series
            .iter()
            .zip(&self.readings)
            .try_for_each(|(series, batches)| {
                let rows = batches.iter().flat_map(|readings| {
                    (0..).zip(&readings.values).map(|(row, &value)| {
                        (readings.labels_of(row).map(str::to_owned).collect(), value)
                    })
                });
                let series = &mut *series.lock();
                let adds_up = self.query.adds_up(series.spec());
                series.replace(rows, adds_up)
            })
    }
}

impl RowSink for Replacing<'_> {
    fn accept(&mut self, mut batch: Batch) -> ControlFlow<()> {
        for (Readings { labels, values }, held) in Readings::of(self.query, &mut batch)
            .into_iter()
            .zip(&mut self.readings)
        {
            held.push(Readings {
                labels: labels.iter().map(Column::compact).collect(),
                values,
            });
        }
        ControlFlow::Continue(())
    }
}
