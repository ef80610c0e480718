//! Makes variables of the predictors' slots, and says what was made of them.

use indexmap::IndexMap;
use riata::{Design, Encoding, Error, Kind, PerColumn, Result, find_column, list_some};

use super::{Training, gaps};
use crate::batch::Batch;
use crate::encoder::Encoder;
use crate::inference::{Reason, Verdict, Wishes, infer};
use crate::levels::{Finder, likely_slips};
use crate::plural;
use crate::reader::Source;
use crate::roles::{Missing, Roles};
use crate::row_values::Slot;
use crate::spelling::{DateOrder, parse_number};

/// A predictor's slot, and how it is encoded unless it is a plain number.
pub(super) struct Variable {
    pub slot: usize,
    pub kind: Option<Kind>,
}

/// The predictors are the first `count` slots.
pub(super) struct Inspector<'a, 'b> {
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
    pub fn is_categorical(&self, slot: usize) -> bool {
        self.categorical.contains(&self.source.request.columns[slot])
    }

    /// The variables, as these rows show them, and notes on the columns that were left out or changed.
    pub fn inspect(&self, batch: &Batch, rows: &[usize]) -> (Vec<Variable>, Vec<String>) {
        let (mut variables, mut notes) = (Vec::new(), Vec::new());
        let (mut left_out, mut merged, mut dated) = (IndexMap::<Reason, Vec<&str>>::new(), Vec::new(), Vec::new());
        for slot in 0..self.count {
            let (name, is_categorical) = (self.source.name_of(slot), self.is_categorical(slot));
            let wishes = Wishes { is_categorical, is_listed: self.roles.columns.is_some(), dates: self.dates };
            match infer(Slot { source: self.source, batch, index: slot }, rows, wishes) {
                Verdict::Number => variables.push(Variable { slot, kind: None }),
                Verdict::Encoded(kind, remark) => {
                    let remarked = remark.map(|remark| format!("{name} ({remark})"));
                    match kind {
                        Kind::Date { .. } => dated.push(remarked.unwrap_or_else(|| name.to_owned())),
                        _ => merged.extend(remarked),
                    }
                    variables.push(Variable { slot, kind: Some(kind) });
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

    /// Encodes the predictors, fills their gaps, and lays them out as the table's design.
    pub fn encode(&self, training: &mut Training) -> Result<()> {
        let Training { table, notes, rows, slots, .. } = training;
        let (mut variables, found) = self.inspect(&table.batch, rows);
        notes.extend(found);
        self.choose_references(&mut variables)?;
        if self.roles.missing == Some(Missing::Error) {
            gaps::refuse(self.source, &table.batch, &variables)?;
        }
        let (mut unseen, mut gap_levels, mut slips) = (Vec::new(), Vec::new(), Vec::new());
        for Variable { slot, kind } in &variables {
            Slot { source: self.source, batch: &table.batch, index: *slot }.check_percents()?;
            let (name, rows) =
                (self.source.name_of(*slot), Encoder::new(kind.as_ref()).apply(self.source, &mut table.batch, *slot)?);
            unseen.extend((!rows.is_empty()).then(|| format!("{name} ({})", plural(rows.len(), "row"))));
            if let Some(Kind::Category { levels, .. }) = kind {
                slips.extend(likely_slips(levels).iter().map(|slip| format!("{name} ({slip})")));
                gap_levels.extend(
                    levels.iter().filter(|level| level.name.is_none()).map(|level| format!("{name} ({})", level.rows)),
                );
            }
        }
        note_list(notes, "These may be slips, and are kept as levels of their own", &slips, "");
        note_list(notes, "Missing cells of a category form a level of their own", &gap_levels, "");
        note_list(notes, "Levels that no training row has count as average", &unseen, "");

        let counts = gaps::count(&table.batch);
        for Variable { slot, kind } in &variables {
            let (name, column, batch) = (self.source.name_of(*slot), table.names.len(), &table.batch);
            slots.push((column, *slot));
            table.parts.push(batch, *slot, kind.as_ref())?;
            let encoding = kind.clone().map(|kind| Encoding { name: name.to_owned(), column, kind });
            match encoding.as_ref().map_or(&[][..], Encoding::coded_levels) {
                [] => table.names.push(name.to_owned()),
                levels => table.names.extend(levels.iter().map(|level| format!("{name}={}", level.label()))),
            }
            table.encodings.extend(encoding);
            let is_indicated = self.roles.missing == Some(Missing::Indicate)
                && counts[*slot] > 0
                && !matches!(kind, Some(Kind::Category { .. }));
            if is_indicated && rows.iter().any(|&row| batch.raw(row, *slot).is_nan()) {
                let entries = (0..batch.rows()).filter(|&row| batch.raw(row, *slot).is_nan()).map(|row| (row, 0, 1.0));
                table.parts.push_sparse(Design::from_entries(batch.rows(), 1, entries)?);
                let (name, kind) = (format!("{name} is missing"), Kind::Gap { of: name.to_owned() });
                table.encodings.push(Encoding { name: name.clone(), column: table.names.len(), kind });
                table.names.push(name);
            }
        }
        notes.extend(gaps::fill(self.source, table, rows, &variables, &counts));
        Ok(())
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
