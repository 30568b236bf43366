//! Seeds for property tests. `SEEDS=1000..5000 cargo test` runs others than the usual few.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;

/// Runs `check` with each of `count` seeds, and names the one that fails.
pub fn for_seeds(count: u64, mut check: impl FnMut(&mut Rng)) {
    let range = |text: String| {
        let (first, end) = text
            .split_once("..")
            .expect("SEEDS is a range, such as 7..8");
        first.parse().unwrap()..end.parse().unwrap()
    };
    for seed in std::env::var("SEEDS").map_or(0..count, range) {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed))));
        assert!(
            outcome.is_ok(),
            "repeat this with SEEDS={seed}..{}",
            seed + 1
        );
    }
}

pub trait Choose {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T;

    fn one_in(&mut self, odds: usize) -> bool;

    /// From `least` to `most` things.
    fn some<T>(&mut self, least: usize, most: usize, make: impl FnMut(&mut Self) -> T) -> Vec<T>;
}

impl Choose for Rng {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())]
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.usize(..odds) == 0
    }

    fn some<T>(
        &mut self,
        least: usize,
        most: usize,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.usize(least..=most)).map(|_| make(self)).collect()
    }
}
