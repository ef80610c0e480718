//! The options of a fit. Each is declared once here, for Rust, the command line and Python.

mod checks;
mod settings;
mod terms;
mod values;

pub(crate) use settings::{Mix, Settings};
pub use terms::{AllOr, PairKey};
pub(crate) use values::Variables;
pub use values::{ColumnKey, Groups, List, PerColumn};

use crate::family::with_parameters;
use crate::keywords;
use crate::select::Selection;
use crate::{Ballot, ByteSize, Convention, Family, Label, Measure, Penalty, Rule, Ties};

keywords! {
    /// How the path is traced and a model chosen from it.
    Method, "method" {
        /// The exact path, and the lambda that cross-validation prefers.
        Statistical = "statistical",
        /// The variables that most folds vote for on exact paths, refitted without penalty.
        Voting = "voting",
        /// A network whose lambda falls as it trains, stopped where a validation split is best.
        StandardNeural = "standard-neural",
        /// The network trained at each lambda of the grid, with cross-validation.
        RestrictedNeural = "restricted-neural",
        /// The vote, on the paths of a standard network in each fold.
        VotingNeural = "voting-neural",
    }
}

impl Method {
    /// How the model is chosen from the path, whichever solver gave that.
    pub(crate) fn selection(self) -> Selection {
        match self {
            Self::Statistical | Self::RestrictedNeural => Selection::Curve,
            Self::StandardNeural => Selection::HoldOut,
            Self::Voting | Self::VotingNeural => Selection::Vote,
        }
    }

    /// Whether the variables are chosen by a vote.
    pub fn votes(self) -> bool {
        self.selection() == Selection::Vote
    }

    /// Whether the path is traced by a network.
    pub fn is_neural(self) -> bool {
        !matches!(self, Self::Statistical | Self::Voting)
    }
}

macro_rules! argument {
    ($type:ty) => { $type };
    ($type:ty, into) => { impl Into<$type> };
}

