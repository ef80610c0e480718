//! Nested cross-validation: an honest estimate of performance without a test set.

use crate::error::require;
use crate::fit::fit_rows;
use crate::folds::Purpose;
use crate::prepare::PreparedFit;
use crate::runtime::Observer;
use crate::{Data, Options, Performance, Result};

const OUTER_FOLDS: usize = 5;

/// Repeats the whole fit, the choice of lambda included, inside five outer folds.
///
/// Each row is then scored by a model that never saw it. The cross-validated curve's own minimum
/// is no substitute: it was picked for being the lowest.
pub fn assess(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Performance> {
    let prepared = PreparedFit::new(data, options)?;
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
    let sets = prepared.run(1, observer, |workers| {
        let score = |fold: usize| {
            let model = fit_rows(&prepared, &plan.training_rows(fold + 1), workers.part(fold, count))?;
            model.held_out(data, &prepared.encoded_target, &plan.held_rows(fold + 1))
        };
        (0..count).map(score).collect::<Result<Vec<_>>>()
    })?;
    Ok(prepared.performance(&sets))
}
