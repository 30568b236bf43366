//! A run's waterfall and slices as JSON, for the web page and other clients that draw them.

use serde_json::{Value, json};

use super::timeline::{NestedBar, flattened, timeline};
use super::{Run, ViewRow, slices};

/// Returns the `timeline` and `slices` of the API's `views`.
pub fn json_views(run: &Run) -> Value {
    let bars = timeline(run);
    let timeline: Value = flattened(&bars).into_iter().map(bar_json).collect();
    let slices: Value = slices::rows(run).into_iter().map(row_json).collect();
    json!({"timeline": timeline, "slices": slices})
}

fn row_json(row: ViewRow) -> Value {
    Value::Object(
        row.into_iter()
            .map(|(name, cell)| (name.to_owned(), json!(cell)))
            .collect(),
    )
}

fn bar_json(NestedBar { bar, depth }: NestedBar) -> Value {
    let step = bar.part.step();
    let interval_ns = [bar.interval.start, bar.interval.end].map(|offset| offset.as_nanos() as u64);
    json!({
        "kind": bar.part.name(),
        "depth": depth,
        "id": step.map(|step| step.id),
        "text": bar.part.written(),
        "events_in": step.map(|step| step.counts.events_in),
        "events_out": step.map(|step| step.counts.events_out),
        "interval_ns": interval_ns,
        "time_ns": bar.work.as_nanos() as u64,
    })
}
