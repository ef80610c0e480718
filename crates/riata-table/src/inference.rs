//! Tells what a predictor's column holds, from the training rows alone.

use indexmap::{IndexMap, IndexSet};
use riata::Kind;

use crate::batch::Cell;
use crate::levels;
use crate::row_values::Slot;
use crate::spelling::{DateOrder, has_unit, is_missing_number, looks_numeric, parse_date};

/// So few different values may be codes, such as 0, 1, 2 and 3+, rather than measurements.
const FEW: usize = 12;

pub(crate) enum Verdict {
    Number,
    /// With a remark on spellings that were merged.
    Encoded(Kind, Option<String>),
    LeftOut(Reason),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Reason {
    Empty,
    Constant,
    Identifier,
    FreeText,
}

/// What the user has said of a column.
#[derive(Clone, Copy)]
pub(crate) struct Wishes {
    pub is_categorical: bool,
    /// Named as a predictor, and so no identifier.
    pub is_listed: bool,
    pub dates: Option<DateOrder>,
}

/// Whether the name's last word is one that identifiers have, as in `patient_id`, `PatientNo` and `Order`.
fn names_identifier(name: &str) -> bool {
    const WORDS: [&str; 19] = [
        "id",
        "pid",
        "uid",
        "iid",
        "mrn",
        "identifier",
        "no",
        "nr",
        "num",
        "number",
        "#",
        "index",
        "order",
        "row",
        "record",
        "subject",
        "patient",
        "participant",
        "rownames",
    ];
    let spaced = name.chars().zip(" ".chars().chain(name.chars())).flat_map(|(own, before)| {
        let starts_word = own.is_uppercase() && before.is_lowercase();
        starts_word.then_some(' ').into_iter().chain([if own.is_alphanumeric() || own == '#' { own } else { ' ' }])
    });
    let words = spaced.collect::<String>().to_lowercase();
    let is_index = name == "__index_level_0__"
        || name == "Unnamed: 0"
        || ["patid", "patientid", "subjid", "subjectid"].contains(&words.as_str());
    is_index || words.split_whitespace().next_back().is_some_and(|last| WORDS.contains(&last))
}

/// Each different cell of some rows, with its count, in order of appearance.
struct Tally<'a>(Vec<(Cell<'a>, usize)>);

impl<'a> Tally<'a> {
    fn new(slot: Slot<'a, '_>, rows: &[usize]) -> Self {
        let mut counts: IndexMap<u64, usize> = IndexMap::new();
        rows.iter().for_each(|&row| *counts.entry(slot.batch.raw(row, slot.index).to_bits()).or_default() += 1);
        Self(counts.into_iter().map(|(bits, count)| (slot.batch.decode(f64::from_bits(bits)), count)).collect())
    }

    /// Without the cells that would be missing in a column of numbers.
    fn values(&self) -> impl Iterator<Item = (Cell<'a>, usize)> + Clone {
        let is_value = |(cell, _): &(Cell, usize)| {
            *cell != Cell::Missing && !matches!(cell, Cell::Text(text) if is_missing_number(text))
        };
        self.0.iter().copied().filter(is_value)
    }

    fn texts(&self) -> impl Iterator<Item = (&'a str, usize)> + Clone {
        self.values().filter_map(|(cell, count)| if let Cell::Text(text) = cell { Some((text, count)) } else { None })
    }

    /// How many different values pass the test, and how many cells have them.
    fn count(&self, test: impl Fn(Cell) -> bool) -> (usize, usize) {
        self.values()
            .filter(|(cell, _)| test(*cell))
            .fold((0, 0), |(kinds, cells), (_, count)| (kinds + 1, cells + count))
    }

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

    fn is_dated(&self) -> bool {
        let sample: Vec<bool> = self
            .values()
            .take(50)
            .map(|(cell, _)| matches!(cell, Cell::Text(text) if parse_date(text).is_some()))
            .collect();
        2 * sample.iter().filter(|&&is_date| is_date).count() > sample.len()
    }

    fn category(&self, is_exact: bool) -> Verdict {
        let mut counts = IndexMap::new();
        self.0.iter().for_each(|(cell, count)| *counts.entry(cell.text()).or_default() += count);
        let (levels, remark) = levels::gather(&counts, is_exact);
        match &levels[..] {
            [only] => Verdict::LeftOut(if only.name.is_some() { Reason::Constant } else { Reason::Empty }),
            _ => Verdict::Encoded(Kind::Category { levels, reference: 0 }, remark),
        }
    }
}

pub(crate) fn infer(slot: Slot, rows: &[usize], wishes: Wishes) -> Verdict {
    let (name, declared) = (slot.source.name_of(slot.index), slot.source.declared(slot.index));
    if rows.iter().all(|&row| slot.batch.cell(row, slot.index) == Cell::Missing) {
        return Verdict::LeftOut(Reason::Empty);
    }
    let may_identify = !wishes.is_listed && rows.len() >= 10 && names_identifier(name);
    if !(slot.batch.has_text[slot.index] || may_identify || wishes.is_categorical || declared.is_category) {
        return Verdict::Number;
    }
    let tally = Tally::new(slot, rows);
    let ((kinds, cells), has_text) = (tally.count(|_| true), tally.texts().next().is_some());
    let is_unique = cells >= 5 && 10 * kinds > 8 * cells;
    let is_whole = |(cell, _): (Cell, usize)| !matches!(cell, Cell::Number(number) if number.fract() != 0.0);
    if wishes.is_categorical || (declared.is_category && !has_text) {
        return tally.category(wishes.is_categorical);
    }
    if may_identify && 100 * kinds >= 98 * cells && cells >= 10 && tally.values().all(is_whole) {
        return Verdict::LeftOut(Reason::Identifier);
    }
    if has_text && kinds <= FEW && levels::are_answers(&tally.values().filter_map(|(cell, _)| cell.text()).collect()) {
        return if cells == rows.len() { Verdict::Encoded(Kind::YesNo, None) } else { tally.category(false) };
    }
    if kinds == 0 {
        return tally.category(false);
    }
    if tally.is_dated() {
        let shown = || tally.texts().find_map(|(text, _)| parse_date(text)?.shown_order());
        let day_first = wishes.dates.map(|order| order == DateOrder::DayFirst).or_else(shown);
        return Verdict::Encoded(Kind::Date { day_first }, None);
    }
    let words: usize = tally.texts().map(|(text, _)| text.split_whitespace().count()).sum();
    if tally.is_numeric() {
        Verdict::Number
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
