//! The working set: the blocks that a fold solves for. All others are held at zero until the KKT check admits them.

use std::ops::Range;

use super::screening::Screening;
use crate::objective::{CvProblem, Iterate};
use crate::penalty::{BlockPenalty, FoldedConcave, norm};

/// The strong rule admits a block whose extrapolated score is within this many steps of the grid of the next l1.
const PREDICTION_MARGIN: f64 = 0.25;

/// A zero block is dropped if its extrapolated score is further than this many steps below it.
const FAR: f64 = 0.5;

/// The ridge weight in a refit, against the summed loss, for each column of a curve or a pair. With none, a refit would
/// follow the noise with all its wiggles.
const BASIS_RIDGE: f64 = 1.0;

/// Keeps the values at these rising positions, as far as there are any.
pub(super) fn keep_at(values: &mut Vec<f64>, kept: &[usize]) {
    *values = kept.iter().map_while(|&index| values.get(index).copied()).collect();
}

pub(crate) struct WorkingSet {
    pub fold: usize,
    pub slots: Vec<usize>,
    pub penalty: BlockPenalty,
    /// The blocks in the set, in its order.
    pub blocks: Vec<usize>,
    /// Blocks outside the set that may violate the KKT conditions, from the last scan.
    pub violators: Vec<usize>,
    pub scores: Screening,
    /// The null model's curvature, by which a concave penalty is scaled.
    pub curvature: f64,
}

impl WorkingSet {
    /// The intercepts alone.
    pub fn new(cv_problem: &CvProblem, fold: usize, concave: Option<FoldedConcave>) -> Self {
        let mut set = Self {
            fold,
            slots: Vec::new(),
            penalty: BlockPenalty::default(),
            blocks: Vec::new(),
            violators: Vec::new(),
            scores: Screening::new(cv_problem, fold),
            curvature: 1.0,
        };
        set.penalty.concave = concave;
        cv_problem.problem.blocks_of(0).for_each(|block| set.push(cv_problem, block));
        set
    }

    pub fn push(&mut self, cv_problem: &CvProblem, block: usize) {
        let problem = cv_problem.problem;
        let number = cv_problem.problem.group_of(block);
        let start = self.slots.len();
        let l1 = cv_problem.l1_factor(self.fold, number);
        let discount = cv_problem.scalings[self.fold].discount(number);
        for slot in problem.slots_of(block) {
            let (lower, upper) = self.bounds(cv_problem, number, slot);
            self.slots.push(slot);
            self.penalty.l1.push(l1);
            self.penalty.l2.push(problem.layout.groups[number].l2 * discount * discount);
            self.penalty.loss_curvature.extend(self.penalty.concave.map(|_| self.curvature * discount * discount));
            self.penalty.lower.push(lower);
            self.penalty.upper.push(upper);
        }
        self.blocks.push(block);
        if self.slots.len() - start > 1 {
            self.penalty.groups.push(start..self.slots.len());
        }
        self.scores.stop_scoring(block);
    }

    /// A coefficient's bounds on the solver's scale. Both are 0 for a column that is constant in this fold.
    fn bounds(&self, cv_problem: &CvProblem, group: usize, slot: usize) -> (f64, f64) {
        let layout = &cv_problem.problem.layout;
        let (output, place) = cv_problem.problem.locate(slot);
        let inverse = cv_problem.scalings[self.fold].inverse[place];
        let is_anchored = cv_problem.problem.anchor == Some(output)
            && layout.groups[group].is_free()
            && cv_problem.problem.is_unidentified(place);
        if inverse > 0.0 && !is_anchored {
            (layout.lower[place] / inverse, layout.upper[place] / inverse)
        } else {
            (0.0, 0.0)
        }
    }

    /// Holds the penalised groups that are not allowed at zero, and gives all others the same l2, unless they are
    /// curves or pairs.
    pub fn restrict(&mut self, cv_problem: &CvProblem, allowed: &[usize], l2: f64) {
        let layout = &cv_problem.problem.layout;
        let mut index = 0;
        for &block in &self.blocks {
            let number = cv_problem.problem.group_of(block);
            let is_free = layout.groups[number].is_free();
            let factor = match layout.is_basis_group(number) {
                true => BASIS_RIDGE * layout.groups[number].places.len() as f64 / (l2 * cv_problem.rows(self.fold)),
                false => f64::from(!is_free),
            };
            let stays = is_free || allowed.binary_search(&number).is_ok();
            for slot in cv_problem.problem.slots_of(block) {
                (self.penalty.lower[index], self.penalty.upper[index]) =
                    if stays { self.bounds(cv_problem, number, slot) } else { (0.0, 0.0) };
                self.penalty.l2[index] = factor;
                index += 1;
            }
        }
    }

    /// The blocks that the strong rule expects to be non-zero at `l1`.
    pub fn strong_set(&self, l1: f64) -> Vec<usize> {
        self.scores.strongest(self.scores.strong_rule(l1, PREDICTION_MARGIN))
    }

    /// Drops the zero blocks with low scores, if there are enough to repay the work. Returns the positions that stay.
    ///
    /// A block that is not zero in an `earlier` iterate stays, or that iterate would no longer match its gradient.
    pub fn prune(
        &mut self,
        cv_problem: &CvProblem,
        iterate: &Iterate,
        earlier: &[&Iterate],
        l1: f64,
    ) -> Option<Vec<usize>> {
        let idle = iterate.coefficients.iter().filter(|&&value| value == 0.0).count();
        if idle < 12 + self.slots.len() / 10 {
            return None;
        }
        let score = |iterate: &Iterate, block: &Range<usize>| {
            iterate.gradient.get(block.clone()).map(|gradient| norm(gradient) / self.penalty.l1[block.start])
        };
        let scores = |block: &Range<usize>| {
            let now = score(iterate, block).unwrap_or(0.0);
            [now, earlier.first().and_then(|iterate| score(iterate, block)).unwrap_or(now)]
        };
        let rule = self.scores.strong_rule(l1, FAR);
        let is_zero = |iterate: &Iterate, block: &Range<usize>| {
            iterate.coefficients.get(block.clone()).is_none_or(|values| norm(values) == 0.0)
        };
        let is_far = |block: &Range<usize>| {
            is_zero(iterate, block)
                && rule.is_missed_by(scores(block))
                && earlier.iter().all(|iterate| is_zero(iterate, block))
        };
        let far: usize = self.penalty.blocks().filter(is_far).map(|block| block.len()).sum();
        if far < 8 + self.slots.len() / 32 {
            return None;
        }
        let mut kept = Vec::new();
        let mut numbers = Vec::new();
        for (block, &number) in self.penalty.blocks().zip(&self.blocks) {
            if is_far(&block) {
                self.scores.resume(number, self.penalty.l1[block.start], scores(&block));
            } else {
                kept.extend(block);
                numbers.push(number);
            }
        }
        (self.slots, self.blocks) = Default::default();
        self.penalty = BlockPenalty { concave: self.penalty.concave, ..BlockPenalty::default() };
        numbers.into_iter().for_each(|number| self.push(cv_problem, number));
        Some(kept)
    }
}
