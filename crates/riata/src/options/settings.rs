//! Options with their defaults filled in, checked once and trusted from then on.

use super::{Ballot, Method, Options, Penalty, Rule};
use crate::error::require;
use crate::path::{Grid, Level, Trainer, USUAL_RATE};
use crate::penalty::{Strength, Taper};
use crate::{Convention, Measure, Result};

/// The most folds, over all repeats, and the most values of lambda.
const MOST: usize = 100_000;

/// A bound on the standardised coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Budget {
    /// On the penalty, scaled so that the absolute values, or for ridge the squares, have a weight of 1.
    Bound(f64),
    /// On the sums of the absolute values and of the squares, weighted by these rates.
    Experts { rates: [f64; 2], bound: f64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub method: Method,
    pub l1_ratios: Vec<f64>,
    /// Falling and distinct.
    lambdas: Option<Vec<f64>>,
    weights: Option<Strength>,
    lambda_count: Option<usize>,
    lambda_end: Option<f64>,
    pub convention: Convention,
    pub penalty: Penalty,
    pub taper: Option<Taper>,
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
    pub seed: u64,
    pub threads: Option<usize>,
    pub tol: f64,
}

/// The name of the first of these options that was given.
macro_rules! first_given {
    ($options:expr, $($name:ident),+) => {
        [$((stringify!($name), $options.$name.is_some())),+].into_iter().find_map(|(name, given)| given.then_some(name))
    };
}

/// Refuses an option that has no meaning for the reason given.
fn refuse(option: Option<&str>, reason: &str) -> Result<()> {
    require!(option.is_none(), Options, "{} has no meaning {reason}", option.unwrap_or_default());
    Ok(())
}

impl Options {
    /// Checks all that can be checked without the data.
    pub fn check(&self) -> Result<()> {
        Settings::new(self).map(drop)
    }

    fn check_ranges(&self) -> Result<()> {
        for (name, list) in [("l1_ratio", &self.l1_ratio), ("lambda", &self.lambdas)] {
            require!(list.as_ref().is_none_or(|list| !list.0.is_empty()), Options, "{name} needs at least one value");
        }
        for ratio in self.l1_ratio.iter().flat_map(|list| &list.0) {
            require!((0.0..=1.0).contains(ratio), Options, "l1_ratio must be between 0 and 1, not {ratio}");
        }
        let rates = [&self.sum_rates, &self.distance_rates]
            .into_iter()
            .flatten()
            .flat_map(|list| &list.0)
            .map(|&rate| ("a rate", Some(rate)));
        let lambdas = self.lambdas.iter().flat_map(|list| &list.0).map(|&lambda| ("lambda", Some(lambda)));
        for (name, value) in lambdas.chain(rates).chain([("l1", self.l1), ("l2", self.l2)]) {
            let value = value.unwrap_or(0.0);
            require!((0.0..=1e150).contains(&value), Options, "{name} must be finite and not negative, not {value}");
        }
        for (name, value) in [
            ("test_size", self.test_size),
            ("lambda_end", self.lambda_end),
            ("tol", self.tol),
            ("learning_rate", self.learning_rate),
            ("confidence", self.confidence),
        ] {
            let value = value.unwrap_or(0.5);
            require!(value > 0.0 && value < 1.0, Options, "{name} must be above 0 and below 1, not {value}");
        }
        let quorum = self.quorum.unwrap_or(0.5);
        require!((0.0..=1.0).contains(&quorum), Options, "quorum must be between 0 and 1, not {quorum}");
        let counts = [
            ("folds", self.folds, 2),
            ("repeats", self.repeats, 1),
            ("threads", self.threads, 1),
            ("lambda_count", self.lambda_count, 1),
            ("epochs", self.epochs, 1),
        ];
        for (name, value, least) in counts {
            let value = value.unwrap_or(least);
            require!((least..=MOST).contains(&value), Options, "{name} must be from {least} to {MOST}, not {value}");
        }
        Ok(())
    }

