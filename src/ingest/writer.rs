//! Parses framed lines into a store, as their sources say.

use std::collections::HashMap;
use std::sync::Arc;

use super::follow::Lines;
use super::{Parser, Report, Source, Stream};
use crate::store::{Part, Store};

/// Past this many, the streams of files are forgotten, and made again for the files that are still
/// written to.
const MAX_STREAMS: usize = 8192;

pub struct Writer {
    sources: Arc<[Source]>,
    part: Part,
    parser: Parser,
    streams: HashMap<(usize, Arc<str>), Stream>,
}

impl Writer {
    pub fn new(sources: Arc<[Source]>, part: Part) -> Self {
        Self {
            sources,
            part,
            parser: Parser::default(),
            streams: HashMap::new(),
        }
    }

    pub fn sources(&self) -> &Arc<[Source]> {
        &self.sources
    }

    /// It evicts nothing: the caller makes room between calls.
    pub fn write(
        &mut self,
        store: &Store,
        Lines {
            watch,
            path,
            bytes,
            arrived,
        }: Lines,
    ) -> Report {
        if self.streams.len() > MAX_STREAMS {
            self.streams.clear();
        }
        let stream = self
            .streams
            .entry((watch, path.clone()))
            .or_insert_with(|| self.sources[watch].stream(path));
        self.parser.append(store, self.part, bytes, stream, arrived);
        stream.take_report()
    }
}
