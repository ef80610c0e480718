//! What each variable, and each pair, adds to the linear predictor.

use plotters::style::{Color, RGBColor};
use riata::{Effect, Family, Kind, Model, Output, Shape};

use super::axis::Axis;
use super::chart::{BLUE, Chart, GREY, Mark, ORANGE, PALETTE, Point, shortened};
use super::choice::in_rows;
use crate::layout::rounded;
use crate::shapes::{Side, Unit, extent, pairs, shares_of, strongest_output, variables_of};
use crate::words::output_most_moved;

const HEIGHT: f64 = 250.0;

/// Straight lines and categories that are drawn, beside every curve and pair.
const MOST_STRAIGHT: usize = 12;

/// The levels of a category that are drawn: those that are commonest.
const MOST_LEVELS: usize = 12;

/// A variable with at most this many values gets a line for each in a pair, and otherwise the pair is a map.
const FEW_VALUES: usize = 5;

/// A map has at most this many cells along a side.
const MOST_CELLS: usize = 16;

/// No curve is stretched to more than this many times the scale of the largest, or a slight one would look strong.
const MOST_STRETCH: f64 = 3.0;

/// Dates that span less than this are marked by days.
const FEWEST_YEARS: f64 = 4.0;

/// A longer name of a target does not fit along the axis.
const LONGEST_TARGET: usize = 14;

/// A line's points, with its name if there are several.
type Line = (Vec<Point>, Option<String>);

fn change_in(model: &Model) -> String {
    let is_named = model.output_count() == 1 && model.source.target.chars().count() <= LONGEST_TARGET;
    let target = if is_named { shortened(&model.source.target) } else { "target".to_owned() };
    match model.family {
        family if family.has_classes() => "Change in log odds".to_owned(),
        Family::Cox => "Change in log hazard".to_owned(),
        _ if model.ratio_name().is_some() => format!("Change in log {target}"),
        _ => format!("Change in {target}"),
    }
}

fn output_name(model: &Model, output: usize) -> Option<String> {
    model.outputs.get(output).map(|name| shortened(&name.to_string()))
}

/// The part of the knots' range to draw. A long tail that holds few rows would leave no room for the rest.
fn shown_range(knots: &[f64], shares: &[f64]) -> (f64, f64) {
    let last = knots.len() - 1;
    let inner = |end: usize, next: usize| if shares[end] < 0.03 && last > 4 { knots[next] } else { knots[end] };
    let (low, high) = (inner(0, 1), inner(last, last - 1));
    let room = 0.4 * (high - low);
    (knots[0].max(low - room), knots[last].min(high + room))
}

/// A line's part within the range.
fn clipped(points: &[Point], (low, high): (f64, f64)) -> Vec<Point> {
    let within = |pair: &[Point]| {
        let at = |x: f64| (x, pair[0].1 + (pair[1].1 - pair[0].1) * (x - pair[0].0) / (pair[1].0 - pair[0].0));
        (pair[1].0 > low && pair[0].0 < high).then(|| [at(pair[0].0.max(low)), at(pair[1].0.min(high))])
    };
    let mut points = Vec::from_iter(points.windows(2).filter_map(within).flatten());
    points.dedup_by(|a, b| a.0 == b.0);
    points
}

/// Lines over one number. Along the bottom, each knot has a bar for its share of the rows.
fn over_number(model: &Model, title: &str, side: &Side, shares: &[f64], lines: Vec<Line>, least: f64) -> Chart {
    let is_logged = model.is_logged(side.term.columns.start);
    let whole = (side.knots[0], side.knots[side.knots.len() - 1]);
    let range = if is_logged || shares.is_empty() { whole } else { shown_range(&side.knots, shares) };
    let name = shortened(side.term.name);
    let x = match side.unit {
        _ if is_logged => Axis::rising(&name, [range.0, range.1]),
        Unit::Year if range.1 - range.0 < FEWEST_YEARS => Axis::dates(&name, range, |year| Unit::Year.show(year)),
        // A number within this range is most often a year.
        Unit::Own if range.0 >= 1500.0 && range.1 <= 2200.0 => Axis::years(&name, [range.0, range.1]),
        Unit::Year => Axis::years(&name, [range.0, range.1]),
        Unit::Hour => Axis::around(&format!("{name} (hour)"), [range.0, range.1]),
        Unit::Own => Axis::around(&name, [range.0, range.1]),
    };
    let lines = Vec::from_iter(lines.into_iter().map(|(points, name)| (clipped(&points, range), name)));
    let heights = lines.iter().flat_map(|(points, _)| points).map(|point| point.1).chain([0.0]);
    let spare = 0.5 * (least - extent(heights.clone())).max(0.0);
    let low = heights.clone().fold(0.0, f64::min) - spare;
    let high = heights.fold(0.0, f64::max) + spare;
    let strip = if shares.is_empty() { 0.0 } else { 0.14 * (high - low) };
    let y = Axis::around(&change_in(model), [low - strip, high]);
    let floor = y.ends().0;
    let largest = shares.iter().copied().fold(0.0, f64::max);
    let bar = |(&knot, share): (&f64, &f64)| {
        Mark::Line(vec![(knot, floor), (knot, floor + strip * (share / largest).sqrt())], GREY.mix(0.8), 1.5)
    };
    let bars = side.knots.iter().zip(shares).filter(|&(knot, _)| (range.0..=range.1).contains(knot));
    let mut marks = Vec::from_iter(bars.map(bar));
    marks.push(Mark::Dashed(vec![(x.ends().0, 0.0), (x.ends().1, 0.0)]));
    for ((points, name), colour) in lines.into_iter().zip(PALETTE) {
        marks.extend(name.zip(points.last()).map(|(name, last)| Mark::Name(last.1, name, colour)));
        marks.push(Mark::Line(points, colour.into(), 2.25));
    }
    Chart { height: HEIGHT, ..Chart::new(title, x, y, marks) }
}

