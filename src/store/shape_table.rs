//! One block's shapes, as lists of its pieces, and the column that holds each piece's values.

use std::sync::Arc;

use hashbrown::HashMap;

use super::packed::{Integers, Packed};
use super::shape::Piece;
use super::{Name, Shape};

#[derive(Clone, Debug, Default)]
pub struct ShapeTable {
    /// Each with its column, unless it ends the line.
    pub pieces: Vec<(Arc<Piece>, Option<u32>)>,
    /// The pieces of one shape after another, and where each shape ends.
    lists: Packed,
    ends: Packed,
    /// A field has a column each for its plain values, those that may hold escapes and derived
    /// ones; mostly, only one.
    pub fields: HashMap<Name, [Option<u32>; 3]>,
    /// By column, whether a backslash in its values starts an escape.
    pub are_escaped: Vec<bool>,
    piece_bytes: usize,
}

/// The number in a table of each piece, by its address, which the table keeps from being reused.
pub type PieceNumbers = HashMap<usize, u32>;

impl ShapeTable {
    pub fn add(&mut self, shape: &Shape, numbers: &mut PieceNumbers) {
        for piece in &shape.pieces {
            let number = *numbers
                .entry(Arc::as_ptr(piece).addr())
                .or_insert_with(|| self.add_piece(piece));
            self.lists.push(number);
        }
        self.ends.push(self.lists.len() as u32);
    }

    fn add_piece(&mut self, piece: &Arc<Piece>) -> u32 {
        let column = (!piece.ends_line).then(|| {
            let mut unnamed = None;
            let named = piece
                .field
                .clone()
                .map(|it| &mut self.fields.entry(it).or_default()[usize::from(piece.escaped)]);
            *named.unwrap_or(&mut unnamed).get_or_insert_with(|| {
                self.are_escaped
                    .push(piece.escaped && piece.field.is_some());
                self.are_escaped.len() as u32 - 1
            })
        });
        self.piece_bytes += piece.heap_size();
        self.pieces.push((piece.clone(), column));
        self.pieces.len() as u32 - 1
    }

    pub fn shapes(&self) -> usize {
        self.ends.len()
    }

    /// The lengths of all the shapes, added up.
    pub fn total_len(&self) -> usize {
        self.lists.len()
    }

    /// The numbers of one shape's pieces.
    fn pieces_of(&self, shape: usize) -> impl Iterator<Item = u32> {
        let start = shape
            .checked_sub(1)
            .map_or(0, |before| self.ends.get(before));
        (start..self.ends.get(shape)).map(|at| self.lists.get(at as usize))
    }

    /// The numbers of the pieces that some of `shapes` has, each once, in the order of the shapes.
    pub fn pieces_among(&self, shapes: &[u32]) -> Vec<u32> {
        let (mut is_used, mut is_new) = (vec![false; self.shapes()], vec![true; self.pieces.len()]);
        shapes
            .iter()
            .for_each(|&shape| is_used[shape as usize] = true);
        let pieces = (0..self.shapes())
            .filter(|&shape| is_used[shape])
            .flat_map(|shape| self.pieces_of(shape));
        pieces
            .filter(|&piece| std::mem::take(&mut is_new[piece as usize]))
            .collect()
    }

    /// The column of each slot among `pieces`.
    pub fn columns_of(&self, pieces: &[u32]) -> impl Iterator<Item = usize> {
        pieces
            .iter()
            .filter_map(|&piece| Some(self.pieces[piece as usize].1? as usize))
    }

    /// For reading many shapes.
    pub fn unpacked(&self) -> PieceLists {
        PieceLists {
            lists: self.lists.to_vec(),
            offsets: [vec![0], self.ends.to_vec()].concat(),
        }
    }

    pub fn heap_size(&self) -> usize {
        self.piece_bytes
            + self.lists.heap_size()
            + self.ends.heap_size()
            + self.fields.allocation_size()
    }
}

/// The numbers of each shape's pieces.
#[derive(Debug)]
pub struct PieceLists {
    lists: Vec<u32>,
    offsets: Vec<u32>,
}

impl PieceLists {
    #[inline]
    pub fn of(&self, shape: usize) -> &[u32] {
        &self.lists[self.offsets[shape] as usize..self.offsets[shape + 1] as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        (0..self.offsets.len() - 1).map(|shape| self.of(shape))
    }
}
