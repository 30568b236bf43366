//! Turns an open block's rows into a sealed block's columns.

use hashbrown::HashSet;

use super::encoded::{Encoded, Spelling};
use super::gathering::Gathering;
use super::index::{Index, IndexSpec};
use super::packed::Packed;
use super::sealed::SealedBlock;
use super::shape_table::{PieceLists, PieceNumbers, ShapeTable};
use super::split::Layout;
use super::{Extent, OpenBlock, RowSet, Thresholds};

/// Rows are gathered this many at a time, so that their lines stay in the cache while each column
/// passes over them.
const TILE_ROWS: usize = 512;

impl SealedBlock {
    pub fn seal(open: &OpenBlock, indexes: &[IndexSpec]) -> Self {
        Self::seal_with(open, indexes, &Thresholds::DEFAULT)
    }

    pub fn seal_with(open: &OpenBlock, indexes: &[IndexSpec], thresholds: &Thresholds) -> Self {
        let is_text: Vec<bool> = open.shapes.iter().map(|shape| shape.is_text()).collect();
        let text_rows = (1..)
            .zip(&open.rows)
            .filter(|(_, row)| is_text[row.shape as usize]);
        let text_lines: Vec<&[u8]> = text_rows.map(|(code, _)| open.lines.get(code)).collect();
        let layout = Layout::learn(text_lines.into_iter(), thresholds.layout_sample);
        let mut table = open.table.clone();
        layout
            .iter()
            .for_each(|layout| table.add(&layout.shape(), &mut PieceNumbers::new()));
        let lists = table.unpacked();

        // Sized up front, so that they are never moved. Any text line may turn out to split.
        let mut rows_of_shape = vec![0; table.shapes()];
        open.rows
            .iter()
            .for_each(|row| rows_of_shape[row.shape as usize] += 1);
        rows_of_shape[open.shapes.len()..].fill(open.len());
        let mut sizes = vec![0; table.are_escaped.len()];
        for (pieces, rows) in lists.iter().zip(rows_of_shape) {
            table
                .columns_of(pieces)
                .for_each(|column| sizes[column] += rows);
        }
        let valid_utf8 = open.is_valid_utf8();
        let gathering = |(&escaped, size)| {
            Gathering::new(
                Spelling {
                    escaped,
                    valid_utf8,
                },
                open.len(),
                size,
                thresholds,
            )
        };
        let mut gatherings: Vec<Gathering> =
            table.are_escaped.iter().zip(sizes).map(gathering).collect();

        let shape_of_row = gather_lines(open, layout.as_ref(), (&table, &lists), &mut gatherings);
        for (field, values) in &open.derived.fields {
            table.fields.entry(field.clone()).or_default()[2] = Some(gatherings.len() as u32);
            let mut gathering = Gathering::new(
                Spelling {
                    escaped: false,
                    valid_utf8: true,
                },
                open.len(),
                values.rows.len(),
                thresholds,
            );
            gathering.rows = RowSet::of(values.rows.iter().copied(), open.len())
                .words()
                .to_vec();
            let ranges = (1..values.texts.codes() as u32).map(|code| values.texts.range(code));
            gathering.extend(
                values.texts.bytes(),
                &Vec::from_iter(ranges.map(|it| Extent::new(it.start, it.end))),
            );
            gatherings.push(gathering);
        }
        let mut columns = Vec::with_capacity(gatherings.len());
        columns.extend(
            gatherings
                .into_iter()
                .map(|gathering| gathering.finish(open.len())),
        );

        let (header, shape_of_row) = (open.header.clone(), Packed::from_slice(&shape_of_row));
        let indexes: Vec<Index> = indexes
            .iter()
            .filter_map(|spec| Index::build(spec, open))
            .collect();
        let neighbours = neighbours(&lists);
        let bytes = size_of::<Self>()
            + indexes.iter().map(Index::heap_size).sum::<usize>()
            + header.heap_size()
            + shape_of_row.heap_size()
            + table.heap_size()
            + size_of_val(&*neighbours)
            + columns
                .iter()
                .map(|column| size_of::<Encoded>() + column.heap_size())
                .sum::<usize>();
        Self {
            header,
            table,
            shape_of_row,
            neighbours,
            columns,
            derived_fields: open.derived_fields().cloned().collect(),
            valid_utf8,
            indexes,
            bytes,
        }
    }
}

