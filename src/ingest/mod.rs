//! Turns files into events.

pub mod time;
