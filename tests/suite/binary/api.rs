//! The API of a real daemon: LogScale's, as Grafana's data source calls it, and the reports behind
//! the web page.

use std::io::BufRead;

use serde_json::{Value, json};

use super::Folder;
use super::running::{Daemon, ask, config_text, open};

/// The start of a minute.
const T0: usize = 1_700_000_040_000;

fn lines(numbers: std::ops::Range<usize>) -> String {
    numbers
        .map(|n| format!("{}\n", json!({"ts": T0 + n * 1000, "n": n, "odd": n % 2})))
        .collect()
}

/// The source `app` has this many events, a second apart, and `other` has three.
fn daemon(events: usize, more_config: &str) -> Daemon {
    let folder = Folder::new();
    folder.append("app.log", lines(0..events));
    let other = format!(
        "sources: [{{name: other, paths: [{:?}]}}, ",
        folder.append("other.log", lines(0..3))
    );
    let text = config_text(&folder, "127.0.0.1:0", more_config).replace("sources: [", &other);
    let config = folder.append("tailspan.yaml", text);
    let mut daemon = Daemon::start(folder, &["run", "--config", &config]);
    daemon.scrape_with(&[("tailspan_store_events", events as f64 + 3.0)]);
    daemon
}

#[track_caller]
fn get(daemon: &Daemon, path: &str) -> Value {
    ask(daemon, "GET", path, Value::Null, 200)
}

/// The job's path.
fn job(daemon: &Daemon, repository: &str, body: Value) -> String {
    let path = format!("/api/v1/repositories/{repository}/queryjobs");
    format!(
        "{path}/{}",
        ask(daemon, "POST", &path, body, 200)["id"]
            .as_str()
            .unwrap()
    )
}

fn column(rows: &Value, field: &str) -> Vec<Value> {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| row[field].clone())
        .collect()
}

#[test]
fn grafana_lists_repositories_and_runs_polls_and_deletes_a_job() {
    let daemon = daemon(300, "");
    let domains = ask(
        &daemon,
        "POST",
        "/graphql",
        json!({"query": "{searchDomains{name}}"}),
        200,
    );
    assert_eq!(
        domains,
        json!({"data": {"searchDomains": [{"name": "all"}, {"name": "app"}, {"name": "other"}]}})
    );

    let start = T0.to_string();
    let end = (T0 + 120_000).to_string();
    let body = json!({"queryString": "groupBy(odd, function=bucket(1m))", "start": start, "end": end, "isLive": false});
    let path = job(&daemon, "app", body);
    let reply = get(&daemon, &path);
    assert_eq!(
        column(&reply["events"], "_bucket"),
        [T0, T0, T0 + 60_000, T0 + 60_000].map(|time| time.to_string())
    );
    assert_eq!(column(&reply["events"], "_count"), ["30"; 4]);
    let meta = &reply["metaData"];
    assert_eq!(
        (&reply["done"], &meta["isAggregate"], &meta["queryStart"]),
        (&json!(true), &json!(true), &json!(T0))
    );
    assert_eq!(meta["fieldOrder"], json!(["odd", "_bucket", "_count"]));
    for key in [
        "eventCount",
        "processedEvents",
        "processedBytes",
        "queryEnd",
        "timeMillis",
        "totalWork",
        "workDone",
    ] {
        assert!(meta[key].is_u64(), "{key}");
    }
    ask(&daemon, "DELETE", &path, Value::Null, 204);
    ask(&daemon, "GET", &path, Value::Null, 404);

    let events = |repository, body| get(&daemon, &job(&daemon, repository, body))["events"].clone();
    let sorted = events(
        "app",
        json!({"queryString": "bucket(1m) | sort(_bucket, order=desc, limit=2)"}),
    );
    assert_eq!(
        column(&sorted, "_bucket"),
        [T0 + 240_000, T0 + 180_000].map(|time| time.to_string())
    );
    for query in ["", "n = * | // all"] {
        let newest = column(
            &events("app", json!({ "queryString": query })),
            "@timestamp",
        );
        assert_eq!((newest.len(), &newest[0]), (200, &json!(T0 + 100_000)));
    }
    let joined = json!({"queryString": "join({n = 299 | n := 1}, field=n) | count()"});
    assert_eq!(
        ["all", "other"].map(|name| events(name, joined.clone())[0]["_count"].clone()),
        ["2", "0"]
    );
    let daily = events(
        "other",
        json!({"queryString": "bucket(1d)", "timeZoneOffsetMinutes": 120}),
    );
    assert_eq!(column(&daily, "_bucket"), ["1699999200000"]);
}

#[test]
fn only_a_live_job_sees_later_events() {
    let mut daemon = daemon(5, "");
    let jobs = [false, true].map(|is_live| {
        job(
            &daemon,
            "app",
            json!({"queryString": "count()", "isLive": is_live}),
        )
    });
    daemon.folder.append("app.log", lines(5..7));
    daemon.scrape_with(&[("tailspan_store_events", 10.0)]);
    assert_eq!(
        jobs.map(|path| get(&daemon, &path)["events"][0]["_count"].clone()),
        ["5", "7"]
    );
}

