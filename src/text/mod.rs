//! Reads the notations that logs are written in, for [`crate::ingest`] and for the query functions alike.

pub mod json;
pub mod logfmt;
pub mod time;
pub mod value;
