//! The table of the selected variables.

use maud::{Markup, html};
use riata::{Contrast, Effect, Family, Kind, Model, Output};

use crate::findings;
use crate::layout::{counted, printable, rounded, tick_label};
use crate::shapes::{DAYS_A_YEAR, Unit};
use crate::words::{
    FORCED_IN, STRICT_MARK, VOTE_INTERVAL_CAVEAT, VOTES_CAVEAT, effect_title, in_natural_order,
    in_place_of_coefficient, is_marked, name_of, quantity, slope, vote_for,
};

/// Variables in the table, and in all with those that are folded away.
const SHOWN: usize = 15;
const MOST: usize = 300;

const MOST_LEVELS: usize = 8;

/// Classes or targets that get a table each.
const MOST_OUTPUTS: usize = 12;

fn change(model: &Model, change: f64) -> String {
    findings::change(model, change, rounded)
}

/// A bar from the middle, as long as the contribution's standard deviation. A category has no one direction.
fn bar(share: f64, rises: Option<bool>) -> Markup {
    let class = rises.map_or("mixed", |rises| if rises { "rises" } else { "falls" });
    html! { td.bar aria-hidden="true" { span class=(class) style=(format!("width: {:.1}%", 50.0 * share)) {} } }
}

/// The reference and the levels that weigh most in the fit, and then the other levels.
fn by_weight(mut contrasts: Vec<Contrast>) -> [Vec<Contrast>; 2] {
    let weight =
        |contrast: &Contrast| contrast.difference.map_or(f64::INFINITY, |own| own * own * contrast.level.rows as f64);
    contrasts.sort_by(|a, b| weight(b).total_cmp(&weight(a)));
    let others = contrasts.split_off(contrasts.len().min(MOST_LEVELS));
    [contrasts, others].map(in_natural_order)
}

fn level_rows(model: &Model, contrasts: &[Contrast]) -> Markup {
    html! {
        @for contrast in contrasts {
            tr.level {
                th scope="row" { (printable(contrast.level.label())) " " small { "(" (counted(contrast.level.rows)) @if contrast.level.rows == 1 { " row)" } @else { " rows)" } } }
                td { (contrast.difference.map_or("reference".to_owned(), |difference| change(model, difference))) }
            }
        }
    }
}

/// A power of ten near the variable's standard deviation, unless a ratio for one unit is easy to read.
fn suitable_unit(model: &Model, sd: f64) -> Option<f64> {
    (model.ratio_name().is_some() && !(0.3..30.0).contains(&sd)).then(|| 10_f64.powf(sd.log10().round()))
}

fn rows(model: &Model, output: &Output, effect: &Effect, largest: f64) -> Markup {
    let word = in_place_of_coefficient(model, effect);
    let contrasts = if word.is_some() { Vec::new() } else { output.contrasts(&effect.term) };
    let slope = slope(output, effect).filter(|_| word.is_none());
    let per_sd = slope.map_or(effect.sd, |slope| effect.sd.copysign(slope));
    let (unit, factor) = match effect.term.kind {
        _ if word.is_some() => (String::new(), 1.0),
        Some(Kind::Category { .. }) => (format!("{} levels", counted(contrasts.len())), 1.0),
        Some(Kind::Date { .. })
            if effect.first.range.is_some_and(|range| Unit::of(&effect.term, range) == Unit::Hour) =>
        {
            ("per hour".to_owned(), 1.0 / 24.0)
        }
        Some(Kind::Date { .. }) => ("per year".to_owned(), DAYS_A_YEAR),
        Some(Kind::YesNo | Kind::Gap { .. }) => ("yes against no".to_owned(), 1.0),
        // A column of zeros and ones has no finer unit.
        None if effect.first.range.is_some_and(|range| range == (0.0, 1.0)) => (String::new(), 1.0),
        None => suitable_unit(model, effect.first.sd)
            .map_or((String::new(), 1.0), |unit| (format!("per {}", tick_label(unit)), unit)),
    };
    let [shown, folded] = by_weight(contrasts);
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
                th scope="row" { (name_of(model, effect)) @if is_marked(model, effect) { " " span.mark { (STRICT_MARK) } } " " small { (unit) } @if effect.first.is_unpenalized { " " small { "(" (FORCED_IN) ")" } } }
                td { @if let Some(slope) = slope.filter(|_| shown.is_empty()) { (change(model, factor * slope)) } @else { (word.unwrap_or_default()) } }
                td { @if slope.is_some() || model.ratio_name().is_some() { (change(model, per_sd)) } @else { "\u{b1}" (rounded(per_sd)) } }
                (bar(effect.sd / largest, slope.map(|slope| slope > 0.0)))
                @for cell in findings::cells(model, effect) { td { (cell) } }
                (last)
            }
            (level_rows(model, &shown))
            @if !folded.is_empty() {
                tr.level {
                    th colspan="2" {
                        details {
                            summary { (counted(folded.len())) " more, rarer or nearer to the reference" }
                            table { (level_rows(model, &folded[..folded.len().min(MOST)])) }
                            @if folded.len() > MOST { small { "The model's JSON has the other " (counted(folded.len() - MOST)) "." } }
                        }
                    }
                }
            }
        }
    }
}

