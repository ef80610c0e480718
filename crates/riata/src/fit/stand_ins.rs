//! For each selected variable, the others that would predict about as well in its place.
//!
//! A term of size `s`, replaced by a variable that has correlation `r` with it, is expected to raise the scaled deviance
//! by `information * s^2 * (1 - r^2)`. Pairs are first screened by bits, so that this costs little beside the fit.

use std::cell::LazyCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use crate::data::by_output;
use crate::data::design::{Column, Rows, Shifted};
use crate::inference::CLUSTER_CORRELATION;
use crate::linalg::{add_scaled, dot, total, vectorized};
use crate::prepare::PreparedFit;
use crate::statistics::evenly_spaced;
use crate::{Design, Model, Variable};

/// Below this expected rise, the wrong one of the two fits better in over 5% of samples: `(2 * 1.645)^2`.
const LARGEST_RISE: f64 = 10.8;

/// The strongest variables that are looked at, and the most stand-ins of one.
const MOST_VARIABLES: usize = 50;
const MOST_STAND_INS: usize = 20;

/// The screen has a word of bits for so many rows of the data, within these limits.
const ROWS_PER_WORD: usize = 512;
const WORDS: (usize, usize) = (2, 16);

/// The rows on which the pairs that pass are measured.
const MEASURED_ROWS: usize = 1024;

/// Normal variables with a correlation of 0.8 have bits with one of 0.59.
const SCREEN_CORRELATION: f32 = 0.42;

/// The columns whose bits are made at a time.
const TILE: usize = 64;

/// For each of some columns, a bit for each row that is above the column's mean. For a sparse one, it is for each entry.
fn write_bits(design: &Design, columns: &[Shifted], rows: &[usize], values: &mut Vec<f64>, bits: &mut Vec<u64>) {
    let words = rows.len().div_ceil(64);
    bits.clear();
    bits.resize(columns.len() * words, 0);
    let mut dense = Vec::with_capacity(columns.len());
    let mut outs = Vec::with_capacity(columns.len());
    for (&own, out) in columns.iter().zip(bits.chunks_mut(words)) {
        match design.in_place(own.column) {
            Some(Column::Sparse { rows: stored, .. })
                if 2 * stored.len() < design.rows() && stored.len() < rows.len() =>
            {
                let places = stored.iter().filter_map(|&row| rows.binary_search(&(row as usize)).ok());
                places.for_each(|place| out[place / 64] |= 1 << (place % 64));
            }
            _ => {
                dense.push(own);
                outs.push(out);
            }
        }
    }
    values.resize(dense.len() * rows.len(), 0.0);
    design.gather(&dense, &Rows::Listed(rows), values, rows.len());
    for (values, out) in values.chunks(rows.len()).zip(outs) {
        let mean = total(values) / rows.len() as f64;
        vectorized(
            #[inline(always)]
            || {
                for (word, values) in out.iter_mut().zip(values.chunks(64)) {
                    *word =
                        values.iter().enumerate().fold(0, |word, (bit, &value)| word | u64::from(value > mean) << bit);
                }
            },
        );
    }
}

/// The pairs of a position among `selected` and another column whose bits are alike, or opposite.
fn screen(prepared: &PreparedFit, selected: &[Shifted]) -> Vec<(usize, usize)> {
    let design = &prepared.problem.design;
    let rows = evenly_spaced(&prepared.rows, 64 * (prepared.rows.len() / ROWS_PER_WORD).clamp(WORDS.0, WORDS.1));
    let words = rows.len().div_ceil(64);
    let height = rows.len() as f32;
    let ones = |bits: &[u64]| bits.iter().map(|word| word.count_ones()).sum::<u32>() as f32;
    let mut values = Vec::new();
    let mut bits = Vec::new();
    write_bits(design, selected, &rows, &mut values, &mut bits);
    let counts = Vec::from_iter(bits.chunks(words).map(ones));
    let by_word = Vec::from_iter((0..words).flat_map(|word| bits.iter().skip(word).step_by(words)).copied());
    let mut shared = vec![0; selected.len()];
    let mut pairs = Vec::new();
    for columns in prepared.problem.layout.columns[1..].chunks(TILE) {
        write_bits(design, columns, &rows, &mut values, &mut bits);
        vectorized(
            #[inline(always)]
            || {
                for (other, bits) in columns.iter().zip(bits.chunks(words)) {
                    let count = ones(bits);
                    shared.fill(0);
                    for (&word, theirs) in
                        bits.iter().zip(by_word.chunks(selected.len())).filter(|(word, _)| **word != 0)
                    {
                        shared.iter_mut().zip(theirs).for_each(|(shared, own)| *shared += (word & own).count_ones());
                    }
                    let least = SCREEN_CORRELATION.powi(2) * count * (height - count);
                    let passes = |(&shared, &own): (&u32, &f32)| {
                        (height * shared as i32 as f32 - count * own).powi(2) > least * own * (height - own)
                    };
                    if shared.iter().zip(&counts).fold(false, |any, pair| any | passes(pair)) {
                        let passing = shared.iter().zip(&counts).enumerate().filter(|&(_, pair)| passes(pair));
                        pairs.extend(passing.map(|(index, _)| (index, other.column)));
                    }
                }
            },
        );
    }
    pairs
}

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
    let mut pairs =
        screen(prepared, &Vec::from_iter(selected.iter().map(|own| Shifted { column: own.column, shift: 0.0 })));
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
