//! The neural lasso of Delgado, Curbelo and Carreras: paths traced by training a network with Adam.

mod adam;
mod layer;
#[cfg(test)]
mod tests;
mod trainee;

use super::exact::ExactSolver;
use super::fold_state::FoldState;
use super::{Convention, FoldPath, FoldStates, GridPoint, Metrics, PathSolver, Record};
use crate::Result;
use crate::folds::FULL_FIT;
use crate::linalg::largest_magnitude;
use crate::objective::{CvProblem, Objective, Query};
use crate::runtime::Reservation;
use crate::runtime::Workers;
use layer::{FIRST_GAMMA, Layer};
pub use trainee::History;
use trainee::Trainee;

/// The learning rate at which the step sizes below were chosen.
pub(crate) const USUAL_RATE: f64 = 0.01;

/// With gamma fixed, training at one lambda stops once no KKT violation is above this share of the penalty's
/// derivative.
const SETTLED: f64 = 0.005;

/// With gamma fixed, lambda falls by no more than this factor between two rounds of training.
const LONGEST_STRIDE: f64 = 0.85;
const MOST_STRIDES: usize = 60;

/// With gamma fixed, the step falls evenly to zero over this last share of a lambda's epochs.
///
/// At a constant step Adam oscillates about the minimum, and the epochs could run out while it is far from it.
const ANNEALED_SHARE: f64 = 0.3;

/// How a network is trained.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trainer {
    /// Whether gamma is trained, so that lambda falls by itself, or fixed at 1.
    pub trains_gamma: bool,
    pub learning_rate: f64,
    /// The most epochs: in all if gamma is trained, else at each lambda.
    pub epochs: usize,
}

pub(crate) struct Network<'a> {
    cv_problem: &'a CvProblem<'a>,
    objective: Box<dyn Objective + 'a>,
    trainees: Vec<Trainee>,
    trainer: Trainer,
    record: Record,
    workers: Workers<'a>,
    _reservation: Reservation,
}

impl<'a> Network<'a> {
    /// Takes over folds that stand at their null models.
    pub fn new(
        cv_problem: &'a CvProblem<'a>,
        start: ExactSolver<'a>,
        trainer: Trainer,
        record: Record,
        workers: Workers<'a>,
    ) -> Self {
        let (objective, reservation, folds) = start.into_parts();
        let trainee = |(state, fold_path): (FoldState, FoldPath)| {
            let unwanted = record == Record::Folds && state.set.fold == FULL_FIT;
            let idle = unwanted || state.constant || !state.set.scores.has_outsiders();
            Trainee::new(Layer::new(cv_problem, state), fold_path, if idle { 0 } else { trainer.epochs })
        };
        let trainees = folds.into_iter().map(trainee).collect();
        Self { cv_problem, objective, trainees, trainer, record, workers, _reservation: reservation }
    }

    fn evaluate(&mut self, chosen: &[bool]) -> Result<()> {
        let mut layers: Vec<&mut Layer> = among(&mut self.trainees, chosen).map(|trainee| &mut trainee.layer).collect();
        if !layers.is_empty() {
            let states = layers.iter_mut().map(|layer| &mut layer.state);
            let mut queries: Vec<Query> = states
                .map(|FoldState { set, iterate, .. }| Query { fold: set.fold, slots: &set.slots, iterate })
                .collect();
            self.objective.evaluate(&mut queries, self.workers)?;
            layers.into_iter().for_each(Layer::refresh);
        }
        Ok(())
    }

    /// Runs epochs on every fold that passes the test, until none does.
    fn train_while(&mut self, grid_point: GridPoint, unfinished: impl Fn(&Trainee) -> bool) -> Result<()> {
        let folds: Vec<usize> = (0..self.trainees.len()).collect();
        self.objective.take_curvature(&folds, false, self.workers)?;
        for Trainee { layer, .. } in &mut self.trainees {
            layer.curvature = self.objective.hessian_diagonal(layer.state.set.fold, &layer.state.set.slots);
            layer.refresh();
        }
        let Trainer { trains_gamma, learning_rate, epochs } = self.trainer;
        loop {
            let chosen: Vec<bool> =
                self.trainees.iter().map(|trainee| trainee.epochs_left > 0 && unfinished(trainee)).collect();
            if !chosen.contains(&true) {
                return Ok(());
            }
            for trainee in among(&mut self.trainees, &chosen) {
                // A ridge part shrinks the coefficients, and the steps with them.
                let step = trainee.restraint * trainee.step / (1.0 + trainee.layer.state.strength.l2);
                if trains_gamma {
                    trainee.layer.step(step, learning_rate);
                } else {
                    let share_left = trainee.epochs_left as f64 / epochs as f64;
                    trainee.layer.step(step * (share_left / ANNEALED_SHARE).min(1.0), 0.0);
                }
                trainee.epochs_left -= 1;
            }
            self.workers.check()?;
            self.evaluate(&chosen)?;
            let pruned: Vec<bool> = self
                .trainees
                .iter_mut()
                .zip(&chosen)
                .map(|(trainee, &chosen)| chosen && trainee.layer.prune(&*self.objective))
                .collect();
            self.evaluate(&pruned)?;
            for trainee in among(&mut self.trainees, &chosen) {
                trainee.restrain(self.cv_problem, grid_point.strength.l2 > 0.0);
                if trains_gamma || self.record.keeps(trainee.layer.state.set.fold) {
                    trainee.log_epoch(self.cv_problem, &*self.objective, trains_gamma);
                }
            }
        }
    }

