//! The indexes that users ask for. Each covers one sealed block, is counted in its size, and goes
//! when it does.

mod sorted;
mod spec;
mod trigram;
mod walk;

pub use self::sorted::SortedIndex;
pub use self::spec::{IndexKind, IndexSpec, IndexSpecError};
pub use self::trigram::TrigramIndex;
pub use self::walk::IndexWalk;
use crate::column::{Column, Name};

#[derive(Debug)]
pub struct BlockIndex {
    pub spec: IndexSpec,
    data: IndexData,
}

#[derive(Debug)]
enum IndexData {
    Sorted(SortedIndex),
    Trigram(TrigramIndex),
}

impl BlockIndex {
    /// Indexes the columns that `read` gives for the spec's fields. Returns `None` where no line
    /// has the first field.
    pub fn build(spec: &IndexSpec, read: impl Fn(&str) -> Option<Column>) -> Option<Self> {
        let first = read(&spec.fields[0])?;
        // An index holds rows in 16 bits.
        if first.len() > u16::MAX.into() {
            return None;
        }
        let data = match spec.kind {
            IndexKind::Bitmap => return None,
            IndexKind::Trigram => IndexData::Trigram(TrigramIndex::build(&first)),
            IndexKind::Sorted | IndexKind::Composite => {
                let column =
                    |field: &Name| read(field).unwrap_or_else(|| Column::missing(first.len()));
                let others: Vec<Column> = spec.fields[1..].iter().map(column).collect();
                IndexData::Sorted(SortedIndex::build(&first, &others))
            }
        };
        Some(Self {
            spec: spec.clone(),
            data,
        })
    }

    pub fn starts_with(&self, field: &str) -> bool {
        *self.spec.fields[0] == *field
    }

    pub fn as_sorted(&self) -> Option<&SortedIndex> {
        match &self.data {
            IndexData::Sorted(sorted) => Some(sorted),
            IndexData::Trigram(_) => None,
        }
    }

    pub fn as_trigram(&self) -> Option<&TrigramIndex> {
        match &self.data {
            IndexData::Sorted(_) => None,
            IndexData::Trigram(trigrams) => Some(trigrams),
        }
    }

    pub fn heap_size(&self) -> usize {
        let data = match &self.data {
            IndexData::Sorted(sorted) => sorted.heap_size(),
            IndexData::Trigram(trigrams) => trigrams.heap_size(),
        };
        size_of::<Self>() + data
    }
}
