//! The columns that a member solves on.

use std::ops::Range;

use super::screening::Scores;
use crate::objective::{Point, Study};
use crate::penalty::{Penalty, norm};

/// How far short of the next l1 a predicted score may fall and still count, in steps of the grid.
const PREDICTION_MARGIN: f64 = 0.25;

/// A zero block whose predicted score falls this far short is let go.
const FAR: f64 = 0.5;

/// Keeps the values at these rising positions, as far as there are any.
pub(super) fn keep_at(values: &mut Vec<f64>, kept: &[usize]) {
    *values = kept.iter().map_while(|&index| values.get(index).copied()).collect();
}

pub(crate) struct WorkingSet {
    pub member: usize,
    pub slots: Vec<usize>,
    pub penalty: Penalty,
    /// The blocks in the set, in its order.
    pub blocks: Vec<usize>,
    /// Outside blocks that may violate optimality, from the last scan.
    pub suspects: Vec<usize>,
    pub scores: Scores,
    /// The null model's curvature, by which a taper is scaled.
    pub curvature: f64,
}

impl WorkingSet {
    /// The intercepts alone.
    pub fn new(study: &Study, member: usize) -> Self {
        let mut set = Self {
            member,
            slots: Vec::new(),
            penalty: Penalty::default(),
            blocks: Vec::new(),
            suspects: Vec::new(),
            scores: Scores::new(study, member),
            curvature: 1.0,
        };
        study.problem.blocks_of(0).for_each(|block| set.push(study, block));
        set
    }

    pub fn push(&mut self, study: &Study, block: usize) {
        let (problem, number, start) = (study.problem, study.problem.group_of(block), self.slots.len());
        let (l1, discount) = (study.l1_factor(self.member, number), study.scalings[self.member].discount(number));
        self.penalty.taper = problem.taper;
        for slot in problem.slots_of(block) {
            let (lower, upper) = self.bounds(study, number, slot);
            self.slots.push(slot);
            self.penalty.l1.push(l1);
            self.penalty.l2.push(problem.layout.groups[number].l2 * discount * discount);
            self.penalty.softness.extend(problem.taper.map(|_| self.curvature * discount * discount));
            self.penalty.lower.push(lower);
            self.penalty.upper.push(upper);
        }
        self.blocks.push(block);
        if self.slots.len() - start > 1 {
            self.penalty.groups.push(start..self.slots.len());
        }
        self.scores.stop_scoring(block);
    }

    /// A coefficient's bounds on the solver's scale. Zeros pin a column that is constant for this member.
    fn bounds(&self, study: &Study, group: usize, slot: usize) -> (f64, f64) {
        let (layout, (output, place)) = (&study.problem.layout, study.problem.locate(slot));
        let inverse = study.scalings[self.member].inverse[place];
        let is_anchored =
            study.problem.anchor == Some(output) && layout.groups[group].is_free() && study.problem.is_adrift(place);
        if inverse > 0.0 && !is_anchored {
            (layout.lower[place] / inverse, layout.upper[place] / inverse)
        } else {
            (0.0, 0.0)
        }
    }

    /// Pins the penalised groups that are not allowed, and gives all the others the same l2 factor.
    pub fn restrict(&mut self, study: &Study, allowed: &[usize]) {
        let mut index = 0;
        for &block in &self.blocks {
            let number = study.problem.group_of(block);
            let is_free = study.problem.layout.groups[number].is_free();
            let stays = is_free || allowed.binary_search(&number).is_ok();
            for slot in study.problem.slots_of(block) {
                (self.penalty.lower[index], self.penalty.upper[index]) =
                    if stays { self.bounds(study, number, slot) } else { (0.0, 0.0) };
                self.penalty.l2[index] = f64::from(!is_free);
                index += 1;
            }
        }
    }

    /// The blocks whose scores, carried on along the path, come near `l1`.
    pub fn likely_at(&self, l1: f64) -> Vec<usize> {
        self.scores.strongest(self.scores.forecast(l1, PREDICTION_MARGIN))
    }

    /// Drops the zero blocks with low scores, if there are enough. Returns the positions that stay.
    ///
    /// A block that is not zero at an `earlier` point stays, or that point would no longer match its gradient.
    pub fn prune(&mut self, study: &Study, point: &Point, earlier: &[&Point], l1: f64) -> Option<Vec<usize>> {
        let idle = point.coefficients.iter().filter(|&&value| value == 0.0).count();
        if idle < 12 + self.slots.len() / 10 {
            return None;
        }
        let score = |point: &Point, block: &Range<usize>| {
            point.gradient.get(block.clone()).map(|gradient| norm(gradient) / self.penalty.l1[block.start])
        };
        let scores = |block: &Range<usize>| {
            let now = score(point, block).unwrap_or(0.0);
            [now, earlier.first().and_then(|point| score(point, block)).unwrap_or(now)]
        };
        let forecast = self.scores.forecast(l1, FAR);
        let is_zero = |point: &Point, block: &Range<usize>| {
            point.coefficients.get(block.clone()).is_none_or(|values| norm(values) == 0.0)
        };
        let is_far = |block: &Range<usize>| {
            is_zero(point, block)
                && forecast.is_missed_by(scores(block))
                && earlier.iter().all(|point| is_zero(point, block))
        };
        let far: usize = self.penalty.blocks().filter(is_far).map(|block| block.len()).sum();
        if far < 8 + self.slots.len() / 32 {
            return None;
        }
        let (mut kept, mut numbers) = (Vec::new(), Vec::new());
        for (block, &number) in self.penalty.blocks().zip(&self.blocks) {
            if is_far(&block) {
                self.scores.resume(number, self.penalty.l1[block.start], scores(&block));
            } else {
                kept.extend(block);
                numbers.push(number);
            }
        }
        (self.slots, self.blocks, self.penalty) = Default::default();
        numbers.into_iter().for_each(|number| self.push(study, number));
        Some(kept)
    }
}
