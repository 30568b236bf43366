//! What a reader sees of a block, open or sealed.

use std::sync::Arc;

use hashbrown::HashSet;

use super::header::Header;
use super::lines::Lines;
use super::open::is_valid_utf8;
use super::packed::Integers;
use super::sealed::SealedBlock;
use super::search::Search;
use super::shape_table::ShapeTable;
use super::values::Composite;
use super::{
    Column, IndexSpec, Name, Needle, OpenBlock, Origin, Probe, Rows, SkipCause, Texts, simd,
};

pub const RAWSTRING: &str = "@rawstring";
pub const TIMESTAMP: &str = "@timestamp";
pub const SOURCE: &str = "@source";
/// The start of a row's slot of time, in a time series.
pub const BUCKET: &str = "_bucket";

/// Up to [`super::BLOCK_ROWS`] events that no longer change. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Block(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Open(Arc<OpenBlock>),
    Sealed(Arc<SealedBlock>),
}

impl From<Arc<OpenBlock>> for Block {
    fn from(open: Arc<OpenBlock>) -> Self {
        Self(Kind::Open(open))
    }
}

impl From<Arc<SealedBlock>> for Block {
    fn from(sealed: Arc<SealedBlock>) -> Self {
        Self(Kind::Sealed(sealed))
    }
}

impl Block {
    pub fn seal(open: &OpenBlock, indexes: &[IndexSpec]) -> Self {
        Arc::new(SealedBlock::seal(open, indexes)).into()
    }

    /// This block if it is sealed, and a sealed copy if not.
    pub fn sealed(&self, indexes: &[IndexSpec]) -> Self {
        match &self.0 {
            Kind::Open(open) => Self::seal(open, indexes),
            Kind::Sealed(_) => self.clone(),
        }
    }

    /// The block, if it is sealed and `field` comes from its lines alone. Only then can an index
    /// speak for the field.
    pub(super) fn indexable(&self, field: &str) -> Option<&SealedBlock> {
        let Kind::Sealed(sealed) = &self.0 else {
            return None;
        };
        (!matches!(field, TIMESTAMP | RAWSTRING) && !self.is_configured(field)).then_some(sealed)
    }

    fn is_configured(&self, field: &str) -> bool {
        self.header()
            .origins()
            .iter()
            .any(|origin| origin.get(field).is_some())
    }

    /// Whether some event has `field` from its line or from a `parser`.
    pub fn has_own_field(&self, field: &str) -> bool {
        match &self.0 {
            Kind::Open(open) => open.has_field(field),
            Kind::Sealed(sealed) => {
                sealed.table.fields.contains_key(field)
                    || sealed.derived_fields.iter().any(|name| **name == *field)
            }
        }
    }

    pub fn has_field(&self, field: &str) -> bool {
        matches!(field, TIMESTAMP | RAWSTRING)
            || self.is_configured(field)
            || self.has_own_field(field)
    }

    /// The files that its events are from, and by row the index of its own.
    pub fn origins(&self, rows: &Rows) -> (&[Arc<Origin>], Vec<u32>) {
        (self.header().origins(), self.header().origin_numbers(rows))
    }

    pub fn is_sealed(&self) -> bool {
        matches!(self.0, Kind::Sealed(_))
    }

    fn header(&self) -> &Header {
        match &self.0 {
            Kind::Open(open) => &open.header,
            Kind::Sealed(sealed) => &sealed.header,
        }
    }

    fn table(&self) -> &ShapeTable {
        match &self.0 {
            Kind::Open(open) => &open.table,
            Kind::Sealed(sealed) => &sealed.table,
        }
    }

    pub fn all_rows(&self) -> Rows {
        Rows::All(self.header().len())
    }

    /// The earliest and latest event time, unless it is empty.
    pub fn time_bounds(&self) -> Option<(i64, i64)> {
        self.header().time_bounds()
    }

    pub fn times(&self, rows: &Rows) -> Vec<i64> {
        self.header().times(rows)
    }

    /// The length of the lines, without their terminators.
    pub fn raw_bytes(&self, rows: &Rows) -> u64 {
        self.header().raw_bytes(rows)
    }

    /// The lines byte for byte, with codes from 1 in the order of `rows`.
    pub fn lines(&self, rows: &Rows) -> Texts {
        match &self.0 {
            Kind::Open(open) => open.lines(rows),
            Kind::Sealed(sealed) => Lines::new(sealed, rows).all(),
        }
    }

