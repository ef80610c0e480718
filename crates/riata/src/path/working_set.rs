//! The columns that a member solves on, and the scores that say which others should join them.

use std::ops::Range;

use crate::kernels::{largest_magnitude, total, vectorized};
use crate::penalty::{Penalty, norm};
use crate::sums::{Point, Scan, Study};

/// Groups that may always join at once. More may when the set is already large.
const LEAST_INTAKE: usize = 32;

/// How far short of the next l1 a predicted score may fall and still count, in steps of the grid.
const PREDICTION_MARGIN: f64 = 0.5;

/// A zero group whose score is below this share of l1 is far from entering.
const FAR: f64 = 0.9;

/// The share of l1 by which a scan may overstate scores. That costs only some needless admissions.
const SCAN_SLACK: f64 = 0.1;

/// Keeps the values at these rising positions, as far as there are any.
pub(super) fn keep_at(values: &mut Vec<f64>, kept: &[usize]) {
    *values = kept.iter().map_while(|&index| values.get(index).copied()).collect();
}

pub(crate) struct WorkingSet {
    pub member: usize,
    pub places: Vec<usize>,
    pub penalty: Penalty,
    /// The groups in the set, in its order.
    groups: Vec<usize>,
    /// Outside groups that may violate optimality, from the last scan.
    pub suspects: Vec<usize>,
    /// By group: one over its l1 factor, or 0 unless it is outside and could join.
    reach: Vec<f64>,
    outsiders: usize,
    /// By group: the l1 below which it would enter, at the last two penalties scanned, newest first.
    scores: [Vec<f64>; 2],
    scanned_at: [f64; 2],
    bounded: bool,
    /// The usual l1 factor of one column.
    typical_factor: f64,
}

impl WorkingSet {
    /// The intercept alone.
    pub fn new(study: &Study, member: usize) -> Self {
        let (layout, scaling) = (&study.problem.layout, &study.scalings[member]);
        let reach: Vec<f64> = (layout.groups.iter().enumerate())
            .map(|(index, group)| {
                let usable =
                    !group.is_free() && scaling.inverse[group.places.clone()].iter().any(|&inverse| inverse > 0.0);
                if usable { (group.l1 * scaling.discount(index)).recip() } else { 0.0 }
            })
            .collect();
        let outsiders = reach.iter().filter(|&&reach| reach > 0.0).count();
        let typical_factor =
            outsiders as f64 / total(&reach) * (layout.groups.len() as f64 / layout.width() as f64).sqrt();
        let mut set = Self {
            member,
            places: Vec::new(),
            penalty: Penalty::default(),
            groups: Vec::new(),
            suspects: Vec::new(),
            outsiders,
            reach,
            scores: Default::default(),
            scanned_at: [f64::NAN; 2],
            bounded: layout.is_bounded(),
            typical_factor,
        };
        set.push(study, 0);
        set
    }

    pub fn push(&mut self, study: &Study, index: usize) {
        let (layout, scaling) = (&study.problem.layout, &study.scalings[self.member]);
        let (group, discount, start) = (&layout.groups[index], scaling.discount(index), self.places.len());
        for place in group.places.clone() {
            let (lower, upper) = self.bounds(study, place);
            self.places.push(place);
            self.penalty.l1.push(group.l1 * discount);
            self.penalty.l2.push(group.l2 * discount * discount);
            self.penalty.lower.push(lower);
            self.penalty.upper.push(upper);
        }
        self.groups.push(index);
        if group.places.len() > 1 {
            self.penalty.groups.push(start..self.places.len());
        }
        self.stop_scoring(index);
    }

    /// A column's bounds on the solver's scale. Zeros pin one that is constant for this member.
    fn bounds(&self, study: &Study, place: usize) -> (f64, f64) {
        let (layout, inverse) = (&study.problem.layout, study.scalings[self.member].inverse[place]);
        if inverse > 0.0 { (layout.lower[place] / inverse, layout.upper[place] / inverse) } else { (0.0, 0.0) }
    }

    /// Pins the penalised groups that are not allowed, and gives all the others the same l2 factor.
    pub fn restrict(&mut self, study: &Study, allowed: &[usize]) {
        let mut index = 0;
        for &number in &self.groups {
            let group = &study.problem.layout.groups[number];
            let stays = group.is_free() || allowed.binary_search(&number).is_ok();
            for place in group.places.clone() {
                (self.penalty.lower[index], self.penalty.upper[index]) =
                    if stays { self.bounds(study, place) } else { (0.0, 0.0) };
                self.penalty.l2[index] = f64::from(!group.is_free());
                index += 1;
            }
        }
    }

