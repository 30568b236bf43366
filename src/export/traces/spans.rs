//! Turns a run into spans. No log content enters them, and no literal of an ad hoc query.

use std::borrow::Cow;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use opentelemetry::trace::{
    Event, SpanContext, SpanId, SpanKind, Status, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{InstrumentationScope, KeyValue};
use opentelemetry_sdk::trace::{IdGenerator, RandomIdGenerator, SpanData};

use crate::profile::explanation::json_name;
use crate::profile::timeline::{Bar, RunPart, timeline};
use crate::profile::{Outcome, Prefilters, QueryText, Run};

const MAX_WARNINGS: usize = 32;
const SKIP_RATE: &str = "tailspan.prefilter.skip_rate";

/// Returns the run's spans, with the root first.
pub fn trace(
    run: &Run,
    trace_id: TraceId,
    caller: Option<SpanId>,
    max_text_bytes: usize,
) -> Vec<SpanData> {
    let builder = SpanBuilder {
        run,
        trace_id,
        max_text_bytes,
    };
    let root = builder.root(caller);
    let root_id = root.span_context.span_id();
    let mut spans = vec![root];
    builder.add_bars(&timeline(run), root_id, &mut spans);
    spans
}

struct SpanBuilder<'a> {
    run: &'a Run,
    trace_id: TraceId,
    max_text_bytes: usize,
}

impl SpanBuilder<'_> {
    fn root(&self, caller: Option<SpanId>) -> SpanData {
        let run = self.run;
        let name = match &run.name {
            Some(name) => format!("query {name}").into(),
            None => "query".into(),
        };
        let parent = caller.unwrap_or(SpanId::INVALID);
        let mut root = self.span(
            name,
            &(Duration::ZERO..run.duration),
            parent,
            self.root_attributes(),
        );
        root.parent_span_is_remote = caller.is_some();
        if let Outcome::Error { kind, message } = &run.outcome {
            root.attributes
                .push(KeyValue::new("error.type", kind.clone()));
            // A message may quote the query, so an ad hoc run gives only the kind.
            let description = if run.name.is_some() {
                message.as_str()
            } else {
                kind
            };
            root.status = Status::error(self.cut(description));
        }
        root.events.events = self.events(root.end_time);
        root.events.dropped_count = run.profile.warnings.len().saturating_sub(MAX_WARNINGS) as u32;
        root
    }

    fn root_attributes(&self) -> Vec<KeyValue> {
        let profile = &self.run.profile;
        let mut attributes = vec![
            KeyValue::new("db.system.name", "tailspan"),
            self.query_text("db.query.text", &profile.query),
            KeyValue::new("tailspan.query.outcome", self.run.outcome.name()),
            count("tailspan.events.reused", profile.events_reused),
        ];
        if let Some(name) = &self.run.name {
            attributes.push(self.text("tailspan.query.name", name));
        }
        if let Some(start) = profile.start {
            attributes.push(KeyValue::new("tailspan.window.start_ms", start));
        }
        if let Some(end) = profile.end {
            attributes.push(KeyValue::new("tailspan.window.end_ms", end));
        }
        attributes.extend(prefilter_attributes(&profile.pipeline.prefilters));
        attributes
    }

    /// Returns the run's warnings and hints, as events at `time`.
    fn events(&self, time: SystemTime) -> Vec<Event> {
        let profile = &self.run.profile;
        let mut events = Vec::new();
        for warning in profile.warnings.iter().take(MAX_WARNINGS) {
            let attributes = vec![self.text("message", warning)];
            events.push(Event::new("warning", time, attributes, 0));
        }
        for hint in profile.hints.iter().take(MAX_WARNINGS) {
            let attributes = vec![
                self.text("type", &json_name(hint.kind)),
                self.text("field", &hint.field),
                self.text("reason", &hint.reason),
                self.text("config", &hint.config),
            ];
            events.push(Event::new("hint", time, attributes, 0));
        }
        events
    }

    fn add_bars(&self, bars: &[Bar], parent: SpanId, spans: &mut Vec<SpanData>) {
        for bar in bars {
            let span = self.span(bar.part.name(), &bar.interval, parent, self.attributes(bar));
            let id = span.span_context.span_id();
            spans.push(span);
            self.add_bars(&bar.children, id, spans);
        }
    }

    fn attributes(&self, bar: &Bar) -> Vec<KeyValue> {
        let work = count("tailspan.time_ns", bar.work.as_nanos());
        match bar.part {
            RunPart::Step(step, prefilters) => vec![
                count("tailspan.step.id", step.id),
                self.query_text("tailspan.step.text", &step.text),
                count("tailspan.step.events_in", step.counts.events_in),
                count("tailspan.step.events_out", step.counts.events_out),
                count("tailspan.step.bytes", step.counts.bytes),
                count("tailspan.step.time_ns", step.counts.time.as_nanos()),
                KeyValue::new(SKIP_RATE, prefilters.skip_rate()),
            ],
            RunPart::Prefilters(prefilters) => {
                prefilter_attributes(prefilters).chain([work]).collect()
            }
            RunPart::Subquery(subquery) => vec![
                self.query_text("tailspan.subquery.label", &subquery.label),
                work,
            ],
            RunPart::Wait | RunPart::Plan | RunPart::Scan | RunPart::Merge | RunPart::Output => {
                vec![work]
            }
        }
    }

    fn span(
        &self,
        name: Cow<'static, str>,
        at: &Range<Duration>,
        parent: SpanId,
        attributes: Vec<KeyValue>,
    ) -> SpanData {
        let id = RandomIdGenerator::default().new_span_id();
        SpanData {
            span_context: SpanContext::new(
                self.trace_id,
                id,
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: parent,
            parent_span_is_remote: false,
            span_kind: SpanKind::Internal,
            name,
            start_time: self.run.started + at.start,
            end_time: self.run.started + at.end,
            attributes,
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: Status::Unset,
            instrumentation_scope: InstrumentationScope::builder("tailspan")
                .with_version(env!("CARGO_PKG_VERSION"))
                .build(),
        }
    }

    /// Makes an attribute of a query's text, which is masked if the query is ad hoc.
    fn query_text(&self, key: &'static str, text: &QueryText) -> KeyValue {
        match self.run.name {
            Some(_) => self.text(key, &text.written),
            None => self.text(key, &text.masked),
        }
    }

    fn text(&self, key: &'static str, text: &str) -> KeyValue {
        KeyValue::new(key, self.cut(text))
    }

    fn cut(&self, text: &str) -> String {
        text[..text.floor_char_boundary(self.max_text_bytes)].to_owned()
    }
}

fn prefilter_attributes(prefilters: &Prefilters) -> impl Iterator<Item = KeyValue> {
    let totals = [
        count(
            "tailspan.prefilter.bytes_searched",
            prefilters.bytes_searched,
        ),
        count(
            "tailspan.prefilter.bytes_skipped",
            prefilters.bytes_skipped(),
        ),
        KeyValue::new(SKIP_RATE, prefilters.skip_rate()),
    ];
    let by_cause = |(cause, bytes)| {
        count(
            format!("tailspan.prefilter.bytes_skipped_by.{cause}"),
            bytes,
        )
    };
    totals
        .into_iter()
        .chain(prefilters.skipped.by_cause().map(by_cause))
}

/// Makes an attribute of a count, which saturates because OTLP's integers are signed.
fn count(key: impl Into<opentelemetry::Key>, value: impl TryInto<i64>) -> KeyValue {
    KeyValue::new(key, value.try_into().unwrap_or(i64::MAX))
}
