//! A large dictionary, compressed in pages so that one value can be had cheaply.

use super::Texts;
use super::packed::{Integers, Packed};

#[derive(Debug)]
pub struct Pages {
    lengths: Packed,
    pages: Box<[Page]>,
    compressed: Box<[u8]>,
}

#[derive(Clone, Copy, Debug)]
struct Page {
    /// How many values this page and those before it hold.
    values_through: u32,
    raw_len: u32,
    compressed_end: u32,
}

impl Pages {
    pub fn new(texts: &Texts, page_bytes: usize) -> Self {
        let lengths: Vec<u32> = texts.iter().map(|text| text.len() as u32).collect();
        let (mut pages, mut compressed, mut rest, mut raw_len) =
            (Vec::new(), Vec::new(), texts.bytes(), 0);
        for (values_through, &length) in (1..).zip(&lengths) {
            raw_len += length;
            if raw_len as usize >= page_bytes || values_through as usize == lengths.len() {
                let raw;
                (raw, rest) = rest.split_at(raw_len as usize);
                compressed.extend(lz4_flex::block::compress(raw));
                pages.push(Page {
                    values_through,
                    raw_len,
                    compressed_end: compressed.len() as u32,
                });
                raw_len = 0;
            }
        }
        Self {
            lengths: Packed::from_slice(&lengths),
            pages: pages[..].into(),
            compressed: compressed[..].into(),
        }
    }

    /// The dictionary, in which only the values of `codes` are sure to be filled in.
    pub fn read(&self, codes: &[u32]) -> Texts {
        let mut wanted = vec![codes.len() > 8 * self.pages.len(); self.pages.len()];
        if !wanted[0] {
            for &code in codes.iter().filter(|&&code| code != 0) {
                wanted[self
                    .pages
                    .partition_point(|page| page.values_through < code)] = true;
            }
        }
        let mut lengths = self.lengths.to_vec();
        let raw_len = self
            .pages
            .iter()
            .zip(&wanted)
            .map(|(page, &wanted)| if wanted { page.raw_len as usize } else { 0 });
        let mut bytes = vec![0; raw_len.sum()];
        let (mut filled, mut first_value, mut start) = (0, 0, 0);
        for (page, wanted) in self.pages.iter().zip(wanted) {
            let (values_through, end) =
                (page.values_through as usize, page.compressed_end as usize);
            if wanted {
                filled += lz4_flex::block::decompress_into(
                    &self.compressed[start..end],
                    &mut bytes[filled..],
                )
                .expect("pages are compressed here and never change");
            } else {
                lengths[first_value..values_through].fill(0);
            }
            (first_value, start) = (values_through, end);
        }
        Texts::from_lengths(bytes, &lengths)
    }

    pub fn heap_size(&self) -> usize {
        self.lengths.heap_size() + size_of_val(&*self.pages) + self.compressed.len()
    }
}