/// A curve's chart, unless its variable is no number.
pub(crate) fn curve(model: &Model, curve: &Shape) -> Option<Chart> {
    let side = Some(Side::new(model, &curve.axes[0])).filter(|side| !side.knots.is_empty())?;
    let line = |(output, values): (usize, &Vec<f64>)| {
        (side.knots.iter().copied().zip(values.iter().copied()).collect(), output_name(model, output))
    };
    let lines = curve.values.iter().enumerate().take(PALETTE.len()).map(line).collect();
    let largest = model.shapes.iter().flat_map(|shape| &shape.sds).copied().fold(0.0, f64::max);
    // A curve spans about three standard deviations.
    Some(over_number(model, side.term.name, &side, &shares_of(curve), lines, 3.0 * largest / MOST_STRETCH))
}

/// A number's straight line, or a category's levels against its reference.
fn straight(model: &Model, outputs: &[Output], effect: &Effect) -> Chart {
    let Effect { term, first, .. } = effect;
    let strongest = output_most_moved(outputs, effect);
    let mut contrasts = strongest.contrasts(term);
    if !contrasts.is_empty() {
        contrasts.sort_by_key(|contrast| std::cmp::Reverse(contrast.level.rows));
        contrasts.truncate(MOST_LEVELS);
        let differences = Vec::from_iter(contrasts.iter().map(|contrast| contrast.difference.unwrap_or(0.0)));
        let of_output = output_name(model, strongest.index).map_or(String::new(), |name| format!(" ({name})"));
        let title = format!("{}{of_output}, by {}", change_in(model), shortened(term.name));
        let bar = |(row, &end): (f64, &f64)| Mark::Line(vec![(0.0, row), (end, row)], BLUE.mix(0.85), 13.0);
        let marks = (0..).map(f64::from).zip(&differences).map(bar).collect();
        let names = contrasts.iter().map(|contrast| shortened(contrast.level.label())).collect();
        return in_rows(term.name, Axis::around(&title, differences.into_iter().chain([0.0])), names, marks);
    }
    let is_logged = model.is_logged(first.column);
    let is_yes_or_no = matches!(term.kind, Some(Kind::YesNo | Kind::Gap { .. }));
    let usual = (first.mean - 2.0 * first.sd, first.mean + 2.0 * first.sd);
    let (low, high) = match (term.kind, first.range) {
        _ if is_yes_or_no => (0.0, 1.0),
        (_, Some((low, high))) if is_logged => (low.ln(), high.ln()),
        (_, range) => range.unwrap_or(usual),
    };
    let unit = Unit::of(term, (low, high));
    let knots = [low, high].map(|end| if is_logged { end.exp() } else { unit.convert(end) });
    let line = |output: &Output| {
        let ends = [low, high].map(|end| output.solution.coefficient(first.column) * (end - first.mean));
        (knots.into_iter().zip(ends).collect(), output_name(model, output.index))
    };
    let side = Side { term: term.clone(), unit, knots: knots.to_vec(), labels: Vec::new() };
    let mut chart =
        over_number(model, term.name, &side, &[], outputs.iter().take(PALETTE.len()).map(line).collect(), 0.0);
    if is_yes_or_no {
        chart.x = Axis::cells(&chart.x.title, vec!["no".to_owned(), "yes".to_owned()], 2);
    }
    chart
}

/// A pair's values and shares in one output, with either variable first.
struct PairGrid<'a> {
    sides: [Side<'a>; 2],
    strides: [usize; 2],
    values: &'a [f64],
    shares: Vec<f64>,
}

