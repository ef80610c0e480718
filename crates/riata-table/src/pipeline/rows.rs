//! Settles which rows are fitted, and how their target is read.

use std::collections::BTreeSet;

use riata::support::plural;
use riata::{Error, Family, Note, Result};

use super::{Evidence, Look, Passes, Recipe, Setup};
use crate::checks::{self, Action, Finding, Repair, codes, outcomes, slips};
use crate::inference::is_special;
use crate::outcome::{Contents, Outcome};
use crate::reader::Source;
use crate::row_values::MIXED_PERCENTS;

/// The evidence on every column. It takes a second pass if a column has text in only some blocks.
pub(super) fn survey(setup: &Setup, source: &Source, passes: &dyn Passes, recipe: &Recipe) -> Result<Evidence> {
    let special = |&slot: &usize| is_special(setup.column(source.reader, recipe.request.columns[slot]));
    let tallied: BTreeSet<usize> = (0..recipe.predictors).filter(special).collect();
    let evidence = passes.look(recipe, Look::Survey { tallied })?;
    if evidence.tallies.values().all(|tally| tally.rows == evidence.training_rows) {
        return Ok(evidence);
    }
    passes.look(recipe, Look::Survey { tallied: evidence.tallies.into_keys().collect() })
}

/// Ends the table at a late row that sums the target and most other columns.
fn cut_totals(passes: &dyn Passes, recipe: &mut Recipe, evidence: &Evidence) -> Result<Option<Note>> {
    for (place, below) in evidence.last_rows.summing() {
        if passes.look(recipe, Look::Totals(place))?.totals.are_mostly_sums() {
            recipe.end = Some(place);
            let rest = if below > 0 { format!(", and the {} below it", plural(below, "row")) } else { String::new() };
            let row = passes.describe(place);
            return Ok(Some(Note::info(format!("Left out a row that holds the sums of those above{rest}: {row}."))));
        }
    }
    Ok(None)
}

/// What the checks find in a target or in the column of events.
fn check_outcome(recipe: &Recipe, outcome: &Outcome, contents: &Contents) -> Vec<Finding> {
    let slot = outcome.slot;
    let is_event = recipe.by_row.event.as_ref().is_some_and(|event| event.slot == slot);
    let may_have_two = is_event || recipe.family.is_none_or(|family| family == Family::Binomial);
    let may_be_ticked = may_have_two && recipe.by_row.yes_or_no().is_some_and(|own| own.slot == slot);
    let mut findings = Vec::from_iter(may_be_ticked.then(|| outcomes::blanks(slot, contents)).flatten());
    if recipe.is_plink && may_be_ticked && !is_event {
        findings.extend(outcomes::plink_zero(slot, contents));
    }
    if !outcome.is_labelled {
        let mut tails = contents.numbers.clone();
        findings.extend(codes::among_numbers(slot, &mut tails));
        findings.extend(slips::in_target(slot, &tails));
        findings.extend(outcomes::limits(slot, contents));
    }
    findings
}

/// Settles how each outcome is read. Returns the findings, and whether other rows now have a value than before.
fn settle_outcomes(setup: &Setup, source: &Source, recipe: &mut Recipe, evidence: &Evidence) -> (Vec<Finding>, bool) {
    let mut by_row = recipe.by_row.clone();
    let mut findings = Vec::new();
    let mut has_changed = false;
    for ((outcome, before), contents) in by_row.outcomes_mut().zip(recipe.by_row.outcomes()).zip(&evidence.contents) {
        let declared = source.declared(outcome.slot);
        outcome.learn(contents, declared, None);
        let is_checked = !setup.is_as_is(recipe.request.columns[outcome.slot]);
        for finding in check_outcome(recipe, outcome, contents).into_iter().filter(|_| is_checked) {
            match &finding.action {
                Action::Repair(Repair::Codes(codes)) => codes.iter().for_each(|code| outcome.codes.add(code)),
                Action::Repair(Repair::Blank(word)) => outcome.blank = Some((*word).to_owned()),
                Action::Repair(Repair::Limits) => outcome.reads_limits = true,
                _ => {}
            }
            findings.push(finding);
        }
        outcome.learn(contents, declared, None);
        has_changed |= contents.cells().any(|cell| outcome.value(cell).is_some() != before.value(cell).is_some());
    }
    recipe.by_row = by_row;
    (findings, has_changed)
}

/// Each block is checked by itself when it is encoded, and this checks them against each other.
pub(super) fn check_percents(source: &Source, passes: &dyn Passes, recipe: &Recipe, evidence: &Evidence) -> Result<()> {
    let mut slots = recipe.variables.iter().map(|variable| variable.slot).chain(recipe.by_row.all());
    let mixed =
        slots.find_map(|slot| Some((slot, *evidence.percents.get(&slot).filter(|_| evidence.lacks_percents[slot])?)));
    mixed.map_or(Ok(()), |(slot, place)| {
        Err(Error::Data(format!("{}, column '{}': {MIXED_PERCENTS}", passes.describe(place), source.name_of(slot))))
    })
}

/// An error for a table that has nothing to fit. The notes say what became of the rest.
pub(super) fn lacks(source: &Source, what: &str, notes: &[Note]) -> Error {
    let notes = Vec::from_iter(notes.iter().map(Note::with_cells)).join(" ");
    Error::Data(format!("{} has no {what}. {notes}", source.reader.name()).trim_end().to_owned())
}

/// Refuses a table that has no row left, or none with a weight.
pub(super) fn require_rows(source: &Source, evidence: &Evidence, notes: &[Note]) -> Result<()> {
    match (evidence.rows, evidence.training_rows) {
        (0, _) => Err(lacks(source, "rows to fit", notes)),
        (_, 0) => Err(Error::Data("every weight is zero".to_owned())),
        _ => Ok(()),
    }
}

/// Returns the survey of the rows that are fitted, and the notes on the others.
pub(super) fn settle(
    setup: &Setup,
    source: &Source,
    passes: &dyn Passes,
    recipe: &mut Recipe,
) -> Result<(Evidence, Vec<Note>)> {
    let mut evidence = survey(setup, source, passes, recipe)?;
    let mut notes = setup.notes.clone();
    if let Some(note) = cut_totals(passes, recipe, &evidence)? {
        notes.push(note);
        evidence = survey(setup, source, passes, recipe)?;
    }
    let (findings, has_changed) = settle_outcomes(setup, source, recipe, &evidence);
    if has_changed {
        evidence = survey(setup, source, passes, recipe)?;
    }
    notes.extend(checks::notes(&findings, |slot| source.name_of(slot), |place| passes.describe(place)));
    notes.extend(recipe.by_row.left_out_notes(source, &evidence.left_out));
    require_rows(source, &evidence, &notes).map(|()| (evidence, notes))
}
