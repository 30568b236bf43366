//! Integers in as few bits as their neighbourhood needs.

use bitpacking::{BitPacker, BitPacker4x};

use super::Rows;

const CHUNK: usize = 2 * BitPacker4x::BLOCK_LEN;
/// A shorter tail is smaller left as it is than padded to a chunk.
const MIN_PACKED_TAIL: usize = 32;

/// A list of `u32`, each chunk stored as offsets from its minimum.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    chunks: Vec<Chunk>,
    bytes: Vec<u8>,
    tail: Vec<u32>,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Chunk {
    base: u32,
    end: u32,
}

impl Packed {
    /// A list that will not grow.
    pub fn from_slice(values: &[u32]) -> Self {
        let (chunks, tail) = values.as_chunks::<CHUNK>();
        let mut packed = Self { tail: tail.to_vec(), len: values.len(), ..Self::default() };
        for chunk in chunks {
            packed.pack(*chunk);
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

    fn pack_tail(&mut self) {
        let mut chunk = [self.tail[0]; CHUNK];
        chunk[..self.tail.len()].copy_from_slice(&self.tail);
        self.tail.clear();
        self.pack(chunk);
    }

    fn pack(&mut self, mut chunk: [u32; CHUNK]) {
        let base = chunk.iter().copied().fold(u32::MAX, u32::min);
        chunk.iter_mut().for_each(|value| *value -= base);
        let bits = (u32::BITS - chunk.iter().fold(0, |all, value| all | value).leading_zeros()) as u8;
        let packer = BitPacker4x::new();
        for half in chunk.chunks_exact(BitPacker4x::BLOCK_LEN) {
            let start = self.bytes.len();
            self.bytes.resize(start + BitPacker4x::compressed_block_size(bits), 0);
            packer.compress(half, &mut self.bytes[start..], bits);
        }
        self.chunks.push(Chunk { base, end: self.bytes.len() as u32 });
    }

    fn unpack(&self, index: usize, out: &mut [u32]) {
        let Some(&Chunk { base, end }) = self.chunks.get(index) else {
            return out[..self.tail.len()].copy_from_slice(&self.tail);
        };
        let start = index.checked_sub(1).map_or(0, |before| self.chunks[before].end);
        let bytes = &self.bytes[start as usize..end as usize];
        let (packer, bits) = (BitPacker4x::new(), (bytes.len() * 8 / CHUNK) as u8);
        let (first, second) = out.split_at_mut(BitPacker4x::BLOCK_LEN);
        packer.decompress(bytes, first, bits);
        packer.decompress(&bytes[bytes.len() / 2..], second, bits);
        if base != 0 {
            out.iter_mut().for_each(|value| *value += base);
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// All the values, after `zeros` zeros.
    pub fn to_vec_after(&self, zeros: usize) -> Vec<u32> {
        let mut values = vec![0; zeros + self.len.next_multiple_of(CHUNK)];
        for (index, out) in values[zeros..].chunks_exact_mut(CHUNK).enumerate() {
            self.unpack(index, out);
        }
        values.truncate(zeros + self.len);
        values
    }

    /// The values at `places`, which count from 1. Place 0 gives 0.
    pub fn at_places(&self, places: &[u32]) -> Vec<u32> {
        if places.len() > self.chunks.len() {
            return super::gather(&self.to_vec_after(1), places);
        }
        places.iter().map(|&place| place.checked_sub(1).map_or(0, |index| self.get(index as usize))).collect()
    }

    pub fn read(&self, rows: &Rows) -> Vec<u32> {
        match rows.list() {
            None => self.to_vec_after(0),
            Some(rows) if rows.len() > self.chunks.len() => super::gather(&self.to_vec_after(0), rows),
            Some(_) => rows.map(|row| self.get(row)),
        }
    }

    fn get(&self, index: usize) -> u32 {
        let mut chunk = [0; CHUNK];
        self.unpack(index / CHUNK, &mut chunk);
        chunk[index % CHUNK]
    }

    pub fn heap_size(&self) -> usize {
        size_of_val(&self.chunks[..]) + self.bytes.len() + size_of_val(&self.tail[..])
    }
}