impl PairGrid<'_> {
    fn cell(&self, first: usize, second: usize) -> usize {
        first * self.strides[0] + second * self.strides[1]
    }

    fn swap(&mut self) {
        self.sides.swap(0, 1);
        self.strides.swap(0, 1);
    }

    /// The first variable along the axis, and a line for each of the second's commonest values.
    fn lines(&self, model: &Model, title: &str) -> Chart {
        let [along, by] = &self.sides;
        let points = 0..along.knots.len();
        let line = |level: usize| {
            let heights = points.clone().map(|point| self.values[self.cell(point, level)]);
            let name = shortened(&by.labels[level]);
            (along.knots.iter().copied().zip(heights).collect(), Some(name))
        };
        let levels = 0..by.labels.len();
        let share = |point: usize| levels.clone().map(|level| self.shares[self.cell(point, level)]).sum::<f64>();
        let shares = Vec::from_iter(points.clone().map(share).filter(|_| along.knots.len() > 2));
        let mut chart = over_number(model, title, along, &shares, levels.take(PALETTE.len()).map(line).collect(), 0.0);
        chart.x.title += &format!(", by {}", shortened(by.term.name));
        chart
    }

    /// A cell for each run of points along each side, which is blank where no rows lie.
    fn map(&self, title: &str) -> Chart {
        let [across, up] = [&self.sides[0], &self.sides[1]].map(|side| {
            let count = if side.knots.is_empty() { side.labels.len().min(MOST_LEVELS) } else { side.labels.len() };
            let length = count.div_ceil(MOST_CELLS);
            Vec::from_iter((0..count).step_by(length).map(|start| start..(start + length).min(count)))
        });
        let mut cells = Vec::new();
        for (column, firsts) in (0..).map(f64::from).zip(&across) {
            for (row, seconds) in (0..).map(f64::from).zip(&up) {
                let points =
                    firsts.clone().flat_map(|first| seconds.clone().map(move |second| self.cell(first, second)));
                let share: f64 = points.clone().map(|point| self.shares[point]).sum();
                let sum: f64 = points.map(|point| self.shares[point] * self.values[point]).sum();
                cells.extend((share > 0.0).then(|| (column, row, sum / share)));
            }
        }
        let largest = cells.iter().fold(f64::MIN_POSITIVE, |largest, cell| cell.2.abs().max(largest));
        let paint = |&(x, y, value): &(f64, f64, f64)| {
            let corners = [(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)].map(|(across, up)| (x + across, y + up));
            Mark::Area(corners.to_vec(), tint(value / largest).into())
        };
        let mut marks = Vec::from_iter(cells.iter().map(paint));
        marks.push(Mark::Key(vec![
            (format!("+{}", rounded(largest)), BLUE),
            ("0".to_owned(), tint(0.0)),
            (rounded(-largest), ORANGE),
        ]));
        let axis = |side: &Side, runs: &[std::ops::Range<usize>], most: usize| {
            let labels = runs.iter().map(|run| shortened(&side.labels[run.start]));
            Axis::cells(&shortened(side.term.name), labels.collect(), most)
        };
        let [x, y] = &self.sides;
        let y = axis(y, &up, if y.knots.is_empty() { MOST_LEVELS } else { 6 });
        Chart {
            height: HEIGHT + 40.0,
            ..Chart::new(
                title,
                axis(x, &across, if x.knots.is_empty() || x.unit == Unit::Year { 3 } else { 5 }),
                y,
                marks,
            )
        }
    }
}

/// From orange at -1, through light grey, to blue at 1.
fn tint(share: f64) -> RGBColor {
    let RGBColor(red, green, blue) = if share > 0.0 { BLUE } else { ORANGE };
    let mix = |full: u8| (232.0 + share.abs() * (f64::from(full) - 232.0)) as u8;
    RGBColor(mix(red), mix(green), mix(blue))
}

/// A pair's chart, for the output in which it is largest.
pub(crate) fn pair(model: &Model, pair: &Shape) -> Chart {
    let output = strongest_output(pair);
    let of_output = model.outputs.get(output).map_or(String::new(), |name| format!(", for {name}"));
    let title = variables_of(model, pair).join(" and ") + &of_output;
    let mut grid = PairGrid {
        sides: [0, 1].map(|side| Side::new(model, &pair.axes[side])),
        strides: [pair.axes[1].points(), 1],
        values: &pair.values[output],
        shares: shares_of(pair),
    };
    // A number goes along the bottom, and of two categories the one with fewer levels.
    let rank = |side: &Side| (side.knots.len(), std::cmp::Reverse(side.labels.len()));
    if rank(&grid.sides[0]) < rank(&grid.sides[1]) {
        grid.swap();
    }
    let [along, by] = &grid.sides;
    let has_lines = !along.knots.is_empty() && (by.labels.len() <= FEW_VALUES || along.knots.len() == 2);
    let mut chart = if has_lines { grid.lines(model, &title) } else { grid.map(&title) };
    chart.x.title += &output_name(model, output).map_or(String::new(), |name| format!(" (for {name})"));
    chart
}

/// Every curve and the strongest straight lines, from the largest down, and then every pair.
pub(super) fn charts(model: &Model) -> Vec<Chart> {
    let outputs = model.each_output();
    let chart = |(rank, effect): (usize, &Effect)| match effect.curve {
        Some(own) => curve(model, own),
        None => (rank < MOST_STRAIGHT && effect.sd > 0.0).then(|| straight(model, &outputs, effect)),
    };
    model.effects().iter().enumerate().filter_map(chart).chain(pairs(model).map(|own| pair(model, own))).collect()
}
