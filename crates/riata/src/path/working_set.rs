//! The columns that a member solves on, and the scores that say which others should join them.

use std::ops::Range;

use crate::kernels::{largest_magnitude, total, vectorized};
use crate::penalty::{Penalty, norm};
use crate::problem::Group;
use crate::sums::{Point, Scan, Study};

/// Blocks that may always join at once. More may when the set is already large.
const LEAST_INTAKE: usize = 32;

/// How far short of the next l1 a predicted score may fall and still count, in steps of the grid.
const PREDICTION_MARGIN: f64 = 0.5;

/// A zero block whose score is below this share of l1 is far from entering.
const FAR: f64 = 0.9;

/// The share of l1 by which a scan may overstate scores. That costs only some needless admissions.
const SCAN_SLACK: f64 = 0.1;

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
    /// By block: one over its l1 factor, or 0 unless it is outside and could join.
    reach: Vec<f64>,
    outsiders: usize,
    /// By block: the l1 below which it would enter, at the last two penalties scanned, newest first.
    scores: [Vec<f64>; 2],
    scanned_at: [f64; 2],
    bounded: bool,
    /// The usual l1 factor of one column.
    typical_factor: f64,
    /// The null model's curvature, by which a taper is scaled.
    pub curvature: f64,
}

impl WorkingSet {
    /// The intercepts alone.
    pub fn new(study: &Study, member: usize) -> Self {
        let (problem, scaling) = (study.problem, &study.scalings[member]);
        let reach = |(number, group): (usize, &Group)| {
            let usable = !group.is_free() && scaling.inverse[group.places.clone()].iter().any(|&inverse| inverse > 0.0);
            if usable { study.l1_factor(member, number).recip() } else { 0.0 }
        };
        let reach =
            Vec::from_iter(problem.layout.groups.iter().enumerate().map(reach)).repeat(problem.blocks_of(0).count());
        let outsiders = reach.iter().filter(|&&reach| reach > 0.0).count();
        let typical_factor =
            outsiders as f64 / total(&reach) * (problem.block_count() as f64 / problem.slot_count() as f64).sqrt();
        let mut set = Self {
            member,
            slots: Vec::new(),
            penalty: Penalty::default(),
            blocks: Vec::new(),
            suspects: Vec::new(),
            outsiders,
            reach,
            scores: Default::default(),
            scanned_at: [f64::NAN; 2],
            bounded: problem.layout.is_bounded(),
            typical_factor,
            curvature: 1.0,
        };
        problem.blocks_of(0).for_each(|block| set.push(study, block));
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
        self.stop_scoring(block);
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

    pub fn is_outside(&self, block: usize) -> bool {
        self.reach[block] > 0.0
    }

    pub fn stop_scoring(&mut self, block: usize) {
        self.outsiders -= usize::from(std::mem::take(&mut self.reach[block]) > 0.0);
        self.scores.iter_mut().filter_map(|scores| scores.get_mut(block)).for_each(|score| *score = 0.0);
    }

    pub fn has_outsiders(&self) -> bool {
        self.outsiders > 0
    }

    pub fn outsiders(&self) -> Vec<usize> {
        (0..self.reach.len()).filter(|&block| self.is_outside(block)).collect()
    }

    /// Makes room for the gradient at a solution for `l1`. `score` must follow the scan.
    pub fn request_scan(&mut self, study: &Study, l1: f64) -> Scan<'_> {
        if l1 != self.scanned_at[0] {
            self.scores.swap(0, 1);
            self.scanned_at = [l1, self.scanned_at[0]];
        }
        self.scores[0].resize(study.problem.slot_count(), 0.0);
        // Against a bound, the gradient's sign matters too.
        let slack = if self.bounded { 0.0 } else { SCAN_SLACK * l1 * self.typical_factor };
        Scan { member: self.member, slack, out: &mut self.scores[0] }
    }

    /// Turns the scanned gradient into scores, and returns the highest.
    pub fn score(&mut self, study: &Study) -> f64 {
        let (problem, scores) = (study.problem, &mut self.scores[0]);
        if problem.block_count() == problem.slot_count() && !self.bounded {
            let scored = |(score, reach): (&mut f64, &f64)| {
                *score = score.abs() * reach;
                score.to_bits()
            };
            return f64::from_bits(vectorized(
                #[inline(always)]
                || scores.iter_mut().zip(&self.reach).map(scored).fold(0, u64::max),
            ));
        }
        if problem.block_count() == problem.layout.width() && !self.bounded && !problem.by_output {
            let (first, others) = scores.split_at_mut(problem.block_count());
            first.iter_mut().for_each(|score| *score *= *score);
            others
                .chunks(first.len())
                .for_each(|output| first.iter_mut().zip(output).for_each(|(sum, score)| *sum += score * score));
            first.iter_mut().zip(&self.reach).for_each(|(score, reach)| *score = score.sqrt() * reach);
            scores.truncate(problem.block_count());
            return largest_magnitude(scores);
        }
        for block in 0..problem.block_count() {
            let is_open = |&slot: &usize| {
                let (_, place) = problem.locate(slot);
                !self.bounded
                    || 0.0 != if scores[slot] < 0.0 { problem.layout.upper[place] } else { problem.layout.lower[place] }
            };
            let square: f64 = problem.slots_of(block).filter(is_open).map(|slot| scores[slot].powi(2)).sum();
            scores[block] = square.sqrt() * self.reach[block];
        }
        scores.truncate(problem.block_count());
        largest_magnitude(scores)
    }

