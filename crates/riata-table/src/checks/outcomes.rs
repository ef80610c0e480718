//! The target and the event: blanks that mean no, codes, and entry times beside a survival time.

use riata::support::{Meaning, name_words, plural};
use riata::{Label, Severity};

use super::{Finding, Repair, Wording, codes};
use crate::batch::Cell;
use crate::outcome::Contents;
use crate::spelling::yes_or_no;

static BLANKS: Wording = Wording {
    severity: Severity::Info,
    opening: "Blanks beside a single mark for yes are taken to mean no:",
    closing: "Listing the column under as_is leaves those rows out instead.",
};

static PLINK_ZERO: Wording = Wording {
    severity: Severity::Info,
    opening: "To PLINK, a 0 beside 1 and 2 is missing:",
    closing: "If it is a count, set family.",
};

/// Blanks beside one mark for yes, as when only the deaths are ticked.
pub(crate) fn blanks(slot: usize, contents: &Contents) -> Option<Finding> {
    let (_, rows) = contents.others.cells().find(|&(cell, _)| cell == Cell::Missing)?;
    let marks = Vec::from_iter(contents.cells().filter_map(Cell::text));
    let is_yes = |mark: &String| yes_or_no(mark) == Some(true);
    let is_word = |mark: &str| mark.eq_ignore_ascii_case("x") || Label::from(mark).meaning() == Some(Meaning::Present);
    let blank = match &marks[..] {
        [only] if only == "1" => "0",
        [only] if only == "true" => "false",
        [only] if is_word(only) => "no",
        [_, ..] if marks.iter().all(is_yes) => "no",
        _ => return None,
    };
    Some(Finding::repair(slot, Repair::Blank(blank), &BLANKS, plural(rows, "row")))
}

/// In PLINK's tables, 1 is a control, 2 is a case, and 0 is missing.
pub(crate) fn plink_zero(slot: usize, contents: &Contents) -> Option<Finding> {
    let values = contents.numbers.values()?;
    let rows = |value: f64| values.iter().find(|own| own.value == value).map(|own| own.rows);
    let is_status = rows(2.0).is_some() && values.iter().all(|own| [0.0, 1.0, 2.0].contains(&own.value));
    let zeros = rows(0.0).filter(|_| is_status)?;
    Some(Finding::repair(slot, Repair::Codes(vec!["0".to_owned()]), &PLINK_ZERO, plural(zeros, "row")))
}

/// Detection limits in a target of numbers.
pub(crate) fn limits(slot: usize, contents: &Contents) -> Option<Finding> {
    codes::limits(slot, &contents.others).map(|finding| Finding { wording: Some(&codes::LIMITS_IN_TARGET), ..finding })
}

/// Whether the name is one that columns of entry times have.
pub(crate) fn names_entry(name: &str) -> bool {
    let words = name_words(name);
    let is_entry = |word: &String| {
        ["start", "tstart", "starttime", "entry", "enter", "ageentry", "entrytime", "begin", "tbegin"]
            .contains(&word.as_str())
    };
    words.iter().any(is_entry) || ["t0", "time0", "time1"].contains(&words.concat().as_str())
}

/// A predictor with such a name, which comes before the time in every row and is on the same scale.
pub(crate) fn entry(slot: usize, [name, time]: [&str; 2], rows: &[(f64, f64)]) -> Option<Finding> {
    let rows = Vec::from_iter(rows.iter().copied().filter(|(start, stop)| !(start + stop).is_nan()));
    let latest_start = rows.iter().map(|&(start, _)| start).fold(f64::MIN, f64::max);
    let earliest_stop = rows.iter().map(|&(_, stop)| stop).fold(f64::MAX, f64::min);
    let is_flag = rows.iter().all(|&(start, _)| start == 0.0 || start == 1.0)
        && earliest_stop >= 1.0
        && rows.iter().any(|&(start, stop)| start == stop);
    let is_before = rows.iter().all(|(start, stop)| start <= stop) && !is_flag;
    let has_zero = rows.iter().any(|&(start, _)| start == 0.0);
    (is_before && latest_start > 0.0 && (latest_start >= earliest_stop || (has_zero && latest_start > 1.0))).then(|| {
        Finding::stop(
            slot,
            format!(
                "'{name}' looks like the start of each row's follow-up, which ends at '{time}'. A Cox model with late entry or start and stop times is not supported, and as a predictor a start gives the time away. If every row was at risk from time 0, leave it out with drop. If it is an ordinary predictor, list it under as_is"
            ),
        )
    })
}
