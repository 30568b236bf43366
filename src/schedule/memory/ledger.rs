//! Accounts for what queries keep between runs: panes, series and lookup files. The store lends
//! that memory, and holds so much less.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::store::Store;

/// The query with the most panes may not use this last share of their memory, so that it is the one
/// to give way.
const HEADROOM_SHARE: usize = 16;

pub struct Ledger {
    store: Arc<Store>,
    max_pane_bytes: usize,
    /// Each query's account, by its name.
    accounts: Mutex<BTreeMap<String, Account>>,
}

#[derive(Default)]
struct Account {
    pane_bytes: usize,
    series_bytes: usize,
}

impl Ledger {
    pub fn new(store: Arc<Store>, max_pane_bytes: usize) -> Self {
        Self {
            store,
            max_pane_bytes,
            accounts: Mutex::default(),
        }
    }

    /// Returns whether a query's panes may take `bytes`, and records it if so.
    pub(in crate::schedule) fn hold_panes(&self, query: &str, bytes: usize) -> bool {
        let mut accounts = self.accounts.lock();
        let others = accounts.iter().filter(|(name, _)| *name != query);
        let others = others.map(|(_, account)| account.pane_bytes);
        let mut limit = self.max_pane_bytes;
        if others.clone().all(|other| other <= bytes) {
            limit -= self.max_pane_bytes / HEADROOM_SHARE;
        }
        if bytes > 0 && others.sum::<usize>() + bytes > limit {
            return false;
        }
        accounts.entry(query.to_owned()).or_default().pane_bytes = bytes;
        self.borrow_from_store(&accounts);
        true
    }

    /// Series and lookup files have caps of their own, so they are never refused.
    pub(in crate::schedule) fn hold_series(&self, query: &str, bytes: usize) {
        let mut accounts = self.accounts.lock();
        accounts.entry(query.to_owned()).or_default().series_bytes = bytes;
        self.borrow_from_store(&accounts);
    }

    /// Gives back the memory of a query that is no longer scheduled.
    pub(in crate::schedule) fn close(&self, query: &str) {
        let mut accounts = self.accounts.lock();
        accounts.remove(query);
        self.borrow_from_store(&accounts);
    }

    /// Returns each query's name, with the bytes in its panes.
    pub fn pane_bytes(&self) -> Vec<(String, usize)> {
        let accounts = self.accounts.lock();
        accounts
            .iter()
            .map(|(name, account)| (name.clone(), account.pane_bytes))
            .collect()
    }

    fn borrow_from_store(&self, accounts: &BTreeMap<String, Account>) {
        let sizes = accounts
            .values()
            .map(|account| account.pane_bytes + account.series_bytes);
        self.store.lend(sizes.sum());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_query_with_the_most_panes_gives_way() {
        let ledger = Ledger::new(Arc::new(Store::new(1 << 20, Vec::new())), 800);
        assert!(ledger.hold_panes("large", 750));
        assert!(ledger.hold_panes("small", 20));
        assert!(!ledger.hold_panes("large", 750));
        assert!(!ledger.hold_panes("small", 51));
        ledger.close("large");
        assert!(ledger.hold_panes("small", 700));
    }
}