    /// Drops the zero blocks with low scores, if there are enough. Returns the positions that stay.
    ///
    /// A block that is not zero at an `earlier` point stays, or that point would no longer match its gradient.
    pub fn prune(&mut self, study: &Study, point: &Point, earlier: &[&Point], l1: f64) -> Option<Vec<usize>> {
        let idle = point.coefficients.iter().filter(|&&value| value == 0.0).count();
        if idle < 12 + self.slots.len() / 10 {
            return None;
        }
        let score = |block: &Range<usize>| norm(&point.gradient[block.clone()]) / self.penalty.l1[block.start];
        let is_zero = |point: &Point, block: &Range<usize>| {
            point.coefficients.get(block.clone()).is_none_or(|values| norm(values) == 0.0)
        };
        let is_far = |block: &Range<usize>| {
            is_zero(point, block) && score(block) < FAR * l1 && earlier.iter().all(|point| is_zero(point, block))
        };
        let far: usize = self.penalty.blocks().filter(is_far).map(|block| block.len()).sum();
        if far < 8 + self.slots.len() / 16 {
            return None;
        }
        let (mut kept, mut numbers) = (Vec::new(), Vec::new());
        for (block, &number) in self.penalty.blocks().zip(&self.blocks) {
            if is_far(&block) {
                self.reach[number] = self.penalty.l1[block.start].recip();
                self.scores
                    .iter_mut()
                    .filter_map(|scores| scores.get_mut(number))
                    .for_each(|slot| *slot = score(&block));
                self.outsiders += 1;
            } else {
                kept.extend(block);
                numbers.push(number);
            }
        }
        (self.slots, self.blocks, self.penalty) = Default::default();
        numbers.into_iter().for_each(|number| self.push(study, number));
        Some(kept)
    }

    /// The l1 below which the null model, just scanned, stops being the solution.
    pub fn start_from_top(&mut self) -> f64 {
        self.suspects.clear();
        self.scanned_at[0] = largest_magnitude(&self.scores[0]);
        self.scanned_at[0]
    }

    pub fn find_suspects(&mut self, l1: f64) {
        self.suspects = self.strongest(l1, 0.0);
    }

    /// The blocks whose scores, carried on along the path, come near `l1`.
    pub fn likely_at(&self, l1: f64) -> Vec<usize> {
        let [now, before] = self.scanned_at;
        let step = (now - l1).max(0.0);
        let momentum = if before > now { (step / (before - now)).min(2.0) } else { 0.0 };
        self.strongest((l1 - PREDICTION_MARGIN * step).max(0.5 * l1), momentum)
    }

    /// The blocks, in order, whose extrapolated score is above `floor`: the highest, if they are many.
    fn strongest(&self, floor: f64, momentum: f64) -> Vec<usize> {
        const CHUNK: usize = 32;
        let now = &self.scores[0];
        let before = if momentum > 0.0 { &self.scores[1] } else { now };
        let carried = |(now, before): (&f64, &f64)| now + momentum * (now - before).max(0.0);
        let mut found: Vec<(usize, f64)> = Vec::new();
        vectorized(
            #[inline(always)]
            || {
                for (chunk, (now, before)) in now.chunks(CHUNK).zip(before.chunks(CHUNK)).enumerate() {
                    let scores = now.iter().zip(before).map(carried);
                    if scores.clone().fold(false, |any, score| any | (score > floor)) {
                        found.extend((chunk * CHUNK..).zip(scores).filter(|&(_, score)| score > floor));
                    }
                }
            },
        );
        let most = LEAST_INTAKE.max((self.reach.len() - self.outsiders) / 2);
        if found.len() > most {
            let mut scores: Vec<f64> = found.iter().map(|&(_, score)| score).collect();
            // Cutting by value, not by count, lets copies of a column arrive together.
            let least = *scores.select_nth_unstable_by(most, |a, b| b.total_cmp(a)).1 * (1.0 - 1e-9);
            found.retain(|&(_, score)| score >= least);
        }
        found.into_iter().map(|(block, _)| block).collect()
    }
}
