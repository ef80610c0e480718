//! Curves and pairs in the user's units, and in a few words.

use chrono::DateTime;
use riata::{Axis, Kind, Model, Shape, Term};

use crate::layout::rounded;

pub(crate) const DAYS_A_YEAR: f64 = 365.25;

/// A turn counts if the curve comes back by this share of its whole range.
const LEAST_TURN: f64 = 0.2;

/// A curve's flat start ends once it has made this share of its whole change. Its flat end has this share left.
const FLAT: f64 = 0.1;

/// A flat part is mentioned if it spans this share of the variable's range, and holds this share of the rows.
const FLAT_SPAN: f64 = 0.3;
const FLAT_ROWS: f64 = 0.1;

/// A first or last knot with less than this share of the rows is left out of a curve's description.
const TAIL: f64 = 0.02;

/// With more knots than this, a curve is averaged over neighbouring knots before its turns are sought.
const FEW_KNOTS: usize = 15;

/// How a number is shown.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Unit {
    Own,
    /// For a date, which the model has in days.
    Year,
    /// For a time of day, which it has as a share of one.
    Hour,
}

impl Unit {
    pub fn of(term: &Term, (low, high): (f64, f64)) -> Self {
        match term.kind {
            Some(Kind::Date { .. }) if low >= 0.0 && high <= 1.0 => Self::Hour,
            Some(Kind::Date { .. }) => Self::Year,
            _ => Self::Own,
        }
    }

    pub fn convert(self, value: f64) -> f64 {
        match self {
            Self::Own => value,
            Self::Year => 1970.0 + value / DAYS_A_YEAR,
            Self::Hour => 24.0 * value,
        }
    }

    /// A value that has been converted.
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Year => date_of(value),
            _ if value.fract() == 0.0 && (0.0..1e4).contains(&value) => value.to_string(),
            _ => rounded(value),
        }
    }
}

/// The day that a converted date falls on.
fn date_of(year: f64) -> String {
    let seconds = ((year - 1970.0) * DAYS_A_YEAR * 86_400.0).round() as i64;
    DateTime::from_timestamp(seconds, 0).map_or_else(|| rounded(year), |moment| moment.date_naive().to_string())
}

/// One variable of a curve or a pair.
pub(crate) struct Side<'a> {
    pub term: Term<'a>,
    pub unit: Unit,
    /// A number's knots, in that unit. Empty for a category, or for yes and no.
    pub knots: Vec<f64>,
    /// What each point is called. A category's last point, for the levels that are not listed, has no name.
    pub labels: Vec<String>,
}

impl<'a> Side<'a> {
    pub fn new(model: &'a Model, axis: &Axis) -> Self {
        let term = model.term_of(axis.column());
        let named = |labels| Self { term: term.clone(), unit: Unit::Own, knots: Vec::new(), labels };
        let level = |index: usize| match term.kind {
            Some(Kind::Category { levels, .. }) => levels.get(index).map_or("", |level| level.label()).to_owned(),
            _ => if index == 0 { "no" } else { "yes" }.to_owned(),
        };
        match axis {
            Axis::Levels { columns } => {
                named(columns.iter().map(|column| level(column.saturating_sub(term.columns.start))).collect())
            }
            Axis::Knots { knots, column } if term.is_measured() => {
                let unit = Unit::of(&term, (knots[0], knots[knots.len() - 1]));
                let own = |&knot: &f64| if model.is_logged(*column) { knot.exp() } else { unit.convert(knot) };
                let knots = Vec::from_iter(knots.iter().map(own));
                Self { labels: knots.iter().map(|&knot| unit.show(knot)).collect(), term, unit, knots }
            }
            Axis::Knots { .. } => named(vec![level(0), level(1)]),
        }
    }
}

pub(crate) fn pairs(model: &Model) -> impl Iterator<Item = &Shape> {
    model.shapes.iter().filter(|shape| !shape.is_curve())
}

pub(crate) fn variables_of<'a>(model: &'a Model, shape: &Shape) -> Vec<&'a str> {
    shape.axes.iter().map(|axis| model.term_of(axis.column()).name).collect()
}

/// The output in which a shape is largest.
pub(crate) fn strongest_output(shape: &Shape) -> usize {
    (0..shape.sds.len()).max_by(|&a, &b| shape.sds[a].total_cmp(&shape.sds[b])).unwrap_or(0)
}

pub(crate) fn shares_of(shape: &Shape) -> Vec<f64> {
    shape.shares.iter().copied().map(f64::from).collect()
}

/// The highest value less the lowest.
pub(crate) fn extent(values: impl Iterator<Item = f64> + Clone) -> f64 {
    values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
}

/// For a pair of two straight lines, the coefficient of their product.
pub(crate) fn product_coefficient(pair: &Shape, output: usize) -> Option<f64> {
    let [Axis::Knots { knots: first, .. }, Axis::Knots { knots: second, .. }] = &pair.axes[..] else { return None };
    let [both_low, second_high, first_high, both_high] = pair.values[output][..] else { return None };
    Some((both_high - first_high - second_high + both_low) / ((first[1] - first[0]) * (second[1] - second[0])))
}

