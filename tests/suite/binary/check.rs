//! `tailspan check`.

use super::{Finished, Folder, run};

fn check_config(queries: &str) -> Finished {
    let folder = Folder::new();
    let config = format!(
        "sources: [{{name: app, paths: [{:?}]}}]\n{queries}",
        folder.path("absent.log")
    );
    run(
        &["check", "--config", &folder.append("tailspan.yaml", config)],
        "",
    )
}

#[test]
fn checks_a_query() {
    assert_eq!(
        run(&["check", "--query", "status >= 500 | top(path)"], "").output(),
        "ok\n"
    );
    run(&["check", "--query", "a = 1\n| sort(limt=5)"], "")
        .assert_fails(2, &["line 2, column 8", "`limit`"]);
    run(&["check", "--query", "ipLocation(ip)"], "").assert_fails(2, &["ipLocation", "databases"]);
    run(&["check"], "").assert_fails(2, &["--query"]);
}

#[test]
fn checks_a_configuration_and_its_queries() {
    let counting = |query| {
        format!(
            "queries: [{{name: q, query: {query:?}, metrics: [{{name: n_total, type: counter}}]}}]"
        )
    };
    assert_eq!(check_config(&counting("count()")).output(), "ok\n");
    check_config(&counting("count(")).assert_fails(2, &["column"]);
    check_config(&counting("top(path)")).assert_fails(2, &["window"]);
    check_config("memroy: 64MiB").assert_fails(2, &["line 2", "memory"]);
    let absent = Folder::new().path("absent.yaml");
    run(&["check", "--config", &absent], "").assert_fails(2, &[&absent]);
}
