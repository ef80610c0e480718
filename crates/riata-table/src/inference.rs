//! Tells what a predictor's column holds, from the training rows alone.

use indexmap::{IndexMap, IndexSet};
use riata::Kind;

use crate::batch::Cell;
use crate::levels;
use crate::reader::Declared;
use crate::row_values::Slot;
use crate::spelling::{Date, DateOrder, has_unit, looks_numeric, parse_date, span_of_years};
use crate::tally::Tally;

/// So few different values may be codes, such as 0, 1, 2 and 3+, rather than measurements.
const FEW: usize = 12;

pub(crate) enum Verdict {
    Number,
    /// With a remark on spellings that were merged, or on the century of its dates.
    Encoded(Kind, Option<String>),
    LeftOut(Reason),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    Empty,
    Constant,
    Identifier,
    FreeText,
    /// Such as a blood pressure of 130/85.
    Pairs,
}

/// What is known of a column besides its cells.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub name: &'a str,
    pub declared: Declared,
    pub is_categorical: bool,
    /// Named as a predictor, and so no identifier.
    pub is_listed: bool,
    pub dates: Option<DateOrder>,
}

/// Last words of the names of identifiers, as in `patient_id`.
const IDENTIFYING: [&str; 12] =
    ["id", "fid", "pid", "uid", "iid", "mrn", "identifier", "record", "subject", "patient", "participant", "rownames"];

/// Those that counts have too, as in `PatientNo` and `Copy number`.
const COUNTING: [&str; 8] = ["no", "nr", "num", "number", "#", "index", "order", "row"];

fn ends_in(name: &str, last_words: &[&str]) -> bool {
    let spaced = name.chars().zip(" ".chars().chain(name.chars())).flat_map(|(own, before)| {
        let starts_word = own.is_uppercase() && before.is_lowercase();
        starts_word.then_some(' ').into_iter().chain([if own.is_alphanumeric() || own == '#' { own } else { ' ' }])
    });
    let words = spaced.collect::<String>().to_lowercase();
    words.split_whitespace().next_back().is_some_and(|last| last_words.contains(&last))
}

fn names_identifier(name: &str) -> bool {
    let is_index = ["__index_level_0__", "unnamed: 0", "patid", "patientid", "subjid", "subjectid"]
        .contains(&name.to_lowercase().as_str());
    is_index || ends_in(name, &IDENTIFYING) || ends_in(name, &COUNTING)
}

impl Tally<'_> {
    /// Whether it is meant as numbers. Any other text in it is then a mistake, to be named.
    fn is_numeric(&self) -> bool {
        let (kinds, cells) = self.count(|_| true);
        let (numeric_kinds, numeric_cells) =
            self.count(|cell| !matches!(cell, Cell::Text(text) if !looks_numeric(text)));
        let is_code = |(text, count): (&str, usize)| {
            text.contains(|c: char| c.is_ascii_digit()) && !looks_numeric(text) && count > 1.max(cells / 100)
        };
        if kinds <= FEW && self.texts().next().is_some() && self.texts().all(is_code) {
            return false;
        }
        // Identifiers such as 1001A are not measurements, as their letters vary.
        let is_measure = |cell: Cell| !matches!(cell, Cell::Text(text) if !has_unit(text));
        let units: IndexSet<&str> =
            self.texts().map(|(text, _)| text.trim_start_matches(|c: char| !c.is_alphabetic())).take(1000).collect();
        let has_units = kinds > 2 * FEW && units.len() <= 3 && 10 * self.count(is_measure).0 >= 9 * kinds;
        2 * numeric_cells > cells || (numeric_kinds > FEW && 2 * numeric_kinds > kinds) || has_units
    }

    fn dates(&self, most: usize) -> Vec<Date> {
        self.texts().take(most).filter_map(|(text, _)| parse_date(text, 2000)).collect()
    }

    /// A few months or times are better as levels, and 2011-12 beside 2012-13 is a season.
    fn is_dated(&self) -> bool {
        let (dates, tried) = (self.dates(200), self.values().take(200).count());
        2 * dates.iter().filter(|date| !date.is_partial).count() > tried
            || (tried > FEW && 100 * dates.len() >= 98 * tried)
    }

    /// Whether its numbers run in order, leave few gaps or are all as long, as identifiers do and counts do not.
    fn is_serial(&self) -> bool {
        let numbers = self.values().map(|(cell, _)| if let Cell::Number(number) = cell { number } else { f64::NAN });
        let (low, high) = (numbers.clone().fold(f64::NAN, f64::min), numbers.clone().fold(f64::NAN, f64::max));
        let is_long = low >= 1e4 && high < 10.0 * low;
        low.is_nan()
            || is_long
            || high - low <= (2 * self.thinning * numbers.clone().count()) as f64
            || numbers.is_sorted()
    }

    fn category(&self, is_exact: bool) -> Verdict {
        let mut counts = IndexMap::new();
        self.cells.iter().for_each(|(cell, count)| *counts.entry(cell.text()).or_default() += count);
        let (levels, remark) = levels::gather(&counts, is_exact);
        match &levels[..] {
            [only] => Verdict::LeftOut(if only.name.is_some() { Reason::Constant } else { Reason::Empty }),
            _ => Verdict::Encoded(Kind::Category { levels, reference: 0 }, remark),
        }
    }
}

