//! CSV and its relatives.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use csv::{ByteRecord, StringRecord};
use riata::{Error, Label, Result};

use crate::dialect::{Dialect, builder, filled};
use crate::files::unreadable;
use crate::reader::{Batch, Reader, Request, size_problem, text_problem};

/// A text table whose cells are separated by commas, semicolons, tabs or bars.
pub struct Delimited {
    name: String,
    header: Vec<String>,
    dialect: Dialect,
    records: csv::Reader<Box<dyn Read + Send>>,
    /// Columns after the first that have no name. They must have no values either.
    unnamed: Vec<usize>,
    line_feed_only: bool,
}

/// The first lines: enough to judge the dialect by, however wide they are.
fn sample(text: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let (mut sample, mut text) = (Vec::new(), text.take(64 << 20));
    for line in 0..500 {
        if text.read_until(b'\n', &mut sample)? == 0 || (line >= 10 && sample.len() > 1 << 16) {
            break;
        }
    }
    Ok(sample)
}

impl Delimited {
    /// Opens a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Self> {
        if path == Path::new("-") {
            return Self::new("standard input", io::stdin());
        }
        Self::new(&path.display().to_string(), std::fs::File::open(path).map_err(|error| unreadable(path, &error))?)
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark, as far as the header.
    pub fn new(name: &str, bytes: impl Read + Send + 'static) -> Result<Self> {
        let mut text = BufReader::new(
            encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes),
        );
        let sample = sample(&mut text).map_err(|error| unreadable(Path::new(name), &error))?;
        let (dialect, line_feed_only) = (Dialect::of(&sample), !sample.contains(&b'\r'));
        let records = builder(dialect.separator)
            .buffer_capacity(1 << 16)
            .from_reader(Box::new(Cursor::new(sample).chain(text)) as Box<dyn Read + Send>);
        let mut table =
            Self { name: name.to_owned(), header: Vec::new(), dialect, records, unnamed: Vec::new(), line_feed_only };
        let mut record = StringRecord::new();
        for _ in 0..=dialect.preamble {
            if !table.next(&mut record)? {
                return Err(Error::Data(format!("{name} is empty")));
            }
        }
        table.header = record.iter().map(|name| name.trim().to_owned()).collect();
        table.unnamed = (1..record.len()).filter(|&column| table.header[column].is_empty()).collect();
        let mut seen = HashSet::new();
        match table.header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            Some(twice) => Err(Error::Data(format!(
                "{name}: two columns are named '{twice}'. Rename one, or add a header if the file has none"
            ))),
            None => Ok(table),
        }
    }

    fn next(&mut self, record: &mut StringRecord) -> Result<bool> {
        self.records.read_record(record).map_err(|error| match error.kind() {
            csv::ErrorKind::Utf8 { pos, .. } => {
                let line = pos.as_ref().map_or(1, csv::Position::line);
                Error::Data(format!(
                    "{}, line {line}: this is not UTF-8 text. Save the table as CSV in UTF-8",
                    self.name
                ))
            }
            _ => Error::Data(format!("cannot read {}: {error}", self.name)),
        })
    }

    /// The line on which the record just read ends.
    fn line(&self, record: &StringRecord) -> u64 {
        // The reader counts line feeds: it has passed this line's unless a CR came first, and may meet none.
        let position = self.records.position();
        let start = record.position().map_or(1, csv::Position::line);
        (position.line() - u64::from(self.line_feed_only && position.line() > start)).max(position.record())
    }

    fn check_width(&self, record: &ByteRecord, line: u64) -> Result<()> {
        let width = self.header.len();
        let holds = |column: usize| record.get(column).is_some_and(|cell| !cell.trim_ascii().is_empty());
        if (width..record.len()).any(holds) || self.header.iter().skip(record.len()).any(|name| !name.is_empty()) {
            let place = format!("{}, line {line}", self.name);
            return Err(Error::Data(format!(
                "{place}: the row has {} cells and the header has {width}. Look for a stray separator or quote",
                record.len()
            )));
        }
        match self.unnamed.iter().find(|&&column| holds(column)) {
            Some(column) => Err(Error::Data(format!(
                "{}, line {line}: column {} has a value but no name in the header",
                self.name,
                column + 1
            ))),
            None => Ok(()),
        }
    }
}

impl Reader for Delimited {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("line {position}")
    }

    fn read(&mut self, request: &Request, limit: usize) -> Result<Batch> {
        let (mut batch, mut record, codes) = (Batch::new(request), StringRecord::new(), request.missing_numbers());
        while batch.positions.len() < limit && self.next(&mut record)? {
            if record.get(0).is_none_or(|first| first.trim().is_empty()) && filled(record.as_byte_record()) == 0 {
                continue;
            }
            let line = self.line(&record);
            self.check_width(record.as_byte_record(), line)?;
            // A number, NaN if the cell is missing, or `None` for text.
            let number = |column: usize| {
                let text = record[column].trim();
                match self.dialect.number(text) {
                    Some(number) if codes.contains(&number) => Ok(Some(f64::NAN)),
                    Some(number) => {
                        size_problem(number).map_or(Ok(Some(number)), |problem| Err(self.fault(line, column, &problem)))
                    }
                    None => Ok(request.is_missing(text).then_some(f64::NAN)),
                }
            };
            for &column in &request.numeric {
                batch.numbers.push(
                    number(column)?.ok_or_else(|| self.fault(line, column, &text_problem(record[column].trim())))?,
                );
            }
            for (&column, cells) in request.mixed.iter().zip(&mut batch.mixed) {
                cells.push(number(column)?.map_or_else(
                    || Some(record[column].trim().into()),
                    |number| (!number.is_nan()).then_some(Label::Number(number)),
                ));
            }
            request
                .verbatim
                .iter()
                .zip(&mut batch.verbatim)
                .for_each(|(&column, cells)| cells.push(record[column].to_owned()));
            batch.positions.push(line);
        }
        Ok(batch)
    }
}
