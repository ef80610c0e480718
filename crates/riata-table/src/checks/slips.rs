//! Gross slips, such as a body mass index of 226 for 22.6.

use std::collections::HashMap;

use riata::Severity;
use riata::support::{name_words, plural};

use super::{Action, Finding, MANY_PREDICTORS, Repair, Wording};
use crate::evidence::{Body, End, Extreme, Place, Spread, Tails};

static SLIPS: Wording = Wording {
    severity: Severity::Info,
    opening: "Values that look like a slipped decimal point, far from all others in their column, are taken as missing:",
    closing: "Correct them, or list the column under as_is to keep them.",
};

static FAR_VALUES: Wording = Wording {
    severity: Severity::Check,
    opening: "Check the values that lie very far from all others in their column, and were taken as measured:",
    closing: "So few rows can decide a fit. If they are slips, correct them. If not, list the column under as_is.",
};

/// Fewer other values than this cannot show that a column has no long tail.
const LEAST_ROWS: usize = 50;

/// The most different slips at one end of a column, and the least number of rows for each slip beyond the first.
pub(crate) const MOST_SLIPS: usize = 10;
const ROWS_PER_SLIP: usize = 50;

/// How far beyond the other values, in units of their range, a value is worth a check.
const FAR_GAP: f64 = 2.0;

/// The same beside a long tail, just two or three values, or many other predictors.
const WIDE_GAP: f64 = 5.0;

/// A value this many standard deviations out stands out. No slip is nearer.
const STANDS_OUT: f64 = 4.5;

/// Laboratory values that are compact in health and rise tenfold in illness, so a few rows cannot show their tail.
#[rustfmt::skip]
const ANALYTES: &[&str] = &[
    "wbc", "leukocytes", "leucocytes", "neutrophils", "lymphocytes", "alt", "ast", "sgot", "sgpt", "ggt", "alp", "ldh", "ck",
    "cpk", "bili", "bilirubin", "creat", "creatinine", "urea", "bun", "crp", "troponin", "bnp", "ferritin", "dimer", "lactate",
    "lipase", "amylase", "triglycerides", "tsh", "psa", "cea", "afp", "inr",
];

/// Whether a high value can be a real spike, by the column's name or by its skew over a fourfold range.
fn can_spike(name: &str, body: &Body) -> bool {
    let is_analyte = name_words(name).iter().any(|word| ANALYTES.contains(&word.as_str()));
    let is_skewed = body.skewness > 0.6 && body.far.value >= 0.0 && body.near.value > 4.0 * body.far.value;
    body.near.value > body.far.value && (is_analyte || is_skewed)
}

/// The ends of a column that stand out enough for a closer look, each with the value that only slips can be beyond.
pub(crate) fn suspect_ends(spread: &Spread, slot: usize) -> [Option<f64>; 2] {
    let low = spread.lows[slot];
    let high = spread.highs[slot];
    [(low, high), (high, low)].map(|(own, other)| {
        // For a value to be `FAR_GAP` ranges beyond the rest, they must all lie before this.
        let bound = other + (own - other) / (1.0 + FAR_GAP);
        let is_mean_before = (spread.mean(slot) - bound) * (own - other) < 0.0;
        let stands_out = spread.weights[slot] > LEAST_ROWS as f64 && spread.distance(slot, own) >= STANDS_OUT;
        (is_mean_before && stands_out).then_some(bound)
    })
}

/// By row, the number of these columns in which it is the lowest or the highest, and stands out.
pub(crate) fn standing_out<'a>(columns: impl Iterator<Item = &'a Tails>) -> HashMap<Place, usize> {
    let mut rows = HashMap::new();
    for (tails, end) in columns.flat_map(|tails| [(tails, End::Low), (tails, End::High)]) {
        let outermost = tails.outermost(end).first().copied().zip(tails.body(end, 1));
        if let Some((own, _)) = outermost.filter(|(own, body)| (own.value - body.mean).abs() >= STANDS_OUT * body.sd) {
            *rows.entry(own.place).or_default() += 1;
        }
    }
    rows
}

