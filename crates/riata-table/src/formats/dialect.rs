//! How a text table was saved: its separator, its decimal mark, and where its header is.

use std::collections::HashSet;

use csv::ByteRecord;
use riata::{Error, Result};

use super::{Purpose, Reading};
use crate::spelling::{Decimal, is_missing, looks_numeric, normalize_text, shown_decimal};

/// Records from which the separator and the header are judged.
const RECORDS: usize = 300;

/// Cells with a point or a comma from which the decimal mark is judged.
const MARKED_CELLS: usize = 5000;

/// Splits text into records. Several spaces count as one, where spaces separate.
pub(super) struct Splitter<'a> {
    reader: csv::Reader<&'a [u8]>,
    is_spaced: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).buffer_capacity(text.len().clamp(1, 1 << 16));
        Self { reader: builder.from_reader(text), is_spaced: separator == b' ' }
    }

    pub fn next(&mut self, record: &mut ByteRecord) -> bool {
        // Bytes in memory, in records of any length, cannot fail to be read.
        let found = self.reader.read_byte_record(record).unwrap_or(false);
        if self.is_spaced {
            *record = record.iter().filter(|cell| !cell.is_empty()).collect();
        }
        found
    }

    /// Where the next record begins, or the line ends before it.
    pub fn offset(&self) -> usize {
        self.reader.position().byte() as usize
    }
}

pub(super) fn filled(record: &ByteRecord) -> usize {
    record.iter().filter(|cell| !cell.trim_ascii().is_empty()).count()
}

/// The text without the quotes that a space before them kept from being taken as such.
pub(super) fn unquote(text: &str) -> &str {
    text.strip_prefix(' ').and_then(|rest| rest.trim().strip_prefix('"')?.strip_suffix('"')).unwrap_or(text)
}

/// The start of a file, as one separator splits it.
struct Trial {
    separator: u8,
    /// Each record that is not empty, and where it ends.
    records: Vec<(ByteRecord, usize)>,
    /// The commonest width, and how many records have it.
    width: usize,
    agreeing: usize,
    /// The record that has the landmark.
    marked: Option<usize>,
}

impl Trial {
    fn new(sample: &[u8], separator: u8, landmark: Option<&str>) -> Self {
        let mut splitter = Splitter::new(sample, separator);
        let mut record = ByteRecord::new();
        let mut records = Vec::new();
        while records.len() < RECORDS && splitter.next(&mut record) {
            records.extend((filled(&record) > 0).then(|| (record.clone(), splitter.offset())));
        }
        // It may be a list of targets, and PLINK begins a header with #.
        let spellings: Vec<String> = landmark
            .iter()
            .flat_map(|&list| list.split(',').take(1).chain([list]))
            .map(|name| normalize_text(name.trim_start_matches('#')))
            .collect();
        let has_landmark = |record: &ByteRecord| {
            let names = record.iter().filter_map(|cell| str::from_utf8(cell).ok());
            names.into_iter().any(|name| spellings.contains(&normalize_text(unquote(name).trim_start_matches('#'))))
        };
        // A title may be the very name of the target, so the fullest record that has it is the header.
        let marked = (0..records.len().min(50)).rev().filter(|&index| has_landmark(&records[index].0));
        let marked = marked.max_by_key(|&index| filled(&records[index].0));
        let mut widths: Vec<usize> = records[marked.unwrap_or(0)..].iter().map(|(record, _)| record.len()).collect();
        widths.sort_unstable();
        let (agreeing, width) = widths.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).max().unwrap_or((0, 0));
        Self { separator, records, width, agreeing, marked }
    }

    /// R leaves the column of row names out of the header, in files separated by spaces or tabs.
    fn lacks_first_name(&self, header: &ByteRecord) -> bool {
        header.len() + 1 == self.width && self.width > 2 && matches!(self.separator, b' ' | b'\t')
    }

    fn merit(&self) -> impl Ord + use<> {
        let fits =
            |&index: &usize| self.records[index].0.len() == self.width || self.lacks_first_name(&self.records[index].0);
        let splits = self.width > 1 && (self.separator != b' ' || self.marked.is_some());
        // Where two separators agree equally, the comma is the one that also occurs inside cells.
        (
            self.marked.filter(fits).is_some(),
            splits,
            self.marked.is_some(),
            self.agreeing,
            splits && !b", ".contains(&self.separator),
        )
    }

    /// Whether the landmark begins a row of values under a header of names, as in a matrix of genes by samples.
    fn is_transposed(&self, sample: &[u8], landmark: &str) -> bool {
        let texts = |record: &ByteRecord| {
            Vec::from_iter(record.iter().map(|cell| String::from_utf8_lossy(cell.trim_ascii()).into_owned()))
        };
        let is_values = |cells: &[String]| {
            let are_numbers = 2 * cells.iter().filter(|cell| looks_numeric(cell)).count() > cells.len();
            are_numbers || 3 * HashSet::<&String>::from_iter(cells).len() <= cells.len() + 3
        };
        let first_full =
            self.records.iter().position(|(record, _)| record.len() == self.width && filled(record) + 1 >= self.width);
        let Some(header) =
            first_full.filter(|&header| self.width > 4 && self.marked.is_none_or(|marked| marked > header))
        else {
            return false;
        };
        let mut splitter = Splitter::new(&sample[self.records[header].1..], self.separator);
        let mut record = ByteRecord::new();
        while splitter.next(&mut record) {
            if record.len() == self.width
                && str::from_utf8(&record[0]).is_ok_and(|first| normalize_text(first) == normalize_text(landmark))
            {
                return is_values(&texts(&record)[1..]) && !is_values(&texts(&self.records[header].0)[1..]);
            }
        }
        false
    }

    /// Whether it is a PLINK phenotype file with no header: two IDs and then numbers, from the first line on.
    fn is_bare_phenotypes(&self) -> bool {
        let is_value = |cell| str::from_utf8(cell).is_ok_and(|text| looks_numeric(text) || is_missing(text));
        let is_regular = self.width >= 2 && self.agreeing == self.records.len();
        b" \t".contains(&self.separator) && is_regular && self.records[0].0.iter().skip(2).all(is_value)
    }

    fn header(&self) -> Option<usize> {
        let widest = self.records.iter().map(|(record, _)| filled(record)).max()?.min(self.width);
        let is_header = |(record, _): &(ByteRecord, usize)| {
            2 * filled(record) > widest || (record.len() == 2 && record[0].is_empty())
        };
        self.marked.or_else(|| self.records.iter().position(is_header)).or(Some(0))
    }
}