    /// The options that are set, and that the method has no use for.
    pub(crate) fn unused_by(&self, method: Method) -> Vec<&'static str> {
        self.clone().narrowed_to(method).1
    }

    /// The options with this method and without those, and their names.
    pub(crate) fn narrowed_to(mut self, method: Method) -> (Self, Vec<&'static str>) {
        let mut unused = Vec::new();
        macro_rules! unset {
            ($condition:expr, $($name:ident),+) => {
                if $condition {
                    $(unused.extend(self.$name.take().map(|_| stringify!($name)));)+
                }
            };
        }
        unset!(!method.votes(), ballot, quorum);
        unset!(method.votes(), rule);
        unset!(method.votes() || method == Method::StandardNeural, relax);
        unset!(method != Method::Statistical, budget, sum_rates, distance_rates, confidence);
        unset!(!method.is_neural(), learning_rate, epochs);
        unset!(method == Method::StandardNeural, folds, repeats, rule);
        self.method = Some(method);
        (self, unused)
    }

    fn taper(&self) -> Result<Option<Taper>> {
        let (shape, usual, least): (fn(f64) -> Taper, _, _) = match self.penalty {
            Some(Penalty::Mcp) => (Taper::mcp, 3.0, 1.0),
            Some(Penalty::Scad) => (Taper::scad, 3.7, 2.0),
            _ => return refuse(first_given!(self, concavity), "unless the penalty is mcp or scad").map(|()| None),
        };
        let concavity = self.concavity.unwrap_or(usual);
        require!(
            concavity > least && concavity <= 1e12,
            Options,
            "concavity must be above {least} and finite, not {concavity}"
        );
        refuse(first_given!(self, budget, confidence), "for a penalty that is not convex")?;
        Ok(Some(shape(concavity)))
    }

    fn checked_budget(&self) -> Result<Option<Budget>> {
        if first_given!(self, budget, sum_rates, distance_rates, confidence).is_none() {
            return Ok(None);
        }
        refuse(
            first_given!(self, lambdas, l1, l2, lambda_count, lambda_end, relax, max_features),
            "under a budget, which sets lambda",
        )?;
        if let Some(bound) = self.budget {
            refuse(
                first_given!(self, sum_rates, distance_rates, confidence),
                "beside budget, which the experts would set",
            )?;
            require!(bound > 0.0 && bound.is_finite(), Options, "budget must be above 0 and finite, not {bound}");
            require!(
                self.l1_ratio.as_ref().is_none_or(|list| list.0.len() == 1),
                Options,
                "a budget takes one l1_ratio"
            );
            return Ok(Some(Budget::Bound(bound)));
        }
        refuse(first_given!(self, l1_ratio), "beside the experts' rates, which set the mix")?;
        let rates = [&self.sum_rates, &self.distance_rates]
            .map(|rates| rates.iter().flat_map(|list| &list.0).fold(0.0, |sum, rate| sum + rate));
        require!(
            self.confidence.is_some() && rates != [0.0; 2],
            Options,
            "experts need confidence, and a rate above 0 under sum_rates or distance_rates"
        );
        Ok(self.confidence.map(|confidence| Budget::Experts { rates, bound: -confidence.ln() }))
    }

    /// Refuses the options of cross-validation, for a fit that has none.
    pub(crate) fn refuse_tuning(&self, reason: &str) -> Result<()> {
        refuse(first_given!(self, folds, repeats, rule, measure, keep_folds), reason)
    }

    /// Refuses the options that draw folds, when the data gives them.
    pub(crate) fn refuse_drawing(&self) -> Result<()> {
        refuse(first_given!(self, folds, repeats), "when the folds are given")
    }
}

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
        let (method, time_ordered) =
            (options.method.unwrap_or(Method::Statistical), options.time_ordered.unwrap_or(false));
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
            penalty: options.penalty.unwrap_or(Penalty::Lasso),
            taper: options.taper()?,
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
            folds: options.folds.unwrap_or(if method.votes() { 5 } else { 10 }),
            repeats: options.repeats.unwrap_or(if method == Method::Voting && !time_ordered { 10 } else { 1 }),
            time_ordered,
            rule: options.rule.unwrap_or(Rule::Min),
            measure: options.measure.unwrap_or(Measure::Deviance),
            standardize: options.standardize.unwrap_or(true),
            intercept: options.intercept.unwrap_or(true),
            test_size: options.test_size,
            keep_folds: options.keep_folds.unwrap_or(false),
            seed: options.seed.unwrap_or(0),
            threads: options.threads,
            // The sum that a budget bounds is only as exact as the coefficients are.
            tol: options.tol.unwrap_or(if budget.is_some() { 1e-10 } else { 1e-6 }),
        };
        require!(settings.folds * settings.repeats <= MOST, Options, "folds times repeats may be at most {MOST}");
        require!(
            settings.repeats == 1 || !settings.time_ordered,
            Options,
            "repeats has no meaning with time_ordered, whose folds are not random"
        );
        let chooses = method.votes() || method == Method::StandardNeural;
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
            ];
            refuse(
                asked.into_iter().find_map(|(name, is_asked)| is_asked.then_some(name)),
                "for ridge, which keeps every variable",
            )?;
        }
        refuse(first_given!(options, max_features).filter(|_| single), "with a single penalty")?;
        Ok(settings)
    }

    /// Replaces all that would choose the penalty by this mix and these values.
    pub fn fix(&mut self, l1_ratio: f64, lambdas: &[f64]) -> Result<()> {
        Options::new().lambdas(lambdas.to_vec()).check_ranges()?;
        (self.l1_ratios, self.lambdas) = (vec![l1_ratio], Some(falling(lambdas)));
        (self.weights, self.budget, self.most_variables) = (None, None, usize::MAX);
        Ok(())
    }

    /// Whether there is a single penalty, and so nothing to choose.
    pub fn is_fixed(&self) -> bool {
        let is_single = self.l1_ratios.len() == 1 && self.lambdas.as_ref().is_some_and(|lambdas| lambdas.len() == 1);
        !self.relaxes && (is_single || self.weights.is_some() || self.budget.is_some())
    }

    pub fn has_given_grid(&self) -> bool {
        self.lambdas.is_some()
    }

    /// The grid for one mix, and that mix. `tall` says whether rows outnumber columns.
    pub fn grid(&self, l1_ratio: f64, tall: bool) -> (Grid, f64) {
        let convention = self.convention;
        if let Some(strength) = self.weights {
            let lambda = strength.l1 + strength.l2;
            return (
                Grid::Given(vec![Level { lambda, strength, convention }]),
                if lambda > 0.0 { strength.l1 / lambda } else { 1.0 },
            );
        }
        let grid = match &self.lambdas {
            Some(lambdas) => {
                Grid::Given(lambdas.iter().map(|&lambda| Level::new(lambda, l1_ratio, convention)).collect())
            }
            None => Grid::Automatic {
                l1_ratio,
                convention,
                count: self.lambda_count.unwrap_or(100),
                end: self.lambda_end.unwrap_or(if tall { 1e-4 } else { 1e-2 }),
                adaptive: self.lambda_count.is_none() && self.lambda_end.is_none(),
            },
        };
        (grid, l1_ratio)
    }
}
