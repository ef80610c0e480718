//! A cheap check of whether curves would clearly predict better than a model's straight lines.

use std::collections::HashSet;

use crate::data::design::{Column, Rows, Shifted};
use crate::linalg::{dot, total};
use crate::prepare::PreparedFit;
use crate::statistics::evenly_spaced;
use crate::{Model, Note, Options, list_some};

/// The most variables that are looked at: the strongest that were selected, and then the first of the others.
const VARIABLES: usize = 10;

/// It looks at a row for so many of the design's values, within these limits, so that it costs little beside the fit.
/// A fit under squared error is far quicker than any other.
const VALUES_PER_ROW: usize = 8;
const VALUES_PER_ROW_IF_QUADRATIC: usize = 128;
const ROWS: (usize, usize) = (384, 2048);

/// A variable is cut at these ranks within a sample of its values.
const SAMPLE: usize = 32;
const CUTS: [usize; 5] = [3, 9, 16, 22, 28];

/// A variable's gain must be this many standard errors, and all the gains this share of the squared residuals.
const LEAST_EVIDENCE: f64 = 4.0;
const LEAST_GAIN: f64 = 0.05;

/// The share of the squared residuals that a step function of the variable explains, if that is beyond chance.
///
/// Each row's step is the mean residual of the other rows in its bin, so the row itself is held out.
fn gain(values: &[f64], residuals: &[f64]) -> Option<f64> {
    let mut sample: [f64; SAMPLE] = std::array::from_fn(|step| values[step * values.len() / SAMPLE]);
    sample.sort_unstable_by(f64::total_cmp);
    let cuts = CUTS.map(|cut| sample[cut]);
    // The penalty leaves a straight trend in the residuals, which is no sign of a curve.
    let mean = total(values) / values.len() as f64;
    let centred = Vec::from_iter(values.iter().map(|value| value - mean));
    let slope = dot(&centred, residuals) / dot(&centred, &centred);
    let mut bins = [[0.0; 3]; CUTS.len() + 1];
    for (&value, &residual) in values.iter().zip(residuals) {
        let residual = residual - slope * (value - mean);
        let [rows, sum, squares] = &mut bins[cuts.iter().filter(|&&cut| value > cut).count()];
        *rows += 1.0;
        *sum += residual;
        *squares += residual * residual;
    }
    let used = bins.into_iter().filter(|&[rows, _, squares]| rows > 1.0 && squares > 0.0);
    let explained: f64 = used.clone().map(|[rows, sum, squares]| (sum * sum - squares) / (rows - 1.0)).sum();
    let freedom = used.clone().count() as f64;
    let chi_square: f64 = used.map(|[_, sum, squares]| sum * sum / squares).sum();
    let is_clear = freedom > 1.0 && (2.0 * chi_square).sqrt() - (2.0 * freedom - 1.0).sqrt() > LEAST_EVIDENCE;
    is_clear.then(|| explained / dot(residuals, residuals))
}

/// Whether lambda is tuned, `smooth` and `interactions` are not set, and no other option rules curves out.
pub(super) fn is_wanted(prepared: &PreparedFit, options: &Options) -> bool {
    let settings = &prepared.settings;
    let is_left_unset = options.smooth.is_none() && prepared.scope.is_none();
    let is_held_straight = options.groups.is_some() || options.lower.is_some() || options.upper.is_some();
    is_left_unset && !is_held_straight && settings.standardize && settings.intercept && !settings.is_fixed()
}

pub(super) fn note(prepared: &PreparedFit, model: &Model) -> Option<Note> {
    let problem = &prepared.problem;
    let rows = &prepared.rows;
    let design = &problem.design;
    let is_dense_measure = |&column: &usize| {
        model.term_of(column).is_measured()
            && !design.is_packed(column)
            && !matches!(design.in_place(column), Some(Column::Sparse { .. }))
    };
    let offered = problem.layout.columns[1..].iter().take(4 * VARIABLES).map(|shifted| shifted.column);
    let mut columns: Vec<Shifted> = Vec::new();
    for column in
        model.selected.iter().take(4 * VARIABLES).map(|own| own.column).chain(offered).filter(is_dense_measure)
    {
        if columns.len() < VARIABLES && columns.iter().all(|known| known.column != column) {
            columns.push(Shifted { column, shift: 0.0 });
        }
    }
    // With many coefficients to a row, the residuals of training rows say little.
    if columns.is_empty() || 4 * model.selected.len() > rows.len() || problem.outputs() > 1 {
        return None;
    }
    let values_per_row = if problem.loss().is_quadratic() { VALUES_PER_ROW_IF_QUADRATIC } else { VALUES_PER_ROW };
    let mut rows = evenly_spaced(rows, (design.stored() / values_per_row).clamp(ROWS.0, ROWS.1));
    // Related rows would show one pattern many times over, so only the first of them counts.
    if let Some(clusters) = prepared.related.known_dependent() {
        let mut seen = HashSet::new();
        rows.retain(|&row| seen.insert(clusters[row]));
    }
    let count = rows.len();
    let residuals = problem.slopes_at(&model.solution, &rows);
    let mut values = vec![0.0; columns.len() * count];
    design.gather(&columns, &Rows::Listed(&rows), &mut values, count);
    let gains = columns.iter().zip(values.chunks(count));
    let mut gains = Vec::from_iter(gains.filter_map(|(own, values)| Some((own.column, gain(values, &residuals)?))));
    gains.sort_by(|a, b| b.1.total_cmp(&a.1));
    let names = Vec::from_iter(gains.iter().map(|&(column, _)| model.term_of(column).name));
    (gains.iter().map(|&(_, gain)| gain).sum::<f64>() > LEAST_GAIN).then(|| {
        Note::info(format!(
            "Curves would predict better than straight lines, as the errors follow a pattern in {}. Set smooth to let them bend.",
            list_some(&names, 3)
        ))
    })
}
