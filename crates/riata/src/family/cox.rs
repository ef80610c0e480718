//! Cox's partial likelihood. The target is 1 for an event, and the risk sets hold the times.

use super::{Coupling, Curvature, Loss, Rows, Ties, Totals};
use crate::linalg::{dot, exp_of_negative, ln, vectorized};

pub(super) struct Cox;

/// How far a level is raised beyond need, so that it seldom changes.
const HEADROOM: f64 = 4.0;

/// A time at which a stratum has events. Its sums are over them, with each one's weight.
#[derive(Clone, Copy, Default)]
struct Moment {
    /// The positions of the rows at this time.
    start: usize,
    end: usize,
    /// The events' weight, and the steps in which they leave the risk set.
    weight: f64,
    steps: u32,
    /// Risks are relative to this predictor, which is not far above any in the risk set, so that none overflows.
    level: f64,
    /// Brings the risks of the moment before to this one's level. It is 0 where a stratum begins.
    carry: f64,
    /// Of 1 and of the share of the events that has left, over the risk set's sum.
    hazards: [f64; 2],
    /// Of 1, that share and its square, over the square of the risk set's sum.
    bends: [f64; 3],
}

/// The likelihood's parts at one predictor.
struct Pass {
    /// The rows that are ever at risk, in the risk sets' order.
    order: Vec<usize>,
    /// By position: the weight times the exponential of the predictor, less the level of the row's first moment.
    risks: Vec<f64>,
    /// By position: the same for an event, and otherwise 0.
    event_risks: Vec<f64>,
    moments: Vec<Moment>,
    loss: f64,
}

impl Pass {
    fn new(Rows { target: events, weights, risk_sets }: Rows, predictor: &[f64]) -> Self {
        let sets = risk_sets.expect("a Cox outcome has risk sets");
        let (mut order, mut moments) = (Vec::with_capacity(predictor.len()), Vec::with_capacity(predictor.len()));
        let (mut risks, mut own) = (Vec::with_capacity(predictor.len()), 0.0);
        for (_, times) in sets.by_stratum() {
            let (mut level, mut carry) = (f64::NEG_INFINITY, 0.0);
            for tied in times {
                let (start, mut weight, mut count) = (order.len(), 0.0, 0);
                for &row in tied.iter().filter(|&&row| weights[row] > 0.0) {
                    order.push(row);
                    (weight, count) = (weight + events[row] * weights[row], count + u32::from(events[row] > 0.0));
                }
                if count == 0 {
                    continue;
                }
                let joined = &order[risks.len()..];
                let highest = joined.iter().fold(f64::MIN, |highest, &row| highest.max(predictor[row]));
                if highest > level {
                    (carry, level) = (carry * (level - highest - HEADROOM).exp(), highest + HEADROOM);
                }
                for &row in joined {
                    risks.push(level - predictor[row]);
                    own += events[row] * weights[row] * (level - predictor[row]);
                }
                let steps = if sets.ties == Ties::Efron { count } else { 1 };
                moments.push(Moment { start, end: order.len(), weight, steps, level, carry, ..Moment::default() });
                carry = 1.0;
            }
            order.truncate(risks.len());
        }
        vectorized(
            #[inline(always)]
            || risks.iter_mut().for_each(|risk| *risk = exp_of_negative(*risk)),
        );
        risks.iter_mut().zip(&order).for_each(|(risk, &row)| *risk *= weights[row]);
        let event_risks = order.iter().zip(&risks).map(|(&row, risk)| events[row] * risk).collect();
        let mut pass = Self { order, risks, event_risks, moments, loss: own };
        pass.weigh_moments();
        pass
    }

    /// Fills in the moments' sums, and completes the loss.
    fn weigh_moments(&mut self) {
        let (mut shares, mut ratios) = (Vec::with_capacity(self.moments.len()), Vec::with_capacity(self.moments.len()));
        for (index, [at_risk, ending]) in self.sums(|_| 1.0).into_iter().enumerate() {
            let Moment { weight, steps, hazards, bends, .. } = &mut self.moments[index];
            for step in 0..*steps {
                let (gone, share) = (f64::from(step) / f64::from(*steps), *weight / f64::from(*steps));
                let sum = at_risk - gone * ending;
                let (hazard, bend) = (share / sum, share / (sum * sum));
                *hazards = [hazards[0] + hazard, hazards[1] + gone * hazard];
                *bends = [bends[0] + bend, bends[1] + gone * bend, bends[2] + gone * gone * bend];
                // A perfect fit leaves the events alone in the risk set, all at one risk.
                shares.push(share);
                ratios.push(sum / (*weight * (1.0 - gone)));
            }
        }
        vectorized(
            #[inline(always)]
            || ratios.iter_mut().for_each(|ratio| *ratio = ln(*ratio)),
        );
        self.loss += dot(&shares, &ratios);
    }

