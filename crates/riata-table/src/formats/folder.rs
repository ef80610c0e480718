//! A folder of files with the same columns, read one after another as one table.

use std::fs::File;
use std::path::{Path, PathBuf};

use riata::{Error, Note, Result};

use super::content::decompressed;
use super::{Purpose, Reading, open_file};
use crate::batch::Batch;
use crate::files::unreadable;
use crate::heading::Heading;
use crate::reader::{Declared, Reader};
use crate::request::Request;

/// A position has its file's number above these bits.
const POSITION_BITS: u32 = 40;

pub(super) struct Folder<'a> {
    name: String,
    paths: Vec<PathBuf>,
    reading: Reading,
    purpose: Purpose<'a>,
    /// The first file's.
    heading: Heading,
    /// The file that is being read, and its number.
    current: (Box<dyn Reader>, usize),
    notes: Vec<Note>,
}

/// Numbers within names count as numbers, so that `part.2` comes before `part.10`.
fn natural(path: &Path) -> Vec<(usize, String)> {
    let name: Vec<char> = path.file_name().unwrap_or_default().to_string_lossy().chars().collect();
    let runs = name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    runs.map(|run| (if run[0].is_ascii_digit() { run.len() } else { 0 }, run.iter().collect())).collect()
}

/// A folder's files in order, without those that are hidden or, like `_SUCCESS`, are about the others.
pub(super) fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder
        .read_dir()
        .and_then(Iterator::collect::<std::io::Result<Vec<_>>>)
        .map_err(|error| unreadable(folder, &error))?;
    let shown = entries.into_iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    let mut paths: Vec<PathBuf> = shown.map(|entry| entry.path()).collect();
    paths.sort_by_cached_key(|path| natural(path));
    Ok(paths)
}

/// Whether a file has no bytes, or none once it is decompressed.
fn is_empty(path: &Path) -> bool {
    let is_tiny = path.metadata().is_ok_and(|file| file.is_file() && file.len() < 64);
    is_tiny
        && File::open(path).and_then(|file| decompressed(Box::new(file))).is_ok_and(|opened| opened.start.is_empty())
}

impl<'a> Folder<'a> {
    pub fn new(folder: &Path, reading: &Reading, purpose: Purpose<'a>) -> Result<Self> {
        let name = folder.display().to_string();
        let mut paths = files_in(folder)?;
        // Spark writes a file for each partition, even one that has no rows.
        paths.retain(|path| !is_empty(path));
        if let Some(inner) = paths.iter().find(|path| path.is_dir()) {
            return Err(Error::Data(format!(
                "{} is a folder, and only the files directly in {name} can be read",
                inner.display()
            )));
        }
        let first =
            open_file(paths.first().ok_or_else(|| Error::Data(format!("{name} has no files")))?, reading, purpose)?;
        if (0..first.header().len()).any(|column| first.is_packed(column)) {
            return Err(Error::Data(format!(
                "{name} has LIBSVM files, whose columns are known only together; join them"
            )));
        }
        Ok(Self {
            name,
            paths,
            reading: reading.clone(),
            purpose,
            heading: Heading::of(&*first),
            current: (first, 0),
            notes: Vec::new(),
        })
    }
}

impl Reader for Folder<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        self.heading.header()
    }

    fn describe(&self, position: u64) -> String {
        let file = self.paths[(position >> POSITION_BITS) as usize].file_name().unwrap_or_default().display();
        format!("{} of {file}", self.current.0.describe(position & ((1 << POSITION_BITS) - 1)))
    }

    fn declared(&self, column: usize) -> Declared {
        self.heading.declared(column)
    }

    fn marks(&self) -> Option<(char, char)> {
        self.heading.marks()
    }

    fn notes(&self) -> Vec<Note> {
        [self.notes.clone(), self.current.0.notes()].concat()
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        loop {
            let (reader, number) = &mut self.current;
            if let Some(mut batch) = reader.read(&request.matched(self.heading.header(), &**reader)?)? {
                let percents = batch.percents.values_mut().map(|(_, position)| position);
                batch
                    .positions
                    .iter_mut()
                    .chain(percents)
                    .for_each(|position| *position |= (*number as u64) << POSITION_BITS);
                return Ok(Some(batch));
            }
            let Some(path) = self.paths.get(*number + 1) else { return Ok(None) };
            self.notes.extend(reader.notes());
            let next = open_file(path, &self.reading, self.purpose)?;
            let is_new = |name: &&String| !name.is_empty() && self.find(name).is_err();
            if self.purpose.model().is_none()
                && next.header() != self.header()
                && let Some(new) = next.header().iter().find(is_new)
            {
                return Err(Error::Data(format!(
                    "{} has the column '{new}', which {} lacks. A folder's files need the same columns",
                    next.name(),
                    self.paths[0].display()
                )));
            }
            self.current = (next, self.current.1 + 1);
        }
    }
}
