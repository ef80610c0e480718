//! How much memory a fit may use.

use riata::{ByteSize, Options};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// The options with `memory` set: by default, to half of what the machine or the process's container has.
pub fn with_memory(options: &Options) -> Options {
    let usual = || {
        let system =
            System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
        let own = rlimit_bytes().into_iter().chain(system.cgroup_limits().map(|limits| limits.total_memory));
        ByteSize(own.fold(system.total_memory(), u64::min) / 2)
    };
    options.clone().memory(options.memory.unwrap_or_else(usual))
}

/// The limit of `ulimit -v`, which batch systems set.
fn rlimit_bytes() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(target_os = "linux"))]
    None
}
