//! The libraries for binary formats may panic on a damaged file, and that must be an error like any other.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use riata::{Error, Result};

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn damaged(name: &str, error: impl std::fmt::Display) -> Error {
    Error::Data(format!("cannot read {name}, which may be damaged or cut short: {error}"))
}

/// Stops the panics that reading turns into errors from also being printed.
///
/// It sets the process's panic hook, so it is for a program to call, and the library never does.
pub fn silence_reader_panics() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                usual(panic);
            }
        }));
    });
}

pub(super) fn guarded<T>(name: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(damaged(name, "its parts do not agree")))
}
