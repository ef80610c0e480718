//! The shapes that an option's value can take, and how each is typed on a command line.

use std::fmt::Display;
use std::str::FromStr;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Data, Error, Label, LeftOut, Result, find_column};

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

/// The variables that an option may speak of.
pub(crate) struct Variables<'a> {
    names: Vec<String>,
    /// For each predictor that the user gave, its variable, or else the name of the column that was left out.
    given: Vec<std::result::Result<usize, &'a str>>,
}

impl<'a> Variables<'a> {
    /// An indicator of missing values follows its variable, and is none of the user's.
    pub fn of(data: &'a Data) -> Self {
        let schema = data.schema();
        let feature_names = data.feature_names();
        let firsts = Vec::from_iter(schema.variables().map(|columns| columns.start));
        let names = firsts.iter().map(|&column| schema.term_of(&feature_names, column).name.to_owned()).collect();
        let mut own = (0..firsts.len()).filter(|&variable| !schema.is_indicator(firsts[variable])).map(Ok);
        let mut given = Vec::new();
        for LeftOut { position, name } in &data.left_out {
            given.extend(own.by_ref().take(position.saturating_sub(given.len())));
            given.push(Err(name.as_str()));
        }
        given.extend(own);
        Self { names, given }
    }

    pub fn name(&self, variable: usize) -> &str {
        &self.names[variable]
    }

    fn find(&self, option: &str, name: &str) -> Result<usize> {
        find_column(&self.names, name).map_err(|message| Error::options(format!("{option}: {message}")))
    }
}

impl ColumnKey {
    pub(crate) fn find(&self, option: &str, variables: &Variables) -> Result<usize> {
        let index = match self {
            Self::Name(name) => return variables.find(option, name),
            &Self::Index(index) => index,
        };
        let problem = match variables.given.get(index) {
            Some(&Ok(variable)) => return Ok(variable),
            Some(Err(name)) => format!("column {index} is '{name}', which was left out of the predictors"),
            None => format!("there is no column {index}, as there are only {}", variables.given.len()),
        };
        Err(Error::options(format!("{option}: {problem}")))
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
    /// Each variable's setting, if it has one.
    ///
    /// A list has a value for each predictor that was given, or for each that was kept. An indicator of missing values
    /// then has its variable's. A list that is as long as all the variables sets the indicators too.
    pub(crate) fn resolve(&self, option: &str, variables: &Variables) -> Result<Vec<Option<&T>>> {
        let Variables { names, given } = variables;
        let mut settings = vec![None; names.len()];
        match self {
            Self::All(value) => settings.fill(Some(value)),
            Self::Each(values) => {
                let kept = Vec::from_iter(given.iter().copied().filter(|variable| variable.is_ok()));
                let all = Vec::from_iter((0..names.len()).map(Ok));
                let Some(listed) = [given, &kept, &all].into_iter().find(|listed| listed.len() == values.len()) else {
                    let counts = format!("{} values, but there are {} predictors", values.len(), given.len());
                    return Err(Error::options(format!("{option} has {counts}")));
                };
                for (variable, value) in listed.iter().zip(values) {
                    variable.iter().for_each(|&variable| settings[variable] = Some(value));
                }
                for variable in 1..names.len() {
                    settings[variable] = settings[variable].or(settings[variable - 1]);
                }
            }
            Self::Named(values) => {
                for (name, value) in values {
                    settings[variables.find(option, name)?] = Some(value);
                }
            }
        }
        Ok(settings)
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
