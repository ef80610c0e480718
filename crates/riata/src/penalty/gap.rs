//! The duality gap, which certifies a solution.

use super::{BlockPenalty, Strength, norm};

/// What the duality gap needs to know of the loss at a point.
#[derive(Clone, Copy)]
pub(crate) struct LossBounds {
    pub loss: f64,
    pub pearson: f64,
    /// The loss of the intercept alone, in which the gap is measured.
    pub null_loss: f64,
}

impl BlockPenalty {
    /// An upper bound on the duality gap, over the null model's loss. `docs/methods.md` derives it.
    pub fn gap(&self, strength: Strength, coefficients: &[f64], slope: &[f64], bounds: LossBounds) -> f64 {
        let spread = (2.0 * bounds.null_loss).sqrt();
        let mut terms = Vec::with_capacity(coefficients.len());
        // A concave penalty has no dual, so its largest KKT violation stands in for a gap.
        let mut free_slope = 0.0;
        let mut steepest = 0.0_f64;
        let mut total_size = spread;
        for block in self.blocks() {
            let l1 = strength.l1 * self.l1[block.start];
            let l2 = strength.l2 * self.l2[block.start];
            let values = &coefficients[block.clone()];
            let slope = &slope[block];
            let size = norm(values);
            let violation = norm(slope);
            total_size += size;
            // A penalty below the gradient's rounding error gives no dual point.
            let l2 = if l2 > 1e-14 { l2 } else { 0.0 };
            if self.concave.is_some() && l1 > 0.0 {
                steepest = steepest.max(violation);
            } else if l1 <= 1e-10 * spread && l2 == 0.0 {
                free_slope += violation;
            } else if size > 0.0 || violation > 0.0 {
                // `pull` is the norm of the loss's gradient, less any part that a bound holds back.
                let along = values.iter().zip(slope).map(|(value, slope)| value * slope).sum::<f64>();
                let needed = l1 + l2 * size;
                let pull = if let ([value], [slope]) = (values, slope)
                    && size > 0.0
                {
                    (needed.copysign(*value) - slope).abs()
                } else if size > 0.0 {
                    (needed * needed - 2.0 * needed * along / size + violation * violation).max(0.0).sqrt()
                } else {
                    l1 + violation
                };
                terms.push(BlockGap { l1, l2, size, pull, alignment: needed * size - along });
            }
        }
        let at = |shrink: f64| {
            let lost = 1.0 - shrink;
            let loss_share = (lost * bounds.loss).min(lost * lost * bounds.pearson);
            loss_share + terms.iter().map(|term| term.at(shrink)).sum::<f64>()
        };
        let feasible = |term: &BlockGap| (term.l1 + term.l2 * term.size) / (term.pull + free_slope);
        let shrunk = at(terms.iter().map(feasible).fold(1.0, f64::min));
        let gap = if terms.iter().all(|term| term.l2 > 0.0) { shrunk.min(at(1.0)) } else { shrunk };
        let gap = gap.abs() + (free_slope + steepest) * total_size;
        // No objective is below zero, so near a perfect fit its own value is the better bound.
        let objective = if bounds.loss < gap { bounds.loss.abs() + self.value(strength, coefficients) } else { gap };
        (if objective < gap { objective } else { gap }) / bounds.null_loss
    }
}

/// One block's share of the gap.
struct BlockGap {
    l1: f64,
    l2: f64,
    size: f64,
    pull: f64,
    /// The inner product of the coefficients with minus the gradient.
    alignment: f64,
}

impl BlockGap {
    /// The Fenchel-Young gap of the penalty when the dual point is the residual times `shrink`.
    fn at(&self, shrink: f64) -> f64 {
        let excess = (shrink * self.pull - self.l1).max(0.0);
        let conjugate = if self.l2 > 0.0 { excess * excess / (2.0 * self.l2) } else { 0.0 };
        self.size * (self.l1 + 0.5 * self.l2 * self.size) + conjugate - shrink * self.alignment
    }
}
