//! A class, a group or a fold, and which spellings are the same one.

use std::fmt;

use serde::{Deserialize, Serialize};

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
    pub(crate) fn key(&self) -> String {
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

    pub(crate) fn is_among(&self, keys: [&str; 4]) -> bool {
        keys.contains(&self.key().as_str())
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
