//! Screening: which blocks outside a working set may need to enter it.
//!
//! A block's score is the norm of its gradient over its l1 factor. The KKT conditions let it stay at zero exactly while
//! `score <= l1`. The scores serve twice: extrapolated, as a strong rule that guesses the next working set, and as they
//! are, in the KKT check that has the last word.
//!
//! There is a score for every block and fold, and all are read at every lambda. So they are kept in single precision,
//! and each comparison allows for the rounding.

use crate::linalg::{each_marked, total, vectorized};
use crate::objective::Problem;
use crate::objective::{CvProblem, Objective, Scan, Sieve};
use crate::penalty::norm;

/// This many blocks may always be admitted at once. More may when the working set is large, or a scan is costly.
const LEAST_INTAKE: usize = 32;

/// The share of l1 by which a scan may overstate scores. That costs only some needless admissions.
const SCAN_SLACK: f64 = 0.1;

/// The most that a score can have lost to rounding, as a share of it.
const ROUNDING: f64 = 1e-5;

/// A strong rule: a block is expected to enter if `score + momentum * (score - earlier score) > floor`.
///
/// The rule of Tibshirani et al. (2012) assumes that every score rises as fast as l1 falls. This one extrapolates each
/// score from its last two values, which admits fewer blocks.
#[derive(Clone, Copy)]
pub(super) struct StrongRule {
    floor: f64,
    momentum: f64,
}

impl StrongRule {
    /// Whether a block with these two scores fails the rule. An unpenalised one never does, as its scores are not
    /// finite.
    pub fn is_missed_by(self, [now, before]: [f64; 2]) -> bool {
        now + self.momentum * (now - before) < self.floor
    }
}

pub(crate) struct Screening {
    fold: usize,
    /// By block, what turns its gradient's norm into its score: `factor` over its l1 factor. It is 0 unless the block
    /// is outside the working set and could join.
    reach: Vec<f32>,
    /// The harmonic mean of the l1 factors. Scores are kept times this, to stay within the range of `f32`.
    factor: f64,
    outsiders: usize,
    /// By block, the scores at the last two lambdas scanned, newest first, times `scale` and `factor`.
    scores: [Vec<f32>; 2],
    scale: f64,
    scanned_at: [f64; 2],
    /// The last scan may have understated scores that are below this.
    holds_down_to: f64,
    bounded: bool,
}

/// Whether the bounds let a coefficient at zero move against this gradient.
fn is_open(problem: &Problem, slot: usize, is_negative: bool) -> bool {
    0.0 != if is_negative { &problem.layout.upper } else { &problem.layout.lower }[problem.locate(slot).1]
}

impl Screening {
    /// Starts with every block outside the working set.
    pub fn new(cv_problem: &CvProblem, fold: usize) -> Self {
        let problem = cv_problem.problem;
        let inverses = &cv_problem.scalings[fold].inverse;
        let reach = problem.layout.groups.iter().enumerate().map(|(number, group)| {
            let usable = !group.is_free() && inverses[group.places.clone()].iter().any(|&inverse| inverse > 0.0);
            if usable { cv_problem.l1_factor(fold, number).recip() } else { 0.0 }
        });
        let reach = Vec::from_iter(reach).repeat(problem.blocks_of(0).count());
        let outsiders = reach.iter().filter(|&&reach| reach > 0.0).count();
        let factor = if outsiders > 0 { outsiders as f64 / total(&reach) } else { 1.0 };
        Self {
            fold,
            reach: reach.iter().map(|&reach| narrowed(reach * factor)).collect(),
            factor,
            outsiders,
            scores: Default::default(),
            scale: 1.0,
            scanned_at: [f64::NAN; 2],
            holds_down_to: 0.0,
            bounded: problem.layout.is_bounded(),
        }
    }

    pub fn is_outside(&self, block: usize) -> bool {
        self.reach[block] > 0.0
    }

    pub fn has_outsiders(&self) -> bool {
        self.outsiders > 0
    }

    pub fn outsiders(&self) -> Vec<usize> {
        (0..self.reach.len()).filter(|&block| self.is_outside(block)).collect()
    }

    pub fn stop_scoring(&mut self, block: usize) {
        self.outsiders -= usize::from(std::mem::take(&mut self.reach[block]) > 0.0);
        self.scores.iter_mut().filter_map(|scores| scores.get_mut(block)).for_each(|score| *score = 0.0);
    }

    /// Screens a block again after it has left the working set. `last` has its last two scores.
    pub(super) fn resume(&mut self, block: usize, factor: f64, last: [f64; 2]) {
        self.reach[block] = narrowed(self.factor / factor);
        self.outsiders += 1;
        for (scores, score) in self.scores.iter_mut().zip(last).filter(|(scores, _)| block < scores.len()) {
            scores[block] = (score * self.scale * self.factor) as f32;
        }
    }

