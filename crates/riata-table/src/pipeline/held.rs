//! A table that is held in memory: a stream of one piece, with one block.

use riata::support::plural;
use riata::{Design, Model, Note, Options, Result};

use super::variables::origin;
use super::{Evidence, Look, Passes, Recipe, Record, Setup, columns, gaps, rows};
use crate::batch::Batch;
use crate::encoder::Parts;
use crate::evidence::{Place, Spread};
use crate::reader::{Reader, Source};
use crate::roles::Roles;
use crate::row_numbers::RowNumbers;
use crate::spelling::DateOrder;
use crate::table::Table;

struct Held<'a, 'b> {
    source: &'a Source<'b>,
    batch: &'a Batch,
}

impl Passes for Held<'_, '_> {
    fn look(&self, recipe: &Recipe, look: Look) -> Result<Evidence> {
        Ok(look.at(recipe, self.source, self.batch, 0))
    }

    fn describe(&self, (_, position): Place) -> String {
        self.source.reader.locate(position)
    }
}

/// A table that is ready to fit.
#[derive(Debug)]
pub struct Training {
    /// The table.
    pub table: Table,
    /// Which of the rows that were given it has.
    pub row_numbers: RowNumbers,
    record: Record,
}

impl Training {
    /// What was done to the data.
    pub fn notes(&self) -> &[Note] {
        &self.record.notes
    }

    /// Gives a model of this table its notes, its variables' ranges and its marks.
    pub fn annotate(&self, model: &mut Model) {
        self.record.annotate(&self.table, model);
        model.cv.iter_mut().for_each(|cv| self.row_numbers.restore(cv));
    }
}

/// The columns that the reader holds in a form of its own, if there are any.
fn packed(setup: &Setup, source: &Source, table: &Table, training: &[usize]) -> Result<Option<Design<'static>>> {
    let design = || source.reader.packed(&setup.packed, &table.batch.positions, training);
    (!setup.packed.is_empty()).then(design).flatten().transpose()
}

/// Draws the test set. The variables' cells stand in for the design, as equal rows have equal cells.
fn draw_test_rows(
    setup: &Setup,
    source: &Source,
    recipe: &Recipe,
    table: &Table,
    options: &Options,
) -> Result<Vec<usize>> {
    let mut parts = Parts::default();
    recipe.variables.iter().try_for_each(|variable| parts.push(&table.batch, variable.slot, None))?;
    packed(setup, source, table, &table.weighed_rows())?.into_iter().for_each(|design| parts.push_sparse(design));
    riata::test_rows(&table.data_with(parts.design(&table.batch)?)?, options)
}

/// Reads the whole table, infers what its columns hold, checks them, and deals with its gaps.
///
/// The options say which rows are the test set, and how much memory may be used.
pub fn read_for_fit(
    reader: &mut dyn Reader,
    roles: &Roles,
    dates: Option<DateOrder>,
    options: &Options,
) -> Result<Training> {
    let (mut setup, mut recipe) = Setup::new(reader, roles, dates, options)?;
    let mut source = Source { reader, request: recipe.request.clone(), na: recipe.na.clone() };
    let batch = source.rest(options.memory.filter(|_| setup.packed.is_empty()))?;
    setup.notes.splice(..0, source.reader.notes());
    let setup = &setup;
    let source = &source;

    let held = Held { source, batch: &batch };
    let (survey, mut notes) = rows::settle(setup, source, &held, &mut recipe)?;
    let mut of_columns = columns::settle(setup, source, &held, &mut recipe, &survey)?;
    let selected = RowNumbers { kept: recipe.select(&batch, 0).kept, given: batch.rows() };
    let mut table = recipe.table_of(source, batch, &selected.kept, 0)?;
    let row_numbers = source.reader.row_numbers().map(|yielded| yielded.then(&selected)).unwrap_or(selected);
    if options.test_size.is_some() {
        // The test set follows the subjects and the copies. Once it is drawn, the predictors are judged without it.
        let test_rows = draw_test_rows(setup, source, &recipe, &table, options)?;
        recipe.test_positions = test_rows.iter().map(|&row| table.batch.positions[row]).collect();
        let held = Held { source, batch: &table.batch };
        let survey = rows::survey(setup, source, &held, &recipe)?;
        of_columns.kinds = columns::settle(setup, source, &held, &mut recipe, &survey)?.kinds;
        table.source = recipe.names(source);
        table.test_rows = Some(test_rows);
    }
    notes.extend(of_columns.rows.into_iter().chain(of_columns.kinds));

    let training = recipe.training_rows(&table.batch, (0..table.rows()).collect());
    let unseen = recipe.variables.iter().zip(recipe.encode(source, &mut table)?).filter(|&(_, rows)| rows > 0);
    let unseen =
        Vec::from_iter(unseen.map(|(own, rows)| format!("{} ({})", source.name_of(own.slot), plural(rows, "row"))));
    notes.extend(Note::listing("Levels that no training row has count as average", &unseen, ""));
    // The survey has the means already, unless a cell or a row has changed since, or the rows have weights.
    let is_as_surveyed = table.test_rows.is_none()
        && recipe.required.is_empty()
        && recipe.by_row.weights.is_none()
        && recipe.variables.iter().all(|variable| variable.is_plain() && !table.batch.has_text[variable.slot]);
    let origin = origin(setup, source, &recipe, &survey);
    let spread = if is_as_surveyed {
        survey.spread
    } else {
        Spread::of(&table.batch, &training, table.row_values.weights.as_deref())
    };
    if options.inferring().is_some() {
        table.filled = gaps::rows_by_slot(&table.batch, &recipe.variables, &spread);
    }
    gaps::fill(&mut table.batch, &recipe.variables, &spread);
    notes.extend(gaps::note(source, &recipe.variables, &spread));
    if let Some(design) = packed(setup, source, &table, &training)? {
        table.parts.push_sparse(design);
        table.covariates = table.names.len();
        table.names.extend(setup.packed.iter().map(|&column| source.reader.header()[column].clone()));
    }
    table.left_out = setup.left_out(&recipe);
    Ok(Training { table, row_numbers, record: Record { notes, spread, origin } })
}
