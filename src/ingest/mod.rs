//! Turns files into events.
