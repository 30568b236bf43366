//! What a filter asks of one field, in terms that indexes and skip filters can answer.

use crate::column::{Name, Needle};
use crate::store::Probe;

/// Describes a filter whose verdict depends on the value of `field` alone.
pub struct Criterion<'a> {
    pub field: &'a Name,
    pub op: Op,
    /// A value that passes meets all of these. With none, an event without the field may pass.
    pub probes: Vec<Probe<'a>>,
}

impl<'a> Criterion<'a> {
    /// Returns the texts that a passing value must hold.
    pub fn needles(&self) -> Vec<Needle<'a>> {
        let needle_of = |probe: &Probe<'a>| match probe {
            Probe::Holds(needle) => Some(*needle),
            _ => None,
        };
        self.probes.iter().filter_map(needle_of).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Exists,
    Eq,
    /// This stands for any negation.
    Neq,
    Lt,
    Lte,
    Gt,
    Gte,
    In,
    Starts,
    Contains,
    /// This stands for any other pattern, or a regex.
    Like,
}

impl Op {
    /// Returns the name that plans show.
    pub fn name(self) -> &'static str {
        match self {
            Self::Exists => "exists",
            Self::Eq => "eq",
            Self::Neq => "neq",
            Self::Lt => "lt",
            Self::Lte => "lte",
            Self::Gt => "gt",
            Self::Gte => "gte",
            Self::In => "in",
            Self::Starts => "starts",
            Self::Contains => "contains",
            Self::Like => "like",
        }
    }

    pub fn searches_text(self) -> bool {
        matches!(self, Self::Contains | Self::Like)
    }

    /// Returns whether a sorted index holds its matches together.
    pub fn is_range(self) -> bool {
        matches!(
            self,
            Self::Eq | Self::Lt | Self::Lte | Self::Gt | Self::Gte | Self::Starts
        )
    }
}
