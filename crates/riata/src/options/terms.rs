//! The values of the options `smooth` and `interactions`.

use std::str::FromStr;

use serde::Deserialize;

use super::{ColumnKey, List, Variables};
use crate::{Error, Result};

/// Everything that could be meant, or only what is listed. On a command line, `all` or the list.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Given<T>")]
pub enum AllOr<T> {
    /// Every variable, or a search among all the pairs.
    All,
    /// These, which may be none.
    Listed(Vec<T>),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected true, false, or a list of columns or of pairs")]
enum Given<T> {
    Flag(bool),
    Word(All),
    Many(Vec<T>),
    One(T),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum All {
    All,
}

impl<T> From<Given<T>> for AllOr<T> {
    fn from(given: Given<T>) -> Self {
        match given {
            Given::Flag(flag) => flag.into(),
            Given::Word(All::All) => Self::All,
            Given::Many(items) => Self::Listed(items),
            Given::One(item) => Self::Listed(vec![item]),
        }
    }
}

impl<T> Default for AllOr<T> {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

impl<T> From<bool> for AllOr<T> {
    fn from(is_all: bool) -> Self {
        if is_all { Self::All } else { Self::default() }
    }
}

impl<T, U: Into<T>> From<Vec<U>> for AllOr<T> {
    fn from(items: Vec<U>) -> Self {
        Self::Listed(List::from(items).0)
    }
}

impl<T, U: Into<T>, const COUNT: usize> From<[U; COUNT]> for AllOr<T> {
    fn from(items: [U; COUNT]) -> Self {
        Vec::from(items).into()
    }
}

impl<T: FromStr<Err: std::fmt::Display>> FromStr for AllOr<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("all") {
            Ok(Self::All)
        } else {
            Ok(Self::Listed(text.parse::<List<T>>()?.0))
        }
    }
}

impl<T> AllOr<T> {
    pub(crate) fn is_all(&self) -> bool {
        matches!(self, Self::All)
    }

    pub(crate) fn listed(&self) -> &[T] {
        if let Self::Listed(items) = self { items } else { &[] }
    }

    pub(crate) fn has_any(&self) -> bool {
        self.is_all() || !self.listed().is_empty()
    }
}

/// Two variables.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum PairKey {
    /// Their names with a colon between, as in `age:sex`.
    Joined(String),
    /// Each by its name or its position.
    Apart(ColumnKey, ColumnKey),
}

impl PairKey {
    pub(crate) fn find(&self, variables: &Variables) -> Result<[usize; 2]> {
        let find = |key: &ColumnKey| key.find("interactions", variables);
        let text = match self {
            Self::Apart(first, second) => return Ok([find(first)?, find(second)?]),
            Self::Joined(text) => text,
        };
        // A name may have a colon of its own.
        let split =
            |(at, _): (usize, _)| Self::Apart(text[..at].trim().into(), text[at + 1..].trim().into()).find(variables);
        let no_colon = || {
            Err(Error::options(format!(
                "interactions: write '{text}' as two columns with a colon between, as in age:sex"
            )))
        };
        text.match_indices(':').map(split).reduce(Result::or).unwrap_or_else(no_colon)
    }
}

impl From<&str> for PairKey {
    fn from(text: &str) -> Self {
        Self::Joined(text.to_owned())
    }
}

impl<A: Into<ColumnKey>, B: Into<ColumnKey>> From<(A, B)> for PairKey {
    fn from((first, second): (A, B)) -> Self {
        Self::Apart(first.into(), second.into())
    }
}

impl FromStr for PairKey {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        Ok(text.into())
    }
}
