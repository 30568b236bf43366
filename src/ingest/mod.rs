//! Turns files into events.

mod archive;
pub mod files;
pub mod follow;
mod format;
mod frame;
pub mod lookups;
pub mod read;

pub use format::{Format, Parser, Stream, Times};
pub use frame::{DEFAULT_MAX_LINE, Framing};
