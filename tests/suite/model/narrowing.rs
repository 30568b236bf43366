//! Queries that indexes and joins can narrow: a few field tests, then a count, a sort with a limit
//! or a join.

use fastrand::Rng;
use tailspan::engine::Interval;
use tailspan::ingest::Format;

use super::clock::Period;
use super::generate::field_tests;
use super::query::{Aggregate, Field, Pipeline, SortKey, Step};
use super::steps::Event;
use super::{SETTINGS, logs};
use crate::random::{Choose, for_seeds};
use crate::support::{Log, Row};

/// Runs the queries that `make` gives, with their expected rows, under every setting. Returns how
/// many had rows.
fn check(seeds: u64, make: impl Fn(&mut Rng, &[Event]) -> (String, Vec<Event>)) -> usize {
    let mut with_rows = 0;
    for_seeds(seeds, |rng| {
        let (lines, events) = logs::log(rng, Period::BEFORE_NOW);
        let logs: Vec<Log> = SETTINGS
            .iter()
            .map(|&setting| Log::new(&lines, Format::Auto, setting))
            .collect();
        for _ in 0..12 {
            let (text, expected) = make(rng, &events);
            let expected: Vec<Row> = expected.into_iter().map(|event| event.fields).collect();
            for (log, setting) in logs.iter().zip(SETTINGS) {
                let rows = log
                    .run(&*text)
                    .unwrap_or_else(|failure| panic!("{text}\n{failure:?}"))
                    .rows;
                assert!(
                    rows == expected,
                    "{text}\nunder {setting:?}\ngot      {rows:?}\nexpected {expected:?}"
                );
            }
            with_rows += usize::from(!expected.is_empty());
        }
    });
    with_rows
}

fn run(pipeline: &Pipeline, events: &[Event]) -> Vec<Event> {
    pipeline.run(events.to_vec(), Interval::default())
}

#[test]
fn an_index_gives_the_first_rows_of_the_model() {
    let with_rows = check(20, |rng, events| {
        let (fixed, field) = rng.pick::<(&[Field], Field)>(&[
            (&[], "n"),
            (&[], "mixed"),
            (&[], "big"),
            (&["status"], "n"),
            (&["level"], "mixed"),
            (&["status", "level"], "ms"),
            (&["mixed"], "big"),
        ]);
        let mut pipeline = field_tests(rng, events, fixed);
        let key = SortKey {
            field,
            order: rng.pick(&["asc", "desc"]),
            kind: "number",
        };
        pipeline.0.push(Step::Aggregate(Aggregate::Sort(
            vec![key],
            rng.pick(&[1, 2, 5]),
        )));
        pipeline
            .0
            .extend(rng.bool().then(|| Step::Select(vec!["id", field])));
        (pipeline.to_string(), run(&pipeline, events))
    });
    assert!(with_rows > 60, "only {with_rows} queries gave rows");
}

#[test]
fn a_join_gives_the_rows_of_nested_loops() {
    let with_rows = check(20, |rng, events| {
        let outer = field_tests(rng, events, &[]);
        let inner = field_tests(rng, events, &[]);
        let (fields, keys) = rng.pick::<(&[Field], &[Field])>(&[
            (&["id"], &["id"]),
            (&["n"], &["status"]),
            (&["level"], &["word"]),
            (&["status", "mixed"], &["status", "mixed"]),
        ]);
        let mode = rng.pick(&["inner", "left", "negated"]);
        let max = rng.pick(&[1, 1, 3]);
        let include = rng.bool().then_some("ip");
        let partners = run(&inner, events);
        let joined = |event: Event| -> Vec<Event> {
            let is_match = |partner: &&Event| {
                fields.iter().zip(keys).all(|(field, key)| {
                    event
                        .get(field)
                        .is_some_and(|value| partner.get(key) == Some(value))
                })
            };
            let copy = |partner: &Event| {
                let mut event = event.clone();
                include.inspect(|field| {
                    event.assign(
                        field,
                        Some(partner.get(field).unwrap_or_default().to_owned()),
                    )
                });
                event
            };
            let matches: Vec<Event> = partners
                .iter()
                .filter(is_match)
                .take(max)
                .map(copy)
                .collect();
            match (mode, matches.is_empty()) {
                ("left" | "negated", true) => vec![event],
                ("negated", false) => Vec::new(),
                _ => matches,
            }
        };
        let after = field_tests(rng, events, &[]);
        let text = format!(
            "{outer} | {}join({{ {inner} }}, field=[{}], key=[{}], max={max}, include=[{}], \
             mode={}) | {after}",
            if mode == "negated" { "!" } else { "" },
            fields.join(", "),
            keys.join(", "),
            include.unwrap_or_default(),
            if mode == "left" { mode } else { "inner" },
        );
        (
            text,
            run(
                &after,
                &run(&outer, events)
                    .into_iter()
                    .flat_map(joined)
                    .collect::<Vec<_>>(),
            ),
        )
    });
    assert!(with_rows > 40, "only {with_rows} queries gave rows");
}