    /// For each moment, the sums of the risks times a row's value: over its risk set, and over its events.
    fn sums(&self, value: impl Fn(usize) -> f64) -> Vec<[f64; 2]> {
        let (mut reached, mut at_risk) = (0, 0.0);
        let sum = |&Moment { end, carry, .. }: &Moment| {
            let mut ending = 0.0;
            at_risk *= carry;
            for position in std::mem::replace(&mut reached, end)..end {
                let value = value(self.order[position]);
                (at_risk, ending) =
                    (at_risk + self.risks[position] * value, ending + self.event_risks[position] * value);
            }
            [at_risk, ending]
        };
        self.moments.iter().map(sum).collect()
    }

    /// Gives each row its risk times the sum of the terms of the moments at which it was at risk.
    ///
    /// A moment's second term is what its own events miss, by leaving the risk set during it.
    fn spread(&self, terms: impl Fn(usize, &Moment) -> [f64; 2], mut give: impl FnMut(usize, f64)) {
        let mut sum = 0.0;
        for (index, moment) in self.moments.iter().enumerate().rev() {
            let [whole, missed] = terms(index, moment);
            sum += whole;
            for position in index.checked_sub(1).map_or(0, |later| self.moments[later].end)..moment.end {
                give(self.order[position], self.risks[position] * sum - self.event_risks[position] * missed);
            }
            sum *= moment.carry;
        }
    }

    /// Subtracts the product of the Hessian's part that couples rows.
    fn subtract_coupling(&self, vector: &[f64], out: &mut [f64]) {
        let sums = self.sums(|row| vector[row]);
        let terms = |index: usize, Moment { bends, .. }: &Moment| {
            [0, 1].map(|power| bends[power] * sums[index][0] - bends[power + 1] * sums[index][1])
        };
        self.spread(terms, |row, value| out[row] -= value);
    }
}

impl Loss for Cox {
    fn evaluate(&self, rows: Rows, predictor: &[f64], slope: &mut [f64]) -> Totals {
        let pass = Pass::new(rows, predictor);
        slope
            .iter_mut()
            .zip(rows.target.iter().zip(rows.weights))
            .for_each(|(slope, (event, weight))| *slope = -event * weight);
        pass.spread(|_, moment| moment.hazards, |row, expected| slope[row] += expected);
        // There is no Pearson statistic. With squared error's, the gap is a measure of stationarity and no bound.
        Totals { loss: pass.loss, pearson: 2.0 * pass.loss.abs() }
    }

    fn value(&self, rows: Rows, predictor: &[f64]) -> f64 {
        Pass::new(rows, predictor).loss
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let (pass, mut diagonal) = (Pass::new(rows, predictor), vec![0.0; predictor.len()]);
        pass.spread(|_, moment| moment.hazards, |row, expected| diagonal[row] = expected);
        Curvature {
            diagonal,
            coupling: Coupling::Rows(Box::new(move |vector, out| pass.subtract_coupling(vector, out))),
        }
    }

    fn to_means(&self, predictor: &mut [f64], _: usize) {
        predictor.iter_mut().for_each(|value| *value = value.exp());
    }

    fn words(&self) -> (&'static str, Option<&'static str>) {
        ("Cox", Some("hazard ratio"))
    }

    fn objection_to(&self, time: f64) -> Option<&'static str> {
        (time < 0.0).then_some("a time for the family cox cannot be negative")
    }
}

/// Each stratum and time with events, both rising, with the cumulative hazard there at a predictor of 0.
pub(crate) fn cumulative_hazards(rows: Rows, predictor: &[f64]) -> Vec<(usize, f64, f64)> {
    let (pass, sets) = (Pass::new(rows, predictor), rows.risk_sets.expect("a Cox outcome has risk sets"));
    let (mut hazards, stratum) = (Vec::new(), |moment: &Moment| sets.strata[pass.order[moment.start]]);
    for moments in pass.moments.chunk_by(|a, b| stratum(a) == stratum(b)) {
        let mut sum = 0.0;
        for moment in moments.iter().rev() {
            sum += moment.hazards[0] * (-moment.level).exp();
            hazards.push((stratum(moment), sets.times[pass.order[moment.start]], sum));
        }
    }
    hazards
}
