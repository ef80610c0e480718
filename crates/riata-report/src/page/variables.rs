//! The table of the selected variables.

use maud::{Markup, html};
use riata::{Contrast, Effect, Kind, Model};

use crate::layout::{counted, printable, rounded};
use crate::words::{VOTE_INTERVAL_CAVEAT, VOTES_CAVEAT, event, is_marked, vote_for};

/// Variables in the table, and in all with those that are folded away.
const SHOWN: usize = 15;
const MOST: usize = 300;

const MOST_LEVELS: usize = 8;

const DAYS_A_YEAR: f64 = 365.25;

/// A change in the linear predictor: for classes, as an odds ratio with enough digits to differ from 1.
fn change(model: &Model, change: f64) -> String {
    match change.abs() {
        _ if model.classes.is_none() => format!("{}{}", if change > 0.0 { "+" } else { "" }, rounded(change)),
        size if size > 0.0 && size < 0.1 => {
            format!("{:.*}", ((1.0 - size.log10().floor()) as usize).min(12), change.exp())
        }
        size if size > 700.0 => format!("exp({})", rounded(change)),
        _ => rounded(change.exp()),
    }
}

/// A bar from the middle, as long as the contribution's standard deviation. A category has no one direction.
fn bar(share: f64, rises: Option<bool>) -> Markup {
    let class = rises.map_or("mixed", |rises| if rises { "rises" } else { "falls" });
    html! { td.bar aria-hidden="true" { span class=(class) style=(format!("width: {:.1}%", 50.0 * share)) {} } }
}

/// The reference, then the levels that weigh most in the fit, from the highest down.
fn weightiest<'a>(contrasts: &[Contrast<'a>]) -> Vec<Contrast<'a>> {
    let difference = |contrast: &Contrast| contrast.difference.unwrap_or(f64::INFINITY);
    let weight = |contrast: &Contrast| difference(contrast).powi(2) * contrast.level.rows as f64;
    let mut shown = contrasts.to_vec();
    shown.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    shown.truncate(MOST_LEVELS);
    shown.sort_by(|a, b| difference(b).total_cmp(&difference(a)));
    shown
}

fn rows(model: &Model, effect: &Effect, largest: f64) -> Markup {
    let (contrasts, coefficient) =
        (model.contrasts(&effect.predictor), model.solution.coefficient(effect.first.column));
    let (unit, factor) = match effect.predictor.kind {
        Some(Kind::Category { .. }) => (format!("{} levels", counted(contrasts.len())), 1.0),
        Some(Kind::Date { .. }) => ("per year".to_owned(), DAYS_A_YEAR),
        Some(Kind::YesNo | Kind::Gap { .. }) => ("yes against no".to_owned(), 1.0),
        None => (String::new(), 1.0),
    };
    let last = html! {
        @if let Some(vote) = vote_for(model, effect) {
            td {
                (format!("{:.0}%", 100.0 * vote.share))
                @if let Some((low, high)) = vote.interval { " " small { (format!("{:.0} to {:.0}", 100.0 * low, 100.0 * high)) } }
            }
        }
    };
    html! {
        tbody {
            tr {
                th scope="row" { (printable(effect.predictor.name)) @if is_marked(model, effect) { span.mark { "*" } } " " small { (unit) } }
                @if contrasts.is_empty() {
                    td { (change(model, factor * coefficient)) }
                    td { (change(model, coefficient * effect.first.sd)) }
                } @else {
                    td {}
                    td { @if model.classes.is_some() { (change(model, effect.sd)) } @else { "\u{b1}" (rounded(effect.sd)) } }
                }
                (bar(effect.sd / largest, contrasts.is_empty().then_some(coefficient > 0.0)))
                (last)
            }
            @for contrast in weightiest(&contrasts) {
                tr.level {
                    th scope="row" { (printable(contrast.level.label())) " " small { "(" (counted(contrast.level.rows)) @if contrast.level.rows == 1 { " row)" } @else { " rows)" } } }
                    td { (contrast.difference.map_or("reference".to_owned(), |difference| change(model, difference))) }
                }
            }
            @if contrasts.len() > MOST_LEVELS {
                tr.level { th colspan="2" { small { "and " (counted(contrasts.len() - MOST_LEVELS)) " more, rarer or nearer to the reference" } } }
            }
        }
    }
}

fn table(model: &Model, effects: &[Effect], largest: f64) -> Markup {
    let kind = if model.classes.is_some() { "Odds ratio" } else { "Effect" };
    html! {
        table.variables {
            thead {
                tr {
                    th { "Variable" } th { (kind) " per unit" } th { (kind) " per sd" } th.bar { "Influence" }
                    @if model.votes.is_some() { th { "Votes" } }
                }
            }
            @for effect in effects { (rows(model, effect, largest)) }
        }
    }
}

pub(super) fn section(model: &Model) -> Markup {
    let effects = model.effects();
    let Some(largest) = effects.first().map(|first| first.sd.max(f64::MIN_POSITIVE)) else { return html! {} };
    let (shown, folded) = effects[..effects.len().min(MOST)].split_at(effects.len().min(SHOWN));
    html! {
        section {
            h2 { "The variables that matter" }
            p {
                @if let Some(classes) = &model.classes {
                    "An odds ratio multiplies the odds that " (event(model, classes))
                } @else {
                    "An effect is the change in " (printable(&model.source.target))
                }
                " when a variable rises by one of its own units, or by one standard deviation (sd), with the others held fixed."
                @if effects.iter().any(|effect| matches!(effect.predictor.kind, Some(Kind::Category { .. }))) {
                    " A category's levels are set against its reference, and its figure per sd is the spread of its contribution."
                }
            }
            (table(model, shown, largest))
            @if !folded.is_empty() {
                details {
                    summary { (counted(effects.len() - SHOWN)) " more variables, with less influence" }
                    (table(model, folded, largest))
                    @if effects.len() > MOST { p.remark { "The model's JSON has the other " (counted(effects.len() - MOST)) "." } }
                }
            }
            p.remark {
                @if effects.iter().any(|effect| is_marked(model, effect)) { span.mark { "*" } " Also kept by the stricter 1se rule. " }
                @if model.votes.is_some() {
                    (VOTES_CAVEAT) " "
                    @if model.votes.iter().flatten().any(|vote| vote.interval.is_some()) { (VOTE_INTERVAL_CAVEAT) " " }
                    "These effects were refitted after the vote on the same rows, so they tend to be overstated. "
                } @else if model.lambda > Some(0.0) {
                    "Effects are shrunk towards none, so they tend to be understated and have no p-values. "
                }
                "They show association, not cause. Of variables that carry the same information, only one may be kept."
            }
        }
    }
}
