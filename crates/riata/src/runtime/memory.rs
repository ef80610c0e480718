//! How much memory a fit may use. Each large allocation is reserved before it is made, as a failed one ends the process.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytesize::ByteSize;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use crate::{Error, Result};

/// This much is always granted, which spares a small fit the time that it takes to ask the system.
pub(crate) const ALWAYS_GRANTED: usize = 32 << 20;

/// The share of the available memory that may be reserved. The rest is for scratch and the allocator's slack.
const RESERVABLE: f64 = 0.85;

/// The memory that this process can still take: under the machine's size, its cgroups, and `ulimit -v` and `-d`.
pub fn available_memory() -> ByteSize {
    ByteSize(left_under_ulimits().into_iter().chain(left_of_machine()).min().unwrap_or(u64::MAX))
}

/// None on a system that does not tell.
fn left_of_machine() -> Option<u64> {
    let ram = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let mut system = System::new_with_specifics(ram).ok()?;
    let own = sysinfo::get_current_pid().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, details);
    let process = system.process(own)?;
    let total = Some(system.total_memory()).filter(|&total| total > 0)?;
    Some(match process.cgroup_limits().filter(|limits| limits.total_memory < total) {
        // A cgroup gives up its cached files on demand, so only its resident set counts as taken.
        Some(limits) => limits.total_memory.saturating_sub(limits.rss),
        None => total.saturating_sub(process.memory()),
    })
}

#[cfg(target_os = "linux")]
fn left_under_ulimits() -> Vec<u64> {
    use rustix::process::{Resource, getrlimit};

    // In pages. The first field is the address space, and the sixth the data: see proc_pid_statm(5).
    let sizes = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let left = |(resource, field): (Resource, usize)| {
        let pages: u64 = sizes.split(' ').nth(field).and_then(|pages| pages.parse().ok()).unwrap_or(0);
        Some(getrlimit(resource).current?.saturating_sub(pages * rustix::param::page_size() as u64))
    };
    [(Resource::As, 0), (Resource::Data, 5)].into_iter().filter_map(left).collect()
}

#[cfg(not(target_os = "linux"))]
fn left_under_ulimits() -> Vec<u64> {
    Vec::new()
}

/// One call's memory. Clones share their reservations.
#[derive(Clone, Debug)]
pub(crate) struct Memory(Arc<Account>);

#[derive(Debug)]
struct Account {
    /// The option `memory`, less what the table takes.
    allowed: usize,
    limit: OnceLock<usize>,
    reserved: AtomicUsize,
}

impl Memory {
    /// `occupied` is what a table that was read for this call takes already.
    pub fn new(memory: Option<ByteSize>, occupied: usize) -> Self {
        let allowed = memory.and_then(|size| usize::try_from(size.0).ok()).unwrap_or(usize::MAX);
        let allowed = allowed.saturating_sub(occupied);
        Self(Arc::new(Account { allowed, limit: OnceLock::new(), reserved: AtomicUsize::new(0) }))
    }

    fn limit(&self) -> usize {
        *self.0.limit.get_or_init(|| self.0.allowed.min((RESERVABLE * available_memory().0 as f64) as usize))
    }

    /// Whether reservations may come to this total.
    pub fn allows(&self, total: usize) -> bool {
        total <= ALWAYS_GRANTED || total <= self.limit()
    }

    pub fn reserved(&self) -> usize {
        self.0.reserved.load(Relaxed)
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.allows(self.reserved().saturating_add(bytes))
    }

    /// Refuses at once what would be refused later.
    pub fn require(&self, bytes: usize, need: impl FnOnce() -> Need) -> Result<()> {
        if self.has_room(bytes) { Ok(()) } else { Err(self.refusal(self.reserved().saturating_add(bytes), need())) }
    }

    fn refusal(&self, total: usize, Need { what, advice }: Need) -> Error {
        let [total, limit] = [total, self.limit()].map(|bytes| ByteSize(bytes as u64));
        let cause = if self.limit() == self.0.allowed { "the option memory leaves" } else { "this process can spare" };
        Error::Memory(format!("with {what}, the fit would take {total} of memory, and {cause} {limit}. {advice}"))
    }

    /// A reservation of nothing, which can grow.
    pub fn reservation(&self) -> Reservation {
        Reservation { memory: self.clone(), bytes: 0 }
    }

    pub fn reserve(&self, bytes: usize, need: impl FnOnce() -> Need) -> Result<Reservation> {
        let mut reservation = self.reservation();
        reservation.resize(bytes, need).map(|()| reservation)
    }

    /// For a cache, which a fit can do without. It leaves at least as much as it takes.
    pub fn reserve_if_spare(&self, bytes: usize) -> Option<Reservation> {
        self.has_room(bytes.saturating_mul(2)).then(|| {
            self.0.reserved.fetch_add(bytes, Relaxed);
            Reservation { memory: self.clone(), bytes }
        })
    }
}

/// The words of a refusal.
pub(crate) struct Need {
    /// A noun phrase, such as "10 folds of 500 rows".
    pub what: String,
    /// A sentence on how to need less.
    pub advice: &'static str,
}

/// Bytes that count against the limit until this is dropped.
#[derive(Debug)]
pub(crate) struct Reservation {
    memory: Memory,
    bytes: usize,
}

impl Reservation {
    pub fn resize(&mut self, bytes: usize, need: impl FnOnce() -> Need) -> Result<()> {
        if bytes > self.bytes {
            self.memory.require(bytes - self.bytes, need)?;
        }
        if bytes != self.bytes {
            self.memory.0.reserved.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            self.bytes = bytes;
        }
        Ok(())
    }

    pub fn grow(&mut self, bytes: usize, need: impl FnOnce() -> Need) -> Result<()> {
        self.resize(self.bytes.saturating_add(bytes), need)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.0.reserved.fetch_sub(self.bytes, Relaxed);
    }
}

/// The product of some counts, which stops at the largest size where it would overflow.
pub(crate) fn bytes_of<const COUNT: usize>(factors: [usize; COUNT]) -> usize {
    // Sums of a few such products must not overflow either.
    factors.into_iter().fold(1, usize::saturating_mul).min(usize::MAX >> 8)
}
