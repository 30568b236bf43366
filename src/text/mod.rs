//! Reads the notations that logs are written in, for ingest and for the query functions alike, and
//! shows text safely.

pub mod json;
pub mod logfmt;
pub mod terminal;
pub mod time;
pub mod value;
