//! Random histories of one log, in which every line must come out exactly once.

use std::time::Duration;

use super::{Rig, SECOND};
use crate::ingest::follow::LostBytes;

const LOG: &str = "a.log";

fn run(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let matches_rotations = random.bool();
    let mut rig = Rig::with(if matches_rotations { "a.log*" } else { LOG }, |rig, _| drop(rig.append(LOG, "")));
    let mut written = Vec::new();
    for step in 0..60 {
        let rotated = format!("{LOG}.{step}");
        let pause = SECOND * random.u32(..2);
        match random.u8(..12) {
            0..=4 => {
                let count = if random.u8(..12) == 0 { 700 } else { random.usize(1..4) };
                let lines = (0..count).map(|number| format!("{step} {number} {}\n", "x".repeat(random.usize(..900))));
                written.extend(lines);
                let text = written[written.len() - count..].concat();
                let (first, second) = text.split_at(random.usize(..text.len()));
                rig.append(LOG, first);
                if random.bool() {
                    rig.poll_after(pause);
                }
                rig.append(LOG, second);
            }
            action @ (5 | 6) => {
                if action == 5 {
                    rig.rename(LOG, &rotated)
                } else {
                    rig.delete(LOG)
                }
                rig.append(LOG, "");
                // Nothing can find a file that comes and goes between two scans.
                rig.tailer.mark();
            }
            7 => {
                // A copy outside the glob is only known by a beginning that has been seen.
                if !matches_rotations {
                    rig.poll_after(pause);
                    rig.poll_after(pause);
                }
                rig.copy(LOG, &rotated);
                if random.bool() {
                    rig.poll_after(pause);
                }
                rig.resize(LOG, 0);
            }
            8 => {
                rig.catch_up_after(pause);
                rig.resize(LOG, 0);
            }
            9 => rig.catch_up_after(Duration::from_secs(random.u64(..100))),
            _ => drop(rig.poll_after(pause)),
        }
    }
    rig.drain();
    let mut read: Vec<_> = rig.read.split_inclusive('\n').collect();
    read.sort_unstable();
    written.sort_unstable();
    assert!(read == written, "seed {seed}: read {} lines of {}", read.len(), written.len());
    assert_eq!((rig.stats().lag_bytes, rig.stats().lost_bytes), (0, LostBytes::default()), "seed {seed}");
}

#[test]
fn every_line_comes_out_once() {
    (0..100).for_each(run);
}
