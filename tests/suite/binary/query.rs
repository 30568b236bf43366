//! `tailspan query` on files and standard input.

use std::io::Write;

use serde_json::{Value, json};

use super::{Folder, run, tailspan};

const LOG: &str = r#"{"ts":"2024-03-05T10:00:00Z","service":"api","ms":10}
{"ts":"2024-03-05T10:00:01Z","service":"billing","ms":25}
{"ts":"2024-03-05T10:00:02Z","service":"api","ms":5}
"#;
const BY_SERVICE: &str = "groupBy(service, function=sum(ms))";

fn csv(args: &[&str], input: impl AsRef<[u8]>) -> String {
    run(&[&["query", "--output", "csv"], args].concat(), input).output()
}

#[test]
fn prints_each_kind_of_output() {
    let printed = |output| run(&["query", "--output", output, BY_SERVICE], LOG).output();
    assert_eq!(
        printed("table"),
        "service  _sum\napi      15\nbilling  25\n"
    );
    assert_eq!(printed("csv"), "service,_sum\napi,15\nbilling,25\n");
    assert_eq!(
        printed("ndjson"),
        "{\"service\":\"api\",\"_sum\":\"15\"}\n{\"service\":\"billing\",\"_sum\":\"25\"}\n"
    );
    let reply: Value = serde_json::from_str(&printed("json")).unwrap();
    assert_eq!(
        reply["events"],
        json!([{"service": "api", "_sum": "15"}, {"service": "billing", "_sum": "25"}])
    );
    assert_eq!(
        (&reply["complete"], &reply["warnings"]),
        (&json!(true), &json!([]))
    );
    assert!(reply["profile"].is_object());
}

#[test]
fn only_the_time_is_a_json_number() {
    let rows = run(
        &[
            "query",
            "-o",
            "ndjson",
            "ms = 25 | select([@timestamp, ms])",
        ],
        LOG,
    )
    .output();
    assert_eq!(rows, "{\"@timestamp\":1709632801000,\"ms\":\"25\"}\n");
}

#[test]
fn an_empty_result_is_still_well_formed() {
    let printed = |output| run(&["query", "--output", output, "service = none"], LOG).output();
    assert_eq!(["table", "csv", "ndjson"].map(printed), ["", "", ""]);
    assert_eq!(
        serde_json::from_str::<Value>(&printed("json")).unwrap()["events"],
        json!([])
    );
}

#[test]
fn reads_plain_and_compressed_files_and_standard_input_in_turn() {
    let folder = Folder::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"n=2\n").unwrap();
    let plain = folder.append("plain.log", "n=1");
    let gzip = folder.append("old.log.gz", gzip.finish().unwrap());
    let zstd = folder.append("older.log.zst", zstd::encode_all(&b"n=4\n"[..], 1).unwrap());
    assert_eq!(
        csv(&["select(n)", &plain, &gzip, "-", &zstd], "n=3\r\n\n"),
        "n\n1\n2\n3\n4\n"
    );
}

#[test]
fn prints_every_match_in_file_order_with_any_number_of_threads() {
    let numbers = || (0..40_000).map(|number| format!("{number}\n"));
    let lines: String = numbers()
        .map(|number| format!("pad={} n={number}", "x".repeat(50)))
        .collect();
    let folder = Folder::new();
    let expected = format!("n\n{}", numbers().collect::<String>());
    let file = folder.append("long.log", lines);
    for threads in ["1", "3"] {
        assert!(
            csv(&["--threads", threads, "select(n)", &file], "") == expected,
            "with {threads} threads"
        );
    }
}

#[test]
fn takes_bounds_tags_and_parameters() {
    let bounds = [
        "--start",
        "2024-03-05T10:00:01Z",
        "--end",
        "1709632802000",
        "select(ms)",
    ];
    assert_eq!(csv(&bounds, LOG), "ms\n25\n");
    let filter = "#env = test | service = ?name | count()";
    assert_eq!(
        csv(&["--tag", "env=test", "--param", "name=a*", filter], LOG),
        "_count\n2\n"
    );
    assert_eq!(
        csv(&["--format", "text", "count(service)"], LOG),
        "_count\n0\n"
    );
}

#[test]
fn a_default_cut_is_reported_on_standard_error() {
    let done = run(
        &["query", "-o", "csv", "head() | count()"],
        "line\n".repeat(201),
    );
    assert!(
        done.stderr
            .starts_with("warning: head() cut its result to 200 rows"),
        "{done:?}"
    );
    assert_eq!(done.output(), "_count\n200\n");
}

