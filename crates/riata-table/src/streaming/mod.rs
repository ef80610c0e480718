//! Fitting to a table that is never held whole: a file that is read again for each pass, or pieces on a cluster.

mod files;
mod kept;
mod reply;
mod stream;
mod task;

pub use files::{Opened, StreamedFile, open_for_fit};
use kept::{Kept, MOST_LEVELS};
pub use reply::Reply;
use riata::blocks::Outline;
use riata::{Error, Model, Observer, Options, Result};
pub use stream::Pieces;
use stream::Stream;
pub use task::Task;
use task::{Recipe, Work};

use crate::batch::Batch;
use crate::fitting::codes::{self, Suspect};
use crate::fitting::{Findings, Inspector, Spread, Variable, gaps, lay_out};
use crate::inference::{is_special, judge};
use crate::reader::{Reader, Source};
use crate::roles::{Missing, Roles};
use crate::row_slots::left_out_note;
use crate::spelling::DateOrder;
use crate::table::Table;

/// Refuses the roles and the options that need all the rows in one place.
fn check(roles: &Roles, options: &Options) -> Result<()> {
    let needs = [
        ("event, whose rows must be sorted by time,", &roles.event),
        ("fold_by", &roles.fold_by),
        ("fold_ids", &roles.fold_ids),
    ];
    match needs.into_iter().find(|(_, column)| column.is_some()) {
        Some((role, _)) => Err(Error::TooLarge(format!("{role} needs all the rows in one place"))),
        None => options.check().and_then(|()| riata::blocks::check_options(options)),
    }
}

fn inspect(inspector: &Inspector, tallies: &[Kept]) -> Result<(Vec<Variable>, Vec<String>)> {
    let (mut variables, notes) = inspector.inspect(|slot, column| judge(&tallies[slot].tally(), column));
    for variable in &mut variables {
        if tallies[variable.slot].is_partial && variable.is_category() {
            let name = inspector.source.name_of(variable.slot);
            return Err(Error::Data(format!(
                "'{name}' has over {MOST_LEVELS} levels, the limit for rows that are not in one place; leave it out with drop"
            )));
        }
        variable.indicate_if(inspector.roles.missing == Some(Missing::Indicate) && tallies[variable.slot].blanks > 0);
    }
    Ok((variables, notes))
}

/// The model that the whole table would give in memory, with the same folds.
pub fn fit_pieces(
    pieces: &dyn Pieces,
    roles: &Roles,
    dates: Option<DateOrder>,
    options: &Options,
    observer: &dyn Observer,
) -> Result<Model> {
    check(roles, options)?;
    let mut heading = pieces.run(&Task(None), 0..1)?.heading;
    let (casting, header, na) = (roles.cast(&heading)?, heading.header().to_vec(), roles.codes(&heading));
    let Options { family, threads, .. } = *options;
    let recipe = Recipe { header, na: na.clone(), family, missing: roles.missing, threads, ..Recipe::default() };
    let mut stream = Stream { pieces, recipe, first: Default::default() };
    stream.read_only(casting.predictors.iter().copied(), &casting);
    let source = &Source { reader: &mut heading, request: stream.recipe.request.clone(), na };
    let inspector =
        Inspector { source, roles, categorical: &casting.categorical, count: casting.predictors.len(), dates };
    let special: Vec<bool> = (0..inspector.count).map(|slot| is_special(inspector.column(slot))).collect();

    let mut survey = stream.survey(&casting, &special, options)?;
    if roles.missing == Some(Missing::Drop) {
        stream.recipe.variables = inspect(&inspector, &survey.tallies)?.0;
        survey = Reply { notes: survey.notes, ..stream.run_all(Work::Survey { special, is_glance: false })? };
        survey.tallies.resize(inspector.count, Kept::default());
    }
    let (mut variables, found) = inspect(&inspector, &survey.tallies)?;
    let mut notes =
        [survey.notes, source.notes(), stream.recipe.by_row.left_out_notes(source, &survey.left_out)].concat();
    notes.extend(
        left_out_note(survey.left_out.last().copied().unwrap_or(0), "a missing predictor").into_iter().chain(found),
    );
    notes.extend(inspector.settle(&mut variables)?);
    let mut blank = Table::of(Batch::new(&source.request));
    lay_out(source, &mut blank, &variables)?;
    let outline = Outline {
        names: blank.names.clone(),
        encodings: blank.encodings.clone(),
        source: stream.recipe.by_row.names(source),
    };
    stream.recipe.variables = variables;

    let mut model = riata::blocks::fit(&stream, &survey.census, outline, options, observer)?;
    let Reply { spread, percents, .. } = stream.first.take().unwrap_or_default();
    notes.extend(gaps::note(source, &stream.recipe.variables, &spread));
    notes.splice(..0, doubts(&stream, source, &model, &spread)?);
    Findings { notes, spread, origin: inspector.origin(percents.into_keys()) }.annotate(&blank, &mut model);
    Ok(model)
}

/// The notes on a leak of the target and on stray codes. The second takes a pass, if any column's extreme is a code.
fn doubts(stream: &Stream, source: &Source, model: &Model, spread: &Spread) -> Result<Vec<String>> {
    let mut notes = stream.run_first(Work::Leaks { model: Box::new(model.clone()), means: spread.clone() })?.notes;
    let Recipe { variables, by_row, .. } = &stream.recipe;
    let numbers = variables.iter().filter(|own| own.kind.is_none()).map(|own| own.slot);
    let suspects = Suspect::among(numbers.chain(by_row.targets.iter().copied()), spread);
    if !suspects.is_empty() {
        notes.extend(codes::note(source, &stream.run_all(Work::Observe(suspects))?.suspects));
    }
    Ok(notes)
}
