//! The values of lambda, and when an automatic grid ends.

use super::{Convention, Level, Route, Standing, Trace, Tracer};
use crate::penalty::Strength;
use crate::sums::Study;
use crate::workers::Workers;
use crate::{Error, Result};

/// With no l1 part nothing is ever zero, so the top is set as if there were this much.
pub(crate) const LEAST_RATIO: f64 = 1e-3;

/// The share of the deviance explained at which a fit has nothing left to learn.
const SATURATED: f64 = 0.999;

/// Past this share the classes are separated. A falling curve then only rewards overconfidence.
const SEPARATED: f64 = 0.99;

/// An automatic grid goes on to at most this many times its length.
const MOST_EXTENSION: usize = 4;

pub(crate) enum Grid {
    /// Falling levels, every one of which is solved.
    Given(Vec<Level>),
    Automatic {
        l1_ratio: f64,
        convention: Convention,
        count: usize,
        /// The last value over the first.
        end: f64,
        /// Whether it may end early or go on.
        adaptive: bool,
    },
}

impl Level {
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

impl Grid {
    pub fn is_ridge(&self) -> bool {
        match self {
            Self::Given(levels) => levels.iter().all(|level| level.strength.l1 == 0.0),
            Self::Automatic { l1_ratio, .. } => *l1_ratio == 0.0,
        }
    }

    /// The number of values, unless the path ends early or goes on.
    pub fn len(&self) -> usize {
        match self {
            Self::Given(levels) => levels.len(),
            Self::Automatic { count, .. } => *count,
        }
    }

    /// `top` is the smallest l1 that gives the first member its null model.
    pub(super) fn walk(
        &self,
        tracer: &mut dyn Tracer,
        study: &Study,
        top: f64,
        route: Route,
        workers: Workers,
    ) -> Result<Vec<Trace>> {
        let mut advance = |level: Level, done: f64| -> Result<_> {
            let standings = tracer.advance(level).map_err(|error| match error {
                Error::NotConverged { gap, tol, .. } => Error::NotConverged { lambda: level.lambda, gap, tol },
                other => other,
            })?;
            let kept_bytes: usize = standings.iter().map(|standing| standing.kept_bytes).sum();
            study.reserve_for_solutions(route.copies() * kept_bytes)?;
            workers.report(done);
            Ok((tracer.is_spent() || standings[0].fewest_variables > route.most_variables, standings))
        };
        match *self {
            Self::Given(ref levels) => {
                for (index, &level) in levels.iter().enumerate() {
                    if advance(level, (index + 1) as f64 / levels.len() as f64)?.0 {
                        break;
                    }
                }
            }
            Self::Automatic { l1_ratio, convention, count, end, adaptive } => {
                let summed = if convention == Convention::Sum { study.scalings[0].weight } else { 1.0 };
                // Where no column can ever enter, every lambda is as good as any other.
                let first = if top > 0.0 { summed * top / l1_ratio.max(LEAST_RATIO) } else { 1.0 };
                let (mut curve, may_separate) = (Curve::new(study), study.problem.outcome.strata().is_some());
                for index in 0..MOST_EXTENSION * count {
                    let lambda = first * end.powf(index as f64 / (count - 1).max(1) as f64);
                    let (spent, standings) =
                        advance(Level::new(lambda, l1_ratio, convention), (index + 1) as f64 / count as f64)?;
                    let separated = may_separate && standings[0].explained >= SEPARATED;
                    let falling = curve.falls_to(&standings) && !separated;
                    let (last, saturated) = (index + 1 >= count, top == 0.0 || standings[0].explained >= SATURATED);
                    if spent || if adaptive { (last || saturated) && !falling } else { last } {
                        break;
                    }
                }
            }
        }
        tracer.finish()
    }
}

/// The folds' mean loss so far.
struct Curve {
    sign: f64,
    weights: Vec<f64>,
    first: Option<f64>,
    lowest: f64,
}

impl Curve {
    fn new(study: &Study) -> Self {
        let weights = study.held_weights();
        Self { sign: study.measure.as_loss(1.0), weights, first: None, lowest: f64::INFINITY }
    }

    /// Whether the new point is materially below every earlier one.
    fn falls_to(&mut self, standings: &[Standing]) -> bool {
        let scores = standings.iter().map(|standing| standing.validation);
        let mean = self.sign * crate::statistics::mean_and_variance(scores.zip(self.weights.iter().copied())).0;
        let first = *self.first.get_or_insert(mean);
        let fall = self.lowest - mean;
        self.lowest = self.lowest.min(mean);
        // The last bound is rounding: a fit that is perfect would otherwise fall for ever.
        fall.is_finite() && fall > 1e-4 * mean.abs() && fall > 1e-15 * first.abs()
    }
}