pub(super) struct Dialect {
    pub separator: u8,
    /// `None` if nothing shows which it is.
    pub decimal: Option<Decimal>,
    pub header: ByteRecord,
    /// Where the rows begin.
    pub start: usize,
}

fn separators(reading: &Reading) -> Result<Vec<u8>> {
    Ok(match reading.separator.as_deref() {
        None => b" |\t;,".to_vec(),
        Some("tab" | "\\t") => vec![b'\t'],
        Some("space") => vec![b' '],
        Some(text) if text.len() == 1 && !text.contains(['"', '\n', '\r']) => text.into(),
        Some(text) => {
            return Err(Error::Options(format!("separator must be one ASCII character, tab or space, not '{text}'")));
        }
    })
}

/// The mark that most of the cells show that show any.
fn usual_decimal(rows: &[u8], separator: u8) -> Option<Decimal> {
    let mut splitter = Splitter::new(rows, separator);
    let mut record = ByteRecord::new();
    let mut marked = 0;
    let mut points = 0;
    let mut commas = 0;
    while marked < MARKED_CELLS && splitter.next(&mut record) {
        for cell in record.iter().filter(|cell| cell.contains(&b'.') || cell.contains(&b',')) {
            let shown = str::from_utf8(cell).ok().and_then(|text| shown_decimal(unquote(text).trim()));
            points += usize::from(shown == Some(Decimal::Point));
            commas += usize::from(shown == Some(Decimal::Comma));
            marked += usize::from(shown.is_some());
        }
    }
    (marked > 0).then_some(if commas > points { Decimal::Comma } else { Decimal::Point })
}

impl Dialect {
    /// Judges from whole lines at the start of a file. `None` if they are empty.
    pub fn of(name: &str, sample: &[u8], reading: &Reading, purpose: Purpose) -> Result<Option<Self>> {
        let landmark = if reading.genotypes.is_some() { Some("IID") } else { purpose.landmark() };
        let trials = separators(reading)?.into_iter().map(|separator| Trial::new(sample, separator, landmark));
        let trials = Vec::from_iter(trials);
        let may_lack_header = reading.genotypes.is_some() && trials.iter().all(|trial| trial.marked.is_none());
        if may_lack_header && let Some(bare) = trials.iter().find(|trial| trial.is_bare_phenotypes()) {
            let header = super::plink::default_header(bare.width).into_iter().collect();
            let decimal = reading.decimal.or(Some(Decimal::Point));
            return Ok(Some(Self { separator: bare.separator, decimal, header, start: 0 }));
        }
        let Some(best) = trials.into_iter().max_by_key(Trial::merit) else { return Ok(None) };
        if let Some(target) = landmark.filter(|&target| purpose.model().is_none() && best.is_transposed(sample, target))
        {
            return Err(Error::Data(format!(
                "{name} has '{target}' as the label of a row, so its variables seem to be in rows and its samples in columns. Transpose it, so that each sample is a row: in pandas, read_csv(file, index_col=0).T"
            )));
        }
        let Some((header, start)) = best.header().map(|index| best.records[index].clone()) else { return Ok(None) };
        let separator = best.separator;
        let row_names = best.lacks_first_name(&header).then_some(&b""[..]);
        // A file of one row may show no mark, and is likely to have been saved as the model's table was.
        let inherited = |decimal: &Decimal| {
            purpose.model().is_some_and(|model| model.origin.marks == Some((separator.into(), decimal.mark())))
        };
        let decimal = (reading.decimal.or_else(|| usual_decimal(&sample[start..], separator)))
            .or_else(|| Decimal::ALL.iter().copied().find(inherited))
            .or((separator == b',').then_some(Decimal::Point));
        Ok(Some(Self { separator, decimal, header: row_names.into_iter().chain(&header).collect(), start }))
    }
}
