//! A block that takes no more lines: shapes, and encoded columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hashbrown::HashMap;

use super::encoded::{Encoded, Gathered};
use super::header::Header;
use super::index::{Index, IndexSpec};
use super::packed::Packed;
use super::split::Layout;
use super::{Column, Dictionary, Extent, Name, OpenBlock, Probe, Rows, Shape, SkipCause, Texts};

#[derive(Debug)]
pub struct SealedBlock {
    pub(super) header: Header,
    pub(super) shapes: Vec<Arc<Shape>>,
    pub(super) shape_of_row: Packed,
    /// For each shape, the column of each slot.
    pub(super) columns_of_shape: Vec<Box<[u32]>>,
    pub(super) columns: Vec<Encoded>,
    /// A field has a column each for its plain values, those that may hold escapes and derived ones; mostly, only one.
    pub(super) fields: HashMap<Name, [Option<u32>; 3]>,
    pub(super) derived_fields: Vec<Name>,
    pub(super) valid_utf8: bool,
    pub(super) indexes: Vec<Index>,
    /// Bytes taken by the bitmaps that queries have had built.
    pub(super) bitmap_bytes: AtomicUsize,
    pub(super) fixed_bytes: usize,
}

/// The values of one column-to-be, as extents in the open block's lines.
#[derive(Default)]
struct Pending {
    rows: Vec<u32>,
    values: Vec<Extent>,
    escaped: bool,
}

impl SealedBlock {
    pub fn seal(open: &OpenBlock, indexes: &[IndexSpec]) -> Self {
        let is_text: Vec<bool> = open.shapes.iter().map(|shape| shape.is_text()).collect();
        let text_rows = (1..).zip(&open.rows).filter(|(_, row)| is_text[row.shape as usize]);
        let layout = Layout::learn(text_rows.map(|(code, _)| open.lines.get(code)).collect::<Vec<_>>().into_iter());
        let mut shapes = open.shapes.clone();
        shapes.extend(layout.as_ref().map(|layout| Arc::new(layout.shape())));

        let (mut fields, mut pending) = (HashMap::<Name, [Option<u32>; 3]>::new(), Vec::new());
        let mut columns_of = |shape: &Arc<Shape>| -> Box<[u32]> {
            let column_of = |slot: &super::Slot| {
                let mut unnamed = None;
                let named =
                    slot.field.clone().map(|field| &mut fields.entry(field).or_default()[usize::from(slot.escaped)]);
                *named.unwrap_or(&mut unnamed).get_or_insert_with(|| {
                    pending.push(Pending { escaped: slot.escaped && slot.field.is_some(), ..Pending::default() });
                    pending.len() as u32 - 1
                })
            };
            shape.slots().iter().map(column_of).collect()
        };
        let columns_of_shape: Vec<_> = shapes.iter().map(&mut columns_of).collect();

        // Sized up front, so that they are never moved. Any text line may turn out to split.
        let mut rows_of_shape = vec![0; shapes.len()];
        open.rows.iter().for_each(|row| rows_of_shape[row.shape as usize] += 1);
        rows_of_shape[open.shapes.len()..].fill(open.len());
        let mut sizes = vec![0; pending.len()];
        for (columns, rows) in columns_of_shape.iter().zip(rows_of_shape) {
            columns.iter().for_each(|&column| sizes[column as usize] += rows);
        }
        for (column, size) in pending.iter_mut().zip(sizes) {
            (column.rows, column.values) = (Vec::with_capacity(size), Vec::with_capacity(size));
        }

        let (mut shape_of_row, mut parts) = (Vec::with_capacity(open.len()), Vec::new());
        for (index, row) in (0..).zip(&open.rows) {
            let splits = |layout: &Layout| layout.split(open.lines.get(index + 1), &mut parts).is_some();
            let (shape, values) = match is_text[row.shape as usize] && layout.as_ref().is_some_and(splits) {
                true => (shapes.len() - 1, &parts[..]),
                false => (row.shape as usize, &open.values[row.first_value as usize..]),
            };
            shape_of_row.push(shape as u32);
            let start = open.lines.start(index + 1) as u32;
            for (&column, value) in columns_of_shape[shape].iter().zip(values) {
                let column = &mut pending[column as usize];
                column.rows.push(index);
                column.values.push(Extent { start: start + value.start, end: start + value.end });
            }
        }

        let (valid_utf8, text, mut dictionary) = (open.is_valid_utf8(), open.lines.bytes(), Dictionary::default());
        let encode = |Pending { rows, values, escaped }| {
            let column = Gathered { rows: &rows, block_len: open.len(), escaped, valid_utf8 };
            Encoded::new(&column, values.iter().map(|value| &text[value.range()]), &mut dictionary)
        };
        let mut columns: Vec<Encoded> = pending.into_iter().map(encode).collect();
        for (field, values) in &open.derived.fields {
            fields.entry(field.clone()).or_default()[2] = Some(columns.len() as u32);
            let column = Gathered { rows: &values.rows, block_len: open.len(), escaped: false, valid_utf8: true };
            let texts = (1..values.rows.len() as u32 + 1).map(|code| values.texts.get(code));
            columns.push(Encoded::new(&column, texts, &mut dictionary));
        }

        let (header, shape_of_row) = (open.header.clone(), Packed::from_slice(&shape_of_row));
        let indexes: Vec<Index> = indexes.iter().filter_map(|spec| Index::build(spec, open)).collect();
        let fixed_bytes = size_of::<Self>()
            + indexes.iter().map(Index::heap_size).sum::<usize>()
            + header.heap_size()
            + shape_of_row.heap_size()
            + shapes.iter().map(|shape| shape.heap_size() + shape.slots().len() * size_of::<u32>()).sum::<usize>()
            + columns.iter().map(|column| size_of::<Encoded>() + column.heap_size()).sum::<usize>()
            + fields.allocation_size();
        Self {
            header,
            shapes,
            shape_of_row,
            columns_of_shape,
            columns,
            fields,
            derived_fields: open.derived_fields().cloned().collect(),
            valid_utf8,
            indexes,
            bitmap_bytes: AtomicUsize::new(0),
            fixed_bytes,
        }
    }

