//! Gives regular text lines a shape, so that their parts can be stored as columns.

use std::sync::Arc;

use super::{Extent, Shape, Slot, find_byte};

const MAX_PARTS: usize = 24;
/// A layout grows while this share of the sample still fits it.
const MIN_AGREEMENT: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Quoted,
    Bracketed,
    Bare,
}

impl Part {
    /// The value of this part at `start`, and where the next begins: each part is followed by a
    /// space.
    #[inline(always)]
    fn read(self, line: &[u8], start: usize) -> Option<(Extent, usize)> {
        let (open, close) = match self {
            Self::Quoted => (b'"', b'"'),
            Self::Bracketed => (b'[', b']'),
            Self::Bare => {
                let end = start + find_byte(&line[start..], [b' '])?;
                return Some((Extent::new(start, end), end + 1));
            }
        };
        let inner = line[start..].strip_prefix(&[open])?;
        let end = start + 1 + find_byte(inner, [close])?;
        (line.get(end + 1) == Some(&b' ')).then_some((Extent::new(start + 1, end), end + 2))
    }
}

/// The parts that most lines start with. The rest of a line is one more value.
pub struct Layout(Vec<Part>);

impl Layout {
    /// `None` where the lines are fewer than `sample`, or have no start in common.
    pub fn learn<'a>(
        lines: impl ExactSizeIterator<Item = &'a [u8]>,
        sample: usize,
    ) -> Option<Self> {
        let stride = Some(lines.len() / sample).filter(|&stride| stride > 0)?;
        let mut fitting: Vec<(&[u8], usize)> =
            lines.step_by(stride).map(|line| (line, 0)).collect();
        let (needed, mut parts) = (fitting.len() as f64 * MIN_AGREEMENT, Vec::new());
        while parts.len() < MAX_PARTS {
            let advance = |part: Part| {
                let next = fitting
                    .iter()
                    .filter_map(|&(line, at)| Some((line, part.read(line, at)?.1)));
                Some((part, next.collect::<Vec<_>>()))
                    .filter(|(_, next)| next.len() as f64 >= needed)
            };
            // A bare part would cut a quoted last value at its first space.
            let ends_here =
                |&&(line, at): &&(&[u8], usize)| matches!(&line[at..], [b'"', .., b'"']);
            let may_be_bare = fitting.iter().filter(ends_here).count() * 2 < fitting.len();
            let next = advance(Part::Quoted).or_else(|| advance(Part::Bracketed));
            let Some((part, next)) = next.or_else(|| advance(Part::Bare).filter(|_| may_be_bare))
            else {
                break;
            };
            parts.push(part);
            fitting = next;
        }
        (!parts.is_empty()).then_some(Self(parts))
    }

    /// Appends the line's values, and says whether it fits. If not, some may have been appended
    /// anyway.
    #[inline]
    pub fn split(&self, line: &[u8], values: &mut Vec<Extent>) -> bool {
        let (first, mut at) = (values.len(), 0);
        values.resize(first + self.0.len() + 1, Extent::default());
        for (part, value) in self.0.iter().zip(&mut values[first..]) {
            let Some(read) = part.read(line, at) else {
                return false;
            };
            (*value, at) = read;
        }
        values[first + self.0.len()] = Extent::new(at, line.len());
        true
    }

    /// The shape of every line that fits.
    pub fn shape(&self) -> Arc<Shape> {
        let empty = |part: &Part| match part {
            Part::Quoted => "\"\" ",
            Part::Bracketed => "[] ",
            Part::Bare => " ",
        };
        let (line, mut values) = (self.0.iter().map(empty).collect::<String>(), Vec::new());
        self.split(line.as_bytes(), &mut values);
        Shape::of(line.as_bytes(), &values, std::iter::repeat(Slot::default()))
    }
}
