use std::sync::Arc;
use std::time::Instant;

use super::*;
use crate::profile::{Outcome, fixture};
use crate::schedule::series::Series;
use crate::schedule::series::tests::spec;
use crate::schedule::spec::MetricKind;

fn metrics() -> Metrics {
    let mut hits = Series::new(spec("hits_total", MetricKind::Counter, &["a", "b"]));
    for labels in [
        ["ab", "c"],
        ["a", "bc"],
        ["\"\\\n\r\0é", ""],
        ["over", "flow"],
    ] {
        hits.observe(&labels, &[2.0, -1.0], Instant::now());
    }
    let histogram = |name, buckets| {
        let mut series = Series::new(spec(name, MetricKind::Histogram { buckets }, &[]));
        series.observe(&[], &[0.25, 1.0, 7.0], Instant::now());
        series
    };
    let withheld = Series::new(spec("withheld", MetricKind::Gauge, &[]));
    let series = [
        hits,
        histogram("wait_seconds", vec![0.5, 1.0]),
        histogram("drift", vec![-1.0]),
        withheld,
    ];
    let source = SourceStatus {
        name: "app".into(),
        lost_bytes: vec![("deleted", 9)],
        ..SourceStatus::default()
    };
    let store = StoreStatus {
        oldest_timestamp: Some(1500),
        ..StoreStatus::default()
    };
    let status = Status {
        sources: vec![source],
        store,
        ..Status::default()
    };
    let series = series.map(|series| QuerySeries {
        query: "q".into(),
        series: Arc::new(Mutex::new(series)),
    });
    Metrics::new(
        &["q".into()],
        series.into(),
        Box::new(move || status.clone()),
    )
}

fn scrape_with(metrics: &Metrics, format: Exposition, lines: &[&str]) -> String {
    let text = String::from_utf8(metrics.render(format, None)).unwrap();
    for line in lines {
        assert!(
            text.split('\n').any(|found| found == *line),
            "no {line} in\n{text}"
        );
    }
    text
}

#[test]
fn both_formats_hold_results_and_status() {
    let lines = [
        r#"hits_total{a="ab",b="c"} 2"#,
        r#"hits_total{a="a",b="bc"} 2"#,
        "hits_total{a=\"\\\"\\\\\\n\r\0é\"} 2",
        r#"hits_total{tailspan_overflow="true"} 2"#,
        r#"wait_seconds_bucket{le="0.5"} 1"#,
        r#"wait_seconds_bucket{le="+Inf"} 3"#,
        "wait_seconds_sum 8.25",
        "wait_seconds_count 3",
        r#"tailspan_query_dropped_series{query="q"} 1"#,
        r#"tailspan_query_invalid_values_total{query="q"} 4"#,
        r#"tailspan_query_runs_total{query="q",outcome="error"} 0"#,
        r#"tailspan_lost_bytes_total{source="app",reason="deleted"} 9"#,
        "tailspan_store_oldest_timestamp_seconds 1.5",
        "tailspan_config_valid 1",
    ];
    for format in [Exposition::Text, Exposition::OpenMetrics] {
        let text = scrape_with(&metrics(), format, &lines);
        assert!(!text.contains("withheld"));
        assert_eq!(
            text.contains("\nprocess_cpu_seconds_total "),
            cfg!(target_os = "linux")
        );
    }
}

#[test]
fn scheduled_runs_add_up() {
    let metrics = metrics();
    let run = fixture::run(Some("q"));
    metrics.record(&run, None);
    metrics.record(
        &Run {
            outcome: Outcome::Incomplete,
            duration: fixture::ms(900),
            ..run
        },
        None,
    );
    metrics.record(&fixture::run(None), None);
    metrics.record_skipped("q", 5);
    let lines = [
        r#"tailspan_query_runs_total{query="q",outcome="ok"} 1"#,
        r#"tailspan_query_runs_total{query="q",outcome="incomplete"} 1"#,
        r#"tailspan_query_last_success_timestamp_seconds{query="q"} 1800000000.1"#,
        r#"tailspan_query_skipped_events_total{query="q"} 5"#,
        r#"tailspan_prefilter_skipped_bytes_total{query="q"} 6291456"#,
        r#"tailspan_step_events_out_total{query="q",step_id="1",kind="filter"} 600"#,
        r#"tailspan_step_events_out_total{query="q",step_id="s1.1",kind="filter"} 40"#,
        r#"tailspan_step_seconds_total{query="q",step_id="2",kind="groupBy"} 0.04"#,
    ];
    scrape_with(&metrics, Exposition::Text, &lines);
}