#[test]
fn a_live_tail_sends_each_new_match_once() {
    let daemon = daemon(5, "");
    let path = "/api/v1/repositories/app/query";
    let (status, reply) = open(
        &daemon,
        "POST",
        path,
        &json!({"queryString": "odd = 1", "isLive": true}),
    );
    let mut events = reply
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    for first in [10, 20, 30] {
        daemon.folder.append("other.log", lines(0..2));
        daemon.folder.append("app.log", lines(first..first + 2));
        let event = events.next().unwrap();
        let line = lines(first + 1..first + 2);
        assert_eq!(
            (status, event["@rawstring"].as_str()),
            (200, Some(line.trim_end()))
        );
        assert_eq!(event["@timestamp"], T0 + (first + 1) * 1000);
    }
    let refusal = ask(
        &daemon,
        "POST",
        path,
        json!({"queryString": "count()", "isLive": true}),
        400,
    );
    assert!(refusal["detail"].as_str().unwrap().contains("query job"));
}

#[test]
fn a_stream_is_not_cut_at_the_memory_that_a_reply_may_take() {
    const EVENTS: usize = 12_000;
    let daemon = daemon(EVENTS, "memory: 32MiB");
    let whole = ask(
        &daemon,
        "POST",
        "/api/v1/query",
        json!({"query": "*", "limit": 2 * EVENTS}),
        200,
    );
    assert_eq!(whole["complete"], false);
    let (_, reply) = open(
        &daemon,
        "POST",
        "/api/v1/dataspaces/app/query",
        &json!({"queryString": "*"}),
    );
    let numbers = reply
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap()["n"].clone());
    assert!(numbers.eq((0..EVENTS).map(|n| json!(n.to_string()))));
}

#[test]
fn reports_show_the_queries_their_runs_and_the_events_held() {
    let mut daemon = daemon(
        4,
        "queries: [{name: odd, query: odd = 1, every: 500ms, metrics: [{name: odd_total, type: \
         counter}]}]",
    );
    let run = daemon.eventually("a run", |daemon| {
        let id = get(daemon, "/api/v1/queries")["queries"][0]["runs"]
            .as_array()?
            .last()?["id"]
            .clone();
        Some(get(daemon, &format!("/api/v1/runs/{id}")))
    });
    assert_eq!(run["profile"]["name"], "odd");
    assert!(column(&run["views"]["timeline"], "text").contains(&json!("odd = \"1\"")));
    ask(&daemon, "GET", "/api/v1/runs/1", Value::Null, 404);

    let sources = get(&daemon, "/api/v1/sources");
    let held = json!([{"path": daemon.folder.path("app.log"), "events": 4, "oldest": T0, "newest": T0 + 3000}]);
    assert_eq!(
        (&sources["sources"][1]["held"], &sources["store"]["events"]),
        (&held, &json!(7))
    );
    assert!(
        get(&daemon, "/api/v1/fields")["fields"]
            .as_array()
            .unwrap()
            .contains(&json!("odd"))
    );

    let body = json!({"query": "timeChart(odd, function=max(n))", "views": true});
    let chart = json!({"series": ["odd"], "values": ["_max"]});
    assert_eq!(
        ask(&daemon, "POST", "/api/v1/query", body, 200)["views"]["layout"]["chart"],
        chart
    );
    let runs = get(&daemon, "/api/v1/runs")["runs"]
        .as_array()
        .unwrap()
        .clone();
    let ad_hoc: Vec<_> = runs
        .iter()
        .filter(|run| run["name"].is_null())
        .map(|run| &run["profile"]["query"])
        .collect();
    assert_eq!(ad_hoc, ["timeChart(odd, function=max(n))"]);

    let fault = ask(
        &daemon,
        "POST",
        "/api/v1/check",
        json!({"query": "é | cuont()"}),
        400,
    )["fault"]
        .clone();
    assert_eq!(
        fault,
        json!({"message": "unknown function `cuont`", "help": "did you mean `count`?", "start": 5, "end": 10})
    );
}

#[test]
fn the_added_tail_warns_only_when_it_cuts() {
    for indexes in ["", "indexes: [{fields: [n]}]"] {
        let daemon = daemon(20_000, indexes);
        let warnings = |query| {
            get(
                &daemon,
                &job(&daemon, "app", json!({ "queryString": query })),
            )["warnings"]
                .clone()
        };
        assert_eq!(["n < 200", "tail(5)"].map(warnings), [json!([]), json!([])]);
        for cut in ["n < 201", ""].map(warnings) {
            assert_eq!(
                cut,
                json!([
                    "only the newest 200 matches are given: end the query with `tail(1000)` for \
                     more"
                ])
            );
        }
    }
}
