//! Cox's partial likelihood. The target is 1 for an event, and the risk sets hold the times.
//!
//! Each event adds `ln(sum of exp(eta) over its risk set) - eta`. Breslow (1974) keeps tied events in the risk set.
//! Efron (1977) takes them out in equal shares, one step for each. Rows are visited from the latest time back, so that
//! each risk set is a running sum.

use super::{Coupling, Curvature, Description, Link, Loss, Rows, Ties, Totals};
use crate::linalg::{dot, exp_of_negative, ln, vectorized};

#[derive(Debug)]
pub(super) struct Cox;

/// How far `EventTime::level` is raised above the highest predictor, so that it seldom changes.
const HEADROOM: f64 = 4.0;

/// A time at which a stratum has events. Below, `S` is the risk set's sum and `f` the share of the tied events that has
/// left it.
#[derive(Clone, Copy, Default)]
struct EventTime {
    /// The positions of the rows at this time.
    start: usize,
    end: usize,
    /// The events' weight, and the steps in which they leave the risk set.
    weight: f64,
    steps: u32,
    /// Risks are relative to this predictor, which is not far above any in the risk set, so that none overflows.
    level: f64,
    /// Rescales the running sum from the previous time's level to this one's. It is 0 where a stratum begins.
    carry: f64,
    /// The weighted sums of `1/S` and `f/S` over the steps, for the gradient.
    hazards: [f64; 2],
    /// The weighted sums of `1/S^2`, `f/S^2` and `f^2/S^2`, for the Hessian.
    squares: [f64; 3],
}

/// The parts of the likelihood at one linear predictor.
struct Pass {
    /// The rows that are ever at risk, in the risk sets' order.
    order: Vec<usize>,
    /// By position: `weight * exp(eta - level)`, with the level of the latest event time at which the row is at risk.
    risks: Vec<f64>,
    /// By position: the same for an event, and otherwise 0.
    event_risks: Vec<f64>,
    event_times: Vec<EventTime>,
    loss: f64,
}

