//! Copies of a column, up to scale and sign.
//!
//! Without a ridge part, any split of a coefficient between copies is optimal. Keeping all but the
//! first out of the working set makes the answer definite, and the same in every fold.

use crate::objective::{CvProblem, Objective};

/// An ungrouped column that is about to join a working set.
#[derive(Clone, Copy)]
pub(super) struct Newcomer {
    pub block: usize,
    pub place: usize,
    pub gradient: f64,
}

fn alike(a: f64, b: f64, scale: f64) -> bool {
    (a.abs() - b.abs()).abs() <= 1e-10 * a.abs() + 1e-13 * scale
}

/// Pairs of a column and a later duplicate that is neither penalised less nor bounded less tightly.
///
/// Duplicates have gradients of equal size, so they join the working set together. Only such ties are examined.
pub(super) fn find_duplicates(
    cv_problem: &CvProblem,
    objective: &dyn Objective,
    fold: usize,
    mut newcomers: Vec<Newcomer>,
    spread: f64,
) -> Vec<(Newcomer, Newcomer)> {
    newcomers.sort_unstable_by(|a, b| a.gradient.abs().total_cmp(&b.gradient.abs()));
    let ties = newcomers.chunk_by(|a, b| alike(a.gradient, b.gradient, spread)).filter(|tie| tie.len() > 1);
    let tied: Vec<Newcomer> = ties.flatten().copied().collect();
    if tied.is_empty() {
        return Vec::new();
    }
    let prints = objective.fingerprints(fold, &tied.iter().map(|newcomer| newcomer.place).collect::<Vec<_>>());
    let mut order: Vec<usize> = (0..tied.len()).collect();
    order.sort_unstable_by(|&a, &b| prints[0][a].abs().total_cmp(&prints[0][b].abs()));

    let layout = &cv_problem.problem.layout;
    let price = |newcomer: Newcomer| cv_problem.l1_factor(fold, cv_problem.problem.group_of(newcomer.block));
    // An adaptive penalty's first stage gives copies the same weight only to within its tolerance.
    let slack = if cv_problem.adaptive_weights.is_empty() { 1e-12 } else { 1e-3 };
    let mut duplicates = Vec::new();
    for copies in order.chunk_by_mut(|&a, &b| prints.iter().all(|print| alike(print[a], print[b], 1.0))) {
        copies.sort_unstable_by_key(|&index| tied[index].place);
        let first = tied[copies[0]];
        for &index in &copies[1..] {
            let copy = tied[index];
            let mut room = [layout.lower[first.place], layout.upper[first.place]];
            if prints[0][index] * prints[0][copies[0]] < 0.0 {
                room.reverse();
            }
            let needs = [layout.lower[copy.place], layout.upper[copy.place]];
            let covered = needs.iter().zip(room).all(|(&need, room)| need == 0.0 || room.is_infinite());
            if covered && price(first) <= price(copy) * (1.0 + slack) {
                duplicates.push((first, copy));
            }
        }
    }
    duplicates
}
