//! Which results a missing line makes incomplete, and what LogScale's clients get then.

use serde_json::{Value, json};

use super::Folder;
use super::running::{Daemon, ask, gauge, open};

const POD: &str = "0d5e2c1a-1111-2222-3333-444455556666";
const MINUTE: i64 = 60_000;

fn break_an_archive(folder: &Folder, name: &str) {
    folder.append(name, b"\x1F\x8B\x08 and then nonsense");
}

#[test]
fn a_broken_file_withholds_only_the_gauges_that_could_have_read_it() {
    let sources = "sources:
  - {name: app, paths: [DIR/app.log], tags: {team: red}}
  - {name: pods, paths: [DIR/pods/*/*/*]}
queries:";
    let unaffected = [
        ("by_source", "#source = app", 1.0),
        ("by_tag", "#team = red", 1.0),
        ("by_pod", "#pod = good", 2.0),
    ];
    let affected = [
        ("all", "*"),
        ("its_pod", "#pod = bad"),
        ("any_line", "#kind = claimed"),
        (
            "joined",
            "#source = app | join({#pod = bad}, field=k, mode=left)",
        ),
    ];
    let queries = unaffected
        .iter()
        .map(|&(name, filter, _)| (name, filter))
        .chain(affected);
    let queries: String = queries
        .map(|(name, filter)| gauge(name, &format!("{filter} | count()")))
        .collect();
    let mut daemon = Daemon::with_sources(&[sources, &queries].concat(), |folder| {
        folder.append("app.log", "k=1\n");
        folder.append(&format!("pods/shop_good_{POD}/main/0.log"), "k=1\nk=2\n");
        break_an_archive(folder, &format!("pods/shop_bad_{POD}/main/7.log.gz"));
    });
    let problem = daemon.problem("unreadable_file");
    assert!(
        problem["source"] == "pods" && problem["detail"].as_str().unwrap().contains("7.log.gz"),
        "{problem}"
    );
    let scrape = daemon.scrape_with(&unaffected.map(|(name, _, value)| (name, value)));
    assert!(
        affected.iter().all(|(name, _)| !scrape.contains_key(*name)),
        "{scrape:#?}"
    );

    assert_eq!(
        daemon.query("#source = app | count()")["warnings"],
        json!([])
    );
    let reply = daemon.query("count()");
    let warning = reply["warnings"][0].as_str().unwrap();
    assert!(
        reply["complete"] == false
            && warning.contains("7.log.gz")
            && warning.contains("whole from 2"),
        "{reply}"
    );
    assert!(
        !reply["profile"].to_string().contains("7.log.gz"),
        "a trace names no file"
    );
    logscale(&daemon, "app", "count()", 0, 200);
    logscale(&daemon, "pods", "count()", 0, 422);
}

#[track_caller]
fn logscale(daemon: &Daemon, repository: &str, query: &str, start: i64, status: u16) -> Value {
    let path = format!("/api/v1/repositories/{repository}");
    let body = json!({"queryString": query, "start": start});
    assert_eq!(
        open(daemon, "POST", &format!("{path}/query"), &body).0,
        status,
        "{query}"
    );
    let job = ask(daemon, "POST", &format!("{path}/queryjobs"), body, 200);
    ask(
        daemon,
        "GET",
        &format!("{path}/queryjobs/{}", job["id"].as_str().unwrap()),
        Value::Null,
        status,
    )
}

#[test]
fn logscales_clients_get_no_short_total_and_no_short_slot() {
    const MINUTES: i64 = 40;
    const LINES_A_MINUTE: i64 = 100;
    let start = (jiff::Timestamp::now().as_millisecond() / MINUTE - MINUTES - 1) * MINUTE;
    let mut random = fastrand::Rng::with_seed(0);
    let line = |number: i64| {
        let noise: String = (0..900).map(|_| random.alphanumeric()).collect();
        format!(
            "ts={} noise={noise}\n",
            start + number * MINUTE / LINES_A_MINUTE
        )
    };
    let lines: String = (0..MINUTES * LINES_A_MINUTE).map(line).collect();
    let sources = "memory: 16MiB\nsources: [{name: quiet, paths: [DIR/quiet.log]}, {name: app, \
                   paths: [DIR/app.log]}]";
    let mut daemon = Daemon::with_sources(sources, |folder| drop(folder.append("app.log", lines)));
    let all = (MINUTES * LINES_A_MINUTE) as f64;
    let scrape = daemon.scrape_with(&[(r#"tailspan_ingested_events_total{source="app"}"#, all)]);
    assert!(scrape["tailspan_evicted_events_total"] > 0.0);
    daemon.folder.append("quiet.log", format!("ts={start}\n"));
    daemon.scrape_with(&[(r#"tailspan_ingested_events_total{source="quiet"}"#, 1.0)]);

    let detail = logscale(&daemon, "all", "count()", start, 422)["detail"].take();
    let whole_from = detail
        .as_str()
        .unwrap()
        .split("whole from ")
        .nth(1)
        .unwrap()
        .split(". ")
        .next()
        .unwrap();
    let whole_from = whole_from
        .parse::<jiff::Timestamp>()
        .unwrap()
        .as_millisecond();
    logscale(&daemon, "all", "count()", whole_from - 1, 422);
    logscale(&daemon, "all", "count()", whole_from, 200);
    assert_eq!(
        logscale(&daemon, "quiet", "count()", start, 200)["events"],
        json!([{"_count": "1"}])
    );
    logscale(&daemon, "all", "noise = x", start, 200);

    let slots = logscale(&daemon, "app", "timeChart(span=1m)", start, 200)["events"].take();
    let counts = slots
        .as_array()
        .unwrap()
        .iter()
        .map(|slot| slot["_count"].as_str().unwrap())
        .collect::<Vec<_>>();
    let full = counts.iter().take_while(|&&count| count == "100").count();
    assert!(
        (1..MINUTES as usize).contains(&full) && counts[full..].iter().all(|&count| count == "0"),
        "{counts:?}"
    );
    for spread in [
        "bucket(1m) | max(_count)",
        "bucket(1m, function=window(count(), buckets=3))",
    ] {
        logscale(&daemon, "app", spread, start, 422);
    }

    daemon.edit_config("api: {", "api: {allow_partial: true, ");
    daemon.scrape_with(&[(r#"tailspan_config_reloads_total{outcome="ok"}"#, 1.0)]);
    assert_eq!(
        logscale(&daemon, "all", "count()", start, 200)["complete"],
        false
    );
}
