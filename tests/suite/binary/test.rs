//! `tailspan test`.

use std::fs;
use std::path::Path;

use super::{Finished, Folder, run};

const CONFIG: &str = r#"
sources: [{name: app, paths: [/var/log/app.log]}]
queries:
  - name: lines
    query: n = *
    metrics:
      - {name: lines_total, type: counter, labels: {k: k}, expire_after: 1h}
      - {name: size, type: histogram, value: n, buckets: [1, 10]}
  - name: recent
    query: n > 0 | groupBy(k) | sort(_count)
    window: 1m
    metrics: [{name: recent, type: gauge, labels: {k: k}}]
"#;
const INPUT: &str = r#"input: [{at: 3s, lines: "k=a n=0.1\nk=a n=0.2\nk=b n=5\nk=b n=0"}]"#;

fn test_in(folder: &Folder, config: &str, test: &str) -> Finished {
    folder.append("c.yaml", config);
    run(
        &[
            "test",
            &folder.append(
                "t.yaml",
                format!("config: c.yaml\ntests:\n  - {{name: t, {test}}}\n"),
            ),
        ],
        "",
    )
}

fn test(config: &str, test: &str) -> Finished {
    test_in(&Folder::new(), config, test)
}

fn expecting(expectation: &str) -> Finished {
    test(
        CONFIG,
        &format!("{INPUT}, expect: [{{at: 17s, {expectation}}}]"),
    )
}

impl Finished {
    #[track_caller]
    fn assert_passes(self) {
        assert!(self.output().ends_with("\n1 passed, 0 failed\n"));
    }

    #[track_caller]
    fn assert_reports(&self, mentions: &[&str]) {
        assert_eq!(self.status, Some(1), "{self:?}");
        for text in mentions.iter() {
            assert!(self.stdout.contains(text), "no {text:?} in {}", self.stdout);
        }
    }
}

#[test]
fn every_example_has_tests_that_pass() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/examples");
    let configs = fs::read_dir(&examples)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let configs: Vec<_> = configs.filter(|name| name.ends_with(".yaml")).collect();
    assert!(!configs.is_empty());
    for name in configs {
        let tests = examples.join("tests").join(&name);
        assert!(
            run(&["test", tests.to_str().unwrap()], "")
                .output()
                .ends_with(" 0 failed\n")
        );
        assert!(
            fs::read_to_string(tests)
                .unwrap()
                .contains(&format!("config: ../{name}"))
        );
    }
}

#[test]
fn the_manual_shows_what_happens() {
    let blocks: Vec<_> = include_str!("../../../docs/testing.md")
        .split("```")
        .skip(1)
        .step_by(2)
        .collect();
    let [config, tests, console] = [0, 1, 2].map(|block| blocks[block].split_once('\n').unwrap().1);
    let folder = Folder::new();
    folder.append("tailspan.yaml", config);
    let as_windows_saves_it = format!("\u{feff}{}", tests.replace('\n', "\r\n"));
    run(
        &["test", &folder.append("windows.yaml", as_windows_saves_it)],
        "",
    )
    .assert_passes();
    let failed = run(
        &[
            "test",
            &folder.append("errors.test.yaml", tests.replace("_count: 2", "_count: 3")),
        ],
        "",
    );
    assert_eq!(
        failed.stdout.replace(&folder.path(""), ""),
        console.split_once('\n').unwrap().1
    );
}

