//! The block that lines are appended to: the lines as they came, and where their values lie.

use std::sync::Arc;

use hashbrown::HashMap;
use memchr::memmem::Finder;

use super::derived::Derived;
use super::header::Header;
use super::shape_table::{PieceNumbers, ShapeTable};
use super::{Column, Extent, Name, Origin, Rows, Shape, Texts};

pub const BLOCK_ROWS: usize = 8192;
/// Rows times columns. Bounds the cost of logs whose keys keep changing, where each column is
/// nearly empty.
const MAX_CELLS: usize = 512 * BLOCK_ROWS;
/// The lengths of all the shapes, added up. Keeps their list within what can be packed.
const MAX_SHAPES_LEN: usize = 32 * BLOCK_ROWS;
/// What a column costs beyond its values, here and once sealed.
const COLUMN_OVERHEAD: usize = 640;

#[derive(Clone, Debug, Default)]
pub struct OpenBlock {
    pub(super) header: Header,
    /// Row `n` has code `n + 1`.
    pub(super) lines: Texts,
    pub(super) rows: Vec<Row>,
    /// Each row's values in the order of its shape's slots, as offsets into its line.
    pub(super) values: Vec<Extent>,
    pub(super) shapes: Vec<Arc<Shape>>,
    /// By address, which `shapes` keeps from being reused.
    shape_ids: HashMap<usize, u32>,
    pub(super) table: ShapeTable,
    piece_numbers: PieceNumbers,
    pub(super) derived: Derived,
    shape_bytes: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub shape: u32,
    pub first_value: u32,
}

impl OpenBlock {
    /// `values` are the extents in `line` of `shape`'s slots.
    #[inline]
    pub fn push(
        &mut self,
        line: &[u8],
        shape: &Arc<Shape>,
        values: &[Extent],
        time: i64,
        origin: &Arc<Origin>,
    ) {
        let known = self.shape_ids.get(&Arc::as_ptr(shape).addr()).copied();
        let shape = known.unwrap_or_else(|| self.add_shape(shape));
        self.header.push(time, line.len(), origin);
        self.lines.push(line);
        self.rows.push(Row {
            shape,
            first_value: self.values.len() as u32,
        });
        self.values.extend_from_slice(values);
    }

    /// Gives the last row a field that its shape does not have.
    pub fn derive(&mut self, field: &Name, value: &str) {
        self.derived.push(self.len() as u32 - 1, field, value);
    }

    pub fn derived_fields(&self) -> impl Iterator<Item = &Name> {
        self.derived.fields.keys()
    }

    /// What was pushed.
    pub fn row(&self, row: u32) -> (&[u8], &Arc<Shape>, &[Extent]) {
        let Row { shape, first_value } = self.rows[row as usize];
        let shape = &self.shapes[shape as usize];
        (
            self.lines.get(row + 1),
            shape,
            &self.values[first_value as usize..][..shape.slots().len()],
        )
    }

