//! Settles what becomes of the predictors: their kinds, then the checks, then the repairs that those call for.

use std::collections::{HashMap, HashSet};

use riata::{Error, Note, Result};

use super::inspection::Inspection;
use super::{Evidence, Passes, Recipe, Setup, Variable, rows, variables};
use crate::checks::{self, Action, Finding, Repair};
use crate::reader::Source;
use crate::roles::Missing;
use crate::row_slots::left_out_note;

/// Makes the repairs. A finding that changes no variable loses its note.
fn apply(setup: &Setup, source: &Source, variables: &mut Vec<Variable>, findings: &mut [Finding]) {
    let columns = &source.request.columns;
    let mut left_out = HashSet::new();
    let places: HashMap<usize, usize> = match findings {
        [] => return,
        _ => variables.iter().map(|variable| columns[variable.slot]).zip(0..).collect(),
    };
    for finding in findings {
        let column = columns[finding.slot];
        let user = setup.column(source.reader, column);
        let is_wanted = user.is_listed || user.is_categorical || setup.is_unpenalized(column);
        let Some(variable) = places.get(&column).map(|&place| &mut variables[place]) else {
            finding.wording = None;
            continue;
        };
        match &finding.action {
            Action::Repair(Repair::Codes(codes)) => codes.iter().for_each(|code| variable.codes.add(code)),
            Action::Repair(Repair::Slips(slips)) => slips.iter().for_each(|slip| variable.slips.add(slip)),
            Action::Repair(Repair::Limits) => variable.reads_limits = true,
            Action::Repair(Repair::Subject) if is_wanted => finding.wording = None,
            Action::Repair(Repair::Subject | Repair::LeaveOut) => _ = left_out.insert(variable.slot),
            _ => {}
        }
    }
    variables.retain(|variable| !left_out.contains(&variable.slot));
}

/// The notes on the predictors.
pub(super) struct ColumnNotes {
    /// On the rows that are left out for lacking one.
    pub rows: Vec<Note>,
    pub kinds: Vec<Note>,
}

/// Writes the variables and the subjects' slot into the recipe.
pub(super) fn settle(
    setup: &Setup,
    source: &Source,
    passes: &dyn Passes,
    recipe: &mut Recipe,
    survey: &Evidence,
) -> Result<ColumnNotes> {
    let mut of_kinds;
    (recipe.variables, of_kinds) = variables::infer(setup, source, recipe.predictors, survey)?;
    let repaired = |findings: &[Finding]| {
        let mut variables = recipe.variables.clone();
        apply(setup, source, &mut variables, &mut findings.to_vec());
        variables
    };
    let mut findings = Inspection { setup, source, recipe, survey }.findings(passes, repaired)?;
    for finding in &findings {
        if let Action::Stop(message) = &finding.action {
            return Err(Error::Data(format!("{}: {message}", source.reader.name())));
        }
    }
    apply(setup, source, &mut recipe.variables, &mut findings);
    let subject = findings.iter().find(|finding| finding.action == Action::Repair(Repair::Subject));
    recipe.by_row.subject = recipe.by_row.subject.or(subject.map(|finding| finding.slot));
    let mut notes = checks::notes(&findings, |slot| source.name_of(slot), |place| passes.describe(place));

    // Gaps in the columns that are left out don't count, so the complete rows are known only now.
    let mut complete = None;
    let mut dropped = Vec::new();
    if recipe.missing == Some(Missing::Drop) && recipe.required.is_empty() {
        recipe.required.clone_from(&recipe.variables);
        let survey = complete.insert(rows::survey(setup, source, passes, recipe)?);
        dropped.extend(left_out_note(survey.left_out.last().copied().unwrap_or(0), "a missing predictor"));
        rows::require_rows(source, survey, &dropped)?;
        (recipe.variables, of_kinds) = variables::infer(setup, source, recipe.predictors, survey)?;
        apply(setup, source, &mut recipe.variables, &mut findings);
    }
    let survey = complete.as_ref().unwrap_or(survey);
    rows::check_percents(source, passes, recipe, survey)?;
    notes.extend(of_kinds);
    notes.extend(variables::indicate_gaps(source, recipe, survey));
    notes.extend(variables::settle_levels(setup, source, &mut recipe.variables)?);
    if recipe.variables.is_empty() && setup.packed.is_empty() {
        return Err(rows::lacks(source, "predictors", &notes));
    }
    Ok(ColumnNotes { rows: dropped, kinds: notes })
}
