//! Where one member stands on its path, whichever method moves it.

use super::duplicates::{Newcomer, find_twins};
use super::working_set::WorkingSet;
use super::{Level, Record, Solution, Standing, Trace, Visit};
use crate::Result;
use crate::objective::{Point, Scan, Study, Sums};
use crate::penalty::{LossBounds, Strength, norm};
use crate::runtime::Workers;

/// Against the summed loss. A taper stops shrinking, and without this separable data would have no solution.
const TAPER_RIDGE: f64 = 0.1;

pub(crate) struct Walker {
    pub set: WorkingSet,
    /// The point at which the data was last evaluated for this member.
    pub point: Point,
    pub strength: Strength,
    /// The loss of the intercept and the offset alone.
    pub null_loss: f64,
    /// Whether those already fit perfectly, which leaves nothing to solve.
    pub constant: bool,
    pub gap: f64,
    /// Whether the point has moved since the columns outside were scored.
    pub moved: bool,
    /// What is added to every l2.
    least_l2: f64,
    /// Pairs of places: a column in the set, and a later copy of it that is kept out.
    twins: Vec<(usize, usize)>,
}

impl Walker {
    pub fn new(study: &Study, member: usize) -> Self {
        let zeros = vec![0.0; study.problem.outputs()];
        let is_unbounded = study.problem.taper.is_some() && !study.problem.loss().is_quadratic();
        Self {
            least_l2: if is_unbounded { TAPER_RIDGE / study.rows(member) } else { 0.0 },
            set: WorkingSet::new(study, member),
            point: Point { coefficients: zeros.clone(), gradient: zeros, ..Point::default() },
            strength: Strength::default(),
            null_loss: 0.0,
            constant: false,
            gap: 0.0,
            moved: true,
            twins: Vec::new(),
        }
    }

    /// Makes the present loss the unit of the gap.
    pub fn adopt_null_loss(&mut self) {
        self.constant |= self.point.loss <= 1e-13 * self.null_loss;
        (self.null_loss, self.gap) = (self.point.loss, 0.0);
    }

    /// For squared error, the standard deviation of the target: the natural size of a gradient.
    pub fn spread(&self) -> f64 {
        (2.0 * self.null_loss).sqrt()
    }

    pub fn measure_gap(&mut self, slope: &[f64]) {
        let bounds = LossBounds { loss: self.point.loss, pearson: self.point.pearson, null_loss: self.null_loss };
        self.gap = self.set.penalty.gap(self.strength, &self.point.coefficients, slope, bounds);
    }

    pub fn strength_at(&self, study: &Study, level: Level) -> Strength {
        let scaled = study.problem.loss().is_quadratic() && study.problem.outputs() == 1 && !self.constant;
        let strength =
            level.strength_for(if scaled { self.spread() } else { 1.0 }, study.scalings[self.set.member].weight);
        Strength { l2: strength.l2 + if strength.l1 > 0.0 { self.least_l2 } else { 0.0 }, ..strength }
    }

    /// Whether the columns are so few that choosing among them would cost more than it saves.
    pub fn takes_every_column(study: &Study) -> bool {
        let width = study.problem.slot_count();
        width <= 256 && study.sides[0].training.rows as usize >= 2 * width
    }

    /// Takes a new strength, and admits the blocks that are likely to matter there.
    pub fn prepare(&mut self, study: &Study, sums: &dyn Sums, strength: Strength) {
        self.strength = strength;
        if self.set.scores.has_outsiders() {
            let every = strength.l1 == 0.0 || Self::takes_every_column(study);
            self.admit(study, sums, &if every { self.set.scores.outsiders() } else { self.set.likely_at(strength.l1) });
        }
    }

