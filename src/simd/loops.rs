//! Loops over whole columns that apply a closure to each item.
//!
//! A closure is vectorised only if it has no branch and owns what it captures.

use fearless_simd::{Level, dispatch};

/// Calls `each` with the items of `out` and `items` side by side.
#[inline]
pub fn update<A: Copy, B>(out: &mut [B], items: &[A], each: impl Fn(&mut B, A) + Copy) {
    #[inline(always)]
    fn run<A: Copy, B>(out: &mut [B], items: &[A], each: impl Fn(&mut B, A)) {
        for (out, &item) in out.iter_mut().zip(items) {
            each(out, item);
        }
    }
    dispatch!(Level::new(), _ => run(out, items, each));
}

/// Sets each item of `out` to what `each` makes of the items of `left` and `right` at its index.
#[inline]
pub fn combine<A: Copy, B: Copy, C>(
    out: &mut [C],
    left: &[A],
    right: &[B],
    each: impl Fn(A, B) -> C + Copy,
) {
    #[inline(always)]
    fn run<A: Copy, B: Copy, C>(out: &mut [C], left: &[A], right: &[B], each: impl Fn(A, B) -> C) {
        let len = out.len().min(left.len()).min(right.len());
        let out = &mut out[..len];
        let left = &left[..len];
        let right = &right[..len];
        for index in 0..len {
            out[index] = each(left[index], right[index]);
        }
    }
    dispatch!(Level::new(), _ => run(out, left, right, each));
}

#[inline]
pub fn map<A: Copy, B>(items: &[A], each: impl Fn(A) -> B + Copy) -> Vec<B> {
    let mut out = Vec::new();
    extend(&mut out, items, each);
    out
}

#[inline]
pub fn extend<A: Copy, B>(out: &mut Vec<B>, items: &[A], each: impl Fn(A) -> B + Copy) {
    out.reserve_exact(items.len());
    dispatch!(Level::new(), _ => out.extend(items.iter().map(move |&item| each(item))));
}

#[inline]
pub fn fold<A: Copy, B: Copy>(items: &[A], first: B, each: impl Fn(B, A) -> B + Copy) -> B {
    #[inline(always)]
    fn run<A: Copy, B>(items: &[A], mut all: B, each: impl Fn(B, A) -> B) -> B {
        for &item in items {
            all = each(all, item);
        }
        all
    }
    dispatch!(Level::new(), _ => run(items, first, each))
}

/// Returns whether some item passes `test`. It looks at every item, which for a rare hit is quicker
/// than stopping at it.
#[inline]
pub fn any<A: Copy>(items: &[A], test: impl Fn(A) -> bool + Copy) -> bool {
    fold(items, 0, move |found, item| found | u32::from(test(item))) != 0
}
