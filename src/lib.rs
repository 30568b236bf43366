//! Tails log files into an in-memory column store, runs LogScale-language queries on them, and publishes the results
//! as Prometheus metrics and each run's profile as an OpenTelemetry trace.
//!
//! Data flows one way, and a module imports only from those above it:
//!
//! | Module | Job | Knows nothing of |
//! |-|-|-|
//! | [`store`] | Blocks, encodings, skip filters, indexes, snapshots, eviction | queries, files |
//! | [`text`] | Reading JSON, logfmt and times | queries, files |
//! | [`lang`] | Query text to syntax tree, errors with positions | storage |
//! | [`profile`] | The record of a run, as plain data, and its views | how steps run, OpenTelemetry |
//! | [`engine`] | Functions, planner, executor | files, HTTP, the wall clock |
//! | [`ingest`] | Finding and following files, framing, predicting formats | HTTP, export |
//! | [`schedule`] | Scheduled runs, their panes, and the series that they feed | wire formats |
//! | [`export`] | Spans and Prometheus | the engine's insides |
//! | [`server`], [`config`], [`daemon`], [`cli`] | The edges and the wiring | |

pub mod cli;
pub mod config;
pub mod daemon;
pub mod engine;
pub mod export;
pub mod ingest;
pub mod lang;
pub mod profile;
pub mod schedule;
pub mod server;
pub mod store;
pub mod text;
