//! Tells what a predictor's column holds, from the training rows alone.

use indexmap::{IndexMap, IndexSet};
use riata::Kind;

use crate::batch::Cell;
use crate::evidence::Tally;
use crate::levels;
use crate::reader::Declared;
use crate::spelling::{
    Date, DateOrder, has_unit, is_digits, is_limit, looks_numeric, parse_date, span_of_years, yes_or_no,
};

/// So few different values may be codes, such as 0, 1, 2 and 3+, rather than measurements.
const FEW: usize = 12;

/// So many different words, or codes with letters, among numbers are no slips of the keyboard.
const MANY_WORDS: usize = 8;
const MANY_CODES: usize = 4;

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
    /// Such as ticket numbers, some of which have letters.
    Codes,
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
    // Most names of a wide table end in a digit, and are spared the splitting.
    !name.ends_with(|c: char| c.is_ascii_digit())
        && riata::support::name_words(name).last().is_some_and(|last| last_words.contains(&last.as_str()))
}

fn names_identifier(name: &str) -> bool {
    let is_index = ["__index_level_0__", "unnamed: 0", "patid", "patientid", "subjid", "subjectid"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name));
    is_index || ends_in(name, &IDENTIFYING) || ends_in(name, &COUNTING)
}

impl Tally {
    /// Whether it is meant as numbers. Any other text in it is then a mistake, to be named.
    fn is_numeric(&self) -> bool {
        let (kinds, cells) = self.count(|_| true);
        let (numeric_kinds, numeric_cells) = self.count(
            |cell| !matches!(cell, Cell::Text(text) if !looks_numeric(text) && (kinds <= FEW || !is_limit(text))),
        );
        if kinds <= FEW && self.has_bands(cells) {
            return false;
        }
        2 * numeric_cells > cells || (numeric_kinds > FEW && 2 * numeric_kinds > kinds) || self.has_units(kinds)
    }

    /// Whether it has levels such as `3+`, `other` or the grade `K`, in too many of these cells to be slips.
    pub fn has_bands(&self, cells: usize) -> bool {
        let is_band = |(text, count): (&str, usize)| {
            let is_common = text.contains(|c: char| c.is_ascii_digit()) && count > 1.max(cells / 100);
            is_common || (count > 2 && 10 * count >= cells) || (count > 1 && text.eq_ignore_ascii_case("other"))
        };
        !self.texts().any(|(text, _)| looks_numeric(text)) && self.texts().any(is_band)
    }

    /// Identifiers such as 1001A are not measurements, as their letters vary.
    fn has_units(&self, kinds: usize) -> bool {
        let is_measure = |cell: Cell| !matches!(cell, Cell::Text(text) if !has_unit(text));
        let units: IndexSet<&str> =
            self.texts().map(|(text, _)| text.trim_start_matches(|c: char| !c.is_alphabetic())).take(1000).collect();
        kinds > 2 * FEW && units.len() <= 3 && 10 * self.count(is_measure).0 >= 9 * kinds
    }

    fn has_many_words(&self, kinds: usize) -> bool {
        let words = self.texts().map(|(text, _)| text).filter(|text| !looks_numeric(text) && !is_limit(text));
        // A letter before a number, as in c168, is never a unit or a remark.
        let is_code =
            |text: &&str| text.starts_with(char::is_alphabetic) && text.ends_with(|c: char| c.is_ascii_digit());
        let has = |count: usize, test: &dyn Fn(&&str) -> bool| {
            words.clone().filter(test).nth((count - 1) / self.thinning()).is_some()
        };
        (has(MANY_WORDS, &|_| true) || has(MANY_CODES, &is_code)) && !self.has_units(kinds)
    }

    fn dates(&self, most: usize) -> Vec<Date> {
        self.texts().take(most).filter_map(|(text, _)| parse_date(text, 2000)).collect()
    }

