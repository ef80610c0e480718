//! Fitting to a table that is never held whole: a file that is read again for each pass, or pieces on a cluster.

mod files;
mod task;

use std::ops::Range;
use std::sync::OnceLock;

pub use files::{Opened, StreamedFile, open_for_fit, with_memory};
use riata::blocks::{Answer, Blocks, Census, Outline, Question};
use riata::{Classes, Error, Kind, Label, Model, Observer, Options, Result};
use task::{Heading, Recipe, Work};
pub use task::{Reply, Task};

use crate::batch::Batch;
use crate::fitting::{Findings, Inspector, Spread, gaps, lay_out};
use crate::inference::{is_special, is_surely_numeric, judge};
use crate::reader::{Reader, Request, Source};
use crate::roles::{Casting, Missing, Roles};
use crate::row_slots::left_out_note;
use crate::spelling::{DateOrder, yes_or_no};
use crate::table::Table;
use crate::tally::Kept;

/// A table in consecutive pieces, wherever they are.
pub trait Pieces: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// Has these pieces [serve](Task::serve) the task, and merges their replies in order.
    fn run(&self, task: &Task, pieces: Range<usize>) -> Result<Reply>;
}

struct Stream<'a> {
    pieces: &'a dyn Pieces,
    recipe: Recipe,
    spread: OnceLock<Spread>,
}

impl Stream<'_> {
    fn run_all(&self, work: Work) -> Result<Reply> {
        self.pieces.run(&Task(Some((self.recipe.clone(), work))), 0..self.pieces.count())
    }

    /// The reply of the first piece that has any rows.
    fn run_first(&self, work: Work) -> Result<Reply> {
        let task = Task(Some((self.recipe.clone(), work)));
        let mut replies = (0..self.pieces.count()).map(|piece| self.pieces.run(&task, piece..piece + 1));
        let is_empty = |reply: &Reply| reply.census.rows() + reply.answer.rows() == 0;
        replies
            .find(|reply| !reply.as_ref().is_ok_and(is_empty))
            .unwrap_or_else(|| Err(Error::Data("there are no rows to fit".to_owned())))
    }

    /// Makes these columns the predictors that are read.
    fn read_only(&mut self, columns: impl Iterator<Item = usize>, casting: &Casting) {
        let mut request = Request::default();
        columns.for_each(|column| _ = request.add(column, false));
        (self.recipe.by_row, self.recipe.request) = (casting.by_row.requested(&mut request), request);
    }

    /// Tallies the predictors. Those whose first block shows them to be numbers are read no further.
    fn survey(&mut self, casting: &Casting, special: &[bool]) -> Result<Reply> {
        let mut glance = self.run_first(Work::Survey { special: special.to_vec(), is_glance: true })?;
        self.recipe.answers = answers(&glance.census);
        let counts_gaps = matches!(self.recipe.missing, Missing::Indicate | Missing::Drop);
        let is_open = |&slot: &usize| counts_gaps || special[slot] || !is_surely_numeric(&glance.tallies[slot].tally());
        let open: Vec<usize> = (0..special.len()).filter(is_open).collect();
        self.read_only(open.iter().map(|&slot| casting.predictors[slot]), casting);
        let mut whole =
            self.run_all(Work::Survey { special: open.iter().map(|&slot| special[slot]).collect(), is_glance: false })?;
        self.read_only(casting.predictors.iter().copied(), casting);
        open.into_iter().zip(whole.tallies.drain(..)).for_each(|(slot, tally)| glance.tallies[slot] = tally);
        if whole.census.labels().any(|label| label.to_string() == "+") {
            return Err(Error::Data(
                "a target of + and - needs all the rows in one place, as - may mean missing; rewrite it".to_owned(),
            ));
        }
        Ok(Reply { tallies: glance.tallies, percents: glance.percents, ..whole })
    }
}