impl Pass {
    fn new(Rows { target: events, weights, risk_sets }: Rows, predictor: &[f64]) -> Self {
        let sets = risk_sets.expect("a Cox outcome has risk sets");
        let mut order = Vec::with_capacity(predictor.len());
        let mut event_times = Vec::with_capacity(predictor.len());
        let mut risks = Vec::with_capacity(predictor.len());
        let mut own = 0.0;
        for (_, times) in sets.by_stratum() {
            let mut level = f64::NEG_INFINITY;
            let mut carry = 0.0;
            for tied in times {
                let start = order.len();
                let mut weight = 0.0;
                let mut count = 0;
                for &row in tied.iter().filter(|&&row| weights[row] > 0.0) {
                    order.push(row);
                    weight += events[row] * weights[row];
                    count += u32::from(events[row] > 0.0);
                }
                if count == 0 {
                    continue;
                }
                let joined = &order[risks.len()..];
                let highest = joined.iter().fold(f64::MIN, |highest, &row| highest.max(predictor[row]));
                if highest > level {
                    carry *= (level - highest - HEADROOM).exp();
                    level = highest + HEADROOM;
                }
                for &row in joined {
                    risks.push(level - predictor[row]);
                    own += events[row] * weights[row] * (level - predictor[row]);
                }
                let steps = if sets.ties == Ties::Efron { count } else { 1 };
                event_times.push(EventTime {
                    start,
                    end: order.len(),
                    weight,
                    steps,
                    level,
                    carry,
                    ..EventTime::default()
                });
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
        let mut pass = Self { order, risks, event_risks, event_times, loss: own };
        pass.sum_event_times();
        pass
    }

    /// Fills in each event time's sums, and completes the loss.
    fn sum_event_times(&mut self) {
        let mut shares = Vec::with_capacity(self.event_times.len());
        let mut ratios = Vec::with_capacity(self.event_times.len());
        for (index, [at_risk, ending]) in self.sums(|_| 1.0).into_iter().enumerate() {
            let EventTime { weight, steps, hazards, squares, .. } = &mut self.event_times[index];
            for step in 0..*steps {
                let gone = f64::from(step) / f64::from(*steps);
                let share = *weight / f64::from(*steps);
                let sum = at_risk - gone * ending;
                let hazard = share / sum;
                let square = share / (sum * sum);
                *hazards = [hazards[0] + hazard, hazards[1] + gone * hazard];
                *squares = [squares[0] + square, squares[1] + gone * square, squares[2] + gone * gone * square];
                // The divisor is the sum in a perfect fit, where only the events have any risk. So the loss is half the
                // deviance.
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

    /// For each event time, the sum of risk times a row's value: over its risk set, and over its events.
    fn sums(&self, value: impl Fn(usize) -> f64) -> Vec<[f64; 2]> {
        let mut reached = 0;
        let mut at_risk = 0.0;
        let sum = |&EventTime { end, carry, .. }: &EventTime| {
            let mut ending = 0.0;
            at_risk *= carry;
            for position in std::mem::replace(&mut reached, end)..end {
                let value = value(self.order[position]);
                at_risk += self.risks[position] * value;
                ending += self.event_risks[position] * value;
            }
            [at_risk, ending]
        };
        self.event_times.iter().map(sum).collect()
    }

    /// Gives each row its risk times the sum of `terms` over the event times at which it was at risk.
    ///
    /// The second term is Efron's correction, which only that time's own events get.
    fn spread(&self, terms: impl Fn(usize, &EventTime) -> [f64; 2], mut give: impl FnMut(usize, f64)) {
        let mut sum = 0.0;
        for (index, event_time) in self.event_times.iter().enumerate().rev() {
            let [whole, missed] = terms(index, event_time);
            sum += whole;
            for position in index.checked_sub(1).map_or(0, |later| self.event_times[later].end)..event_time.end {
                give(self.order[position], self.risks[position] * sum - self.event_risks[position] * missed);
            }
            sum *= event_time.carry;
        }
    }

    /// Subtracts the product of the Hessian's part that couples rows.
    fn subtract_coupling(&self, vector: &[f64], out: &mut [f64]) {
        let sums = self.sums(|row| vector[row]);
        let terms = |index: usize, EventTime { squares, .. }: &EventTime| {
            [0, 1].map(|power| squares[power] * sums[index][0] - squares[power + 1] * sums[index][1])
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
        pass.spread(|_, event_time| event_time.hazards, |row, expected| slope[row] += expected);
        // Cox has no Pearson statistic. That of squared error stands in, so the gap measures stationarity and is no
        // bound.
        Totals { loss: pass.loss, pearson: 2.0 * pass.loss.abs() }
    }

    fn value(&self, rows: Rows, predictor: &[f64]) -> f64 {
        Pass::new(rows, predictor).loss
    }

    fn curvature(&self, rows: Rows, predictor: &[f64]) -> Curvature {
        let pass = Pass::new(rows, predictor);
        let mut diagonal = vec![0.0; predictor.len()];
        pass.spread(|_, event_time| event_time.hazards, |row, expected| diagonal[row] = expected);
        Curvature {
            diagonal,
            coupling: Coupling::Rows(Box::new(move |vector, out| pass.subtract_coupling(vector, out))),
        }
    }

    /// Each row's value is taken from the mean of every risk set that it is in (Lin and Wei 1989).
    fn score_residuals(&self, rows: Rows, predictor: &[f64], column: &[f64]) -> Vec<f64> {
        let pass = Pass::new(rows, predictor);
        let mut parts = vec![0.0; predictor.len()];
        pass.spread(|_, event_time| event_time.hazards, |row, expected| parts[row] = expected * column[row]);
        pass.subtract_coupling(column, &mut parts);
        for (event_time, [at_risk, ending]) in pass.event_times.iter().zip(pass.sums(|row| column[row])) {
            let mean = (event_time.hazards[0] * at_risk - event_time.hazards[1] * ending) / event_time.weight;
            for &row in &pass.order[event_time.start..event_time.end] {
                parts[row] -= rows.target[row] * rows.weights[row] * (column[row] - mean);
            }
        }
        parts
    }

    fn description(&self) -> Description {
        Description { title: "Cox", link: Link::LogHazard, ratio_name: Some("hazard ratio") }
    }

    fn objection_to(&self, time: f64) -> Option<&'static str> {
        (time < 0.0).then_some("a time for the family cox cannot be negative")
    }
}

/// Each stratum and time with events, both rising, with the cumulative hazard there at a predictor of 0.
pub(crate) fn cumulative_hazards(rows: Rows, predictor: &[f64]) -> Vec<(usize, f64, f64)> {
    let pass = Pass::new(rows, predictor);
    let sets = rows.risk_sets.expect("a Cox outcome has risk sets");
    let mut hazards = Vec::new();
    let stratum = |event_time: &EventTime| sets.strata[pass.order[event_time.start]];
    for event_times in pass.event_times.chunk_by(|a, b| stratum(a) == stratum(b)) {
        let mut sum = 0.0;
        for event_time in event_times.iter().rev() {
            sum += event_time.hazards[0] * (-event_time.level).exp();
            hazards.push((stratum(event_time), sets.times[pass.order[event_time.start]], sum));
        }
    }
    hazards
}
