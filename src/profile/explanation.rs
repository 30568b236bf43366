//! The plan of a query, as `tailspan explain` and the API give it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::figures::with_commas;
use crate::store::IndexKind;
use crate::text::terminal::{one_line, printable};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub plan: PlanKind,
    pub order: Order,
    /// Whether indexes and block headers alone give the number of matches.
    pub total_cheap: bool,
    pub table_rows: u64,
    /// The filters that indexes answer.
    pub source: Vec<Entry>,
    /// The filters that test rows.
    pub postfilter: Vec<Entry>,
    pub hints: Vec<Hint>,
    /// The filters on tags.
    pub prefilters: Vec<String>,
    pub steps: Vec<PlanStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanKind {
    Scan,
    Bitmap,
    Leaf,
    Union,
    Intersect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    None,
    Sort,
    IndexWalk,
    Composite,
    CompositeExact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub field: String,
    pub op: String,
    pub index: Option<IndexKind>,
    pub role: FilterRole,
    pub estimated_rows: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FilterRole {
    Seed,
    Postfilter,
}

/// It names fields, and never their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    #[serde(rename = "type")]
    pub kind: HintKind,
    pub field: String,
    pub reason: String,
    /// The line of configuration that follows it.
    pub config: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HintKind {
    AddIndex,
    AddTrigramIndex,
    CompositeIndex,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlanStep {
    pub id: usize,
    pub kind: String,
    pub text: String,
}

/// One of these enumerations' values, as JSON spells it.
pub fn word(value: impl Serialize) -> String {
    serde_json::json!(value)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

impl fmt::Display for Hint {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "hint: {} on {}: {}\n      {}",
            word(self.kind),
            printable(&self.field),
            printable(&self.reason),
            printable(&self.config)
        )
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let total = if self.total_cheap {
            "indexes give the total"
        } else {
            "the total needs a scan"
        };
        writeln!(
            out,
            "plan {} · order {} · {} rows · {total}\n",
            word(self.plan),
            word(self.order),
            with_commas(self.table_rows)
        )?;
        self.prefilters
            .iter()
            .try_for_each(|text| writeln!(out, "     {} (prefilter)", printable(text)))?;
        self.steps
            .iter()
            .try_for_each(|step| writeln!(out, "{:>3}  {}", step.id, one_line(&step.text)))?;
        for (index, entry) in self.source.iter().chain(&self.postfilter).enumerate() {
            let (gap, kind) = (
                if index == 0 { "\n" } else { "" },
                entry.index.map_or("no", IndexKind::name),
            );
            write!(
                out,
                "{gap}{:<10}  {} {}: {kind} index",
                word(entry.role),
                printable(&entry.field),
                printable(&entry.op)
            )?;
            writeln!(
                out,
                "{}",
                entry
                    .estimated_rows
                    .map(|rows| format!(", about {} rows", with_commas(rows)))
                    .unwrap_or_default()
            )?;
        }
        self.hints
            .iter()
            .try_for_each(|hint| writeln!(out, "\n{hint}"))
    }
}