fn table(model: &Model, output: &Output, effects: &[Effect], largest: f64) -> Markup {
    let kind = effect_title(model);
    html! {
        div.scroll {
            table.variables {
                thead {
                    tr {
                        th { "Variable" } th { (kind) " per unit" } th { (kind) " per sd" } th.bar { "Influence" }
                        @for title in findings::titles(model) { th { (title) } }
                        @if model.votes.is_some() { th { "Votes" } }
                    }
                }
                @for effect in effects { (rows(model, output, effect, largest)) }
            }
        }
    }
}

/// One output's variables, from its own strongest down.
fn tables(model: &Model, output: &Output, all: &[Effect]) -> Markup {
    let own = |effect: &Effect<'_>| output.moments(&effect.term).1;
    let mut effects: Vec<Effect> = all.iter().map(|effect| Effect { sd: own(effect), ..effect.clone() }).collect();
    effects.retain(|effect| {
        effect.sd > 0.0 || model.output_count() == 1 || model.shapes_of(&effect.term).next().is_some()
    });
    effects.sort_by(|a, b| b.sd.total_cmp(&a.sd));
    let largest = effects.first().map_or(1.0, |first| first.sd.max(f64::MIN_POSITIVE));
    let count = if model.output_count() > 2 { SHOWN / 2 } else { SHOWN };
    let (shown, folded) = effects[..effects.len().min(MOST)].split_at(effects.len().min(count));
    html! {
        @if let Some(name) = output.name() { h3 { (printable(&name)) } }
        @if shown.is_empty() { p { "No variable was kept for it." } } @else { (table(model, output, shown, largest)) }
        @if !folded.is_empty() {
            details {
                summary { (counted(effects.len() - count)) " more, with less influence" }
                (table(model, output, folded, largest))
                @if effects.len() > MOST { p.remark { "The model's JSON has the other " (counted(effects.len() - MOST)) "." } }
            }
        }
    }
}

pub(super) fn section(model: &Model) -> Markup {
    let effects = model.effects();
    let outputs = model.each_output();
    if effects.is_empty() {
        return html! {};
    }
    html! {
        section {
            h2 { "The variables that matter" }
            p {
                @match (model.family, model.ratio_name()) {
                    (Family::Multinomial, _) => { "One class's ratio over another's multiplies the odds between the two" }
                    (_, Some(ratio)) => { "The " (ratio) " multiplies the " (quantity(model, &outputs[0])) }
                    _ if outputs.len() > 1 => { "An effect is the change in a target" }
                    _ => { "An effect is the change in " (quantity(model, &outputs[0])) }
                }
                " when a variable rises by one of its own units or by the amount shown, or by one standard deviation (sd), with the others held fixed."
                @if effects.iter().any(|effect| matches!(effect.term.kind, Some(Kind::Category { .. }))) {
                    " A category's levels are set against its reference, and its figure per sd is the spread of its contribution."
                }
            }
            @if effects.iter().any(|effect| effect.curve.is_some()) {
                p { "A curve has no one effect per unit. Its figure per sd is the spread of its contribution, and it is drawn below." }
            }
            @for output in outputs.iter().take(MOST_OUTPUTS) { (tables(model, output, &effects)) }
            @if outputs.len() > MOST_OUTPUTS { p.remark { "The model's JSON has the other " (outputs.len() - MOST_OUTPUTS) " tables." } }
            (super::findings::stand_ins(model))
            p.remark {
                @for remark in findings::remarks(model) { (remark) " " }
                @if effects.iter().any(|effect| is_marked(model, effect)) { span.mark { (STRICT_MARK) } " marks those that the stricter one-standard-error rule keeps too. " }
                @if model.votes.is_some() {
                    (VOTES_CAVEAT) " "
                    @if model.votes.iter().flatten().any(|vote| vote.interval.is_some()) { (VOTE_INTERVAL_CAVEAT) " " }
                    "These effects were refitted after the vote on the same rows, so they tend to be overstated. "
                } @else if model.findings.fdr.is_some() {
                    "These effects were refitted on the rows that chose them, so weak ones tend to be overstated. "
                } @else if model.blend.is_some_and(|blend| blend < 1.0) || model.penalty.is_concave() {
                    "Large effects are hardly shrunk, and were chosen on the same rows, so they may be overstated and have no p-values. "
                } @else if model.lambda > Some(0.0) {
                    "Effects are shrunk towards none, so they tend to be understated and have no p-values. "
                }
                "They show association, not cause. Of variables that carry the same information, only one may be kept."
            }
        }
    }
}
