//! Plots of held-out predictions.

use plotters::style::Color;
use riata::{Diagnostics, Family, Model};

use super::axis::Axis;
use super::chart::{BLUE, Chart, Mark, ORANGE, Point, shortened};
use crate::words::held_out;

fn diagnostics(model: &Model, family: Family) -> Option<&Diagnostics> {
    held_out(model)?.0.diagnostics.as_ref().filter(|_| model.family == family)
}

/// Each band's mean target with its interval.
fn band_marks(diagnostics: &Diagnostics, colour: plotters::style::RGBColor) -> impl Iterator<Item = Mark> {
    diagnostics.bands.iter().flat_map(move |band| {
        let (at, (low, high)) = (band.predicted, band.interval);
        [Mark::Line(vec![(at, low), (at, high)], colour.into(), 1.5), Mark::Dot((at, band.actual), colour.into(), 3.5)]
    })
}

pub(super) fn against_actual(model: &Model) -> Option<Chart> {
    let (diagnostics, target) = (diagnostics(model, Family::Gaussian)?, shortened(&model.source.target));
    let values = diagnostics.cells.iter().flat_map(|cell| [cell.0, cell.1]);
    let (x, y) = (
        Axis::around(&format!("Predicted {target}"), values.clone()),
        Axis::around(&format!("Actual {target}"), values),
    );
    let most = diagnostics.cells.iter().map(|cell| cell.2).fold(3.0, f64::max);
    let dot = |&(predicted, actual, rows): &(f64, f64, f64)| {
        Mark::Dot((predicted, actual), BLUE.mix(0.22 + 0.6 * (rows / most).sqrt()), 2.75)
    };
    let diagonal = Mark::Dashed(vec![(x.ends().0, y.ends().0), (x.ends().1, y.ends().1)]);
    let marks = diagnostics.cells.iter().map(dot).chain([diagonal]).chain(band_marks(diagnostics, ORANGE)).collect();
    Some(Chart::new("Predicted against actual", x, y, marks))
}

pub(super) fn roc(model: &Model) -> Option<Chart> {
    let cells = &diagnostics(model, Family::Binomial)?.cells;
    let point = |threshold: f64| {
        let [sensitivity, specificity, ..] = diagnostics(model, Family::Binomial)?.confusion(threshold).shares();
        Some((1.0 - specificity?.value, sensitivity?.value))
    };
    let mut line: Vec<Point> = cells.iter().rev().map(|cell| cell.0).chain([-1.0]).map(point).collect::<Option<_>>()?;
    line.dedup();
    let area = Mark::Area(line.iter().copied().chain([(1.0, 0.0)]).collect(), BLUE.mix(0.08));
    let marks = vec![area, Mark::Dashed(vec![(0.0, 0.0), (1.0, 1.0)]), Mark::Line(line, BLUE.into(), 2.0)];
    Some(Chart::new(
        "ROC curve",
        Axis::shares("False positive rate (1 \u{2212} specificity)", 1.0),
        Axis::shares("Sensitivity", 1.0),
        marks,
    ))
}

pub(super) fn calibration(model: &Model) -> Option<Chart> {
    let diagnostics = diagnostics(model, Family::Binomial)?;
    let highest = diagnostics.bands.iter().map(|band| band.predicted.max(band.interval.1)).fold(0.0, f64::max);
    let (x, y) = (Axis::shares("Predicted probability", highest), Axis::shares("Observed share", highest));
    let diagonal = Mark::Dashed(vec![(0.0, 0.0), (x.ends().1, y.ends().1)]);
    Some(Chart::new("Calibration", x, y, std::iter::once(diagonal).chain(band_marks(diagnostics, BLUE)).collect()))
}
