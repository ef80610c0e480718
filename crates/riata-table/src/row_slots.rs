//! Where a table keeps the target, and all else that comes one to a row besides the predictors.

use std::ops::Range;

use riata::support::{plural, stable_hash};
use riata::{Family, Note, Result, Target};

use crate::batch::Batch;
use crate::outcome::Outcome;
use crate::reader::Source;
use crate::request::{Form, Request};
use crate::row_values::{RowValues, Slot};

/// The header's columns, and after `requested` the slots of a batch.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct RowSlots {
    pub targets: Vec<Outcome>,
    pub event: Option<Outcome>,
    pub weights: Option<usize>,
    /// One for each output.
    pub offsets: Vec<usize>,
    pub exposure: Option<usize>,
    pub strata: Option<usize>,
    pub fold_ids: Option<usize>,
    pub fold_by: Option<usize>,
    pub subject: Option<usize>,
}

pub(crate) fn left_out_note(rows: usize, reason: &str) -> Option<Note> {
    (rows > 0).then(|| Note::info(format!("Left out {} with {reason}.", plural(rows, "row"))))
}

impl RowSlots {
    /// The targets, and then the event.
    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> + Clone {
        self.targets.iter().chain(&self.event)
    }

    pub fn outcomes_mut(&mut self) -> impl Iterator<Item = &mut Outcome> {
        self.targets.iter_mut().chain(&mut self.event)
    }

    /// The one whose blanks may mean no: the event, or else a lone target.
    pub fn yes_or_no(&self) -> Option<&Outcome> {
        self.event.as_ref().or(self.targets.first().filter(|_| self.targets.len() == 1))
    }

    pub fn besides_targets(&self) -> impl Iterator<Item = usize> {
        let event = self.event.as_ref().map(|event| event.slot);
        let lone = [event, self.weights, self.exposure, self.strata, self.fold_ids, self.fold_by, self.subject];
        lone.into_iter().flatten().chain(self.offsets.iter().copied())
    }

    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.targets.iter().map(|target| target.slot).chain(self.besides_targets())
    }

    pub fn requested(&self, request: &mut Request) -> Self {
        let mut slots = self.clone();
        slots.outcomes_mut().for_each(|outcome| outcome.slot = request.add(outcome.slot, Form::Value));
        slots.offsets.iter_mut().for_each(|slot| *slot = request.add(*slot, Form::Value));
        let lone = [
            (&mut slots.weights, Form::Value),
            (&mut slots.exposure, Form::Value),
            (&mut slots.strata, Form::Level),
            (&mut slots.fold_ids, Form::Verbatim),
            (&mut slots.fold_by, Form::Verbatim),
            (&mut slots.subject, Form::Key),
        ];
        lone.into_iter().for_each(|(slot, form)| *slot = slot.map(|column| request.add(column, form)));
        slots
    }

    /// The columns' names, as a model keeps them.
    pub fn names(&self, source: &Source) -> riata::Source {
        let name = |slot: usize| source.name_of(slot).to_owned();
        let listed = |names: Vec<String>| names.into_iter().reduce(|list, next| list + ", " + &next);
        riata::Source {
            target: listed(self.targets.iter().map(|target| name(target.slot)).collect()).unwrap_or_default(),
            weights: self.weights.map(name),
            offset: self.exposure.map(name).or_else(|| listed(self.offsets.iter().copied().map(name).collect())),
            is_exposure: self.exposure.is_some(),
            event: self.event.as_ref().map(|event| name(event.slot)),
            strata: self.strata.map(name),
            subject: self.subject.map(name),
            blank: self.yes_or_no().and_then(|outcome| outcome.blank.clone()),
            ..riata::Source::default()
        }
    }

    /// Those of the rows that have every outcome, and for each outcome, how many are left out for the lack of it.
    pub fn known_rows(&self, batch: &Batch, rows: Range<usize>) -> (Vec<usize>, Vec<usize>) {
        let mut rows = Vec::from_iter(rows);
        let leave_out = |outcome: &Outcome| {
            let before = rows.len();
            rows.retain(|&row| outcome.value(batch.cell(row, outcome.slot)).is_some());
            before - rows.len()
        };
        let left_out = self.outcomes().map(leave_out).collect();
        (rows, left_out)
    }

    pub fn left_out_notes(&self, source: &Source, counts: &[usize]) -> Vec<Note> {
        let note = |(outcome, &rows): (&Outcome, &usize)| {
            left_out_note(rows, &format!("no value of '{}'", source.name_of(outcome.slot)))
        };
        self.outcomes().zip(counts).filter_map(note).collect()
    }

    /// A number that does not suit `family` is an error that names its cell.
    pub fn target(&self, source: &Source, batch: &Batch, family: Option<Family>) -> Result<Target> {
        let family = family.or(self.event.as_ref().map(|_| Family::Cox));
        let slot = |target: &Outcome| Slot { source, batch, index: target.slot };
        if let [target] = &self.targets[..] {
            return target.read(slot(target), family);
        }
        let named = |target: &Outcome| {
            let numbers =
                slot(target).numbers(slot(target).cells(), target.reads_limits, |number| family?.objection_to(number));
            Ok((source.name_of(target.slot).to_owned(), numbers?))
        };
        self.targets.iter().map(named).collect::<Result<_>>().map(Target::Several)
    }

    pub fn values(&self, source: &Source, batch: &Batch, piece: usize) -> Result<RowValues> {
        let slot = |index: usize| Slot { source, batch, index };
        let numbers = |index: usize, objection: fn(f64) -> Option<&'static str>| {
            slot(index).numbers(slot(index).cells(), false, objection)
        };
        let negative = |weight: f64| (weight < 0.0).then_some("a weight cannot be negative");
        let unexposed = |exposure: f64| (exposure <= 0.0).then_some("an exposure must be above 0");
        let offsets = self.offsets.iter().map(|&index| numbers(index, |_| None)).collect::<Result<Vec<_>>>()?;
        let by_row = || (0..batch.rows()).flat_map(|row| offsets.iter().map(move |offset| offset[row])).collect();
        let hashes = |labels: Vec<String>| labels.iter().map(|label| stable_hash(label) as usize).collect();
        Ok(RowValues {
            weights: self.weights.map(|index| numbers(index, negative)).transpose()?,
            offset: (!offsets.is_empty()).then(by_row),
            exposure: self.exposure.map(|index| numbers(index, unexposed)).transpose()?,
            event: self.event.as_ref().map(|event| event.read(slot(event.slot), None)).transpose()?,
            strata: self.strata.map(|index| slot(index).strata()).transpose()?,
            fold_ids: self.fold_ids.map(|index| slot(index).labels("fold").map(hashes)).transpose()?,
            fold_by: self.fold_by.map(|index| slot(index).labels("fold").map(hashes)).transpose()?,
            subjects: self.subject.map(|index| slot(index).subjects(piece)),
        })
    }
}
