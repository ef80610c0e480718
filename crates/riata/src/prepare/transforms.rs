//! Turns the options `log`, `estimate`, `smooth` and `interactions` into columns and variables.

use std::ops::Range;

use indexmap::IndexSet;

use crate::error::require;
use crate::objective::Layout;
use crate::options::{AllOr, Variables};
use crate::search::{Candidate, Scope};
use crate::{ColumnKey, Data, Error, Options, Result, normalize_text};

fn names_target(data: &Data, key: &ColumnKey) -> bool {
    let ColumnKey::Name(name) = key else { return false };
    let is_predictor = data.names.iter().flatten().any(|predictor| predictor == name);
    let is_named = |target: &str| normalize_text(target) == normalize_text(name);
    !is_predictor && (name == "y" || is_named(&data.source.target) || data.source.target.split(", ").any(is_named))
}

fn listed_logs(options: &Options) -> impl Iterator<Item = &ColumnKey> {
    options.log.iter().flat_map(|list| &list.0)
}

pub(super) fn is_target_logged(data: &Data, options: &Options) -> bool {
    listed_logs(options).any(|key| names_target(data, key))
}

/// The predictors' columns that are taken in logarithms, rising.
pub(super) fn logged_columns(data: &Data, options: &Options) -> Result<Vec<usize>> {
    let mut keys = listed_logs(options).filter(|key| !names_target(data, key)).peekable();
    if keys.peek().is_none() {
        return Ok(Vec::new());
    }
    let variables = Variables::of(data);
    let columns = Vec::from_iter(data.schema().variables());
    let column_of = |key: &ColumnKey| {
        let variable = key.find("log", &variables)?;
        let column = columns[variable].start;
        let name = variables.name(variable);
        require!(
            data.schema().kind_of(column).is_none(),
            Options,
            "log has no meaning for '{name}', which is not a number"
        );
        Ok(column)
    };
    let mut logged = keys.map(column_of).collect::<Result<Vec<_>>>()?;
    logged.sort_unstable();
    logged.dedup();
    Ok(logged)
}

/// The first column of each variable under `estimate`, in the order given.
pub(super) fn estimated_columns(data: &Data, options: &Options) -> Result<Vec<usize>> {
    let Some(keys) = &options.estimate else { return Ok(Vec::new()) };
    let variables = Variables::of(data);
    let columns = Vec::from_iter(data.schema().variables());
    let found = keys.0.iter().map(|key| Ok(columns[key.find("estimate", &variables)?].start));
    Ok(Vec::from_iter(found.collect::<Result<IndexSet<_>>>()?))
}

/// A variable's penalty factor, or else the reason why it can be in no curve and no pair.
type Eligibility = std::result::Result<f64, &'static str>;

fn eligibilities(data: &Data, layout: &Layout, columns: &[Range<usize>]) -> Vec<Eligibility> {
    let mut by_column = vec![None; data.design.columns()];
    for group in &layout.groups[1..] {
        for place in group.places.clone() {
            by_column[layout.columns[place].column] = Some(match group.variables {
                _ if layout.lower[place].is_finite() || layout.upper[place].is_finite() => Err("has bounds"),
                1 => Ok(if group.is_free() { 1.0 } else { group.l2 }),
                _ => Err("is in a group with others"),
            });
        }
    }
    let eligibility = |own: &Range<usize>| by_column[own.clone()].iter().find_map(|&eligibility| eligibility);
    columns.iter().map(|own| eligibility(own).unwrap_or(Err(NOT_IN_LAYOUT))).collect()
}

const NOT_IN_LAYOUT: &str = "is excluded, or is all zeros";

pub(super) fn scope(data: &Data, options: &Options, layout: &Layout) -> Result<Scope> {
    let schema = data.schema();
    let variables = Variables::of(data);
    let columns = Vec::from_iter(schema.variables());
    let eligibilities = eligibilities(data, layout, &columns);
    let is_measured = |variable: usize| schema.is_measured(columns[variable].start);
    let refusal = |option: &str, variable: usize, reason: &str| {
        Error::options(format!("{option} has no meaning for '{}', which {reason}", variables.name(variable)))
    };
    let checked = |option: &str, variable: usize| {
        eligibilities[variable].map(|_| variable).map_err(|reason| refusal(option, variable, reason))
    };

    let smooth = options.smooth.clone().unwrap_or_default();
    let mut may_bend = vec![smooth.is_all(); columns.len()];
    for key in smooth.listed() {
        let variable = checked("smooth", key.find("smooth", &variables)?)?;
        may_bend[variable] = true;
        if !is_measured(variable) {
            return Err(refusal("smooth", variable, "is not a number"));
        }
    }

    let usable = Vec::from_iter((0..columns.len()).filter(|&variable| eligibilities[variable].is_ok()));
    let mut listed_pairs = Vec::new();
    for key in options.interactions.iter().flat_map(AllOr::listed) {
        let [first, second] = key.find(&variables)?;
        require!(
            first != second,
            Options,
            "interactions pairs '{}' with itself; list it under smooth",
            variables.name(first)
        );
        let pair = [checked("interactions", first.min(second))?, checked("interactions", first.max(second))?];
        listed_pairs.push(pair.map(|variable| usable.partition_point(|&other| other < variable)));
    }
    listed_pairs.sort_unstable();
    listed_pairs.dedup();

    let candidate = |&variable: &usize| Candidate {
        columns: columns[variable].clone(),
        is_one_hot: schema.is_one_hot(columns[variable].start),
        is_indicator: schema.is_indicator(columns[variable].start),
        may_bend: may_bend[variable] && is_measured(variable),
        factor: eligibilities[variable].unwrap_or(1.0),
    };
    let seeks_pairs = options.interactions.as_ref().is_some_and(AllOr::is_all);
    let is_kept_out = |&variable: &usize| {
        (seeks_pairs || smooth.is_all()) && eligibilities[variable].is_err_and(|reason| reason != NOT_IN_LAYOUT)
    };
    Ok(Scope {
        candidates: usable.iter().map(candidate).collect(),
        listed_pairs,
        seeks_pairs,
        offers_every_curve: false,
        kept_straight: (0..columns.len())
            .filter(is_kept_out)
            .map(|variable| variables.name(variable).to_owned())
            .collect(),
    })
}
