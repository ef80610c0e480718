//! Whether a file is held in memory, or read again for each pass.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use riata::{Error, Model, Note, Observer, Options, Result};

use super::{Pieces, Reply, Task, fit_pieces};
use crate::{Purpose, Reading, Roles, Training, open, read_for_fit, with_memory};

/// A file or a folder that is too large to hold.
pub struct StreamedFile<'a> {
    path: &'a Path,
    reading: &'a Reading,
    roles: &'a Roles,
    options: Options,
    reason: String,
}

/// The file as one piece, whose passes can be cancelled.
struct OnePiece<'a> {
    file: &'a StreamedFile<'a>,
    goes_on: &'a (dyn Fn() -> bool + Sync),
}

impl Pieces for OnePiece<'_> {
    fn count(&self) -> usize {
        1
    }

    fn run(&self, task: &Task, _: Range<usize>) -> Result<Reply> {
        let StreamedFile { path, reading, roles, options, .. } = self.file;
        task.serve(&mut *open(path, reading, Purpose::Fit { target: &roles.target, options })?, 0, self.goes_on)
    }
}

impl StreamedFile<'_> {
    /// Why it is not held in memory, as a clause.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// Fits a model, reading the file again for each pass.
    pub fn fit(&self, observer: &dyn Observer) -> Result<Model> {
        // The engine cannot tell the observer anything during a pass, so the last share is repeated then.
        let caller = thread::current().id();
        let done = AtomicU64::new(0);
        let goes_on = &|| thread::current().id() != caller || observer.proceed(f64::from_bits(done.load(Relaxed)));
        let observer = &|share: f64| {
            done.store(share.to_bits(), Relaxed);
            goes_on()
        };
        let mut model =
            fit_pieces(&OnePiece { file: self, goes_on }, self.roles, self.reading.dates, &self.options, observer)
                .map_err(|error| match error {
                    Error::TooLarge(message) => Error::TooLarge(format!("{message}, and {}", self.reason)),
                    other => other,
                })?;
        model.notes.push(Note::info(format!("The rows were streamed, as {}.", self.reason)));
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

/// Reads the table, unless it turns out to need more than the options' `memory`.
pub fn open_for_fit<'a>(
    path: &'a Path,
    reading: &'a Reading,
    roles: &'a Roles,
    options: &Options,
) -> Result<Opened<'a>> {
    let is_stored = (path.is_file() || path.is_dir()) && reading.genotypes.is_none();
    let options = with_memory(options);
    let purpose = Purpose::Fit { target: &roles.target, options: &options };
    let whole = read_for_fit(&mut *open(path, reading, purpose)?, roles, reading.dates, &options);
    match whole {
        Err(Error::TooLarge(reason)) if is_stored => {
            Ok(Opened::Streamed(Box::new(StreamedFile { path, reading, roles, options, reason })))
        }
        Err(Error::TooLarge(reason)) => {
            Err(Error::TooLarge(format!("{reason}. A pipe cannot be read twice, so give a file, or raise memory")))
        }
        whole => whole.map(|training| Opened::Whole(Box::new(training))),
    }
}
