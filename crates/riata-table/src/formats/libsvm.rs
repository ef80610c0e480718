//! LIBSVM's sparse text: a label, then `index:value` pairs. The columns are `label`, `x1`, `x2` and so on.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use riata::support::LARGEST_VALUE;
use riata::{ByteSize, Design, Error, Result};

use super::{Bytes, Purpose};
use crate::batch::Batch;
use crate::files::unreadable;
use crate::limits::{self, COLUMNS};
use crate::reader::Reader;
use crate::request::Request;
use crate::spelling::{Decimal, quoted};

/// Above this, an index is a column only if some row has it. Hashed features leave most of theirs unused.
const ALWAYS_COLUMNS: usize = 100_000;

/// The words of a line that say something.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let before_comment = line.trim_start_matches('\u{feff}').split('#').next().unwrap_or_default();
    before_comment.split_whitespace().filter(|word| !word.starts_with("qid:"))
}

fn pair(word: &str) -> Option<(usize, f64)> {
    let (index, value) = word.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok()?))
}

/// A table's first line is a header, and never a number followed by nothing but pairs.
pub(super) fn is_libsvm(start: &[u8]) -> bool {
    let opening = |line: &[u8]| {
        let text = String::from_utf8_lossy(&line[..line.len().min(1 << 12)]);
        Vec::from_iter(words(&text).take(2).map(str::to_owned))
    };
    let first = start.split(|&byte| byte == b'\n').map(opening).find(|words| !words.is_empty()).unwrap_or_default();
    first
        .split_first()
        .is_some_and(|(label, rest)| label.parse::<f64>().is_ok() && rest.iter().all(|word| pair(word).is_some()))
}

struct Row {
    line: u64,
    label: String,
    pairs: Vec<(usize, f64)>,
}

pub(super) struct Libsvm {
    name: String,
    header: Vec<String>,
    /// The index of each column after the label.
    indices: Vec<usize>,
    lines: BufReader<Bytes>,
    line: u64,
    /// For a fit, which must see every row to know the columns; and how many of them have been handed out.
    rows: Option<(Vec<Row>, usize)>,
    /// For a model, the first and the last index that it was offered, until the rows show that they count alike.
    offered: Option<(usize, usize)>,
}

impl Libsvm {
    pub fn new(name: &str, bytes: Bytes, purpose: Purpose) -> Result<Self> {
        let lines = BufReader::new(bytes);
        let mut table = Self {
            name: name.to_owned(),
            header: Vec::new(),
            indices: Vec::new(),
            lines,
            line: 0,
            rows: None,
            offered: None,
        };
        if let Some(model) = purpose.model() {
            let index = |name: &str| name.strip_prefix('x')?.parse::<usize>().ok();
            table.indices = model.effects().iter().filter_map(|effect| index(effect.term.name)).collect();
            let offered = model.feature_names.iter().filter_map(|name| index(name));
            table.offered = offered.clone().min().zip(offered.max());
        } else {
            let rows = table.parse(usize::MAX, purpose.memory())?;
            let indices = rows.iter().flat_map(|row| &row.pairs).map(|&(index, _)| index);
            let low = indices.clone().fold(1, usize::min)..=indices.clone().fold(0, usize::max).min(ALWAYS_COLUMNS);
            let mut high = Vec::from_iter(indices.filter(|&index| index > ALWAYS_COLUMNS));
            high.sort_unstable();
            high.dedup();
            table.indices = low.chain(high).collect();
            table.rows = Some((rows, 0));
        }
        table.header =
            std::iter::once("label".to_owned()).chain(table.indices.iter().map(|index| format!("x{index}"))).collect();
        Ok(table)
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        let mut text = String::new();
        let failed = |error| unreadable(Path::new(&self.name), &error);
        match (&mut self.lines).take(limits::ROW.0).read_line(&mut text).map_err(failed)? as u64 {
            length if length < limits::ROW.0 => Ok((length > 0).then_some(text)),
            _ => Err(Error::Data(format!(
                "{}, line {}: the row {}",
                self.name,
                self.line + 1,
                limits::over(limits::ROW)
            ))),
        }
    }

