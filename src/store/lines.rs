//! A sealed block's lines, put together again from their shapes and columns.

use std::sync::Arc;

use super::packed::Integers;
use super::sealed::SealedBlock;
use super::shape_table::PieceLists;
use super::{Column, Rows, Texts};

/// Code `n` is the line of the `n`th row that was asked for. The columns are read once, and any
/// lines are then made from them, so that a search can work through a few at a time and keep them
/// in the cache.
#[derive(Debug)]
pub struct Lines {
    block: Arc<SealedBlock>,
    lists: PieceLists,
    shape_of_row: Vec<u32>,
    lengths: Vec<u32>,
    /// Those that the rows' shapes have.
    columns: Vec<Option<Column>>,
}

impl Lines {
    pub fn new(block: &Arc<SealedBlock>, rows: &Rows) -> Self {
        let (shape_of_row, mut columns) = (
            block.shape_of_row.read(rows),
            vec![None; block.columns.len()],
        );
        for column in block
            .table
            .columns_of(&block.table.pieces_among(&shape_of_row))
        {
            columns[column].get_or_insert_with(|| block.columns[column].read_stored(rows));
        }
        let lists = block.table.unpacked();
        Self {
            block: block.clone(),
            lists,
            shape_of_row,
            lengths: block.header.lengths(rows),
            columns,
        }
    }

    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        self.lengths.len() + 1
    }

    pub fn bytes(&self) -> usize {
        self.lengths.iter().map(|&length| length as usize).sum()
    }

    pub fn all(&self) -> Texts {
        self.texts(&Vec::from_iter(1..self.codes() as u32))
    }

    pub fn texts(&self, codes: &[u32]) -> Texts {
        let rows = codes.iter().map(|&code| code as usize - 1);
        let unread = Column::missing(0);
        let pieces = Vec::from_iter(self.block.table.pieces.iter().map(|(piece, column)| {
            let column = column
                .and_then(|column| self.columns[column as usize].as_ref())
                .unwrap_or(&unread);
            (
                piece.padded_literal(),
                piece.literal().len(),
                column.texts().view(),
                column.codes(),
            )
        }));
        Texts::written(
            rows.clone(),
            rows.map(|row| self.lengths[row] as usize).sum(),
            |row, out| {
                let Some((&last, others)) =
                    self.lists.of(self.shape_of_row[row] as usize).split_last()
                else {
                    return;
                };
                for &piece in others {
                    let (literal, len, (bytes, offsets), codes) = pieces[piece as usize];
                    out.append(literal, 0..len);
                    let ends = &offsets[codes[row] as usize..][..2];
                    out.append(bytes, ends[0] as usize..ends[1] as usize);
                }
                out.append(pieces[last as usize].0, 0..pieces[last as usize].1);
            },
        )
    }
}
