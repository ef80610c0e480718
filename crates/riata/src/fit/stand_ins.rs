//! For each selected variable, the others that would predict about as well in its place.
//!
//! A term of size `s`, replaced by a variable that has correlation `r` with it, is expected to raise the scaled deviance
//! by `information * s^2 * (1 - r^2)`.

use std::cell::LazyCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use crate::data::by_output;
use crate::data::design::{Rows, Shifted};
use crate::inference::CLUSTER_CORRELATION;
use crate::linalg::{add_scaled, dot, total};
use crate::prepare::PreparedFit;
use crate::statistics::evenly_spaced;
use crate::{Model, Variable};

/// Below this expected rise, the wrong one of the two fits better in over 5% of samples: `(2 * 1.645)^2`.
const LARGEST_RISE: f64 = 10.8;

/// The strongest variables that are looked at, and the most stand-ins of one.
const MOST_VARIABLES: usize = 32;
const MOST_STAND_INS: usize = 20;

/// The rows on which the pairs that pass are measured.
const MEASURED_ROWS: usize = 1024;

/// The rise of the scaled deviance for each unit of variance that is lost from the linear predictor.
fn information(prepared: &PreparedFit, model: &Model, rows: &[usize]) -> f64 {
    let encoded_target = &prepared.encoded_target;
    let mut predictor = model.apply_to(&prepared.problem.design, &Rows::Listed(rows));
    if let Ok(Some(offset)) =
        by_output(prepared.data.offset.as_deref(), encoded_target.height(), encoded_target.outputs)
    {
        add_scaled(&mut predictor, 1.0, &encoded_target.pick(&offset, rows));
    }
    let sample = encoded_target.sample(rows, &prepared.problem.weights);
    let mut slopes = predictor.clone();
    encoded_target.loss.evaluate(sample.rows(), &predictor, &mut slopes);
    let curvature = total(&encoded_target.loss.curvature(sample.rows(), &predictor).diagonal);
    // As in generalised cross-validation, the training rows' errors are too small by this factor.
    let shrinkage = (1.0 - model.selected.len() as f64 / model.rows as f64).max(0.2);
    let variance = dot(&slopes, &slopes) / shrinkage.powi(2);
    let of_sample = curvature.powi(2) / variance.max(if model.family.has_classes() { curvature } else { 0.0 });
    of_sample / encoded_target.outputs as f64 * prepared.rows.len() as f64 / rows.len() as f64
}

/// By name, for variables of one column.
pub(super) fn find(prepared: &PreparedFit, model: &Model) -> IndexMap<String, Vec<String>> {
    let schema = prepared.data.schema();
    let is_eligible = |variable: &&Variable| !variable.is_unpenalized && !schema.is_one_hot(variable.column);
    let selected = Vec::from_iter(model.selected.iter().filter(is_eligible).take(MOST_VARIABLES));
    if selected.is_empty() {
        return IndexMap::new();
    }
    let columns = Vec::from_iter(selected.iter().map(|own| Shifted { column: own.column, shift: 0.0 }));
    let mut pairs =
        prepared.problem.design.likely_correlated(&columns, &prepared.problem.layout.columns[1..], &prepared.rows);
    pairs.retain(|&(index, other)| selected[index].column != other && !schema.is_one_hot(other));

    let rows = LazyCell::new(|| evenly_spaced(&prepared.rows, MEASURED_ROWS));
    let information = LazyCell::new(|| information(prepared, model, &rows));
    let unit = |column: usize| {
        let mut values = prepared.problem.design.column(column, &Rows::Listed(&rows));
        let mean = total(&values) / values.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean);
        let scale = dot(&values, &values).sqrt().recip();
        values.iter_mut().for_each(|value| *value *= scale);
        values
    };
    let size = |variable: &Variable| {
        let line = model.solution.outputs().map(|output| output.coefficient(variable.column)).fold(0.0, f64::hypot);
        model.shapes_of(&model.term_of(variable.column)).fold(line * variable.sd, |size, shape| size.hypot(shape.sd()))
    };
    let mut units = HashMap::new();
    let mut found = vec![Vec::new(); selected.len()];
    for pairs in pairs.chunk_by(|a, b| a.1 == b.1) {
        let values = unit(pairs[0].1);
        for &(index, other) in pairs {
            let correlation = dot(units.entry(index).or_insert_with(|| unit(selected[index].column)), &values).abs();
            // A copy stands in even where the fit is perfect, and the information infinite.
            let lost = 1.0 - correlation * correlation;
            if correlation > CLUSTER_CORRELATION
                && (lost < 1e-12 || lost * *information * size(selected[index]).powi(2) < LARGEST_RISE)
            {
                found[index].push((other, correlation));
            }
        }
    }
    let name = |column: usize| model.term_of(column).name.to_owned();
    let named = |(variable, mut others): (&Variable, Vec<(usize, f64)>)| {
        others.sort_by(|a, b| b.1.total_cmp(&a.1));
        let others = Vec::from_iter(others.into_iter().take(MOST_STAND_INS).map(|(column, _)| name(column)));
        (!others.is_empty()).then(|| (name(variable.column), others))
    };
    selected.into_iter().zip(found).filter_map(named).collect()
}
