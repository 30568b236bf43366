//! The plan of a query, as `tailspan explain` and the API give it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::display::with_commas;
use crate::store::IndexKind;
use crate::text::terminal::{one_line, printable};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub plan: PlanKind,
    pub order: OrderKind,
    /// Whether indexes and block headers alone give the number of matches.
    pub total_cheap: bool,
    pub table_rows: u64,
    /// The filters that indexes answer.
    pub source: Vec<ExplainedFilter>,
    /// The filters that test rows.
    pub postfilter: Vec<ExplainedFilter>,
    pub hints: Vec<Hint>,
    /// The filters on tags.
    pub prefilters: Vec<String>,
    pub steps: Vec<PlanStep>,
}

/// How indexes are combined to find the events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanKind {
    Scan,
    Bitmap,
    Leaf,
    Union,
    Intersect,
}

/// How the result gets its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OrderKind {
    None,
    Sort,
    IndexWalk,
    Composite,
    CompositeExact,
}

/// A filter on one field, and the index that serves it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ExplainedFilter {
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

/// Advice on an index that would speed a query up. It names fields, and never their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hint {
    #[serde(rename = "type")]
    pub kind: HintKind,
    pub field: String,
    pub reason: String,
    /// The line of configuration that follows the advice.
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

/// Returns a variant of an enum as JSON spells it, such as `index_walk`.
pub fn json_name(value: impl Serialize) -> String {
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
            json_name(self.kind),
            printable(&self.field),
            printable(&self.reason),
            printable(&self.config)
        )
    }
}

impl fmt::Display for ExplainedFilter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{:<10}  {} {}: {} index",
            json_name(self.role),
            printable(&self.field),
            printable(&self.op),
            self.index.map_or("no", IndexKind::name)
        )?;
        if let Some(rows) = self.estimated_rows {
            write!(out, ", about {} rows", with_commas(rows))?;
        }
        Ok(())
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
            json_name(self.plan),
            json_name(self.order),
            with_commas(self.table_rows)
        )?;
        for text in &self.prefilters {
            writeln!(out, "     {} (prefilter)", printable(text))?;
        }
        for step in &self.steps {
            writeln!(out, "{:>3}  {}", step.id, one_line(&step.text))?;
        }
        if !self.source.is_empty() || !self.postfilter.is_empty() {
            writeln!(out)?;
        }
        for filter in self.source.iter().chain(&self.postfilter) {
            writeln!(out, "{filter}")?;
        }
        for hint in &self.hints {
            writeln!(out, "\n{hint}")?;
        }
        Ok(())
    }
}
