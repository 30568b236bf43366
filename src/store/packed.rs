//! Integers in as few bits as their neighbourhood needs.
//!
//! A chunk is eight interleaved streams of bits, so that eight values unpack at once and any one
//! can be read alone.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u32x8};

use super::{Rows, simd};

const STREAMS: usize = 8;
const CHUNK: usize = 32 * STREAMS;
/// A shorter tail is smaller left as it is than padded to a chunk.
const MIN_PACKED_TAIL: usize = 32;

/// A list that is stored in some compact form.
pub trait Integers {
    fn len(&self) -> usize;

    fn get(&self, index: usize) -> u32;

    fn to_vec(&self) -> Vec<u32>;

    fn read(&self, rows: &Rows) -> Vec<u32> {
        if rows.are_few_of(self.len()) {
            rows.map(|row| self.get(row))
        } else {
            rows.pick(self.to_vec())
        }
    }
}

/// A list of `u32`, each chunk stored as offsets from its minimum.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    chunks: Vec<Chunk>,
    /// A chunk has as many of these as each of its values has bits.
    words: Vec<[u32; STREAMS]>,
    tail: Vec<u32>,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Chunk {
    base: u32,
    start: u16,
    bits: u8,
}

impl Chunk {
    /// The two words that may hold the `index`th value of a stream, and at which bit of the first
    /// it starts.
    #[inline(always)]
    fn locate(self, index: usize) -> (usize, usize, u32) {
        let (first, bits) = (index * usize::from(self.bits), usize::from(self.bits));
        (first / 32, (first + bits - 1) / 32, first as u32 % 32)
    }

    fn mask(self) -> u32 {
        ((1u64 << self.bits) - 1) as u32
    }
}

impl Packed {
    /// A list that will not grow.
    pub fn from_slice(values: &[u32]) -> Self {
        let (chunks, tail) = values.as_chunks::<CHUNK>();
        let mut packed = Self {
            tail: tail.to_vec(),
            len: values.len(),
            ..Self::default()
        };
        for chunk in chunks {
            packed.pack(chunk);
        }
        if tail.len() >= MIN_PACKED_TAIL {
            packed.pack_tail();
        }
        // Cloning trims each vector, and unlike shrinking in place leaves no slivers in the heap.
        packed.clone()
    }

    #[inline]
    pub fn push(&mut self, value: u32) {
        self.tail.push(value);
        self.len += 1;
        if self.tail.len() == CHUNK {
            self.pack_tail();
        }
    }

    #[inline(never)]
    fn pack_tail(&mut self) {
        let mut chunk = [self.tail[0]; CHUNK];
        chunk[..self.tail.len()].copy_from_slice(&self.tail);
        self.tail.clear();
        self.pack(&chunk);
    }

    fn pack(&mut self, values: &[u32; CHUNK]) {
        let (base, top) = simd::fold(values, (u32::MAX, 0), |(low, high), value| {
            (low.min(value), high.max(value))
        });
        let start = self
            .words
            .len()
            .try_into()
            .expect("a block has far fewer rows");
        let chunk = Chunk {
            base,
            start,
            bits: (u32::BITS - (top - base).leading_zeros()) as u8,
        };
        self.chunks.push(chunk);
        self.words
            .resize(usize::from(start) + usize::from(chunk.bits), [0; STREAMS]);
        let words = &mut self.words[start.into()..];
        let eights = values
            .as_chunks::<STREAMS>()
            .0
            .iter()
            .enumerate()
            .filter(|_| chunk.bits > 0);
        dispatch!(Level::new(), simd => for (index, eight) in eights {
            let ((first, last, shift), offsets) = (chunk.locate(index), u32x8::load_array_ref(simd, eight) - base);
            (u32x8::load_array(simd, words[first]) | offsets << shift).store_array(&mut words[first]);
            (u32x8::load_array(simd, words[last]) | offsets >> 1 >> (31 - shift)).store_array(&mut words[last]);
        });
    }

    /// The value, where all are known to be the same.
    pub fn constant(&self) -> Option<u32> {
        let mut values = self
            .chunks
            .iter()
            .map(|chunk| chunk.base)
            .chain(self.tail.iter().copied());
        values
            .next()
            .filter(|&first| self.words.is_empty() && values.all(|value| value == first))
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&self.chunks[..]) + size_of_val(&self.words[..]) + size_of_val(&self.tail[..])
    }
}

impl Integers for Packed {
    fn len(&self) -> usize {
        self.len
    }

    fn to_vec(&self) -> Vec<u32> {
        #[inline(always)]
        fn unpack<S: Simd>(
            simd: S,
            chunk: Chunk,
            words: &[[u32; STREAMS]],
            out: &mut [u32; CHUNK],
        ) {
            let (bits, mut words) = (u32::from(chunk.bits), words[..chunk.bits.into()].iter());
            let (mut rest, mut left) = (u32x8::splat(simd, 0), 0);
            for out in out.as_chunks_mut::<STREAMS>().0 {
                let mut offsets = rest;
                if left >= bits {
                    (rest, left) = (rest >> bits, left - bits);
                } else if let Some(word) = words.next() {
                    let word = u32x8::load_array_ref(simd, word);
                    offsets |= word << left;
                    (rest, left) = (word >> 1 >> (bits - left - 1), 32 + left - bits);
                }
                ((offsets & chunk.mask()) + chunk.base).store_array(out);
            }
        }
        let mut values = vec![0; self.chunks.len() * CHUNK + self.tail.len()];
        let (whole, tail) = values.as_chunks_mut::<CHUNK>();
        dispatch!(Level::new(), simd => for (&chunk, out) in self.chunks.iter().zip(whole) {
            unpack(simd, chunk, &self.words[chunk.start.into()..], out);
        });
        tail.copy_from_slice(&self.tail);
        values.truncate(self.len);
        values
    }

    #[inline(always)]
    fn get(&self, index: usize) -> u32 {
        match self.chunks.get(index / CHUNK) {
            None => self.tail[index % CHUNK],
            Some(chunk) if chunk.bits == 0 => chunk.base,
            Some(chunk) => {
                let (first, last, shift) = chunk.locate(index % CHUNK / STREAMS);
                let word = |at: usize| {
                    u64::from(self.words[usize::from(chunk.start) + at][index % STREAMS])
                };
                chunk.base + (((word(first) | word(last) << 32) >> shift) as u32 & chunk.mask())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_of_every_width_come_back_together_and_alone() {
        let mut rng = fastrand::Rng::with_seed(0);
        for bits in 0..=32 {
            let (mask, len) = (((1u64 << bits) - 1) as u32, rng.usize(1..3 * CHUNK));
            let base = rng.u32(..=u32::MAX - mask);
            let values: Vec<u32> = (0..len).map(|_| base + (rng.u32(..) & mask)).collect();
            let packed = Packed::from_slice(&values);
            assert_eq!(packed.to_vec(), values);
            assert_eq!(
                Vec::from_iter((0..len).map(|index| packed.get(index))),
                values
            );
        }
    }
}