    #[cold]
    fn add_shape(&mut self, shape: &Arc<Shape>) -> u32 {
        let id = self.shapes.len() as u32;
        self.shapes.push(shape.clone());
        self.shape_ids.insert(Arc::as_ptr(shape).addr(), id);
        let before = self.table.heap_size();
        self.table.add(shape, &mut self.piece_numbers);
        self.shape_bytes = self.shape_bytes + shape.heap_size() + self.table.heap_size() - before;
        id
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Whether it should take no more lines, if it may use `max_bytes`.
    #[inline]
    pub fn is_full(&self, max_bytes: usize) -> bool {
        self.len() >= BLOCK_ROWS
            || self.used_bytes() >= max_bytes
            || self.columns() * self.len() >= MAX_CELLS
            || self.table.total_len() >= MAX_SHAPES_LEN
    }

    fn columns(&self) -> usize {
        self.table.are_escaped.len() + self.derived.fields.len()
    }

    #[inline]
    pub(super) fn used_bytes(&self) -> usize {
        self.lines.bytes().len()
            + size_of_val(&self.rows[..])
            + size_of_val(&self.values[..])
            + self.shape_bytes
            + self.derived.bytes
            + self.columns() * COLUMN_OVERHEAD
    }

    /// Empties it, keeping its large buffers.
    pub fn clear(&mut self) {
        let Self {
            mut lines,
            mut rows,
            mut values,
            ..
        } = std::mem::take(self);
        lines.clear();
        rows.clear();
        values.clear();
        *self = Self {
            lines,
            rows,
            values,
            ..Self::default()
        };
    }

    /// Values are cut at ASCII bytes, so they are valid if their lines are.
    pub(super) fn is_valid_utf8(&self) -> bool {
        is_valid_utf8(&self.lines)
    }

    pub(super) fn has_field(&self, field: &str) -> bool {
        self.table.fields.contains_key(field) || self.derived.fields.contains_key(field)
    }

    pub(super) fn column(&self, field: &str, rows: &Rows) -> Option<Column> {
        let both = self
            .slot_column(field, rows)
            .into_iter()
            .chain(self.derived.column(field, rows));
        both.reduce(|own, derived| own.or(&derived))
    }

    fn slot_column(&self, field: &str, rows: &Rows) -> Option<Column> {
        let (columns, lists) = (self.table.fields.get(field)?, self.table.unpacked());
        let read = |&column: &u32| {
            let holds_it = |&piece: &u32| self.table.pieces[piece as usize].1 == Some(column);
            let slot_in_shape =
                Vec::from_iter(lists.iter().map(|pieces| pieces.iter().position(holds_it)));
            let mut texts = Texts::with_capacity(rows.len(), rows.len() * 16);
            let codes = rows.map(|row| {
                let Row { shape, first_value } = self.rows[row];
                slot_in_shape[shape as usize].map_or(0, |slot| {
                    let value = self.values[first_value as usize + slot];
                    texts.push_with(|out| {
                        self.lines
                            .append_part_to(row as u32 + 1, value.range(), out)
                    })
                })
            });
            let valid_utf8 = is_valid_utf8(&texts);
            Column::from_texts(texts, codes)
                .decoded(self.table.are_escaped[column as usize], valid_utf8)
        };
        columns
            .iter()
            .flatten()
            .map(read)
            .reduce(|first, second| first.or(&second))
    }

    pub(super) fn lines(&self, rows: &Rows) -> Texts {
        let Some(rows) = rows.list() else {
            return self.lines.clone();
        };
        let mut lines = Texts::with_capacity(rows.len(), 0);
        rows.iter()
            .for_each(|&row| _ = lines.push(self.lines.get(row + 1)));
        lines
    }

    /// By row, whether the line or one of its fields holds `text`.
    pub(super) fn mentions(&self, text: &[u8], rows: &Rows) -> Vec<bool> {
        let (finder, mut found) = (Finder::new(text), vec![false; self.len()]);
        self.lines
            .containing(&finder, |code| found[code as usize - 1] = true);
        for values in self.derived.fields.values() {
            values.texts.containing(&finder, |code| {
                found[values.rows[code as usize - 1] as usize] = true
            });
        }
        let mut decoded = Vec::new();
        self.lines.containing(&Finder::new(b"\\"), |code| {
            let (line, row) = (self.lines.get(code), self.rows[code as usize - 1]);
            let slots = self.shapes[row.shape as usize]
                .slots()
                .zip(&self.values[row.first_value as usize..]);
            found[code as usize - 1] |= slots
                .filter(|(slot, _)| slot.escaped && slot.field.is_some())
                .any(|(_, value)| {
                    decoded.clear();
                    super::unescape(&line[value.range()], &mut decoded);
                    finder.find(&decoded).is_some()
                });
        });
        rows.map(|row| found[row])
    }
}

/// A string cut inside a character may be completed by the next one, so the buffer's being valid is
/// not enough.
pub(super) fn is_valid_utf8(texts: &Texts) -> bool {
    let starts_inside_a_character =
        |text: &[u8]| text.first().is_some_and(|&byte| byte & 0xC0 == 0x80);
    texts.bytes().is_ascii()
        || simdutf8::basic::from_utf8(texts.bytes()).is_ok()
            && !texts.iter().any(starts_inside_a_character)
}
