//! How the column of a target or of events is read: which rows have a value, and whether it is a number or a class.

use indexmap::IndexSet;
use riata::{Classes, Family, Label, Result, Target};
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Cell};
use crate::evidence::{Tails, Tally, is_blank};
use crate::levels::mixes_initials;
use crate::na::Codes;
use crate::reader::Declared;
use crate::row_values::Slot;
use crate::spelling::{is_limit, is_missing, is_missing_level, yes_or_no};

/// The most different texts that are kept of one column. There may be far fewer classes.
const MOST_TEXTS: usize = 2000;

/// What a column holds, in all its rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub numbers: Tails,
    /// Its texts and its missing cells.
    pub others: Tally,
}

impl Contents {
    pub fn of(batch: &Batch, slot: usize, rows: std::ops::Range<usize>, piece: usize) -> Self {
        let mut numbers = Tails::default();
        rows.clone().for_each(|row| numbers.add(batch.raw(row, slot), (piece, batch.positions[row])));
        Self { numbers, others: Tally::of(batch, slot, rows.filter(|&row| batch.raw(row, slot).is_nan()), MOST_TEXTS) }
    }

    pub fn merge(&mut self, later: Self) {
        self.numbers.merge(later.numbers);
        self.others.merge(later.others);
    }

    /// Its different cells. Of many numbers, it has the highest and the lowest.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> + Clone {
        let numbers = self.numbers.kept().iter().map(|extreme| Cell::Number(extreme.value));
        self.others.cells().map(|(cell, _)| cell).chain(numbers)
    }
}

/// Which words mean that a row has no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Gaps {
    /// Also `None`, `unknown` and the like.
    #[default]
    AmongNumbers,
    AmongClasses {
        /// A dash is a class beside a plus sign.
        is_signed: bool,
        /// `NA` is a class in a table that has nulls of its own.
        has_nulls: bool,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub slot: usize,
    gaps: Gaps,
    pub is_labelled: bool,
    /// The one spelling each of no and yes, if the column is those.
    answers: Option<Classes>,
    /// Codes for a missing value that were found in it.
    pub codes: Codes,
    /// What a blank stands for, if it is not missing.
    pub blank: Option<String>,
    pub reads_limits: bool,
}

impl Outcome {
    /// For a column of which nothing is known yet.
    pub fn at(slot: usize) -> Self {
        Self { slot, ..Self::default() }
    }

    /// Tells how the column is spelt. Yes and no are spelt as in `classes`, or else as they first are.
    pub fn learn(&mut self, contents: &Contents, declared: Declared, classes: Option<&Classes>) {
        let (_, limits) = contents.others.count(|cell| matches!(cell, Cell::Text(text) if is_limit(text)));
        let words = contents.others.rows - contents.others.blanks - limits;
        let distinct = contents.cells().filter(|&cell| cell != Cell::Missing && !self.codes.contains(cell)).count();
        let has_limits = limits > 0 && contents.numbers.values().is_none_or(|values| values.len() > 12);
        let has_bands = distinct <= 12 && contents.others.has_bands(contents.numbers.rows() + words + limits);
        let is_measured = has_limits || (distinct > 2 && contents.numbers.rows() > words + limits && !has_bands);
        let are_words = contents.others.texts().any(|(text, _)| yes_or_no(text).is_none());
        let is_signed = contents.cells().any(|cell| cell == Cell::Text("+"));
        let among_classes = Gaps::AmongClasses { is_signed, has_nulls: declared.has_nulls && are_words };
        self.gaps = if is_measured { Gaps::AmongNumbers } else { among_classes };

        let cells = Vec::from_iter(contents.cells().filter_map(|cell| self.value(cell)));
        let has_text = cells.iter().any(|cell| matches!(cell, Cell::Text(_)));
        let answer = |label: &Label| yes_or_no(&label.to_string());
        let labels = Vec::from_iter(cells.iter().map(|&cell| label(cell, declared)));
        let is_answered = labels.iter().all(|label| answer(label).is_some());
        let is_spelt = (has_text && is_answered) || ((has_text || declared.is_text) && !is_measured);
        let known = classes.into_iter().flat_map(|classes| [&classes.negative, &classes.positive]);
        let spelling = |wanted: bool| known.clone().chain(&labels).find(|label| answer(label) == Some(wanted)).cloned();
        let answers = spelling(false).zip(spelling(true)).map(|(negative, positive)| Classes { negative, positive });
        let mixes_initials = mixes_initials(&labels.iter().map(Label::to_string).collect::<IndexSet<_>>());
        self.answers = answers.filter(|_| is_spelt && is_answered && !mixes_initials);
        self.is_labelled = is_spelt || declared.is_category;
    }

    /// The cell as it is read, unless its row has no value.
    pub fn value<'a>(&'a self, cell: Cell<'a>) -> Option<Cell<'a>> {
        let is_gap = match (self.gaps, cell) {
            (Gaps::AmongClasses { is_signed, has_nulls }, Cell::Text(text)) => {
                is_missing_level(text) && !(is_signed && text == "-") && !(has_nulls && is_missing(text))
            }
            _ => is_blank(cell),
        };
        match self.blank.as_deref().filter(|_| cell == Cell::Missing) {
            Some("0") => Some(Cell::Number(0.0)),
            Some(word) => Some(Cell::Text(word)),
            None => Some(cell).filter(|_| !is_gap && !self.codes.contains(cell)),
        }
    }

    /// Whether its values are classes, as this family or the usual one takes them.
    pub fn has_classes(&self, contents: &Contents, family: Option<Family>) -> bool {
        let has_two = contents.cells().filter_map(|cell| self.value(cell)).count() <= 2;
        family.map_or(self.is_labelled || has_two, Family::has_classes)
    }

    /// A number for the cell's value, which is the same for each spelling of yes and of no.
    pub fn key(&self, cell: Cell) -> f64 {
        match self.value(cell) {
            Some(Cell::Text(text)) if self.answers.is_some() => f64::from(yes_or_no(text) == Some(true)),
            Some(Cell::Text(text)) if is_limit(text) && !self.is_labelled => f64::NAN,
            value => value.map_or(f64::NAN, Cell::key),
        }
    }

    /// Its values, once the rows without one have gone. A number that does not suit `family` is an error.
    pub fn read(&self, slot: Slot, family: Option<Family>) -> Result<Target> {
        let declared = slot.source.declared(slot.index);
        let values = slot.cells().map(|cell| self.value(cell).unwrap_or(cell));
        if !self.is_labelled || !family.is_none_or(Family::has_classes) {
            return slot.numbers(values, self.reads_limits, |number| family?.objection_to(number)).map(Target::Numbers);
        }
        let spelt = |cell: Cell| match &self.answers {
            Some(answers) => answers.above(0.5, self.key(cell)).clone(),
            None => label(cell, declared),
        };
        Ok(Target::Labels(values.map(spelt).collect()))
    }
}

fn label(cell: Cell, declared: Declared) -> Label {
    match cell {
        Cell::Number(number) if !declared.is_text => Label::Number(number),
        _ if declared.is_flag => Label::Flag(cell == Cell::Text("true")),
        _ => Label::Text(cell.text().unwrap_or_default()),
    }
}