#[test]
fn a_bad_query_or_option_is_status_2() {
    run(&["query", "ms > 1 | groupby_(service)"], LOG)
        .assert_fails(2, &["column 10", "^^^^^^^^", "`groupBy`"]);
    run(&["query", "groupBy(service, function=p99(ms))"], LOG)
        .assert_fails(2, &["use `percentile("]);
    run(&["query", "[min(ms, as=x), max(ms, as=x)]"], LOG).assert_fails(2, &["different values"]);
    run(&["query", "--start", "whenever", "count()"], LOG).assert_fails(2, &["start"]);
    run(&["query", "--output", "xml", "count()"], LOG).assert_fails(2, &["xml"]);
}

#[test]
fn a_file_that_cannot_be_read_is_status_1() {
    let folder = Folder::new();
    for path in [
        folder.path("absent.log"),
        folder.path(""),
        folder.append("cut.gz", b"\x1f\x8b\x08\0\0"),
    ] {
        run(&["query", "count()", &path], "").assert_fails(1, &["cannot read", &path]);
    }
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    for output in ["table", "json", "ndjson", "csv"] {
        let mut child = tailspan(&["query", "--output", output, "*"])
            .spawn()
            .unwrap();
        drop(child.stdout.take());
        child
            .stdin
            .take()
            .unwrap()
            .write_all(LOG.as_bytes())
            .unwrap();
        let done = child.wait_with_output().unwrap();
        assert_eq!(
            (done.status.code(), &*String::from_utf8_lossy(&done.stderr)),
            (Some(0), ""),
            "{output}"
        );
    }
}

#[test]
fn csv_holds_no_formula_and_a_column_for_every_field() {
    let lines = [
        json!({"a": "=1+1"}),
        json!({"a": "-1.5"}),
        json!({"a": "@x", "+b": "say \"hi\",\nbye"}),
    ];
    let printed = csv(
        &[r#"select([a, "+b"])"#],
        lines.map(|line| format!("{line}\n")).concat(),
    );
    assert_eq!(
        printed,
        "a,'+b\n'=1+1,\n-1.5,\n'@x,\"say \"\"hi\"\",\nbye\"\n"
    );
}

#[test]
fn a_log_cannot_drive_the_terminal() {
    let line = b"{\"k\\u001b[1m\":1,\"msg\":\"\x1b[2J\\u0007\\r\\u009b\xff\"}\n";
    for query in ["*", "drop(@rawstring)"] {
        let table = run(&["query", query], line).output();
        assert!(
            table.contains("[2J") && !table.contains(|c: char| c.is_control() && c != '\n'),
            "{table:?}"
        );
    }
    let row: Value =
        serde_json::from_str(&run(&["query", "-o", "ndjson", "*"], line).output()).unwrap();
    assert_eq!(row["msg"], "\x1b[2J\x07\r\u{9b}\u{fffd}");
}

#[test]
fn lines_that_are_not_parsed_for_lacking_a_text_would_not_have_matched() {
    let filler = "2024-03-05T09:00:00Z nothing of interest\n".repeat(3_000);
    let hidden: [&[u8]; 5] = [
        br#"{"a":"\u0065rr"}"#,
        b"<11>Mar  5 09:00:00 host app: x",
        b"a=err",
        b"\xFFrr",
        b"other",
    ];
    let content = hidden
        .map(|line| [filler.as_bytes(), line, b"\n"].concat())
        .concat()
        .repeat(2);
    let folder = Folder::new();
    let log = folder.append("err.log", content);
    for (filter, count) in [
        ("err", 6),
        ("a = err", 4),
        ("severity = err", 2),
        ("\"\u{fffd}rr\"", 2),
        ("@source = *err.log other", 2),
    ] {
        let query = format!("{filter} | count()");
        assert_eq!(
            run(&["query", "-o", "csv", &query, &log], "").output(),
            format!("_count\n{count}\n"),
            "{filter}"
        );
    }
}

#[test]
fn an_empty_result_names_the_fields_that_the_files_lack() {
    let folder = Folder::new();
    let short = folder.append("short.log", LOG);
    let long = folder.append("long.log", LOG.repeat(5_000));
    let said = |query, file| run(&["query", query, file], "").stderr;
    let typo = "has the field `servce`; did you mean `service`?\n";
    assert_eq!(
        said("servce = absent | count()", &short),
        format!("warning: no event {typo}")
    );
    assert!(said("groupBy(route)", &short).contains("`route`; the query `fieldset()`"));
    assert!(said("#source = app | count()", &short).contains("the tag `#source`; `--tag`"));
    let sampled = said("servce = api", &long);
    assert!(
        sampled.starts_with("warning: none of the first ") && sampled.ends_with(typo),
        "{sampled}"
    );
    assert!(
        said("servce != api", &short).ends_with("did you mean `service`?\n"),
        "a slip may also let all pass"
    );
    for query in [
        "service = absent",
        "x := ms | x > 99",
        "count() | _count > 99",
        "panic != yes",
    ] {
        assert_eq!(said(query, &short), "", "{query}");
    }
}
