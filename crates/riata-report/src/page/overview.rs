//! The result in plain words.

use maud::{Markup, html};
use riata::{Comparison, Effect, Family, Kind, MethodResult, Model, Performance, Verdict};

use crate::layout::{counted, printable, rounded};
use crate::shapes::in_words;
use crate::words::{WITHHELD, held_out, in_place_of_coefficient, output_most_moved, quantity, rival, scores};

/// `a`, `a and b`, or `a, b and c`.
fn listed(items: &[Markup]) -> Markup {
    html! {
        @for (index, item) in items.iter().enumerate() {
            @if index + 1 == items.len() && index > 0 { " and " } @else if index > 0 { ", " }
            (item)
        }
    }
}

/// Never 100% for a share that falls short of it.
fn whole_percent(share: f64) -> String {
    if (0.995..1.0).contains(&share) { "over 99%".to_owned() } else { format!("{:.0}%", 100.0 * share) }
}

/// Which way the strongest variable goes.
fn direction(model: &Model, effect: &Effect) -> Markup {
    let outputs = model.each_output();
    let output = output_most_moved(&outputs, effect);
    let name = printable(effect.term.name);
    if let Some(curve) = effect.curve {
        let words = in_words(model, curve, output.index);
        return html! { "With the others held fixed, the effect of " (name) " " (words) "." };
    }
    if in_place_of_coefficient(model, effect).is_some() {
        return html! { (name) " acts only together with other variables." };
    }
    let contrasts = output.contrasts(&effect.term);
    let outcome = |rises: bool| format!("{} {}", if rises { "higher" } else { "lower" }, quantity(model, output));
    let rises = output.solution.coefficient(effect.first.column) > 0.0;
    html! {
        "With the others held fixed, "
        @match (effect.term.kind, &contrasts[..]) {
            (_, [reference, other, ..]) => {
                (name) " \u{201c}" (printable(other.level.label())) "\u{201d} goes with " (outcome(other.difference > Some(0.0)))
                " than \u{201c}" (printable(reference.level.label())) "\u{201d} does"
            }
            (Some(Kind::Date { .. }), _) => { "a later " (name) " goes with " (outcome(rises)) }
            (Some(_), _) => { "a yes for " (name) " goes with " (outcome(rises)) }
            (None, _) => { "higher " (name) " goes with " (outcome(rises)) }
        }
        "."
    }
}

fn selection(model: &Model, effects: &[Effect]) -> Markup {
    let offered = counted(model.terms().count());
    let strongest: Vec<Markup> =
        effects.iter().take(3).map(|effect| html! { strong { (printable(effect.term.name)) } }).collect();
    html! {
        @match effects {
            [] => { "The model keeps none of the " (offered) " variables, and so predicts the same for every row." }
            [first, ..] => {
                "The model keeps " (counted(effects.len())) " of the " (offered) " variables"
                @if effects.len() > 3 { ". Those that move its predictions most are " } @else { ": " }
                (listed(&strongest)) ". " (direction(model, first))
            }
        }
    }
}

