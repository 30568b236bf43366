//! Turns files into events.

mod archive;
pub mod follow;
mod frame;
pub mod read;
pub mod time;
