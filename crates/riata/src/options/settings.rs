//! Options with their defaults filled in, checked once and trusted from then on.

use super::checks::{MOST, first_given, refuse};
use super::{Method, Options};
use crate::error::require;
use crate::path::Grid;
use crate::path::budget::Budget;
use crate::penalty::{FoldedConcave, Strength};
use crate::select::Selection;
use crate::solver::{GridPoint, Trainer, USUAL_RATE};
use crate::{Ballot, Convention, Measure, Penalty, Result, Rule};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    /// For the model and for messages. What it does is in `trainer` and `selection`.
    pub method: Method,
    pub selection: Selection,
    /// Whether the user chose the family.
    pub has_family: bool,
    pub l1_ratios: Vec<f64>,
    /// Falling and distinct.
    lambdas: Option<Vec<f64>>,
    weights: Option<Strength>,
    lambda_count: Option<usize>,
    lambda_end: Option<f64>,
    pub convention: Convention,
    pub penalty: Penalty,
    concave: Option<FoldedConcave>,
    pub fdr: Option<f64>,
    pub relaxes: bool,
    pub budget: Option<Budget>,
    pub most_variables: usize,
    pub folds: usize,
    pub repeats: usize,
    pub time_ordered: bool,
    pub rule: Rule,
    pub measure: Measure,
    pub ballot: Ballot,
    pub quorum: f64,
    pub trainer: Option<Trainer>,
    pub standardize: bool,
    pub intercept: bool,
    pub test_size: Option<f64>,
    pub keep_folds: bool,
    /// Whether the models are scored and then dropped, as in an assessment.
    pub is_only_scored: bool,
    pub seeks_copies: bool,
    pub seed: u64,
    pub threads: Option<usize>,
    pub tol: f64,
    /// The share of `tol` to work towards. A budget is spent precisely only by very exact solutions.
    pub aim: f64,
}

/// A penalty but for its strength: the shape of its l1 part, and that part's share beside ridge.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mix {
    pub penalty: Penalty,
    pub concave: Option<FoldedConcave>,
    pub l1_ratio: f64,
}

impl Mix {
    pub fn concavity(self) -> Option<f64> {
        self.concave.map(|concave| concave.concavity)
    }
}

/// With curves or pairs, the grid has this many steps for each factor of 10. Each is costly, and the error changes
/// little within one.
const COARSE_STEPS: usize = 5;

/// Under the penalty `auto`, the lasso covers what a gentler MCP would, so MCP bends sooner than by default.
const AUTO_CONCAVITY: f64 = 2.0;

/// There MCP has this many steps for each factor of 10, and ridge, whose curve is smooth, has `COARSE_STEPS`.
const AUTO_MCP_STEPS: usize = 12;

fn falling(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(|a, b| b.total_cmp(a));
    values.dedup();
    values
}