    fn parse(&mut self, most: usize, memory: Option<ByteSize>) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut size = 0;
        while rows.len() < most
            && let Some(text) = self.next_line()?
        {
            self.line += 1;
            let fault = |problem: String| Error::Data(format!("{}, line {}: {problem}", self.name, self.line));
            let mut words = words(&text);
            let Some(label) = words.next() else { continue };
            if !label.parse().is_ok_and(f64::is_finite) {
                return Err(fault(format!("{} is not a label, which in LIBSVM is a number", quoted(label))));
            }
            let checked = |word: &str| {
                let usable = pair(word).filter(|&(index, value)| index <= COLUMNS && value.abs() <= LARGEST_VALUE);
                usable.ok_or_else(|| {
                    fault(format!("{} is not an index up to {COLUMNS}, a colon and a finite number", quoted(word)))
                })
            };
            let mut pairs = words.map(checked).collect::<Result<Vec<_>>>()?;
            pairs.sort_by_key(|&(index, _)| index);
            if let Some(twice) = pairs.windows(2).find(|two| two[0].0 == two[1].0) {
                return Err(fault(format!("the index {} comes twice", twice[0].0)));
            }
            // A fit takes some vectors for each fold, and holds each pair by row and by column.
            size += 500 + 32 * pairs.len() as u64;
            if let Some(memory) = memory.filter(|memory| size > memory.0) {
                return Err(fault(format!(
                    "sparse rows cannot be streamed, and those so far fill memory, which is {memory}"
                )));
            }
            pairs.shrink_to_fit();
            rows.push(Row { line: self.line, label: label.to_owned(), pairs });
        }
        Ok(rows)
    }

    /// Refuses rows that count their columns from 0 for a model that counts from 1, or the other way round.
    fn check_base(&mut self, rows: &[Row]) -> Result<()> {
        let Some((first, last)) = self.offered else { return Ok(()) };
        let having = |index: usize| rows.iter().find(|row| row.pairs.iter().any(|pair| pair.0 == index));
        let (row, own, fitted, advice) = match (first, having(0), having(last + 1)) {
            (0, Some(_), _) => {
                self.offered = None;
                return Ok(());
            }
            (0, None, Some(row)) => (row, 1, 0, "Subtract 1 from"),
            (_, Some(row), _) => (row, 0, 1, "Add 1 to"),
            _ => return Ok(()),
        };
        Err(Error::Data(format!(
            "{}: its indices count from {own}, and those that the model was fitted to count from {fitted}. {advice} each index, so that the columns match",
            self.locate(row.line)
        )))
    }

    /// By index, the position among these columns. The label has none.
    fn places(&self, columns: &[usize]) -> HashMap<usize, usize> {
        columns
            .iter()
            .enumerate()
            .filter_map(|(place, column)| Some((self.indices[column.checked_sub(1)?], place)))
            .collect()
    }

    fn batch(&self, rows: &[Row], request: &Request) -> Batch {
        let mut batch = Batch::new(request);
        let slots = self.places(&request.columns);
        batch.add_rows(rows.iter().map(|row| row.line));
        batch.cells.fill(0.0);
        for (row, Row { label, pairs, .. }) in rows.iter().enumerate() {
            for slot in (0..request.columns.len()).filter(|&slot| request.columns[slot] == 0) {
                batch.set_text(row, slot, label, Some(Decimal::Point));
            }
            for (slot, value) in pairs.iter().filter_map(|(index, value)| Some((slots.get(index)?, value))) {
                batch.set_number(row, *slot, *value);
            }
        }
        batch
    }
}

impl Reader for Libsvm {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("line {position}")
    }

    fn is_packed(&self, column: usize) -> bool {
        column > 0 && self.rows.is_some()
    }

    fn packed(&self, columns: &[usize], positions: &[u64], _: &[usize]) -> Option<Result<Design<'static>>> {
        let (rows, _) = self.rows.as_ref()?;
        let places = &self.places(columns);
        let rows: Vec<&Row> = rows.iter().filter(|row| positions.binary_search(&row.line).is_ok()).collect();
        let entries = rows.iter().enumerate().flat_map(|(number, row)| {
            row.pairs.iter().filter_map(move |(index, value)| Some((number, *places.get(index)?, *value)))
        });
        Some(Design::from_entries(rows.len(), columns.len(), entries))
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        let batch = match self.rows.take() {
            Some((rows, done)) => {
                let batch = self.batch(&rows[done..], request);
                self.rows = Some((rows, done + batch.rows()));
                batch
            }
            None => {
                let rows = self.parse(request.batch_rows(), None)?;
                self.check_base(&rows)?;
                self.batch(&rows, request)
            }
        };
        Ok((batch.rows() > 0).then_some(batch))
    }
}
