use super::*;
use crate::ingest::Format;
use crate::lang::ast::Span;
use crate::schedule::spec::{MetricKind, Window};

const SOURCES: &str = "sources: [{name: é, paths: [a.log]}]\n";

fn parse(text: &str) -> Result<Config, ConfigError> {
    let env = |name: &str| match name {
        "DIR" => Some("/var/log".into()),
        "TRICK" => Some("x}\napi: {listen: ${DIR}".into()),
        _ => None,
    };
    Config::parse(text, "t.yaml", &env)
}

/// Checks that the error points at the `‸` in `marked`.
#[track_caller]
fn expect_at(marked: &str, expected: &str, fail: impl Fn(&str) -> ConfigError) {
    let before = &marked[..marked.find('‸').unwrap()];
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let plain = marked.replace('‸', "");
    for text in [format!("\u{feff}{}", plain.replace('\n', "\r\n")), plain] {
        let error = fail(&text).to_string();
        let place = format!("t.yaml, line {line}, column {column}: ");
        assert!(
            error.contains(&place) && error.contains(expected) && error.contains('^'),
            "{marked}\n{error}"
        );
    }
}

#[track_caller]
fn refused(marked: &str, expected: &str) {
    expect_at(marked, expected, |text| parse(text).unwrap_err());
}

#[test]
fn every_key_is_read() {
    let config = parse(
        r##"
memory: 128Mi
state_dir: ${DIR}/state
sources:
  - name: app
    paths: ["${DIR}/*.log"]
    exclude: ["*.gz"]
    format: logfmt
    tags: {kind: logs, "#shard": 007}
    start_at: end
    max_line: 64KiB
queries:
  - name: requests
    query: http.status = * # status = any
    every: 1m
    metrics:
      - {name: r_total, type: counter, labels: {z: http.status, a: b}, initial: [{z: 500}], expire_after: 1h}
      - {name: r_seconds, type: histogram, value: ms, scale: 1e-3, buckets: [0.01, 1], max_series: 5, help: Time.}
  - name: errors
    query: |
      #source = app | count()
    #old=comment
    window: 5m
    delay: 0s
    allow_partial: true
    metrics: [{name: e, type: gauge}]
metrics: {listen: ":9000"}
api: {listen: "[::]:9001", token_file: token}
otlp: {endpoint: "collector.test:4317", protocol: grpc, sample: {ratio: 0.5, slower_than: 20ms}}
shutdown: {linger: 3s}
"##,
    )
    .unwrap();
    assert_eq!(
        (config.memory_budget(), config.state_dir),
        (128 << 20, Some("/var/log/state".into()))
    );
    let Source {
        watch,
        format,
        tags,
        ..
    } = &config.sources[0];
    assert_eq!(
        (&*watch.paths[0], &*watch.exclude[0], &*tags["shard"]),
        ("/var/log/*.log", "*.gz", "007")
    );
    assert_eq!(
        (*format, watch.start_at_end, watch.framing.max_line),
        (Format::Logfmt, true, 64 << 10)
    );
    let [counter, histogram] = &config.queries[0].metrics[..] else {
        panic!()
    };
    assert_eq!(
        (&*counter.labels[0].field, counter.expire_after),
        ("http.status", Some(Duration::from_hours(1)))
    );
    assert_eq!(counter.initial, [["500", ""]]);
    assert_eq!(
        histogram.kind,
        MetricKind::Histogram {
            buckets: vec![0.01, 1.0]
        }
    );
    assert_eq!(
        (histogram.scale, histogram.max_series, &*histogram.help),
        (0.001, 5, "Time.")
    );
    let window = Window {
        length: Duration::from_mins(5),
        delay: Duration::ZERO,
        allow_partial: true,
    };
    assert_eq!(
        (config.queries[0].every.as_secs(), config.queries[1].window),
        (60, Some(window))
    );
    assert_eq!(
        format!("{} {}", config.metrics_listen, config.api_listen),
        "0.0.0.0:9000 [::]:9001"
    );
    assert_eq!(
        (config.otlp.protocol, config.otlp.sample_ratio),
        (Some("grpc".parse().unwrap()), Some(0.5))
    );
    assert_eq!(config.linger.unwrap().as_secs(), 3);
}

