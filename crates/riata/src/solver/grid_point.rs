//! One value of lambda, and the two weights of the penalty that it stands for.

use crate::keywords;
use crate::penalty::Strength;

keywords! {
    /// What lambda is weighed against.
    Convention, "convention" {
        /// The mean loss, with the ridge part divided by the sd of a single numeric target.
        Glmnet = "glmnet",
        /// The mean loss, as in scikit-learn's `ElasticNet`.
        Mean = "mean",
        /// The summed loss, as in scikit-learn's `Ridge` and `LogisticRegression`.
        Sum = "sum",
    }
}

/// One lambda of a grid. `strength` is its l1 and l2 before each fold scales them by the convention.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GridPoint {
    pub lambda: f64,
    pub strength: Strength,
    pub convention: Convention,
}

impl GridPoint {
    pub(crate) fn new(lambda: f64, l1_ratio: f64, convention: Convention) -> Self {
        Self { lambda, strength: Strength { l1: lambda * l1_ratio, l2: lambda * (1.0 - l1_ratio) }, convention }
    }

    /// The strength for training rows of this total weight, whose target has this spread.
    pub(crate) fn strength_for(self, spread: f64, weight: f64) -> Strength {
        match self.convention {
            Convention::Glmnet => Strength { l2: self.strength.l2 / spread, ..self.strength },
            Convention::Mean => self.strength,
            Convention::Sum => self.strength.times(weight.recip()),
        }
    }
}
