//! A block that takes no more lines: shapes, and encoded columns.

use super::encoded::{Encoded, Encoding};
use super::header::Header;
use super::index::Index;
use super::packed::Packed;
use super::shape_table::ShapeTable;
use super::{Column, Name, Probe, Rows, SkipCause};

#[derive(Debug)]
pub struct SealedBlock {
    pub(super) header: Header,
    pub(super) table: ShapeTable,
    pub(super) shape_of_row: Packed,
    /// Every pair of a piece and the next in some shape, in order.
    pub(super) neighbours: Box<[(u32, u32)]>,
    pub(super) columns: Vec<Encoded>,
    pub(super) derived_fields: Vec<Name>,
    pub(super) valid_utf8: bool,
    pub(super) indexes: Vec<Index>,
    pub(super) bytes: usize,
}

impl SealedBlock {
    pub fn heap_size(&self) -> usize {
        self.bytes
    }

    /// Those of the columns that hold `field`.
    pub fn encodings(&self, field: &str) -> impl Iterator<Item = Encoding> {
        self.columns_named(field).map(Encoded::encoding)
    }

    pub(super) fn columns_named(&self, field: &str) -> impl Iterator<Item = &Encoded> {
        self.table
            .fields
            .get(field)
            .into_iter()
            .flatten()
            .flatten()
            .map(|&column| &self.columns[column as usize])
    }

    pub(super) fn column(&self, field: &str, rows: &Rows) -> Option<Column> {
        self.columns_named(field)
            .map(|column| column.read(rows))
            .reduce(|first, second| first.or(&second))
    }

    pub(super) fn rules_out(&self, field: &str, probe: Probe) -> Option<SkipCause> {
        self.columns_named(field)
            .try_fold(SkipCause::Dictionary, |_, column| column.rules_out(probe))
            .or_else(|| {
                let Probe::Holds(needle) = probe else {
                    return None;
                };
                self.lacks_trigrams_of(field, needle)
                    .then_some(SkipCause::Filter)
            })
    }
}
