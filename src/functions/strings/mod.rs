//! Functions of text.

pub mod basic;
pub mod digest;
pub mod encoding;
pub mod format;
pub mod pieces;
pub mod text;
