//! The options' ranges, and the combinations that have no meaning.

use super::{AllOr, Method, Options, Settings};
use crate::error::require;
use crate::path::budget::Budget;
use crate::penalty::{Concavity, FoldedConcave};
use crate::{Error, Family, Parameters, Penalty, Result};

/// The most folds, over all repeats, and the most values of lambda.
pub(super) const MOST: usize = 100_000;

/// The name of the first of these options that was given.
macro_rules! first_given {
    ($options:expr, $($name:ident),+) => {
        [$((stringify!($name), $options.$name.is_some())),+].into_iter().find_map(|(name, given)| given.then_some(name))
    };
}

pub(super) use first_given;

/// Refuses an option that has no meaning for the reason given.
pub(super) fn refuse(option: Option<&str>, reason: &str) -> Result<()> {
    require!(option.is_none(), Options, "{} has no meaning {reason}", option.unwrap_or_default());
    Ok(())
}

impl Options {
    /// Checks all that can be checked without the data.
    pub fn check(&self) -> Result<()> {
        self.family.map(|family| self.parameters_of(family)).transpose()?;
        Settings::new(self).map(drop)
    }

    pub(super) fn check_ranges(&self) -> Result<()> {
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
            ("fdr", self.fdr),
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

    /// The value of each of the family's parameters. Another family's parameter is refused.
    pub(crate) fn parameters_of(&self, family: Family) -> Result<Parameters> {
        let mut parameters =
            Parameters::from_iter(family.parameters().iter().map(|&(name, value)| (name.into(), value)));
        for (name, value) in self.given_parameters() {
            require!(
                parameters.insert(name.into(), value).is_some(),
                Options,
                "{name} has no meaning for the family {family}"
            );
        }
        match family.loss(&parameters).objection_to_parameters() {
            Some(objection) => Err(Error::Options(objection)),
            None => Ok(parameters),
        }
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
        unset!(method != Method::Statistical, fdr, budget, sum_rates, distance_rates, confidence);
        unset!(!method.is_neural(), learning_rate, epochs);
        unset!(method == Method::StandardNeural, folds, repeats, rule);
        self.method = Some(method);
        (self, unused)
    }

    pub(super) fn concave(&self) -> Result<Option<FoldedConcave>> {
        let Some(shape) = self.penalty.and_then(Penalty::concave_shape) else {
            let concave = Penalty::ALL.iter().filter(|penalty| penalty.is_concave()).map(|penalty| penalty.word());
            let reason = format!("unless the penalty is {}", Vec::from_iter(concave).join(" or "));
            return refuse(first_given!(self, concavity), &reason).map(|()| None);
        };
        let Concavity { default, least } = shape.concavity();
        let concavity = self.concavity.unwrap_or(default);
        require!(
            concavity > least && concavity <= 1e12,
            Options,
            "concavity must be above {least} and at most 1e12, not {concavity}"
        );
        refuse(first_given!(self, budget, confidence), "for a penalty that is not convex")?;
        Ok(Some(FoldedConcave { shape, concavity }))
    }

    pub(super) fn checked_budget(&self) -> Result<Option<Budget>> {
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

    /// Refuses what `fdr`, `estimate` and the penalty `auto` cannot be combined with.
    pub(super) fn check_findings(&self, settings: &Settings) -> Result<()> {
        if settings.fdr.is_some() {
            let of_choice = first_given!(self, rule, max_features, budget, confidence);
            refuse(of_choice.or(settings.relaxes.then_some("relax")), "beside fdr, which chooses the variables")?;
            refuse(first_given!(self, lower, upper), "beside fdr, whose tests allow effects of any sign and size")?;
            refuse(settings.is_fixed().then_some("fdr"), "with a single penalty, as it refits without one")?;
            let has_pairs = self.interactions.as_ref().is_some_and(AllOr::has_any);
            refuse(has_pairs.then_some("interactions"), "beside fdr, which tests variables and not pairs")?;
        }
        refuse(self.inferring().filter(|_| !settings.intercept), "without an intercept")?;
        if settings.penalty == Penalty::Auto {
            let reason = "beside the penalty auto, which compares the paths of the lasso, MCP and ridge";
            let fixing = first_given!(self, l1_ratio, lambdas, l1, l2, budget, confidence, max_features, fdr);
            refuse(fixing.or(settings.relaxes.then_some("relax")), reason)?;
            let method = format!("the method {}", settings.method);
            refuse((settings.method != Method::Statistical).then_some(&method), reason)?;
        }
        Ok(())
    }

    /// Refuses the options that add findings to a model, where there is no one model.
    pub(crate) fn refuse_findings(&self, reason: &str) -> Result<()> {
        refuse(self.inferring().or((self.stability == Some(true)).then_some("stability")), reason)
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
