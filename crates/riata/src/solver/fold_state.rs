//! One fold's working set, iterate and penalty. The exact solver and the network both move this state.

use super::duplicates::{Newcomer, find_duplicates};
use super::working_set::WorkingSet;
use super::{FoldPath, GridPoint, Metrics, PathPoint, Record, Solution};
use crate::Result;
use crate::folds::FULL_FIT;
use crate::objective::{CvProblem, Iterate, Objective, Scan};
use crate::penalty::{FoldedConcave, LossBounds, Strength, norm};
use crate::runtime::Workers;

/// The ridge weight, against the summed loss, that goes with a concave penalty. That stops shrinking, so without it separable
/// data would have no solution.
const CONCAVE_RIDGE: f64 = 0.1;

pub(crate) struct FoldState {
    pub set: WorkingSet,
    /// The coefficients on the working set, with the loss and gradient there.
    pub iterate: Iterate,
    pub strength: Strength,
    /// The loss of the intercept and the offset alone.
    pub null_loss: f64,
    /// Whether those already fit perfectly, which leaves nothing to solve.
    pub constant: bool,
    pub gap: f64,
    /// Whether the iterate has moved since the last KKT scan.
    pub moved: bool,
    /// What is added to l2 at every lambda above 0.
    least_l2: f64,
    /// Pairs of places: a column in the working set, and a later duplicate of it that is kept out.
    duplicates: Vec<(usize, usize)>,
}

impl FoldState {
    pub fn new(cv_problem: &CvProblem, fold: usize, concave: Option<FoldedConcave>) -> Self {
        let zeros = vec![0.0; cv_problem.problem.outputs()];
        let is_unbounded = concave.is_some() && !cv_problem.problem.loss().is_quadratic();
        Self {
            least_l2: if is_unbounded { CONCAVE_RIDGE / cv_problem.rows(fold) } else { 0.0 },
            set: WorkingSet::new(cv_problem, fold, concave),
            iterate: Iterate { coefficients: zeros.clone(), gradient: zeros, ..Iterate::default() },
            strength: Strength::default(),
            null_loss: 0.0,
            constant: false,
            gap: 0.0,
            moved: true,
            duplicates: Vec::new(),
        }
    }

    /// Takes the present loss as the null model's, against which the gap is measured.
    pub fn adopt_null_loss(&mut self) {
        self.constant |= self.iterate.loss <= 1e-13 * self.null_loss;
        self.null_loss = self.iterate.loss;
        self.gap = 0.0;
    }

    /// For squared error, the standard deviation of the target: the natural size of a gradient.
    pub fn spread(&self) -> f64 {
        (2.0 * self.null_loss).sqrt()
    }

    pub fn measure_gap(&mut self, slope: &[f64]) {
        let bounds = LossBounds { loss: self.iterate.loss, pearson: self.iterate.pearson, null_loss: self.null_loss };
        self.gap = self.set.penalty.gap(self.strength, &self.iterate.coefficients, slope, bounds);
    }

    pub fn strength_at(&self, cv_problem: &CvProblem, grid_point: GridPoint) -> Strength {
        let scaled = cv_problem.problem.loss().is_quadratic() && cv_problem.problem.outputs() == 1 && !self.constant;
        let strength = grid_point
            .strength_for(if scaled { self.spread() } else { 1.0 }, cv_problem.scalings[self.set.fold].weight);
        Strength { l2: strength.l2 + if strength.l1 > 0.0 { self.least_l2 } else { 0.0 }, ..strength }
    }

    /// Whether the columns are so few that screening them would cost more than it saves.
    pub fn takes_every_column(cv_problem: &CvProblem) -> bool {
        let width = cv_problem.problem.slot_count();
        width <= 256 && cv_problem.fold_counts[FULL_FIT].training.rows as usize >= 2 * width
    }

    /// Moves to a new lambda, and admits the blocks that the strong rule expects to be non-zero there.
    pub fn prepare(&mut self, cv_problem: &CvProblem, objective: &dyn Objective, strength: Strength) {
        self.strength = strength;
        if self.set.scores.has_outsiders() {
            let every = strength.l1 == 0.0 || Self::takes_every_column(cv_problem);
            self.admit(
                cv_problem,
                objective,
                &if every { self.set.scores.outsiders() } else { self.set.strong_set(strength.l1) },
            );
        }
    }