impl Settings {
    pub fn new(options: &Options) -> Result<Self> {
        options.check_ranges()?;
        let weights = first_given!(options, l1, l2)
            .map(|_| Strength { l1: options.l1.unwrap_or(0.0), l2: options.l2.unwrap_or(0.0) });
        if weights.is_some() {
            refuse(
                first_given!(options, lambdas, l1_ratio, lambda_count, lambda_end),
                "beside l1 or l2, which take its place",
            )?;
        }
        let lambdas = options.lambdas.as_ref().map(|list| falling(&list.0));
        if lambdas.is_some() {
            refuse(first_given!(options, lambda_count, lambda_end), "when the values of lambda are given")?;
        }
        let method = options.method.unwrap_or(Method::Statistical);
        let time_ordered = options.time_ordered.unwrap_or(false);
        refuse(options.unused_by(method).first().copied(), &format!("for the method {method}"))?;
        let trains_gamma = method != Method::RestrictedNeural;
        let trainer = Trainer {
            trains_gamma,
            learning_rate: options.learning_rate.unwrap_or(USUAL_RATE),
            epochs: options.epochs.unwrap_or(if trains_gamma { 2000 } else { 300 }),
        };
        let budget = options.checked_budget()?;
        let settings = Self {
            method,
            selection: method.selection(),
            has_family: options.family.is_some(),
            penalty: options.penalty.unwrap_or(Penalty::Lasso),
            concave: options.concave()?,
            fdr: options.fdr,
            relaxes: options.relax.unwrap_or(false),
            budget,
            most_variables: options.max_features.unwrap_or(usize::MAX),
            ballot: options.ballot.unwrap_or(Ballot::Refit),
            quorum: options.quorum.unwrap_or(0.5),
            trainer: method.is_neural().then_some(trainer),
            l1_ratios: options.l1_ratio.clone().map_or(vec![1.0], |list| list.0),
            lambdas,
            weights,
            lambda_count: options.lambda_count,
            lambda_end: options.lambda_end,
            convention: options.convention.unwrap_or(if weights.is_some() {
                Convention::Mean
            } else {
                Convention::Glmnet
            }),
            folds: options.folds.unwrap_or(if method.votes() || options.expanding().is_some() { 5 } else { 10 }),
            repeats: options.repeats.unwrap_or(if method == Method::Voting && !time_ordered { 10 } else { 1 }),
            time_ordered,
            rule: options.rule.unwrap_or(Rule::Min),
            measure: options.measure.unwrap_or(Measure::Deviance),
            standardize: options.standardize.unwrap_or(true),
            intercept: options.intercept.unwrap_or(true),
            test_size: options.test_size,
            keep_folds: options.keep_folds.unwrap_or(false),
            is_only_scored: false,
            seeks_copies: !options.is_all_as_is(),
            seed: options.seed.unwrap_or(0),
            threads: options.threads,
            tol: options.tol.unwrap_or(1e-6),
            aim: if budget.is_some() && options.tol.is_none() { 1e-4 } else { 1.0 },
        };
        require!(settings.folds * settings.repeats <= MOST, Options, "folds times repeats may be at most {MOST}");
        require!(
            settings.repeats == 1 || !settings.time_ordered,
            Options,
            "repeats has no meaning with time_ordered, whose folds are not random"
        );
        options.check_findings(&settings)?;
        let chooses = settings.selection != Selection::Curve;
        let single = settings.weights.is_some() || settings.lambdas.as_ref().is_some_and(|lambdas| lambdas.len() == 1);
        require!(
            !(chooses && single),
            Options,
            "a single penalty has no meaning for the method {method}, which chooses from a path"
        );
        require!(
            !(method.votes() && settings.l1_ratios.contains(&0.0)),
            Options,
            "ridge keeps every variable, so it cannot vote; use an l1_ratio above 0"
        );
        if settings.l1_ratios.contains(&0.0) || settings.weights.is_some_and(|weights| weights.l1 == 0.0) {
            let asked = [
                ("penalty", options.penalty.is_some_and(|penalty| penalty != Penalty::Lasso)),
                ("relax", settings.relaxes),
                ("max_features", options.max_features.is_some()),
                ("fdr", options.fdr.is_some()),
                ("stability", options.stability == Some(true)),
            ];
            refuse(
                asked.into_iter().find_map(|(name, is_asked)| is_asked.then_some(name)),
                "for ridge, which keeps every variable",
            )?;
        }
        refuse(first_given!(options, max_features).filter(|_| single), "with a single penalty")?;
        if let Some(option) = options.expanding() {
            let conflicts = [
                (!settings.standardize, "without standardising, as curves and pairs have no units of their own"),
                (!settings.intercept, "without an intercept, as curves and pairs are centred"),
                (budget.is_some(), "under a budget, which bounds the slopes of straight lines"),
                (
                    method.votes() && options.max_features.is_some(),
                    "for a vote with max_features, as its ballots name terms",
                ),
            ];
            conflicts.into_iter().try_for_each(|(applies, reason)| refuse(applies.then_some(option), reason))?;
        }
        Ok(settings)
    }

