//! Where one member stands on its path, whichever method moves it.

use super::twins::{Newcomer, find_twins};
use super::working_set::WorkingSet;
use super::{Level, Record, Solution, Standing, Trace, Visit};
use crate::Result;
use crate::penalty::{LossBounds, Strength};
use crate::sums::{Point, Scan, Study, Sums};
use crate::workers::Workers;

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
    /// Pairs of places: a column in the set, and a later copy of it that is kept out.
    twins: Vec<(usize, usize)>,
}

impl Walker {
    pub fn new(study: &Study, member: usize) -> Self {
        Self {
            set: WorkingSet::new(study, member),
            point: Point { coefficients: vec![0.0], gradient: vec![0.0], ..Point::default() },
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
        let scaled = study.problem.family.loss().is_quadratic() && !self.constant;
        level.strength_for(if scaled { self.spread() } else { 1.0 }, study.scalings[self.set.member].weight)
    }

    /// Whether the columns are so few that choosing among them would cost more than it saves.
    pub fn takes_every_column(study: &Study) -> bool {
        let width = study.problem.layout.width();
        width <= 256 && study.problem.height() >= 2 * width
    }

    /// Takes a new strength, and admits the groups that are likely to matter there.
    pub fn prepare(&mut self, study: &Study, sums: &dyn Sums, strength: Strength) {
        self.strength = strength;
        if self.set.has_outsiders() {
            let every = strength.l1 == 0.0 || Self::takes_every_column(study);
            self.admit(study, sums, &if every { self.set.outsiders() } else { self.set.likely_at(strength.l1) });
        }
    }

    /// Allows only these groups, in rising order, and the unpenalised ones, under an even ridge
    /// penalty. Says whether that moved the point.
    pub fn restrict(&mut self, study: &Study, sums: &dyn Sums, groups: &[usize], l2: f64) -> bool {
        self.strength = Strength { l1: 0.0, l2 };
        let joining: Vec<usize> = groups.iter().copied().filter(|&group| self.set.is_outside(group)).collect();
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

    /// Adds groups to the working set, at zero.
    pub fn admit(&mut self, study: &Study, sums: &dyn Sums, groups: &[usize]) {
        if groups.is_empty() || self.constant {
            return;
        }
        let layout = &study.problem.layout;
        let places: Vec<usize> = groups.iter().flat_map(|&group| layout.groups[group].places.clone()).collect();
        let gradient = sums.gradient(self.set.member, &places);
        let mut rest = gradient.as_slice();
        let parts: Vec<&[f64]> =
            groups.iter().filter_map(|&group| rest.split_off(..layout.groups[group].places.len())).collect();

        let lone = groups
            .iter()
            .zip(&parts)
            .filter(|&(&group, part)| part.len() == 1 && self.strength.l2 * layout.groups[group].l2 == 0.0);
        let newcomers =
            lone.map(|(&group, part)| Newcomer { group, place: layout.groups[group].places.start, gradient: part[0] });
        let mut twins = find_twins(study, sums, self.set.member, newcomers.collect(), self.spread());
        twins.sort_unstable_by_key(|(_, copy)| copy.group);
        for (&group, part) in groups.iter().zip(parts) {
            if twins.binary_search_by_key(&group, |(_, copy)| copy.group).is_ok() {
                self.set.stop_scoring(group);
            } else {
                self.set.push(study, group);
                self.point.gradient.extend(part);
            }
        }
        self.point.coefficients.resize(self.set.places.len(), 0.0);
        self.twins.extend(twins.iter().map(|(first, copy)| (first.place, copy.place)));
    }

    /// Finds each walker's suspects. One pass over X serves all that have moved.
    pub fn scan(walkers: &mut [&mut Self], study: &Study, sums: &mut dyn Sums, workers: Workers) -> Result<()> {
        let searches = |walker: &&mut &mut Self| walker.set.has_outsiders() && !walker.constant;
        let moved = walkers.iter_mut().filter(searches).filter(|walker| walker.moved);
        let mut scans: Vec<Scan> = moved.map(|walker| walker.set.request_scan(study, walker.strength.l1)).collect();
        if !scans.is_empty() {
            sums.scan(&mut scans, workers)?;
        }
        let screen = |walker: &mut &mut Self| {
            if std::mem::take(&mut walker.moved) && walker.set.score(study) <= walker.strength.l1 {
                walker.set.suspects.clear();
            } else {
                walker.set.find_suspects(walker.strength.l1);
            }
            Ok(())
        };
        workers.map(walkers.iter_mut().filter(searches), screen).map(drop)
    }

    /// The coefficients in the user's units.
    pub fn solution(&self, study: &Study) -> Solution {
        let (problem, places) = (study.problem, &self.set.places);
        let (factors, constant) = study.scalings[self.set.member].expand(places, &self.point.coefficients);
        let mut intercept = constant + problem.target_shift;
        let mut terms = Vec::new();
        for (&place, factor) in places.iter().zip(factors).skip(1).filter(|(_, factor)| *factor != 0.0) {
            let shifted = problem.layout.columns[place];
            intercept -= factor * shifted.shift;
            terms.push((shifted.column, factor.clamp(problem.layout.lower[place], problem.layout.upper[place])));
        }
        Solution::new(if problem.intercept { intercept } else { 0.0 }, terms)
    }

    pub fn standing(&self, study: &Study, sums: &dyn Sums) -> Standing {
        let member = self.set.member;
        let validation = study.plan.members[member].held.map_or(f64::NAN, |_| sums.validation(member, study.measure));
        let explained = if self.constant { 0.0 } else { (1.0 - self.point.loss / self.null_loss).max(0.0) };
        Standing { validation, explained }
    }

    /// Adds the present point to the trace.
    pub fn visit(&self, study: &Study, sums: &dyn Sums, lambda: f64, record: Record, trace: &mut Trace) -> Standing {
        let standing = self.standing(study, sums);
        let solution = record.keeps(self.set.member).then(|| self.solution(study));
        trace.visits.push(Visit { lambda, standing, gap: self.gap, solution });
        standing
    }

    /// Adds to the trace what holds for the whole walk.
    pub fn sign_off(&self, study: &Study, trace: &mut Trace) {
        let column = |place: usize| study.problem.layout.columns[place].column;
        trace.twins = self.twins.iter().map(|&(first, copy)| (column(first), column(copy))).collect();
        trace.constant = self.constant;
    }
}
