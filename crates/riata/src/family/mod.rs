//! The families: the loss of some rows, given their linear predictors `eta`. They never see X.
//!
//! A family is one file, and a line in `families!`. If a row's loss depends on that row's one linear predictor alone,
//! the file implements `RowLoss`, and otherwise `Loss`.

mod binomial;
mod by_row;
mod cox;
mod gamma;
mod gaussian;
mod measure;
mod multinomial;
mod outcome;
mod poisson;
mod risk_sets;

pub(crate) use cox::cumulative_hazards;
pub use measure::Measure;
pub(crate) use outcome::{EncodedTarget, Sample};
pub(crate) use risk_sets::RiskSets;
pub use risk_sets::Ties;

macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident = $word:literal => $loss:expr,)+) => {
        crate::keywords! {
            /// The kind of target, which sets the loss.
            Family, "family" { $($(#[$doc])* $variant = $word,)+ }
        }

        impl Family {
            pub(crate) fn loss(self) -> &'static dyn Loss {
                match self {
                    $(Self::$variant => &$loss,)+
                }
            }
        }
    };
}

families! {
    /// Numbers, with squared error. Several targets share one selection.
    Gaussian = "gaussian" => gaussian::Gaussian,
    /// Two classes, with the logistic loss.
    Binomial = "binomial" => binomial::Binomial,
    /// Any number of classes.
    Multinomial = "multinomial" => multinomial::Multinomial,
    /// Counts, with a log link.
    Poisson = "poisson" => poisson::Poisson,
    /// Positive amounts whose spread grows with their mean, with a log link.
    Gamma = "gamma" => gamma::Gamma,
    /// Times to an event, some of them censored, with proportional hazards.
    Cox = "cox" => cox::Cox,
}

impl Family {
    /// Whether the target is classes.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Binomial | Self::Multinomial)
    }

    /// What the regression is called, and what the exponential of a coefficient is, if anything.
    pub fn words(self) -> (&'static str, Option<&'static str>) {
        self.loss().words()
    }

    /// Why the number cannot be a target, if it cannot.
    pub fn objection_to(self, target: f64) -> Option<&'static str> {
        self.loss().objection_to(target)
    }
}

/// Some rows' targets and weights. Whatever has several outputs lists them output after output.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub target: &'a [f64],
    pub weights: &'a [f64],
    pub risk_sets: Option<&'a RiskSets>,
}

/// Weighted sums over the rows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    /// Half the deviance: the loss above that of a perfect fit.
    pub loss: f64,
    /// Pearson's statistic, which bounds the loss's share of the duality gap.
    pub pearson: f64,
}

/// The weighted Hessian in the linear predictors: a diagonal, minus a term that couples outputs or rows.
#[derive(Default)]
pub(crate) struct Curvature {
    pub diagonal: Vec<f64>,
    pub coupling: Coupling,
}

/// Subtracts the coupling's product with its first argument from its second.
pub(crate) type RowCoupling = Box<dyn Fn(&[f64], &mut [f64]) + Send + Sync>;

#[derive(Default)]
pub(crate) enum Coupling {
    #[default]
    None,
    /// In each row, the outer product of these values over the outputs.
    Outputs(Vec<f64>),
    Rows(RowCoupling),
}

impl Curvature {
    /// Writes the product with a vector that is `column` in one output and zero in the others.
    pub fn apply(&self, output: usize, column: &[f64], out: &mut [f64]) {
        let own = output * column.len()..(output + 1) * column.len();
        out.fill(0.0);
        let terms = column.iter().zip(&self.diagonal[own.clone()]);
        out[own.clone()].iter_mut().zip(terms).for_each(|(out, (value, diagonal))| *out = value * diagonal);
        match &self.coupling {
            Coupling::None => {}
            Coupling::Outputs(roots) => {
                for (out, others) in out.chunks_mut(column.len()).zip(roots.chunks(column.len())) {
                    let terms = column.iter().zip(&roots[own.clone()]).zip(others);
                    out.iter_mut().zip(terms).for_each(|(out, ((value, own), other))| *out -= value * own * other);
                }
            }
            Coupling::Rows(subtract) => subtract(column, out),
        }
    }
}

pub(crate) trait Loss: Sync {
    /// Writes the weighted first derivatives to `slope`.
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals;

    /// The loss alone.
    fn value(&self, rows: Rows, predictor: &[f64]) -> f64 {
        self.evaluate(rows, predictor, &mut predictor.to_vec()).loss
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature;

    /// Turns linear predictors into expected targets.
    fn to_means(&self, predictor: &mut [f64], outputs: usize);

    /// As `Family::words`.
    fn words(&self) -> (&'static str, Option<&'static str>);

    fn objection_to(&self, _target: f64) -> Option<&'static str> {
        None
    }

    /// Whether the mean is the exponential of the linear predictor.
    fn has_log_link(&self) -> bool {
        false
    }

    /// Whether the loss is half the squared error, so that Gram matrices determine it.
    fn is_quadratic(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derivatives_match_finite_differences() {
        let weights = [1.0, 2.0, 0.0, 0.5, 1.0, 3.0, 1.0];
        let (times, strata) = (vec![2.0, 1.0, 2.0, 2.0, 2.0, 5.0, 1.0], vec![0, 0, 0, 0, 0, 1, 1]);
        let target_for = |family: Family| match family {
            Family::Binomial | Family::Cox => vec![1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 1.0],
            Family::Multinomial => (0..21).map(|cell| f64::from(cell % 7 % 3 == cell / 7)).collect(),
            _ => {
                let numbers = [0.0, -2.0, 0.4, 7.0, 2.5, 30.0, 1.0, 0.1].into_iter();
                numbers.filter(|&number| family.objection_to(number).is_none()).cycle().take(7).collect()
            }
        };
        for (family, ties) in
            Family::ALL.iter().map(|&family| (family, Ties::Efron)).chain([(Family::Cox, Ties::Breslow)])
        {
            let target = target_for(family);
            let risk_sets = RiskSets::new(times.clone(), strata.clone(), ties);
            let rows = Rows { target: &target, weights: &weights, risk_sets: Some(&risk_sets) };
            let predictor: Vec<f64> = (0..target.len()).map(|cell| 2.0 * (cell as f64 * 1.7).sin()).collect();
            let curvature = family.loss().curvature(rows, &predictor);
            for cell in 0..target.len() {
                let [below, here, above] = [-1e-5, 0.0, 1e-5].map(|step| {
                    let (mut moved, mut slope) = (predictor.clone(), vec![0.0; target.len()]);
                    moved[cell] += step;
                    (family.loss().evaluate(rows, &moved, &mut slope).loss, slope)
                });
                assert!(((above.0 - below.0) / 2e-5 - here.1[cell]).abs() < 1e-7, "{family}");
                let (unit, mut product) = (Vec::from_iter((0..7).map(|row| f64::from(row == cell % 7))), here.1);
                curvature.apply(cell / 7, &unit, &mut product);
                assert!(product[cell] >= 0.0, "{family} is not convex");
                assert!(
                    (0..target.len())
                        .all(|other| ((above.1[other] - below.1[other]) / 2e-5 - product[other]).abs() < 1e-7),
                    "{family}"
                );
            }
        }
    }
}
