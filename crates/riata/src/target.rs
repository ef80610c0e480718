//! The target: numbers, or the labels of classes.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::design::{is_usable, unusable};
use crate::error::require;
use crate::{Error, Family, Label, Result};

/// What is to be predicted, one value per row.
#[derive(Clone, Debug)]
pub enum Target {
    /// Numbers. If they take just two values, those are classes unless the family says otherwise.
    Numbers(Vec<f64>),
    /// Classes.
    Labels(Vec<Label>),
    /// Several named columns of numbers, which share one selection of variables.
    Several(Vec<(String, Vec<f64>)>),
}

impl From<Vec<f64>> for Target {
    fn from(numbers: Vec<f64>) -> Self {
        Self::Numbers(numbers)
    }
}

impl From<&[f64]> for Target {
    fn from(numbers: &[f64]) -> Self {
        Self::Numbers(numbers.to_vec())
    }
}

impl From<Vec<&str>> for Target {
    fn from(labels: Vec<&str>) -> Self {
        Self::Labels(labels.into_iter().map(Label::from).collect())
    }
}

impl From<Vec<bool>> for Target {
    fn from(labels: Vec<bool>) -> Self {
        Self::Labels(labels.into_iter().map(Label::from).collect())
    }
}

/// A multinomial model has at most this many classes.
pub(crate) const MOST_CLASSES: usize = 200;

/// The two classes of a logistic model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    /// The other class.
    pub negative: Label,
    /// The class whose probability is modelled.
    pub positive: Label,
}

impl Classes {
    /// The positive class if the probability is above the threshold, and otherwise the other.
    pub fn above(&self, threshold: f64, probability: f64) -> &Label {
        if probability > threshold { &self.positive } else { &self.negative }
    }
}

