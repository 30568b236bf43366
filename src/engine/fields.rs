//! Sets of field names.

use crate::column::Name;

/// A set of field names. It may hold more than a step touches, never less.
#[derive(Clone, Debug, Default)]
pub struct FieldSet {
    names: Vec<Name>,
    /// The set also holds every name that starts with one of these. The empty prefix stands for
    /// any field.
    prefixes: Vec<Name>,
}

impl FieldSet {
    pub fn any() -> Self {
        Self::starting_with("")
    }

    pub fn named(name: &str) -> Self {
        Self::of(&[name.into()])
    }

    pub fn of(names: &[Name]) -> Self {
        Self {
            names: names.to_vec(),
            prefixes: Vec::new(),
        }
    }

    pub fn starting_with(prefix: &str) -> Self {
        Self {
            names: Vec::new(),
            prefixes: vec![prefix.into()],
        }
    }

    pub fn add(&mut self, other: Self) {
        self.names.extend(other.names);
        self.prefixes.extend(other.prefixes);
    }

    /// Returns the fields that are known by their whole name.
    pub fn known(&self) -> &[Name] {
        &self.names
    }

    pub fn first_name(&self) -> Option<&str> {
        self.names.first().map(|name| &**name)
    }

    /// Returns all the fields, unless some are known only by how they start.
    pub fn names(&self) -> Option<&[Name]> {
        self.prefixes.is_empty().then_some(&self.names)
    }

    /// Returns whether the set holds `field` by its whole name, rather than through a prefix.
    pub fn has_name(&self, field: &str) -> bool {
        self.names.iter().any(|name| **name == *field)
    }

    pub fn contains(&self, field: &str) -> bool {
        self.has_name(field) || self.has_prefix_of(field)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.reaches_into(other) || other.reaches_into(self)
    }

    fn has_prefix_of(&self, text: &str) -> bool {
        self.prefixes
            .iter()
            .any(|prefix| text.starts_with(&**prefix))
    }

    /// Returns whether `other` covers one of this set's names or prefixes.
    fn reaches_into(&self, other: &Self) -> bool {
        self.names.iter().any(|name| other.contains(name))
            || self
                .prefixes
                .iter()
                .any(|prefix| other.has_prefix_of(prefix))
    }
}