/// Whether even a column of numbers may be something else.
pub(crate) fn is_special(column: Column) -> bool {
    column.is_categorical || column.declared.is_category || (!column.is_listed && names_identifier(column.name))
}

/// Whether a column that is not special and begins so can only be numbers, with any text in it an error.
pub(crate) fn is_surely_numeric(tally: &Tally) -> bool {
    tally.texts().next().is_none() && tally.count(|_| true).0 > 2 * FEW
}

/// Spares a column of plain numbers its tally.
pub(crate) fn infer(slot: Slot, rows: &[usize], column: Column) -> Verdict {
    let is_telling = |&row: &usize| !matches!(slot.batch.cell(row, slot.index), Cell::Missing | Cell::Number(1.0));
    if !slot.batch.has_text[slot.index] && !is_special(column) && rows.iter().any(is_telling) {
        return Verdict::Number;
    }
    judge(&Tally::new(slot, rows, usize::MAX), column)
}

pub(crate) fn judge(tally: &Tally, column: Column) -> Verdict {
    let (Column { name, declared, .. }, cells) = (column, || tally.cells.iter().map(|&(cell, _)| cell));
    if cells().all(|cell| cell == Cell::Missing) {
        return Verdict::LeftOut(Reason::Empty);
    }
    let may_identify = !column.is_listed && names_identifier(name);
    // A tick for yes and a blank for no would be filled in to a constant.
    let is_ticked = tally.cells.len() == 2 && cells().all(|cell| matches!(cell, Cell::Missing | Cell::Number(1.0)));
    let ((kinds, cells), has_text) = (tally.count(|_| true), tally.texts().next().is_some());
    let is_unique = cells >= 5 && 10 * kinds > 8 * cells;
    let is_whole = |(cell, _): (Cell, usize)| !matches!(cell, Cell::Number(number) if number.fract() != 0.0);
    if column.is_categorical || is_ticked || (declared.is_category && !has_text) {
        return tally.category(column.is_categorical);
    }
    let is_distinct = may_identify && 100 * kinds >= 98 * cells && cells >= 10 && tally.values().all(is_whole);
    if is_distinct && (!ends_in(name, &COUNTING) || tally.is_serial()) {
        return Verdict::LeftOut(Reason::Identifier);
    }
    if has_text && kinds <= FEW && levels::are_answers(&tally.values().filter_map(|(cell, _)| cell.text()).collect()) {
        return if cells == tally.rows() { Verdict::Encoded(Kind::YesNo, None) } else { tally.category(false) };
    }
    if kinds == 0 {
        return tally.category(false);
    }
    if tally.is_dated() {
        let shown = || tally.texts().find_map(|(text, _)| parse_date(text, 2000)?.shown_order());
        let day_first = column.dates.map(|order| order == DateOrder::DayFirst).or_else(shown);
        let dates = tally.dates(5000);
        let (first, last) = span_of_years(&dates);
        let remark = dates.iter().all(|date| date.is_short).then(|| format!("its years taken as {first} to {last}"));
        return Verdict::Encoded(Kind::Date { day_first, middle_year: (first + last + 1) / 2 }, remark);
    }
    let words: usize = tally.texts().map(|(text, _)| text.split_whitespace().count()).sum();
    if tally.is_numeric() {
        Verdict::Number
    } else if kinds > 2 * FEW
        && tally
            .texts()
            .all(|(text, _)| text.split_once('/').is_some_and(|(a, b)| looks_numeric(a) && looks_numeric(b)))
    {
        Verdict::LeftOut(Reason::Pairs)
    } else if kinds > FEW && words >= 4 * kinds && 3 * kinds > cells {
        Verdict::LeftOut(Reason::FreeText)
    } else if is_unique {
        Verdict::LeftOut(Reason::Identifier)
    } else {
        tally.category(false)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_identifier_is_named_by_a_whole_last_word() {
        assert!(
            ["patient_id", "PatientNo", "PID", "Record #", "Unnamed: 0"]
                .map(super::names_identifier)
                .iter()
                .all(|&is| is)
        );
        assert!(
            !["lipid", "ACID", "number of visits", "id_score", ""].map(super::names_identifier).iter().any(|&is| is)
        );
    }
}
