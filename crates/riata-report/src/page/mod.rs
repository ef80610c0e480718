//! Self-contained HTML pages. `html!` escapes all text, so a user's names stay text.

mod findings;
mod overview;
mod performance;
mod shapes;
mod variables;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use riata::support::list_some;
use riata::{Comparison, Model, Note, Result};

use crate::layout::{counted, printable};
use crate::plots::{Plot, charts, comparison_plots};
use crate::{comparison, words};

/// Even a fault in escaping could then fetch or send nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";

/// The plots of one kind that a notebook shows.
const MOST_IN_NOTEBOOK: usize = 8;

/// The items of one note that the page holds.
const MOST_LISTED: usize = 1000;

fn document(title: &str, subtitle: &str, body: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { h1 { (title) } p.subtitle { (subtitle) } }
                main { (body) }
                script { (PreEscaped(include_str!("print.js"))) }
                footer { "Made with Riata " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}

fn captioned(svg: &str, title: &str, caption: &str) -> Markup {
    html! { figure { h3 { (title) } (PreEscaped(svg)) figcaption { (caption) } } }
}

/// The first row holds the titles.
fn plain_table(rows: &[Vec<String>]) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for cell in &rows[0] { th { (cell) } } } }
                tbody { @for row in &rows[1..] { tr { @for cell in row { td { (cell) } } } } }
            }
        }
    }
}

/// A plot with its caption, or nothing if the model has none of that kind.
fn figure(model: &Model, kind: Plot) -> Markup {
    let (title, caption) = match kind {
        Plot::Path => (
            "Coefficient paths",
            "Variables enter as the penalty, lambda, falls. The largest are named, kept or not. The line of a category, of a curve, or over several outputs is the standard deviation of its contribution. Pairs are not drawn.",
        ),
        Plot::Effects => return shapes::sections(model),
        Plot::Curve => (
            "Cross-validated error",
            "The folds' mean score, with a band of one standard error. \u{201c}1se\u{201d} is the simplest model within that of the best. The best score was picked for being so, and is not the model's performance.",
        ),
        Plot::Votes => (
            "Votes",
            "The share of the folds that chose each variable. Those in blue were elected. A thin line is a 95% interval over the repeats.",
        ),
        Plot::Training => (
            "The network's training",
            "The error of each network after each epoch, on the rows that it trained on and on any that it did not.",
        ),
        Plot::Predictions => (
            "Predicted against actual",
            "Darker dots hold more rows. Orange marks are the mean of rows with similar predictions, with a 95% interval. On the dashed line, predictions are right on average.",
        ),
        Plot::Roc => (
            "ROC curve",
            "Each threshold trades sensitivity against false alarms. Guessing would follow the dashed line. Any outer folds are pooled here, though the table scores them apart.",
        ),
        Plot::Calibration => (
            "Calibration",
            "Rows with similar predictions, and how often the class occurred among them, with a 95% interval. On the dashed line, probabilities can be taken at face value.",
        ),
        Plot::Survival => (
            "Survival by predicted risk",
            "Kaplan-Meier curves of held-out rows, in thirds by their predicted hazard. The further apart they are, the better the model tells risks apart. Any strata are pooled.",
        ),
    };
    html! { @for chart in charts(model, kind).0 { (captioned(&chart.svg(), title, caption)) } }
}

fn whole_list(note: &Note) -> Markup {
    html! {
        @if !note.items.is_empty() {
            details { summary { "All " (counted(note.items.len())) } (printable(&list_some(&note.items, MOST_LISTED))) }
        }
    }
}

/// What was done to the data, and the command.
fn record(notes: &[Note], command: Option<&str>) -> Markup {
    html! {
        section {
            h2 { "What was done to the data" }
            @if notes.is_empty() {
                p { "Nothing was filled in or changed, and nothing was left out unasked." }
            } @else {
                ul { @for note in notes { li { (printable(&note.text)) (whole_list(note)) } } }
            }
        }
        @if let Some(command) = command {
            section { h2 { "To reproduce this" } pre { code { (printable(command)) } } }
        }
    }
}

/// The page of a model. For classes, `threshold` is where the slider starts; by default, 0.5.
pub fn model_page(model: &Model, threshold: Option<f64>) -> Result<String> {
    let threshold = model.checked_threshold(threshold)?;
    let heading = words::heading(model);
    let body = html! {
        (overview::section(model))
        (findings::estimates(model))
        (variables::section(model))
        (figure(model, Plot::Effects))
        (performance::section(model, threshold))
        section {
            h2 { "How the model was chosen" }
            p { @for line in heading.last().iter() { (line) "." } }
            div.figures { @for kind in [Plot::Curve, Plot::Path, Plot::Votes, Plot::Training] { (figure(model, kind)) } }
            p.remark { "The solver's duality gap, which says how far the fit is from optimal, is " (format!("{:.0e}", model.gap)) "." }
        }
        (record(&[&model.origin.notes[..], &model.notes].concat(), model.origin.command.as_deref()))
    };
    Ok(document(
        &format!("What predicts {}?", printable(&model.source.target)),
        &heading[..heading.len() - 1].join(". "),
        body,
    ))
}

/// The summary and the plots, with no style that would reach the rest of a notebook.
pub fn notebook_view(model: &Model) -> String {
    let view = html! {
        pre { (crate::summary(model, crate::ONE_SCREEN)) @for note in &model.notes { "\nNote: " (printable(&note.text)) } }
        div style="display: flex; flex-wrap: wrap; align-items: flex-start; gap: 12px" {
            @for &kind in Plot::ALL.iter().filter(|&&kind| kind != Plot::Effects || !model.shapes.is_empty()) {
                @for chart in charts(model, kind).0.iter().take(MOST_IN_NOTEBOOK) { (PreEscaped(chart.svg())) }
            }
        }
    };
    view.into_string()
}

/// The page of a comparison of methods on one target, with the notes on reading its table.
pub fn comparison_page(comparison: &Comparison, target: &str, notes: &[Note], command: Option<&str>) -> String {
    let table = comparison::table(comparison);
    let [score, kept] = comparison_plots(comparison);
    let caption = "The mean over the splits, and one standard deviation on each side.";
    let body = html! {
        section.overview { p { (overview::verdict_on(comparison)) } }
        section {
            h2 { "The methods side by side" }
            (plain_table(&table))
            p.remark { (comparison::CAVEAT) }
            div.figures { (captioned(&score, comparison::score_label(comparison), caption)) (captioned(&kept, "Variables kept", caption)) }
        }
        (record(notes, command))
    };
    document(&format!("Which method best predicts {}?", printable(target)), &comparison::title(comparison), body)
}
