//! Turns a slot's cells into numbers, in place, and lays the slots out as a design.

use std::collections::hash_map::Entry;
use std::ops::Range;

use foldhash::HashMap;
use riata::{Design, Kind, Result};

use crate::batch::{Batch, Cell};
use crate::evidence::is_blank;
use crate::flags::Flag;
use crate::levels::Finder;
use crate::reader::Source;
use crate::spelling::{looks_numeric, number_problem, parse_date, parse_limit, quoted, yes_or_no};

/// How one variable's cells become numbers.
pub(crate) enum Encoder {
    Number {
        /// Whether `<0.5` counts as 0.5.
        reads_limits: bool,
    },
    YesNo,
    Date {
        day_first: Option<bool>,
        middle_year: i32,
    },
    /// To the level's position.
    Category(Finder),
    Gap,
}

/// A cell as a number, which is NaN if it is missing, and anything odd about it.
type Encoded = (f64, Option<Flag>);

impl Encoder {
    pub fn new(kind: Option<&Kind>, reads_limits: bool) -> Self {
        match kind {
            None => Self::Number { reads_limits },
            Some(Kind::YesNo) => Self::YesNo,
            Some(&Kind::Date { day_first, middle_year }) => Self::Date { day_first, middle_year },
            Some(Kind::Category { levels, .. }) => Self::Category(Finder::new(levels)),
            Some(Kind::Gap { .. }) => Self::Gap,
        }
    }

    /// The error says what is wrong with the cell.
    pub fn encode(&self, cell: Cell, source: &Source, slot: usize) -> std::result::Result<Encoded, String> {
        let text = || cell.text().unwrap_or_default();
        let number = match (self, cell) {
            (Self::Category(finder), _) => match finder.find(cell.text()) {
                Ok(level) => level.map_or(f64::NAN, |level| level as f64),
                Err(text) => return Ok((f64::NAN, Some(Flag::Unseen(text)))),
            },
            (Self::Gap, _) => f64::from(is_blank(cell)),
            _ if is_blank(cell) => f64::NAN,
            (Self::Number { .. }, Cell::Number(number)) => number,
            (Self::Number { .. }, _) if source.declared(slot).is_flag => f64::from(text() == "true"),
            (&Self::Number { reads_limits }, _) => {
                let text = text();
                if let Some(limit) = parse_limit(&text, source.decimal(slot)).filter(|_| reads_limits) {
                    return Ok((limit, Some(Flag::Limit)));
                }
                let hint = ". If the column is not numbers, list it under categorical, id or drop";
                return Err(number_problem(&text) + if looks_numeric(&text) { "" } else { hint });
            }
            (Self::YesNo, _) => yes_or_no(&text())
                .ok_or_else(|| format!("{} is neither yes nor no, as this column's values are", quoted(&text())))?
                .into(),
            (&Self::Date { day_first, middle_year }, _) => days(&text(), day_first, middle_year)?,
        };
        Ok((number, None))
    }

    /// Returns each row that has an unseen level, whose cell becomes missing, or a detection limit.
    pub fn apply(&self, source: &Source, batch: &mut Batch, slot: usize) -> Result<Vec<(usize, Flag)>> {
        let mut flagged = Vec::new();
        let width = batch.width();
        let is_number = matches!(self, Self::Number { .. });
        if is_number && !batch.has_text[slot] {
            return Ok(flagged);
        }
        let mut known: HashMap<u64, Encoded> = HashMap::default();
        for row in 0..batch.rows() {
            let raw = batch.raw(row, slot);
            if is_number && !raw.is_nan() {
                continue;
            }
            let (number, flag) = match known.entry(raw.to_bits()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    let encoded = self.encode(batch.decode(raw), source, slot);
                    entry.insert(encoded.map_err(|problem| source.fault(batch, row, slot, &problem))?)
                }
            };
            batch.cells[row * width + slot] = *number;
            flagged.extend(flag.clone().map(|flag| (row, flag)));
        }
        Ok(flagged)
    }
}

fn days(text: &str, day_first: Option<bool>, middle_year: i32) -> std::result::Result<f64, String> {
    let shown = quoted(text);
    let date = parse_date(text, middle_year).ok_or_else(|| {
        format!("{shown} is not a date, as this column's other values are. Correct it, or list it under na")
    })?;
    date.days(day_first).ok_or_else(|| match day_first {
        None => format!("{shown} could have the day or the month first, and nothing shows which. Set dates to day-first or month-first"),
        Some(is_first) => {
            let first = if is_first { "day" } else { "month" };
            format!("{shown} is not a date with the {first} first, as this column is read. Correct it, or set dates to the other order")
        }
    })
}

/// Some columns of a design.
#[derive(Debug)]
enum Part {
    Slots(Range<usize>),
    Sparse(Design<'static>),
}

/// The columns of a design, in order: slots as they are, and sparse ones beside them.
#[derive(Debug, Default)]
pub(crate) struct Parts(Vec<Part>);

impl Parts {
    pub fn push_sparse(&mut self, columns: Design<'static>) {
        self.0.push(Part::Sparse(columns));
    }

    /// Adds an encoded slot. A category of more than two levels gets a sparse column for each.
    pub fn push(&mut self, batch: &Batch, slot: usize, kind: Option<&Kind>) -> Result<()> {
        match (kind, self.0.last_mut()) {
            (Some(Kind::Category { levels, .. }), _) if levels.len() > 2 => {
                let cells = (0..batch.rows()).map(|row| (row, batch.raw(row, slot)));
                let entries = cells.filter(|(_, level)| !level.is_nan()).map(|(row, level)| (row, level as usize, 1.0));
                self.push_sparse(Design::from_entries(batch.rows(), levels.len(), entries)?);
            }
            (_, Some(Part::Slots(last))) if last.end == slot => last.end += 1,
            _ => self.0.push(Part::Slots(slot..slot + 1)),
        }
        Ok(())
    }

    pub fn design<'a>(&self, batch: &'a Batch) -> Result<Design<'a>> {
        let slots = |slots: Range<usize>| Design::from_part_of_rows(&batch.cells, batch.rows(), batch.width(), slots);
        let mut designs = self.0.iter().map(|part| match part {
            Part::Slots(range) => slots(range.clone()),
            Part::Sparse(design) => Ok(design.clone()),
        });
        let first = designs.next().unwrap_or_else(|| slots(0..0))?;
        designs.try_fold(first, |design, next| design.beside(next?))
    }
}
