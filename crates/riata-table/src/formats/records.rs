//! Turns a chunk of delimited text into cells, and refuses rows that don't fit the header.

use csv::ByteRecord;
use riata::{Error, LARGEST_VALUE, Result};

use super::chunks::{Chunk, count_lines};
use super::dialect::{Splitter, filled, unquote};
use crate::batch::Batch;
use crate::reader::Request;
use crate::spelling::{Decimal, fold};

/// All that parsing needs to know of a file.
pub(super) struct Records {
    pub name: String,
    /// What a position is called: a line, or a sheet's row.
    pub unit: &'static str,
    pub header: Vec<String>,
    pub separator: u8,
    pub decimal: Option<Decimal>,
    pub line_end: u8,
    /// Whether a last row that has only its first cell may be a remark, and not a row to predict.
    pub is_for_fit: bool,
}

impl Records {
    fn fault(&self, line: u64, problem: &str) -> Error {
        Error::Data(format!("{}, {} {line}: {problem}", self.name, self.unit))
    }

    pub fn text<'a>(&self, cell: &'a [u8], line: u64) -> Result<&'a str> {
        let text = str::from_utf8(cell).ok().filter(|text| !text.contains('\0'));
        let problem = "this is not UTF-8 text. If it is text at all, set encoding to windows-1252, utf-16le or whatever it was saved in";
        text.map(unquote).ok_or_else(|| self.fault(line, problem))
    }

    /// `unnamed` are the columns after the first that have no name. They must have no values either.
    fn check(&self, record: &ByteRecord, line: u64, unnamed: &[usize]) -> Result<()> {
        let width = self.header.len();
        let holds = |column: usize| record.get(column).is_some_and(|cell| !cell.trim_ascii().is_empty());
        if (width..record.len()).any(holds) || self.header.iter().skip(record.len()).any(|name| !name.is_empty()) {
            let cells = crate::plural(record.len(), "cell");
            return Err(self.fault(
                line,
                &format!("the row has {cells} and the header has {width}. Look for a stray separator or quote"),
            ));
        }
        match unnamed.iter().find(|&&column| holds(column)) {
            Some(column) => {
                Err(self.fault(line, &format!("column {} has a value but no name in the header", column + 1)))
            }
            None => Ok(()),
        }
    }

    /// A quote that is left open in the last column would swallow the next rows and leave the width right.
    fn check_quotes(&self, record: &ByteRecord, line: u64) -> Result<()> {
        let is_row = |text: &[u8]| count_lines(text, self.separator) as usize + 1 == self.header.len().max(3);
        let swallows = |cell: &[u8]| cell.split(|&byte| byte == self.line_end).skip(1).any(is_row);
        match record.iter().next_back().filter(|cell| swallows(cell)) {
            Some(_) => {
                Err(self
                    .fault(line, "a quote is opened here and not closed, so later rows would become part of this cell"))
            }
            None => Ok(()),
        }
    }

    /// The commonest kind of cell, which needs none of the care that others do.
    #[inline]
    fn plain_number(&self, cell: &[u8]) -> Option<f64> {
        let number: f64 = match self.decimal {
            Some(Decimal::Point) => fast_float2::parse(cell).ok()?,
            _ if cell.contains(&b'.') => return None,
            None => fast_float2::parse(cell).ok()?,
            Some(Decimal::Comma) => {
                let mut buffer = [0; 32];
                let pointed = buffer.get_mut(..cell.len())?;
                pointed.iter_mut().zip(cell).for_each(|(out, &byte)| *out = if byte == b',' { b'.' } else { byte });
                fast_float2::parse(pointed).ok()?
            }
        };
        (number.abs() <= LARGEST_VALUE).then_some(number)
    }

    pub fn parse(&self, chunk: &Chunk, request: &Request) -> Result<Batch> {
        let (mut batch, mut record) = (Batch::new(request), ByteRecord::new());
        let (text, mut splitter) = (&chunk.text[..], Splitter::new(&chunk.text, self.separator));
        let unnamed: Vec<usize> = (1..self.header.len()).filter(|&column| self.header[column].is_empty()).collect();
        batch.cells.reserve(text.len().min(count_lines(text, self.line_end) as usize * request.columns.len()));
        let (mut start, mut line) = (0, chunk.first_line);
        while splitter.next(&mut record) {
            let whole = &text[start..splitter.offset()];
            let (before, own) = whole.split_at(whole.iter().take_while(|byte| b"\r\n".contains(byte)).count());
            let (first, spanned) = (line + count_lines(before, self.line_end), count_lines(own, self.line_end));
            (start, line) = (splitter.offset(), first + spanned);
            // In a table of one column, a pair of quotes is a missing cell rather than an empty row.
            let is_blank = record.get(0).is_none_or(|cell| cell.trim_ascii().is_empty()) && filled(&record) == 0;
            if is_blank && !(self.header.len() == 1 && own.starts_with(b"\"")) {
                continue;
            }
            self.check(&record, first, &unnamed)?;
            if spanned > 1 {
                self.check_quotes(&record, first)?;
            }
            let row = batch.rows();
            batch.add_rows([first]);
            for (slot, &column) in request.columns.iter().enumerate() {
                let cell = record.get(column).unwrap_or_default();
                match self.plain_number(cell).filter(|_| slot < request.first_verbatim) {
                    Some(number) => batch.set_number(row, slot, number),
                    None => batch.set_text(row, slot, self.text(cell, first)?, self.decimal),
                }
            }
        }
        Ok(batch)
    }

    /// Takes a row of totals and lines of remarks off the end of a file's last chunk, and says what they were.
    pub fn cut_footer(&self, chunk: &mut Chunk) -> Vec<String> {
        let (mut splitter, mut record) = (Splitter::new(&chunk.text, self.separator), ByteRecord::new());
        let (mut end, mut footer, mut total_is_a_level) = (0, Vec::new(), false);
        while splitter.next(&mut record) {
            let Some(first) = record.iter().find(|cell| !cell.trim_ascii().is_empty()) else { continue };
            let text = String::from_utf8_lossy(first.trim_ascii());
            let is_total = text.len() < 16
                && ["total", "totals", "grand total", "sum"].contains(&fold(&text).trim_end_matches(':'));
            let is_remark = self.header.len() > 2
                && text.contains(' ')
                && text.contains(char::is_alphabetic)
                && filled(&record) == 1
                && first == &record[0]
                && (self.is_for_fit || record.len() == 1);
            if is_remark || (is_total && !total_is_a_level) {
                footer.push((is_total, text.into_owned()));
            } else {
                total_is_a_level |= footer.drain(..).any(|(is_total, _)| is_total);
                end = splitter.offset();
            }
        }
        if footer.is_empty() {
            return Vec::new();
        }
        chunk.text.truncate(end);
        let shown: Vec<String> = footer.iter().map(|(_, text)| crate::spelling::quoted(text)).collect();
        vec![format!("Left out the totals or remarks at the end of {}: {}.", self.name, riata::list_some(&shown, 3))]
    }
}
