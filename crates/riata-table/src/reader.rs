//! What every kind of table provides.

use riata::support::find_column;
use riata::{ByteSize, Design, Error, Note, Result};

use crate::batch::Batch;
use crate::na::Na;
use crate::request::Request;
use crate::row_numbers::RowNumbers;
use crate::spelling::Decimal;

/// What a table that has types says of a column.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Declared {
    /// It is a category, though its levels may be numbers.
    pub(crate) is_category: bool,
    /// It is text, though that may spell numbers.
    pub(crate) is_text: bool,
    /// It is true or false.
    pub(crate) is_flag: bool,
    /// It joins the table to another, and is no predictor.
    pub(crate) is_key: bool,
    /// It is an index that pandas stored, and so identifies rows.
    pub(crate) is_index: bool,
    /// Each cell holds several values, as a list or a struct does.
    pub(crate) is_nested: bool,
    /// It can hold nulls, so that a word such as `NA` need not mean one.
    pub(crate) has_nulls: bool,
}

/// A source of rows under a header.
pub trait Reader {
    /// What to call the table in a message.
    fn name(&self) -> &str;

    /// The columns' names.
    fn header(&self) -> &[String];

    /// The next rows, as many as suit the reader. Every call has the same request.
    fn read(&mut self, request: &Request) -> Result<Option<Batch>>;

    /// A position in words, such as `line 7`.
    fn describe(&self, position: u64) -> String;

    /// The type of a column.
    fn declared(&self, _column: usize) -> Declared {
        Declared::default()
    }

    /// Whether a column is stored in a form that a fit can use as it is, and so need not be requested.
    fn is_packed(&self, _column: usize) -> bool {
        false
    }

    /// Such columns, for the rows that were read from these positions. Only the `training` ones inform any filling.
    fn packed(&self, _columns: &[usize], _positions: &[u64], _training: &[usize]) -> Option<Result<Design<'static>>> {
        None
    }

    /// The number of rows, if that is known without reading them.
    fn expected_rows(&self) -> Option<usize> {
        None
    }

    /// The rows that it has yielded among all that it has read, if it passes over any.
    fn row_numbers(&self) -> Option<&RowNumbers> {
        None
    }

    /// The separator and the decimal mark, if it has them.
    fn marks(&self) -> Option<(char, char)> {
        None
    }

    /// What it has assumed or passed over.
    fn notes(&self) -> Vec<Note> {
        Vec::new()
    }

    /// The columns that identify a sample, if the table is PLINK's .raw text or is joined to genotypes.
    fn plink_keys(&self) -> Vec<usize> {
        let is_raw =
            self.header().get(..6).is_some_and(|first| first == ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]);
        (0..self.header().len()).filter(|&column| (is_raw && column < 4) || self.declared(column).is_key).collect()
    }

    /// A position in words, after the table's name.
    fn locate(&self, position: u64) -> String {
        format!("{}, {}", self.name(), self.describe(position))
    }

    /// An error about one cell.
    fn fault(&self, position: u64, column: usize, problem: &str) -> Error {
        Error::Data(format!("{}, column '{}': {problem}", self.locate(position), self.header()[column]))
    }

    /// The column with this name.
    fn find(&self, name: &str) -> Result<usize> {
        find_column(self.header(), name).map_err(|message| Error::Data(format!("{}: {message}", self.name())))
    }

    /// The column with this name, or else those that it lists. A name in the list may have commas of its own.
    fn find_several(&self, list: &str) -> Result<Vec<usize>> {
        let mut columns = Vec::new();
        let mut rest = Some(list);
        while let Some(list) = rest {
            let mut ends = [list.len()].into_iter().chain(list.rmatch_indices(',').map(|(end, _)| end));
            let first = list.find(',').unwrap_or(list.len());
            let end = ends.find(|&end| end == first || self.find(&list[..end]).is_ok()).unwrap_or(first);
            columns.push(self.find(&list[..end])?);
            rest = list.get(end + 1..).map(str::trim_start);
        }
        Ok(columns)
    }
}

/// A table's reader with what was asked of it, so that a cell's slot can be traced to its source.
pub(crate) struct Source<'a> {
    pub reader: &'a mut dyn Reader,
    pub request: Request,
    /// Codes that mean a missing value, beyond the usual ones.
    pub na: Na,
}

impl Source<'_> {
    pub fn next(&mut self) -> Result<Option<Batch>> {
        let mut batch = self.reader.read(&self.request)?;
        if let Some(batch) = &mut batch {
            self.na.apply(batch, |slot| self.reader.is_packed(self.request.columns[slot]));
        }
        Ok(batch)
    }

    /// The next batches, until they are enough or the table ends.
    pub fn some(&mut self, is_enough: impl Fn(&Batch) -> bool) -> Result<Option<Batch>> {
        let Some(mut all) = self.next()? else { return Ok(None) };
        while !is_enough(&all)
            && let Some(batch) = self.next()?
        {
            all.append(batch);
        }
        Ok(Some(all))
    }

    /// All the rows, unless fitting them would take more than `memory`.
    pub fn rest(&mut self, memory: Option<ByteSize>) -> Result<Batch> {
        // A fit takes up to half as much again as the cells, and some vectors for each fold.
        let row_bytes = 12 * self.request.columns.len() + 400;
        let limit = memory.map_or(usize::MAX, |own| own.0 as usize);
        let size = |all: &Batch| all.rows() * row_bytes + all.text_bytes;
        let expected = self.reader.expected_rows();
        let need = match expected.map(|rows| rows.saturating_mul(row_bytes)).filter(|&need| need > limit) {
            Some(need) => ByteSize(need as u64).to_string(),
            None => match self.some(|all| size(all) > limit)? {
                Some(all) if size(&all) > limit => {
                    format!("{} for each million rows", ByteSize((size(&all) / all.rows().max(1)) as u64 * 1_000_000))
                }
                Some(mut all) => {
                    // Room that was never filled still counts against a limit on the process.
                    all.cells.shrink_to_fit();
                    return Ok(all);
                }
                None => return Ok(Batch::new(&self.request)),
            },
        };
        Err(Error::TooLarge(format!(
            "holding {} would take about {need}, where memory is {}",
            self.reader.name(),
            memory.unwrap_or_default()
        )))
    }

    /// The decimal mark of the numbers in a slot's text, if that is known.
    pub fn decimal(&self, slot: usize) -> Option<Decimal> {
        let shown = self.reader.marks().map(|(_, mark)| mark).or(self.declared(slot).has_nulls.then_some('.'));
        Decimal::ALL.iter().copied().find(|decimal| Some(decimal.mark()) == shown)
    }

    pub fn name_of(&self, slot: usize) -> &str {
        &self.reader.header()[self.request.columns[slot]]
    }

    pub fn declared(&self, slot: usize) -> Declared {
        self.reader.declared(self.request.columns[slot])
    }

    pub fn fault(&self, batch: &Batch, row: usize, slot: usize, problem: &str) -> Error {
        self.reader.fault(batch.positions[row], self.request.columns[slot], problem)
    }
}

impl Request {
    /// The same request to a reader that has the columns of `header`, perhaps in another order.
    pub(crate) fn matched(&self, header: &[String], reader: &dyn Reader) -> Result<Self> {
        let find = |&column: &usize| {
            if reader.header().get(column) == Some(&header[column]) { Ok(column) } else { reader.find(&header[column]) }
        };
        Ok(Self { columns: self.columns.iter().map(find).collect::<Result<_>>()?, forms: self.forms.clone() })
    }
}
