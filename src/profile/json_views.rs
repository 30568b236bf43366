//! A run's waterfall and slices as data, for whoever draws them.

use serde_json::{Map, Value, json};

use super::timeline::{Bar, Part, timeline, with_depths};
use super::{Row, Run, slices};

pub fn views(run: &Run) -> Value {
    let bars = timeline(run);
    let slice = |row: Row| {
        row.into_iter()
            .map(|(name, cell)| (name.to_owned(), json!(cell)))
            .collect::<Map<_, _>>()
    };
    json!({
        "timeline": with_depths(&bars, 0).into_iter().map(|(bar, depth)| bar_json(bar, depth)).collect::<Vec<_>>(),
        "slices": slices::rows(run).into_iter().map(slice).collect::<Vec<_>>(),
    })
}

fn bar_json(bar: &Bar, depth: usize) -> Value {
    let (step, text) = match bar.part {
        Part::Step(step, _) => (Some(step), Some(&step.text.written)),
        Part::Subquery(subquery) => (None, Some(&subquery.label.written)),
        _ => (None, None),
    };
    json!({
        "kind": bar.part.name(),
        "depth": depth,
        "id": step.map(|step| step.id),
        "text": text,
        "events_in": step.map(|step| step.counts.events_in),
        "events_out": step.map(|step| step.counts.events_out),
        "interval_ns": ([bar.interval.start, bar.interval.end].map(|offset| offset.as_nanos() as u64)),
        "time_ns": bar.work.as_nanos() as u64,
    })
}