    /// Asks for the gradient at a solution for `l1`. `score` must be called after the scan.
    ///
    /// `spread` is the natural size of a gradient, and that of the first call sets `scale`.
    pub fn request_scan(&mut self, problem: &Problem, l1: f64, spread: f64) -> Scan<'_> {
        if self.scanned_at[0].is_nan() {
            self.scale = spread.max(1e-300).recip();
        }
        if l1 != self.scanned_at[0] {
            self.scores.swap(0, 1);
            self.scanned_at = [l1, self.scanned_at[0]];
        }
        self.scores[0].resize(problem.slot_count(), 0.0);
        let per_column = self.factor * (problem.block_count() as f64 / problem.slot_count() as f64).sqrt();
        // Against a bound, the gradient's sign matters too.
        let slack = if self.bounded { 0.0 } else { SCAN_SLACK * l1 * per_column };
        let sieve = Sieve { reach: &self.reach, level: self.kept(l1) };
        let sieve = (slack > 0.0 && problem.block_count() == problem.slot_count()).then_some(sieve);
        self.holds_down_to = if sieve.is_some() { l1 } else { 0.0 };
        Scan { fold: self.fold, slack, sieve, scale: self.scale, out: &mut self.scores[0] }
    }

    /// Whether the last scan was precise enough to show every KKT violator at `l1`.
    pub fn hold_at(&self, l1: f64) -> bool {
        l1 >= self.holds_down_to
    }

    /// Turns the scanned gradient into scores. Says whether any may be above `l1`.
    pub fn score(&mut self, problem: &Problem, l1: f64) -> bool {
        let scores = &mut self.scores[0];
        let count = problem.block_count();
        if self.bounded {
            let closed = scores.iter_mut().enumerate().filter(|(slot, score)| !is_open(problem, *slot, **score < 0.0));
            closed.for_each(|(_, score)| *score = 0.0);
        }
        // Squares could leave the range of `f32`.
        let square = |score: &f32| f64::from(*score).powi(2);
        if count < scores.len() {
            let width = problem.layout.width();
            for block in 0..count {
                let (outputs, places) = problem.span_of(block);
                let part = |output: usize| scores[output * width..][places.clone()].iter().map(square).sum::<f64>();
                scores[block] = outputs.map(part).sum::<f64>().sqrt() as f32;
            }
            scores.truncate(count);
        }
        let scored = |(score, reach): (&mut f32, &f32)| {
            *score = score.abs() * reach;
            score.to_bits()
        };
        let pairs = scores.iter_mut().zip(&self.reach);
        // Non-negative floats order as their bits do, and integer maxima vectorise.
        let highest = vectorized(
            #[inline(always)]
            || pairs.map(scored).fold(0, u32::max),
        );
        highest > self.kept(l1).to_bits()
    }

    /// A score on the scale of `scores`, lowered by the most that rounding can lose.
    fn kept(&self, score: f64) -> f32 {
        (score * self.scale * self.factor * (1.0 - ROUNDING)) as f32
    }

    /// The smallest l1 at which the null model is the solution: its highest score, recomputed in double precision.
    pub fn start_from_top(&mut self, cv_problem: &CvProblem, objective: &dyn Objective) -> f64 {
        let problem = cv_problem.problem;
        let highest = self.scores[0].iter().copied().fold(0.0, f32::max);
        let exact = |block: usize| {
            let slots: Vec<usize> = problem.slots_of(block).collect();
            let gradient = slots.iter().zip(objective.gradient(self.fold, &slots));
            let open = gradient.filter(|&(&slot, gradient)| is_open(problem, slot, gradient < 0.0));
            norm(&Vec::from_iter(open.map(|(_, gradient)| gradient)))
                / cv_problem.l1_factor(self.fold, problem.group_of(block))
        };
        let contenders = self.above(f64::from(highest) / (self.scale * self.factor));
        self.scanned_at[0] = contenders.into_iter().map(exact).fold(0.0, f64::max);
        self.scanned_at[0]
    }

    /// The KKT check: the blocks whose scores may be above `l1`.
    pub fn above(&self, l1: f64) -> Vec<usize> {
        self.strongest(StrongRule { floor: l1, momentum: 0.0 })
    }

    /// The strong rule for `l1`. Its floor is below `l1` by `margin` steps of the grid.
    pub(super) fn strong_rule(&self, l1: f64, margin: f64) -> StrongRule {
        let [now, before] = self.scanned_at;
        let step = (now - l1).max(0.0);
        let momentum = if before > now { (step / (before - now)).min(2.0) } else { 0.0 };
        StrongRule { floor: (l1 - margin * step).max(0.5 * l1), momentum }
    }

    /// The blocks that pass a rule, in order. If they are many, only those with the highest scores.
    pub(super) fn strongest(&self, StrongRule { floor, momentum }: StrongRule) -> Vec<usize> {
        let now = &self.scores[0][..];
        let floor = self.kept(floor);
        let momentum = momentum as f32;
        let before = if momentum > 0.0 { &self.scores[1][..now.len()] } else { now };
        let carried = move |now: f32, before: f32| now + momentum * (now - before);
        let meeting = now.iter().zip(before).map(move |(&now, &before)| carried(now, before) > floor);
        let mut found: Vec<(usize, f32)> = Vec::new();
        each_marked(meeting, &mut Vec::new(), |block| found.push((block, carried(now[block], before[block]))));
        // Admitting twice the root of the number of blocks costs about as much as one scan.
        let most = LEAST_INTAKE.max(2 * self.reach.len().isqrt()).max(self.reach.len() - self.outsiders);
        if found.len() > most {
            let mut scores: Vec<f32> = found.iter().map(|&(_, score)| score).collect();
            // Cutting by value, not by count, lets copies of a column arrive together.
            let least = *scores.select_nth_unstable_by(most, |a, b| b.total_cmp(a)).1 * (1.0 - ROUNDING as f32);
            found.retain(|&(_, score)| score >= least);
        }
        found.into_iter().map(|(block, _)| block).collect()
    }
}

/// Converts to `f32`, with a floor so that products with it do not underflow to zero.
fn narrowed(reach: f64) -> f32 {
    if reach > 0.0 { reach.max(1e-18) as f32 } else { 0.0 }
}