    /// Admits the outside columns that fail the zero test. Says whether there were any.
    fn admit_violators(&mut self) -> Result<bool> {
        let mut states: Vec<&mut FoldState> =
            self.trainees.iter_mut().map(|trainee| &mut trainee.layer.state).collect();
        FoldState::scan(&mut states, self.cv_problem, &mut *self.objective, self.workers)?;
        Ok(states.into_iter().fold(false, |any, state| state.admit_violators(self.cv_problem, &*self.objective) | any))
    }

    /// Trains gamma and the weights until the network's own lambda has fallen to that of `grid_point`.
    fn fall_to(&mut self, grid_point: GridPoint) -> Result<()> {
        for trainee in &mut self.trainees {
            let goal = trainee.goal(self.cv_problem, grid_point);
            let layer = &mut trainee.layer;
            if trainee.lambda.is_nan() {
                // The penalty on the weights is fixed at the least one that gives this fold its null model.
                let top = layer.state.strength.l1;
                let scale = if goal.l1 > 0.0 && top > 0.0 { top / goal.l1 } else { 1.0 };
                layer.on_weights = goal.times(scale);
                layer.gamma = FIRST_GAMMA;
                trainee.lambda = grid_point.lambda * scale;
                trainee.step = self.trainer.learning_rate * top.min(layer.unit);
            }
            if trainee.epochs_left > 0 {
                layer.state.prepare(self.cv_problem, &*self.objective, goal);
            }
        }
        self.train_while(grid_point, |trainee| trainee.lambda / trainee.layer.gamma > grid_point.lambda)?;
        self.admit_violators().map(drop)
    }

    /// With gamma at 1, trains the weights at one lambda.
    fn settle_at(&mut self, grid_point: GridPoint) -> Result<()> {
        for trainee in self.trainees.iter_mut().filter(|trainee| !trainee.layer.state.constant) {
            let goal = trainee.goal(self.cv_problem, grid_point);
            let layer = &mut trainee.layer;
            layer.state.prepare(self.cv_problem, &*self.objective, goal);
            let now = &layer.state.iterate.coefficients;
            trainee.earlier.resize(now.len(), 0.0);
            // Logistic coefficients keep growing as lambda falls, so the step follows their last change.
            let changes: Vec<f64> = now.iter().zip(&trainee.earlier).map(|(now, earlier)| now - earlier).collect();
            let change = if trainee.lambda.is_nan() { 0.0 } else { largest_magnitude(&changes) };
            let pull = (goal.l1 + goal.l2 * layer.unit).clamp(1e-5 * layer.unit, layer.unit);
            trainee.step = self.trainer.learning_rate / USUAL_RATE * (0.01 * pull).max(0.05 * change);
            trainee.earlier.clone_from(now);
            layer.on_weights = goal;
            trainee.lambda = grid_point.lambda;
            trainee.epochs_left = self.trainer.epochs;
            layer.forget_momentum();
        }
        loop {
            self.train_while(grid_point, |trainee| trainee.layer.relative_slope() > SETTLED)?;
            if !self.admit_violators()? {
                return Ok(());
            }
        }
    }

    /// Adam's steps are short, so a distant lambda is reached through the ones between.
    fn approach(&mut self, grid_point: GridPoint) -> Result<()> {
        let first = &self.trainees[FULL_FIT];
        let now = first.layer.on_weights.l1 + first.layer.on_weights.l2;
        let end = if grid_point.lambda > 0.0 { grid_point } else { GridPoint::new(1e-4 * now, 1.0, Convention::Mean) };
        let goal = first.goal(self.cv_problem, end);
        let strides = ((goal.l1 + goal.l2) / now).log(LONGEST_STRIDE).floor().min(4000.0) as i32;
        for stride in (1..=strides).rev().take(MOST_STRIDES) {
            let factor = LONGEST_STRIDE.powi(-stride);
            self.settle_at(GridPoint { lambda: end.lambda * factor, strength: end.strength.times(factor), ..end })?;
        }
        Ok(())
    }
}

fn among<'a>(trainees: &'a mut [Trainee], chosen: &'a [bool]) -> impl Iterator<Item = &'a mut Trainee> {
    trainees.iter_mut().zip(chosen).filter_map(|(trainee, &chosen)| chosen.then_some(trainee))
}

impl FoldStates for Network<'_> {
    fn states(&self) -> (Vec<&FoldState>, &dyn Objective) {
        (self.trainees.iter().map(|trainee| &trainee.layer.state).collect(), &*self.objective)
    }
}

impl PathSolver for Network<'_> {
    fn advance(&mut self, grid_point: GridPoint) -> Result<Vec<Metrics>> {
        if self.trainer.trains_gamma {
            self.fall_to(grid_point)?;
        } else {
            self.approach(grid_point)?;
            self.settle_at(grid_point)?;
        }
        let point = |Trainee { layer, fold_path, .. }: &mut Trainee| {
            layer.refresh();
            if !layer.state.constant {
                layer.state.measure_gap(&layer.slope);
            }
            layer.state.record(self.cv_problem, &*self.objective, grid_point.lambda, self.record, fold_path)
        };
        Ok(self.trainees.iter_mut().map(point).collect())
    }

    fn is_spent(&self) -> bool {
        self.trainer.trains_gamma && self.trainees.iter().all(|trainee| trainee.epochs_left == 0)
    }

    fn finish(&mut self) -> Result<Vec<FoldPath>> {
        let finish = |mut trainee: Trainee| {
            trainee.layer.state.finish_path(self.cv_problem, &mut trainee.fold_path);
            trainee.fold_path
        };
        Ok(self.trainees.drain(..).map(finish).collect())
    }
}