    pub fn is_outside(&self, group: usize) -> bool {
        self.reach[group] > 0.0
    }

    pub fn stop_scoring(&mut self, group: usize) {
        self.outsiders -= usize::from(std::mem::take(&mut self.reach[group]) > 0.0);
        self.scores.iter_mut().filter_map(|scores| scores.get_mut(group)).for_each(|score| *score = 0.0);
    }

    pub fn has_outsiders(&self) -> bool {
        self.outsiders > 0
    }

    pub fn outsiders(&self) -> Vec<usize> {
        (0..self.reach.len()).filter(|&group| self.is_outside(group)).collect()
    }

    /// Makes room for the gradient at a solution for `l1`. `score` must follow the scan.
    pub fn request_scan(&mut self, study: &Study, l1: f64) -> Scan<'_> {
        if l1 != self.scanned_at[0] {
            self.scores.swap(0, 1);
            self.scanned_at = [l1, self.scanned_at[0]];
        }
        self.scores[0].resize(study.problem.layout.width(), 0.0);
        // Against a bound, the gradient's sign matters too.
        let slack = if self.bounded { 0.0 } else { SCAN_SLACK * l1 * self.typical_factor };
        Scan { member: self.member, slack, out: &mut self.scores[0] }
    }

    /// Turns the scanned gradient into scores, and returns the highest.
    pub fn score(&mut self, study: &Study) -> f64 {
        let (layout, scores) = (&study.problem.layout, &mut self.scores[0]);
        if layout.groups.len() == layout.width() && !self.bounded {
            let scored = |(score, reach): (&mut f64, &f64)| {
                *score = score.abs() * reach;
                score.to_bits()
            };
            return f64::from_bits(vectorized(
                #[inline(always)]
                || scores.iter_mut().zip(&self.reach).map(scored).fold(0, u64::max),
            ));
        }
        for (index, group) in layout.groups.iter().enumerate() {
            let blocked = |place: usize| {
                self.bounded
                    && if scores[place] < 0.0 { layout.upper[place] == 0.0 } else { layout.lower[place] == 0.0 }
            };
            let square: f64 =
                group.places.clone().filter(|&place| !blocked(place)).map(|place| scores[place].powi(2)).sum();
            scores[index] = square.sqrt() * self.reach[index];
        }
        scores.truncate(layout.groups.len());
        largest_magnitude(scores)
    }

    /// Drops the zero groups with low scores, if there are enough. Returns the positions that stay.
    ///
    /// A group that is not zero at an `earlier` point stays, or that point would no longer match its gradient.
    pub fn prune(&mut self, study: &Study, point: &Point, earlier: &[&Point], l1: f64) -> Option<Vec<usize>> {
        let idle = point.coefficients.iter().filter(|&&value| value == 0.0).count();
        if idle < 12 + self.places.len() / 10 {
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
        if far < 8 + self.places.len() / 16 {
            return None;
        }
        let (mut kept, mut groups) = (Vec::new(), Vec::new());
        for (block, &group) in self.penalty.blocks().zip(&self.groups) {
            if is_far(&block) {
                self.reach[group] = self.penalty.l1[block.start].recip();
                self.scores
                    .iter_mut()
                    .filter_map(|scores| scores.get_mut(group))
                    .for_each(|slot| *slot = score(&block));
                self.outsiders += 1;
            } else {
                kept.extend(block);
                groups.push(group);
            }
        }
        (self.places, self.groups, self.penalty) = Default::default();
        groups.into_iter().for_each(|group| self.push(study, group));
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

    /// The groups whose scores, carried on along the path, come near `l1`.
    pub fn likely_at(&self, l1: f64) -> Vec<usize> {
        let [now, before] = self.scanned_at;
        let step = (now - l1).max(0.0);
        let momentum = if before > now { (step / (before - now)).min(2.0) } else { 0.0 };
        self.strongest((l1 - PREDICTION_MARGIN * step).max(0.5 * l1), momentum)
    }

    /// The groups, in order, whose extrapolated score is above `floor`: the highest, if they are many.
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
        found.into_iter().map(|(group, _)| group).collect()
    }
}
