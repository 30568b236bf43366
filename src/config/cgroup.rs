//! The default memory budget, from the limit on this process's cgroup.

use std::fs;
use std::path::Path;

const WITHOUT_LIMIT: usize = 256 << 20;
/// Version 1 spells "no limit" as a number near `i64::MAX`.
const LARGEST_LIMIT: u64 = 1 << 60;

/// Returns 75% of the limit, which leaves room for the page cache and the kernel's share. `root`
/// holds `proc` and `sys`.
pub fn default_memory(root: &Path) -> usize {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let limit = memberships
        .lines()
        .filter_map(|line| limit(&root.join("sys/fs/cgroup"), line))
        .min();
    limit
        .and_then(|bytes| (bytes / 4 * 3).try_into().ok())
        .unwrap_or(WITHOUT_LIMIT)
}

/// Returns the tightest memory limit on a group. `membership` is `id:controllers:path`.
fn limit(mounts: &Path, membership: &str) -> Option<u64> {
    let (_id, rest) = membership.split_once(':')?;
    let (controllers, group) = rest.split_once(':')?;
    if controllers.is_empty() {
        tightest_limit(mounts, group, "memory.max")
    } else if controllers.split(',').any(|name| name == "memory") {
        tightest_limit(&mounts.join("memory"), group, "memory.limit_in_bytes")
    } else {
        None
    }
}

fn tightest_limit(mount: &Path, group: &str, file: &str) -> Option<u64> {
    // Each ancestor's limit binds too. A container may see its own group as the root, and none of
    // the path.
    let groups = Path::new(group.trim_start_matches('/')).ancestors();
    let limits = groups.filter_map(|group| {
        fs::read_to_string(mount.join(group).join(file))
            .ok()?
            .trim()
            .parse()
            .ok()
    });
    limits.filter(|&bytes| bytes < LARGEST_LIMIT).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn default_with(memberships: &str, limits: &[(&str, &str)]) -> usize {
        let root = tempfile::tempdir().unwrap();
        let limits = limits
            .iter()
            .map(|&(file, text)| (format!("sys/fs/cgroup/{file}"), text));
        for (file, text) in limits.chain([("proc/self/cgroup".into(), memberships)]) {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        default_memory(root.path())
    }

    #[test]
    fn takes_three_quarters_of_the_tightest_limit() {
        assert_eq!(default_with("0::/", &[("memory.max", "400")]), 300);
        assert_eq!(
            default_with(
                "0::/pod/app",
                &[("pod/app/memory.max", "max"), ("pod/memory.max", "800")]
            ),
            600
        );
        assert_eq!(
            default_with(
                "5:cpu:/x\n4:memory:/unseen\n0::/",
                &[("memory/memory.limit_in_bytes", "400")]
            ),
            300
        );
    }

    #[test]
    fn falls_back_without_a_limit() {
        assert_eq!(default_with("", &[]), WITHOUT_LIMIT);
        assert_eq!(
            default_with("0::/", &[("memory.max", "max")]),
            WITHOUT_LIMIT
        );
        let unlimited = ("memory/memory.limit_in_bytes", "9223372036854771712");
        assert_eq!(default_with("4:memory:/", &[unlimited]), WITHOUT_LIMIT);
    }
}
