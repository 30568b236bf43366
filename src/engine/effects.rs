//! Which fields a step reads and writes, which is what makes it safe to move another past it.

use super::Batch;
use super::table::Slot;
use crate::store::Name;

/// A set of field names. It may hold more than is touched, never less.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    names: Vec<Name>,
    /// Every name that starts with one of these. The empty one stands for any field.
    prefixes: Vec<Name>,
}

impl Fields {
    pub fn any() -> Self {
        Self::starting_with("")
    }

    pub fn named(name: &str) -> Self {
        Self {
            names: vec![name.into()],
            prefixes: Vec::new(),
        }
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

    /// Those that are known by name.
    pub fn known(&self) -> &[Name] {
        &self.names
    }

    pub fn first_name(&self) -> Option<&str> {
        self.names.first().map(|name| &**name)
    }

    /// All of them, unless some are known only by how they start.
    pub fn names(&self) -> Option<&[Name]> {
        self.prefixes.is_empty().then_some(&self.names)
    }

    pub fn contains(&self, field: &str) -> bool {
        self.names.iter().any(|name| **name == *field)
            || self
                .prefixes
                .iter()
                .any(|prefix| field.starts_with(&**prefix))
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let reaches_into = |one: &Self, other: &Self| {
            one.names.iter().any(|name| other.contains(name))
                || one.prefixes.iter().any(|longer| {
                    other
                        .prefixes
                        .iter()
                        .any(|prefix| longer.starts_with(&**prefix))
                })
        };
        reaches_into(self, other) || reaches_into(other, self)
    }
}

/// Gathered while a step is planned: reading an argument as a field or as a target records it.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub reads: Fields,
    /// Those among them whose values count only if they are numbers.
    pub reads_as_numbers: Fields,
    /// Set or removed.
    pub writes: Fields,
    /// Those that it looks events up in.
    pub tables: Vec<Slot>,
    /// Whether its output holds no field but those that it reads.
    pub is_closed: bool,
    /// Whether it is no step at all, but says something about the whole query.
    pub is_directive: bool,
    /// Whether what it makes of an event depends on when the query runs, or on its search interval.
    pub reads_run_times: bool,
    /// Whether a row of its time series also takes in earlier slots.
    pub reads_other_slots: bool,
    /// Whether it may give several events for one.
    pub repeats_events: bool,
}

impl Effects {
    /// Takes in those of a step inside this one.
    pub fn add(&mut self, inner: &Self) {
        self.reads.add(inner.reads.clone());
        self.reads_as_numbers.add(inner.reads_as_numbers.clone());
        self.writes.add(inner.writes.clone());
        self.tables.extend(&inner.tables);
        self.reads_run_times |= inner.reads_run_times;
        self.reads_other_slots |= inner.reads_other_slots;
        self.repeats_events |= inner.repeats_events;
    }

    /// Panics if a step that made `after` of `before` did something that it did not declare. For
    /// debug builds, in which every test of a function then checks its declaration too.
    pub fn assert_cover(&self, before: &Batch, after: &Batch) {
        assert!(
            after.len() <= before.len() || self.repeats_events,
            "an undeclared repeat of events"
        );
        let ((read_before, written_before), (read, written)) = (before.touched(), after.touched());
        for field in read.iter().filter(|field| !read_before.contains(field)) {
            assert!(
                self.reads.contains(field) || self.writes.contains(field),
                "an undeclared read of {field}"
            );
        }
        for field in written
            .iter()
            .filter(|field| !written_before.contains(field))
        {
            assert!(
                self.writes.contains(field),
                "an undeclared write of {field}"
            );
        }
    }
}