    /// A few months or times are better as levels, and 2011-12 beside 2012-13 is a season.
    fn is_dated(&self) -> bool {
        let dates = self.dates(200);
        let tried = self.values().take(200).count();
        2 * dates.iter().filter(|date| !date.is_partial).count() > tried
            || (tried > FEW && 100 * dates.len() >= 98 * tried)
    }

    /// Whether its numbers run in order, leave few gaps or are all as long, as identifiers do and counts do not.
    fn is_serial(&self) -> bool {
        let numbers = self.values().map(|(cell, _)| if let Cell::Number(number) = cell { number } else { f64::NAN });
        let low = numbers.clone().fold(f64::NAN, f64::min);
        let high = numbers.clone().fold(f64::NAN, f64::max);
        let is_long = low >= 1e4 && high < 10.0 * low;
        low.is_nan()
            || is_long
            || high - low <= (2 * self.thinning() * numbers.clone().count()) as f64
            || numbers.is_sorted()
    }

    fn category(&self, column: Column) -> Verdict {
        let mut counts = IndexMap::new();
        self.cells().for_each(|(cell, count)| *counts.entry(cell.text()).or_default() += count);
        let (levels, remark) = levels::gather(&counts, column.is_categorical, column.declared.has_nulls);
        match &levels[..] {
            [only] => Verdict::LeftOut(if only.name.is_some() { Reason::Constant } else { Reason::Empty }),
            _ => {
                let having = |answer: bool| {
                    levels.iter().position(|level| level.name.as_deref().and_then(yes_or_no) == Some(answer))
                };
                // Yes is set against no, whichever is the commoner.
                let reference = having(true).and(having(false)).unwrap_or(0);
                Verdict::Encoded(Kind::Category { levels, reference }, remark)
            }
        }
    }
}

/// Whether even a column of numbers may be something else.
pub(crate) fn is_special(column: Column) -> bool {
    column.is_categorical || column.declared.is_category || (!column.is_listed && names_identifier(column.name))
}

pub(crate) fn judge(tally: &Tally, column: Column) -> Verdict {
    let Column { name, declared, .. } = column;
    let cells = || tally.cells().map(|(cell, _)| cell);
    if cells().all(|cell| cell == Cell::Missing) {
        return Verdict::LeftOut(Reason::Empty);
    }
    let may_identify = !column.is_listed && names_identifier(name);
    // A tick for yes and a blank for no would be filled in to a constant.
    let is_ticked = cells().len() == 2 && cells().all(|cell| matches!(cell, Cell::Missing | Cell::Number(1.0)));
    let (kinds, cells) = tally.count(|_| true);
    let has_text = tally.texts().next().is_some();
    let is_unique = cells >= 5 && 10 * kinds > 8 * cells;
    let is_whole = |(cell, _): (Cell, usize)| !matches!(cell, Cell::Number(number) if number.fract() != 0.0);
    if column.is_categorical || is_ticked || (declared.is_category && tally.texts().all(|(text, _)| is_digits(text))) {
        return tally.category(column);
    }
    let is_distinct = may_identify && 100 * kinds >= 98 * cells && cells >= 10 && tally.values().all(is_whole);
    if is_distinct && (!ends_in(name, &COUNTING) || tally.is_serial()) {
        return Verdict::LeftOut(Reason::Identifier);
    }
    if has_text && kinds <= FEW && levels::are_answers(&tally.values().filter_map(|(cell, _)| cell.text()).collect()) {
        return if tally.blanks == 0 { Verdict::Encoded(Kind::YesNo, None) } else { tally.category(column) };
    }
    if kinds == 0 {
        return tally.category(column);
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
        match (tally.has_many_words(kinds), 5 * kinds > cells) {
            (false, _) => Verdict::Number,
            (true, true) => Verdict::LeftOut(Reason::Codes),
            (true, false) => tally.category(column),
        }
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
        tally.category(column)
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