/// If the target is yes and no, how it first spells them.
fn answers(census: &Census) -> Option<Classes> {
    let answer = |label: &Label| yes_or_no(&label.to_string());
    let spelling = |wanted: bool, usual: &str| {
        census.labels().find(|label| answer(label) == Some(wanted)).cloned().unwrap_or(usual.into())
    };
    let texts = census.labels().map(ToString::to_string).collect();
    crate::levels::are_answers(&texts)
        .then(|| Classes { negative: spelling(false, "no"), positive: spelling(true, "yes") })
}

impl Blocks for Stream<'_> {
    fn ask(&self, question: &Question) -> Result<Answer> {
        let work = || Work::Ask { question: question.clone(), means: self.spread.get().cloned() };
        if question.is_for_one_block() {
            return Ok(self.run_first(work())?.answer);
        }
        let Reply { spread, answer, .. } = self.run_all(work())?;
        // The first pass finds the means, and stands unless there were gaps to fill with them.
        let has_gaps = gaps::holed(&self.recipe.variables, &spread).next().is_some();
        if self.spread.set(spread).is_ok() && has_gaps { self.ask(question) } else { Ok(answer) }
    }
}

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

fn inspect(inspector: &Inspector, tallies: &[Kept]) -> Result<(Vec<crate::fitting::Variable>, Vec<String>)> {
    let (mut variables, notes) = inspector.inspect(|slot, column| judge(&tallies[slot].tally(), column));
    for variable in &mut variables {
        if tallies[variable.slot].is_full && matches!(variable.kind, Some(Kind::Category { .. })) {
            let name = inspector.source.name_of(variable.slot);
            return Err(Error::Data(format!(
                "'{name}' has too many levels for rows that are not in one place; leave it out with drop"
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
    let mut heading: Heading = pieces.run(&Task(None), 0..1)?.heading;
    let (casting, missing, threads) = (roles.cast(&heading)?, roles.missing.unwrap_or(Missing::Fill), options.threads);
    let (header, na, family) = (heading.header().to_vec(), roles.codes(), options.family);
    let (request, by_row, answers, variables) = Default::default();
    let recipe = Recipe { header, request, by_row, na, family, answers, missing, variables, threads };
    let mut stream = Stream { pieces, recipe, spread: OnceLock::new() };
    stream.read_only(casting.predictors.iter().copied(), &casting);
    let source = &Source { reader: &mut heading, request: stream.recipe.request.clone(), na: roles.codes() };
    let inspector =
        Inspector { source, roles, categorical: &casting.categorical, count: casting.predictors.len(), dates };
    let special: Vec<bool> = (0..inspector.count).map(|slot| is_special(inspector.column(slot))).collect();

    let mut survey = stream.survey(&casting, &special)?;
    if missing == Missing::Drop {
        stream.recipe.variables = inspect(&inspector, &survey.tallies)?.0;
        survey = Reply { percents: survey.percents, ..stream.run_all(Work::Survey { special, is_glance: false })? };
        survey.tallies.resize(inspector.count, Kept::default());
    }
    let (mut variables, found) = inspect(&inspector, &survey.tallies)?;
    let mut notes = [survey.notes, stream.recipe.by_row.left_out_notes(source, &survey.left_out)].concat();
    notes.extend(
        left_out_note(survey.left_out.last().copied().unwrap_or(0), "a missing predictor").into_iter().chain(found),
    );
    notes.extend(inspector.settle(&mut variables)?);
    let mut blank = Table::of(Batch::new(&source.request));
    let slots = lay_out(source, &mut blank, &variables)?;
    let outline =
        Outline { names: blank.names, encodings: blank.encodings, source: stream.recipe.by_row.names(source) };
    stream.recipe.variables = variables;

    let mut model = riata::blocks::fit(&stream, &survey.census, outline, options, observer)?;
    let spread = stream.spread.take().unwrap_or_default();
    notes.extend(gaps::note(source, &stream.recipe.variables, &spread));
    Findings { notes, slots, spread, origin: inspector.origin(survey.percents) }.annotate(&mut model);
    Ok(model)
}
