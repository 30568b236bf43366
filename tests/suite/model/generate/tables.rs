//! Random joins and lookups, with the subqueries and files that they read.

use tailspan::engine::Interval;

use super::{Generator, alone};
use crate::model::logs::within;
use crate::model::query::{Aggregate, Field, Pipeline, Step};
use crate::model::steps::Event;
use crate::model::tables::{Keeps, Kind, Lookup, SelfJoin};
use crate::random::Choose;
use crate::support::Row;

/// Fields of the event, each with a field of the other side that often has the same value.
const PAIRS: &[&[(Field, Field)]] = &[
    &[("id", "id")],
    &[("ip", "ip")],
    &[("n", "n")],
    &[("n", "status")],
    &[("ms", "ms")],
    &[("msg", "msg")],
    &[("level", "word")],
    &[("mixed", "mixed")],
    &[("status", "status"), ("level", "level")],
    &[("big", "big"), ("#kind", "#kind")],
];
const SUBNETS: &[&str] = &[
    "10.0.0.0/8",
    "10.0.0.0/23",
    "10.0.1.0/24",
    "10.0.2.128/25",
    "10.0.3.7/26",
    "11.0.0.0/8",
];
/// The engine allows ten.
const MAX_DEFINED: usize = 10;

impl Generator<'_> {
    pub(super) fn lookup(&mut self) -> Step {
        let mut lookup = Lookup {
            opening: String::new(),
            rows: Vec::new(),
            kind: Kind::Join,
            pairs: self.rng.pick(PAIRS).to_vec(),
            include: self
                .rng
                .pick::<&[Field]>(&[&[], &["x"], &["word"], &["ms", "ip"]])
                .to_vec(),
            most: self.rng.pick(&[1, 1, 3]),
            keeps: self
                .rng
                .pick(&[Keeps::Matched, Keeps::Matched, Keeps::All, Keeps::Unmatched]),
        };
        match self.rng.usize(..4) {
            0 | 1 => {
                let subquery = self.subquery(&mut lookup);
                lookup.opening = format!("join({subquery}");
            }
            2 if self.definitions.len() < MAX_DEFINED => {
                let subquery = self.subquery(&mut lookup);
                let name = format!("t{}", self.definitions.len());
                self.definitions
                    .push(format!("defineTable({subquery}, name={name}, include=*)"));
                lookup.opening = format!("match({name}");
                lookup.kind = self.rng.pick(&[Kind::Exact, Kind::IgnoreCase]);
            }
            _ => self.file(&mut lookup),
        }
        Step::Lookup(Box::new(lookup))
    }

    /// Gives `lookup` the rows of a subquery, and returns it as arguments.
    fn subquery(&mut self, lookup: &mut Lookup) -> String {
        let was_past_an_aggregate = std::mem::replace(&mut self.is_past_an_aggregate, false);
        let mut steps = self.several(1, 2, |this| this.plain_step(0));
        match self.rng.usize(..5) {
            0 => {
                let keys = lookup.pairs.iter().map(|&(_, key)| key).collect();
                steps.push(Step::Aggregate(Aggregate::GroupBy(
                    keys,
                    vec![alone(Aggregate::Count(None, "x"))],
                )));
            }
            1 => steps.push(Step::Aggregate(self.ordering())),
            _ => {}
        }
        self.is_past_an_aggregate = was_past_an_aggregate;

        let pipeline = Pipeline(steps);
        let mut text = format!("{{ {pipeline} }}");
        let own = self.period.interval(self.rng);
        for (name, time) in [("start", own.start), ("end", own.end)] {
            if let Some(time) = time {
                text += &format!(", {name}={time}");
            }
        }
        let interval = Interval {
            start: own.start.or(self.interval.start),
            end: own.end.or(self.interval.end),
        };
        lookup.rows = pipeline.run(within(self.events, interval), interval);
        text
    }

    fn file(&mut self, lookup: &mut Lookup) {
        lookup.kind = self
            .rng
            .pick(&[Kind::Exact, Kind::IgnoreCase, Kind::Glob, Kind::Cidr]);
        if lookup.kind == Kind::Cidr {
            lookup.pairs = vec![("ip", "net")];
        }
        let rows: Vec<Row> = self.several(1, 12, |this| {
            let mut row = Row::new();
            for &column in &lookup.include {
                row.insert(column.to_owned(), this.value(column));
            }
            for &(field, column) in &lookup.pairs {
                let value = match lookup.kind {
                    Kind::Glob => this.glob(field),
                    Kind::Cidr if this.rng.bool() => this.rng.pick(SUBNETS).to_owned(),
                    _ => this.value(field),
                };
                row.insert(column.to_owned(), value);
            }
            row
        });
        let (extension, content) = if self.rng.bool() {
            ("json", serde_json::to_string(&rows).unwrap())
        } else {
            ("csv", csv(&rows))
        };
        // A log keeps its lookups from query to query, so each has a name of its own.
        let name = format!("f{}.{extension}", self.rng.u64(..));
        lookup.opening = format!("match({name}");
        // In CSV, a row of empty cells is a spreadsheet's blank line.
        let is_blank = |row: &Row| extension == "csv" && row.values().all(String::is_empty);
        lookup.rows = rows
            .into_iter()
            .filter(|row| !is_blank(row))
            .map(Event::from)
            .collect();
        self.files.insert(name, content);
    }

    pub(super) fn self_join(&mut self) -> Step {
        let field = self.rng.pick(&["status", "word", "n", "ip", "big"]);
        let clauses = self.several(1, 2, |this| this.filter(0));
        Step::SelfJoin(SelfJoin {
            field,
            clauses,
            prefilter: self.rng.bool(),
        })
    }
}

fn csv(rows: &[Row]) -> String {
    fn line<'a>(values: impl Iterator<Item = &'a String>) -> String {
        let quoted: Vec<String> = values
            .map(|value| format!("\"{}\"", value.replace('"', "\"\"")))
            .collect();
        quoted.join(",") + "\n"
    }
    line(rows[0].keys())
        + &rows
            .iter()
            .map(|row| line(row.values()))
            .collect::<String>()
}
