//! Whether a file is held in memory, or read again for each pass.

use std::ops::Range;
use std::path::Path;

use riata::{ByteSize, Error, Model, Observer, Options, Result};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::{Pieces, Reply, Task, fit_pieces};
use crate::{Purpose, Reading, Roles, Training, open, read_for_fit};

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

/// A file or a folder that is too large to hold.
pub struct StreamedFile<'a> {
    path: &'a Path,
    reading: &'a Reading,
    roles: &'a Roles,
    options: Options,
    /// Why it is not held, as a clause.
    reason: String,
}

impl Pieces for StreamedFile<'_> {
    fn count(&self) -> usize {
        1
    }

    fn run(&self, task: &Task, _: Range<usize>) -> Result<Reply> {
        task.serve(
            &mut *open(
                self.path,
                self.reading,
                Purpose::Fit { target: &self.roles.target, threads: self.options.threads },
            )?,
            0,
        )
    }
}

impl StreamedFile<'_> {
    fn fit(&self, observer: &dyn Observer) -> Result<Model> {
        let mut model =
            fit_pieces(self, self.roles, self.reading.dates, &self.options, observer).map_err(|error| match error {
                Error::TooLarge(message) => Error::TooLarge(format!("{message}, and {}", self.reason)),
                other => other,
            })?;
        model.notes.push(format!(
            "The rows were streamed, as {}. They were not checked for a leak of the target or for stray codes.",
            self.reason
        ));
        Ok(model)
    }
}

/// A table that is to be fitted.
pub enum Opened<'a> {
    /// It has been read.
    Whole(Box<Training>),
    /// It needs more memory than is allowed.
    Streamed(Box<StreamedFile<'a>>),
}

impl Opened<'_> {
    /// The model, with what it should know of the table.
    pub fn fit(&self, options: &Options, observer: &dyn Observer) -> Result<Model> {
        match self {
            Self::Whole(training) => training.fit(options, observer),
            Self::Streamed(file) => file.fit(observer),
        }
    }

    /// The table, or an error that says why `what` cannot be done without it.
    pub fn whole(&self, what: &str) -> Result<&Training> {
        match self {
            Self::Whole(training) => Ok(training),
            Self::Streamed(file) => {
                Err(Error::TooLarge(format!("{what} needs all the rows in one place, and {}", file.reason)))
            }
        }
    }
}

/// Reads the table, unless it turns out to need more than the options' `memory`.
pub fn open_for_fit<'a>(
    path: &'a Path,
    reading: &'a Reading,
    roles: &'a Roles,
    options: &Options,
) -> Result<Opened<'a>> {
    // A pipe cannot be read twice, so it is held whatever its size unless a limit was given.
    let is_stored = (path.is_file() || path.is_dir()) && reading.genotypes.is_none();
    let options = if is_stored { with_memory(options) } else { options.clone() };
    let mut reader = open(path, reading, Purpose::Fit { target: &roles.target, threads: options.threads })?;
    match read_for_fit(&mut *reader, roles, reading.dates, &options) {
        Err(Error::TooLarge(reason)) if is_stored => {
            Ok(Opened::Streamed(Box::new(StreamedFile { path, reading, roles, options, reason })))
        }
        whole => whole.map(|training| Opened::Whole(Box::new(training))),
    }
}
