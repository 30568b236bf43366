//! Indexes. Each covers one sealed block, is counted in its size, and goes when it does.

mod sorted;
mod spec;
mod trigram;

use std::borrow::Cow;
use std::ops::Range;

use self::sorted::Sorted;
pub use self::spec::{IndexKind, IndexSpec};
use self::trigram::Trigrams;
use super::encoded::Encoded;
use super::sealed::SealedBlock;
use super::{Block, Column, Name, Needle, OpenBlock, Probe, RowSet, Rows, gather, positions};

/// One that the user asked for.
#[derive(Debug)]
pub(super) struct Index {
    spec: IndexSpec,
    data: Data,
}

#[derive(Debug)]
enum Data {
    Sorted(Sorted),
    Trigrams(Trigrams),
}

impl Index {
    /// `None` where no line has its first field.
    pub fn build(spec: &IndexSpec, open: &OpenBlock) -> Option<Self> {
        // Postings are 16 bits.
        let rows = Rows::All(u16::try_from(open.len()).ok()?.into());
        let first = open.column(&spec.fields[0], &rows)?;
        let data = match spec.kind {
            IndexKind::Bitmap => return None,
            IndexKind::Trigram => Data::Trigrams(Trigrams::build(&first)),
            IndexKind::Sorted | IndexKind::Composite => {
                let column = |field: &Name| {
                    open.column(field, &rows)
                        .unwrap_or_else(|| Column::missing(rows.len()))
                };
                Data::Sorted(Sorted::build(
                    &first,
                    &spec.fields[1..].iter().map(column).collect::<Vec<_>>(),
                ))
            }
        };
        Some(Self {
            spec: spec.clone(),
            data,
        })
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + match &self.data {
                Data::Sorted(sorted) => sorted.heap_size(),
                Data::Trigrams(trigrams) => trigrams.heap_size(),
            }
    }
}

/// Some of a field's values in one block, each with the rows that have it.
pub struct ValueIndex<'a> {
    block: &'a SealedBlock,
    entries: Entries<'a>,
}

enum Entries<'a> {
    Bitmap(&'a Encoded, Column),
    Sorted(IndexKind, &'a Sorted, Range<usize>),
    /// An entry for each candidate row.
    Trigrams(&'a Trigrams, RowSet),
}

impl ValueIndex<'_> {
    pub fn kind(&self) -> IndexKind {
        match self.entries {
            Entries::Bitmap(..) => IndexKind::Bitmap,
            Entries::Sorted(kind, ..) => kind,
            Entries::Trigrams(..) => IndexKind::Trigram,
        }
    }

    /// At most how many rows have one of the values, where that is known without building anything.
    pub fn row_bound(&self) -> Option<usize> {
        match &self.entries {
            Entries::Bitmap(..) => None,
            Entries::Trigrams(_, rows) => Some(rows.len()),
            Entries::Sorted(_, sorted, entries) => Some(sorted.postings(entries.clone()).len()),
        }
    }

    /// A row for each value. One may lack the field, and then stands for the rows that do.
    pub fn values(&self) -> Column {
        match &self.entries {
            Entries::Bitmap(_, values) => values.clone(),
            Entries::Trigrams(trigrams, rows) => trigrams.values(rows.list()),
            Entries::Sorted(_, sorted, entries) => sorted.values(entries.clone()),
        }
    }

    /// The rows that have one of the values for which `chosen` is true.
    pub fn rows(&self, chosen: &[bool]) -> RowSet {
        match &self.entries {
            Entries::Bitmap(column, _) => column.rows_with(chosen).expect("it has few values"),
            Entries::Trigrams(_, rows) => RowSet::of(
                gather(rows.list(), &positions(chosen)),
                self.block.header.len(),
            ),
            Entries::Sorted(_, sorted, entries) => {
                let entries = entries.clone().zip(chosen).filter(|(_, chosen)| **chosen);
                let rows = entries.flat_map(|(entry, _)| sorted.postings(entry..entry + 1));
                RowSet::of(rows.map(|&row| row.into()), self.block.header.len())
            }
        }
    }
}

/// Asks for the first rows by one field's number, among rows that all have the same values in some
/// other fields.
#[derive(Clone, Debug)]
pub struct Walk {
    pub field: Name,
    pub descending: bool,
    pub count: usize,
    pub fixed: Vec<(Name, Vec<u8>)>,
}

impl Walk {
    fn value_of(&self, field: &str) -> Option<&[u8]> {
        self.fixed
            .iter()
            .find(|(name, _)| **name == *field)
            .map(|(_, value)| &value[..])
    }

    /// Of `indexes`, the one with the most fields that holds the rows in this order.
    pub fn best_index<'a>(
        &self,
        indexes: impl Iterator<Item = &'a IndexSpec>,
    ) -> Option<&'a IndexSpec> {
        let serves = |spec: &&IndexSpec| {
            let is_ordered = matches!(spec.kind, IndexKind::Sorted | IndexKind::Composite);
            let is_fixed =
                |fields: &[Name]| fields.iter().all(|field| self.value_of(field).is_some());
            is_ordered
                && spec
                    .fields
                    .split_last()
                    .is_some_and(|(last, rest)| *last == self.field && is_fixed(rest))
        };
        indexes.filter(serves).max_by_key(|spec| spec.fields.len())
    }
}

