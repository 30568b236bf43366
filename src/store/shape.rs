//! What lines of one layout have in common.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use indexmap::IndexMap;

use super::Name;
use super::texts::WIDE;

/// What an allocation, and the entry that finds it, cost beyond the bytes asked for.
const OVERHEAD: usize = 48;

/// Where a value lies in a line or a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub start: u32,
    pub end: u32,
}

impl Extent {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// The place of one value in a [`Shape`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slot<'a> {
    /// A slot with none only serves to rebuild the line.
    pub field: Option<&'a str>,
    /// Whether a backslash in the value starts a JSON escape.
    pub escaped: bool,
}

/// A literal, and the slot that follows it unless it ends the line.
#[derive(Debug)]
pub(super) struct Piece {
    padded_literal: Box<[u8]>,
    pub field: Option<Name>,
    pub escaped: bool,
    pub ends_line: bool,
}

impl Piece {
    pub fn literal(&self) -> &[u8] {
        &self.padded_literal[..self.padded_literal.len() - WIDE]
    }

    /// The literal, and enough after it to be copied at a fixed width.
    pub fn padded_literal(&self) -> &[u8] {
        &self.padded_literal
    }

    fn slot(&self) -> Option<Slot<'_>> {
        (!self.ends_line).then_some(Slot {
            field: self.field.as_deref(),
            escaped: self.escaped,
        })
    }

    pub fn heap_size(&self) -> usize {
        size_of::<Self>()
            + self.padded_literal.len()
            + self.field.as_ref().map_or(0, |name| name.len())
            + OVERHEAD
    }
}

/// A line less its values. No piece is in it twice, and no two name the same field.
#[derive(Debug)]
pub struct Shape {
    pub(super) pieces: Box<[Arc<Piece>]>,
}

impl Shape {
    /// As [`Shapes::of_line`], but it shares nothing with another.
    pub fn of<'a>(
        line: &'a [u8],
        values: &[Extent],
        slots: impl Iterator<Item = Slot<'a>>,
    ) -> Arc<Self> {
        let mut shapes = Shapes::default();
        let number = shapes.of_line(line, values, slots, |shape| shape);
        shapes[number].clone()
    }

    /// The shape of a line with no fields: all of it is one value.
    pub fn text() -> Arc<Self> {
        Self::of(&[], &[Extent::default()], [Slot::default()].into_iter())
    }

    pub(super) fn is_text(&self) -> bool {
        self.pieces.len() == 2
            && self
                .pieces
                .iter()
                .all(|piece| piece.field.is_none() && piece.literal().is_empty())
    }

    pub fn slots(&self) -> impl ExactSizeIterator<Item = Slot<'_>> {
        self.pieces[..self.pieces.len() - 1]
            .iter()
            .map(|piece| piece.slot().unwrap_or_default())
    }

    /// The bytes before slot `index`, or, one past the last slot, those that end the line.
    pub fn literal(&self, index: usize) -> &[u8] {
        self.pieces[index].literal()
    }

    /// Without the pieces, which it shares.
    pub(super) fn heap_size(&self) -> usize {
        size_of_val(&*self.pieces) + OVERHEAD
    }
}

/// Makes shapes out of shared pieces, and keeps a `T` for each. Where keys come in any order, or
/// many are optional, nearly every line has a shape of its own, but the pieces stay few.
pub struct Shapes<T> {
    /// By the numbers of the pieces as written.
    shapes: IndexMap<Box<[u32]>, T, RandomState>,
    pieces: Vec<Known>,
    piece_numbers: HashTable<(u64, u32)>,
    /// Each with the number of the last shape made that has it.
    names: IndexMap<Name, usize, RandomState>,
    /// The last shape asked for.
    key: Vec<u32>,
    bytes: usize,
}

struct Known {
    piece: Arc<Piece>,
    /// The number of its name. One with a slot but no name is told from its like by its index in
    /// the shape.
    name_or_index: usize,
}

impl<T> Default for Shapes<T> {
    fn default() -> Self {
        let (shapes, pieces, piece_numbers, names, key) = Default::default();
        Self {
            shapes,
            pieces,
            piece_numbers,
            names,
            key,
            bytes: 0,
        }
    }
}

impl<T> Shapes<T> {
    /// Past this [size](Self::heap_size), their owner should start again.
    pub const MAX_BYTES: usize = 1024 * 1024;

