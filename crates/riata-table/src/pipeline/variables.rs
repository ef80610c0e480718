//! Makes variables of the predictors' slots, and says what was made of them.

use std::borrow::Cow;

use indexmap::IndexMap;
use riata::support::{find_column, list_some};
use riata::{Error, Kind, Level, List, Note, Origin, PerColumn, Result};

use super::{Evidence, Recipe, Setup};
use crate::batch::Cell;
use crate::evidence::Tally;
use crate::inference::{Reason, Verdict, judge};
use crate::levels::{Finder, likely_slips};
use crate::limits::LEVELS;
use crate::na::Codes;
use crate::reader::Source;
use crate::roles::Missing;
use crate::spelling::parse_number;

/// A predictor's slot, and how it is encoded unless it is a plain number.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Variable {
    pub slot: usize,
    pub kind: Option<Kind>,
    /// Whether another column says where it is missing.
    pub is_indicated: bool,
    /// The values that the checks made missing. A model keeps the codes, and not the slips.
    pub codes: Codes,
    pub slips: Codes,
    pub reads_limits: bool,
}

impl Variable {
    pub fn is_category(&self) -> bool {
        matches!(self.kind, Some(Kind::Category { .. }))
    }

    /// Whether its numbers are used as they are.
    pub fn is_plain(&self) -> bool {
        self.kind.is_none() && self.codes.written().is_empty() && self.slips.written().is_empty()
    }

    /// The one at a slot, among variables that are in the order of their slots.
    pub fn at(variables: &[Self], slot: usize) -> Option<&Self> {
        variables.binary_search_by_key(&slot, |variable| variable.slot).ok().map(|place| &variables[place])
    }

    /// None, unless it is a category.
    pub fn levels(&self) -> &[Level] {
        if let Some(Kind::Category { levels, .. }) = &self.kind { levels } else { &[] }
    }

    pub fn is_made_missing(&self, cell: Cell) -> bool {
        self.codes.contains(cell) || self.slips.contains(cell)
    }
}

/// A note that lists columns, each with some of its cells, which are not saved.
fn cells_note(opening: &str, columns: &[(&str, String)], closing: &str) -> Option<Note> {
    let note = Note::listing(opening, &Vec::from_iter(columns.iter().map(|&(name, _)| name)), closing)?;
    Some(note.about(&Vec::from_iter(columns.iter().map(|(name, cells)| format!("{name} ({cells})")))))
}

/// How the table wrote its numbers, and which columns the user chose.
pub(super) fn origin(setup: &Setup, source: &Source, recipe: &Recipe, survey: &Evidence) -> Origin {
    let slots = survey.percents.keys().filter(|&&slot| slot < recipe.predictors);
    let mut percents = Vec::from_iter(slots.map(|&slot| source.name_of(slot).to_owned()));
    percents.sort();
    let listing = |opening: &str, names: &Option<List<String>>| Note::listing(opening, &names.as_ref()?.0, "");
    let notes = [
        listing("Left out, as asked", &setup.roles.drop),
        listing("All columns were left out, as asked, but for", &setup.roles.columns),
    ];
    Origin { command: None, marks: source.reader.marks(), percents, notes: notes.into_iter().flatten().collect() }
}

/// A column's tally, unless it is plainly numbers. That of an empty or a ticked column follows from its range.
fn tally(survey: &Evidence, slot: usize) -> Option<Cow<'_, Tally>> {
    let Evidence { spread, training_rows, .. } = survey;
    let ones = spread.weights[slot] as usize;
    let is_plain = ones > 0 && [spread.lows[slot], spread.highs[slot]] != [1.0; 2];
    let of_ones =
        || Cow::Owned(Tally::new([(Cell::Missing, training_rows - ones), (Cell::Number(1.0), ones)], usize::MAX));
    survey.tallies.get(&slot).map(Cow::Borrowed).or_else(|| (!is_plain).then(of_ones))
}

/// The variables among the first `count` slots, and notes on the columns that were left out or changed.
pub(super) fn infer(
    setup: &Setup,
    source: &Source,
    count: usize,
    survey: &Evidence,
) -> Result<(Vec<Variable>, Vec<Note>)> {
    let mut variables = Vec::with_capacity(count);
    let mut left_out = IndexMap::<Reason, Vec<&str>>::new();
    let mut merged = Vec::new();
    let mut dated = Vec::new();
    for slot in 0..count {
        let name = source.name_of(slot);
        let tally = tally(survey, slot);
        let verdict =
            tally.as_ref().map(|tally| judge(tally, setup.column(source.reader, source.request.columns[slot])));
        match verdict.unwrap_or(Verdict::Number) {
            Verdict::Number => variables.push(Variable { slot, ..Variable::default() }),
            Verdict::Encoded(Kind::Category { .. }, _) if tally.is_some_and(|tally| tally.thinning() > 1) => {
                return Err(Error::Data(format!(
                    "'{name}' has over {} levels, the limit for rows that are not in one place; leave it out with drop",
                    super::stream::MOST_VALUES
                )));
            }
            Verdict::Encoded(kind, remark) => {
                match (&kind, remark) {
                    (Kind::Date { .. }, Some(remark)) => dated.push(format!("{name} ({remark})")),
                    (Kind::Date { .. }, None) => dated.push(name.to_owned()),
                    (_, remark) => merged.extend(remark.map(|spellings| (name, spellings))),
                }
                variables.push(Variable { slot, kind: Some(kind), ..Variable::default() });
            }
            Verdict::LeftOut(reason) => left_out.entry(reason).or_default().push(name),
        }
    }
    let why_left_out = |(reason, names): (Reason, Vec<&str>)| {
        let (opening, closing) = match reason {
            Reason::Empty => ("Empty, and so left out", ""),
            Reason::Constant => ("Only one level, and so left out", ""),
            Reason::Identifier => (
                "Left out as identifiers, with nearly a value for each row",
                " Listing one under categorical, or a number under columns, keeps it.",
            ),
            Reason::FreeText => ("Left out as free text", ""),
            Reason::Pairs => ("Left out, as each cell holds two numbers", " Give each of the two a column."),
            Reason::Codes => (
                "Left out as codes, with many different words among their numbers",
                " Listing one under categorical keeps it. If it is a measurement, list its words under na.",
            ),
        };
        Note::listing(opening, &names, closing)
    };
    let changed = [
        cells_note(
            "Spellings that differ only in case or form are one level",
            &merged,
            " Listing a column under categorical keeps them apart.",
        ),
        Note::listing("Dates are counted in days", &dated, ""),
    ];
    Ok((variables, left_out.into_iter().map(why_left_out).chain(changed).flatten().collect()))
}

