//! The adaptive lasso (Zou 2006): each variable's l1 is divided by its size in a first fit.

use super::solve_one;
use crate::objective::{Group, Study};
use crate::penalty::norm;
use crate::runtime::Workers;
use crate::solver::{Exact, Level, Record};
use crate::{Convention, Result, Solution};

/// The tolerance of the first stage, which only sets weights, and the share of it to aim at.
const FIRST_STAGE: (f64, f64) = (1e-6, 1e-2);

/// Weights each member's l1 by how small a variable is in a ridge fit to that member's own rows.
///
/// The ridge weight is fixed by the shape of the data, as tuning it would let held-out rows in.
pub(crate) fn set_weights(study: &mut Study, workers: Workers) -> Result<()> {
    let (layout, null) = (&study.problem.layout, Exact::start(study, FIRST_STAGE.0, Record::None, workers)?);
    let ridge = null.typical_curvature()? * (layout.width() - 1) as f64 / study.rows(0);
    drop(null);
    let solutions = solve_one(study, Level::new(ridge, 0.0, Convention::Mean), FIRST_STAGE, Record::All, workers)?;
    let emphases = |(member, solution): (usize, &Solution)| {
        let sizes = study.sizes(member, solution).into_iter().zip(&layout.groups);
        let sizes: Vec<f64> = sizes
            .map(|(sizes, group)| if group.is_free() { 0.0 } else { norm(&sizes) * group.l2 / group.l1 })
            .collect();
        let largest = sizes.iter().copied().fold(0.0, f64::max);
        let emphasis = |(size, group): (f64, &Group)| {
            if group.is_free() || largest == 0.0 { 1.0 } else { largest / size }
        };
        sizes.into_iter().zip(&layout.groups).map(emphasis).collect()
    };
    study.emphases = solutions.iter().enumerate().map(emphases).collect();
    Ok(())
}
