//! The families: the loss of some rows, given their linear predictors `eta`. They never see X.
//!
//! A family is one file, with its `mod` line and its entry in `families!` below. If a row's loss depends on that row's
//! one linear predictor alone, the file implements `RowLoss`, and otherwise `Loss`.

mod binomial;
mod by_row;
mod cox;
mod encoded_target;
mod gamma;
mod gaussian;
mod link;
mod measure;
mod multinomial;
mod poisson;
mod risk_sets;

use std::sync::Arc;

pub(crate) use cox::cumulative_hazards;
pub(crate) use encoded_target::{EncodedTarget, Sample};
pub use link::Link;
pub use measure::Measure;
pub(crate) use risk_sets::RiskSets;
pub use risk_sets::Ties;

/// The values of a family's parameters, by name.
pub type Parameters = indexmap::IndexMap<String, f64>;

/// Declares each family's word, its loss, and any parameters with their defaults:
///
/// ```text
/// /// The family's help.
/// Example = "example" => example::Example {
///     /// The option's help (default: 2)
///     shape = 2.0,
/// },
/// ```
///
/// A parameter is an `f64` field of the loss. It becomes an option of that name in every interface, and the model file
/// keeps it. No two families may use one name.
macro_rules! families {
    ($(
        $(#[$doc:meta])* $variant:ident = $word:literal => $module:ident::$loss:ident {
            $($(#[doc = $help:literal])+ $parameter:ident = $default:literal,)*
        },
    )+) => {
        crate::keywords! {
            /// The kind of target, which sets the loss.
            Family, "family" { $($(#[$doc])* $variant = $word,)+ }
        }

        impl Family {
            /// The name and the default of each of its parameters.
            pub fn parameters(self) -> &'static [(&'static str, f64)] {
                match self {
                    $(Self::$variant => &[$((stringify!($parameter), $default)),*],)+
                }
            }

            /// The loss with these parameters. Any that is absent takes its default.
            #[allow(unused_variables, reason = "there may be no family with a parameter")]
            pub(crate) fn loss(self, parameters: &Parameters) -> Arc<dyn Loss> {
                match self {
                    $(Self::$variant => Arc::new($module::$loss {
                        $($parameter: parameters.get(stringify!($parameter)).copied().unwrap_or($default),)*
                    }),)+
                }
            }

            /// The loss at its defaults, for what does not depend on the parameters.
            fn default_loss(self) -> &'static dyn Loss {
                match self {
                    $(Self::$variant => &$module::$loss { $($parameter: $default,)* },)+
                }
            }
        }

        /// Calls a macro with its own input, and then every family's parameters with their help.
        macro_rules! with_parameters {
            ($callback:ident $input:tt) => {
                $callback! { $input $($($(#[doc = $help])+ $parameter,)*)+ }
            };
        }
        pub(crate) use with_parameters;
    };
}

families! {
    /// Numbers, with squared error. Several targets share one selection.
    Gaussian = "gaussian" => gaussian::Gaussian {},
    /// Two classes, with the logistic loss.
    Binomial = "binomial" => binomial::Binomial {},
    /// Any number of classes.
    Multinomial = "multinomial" => multinomial::Multinomial {},
    /// Counts, with a log link.
    Poisson = "poisson" => poisson::Poisson {},
    /// Positive amounts whose spread grows with their mean, with a log link.
    Gamma = "gamma" => gamma::Gamma {},
    /// Times to an event, some of them censored, with proportional hazards.
    Cox = "cox" => cox::Cox {},
}

impl Family {
    /// Whether the target is classes.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Binomial | Self::Multinomial)
    }

    /// How the linear predictor gives the expected target.
    pub fn link(self) -> Link {
        self.default_loss().description().link
    }

    /// What the regression is called, such as "Logistic".
    pub fn title(self) -> &'static str {
        self.default_loss().description().title
    }

    /// What the exponential of a coefficient is called, unless the link is the identity.
    pub fn ratio_name(self) -> Option<&'static str> {
        self.default_loss().description().ratio_name
    }

    /// Why the number cannot be a target, if it cannot.
    pub fn objection_to(self, target: f64) -> Option<&'static str> {
        self.default_loss().objection_to(target)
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

/// What is true of a family whatever its parameters.
#[derive(Clone, Copy)]
pub(crate) struct Description {
    /// What the regression is called in a summary.
    pub title: &'static str,
    pub link: Link,
    /// What the exponential of a coefficient is called. `None` for the identity link.
    pub ratio_name: Option<&'static str>,
}

/// A family's loss, with the values of its parameters.
pub(crate) trait Loss: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {
    fn description(&self) -> Description;

    /// Writes the weighted first derivatives to `slope`.
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals;

    /// The loss alone.
    fn value(&self, rows: Rows, predictor: &[f64]) -> f64 {
        self.evaluate(rows, predictor, &mut predictor.to_vec()).loss
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature;

    /// The gradient along a column, as a sum of parts from the rows that are about independent. It is for one output.
    fn score_residuals(&self, rows: Rows, predictor: &[f64], column: &[f64]) -> Vec<f64> {
        let mut parts = vec![0.0; predictor.len()];
        self.evaluate(rows, predictor, &mut parts);
        parts.iter_mut().zip(column).for_each(|(part, value)| *part *= value);
        parts
    }

    /// Why the number cannot be a target, if it cannot.
    fn objection_to(&self, _target: f64) -> Option<&'static str> {
        None
    }

    /// Why the parameters are out of range, if they are.
    fn objection_to_parameters(&self) -> Option<String> {
        None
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
        let times = vec![2.0, 1.0, 2.0, 2.0, 2.0, 5.0, 1.0];
        let strata = vec![0, 0, 0, 0, 0, 1, 1];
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
            let curvature = family.default_loss().curvature(rows, &predictor);
            for cell in 0..target.len() {
                let [below, here, above] = [-1e-5, 0.0, 1e-5].map(|step| {
                    let mut moved = predictor.clone();
                    let mut slope = vec![0.0; target.len()];
                    moved[cell] += step;
                    (family.default_loss().evaluate(rows, &moved, &mut slope).loss, slope)
                });
                assert!(((above.0 - below.0) / 2e-5 - here.1[cell]).abs() < 1e-7, "{family}");
                let unit = Vec::from_iter((0..7).map(|row| f64::from(row == cell % 7)));
                let mut product = here.1;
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

    #[test]
    fn coxs_score_residuals_match_the_survival_package() {
        // Minus residuals(coxph(Surv(time, event) ~ x + strata(s), weights, init = 2, iter.max = 0), "score", weighted = TRUE).
        let expected = [
            0.05091136,
            -0.10615929,
            0.43816788,
            0.52221059,
            0.41937959,
            -0.03635218,
            1.49586239,
            -0.21705894,
            -0.01867389,
        ];
        let times = vec![2.0, 1.0, 2.0, 2.0, 2.0, 5.0, 1.0, 3.0, 3.0];
        let risk_sets = RiskSets::new(times, vec![0, 0, 0, 0, 0, 1, 1, 0, 1], Ties::Efron);
        let target = &[1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0];
        let rows =
            Rows { target, weights: &[1.0, 2.0, 1.5, 0.5, 1.0, 3.0, 1.0, 1.0, 2.0], risk_sets: Some(&risk_sets) };
        let x = Vec::from_iter((0..9).map(|row| (1.7 * f64::from(row)).sin()));
        let found = Family::Cox.default_loss().score_residuals(rows, &Vec::from_iter(x.iter().map(|x| 2.0 * x)), &x);
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-8), "{found:?}");
    }

    /// The gap's share of the loss, at a dual point of `s` times the gradient `g`, is `loss(eta) + conjugate(s g) - s g eta`.
    #[test]
    fn pearsons_statistic_bounds_the_gap_of_every_family_that_says_so() {
        for &family in Family::ALL.iter().filter(|family| !matches!(family, Family::Cox | Family::Multinomial)) {
            let targets = [0.0, 1.0, -2.0, 0.4, 7.0].into_iter().take(if family.has_classes() { 2 } else { 5 });
            for target in targets.filter(|&target| family.objection_to(target).is_none()) {
                let at = |predictor: f64| {
                    let mut slope = [0.0];
                    let rows = Rows { target: &[target], weights: &[1.0], risk_sets: None };
                    (family.default_loss().evaluate(rows, &[predictor], &mut slope), slope[0])
                };
                for (predictor, share) in [-3.0, -0.5, 0.7, 3.0].into_iter().flat_map(|eta| [(eta, 0.1), (eta, 0.9)]) {
                    let (totals, slope) = at(predictor);
                    let tilted = |eta: f64| at(eta).0.loss - share * slope * eta;
                    let lowest = (-1500..1500).map(|step| tilted(f64::from(step) / 100.0)).fold(f64::MAX, f64::min);
                    let bound = (1.0 - share).powi(2) * totals.pearson;
                    assert!(totals.loss >= 0.0, "{family}: the loss must be 0 at a perfect fit, and nowhere lower");
                    assert!(
                        tilted(predictor) - lowest <= bound + 1e-12,
                        "{family} at {target}, {predictor}: set HAS_PEARSON_BOUND to false"
                    );
                }
            }
        }
    }
}