/// Whether moving the decimal point, or dropping a minus sign, brings the value among the others.
fn is_explained(value: f64, body: &Body) -> bool {
    let is_inside = |meant: f64| (-1.05..=0.05).contains(&body.gap(meant));
    (-6..=6).any(|places| is_inside(value * 10_f64.powi(places))) || is_inside(-value)
}

/// How far out a value must be to be taken for a slip. The more compact the other values, the less it takes.
fn slip_gap(body: &Body) -> f64 {
    // It is negative if they have both signs.
    let ratio = (body.near.value / body.far.value).max(body.far.value / body.near.value);
    match ratio {
        1.0..=2.0 => FAR_GAP,
        _ if body.rows >= 100 && body.skewness.abs() < 0.5 => 3.0,
        1.0..=6.0 => 3.5,
        _ => 10.0,
    }
}

/// The values at one end that lie far beyond the rest, and that rest.
fn far_values(tails: &Tails, end: End, least_gap: f64) -> Option<(Vec<Extreme>, Body<'_>)> {
    let outermost = tails.outermost(end);
    (1..=MOST_SLIPS.min(outermost.len())).rev().find_map(|depth| {
        let values = &outermost[..depth];
        let body = tails.body(end, depth)?;
        let rows: usize = values.iter().map(|own| own.rows).sum();
        let is_rare = body.rows >= LEAST_ROWS && rows <= MOST_SLIPS.min(1 + body.rows / ROWS_PER_SLIP);
        let least = match body.values {
            // In logarithms, the step out of a long tail must be half as long again as that tail.
            _ if body.has_long_tail() => body.reach().powf(1.5).max(WIDE_GAP),
            Some([_, _] | [_, _, _]) => WIDE_GAP,
            _ => FAR_GAP,
        };
        (is_rare && body.gap(values[depth - 1].value) >= least.max(least_gap)).then(|| (values.to_vec(), body))
    })
}

fn doubt(slot: usize, values: &[Extreme]) -> Finding {
    let remark = plural(values.iter().map(|own| own.rows).sum(), "row");
    Finding {
        cells: values.iter().map(|own| (own.value, own.place)).collect(),
        ..Finding::doubt(slot, &FAR_VALUES, remark)
    }
}

/// The far values of a predictor. `standing_out` counts the columns in which each row does.
pub(crate) fn in_predictor(
    slot: usize,
    name: &str,
    tails: &Tails,
    standing_out: &HashMap<Place, usize>,
    offered: usize,
) -> Vec<Finding> {
    let least_gap = if offered > MANY_PREDICTORS { WIDE_GAP } else { FAR_GAP };
    let finding = |(values, body): (Vec<Extreme>, Body)| {
        // A row that is extreme in other columns too is an unusual case, and no slip of the keyboard.
        let is_alone = |(index, own): (usize, &Extreme)| {
            standing_out.get(&own.place).is_none_or(|&count| count <= usize::from(index == 0))
        };
        let is_slip = |own: &Extreme| body.gap(own.value) >= slip_gap(&body) && is_explained(own.value, &body);
        let mut finding = doubt(slot, &values);
        let may_be_real = body.has_long_tail() || can_spike(name, &body);
        if !may_be_real && values.iter().all(is_slip) && values.iter().enumerate().all(is_alone) {
            finding.action = Action::Repair(Repair::Slips(values.iter().map(|own| own.value.to_string()).collect()));
            finding.wording = Some(&SLIPS);
        }
        finding
    };
    [End::Low, End::High].into_iter().filter_map(|end| far_values(tails, end, least_gap)).map(finding).collect()
}

/// Those of a target, which are never altered.
pub(crate) fn in_target(slot: usize, tails: &Tails) -> Vec<Finding> {
    [End::Low, End::High].into_iter().filter_map(|end| Some(doubt(slot, &far_values(tails, end, FAR_GAP)?.0))).collect()
}
