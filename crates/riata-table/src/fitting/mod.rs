//! Reading a table to fit a model to. Only the rows outside the test set inform how.

mod gaps;
mod leaks;
mod strays;
mod variables;

use riata::{Data, Design, Error, Kind, Model, Options, Origin, Result};

use crate::reader::{Reader, Request, Source};
use crate::roles::{Missing, Roles};
use crate::row_slots::left_out_note;
use crate::spelling::DateOrder;
use crate::table::Table;
use variables::Inspector;

/// A table that is ready to fit, and what the model should learn of it besides.
#[derive(Debug)]
pub struct Training {
    /// The table.
    pub table: Table,
    /// What was done to the data.
    pub notes: Vec<String>,
    /// The rows of positive weight that are not in the test set.
    rows: Vec<usize>,
    /// Each variable's first column in the design, rising, and its slot. A sparse one has none.
    slots: Vec<(usize, usize)>,
    origin: Origin,
}

/// The rows that may inform how the table is read.
fn training_rows(table: &Table, options: &Options) -> Result<Vec<usize>> {
    let mut trains = table
        .row_values
        .weights
        .as_ref()
        .map_or_else(|| vec![true; table.rows()], |weights| weights.iter().map(|&weight| weight > 0.0).collect());
    if options.test_size.is_some() {
        let mut data = Data::new(Design::from_entries(table.rows(), 1, [])?, table.target.clone());
        data.source = table.source.clone();
        riata::test_rows(&table.row_values.attach(data)?, options)?.into_iter().for_each(|row| trains[row] = false);
    }
    match (0..table.rows()).filter(|&row| trains[row]).collect::<Vec<_>>() {
        rows if rows.is_empty() => Err(Error::Data("every weight is zero".to_owned())),
        rows => Ok(rows),
    }
}

/// Reads the whole table, infers what its columns hold, and deals with its gaps.
///
/// The options say which rows are the test set.
pub fn read_for_fit(
    reader: &mut dyn Reader,
    roles: &Roles,
    dates: Option<DateOrder>,
    options: &Options,
) -> Result<Training> {
    let (casting, mut request) = (roles.cast(reader)?, Request::default());
    let sparse = reader.sparse(&casting.predictors).transpose()?;
    if sparse.is_some() && (roles.categorical.is_some() || roles.na.is_some()) {
        return Err(Error::Options("categorical and na have no meaning for a sparse table".to_owned()));
    }
    let predictors = if sparse.is_some() { &[][..] } else { &casting.predictors };
    predictors.iter().for_each(|&column| _ = request.add(column, false));
    let row_slots = casting.by_row.requested(&mut request);
    let mut source = Source { reader, request, na: roles.codes() };
    let mut batch = source.rest()?;
    let (source, mut notes) = (&source, source.reader.notes());
    if source.reader.header()[0].is_empty() {
        notes.push("The first column has no name, so it is taken for row labels and left out.".to_owned());
    }
    notes.extend(strays::cut_sums(source, &mut batch, row_slots.targets[0]));
    notes.extend(row_slots.keep_known(source, &mut batch));
    let inspector = Inspector { source, roles, categorical: &casting.categorical, count: predictors.len(), dates };
    if roles.missing == Some(Missing::Drop) && batch.rows() > 0 {
        let complete = gaps::complete_rows(&inspector, &batch);
        notes.extend(left_out_note(batch.retain(&complete), "a missing predictor"));
    }
    if batch.rows() == 0 {
        return Err(Error::Data(
            format!("{} has no rows to fit. {}", source.reader.name(), notes.join(" ")).trim_end().to_owned(),
        ));
    }
    let (target, row_values) =
        (row_slots.target(source, &batch, options.family, None)?, row_slots.values(source, &batch)?);
    let table = Table { target, row_values, source: row_slots.names(source), ..Table::of(batch) };
    let rows = training_rows(&table, options)?;
    let measured =
        Vec::from_iter((0..predictors.len()).chain(row_slots.targets).filter(|&slot| !inspector.is_categorical(slot)));
    notes.extend(strays::code_note(source, &table.batch, &rows, &measured));
    let percents = (0..predictors.len()).filter(|slot| table.batch.percents.contains_key(slot));
    let origin = Origin {
        command: None,
        marks: source.reader.marks(),
        percents: percents.map(|slot| source.name_of(slot).to_owned()).collect(),
    };
    let mut training = Training { table, notes, rows, slots: Vec::new(), origin };
    inspector.encode(&mut training)?;
    if let Some(design) = sparse {
        training.table.parts.push_sparse(design);
        training.table.names =
            casting.predictors.iter().map(|&column| source.reader.header()[column].clone()).collect();
    }
    if training.table.names.is_empty() {
        return Err(Error::Data(
            format!("{} has no predictors. {}", source.reader.name(), training.notes.join(" ")).trim_end().to_owned(),
        ));
    }
    Ok(training)
}

impl Training {
    fn slot_of(&self, column: usize) -> Option<usize> {
        self.slots.binary_search_by_key(&column, |&(first, _)| first).ok().map(|place| self.slots[place].1)
    }

    /// Gives a model that was fitted to the table its notes, its variables' ranges and the table's marks.
    pub fn annotate(&self, model: &mut Model) {
        let is_measured = |column: usize| matches!(model.predictor_of(column).kind, None | Some(Kind::Date { .. }));
        let mut ranges: Vec<(usize, usize, f64, f64)> = (model.selected.iter().enumerate())
            .filter(|(_, variable)| is_measured(variable.column))
            .filter_map(|(index, variable)| {
                Some((self.slot_of(variable.column)?, index, f64::INFINITY, f64::NEG_INFINITY))
            })
            .collect();
        ranges.sort_unstable_by_key(|range| range.0);
        for &row in &self.rows {
            for (slot, _, low, high) in &mut ranges {
                let value = self.table.batch.raw(row, *slot);
                (*low, *high) = (low.min(value), high.max(value));
            }
        }
        ranges.into_iter().for_each(|(_, index, low, high)| model.selected[index].range = Some((low, high)));
        let leaks = leaks::note(self, model);
        model.notes.splice(..0, leaks.into_iter().chain(self.notes.iter().cloned()));
        model.origin = self.origin.clone();
    }
}
