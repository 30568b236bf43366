//! Paths that only many events reach.

use std::collections::BTreeSet;

use fastrand::Rng;
use tailspan::ingest::Format;

use crate::support::{Failure, Log, Query, Setting};

const SETTINGS: [Setting; 2] =
    [Setting { block_rows: 3_000, ..Setting::OPEN }, Setting { block_rows: 1_000, workers: 3, ..Setting::SEALED }];

#[test]
fn percentiles_are_within_their_accuracy_however_the_work_is_shared() {
    let mut rng = Rng::with_seed(1);
    let mut values: Vec<f64> = (0..30_000).map(|_| (rng.f64() * 24.0).exp2().round() / 100.0).collect();
    let lines: Vec<String> = values.iter().map(|value| format!("{{\"v\":{value}}}")).collect();
    let query = "percentile(v, percentiles=[0, 10, 50, 99, 100])";
    let [one, other] = SETTINGS.map(|setting| Log::new(&lines, Format::Json, setting).run(query).unwrap().rows);
    assert_eq!(one, other);
    values.sort_by(f64::total_cmp);
    for rank in [0, 10, 50, 99, 100] {
        let (exact, given) = (values[rank * (values.len() - 1) / 100], one[0][&format!("_{rank}")].parse().unwrap());
        assert!((exact * 0.99..=exact).contains(&given), "{given} for {exact}");
    }
}

#[test]
fn ids_are_told_apart_across_blocks_that_store_them_differently() {
    let mut rng = Rng::with_seed(2);
    // Blocks of neighbouring kinds give the same integers to different text, or different forms to the same text.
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
    let lines: Vec<String> = ids.iter().map(|id| format!("{{\"id\":\"{id}\"}}")).collect();
    for setting in SETTINGS {
        let rows = Log::new(&lines, Format::Json, setting).run("groupBy(id)").unwrap().rows;
        assert!(rows.iter().map(|row| &row["id"]).collect::<BTreeSet<_>>() == ids.iter().collect());
        assert_eq!(rows.len(), ids.iter().collect::<BTreeSet<_>>().len());
    }
}

#[test]
fn sorting_events_whose_keys_never_repeat_meets_the_memory_limit() {
    let lines: Vec<String> = (0..3_000).map(|line| format!("{{\"key{line}\":1}}")).collect();
    let log = Log::new(&lines, Format::Json, Setting { block_rows: 50, ..Setting::SEALED });
    let sorted = log.run(Query { memory: Some(8 << 20), ..Query::from("head(3000)") });
    assert!(matches!(sorted, Err(Failure::Failed(error)) if error.kind == "memory"));
}
