//! Values that stand for something else: codes such as 999 for a missing value, and detection limits.

use riata::Severity;
use riata::support::plural;

use super::{Finding, Repair, Wording};
use crate::batch::Cell;
use crate::evidence::{Body, End, Extreme, Tails, Tally};
use crate::spelling::{is_limit, is_never_date};

static CODES: Wording = Wording {
    severity: Severity::Info,
    opening: "Codes that lie far from their column's other values are taken as missing:",
    closing: "Listing a column under as_is keeps them as values.",
};

static POSSIBLE_CODES: Wording = Wording {
    severity: Severity::Check,
    opening: "Check what may be codes for a missing value, and were taken as measured:",
    closing: "If they are codes, list them under na as COLUMN=CODE. If not, list the column under as_is.",
};

static LIMITS: Wording = Wording {
    severity: Severity::Info,
    opening: "Values below or above a detection limit are taken at that limit:",
    closing: "Listing a column under categorical keeps them as written.",
};

pub(super) static LIMITS_IN_TARGET: Wording = Wording {
    severity: Severity::Check,
    opening: "Check the values of the target that are below or above a detection limit, and were taken at that limit:",
    closing: "The more there are, the smaller the effects seem. Listing them under na leaves their rows out.",
};

/// Fewer other values than this say nothing of where a column lies.
const LEAST_ROWS: usize = 15;

/// A number as it was typed, even if it has since been in single precision.
fn spelt(value: f64) -> String {
    Cell::Number(value).text().unwrap_or_default()
}