    /// Allows only these groups, in rising order, and the unpenalised ones, under an even ridge
    /// penalty. Says whether that moved the point.
    pub fn restrict(&mut self, study: &Study, sums: &dyn Sums, groups: &[usize], l2: f64) -> bool {
        self.strength = Strength { l1: 0.0, l2 };
        let blocks = groups.iter().flat_map(|&group| study.problem.blocks_of(group));
        let joining: Vec<usize> = blocks.filter(|&block| self.set.scores.is_outside(block)).collect();
        self.admit(study, sums, &joining);
        self.set.restrict(study, groups);
        let penalty = &self.set.penalty;
        let pinned = self
            .point
            .coefficients
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| penalty.lower[*index] == penalty.upper[*index]);
        pinned.fold(false, |moved, (_, value)| (std::mem::take(value) != 0.0) | moved)
    }

    /// Says whether there were any.
    pub fn admit_suspects(&mut self, study: &Study, sums: &dyn Sums) -> bool {
        let suspects = std::mem::take(&mut self.set.suspects);
        self.admit(study, sums, &suspects);
        !suspects.is_empty()
    }

    /// Adds blocks to the working set, at zero.
    pub fn admit(&mut self, study: &Study, sums: &dyn Sums, blocks: &[usize]) {
        if blocks.is_empty() || self.constant {
            return;
        }
        let problem = study.problem;
        let slots: Vec<usize> = blocks.iter().flat_map(|&block| problem.slots_of(block)).collect();
        let gradient = sums.gradient(self.set.member, &slots);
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
        let alike = |newcomers| find_twins(study, sums, self.set.member, newcomers, self.spread());
        let mut twins: Vec<_> = newcomers.into_iter().flat_map(alike).collect();
        twins.sort_unstable_by_key(|(_, copy)| copy.block);
        for (&block, part) in blocks.iter().zip(parts) {
            if twins.binary_search_by_key(&block, |(_, copy)| copy.block).is_ok() {
                self.set.scores.stop_scoring(block);
            } else {
                self.set.push(study, block);
                self.point.gradient.extend(part);
            }
        }
        self.point.coefficients.resize(self.set.slots.len(), 0.0);
        self.twins.extend(twins.iter().map(|(first, copy)| (first.place, copy.place)));
    }

    /// The penalised groups that have a coefficient, rising.
    pub fn active_groups(&self, study: &Study) -> Vec<usize> {
        let is_active = |range: &std::ops::Range<usize>| {
            self.set.penalty.l2[range.start] > 0.0 && norm(&self.point.coefficients[range.clone()]) > 0.0
        };
        let blocks = self.set.penalty.blocks().zip(&self.set.blocks).filter(|(range, _)| is_active(range));
        let mut groups: Vec<usize> = blocks.map(|(_, &block)| study.problem.group_of(block)).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// Finds each walker's suspects. One pass over X serves all that have moved.
    pub fn scan(walkers: &mut [&mut Self], study: &Study, sums: &mut dyn Sums, workers: Workers) -> Result<()> {
        let searches = |walker: &&mut &mut Self| walker.set.scores.has_outsiders() && !walker.constant;
        walkers.iter_mut().for_each(|walker| walker.moved |= !walker.set.scores.hold_at(walker.strength.l1));
        let moved = walkers.iter_mut().filter(searches).filter(|walker| walker.moved);
        let mut scans: Vec<Scan> = Vec::new();
        for walker in moved {
            let spread = walker.spread();
            scans.push(walker.set.scores.request_scan(study.problem, walker.strength.l1, spread));
        }
        if !scans.is_empty() {
            sums.scan(&mut scans, workers)?;
        }
        let screen = |walker: &mut &mut Self| {
            let (set, l1) = (&mut walker.set, walker.strength.l1);
            let may_have = !std::mem::take(&mut walker.moved) || set.scores.score(study.problem, l1);
            set.suspects = if may_have { set.scores.above(l1) } else { Vec::new() };
            Ok(())
        };
        workers.map(walkers.iter_mut().filter(searches), screen).map(drop)
    }

    /// The coefficients in the user's units.
    pub fn solution(&self, study: &Study) -> Solution {
        let (problem, layout) = (study.problem, &study.problem.layout);
        let (centred, is_bounded) = (self.centred(study), self.set.penalty.is_bounded());
        let output = |((indices, places), shift): ((Vec<usize>, Vec<usize>), &f64)| {
            let coefficients: Vec<f64> = indices.into_iter().map(|index| centred[index]).collect();
            let (factors, constant) = study.scalings[self.set.member].expand(&places, &coefficients);
            let (mut intercept, mut terms) = (constant + shift, Vec::new());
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

    pub fn standing(&self, study: &Study, sums: &dyn Sums) -> Standing {
        let (member, counts) = (self.set.member, self.set.member == 0);
        let validation = study.plan.members[member].held.map_or(f64::NAN, |_| sums.validation(member, study.measure));
        let explained = if self.constant { 0.0 } else { (1.0 - self.point.loss / self.null_loss).max(0.0) };
        let blocks = self.set.penalty.blocks().filter(|block| {
            block.start >= study.problem.outputs() && norm(&self.point.coefficients[block.clone()]) > 0.0
        });
        let fewest_variables = if counts { blocks.count() / study.problem.blocks_of(0).count() } else { 0 };
        Standing { validation, explained, fewest_variables, kept_bytes: 0 }
    }

    /// Adds the present point to the trace.
    pub fn visit(&self, study: &Study, sums: &dyn Sums, lambda: f64, record: Record, trace: &mut Trace) -> Standing {
        let solution = record.keeps(self.set.member).then(|| self.solution(study));
        let terms: usize = solution.iter().flat_map(Solution::outputs).map(|output| output.values.len()).sum();
        let standing =
            Standing { kept_bytes: Visit::BYTES + Solution::TERM_BYTES * terms, ..self.standing(study, sums) };
        trace.visits.push(Visit { lambda, standing, gap: self.gap, solution });
        standing
    }

    /// Adds to the trace what holds for the whole walk.
    pub fn sign_off(&self, study: &Study, trace: &mut Trace) {
        let column = |place: usize| study.problem.layout.columns[place].column;
        trace.twins = self.twins.iter().map(|&(first, copy)| (column(first), column(copy))).collect();
        trace.twins.sort_unstable();
        trace.twins.dedup();
        trace.constant = self.constant;
    }
}
