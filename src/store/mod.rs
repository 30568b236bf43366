//! Blocks of events in columns.
