//! The engine against a naive model of the language, which takes one event at a time and shares no code with it.

mod aggregates;
mod generate;
mod logs;
mod narrowing;
mod number;
mod query;
mod regex;
mod sequences;
mod steps;

use fastrand::Rng;
use tailspan::engine::{Interval, Strategy};
use tailspan::ingest::Format;

use crate::random::{Choose, for_seeds};
use crate::support::{Log, NOW, Query, Row, Sealing, Setting};

/// Every query runs under each of these.
const SETTINGS: &[Setting] = &[
    Setting::OPEN,
    Setting::SEALED,
    Setting { block_rows: 7, sealing: Sealing::All, ..Setting::OPEN },
    Setting { block_rows: 23, ..Setting::SCATTERED },
    Setting { optimise: false, strategy: Strategy::Scan, ..Setting::SEALED },
    Setting { optimise: false, strategy: Strategy::Index, indexes: SORTED, ..Setting::SEALED },
    Setting { block_rows: 300, strategy: Strategy::Index, indexes: SORTED, workers: 2, ..Setting::SEALED },
    Setting { block_rows: 40, strategy: Strategy::Index, indexes: OTHERS, workers: 3, ..Setting::SEALED },
    Setting { indexes: OTHERS, ..Setting::SEALED },
];
const SORTED: &[&str] = &["level", "word", "status", "n", "ms", "mixed", "big", "id", "ip", "msg", "#kind"];
const OTHERS: &[&str] = &[
    "msg:trigram",
    "word:trigram",
    "id:trigram",
    "ms:trigram",
    "status,n",
    "level,mixed",
    "status,level,ms",
    "mixed,big",
];
const QUERIES_FOR_EACH_LOG: usize = 20;

fn interval(rng: &mut Rng) -> Interval {
    let (start, end) = (NOW - logs::LENGTH + rng.i64(-2..8) * 500, NOW - rng.i64(-2..8) * 500);
    Interval { start: rng.one_in(4).then_some(start), end: rng.one_in(4).then_some(end) }
}

#[test]
fn the_engine_gives_the_rows_of_the_model() {
    let (mut queries, mut with_rows) = (0, 0);
    for_seeds(40, |rng| {
        let (lines, events) = logs::log(rng);
        let logs: Vec<Log> = SETTINGS.iter().map(|&setting| Log::new(&lines, Format::Auto, setting)).collect();
        for _ in 0..QUERIES_FOR_EACH_LOG {
            let (query, interval) = (generate::query(rng, &events), interval(rng));
            let range = interval.start.unwrap_or(i64::MIN)..interval.end.unwrap_or(i64::MAX);
            let inside = events.iter().filter(|event| event.time().is_some_and(|time| range.contains(&time)));
            let expected = query.run(inside.cloned().collect(), interval);
            let (text, expected) =
                (query.to_string(), expected.into_iter().map(|row| row.fields).collect::<Vec<Row>>());
            for (log, setting) in logs.iter().zip(SETTINGS) {
                let run = || format!("{text}\nover {interval:?}, under {setting:?}");
                let answer = log.run(Query { interval, ..Query::from(&*text) });
                let rows = answer.unwrap_or_else(|failure| panic!("{}\n{failure:?}", run())).rows;
                for row in 0..rows.len().max(expected.len()) {
                    assert_eq!(rows.get(row), expected.get(row), "row {row} of {}", run());
                }
            }
            queries += 1;
            with_rows += usize::from(!expected.is_empty());
        }
    });
    assert!(queries < 500 || with_rows * 3 > queries, "only {with_rows} of {queries} queries gave rows");
}
