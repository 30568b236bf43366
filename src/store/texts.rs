//! A list of strings in one buffer.

use std::ops::Range;

use memchr::memmem::Finder;

use super::Needle;

/// Runs up to this long are copied at this width, which saves a call to `memcpy`.
pub(super) const WIDE: usize = 32;

/// Strings addressed by *code*. Codes count from 1; code 0 stands for "no value" and reads as
/// empty.
#[derive(Clone, Debug)]
pub struct Texts {
    bytes: Vec<u8>,
    /// Code `n` is `bytes[offsets[n]..offsets[n + 1]]`.
    offsets: Vec<u32>,
}

impl Default for Texts {
    fn default() -> Self {
        Self::with_capacity(0, 0)
    }
}

impl Texts {
    pub fn with_capacity(count: usize, bytes: usize) -> Self {
        let mut offsets = Vec::with_capacity(count + 2);
        offsets.extend([0, 0]);
        Self {
            bytes: Vec::with_capacity(bytes),
            offsets,
        }
    }

    /// `lengths` are those of codes 1 and up.
    pub(super) fn from_lengths(bytes: Vec<u8>, lengths: &[u32]) -> Self {
        let mut offsets = Self::with_capacity(lengths.len(), 0).offsets;
        let mut end = 0;
        offsets.extend(lengths.iter().map(|length| {
            end += length;
            end
        }));
        Self { bytes, offsets }
    }

    /// A string for each of `items`, which `write` makes. Together they take at most `bytes`.
    #[inline]
    pub(super) fn written<T>(
        items: impl ExactSizeIterator<Item = T>,
        bytes: usize,
        write: impl FnMut(T, &mut Writer),
    ) -> Self {
        let mut texts = Self::with_capacity(items.len(), bytes + WIDE);
        texts.write(items, bytes, write);
        texts
    }

