//! Threads, progress and cancellation for one call.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Barrier, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::{Error, Result};

/// Hears of a fit's progress, and can stop it.
///
/// It is called about twenty times a second, always on the thread that started the fit. Any
/// `Fn(f64) -> bool` is an observer.
pub trait Observer: Sync {
    /// Receives the share of the work that is done. Returning `false` cancels the fit.
    fn proceed(&self, done: f64) -> bool;
}

impl<F: Fn(f64) -> bool + Sync> Observer for F {
    fn proceed(&self, done: f64) -> bool {
        self(done)
    }
}

/// The observer that ignores progress and never cancels.
pub const UNWATCHED: &dyn Observer = &|_| true;

const POLL: Duration = Duration::from_millis(50);

/// How long an idle thread stays awake.
const WAKEFUL: Duration = Duration::from_millis(2);

/// Starting threads costs about as much as a whole fit to this many cells.
const CELLS_WORTH_THREADS: usize = 100_000;

struct Watch<'a> {
    observer: &'a dyn Observer,
    caller: ThreadId,
    start: Instant,
    polls: AtomicU64,
    /// One check in this many reads the clock.
    stride: u64,
    checks: AtomicU64,
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl Watch<'_> {
    fn is_time_to_look(&self) -> bool {
        let checks = self.checks.load(Relaxed) + 1;
        self.checks.store(if checks < self.stride { checks } else { 0 }, Relaxed);
        checks >= self.stride
    }

    fn poll(&self) {
        if !self.observer.proceed(f64::from_bits(self.done.load(Relaxed))) {
            self.cancelled.store(true, Relaxed);
        }
    }
}

/// Takes the pool's work until told to stop. A path has thousands of short parallel steps, and a
/// thread that slept between them would take longer to wake than they last.
fn help_until(finished: &AtomicBool) {
    let mut busy = Instant::now();
    while !finished.load(Relaxed) {
        match rayon::yield_now() {
            Some(rayon::Yield::Executed) => busy = Instant::now(),
            _ if busy.elapsed() < WAKEFUL => thread::yield_now(),
            _ => thread::sleep(WAKEFUL / 8),
        }
    }
}

/// Sets a flag as it is dropped.
struct Raise<'a>(&'a AtomicBool);

impl Drop for Raise<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// A handle on the call's threads and on one stretch of its progress.
#[derive(Clone, Copy)]
pub(crate) struct Workers<'a> {
    watch: &'a Watch<'a>,
    pooled: bool,
    start: f64,
    span: f64,
}

impl Workers<'_> {
    /// Runs `work` with a pool that ends with the call: a global pool would hang a forked child.
    pub fn run<T: Send>(
        threads: Option<usize>,
        cells: usize,
        observer: &dyn Observer,
        work: impl FnOnce(Workers<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let watch = &Watch {
            observer,
            caller: thread::current().id(),
            start: Instant::now(),
            polls: AtomicU64::new(0),
            stride: if cells < CELLS_WORTH_THREADS * 10 { 16 } else { 1 },
            checks: AtomicU64::new(0),
            done: AtomicU64::new(0),
            cancelled: AtomicBool::new(false),
        };
        let workers = |pooled| Workers { watch, pooled, start: 0.0, span: 1.0 };
        let threads = if cells < CELLS_WORTH_THREADS || threads == Some(1) {
            1
        } else {
            let cores = thread::available_parallelism().map_or(1, usize::from);
            // Two are granted even on one core, so that the threaded code can be tested anywhere.
            threads.map_or(cores, |wanted| wanted.min(cores.max(2)))
        };
        let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let Some(Ok(pool)) = pool else {
            return work(workers(false));
        };
        let (sender, receiver) = mpsc::channel();
        let prepared = &Mutex::new(Some((work, sender)));
        let finished = &AtomicBool::new(false);
        let started = &Barrier::new(threads);
        pool.in_place_scope(|scope| {
            // If the observer panics, the scope waits for the work, which must therefore be told to stop.
            let _raised_even_by_a_panic = [Raise(finished), Raise(&watch.cancelled)];
            scope.spawn_broadcast(move |_, _| {
                // A thread that stole work first could come here from within it, and never return to it.
                started.wait();
                let Some((work, sender)) = prepared.lock().ok().and_then(|mut prepared| prepared.take()) else {
                    return help_until(finished);
                };
                drop(sender.send(work(workers(true))));
            });
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => break result,
                    Err(RecvTimeoutError::Timeout) => watch.poll(),
                    // The work panicked, and the scope passes that on as it ends.
                    Err(RecvTimeoutError::Disconnected) => break Err(Error::Cancelled),
                }
            }
        })
    }

    /// Applies `work` to each item, in parallel if there are threads, and keeps the order.
    pub fn map<I: Send, T: Send>(
        self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let work = |item| self.check().and_then(|()| work(item));
        if !self.pooled {
            return items.into_iter().map(work).collect();
        }
        // Collecting every outcome makes the error that is reported the first, whatever the timing.
        let outcomes: Vec<Result<T>> = Vec::from_iter(items).into_par_iter().with_max_len(1).map(work).collect();
        outcomes.into_iter().collect()
    }

    /// Runs a long call that cannot be interrupted on a thread of its own, which cancelling leaves to finish unheeded.
    pub fn wait_for<T: Send + 'static>(self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        let thread = thread::Builder::new()
            .spawn(move || drop(sender.send(work())))
            .map_err(|error| Error::Memory(format!("a thread could not be started: {error}")))?;
        loop {
            match receiver.recv_timeout(POLL / 16) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => {
                    std::panic::resume_unwind(thread.join().expect_err("only a panic sends nothing"))
                }
            }
        }
    }

    /// Fails if the observer has asked to stop. Long loops call it.
    pub fn check(self) -> Result<()> {
        let watch = self.watch;
        if !self.pooled && watch.is_time_to_look() {
            let due = (watch.start.elapsed().as_millis() / POLL.as_millis()) as u64;
            if due > watch.polls.load(Relaxed) && thread::current().id() == watch.caller {
                watch.polls.store(due, Relaxed);
                watch.poll();
            }
        }
        if watch.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// The handle for one of `count` equal parts of this stretch.
    pub fn part(self, index: usize, count: usize) -> Self {
        let span = self.span / count as f64;
        Self { start: self.start + span * index as f64, span, ..self }
    }

    /// Records that this share of the stretch is done.
    pub fn report(self, share: f64) {
        let done = self.start + self.span * share.min(1.0);
        self.watch.done.fetch_max(done.to_bits(), Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    #[test]
    fn a_panic_in_the_observer_stops_the_work_and_reaches_the_caller() {
        for threads in [1, 2] {
            let ran_to_the_end = AtomicBool::new(false);
            let work = |workers: Workers| {
                for _ in 0..200 {
                    workers.check()?;
                    thread::sleep(POLL);
                }
                ran_to_the_end.store(true, Relaxed);
                Ok(())
            };
            let run = || Workers::run(Some(threads), usize::MAX, &|_| panic!("the observer failed"), work);
            let payload = catch_unwind(AssertUnwindSafe(run)).unwrap_err();
            assert_eq!(payload.downcast_ref(), Some(&"the observer failed"));
            assert!(!ran_to_the_end.load(Relaxed), "with {threads} threads");
        }
    }
}