impl Target {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Labels(labels) => labels.len(),
            // If they differ, one that is wrong for some X.
            Self::Several(targets) => {
                targets.iter().map(|(_, values)| values.len()).reduce(|a, b| if a == b { a } else { 0 }).unwrap_or(0)
            }
        }
    }

    /// The distinct values among `rows`, with their total weights. Counting stops past `most`.
    pub(crate) fn tally(&self, rows: &[usize], weights: &[f64], most: usize) -> Vec<(Label, f64)> {
        fn count<K: std::hash::Hash + Eq>(
            keys: impl Iterator<Item = (K, usize)>,
            weights: &[f64],
            most: usize,
        ) -> Vec<(usize, f64)> {
            let mut seen = IndexMap::new();
            for (key, row) in keys {
                seen.entry(key).or_insert((row, 0.0)).1 += weights[row];
                if seen.len() > most {
                    break;
                }
            }
            seen.into_values().collect()
        }
        let firsts = match self {
            Self::Numbers(numbers) => {
                count(rows.iter().map(|&row| ((numbers[row] + 0.0).to_bits(), row)), weights, most)
            }
            Self::Several(_) => Vec::new(),
            Self::Labels(labels) => count(rows.iter().map(|&row| (labels[row].key(), row)), weights, most),
        };
        firsts.into_iter().map(|(row, weight)| (self.label(row), weight)).collect()
    }

    fn label(&self, row: usize) -> Label {
        match self {
            Self::Numbers(numbers) => Label::Number(numbers[row]),
            Self::Labels(labels) => labels[row].clone(),
            Self::Several(targets) => Label::Number(targets[0].1[row]),
        }
    }

    pub(crate) fn usual_family(&self, rows: &[usize], weights: &[f64]) -> Family {
        match (self, self.tally(rows, weights, 2).len()) {
            (Self::Labels(_), 3..) => Family::Multinomial,
            (Self::Labels(_), _) | (_, 2) => Family::Binomial,
            _ => Family::Gaussian,
        }
    }

    pub(crate) fn two_classes(
        &self,
        name: &str,
        rows: &[usize],
        weights: &[f64],
        positive: Option<&Label>,
        is_plink: bool,
    ) -> Result<Classes> {
        let mut found = self.tally(rows, weights, SHOWN);
        let shown = listed(found.iter().map(|(label, _)| label));
        require!(found.len() == 2, Data, "logistic regression needs exactly two classes, but '{name}' has {shown}");
        found.sort_by_key(|(label, _)| label.key());
        let chosen = match positive {
            Some(positive) => (found.iter().position(|(label, _)| label.key() == positive.key())).ok_or_else(|| {
                Error::options(format!("positive is '{positive}', but the classes of '{name}' are {shown}"))
            })?,
            None if is_plink && found[0].0.key() == "1" && found[1].0.key() == "2" => 1,
            None => {
                found.iter().position(|(label, _)| label.is_among(YES)).unwrap_or(usize::from(found[1].1 <= found[0].1))
            }
        };
        Ok(Classes { negative: found[1 - chosen].0.clone(), positive: found[chosen].0.clone() })
    }

    /// In rising order, as numbers if they all are.
    pub(crate) fn all_classes(&self, name: &str, rows: &[usize], weights: &[f64]) -> Result<Vec<Label>> {
        let mut classes: Vec<Label> =
            self.tally(rows, weights, MOST_CLASSES).into_iter().map(|(label, _)| label).collect();
        let shown = listed(classes.iter());
        require!(
            (2..=MOST_CLASSES).contains(&classes.len()),
            Data,
            "a target of classes needs from 2 to {MOST_CLASSES} of them, but '{name}' has {shown}"
        );
        let number = |label: &Label| label.key().parse().unwrap_or(f64::INFINITY);
        classes.sort_by(|a, b| number(a).total_cmp(&number(b)).then_with(|| a.key().cmp(&b.key())));
        Ok(classes)
    }

    /// The value that marks an event. Unless it is plainly yes against no, the user must say.
    pub(crate) fn event_value(
        &self,
        name: &str,
        rows: &[usize],
        weights: &[f64],
        positive: Option<&Label>,
    ) -> Result<Label> {
        let found: Vec<Label> = self.tally(rows, weights, SHOWN).into_iter().map(|(label, _)| label).collect();
        let shown = listed(found.iter());
        require!(found.len() <= 2, Data, "'{name}' must say only whether there was an event, but it has {shown}");
        let is_plain = found.iter().all(|label| label.is_among(YES) || label.is_among(["0", "no", "n", "f"]));
        require!(
            is_plain || positive.is_some(),
            Options,
            "'{name}' has {shown}; set positive to the one that means an event"
        );
        Ok(positive.or(found.iter().find(|label| label.is_among(YES))).cloned().unwrap_or(Label::Number(1.0)))
    }

    /// 1 for each row with the value that marks an event, and 0 for the others.
    pub(crate) fn events(&self, name: &str, weights: &[f64], event: &Label) -> Result<Vec<f64>> {
        let (rows, is_event) = (Vec::from_iter((0..self.len()).filter(|&row| weights[row] > 0.0)), |label: &Label| {
            label.key() == event.key() || (event.is_among(YES) && label.is_among(YES))
        });
        let found: Vec<Label> = self.tally(&rows, weights, 2).into_iter().map(|(label, _)| label).collect();
        let others = found.iter().filter(|label| !is_event(label)).count();
        require!(
            others <= 1,
            Data,
            "'{name}' must have '{event}' for an event and one other value, but it has {}",
            listed(found.iter())
        );
        Ok(self.codes(name, weights, &found)?.into_iter().map(|code| f64::from(is_event(&found[code]))).collect())
    }

    /// Each row's place among the classes.
    pub(crate) fn codes(&self, name: &str, weights: &[f64], classes: &[Label]) -> Result<Vec<usize>> {
        let places: HashMap<String, usize> = classes.iter().map(Label::key).zip(0..).collect();
        let numbers: Vec<Option<f64>> = classes.iter().map(|class| class.key().parse().ok()).collect();
        let code = |row: usize| {
            let place = match self {
                Self::Numbers(values) => numbers.iter().position(|&number| number == Some(values[row])),
                _ => places.get(&self.label(row).key()).copied(),
            };
            let stranger = || {
                format!(
                    "'{name}' has the value '{}', which is not one of the classes {}",
                    self.label(row),
                    listed(classes.iter())
                )
            };
            place.or((weights[row] == 0.0).then_some(0)).ok_or_else(|| Error::data(stranger()))
        };
        (0..self.len()).map(code).collect()
    }

    /// The values of each target in turn. A row of zero weight gets 1 if its own will not do.
    pub(crate) fn numbers(&self, name: &str, weights: &[f64], family: Family) -> Result<Vec<f64>> {
        let check = |name: &str, row: usize, value: Option<f64>| match value
            .map(|value| (value, family.objection_to(value)))
        {
            Some((value, None)) if is_usable(value) => Ok(value),
            _ if weights[row] == 0.0 => Ok(1.0),
            Some((value, Some(objection))) => {
                Err(Error::data(format!("'{name}' at row index {row} is {value}, but {objection}")))
            }
            Some((value, _)) => Err(unusable(value, &format!("'{name}' at row index {row}"))),
            None => Err(Error::data(format!("'{name}' has the value '{}', which is not a number", self.label(row)))),
        };
        match self {
            Self::Numbers(values) => {
                values.iter().enumerate().map(|(row, &value)| check(name, row, Some(value))).collect()
            }
            Self::Labels(labels) => {
                labels.iter().enumerate().map(|(row, label)| check(name, row, label.key().parse().ok())).collect()
            }
            Self::Several(targets) => {
                let cells = targets
                    .iter()
                    .flat_map(|(name, values)| values.iter().enumerate().map(move |(row, &value)| (name, row, value)));
                cells.map(|(name, row, value)| check(name, row, Some(value))).collect()
            }
        }
    }
}

/// Labels that a message shows.
const SHOWN: usize = 8;

/// The keys of the labels that mean yes.
const YES: [&str; 4] = ["1", "yes", "y", "t"];

fn listed<'a>(labels: impl ExactSizeIterator<Item = &'a Label>) -> String {
    let more = if labels.len() > SHOWN { " and more" } else { "" };
    labels.take(SHOWN).map(|label| format!("'{label}'")).collect::<Vec<_>>().join(", ") + more
}
