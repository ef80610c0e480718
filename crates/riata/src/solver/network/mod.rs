//! The neural lasso of Delgado, Curbelo and Carreras: paths traced by training a network with Adam.

mod adam;
mod layer;
#[cfg(test)]
mod tests;
mod trainee;

use super::exact::Exact;
use super::fold_state::Walker;
use super::{Convention, Level, Record, Standing, Trace, Tracer, Walkers};
use crate::Result;
use crate::linalg::largest_magnitude;
use crate::objective::{Query, Study, Sums};
use crate::runtime::Reservation;
use crate::runtime::Workers;
use layer::{FIRST_GAMMA, Layer};
pub use trainee::History;
use trainee::Trainee;

/// The learning rate at which the step sizes below were chosen.
pub(crate) const USUAL_RATE: f64 = 0.01;

/// With gamma fixed, training at one lambda stops once no slope is above this share of the penalty's.
const SETTLED: f64 = 0.005;

/// With gamma fixed, the most that lambda falls between two rounds of training.
const LONGEST_STRIDE: f64 = 0.85;
const MOST_STRIDES: usize = 60;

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
    study: &'a Study<'a>,
    sums: Box<dyn Sums + 'a>,
    trainees: Vec<Trainee>,
    trainer: Trainer,
    record: Record,
    workers: Workers<'a>,
    _reservation: Reservation,
}

impl<'a> Network<'a> {
    /// Takes over members that stand at their null models.
    pub fn new(study: &'a Study<'a>, start: Exact<'a>, trainer: Trainer, record: Record, workers: Workers<'a>) -> Self {
        let (sums, reservation, members) = start.into_parts();
        let trainee = |(walker, trace): (Walker, Trace)| {
            let unwanted = record == Record::Folds && walker.set.member == 0;
            let idle = unwanted || walker.constant || !walker.set.scores.has_outsiders();
            Trainee::new(Layer::new(study, walker), trace, if idle { 0 } else { trainer.epochs })
        };
        let trainees = members.into_iter().map(trainee).collect();
        Self { study, sums, trainees, trainer, record, workers, _reservation: reservation }
    }

    fn evaluate(&mut self, chosen: &[bool]) -> Result<()> {
        let mut layers: Vec<&mut Layer> = among(&mut self.trainees, chosen).map(|trainee| &mut trainee.layer).collect();
        if !layers.is_empty() {
            let walkers = layers.iter_mut().map(|layer| &mut layer.walker);
            let mut queries: Vec<Query> = walkers
                .map(|Walker { set, point, .. }| Query { member: set.member, slots: &set.slots, point })
                .collect();
            self.sums.evaluate(&mut queries, self.workers)?;
            layers.into_iter().for_each(Layer::refresh);
        }
        Ok(())
    }

    /// Runs epochs on every member that passes the test, until none does.
    fn train_while(&mut self, level: Level, unfinished: impl Fn(&Trainee) -> bool) -> Result<()> {
        let members: Vec<usize> = (0..self.trainees.len()).collect();
        self.sums.take_curvature(&members, false, self.workers)?;
        for Trainee { layer, .. } in &mut self.trainees {
            layer.curvature = self.sums.hessian_diagonal(layer.walker.set.member, &layer.walker.set.slots);
            layer.refresh();
        }
        let Trainer { trains_gamma, learning_rate, .. } = self.trainer;
        loop {
            let chosen: Vec<bool> =
                self.trainees.iter().map(|trainee| trainee.epochs_left > 0 && unfinished(trainee)).collect();
            if !chosen.contains(&true) {
                return Ok(());
            }
            for trainee in among(&mut self.trainees, &chosen) {
                // A ridge part shrinks the coefficients, and the steps with them.
                let fixed = trainee.restraint * trainee.step / (1.0 + trainee.layer.walker.strength.l2);
                trainee.layer.step(fixed, if trains_gamma { learning_rate } else { 0.0 });
                trainee.epochs_left -= 1;
            }
            self.workers.check()?;
            self.evaluate(&chosen)?;
            let pruned: Vec<bool> = self
                .trainees
                .iter_mut()
                .zip(&chosen)
                .map(|(trainee, &chosen)| chosen && trainee.layer.prune(&*self.sums))
                .collect();
            self.evaluate(&pruned)?;
            for trainee in among(&mut self.trainees, &chosen) {
                trainee.restrain(self.study, level.strength.l2 > 0.0);
                if trains_gamma || self.record.keeps(trainee.layer.walker.set.member) {
                    trainee.log_epoch(self.study, &*self.sums, trains_gamma);
                }
            }
        }
    }

    /// Admits the outside columns that fail the zero test. Says whether there were any.
    fn admit_suspects(&mut self) -> Result<bool> {
        let mut walkers: Vec<&mut Walker> = self.trainees.iter_mut().map(|trainee| &mut trainee.layer.walker).collect();
        Walker::scan(&mut walkers, self.study, &mut *self.sums, self.workers)?;
        Ok(walkers.into_iter().fold(false, |any, walker| walker.admit_suspects(self.study, &*self.sums) | any))
    }