fn accuracy(model: &Model, performance: &Performance) -> Markup {
    let score = |measure: &str| performance.model.get(measure).copied().zip(performance.null.get(measure).copied());
    let verdict = model.verdict(performance);
    let has_covariates = !performance.covariates.is_empty();
    html! {
        "On " (counted(performance.rows))
        @if model.test.is_some() { " rows that played no part in the fit, " } @else { " rows, each held out from fitting in its turn, " }
        @if verdict == Verdict::NoBetter && has_covariates {
            strong { "it does no better, beyond chance, than " (rival(model, performance)) } "."
            @if model.effects().iter().any(|effect| !effect.first.is_unpenalized) { " Do not rely on the other variables that it keeps." }
        } @else if verdict == Verdict::NoBetter {
            strong { "it does no better, beyond chance, than using no variables at all" }
            @if model.family == Family::Gaussian { "." } @else { ", as judged by its deviance." }
            @if !model.selected.is_empty() { " Do not rely on the variables that it keeps." }
        } @else if let (Family::Binomial, Some((auc, _))) = (model.family, score("auc")) {
            "it ranks a row of the positive class above one of the other " strong { (whole_percent(auc)) " of the time" }
            ", where guessing would give 50%."
        } @else if let Some((concordance, _)) = score("c-index") {
            "it gives the higher risk to the row with the earlier event in " strong { (whole_percent(concordance)) " of pairs" }
            ", where guessing would give 50%."
        } @else if let Some((error, null)) = score("error") {
            "it gives the right class to " strong { (whole_percent(1.0 - error)) " of the rows" } ", against "
            (whole_percent(1.0 - null)) " with no variables."
        } @else if let (Some(share), Some((error, null))) = (performance.explained(), score("mae")) {
            "it explains " strong { (whole_percent(share)) @if model.family == Family::Gaussian { " of the variation" } @else { " of the deviance" } } ". Its predictions are off by "
            (rounded(error)) " on average" @if model.output_count() > 1 { ", summed over the targets" } ", against " (rounded(null)) " with no variables."
        }
        @if verdict == Verdict::Withheld { " " strong { (WITHHELD) } }
        @else if verdict == Verdict::Better && has_covariates { " That is better, beyond chance, than " (rival(model, performance)) "." }
    }
}

pub(super) fn section(model: &Model) -> Markup {
    let effects = model.effects();
    let performance = held_out(model).map(|(performance, _)| performance);
    let figures = performance.map(|performance| scores(model.family, performance, &rounded)).unwrap_or_default();
    let headline =
        figures.first().into_iter().chain(figures.last().filter(|_| figures.len() > 1 && model.family != Family::Cox));
    html! {
        section.overview {
            @for doubt in model.doubts() { p.doubt { (printable(&doubt.text)) } }
            p { (selection(model, &effects)) }
            p { @if let Some(performance) = performance { (accuracy(model, performance)) } @else { "How well it predicts new rows was not measured. That takes a test set, or the assess option." } }
            dl.tiles {
                div { dt { "Rows" } dd { (counted(model.rows)) } }
                div { dt { "Variables kept" } dd { (counted(effects.len())) " " small { "of " (counted(model.terms().count())) } } }
                @for score in headline { div { dt { (score.label) } dd { (score.model) @if let Some([low, high]) = &score.interval { " " small { (low) " to " (high) } } } } }
            }
        }
    }
}

/// Which methods differ from `statistical` beyond chance, and which is the most sparing of the rest.
pub(super) fn verdict_on(comparison: &Comparison) -> Markup {
    let Some(baseline) = comparison.methods.first().filter(|_| comparison.beats_null) else {
        return html! { "No method predicts better, beyond chance, than the null model, which uses no variables. So there is nothing to choose between them." };
    };
    let differs = |result: &MethodResult| result.score.p_value.is_some_and(|p| p < 0.05);
    let is_better = |result: &MethodResult| {
        (result.score.mean < baseline.score.mean) == matches!(comparison.measure, "mse" | "deviance")
    };
    let named = |better: bool| -> Vec<Markup> {
        let results = comparison.methods.iter().filter(|result| differs(result) && is_better(result) == better);
        results.map(|result| html! { strong { (result.method) } }).collect()
    };
    let better = named(true);
    let worse = named(false);
    let sparing = comparison
        .methods
        .iter()
        .filter(|result| !differs(result) || is_better(result))
        .min_by(|a, b| a.kept.mean.total_cmp(&b.kept.mean));
    html! {
        @if better.is_empty() && worse.is_empty() { "No method predicts better or worse than plain cross-validation, statistical, beyond chance. " }
        @if !better.is_empty() { "Better than statistical beyond chance: " (listed(&better)) ". " }
        @if !worse.is_empty() { "Worse than statistical beyond chance: " (listed(&worse)) ". " }
        @if let Some(sparing) = sparing {
            "Of those that are not worse, " strong { (sparing.method) } " keeps the fewest variables: " (format!("{:.1}%", 100.0 * sparing.kept.mean)) " of them."
        }
    }
}
