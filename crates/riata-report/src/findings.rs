//! The q-values, stand-ins, stability and estimates, as the summary and the page both show them.

use riata::support::list_some;
use riata::{Effect, Estimate, Model};

use crate::layout::printable;

/// Two significant digits, which is all that a p-value or a q-value can bear.
fn probability(value: f64) -> String {
    match value {
        ..1e-4 => "<0.0001".to_owned(),
        _ => format!("{value:.*}", (1.0 - value.log10().floor()).max(2.0) as usize),
    }
}

/// The titles of the columns that the table of variables gains.
pub(crate) fn titles(model: &Model) -> impl Iterator<Item = &'static str> {
    let findings = &model.findings;
    [findings.fdr.map(|_| "q-value"), findings.stability.as_ref().map(|_| "Stability")].into_iter().flatten()
}

/// A variable's cells under those.
pub(crate) fn cells(model: &Model, effect: &Effect) -> impl Iterator<Item = String> {
    let findings = &model.findings;
    let name = effect.term.name;
    let q = findings.fdr.map(|_| findings.q_values.get(name).copied().map(probability));
    let stability =
        findings.stability.as_ref().map(|shares| shares.get(name).map(|share| format!("{:.0}%", 100.0 * share)));
    [q, stability].into_iter().flatten().map(Option::unwrap_or_default)
}

/// What the list of variables can be taken for.
pub(crate) fn remarks(model: &Model) -> impl Iterator<Item = String> {
    let selects = model.l1_ratio > 0.0 && model.lambda != Some(0.0);
    let of_list = match model.findings.fdr {
        Some(rate) => Some(format!(
            "At most {}% of such a list is expected to be false. A q-value is the lowest rate that keeps the variable.",
            (1e6 * rate).round() / 1e4
        )),
        None if selects && model.output_count() == 1 => Some(
            "This list is for prediction, and may hold variables that do not matter. Set fdr to limit those."
                .to_owned(),
        ),
        None => selects.then(|| "This list is for prediction, and may hold variables that do not matter.".to_owned()),
    };
    let of_stability = "Stability is the share of fits to a random half of the rows that keep the variable.";
    of_list.into_iter().chain(model.findings.stability.as_ref().map(|_| of_stability.to_owned()))
}

pub(crate) fn stand_ins_title(model: &Model) -> &'static str {
    match model.findings.fdr {
        Some(_) => "Clusters: one in each matters, and the data cannot tell which",
        None => "Stand-ins, which would predict about as well in a variable's place",
    }
}

/// Each variable that has stand-ins, with the first few of them.
pub(crate) fn stand_ins(model: &Model, most: usize) -> impl Iterator<Item = [String; 2]> {
    model.findings.stand_ins.iter().map(move |(name, others)| [printable(name), printable(&list_some(others, most))])
}

pub(crate) const ESTIMATES_TITLE: &str = "Estimated effects, adjusted for the confounders that were found";

pub(crate) const ESTIMATES_CAVEAT: &str =
    "They are causal only if every confounder is in the table, and no predictor is a result of the variable.";

fn label(model: &Model, Estimate { variable, levels, .. }: &Estimate) -> String {
    let is_logged = model.logs.iter().any(|logged| model.term_of(logged.column).name == variable);
    printable(&match levels {
        Some([level, reference]) => format!("{variable}: {level} against {reference}"),
        None if is_logged => format!("log({variable})"),
        None => variable.clone(),
    })
}

/// The titles and a row for each estimate, or nothing if there are none. `show` writes a change in the linear predictor.
pub(crate) fn estimates(model: &Model, show: impl Fn(f64) -> String, number: fn(f64) -> String) -> Vec<Vec<String>> {
    let se = if model.ratio_name().is_some() { "SE of log" } else { "SE" };
    let titles =
        ["Variable", &crate::words::effect_title(model), "95% interval", se, "p", "Controls"].map(String::from);
    let row = |own: &Estimate| {
        let interval = format!("{} to {}", show(own.lower), show(own.upper));
        vec![
            label(model, own),
            show(own.estimate),
            interval,
            number(own.se),
            probability(own.p),
            own.controls.len().to_string(),
        ]
    };
    let estimates = &model.findings.estimates;
    (!estimates.is_empty()).then(|| titles.to_vec()).into_iter().chain(estimates.values().map(row)).collect()
}

/// A change in the linear predictor: where effects multiply, as a ratio with enough digits to differ from 1.
pub(crate) fn change(model: &Model, change: f64, number: fn(f64) -> String) -> String {
    match change.abs() {
        _ if model.ratio_name().is_none() => format!("{}{}", if change > 0.0 { "+" } else { "" }, number(change)),
        size if size > 0.0 && size < 0.1 => {
            format!("{:.*}", ((1.0 - size.log10().floor()) as usize).min(12), change.exp())
        }
        size if size > 700.0 => format!("exp({})", number(change)),
        _ => number(change.exp()),
    }
}
