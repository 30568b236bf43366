//! How to show a result to a person, in the terminal and on the web page alike.

use serde::Serialize;

use crate::column::Name;
use crate::engine::Plan;
use crate::store::{BUCKET, RAWSTRING, TIMESTAMP};

#[derive(Debug, Serialize)]
pub struct ResultLayout {
    /// The fields that a table shows, in order.
    pub columns: Vec<String>,
    /// The fields of a chart, if the result is a time series.
    pub chart: Option<ChartFields>,
}

#[derive(Debug, Serialize)]
pub struct ChartFields {
    /// The fields whose values tell one series from another.
    pub series: Vec<String>,
    /// The fields to plot.
    pub values: Vec<String>,
}

impl ResultLayout {
    /// Lays out a result that has these `fields`. Without a plan, it is a table of them all.
    pub fn new(plan: Option<&Plan>, fields: &[Name]) -> Self {
        let mut columns: Vec<String> = fields.iter().map(|name| name.to_string()).collect();
        let Some(plan) = plan else {
            return Self {
                columns,
                chart: None,
            };
        };
        let has = |field| fields.iter().any(|name| &**name == field);
        let mut chart = None;
        if plan.aggregates() && has(BUCKET) {
            let others = columns.iter().filter(|name| *name != BUCKET).cloned();
            let (series, values) = others.partition(|name| plan.splits_series_by(name));
            chart = Some(ChartFields { series, values });
        }
        // Beside a whole line, the fields that came from it would only say it again.
        if has(RAWSTRING) && !plan.may_write(RAWSTRING) {
            columns.retain(|name| name == TIMESTAMP || plan.may_write(name));
            columns.push(RAWSTRING.into());
        }
        Self { columns, chart }
    }
}
