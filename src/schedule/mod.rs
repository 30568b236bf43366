//! Scheduled runs and the series that they feed.

pub mod series;
pub mod spec;
