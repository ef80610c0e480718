//! Plots of how a model was chosen: the curve, the votes, the training, and a comparison of methods.

use plotters::style::Color;
use riata::{Comparison, Curve, Family, Figure, Measure, MethodResult, Model};

use super::axis::Axis;
use super::chart::{BLUE, Chart, GREY, INK, Mark, ORANGE, Point, shortened_apart};

/// The bars of a vote: those of the elected variables and a few more, within these limits.
const BARS: (usize, usize) = (20, 60);

/// A line needs no more points than this.
const MOST_POINTS: usize = 300;

fn measure_label(family: Family, measure: Measure) -> &'static str {
    match (measure, family) {
        (Measure::Deviance, Family::Gaussian) | (Measure::Mse, _) => "Mean squared error",
        // It is what a fold adds to all the other rows, so it is not on the scale of a held-out deviance.
        (Measure::Deviance, Family::Cox) => "Partial likelihood loss",
        (Measure::Deviance, _) => "Deviance",
        (Measure::Concordance, _) => "Concordance",
        (Measure::Mae, _) => "Mean absolute error",
        (Measure::Error, _) => "Share misclassified",
        (Measure::Auc, _) => "AUC",
        _ => measure.word(),
    }
}

/// The curve, moved by so many standard errors.
fn shifted(curve: &Curve, errors: f64) -> Vec<Point> {
    let points =
        curve.lambdas.iter().zip(&curve.mean).zip(&curve.se).map(|((&lambda, mean), se)| (lambda, mean + errors * se));
    points.filter(|&(lambda, _)| lambda > 0.0).collect()
}

pub(super) fn curve(model: &Model) -> Option<Chart> {
    let cv = model.cv.as_ref()?;
    let curve = cv.curve();
    let best = cv.curve().step(riata::Rule::Min);
    // An error that soars after the best would flatten all that matters.
    let reach = 4.0 * (curve.mean[0] - curve.mean[best]).abs() + 8.0 * curve.se[best];
    let is_soaring = |&step: &usize| (curve.mean[step] - curve.mean[best]).abs() > reach;
    let end = (best + 10..curve.mean.len()).find(is_soaring).map_or(0.0, |step| curve.lambdas[step]);
    let shown = |curve, errors| Vec::from_iter(shifted(curve, errors).into_iter().filter(|point| point.0 >= end));
    let line = shown(curve, 0.0);
    let band: Vec<Point> = shown(curve, 1.0).into_iter().chain(shown(curve, -1.0).into_iter().rev()).collect();
    let x = Axis::falling(
        "Lambda (less shrinkage to the right)",
        line.get(1).and(Some(&line))?.iter().map(|point| point.0),
    );
    let scale = if model.smearing.is_some() { " of the log" } else { "" };
    let y =
        Axis::around(&format!("{}{scale}", measure_label(model.family, cv.measure)), band.iter().map(|point| point.1));
    let mut marks: Vec<Mark> = cv.curves.iter().map(|other| Mark::Line(shown(other, 0.0), GREY.into(), 1.0)).collect();
    marks.extend([Mark::Area(band, BLUE.mix(0.16)), Mark::Line(line.clone(), BLUE.into(), 2.0)]);
    for (lambda, name, is_left) in [(curve.lambda_1se, "1se", true), (curve.lambda_min, "best", false)] {
        marks.push(Mark::Rule { x: lambda, name: name.to_owned(), is_left });
        marks.extend(line.iter().find(|point| point.0 == lambda).map(|&point| Mark::Dot(point, INK.into(), 3.5)));
    }
    Some(Chart::new("Cross-validated error", x, y, marks))
}

/// A chart with a row for each name.
pub(super) fn in_rows(title: &str, x: Axis, names: Vec<String>, marks: Vec<Mark>) -> Chart {
    Chart { height: 70.0 + 22.0 * names.len() as f64, ..Chart::new(title, x, Axis::rows(names), marks) }
}

pub(super) fn votes(model: &Model) -> Option<Chart> {
    let mut votes = model.votes_by_name();
    let mut marks = Vec::new();
    let count = votes.len();
    votes.truncate((model.effects().len() + 5).clamp(BARS.0, BARS.1));
    for (row, (_, vote)) in (0..).map(f64::from).zip(&votes) {
        let is_elected = model.selected.iter().any(|own| model.term_of(vote.column).columns.contains(&own.column));
        marks.push(Mark::Line(
            vec![(0.0, row), (vote.share, row)],
            if is_elected { BLUE } else { GREY }.mix(0.85),
            13.0,
        ));
        marks.extend(vote.interval.map(|(low, high)| Mark::Line(vec![(low, row), (high, row)], INK.into(), 1.5)));
    }
    let names = shortened_apart(&Vec::from_iter(votes.iter().map(|&(name, _)| name)));
    let which = if votes.len() < count { format!(" (top {} of {count})", votes.len()) } else { String::new() };
    (!votes.is_empty())
        .then(|| in_rows("Votes", Axis::shares(&format!("Share of the ballots{which}"), 1.0), names, marks))
}

pub(super) fn training(model: &Model) -> Option<Chart> {
    let thinned = |errors: &[f64]| -> Vec<Point> {
        (1..).map(f64::from).zip(errors.iter().copied()).step_by(errors.len().div_ceil(MOST_POINTS).max(1)).collect()
    };
    let mut marks = Vec::new();
    let mut points = Vec::new();
    let width = if model.training.len() > 1 { 1.0 } else { 2.0 };
    for (index, history) in model.training.iter().take(10).enumerate() {
        for (errors, name, colour) in
            [(&history.training_error, "training", BLUE), (&history.validation_error, "validation", ORANGE)]
        {
            let line = thinned(errors);
            marks.extend(line.last().filter(|_| index == 0).map(|last| Mark::Name(last.1, name.to_owned(), colour)));
            points.extend(&line);
            marks.push(Mark::Line(line, colour.into(), width));
        }
    }
    let x = Axis::around("Epoch", points.iter().map(|point: &Point| point.0));
    (!points.is_empty()).then(|| {
        Chart::new("The network's training", x, Axis::around("Error", points.iter().map(|point| point.1)), marks)
    })
}

/// Each method's score, and the share of the variables that it keeps.
pub(crate) fn comparison_plots(comparison: &Comparison) -> [String; 2] {
    let chart = |title: &str, figure: fn(&MethodResult) -> &Figure, is_share: bool| {
        let mut marks = Vec::new();
        let mut ends = Vec::new();
        for (row, &Figure { mean, sd, .. }) in (0..).map(f64::from).zip(comparison.methods.iter().map(figure)) {
            ends.extend([mean - sd, mean + sd]);
            marks.extend([
                Mark::Line(vec![(mean - sd, row), (mean + sd, row)], BLUE.mix(0.45), 3.0),
                Mark::Dot((mean, row), BLUE.into(), 4.5),
            ]);
        }
        let x = if is_share {
            Axis::shares(title, ends.into_iter().fold(0.0, f64::max))
        } else {
            Axis::around(title, ends)
        };
        in_rows(title, x, comparison.methods.iter().map(|result| result.method.to_string()).collect(), marks).svg()
    };
    [
        chart(crate::comparison::score_label(comparison), |result| &result.score, false),
        chart("Variables kept", |result| &result.kept, true),
    ]
}
