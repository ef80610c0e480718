//! The model file: JSON with a format version.

use serde::{Deserialize, Serialize, Serializer};

use super::{Model, Path, Variable};
use crate::error::require;
use crate::{Axis, Error, Family, Solution};

/// The version of the model files that this library writes. It reads every version up to this one.
pub const FORMAT_VERSION: u32 = 5;

#[derive(Serialize)]
struct Written<'a> {
    format_version: u32,
    #[serde(flatten)]
    model: &'a Model,
}

#[derive(Deserialize)]
struct Header {
    format_version: u32,
}

/// A path with more coefficients than this is not saved. Ridge on wide data would make a file of 100 MB.
const MOST_PATH_COEFFICIENTS: usize = 250_000;

/// A longer list of variables is written without the names of its fields, which would be most of its size.
const MOST_NAMED_VARIABLES: usize = 10_000;

pub(super) fn write_path<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    let coefficients: usize = path.solutions.iter().flat_map(Solution::outputs).map(|output| output.values.len()).sum();
    let is_saved = coefficients <= MOST_PATH_COEFFICIENTS || path.solutions.len() == 1;
    if is_saved { path.serialize(serializer) } else { Path::default().serialize(serializer) }
}

/// With this many columns on it, a path is too large to save, or it is ridge's, whose variables are all selected.
pub(super) fn are_too_many(path_sds: &[(usize, f64)]) -> bool {
    path_sds.len() > MOST_NAMED_VARIABLES
}

/// Serde reads a struct from a list of its fields too, and gives those that are left off their defaults.
#[derive(Serialize)]
#[serde(untagged)]
enum Fields {
    Short(usize, f64, f64, Option<bool>),
    Whole(usize, f64, f64, Option<bool>, bool, Option<(f64, f64)>),
}

pub(super) fn write_variables<S: Serializer>(variables: &[Variable], serializer: S) -> Result<S::Ok, S::Error> {
    if variables.len() <= MOST_NAMED_VARIABLES {
        return variables.serialize(serializer);
    }
    serializer.collect_seq(variables.iter().map(
        |&Variable { column, mean, sd, survives_1se, is_unpenalized, range }| match is_unpenalized || range.is_some() {
            true => Fields::Whole(column, mean, sd, survives_1se, is_unpenalized, range),
            false => Fields::Short(column, mean, sd, survives_1se),
        },
    ))
}

impl Model {
    /// The text of the model's file.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&Written { format_version: FORMAT_VERSION, model: self })
            .expect("a model has only string keys")
    }

    /// Writes the same text, without ever holding all of it.
    pub fn write_json(&self, out: impl std::io::Write) -> std::io::Result<()> {
        Ok(serde_json::to_writer(out, &Written { format_version: FORMAT_VERSION, model: self })?)
    }

    /// Reads the text of a model file.
    pub fn from_json(text: &str) -> crate::Result<Self> {
        let unreadable = |error| Error::Model(format!("this is not a whole Riata model: {error}"));
        let Header { format_version } = serde_json::from_str(text).map_err(unreadable)?;
        require!(
            (1..=FORMAT_VERSION).contains(&format_version),
            Model,
            "the model has format version {format_version}, and this Riata reads up to version {FORMAT_VERSION}; upgrade Riata to open it"
        );
        let model: Self = serde_json::from_str(text).map_err(unreadable)?;
        require!(model.is_consistent(), Model, "this Riata model is damaged: its parts do not agree with each other");
        Ok(model)
    }

    /// Whether every index points at something, so that no later use can panic.
    fn is_consistent(&self) -> bool {
        let width = self.feature_names.len();
        let is_whole = |solution: &Solution| {
            solution.columns.len() == solution.values.len()
                && solution.columns.is_sorted_by(|a, b| a < b)
                && solution.columns.last().is_none_or(|&last| last < width)
        };
        let sound =
            |solution: &Solution| solution.outputs().count() == self.output_count() && solution.outputs().all(is_whole);
        let mut selected: Vec<usize> = self.selected.iter().map(|variable| variable.column).collect();
        selected.sort_unstable();
        let mut used = self.solution.used_columns();
        used.extend(self.shapes.iter().flat_map(|shape| &shape.axes).flat_map(Axis::columns));
        used.sort_unstable();
        used.dedup();
        let path = &self.path;
        let curves_sound = self.cv.as_ref().is_none_or(|cv| {
            let sound = |curve: &crate::Curve| {
                !curve.lambdas.is_empty() && [curve.mean.len(), curve.se.len()] == [curve.lambdas.len(); 2]
            };
            cv.best < cv.curves.len() && cv.curves.iter().all(sound)
        });
        sound(&self.solution)
            && self.covariates.iter().all(sound)
            && self.family.loss(&self.parameters).objection_to_parameters().is_none()
            && self.schema().is_sound()
            && self.path_sds.iter().all(|&(column, _)| column < width)
            && selected == used
            && used.last().is_none_or(|&last| last < width)
            && self.shapes.iter().all(|shape| shape.is_sound(self.output_count()))
            && self.logs.is_sorted_by(|a, b| a.column < b.column)
            && self.logs.last().is_none_or(|last| last.column < width)
            && (self.smearing.is_none() || (self.family == Family::Gaussian && self.output_count() == 1))
            && self.null_rest.len() + 1 == self.output_count()
            && (self.output_count() > 1 || self.family != Family::Multinomial)
            && self.survival.is_some() == (self.family == Family::Cox)
            && self
                .survival
                .iter()
                .flat_map(|survival| &survival.baselines)
                .all(|baseline| baseline.times.len() == baseline.hazards.len())
            && path.solutions.iter().all(sound)
            && [path.solutions.len(), path.gaps.len(), path.explained.len()] == [path.lambdas.len(); 3]
            && self.classes.is_some() == (self.family == Family::Binomial)
            && curves_sound
            && self.conformals().all(|conformal| conformal.is_sound(self))
            && self.votes.iter().flatten().all(|vote| vote.column < width)
    }
}
