//! Parses a line by following the shapes of earlier lines, which costs one comparison and one scan
//! for each value.

use std::sync::Arc;

use crate::column::Extent;
use crate::simd::bytes::{head, same};
use crate::store::{Shape, Shapes, ValueSlot};
use crate::text::value::{ParsedLine, ValueKind};

/// The keys that may hold an event's time, the likeliest first.
const TIME_KEYS: [&str; 16] = [
    "@timestamp",
    "timestamp",
    "ts",
    "time",
    "@t",
    "t",
    "T",
    "Timestamp",
    "datetime",
    "asctime",
    "eventTime",
    "timeMillis",
    "time_iso8601",
    "time_local",
    "t.$date",
    "date",
];
/// A line that would need one more branch than this at some point is left to the full parser.
const MAX_BRANCHES: usize = 32;
/// Past this, all that was learnt is forgotten.
const MAX_BYTES: usize = Shapes::<Layout>::MAX_BYTES;
const BYTES_PER_STEP: usize = 160;

pub struct Layout {
    pub shape: Arc<Shape>,
    pub time_slots: Vec<usize>,
    pub has_strays: bool,
}

impl Layout {
    pub fn new(shape: Arc<Shape>, has_strays: bool) -> Self {
        let mut slots = [None; TIME_KEYS.len()];
        for (index, slot) in shape.slots().enumerate() {
            TIME_KEYS
                .iter()
                .position(|&key| slot.field == Some(key))
                .inspect(|&rank| slots[rank] = Some(index));
        }
        Self {
            shape,
            time_slots: slots.into_iter().flatten().collect(),
            has_strays,
        }
    }

    pub fn slot_of(&self, field: &str) -> Option<usize> {
        self.shape
            .slots()
            .position(|slot| slot.field == Some(field))
    }
}

/// A tree of the shapes seen, in which those that start alike share a path.
#[derive(Default)]
pub struct Predictor {
    /// The first is tried first.
    steps: Vec<Step>,
    /// Each with how often the full parser has met it.
    layouts: Shapes<(Layout, u8)>,
    /// Of the steps.
    bytes: usize,
}

/// Past the end of any list of steps.
const NONE: u32 = u32::MAX;

/// A literal, and then a value of some kind or the end of the line.
struct Step {
    /// The literal's first sixteen bytes, to compare with no call, and a bit for each that it has.
    head: [u8; 16],
    head_bits: u32,
    literal: Box<[u8]>,
    kind: Option<ValueKind>,
    /// The step after the value, or the layout of the line that ends here.
    next: u32,
    /// The step to try where this one does not fit.
    other: u32,
}

impl Step {
    fn new(literal: &[u8], kind: Option<ValueKind>, next: u32) -> Self {
        let (head, head_bits) = (
            head(literal, literal.len()).to_le_bytes(),
            (1 << literal.len().min(16)) - 1,
        );
        Self {
            head,
            head_bits,
            literal: literal.into(),
            kind,
            next,
            other: NONE,
        }
    }

    /// What follows the literal, if `text` starts with it.
    #[inline(always)]
    fn after<'a>(&self, text: &'a [u8]) -> Option<&'a [u8]> {
        let (start, rest) = text.split_at_checked(self.literal.len())?;
        let fits = match text.first_chunk() {
            Some(head) if same(*head, self.head) & self.head_bits != self.head_bits => false,
            Some(_) if start.len() <= 16 => true,
            _ => start.iter().rev().eq(self.literal.iter().rev()),
        };
        fits.then_some(rest)
    }
}

impl Predictor {
    /// Fills `values` and returns the layout, if the line is of a known shape or `parse` accepts
    /// it.
    #[inline]
    pub fn layout(
        &mut self,
        line: &[u8],
        values: &mut Vec<Extent>,
        parse: impl Fn(&[u8]) -> Option<ParsedLine>,
    ) -> Option<&Layout> {
        let layout = self.predict(line, values).or_else(|| {
            let parsed = parse(line)?;
            values.clone_from(&parsed.extents);
            Some(self.learn(line, parsed))
        })?;
        Some(&self.layouts[layout].0)
    }

    #[inline(never)]
    fn predict(&self, line: &[u8], values: &mut Vec<Extent>) -> Option<usize> {
        values.clear();
        let (mut step, mut rest) = (self.steps.first()?, line);
        loop {
            let mut next = step.other;
            if let Some(after) = step.after(rest) {
                let len = match step.kind {
                    // The commonest kind gets a copy of its own.
                    Some(ValueKind::Quoted) => ValueKind::Quoted.measure(after),
                    Some(kind) => kind.measure(after),
                    None if after.is_empty() => return Some(step.next as usize),
                    None => None,
                };
                if let Some(len) = len {
                    let start = line.len() - after.len();
                    values.push(Extent::new(start, start + len));
                    (rest, next) = (&after[len..], step.next);
                }
            }
            step = self.steps.get(next as usize)?;
        }
    }

    #[cold]
    fn learn(&mut self, line: &[u8], parsed: ParsedLine) -> usize {
        if self.bytes + self.layouts.heap_size() > MAX_BYTES {
            *self = Self::default();
        }
        let slots = parsed
            .names()
            .zip(&parsed.kinds)
            .map(|(name, &kind)| ValueSlot {
                field: (kind != ValueKind::Stray).then_some(name),
                escaped: kind != ValueKind::Verbatim,
            });
        let make = |shape| {
            (
                Layout::new(shape, parsed.kinds.contains(&ValueKind::Stray)),
                0,
            )
        };
        let number = self.layouts.of_line(line, &parsed.extents, slots, make);
        let (layout, parses) = &mut self.layouts[number];
        *parses = parses.saturating_add(1);
        // A shape may never come again. A line that was cut has values in its last literal; and the
        // tree for a huge one would be forgotten at once.
        if *parses == 2 && !parsed.cut && parsed.kinds.len() * BYTES_PER_STEP < MAX_BYTES / 2 {
            let shape = layout.shape.clone();
            self.add_path(&shape, &parsed.kinds, number);
        }
        number
    }

    fn add_path(&mut self, shape: &Shape, kinds: &[ValueKind], layout: usize) {
        let mut first = if self.steps.is_empty() { NONE } else { 0 };
        let mut parent: Option<usize> = None;
        for (index, kind) in kinds.iter().copied().map(Some).chain([None]).enumerate() {
            let literal = shape.literal(index);
            let step_at = |at: u32| Some(at as usize).filter(|_| at != NONE);
            let choices: Vec<usize> =
                std::iter::successors(step_at(first), |&at| step_at(self.steps[at].other))
                    .collect();
            let known = choices
                .iter()
                .copied()
                .find(|&at| *self.steps[at].literal == *literal && self.steps[at].kind == kind);
            let new = self.steps.len();
            if known.is_none() {
                match (choices.last(), parent) {
                    _ if choices.len() == MAX_BRANCHES => return,
                    (Some(&last), _) => self.steps[last].other = new as u32,
                    (None, Some(parent)) => self.steps[parent].next = new as u32,
                    (None, None) => {}
                }
                self.steps.push(Step::new(
                    literal,
                    kind,
                    if kind.is_some() { NONE } else { layout as u32 },
                ));
                self.bytes += BYTES_PER_STEP + literal.len();
            }
            parent = Some(known.unwrap_or(new));
            first = self.steps[known.unwrap_or(new)].next;
        }
    }
}