    /// Replaces all that would choose the penalty by this mix and these values.
    pub fn fix(&mut self, Mix { penalty, concave, l1_ratio }: Mix, lambdas: &[f64]) -> Result<()> {
        Options::new().lambdas(lambdas.to_vec()).check_ranges()?;
        self.penalty = penalty;
        self.concave = concave;
        self.l1_ratios = vec![l1_ratio];
        self.lambdas = Some(falling(lambdas));
        self.weights = None;
        self.budget = None;
        self.most_variables = usize::MAX;
        Ok(())
    }

    /// Whether there is a single penalty, and so nothing to choose.
    pub fn is_fixed(&self) -> bool {
        let is_single = self.l1_ratios.len() == 1 && self.lambdas.as_ref().is_some_and(|lambdas| lambdas.len() == 1);
        !self.relaxes && (is_single || self.weights.is_some() || self.budget.is_some())
    }

    /// The penalties whose paths are compared on the folds.
    pub fn mixes(&self) -> Vec<Mix> {
        if self.penalty != Penalty::Auto {
            let mix = |&l1_ratio: &f64| Mix { penalty: self.penalty, concave: self.concave, l1_ratio };
            return self.l1_ratios.iter().map(mix).collect();
        }
        let lasso = Mix { penalty: Penalty::Lasso, concave: None, l1_ratio: 1.0 };
        let concave = Penalty::Mcp.concave_shape().map(|shape| FoldedConcave { shape, concavity: AUTO_CONCAVITY });
        vec![lasso, Mix { penalty: Penalty::Mcp, concave, ..lasso }, Mix { l1_ratio: 0.0, ..lasso }]
    }

    /// Whether the model is the penalised fit at the lowest point of the whole curve, so that the folds' errors there are its own.
    pub fn is_at_minimum(&self) -> bool {
        let is_on_curve = self.selection == Selection::Curve && self.fdr.is_none() && !self.relaxes;
        is_on_curve && self.rule == Rule::Min && self.most_variables == usize::MAX
    }

    pub fn has_given_grid(&self) -> bool {
        self.lambdas.is_some()
    }

    /// Whether the grid ends where the folds' scores say, and not where the user does.
    pub fn has_free_end(&self) -> bool {
        self.lambdas.is_none() && self.lambda_count.is_none() && self.lambda_end.is_none()
    }

    /// The grid for one mix, and that mix. `tall` says whether rows outnumber columns, and `is_expanded` whether there
    /// are curves or pairs.
    pub fn grid(&self, Mix { concave, l1_ratio, .. }: Mix, tall: bool, is_expanded: bool) -> (Grid, f64) {
        let convention = self.convention;
        if let Some(strength) = self.weights {
            let lambda = strength.l1 + strength.l2;
            return (
                Grid::Given(vec![GridPoint { lambda, strength, convention }]),
                if lambda > 0.0 { strength.l1 / lambda } else { 1.0 },
            );
        }
        let decades = if tall { 4 } else { 2 };
        let coarse_steps = match self.penalty {
            _ if is_expanded => Some(COARSE_STEPS),
            Penalty::Auto if l1_ratio == 0.0 => Some(COARSE_STEPS),
            Penalty::Auto => concave.map(|_| AUTO_MCP_STEPS),
            _ => None,
        };
        let grid = match &self.lambdas {
            Some(lambdas) => {
                Grid::Given(lambdas.iter().map(|&lambda| GridPoint::new(lambda, l1_ratio, convention)).collect())
            }
            None => Grid::Automatic {
                l1_ratio,
                convention,
                count: self.lambda_count.unwrap_or(coarse_steps.map_or(100, |steps| 1 + steps * decades)),
                end: self.lambda_end.unwrap_or(if tall { 1e-4 } else { 1e-2 }),
                is_coarse: coarse_steps.is_some(),
                adaptive: self.has_free_end(),
            },
        };
        (grid, l1_ratio)
    }
}
