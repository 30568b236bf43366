//! Each problem is named, and clears when its cause does.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use super::running::{Daemon, counter, gauge};

const APP: &str = "sources: [{name: app, paths: [DIR/*.log]}]\nqueries:";

fn with_lines(queries: &[String], lines: String) -> Daemon {
    Daemon::with_sources(&[APP, &queries.concat()].concat(), |folder| {
        drop(folder.append("app.log", lines))
    })
}

fn detail(problem: &Value) -> &str {
    problem["detail"].as_str().unwrap()
}

fn series(kind: &str, query: &str) -> String {
    format!("tailspan_problems{{kind=\"{kind}\",query=\"{query}\"}}")
}

#[test]
fn a_misspelt_field_is_named_and_a_rare_one_is_not() {
    let queries = [
        counter("filter", "levle = error | count()", ""),
        counter("label", "*", "labels: {s: servce}"),
        gauge("window", "groupBy(Service) | count()"),
        counter("source", "#source = ap | count()", ""),
        counter("rare", "panic = * | count()", ""),
        counter("either", "level = error or Level = error | count()", ""),
    ];
    let mut daemon = with_lines(&queries, "level=error service=a\n".repeat(100));
    let named = [
        ("unknown_field", "filter"),
        ("unknown_field", "label"),
        ("unknown_field", "window"),
        ("no_source", "source"),
    ];
    let named = named.map(|(kind, query)| series(kind, query));
    daemon.scrape_with(&named.each_ref().map(|series| (&**series, 1.0)));
    let problems = daemon.problems();
    assert_eq!(problems.len(), named.len(), "{problems:#?}");
    let of_filter = problems
        .iter()
        .find(|problem| problem["query"] == "filter")
        .unwrap();
    assert!(
        detail(of_filter).contains("`levle`")
            && detail(of_filter).contains("`level`")
            && of_filter["since"].is_i64()
    );
    assert!(
        daemon.query("levle != error | count()")["warnings"][0]
            .as_str()
            .unwrap()
            .contains("`level`")
    );

    daemon.edit_config("levle", "level");
    daemon.scrape_where("the end of it", |scrape| !scrape.contains_key(&named[0]));
    let log = daemon.output();
    assert!(
        log.matches("`levle`").count() == 1 && !log.contains("`level`"),
        "{log}"
    );
}