/// Declares each option's field, flag and setter. `into` lets the setter convert its argument.
macro_rules! options {
    ($($(#[doc = $doc:literal])+ $name:ident $(($into:ident))?: $type:ty [$($flag:tt)*],)+) => {
        /// How to fit. An option left as `None` takes its default.
        ///
        /// ```
        /// let options = riata::Options::new().l1_ratio([0.5, 1.0]).folds(5).rule(riata::Rule::OneStandardError);
        /// assert_eq!(options.folds, Some(5));
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct Options {
            $(
                $(#[doc = $doc])+
                #[cfg_attr(feature = "clap", arg(long, $($flag)*))]
                pub $name: Option<$type>,
            )+
        }

        impl Options {
            /// The name of every option.
            pub const NAMES: &[&str] = &[$(stringify!($name)),+];

            $(
                $(#[doc = $doc])+
                #[must_use]
                pub fn $name(mut self, value: argument!($type $(, $into)?)) -> Self {
                    self.$name = Some(value.into());
                    self
                }
            )+
        }
    };
}

/// Declares the options in braces, and after them the families' parameters.
macro_rules! options_and_parameters {
    ({ $($options:tt)+ } $($(#[doc = $help:literal])+ $parameter:ident,)*) => {
        options! {
            $($options)+
            $($(#[doc = $help])+ $parameter: f64 [value_name = "NUMBER", allow_hyphen_values = true],)*
        }

        impl Options {
            /// The names of the options that are some family's parameters.
            pub const PARAMETERS: &[&str] = &[$(stringify!($parameter)),*];

            fn given_parameters(&self) -> impl Iterator<Item = (&'static str, f64)> {
                let values: [Option<f64>; Self::PARAMETERS.len()] = [$(self.$parameter),*];
                Self::PARAMETERS.iter().zip(values).filter_map(|(&name, value)| Some((name, value?)))
            }
        }
    };
}

with_parameters!(options_and_parameters {
    /// The kind of target (default: binomial for two values, multinomial for more that are text, cox with event, else gaussian)
    family: Family [],
    /// The class whose probability is modelled, or the value of event that is one (default: 1, yes, positive, case, dead and the like; else the rarer class)
    positive(into): Label [value_name = "CLASS", allow_hyphen_values = true],
    /// For multinomial, a variable enters class by class (default: for all classes together)
    by_class: bool [num_args = 0, default_missing_value = "true"],
    /// How cox treats events at the same time (default: efron)
    ties: Ties [],
    /// Lets every numeric predictor bend, or those listed (default: straight lines)
    smooth(into): AllOr<ColumnKey> [value_name = "COLUMNS", num_args = 0..=1, default_missing_value = "all"],
    /// Searches for pairs of predictors that act together, or offers those listed as age:sex (default: none)
    interactions(into): AllOr<PairKey> [value_name = "PAIRS", num_args = 0..=1, default_missing_value = "all"],
    /// Columns, the target too, that are taken in logarithms
    log(into): List<ColumnKey> [value_name = "COLUMNS"],
    /// Keep only the variables that pass this false discovery rate, such as 0.1, and refit them
    fdr: f64 [value_name = "RATE", allow_hyphen_values = true],
    /// Variables, such as a treatment, whose effect is wanted with a confidence interval
    estimate(into): List<ColumnKey> [value_name = "COLUMNS"],
    /// Repeat the fit on 100 random halves of the rows, to see how often each variable is kept
    stability: bool [num_args = 0, default_missing_value = "true"],
    /// The shape of the penalty (default: lasso)
    penalty: Penalty [],
    /// The lower it is, the sooner a concave penalty stops shrinking (default: the penalty's own, such as 3 for mcp and 3.7 for scad)
    concavity: f64 [value_name = "GAMMA"],
    /// Blend each fit with an unpenalised refit to its variables, and tune the blend with lambda
    relax: bool [num_args = 0, default_missing_value = "true"],
    /// Fit under this bound on the sum of the standardised coefficients' sizes, in place of lambda
    budget: f64 [value_name = "BOUND", allow_hyphen_values = true],
    /// The rate at which each expert who thinks in sums loses confidence; with confidence, sets the mix and the budget
    sum_rates(into): List<f64> [value_name = "RATES", allow_hyphen_values = true],
    /// The same for each expert who thinks in distances
    distance_rates(into): List<f64> [value_name = "RATES", allow_hyphen_values = true],
    /// The least degree of confidence that the experts must have in the model
    confidence: f64 [value_name = "DEGREE", allow_hyphen_values = true],
    /// Choose among the models with at most this many variables
    max_features: usize [value_name = "N"],
    /// How the path is traced and a model chosen (default: statistical)
    method: Method [],
    /// 1 is the lasso and 0 is ridge; several values are tuned with lambda (default: 1)
    l1_ratio(into): List<f64> [value_name = "RATIOS", allow_hyphen_values = true],
    /// One value to fit at, with no cross-validation, or several as the grid (default: automatic)
    lambdas(into): List<f64> [long = "lambda", alias = "lambdas", allow_hyphen_values = true],
    /// The weight of the absolute values, in place of lambda and l1_ratio
    l1: f64 [value_name = "WEIGHT", allow_hyphen_values = true],
    /// The weight of half the squares, in place of lambda and l1_ratio
    l2: f64 [value_name = "WEIGHT", allow_hyphen_values = true],
    /// Fixes the number of values in the automatic grid (default: about 100, or 21 with curves or pairs)
    lambda_count: usize [value_name = "N"],
    /// Fixes the grid's last value over its first (default: 1e-4, or 1e-2 unless rows outnumber columns)
    lambda_end: f64 [value_name = "RATIO"],
    /// What lambda is weighed against (default: glmnet)
    convention: Convention [],
    /// The number of cross-validation folds (default: 10, or 5 for a vote, smooth or interactions)
    folds: usize [value_name = "N"],
    /// How many times the folds are drawn (default: 1, or 10 for the method voting)
    repeats: usize [value_name = "N"],
    /// The rows are in time order, so every split trains on the past only
    time_ordered: bool [num_args = 0, default_missing_value = "true"],
    /// Which point of the cross-validated curve is chosen (default: min)
    rule: Rule [],
    /// How the folds are scored (default: deviance)
    measure: Measure [],
    /// How a fold decides what to vote for (default: refit)
    ballot: Ballot [],
    /// A variable needs more than this share of the ballots, or all of them at 1 (default: 0.5)
    quorum: f64 [value_name = "SHARE", allow_hyphen_values = true],
    /// Adam's learning rate; the default suits data in any units (default: 0.01)
    learning_rate: f64 [value_name = "RATE", allow_hyphen_values = true],
    /// The most epochs (default: 2000, or 300 at each lambda for restricted-neural)
    epochs: usize [value_name = "N"],
    /// Columns that are never penalised
    unpenalized(into): List<ColumnKey> [value_name = "COLUMNS"],
    /// A factor on each predictor's penalty: 0 is unpenalised, inf is excluded (default: 1)
    penalty_factors(into): PerColumn<f64> [value_name = "FACTORS", allow_hyphen_values = true],
    /// Lower bounds on the coefficients, at most 0, in the data's units
    lower(into): PerColumn<f64> [value_name = "BOUNDS", allow_hyphen_values = true],
    /// Upper bounds on the coefficients, at least 0, in the data's units
    upper(into): PerColumn<f64> [value_name = "BOUNDS", allow_hyphen_values = true],
    /// A label for each predictor; those with the same label enter or leave together
    groups(into): Groups [value_name = "LABELS"],
    /// Whether each predictor is scaled to unit variance before it is penalised (default: yes)
    standardize: bool [long = "no-standardize", num_args = 0, default_missing_value = "false", help = "Penalise the coefficients in the data's own units"],
    /// Whether there is an intercept (default: yes)
    intercept: bool [long = "no-intercept", num_args = 0, default_missing_value = "false", help = "Fit no intercept, and centre nothing"],
    /// The share of the rows that is kept untouched until the final score
    test_size: f64 [value_name = "SHARE", allow_hyphen_values = true],
    /// Columns, or all, to take exactly as written: no code made missing, no slip repaired, no leak left out, no grouping by subject
    as_is(into): List<String> [value_name = "COLUMNS"],
    /// Keep each fold's solutions and predictions in the result, though not in the model file (default: no)
    keep_folds: bool [hide = true, num_args = 0, default_missing_value = "true"],
    /// The seed of every random split (default: 0)
    seed: u64 [value_name = "N"],
    /// The most threads to use; the result never depends on it (default: all)
    threads: usize [value_name = "N"],
    /// A file that needs more memory than this, such as 4GB, is streamed (default: half of what the process may use)
    memory: ByteSize [value_name = "SIZE"],
    /// The largest duality gap allowed, relative to the null model's loss (default: 1e-6)
    tol: f64 [value_name = "GAP", allow_hyphen_values = true],
});

impl Options {
    /// The defaults: a 10-fold cross-validated lasso.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name of an option that asks for curves or pairs, if one does.
    pub(crate) fn expanding(&self) -> Option<&'static str> {
        let is_smooth = self.smooth.as_ref().is_some_and(AllOr::has_any);
        is_smooth.then_some("smooth").or(self
            .interactions
            .as_ref()
            .is_some_and(AllOr::has_any)
            .then_some("interactions"))
    }

    /// The name of an option that asks for tests or intervals, if one does. They need to know which cells were filled.
    pub fn inferring(&self) -> Option<&'static str> {
        let estimates = self.estimate.as_ref().is_some_and(|list| !list.0.is_empty());
        self.fdr.map(|_| "fdr").or(estimates.then_some("estimate"))
    }

    /// Whether `as_is` is `all`, which also lets copies of a row part and keeps nearly equal times apart.
    pub fn is_all_as_is(&self) -> bool {
        self.as_is.iter().flat_map(|list| &list.0).any(|name| name.trim().eq_ignore_ascii_case("all"))
    }
}
