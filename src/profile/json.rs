//! A run's profile as the API and `--output json` give it.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Pipeline, Run};

pub fn to_json(run: &Run) -> Value {
    let mut profile = pipeline(&run.profile.pipeline);
    profile["outcome"] = run.outcome.name().into();
    profile["time_ns"] = nanos(run.duration);
    profile["start"] = run.profile.start.into();
    profile["end"] = run.profile.end.into();
    profile
}

fn pipeline(pipeline: &Pipeline) -> Value {
    let prefilters = &pipeline.prefilters;
    let causes = prefilters.skipped.by_cause().into_iter().map(|(cause, bytes)| (cause.to_owned(), bytes.into()));
    let steps = pipeline.steps().map(|step| {
        json!({
            "id": step.id, "kind": step.kind, "text": step.text.written, "events_in": step.events_in,
            "events_out": step.events_out, "bytes": step.bytes, "time_ns": nanos(step.time),
        })
    });
    json!({
        "prefilters": {
            "bytes_searched": prefilters.bytes_searched, "bytes_skipped": prefilters.bytes_skipped(),
            "skip_rate": prefilters.skip_rate(), "skipped_by": causes.collect::<Map<_, _>>(),
            "time_ns": nanos(prefilters.time),
        },
        "steps": steps.collect::<Value>(),
    })
}

fn nanos(duration: Duration) -> Value {
    (duration.as_nanos() as u64).into()
}
