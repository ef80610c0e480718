//! The target: numbers, or the labels of classes.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::data::design::{is_usable, unusable};
use crate::data::label::NO;
use crate::error::require;
use crate::{Error, Family, Label, Meaning, Result, keeps_case, name_words};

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

/// The most spellings of them that are counted.
pub(crate) const MOST_SPELLINGS: usize = 5 * MOST_CLASSES;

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

    /// The distinct spellings among `rows`, with their total weights. Counting stops past `most`.
    pub(crate) fn spellings(&self, rows: &[usize], weights: &[f64], most: usize) -> Vec<(Label, f64)> {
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
            Self::Labels(labels) => count(rows.iter().map(|&row| (labels[row].spelling(), row)), weights, most),
        };
        firsts.into_iter().map(|(row, weight)| (self.label(row), weight)).collect()
    }

    /// The same, with the spellings of one class counted as the first of them.
    pub(crate) fn tally(&self, rows: &[usize], weights: &[f64], most: usize) -> Vec<(Label, f64)> {
        if !matches!(self, Self::Labels(_)) {
            return self.spellings(rows, weights, most);
        }
        let spellings = self.spellings(rows, weights, MOST_SPELLINGS);
        let texts = Vec::from_iter(spellings.iter().map(|(label, _)| label.spelling()));
        let weighted = texts.iter().zip(&spellings).map(|(text, &(_, weight))| (text.as_str(), weight));
        let keeps_case = keeps_case(&Vec::from_iter(weighted));
        let mut classes = IndexMap::new();
        for (label, weight) in spellings {
            let key = if keeps_case { label.spelling() } else { label.key() };
            classes.entry(key).or_insert((label, 0.0)).1 += weight;
        }
        classes.into_values().take(most + 1).collect()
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
        found.sort_by_key(|(label, _)| (label.key(), label.spelling()));
        let having = |meaning: Meaning| match [0, 1].map(|class| found[class].0.meaning() == Some(meaning)) {
            [true, false] => Some(0),
            [false, true] => Some(1),
            _ => None,
        };
        let chosen = match positive {
            Some(positive) => Places::of(found.iter().map(|(label, _)| label)).find(positive).ok_or_else(|| {
                Error::options(format!("positive is '{positive}', but the classes of '{name}' are {shown}"))
            })?,
            None if is_plink && found[0].0.key() == "1" && found[1].0.key() == "2" => 1,
            None => {
                let rarer = usize::from(found[1].1 <= found[0].1);
                // A lone 0, N or F says nothing of the other class, which may be 2, north or male.
                let absent = having(Meaning::Absent).filter(|&class| found[class].0.key().len() > 1);
                having(Meaning::Present).or(absent.map(|class| 1 - class)).unwrap_or(rarer)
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
        classes.sort_by(|a, b| {
            number(a).total_cmp(&number(b)).then_with(|| (a.key(), a.spelling()).cmp(&(b.key(), b.spelling())))
        });
        Ok(classes)
    }

    /// The value that marks an event. Unless that is plain, the user must say.
    pub(crate) fn event_value(
        &self,
        name: &str,
        rows: &[usize],
        weights: &[f64],
        positive: Option<&Label>,
    ) -> Result<Label> {
        let found: Vec<Label> = self.tally(rows, weights, MOST_STATES).into_iter().map(|(label, _)| label).collect();
        let shown = listed(found.iter());
        require!(found.len() <= MOST_STATES, Data, "'{name}' must say whether there was an event, but it has {shown}");
        if let Some(positive) = positive {
            let is_there = found.len() <= 1 || found.iter().any(|label| is_event(label, positive));
            require!(is_there, Options, "positive is '{positive}', but '{name}' has {shown}");
            return Ok(positive.clone());
        }
        require!(
            found.len() <= 2,
            Options,
            "'{name}' has {shown}; set positive to the one that means an event, and the others count as censored"
        );
        let is_number_or_answer = |label: &Label| label.is_yes() || label.is_among(&NO);
        require!(
            !(names_censoring(name) && found.iter().all(is_number_or_answer)),
            Options,
            "in a column named '{name}', some use 1 for a censored time and others for an event. It has {shown}; set positive to the one that means an event"
        );
        let meaning = |meaning: Meaning| found.iter().filter(move |label| label.meaning() == Some(meaning));
        let counts = [Meaning::Present, Meaning::Absent].map(|own| meaning(own).count());
        // In survival data a plus sign marks a censored time.
        let has_sign = found.iter().any(|label| label.key() == "+");
        // A word such as `alive` settles what the other value is, and a lone 0 does not.
        let has_word = meaning(Meaning::Absent).any(|label| label.key().len() > 1);
        require!(
            counts[0] <= 1 && counts[1] <= 1 && (has_word || counts[0] + counts[1] == found.len()) && !has_sign,
            Options,
            "'{name}' has {shown}; set positive to the one that means an event"
        );
        Ok(found.iter().find(|label| label.meaning() != Some(Meaning::Absent)).cloned().unwrap_or(Label::Number(1.0)))
    }

    /// 1 for each row with the value that marks an event, and 0 for the others.
    pub(crate) fn events(&self, name: &str, weights: &[f64], event: &Label) -> Result<Vec<f64>> {
        let rows = Vec::from_iter((0..self.len()).filter(|&row| weights[row] > 0.0));
        let found: Vec<Label> = self.tally(&rows, weights, MOST_STATES).into_iter().map(|(label, _)| label).collect();
        let are_events = Vec::from_iter(found.iter().map(|label| is_event(label, event)));
        require!(
            found.len() <= 1 || (are_events.contains(&true) && found.len() <= MOST_STATES),
            Data,
            "'{name}' must have '{event}' for an event, but it has {}",
            listed(found.iter())
        );
        Ok(self.codes(name, weights, &found)?.into_iter().map(|code| f64::from(are_events[code])).collect())
    }

    /// Each row's place among the classes.
    pub(crate) fn codes(&self, name: &str, weights: &[f64], classes: &[Label]) -> Result<Vec<usize>> {
        let places = Places::of(classes.iter());
        let numbers: Vec<Option<f64>> = classes.iter().map(|class| class.key().parse().ok()).collect();
        let code = |row: usize| {
            let place = match self {
                Self::Numbers(values) => numbers.iter().position(|&number| number == Some(values[row])),
                _ => places.find(&self.label(row)),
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

/// The most values that a column of events may have: the event, and the ways of not having it.
const MOST_STATES: usize = 20;

/// Finds a label among classes: as it is spelt, or else as the only one that differs in letter case.
struct Places {
    by_spelling: HashMap<String, usize>,
    by_key: HashMap<String, Option<usize>>,
}

impl Places {
    fn of<'a>(classes: impl Iterator<Item = &'a Label>) -> Self {
        let mut places = Self { by_spelling: HashMap::new(), by_key: HashMap::new() };
        for (place, class) in classes.enumerate() {
            places.by_spelling.insert(class.spelling(), place);
            places.by_key.entry(class.key()).and_modify(|shared| *shared = None).or_insert(Some(place));
        }
        places
    }

    fn find(&self, label: &Label) -> Option<usize> {
        self.by_spelling.get(&label.spelling()).copied().or_else(|| *self.by_key.get(&label.key())?)
    }
}

fn is_event(label: &Label, event: &Label) -> bool {
    label.key() == event.key() || (event.is_yes() && label.is_yes())
}

/// CDISC's `CNSR` is 1 for a censored time, while many textbooks' `cens` is 1 for an event. `alive` may be either.
fn names_censoring(name: &str) -> bool {
    #[rustfmt::skip]
    let words = [
        "cnsr", "cens", "cen", "censor", "censored", "censoring", "censorship", "censure", "alive", "living", "survived",
    ];
    name_words(name).iter().any(|word| words.contains(&word.as_str()) || word.ends_with("cnsr"))
}

fn listed<'a>(labels: impl ExactSizeIterator<Item = &'a Label>) -> String {
    let more = if labels.len() > SHOWN { " and more" } else { "" };
    labels.take(SHOWN).map(|label| format!("'{label}'")).collect::<Vec<_>>().join(", ") + more
}
