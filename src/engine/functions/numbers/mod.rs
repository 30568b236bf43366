//! Functions of numbers.

pub mod integers;
pub mod math;
pub mod units;
