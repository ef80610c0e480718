//! Sums from passes over blocks of rows that lie elsewhere. One pass serves every member that has moved.

use faer::Mat;
use serde::{Deserialize, Serialize};

use super::from_grams::Summarized;
use super::from_rows::RowWise;
use super::{Point, Query, Scaling, Scan, Store, Study, Sums};
use crate::Result;
use crate::family::Measure;
use crate::folds::Plan;
use crate::linalg::matrix::{pack_lower, unpack_lower};
use crate::linalg::triangle::Triangle;
use crate::objective::Problem;
use crate::runtime::Workers;

/// What one pass is to find out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Inquiry {
    scalings: Vec<Scaling>,
    /// Members in rising order, each with a coefficient for every slot.
    points: Vec<(usize, Vec<f64>)>,
    measure: Measure,
    /// With this, Hessians are wanted in place of gradients. It is `together` of `Sums::take_curvature`.
    curvature: Option<bool>,
}

/// Returns the sum of the blocks' answers.
pub(crate) type Ask<'a> = &'a (dyn Fn(Inquiry) -> Result<Vec<f64>> + Sync);

/// What a member's answer holds before its gradient: the loss, Pearson's sum, and the held-out score times its weight.
const TOTALS: usize = 3;

impl Inquiry {
    /// One block's share. For Hessians, each member has its typical curvature and then the lower triangle.
    pub fn answer(&self, problem: &Problem, plan: &Plan, workers: Workers) -> Result<Vec<f64>> {
        let (mut sums, slots) =
            (RowWise::new(problem, Store::new(problem), plan, &self.scalings), Vec::from_iter(0..problem.slot_count()));
        let members: Vec<usize> = self.points.iter().map(|&(member, _)| member).collect();
        let mut points: Vec<Point> =
            self.points.iter().map(|(_, own)| Point { coefficients: own.clone(), ..Point::default() }).collect();
        let queries = members.iter().zip(&mut points).map(|(&member, point)| Query { member, slots: &slots, point });
        sums.evaluate(&mut Vec::from_iter(queries), workers)?;
        let Some(together) = self.curvature else {
            let sides = plan.sides(&plan.headcounts(&problem.weights, |_| true));
            let answer = |(&member, point): (&usize, Point)| {
                let held = sides[member].held.weight;
                let score = if held > 0.0 { held * sums.validation(member, self.measure) } else { 0.0 };
                [point.loss, point.pearson, score].into_iter().chain(point.gradient)
            };
            return Ok(members.iter().zip(points).flat_map(answer).collect());
        };
        sums.take_curvature(&members, together, workers)?;
        let answers = workers.map(members, |member| {
            let mut hessian = Triangle::default();
            sums.hessian(member, &slots, &mut hessian, workers)?;
            let lower = pack_lower(slots.len(), |row, column| hessian.get(row, column));
            Ok([vec![sums.typical_curvature(member)], lower].concat())
        })?;
        Ok(answers.concat())
    }
}

#[derive(Clone)]
struct Known {
    coefficients: Vec<f64>,
    gradient: Vec<f64>,
    score: [f64; 1],
    hessian: Mat<f64>,
}

pub(super) struct Passes<'a> {
    study: &'a Study<'a>,
    ask: Ask<'a>,
    /// The columns' cross-products, which tell copies apart.
    summarized: Summarized<'a>,
    members: Vec<Known>,
}

impl<'a> Passes<'a> {
    pub fn new(study: &'a Study<'a>, summarized: Summarized<'a>, ask: Ask<'a>) -> Self {
        let zeros = vec![0.0; study.problem.slot_count()];
        let known = Known { coefficients: zeros.clone(), gradient: zeros, score: [f64::NAN], hessian: Mat::new() };
        Self { study, ask, summarized, members: vec![known; study.scalings.len()] }
    }

    fn inquire(&self, members: impl Iterator<Item = usize>, curvature: Option<bool>) -> Result<Vec<f64>> {
        let points = members.map(|member| (member, self.members[member].coefficients.clone())).collect();
        (self.ask)(Inquiry { scalings: self.study.scalings.clone(), points, measure: self.study.measure, curvature })
    }
}

impl Sums for Passes<'_> {
    fn evaluate(&mut self, queries: &mut [Query<'_>], _: Workers) -> Result<()> {
        for Query { member, slots, point } in &*queries {
            let coefficients = &mut self.members[*member].coefficients;
            coefficients.fill(0.0);
            slots.iter().zip(&point.coefficients).for_each(|(&slot, &value)| coefficients[slot] = value);
        }
        let answers = self.inquire(queries.iter().map(|query| query.member), None)?;
        for (Query { member, slots, point }, answer) in
            queries.iter_mut().zip(answers.chunks(TOTALS + self.study.problem.slot_count()))
        {
            let known = &mut self.members[*member];
            (known.gradient, known.score) =
                (answer[TOTALS..].to_vec(), [answer[2] / self.study.sides[*member].held.weight]);
            (point.loss, point.pearson, point.gradient) = (answer[0], answer[1], self.gradient(*member, slots));
        }
        Ok(())
    }

    fn gradient(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.members[member].gradient[slot]).collect()
    }

    fn gradient_without(&self, _: usize, _: &[usize], _: &[f64]) -> Vec<f64> {
        unreachable!("only the network asks, and it is refused where every epoch would take several passes")
    }

    fn scan(&mut self, scans: &mut [Scan<'_>], _: Workers) -> Result<()> {
        for Scan { member, scale, out, .. } in scans {
            super::narrow(self.members[*member].gradient.iter().copied(), *scale, out);
        }
        Ok(())
    }

    /// The score itself, which does not blend. So the relaxed lasso is refused.
    fn state(&self, member: usize) -> &[f64] {
        &self.members[member].score
    }

    fn score(&self, _: usize, _: Measure, state: &[f64]) -> f64 {
        state[0]
    }

    fn fingerprints(&self, member: usize, places: &[usize]) -> [Vec<f64>; 2] {
        self.summarized.fingerprints(member, places)
    }

    fn typical_curvatures(&self) -> Result<Vec<f64>> {
        let answers = self.inquire(0..self.members.len(), Some(false))?;
        Ok(answers.chunks(answers.len() / self.members.len()).map(|answer| answer[0]).collect())
    }

    fn take_curvature(&mut self, members: &[usize], together: bool, _: Workers) -> Result<()> {
        if !members.is_empty() {
            let answers = self.inquire(members.iter().copied(), Some(together))?;
            for (&member, answer) in members.iter().zip(answers.chunks(answers.len() / members.len())) {
                self.members[member].hessian = unpack_lower(&answer[1..], self.study.problem.slot_count());
            }
        }
        Ok(())
    }

    fn shares_curvature(&self) -> bool {
        super::from_rows::is_deep(self.study.problem, self.study.sides[0].training.rows as usize)
            && self.study.plan.repeats == 1
    }

    fn hessian(&self, member: usize, slots: &[usize], hessian: &mut Triangle, _: Workers) -> Result<()> {
        for &own in &slots[hessian.size()..] {
            hessian.push(slots.iter().map(|&other| self.members[member].hessian[(own.max(other), own.min(other))]));
        }
        Ok(())
    }

    fn hessian_diagonal(&self, member: usize, slots: &[usize]) -> Vec<f64> {
        slots.iter().map(|&slot| self.members[member].hessian[(slot, slot)]).collect()
    }
}
