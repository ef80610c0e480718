//! How well the model predicts rows that it has not seen.

use maud::{Markup, PreEscaped, html};
use riata::{Classes, Diagnostics, Label, Model};

use super::figure;
use crate::layout::{counted, percent, printable, rounded};
use crate::plots::Plot;
use crate::words::{COVARIATES_TITLE, calibration, held_out, scores};

/// A class with less than this share of the rows is rare.
const RARE: f64 = 0.05;

/// All that the page says at one threshold, in the order of the cells that `threshold.js` fills.
fn cells_at(diagnostics: &Diagnostics, threshold: f64) -> Vec<String> {
    let confusion = diagnostics.confusion(threshold);
    let shares = confusion.shares().into_iter().flat_map(|share| match share {
        Some(share) => {
            [percent(share.value), format!("{} to {}", percent(share.interval.0), percent(share.interval.1))]
        }
        None => ["no rows".to_owned(), String::new()],
    });
    let counts =
        [confusion.true_positives, confusion.false_positives, confusion.false_negatives, confusion.true_negatives];
    let shown = format!("{}%", (1e7 * threshold).round() / 1e5);
    std::iter::once(shown).chain(shares).chain(counts.map(|rows| counted(rows.round() as usize))).collect()
}

/// Whole per cents. For a rare class, finer steps over the risks that occur.
fn stops(diagnostics: &Diagnostics) -> Vec<f64> {
    let per_cents = (1..100).map(|step| f64::from(step) / 100.0);
    let all = diagnostics.confusion(-1.0);
    let (Some(lowest), Some(highest)) = (diagnostics.cells.first(), diagnostics.cells.last()) else {
        return per_cents.collect();
    };
    if all.true_positives >= RARE * (all.true_positives + all.false_positives) {
        return per_cents.collect();
    }
    let fine = [1e6, 1e5, 1e4, 1e3]
        .into_iter()
        .flat_map(|steps| (10..100).step_by(5).map(move |step| f64::from(step) / steps));
    fine.chain(per_cents.skip(9)).filter(|stop| (0.5 * lowest.0..=highest.0).contains(stop)).collect()
}

fn at_threshold(model: &Model, classes: &Classes, diagnostics: &Diagnostics, threshold: f64) -> Markup {
    let threshold = Diagnostics::nearest_threshold(threshold);
    let [positive, negative] = [&classes.positive, &classes.negative].map(|class| match class {
        Label::Number(number) => format!("class {number}"),
        _ => printable(&class.to_string()),
    });
    let mut stops = stops(diagnostics);
    stops.retain(|&stop| stop != threshold);
    let start = stops.partition_point(|&stop| stop < threshold);
    stops.insert(start, threshold);
    let all: Vec<Vec<String>> = stops.iter().map(|&stop| cells_at(diagnostics, stop)).collect();
    let cell = |index: usize| html! { span data-cell=(index) { (all[start][index]) } };
    let measures = [
        ("Sensitivity", format!("of the {positive} rows, those found")),
        ("Specificity", format!("of the {negative} rows, those cleared")),
        ("Positive predictive value", format!("of those called {positive}, those that are")),
        ("Negative predictive value", format!("of those called {negative}, those that are")),
    ];
    html! {
        div #threshold data-stops=(serde_json::json!(all)) {
            h3 { label for="slider" { "Calling a row " (positive) " when its probability is above " (cell(0)) } }
            input #slider type="range" min="0" max=(stops.len() - 1) value=(start) autocomplete="off" hidden;
            div.figures {
                table {
                    thead { tr { th {} th { "Share" } th { "95% interval" } } }
                    tbody {
                        @for (index, (name, meaning)) in measures.iter().enumerate() {
                            tr { th scope="row" { (name) br; small { (meaning) } } td { (cell(1 + 2 * index)) } td { small { (cell(2 + 2 * index)) } } }
                        }
                    }
                }
                div {
                    table {
                        thead { tr { th { @if model.source.weights.is_some() { "Weighted rows" } @else { "Rows" } } th { "Actually " (positive) } th { "Actually " (negative) } } }
                        tbody {
                            tr { th scope="row" { "Called " (positive) } td { (cell(9)) } td { (cell(10)) } }
                            tr { th scope="row" { "Called " (negative) } td { (cell(11)) } td { (cell(12)) } }
                        }
                    }
                    p.remark { "Predictive values hold only where " (positive) " is as common as in these rows. A threshold that is picked for looking good here will do a little worse on new rows." }
                }
            }
            script { (PreEscaped(include_str!("threshold.js"))) }
        }
    }
}

pub(super) fn section(model: &Model, threshold: f64) -> Markup {
    let Some((performance, is_test)) = held_out(model) else { return html! {} };
    let has_intervals = !performance.intervals.is_empty();
    html! {
        section {
            h2 { "How well it predicts" }
            p {
                @if is_test {
                    "These figures come from a test set of " (counted(performance.rows)) " rows, which played no part in the fit."
                } @else {
                    "The whole fit, with its choice of variables, was repeated on parts of the table, and each time scored on rows that it had not seen."
                }
                " The null model uses no variables."
                @if model.source.weights.is_some() { " Scores and counts are weighted." }
                @if model.output_count() > 1 && !model.family.has_classes() { " Each row's squared and absolute errors are summed over the targets." }
            }
            table {
                thead { tr { th {} th { "Model" } th { @if has_intervals { "95% interval" } } @if !performance.covariates.is_empty() { th { (COVARIATES_TITLE) } } th { "Null model" } } }
                tbody {
                    @for score in scores(model.family, performance, &rounded) {
                        tr {
                            th scope="row" { (score.label) }
                            td { (score.model) }
                            td { @if let Some([low, high]) = score.interval { small { (low) " to " (high) } } }
                            @if let Some(covariates) = score.covariates { td { (covariates) } }
                            td { (score.null) }
                        }
                    }
                }
            }
            @if has_intervals { p.remark { "Intervals take the rows as independent, and cover which rows happened to be scored. Other places and times may differ by more." } }
            @if let Some(figures) = calibration(performance, &rounded) {
                p { (figures) "." }
                p.remark { "Ideally the slope is 1. Below that, the risks are too extreme." @if model.classes.is_some() { " An intercept above 0 means that they are too low on the whole, and so does observed over expected above 1." } }
            }
            div.figures { @for kind in [Plot::Predictions, Plot::Roc, Plot::Calibration, Plot::Survival] { (figure(model, kind)) } }
            @if let (Some(classes), Some(diagnostics)) = (&model.classes, performance.diagnostics.first()) { (at_threshold(model, classes, diagnostics, threshold)) }
        }
    }
}
