//! The shapes that an option's value can take, and how each is typed on a command line.

use std::fmt::Display;
use std::str::FromStr;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::error::require;
use crate::{Error, Label, Result, find_column};

fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|error| Error::options(format!("'{}' will not do: {error}", text.trim())))
}

/// One value or several; on a command line, separated by commas.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "OneOrMany<T>")]
pub struct List<T>(pub Vec<T>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected one value or a list of values of the right type")]
enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> From<OneOrMany<T>> for List<T> {
    fn from(given: OneOrMany<T>) -> Self {
        match given {
            OneOrMany::One(value) => Self(vec![value]),
            OneOrMany::Many(values) => Self(values),
        }
    }
}

impl From<f64> for List<f64> {
    fn from(value: f64) -> Self {
        Self(vec![value])
    }
}

impl<T, U: Into<T>> From<Vec<U>> for List<T> {
    fn from(values: Vec<U>) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}

impl<T, U: Into<T>, const COUNT: usize> From<[U; COUNT]> for List<T> {
    fn from(values: [U; COUNT]) -> Self {
        Vec::from(values).into()
    }
}

impl<T: FromStr<Err: Display>> FromStr for List<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.split(',').map(parse).collect::<Result<_>>().map(Self)
    }
}

/// A column, by its position from 0 or by its name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum ColumnKey {
    /// Its position.
    Index(usize),
    /// Its name.
    Name(String),
}

fn find_name(option: &str, names: &[String], name: &str) -> Result<usize> {
    find_column(names, name).map_err(|message| Error::options(format!("{option}: {message}")))
}

impl ColumnKey {
    /// A position counts the user's own variables, and not the indicators of their gaps.
    pub(crate) fn find(&self, option: &str, names: &[String], is_indicator: impl Fn(usize) -> bool) -> Result<usize> {
        let own = || (0..names.len()).filter(|&variable| !is_indicator(variable));
        match self {
            Self::Name(name) => find_name(option, names, name),
            &Self::Index(index) => own().nth(index).ok_or_else(|| {
                Error::options(format!("{option}: there is no column {index}, as there are only {}", own().count()))
            }),
        }
    }
}

impl From<usize> for ColumnKey {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

impl From<&str> for ColumnKey {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl FromStr for ColumnKey {
    type Err = std::convert::Infallible;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        Ok(name.into())
    }
}

/// A setting for each predictor. On a command line: `0`, or `1,2,3`, or `age=0,bmi=2`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected one value, a value for each column, or values by column name")]
pub enum PerColumn<T> {
    /// The same for all.
    All(T),
    /// One for each, in order.
    Each(Vec<T>),
    /// For the named ones; the rest keep the default.
    Named(IndexMap<String, T>),
}

impl<T> PerColumn<T> {
    /// Each variable's setting, if it has one. A list may pass over the indicators of gaps, which then have their variable's.
    pub(crate) fn resolve(
        &self,
        option: &str,
        names: &[String],
        is_indicator: impl Fn(usize) -> bool,
    ) -> Result<Vec<Option<&T>>> {
        match self {
            Self::All(value) => Ok(vec![Some(value); names.len()]),
            Self::Each(values) if values.len() == names.len() => Ok(values.iter().map(Some).collect()),
            Self::Each(values) => {
                let count = (0..names.len()).filter(|&variable| !is_indicator(variable)).count();
                require!(
                    values.len() == count,
                    Options,
                    "{option} has {} values, but there are {count} predictors",
                    values.len()
                );
                let mut rest = values.iter();
                let mut last = None;
                let setting = |variable: usize| {
                    last = if is_indicator(variable) { last } else { rest.next() };
                    last
                };
                Ok((0..names.len()).map(setting).collect())
            }
            Self::Named(values) => {
                let mut settings = vec![None; names.len()];
                for (name, value) in values {
                    settings[find_name(option, names, name)?] = Some(value);
                }
                Ok(settings)
            }
        }
    }
}

impl From<f64> for PerColumn<f64> {
    fn from(value: f64) -> Self {
        Self::All(value)
    }
}

impl<T, U: Into<T>> From<Vec<U>> for PerColumn<T> {
    fn from(values: Vec<U>) -> Self {
        Self::Each(List::from(values).0)
    }
}

impl<T: FromStr<Err: Display>> FromStr for PerColumn<T> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let named = |item: &str| {
            let (name, value) = item
                .rsplit_once('=')
                .ok_or_else(|| Error::options(format!("write '{item}' as NAME=VALUE, like the others")))?;
            Ok((name.trim().to_owned(), parse(value)?))
        };
        match text {
            _ if text.contains('=') => text.split(',').map(named).collect::<Result<_>>().map(Self::Named),
            _ if text.contains(',') => Ok(Self::Each(text.parse::<List<T>>()?.0)),
            _ => parse(text).map(Self::All),
        }
    }
}

/// Each column's group.
pub type Groups = PerColumn<Label>;
