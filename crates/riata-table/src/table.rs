//! Rows that have been read, with their columns sorted into roles.

use riata::{Data, Design, Label, Result, Source, Target};

use crate::reader::{Reader, Request, text_problem};

/// The header's column for each role.
#[derive(Clone, Debug, Default)]
pub(crate) struct Casting {
    pub predictors: Vec<usize>,
    pub target: Option<usize>,
    pub weights: Option<usize>,
    pub offset: Option<usize>,
    pub fold_ids: Option<usize>,
    pub fold_by: Option<usize>,
    pub id: Option<usize>,
    pub na: Vec<String>,
}

/// All that comes one to a row, besides the predictors and the target.
#[derive(Clone, Debug, Default)]
pub struct RowValues {
    /// The weights.
    pub weights: Option<Vec<f64>>,
    /// The offset.
    pub offset: Option<Vec<f64>>,
    /// Each row's fold.
    pub fold_ids: Option<Vec<usize>>,
    /// The value that keeps rows together.
    pub fold_by: Option<Vec<usize>>,
}

impl RowValues {
    /// Adds these to the data.
    pub fn attach<'a>(&self, mut data: Data<'a>) -> Data<'a> {
        if let Some(weights) = &self.weights {
            data = data.weights(weights.clone());
        }
        if let Some(offset) = &self.offset {
            data = data.offset(offset.clone());
        }
        if let Some(ids) = &self.fold_ids {
            data = data.fold_ids(ids);
        }
        if let Some(values) = &self.fold_by {
            data = data.fold_by(values);
        }
        data
    }
}

/// A numeric table with its roles settled.
#[derive(Debug)]
pub struct Table {
    /// The weights, the offset and the folds.
    pub row_values: RowValues,
    /// Each row's identifier, if one was asked for.
    pub ids: Option<Vec<String>>,
    /// What was done to the data.
    pub notes: Vec<String>,
    pub(crate) names: Vec<String>,
    /// The predictors, row after row.
    pub(crate) values: Vec<f64>,
    pub(crate) positions: Vec<u64>,
    target: Target,
    source: Source,
}

fn retain<T>(values: &mut Vec<T>, keep: &[bool], width: usize) {
    let mut verdicts = keep.iter().flat_map(|&keep| std::iter::repeat_n(keep, width));
    values.retain(|_| verdicts.next().unwrap_or(false));
}

