//! How a text table was saved: its separator, its decimal mark, and what stands above its header.

use csv::ByteRecord;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Dialect {
    pub separator: u8,
    pub decimal_comma: bool,
    /// Records, such as a title, that come before the header.
    pub preamble: usize,
}

pub(crate) fn builder(separator: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    builder
}

pub(crate) fn filled(record: &ByteRecord) -> usize {
    record.iter().filter(|cell| !cell.trim_ascii().is_empty()).count()
}

/// The commonest width among the records, and how many have it. A tie goes to the wider.
fn usual_width(records: &[ByteRecord]) -> (usize, usize) {
    let mut widths: Vec<usize> = records.iter().filter(|record| filled(record) > 0).map(ByteRecord::len).collect();
    widths.sort_unstable();
    widths.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).max().unwrap_or((0, 0))
}

/// Whether the cell is a number in which `mark` can only be the decimal mark.
fn shows_decimal(cell: &[u8], mark: char) -> bool {
    let Some((whole, fraction)) = str::from_utf8(cell).ok().and_then(|cell| cell.trim().split_once(mark)) else {
        return false;
    };
    let whole = whole.trim_start_matches(['-', '+']);
    let may_be_thousands = fraction.len() == 3 && (1..=3).contains(&whole.len()) && !whole.starts_with('0');
    !may_be_thousands && !fraction.is_empty() && format!("{whole}.{fraction}").parse::<f64>().is_ok()
}

impl Dialect {
    /// Judges from the start of a file.
    pub fn of(sample: &[u8]) -> Self {
        let split = |separator: u8| {
            let records: Vec<ByteRecord> =
                builder(separator).from_reader(sample).into_byte_records().map_while(Result::ok).take(500).collect();
            let (agreeing, width) = usual_width(&records);
            // Where two separators agree equally, the comma is the one that also occurs inside cells.
            ((width > 1, agreeing, separator != b',' && width > 1), separator, width, records)
        };
        let (_, separator, width, records) = [b'|', b';', b'\t']
            .map(split)
            .into_iter()
            .fold(split(b','), |best, next| if next.0 > best.0 { next } else { best });
        let widest = records.iter().map(filled).max().unwrap_or(0).min(width);
        let is_header = |record: &ByteRecord| {
            filled(record) > 0 && (2 * filled(record) > widest || (record.len() == 2 && record[0].is_empty()))
        };
        let preamble = records.iter().position(is_header).unwrap_or(0);
        let shows = |mark: char| records.iter().skip(preamble + 1).flatten().any(|cell| shows_decimal(cell, mark));
        Self { separator, decimal_comma: !shows('.') && shows(','), preamble }
    }

    /// The number in a trimmed cell.
    pub fn number(&self, text: &str) -> Option<f64> {
        match self.decimal_comma {
            false => text.parse().ok(),
            true if text.contains('.') => None,
            true => text.replace(',', ".").parse().ok(),
        }
    }
}
