//! How to show a result to a person, in the terminal and on the web page alike.

use serde::Serialize;

use crate::engine::Plan;
use crate::store::{BUCKET, Name, RAWSTRING, TIMESTAMP};

#[derive(Debug, Serialize)]
pub struct Layout {
    /// Those that a table shows, in order.
    pub columns: Vec<String>,
    /// Only for a time series.
    pub chart: Option<Chart>,
}

#[derive(Debug, Serialize)]
pub struct Chart {
    /// The fields whose values tell one series from another.
    pub series: Vec<String>,
    /// The fields to plot.
    pub values: Vec<String>,
}

impl Layout {
    /// `fields` are those of the result.
    pub fn new(plan: Option<&Plan>, fields: &[Name]) -> Self {
        let mut columns: Vec<String> = fields.iter().map(|name| name.to_string()).collect();
        let has = |field| fields.iter().any(|name| &**name == field);
        let chart = plan
            .filter(|plan| plan.aggregates() && has(BUCKET))
            .map(|plan| {
                let others = columns.iter().filter(|name| *name != BUCKET).cloned();
                let (series, values) = others.partition(|name| plan.splits_series_by(name));
                Chart { series, values }
            });
        // Beside a whole line, the fields that came from it would only say it again.
        if let Some(plan) = plan.filter(|plan| !plan.may_write(RAWSTRING) && has(RAWSTRING)) {
            columns.retain(|name| name == TIMESTAMP || plan.may_write(name));
            columns.push(RAWSTRING.into());
        }
        Self { columns, chart }
    }
}