    /// Any field, tag or built-in. What the store or the configuration says beats what a line
    /// claims.
    pub fn column(&self, field: &str, rows: &Rows) -> Column {
        if field == TIMESTAMP {
            return Column::from_doubles(rows.len(), |out| {
                simd::update(out, &self.times(rows), |out, time| *out = time as f64)
            });
        }
        if field == RAWSTRING {
            if let Kind::Sealed(sealed) = &self.0
                && sealed.valid_utf8
            {
                return Column::aligned(Composite::Lines(Lines::new(sealed, rows)).into(), None);
            }
            let lines = self.lines(rows);
            let valid_utf8 = is_valid_utf8(&lines);
            return Column::aligned(lines.into(), None).decoded(false, valid_utf8);
        }
        let own = match &self.0 {
            Kind::Open(open) => open.column(field, rows),
            Kind::Sealed(sealed) => sealed.column(field, rows),
        };
        let both = self
            .header()
            .origin_column(field, rows)
            .into_iter()
            .chain(own);
        both.reduce(|configured, own| configured.or(&own))
            .unwrap_or_else(|| Column::missing(rows.len()))
    }

    /// Every field that one of `rows` has: the built-ins and tags, then the lines' own in the order
    /// written.
    pub fn fields(&self, rows: &Rows) -> Vec<Name> {
        let shape_of_row = match &self.0 {
            Kind::Open(open) => rows.map(|row| open.rows[row].shape),
            Kind::Sealed(sealed) => sealed.shape_of_row.read(rows),
        };
        let pieces = self.table().pieces_among(&shape_of_row).into_iter();
        let own = pieces.filter_map(|piece| self.table().pieces[piece as usize].0.field.as_ref());
        let derived: Vec<&Name> = match &self.0 {
            Kind::Open(open) => open.derived_fields().collect(),
            Kind::Sealed(sealed) => sealed.derived_fields.iter().collect(),
        };
        let own = own.chain(
            derived
                .into_iter()
                .filter(|name| self.column(name, rows).present().contains(&true)),
        );
        let configured = self
            .header()
            .origins()
            .iter()
            .flat_map(|origin| &origin.fields)
            .map(|(name, _)| name);
        let (built_in, mut seen) = ([TIMESTAMP, RAWSTRING].map(Name::from), HashSet::new());
        built_in
            .iter()
            .chain(configured)
            .chain(own)
            .filter(|&name| seen.insert(name))
            .cloned()
            .collect()
    }

    /// Why no row's `field` can meet `probe`, if that shows without reading it.
    pub fn rules_out(&self, field: &str, probe: Probe) -> Option<SkipCause> {
        match (field, probe, &self.0) {
            (TIMESTAMP, Probe::Within(low, high), _) => {
                let (earliest, latest) = self.time_bounds()?;
                ((latest as f64) < low || earliest as f64 > high).then_some(SkipCause::Range)
            }
            (RAWSTRING, Probe::Holds(needle), _) => self.rules_out_text(needle.text),
            (TIMESTAMP | RAWSTRING, ..) => None,
            _ if self.is_configured(field) => None,
            (_, _, Kind::Open(open)) => (!open.has_field(field)).then_some(SkipCause::Dictionary),
            (_, _, Kind::Sealed(sealed)) => sealed.rules_out(field, probe),
        }
    }

    /// Why no row can [mention](Self::mentions) `text`, if that shows without reading it.
    pub fn rules_out_text(&self, text: &[u8]) -> Option<SkipCause> {
        let Kind::Sealed(sealed) = &self.0 else {
            return None;
        };
        (is_searchable_as_stored(text) && Search::plan(sealed, text)?.is_hopeless())
            .then_some(SkipCause::Filter)
    }

    /// The fields that free text is sought in, besides the line.
    pub fn searched_fields(&self, rows: &Rows) -> Vec<Name> {
        let mut fields = self.fields(rows);
        fields.retain(|field| {
            ![TIMESTAMP, RAWSTRING, SOURCE].contains(&&**field) && !field.starts_with('#')
        });
        fields
    }

    /// By row, whether the line, or a value in it once its escapes are resolved, holds `text`; and
    /// the bytes read to tell.
    pub fn mentions(&self, text: &[u8], rows: &Rows) -> (Vec<bool>, u64) {
        match &self.0 {
            _ if !is_searchable_as_stored(text) => {}
            Kind::Open(open) => {
                return (open.mentions(text, rows), open.lines.bytes().len() as u64);
            }
            Kind::Sealed(sealed) => {
                if let Some(search) = Search::plan(sealed, text) {
                    return search.run(rows);
                }
            }
        }
        let (mut found, mut bytes) = (vec![false; rows.len()], 0);
        for field in self
            .searched_fields(rows)
            .iter()
            .map(|field| &**field)
            .chain([RAWSTRING])
        {
            let column = self.column(field, rows);
            found
                .iter_mut()
                .zip(column.find(Needle::anywhere(text)))
                .for_each(|(found, hit)| *found |= hit);
            bytes += column.heap_size() as u64;
        }
        (found, bytes)
    }
}

/// Invalid bytes read as U+FFFD, which the stored bytes do not hold.
fn is_searchable_as_stored(text: &[u8]) -> bool {
    !text.is_empty() && !Needle::anywhere("\u{fffd}".as_bytes()).is_in(text)
}