#[test]
fn json_with_only_what_is_required_gets_the_defaults() {
    let json = "{\n\t\"sources\":[{\"name\":\"a\",\"paths\":[\"\\/a\\ud83d\\ude00\"]}],\"api\":\
                null,
        \"queries\":[{\"name\":\"q\",\"query\":\"*\",\"window\":\"1m\"}]}";
    let config = parse(json).unwrap();
    assert_eq!(
        (&*config.sources[0].watch.paths[0], config.sources[0].format),
        ("/a😀", Format::Auto)
    );
    assert_eq!(
        format!("{} {}", config.metrics_listen, config.api_listen),
        "127.0.0.1:9464 127.0.0.1:9465"
    );
    assert_eq!(
        (
            config.queries[0].every.as_secs(),
            config.queries[0].window.unwrap().delay.as_secs()
        ),
        (15, 2)
    );
    assert_eq!((config.memory, config.otlp), (None, OtlpOptions::default()));
}

#[test]
fn a_variable_is_only_ever_part_of_one_value() {
    let text = r#"
sources: [{name: a, paths: [a], tags: {t: "${TRICK}", u: "${UNSET:-d} $${DIR} $DIR"}}]
queries: [{name: q, query: "${DIR}"}]"#;
    let config = parse(text).unwrap();
    assert_eq!(
        config.sources[0].tags.values().collect::<Vec<_>>(),
        ["x}\napi: {listen: ${DIR}", "d ${DIR} $DIR"]
    );
    assert_eq!(config.queries[0].text, "${DIR}");
}

#[test]
fn bad_settings_are_shown_where_they_are() {
    for (marked, expected) in [
        ("‸memroy: 1GiB", "did you mean `memory`?"),
        ("api: {‸zzz: 1}", "listen, token_file"),
        ("memory: 1GiB\n‸memory: 2GiB", "duplicate"),
        (
            "api: {token_file: $‸{DIR}/token}",
            "any `${VAR}` inside brackets",
        ),
        ("state_dir: a‸: b", "not valid YAML"),
        ("memory: ‸128", "at least 16MiB"),
        ("memory: ‸lots", "such as 512KiB"),
        ("memory: ‸[1]", "a single value"),
        ("api: ‸9465", "`key: value`"),
        ("state_dir: ‸${UNSET}/x", "`UNSET` is not set"),
        ("state_dir: ‸${DIR", "never closed"),
        ("api: {listen: ‸0.0.0.0:9465}", "token_file"),
        ("metrics: {listen: ‸localhost:9465}", "share a port"),
        ("metrics: {listen: ‸9464}", "and a port"),
        ("otlp: {endpoint: ‸collector.test}", "http://"),
        ("otlp: {sample: {ratio: ‸2}}", "from 0 to 1"),
        (
            "queries: [{name: q, query: a, every: ‸0s}]",
            "longer than zero",
        ),
        ("queries: [{name: q, query: a, every: ‸15}]", "unit"),
        ("queries: [{name: q, query: a, window: ‸99y}]", "ten years"),
        (
            "queries: [{name: q, query: a, delay: ‸1s}]",
            "with a `window`",
        ),
        (
            "queries: [{name: q, query: a}, {name: ‸q, query: b}]",
            "another query",
        ),
        ("queries:\n- name: q\n  query‸: #source = a", "quote"),
        (
            "queries:\n- name: q\n  query: a = b ‸#source = a",
            "rest of this query for a comment",
        ),
    ] {
        refused(&format!("{SOURCES}{marked}"), expected);
    }
}

#[test]
fn bad_sources_are_shown_where_they_are() {
    for (marked, expected) in [
        ("‸[]", "at least one source"),
        ("[{name: ‸a, paths: []}]", "at least one path"),
        ("[{name: a, paths: ‸a.log}]", "a list"),
        ("[{name: a, paths: [‸'a[']}]", "bad glob"),
        ("[{name: a, paths: [a], format: ‸xml}]", "logfmt"),
        ("[{name: a, paths: [a], max_line: ‸0}]", "from 1B"),
        ("[{name: a, paths: [a], tags: {‸source: b}}]", "#source"),
        (
            "[{name: a, paths: [a]}, {name: ‸a, paths: [b]}]",
            "another source",
        ),
    ] {
        refused(&format!("sources: {marked}"), expected);
    }
    for empty in ["", "# nothing\n", "{}"] {
        assert!(
            parse(empty).unwrap_err().to_string().contains("`sources`"),
            "{empty}"
        );
    }
}

