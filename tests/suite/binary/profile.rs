//! `tailspan explain` and `tailspan profile`, on files and on a daemon.

use serde_json::{Value, json};

use super::running::Daemon;
use super::{Folder, run};

const JOIN: &str = "join({ n < 3 }, field=user) | groupBy(user) | sort(_count)";

fn lines(count: usize) -> String {
    (0..count)
        .map(|n| {
            format!(
                "{{\"n\":{n},\"user\":\"u{}\",\"msg\":\"order {n} paid\"}}\n",
                n % 10
            )
        })
        .collect()
}

fn json(args: &[&str], input: &str) -> Value {
    serde_json::from_str(&run(&[args, &["--output", "json"]].concat(), input).output()).unwrap()
}

#[test]
fn following_a_hint_removes_it_and_changes_the_plan() {
    let folder = Folder::new();
    let input = lines(100_000);
    for (query, kind, key, before, after) in [
        ("n > 99990", "add_index", "plan", "scan", "leaf"),
        (
            "msg = \"*r 777*\"",
            "add_trigram_index",
            "plan",
            "scan",
            "leaf",
        ),
        (
            "user = u1 | sort(n)",
            "composite_index",
            "order",
            "sort",
            "composite_exact",
        ),
    ] {
        let plan = json(&["explain", query], &input);
        assert_eq!(
            (&plan["hints"][0]["type"], &plan[key], &plan["table_rows"]),
            (&json!(kind), &json!(before), &json!(100_000))
        );
        let config = folder.append(
            kind,
            format!(
                "sources: [{{name: a, paths: [a]}}]\n{}",
                plan["hints"][0]["config"].as_str().unwrap()
            ),
        );
        let plan = json(&["explain", query, "--config", &config], &input);
        assert_eq!(
            (&plan["hints"], &plan[key]),
            (&json!([]), &json!(after)),
            "{query}"
        );
    }
}

#[test]
fn slices_add_up_to_the_steps_even_from_a_pipe() {
    let slices = json(
        &["profile", JOIN, "--view", "slices", "--threads", "3"],
        &lines(1_000),
    );
    let rows = |step_type: &str, stream: &str| -> Vec<u64> {
        let lines = slices["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|row| row["step_type"] == step_type && row["stream"] == stream);
        lines
            .map(|row| row["rows"].as_str().unwrap().parse().unwrap())
            .collect()
    };
    for (step_type, stream, total) in [
        ("scan", "0", 1_000),
        ("hash", "0", 3),
        ("hash join", "1", 1_000),
        ("aggregate", "1", 300),
    ] {
        assert_eq!(
            (
                rows(step_type, stream).len(),
                rows(step_type, stream).iter().sum::<u64>()
            ),
            (3, total),
            "{step_type}"
        );
    }
    assert_eq!(rows("sort", "1"), [3]);
}

#[test]
fn the_views_also_work_on_a_daemon() {
    let mut daemon = Daemon::run("indexes: [{fields: [n]}]");
    daemon.folder.append("app.log", lines(20_000));
    daemon.scrape_with(&[(r#"tailspan_ingested_events_total{source="app"}"#, 20_000.0)]);
    let url = daemon.api_url.clone();

    let plan = json(&["explain", "n < 3", "--url", &url], "");
    assert_eq!(
        plan["source"],
        json!([{"field": "n", "op": "lt", "index": "sorted", "role": "seed", "estimated_rows": 3}])
    );
    let waterfall = run(&["profile", JOIN, "--url", &url], "").output();
    assert!(
        ["join subquery at stepID=2", "6,000", "bottleneck"]
            .iter()
            .all(|text| waterfall.contains(text)),
        "{waterfall}"
    );
    let both = json(&["profile", JOIN, "--url", &url, "--view", "compare"], "");
    assert_eq!(both["same_result"], true);
    assert!(
        both["index"]["stages"]["intersect"].as_u64() > Some(0)
            && both["scan"]["stages"]["decompress"].as_u64() > Some(0)
    );
}

#[test]
fn lookups_stay_inside_their_folder() {
    let folder = Folder::new();
    let outside = Folder::new();
    std::os::unix::fs::symlink(
        outside.append("secret.csv", "k\nprivate\n"),
        folder.path("link.csv"),
    )
    .unwrap();
    folder.append("teams.csv", "User,team\nu1,red\n");
    let fails = |query: &str, cause| {
        run(&["query", "--lookups", &folder.path(""), query], "").assert_fails(2, &[cause])
    };
    fails("readFile(\"../secret.csv\")", "inside the `lookups` folder");
    fails(
        &format!("readFile(\"{}\")", outside.path("secret.csv")),
        "inside the `lookups` folder",
    );
    fails("readFile(link.csv)", "outside the `lookups` folder");
    fails("match(teams.csv, field=user)", "it has `User`, `team`");
    let checked = run(&["check", "--query", "match(absent.csv, field=k)"], "");
    assert!(checked.stderr.contains("warning") && checked.output() == "ok\n");
}

#[test]
fn a_schedule_refuses_what_only_an_ad_hoc_query_may_do() {
    for (query, cause) in [
        ("count() | explain:asTable()", "cannot be scheduled"),
        ("setTimeInterval(1h) | count()", "cannot be scheduled"),
        ("join({ * }, field=k) | count()", "add a `window`"),
        ("match(absent.csv, field=k)", "`lookups`"),
    ] {
        let folder = Folder::new();
        let config = folder.append(
            "c.yaml",
            format!("sources: [{{name: a, paths: [a]}}]\nqueries: [{{name: q, query: '{query}'}}]"),
        );
        run(&["check", "--config", &config], "").assert_fails(2, &[cause]);
    }
}
