//! Turns a chunk of delimited text into cells, and refuses rows that don't fit the header.

use csv::ByteRecord;
use riata::support::LARGEST_VALUE;
use riata::{Error, Result};

use super::chunks::{Chunk, count_lines};
use super::dialect::{Splitter, unquote};
use crate::batch::{Batch, INEXACT};
use crate::limits;
use crate::request::{Form, Request};
use crate::spelling::{Decimal, looks_numeric};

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
    /// Words such as `total` that are levels, and so mark no footer.
    pub known_words: std::collections::HashSet<&'static str>,
}

/// A cell's text, and its number if that was found in splitting, or else NaN.
#[derive(Clone, Copy)]
struct Field<'a> {
    text: &'a [u8],
    number: f64,
}

/// A batch as it is being filled.
struct Filling<'a> {
    batch: Batch,
    request: &'a Request,
    /// The columns after the first that have no name.
    unnamed: Vec<usize>,
}

impl Records {
    fn fault(&self, line: u64, problem: &str) -> Error {
        Error::Data(format!("{}, {} {line}: {problem}", self.name, self.unit))
    }

    pub fn text<'a>(&self, cell: &'a [u8], line: u64) -> Result<&'a str> {
        if cell.len() as u64 > limits::CELL.0 {
            return Err(self.fault(
                line,
                &format!("a cell {}. Look for a quote that is never closed", limits::over(limits::CELL)),
            ));
        }
        let text = str::from_utf8(cell).ok().filter(|text| !text.contains('\0'));
        let problem = "this is not UTF-8 text. If it is text at all, set encoding to windows-1252, utf-16le or whatever it was saved in";
        text.map(unquote).ok_or_else(|| self.fault(line, problem))
    }

    fn check(&self, record: &[Field], line: u64, Filling { batch, unnamed, .. }: &mut Filling) -> Result<()> {
        let width = self.header.len();
        let holds = |column: usize| record.get(column).is_some_and(|cell| !cell.text.trim_ascii().is_empty());
        let strays = unnamed.iter().copied().filter(|&column| holds(column));
        // A separator too many pushes the last value under a name that is blank.
        let is_long = (width..record.len()).any(holds) || (record.len() > width && strays.clone().next().is_some());
        if is_long || self.header.iter().skip(record.len()).any(|name| !name.is_empty()) {
            let cells = riata::support::plural(record.len(), "cell");
            return Err(self.fault(
                line,
                &format!("the row has {cells} and the header has {width}. Look for a stray separator or quote"),
            ));
        }
        batch.unnamed.extend(strays);
        Ok(())
    }

    /// Refuses a record of several lines that a stray quote has made of several rows. Its width may well be right.
    fn check_quotes(&self, record: &[u8], line: u64) -> Result<()> {
        // By cell, whether it is a number, if the line has as many cells as the header when quotes count for nothing.
        let numbers = |line: &[u8]| {
            let is_number = |cell: &[u8]| looks_numeric(String::from_utf8_lossy(cell).trim().trim_matches('"'));
            Some(Vec::from_iter(line.split(|&byte| byte == self.separator).map(is_number)))
                .filter(|cells| cells.len() == self.header.len())
        };
        let mut lines = record.split(|&byte| byte == self.line_end).map(numbers);
        let first = lines.next().flatten().filter(|first| first.len() > 1);
        let is_like =
            |first: &[bool], later: &[bool]| !first.contains(&true) || first.iter().zip(later).any(|(a, b)| *a && *b);
        let alike = first.as_ref().map_or(0, |first| lines.flatten().filter(|later| is_like(first, later)).count());
        // Without numbers to go by, one such line may be an address.
        let swallows_rows = alike > usize::from(first.is_some_and(|first| !first.contains(&true)));
        if swallows_rows || !self.are_quotes_closed(record) {
            let problem = "a quote is opened here and not closed, so later rows would become part of this cell. If it belongs to the text, remove it, or write it twice within a quoted cell";
            return Err(self.fault(line, problem));
        }
        Ok(())
    }

    /// Whether each quoted cell ends with its quote, as RFC 4180 requires.
    fn are_quotes_closed(&self, mut rest: &[u8]) -> bool {
        while !rest.is_empty() {
            let is_quoted = rest[0] == b'"';
            while let Some(inside) = rest.strip_prefix(b"\"") {
                let Some(close) = memchr::memchr(b'"', inside) else { return false };
                rest = &inside[close + 1..];
            }
            let end = memchr::memchr(self.separator, rest).unwrap_or(rest.len());
            if is_quoted && !rest[..end].trim_ascii().is_empty() {
                return false;
            }
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        true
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

    fn add_row(&self, fields: &[Field], line: u64, filling: &mut Filling) -> Result<()> {
        self.check(fields, line, filling)?;
        let Filling { batch, request, .. } = filling;
        let row = batch.rows();
        batch.add_rows([line]);
        for (slot, (&column, &form)) in request.columns.iter().zip(&request.forms).enumerate() {
            let Some(&Field { text, number }) = fields.get(column).filter(|_| form != Form::Skipped) else { continue };
            let number = if number.abs() <= LARGEST_VALUE { Some(number) } else { self.plain_number(text) };
            match number.filter(|number| form == Form::Value || (form != Form::Verbatim && number.abs() < INEXACT)) {
                Some(number) => batch.set_number(row, slot, number),
                None => batch.set_text(row, slot, self.text(text, line)?, self.decimal),
            }
        }
        Ok(())
    }

    /// Splits a line that has no quotes. Reading a number finds its end too, which halves the work.
    fn split_bare<'a>(&self, mut rest: &'a [u8], fields: &mut Vec<Field<'a>>) {
        fields.clear();
        loop {
            let ends_cell = |&(_, end): &(f64, usize)| rest.get(end).is_none_or(|&next| next == self.separator);
            let text_end = || (f64::NAN, memchr::memchr(self.separator, rest).unwrap_or(rest.len()));
            let (number, end) = fast_float2::parse_partial(rest).ok().filter(ends_cell).unwrap_or_else(text_end);
            fields.push(Field { text: &rest[..end], number });
            let Some(after) = rest.get(end + 1..) else { return };
            rest = after;
        }
    }

    fn parse_bare(&self, Chunk { text, first_line, .. }: &Chunk, filling: &mut Filling) -> Result<()> {
        let mut fields = Vec::new();
        let mut start = 0;
        let mut line = *first_line;
        for end in memchr::memchr2_iter(b'\n', b'\r', text).chain([text.len()]) {
            self.split_bare(&text[start..end], &mut fields);
            if !is_blank(&fields) {
                self.add_row(&fields, line, filling)?;
            }
            (start, line) = (end + 1, line + u64::from(text.get(end) == Some(&self.line_end)));
        }
        Ok(())
    }

    fn parse_any(&self, Chunk { text, first_line, .. }: &Chunk, filling: &mut Filling) -> Result<()> {
        let mut splitter = Splitter::new(text, self.separator);
        let mut record = ByteRecord::new();
        let mut start = 0;
        let mut line = *first_line;
        while splitter.next(&mut record) {
            let whole = &text[start..splitter.offset()];
            let (before, own) = whole.split_at(whole.iter().take_while(|byte| b"\r\n".contains(byte)).count());
            let first = line + count_lines(before, self.line_end);
            let spanned = count_lines(own, self.line_end);
            start = splitter.offset();
            line = first + spanned;
            let fields: Vec<Field> = record.iter().map(|text| Field { text, number: f64::NAN }).collect();
            if own.trim_ascii_end().contains(&self.line_end) {
                self.check_quotes(own.trim_ascii_end(), first)?;
            }
            // In a table of one column, a pair of quotes is a missing cell rather than an empty row.
            if !is_blank(&fields) || (self.header.len() == 1 && own.starts_with(b"\"")) {
                self.add_row(&fields, first, filling)?;
            }
        }
        Ok(())
    }

    pub fn parse(&self, chunk: &Chunk, request: &Request) -> Result<Batch> {
        let unnamed = (1..self.header.len()).filter(|&column| self.header[column].is_empty()).collect();
        let mut filling = Filling { batch: Batch::new(request), request, unnamed };
        let most_cells = (count_lines(&chunk.text, self.line_end) as usize + 1) * request.columns.len();
        filling.batch.cells.reserve(most_cells.min(chunk.text.len()));
        let is_bare = self.decimal == Some(Decimal::Point)
            && b",;\t|".contains(&self.separator)
            && memchr::memchr(b'"', &chunk.text).is_none();
        if is_bare { self.parse_bare(chunk, &mut filling) } else { self.parse_any(chunk, &mut filling) }?;
        Ok(filling.batch)
    }
}

fn is_blank(fields: &[Field]) -> bool {
    fields.iter().all(|field| field.text.trim_ascii().is_empty())
}
