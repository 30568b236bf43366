//! Turns files into events.

mod archive;
mod envelope;
mod file_scan;
pub mod files;
pub mod follow;
mod format;
pub(crate) mod frame;
mod gap;
pub mod lookups;
pub mod read;
mod sieve;
mod source;
mod writer;

pub use format::{Format, KUBELET_TAGS, Parser, Parsing, Report, Steps, Strays, Stream, Times};
pub use frame::{DEFAULT_MAX_LINE, Framer, Framing, Held, Multiline, Rule, encoding_named};
pub use gap::{Cause, FileGap, GapList, Loss};
use sieve::Sieve;
pub use source::{SOURCE_TAG, Source};
pub use writer::Writer;
