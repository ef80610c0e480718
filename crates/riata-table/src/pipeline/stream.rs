//! A table that is never held whole: a file that is read again for each pass, or pieces on a cluster.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::OnceLock;

use riata::streaming::{Answer, BlockRequest, Blocks, Outline, TargetCounts};
use riata::{Error, Model, Note, Observer, Options, Result};

use super::task::{Order, Reply, Task, Work};
use super::variables::origin;
use super::{Evidence, Look, Passes, Recipe, Record, Setup, columns, gaps, layout, rows};
use crate::batch::Batch;
use crate::evidence::{Place, Spread};
use crate::reader::Source;
use crate::roles::Roles;
use crate::spelling::DateOrder;
use crate::table::Table;

/// The most different cells that are kept of one column, and so the most levels.
pub(super) const MOST_VALUES: usize = 20_000;

/// A table in consecutive pieces, wherever they are.
pub trait Pieces: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// Has these pieces [serve](Task::serve) the task, and merges their replies in order.
    fn run(&self, task: &Task, pieces: Range<usize>) -> Result<Reply>;
}

fn run_all(pieces: &dyn Pieces, recipe: Recipe, work: Work) -> Result<Reply> {
    pieces.run(&Task(Order::Read(Box::new(recipe), work)), 0..pieces.count())
}

/// The reply of the first piece that has any rows.
fn run_first(pieces: &dyn Pieces, recipe: Recipe, work: Work) -> Result<Reply> {
    let task = Task(Order::Read(Box::new(recipe), work));
    let mut replies = (0..pieces.count()).map(|piece| pieces.run(&task, piece..piece + 1));
    let is_empty = |reply: &Reply| reply.evidence.rows + reply.answer.rows() == 0;
    replies.find(|reply| !reply.as_ref().is_ok_and(is_empty)).unwrap_or_else(|| Ok(Reply::default()))
}

/// The recipe with only these slots to read, besides those that say which rows count.
fn reading_only(recipe: &Recipe, slots: impl Iterator<Item = usize>) -> Recipe {
    let required = recipe.required.iter().map(|variable| variable.slot);
    Recipe { request: recipe.request.only(slots.chain(required).chain(recipe.by_row.all())), ..recipe.clone() }
}

/// The passes that settle the recipe, and what the last of them found besides evidence.
struct Surveyed<'a> {
    pieces: &'a dyn Pieces,
    target_counts: RefCell<TargetCounts>,
    notes: RefCell<Vec<Note>>,
}

impl Passes for Surveyed<'_> {
    fn look(&self, recipe: &Recipe, look: Look) -> Result<Evidence> {
        // The inspection is the last pass, unless incomplete rows are then left out.
        let counts_target = matches!(look, Look::Inspection { .. }) || !recipe.required.is_empty();
        let recipe = look.slots().map_or_else(|| recipe.clone(), |slots| reading_only(recipe, slots.into_iter()));
        let reply = run_all(self.pieces, recipe, Work::Look { look, counts_target })?;
        let with_cells = |(mut note, cells): (Note, _)| {
            note.cells = cells;
            note
        };
        self.notes.replace(reply.notes.into_iter().map(with_cells).collect());
        self.target_counts.replace(reply.target_counts);
        Ok(reply.evidence)
    }

    fn describe(&self, (piece, position): Place) -> String {
        let reply = self.pieces.run(&Task(Order::Describe(position)), piece..piece + 1);
        reply.map_or_else(|_| format!("row {position}"), |reply| reply.description)
    }
}

/// The passes of the fit itself.
struct Encoded<'a> {
    pieces: &'a dyn Pieces,
    recipe: Recipe,
    /// From the first pass over all the rows.
    spread: OnceLock<Spread>,
}

impl Blocks for Encoded<'_> {
    fn ask(&self, block_request: &BlockRequest) -> Result<Answer> {
        let work = Work::Ask { block_request: Box::new(block_request.clone()), means: self.spread.get().cloned() };
        if block_request.is_for_one_block() {
            return Ok(run_first(self.pieces, self.recipe.clone(), work)?.answer);
        }
        let Reply { answer, spread, .. } = run_all(self.pieces, self.recipe.clone(), work)?;
        // The first pass finds the means, and stands unless there were gaps to fill with them.
        let is_spoilt = block_request.needs_values() && gaps::holed(&self.recipe.variables, &spread).next().is_some();
        if self.spread.set(spread).is_ok() && is_spoilt { self.ask(block_request) } else { Ok(answer) }
    }
}

/// Refuses the roles and the options that need all the rows in one place.
fn check(roles: &Roles, options: &Options) -> Result<()> {
    let needs = [("event, whose rows must be sorted by time,", &roles.event), ("fold_ids", &roles.fold_ids)];
    match needs.into_iter().find(|(_, column)| column.is_some()) {
        Some((role, _)) => Err(Error::TooLarge(format!("{role} needs all the rows in one place"))),
        None => options.check().and_then(|()| riata::streaming::check_options(options)),
    }
}

/// Refuses too many columns from the first block alone, before a whole pass is spent.
fn check_width(pieces: &dyn Pieces, recipe: &Recipe, options: &Options) -> Result<()> {
    let glance = run_first(pieces, recipe.clone(), Work::Glance)?.evidence;
    let is_number = |slot: &usize| {
        !glance.tallies.contains_key(slot) && glance.spread.highs.get(*slot) > glance.spread.lows.get(*slot)
    };
    riata::streaming::check_width(options, (0..recipe.predictors).filter(is_number).count(), 1)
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
    let mut heading = pieces.run(&Task(Order::Heading), 0..1)?.heading;
    let (setup, mut recipe) = Setup::new(&heading, roles, dates, options)?;
    recipe.most_values = MOST_VALUES;
    let source = &Source { reader: &mut heading, request: recipe.request.clone(), na: recipe.na.clone() };
    check_width(pieces, &recipe, options)?;

    let passes = Surveyed { pieces, target_counts: RefCell::default(), notes: RefCell::default() };
    let (survey, of_rows) = rows::settle(&setup, source, &passes, &mut recipe)?;
    let of_columns = columns::settle(&setup, source, &passes, &mut recipe, &survey)?;
    let mut notes = [passes.notes.take(), of_rows, of_columns.rows, of_columns.kinds].concat();

    let mut blank = Table::of(Batch::new(&source.request));
    layout::lay_out(source, &mut blank, &recipe.variables)?;
    // The engine counts the subjects only if they are what it keeps together.
    let column = |slot: Option<usize>| slot.map(|slot| recipe.request.columns[slot]);
    if column(recipe.by_row.fold_by) == column(recipe.by_row.subject) {
        recipe.by_row.fold_by = None;
    }
    let outline = Outline {
        names: blank.names.clone(),
        encodings: blank.encodings.clone(),
        left_out: setup.left_out(&recipe),
        source: recipe.names(source),
        has_fold_by: recipe.by_row.fold_by.is_some(),
    };
    let recipe = reading_only(&recipe, recipe.variables.iter().map(|variable| variable.slot));
    let blocks = Encoded { pieces, recipe, spread: OnceLock::new() };
    let mut model = riata::streaming::fit(&blocks, &passes.target_counts.take(), outline, options, observer)?;
    let spread = blocks.spread.into_inner().unwrap_or_default();
    notes.extend(gaps::note(source, &blocks.recipe.variables, &spread));
    Record { notes, spread, origin: origin(&setup, source, &blocks.recipe, &survey) }.annotate(&blank, &mut model);
    Ok(model)
}
