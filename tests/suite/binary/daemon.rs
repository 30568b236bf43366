//! `tailspan run`, `tailspan demo` and `tailspan query --url`.

use std::net::TcpListener;

use super::running::{Daemon, Scrape, configure};
use super::{Folder, run};

const QUERIES: &str = "
queries:
  - name: requests
    query: status = *
    every: 100ms
    metrics:
      - {name: requests_total, type: counter, labels: {status: status}, initial: [{status: '404'}]}
      - {name: request_seconds, type: histogram, value: ms, scale: 0.001, buckets: [0.1, 1]}
  - name: recent
    query: groupBy(status)
    every: 500ms
    window: 1h
    delay: 0s
    metrics:
      - {name: recent_requests, type: gauge, labels: {status: status}}
";
const OK: &str = r#"requests_total{status="200"}"#;
const FAILED: &str = r#"requests_total{status="500"}"#;
const RECENT_OK: &str = r#"recent_requests{status="200"}"#;

fn requests(status: u16, ms: u32, count: usize) -> String {
    format!("{{\"status\":{status},\"ms\":{ms}}}\n").repeat(count)
}

#[test]
fn each_line_counts_once_through_a_rotation() {
    let mut daemon = Daemon::run(QUERIES);
    daemon.scrape_with(&[
        (r#"requests_total{status="404"}"#, 0.0),
        ("request_seconds_count", 0.0),
    ]);
    assert!(daemon.get("/healthz").is_some() && daemon.get("/readyz").is_some());
    let log = daemon.folder.append("app.log", requests(200, 50, 3));
    daemon.scrape_with(&[(OK, 3.0), (RECENT_OK, 3.0)]);

    daemon.folder.append("app.log", requests(500, 500, 2));
    std::fs::rename(log, daemon.folder.path("app.log.1")).unwrap();
    daemon
        .folder
        .append("app.log", requests(200, 2_000, 4) + "not a request\n");
    daemon.scrape_with(&[
        (r#"tailspan_ingested_events_total{source="app"}"#, 10.0),
        (OK, 7.0),
        (FAILED, 2.0),
        (r#"request_seconds_bucket{le="0.1"}"#, 3.0),
        (r#"request_seconds_bucket{le="1"}"#, 5.0),
        ("request_seconds_count", 9.0),
        (RECENT_OK, 7.0),
        (r#"recent_requests{status="500"}"#, 2.0),
    ]);
}

fn runs(scrape: &Scrape, outcome: &str) -> f64 {
    let is_it = |series: &str| {
        [
            "tailspan_query_runs_total{",
            r#""joined""#,
            &format!("\"{outcome}\""),
        ]
        .iter()
        .all(|part| series.contains(part))
    };
    scrape
        .iter()
        .filter(|(series, _)| is_it(series))
        .map(|(_, count)| count)
        .sum()
}

#[test]
fn a_flood_is_counted_exactly_and_withholds_the_gauge_that_it_leaves_short() {
    const LINES: usize = 20_000;
    let joined = "  - {name: joined, query: 'join({ms = 1}, field=status) | count()', every: \
                  500ms, window: 1h, delay: 0s,
     metrics: [{name: joined, type: gauge}]}";
    let mut daemon = Daemon::run(&format!("memory: 16MiB{QUERIES}{joined}"));
    daemon.folder.append("app.log", requests(200, 1, 1));
    daemon.scrape_with(&[(RECENT_OK, 1.0), ("joined", 1.0)]);

    let mut rng = fastrand::Rng::with_seed(0);
    let line = |_| {
        format!(
            "{{\"status\":500,\"noise\":\"{}\"}}\n",
            (0..900).map(|_| rng.alphanumeric()).collect::<String>()
        )
    };
    let flood: String = (0..LINES).map(line).collect();
    assert!(flood.len() > 16 << 20);
    daemon.folder.append("app.log", flood);
    let counted = daemon.scrape_with(&[
        (FAILED, LINES as f64),
        (OK, 1.0),
        (r#"recent_requests{status="500"}"#, LINES as f64),
    ]);
    assert!(counted["tailspan_evicted_events_total"] > 0.0);

    // By the second run from here the tailer has caught up, so only the eviction can be the cause.
    let later = daemon.scrape_where("more runs", |scrape| {
        runs(scrape, "incomplete") >= runs(&counted, "incomplete") + 2.0
    });
    assert_eq!((later.get("joined"), later[FAILED]), (None, LINES as f64));
}

#[test]
fn sigterm_brings_a_last_run() {
    let mut daemon = Daemon::run(&format!(
        "shutdown: {{linger: 1h}}{}",
        QUERIES.replace("100ms", "1h")
    ));
    daemon.scrape_with(&[("request_seconds_count", 0.0)]);
    daemon.folder.append("app.log", requests(200, 1, 5));
    daemon.terminate();
    daemon.scrape_with(&[(OK, 5.0)]);
    assert_eq!(daemon.exit_status(), Some(0), "{}", daemon.output());
}

#[test]
fn a_busy_port_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let folder = Folder::new();
    let address = taken.local_addr().unwrap().to_string();
    run(&["run", "--config", &configure(&folder, &address, "")], "")
        .assert_fails(1, &[&address, "in use"]);
}

#[test]
fn a_query_can_ask_the_daemon() {
    let mut daemon = Daemon::run("");
    daemon
        .folder
        .append("app.log", requests(200, 10, 2) + &requests(500, 7, 1));
    daemon.scrape_with(&[(r#"tailspan_ingested_events_total{source="app"}"#, 3.0)]);
    let ask = |args: &[&str]| run(&[&["query", "--url", &daemon.api_url], args].concat(), "");
    let query = "#source = app | ms > ?least | groupBy(status, function=sum(ms))";
    assert_eq!(
        ask(&["-o", "csv", "--param", "least=5", query]).output(),
        "status,_sum\n200,20\n500,7\n"
    );
    let reply: serde_json::Value =
        serde_json::from_str(&ask(&["-o", "json", "count()"]).output()).unwrap();
    assert_eq!(reply["events"][0]["_count"], "3");
    ask(&["--start", "whenever", "count()"]).assert_fails(2, &["start"]);
}

#[test]
fn a_server_that_hangs_up_is_status_1() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || drop(listener.accept()));
    run(&["query", "--url", &url, "count()"], "").assert_fails(1, &["cannot query", &url]);
}

#[test]
fn the_demo_needs_no_setup_and_leaves_nothing() {
    let mut demo = Daemon::start(
        Folder::new(),
        &[
            "demo",
            "--metrics-listen",
            "127.0.0.1:0",
            "--api-listen",
            "127.0.0.1:0",
        ],
    );
    demo.scrape_where("a gauge", |scrape| {
        scrape
            .keys()
            .any(|series| series.starts_with("demo_slowest_routes"))
    });
    demo.terminate();
    assert_eq!(demo.exit_status(), Some(0));
    let output = demo.output();
    assert!(
        ["requests", "slow_routes", "groupBy("]
            .iter()
            .all(|text| output.contains(text)),
        "{output}"
    );
    assert_eq!(
        demo.folder.0.path().read_dir().unwrap().count(),
        1,
        "only its output is left"
    );
}

#[test]
fn events_with_stray_times_are_counted_by_kind() {
    let mut daemon = Daemon::run("");
    let at = |time: &str, count| format!("{{\"ts\":\"{time}\"}}\n").repeat(count);
    daemon.folder.append(
        "app.log",
        at("never", 1) + &at("2020-01-01T00:00:00Z", 2) + &at("2099-01-01T00:00:00Z", 3),
    );
    let series = ["untimed", "late", "ahead"]
        .map(|kind| format!(r#"tailspan_stray_events_total{{source="app",kind="{kind}"}}"#));
    daemon.scrape_with(&[(&series[0], 1.0), (&series[1], 2.0), (&series[2], 3.0)]);
}
