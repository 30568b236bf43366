use opentelemetry::Value;
use opentelemetry::trace::Status;
use opentelemetry_sdk::trace::SpanData;

use super::*;
use crate::export::traces::spans::trace;
use crate::profile::{Outcome, fixture};

fn attribute(span: &SpanData, key: &str) -> Value {
    span.attributes
        .iter()
        .find(|pair| pair.key.as_str() == key)
        .expect(key)
        .value
        .clone()
}

fn failed(name: Option<&str>) -> Run {
    let outcome = Outcome::Error {
        kind: "query".into(),
        message: format!("bad regex {}", fixture::LITERAL),
    };
    Run {
        outcome,
        ..fixture::run(name)
    }
}

#[test]
fn spans_nest_and_describe_the_run() {
    let spans = trace(&fixture::run(Some("logins")), TraceId::from(1), None, 100);
    let family = |span: &SpanData| {
        let parent = spans
            .iter()
            .find(|parent| parent.span_context.span_id() == span.parent_span_id)
            .unwrap();
        assert!(parent.start_time <= span.start_time && span.end_time <= parent.end_time);
        if parent.name == "query logins" {
            span.name.to_string()
        } else {
            format!("{}/{}", parent.name, span.name)
        }
    };
    assert_eq!(
        spans[1..].iter().map(family).collect::<Vec<_>>().join(" "),
        "wait plan subquery subquery/prefilters subquery/filter prefilters scan filter groupBy \
         merge sort output"
    );
    let root = &spans[0];
    let group_by = &spans[9];
    assert!(
        attribute(root, "db.query.text")
            .as_str()
            .contains(fixture::LITERAL)
    );
    assert_eq!(
        attribute(root, "tailspan.prefilter.bytes_skipped_by.tag"),
        Value::I64(3 << 20)
    );
    assert_eq!(root.events[0].name, "warning");
    assert_eq!(
        attribute(group_by, "tailspan.step.events_in"),
        Value::I64(300)
    );
    assert_eq!(
        attribute(group_by, "tailspan.step.time_ns"),
        Value::I64(20_000_000)
    );
    assert_eq!(
        attribute(group_by, "tailspan.prefilter.skip_rate"),
        Value::F64(0.75)
    );
}

#[test]
fn an_ad_hoc_run_exports_no_literal_even_in_its_error() {
    let spans = trace(&failed(None), TraceId::from(1), None, 100);
    assert!(!format!("{spans:?}").contains(fixture::LITERAL));
    assert_eq!(
        (&*spans[0].name, &spans[0].status),
        ("query", &Status::error("query"))
    );
}

#[test]
fn long_text_is_cut_between_characters() {
    let mut run = fixture::run(Some("q"));
    run.profile.query.written = "é".repeat(9);
    assert_eq!(
        attribute(&trace(&run, TraceId::from(1), None, 5)[0], "db.query.text").as_str(),
        "éé"
    );
}

#[test]
fn sampling_keeps_its_share_and_every_slow_failed_or_ad_hoc_run() {
    let mut rng = fastrand::Rng::with_seed(1);
    let quick = fixture::run(Some("q"));
    let mut kept = |ratio, run: &Run| {
        let sampling = Sampling {
            ratio,
            slower_than: quick.duration,
        };
        (0..1000)
            .filter(|_| sampling.keeps(run, rng.u128(..).into()))
            .count()
    };
    assert_eq!([kept(0.0, &quick), kept(1.0, &quick)], [0, 1000]);
    assert!((200..300).contains(&kept(0.25, &quick)));
    for run in [
        Run {
            duration: quick.duration * 2,
            ..quick.clone()
        },
        failed(Some("q")),
        fixture::run(None),
    ] {
        assert_eq!(kept(0.0, &run), 1000);
    }
}

#[test]
fn a_bad_traceparent_is_ignored() {
    let zero_trace = format!("00-{:032}-00f067aa0ba902b7-01", 0);
    for header in ["", "00-abc-def-01", "é", &zero_trace] {
        assert_eq!(TraceParent::from_traceparent(header), None);
    }
}