/// The positions at which the values start, turn back by at least `least`, and end.
fn turns(values: &[f64], least: f64) -> Vec<usize> {
    let mut turns = Vec::new();
    // The lowest and the highest value since the last turn.
    let mut extremes = [0, 0];
    let mut rises = None;
    for (position, &value) in values.iter().enumerate() {
        let [lowest, highest] = &mut extremes;
        *lowest = if value < values[*lowest] { position } else { *lowest };
        *highest = if value > values[*highest] { position } else { *highest };
        let goes_up = rises != Some(true) && value - values[*lowest] >= least;
        if goes_up || (rises != Some(false) && values[*highest] - value >= least) {
            turns.push(if goes_up { *lowest } else { *highest });
            rises = Some(goes_up);
            extremes = [position; 2];
        }
    }
    turns.extend(rises.map(|rises| extremes[usize::from(rises)]));
    turns
}

/// What values do along their knots, given the share of the rows at each.
fn course(values: &[f64], knots: &[f64], shares: &[f64], unit: Unit) -> String {
    let range = extent(values.iter().copied());
    let verb = |from: usize, to: usize| if values[to] > values[from] { "rises" } else { "falls" };
    let label = |position: usize| unit.show(knots[position]);
    // A wiggle between neighbouring knots is no turn worth a word.
    let mut smoothed = values.to_vec();
    for (position, three) in (1..).zip(values.windows(3)).filter(|_| values.len() > FEW_KNOTS) {
        smoothed[position] = three.iter().sum::<f64>() / 3.0;
    }
    match turns(&smoothed, LEAST_TURN * range)[..] {
        _ if range <= 0.0 => "changes only at the extremes".to_owned(),
        [start, end] => {
            let progress = |position: usize| (values[position] - values[start]) / (values[end] - values[start]);
            let sets_out = (start..=end).take_while(|&position| progress(position) <= FLAT).last().unwrap_or(start);
            let arrives = (start..=end).find(|&position| progress(position) >= 1.0 - FLAT).unwrap_or(end);
            let verb = verb(start, end);
            let [first, last] = [sets_out, arrives].map(label);
            let end = knots.len() - 1;
            let is_long = |(from, to): (usize, usize)| {
                knots[to] - knots[from] >= FLAT_SPAN * (knots[end] - knots[0])
                    && shares[from..=to].iter().sum::<f64>() >= FLAT_ROWS
            };
            match [(0, sets_out), (arrives, end)].map(is_long) {
                [true, true] => format!("{verb} between {first} and {last}, and is flat elsewhere"),
                [true, false] => format!("is flat up to {first}, then {verb}"),
                [false, true] => format!("{verb} up to {last}, then levels off"),
                [false, false] => format!("{verb} overall"),
            }
        }
        [start, turn, end] => format!("{} up to {}, then {}", verb(start, turn), label(turn), verb(turn, end)),
        [start, first, second, end] => {
            let [there, back] = [first, second].map(label);
            format!(
                "{} up to {there}, {} up to {back}, then {}",
                verb(start, first),
                verb(first, second),
                verb(second, end)
            )
        }
        _ => "rises and falls several times".to_owned(),
    }
}

/// What a curve does as its variable rises, such as "rises up to 56, then levels off".
pub(crate) fn in_words(model: &Model, curve: &Shape, output: usize) -> String {
    let shares = shares_of(curve);
    let side = Side::new(model, &curve.axes[0]);
    let start = usize::from(shares[0] < TAIL && shares.len() > 4);
    let end = shares.len() - usize::from(shares[shares.len() - 1] < TAIL && shares.len() > 4);
    match side.knots.get(start..end) {
        Some(knots) => course(&curve.values[output][start..end], knots, &shares[start..end], side.unit),
        None => "bends".to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_curves_get_their_words() {
        let knots = Vec::from_iter((0..=20).map(f64::from));
        let words = |curve: fn(f64) -> f64| {
            course(&Vec::from_iter((0..=20).map(f64::from).map(curve)), &knots, &[1.0 / 21.0; 21], Unit::Own)
        };
        assert_eq!(words(|x| -x), "falls overall");
        assert_eq!(words(|x| x.min(8.0)), "rises up to 8, then levels off");
        assert_eq!(words(|x| x.max(12.0)), "is flat up to 12, then rises");
        assert_eq!(words(|x| -x.clamp(8.0, 11.0)), "falls between 8 and 11, and is flat elsewhere");
        assert_eq!(words(|x| (x - 9.0).powi(2)), "falls up to 9, then rises");
        assert_eq!(words(|x| (0.314 * x).sin()), "rises up to 5, falls up to 15, then rises");
        assert_eq!(words(f64::sin), "rises and falls several times");
        assert_eq!(words(|x| x + 1.5 * (2.0 * x).sin()), "rises overall");
    }
}