#[test]
fn only_open_metrics_has_exemplars() {
    let metrics = metrics();
    metrics.record(&fixture::run(Some("q")), Some(TraceId::from(0xab)));
    metrics.record(&fixture::run(Some("q")), None);
    let bucket = r#"tailspan_query_duration_seconds_bucket{query="q",le="0.1"} 2"#;
    let with_exemplar = format!(
        r#"{bucket} # {{trace_id="{:032x}"}} 0.1 1800000000.100"#,
        0xab
    );
    let lines = [
        &with_exemplar,
        "# TYPE hits counter",
        r#"wait_seconds_bucket{le="1.0"} 2"#,
    ];
    let text = scrape_with(&metrics, Exposition::OpenMetrics, &lines);
    assert!(text.ends_with("\n# EOF\n") && !text.contains("drift_sum"));
    scrape_with(
        &metrics,
        Exposition::Text,
        &[bucket, "# TYPE hits_total counter"],
    );
}

#[test]
fn the_accept_header_picks_the_format() {
    for (accept, expected) in [
        ("", Exposition::Text),
        ("*/*", Exposition::Text),
        ("application/json", Exposition::Text),
        ("Application/OpenMetrics-Text", Exposition::OpenMetrics),
        (
            "application/openmetrics-text;version=1.0.0,text/plain",
            Exposition::OpenMetrics,
        ),
        (
            "text/plain;version=0.0.4;q=0.3, application/openmetrics-text; version=1.0.0; q=0.5",
            Exposition::OpenMetrics,
        ),
        (
            "application/openmetrics-text;q=0.2,text/plain;q=0.9",
            Exposition::Text,
        ),
        ("application/openmetrics-text;q=0", Exposition::Text),
        (
            "application/openmetrics-text;version=2.0.0",
            Exposition::Text,
        ),
    ] {
        assert_eq!(Exposition::negotiate(accept), expected, "{accept}");
    }
}

/// Returns a counter `a_total` with the label `k`, and metrics that publish it.
fn one_counter() -> (Arc<Mutex<Series>>, Metrics) {
    let series = Series::new(spec("a_total", MetricKind::Counter, &["k"]));
    let series = Arc::new(Mutex::new(series));
    let published = QuerySeries {
        query: "q".into(),
        series: series.clone(),
    };
    let metrics = Metrics::new(&["q".into()], vec![published], Box::new(Status::default));
    (series, metrics)
}

#[test]
fn a_new_series_is_0_once_for_each_scraper_that_has_been_before() {
    let (series, metrics) = one_counter();
    let value_for = |scraper: Option<u8>| {
        let text = metrics.render(
            Exposition::Text,
            scraper.map(|last| [10, 0, 0, last].into()),
        );
        String::from_utf8(text)
            .unwrap()
            .lines()
            .find_map(|line| line.strip_prefix("a_total{k=\"x\"} ")?.parse().ok())
    };
    assert_eq!([1, 2].map(Some).map(value_for), [None, None]);
    assert!(!metrics.has_values_for_a_scraper());

    series.lock().observe(&["x"], &[7.0], Instant::now());
    assert_eq!(
        [None, Some(3), Some(1), Some(2), Some(1)].map(value_for),
        [7, 7, 0, 0, 7].map(Some)
    );
    assert!(
        metrics.has_values_for_a_scraper(),
        "the second has seen only the 0"
    );
    assert_eq!(value_for(Some(2)), Some(7));

    series.lock().observe(&["x"], &[0.0], Instant::now());
    assert!(!metrics.has_values_for_a_scraper());
}

#[test]
fn a_scraper_that_cannot_come_again_gets_a_new_series_value_at_once() {
    let (series, metrics) = one_counter();
    // Each sample is its value, and then its timestamp if it has one.
    let samples_for = |format, scraper: u8| -> Vec<Vec<f64>> {
        let text =
            String::from_utf8(metrics.render(format, Some([10, 0, 0, scraper].into()))).unwrap();
        let samples = text
            .lines()
            .filter_map(|line| line.strip_prefix("a_total{k=\"x\"} "));
        samples
            .map(|sample| {
                sample
                    .split(' ')
                    .map(|number| number.parse().unwrap())
                    .collect()
            })
            .collect()
    };
    samples_for(Exposition::Text, 1);
    samples_for(Exposition::OpenMetrics, 2);
    series.lock().observe(&["x"], &[7.0], Instant::now());
    metrics.end_at(Instant::now());

    assert_eq!(samples_for(Exposition::Text, 1), [[7.0]]);
    let [zero, value] = &samples_for(Exposition::OpenMetrics, 2)[..] else {
        panic!("it needs two samples")
    };
    assert_eq!([zero[0], value[0]], [0.0, 7.0]);
    assert!(zero[1] < value[1]);
    assert!(!metrics.has_values_for_a_scraper());
}
