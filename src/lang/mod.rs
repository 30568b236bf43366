//! The LogScale query language: text to syntax tree, with errors that point at the spot.

pub mod ast;
