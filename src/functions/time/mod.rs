//! Functions of times and durations.

pub mod clock;
pub mod durations;
pub mod format;
mod java_pattern;
pub mod letters;
pub mod parse;
pub mod parts;
mod written;
mod zones;
