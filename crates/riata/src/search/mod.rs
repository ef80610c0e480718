//! The search for curves and pairs, which gives the basis expansion that a fit is then offered.
//!
//! It goes in rounds. Each fits the lasso to the terms that have been found so far, drops those that it has no use for,
//! and tests others against its residuals: first curves, then pairs too. Every fold makes these tests on its own
//! training rows, and is offered only what it found itself. So the search does not flatter the folds that choose lambda.

mod basis;
mod evidence;
mod offer;
mod pilot;
mod shortlist;
mod subsample;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use evidence::{Residuals, Tests};
pub(crate) use offer::Offer;
pub(crate) use subsample::{Sampler, Subsample};
use variables::{Key, Variables};

use crate::Result;
use crate::folds::FULL_FIT;
use crate::runtime::{Workers, bytes_of};

const ROUNDS: usize = 3;

/// A fold takes nothing until some term passes the first of these false discovery rates, so that straight data gets
/// straight lines. From then on it is lenient, as the lasso still decides what enters.
const FIRST_RATE: f64 = 0.05;
const RATE: f64 = 0.25;

/// The most curves, and the most pairs, that a fold takes from one round.
const MOST_CURVES: usize = 100;
const MOST_PAIRS: usize = 25;

/// Later rounds test only this many curves again, the strongest so far.
const RETESTED_CURVES: usize = 200;

/// A variable that may be in a curve or a pair.
#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub columns: Range<usize>,
    pub is_one_hot: bool,
    /// Whether it says where the variable before it is missing.
    pub is_indicator: bool,
    pub may_bend: bool,
    /// Its penalty factor, or 1 if it is unpenalised.
    pub factor: f64,
}

/// What the options let the search consider.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub candidates: Vec<Candidate>,
    /// Positions among the candidates, the lower first.
    pub listed_pairs: Vec<[usize; 2]>,
    pub seeks_pairs: bool,
    /// Whether the curves that say nothing of the target are offered too.
    pub offers_every_curve: bool,
    /// The names of the variables that are no candidates because of their bounds or their groups.
    pub kept_straight: Vec<String>,
}

/// By term, the folds that have found it.
type Found = BTreeMap<Key, BTreeSet<usize>>;

fn add_significant(found: &mut Found, tests: &Tests, folds: usize, most: usize) {
    for fold in 0..folds {
        let has_any = found.values().any(|folds| folds.contains(&fold));
        if !has_any && tests.significant(fold, FIRST_RATE, most).next().is_none() {
            continue;
        }
        for key in tests.significant(fold, RATE, most) {
            found.entry(key.clone()).or_default().insert(fold);
        }
    }
}

pub(crate) fn search(scope: &Scope, subsample: &Subsample, workers: Workers) -> Result<Offer> {
    let problem = &subsample.problem;
    let folds = subsample.plan.folds.len();
    let rows = subsample.rows.len();
    let for_variables = variables::bytes(scope, rows);
    let for_residuals = bytes_of([8, folds, problem.outputs(), rows]);
    let _reservation = problem.memory.reserve(for_variables + for_residuals, || offer::need(problem))?;

    let straight = pilot::fit(subsample, &Offer::default(), workers)?;
    let variables = Variables::new(scope, subsample, &straight.selected, workers)?;
    let mut residuals = Residuals::new(subsample, straight.slopes);
    let mut found = Found::from_iter(variables.listed_pairs.iter().map(|key| (key.clone(), (0..folds).collect())));
    let mut curves = variables.curves();
    let curve_count = curves.len();
    let mut pairs = Vec::new();
    let mut fitted = Vec::new();
    for round in 0..ROUNDS {
        let mut of_full_fit = found.clone();
        of_full_fit.retain(|_, folds| folds.contains(&FULL_FIT));
        let has_changed = !of_full_fit.keys().eq(&fitted);
        if has_changed {
            let pilot = pilot::fit(subsample, &Offer::new(&variables, &of_full_fit), workers)?;
            fitted.clear();
            for (key, is_used) in of_full_fit.into_keys().zip(pilot.uses_term) {
                if is_used || variables.listed_pairs.contains(&key) {
                    fitted.push(key);
                } else {
                    found.remove(&key);
                }
            }
            residuals = Residuals::new(subsample, pilot.slopes);
        }
        if has_changed || round == 0 {
            let tests = Tests::new(&curves, curve_count, &variables, &residuals, workers)?;
            add_significant(&mut found, &tests, folds, MOST_CURVES);
            curves = tests.strongest(RETESTED_CURVES);
        }
        // A curve that is not fitted yet would show as pairs of its variable.
        if scope.seeks_pairs && (round == 1 || (has_changed && round > 1)) {
            if pairs.is_empty() || shortlist::is_cheap(variables.len(), rows) {
                pairs = shortlist::pairs(&variables, &residuals, workers)?;
                pairs.retain(|key| !variables.is_with_own_gaps(key));
            }
            let pair_count = variables.len() * variables.len().saturating_sub(1) / 2;
            let tests = Tests::new(&pairs, pair_count, &variables, &residuals, workers)?;
            add_significant(&mut found, &tests, folds, MOST_PAIRS);
        }
    }
    if scope.offers_every_curve {
        found.extend(variables.curves().into_iter().map(|key| (key, (0..folds).collect())));
    }
    Ok(Offer::new(&variables, &found))
}
