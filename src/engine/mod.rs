//! Plans and runs queries, a batch of rows at a time.
//!
//! [`Plan::new`] binds a query to operations. [`execute`] runs them over some [`Events`], in
//! parallel up to and including the first aggregate, and times and counts every step itself. A
//! result never depends on the number of workers or on where batches end: aggregates merge exactly,
//! and ties go by order of arrival.

mod aggregate;
mod args;
mod batch;
mod branch;
mod context;
mod effects;
mod error;
mod execute;
mod explain;
mod expression;
mod filter;
pub mod functions;
mod operation;
mod panes;
mod plan;
mod policy;
mod prefilter;
mod scan;
mod table;

pub use aggregate::{Additive, KeyTable};
pub use batch::Batch;
pub use context::{Interval, Limits, Warden};
pub use error::{ErrorClass, ErrorKind, RunError};
pub use execute::{
    Discard, Execution, Resources, Sink, Workers, execute, execute_reusing, is_advice,
};
pub use explain::{explain, hints};
pub use filter::Strategy;
pub use panes::{Grid, Panes, Reuse};
pub use plan::{EventSteps, Known, Options, Pass, Plan};
pub use policy::{Skipped, take_in};
pub use scan::{Cursor, Events, Scan, Stored};
pub use table::{Columns, KEY_COLUMN, Lookups};
