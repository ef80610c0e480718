//! Cuts a stream of text into pieces of whole records, which threads can then parse apart.

use std::io::{self, Read};

use super::Bytes;
use crate::limits;

const CHUNK: usize = 1 << 20;

const LONGEST_RECORD: usize = limits::ROW.0 as usize;

pub(super) struct Chunk {
    pub text: Vec<u8>,
    pub first_line: u64,
    pub is_last: bool,
}

pub(super) struct Chunks {
    bytes: Bytes,
    /// Read, and not yet handed out.
    pub held: Vec<u8>,
    /// A carriage return in files that have no line feeds.
    pub line_end: u8,
    line: u64,
    has_ended: bool,
}

pub(super) fn count_lines(text: &[u8], line_end: u8) -> u64 {
    memchr::memchr_iter(line_end, text).count() as u64
}

impl Chunks {
    /// Reads ahead by a chunk, and by ten lines at least, however long they are.
    pub fn new(bytes: Bytes) -> io::Result<Self> {
        let mut chunks = Self { bytes, held: Vec::new(), line_end: b'\n', line: 1, has_ended: false };
        loop {
            chunks.read_more()?;
            let [feeds, returns] = [b'\n', b'\r'].map(|end| count_lines(&chunks.held, end));
            chunks.line_end = if returns > 2 * feeds { b'\r' } else { b'\n' };
            if chunks.has_ended || feeds.max(returns) >= 10 || chunks.held.len() >= LONGEST_RECORD / 4 {
                return Ok(chunks);
            }
        }
    }

    /// The whole lines that have been read ahead.
    pub fn sample(&self) -> &[u8] {
        let last = memchr::memrchr(self.line_end, &self.held).filter(|_| !self.has_ended);
        &self.held[..last.map_or(self.held.len(), |last| last + 1)]
    }

    fn read_more(&mut self) -> io::Result<()> {
        if self.held.len() > LONGEST_RECORD {
            return Err(io::Error::other(format!(
                "the row at line {} {}. Look for a quote that is never closed",
                self.line,
                limits::over(limits::ROW)
            )));
        }
        let wanted = CHUNK.max(self.held.len());
        self.held.reserve(wanted);
        self.has_ended = self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.held)? < wanted;
        Ok(())
    }

    /// Hands out the first bytes that are held.
    pub fn take(&mut self, length: usize) -> Chunk {
        let rest = self.held.split_off(length);
        let text = std::mem::replace(&mut self.held, rest);
        let first_line = self.line;
        self.line += count_lines(&text, self.line_end);
        Chunk { text, first_line, is_last: self.has_ended && self.held.is_empty() }
    }

    /// The end of the last whole record that is held. As in the parser, a quote counts only at the start of a cell.
    fn last_boundary(&self, separator: u8) -> Option<usize> {
        let mut is_quoted = false;
        let mut closed_at = None;
        let mut boundary = None;
        for place in memchr::memchr2_iter(b'"', self.line_end, &self.held) {
            if self.held[place] != b'"' {
                boundary = if is_quoted { boundary } else { Some(place + 1) };
            } else if std::mem::take(&mut is_quoted) {
                closed_at = Some(place + 1);
            } else {
                is_quoted =
                    place == 0 || closed_at == Some(place) || [separator, b'\n', b'\r'].contains(&self.held[place - 1]);
            }
        }
        boundary
    }

    pub fn next(&mut self, separator: u8) -> io::Result<Option<Chunk>> {
        while !self.has_ended {
            if self.held.len() >= CHUNK / 2
                && let Some(boundary) = self.last_boundary(separator)
            {
                return Ok(Some(self.take(boundary)));
            }
            self.read_more()?;
        }
        Ok((!self.held.is_empty()).then(|| self.take(self.held.len())))
    }
}