#[test]
fn a_change_of_the_format_is_named_until_it_is_undone() {
    let queries = [
        counter("field", "level = error | count()", ""),
        counter("regex", "/took (?<n>[0-9]+)ms/ | count()", ""),
        counter("value", "*", "value: ms"),
        counter("calm", "/failed/ | count()", ""),
    ];
    let old = "level=error ms=5 msg=\"failed, took 5ms\"\n".repeat(200);
    let mut daemon = with_lines(&queries, old.clone());
    let changed = |daemon: &mut Daemon| {
        let problems = daemon
            .problems()
            .into_iter()
            .filter(|problem| problem["kind"] == "format_changed");
        let mut queries = problems
            .map(|problem| problem["query"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>();
        queries.sort();
        queries
    };
    daemon.scrape_with(&[("field_total", 200.0)]);
    daemon.folder.append(
        "app.log",
        "severity=info seconds=1 msg=\"took 1 s\"\n".repeat(300),
    );
    daemon.eventually("three changes", |daemon| {
        (changed(daemon) == ["field", "regex", "value"]).then_some(())
    });
    assert!(
        daemon.query("level = error")["warnings"]
            .to_string()
            .contains("no longer")
    );
    daemon.folder.append("app.log", old);
    daemon.wait_for_no_problem("format_changed");
}

#[test]
fn values_that_are_no_numbers_are_named_but_placeholders_are_not() {
    let queries = [
        counter("value", "*", "value: size"),
        counter("sum", "sum(size)", "value: _sum"),
        counter("dash", "*", "value: upstream"),
    ];
    let mut daemon = with_lines(&queries, "size=12kB upstream=-\n".repeat(50));
    let of_sum = r#"tailspan_problems{kind="not_a_number",query="sum",source="app"}"#;
    daemon.scrape_with(&[(&series("not_a_number", "value"), 1.0), (of_sum, 1.0)]);
    let problems = daemon.problems();
    assert!(
        problems.len() == 2
            && problems
                .iter()
                .all(|problem| !detail(problem).contains("12kB")),
        "{problems:#?}"
    );
    daemon.folder.append("app.log", "size=12 upstream=-\n");
    daemon.wait_for_no_problem("not_a_number");
}

#[test]
fn a_full_series_cap_is_named_until_the_cap_has_room() {
    let queries = [counter(
        "r",
        "*",
        "labels: {k: k}, max_series: 1, expire_after: 1h",
    )];
    let mut daemon = with_lines(&queries, "k=a\nk=b\n".to_owned());
    assert!(detail(&daemon.problem("series_capped")).contains("`r_total`"));
    daemon.edit_config("1h", "1ms");
    daemon.wait_for_no_problem("series_capped");
}

#[test]
fn files_that_are_not_there_or_cannot_be_read_are_named() {
    let mut daemon = Daemon::with_sources(
        &[APP, &counter("n", "level = error | count()", "")].concat(),
        |_| {},
    );
    assert!(detail(&daemon.problem("no_files")).contains("*.log"));

    let link = daemon.folder.path("link.log");
    symlink(daemon.folder.path("target"), &link).unwrap();
    assert!(detail(&daemon.problem("dangling_link")).contains("target"));
    daemon.wait_for_no_problem("no_files");

    // Unlike a permission, a link to itself stops the root user too.
    symlink(daemon.folder.path("target"), daemon.folder.path("target")).unwrap();
    assert!(detail(&daemon.problem("unreadable_file")).contains("link.log"));
    assert_eq!(daemon.query("count()")["complete"], false);

    fs::remove_file(daemon.folder.path("target")).unwrap();
    daemon.folder.append("target", "");
    daemon.eventually("no problem with an empty log", |daemon| {
        daemon.problems().is_empty().then_some(())
    });
    assert_eq!(daemon.query("count()")["complete"], true);
}

#[test]
fn a_refused_reload_and_a_key_that_needs_a_restart_are_named() {
    let mut daemon = with_lines(&[counter("n", "count()", "")], String::new());
    daemon.edit_config("count()", "cuont()");
    assert!(detail(&daemon.problem("config_refused")).contains("cuont"));
    daemon.edit_config("cuont()", "count()");
    daemon.wait_for_no_problem("config_refused");

    daemon.edit_config("queries:", "memory: 99MiB\nqueries:");
    assert!(detail(&daemon.problem("restart_needed")).contains("`memory`"));
    daemon.edit_config("memory: 99MiB\n", "");
    daemon.wait_for_no_problem("restart_needed");
}

#[test]
fn a_time_format_that_fits_no_line_is_named_until_it_is_corrected() {
    let config =
        "sources: [{name: app, paths: [DIR/*.log], timestamp: {format: 'yyyy-MM-dd hh:mm'}}]";
    let mut daemon = Daemon::with_sources(config, |folder| {
        drop(folder.append("a.log", "2024-03-05 15:00 a\n".repeat(60)))
    });
    assert_eq!(daemon.problem("no_timestamp")["source"], "app");
    daemon.edit_config("hh:mm", "HH:mm");
    daemon.wait_for_no_problem("no_timestamp");
}

#[test]
fn the_runbook_has_every_kind() {
    let code = include_str!("../../../src/schedule/problems.rs");
    let runbook = include_str!("../../../docs/runbook.md");
    let kinds = code
        .lines()
        .filter_map(|line| line.split_once(" => \"")?.1.strip_suffix("\","))
        .collect::<Vec<_>>();
    assert!(kinds.len() > 20);
    for kind in kinds.iter() {
        assert!(runbook.contains(&format!("| `{kind}` |")), "{kind}");
    }
}
