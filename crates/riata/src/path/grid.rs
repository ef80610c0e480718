//! The values of lambda, and when an automatic grid ends.

use super::Route;
use crate::objective::Study;
use crate::runtime::Workers;
use crate::solver::{Convention, Level, Standing, Trace, Tracer};
use crate::{Error, Result};

/// With no l1 part nothing is ever zero, so the top is set as if there were this much.
pub(super) const LEAST_RATIO: f64 = 1e-3;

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

/// What the first member's null model says about where the grid lies.
#[derive(Clone, Copy)]
pub(super) struct Top {
    /// The smallest l1 at which it is the solution.
    pub l1: f64,
    /// For squared error, the standard deviation of the target.
    pub spread: f64,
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

    pub(super) fn walk(
        &self,
        tracer: &mut dyn Tracer,
        study: &Study,
        top: Top,
        route: Route,
        workers: Workers,
    ) -> Result<Vec<Trace>> {
        // A single given lambda, or a list of them with nothing to tune, is a request that must be met whole.
        let is_choice = study.scalings.len() > 1 || matches!(self, Self::Automatic { .. });
        let (mut solved, mut unsolved) = (0, None);
        // It gives None where the path must end.
        let mut advance = |level: Level, done: f64| -> Result<_> {
            let may_run_off = study.problem.taper.is_some() || level.lambda == 0.0;
            let standings = match tracer.advance(level) {
                Err(Error::Unbounded(_) | Error::NotConverged { .. }) if may_run_off && is_choice && solved > 0 => {
                    unsolved = Some(level.lambda);
                    return Ok(None);
                }
                Err(Error::NotConverged { gap, tol, .. }) => {
                    return Err(Error::NotConverged { lambda: level.lambda, gap, tol });
                }
                other => other?,
            };
            solved += 1;
            let kept_bytes: usize = standings.iter().map(|standing| standing.kept_bytes).sum();
            study.reserve_for_solutions(route.copies() * kept_bytes)?;
            workers.report(done);
            let is_spent = tracer.is_spent() || standings[0].fewest_variables > route.most_variables;
            Ok((!is_spent).then_some(standings))
        };
        match *self {
            Self::Given(ref levels) => {
                for (index, &level) in levels.iter().enumerate() {
                    if advance(level, (index + 1) as f64 / levels.len() as f64)?.is_none() {
                        break;
                    }
                }
            }
            Self::Automatic { l1_ratio, convention, count, end, adaptive } => {
                let summed = if convention == Convention::Sum { study.scalings[0].weight } else { 1.0 };
                // Where no column can ever enter, every lambda is as good as any other.
                let first = if top.l1 > 0.0 { summed * top.l1 / l1_ratio.max(LEAST_RATIO) } else { 1.0 };
                // With several targets l1 is in their units and l2 is not, so the grid must reach a small l2 too.
                let is_several = study.problem.loss().is_quadratic() && study.problem.outputs() > 1;
                let unit =
                    if is_several && convention == Convention::Glmnet && top.l1 > 0.0 { top.spread } else { 1.0 };
                let first = if l1_ratio == 0.0 { first / unit } else { first };
                let end = if adaptive && 0.0 < l1_ratio && l1_ratio < 1.0 { end / unit.max(1.0) } else { end };
                let (mut curve, may_separate) = (Curve::new(study), study.problem.outcome.strata().is_some());
                for index in 0..MOST_EXTENSION * count {
                    let lambda = first * end.powf(index as f64 / (count - 1).max(1) as f64);
                    let level = Level::new(lambda, l1_ratio, convention);
                    let Some(standings) = advance(level, (index + 1) as f64 / count as f64)? else { break };
                    let separated = may_separate && standings[0].explained >= SEPARATED;
                    let falling = curve.falls_to(&standings) && !separated;
                    let (last, saturated) = (index + 1 >= count, top.l1 == 0.0 || standings[0].explained >= SATURATED);
                    let is_done = if adaptive { (last || saturated) && !falling } else { last };
                    if is_done {
                        break;
                    }
                }
            }
        }
        let mut traces = tracer.finish()?;
        // A relaxed fit may have solved the penalised half of the last level.
        traces.iter_mut().for_each(|trace| trace.visits.truncate(solved));
        traces[0].unsolved = unsolved;
        Ok(traces)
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
        // A perfect fit falls for ever. It is stopped well above the rounding of the sums, which would make its end random.
        fall.is_finite() && fall > 1e-4 * mean.abs() && mean.abs() > 1e-13 * first.abs()
    }
}
