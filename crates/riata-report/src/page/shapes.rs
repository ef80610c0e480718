//! The plots of the curves and of the pairs.

use maud::{Markup, html};
use riata::{Model, Shape};

use super::captioned;
use crate::layout::{printable, rounded};
use crate::plots::effects;
use crate::shapes::{in_words, pairs, product_coefficient, strongest_output};

/// Plots that are shown at once. The others are folded away.
const SHOWN: usize = 6;

fn figures(figures: &[Markup]) -> Markup {
    let (shown, folded) = figures.split_at(figures.len().min(SHOWN));
    html! {
        div.figures { @for figure in shown { (figure) } }
        @if !folded.is_empty() {
            details {
                summary { (folded.len()) " more, with less influence" }
                div.figures { @for figure in folded { (figure) } }
            }
        }
    }
}

fn curve(model: &Model, curve: &Shape) -> Option<Markup> {
    let chart = effects::curve(model, curve)?;
    let output = strongest_output(curve);
    let whose = model.outputs.get(output).map_or("It".to_owned(), |name| format!("That of {name}"));
    let caption = format!("{whose} {}.", in_words(model, curve, output));
    Some(captioned(&chart.svg(), &printable(&chart.title), &printable(&caption)))
}

fn pair(model: &Model, pair: &Shape) -> Markup {
    let chart = effects::pair(model, pair);
    let coefficient = product_coefficient(pair, strongest_output(pair));
    let product = coefficient.map_or(String::new(), |own| {
        format!(" With both centred, their product has the coefficient {}.", rounded(own))
    });
    let caption = format!("What it adds has a standard deviation of {}.{product}", rounded(pair.sd()));
    captioned(&chart.svg(), &printable(&chart.title), &caption)
}

pub(super) fn sections(model: &Model) -> Markup {
    let curves = Vec::from_iter(model.shapes.iter().filter(|own| own.is_curve()).filter_map(|own| curve(model, own)));
    let pairs = Vec::from_iter(pairs(model).map(|own| pair(model, own)));
    html! {
        @if !curves.is_empty() {
            section {
                h2 { "The variables that bend" }
                p { "A curve shows how far a value moves the prediction from that of an average row, with the others held fixed. The grey bars show where the rows lie: trust a curve least where they are far apart. A long tail of few rows is cut off. Beyond the training range, a curve stays level." }
                (figures(&curves))
            }
        }
        @if !pairs.is_empty() {
            section {
                h2 { "The variables that act together" }
                p { "A pair shows what two variables add together, beyond their own lines or curves. In a map, blue raises the prediction and orange lowers it. Its sides are spaced by rank, and it is blank where no rows lie." }
                (figures(&pairs))
            }
        }
    }
}
