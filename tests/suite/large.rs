//! Paths that only many events reach.

use std::collections::BTreeSet;

use fastrand::Rng;
use tailspan::engine::ErrorKind;
use tailspan::ingest::Format;

use crate::support::{Failure, Log, Query, Setting};

const SETTINGS: [Setting; 2] = [
    Setting {
        block_rows: 3_000,
        ..Setting::OPEN
    },
    Setting {
        block_rows: 1_000,
        workers: 3,
        ..Setting::SEALED
    },
];

#[test]
fn percentiles_are_within_their_accuracy_however_the_work_is_shared() {
    let mut rng = Rng::with_seed(1);
    let mut values: Vec<f64> = (0..30_000)
        .map(|_| (rng.f64() * 24.0).exp2().round() / 100.0)
        .collect();
    let lines: Vec<String> = values
        .iter()
        .map(|value| format!("{{\"v\":{value}}}"))
        .collect();
    let query = "percentile(v, percentiles=[0, 10, 50, 99, 100])";
    let [one, other] = SETTINGS.map(|setting| {
        Log::new(&lines, Format::Json, setting)
            .run(query)
            .unwrap()
            .rows
    });
    assert_eq!(one, other);
    values.sort_by(f64::total_cmp);
    for rank in [0, 10, 50, 99, 100] {
        let exact = values[(rank * values.len()).div_ceil(100).max(1) - 1];
        let given = one[0][&format!("_{rank}")].parse().unwrap();
        assert!(
            (exact * 0.99..=exact).contains(&given),
            "{given} for {exact}"
        );
    }
}

#[test]
fn ids_are_told_apart_across_blocks_that_store_them_differently() {
    let mut rng = Rng::with_seed(2);
    // Blocks of neighbouring kinds give the same integers to different text, or different forms to
    // the same text.
    let id = |line: usize| {
        let number = rng.u32(..2_000);
        match line / 1_000 % 8 {
            0 | 3 => format!("u{number:05}"),
            1 => format!("v{number:05}"),
            2 => format!("u{:05}", number * 40),
            4 => format!("{number}"),
            5 => format!("{}.{}", number / 10, number % 10),
            6 => format!("0.0.{}.{}", number / 256, number % 256),
            _ => format!("u{number:05x}"),
        }
    };
    let ids: Vec<String> = (0..16_000).map(id).collect();
    let lines: Vec<String> = ids
        .iter()
        .map(|id| format!("{{\"id\":\"{id}\"}}"))
        .collect();
    for setting in SETTINGS {
        let rows = Log::new(&lines, Format::Json, setting)
            .run("groupBy(id)")
            .unwrap()
            .rows;
        assert!(rows.iter().map(|row| &row["id"]).collect::<BTreeSet<_>>() == ids.iter().collect());
        assert_eq!(rows.len(), ids.iter().collect::<BTreeSet<_>>().len());
    }
}

#[test]
fn a_sliding_rate_over_shuffled_readings_equals_that_of_each_window() {
    let mut rng = Rng::with_seed(3);
    let mut readings: Vec<(i64, i64)> = (0..400)
        .map(|second| (second, second * 3 + rng.i64(0..5)))
        .collect();
    for some in readings.chunks_mut(6) {
        rng.shuffle(some);
    }
    let line = |(n, (second, value)): (usize, &(i64, i64))| {
        format!("n={n} ts={} v={value}", 1_700_000_000 + second)
    };
    let lines: Vec<String> = readings.iter().enumerate().map(line).collect();
    let query = "sort(n, order=asc, limit=max) | slidingWindow(counterAsRate(v), events=4)";
    let rows = Log::new(&lines, Format::Logfmt, Setting::OPEN)
        .run(query)
        .unwrap()
        .rows;
    let expected = (0..readings.len()).map(|last| {
        let mut window = readings[last.saturating_sub(3)..=last].to_vec();
        window.sort_unstable();
        let [first, .., last] = window[..] else {
            return None;
        };
        window
            .is_sorted_by_key(|reading| reading.1)
            .then(|| (last.1 - first.1) as f64 / (last.0 - first.0) as f64)
    });
    let given: Vec<Option<f64>> = rows
        .iter()
        .map(|row| row.get("_rate").map(|rate| rate.parse().unwrap()))
        .collect();
    assert_eq!(given, expected.collect::<Vec<_>>());
    assert!(given[1..].contains(&None));
}

#[test]
fn sorting_events_whose_keys_never_repeat_meets_the_memory_limit() {
    let lines: Vec<String> = (0..3_000)
        .map(|line| format!("{{\"key{line}\":1}}"))
        .collect();
    let log = Log::new(
        &lines,
        Format::Json,
        Setting {
            block_rows: 50,
            ..Setting::SEALED
        },
    );
    let sorted = log.run(Query {
        memory: Some(8 << 20),
        ..Query::from("head(3000)")
    });
    assert!(matches!(sorted, Err(Failure::Failed(error)) if error.kind == ErrorKind::Memory));
}
