//! CSV and its relatives.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use riata::support::list_some;
use riata::{Error, Note, Result};

use super::chunks::{Chunk, Chunks, count_lines};
use super::dialect::Dialect;
use super::records::Records;
use super::{Bytes, Purpose, Reading};
use crate::batch::Batch;
use crate::files::unreadable;
use crate::limits;
use crate::reader::Reader;
use crate::request::Request;

/// A text table whose cells are separated by one character.
pub(super) struct Delimited {
    pub records: Arc<Records>,
    pub notes: Vec<Note>,
    /// The columns that hold something though they have no name.
    unnamed: BTreeSet<usize>,
    chunks: Chunks,
    threads: usize,
    /// The chunks that other threads are parsing, in order.
    parsing: VecDeque<JoinHandle<Result<Batch>>>,
}

impl Delimited {
    /// Reads UTF-8 text as far as the header.
    pub fn new(name: &str, text: Bytes, reading: &Reading, purpose: Purpose) -> Result<Self> {
        Self::counted_in("line", name, text, reading, purpose)
    }

    /// The same, with another word for a line.
    pub fn counted_in(
        unit: &'static str,
        name: &str,
        text: Bytes,
        reading: &Reading,
        purpose: Purpose,
    ) -> Result<Self> {
        let mut chunks = Chunks::new(text).map_err(|error| unreadable(Path::new(name), &error))?;
        let is_too_wide = |line: &[u8]| b",;\t| ".iter().any(|&mark| count_lines(line, mark) >= limits::COLUMNS as u64);
        if chunks.sample().len() > limits::COLUMNS
            && chunks.sample().split(|&byte| byte == chunks.line_end).any(is_too_wide)
        {
            return Err(limits::too_wide(name));
        }
        let Dialect { separator, decimal, header, start } = Dialect::of(name, chunks.sample(), reading, purpose)?
            .ok_or_else(|| Error::Data(format!("{name} is empty")))?;
        let line_end = chunks.line_end;
        let line = 1 + count_lines(chunks.take(start).text.trim_ascii_end(), line_end);
        let mut records = Records {
            name: name.to_owned(),
            unit,
            header: Vec::new(),
            separator,
            decimal,
            line_end,
            is_for_fit: purpose.model().is_none(),
            known_words: purpose.model().map(super::footer::known_words).unwrap_or_default(),
        };
        // A name that was wrapped in its cell is one name.
        let name_in = |cell| Ok(records.text(cell, line)?.trim().lines().collect::<Vec<_>>().join(" "));
        records.header = header.iter().map(name_in).collect::<Result<_>>()?;
        limits::check_header(name, &records.header)?;
        let available = thread::available_parallelism().map_or(1, usize::from);
        let threads = match purpose {
            Purpose::Fit { options, .. } => available.min(options.threads.unwrap_or(usize::MAX)),
            _ => 1,
        };
        Ok(Self {
            records: Arc::new(records),
            notes: Vec::new(),
            unnamed: BTreeSet::new(),
            chunks,
            threads,
            parsing: VecDeque::new(),
        })
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        let mut chunk = self
            .chunks
            .next(self.records.separator)
            .map_err(|error| unreadable(Path::new(&self.records.name), &error))?;
        if let Some(last) = chunk.as_mut().filter(|chunk| chunk.is_last) {
            self.notes.extend(self.records.cut_footer(last));
        }
        Ok(chunk)
    }

    fn next_batch(&mut self, request: &Request) -> Result<Option<Batch>> {
        // One chunk more than there are threads keeps them busy while this one waits.
        while self.parsing.len() <= self.threads
            && let Some(chunk) = self.next_chunk()?
        {
            if self.threads <= 1 || (chunk.is_last && self.parsing.is_empty()) {
                return self.records.parse(&chunk, request).map(Some);
            }
            let records = Arc::clone(&self.records);
            let request = request.clone();
            let spawned = thread::Builder::new().spawn(move || records.parse(&chunk, &request));
            self.parsing.push_back(spawned.map_err(|error| unreadable(Path::new(&self.records.name), &error))?);
        }
        let first = self.parsing.pop_front();
        first.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).transpose()
    }
}

impl Reader for Delimited {
    fn name(&self) -> &str {
        &self.records.name
    }

    fn header(&self) -> &[String] {
        &self.records.header
    }

    fn describe(&self, position: u64) -> String {
        format!("{} {position}", self.records.unit)
    }

    fn marks(&self) -> Option<(char, char)> {
        Some((self.records.separator.into(), self.records.decimal?.mark()))
    }

    fn notes(&self) -> Vec<Note> {
        let numbers = Vec::from_iter(self.unnamed.iter().map(|column| (column + 1).to_string()));
        let text = format!(
            "Left out of {}, for having no name in the header: column {}.",
            self.name(),
            list_some(&numbers, 8)
        );
        self.notes.iter().cloned().chain((!numbers.is_empty()).then(|| Note::info(text))).collect()
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        let batch = self.next_batch(request)?;
        self.unnamed.extend(batch.iter().flat_map(|batch| &batch.unnamed));
        Ok(batch)
    }
}
