//! Joins and lookups, as nested loops.

use std::fmt::{Display, Formatter, Result};
use std::net::Ipv4Addr;

use super::query::{Field, Filter};
use super::steps::{Event, glob_matches};

/// A `join()` or a `match()`.
pub struct Lookup {
    /// The call up to its table or subquery, such as `match(t1.csv`.
    pub opening: String,
    pub rows: Vec<Event>,
    pub kind: Kind,
    /// Each field of the event, with the column that it must match.
    pub pairs: Vec<(Field, Field)>,
    pub include: Vec<Field>,
    /// How many rows each event may be paired with.
    pub most: usize,
    pub keeps: Keeps,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Join,
    Exact,
    IgnoreCase,
    Glob,
    Cidr,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keeps {
    Matched,
    All,
    Unmatched,
}

/// The length of the subnet's prefix, if it holds the address.
fn prefix_holding(subnet: &str, address: &str) -> Option<u32> {
    let bits = |text: &str| text.parse().ok().map(Ipv4Addr::to_bits).map(u64::from);
    let (network, length) = subnet.split_once('/').unwrap_or((subnet, "32"));
    let length: u32 = length.parse().ok()?;
    (bits(network)? >> (32 - length) == bits(address)? >> (32 - length)).then_some(length)
}

impl Lookup {
    /// If the row matches, how closely. Only the closest count.
    fn closeness(&self, event: &Event, row: &Event) -> Option<u32> {
        let mut closeness = 0;
        for (field, column) in &self.pairs {
            let value = event.get(field)?;
            let wanted = row.get(column)?;
            closeness += match self.kind {
                Kind::Join | Kind::Exact => (value == wanted).then_some(0)?,
                Kind::IgnoreCase => (value.to_lowercase() == wanted.to_lowercase()).then_some(0)?,
                Kind::Glob => glob_matches(wanted, value).then_some(0)?,
                Kind::Cidr => prefix_holding(wanted, value)?,
            };
        }
        Some(closeness)
    }

    pub fn apply(&self, event: Event) -> Vec<Event> {
        let Some(closest) = self
            .rows
            .iter()
            .filter_map(|row| self.closeness(&event, row))
            .max()
        else {
            return if self.keeps == Keeps::Matched {
                Vec::new()
            } else {
                vec![event]
            };
        };
        if self.keeps == Keeps::Unmatched {
            return Vec::new();
        }
        let mut rows: Vec<&Event> = self
            .rows
            .iter()
            .filter(|row| self.closeness(&event, row) == Some(closest))
            .collect();
        if self.kind != Kind::Join {
            rows.reverse();
        }
        let paired = |row: &Event| {
            let mut event = event.clone();
            for column in &self.include {
                let lacking = (self.kind == Kind::Join).then_some("");
                event.assign(column, row.get(column).or(lacking).map(str::to_owned));
            }
            event
        };
        rows.into_iter().take(self.most).map(paired).collect()
    }
}

impl Display for Lookup {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let (fields, columns): (Vec<Field>, Vec<Field>) = self.pairs.iter().copied().unzip();
        let sign = if self.keeps == Keeps::Unmatched {
            "!"
        } else {
            ""
        };
        write!(
            out,
            "{sign}{}, field=[{}], include=[{}], ",
            self.opening,
            fields.join(", "),
            self.include.join(", ")
        )?;
        let columns = columns.join(", ");
        let is_strict = self.keeps != Keeps::All;
        let matching = match self.kind {
            Kind::Join => {
                let mode = if is_strict { "inner" } else { "left" };
                return write!(out, "key=[{columns}], max={}, mode={mode})", self.most);
            }
            Kind::Exact => "mode=string",
            Kind::IgnoreCase => "ignoreCase=true",
            Kind::Glob => "mode=glob",
            Kind::Cidr => "mode=cidr",
        };
        write!(
            out,
            "column=[{columns}], nrows={}, strict={is_strict}, {matching})",
            self.most
        )
    }
}

/// `selfJoinFilter()`.
pub struct SelfJoin {
    pub field: Field,
    pub clauses: Vec<Filter>,
    pub prefilter: bool,
}

impl SelfJoin {
    pub fn run(&self, events: &[Event]) -> Vec<Event> {
        let keys_that_meet = |clause: &Filter| -> Vec<&str> {
            events
                .iter()
                .filter(|event| clause.passes(event))
                .filter_map(|event| event.get(self.field))
                .collect()
        };
        let keys: Vec<Vec<&str>> = self.clauses.iter().map(keys_that_meet).collect();
        let is_kept = |event: &&Event| {
            let has_key = event
                .get(self.field)
                .is_some_and(|key| keys.iter().all(|keys| keys.contains(&key)));
            has_key && (!self.prefilter || self.clauses.iter().any(|clause| clause.passes(event)))
        };
        events.iter().filter(is_kept).cloned().collect()
    }
}

impl Display for SelfJoin {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let clauses: Vec<String> = self
            .clauses
            .iter()
            .map(|clause| format!("{{ {clause} }}"))
            .collect();
        write!(
            out,
            "selfJoinFilter({}, where=[{}], prefilter={})",
            self.field,
            clauses.join(", "),
            self.prefilter
        )
    }
}
