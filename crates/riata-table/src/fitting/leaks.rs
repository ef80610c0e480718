//! Predictors that give the target away: by themselves, they put the rows in the target's order.

use riata::{Kind, Model, Target, list_some};

use crate::table::Table;

/// A model relies most on such a predictor, so only its first few are tried.
const VARIABLES: usize = 10;

/// More rows than this add nothing to the verdict.
const ROWS: usize = 20_000;

/// The least share of full agreement. For two classes, it is an AUC of 0.9975.
const AGREEMENT: f64 = 0.995;

/// Twice the ranks, about their mean. Equal values share a rank.
fn ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut ranks, mut below) = (vec![0.0; values.len()], 0);
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        tied.iter().for_each(|&row| ranks[row] = (2 * below + tied.len()) as f64 - values.len() as f64);
        below += tied.len();
    }
    ranks
}

fn gives_away(values: &[f64], target: &[f64], offered: usize) -> bool {
    let (own, target) = (ranks(values), ranks(target));
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (shared, squares) = (product(&own, &target).abs(), [product(&own, &own), product(&target, &target)]);
    // Among thousands of columns, one may order a few rows by chance.
    let evidence = shared * (values.len() as f64 / (squares[0] * squares[1])).sqrt();
    // The product equals the coarser one's square exactly when the finer one only breaks its ties.
    evidence > (2.0 * (offered as f64).ln()).sqrt() + 2.0 && shared >= AGREEMENT * squares[0].min(squares[1])
}

/// Replaces each level by the mean target of its rows.
fn level_means(values: &mut [f64], target: &[f64], levels: usize) {
    let mut sums = vec![(0.0, 0.0); levels];
    for (&level, value) in values.iter().zip(target) {
        sums[level as usize] = (sums[level as usize].0 + value, sums[level as usize].1 + 1.0);
    }
    values.iter_mut().for_each(|value| *value = sums[*value as usize].0 / sums[*value as usize].1);
}

/// Each target's values in these rows. For classes, whether a row has each of them, or the first of two.
fn targets(target: &Target, rows: &[usize]) -> Vec<Vec<f64>> {
    let pick = |numbers: &Vec<f64>| rows.iter().map(|&row| numbers[row]).collect();
    match target {
        Target::Numbers(numbers) => vec![pick(numbers)],
        Target::Several(targets) => targets.iter().map(|(_, numbers)| pick(numbers)).collect(),
        Target::Labels(labels) => {
            let codes = riata::number_labels(rows.iter().map(|&row| riata::fold(&labels[row].to_string())));
            let has = |class: usize| codes.iter().map(|&code| f64::from(code == class)).collect();
            (0..codes.iter().copied().max().unwrap_or(0).min(VARIABLES)).map(has).collect()
        }
    }
}

pub(crate) fn note(table: &Table, rows: &[usize], model: &Model) -> Option<String> {
    let rows: Vec<usize> = rows.iter().copied().step_by(rows.len().div_ceil(ROWS).max(1)).collect();
    let (targets, design) = (targets(&table.target, &rows), table.design().ok()?);
    let leaks = model.effects().into_iter().take(VARIABLES).map(|effect| effect.predictor).filter(|predictor| {
        let (column, slot) = (predictor.columns.start, table.slots.get(&predictor.columns.start).copied());
        let value = |&row: &usize| slot.map_or_else(|| design.value(row, column), |slot| table.batch.raw(row, slot));
        let gives = |target: &Vec<f64>| {
            let mut values: Vec<f64> = rows.iter().map(value).collect();
            match predictor.kind {
                Some(Kind::Category { levels, .. }) if rows.len() < 5 * levels.len() => return false,
                Some(Kind::Category { levels, .. }) => level_means(&mut values, target, levels.len()),
                _ => {}
            }
            gives_away(&values, target, model.feature_names.len())
        };
        // A marker of one class among several is a finding, and no leak.
        if model.family.has_classes() {
            !targets.is_empty() && targets.iter().all(gives)
        } else {
            targets.iter().any(gives)
        }
    });
    let names: Vec<String> = leaks.map(|predictor| format!("'{}'", predictor.name)).collect();
    (!names.is_empty()).then(|| {
        format!(
            "Check {}, which may give '{}' away: alone, it sorts the rows as the target does, or almost. If it is derived from \
             the target, or known only afterwards, leave it out with drop, or the performance will not hold.",
            list_some(&names, 5),
            model.source.target
        )
    })
}
