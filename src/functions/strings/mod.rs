//! Functions of text.

pub mod basic;
pub mod digest;
pub mod encoding;
pub mod format;
mod matches;
pub mod replace;
pub mod split;
pub mod text;