pub(crate) fn plural(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

impl Table {
    /// Reads rows, leaving out those with no target and, on request, those with any gap.
    pub(crate) fn read(reader: &mut dyn Reader, casting: &Casting, limit: usize, complete_only: bool) -> Result<Self> {
        let request = Request {
            numeric: casting.predictors.clone(),
            mixed: [casting.target, casting.weights, casting.offset].into_iter().flatten().collect(),
            verbatim: [casting.fold_ids, casting.fold_by, casting.id].into_iter().flatten().collect(),
            na: casting.na.clone(),
        };
        let mut batch = reader.read(&request, limit)?;
        let (width, height) = (request.numeric.len(), batch.positions.len());
        let name = |column: Option<usize>| column.map(|column| reader.header()[column].clone());
        let source = Source {
            target: name(casting.target).unwrap_or_default(),
            weights: name(casting.weights),
            offset: name(casting.offset),
            na: casting.na.clone(),
        };

        let mut keep: Vec<bool> =
            (0..height).map(|row| casting.target.is_none() || batch.mixed[0][row].is_some()).collect();
        let kept = |keep: &[bool]| keep.iter().filter(|&&keep| keep).count();
        let (labelled, mut notes) = (kept(&keep), Vec::new());
        if complete_only {
            keep.iter_mut()
                .zip(batch.numbers.chunks(width.max(1)))
                .for_each(|(keep, row)| *keep &= !row.iter().any(|value| value.is_nan()));
        }
        for (count, reason) in [
            (height - labelled, format!("no value of '{}'", source.target)),
            (labelled - kept(&keep), "a missing predictor".to_owned()),
        ] {
            notes.extend((count > 0).then(|| format!("Left out {} with {reason}.", plural(count, "row"))));
        }
        if !notes.is_empty() {
            retain(&mut batch.numbers, &keep, width);
            retain(&mut batch.positions, &keep, 1);
            batch.mixed.iter_mut().for_each(|cells| retain(cells, &keep, 1));
            batch.verbatim.iter_mut().for_each(|cells| retain(cells, &keep, 1));
        }

        let cells = CellsOf { reader, positions: &batch.positions };
        let (mut mixed, mut verbatim) = (batch.mixed.into_iter(), batch.verbatim.into_iter());
        let mut next = |column: Option<usize>| Some((column?, mixed.next()?));
        let target = next(casting.target)
            .map_or(Ok(Target::Numbers(Vec::new())), |(column, labels)| cells.target(column, labels))?;
        let weights = next(casting.weights).map(|(column, labels)| cells.numbers(column, labels, 0.0)).transpose()?;
        let offset = next(casting.offset)
            .map(|(column, labels)| cells.numbers(column, labels, f64::NEG_INFINITY))
            .transpose()?;
        let mut next = |column: Option<usize>| {
            column.and_then(|column| Some(cells.folds(column, verbatim.next()?, &request))).transpose()
        };
        let row_values =
            RowValues { weights, offset, fold_ids: next(casting.fold_ids)?, fold_by: next(casting.fold_by)? };
        let names = casting.predictors.iter().map(|&column| cells.reader.header()[column].clone()).collect();
        Ok(Self {
            row_values,
            ids: verbatim.next(),
            notes,
            names,
            values: batch.numbers,
            positions: batch.positions,
            target,
            source,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.positions.len()
    }

    /// The predictors.
    pub fn design(&self) -> Result<Design<'_>> {
        Design::from_rows(&self.values, self.rows(), self.names.len())
    }

    /// The table as the engine takes it.
    pub fn data(&self) -> Result<Data<'_>> {
        let mut data = Data::new(self.design()?, self.target.clone()).names(&self.names);
        data.source = self.source.clone();
        Ok(self.row_values.attach(data))
    }

    /// The places of the missing cells in `values`.
    pub(crate) fn gaps(&self) -> Vec<usize> {
        (0..self.values.len()).filter(|&cell| self.values[cell].is_nan()).collect()
    }
}

/// Checks one column's cells, and names the first that is wrong.
struct CellsOf<'a> {
    reader: &'a dyn Reader,
    positions: &'a [u64],
}

impl CellsOf<'_> {
    fn numbers(&self, column: usize, cells: Vec<Option<Label>>, least: f64) -> Result<Vec<f64>> {
        let number = |cell: Option<Label>| match cell {
            Some(Label::Number(number)) if number >= least => Ok(number),
            Some(Label::Number(number)) => Err(format!("{number} is below {least}")),
            Some(Label::Flag(flag)) => Ok(f64::from(flag)),
            Some(Label::Text(text)) => text.trim().parse().map_err(|_| text_problem(&text)),
            None => Err("the value is missing, and this column cannot be filled in".to_owned()),
        };
        cells
            .into_iter()
            .zip(self.positions)
            .map(|(cell, &position)| number(cell).map_err(|problem| self.reader.fault(position, column, &problem)))
            .collect()
    }

    /// Numbers, unless the column is all text or has just two different values.
    fn target(&self, column: usize, cells: Vec<Option<Label>>) -> Result<Target> {
        let mut distinct: Vec<&Label> = Vec::new();
        cells
            .iter()
            .flatten()
            .for_each(|label| distinct.extend((distinct.len() < 3 && !distinct.contains(&label)).then_some(label)));
        let numbers = cells.iter().filter(|cell| matches!(cell, Some(Label::Number(_)))).count();
        if numbers == cells.len() || (2 * numbers > cells.len() && distinct.len() > 2) {
            return self.numbers(column, cells, f64::NEG_INFINITY).map(Target::Numbers);
        }
        Ok(Target::Labels(cells.into_iter().flatten().collect()))
    }

    fn folds(&self, column: usize, cells: Vec<String>, request: &Request) -> Result<Vec<usize>> {
        match cells.iter().position(|cell| request.is_missing(cell.trim())) {
            Some(row) => {
                Err(self.reader.fault(self.positions[row], column, "the value is missing, so the row has no fold"))
            }
            None => Ok(riata::number_labels(cells.iter().map(|cell| cell.trim()))),
        }
    }
}
