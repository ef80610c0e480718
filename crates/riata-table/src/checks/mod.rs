//! The checks of a table. Each looks at the evidence on one column, and reports a [`Finding`] or nothing.
//!
//! A finding is one of three. Where the evidence is strong it is a repair, which a note describes. Where two readings
//! are both likely and the answer depends on which, it stops the fit. Otherwise it leaves the data alone, and its note
//! asks the user to check. No check changes anything itself, or knows whether the rows are in memory.

pub(crate) mod codes;
pub(crate) mod differences;
pub(crate) mod leaks;
pub(crate) mod outcomes;
mod restatement;
pub(crate) mod slips;
pub(crate) mod subjects;

use indexmap::IndexMap;
use riata::support::list_some;
use riata::{Note, Severity};

use crate::evidence::Place;

/// A table of more predictors than this is a screen, as of genes. Odd values are usual there, and so is a strong marker.
pub(crate) const MANY_PREDICTORS: usize = 100;

/// A change to how a column is read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Repair {
    /// These codes are missing, at prediction too.
    Codes(Vec<String>),
    /// These values are missing in this table.
    Slips(Vec<String>),
    /// A detection limit counts as the limit itself.
    Limits,
    /// A blank stands for this.
    Blank(&'static str),
    /// It is no predictor.
    LeaveOut,
    /// It says whose each row is, and is no predictor.
    Subject,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Repair(Repair),
    /// With the cause, and the option that settles it.
    Stop(String),
    LeaveAlone,
}

/// How a note tells of all the findings of one kind: what comes before the list of their columns, and what after.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Wording {
    pub severity: Severity,
    pub opening: &'static str,
    pub closing: &'static str,
}

/// What a check found in one column.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    pub slot: usize,
    pub action: Action,
    /// `None` if another note tells of it.
    pub wording: Option<&'static Wording>,
    /// What follows the column's name in the note, such as a count of rows. It is saved, so it has no cell's value.
    pub remark: String,
    /// The cells, for standard error.
    pub cells: Vec<(f64, Place)>,
}

impl Finding {
    pub fn repair(slot: usize, repair: Repair, wording: &'static Wording, remark: String) -> Self {
        Self { action: Action::Repair(repair), ..Self::doubt(slot, wording, remark) }
    }

    pub fn doubt(slot: usize, wording: &'static Wording, remark: String) -> Self {
        Self { slot, action: Action::LeaveAlone, wording: Some(wording), remark, cells: Vec::new() }
    }

    pub fn stop(slot: usize, message: String) -> Self {
        Self { slot, action: Action::Stop(message), wording: None, remark: String::new(), cells: Vec::new() }
    }
}

/// The cells that one note names.
const MOST_CELLS: usize = 8;

/// One note for each kind of finding, the gravest first.
pub(crate) fn notes<'a>(
    findings: &[Finding],
    name_of: impl Fn(usize) -> &'a str,
    describe: impl Fn(Place) -> String,
) -> Vec<Note> {
    let mut kinds: IndexMap<&str, (&Wording, Vec<&Finding>)> = IndexMap::new();
    for (wording, finding) in findings.iter().filter_map(|finding| Some((finding.wording?, finding))) {
        kinds.entry(wording.opening).or_insert((wording, Vec::new())).1.push(finding);
    }
    let note = |(wording, findings): (&Wording, Vec<&Finding>)| {
        let columns = Vec::from_iter(findings.iter().map(|own| format!("'{}' ({})", name_of(own.slot), own.remark)));
        let cells = findings.iter().flat_map(|own| own.cells.iter().map(|cell| (name_of(own.slot), cell)));
        let cells =
            cells.take(MOST_CELLS).map(|(name, &(value, place))| format!("{value} in '{name}' at {}", describe(place)));
        let text = format!("{} {}. {}", wording.opening, list_some(&columns, 8), wording.closing);
        Note::new(wording.severity, text).about(&Vec::from_iter(cells))
    };
    let mut notes = Vec::from_iter(kinds.into_values().map(note));
    notes.sort_by_key(|note| std::cmp::Reverse(note.severity));
    notes
}
