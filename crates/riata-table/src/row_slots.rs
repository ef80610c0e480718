//! Where a table keeps the target, and all else that comes one to a row besides the predictors.

use riata::{Classes, Family, Result, Target};

use crate::batch::Batch;
use crate::reader::Source;
use crate::request::Request;
use crate::row_values::{RowValues, Slot};

/// The header's columns, and after `requested` the slots of a batch.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct RowSlots {
    pub targets: Vec<usize>,
    pub event: Option<usize>,
    pub weights: Option<usize>,
    /// One for each output.
    pub offsets: Vec<usize>,
    pub exposure: Option<usize>,
    pub strata: Option<usize>,
    pub fold_ids: Option<usize>,
    pub fold_by: Option<usize>,
}

pub(crate) fn left_out_note(rows: usize, reason: &str) -> Option<String> {
    (rows > 0).then(|| format!("Left out {} with {reason}.", crate::plural(rows, "row")))
}

impl RowSlots {
    pub fn besides_targets(&self) -> impl Iterator<Item = usize> {
        let lone = [self.event, self.weights, self.exposure, self.strata, self.fold_ids, self.fold_by];
        lone.into_iter().flatten().chain(self.offsets.iter().copied())
    }

    pub fn requested(&self, request: &mut Request) -> Self {
        let [targets, offsets] = [&self.targets, &self.offsets]
            .map(|columns| columns.iter().map(|&column| request.add(column, false)).collect());
        let [event, weights, exposure, strata] = [self.event, self.weights, self.exposure, self.strata]
            .map(|column| column.map(|column| request.add(column, false)));
        let [fold_ids, fold_by] =
            [self.fold_ids, self.fold_by].map(|column| column.map(|column| request.add(column, true)));
        Self { targets, event, weights, offsets, exposure, strata, fold_ids, fold_by }
    }

    /// The columns' names, as a model keeps them.
    pub fn names(&self, source: &Source) -> riata::Source {
        let name = |slot: usize| source.name_of(slot).to_owned();
        let listed = |slots: &[usize]| slots.iter().copied().map(name).reduce(|list, next| list + ", " + &next);
        riata::Source {
            target: listed(&self.targets).unwrap_or_default(),
            weights: self.weights.map(name),
            offset: self.exposure.map(name).or_else(|| listed(&self.offsets)),
            na: source.na.clone(),
            is_exposure: self.exposure.is_some(),
            event: self.event.map(name),
            strata: self.strata.map(name),
            is_plink: !source.reader.plink_keys().is_empty(),
        }
    }

    /// Leaves out the rows that lack a target or its event, and returns how many lacked each.
    pub fn keep_known(&self, source: &Source, batch: &mut Batch) -> Vec<usize> {
        let keep = |&index: &usize| batch.retain(&Slot { source, batch, index }.has_target());
        self.targets.iter().chain(&self.event).map(keep).collect()
    }

    /// In PLINK's tables, a target of 0 beside 1 and 2 is missing, unless the family says that it is no case or control.
    pub fn keep_cases_and_controls(
        &self,
        source: &Source,
        batch: &mut Batch,
        family: Option<Family>,
    ) -> Option<String> {
        let is_plink = family.is_none_or(|family| family == Family::Binomial) && !source.reader.plink_keys().is_empty();
        let [slot] = *Some(&self.targets[..]).filter(|_| is_plink)? else { return None };
        let values = Vec::from_iter((0..batch.rows()).map(|row| batch.raw(row, slot)));
        if !values.contains(&2.0) || !values.iter().all(|value| value.is_nan() || [0.0, 1.0, 2.0].contains(value)) {
            return None;
        }
        let reason =
            format!("0 in '{}', which to PLINK is missing. If it is a count, set family", source.name_of(slot));
        left_out_note(batch.retain(&Vec::from_iter(values.iter().map(|&value| value != 0.0))), &reason)
    }

    pub fn left_out_notes(&self, source: &Source, counts: &[usize]) -> Vec<String> {
        let note =
            |(&slot, &rows): (&usize, &usize)| left_out_note(rows, &format!("no value of '{}'", source.name_of(slot)));
        self.targets.iter().chain(&self.event).zip(counts).filter_map(note).collect()
    }

    /// A number that does not suit `family` is an error that names its cell.
    pub fn target(
        &self,
        source: &Source,
        batch: &Batch,
        family: Option<Family>,
        classes: Option<&Classes>,
    ) -> Result<Target> {
        let family = family.or(self.event.map(|_| Family::Cox));
        let numbers = |index| Slot { source, batch, index }.numbers(|number| family?.objection_to(number));
        match self.targets[..] {
            [index] => match (Slot { source, batch, index }).target(classes)? {
                Target::Labels(labels) if family.is_none_or(Family::has_classes) => Ok(Target::Labels(labels)),
                _ => numbers(index).map(Target::Numbers),
            },
            _ => {
                let named = |&index: &usize| Ok((source.name_of(index).to_owned(), numbers(index)?));
                self.targets.iter().map(named).collect::<Result<_>>().map(Target::Several)
            }
        }
    }

    pub fn values(&self, source: &Source, batch: &Batch) -> Result<RowValues> {
        let slot = |index: usize| Slot { source, batch, index };
        let negative = |weight: f64| (weight < 0.0).then_some("a weight cannot be negative");
        let unexposed = |exposure: f64| (exposure <= 0.0).then_some("an exposure must be above 0");
        let offsets = self.offsets.iter().map(|&index| slot(index).numbers(|_| None)).collect::<Result<Vec<_>>>()?;
        let by_row = || (0..batch.rows()).flat_map(|row| offsets.iter().map(move |offset| offset[row])).collect();
        Ok(RowValues {
            weights: self.weights.map(|index| slot(index).numbers(negative)).transpose()?,
            offset: (!offsets.is_empty()).then(by_row),
            exposure: self.exposure.map(|index| slot(index).numbers(unexposed)).transpose()?,
            event: self.event.map(|index| slot(index).target(None)).transpose()?,
            strata: self.strata.map(|index| slot(index).strata()).transpose()?,
            fold_ids: self.fold_ids.map(|index| slot(index).labels("fold").map(riata::number_labels)).transpose()?,
            fold_by: self.fold_by.map(|index| slot(index).labels("fold").map(riata::number_labels)).transpose()?,
        })
    }
}
