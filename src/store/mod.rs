//! Events in columns, in memory.
//!
//! Lines are appended to one [`OpenBlock`], which holds them as they came. A full one is sealed:
//! each line's [`Shape`] is kept once and its values go to encoded columns, from which the line can
//! be rebuilt byte for byte. Readers see both kinds as a [`Block`] and get [`Column`]s from it,
//! whose text is always valid UTF-8.

mod block;
pub mod bytes;
mod column;
mod derived;
mod dictionary;
mod encoded;
mod escape;
mod evicted;
mod gathering;
mod gone;
mod header;
mod index;
mod key_codes;
mod lines;
mod log;
mod needle;
mod number;
mod open;
mod packed;
mod pages;
mod patterns;
mod planes;
mod presence;
mod row_set;
mod rows;
mod sealed;
mod sealing;
mod search;
mod shape;
mod shape_table;
pub mod simd;
mod skip;
mod snapshot;
mod split;
mod text_codes;
mod texts;
mod thresholds;
mod typed;
mod value_set;
mod values;

pub use block::{BUCKET, Block, RAWSTRING, SOURCE, TIMESTAMP};
pub use bytes::find_byte;
pub use column::Column;
pub use dictionary::Dictionary;
pub use encoded::Encoding;
pub use escape::unescape;
pub use evicted::Evicted;
pub use gone::Gone;
pub use header::Origin;
pub use index::{IndexKind, IndexSpec, ValueIndex, Walk};
pub use key_codes::KeyCodes;
pub use log::{ByPart, MAX_OPEN_BYTES, Part, Room, Store, StoreStats};
pub use needle::Needle;
pub use number::{Number, Numbers};
pub use open::{BLOCK_ROWS, OpenBlock};
pub use row_set::RowSet;
pub use rows::{Rows, gather, positions};
pub use sealed::SealedBlock;
pub use shape::{Extent, Shape, Shapes, Slot};
pub use skip::{Probe, SkipCause};
pub use snapshot::{Slice, Snapshot};
pub use texts::Texts;
pub use thresholds::Thresholds;
pub use value_set::ValueSet;
pub use values::Clues;

/// A field's name.
pub type Name = std::sync::Arc<str>;
