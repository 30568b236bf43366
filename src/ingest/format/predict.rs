//! Parses a line by following the shapes of earlier lines, which costs one comparison and one scan for each value.

use std::sync::Arc;

use hashbrown::{HashMap, HashSet};

use crate::store::{Extent, Name, Shape, Slot};
use crate::text::value::{Kind, Parsed};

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
const MAX_BYTES: usize = 1024 * 1024;
const BYTES_PER_STEP: usize = 400;

pub struct Layout {
    pub shape: Arc<Shape>,
    pub time_slots: Vec<usize>,
    pub has_strays: bool,
}

impl Layout {
    pub fn new(shape: Arc<Shape>, has_strays: bool) -> Self {
        let layout = Self { shape, time_slots: Vec::new(), has_strays };
        Self { time_slots: TIME_KEYS.iter().filter_map(|key| layout.slot_of(key)).collect(), ..layout }
    }

    pub fn slot_of(&self, field: &str) -> Option<usize> {
        self.shape.slots().iter().position(|slot| slot.field.as_deref() == Some(field))
    }
}

/// A tree of the shapes seen, in which those that start alike share a path.
#[derive(Default)]
pub struct Predictor {
    /// The first is the root.
    nodes: Vec<Node>,
    layouts: Vec<Layout>,
    layout_of_shape: HashMap<Arc<Shape>, usize>,
    bytes: usize,
}

#[derive(Default)]
struct Node {
    /// A literal, then a value, then the node to go on from.
    branches: Vec<(Literal, Kind, usize)>,
    /// A literal that ends the line, and that line's layout.
    endings: Vec<(Literal, usize)>,
}

struct Literal {
    bytes: Box<[u8]>,
    /// The first sixteen bytes and a mask of them, to compare with no call.
    head: u128,
    mask: u128,
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let (mut head, mut mask, len) = ([0; 16], [0; 16], bytes.len().min(16));
        head[..len].copy_from_slice(&bytes[..len]);
        mask[..len].fill(0xFF);
        Self { bytes: bytes.into(), head: u128::from_le_bytes(head), mask: u128::from_le_bytes(mask) }
    }

    #[inline]
    fn starts(&self, text: &[u8]) -> bool {
        match text.first_chunk() {
            Some(head) if u128::from_le_bytes(*head) & self.mask != self.head => false,
            Some(_) if self.bytes.len() <= 16 => true,
            _ => text.starts_with(&self.bytes),
        }
    }
}

impl Predictor {
    /// Fills `values` and returns the layout, if the line is of a known shape or `parse` accepts it.
    #[inline]
    pub fn layout(
        &mut self,
        line: &[u8],
        values: &mut Vec<Extent>,
        parse: impl Fn(&[u8]) -> Option<Parsed>,
    ) -> Option<&Layout> {
        let layout = self.predict(line, values).or_else(|| {
            let parsed = parse(line)?;
            values.clone_from(&parsed.extents);
            Some(self.learn(line, parsed))
        })?;
        Some(&self.layouts[layout])
    }

    #[inline]
    fn predict(&self, line: &[u8], values: &mut Vec<Extent>) -> Option<usize> {
        values.clear();
        let (mut node, mut at) = (self.nodes.first()?, 0);
        'values: loop {
            let rest = &line[at..];
            for (literal, kind, next) in &node.branches {
                if literal.starts(rest)
                    && let Some(len) = kind.measure(&rest[literal.bytes.len()..])
                {
                    at += literal.bytes.len() + len;
                    values.push(Extent::new(at - len, at));
                    node = &self.nodes[*next];
                    continue 'values;
                }
            }
            return node.endings.iter().find(|(literal, _)| *literal.bytes == *rest).map(|&(_, layout)| layout);
        }
    }

    #[cold]
    fn learn(&mut self, line: &[u8], parsed: Parsed) -> usize {
        if self.bytes > MAX_BYTES {
            *self = Self::default();
        }
        let shape = Shape::of(line, &parsed.extents, slots(&parsed));
        if let Some(&layout) = self.layout_of_shape.get(&shape) {
            return layout;
        }
        let (shape, layout) = (Arc::new(shape), self.layouts.len());
        self.bytes += shape.heap_size();
        // A line that was cut has values in its last literal; and the tree for a huge one would be forgotten at once.
        if !parsed.cut && parsed.kinds.len() * BYTES_PER_STEP < MAX_BYTES / 2 {
            self.add_path(&shape, &parsed.kinds, layout);
        }
        self.layout_of_shape.insert(shape.clone(), layout);
        self.layouts.push(Layout::new(shape, parsed.kinds.contains(&Kind::Stray)));
        layout
    }

    fn add_path(&mut self, shape: &Shape, kinds: &[Kind], layout: usize) {
        if self.nodes.is_empty() {
            self.nodes.push(Node::default());
        }
        let mut node = 0;
        for (index, &kind) in kinds.iter().enumerate() {
            let (literal, new) = (shape.literal(index), self.nodes.len());
            let branches = &mut self.nodes[node].branches;
            node = match branches.iter().find(|branch| *branch.0.bytes == *literal && branch.1 == kind) {
                Some(branch) => branch.2,
                None if branches.len() == MAX_BRANCHES => return,
                None => {
                    branches.push((Literal::new(literal), kind, new));
                    self.nodes.push(Node::default());
                    self.bytes += BYTES_PER_STEP + literal.len();
                    new
                }
            };
        }
        if self.nodes[node].endings.len() < MAX_BRANCHES {
            self.nodes[node].endings.push((Literal::new(shape.literal(kinds.len())), layout));
        }
    }
}

/// Of values with one name, the last is the field.
fn slots(parsed: &Parsed) -> Vec<Slot> {
    let mut seen = HashSet::new();
    let slot = |(name, kind): (_, &Kind)| Slot {
        field: (*kind != Kind::Stray && seen.insert(name)).then(|| Name::from(name)),
        escaped: *kind != Kind::Verbatim,
    };
    let mut slots: Vec<Slot> = parsed.names().zip(&parsed.kinds).rev().map(slot).collect();
    slots.reverse();
    slots
}
