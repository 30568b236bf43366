//! Functions of numbers.

pub mod convert;
pub mod integers;
pub mod math;
pub mod unit;
pub mod unit_reader;
