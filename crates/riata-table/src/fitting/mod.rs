//! Reading a table to fit a model to. Only the rows outside the test set inform how.

pub(crate) mod codes;
pub(crate) mod gaps;
mod layout;
pub(crate) mod leaks;
mod spread;
pub(crate) mod sums;
mod variables;

pub(crate) use layout::{encode_cells, lay_out};
use riata::{Error, Kind, Model, Observer, Options, Origin, Result};
pub(crate) use spread::Spread;
pub(crate) use variables::{Inspector, Variable};

use crate::batch::Batch;
use crate::inference::infer;
use crate::plural;
use crate::reader::{Reader, Source};
use crate::request::Request;
use crate::roles::{Missing, Roles};
use crate::row_slots::{RowSlots, left_out_note};
use crate::row_values::Slot;
use crate::spelling::DateOrder;
use crate::table::Table;

/// What a model should learn of its table.
#[derive(Debug)]
pub(crate) struct Findings {
    pub notes: Vec<String>,
    pub spread: Spread,
    pub origin: Origin,
}

impl Findings {
    pub fn annotate(&self, table: &Table, model: &mut Model) {
        for index in 0..model.selected.len() {
            let column = model.selected[index].column;
            let slot = table
                .slots
                .get(&column)
                .copied()
                .filter(|_| matches!(model.predictor_of(column).kind, None | Some(Kind::Date { .. })));
            model.selected[index].range = slot.map(|slot| (self.spread.lows[slot], self.spread.highs[slot]));
        }
        model.notes.splice(..0, self.notes.iter().cloned());
        model.origin = self.origin.clone();
    }
}

/// A table that is ready to fit.
#[derive(Debug)]
pub struct Training {
    /// The table.
    pub table: Table,
    /// The rows of positive weight that are not in the test set.
    rows: Vec<usize>,
    findings: Findings,
}

impl Training {
    /// What was done to the data.
    pub fn notes(&self) -> &[String] {
        &self.findings.notes
    }

    /// The model, with the table's notes, its variables' ranges and its marks.
    pub fn fit(&self, options: &Options, observer: &dyn Observer) -> Result<Model> {
        let mut model = riata::fit(&self.table.data()?, options, observer)?;
        self.annotate(&mut model);
        Ok(model)
    }

    /// Gives those to a model that was fitted to the table in another way.
    pub fn annotate(&self, model: &mut Model) {
        self.findings.annotate(&self.table, model);
        model.notes.splice(..0, leaks::note(&self.table, &self.rows, model));
    }
}

/// The rows that may inform how the table is read.
fn training_rows(table: &Table, options: &Options) -> Result<Vec<usize>> {
    let mut rows = table.weighed_rows();
    if options.test_size.is_some() {
        let test_rows = riata::test_rows(&table.outcomes()?, options)?;
        rows.retain(|row| test_rows.binary_search(row).is_err());
    }
    if rows.is_empty() { Err(Error::Data("every weight is zero".to_owned())) } else { Ok(rows) }
}

fn inspect(inspector: &Inspector, batch: &Batch, rows: &[usize]) -> (Vec<Variable>, Vec<String>) {
    inspector.inspect(|index, column| infer(Slot { source: inspector.source, batch, index }, rows, column))
}

/// Leaves out the rows that cannot be fitted, and returns the notes so far.
fn choose_rows(inspector: &Inspector, by_row: &RowSlots, batch: &mut Batch, options: &Options) -> Vec<String> {
    let (source, mut notes) = (inspector.source, inspector.source.notes());
    notes.extend(sums::cut(source, batch, by_row.targets[0]));
    notes.extend(by_row.keep_cases_and_controls(source, batch, options.family));
    notes.extend(by_row.left_out_notes(source, &by_row.keep_known(source, batch)));
    if inspector.roles.missing == Some(Missing::Drop) {
        // Gaps in the columns that are left out don't count.
        let complete = gaps::complete_rows(batch, &inspect(inspector, batch, &Vec::from_iter(0..batch.rows())).0);
        notes.extend(left_out_note(batch.retain(&complete), "a missing predictor"));
    }
    notes
}