    /// Sets up a refit: only these rising groups and the unpenalised ones may be non-zero, with no l1 and one l2 for
    /// all. Says whether that moved the iterate.
    pub fn restrict(&mut self, cv_problem: &CvProblem, objective: &dyn Objective, groups: &[usize], l2: f64) -> bool {
        self.strength = Strength { l1: 0.0, l2 };
        let blocks = groups.iter().flat_map(|&group| cv_problem.problem.blocks_of(group));
        let joining: Vec<usize> = blocks.filter(|&block| self.set.scores.is_outside(block)).collect();
        self.admit(cv_problem, objective, &joining);
        self.set.restrict(cv_problem, groups, l2);
        let penalty = &self.set.penalty;
        let pinned = self
            .iterate
            .coefficients
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| penalty.lower[*index] == penalty.upper[*index]);
        pinned.fold(false, |moved, (_, value)| (std::mem::take(value) != 0.0) | moved)
    }

    /// Admits the KKT violators of the last scan. Says whether there were any.
    pub fn admit_violators(&mut self, cv_problem: &CvProblem, objective: &dyn Objective) -> bool {
        let violators = std::mem::take(&mut self.set.violators);
        self.admit(cv_problem, objective, &violators);
        !violators.is_empty()
    }

    /// Adds blocks to the working set, at zero.
    pub fn admit(&mut self, cv_problem: &CvProblem, objective: &dyn Objective, blocks: &[usize]) {
        if blocks.is_empty() || self.constant {
            return;
        }
        let problem = cv_problem.problem;
        let slots: Vec<usize> = blocks.iter().flat_map(|&block| problem.slots_of(block)).collect();
        let gradient = objective.gradient(self.set.fold, &slots);
        let mut rest = gradient.as_slice();
        let parts: Vec<&[f64]> =
            blocks.iter().filter_map(|&block| rest.split_off(..problem.slots_of(block).count())).collect();
        let mut newcomers = vec![Vec::new(); problem.blocks_of(0).count()];
        for (&block, part) in blocks.iter().zip(&parts) {
            let group = &problem.layout.groups[problem.group_of(block)];
            if group.places.len() == 1 && self.strength.l2 * group.l2 == 0.0 {
                newcomers[block / problem.layout.groups.len()].push(Newcomer {
                    block,
                    place: group.places.start,
                    gradient: norm(part),
                });
            }
        }
        let alike = |newcomers| find_duplicates(cv_problem, objective, self.set.fold, newcomers, self.spread());
        let mut duplicates: Vec<_> = newcomers.into_iter().flat_map(alike).collect();
        duplicates.sort_unstable_by_key(|(_, copy)| copy.block);
        for (&block, part) in blocks.iter().zip(parts) {
            if duplicates.binary_search_by_key(&block, |(_, copy)| copy.block).is_ok() {
                self.set.scores.stop_scoring(block);
            } else {
                self.set.push(cv_problem, block);
                self.iterate.gradient.extend(part);
            }
        }
        self.iterate.coefficients.resize(self.set.slots.len(), 0.0);
        self.duplicates.extend(duplicates.iter().map(|(first, copy)| (first.place, copy.place)));
    }

    /// The penalised groups that have a coefficient, rising.
    pub fn active_groups(&self, cv_problem: &CvProblem) -> Vec<usize> {
        let is_active = |range: &std::ops::Range<usize>| {
            self.set.penalty.l2[range.start] > 0.0 && norm(&self.iterate.coefficients[range.clone()]) > 0.0
        };
        let blocks = self.set.penalty.blocks().zip(&self.set.blocks).filter(|(range, _)| is_active(range));
        let mut groups: Vec<usize> = blocks.map(|(_, &block)| cv_problem.problem.group_of(block)).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// Finds each fold's KKT violators: the blocks outside its working set whose gradients exceed their l1. One pass
    /// over X serves all folds that have moved.
    pub fn scan(
        states: &mut [&mut Self],
        cv_problem: &CvProblem,
        objective: &mut dyn Objective,
        workers: Workers,
    ) -> Result<()> {
        let searches = |state: &&mut &mut Self| state.set.scores.has_outsiders() && !state.constant;
        states.iter_mut().for_each(|state| state.moved |= !state.set.scores.hold_at(state.strength.l1));
        let moved = states.iter_mut().filter(searches).filter(|state| state.moved);
        let mut scans: Vec<Scan> = Vec::new();
        for state in moved {
            let spread = state.spread();
            scans.push(state.set.scores.request_scan(cv_problem.problem, state.strength.l1, spread));
        }
        if !scans.is_empty() {
            objective.scan(&mut scans, workers)?;
        }
        let screen = |state: &mut &mut Self| {
            let set = &mut state.set;
            let l1 = state.strength.l1;
            let may_have = !std::mem::take(&mut state.moved) || set.scores.score(cv_problem.problem, l1);
            set.violators = if may_have { set.scores.above(l1) } else { Vec::new() };
            Ok(())
        };
        workers.map(states.iter_mut().filter(searches), screen).map(drop)
    }

    /// The coefficients in the user's units.
    pub fn solution(&self, cv_problem: &CvProblem) -> Solution {
        let problem = cv_problem.problem;
        let layout = &cv_problem.problem.layout;
        let centred = self.centred(cv_problem);
        let is_bounded = self.set.penalty.is_bounded();
        let output = |((indices, places), shift): ((Vec<usize>, Vec<usize>), &f64)| {
            let coefficients: Vec<f64> = indices.into_iter().map(|index| centred[index]).collect();
            let (factors, constant) = cv_problem.scalings[self.set.fold].expand(&places, &coefficients);
            let mut intercept = constant + shift;
            let mut terms = Vec::new();
            for (&place, factor) in places.iter().zip(factors).skip(1).filter(|(_, factor)| *factor != 0.0) {
                intercept -= factor * layout.columns[place].shift;
                let factor = if is_bounded { factor.clamp(layout.lower[place], layout.upper[place]) } else { factor };
                terms.push((layout.columns[place].column, factor));
            }
            Solution::new(if problem.intercept { intercept } else { 0.0 }, terms)
        };
        let mut outputs: Vec<Solution> =
            problem.by_output(&self.set.slots).into_iter().zip(&problem.shifts).map(output).collect();
        if problem.anchor.is_some() {
            // Only the differences between the classes' intercepts mean anything.
            let mean = outputs.iter().map(|output| output.intercept).sum::<f64>() / outputs.len() as f64;
            outputs.iter_mut().for_each(|output| output.intercept -= mean);
        }
        Solution::joined(outputs)
    }

    pub fn metrics(&self, cv_problem: &CvProblem, objective: &dyn Objective) -> Metrics {
        let fold = self.set.fold;
        let is_full_fit = self.set.fold == FULL_FIT;
        let validation =
            cv_problem.plan.folds[fold].held.map_or(f64::NAN, |_| objective.validation(fold, cv_problem.measure));
        let explained = if self.constant { 0.0 } else { (1.0 - self.iterate.loss / self.null_loss).max(0.0) };
        let has_variables =
            |block: usize| cv_problem.problem.layout.groups[cv_problem.problem.group_of(block)].variables > 0;
        let blocks = self.set.penalty.blocks().zip(&self.set.blocks);
        let blocks = blocks
            .filter(|(range, block)| norm(&self.iterate.coefficients[range.clone()]) > 0.0 && has_variables(**block));
        let fewest_variables = if is_full_fit { blocks.count() / cv_problem.problem.blocks_of(0).count() } else { 0 };
        Metrics { validation, explained, fewest_variables, kept_bytes: 0 }
    }

    /// Adds the present solution to the fold's path.
    pub fn record(
        &self,
        cv_problem: &CvProblem,
        objective: &dyn Objective,
        lambda: f64,
        record: Record,
        fold_path: &mut FoldPath,
    ) -> Metrics {
        let solution = record.keeps(self.set.fold).then(|| self.solution(cv_problem));
        let terms: usize = solution.iter().flat_map(Solution::outputs).map(|output| output.values.len()).sum();
        let metrics = Metrics {
            kept_bytes: PathPoint::BYTES + Solution::TERM_BYTES * terms,
            ..self.metrics(cv_problem, objective)
        };
        fold_path.points.push(PathPoint { lambda, metrics, gap: self.gap, solution });
        metrics
    }

    /// Records what holds at every lambda: the duplicates, and whether the target is constant.
    pub fn finish_path(&self, cv_problem: &CvProblem, fold_path: &mut FoldPath) {
        let column = |place: usize| cv_problem.problem.layout.columns[place].column;
        fold_path.duplicates = self.duplicates.iter().map(|&(first, copy)| (column(first), column(copy))).collect();
        fold_path.duplicates.sort_unstable();
        fold_path.duplicates.dedup();
        fold_path.constant = self.constant;
    }
}