#[test]
fn bad_metrics_are_shown_where_they_are() {
    let with = |window, metric| {
        format!("{SOURCES}queries:\n- name: q\n  query: a\n  {window}\n  metrics: [{{{metric}}}]")
    };
    refused(
        &with("window: 1m", "name: a_total, type: ‸counter"),
        "without a window",
    );
    for (marked, expected) in [
        ("name: a, type: ‸gauge", "needs a query with a window"),
        ("name: a, type: ‸summary", "counter, gauge, histogram"),
        ("name: ‸a-b_total, type: counter", "only letters"),
        ("name: ‸a, type: counter", "end in `_total`"),
        ("name: ‸process_a_total, type: counter", "reserved"),
        (
            "name: a_total, type: counter}, {name: ‸a_total, type: counter",
            "both use `a_total`",
        ),
        (
            "name: a, type: histogram, value: v}, {name: ‸a_count_total, type: counter",
            "both use `a_count`",
        ),
        (
            "name: a_total, type: counter, labels: {‸http.status: s}",
            "only letters",
        ),
        ("name: a_total, type: counter, labels: {‸le: s}", "reserved"),
        (
            "name: a_total, type: counter, initial: [{‸s: 1}]",
            "not one of",
        ),
        ("name: a_total, type: counter, max_series: ‸0", "from 1"),
        ("name: a_total, type: counter, scale: ‸-1", "above 0"),
        ("name: a, type: ‸histogram", "needs a `value`"),
        (
            "name: a, type: histogram, value: v, buckets: [1, ‸1]",
            "larger",
        ),
        (
            "name: a, type: histogram, value: v, buckets: [‸nan]",
            "finite",
        ),
    ] {
        refused(&with("", marked), expected);
    }
}

#[test]
fn later_faults_are_shown_in_the_file() {
    let in_query = |text: &str| {
        let config = parse(text).unwrap();
        let start = config.queries[0].text.find("oops").unwrap();
        config.query_error(
            "q",
            &lang::Error::new(
                Span {
                    start,
                    end: start + 4,
                },
                "unknown",
            ),
        )
    };
    let file = |query| format!("{SOURCES}queries:\n- name: q\n  query: {query}\n");
    for query in [
        "a | ‸oops()",
        "'é | ‸oops()'",
        "|\n    a\n\n    a\n      | ‸oops()\n    b",
    ] {
        expect_at(&file(query), "query `q`: unknown", in_query);
    }
    let escaped = in_query(&file(r#""\"a\" | oops()""#)).to_string();
    assert!(
        escaped.contains("t.yaml, line 4: in query `q`, line 1, column 7"),
        "{escaped}"
    );
    let metric = file("a\n  metrics: [{name: ‸m_total, type: counter}]");
    expect_at(&metric, "no such field", |text| {
        parse(text)
            .unwrap()
            .metric_error("m_total", "no such field")
    });
}

#[test]
fn files_are_read_or_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("t.yaml");
    let token = folder.path().join("token");
    assert!(
        Config::load(&file)
            .unwrap_err()
            .to_string()
            .contains("t.yaml")
    );
    std::fs::write(&file, format!("{SOURCES}api: {{token_file: {token:?}}}")).unwrap();
    let config = Config::load(&file).unwrap();
    for (text, expected) in [
        ("s3cret\r\n", Some("s3cret")),
        ("\n", None),
        ("two words", None),
    ] {
        std::fs::write(&token, text).unwrap();
        assert_eq!(
            config.read_token().ok(),
            expected.map(|token| Some(token.into()))
        );
    }
}

#[test]
fn no_damage_to_a_file_causes_a_panic() {
    let text = format!(
        "{SOURCES}queries:\n- &q {{name: q, query: \"a\", metrics: [{{name: a_total, type: \
         counter}}]}}"
    );
    let mut rng = fastrand::Rng::with_seed(1);
    let odd: Vec<char> = "é\u{feff}\0\r\n\t*&!|>$:{}[]'\"#".chars().collect();
    for _ in 0..1000 {
        let mut damaged: Vec<char> = text.chars().collect();
        for _ in 0..2 {
            *rng.choice(&mut damaged).unwrap() = *rng.choice(&odd).unwrap();
        }
        let _ = parse(&String::from_iter(damaged));
    }
}
