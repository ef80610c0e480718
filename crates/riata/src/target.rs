//! The target: numbers, or the labels of classes.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::design::{is_usable, unusable};
use crate::error::require;
use crate::{Error, Family, Result, list_some};

/// A class, a group or a fold, as the user wrote it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number, a text or a boolean")]
pub enum Label {
    /// True or false.
    Flag(bool),
    /// A number.
    Number(f64),
    /// Any text.
    Text(String),
}

impl Label {
    /// The same for every spelling of one class: `Yes` and `yes`, or `1`, `1.0` and `true`.
    fn key(&self) -> String {
        let number = match self {
            Self::Flag(flag) => f64::from(*flag),
            Self::Number(number) => *number,
            Self::Text(text) => match crate::fold(text) {
                text if text == "true" || text == "false" => f64::from(text == "true"),
                text => match text.parse() {
                    Ok(number) => number,
                    Err(_) => return text,
                },
            },
        };
        (number + 0.0).to_string()
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

impl From<&str> for Label {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<f64> for Label {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<i32> for Label {
    fn from(number: i32) -> Self {
        Self::Number(number.into())
    }
}

impl From<bool> for Label {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl std::str::FromStr for Label {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(text.into())
    }
}

/// What is to be predicted, one value per row.
#[derive(Clone, Debug)]
pub enum Target {
    /// Numbers. If they take just two values, those are classes unless the family says otherwise.
    Numbers(Vec<f64>),
    /// Classes.
    Labels(Vec<Label>),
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

/// The two classes of a logistic model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classes {
    /// The other class.
    pub negative: Label,
    /// The class whose probability is modelled.
    pub positive: Label,
}

impl Classes {
    /// The likelier class at a probability of the positive one.
    pub fn at(&self, probability: f64) -> &Label {
        self.above(0.5, probability)
    }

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
        }
    }

    /// The distinct values among `rows`, with their total weights. Counting stops past `most`.
    fn tally(&self, rows: &[usize], weights: &[f64], most: usize) -> Vec<(Label, f64)> {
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
            Self::Labels(labels) => count(rows.iter().map(|&row| (labels[row].key(), row)), weights, most),
        };
        firsts.into_iter().map(|(row, weight)| (self.label(row), weight)).collect()
    }

    fn label(&self, row: usize) -> Label {
        match self {
            Self::Numbers(numbers) => Label::Number(numbers[row]),
            Self::Labels(labels) => labels[row].clone(),
        }
    }

    /// The classes among `rows`, or `None` if the target is to be treated as numbers.
    pub(crate) fn classes(
        &self,
        name: &str,
        rows: &[usize],
        weights: &[f64],
        family: Option<Family>,
        positive: Option<&Label>,
    ) -> Result<Option<Classes>> {
        let mut found = self.tally(rows, weights, 8);
        let numeric = matches!(self, Self::Numbers(_));
        if family.map_or(numeric && found.len() != 2, |family| family != Family::Binomial) {
            require!(positive.is_none(), Options, "positive has no meaning here, as '{name}' is treated as numbers");
            return Ok(None);
        }
        let shown: Vec<String> = found.iter().take(8).map(|(label, _)| format!("'{label}'")).collect();
        let shown = shown.join(", ") + if found.len() > 8 { " and more" } else { "" };
        require!(found.len() == 2, Data, "logistic regression needs exactly two classes, but '{name}' has {shown}");
        found.sort_by_key(|(label, _)| label.key());
        let keys = [found[0].0.key(), found[1].0.key()];
        let chosen = match positive {
            Some(positive) => (keys.iter().position(|key| *key == positive.key())).ok_or_else(|| {
                Error::options(format!("positive is '{positive}', but the classes of '{name}' are {shown}"))
            })?,
            None => (keys.iter().position(|key| ["1", "yes", "y", "t"].contains(&key.as_str())))
                .unwrap_or(usize::from(found[1].1 <= found[0].1)),
        };
        Ok(Some(Classes { negative: found[1 - chosen].0.clone(), positive: found[chosen].0.clone() }))
    }

    /// The numbers that the loss sees: for classes, 1 for the positive one and 0 for the other.
    pub(crate) fn encode(&self, name: &str, weights: &[f64], classes: Option<&Classes>) -> Result<Vec<f64>> {
        let keys = classes.map(|classes| [classes.negative.key(), classes.positive.key()]);
        let values = keys.as_ref().map(|keys| keys.each_ref().map(|key| key.parse::<f64>().ok()));
        let encode = |row: usize| match (self, &keys, values) {
            (Self::Numbers(numbers), None, _) => Some(numbers[row]),
            (Self::Numbers(numbers), _, values) => {
                values?.iter().position(|&value| value == Some(numbers[row])).map(|code| code as f64)
            }
            (Self::Labels(labels), None, _) => labels[row].key().parse().ok(),
            (Self::Labels(labels), Some(keys), _) => {
                keys.iter().position(|key| *key == labels[row].key()).map(|code| code as f64)
            }
        };
        let wanted = || match classes {
            Some(classes) => format!(
                "one of the classes {}",
                list_some(&[format!("'{}'", classes.negative), format!("'{}'", classes.positive)], 2)
            ),
            None => "a number".to_owned(),
        };
        (0..self.len())
            .map(|row| match encode(row) {
                Some(value) if is_usable(value) => Ok(value),
                _ if weights[row] == 0.0 => Ok(0.0),
                Some(value) => Err(unusable(value, &format!("'{name}' at row index {row}"))),
                None => {
                    Err(Error::data(format!("'{name}' has the value '{}', which is not {}", self.label(row), wanted())))
                }
            })
            .collect()
    }
}
