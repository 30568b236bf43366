//! Finds text in a sealed block's lines without rebuilding them.
//!
//! A match lies inside one literal, inside one value, or across several. Laying the text over the
//! pieces of the shapes in every possible way gives, for each, a few tests on single columns; skip
//! filters rule out most ways at once.

use hashbrown::HashMap;

use super::packed::Integers;
use super::sealed::SealedBlock;
use super::shape::Piece;
use super::shape_table::PieceLists;
use super::{Column, Needle, Probe, RowSet, Rows, gather, simd};

/// Past this many column tests in a block, rebuilding the lines is cheaper.
const MAX_TESTS: usize = 256;
/// Likewise for steps taken while looking for them.
const MAX_STEPS: usize = 20_000;

/// Once fewer than one row in this many may match, a test reads those alone.
const FEW_LEFT: usize = 32;

type Test<'a> = (u32, Needle<'a>);

/// One way in which a line can hold the text.
#[derive(Clone, Default)]
struct Way<'a> {
    /// The line's shape has these, one after another. There are none where the text lies in one
    /// value.
    pieces: Vec<u32>,
    tests: Vec<Test<'a>>,
}

pub struct Search<'a> {
    block: &'a SealedBlock,
    ways: Vec<Way<'a>>,
    /// Columns whose decoded values may hold the text where the lines do not.
    escaped: Vec<u32>,
    text: &'a [u8],
}

impl<'a> Search<'a> {
    /// `None` where the text fits the shapes in too many ways.
    pub fn plan(block: &'a SealedBlock, text: &'a [u8]) -> Option<Self> {
        let mut planner = Planner {
            block,
            ways: Vec::new(),
            possible: HashMap::new(),
            laid: Way::default(),
            steps: 0,
        };
        let (anywhere, mut escaped) = (Needle::anywhere(text), Vec::new());
        for column in 0..block.columns.len() as u32 {
            if planner.is_possible((column, anywhere)) {
                planner.ways.push(Way {
                    pieces: Vec::new(),
                    tests: vec![(column, anywhere)],
                });
                escaped.extend(
                    block.columns[column as usize]
                        .has_escapes()
                        .then_some(column),
                );
            }
        }
        for piece in 0..block.table.pieces.len() as u32 {
            planner.start_in(piece, text)?;
        }
        let tests: usize = planner.ways.iter().map(|way| way.pieces.len()).sum();
        (tests <= MAX_TESTS).then_some(Self {
            block,
            ways: planner.ways,
            escaped,
            text,
        })
    }

    pub fn is_hopeless(&self) -> bool {
        self.ways.is_empty()
    }

    /// By row, whether the line or one of its fields holds the text; and the bytes read to tell.
    pub fn run(&self, rows: &Rows) -> (Vec<bool>, u64) {
        let (mut found, mut read) = (vec![false; rows.len()], HashMap::new());
        let mut add = |mask: &[bool]| simd::update(&mut found, mask, |found, hit| *found |= hit);
        let (columns, mut bytes, mut shapes) = (&self.block.columns, 0, None);
        for way in &self.ways {
            let mut mask = self.rows_with(&way.pieces, rows, &mut shapes);
            let (cheap, costly): (Vec<Test>, Vec<Test>) = way
                .tests
                .iter()
                .partition(|test| columns[test.0 as usize].has_few_values());
            for (index, needle) in cheap.into_iter().chain(costly) {
                let (left, column) = (RowSet::passing(&mask), &columns[index as usize]);
                if left.is_empty() {
                    break;
                } else if left.len() * FEW_LEFT < rows.len() {
                    let values = column.read_stored(&rows.narrowed(&left));
                    left.list()
                        .iter()
                        .zip(values.find(needle))
                        .for_each(|(&row, hit)| mask[row as usize] = hit);
                    bytes += values.heap_size();
                } else {
                    let hits = read
                        .entry(index)
                        .or_insert_with(|| column.read_stored(rows))
                        .find(needle);
                    simd::update(&mut mask, &hits, |mask, hit| *mask &= hit);
                }
            }
            add(&mask);
        }
        for &index in &self.escaped {
            let stored = read
                .entry(index)
                .or_insert_with(|| columns[index as usize].read_stored(rows));
            add(&stored.find_unescaped(Needle::anywhere(self.text)));
        }
        (
            found,
            (bytes + read.values().map(Column::heap_size).sum::<usize>()) as u64,
        )
    }

