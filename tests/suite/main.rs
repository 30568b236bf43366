//! The integration tests. They are one binary, because each binary costs a link of its own.

mod cases;
mod functions;
mod model;
mod per_event;
mod random;
mod store;
mod support;
