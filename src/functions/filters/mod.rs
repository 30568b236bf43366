//! Functions that only keep or drop events.

pub mod patterns;
pub mod sample;
