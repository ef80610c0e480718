//! The coefficients' paths. However many there are, a few are named and a hundred or so are drawn.

use plotters::style::Color;
use riata::{Kind, Model, Solution, Term};

use super::axis::Axis;
use super::chart::{Chart, GREY, Mark, PALETTE, Point, shortened_apart};

const MOST_LINES: usize = 120;

/// The plot ends this far below the chosen lambda. Beyond, overfitted coefficients would set the scale.
const PAST_THE_CHOICE: f64 = 0.2;

/// A variable's size in the one output, or the root of its summed squares in several.
fn size(model: &Model, solution: &Solution, term: &Term) -> Option<f64> {
    solution.outputs().map(|output| size_in(model, output, term)).reduce(|a, b| Some(a?.hypot(b?)))?
}

/// A number's coefficient per standard deviation, or the standard deviation of a category's contribution.
fn size_in(model: &Model, solution: &Solution, term: &Term) -> Option<f64> {
    let first = term.columns.start;
    let Some(Kind::Category { levels, .. }) = term.kind else {
        let stored = model
            .path_sds
            .binary_search_by_key(&first, |&(column, _)| column)
            .ok()
            .map(|place| model.path_sds[place].1);
        // The first model files have the standard deviations of the selected variables alone.
        let sd = stored.or_else(|| Some(model.selected.iter().find(|variable| variable.column == first)?.sd))?;
        return Some(sd * solution.coefficient(first));
    };
    let total = levels.iter().map(|level| level.rows as f64).sum::<f64>();
    let terms = levels
        .iter()
        .rev()
        .zip(term.columns.clone().rev())
        .map(|(level, column)| (level.rows as f64 / total, solution.coefficient(column)));
    let mean: f64 = terms.clone().map(|(share, value)| share * value).sum();
    Some((terms.map(|(share, value)| share * value * value).sum::<f64>() - mean * mean).max(0.0).sqrt())
}

pub(super) fn chart(model: &Model) -> Option<Chart> {
    let chosen = model.lambda.or(model.cv.as_ref().map(|cv| cv.curve().lambda_min)).filter(|&lambda| lambda > 0.0);
    let steps = model.path.lambdas.iter().copied().zip(&model.path.solutions);
    let steps: Vec<(f64, &Solution)> =
        steps.filter(|&(lambda, _)| lambda > PAST_THE_CHOICE * chosen.unwrap_or(0.0)).collect();
    let &(_, last) = steps.last().filter(|_| steps.len() > 1)?;
    let mut others: Vec<Term> = last.used_columns().into_iter().map(|column| model.term_of(column)).collect();
    others.dedup_by_key(|term| term.columns.start);
    let mut others: Vec<(f64, Term)> =
        others.into_iter().filter_map(|own| Some((size(model, last, &own)?.abs(), own))).collect();
    others.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut shown: Vec<Term> = model.effects().into_iter().take(PALETTE.len()).map(|effect| effect.term).collect();
    let named = if shown.is_empty() { PALETTE.len() / 2 } else { shown.len() };
    for (_, other) in others.into_iter().take(MOST_LINES) {
        shown.extend(shown.iter().all(|known| known.columns != other.columns).then_some(other));
    }
    let line = |term: &Term| {
        if let Some(curve) = model.curve_of(term) {
            return steps.iter().zip(&curve.path).map(|(&(lambda, _), &sd)| (lambda, sd)).collect();
        }
        steps.iter().filter_map(|&(lambda, solution)| Some((lambda, size(model, solution, term)?))).collect()
    };
    let lines: Vec<Vec<Point>> = shown.iter().map(line).collect();
    let y = Axis::around("Effect per standard deviation", lines.iter().flatten().map(|&(_, size)| size).chain([0.0]));
    let x = Axis::falling("Lambda (less shrinkage to the right)", steps.iter().map(|&(lambda, _)| lambda));
    let names = shortened_apart(&Vec::from_iter(shown.iter().take(named).map(|term| term.name)));
    let mut marks = Vec::new();
    for (index, line) in lines.into_iter().enumerate().rev() {
        if index < named {
            marks.extend(line.last().map(|&(_, size)| Mark::Name(size, names[index].clone(), PALETTE[index])));
            marks.push(Mark::Line(line, PALETTE[index].into(), 1.75));
        } else {
            marks.push(Mark::Line(line, GREY.mix(0.55), 0.75));
        }
    }
    let name = if model.lambda.is_some() { "chosen" } else { "best" }.to_owned();
    marks.extend(chosen.map(|at| Mark::Rule { x: at, name, is_left: x.share(at) > 0.5 }));
    (!shown.is_empty()).then(|| Chart::new("Coefficient paths", x, y, marks))
}
