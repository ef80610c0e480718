//! Plots of held-out predictions.

use plotters::style::{Color, RGBColor};
use riata::{Diagnostics, Family, Model};

use super::axis::Axis;
use super::chart::{BLUE, Chart, Mark, ORANGE, PALETTE, Point, shortened, shortened_apart};
use crate::words::held_out;

/// The first few outputs' diagnostics, each with its name if there are several, and a colour.
fn diagnostics(model: &Model, is_wanted: bool) -> Vec<(&Diagnostics, Option<String>, RGBColor)> {
    let all = held_out(model).filter(|_| is_wanted).map_or(&[][..], |(performance, _)| &performance.diagnostics);
    let names = Vec::from_iter(model.outputs.iter().take(PALETTE.len()).map(ToString::to_string));
    let names = shortened_apart(&Vec::from_iter(names.iter().map(String::as_str)));
    let name = |output: usize| names.get(output).cloned();
    all.iter().zip(PALETTE).enumerate().map(|(output, (own, colour))| (own, name(output), colour)).collect()
}

/// An axis's title, which says so if only some of the classes are drawn.
fn titled(model: &Model, title: &str) -> String {
    match model.outputs.len() {
        count if count > PALETTE.len() => format!("{title}, first {} of {count} classes", PALETTE.len()),
        _ => title.to_owned(),
    }
}

/// Each band's mean target with its interval.
fn band_marks(diagnostics: &Diagnostics, colour: RGBColor) -> impl Iterator<Item = Mark> {
    diagnostics.bands.iter().flat_map(move |band| {
        let at = band.predicted;
        let (low, high) = band.interval;
        [Mark::Line(vec![(at, low), (at, high)], colour.into(), 1.5), Mark::Dot((at, band.actual), colour.into(), 3.5)]
    })
}

pub(super) fn against_actual(model: &Model) -> Vec<Chart> {
    let all = diagnostics(model, !model.family.has_classes() && model.family != Family::Cox).into_iter();
    all.map(|(own, name, _)| scatter(own, &name.unwrap_or_else(|| shortened(&model.source.target)))).collect()
}

fn scatter(diagnostics: &Diagnostics, target: &str) -> Chart {
    let values = diagnostics.cells.iter().flat_map(|cell| [cell.0, cell.1]);
    let x = Axis::around(&format!("Predicted {target}"), values.clone());
    let y = Axis::around(&format!("Actual {target}"), values);
    let most = diagnostics.cells.iter().map(|cell| cell.2).fold(3.0, f64::max);
    let dot = |&(predicted, actual, rows): &(f64, f64, f64)| {
        Mark::Dot((predicted, actual), BLUE.mix(0.22 + 0.6 * (rows / most).sqrt()), 2.75)
    };
    let diagonal = Mark::Dashed(vec![(x.ends().0, y.ends().0), (x.ends().1, y.ends().1)]);
    let marks = diagnostics.cells.iter().map(dot).chain([diagonal]).chain(band_marks(diagnostics, ORANGE)).collect();
    Chart::new("Predicted against actual", x, y, marks)
}

pub(super) fn roc(model: &Model) -> Option<Chart> {
    let mut marks = Vec::new();
    for (diagnostics, name, colour) in diagnostics(model, model.family.has_classes()) {
        let point = |threshold: f64| {
            let [sensitivity, specificity, ..] = diagnostics.confusion(threshold).shares();
            Some((1.0 - specificity?.value, sensitivity?.value))
        };
        let thresholds = diagnostics.cells.iter().rev().map(|cell| cell.0).chain([-1.0]);
        let Some(mut line) = thresholds.map(point).collect::<Option<Vec<Point>>>() else { continue };
        line.dedup();
        let area = || Mark::Area(line.iter().copied().chain([(1.0, 0.0)]).collect(), colour.mix(0.08));
        marks.push(name.map_or_else(area, |name| Mark::Name(1.0, name, colour)));
        marks.push(Mark::Line(line, colour.into(), 2.0));
    }
    marks.first()?;
    marks.push(Mark::Dashed(vec![(0.0, 0.0), (1.0, 1.0)]));
    let x = Axis::shares("False positive rate (1 \u{2212} specificity)", 1.0);
    Some(Chart::new("ROC curve", x, Axis::shares(&titled(model, "Sensitivity"), 1.0), marks))
}

pub(super) fn calibration(model: &Model) -> Option<Chart> {
    let all = diagnostics(model, model.family.has_classes());
    let bands = all.iter().flat_map(|(diagnostics, ..)| &diagnostics.bands);
    let highest = bands.map(|band| band.predicted.max(band.interval.1)).reduce(f64::max)?;
    let x = Axis::shares("Predicted probability", highest);
    let y = Axis::shares(&titled(model, "Observed share"), highest);
    let mut marks = vec![Mark::Dashed(vec![(0.0, 0.0), (x.ends().1, y.ends().1)])];
    for (diagnostics, name, colour) in all {
        marks.extend(band_marks(diagnostics, colour));
        marks.extend(name.zip(diagnostics.bands.last()).map(|(name, last)| Mark::Name(last.actual, name, colour)));
    }
    Some(Chart::new("Calibration", x, y, marks))
}

pub(super) fn survival(model: &Model) -> Option<Chart> {
    let curves = &diagnostics(model, model.family == Family::Cox).first()?.0.curves;
    let looks: &[(&str, RGBColor)] = match curves.len() {
        1 => &[("all rows", BLUE)],
        2 => &[("lower risk", BLUE), ("higher risk", ORANGE)],
        _ => &[("low risk", BLUE), ("middle", PALETTE[2]), ("high risk", ORANGE)],
    };
    let mut marks = Vec::new();
    for (curve, &(name, colour)) in curves.iter().zip(looks) {
        let steps = curve.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1), pair[1]]);
        marks.extend([
            Mark::Line(steps.collect(), colour.into(), 2.0),
            Mark::Name(curve.last()?.1, name.to_owned(), colour),
        ]);
    }
    let x = Axis::around(&shortened(&model.source.target), curves.iter().flatten().map(|point| point.0));
    Some(Chart::new("Survival by predicted risk", x, Axis::shares("Share with no event yet", 1.0), marks))
}
