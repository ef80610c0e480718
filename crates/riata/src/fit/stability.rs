//! How often the whole fit keeps each variable on half of the rows (Meinshausen and Bühlmann 2010).

use indexmap::IndexMap;

use super::fit_rows;
use crate::error::require;
use crate::folds::{Purpose, Splitter};
use crate::prepare::PreparedFit;
use crate::runtime::Workers;
use crate::{Data, Error, Model, Options, Result};

/// The rows are cut in two this many times, and both halves are fitted (Shah and Samworth 2013).
pub(super) const HALVINGS: usize = 50;

/// For each of the model's variables that is not forced in, the share of the refits that keep it.
pub(super) fn shares(data: &Data, options: &Options, model: &Model, workers: Workers) -> Result<IndexMap<String, f64>> {
    let mut prepared = PreparedFit::new(data, options)?;
    prepared.settings.is_only_scored = true;
    let splitter = Splitter { time_ordered: false, ..prepared.splitter() };
    let plan = splitter.folds(&prepared.rows, 2, HALVINGS, Purpose::Stability)?;
    let effects = Vec::from_iter(model.effects().into_iter().filter(|effect| !effect.first.is_unpenalized));
    let count = plan.folds.len() - 1;
    let mut kept = vec![0.0; effects.len()];
    let mut failures = Vec::new();
    for half in 0..count {
        match fit_rows(&prepared, &plan.training_rows(half + 1), workers.part(half, count)) {
            Ok(refit) => {
                let used = std::collections::HashSet::<&str>::from_iter(refit.selected_names());
                kept.iter_mut().zip(&effects).for_each(|(kept, own)| *kept += f64::from(used.contains(own.term.name)));
            }
            // A half may lack a rare class, or be separated by an unpenalised variable.
            Err(Error::Data(reason) | Error::Unbounded(reason)) => failures.push(reason),
            Err(other) => return Err(other),
        }
        require!(
            2 * failures.len() <= count,
            Data,
            "stability fits half of the rows at a time, and there {}",
            failures[0]
        );
    }
    let fitted = (count - failures.len()) as f64;
    Ok(effects.iter().zip(kept).map(|(effect, kept)| (effect.term.name.to_owned(), kept / fitted)).collect())
}