#[test]
fn compares_series() {
    expecting(r#"series: {'recent{ k="b", }': 1, 'recent{k="a"}': 2, size_sum: 5.3}"#)
        .assert_passes();
    expecting(r#"series: {'size_bucket{le="1.0"}': 3, 'size_bucket{le="+Inf"}': 4}"#)
        .assert_passes();
    expecting(r#"series: {'tailspan_query_runs_total{query="recent",outcome="ok"}': 3}"#)
        .assert_passes();
    expecting(r#"absent: ['recent{k="c"}', 'recent{k=""}']"#).assert_passes();
    let wrong = [
        r#"- recent{k="a"}: 3"#,
        r#"+ recent{k="a"}: 2"#,
        r#"+ recent{k="b"}: 1"#,
        "t.yaml:3: at 17s",
    ];
    expecting(r#"series: {'recent{k="a"}': 3}"#).assert_reports(&wrong);
    expecting(r#"series: {'recent{k="a"}': 2}"#).assert_reports(&wrong[2..]);
    expecting("absent: [recent]").assert_reports(&wrong[1..]);
    expecting("series: {size_sum: 5.3000001}").assert_reports(&["+ size_sum: 5.3\n"]);
}

#[test]
fn compares_rows_steps_and_outcomes() {
    expecting("query: recent, rows: [{k: b}, {k: a}], steps: {groupBy: {in: 3, out: 2}}")
        .assert_passes();
    expecting("query: lines, rows: [{n: 0.1}, {n: 0.2}, {n: 5}, {n: 0}], ordered: true")
        .assert_passes();
    expecting("query: recent, rows: [{k: b}, {k: a}], ordered: true")
        .assert_reports(&["the rows differ"]);
    expecting("query: recent, rows: []").assert_reports(&[r#"+ {_count: "2", k: "a"}"#]);
    expecting("query: recent, rows: [{key: a}]").assert_reports(&[r#"- {key: "a"}"#, r#"k: "a"}"#]);
    expecting("query: recent, steps: {n>0: {out: 4}}")
        .assert_reports(&["3 out, not 4", "groupBy(k)"]);
    expecting("query: recent, steps: {top: {out: 4}}").assert_reports(&["no step is `top`"]);
    expecting("query: recent, outcome: incomplete").assert_reports(&["`ok`, not `incomplete`"]);
    test(CONFIG, "expect: [{at: 14s, query: lines, rows: []}]")
        .assert_reports(&["has not run yet"]);
}

#[test]
fn series_expire_on_the_simulated_clock() {
    let kept = r#"{at: 1h14s, series: {'lines_total{k="a"}': 2, 'lines_total{k="b"}': 2}}"#;
    test(
        CONFIG,
        &format!("{INPUT}, expect: [{{at: 1h15s, absent: [lines_total]}}, {kept}]"),
    )
    .assert_passes();
}

#[test]
fn a_failed_run_does_not_pass_for_an_absent_series() {
    let config = CONFIG.replace("gauge, labels: {k: k}", "gauge");
    let expecting = |more| {
        test(
            &config,
            &format!("{INPUT}, expect: [{{at: 17s, absent: [recent]{more}}}]"),
        )
    };
    expecting("").assert_reports(&["query `recent` failed", "same labels"]);
    expecting(", query: recent, outcome: error").assert_passes();
}

#[test]
fn a_window_that_outgrows_memory_is_incomplete() {
    let config = "{memory: 16MiB, sources: [{name: a, paths: [/a]}], queries: [{name: q, window: \
                  1m, query: 'join({*}, field=id) | count()', metrics: [{name: n, type: gauge}]}]}";
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(1);
    let mut word = || {
        std::iter::repeat_with(|| random.alphanumeric())
            .take(1000)
            .collect::<String>()
    };
    folder.append(
        "big.log",
        (0..3500)
            .map(|_| format!("id={}\n", word()))
            .collect::<String>(),
    );
    test_in(
        &folder,
        config,
        "input: [{file: big.log}], expect: [{at: 17s, outcome: incomplete, absent: [n]}]",
    )
    .assert_passes();
}

#[test]
fn reads_lines_as_their_source_says() {
    let config = "
sources:
  - {name: trace, paths: [/a], multiline: {start: '^\\S', timeout: 10s}}
  - {name: table, paths: [/b], format: csv, encoding: latin1}
queries: [{name: q, query: '*'}]";
    let folder = Folder::new();
    folder.append("table.csv", b"city\r\nTroms\xf8");
    let test = r##"input: [
        {source: trace, at: 8s, lines: first, path: /var/log/pods/shop_cart_1/app/0.log},
        {source: trace, at: 14s, lines: " second", path: /var/log/pods/shop_cart_1/app/0.log},
        {source: table, file: table.csv, repeat: 2},
        {source: table, lines: "city\nBodø"}],
      expect: [
        {at: 15s, rows: [{city: Tromsø}, {city: Tromsø}, {city: Bodø}]},
        {at: 30s, rows: [{"@rawstring": "first\n second", "#pod": cart}]}]"##;
    test_in(&folder, config, test).assert_passes();
}

#[test]
fn takes_variables_and_lookups_from_the_test_file_and_leaves_no_state() {
    let folder = Folder::new();
    folder.append("teams.csv", "k,team\na,red\n");
    let config = "{state_dir: '${STATE}', lookups: /absent, sources: [{name: a, paths: [/a]}], \
                  queries: [{name: q, query: 'match(teams.csv, field=k)'}]}";
    folder.append("c.yaml", config);
    let tests = format!(
        "{{config: c.yaml, lookups: ., env: {{STATE: {:?}}}, tests: [
           {{name: right, {INPUT}, expect: [{{at: 15s, rows: [{{team: red}}, {{team: red}}]}}]}},
           {{name: wrong, {INPUT}, expect: [{{at: 15s, rows: []}}]}}]}}",
        folder.path("state")
    );
    let tests = folder.append("t.yaml", tests);
    run(&["test", &tests], "").assert_reports(&["1 passed, 1 failed"]);
    run(&["test", &tests, "--run", "righ"], "").assert_passes();
    run(&["test", &tests, "--run", "neither"], "").assert_fails(2, &["--run"]);
    assert!(!Path::new(&folder.path("state")).exists());
}

#[test]
fn a_failure_points_to_stray_times_and_cannot_steer_the_terminal() {
    let input = r#"input: [{lines: '{"ts":"2027-01-02T10:00:00Z","n":1,"k":"\u001b[2J"}'}]"#;
    let failed = test(
        CONFIG,
        &format!("{input}, expect: [{{at: 17s, absent: [lines_total]}}]"),
    );
    failed.assert_reports(&["[2J", "starts at 2000-01-01T00:00:00Z"]);
    assert!(!failed.stdout.contains('\u{1b}'));
}

#[test]
fn refuses_a_test_that_could_not_fail_or_cannot_be_run() {
    for (expectation, mention) in [
        ("serie: {}", "did you mean `series`?"),
        ("series: {}", "nothing is expected"),
        ("query: recent", "nothing is expected"),
        ("query: recent, steps: {sort: {}}", "nothing is expected"),
        ("rows: []", "`query`"),
        ("query: recnt, rows: []", "did you mean `recent`?"),
        ("absent: [line_total]", "did you mean `lines_total`?"),
        ("absent: [size]", "`_bucket`"),
        (r#"absent: ['recent{service="a"}']"#, "unknown label"),
        (r#"absent: ['size_bucket{le="500"}']"#, "unknown bucket"),
        ("absent: ['recent{k=a}']", "expected a series"),
        ("series: {size_sum: many}", "expected a number"),
        (
            "series: {size_sum: 1}, absent: [size_sum]",
            "`series` expects this",
        ),
    ] {
        expecting(expectation).assert_fails(2, &["line 3", mention]);
    }
    for (input, mention) in [
        ("at: 1s", "either `lines` or `file`"),
        ("file: absent.log", "cannot read"),
        ("lines: a, source: ap", "did you mean `app`?"),
        ("lines: a, at: soon", "5m17s"),
        ("lines: a, at: 1999-01-01T00:00:00Z", "before"),
        ("lines: a, every: 1s", "`repeat`"),
        ("lines: a, late_by: 1s", "{{time}}"),
        ("lines: a, repeat: 100001", "100000"),
        ("lines: a, repeat: 100000, every: 9y", "9999"),
        (
            &format!("lines: {}, repeat: 100000", "a".repeat(1000)),
            "16 MiB",
        ),
    ] {
        test(
            CONFIG,
            &format!("input: [{{{input}}}], expect: [{{at: 0s, absent: [recent]}}]"),
        )
        .assert_fails(2, &[mention]);
    }
    test(CONFIG, INPUT).assert_fails(2, &["expects nothing"]);
    test(CONFIG, "expect: [{at: 1y, absent: [recent]}]").assert_fails(2, &["200000"]);
    test(
        &CONFIG.replace("sort(", "srot("),
        "expect: [{at: 0s, absent: [recent]}]",
    )
    .assert_fails(2, &["c.yaml", "srot"]);
    run(&["test", &Folder::new().append("empty.yaml", "")], "")
        .assert_fails(2, &["`config` and `tests`"]);
}

#[test]
fn a_gauge_expires_between_runs_that_are_far_apart() {
    let config = "{sources: [{name: app, paths: [/a]}], queries: [{name: q, query: count(), \
                  every: 1h, window: 1h, delay: 0s, metrics: [{name: lines, type: gauge, \
                  expire_after: 1m}]}]}";
    let expect =
        "[{at: 59s, series: {lines: 0}}, {at: 60s, absent: [lines]}, {at: 1h, series: {lines: 1}}]";
    test(
        config,
        &format!("input: [{{at: 1s, lines: x}}], expect: {expect}"),
    )
    .assert_passes();
}

#[test]
fn the_log_names_a_field_that_a_metric_reads_and_the_rows_lack() {
    let said = |config: &str| {
        test(
            config,
            &format!("{INPUT}, expect: [{{at: 1m, absent: ['recent{{k=\"z\"}}']}}]"),
        )
        .stderr
    };
    assert_eq!(said(CONFIG), "");
    let log = said(
        &CONFIG
            .replace("value: n,", "value: bytes,")
            .replace("{k: k}, expire", "{k: kind}, expire"),
    );
    for warning in [
        "lack `bytes`, which metric `size`",
        "lack `kind`, which metric `lines_total`",
    ] {
        assert_eq!(log.matches(warning).count(), 1, "{log}");
    }
}