    /// By row, whether its shape has `pieces` in a run. `shapes` keeps what was unpacked to tell.
    fn rows_with(
        &self,
        pieces: &[u32],
        rows: &Rows,
        shapes: &mut Option<(PieceLists, Vec<u32>)>,
    ) -> Vec<bool> {
        if pieces.is_empty() {
            return vec![true; rows.len()];
        }
        let (only, packed) = (self.block.shape_of_row.constant(), &self.block.shape_of_row);
        let (lists, shape_of_row) = shapes.get_or_insert_with(|| {
            (
                self.block.table.unpacked(),
                if only.is_some() {
                    Vec::new()
                } else {
                    packed.read(rows)
                },
            )
        });
        let has_them = |list: &[u32]| {
            list.windows(pieces.len())
                .any(|run| run[0] == pieces[0] && run == pieces)
        };
        match only {
            Some(shape) => vec![has_them(lists.of(shape as usize)); rows.len()],
            None => gather(&Vec::from_iter(lists.iter().map(has_them)), shape_of_row),
        }
    }
}

struct Planner<'a> {
    block: &'a SealedBlock,
    ways: Vec<Way<'a>>,
    possible: HashMap<Test<'a>, bool>,
    laid: Way<'a>,
    steps: usize,
}

impl<'a> Planner<'a> {
    fn piece(&self, piece: u32) -> &'a Piece {
        &self.block.table.pieces[piece as usize].0
    }

    fn is_possible(&mut self, test: Test<'a>) -> bool {
        let column = &self.block.columns[test.0 as usize];
        *self
            .possible
            .entry(test)
            .or_insert_with(|| column.rules_out(Probe::Holds(test.1)).is_none())
    }

    /// Lays every way that starts in `piece` and touches a literal.
    fn start_in(&mut self, piece: u32, text: &'a [u8]) -> Option<()> {
        self.laid.pieces.clear();
        self.laid.pieces.push(piece);
        let literal = self.piece(piece).literal();
        for offset in memchr::memchr_iter(text[0], literal) {
            self.through_literal(piece, &literal[offset..], text)?;
        }
        self.through_slot(piece, text, false)
    }

    /// `literal` is what is left of the piece's, and `rest` what is left of the text.
    fn through_literal(&mut self, piece: u32, literal: &[u8], rest: &'a [u8]) -> Option<()> {
        self.steps += 1;
        (self.steps <= MAX_STEPS && self.laid.pieces.len() <= MAX_TESTS).then_some(())?;
        if literal.starts_with(rest) {
            self.ways.push(self.laid.clone());
        } else if let Some(rest) = rest.strip_prefix(literal) {
            self.through_slot(piece, rest, true)?;
        }
        Some(())
    }

    /// `at_start` says whether `rest` begins where the value does, or somewhere inside it.
    fn through_slot(&mut self, piece: u32, rest: &'a [u8], at_start: bool) -> Option<()> {
        let Some(column) = self.block.table.pieces[piece as usize].1 else {
            return Some(());
        };
        let ends_inside = (
            column,
            Needle {
                text: rest,
                at_start,
                at_end: false,
            },
        );
        if at_start && self.is_possible(ends_inside) {
            self.ways.push(Way {
                tests: [&self.laid.tests[..], &[ends_inside]].concat(),
                ..self.laid.clone()
            });
        }
        let neighbours =
            &self.block.neighbours[self.block.neighbours.partition_point(|pair| pair.0 < piece)..];
        for &(_, next) in neighbours.iter().take_while(|pair| pair.0 == piece) {
            let literal = self.piece(next).literal();
            let ends_line = literal.is_empty() && self.piece(next).ends_line;
            for cut in usize::from(!at_start)..if ends_line { 0 } else { rest.len() } {
                let (inside, after) = rest.split_at(cut);
                let runs_on = (
                    column,
                    Needle {
                        text: inside,
                        at_start,
                        at_end: true,
                    },
                );
                if after
                    .iter()
                    .zip(literal)
                    .all(|(text, literal)| text == literal)
                    && self.is_possible(runs_on)
                {
                    self.laid.tests.push(runs_on);
                    self.laid.pieces.push(next);
                    self.through_literal(next, literal, after)?;
                    self.laid.pieces.pop();
                    self.laid.tests.pop();
                }
            }
        }
        Some(())
    }
}