/// Gives an indicator to each number that needs one. A category has a level for its gaps already.
///
/// By default those are the numbers with codes, as a code such as "never" often says more than any value.
pub(super) fn indicate_gaps(source: &Source, recipe: &mut Recipe, survey: &Evidence) -> Option<Note> {
    let mut coded = Vec::new();
    for variable in recipe.variables.iter_mut().filter(|variable| !variable.is_category()) {
        let slot = variable.slot;
        let blanks = survey
            .tallies
            .get(&slot)
            .map_or(survey.training_rows - survey.spread.weights[slot] as usize, |tally| tally.blanks);
        let has_found_codes = !variable.codes.written().is_empty();
        // PLINK's -9 says nothing, and a covariate's indicator would be unpenalised.
        let has_codes = !recipe.is_plink && (has_found_codes || (survey.coded.contains(&slot) && blanks > 0));
        variable.is_indicated = match recipe.missing {
            None => has_codes,
            Some(missing) => missing == Missing::Indicate && (blanks > 0 || has_found_codes),
        };
        coded.extend((variable.is_indicated && recipe.missing.is_none()).then(|| source.name_of(slot)));
    }
    let closing = " Setting missing to fill offers none.";
    Note::listing(
        "A missing code may itself predict, so a variable that says where it is missing is offered for",
        &coded,
        closing,
    )
}

/// Sets the categories' references, and returns the notes on their levels.
pub(super) fn settle_levels(setup: &Setup, source: &Source, variables: &mut [Variable]) -> Result<Vec<Note>> {
    choose_references(setup, source, variables)?;
    let mut gap_levels = Vec::new();
    let mut slips = Vec::new();
    for Variable { slot, kind, .. } in variables {
        let (name, Some(Kind::Category { levels, .. })) = (source.name_of(*slot), kind) else { continue };
        if levels.len() > LEVELS {
            return Err(Error::Data(format!(
                "'{name}' has {} levels, and the limit is {LEVELS}; leave it out with drop",
                levels.len()
            )));
        }
        slips.extend(Some((name, list_some(&likely_slips(levels), 3))).filter(|(_, found)| !found.is_empty()));
        gap_levels
            .extend(levels.iter().filter(|level| level.name.is_none()).map(|level| format!("{name} ({})", level.rows)));
    }
    let notes = [
        cells_note("Rare levels that may be slips are kept as levels of their own", &slips, ""),
        Note::listing("Missing cells of a category form a level of their own", &gap_levels, ""),
    ];
    Ok(notes.into_iter().flatten().collect())
}

fn choose_references(setup: &Setup, source: &Source, variables: &mut [Variable]) -> Result<()> {
    let Some(wanted) = &setup.roles.reference else { return Ok(()) };
    let refuse = |problem: String| Error::Options(format!("reference: {problem}"));
    let names: Vec<String> = variables.iter().map(|variable| source.name_of(variable.slot).to_owned()).collect();
    let choose = |variable: &mut Variable, label: &riata::Label| {
        let Some(Kind::Category { levels, reference }) = &mut variable.kind else { return false };
        let text = label.to_string();
        let text = parse_number(&text, None).map_or(text, |number| number.to_string());
        Finder::new(levels).find(Some(text)).ok().flatten().map(|level| *reference = level).is_some()
    };
    match wanted {
        PerColumn::Named(labels) => labels.iter().try_for_each(|(name, label)| {
            let variable = &mut variables[find_column(&names, name).map_err(refuse)?];
            choose(variable, label).then_some(()).ok_or_else(|| match &variable.kind {
                Some(Kind::Category { levels, .. }) => {
                    let known: Vec<&str> = levels.iter().map(riata::Level::label).collect();
                    refuse(format!("'{name}' has no level '{label}'. Its levels are {}", list_some(&known, 12)))
                }
                _ => refuse(format!("'{name}' is read as a number. List it under categorical")),
            })
        }),
        PerColumn::All(label) => {
            match variables.iter_mut().map(|variable| choose(variable, label)).filter(|&is_found| is_found).count() {
                0 => Err(refuse(format!("no category has the level '{label}'"))),
                _ => Ok(()),
            }
        }
        PerColumn::Each(_) => Err(refuse("give each level with its column, as COLUMN=LEVEL".to_owned())),
    }
}