/// Whether a number has a code's shape: 7 to 9, 95 to 99, 66, 77, 88, their longer forms, 99.9, or -1 to -9.
pub(crate) fn has_shape(value: f64) -> bool {
    // This spares most numbers their spelling out.
    if value.fract() != 0.0 && (value.abs().fract() < 0.89 || value.abs() < 99.0) {
        return false;
    }
    let digits = spelt(value.abs()).replace('.', "").into_bytes();
    let [before @ .., last] = &digits[..] else { return false };
    let are_all = |digit: u8| before.iter().all(|&own| own == digit);
    match before {
        [] => *last >= if value < 0.0 { b'1' } else { b'7' },
        _ if value.fract() != 0.0 => are_all(b'9') && *last == b'9',
        _ => (are_all(b'9') && *last >= b'5') || (are_all(*last) && *last >= b'6'),
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Support {
    None,
    Some,
    Strong,
}

fn support_if(is_strong: bool, is_possible: bool) -> Support {
    match (is_strong, is_possible) {
        (true, _) => Support::Strong,
        (_, true) => Support::Some,
        _ => Support::None,
    }
}

/// The number of its values, if they are whole numbers in a row from 0 or 1, as the answers to a question are.
fn scale_length(body: &Body) -> Option<usize> {
    let values = body.values?;
    let is_next = |(step, own): (usize, &Extreme)| own.value == values[0].value + step as f64;
    ([0.0, 1.0].contains(&values[0].value) && values.iter().enumerate().all(is_next)).then_some(values.len())
}

/// How strongly these numbers, from the outside in, look like codes beside the rest of their column.
fn support(codes: &[Extreme], body: &Body) -> Support {
    let nearest = codes[codes.len() - 1].value;
    let rows: usize = codes.iter().map(|code| code.rows).sum();
    let repeats = codes.iter().map(|code| code.rows).max().unwrap_or(0);
    let gap = body.gap(nearest);
    let steps = (nearest - body.near.value).abs();
    let scale = scale_length(body);
    let is_fine_grained = body.values.is_none_or(|values| values.len() > 12);
    let are_prices = body.values.is_some_and(|values| values.iter().all(|own| own.value.floor() % 10.0 == 9.0));
    if body.rows < LEAST_ROWS || are_prices {
        return Support::None;
    }
    if nearest < 0.0 && body.near.value >= 0.0 {
        // Nothing else in the column is negative.
        let is_apart = steps >= 2.0 && (is_fine_grained || scale.is_some_and(|length| length > 2 || steps > 2.0));
        return if nearest <= -9.0 {
            support_if(rows > 1 || gap >= 1.0, false)
        } else {
            // Values from -2 to -6 are as likely those of a centred score.
            let is_usual = nearest == -1.0 || nearest <= -7.0;
            support_if(is_apart && repeats >= 3 && is_usual, is_apart && repeats >= 3 && is_fine_grained)
        };
    }
    if nearest.abs() < 9.0 || nearest == 9.0 {
        // Beside yes and no, a 9 is a code however common it is.
        let may_be_codes = |length: usize| (length == 2 && nearest == 9.0) || 2 * rows <= body.rows;
        let Some(length) = scale.filter(|&length| steps >= 3.0 && may_be_codes(length)) else { return Support::None };
        // A count thins out before it reaches a high value, while a scale's last answer is as usual as the others.
        let ends_abruptly = length == 2 || 20 * body.near.rows >= body.rows;
        let is_usual = codes.iter().any(|code| code.value >= 9.0) || (length == 2 && rows > 1 && body.rows >= 50);
        return support_if(
            ends_abruptly && is_usual && (rows > 2 || length == 2),
            (repeats >= 3 && repeats > body.near.rows) || (ends_abruptly && is_usual && rows > 1),
        );
    }
    let is_far =
        gap >= 3.0 && (rows > 1 || !body.has_long_tail() || scale.is_some() || (gap >= 10.0 && nearest.abs() > 900.0));
    // Measurements do not repeat exactly, far from all others.
    let is_heaped = repeats >= 3 && gap >= 0.5 && is_fine_grained;
    let stands_out = repeats >= 5 * body.near.rows && gap >= 0.1 && is_fine_grained;
    support_if(is_far || is_heaped, (gap >= 2.0 && repeats >= 3) || stands_out)
}

/// The best supported codes at one end. Of equally supported ones, it takes the most.
fn at_end(tails: &Tails, end: End) -> (Support, Vec<Extreme>) {
    let mut outermost = tails.outermost(end);
    let is_shaped = |own: &&Extreme| own.value * end.sign() > 0.0 && has_shape(own.value);
    outermost.truncate(outermost.iter().take_while(is_shaped).count());
    let supported =
        (1..=outermost.len()).filter_map(|depth| Some((support(&outermost[..depth], &tails.body(end, depth)?), depth)));
    let (support, depth) = supported.fold((Support::None, 0), |best, next| if next.0 >= best.0 { next } else { best });
    outermost.truncate(depth);
    (support, outermost)
}

/// The codes among a column's numbers. Those that it finds are set aside in `tails`.
pub(crate) fn among_numbers(slot: usize, tails: &mut Tails) -> Vec<Finding> {
    let mut found = [Vec::new(), Vec::new()];
    // A far code at one end hides those at the other, so the low end gets a second look.
    for (end, is_last_look) in [(End::Low, false), (End::High, true), (End::Low, true)] {
        let (support, codes) = at_end(tails, end);
        if support == Support::Strong || (support == Support::Some && is_last_look) {
            tails.remove(&Vec::from_iter(codes.iter().map(|code| code.value)));
            found[usize::from(support == Support::Strong)].extend(codes);
        }
    }
    let finding = |(index, mut codes): (usize, Vec<Extreme>)| {
        codes.sort_by(|a, b| a.value.total_cmp(&b.value));
        let written = Vec::from_iter(codes.iter().map(|code| spelt(code.value)));
        let remark = remark(&written, codes.iter().map(|code| code.rows).sum());
        match index {
            _ if codes.is_empty() => None,
            0 => Some(Finding::doubt(slot, &POSSIBLE_CODES, remark)),
            _ => Some(Finding::repair(slot, Repair::Codes(written), &CODES, remark)),
        }
    };
    found.into_iter().enumerate().filter_map(finding).collect()
}

fn remark(codes: &[String], rows: usize) -> String {
    format!("{} in {}", codes.join(" and "), plural(rows, "row"))
}

/// Dates such as 9999-12-31, which mean that something has not happened.
pub(crate) fn among_dates(slot: usize, tally: &Tally) -> Option<Finding> {
    let dates = tally.notable.iter().filter(|(text, _)| is_never_date(text));
    let written = Vec::from_iter(dates.clone().map(|(text, _)| text.clone()));
    let remark = remark(&written, dates.map(|(_, rows)| rows).sum());
    (!written.is_empty()).then(|| Finding::repair(slot, Repair::Codes(written), &CODES, remark))
}

/// Detection limits such as `<0.5` in a column of numbers.
pub(crate) fn limits(slot: usize, tally: &Tally) -> Option<Finding> {
    let rows: usize = tally.notable.iter().filter(|(text, _)| is_limit(text)).map(|(_, rows)| rows).sum();
    (rows > 0).then(|| Finding::repair(slot, Repair::Limits, &LIMITS, plural(rows, "row")))
}
