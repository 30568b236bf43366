//! A request to read rows in the order of an index.

use super::{IndexKind, IndexSpec};
use crate::column::Name;

/// Asks for the first rows by one field's number, among rows that all have the same values in some
/// other fields.
#[derive(Clone, Debug)]
pub struct IndexWalk {
    pub field: Name,
    pub descending: bool,
    pub count: usize,
    /// Each of those other fields, with its value.
    pub fixed: Vec<(Name, Vec<u8>)>,
}

impl IndexWalk {
    pub(in crate::store) fn value_of(&self, field: &str) -> Option<&[u8]> {
        self.fixed
            .iter()
            .find(|(name, _)| **name == *field)
            .map(|(_, value)| &value[..])
    }

    /// Returns the one of `indexes` with the most fields that holds the rows in this order.
    pub fn best_index<'a>(
        &self,
        indexes: impl Iterator<Item = &'a IndexSpec>,
    ) -> Option<&'a IndexSpec> {
        indexes
            .filter(|spec| self.is_served_by(spec))
            .max_by_key(|spec| spec.fields.len())
    }

    fn is_served_by(&self, spec: &IndexSpec) -> bool {
        let Some((last, others)) = spec.fields.split_last() else {
            return false;
        };
        matches!(spec.kind, IndexKind::Sorted | IndexKind::Composite)
            && *last == self.field
            && others.iter().all(|field| self.value_of(field).is_some())
    }
}
