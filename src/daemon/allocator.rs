//! Makes the C library's allocator give back what is freed.
//!
//! By default glibc keeps a heap for each thread, and stops returning large pieces once it has seen one freed. Under a
//! flood with queries that made a `64MiB` daemon four times its size. It takes its settings from the environment when
//! a program starts, so tailspan starts itself again with them.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::Command;

const ARENAS: &str = "MALLOC_ARENA_MAX";
const OWN_PAGES_FROM: &str = "MALLOC_MMAP_THRESHOLD_";
const TRIM_FROM: &str = "MALLOC_TRIM_THRESHOLD_";
/// From here on what glibc keeps is a small part of the budget, and queries are quicker for it.
const AMPLE_MEMORY: usize = 1 << 30;
/// A piece of at least this share of the budget is returned as soon as it is freed.
const RETURNED_SHARE: usize = 256;

/// Call before any thread is started. It returns only if the process is to go on as it is: with another C library,
/// ample memory, or settings that are already made.
pub fn restart_tuned_for(memory: usize) {
    if !cfg!(target_env = "gnu") || memory >= AMPLE_MEMORY || env::var_os(ARENAS).is_some() {
        return;
    }
    let piece = memory / RETURNED_SHARE;
    let settings = [(ARENAS, 1), (OWN_PAGES_FROM, piece), (TRIM_FROM, 4 * piece)];
    let error = env::current_exe().map_or_else(
        |error| error,
        |program| {
            let settings = settings.map(|(name, value)| (name, value.to_string()));
            let mut args = env::args_os();
            Command::new(program).arg0(args.next().unwrap_or_default()).args(args).envs(settings).exec()
        },
    );
    tracing::warn!("cannot tune the allocator, so memory may pass its budget; set {ARENAS}=1: {error}");
}