/// Encodes the predictors, fills their gaps, and lays them out as the table's design.
fn encode(inspector: &Inspector, table: &mut Table, rows: &[usize], mut notes: Vec<String>) -> Result<Findings> {
    let (source, missing, (mut variables, found)) =
        (inspector.source, inspector.roles.missing, inspect(inspector, &table.batch, rows));
    notes.extend(found.into_iter().chain(inspector.settle(&mut variables)?));
    if missing == Some(Missing::Error) {
        gaps::refuse(source, &table.batch, &variables)?;
    }
    let unseen =
        variables.iter().zip(encode_cells(source, &mut table.batch, &variables)?).filter(|&(_, rows)| rows > 0);
    let unseen =
        Vec::from_iter(unseen.map(|(own, rows)| format!("{} ({})", source.name_of(own.slot), plural(rows, "row"))));
    variables::note_list(&mut notes, "Levels that no training row has count as average", &unseen, "");
    for variable in variables.iter_mut().filter(|_| missing == Some(Missing::Indicate)) {
        variable.indicate_if(rows.iter().any(|&row| table.batch.raw(row, variable.slot).is_nan()));
    }
    lay_out(source, table, &variables)?;
    let spread = Spread::of(&table.batch, rows, table.row_values.weights.as_deref());
    gaps::fill(&mut table.batch, &variables, &spread);
    notes.extend(gaps::note(source, &variables, &spread));
    Ok(Findings { notes, spread, origin: inspector.origin(table.batch.percents.keys().copied()) })
}

/// Reads the whole table, infers what its columns hold, and deals with its gaps.
///
/// The options say which rows are the test set, and how much memory may be used.
pub fn read_for_fit(
    reader: &mut dyn Reader,
    roles: &Roles,
    dates: Option<DateOrder>,
    options: &Options,
) -> Result<Training> {
    let (casting, mut request) = (roles.cast(reader)?, Request::default());
    let (packed, predictors): (Vec<usize>, Vec<usize>) =
        casting.predictors.iter().partition(|&&column| reader.is_packed(column));
    if let Some(&column) = casting.categorical.iter().find(|&&column| reader.is_packed(column)) {
        let name = &reader.header()[column];
        return Err(Error::Options(format!("categorical has no meaning for '{name}', which is sparse or a genotype")));
    }
    predictors.iter().for_each(|&column| _ = request.add(column, false));
    let by_row = casting.by_row.requested(&mut request);
    let mut source = Source { na: roles.codes(reader), reader, request };
    let (mut batch, source) = (source.rest(options.memory.filter(|_| packed.is_empty()))?, &source);
    let inspector = Inspector { source, roles, categorical: &casting.categorical, count: predictors.len(), dates };
    let mut notes = choose_rows(&inspector, &by_row, &mut batch, options);
    let lacks = |what: &str, notes: &[String]| {
        Error::Data(format!("{} has no {what}. {}", source.reader.name(), notes.join(" ")).trim_end().to_owned())
    };
    if batch.rows() == 0 {
        return Err(lacks("rows to fit", &notes));
    }
    let (target, row_values) = (by_row.target(source, &batch, options.family, None)?, by_row.values(source, &batch)?);
    let mut table = Table { target, row_values, source: by_row.names(source), ..Table::of(batch) };
    let rows = training_rows(&table, options)?;
    let measured = (0..predictors.len()).chain(by_row.targets).filter(|&slot| !inspector.column(slot).is_categorical);
    let mut suspects = codes::Suspect::among(measured, &Spread::of(&table.batch, &rows, None));
    suspects.iter_mut().for_each(|suspect| suspect.observe(&table.batch, &rows));
    notes.extend(codes::note(source, &suspects));
    let findings = encode(&inspector, &mut table, &rows, notes)?;
    if let Some(design) = source.reader.packed(&packed, &table.batch.positions, &rows).filter(|_| !packed.is_empty()) {
        table.parts.push_sparse(design?);
        table.covariates = table.names.len();
        table.names.extend(packed.iter().map(|&column| source.reader.header()[column].clone()));
    }
    if table.names.is_empty() {
        Err(lacks("predictors", &findings.notes))
    } else {
        Ok(Training { table, rows, findings })
    }
}
