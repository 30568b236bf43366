//! A large dictionary, compressed in pages so that one value can be had cheaply.

use super::{Integers, Packed};
use crate::column::Texts;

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
        let mut pages = Vec::new();
        let mut compressed = Vec::new();
        let mut rest = texts.bytes();
        let mut raw_len = 0;
        for (values_through, &length) in (1..).zip(&lengths) {
            raw_len += length;
            if raw_len as usize >= page_bytes || values_through as usize == lengths.len() {
                let (raw, after) = rest.split_at(raw_len as usize);
                rest = after;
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

    /// Returns, by page, whether to decompress it for the sake of `codes`.
    fn pages_holding(&self, codes: &[u32]) -> Vec<bool> {
        // So many codes are likely to touch every page.
        if codes.len() > 8 * self.pages.len() {
            return vec![true; self.pages.len()];
        }
        let mut wanted = vec![false; self.pages.len()];
        for &code in codes.iter().filter(|&&code| code != 0) {
            let page = self
                .pages
                .partition_point(|page| page.values_through < code);
            wanted[page] = true;
        }
        wanted
    }

    /// Returns the dictionary, in which only the values of `codes` are sure to be filled in.
    pub fn read(&self, codes: &[u32]) -> Texts {
        let wanted = self.pages_holding(codes);
        let mut lengths = self.lengths.to_vec();
        let wanted_pages = self
            .pages
            .iter()
            .zip(&wanted)
            .filter(|&(_, &wanted)| wanted);
        let mut bytes = vec![0; wanted_pages.map(|(page, _)| page.raw_len as usize).sum()];
        let mut filled = 0;
        let mut values = 0..0;
        let mut compressed = 0..0;
        for (page, wanted) in self.pages.iter().zip(wanted) {
            values = values.end..page.values_through as usize;
            compressed = compressed.end..page.compressed_end as usize;
            if wanted {
                let input = &self.compressed[compressed.clone()];
                filled += lz4_flex::block::decompress_into(input, &mut bytes[filled..])
                    .expect("pages are compressed here and never change");
            } else {
                lengths[values.clone()].fill(0);
            }
        }
        Texts::from_lengths(bytes, &lengths)
    }

    pub fn heap_size(&self) -> usize {
        self.lengths.heap_size() + size_of_val(&*self.pages) + self.compressed.len()
    }
}