    /// Adds more in the same way.
    #[inline]
    pub(super) fn write<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        bytes: usize,
        mut write: impl FnMut(T, &mut Writer),
    ) {
        let (len, first) = (self.bytes.len(), self.offsets.len());
        self.bytes.resize(len + bytes + WIDE, 0);
        self.offsets.resize(first + items.len(), 0);
        let mut writer = Writer {
            out: &mut self.bytes,
            len,
        };
        for (end, item) in self.offsets[first..].iter_mut().zip(items) {
            write(item, &mut writer);
            *end = writer.len as u32;
        }
        let len = writer.len;
        self.bytes.truncate(len);
    }

    /// One more than the highest code.
    pub fn codes(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub(super) fn range(&self, code: u32) -> Range<usize> {
        self.offsets[code as usize] as usize..self.offsets[code as usize + 1] as usize
    }

    #[inline]
    pub fn get(&self, code: u32) -> &[u8] {
        &self.bytes[self.range(code)]
    }

    /// The strings of codes 1 and up.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.offsets[1..]
            .windows(2)
            .map(|ends| &self.bytes[ends[0] as usize..ends[1] as usize])
    }

    /// All the strings, end to end.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Returns the new string's code.
    #[inline]
    pub fn push(&mut self, text: &[u8]) -> u32 {
        self.push_with(|bytes| bytes.extend_from_slice(text))
    }

    /// Adds what `write` appends, and returns its code.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        write(&mut self.bytes);
        self.offsets.push(self.bytes.len() as u32);
        self.offsets.len() as u32 - 2
    }

    /// The buffer, and where each code's string starts in it.
    pub(super) fn view(&self) -> (&[u8], &[u32]) {
        (&self.bytes, &self.offsets)
    }

    /// Each string, from its start to the end of the buffer, and its length. What follows a string
    /// lets it be read in whole words.
    pub(super) fn open_ended(&self) -> impl ExactSizeIterator<Item = (&[u8], usize)> + Clone {
        self.offsets[1..].windows(2).map(|ends| {
            (
                &self.bytes[ends[0] as usize..],
                (ends[1] - ends[0]) as usize,
            )
        })
    }

    pub(super) fn to_ascii_lowercase(&self) -> Self {
        Self {
            bytes: super::simd::map(&self.bytes, |byte| byte.to_ascii_lowercase()),
            offsets: self.offsets.clone(),
        }
    }

    #[inline]
    pub(super) fn append_part_to(&self, code: u32, part: Range<usize>, out: &mut Vec<u8>) {
        let start = self.start(code);
        append(out, &self.bytes, start + part.start..start + part.end);
    }

    /// Where the string starts in [`Self::bytes`].
    #[inline]
    pub(super) fn start(&self, code: u32) -> usize {
        self.offsets[code as usize] as usize
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.offsets.truncate(2);
    }

    /// The same codes, each string rewritten by `write`.
    pub(super) fn rewrite(&self, mut write: impl FnMut(&[u8], &mut Vec<u8>)) -> Self {
        let mut rewritten = Self::with_capacity(self.codes(), self.bytes.len());
        for text in self.iter() {
            rewritten.push_with(|out| write(text, out));
        }
        rewritten
    }

    /// The same codes, with escapes resolved. One pass over the buffer, as most strings have none.
    pub(super) fn unescaped(&self) -> Self {
        let mut out = Self::with_capacity(self.codes(), self.bytes.len() + WIDE);
        let (mut ends, mut from) = (
            self.offsets[2..].iter().map(|&end| end as usize).peekable(),
            0,
        );
        loop {
            let at = from
                + super::find_byte(&self.bytes[from..], [b'\\']).unwrap_or(self.bytes.len() - from);
            while let Some(end) = ends.next_if(|&end| end <= at) {
                out.offsets.push((out.bytes.len() + end - from) as u32);
            }
            append(&mut out.bytes, &self.bytes, from..at);
            let Some(&end) = ends.peek() else { return out };
            from = at + super::escape::resolve(&self.bytes[at..end], &mut out.bytes);
        }
    }

    /// By code, whether the string holds `needle`.
    pub(super) fn find(&self, needle: Needle) -> Vec<bool> {
        if needle.at_start || needle.at_end {
            return [false]
                .into_iter()
                .chain(self.iter().map(|text| needle.is_in(text)))
                .collect();
        }
        let mut found = vec![false; self.codes()];
        self.containing(&Finder::new(needle.text), |code| {
            found[code as usize] = true
        });
        found
    }

    /// Calls `found` with each code whose string holds the finder's needle, in one pass over the
    /// buffer.
    pub(super) fn containing(&self, finder: &Finder, mut found: impl FnMut(u32)) {
        let (needle, mut code, mut from) = (finder.needle().len(), 1, 0);
        while code < self.codes()
            && let Some(offset) = finder.find(&self.bytes[from..])
        {
            let end = from + offset + needle;
            while self
                .offsets
                .get(code + 16)
                .is_some_and(|&offset| (offset as usize) < end)
            {
                code += 15;
            }
            while (self.offsets[code + 1] as usize) < end {
                code += 1;
            }
            // A hit that straddles two strings is no hit, but the later string may still hold one.
            if self.offsets[code] as usize <= from + offset {
                found(code as u32);
                code += 1;
            }
            from = self.offsets[code] as usize;
        }
    }

    pub fn heap_size(&self) -> usize {
        self.bytes.capacity() + self.offsets.capacity() * size_of::<u32>()
    }
}

/// Fills a buffer that has [`WIDE`] bytes to spare. Unlike a vector's, its length can stay in a
/// register.
pub(super) struct Writer<'a> {
    out: &'a mut [u8],
    len: usize,
}

impl Writer<'_> {
    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.out[self.len] = byte;
        self.len += 1;
    }

    #[inline(always)]
    fn append_start(&mut self, source: &[u8; WIDE], len: usize) {
        self.out[self.len..][..WIDE].copy_from_slice(source);
        self.len += len;
    }

    #[inline(always)]
    pub fn append(&mut self, source: &[u8], range: Range<usize>) {
        let len = range.end - range.start;
        match source[range.start..].first_chunk() {
            Some(wide) if len <= WIDE => self.append_start(wide, len),
            _ => {
                self.out[self.len..][..len].copy_from_slice(&source[range]);
                self.len += len;
            }
        }
    }
}

/// Appends `source[range]`.
#[inline]
pub(super) fn append(out: &mut Vec<u8>, source: &[u8], range: Range<usize>) {
    match source[range.start..].first_chunk::<WIDE>() {
        Some(wide) if range.len() <= WIDE => {
            let end = out.len() + range.len();
            out.extend_from_slice(wide);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&source[range]),
    }
}
