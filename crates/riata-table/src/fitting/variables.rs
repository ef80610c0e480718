//! Makes variables of the predictors' slots, and says what was made of them.

use indexmap::IndexMap;
use riata::{Error, Kind, Origin, PerColumn, Result, find_column, list_some};

use crate::inference::{Column, Reason, Verdict};
use crate::levels::{Finder, likely_slips};
use crate::limits::LEVELS;
use crate::reader::Source;
use crate::roles::Roles;
use crate::spelling::{DateOrder, parse_number};

/// A predictor's slot, and how it is encoded unless it is a plain number.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Variable {
    pub slot: usize,
    pub kind: Option<Kind>,
    /// Whether another column says where it is missing.
    pub is_indicated: bool,
}

impl Variable {
    pub fn is_category(&self) -> bool {
        matches!(self.kind, Some(Kind::Category { .. }))
    }

    /// A category has a level for that already.
    pub fn indicate_if(&mut self, has_gaps: bool) {
        self.is_indicated = has_gaps && !self.is_category();
    }
}

/// The predictors are the first `count` slots.
pub(crate) struct Inspector<'a, 'b> {
    pub source: &'a Source<'b>,
    pub roles: &'a Roles,
    pub categorical: &'a [usize],
    pub count: usize,
    pub dates: Option<DateOrder>,
}

/// Adds a sentence that lists some items, if there are any.
pub(super) fn note_list(notes: &mut Vec<String>, opening: &str, items: &[impl AsRef<str>], closing: &str) {
    notes.extend((!items.is_empty()).then(|| format!("{opening}: {}.{closing}", list_some(items, 8))));
}

impl Inspector<'_, '_> {
    pub fn column(&self, slot: usize) -> Column<'_> {
        Column {
            name: self.source.name_of(slot),
            declared: self.source.declared(slot),
            is_categorical: self.categorical.contains(&self.source.request.columns[slot]),
            is_listed: self.roles.columns.is_some(),
            dates: self.dates,
        }
    }

    /// `percents` are the slots that had per cent signs.
    pub fn origin(&self, percents: impl IntoIterator<Item = usize>) -> Origin {
        let mut percents: Vec<String> = percents
            .into_iter()
            .filter(|&slot| slot < self.count)
            .map(|slot| self.source.name_of(slot).to_owned())
            .collect();
        percents.sort();
        Origin { command: None, marks: self.source.reader.marks(), percents }
    }

    /// The variables by these verdicts, and notes on the columns that were left out or changed.
    pub fn inspect(&self, verdict: impl Fn(usize, Column) -> Verdict) -> (Vec<Variable>, Vec<String>) {
        let (mut variables, mut notes) = (Vec::new(), Vec::new());
        let (mut left_out, mut merged, mut dated) = (IndexMap::<Reason, Vec<&str>>::new(), Vec::new(), Vec::new());
        for slot in 0..self.count {
            let name = self.source.name_of(slot);
            match verdict(slot, self.column(slot)) {
                Verdict::Number => variables.push(Variable { slot, kind: None, is_indicated: false }),
                Verdict::Encoded(kind, remark) => {
                    let remarked = remark.map(|remark| format!("{name} ({remark})"));
                    match kind {
                        Kind::Date { .. } => dated.push(remarked.unwrap_or_else(|| name.to_owned())),
                        _ => merged.extend(remarked),
                    }
                    variables.push(Variable { slot, kind: Some(kind), is_indicated: false });
                }
                Verdict::LeftOut(reason) => left_out.entry(reason).or_default().push(name),
            }
        }
        for (reason, names) in left_out {
            let (opening, closing) = match reason {
                Reason::Empty => ("Empty, and so left out", ""),
                Reason::Constant => ("Only one level, and so left out", ""),
                Reason::Identifier => (
                    "Left out as identifiers, with nearly a value for each row",
                    " Listing one under categorical, or a number under columns, keeps it.",
                ),
                Reason::FreeText => ("Left out as free text", ""),
                Reason::Pairs => ("Left out, as each cell holds two numbers", " Give each of the two a column."),
            };
            note_list(&mut notes, opening, &names, closing);
        }
        note_list(
            &mut notes,
            "Spellings that differ only in case or form are one level",
            &merged,
            " Listing a column under categorical keeps them apart.",
        );
        note_list(&mut notes, "Dates are counted in days", &dated, "");
        (variables, notes)
    }

    /// Sets the categories' references, and returns the notes on their levels.
    pub fn settle(&self, variables: &mut [Variable]) -> Result<Vec<String>> {
        self.choose_references(variables)?;
        let (mut notes, mut gap_levels, mut slips) = (Vec::new(), Vec::new(), Vec::new());
        for Variable { slot, kind, .. } in variables {
            let (name, Some(Kind::Category { levels, .. })) = (self.source.name_of(*slot), kind) else { continue };
            if levels.len() > LEVELS {
                return Err(Error::Data(format!(
                    "'{name}' has {} levels, and the limit is {LEVELS}; leave it out with drop",
                    levels.len()
                )));
            }
            slips.extend(likely_slips(levels).iter().map(|slip| format!("{name} ({slip})")));
            gap_levels.extend(
                levels.iter().filter(|level| level.name.is_none()).map(|level| format!("{name} ({})", level.rows)),
            );
        }
        note_list(&mut notes, "These may be slips, and are kept as levels of their own", &slips, "");
        note_list(&mut notes, "Missing cells of a category form a level of their own", &gap_levels, "");
        Ok(notes)
    }

    fn choose_references(&self, variables: &mut [Variable]) -> Result<()> {
        let Some(wanted) = &self.roles.reference else { return Ok(()) };
        let refuse = |problem: String| Error::Options(format!("reference: {problem}"));
        let names: Vec<String> =
            variables.iter().map(|variable| self.source.name_of(variable.slot).to_owned()).collect();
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
                match variables.iter_mut().map(|variable| choose(variable, label)).filter(|&is_found| is_found).count()
                {
                    0 => Err(refuse(format!("no category has the level '{label}'"))),
                    _ => Ok(()),
                }
            }
            PerColumn::Each(_) => Err(refuse("give each level with its column, as COLUMN=LEVEL".to_owned())),
        }
    }
}
