//! Shares memory out among runs, and among what queries keep between runs.

mod lane;
mod ledger;

pub use self::lane::{Lane, Lease, Supervisor};
pub use self::ledger::Ledger;