impl SealedBlock {
    fn sorted(&self, wanted: impl Fn(&IndexSpec) -> bool) -> Option<(&IndexSpec, &Sorted)> {
        self.indexes.iter().find_map(|index| match &index.data {
            Data::Sorted(sorted) if wanted(&index.spec) => Some((&index.spec, sorted)),
            _ => None,
        })
    }

    fn trigrams(&self, field: &str) -> Option<&Trigrams> {
        self.indexes.iter().find_map(|index| match &index.data {
            Data::Trigrams(trigrams) if *index.spec.fields[0] == *field => Some(trigrams),
            _ => None,
        })
    }

    pub(super) fn lacks_trigrams_of(&self, field: &str, needle: Needle) -> bool {
        self.trigrams(field)
            .and_then(|index| index.candidates(&[needle], self.header.len()))
            .is_some_and(|rows| rows.is_empty())
    }
}

impl Block {
    /// The rows that have `field`, if that shows without reading it.
    pub fn rows_having(&self, field: &str) -> Option<RowSet> {
        let block = self.indexable(field)?;
        let rows_of = |column: &Encoded| {
            column
                .present()
                .map_or_else(|| RowSet::all(block.header.len()), Cow::into_owned)
        };
        let present = block
            .columns_named(field)
            .map(rows_of)
            .reduce(|one, other| one.union(&other));
        Some(present.unwrap_or_else(|| RowSet::of([], block.header.len())))
    }

    /// Values of `field` among which are all that hold every one of `needles`, if a trigram index
    /// can tell.
    pub fn trigram_index(&self, field: &str, needles: &[Needle]) -> Option<ValueIndex<'_>> {
        let block = self.indexable(field)?;
        let trigrams = block.trigrams(field)?;
        Some(ValueIndex {
            block,
            entries: Entries::Trigrams(trigrams, trigrams.candidates(needles, block.header.len())?),
        })
    }

    /// Values of `field` among which are all that meet `probes`. Without `probes`, only a bitmap
    /// index can serve.
    pub fn value_index(&self, field: &str, probes: &[Probe]) -> Option<ValueIndex<'_>> {
        let block = self.indexable(field)?;
        let sorted = || {
            let (spec, sorted) = block.sorted(|spec| *spec.fields[0] == *field)?;
            Some(Entries::Sorted(
                spec.kind,
                sorted,
                probes.iter().find_map(|&probe| sorted.entries(probe))?,
            ))
        };
        let bitmap = || {
            let mut columns = block.columns_named(field);
            let column = columns.next().filter(|_| columns.next().is_none())?;
            column
                .few_values()
                .map(|values| Entries::Bitmap(column, values))
        };
        Some(ValueIndex {
            block,
            entries: sorted().or_else(bitmap)?,
        })
    }

    /// Of `rows`, the first `walk.count` and all that tie with the last of them; if an index gives
    /// the order, and that many have a number.
    pub fn walk(&self, walk: &Walk, rows: &Rows) -> Option<RowSet> {
        let block = self.indexable(&walk.field)?;
        let best = walk.best_index(block.indexes.iter().map(|index| &index.spec))?;
        best.fields
            .iter()
            .try_for_each(|field| self.indexable(field).map(drop))?;
        let (_, sorted) = block.sorted(|spec| spec == best)?;
        let first_value = walk
            .value_of(&best.fields[0])
            .filter(|_| best.fields.len() > 1);
        let listed;
        let selected = match rows {
            Rows::Set(set) => set,
            _ => {
                listed = rows.list().map_or_else(
                    || RowSet::all(rows.len()),
                    |rows| RowSet::of(rows.iter().copied(), block.header.len()),
                );
                &listed
            }
        };
        Some(RowSet::of(
            sorted.walk(first_value, walk, selected)?,
            block.header.len(),
        ))
    }
}
