//! Functions of times and durations.

pub mod clock;
pub mod durations;
mod java_pattern;
pub mod letters;
pub mod parse;
pub mod parts;
mod written;
mod zones;
