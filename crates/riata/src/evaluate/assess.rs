//! Nested cross-validation: an honest estimate of performance without a test set.

use crate::error::require;
use crate::fit::paths::with_adaptive_weights;
use crate::fit::{complete, fit_cv_problem, fit_plan, fit_rows};
use crate::folds::Purpose;
use crate::objective::CellGrams;
use crate::prepare::PreparedFit;
use crate::runtime::Observer;
use crate::select::Selection;
use crate::{Data, Options, Performance, Result};

const OUTER_FOLDS: usize = 5;

/// Whether each outer fold's fit may be tuned on the four other outer folds. That takes under half the time of ten new
/// folds. Folds that the user asked for, and a vote's, are part of the method, and are drawn as in the fit itself.
fn lets_outer_folds_tune(data: &Data, options: &Options, prepared: &PreparedFit) -> bool {
    let settings = &prepared.settings;
    let has_own_folds = options.folds.is_some() || options.repeats.is_some() || data.fold_ids.is_some();
    settings.selection == Selection::Curve && !settings.is_fixed() && !settings.time_ordered && !has_own_folds
}

/// Repeats the whole fit, the choice of lambda included, inside five outer folds.
///
/// Each row is then scored by a model that never saw it. The cross-validated curve's own minimum
/// is no substitute: it was picked for being the lowest.
pub fn assess(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Performance> {
    let mut prepared = PreparedFit::new(data, options)?;
    prepared.settings.is_only_scored = true;
    require!(data.splits.is_none(), Options, "assess draws its own splits, so it cannot take given ones");
    data.design.require_usable(data.names.as_deref())?;
    // Given folds may keep related rows together, so the outer folds are made of whole ones.
    let many_ids = data.fold_ids.as_deref().filter(|ids| ids.iter().any(|&id| id >= 2));
    let mut splitter = prepared.splitter();
    if data.fold_by.is_none() {
        splitter.together = many_ids.or(splitter.together);
    }
    let plan = splitter.folds(&prepared.rows, OUTER_FOLDS, 1, Purpose::Assessment)?;
    prepared.require_solvable(&plan)?;
    let count = plan.folds.len() - 1;
    let is_nested = count == OUTER_FOLDS && lets_outer_folds_tune(data, options, &prepared);
    let sets = prepared.run(1, observer, |workers| {
        // Curves and pairs differ from one outer fold to the next, so their Gram matrices cannot be shared.
        let cell_grams = if is_nested && prepared.scope.is_none() {
            CellGrams::if_used(&prepared.problem, &plan, prepared.settings.measure, workers)?
        } else {
            None
        };
        let score = |fold: usize| {
            let workers = workers.part(fold, count);
            let rows = plan.training_rows(fold + 1);
            let inner = plan.without_cell(fold as u32);
            let model = match &cell_grams {
                _ if !is_nested || prepared.require_solvable(&inner).is_err() => fit_rows(&prepared, &rows, workers)?,
                Some(cell_grams) => {
                    let cv_problem = cell_grams.without_cell(fold, &inner, workers)?;
                    let cv_problem = with_adaptive_weights(&prepared, cv_problem, workers)?;
                    complete(&prepared, fit_cv_problem(&prepared, &cv_problem, workers)?, &rows)?
                }
                None => fit_plan(&prepared, &inner, &rows, workers)?,
            };
            prepared.held_out(&model, &plan.held_rows(fold + 1))
        };
        (0..count).map(score).collect::<Result<Vec<_>>>()
    })?;
    Ok(prepared.performance(&sets))
}