    /// Trains gamma and the weights until lambda has fallen to the level.
    fn fall_to(&mut self, level: Level) -> Result<()> {
        for trainee in &mut self.trainees {
            let (goal, layer) = (trainee.goal(self.study, level), &mut trainee.layer);
            if trainee.lambda.is_nan() {
                // The penalty on the weights is the one that just empties this member's model.
                let top = layer.walker.strength.l1;
                let scale = if goal.l1 > 0.0 && top > 0.0 { top / goal.l1 } else { 1.0 };
                (layer.on_weights, layer.gamma, trainee.lambda) =
                    (goal.times(scale), FIRST_GAMMA, level.lambda * scale);
                trainee.step = self.trainer.learning_rate * top.min(layer.unit);
            }
            if trainee.epochs_left > 0 {
                layer.walker.prepare(self.study, &*self.sums, goal);
            }
        }
        self.train_while(level, |trainee| trainee.lambda / trainee.layer.gamma > level.lambda)?;
        self.admit_suspects().map(drop)
    }

    /// With gamma at 1, trains the weights at the level.
    fn settle_at(&mut self, level: Level) -> Result<()> {
        for trainee in self.trainees.iter_mut().filter(|trainee| !trainee.layer.walker.constant) {
            let (goal, layer) = (trainee.goal(self.study, level), &mut trainee.layer);
            layer.walker.prepare(self.study, &*self.sums, goal);
            let now = &layer.walker.point.coefficients;
            trainee.earlier.resize(now.len(), 0.0);
            // Logistic coefficients keep growing as lambda falls, so the step follows their last change.
            let changes: Vec<f64> = now.iter().zip(&trainee.earlier).map(|(now, earlier)| now - earlier).collect();
            let change = if trainee.lambda.is_nan() { 0.0 } else { largest_magnitude(&changes) };
            let pull = (goal.l1 + goal.l2 * layer.unit).clamp(1e-5 * layer.unit, layer.unit);
            trainee.step = self.trainer.learning_rate / USUAL_RATE * (0.01 * pull).max(0.05 * change);
            trainee.earlier.clone_from(now);
            (layer.on_weights, trainee.lambda, trainee.epochs_left) = (goal, level.lambda, self.trainer.epochs);
            layer.forget_momentum();
        }
        loop {
            self.train_while(level, |trainee| trainee.layer.relative_slope() > SETTLED)?;
            if !self.admit_suspects()? {
                return Ok(());
            }
        }
    }

    /// Adam's steps are short, so a distant level is reached through the ones between.
    fn approach(&mut self, level: Level) -> Result<()> {
        let first = &self.trainees[0];
        let now = first.layer.on_weights.l1 + first.layer.on_weights.l2;
        let end = if level.lambda > 0.0 { level } else { Level::new(1e-4 * now, 1.0, Convention::Mean) };
        let goal = first.goal(self.study, end);
        let strides = ((goal.l1 + goal.l2) / now).log(LONGEST_STRIDE).floor().min(4000.0) as i32;
        for stride in (1..=strides).rev().take(MOST_STRIDES) {
            let factor = LONGEST_STRIDE.powi(-stride);
            self.settle_at(Level { lambda: end.lambda * factor, strength: end.strength.times(factor), ..end })?;
        }
        Ok(())
    }
}

fn among<'a>(trainees: &'a mut [Trainee], chosen: &'a [bool]) -> impl Iterator<Item = &'a mut Trainee> {
    trainees.iter_mut().zip(chosen).filter_map(|(trainee, &chosen)| chosen.then_some(trainee))
}

impl Walkers for Network<'_> {
    fn walkers(&self) -> (Vec<&Walker>, &dyn Sums) {
        (self.trainees.iter().map(|trainee| &trainee.layer.walker).collect(), &*self.sums)
    }
}

impl Tracer for Network<'_> {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>> {
        if self.trainer.trains_gamma {
            self.fall_to(level)?;
        } else {
            self.approach(level)?;
            self.settle_at(level)?;
        }
        let visit = |Trainee { layer, trace, .. }: &mut Trainee| {
            layer.refresh();
            if !layer.walker.constant {
                layer.walker.measure_gap(&layer.slope);
            }
            layer.walker.visit(self.study, &*self.sums, level.lambda, self.record, trace)
        };
        Ok(self.trainees.iter_mut().map(visit).collect())
    }

    fn is_spent(&self) -> bool {
        self.trainer.trains_gamma && self.trainees.iter().all(|trainee| trainee.epochs_left == 0)
    }

    fn finish(&mut self) -> Result<Vec<Trace>> {
        let finish = |mut trainee: Trainee| {
            trainee.layer.walker.sign_off(self.study, &mut trainee.trace);
            trainee.trace
        };
        Ok(self.trainees.drain(..).map(finish).collect())
    }
}