    /// The number of the shape of `line`, whose values lie at `values`, in order, one for each
    /// slot. Of slots with one name, the last is the field.
    pub fn of_line<'a>(
        &mut self,
        line: &'a [u8],
        values: &[Extent],
        slots: impl Iterator<Item = Slot<'a>>,
        make: impl FnOnce(Arc<Shape>) -> T,
    ) -> usize {
        let (mut from, last) = (0, values.last().map_or(0, |value| value.end as usize));
        let before = |value: &Extent| {
            &line[std::mem::replace(&mut from, value.end as usize)..value.start as usize]
        };
        self.of_pieces(
            values
                .iter()
                .map(before)
                .zip(slots.map(Some))
                .chain([(&line[last..], None)]),
            make,
        )
    }

    /// The number of the same shape, but that the slots of some fields only serve to rebuild the
    /// line.
    pub fn hiding(
        &mut self,
        shape: &Shape,
        hides: impl Fn(&str) -> bool,
        make: impl FnOnce(Arc<Shape>) -> T,
    ) -> usize {
        let pieces = shape.pieces.iter().map(|piece| {
            (
                piece.literal(),
                piece.slot().map(|slot| Slot {
                    field: slot.field.filter(|name| !hides(name)),
                    ..slot
                }),
            )
        });
        self.of_pieces(pieces, make)
    }

    fn of_pieces<'a>(
        &mut self,
        pieces: impl Iterator<Item = (&'a [u8], Option<Slot<'a>>)>,
        make: impl FnOnce(Arc<Shape>) -> T,
    ) -> usize {
        let mut len = 0;
        for (literal, slot) in pieces {
            // The line before had the same piece here, most often.
            if !self
                .key
                .get(len)
                .is_some_and(|&number| self.pieces[number as usize].is(literal, slot, len))
            {
                let number = self.piece(literal, slot, len);
                self.key.resize(self.key.len().max(len + 1), 0);
                self.key[len] = number;
            }
            len += 1;
        }
        self.key.truncate(len);
        self.shapes.get_index_of(&self.key[..]).unwrap_or_else(|| {
            let shape = self.new_shape();
            self.bytes +=
                shape.heap_size() + size_of_val(&self.key[..]) + size_of::<T>() + OVERHEAD;
            self.shapes
                .insert_full(self.key[..].into(), make(shape.into()))
                .0
        })
    }

    fn piece(&mut self, literal: &[u8], slot: Option<Slot>, index: usize) -> u32 {
        let hash = self
            .names
            .hasher()
            .hash_one((literal, slot, is_unnamed(slot).then_some(index)));
        let is_it =
            |&(_, number): &(u64, u32)| self.pieces[number as usize].is(literal, slot, index);
        if let Some(&(_, number)) = self.piece_numbers.find(hash, is_it) {
            return number;
        }
        let Slot { field, escaped } = slot.unwrap_or_default();
        let name = field
            .map(|name| self.names.entry(name.into()))
            .map(|entry| {
                let found = (entry.index(), entry.key().clone());
                entry.or_insert(usize::MAX);
                found
            });
        let ((name_number, field), padded_literal) =
            (name.unzip(), [literal, &[0; WIDE]].concat().into());
        let piece = Arc::new(Piece {
            padded_literal,
            field,
            escaped,
            ends_line: slot.is_none(),
        });
        self.bytes += piece.heap_size() + OVERHEAD;
        self.pieces.push(Known {
            piece,
            name_or_index: name_number.unwrap_or(index),
        });
        self.piece_numbers
            .insert_unique(hash, (hash, self.pieces.len() as u32 - 1), |&(hash, _)| {
                hash
            })
            .get()
            .1
    }

    fn new_shape(&mut self) -> Shape {
        let (mut pieces, shape) = (Vec::with_capacity(self.key.len()), self.shapes.len());
        for index in (0..self.key.len()).rev() {
            let Known {
                piece,
                name_or_index,
            } = &self.pieces[self.key[index] as usize];
            let mut piece = piece.clone();
            if piece.field.is_some()
                && std::mem::replace(&mut self.names[*name_or_index], shape) == shape
            {
                let unnamed = self.piece(
                    piece.literal(),
                    Some(Slot {
                        field: None,
                        escaped: piece.escaped,
                    }),
                    index,
                );
                piece = self.pieces[unnamed as usize].piece.clone();
            }
            pieces.push(piece);
        }
        pieces.reverse();
        Shape {
            pieces: pieces.into(),
        }
    }

    pub fn heap_size(&self) -> usize {
        self.bytes
    }

    pub fn forget_if_large(&mut self) {
        if self.bytes > Self::MAX_BYTES {
            *self = Self::default();
        }
    }
}

impl<T> Index<usize> for Shapes<T> {
    type Output = T;

    fn index(&self, number: usize) -> &T {
        &self.shapes[number]
    }
}

impl<T> IndexMut<usize> for Shapes<T> {
    fn index_mut(&mut self, number: usize) -> &mut T {
        &mut self.shapes[number]
    }
}

impl Known {
    #[inline]
    fn is(&self, literal: &[u8], slot: Option<Slot>, index: usize) -> bool {
        self.piece.literal() == literal
            && self.piece.slot() == slot
            && (!is_unnamed(slot) || self.name_or_index == index)
    }
}

fn is_unnamed(slot: Option<Slot>) -> bool {
    slot.is_some_and(|slot| slot.field.is_none())
}