    pub fn heap_size(&self) -> usize {
        self.fixed_bytes + self.bitmap_bytes.load(Ordering::Relaxed)
    }

    pub(super) fn columns_named(&self, field: &str) -> impl Iterator<Item = &Encoded> {
        self.fields.get(field).into_iter().flatten().flatten().map(|&column| &self.columns[column as usize])
    }

    pub(super) fn column(&self, field: &str, rows: &Rows) -> Option<Column> {
        self.columns_named(field).map(|column| column.read(rows)).reduce(|first, second| first.or(&second))
    }

    pub(super) fn rules_out(&self, field: &str, probe: Probe) -> Option<SkipCause> {
        self.columns_named(field).try_fold(SkipCause::Dictionary, |_, column| column.rules_out(probe)).or_else(|| {
            let Probe::Holds(needle) = probe else { return None };
            self.lacks_trigrams_of(field, needle).then_some(SkipCause::Filter)
        })
    }

    /// Rebuilds the lines, reading only the columns that their shapes use.
    pub(super) fn lines(&self, rows: &Rows) -> Texts {
        let shape_of_row = self.shape_of_row.read(rows);
        let mut used = vec![false; self.shapes.len()];
        shape_of_row.iter().for_each(|&shape| used[shape as usize] = true);
        let mut read = vec![None; self.columns.len()];
        for shape in super::positions(&used) {
            for &column in &self.columns_of_shape[shape as usize] {
                read[column as usize].get_or_insert_with(|| self.columns[column as usize].read_stored(rows));
            }
        }
        let slots_of = |columns: &[u32]| {
            let columns = columns.iter().filter_map(|&column| read[column as usize].as_ref());
            columns.map(|column| (column.texts(), column.codes())).collect::<Vec<_>>()
        };
        let slots_of_shape: Vec<_> = self.columns_of_shape.iter().map(|columns| slots_of(columns)).collect();

        let mut lines = Texts::with_capacity(rows.len(), self.header.raw_bytes(rows) as usize + super::texts::WIDE);
        for (row, &shape) in shape_of_row.iter().enumerate() {
            let (slots, shape) = (&slots_of_shape[shape as usize], &self.shapes[shape as usize]);
            lines.push_with(|out| {
                for (slot, (texts, codes)) in slots.iter().enumerate() {
                    shape.append_literal(slot, out);
                    texts.append_to(codes[row], out);
                }
                shape.append_literal(slots.len(), out);
            });
        }
        lines
    }
}