fn neighbours(lists: &PieceLists) -> Box<[(u32, u32)]> {
    let mut pairs = HashSet::new();
    lists
        .iter()
        .flat_map(<[u32]>::array_windows)
        .for_each(|&[piece, next]| _ = pairs.insert((piece, next)));
    let mut pairs = Box::from_iter(pairs);
    pairs.sort_unstable();
    pairs
}

/// Gives each column its values, and returns each row's shape. That of the lines which fit `layout`
/// is the last.
fn gather_lines(
    open: &OpenBlock,
    layout: Option<&Layout>,
    (table, lists): (&ShapeTable, &PieceLists),
    columns: &mut [Gathering],
) -> Vec<u32> {
    let (mut slots_of_column, shapes) = (vec![Vec::new(); columns.len()], table.shapes());
    let (mut shape_of_row, text) = (Vec::with_capacity(open.len()), open.lines.bytes());
    let (mut slot_of_shape, mut rows_of_shape) =
        (vec![0; shapes], vec![[0u64; TILE_ROWS / 64]; shapes]);
    let (mut tile, mut parts, mut values) =
        (Vec::new(), Vec::new(), [Extent::default(); TILE_ROWS]);
    let mut last_tile_of_shape = vec![usize::MAX; shapes];
    for (first, rows) in (0..).step_by(TILE_ROWS).zip(open.rows.chunks(TILE_ROWS)) {
        tile.clear();
        parts.clear();
        for (index, row) in rows.iter().enumerate() {
            let (line, first_part) = (
                open.lines.range((first + index + 1) as u32),
                parts.len() as u32,
            );
            let splits = |layout: &&Layout| {
                open.shapes[row.shape as usize].is_text()
                    && layout.split(&text[line.clone()], &mut parts)
            };
            let (shape, first_value) = layout
                .filter(splits)
                .map_or((row.shape, row.first_value), |_| {
                    (open.shapes.len() as u32, first_part)
                });
            if std::mem::replace(&mut last_tile_of_shape[shape as usize], first) != first {
                rows_of_shape[shape as usize] = Default::default();
                let columns = table.columns_of(lists.of(shape as usize));
                (0u32..).zip(columns).for_each(|(slot, column)| {
                    slots_of_column[column].push((shape as usize, slot))
                });
            }
            rows_of_shape[shape as usize][index / 64] |= 1 << (index % 64);
            tile.push((line.start as u32, shape, first_value));
        }
        shape_of_row.extend(tile.iter().map(|&(_, shape, _)| shape));
        for (column, slots) in columns
            .iter_mut()
            .zip(&mut slots_of_column)
            .filter(|(_, slots)| !slots.is_empty())
        {
            let (present, mut count) =
                (&mut column.rows[first / 64..][..rows.len().div_ceil(64)], 0);
            for &(shape, slot) in &*slots {
                slot_of_shape[shape] = slot;
                present
                    .iter_mut()
                    .zip(rows_of_shape[shape])
                    .for_each(|(present, rows)| *present |= rows);
            }
            // A column is of the lines that were split, or of the others.
            let extents = if slots[0].0 == open.shapes.len() {
                &parts
            } else {
                &open.values
            };
            slots.clear();
            for (tile, &(mut word)) in tile.chunks(64).zip(&*present) {
                while word != 0 {
                    let (start, shape, first_value) = tile[word.trailing_zeros() as usize];
                    let value = extents[(first_value + slot_of_shape[shape as usize]) as usize];
                    values[count % TILE_ROWS] = Extent {
                        start: start + value.start,
                        end: start + value.end,
                    };
                    (word, count) = (word & (word - 1), count + 1);
                }
            }
            column.extend(text, &values[..count]);
        }
    }
    shape_of_row
}
