//! Turns the options that speak of variables into the engine's layout.

use std::cell::LazyCell;

use crate::data::design::{Column, Shifted};
use crate::data::number_labels;
use crate::error::require;
use crate::objective::Layout;
use crate::options::{Options, PerColumn, Variables};
use crate::prepare::shifts::{self, sample_rows};
use crate::{Data, Design, Result};

/// Each variable's group, numbered in order of first appearance.
fn group_numbers(labels: &[Option<&impl ToString>]) -> Vec<usize> {
    number_labels(labels.iter().enumerate().map(|(column, label)| label.map(ToString::to_string).ok_or(column)))
}

/// `design` is the data's, with any logarithms taken.
pub(crate) fn layout(data: &Data, design: &Design, rows: &[usize], options: &Options) -> Result<Layout> {
    let schema = data.schema();
    let columns = Vec::from_iter(schema.variables());
    let is_indicator = |variable: usize| schema.is_indicator(columns[variable].start);
    // Only options and messages need the variables' names, which take a tenth of a quick fit's time to list.
    let variables = LazyCell::new(|| Variables::of(data));
    let numbers = |option: &str, given: Option<&PerColumn<f64>>, default: f64| -> Result<Vec<f64>> {
        let Some(given) = given else { return Ok(vec![default; columns.len()]) };
        Ok(given.resolve(option, &variables)?.into_iter().map(|value| value.copied().unwrap_or(default)).collect())
    };
    let mut factors = numbers("penalty_factors", options.penalty_factors.as_ref(), 1.0)?;
    if options.penalty_factors.is_none() && options.unpenalized.is_none() {
        factors[..columns.partition_point(|own| own.start < data.covariates)].fill(0.0);
    }
    for key in options.unpenalized.iter().flat_map(|list| &list.0) {
        factors[key.find("unpenalized", &variables)?] = 0.0;
    }
    // An excluded variable must not return through its indicator, which is the next one.
    for variable in 1..columns.len() {
        if factors[variable - 1] == f64::INFINITY && is_indicator(variable) {
            factors[variable] = f64::INFINITY;
        }
    }
    let lower = numbers("lower", options.lower.as_ref(), f64::NEG_INFINITY)?;
    let upper = numbers("upper", options.upper.as_ref(), f64::INFINITY)?;
    for variable in 0..columns.len() {
        require!(
            factors[variable] >= 0.0,
            Options,
            "the penalty factor of '{}' is {}; it must be 0 or more",
            variables.name(variable),
            factors[variable]
        );
        require!(
            lower[variable] <= 0.0 && upper[variable] >= 0.0,
            Options,
            "the bounds of '{}' are {} to {}; they must allow 0, so that it can be left out",
            variables.name(variable),
            lower[variable],
            upper[variable]
        );
    }

    let groups = match &options.groups {
        Some(groups) => group_numbers(&groups.resolve("groups", &variables)?),
        None => (0..columns.len()).collect(),
    };
    let mut order: Vec<usize> = (0..columns.len()).filter(|&variable| factors[variable].is_finite()).collect();
    order.sort_by_key(|&variable| groups[variable]);
    let sample = sample_rows(rows);
    let shifted = |column: usize| {
        let is_empty = matches!(design.in_place(column), Some(Column::Sparse { rows: [], .. }));
        (!is_empty).then(|| Shifted { column, shift: shifts::of_column(design, column, sample, rows.len()) })
    };
    let mut layout = Layout::default();
    layout.reserve(design.columns(), order.len());
    for group in order.chunk_by(|&a, &b| groups[a] == groups[b]) {
        let first = group[0];
        let start = layout.width();
        for &variable in group {
            require!(
                factors[variable] == factors[first],
                Options,
                "'{}' and '{}' are in one group, so they need the same penalty factor",
                variables.name(first),
                variables.name(variable)
            );
            let own = &columns[variable];
            let levels = schema.is_one_hot(own.start).then_some(own.len());
            layout.push_term(levels, own.clone().filter_map(shifted), lower[variable], upper[variable]);
        }
        layout.close_group(
            start,
            factors[first],
            group.iter().map(|&variable| columns[variable].len()).sum(),
            group.len(),
        );
    }
    Ok(layout)
}
