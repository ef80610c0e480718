//! Predictors, a target, and whatever else comes one to a row.

pub(crate) mod axis;
pub(crate) mod counts;
pub(crate) mod design;
pub(crate) mod encoding;
pub(crate) mod expansion;
pub(crate) mod label;
pub(crate) mod simulate;
pub(crate) mod solution;
pub(crate) mod target;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::data::design::{is_usable, unusable};
use crate::data::encoding::Schema;
use crate::error::require;
use crate::{Design, Encoding, Result, Target, stable_hash};

/// Where a table keeps the things that are not predictors. A model remembers it, to read new tables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// The target's column.
    pub target: String,
    /// The weights' column.
    pub weights: Option<String>,
    /// The offset's column.
    pub offset: Option<String>,
    /// Codes that mean a missing value, beyond the usual ones.
    pub na: Vec<String>,
    /// Whether the offset is the logarithm of its column.
    #[serde(default)]
    pub is_exposure: bool,
    /// The column that says which times ended in an event.
    #[serde(default)]
    pub event: Option<String>,
    /// The strata's column.
    #[serde(default)]
    pub strata: Option<String>,
    /// Whether the table follows PLINK, where of the values 1 and 2 the second is a case.
    #[serde(default)]
    pub is_plink: bool,
    /// By column, the codes that mean a missing value there alone.
    #[serde(default)]
    pub codes: IndexMap<String, Vec<String>>,
    /// The column that says whose each row is, if subjects have several.
    #[serde(default)]
    pub subject: Option<String>,
    /// What a blank stands for in the column of events, or else in the target, if it is not missing.
    #[serde(default)]
    pub blank: Option<String>,
}

/// The training rows and the validation rows of one fold.
pub type Split = (Vec<usize>, Vec<usize>);

/// A column that the user gave as a predictor, and that is not in the design.
#[derive(Clone, Debug, PartialEq)]
pub struct LeftOut {
    /// Its position among the predictors that were given.
    pub position: usize,
    /// Its name.
    pub name: String,
}

/// The data of a fit.
///
/// ```
/// use riata::{Data, Design};
///
/// let x = [61.0, 24.1, 47.0, 31.5, 55.0, 27.2];
/// let data = Data::new(Design::from_rows(&x[..], 3, 2)?, vec!["no", "yes", "no"])
///     .names(["age", "bmi"])
///     .weights(vec![1.0, 2.0, 1.0]);
/// assert_eq!(data.design.rows(), 3);
/// # Ok::<(), riata::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Data<'a> {
    /// The predictors.
    pub design: Design<'a>,
    /// The names of the target, the weights and the offset.
    pub source: Source,
    pub(crate) target: Target,
    pub(crate) names: Option<Vec<String>>,
    pub(crate) encodings: Vec<Encoding>,
    pub(crate) covariates: usize,
    pub(crate) left_out: Vec<LeftOut>,
    /// By column, the rising rows whose gaps were filled.
    pub(crate) filled: BTreeMap<usize, Vec<usize>>,
    pub(crate) occupied: usize,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) offset: Option<Vec<f64>>,
    pub(crate) event: Option<Target>,
    pub(crate) strata: Option<Vec<String>>,
    pub(crate) fold_ids: Option<Vec<usize>>,
    /// The hash of each row's value, as for `subjects`, so that blocks of rows agree on it.
    pub(crate) fold_by: Option<Vec<u64>>,
    pub(crate) subjects: Option<Vec<u64>>,
    pub(crate) test_rows: Option<Vec<usize>>,
    pub(crate) splits: Option<Vec<Split>>,
}

/// Numbers the distinct labels in order of first appearance.
pub fn number_labels<T: Hash + Eq>(labels: impl IntoIterator<Item = T>) -> Vec<usize> {
    let mut seen = IndexSet::with_hasher(foldhash::fast::RandomState::default());
    labels.into_iter().map(|label| seen.insert_full(label).0).collect()
}

impl<'a> Data<'a> {
    /// Predictors and a target.
    pub fn new(design: Design<'a>, target: impl Into<Target>) -> Self {
        let source = Source { target: "y".to_owned(), ..Source::default() };
        Self {
            design,
            source,
            target: target.into(),
            names: None,
            encodings: Vec::new(),
            covariates: 0,
            left_out: Vec::new(),
            filled: BTreeMap::new(),
            occupied: 0,
            weights: None,
            offset: None,
            event: None,
            strata: None,
            fold_ids: None,
            fold_by: None,
            subjects: None,
            test_rows: None,
            splits: None,
        }
    }

    /// Names the predictors. Without this they are `x0`, `x1` and so on.
    #[must_use]
    pub fn names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.names = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Says which columns stand for categories, dates and the like, in rising order.
    ///
    /// A category's levels enter or leave together, and options then speak of variables, not of columns.
    #[must_use]
    pub fn encodings(mut self, encodings: Vec<Encoding>) -> Self {
        self.encodings = encodings;
        self
    }

    /// Leaves the first `count` columns unpenalised, unless the options say which are or give penalty factors.
    #[must_use]
    pub fn covariates(mut self, count: usize) -> Self {
        self.covariates = count;
        self
    }

    /// The user's predictors that are not in the design, in order. Lists and positions in the options still count them.
    #[must_use]
    pub fn left_out(mut self, predictors: Vec<LeftOut>) -> Self {
        self.left_out = predictors;
        self
    }

    /// Says that a column was missing in these rows, and has been filled. `fdr` and `estimate` impute such cells anew.
    #[must_use]
    pub fn filled(mut self, column: usize, rows: impl Into<Vec<usize>>) -> Self {
        let mut rows = rows.into();
        rows.sort_unstable();
        self.filled.insert(column, rows);
        self
    }

    /// Says that the data was read for this fit, into so many bytes. They count against the option `memory`.
    #[must_use]
    pub fn occupying(mut self, bytes: usize) -> Self {
        self.occupied = bytes;
        self
    }

    /// A weight for each row. A whole number counts as that many copies of the row.
    #[must_use]
    pub fn weights(mut self, weights: impl Into<Vec<f64>>) -> Self {
        self.source.weights.get_or_insert_with(|| "weights".to_owned());
        self.weights = Some(weights.into());
        self
    }

    /// A known term of each row's linear predictor. With several classes or targets, a row of them for each row.
    #[must_use]
    pub fn offset(mut self, offset: impl Into<Vec<f64>>) -> Self {
        self.source.offset.get_or_insert_with(|| "offset".to_owned());
        self.offset = Some(offset.into());
        self
    }

    /// The time or the size that each row's count accrues over. Its logarithm is the offset.
    #[must_use]
    pub fn exposure(mut self, exposure: impl IntoIterator<Item = f64>) -> Self {
        self.source.offset.get_or_insert_with(|| "exposure".to_owned());
        self.source.is_exposure = true;
        self.offset(exposure.into_iter().map(f64::ln).collect::<Vec<_>>())
    }

    /// For survival, whether each row's time, which is the target, ended in an event.
    #[must_use]
    pub fn event(mut self, event: impl Into<Target>) -> Self {
        self.source.event.get_or_insert_with(|| "event".to_owned());
        self.event = Some(event.into());
        self
    }

    /// For survival, rows in one stratum share a baseline hazard.
    #[must_use]
    pub fn strata(mut self, strata: impl IntoIterator<Item = impl ToString>) -> Self {
        self.source.strata.get_or_insert_with(|| "strata".to_owned());
        self.strata = Some(strata.into_iter().map(|stratum| stratum.to_string()).collect());
        self
    }

    pub(crate) fn event_name(&self) -> &str {
        self.source.event.as_deref().unwrap_or_default()
    }

    /// Each row's cross-validation fold.
    #[must_use]
    pub fn fold_ids(mut self, ids: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        self.fold_ids = Some(number_labels(ids));
        self
    }

    /// Rows that share a value, such as one patient's, stay together in every split.
    #[must_use]
    pub fn fold_by(mut self, values: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        self.fold_by = Some(values.into_iter().map(stable_hash).collect());
        self
    }

    /// Whose each row is. A subject's rows stay together in every split that is not given, as by `fold_by` or `fold_ids`.
    #[must_use]
    pub fn subjects(mut self, subjects: impl IntoIterator<Item = impl Hash + Eq>) -> Self {
        self.subjects = Some(subjects.into_iter().map(stable_hash).collect());
        self
    }

    /// The test set that [`test_rows`](crate::test_rows) drew before the predictors were prepared.
    #[must_use]
    pub fn test_rows(mut self, rows: Vec<usize>) -> Self {
        self.test_rows = Some(rows);
        self
    }

    /// Any list of folds, such as one that another library drew.
    #[must_use]
    pub fn splits(mut self, splits: Vec<Split>) -> Self {
        self.splits = Some(splits);
        self
    }

    /// The name of each column.
    pub fn feature_names(&self) -> Vec<String> {
        // `format!` would take a tenth of a quick fit's time.
        let name = |column: usize| ["x", itoa::Buffer::new().format(column)].concat();
        self.names.clone().unwrap_or_else(|| (0..self.design.columns()).map(name).collect())
    }

    pub(crate) fn schema(&self) -> Schema<'_> {
        Schema { width: self.design.columns(), encodings: &self.encodings }
    }

    pub(crate) fn row_weights(&self) -> Cow<'_, [f64]> {
        self.weights.as_deref().map_or_else(|| vec![1.0; self.design.rows()].into(), Cow::Borrowed)
    }

    /// As `weighed_rows`, of which there must be some.
    pub(crate) fn checked_rows(&self) -> Result<Vec<usize>> {
        let rows = self.weighed_rows()?;
        let is_empty = self.design.rows() == 0;
        require!(!rows.is_empty(), Data, "{}", if is_empty { "there are no rows" } else { "every weight is zero" });
        Ok(rows)
    }

    /// Checks everything but the values of X and of the target, and returns the rows of positive weight.
    pub(crate) fn weighed_rows(&self) -> Result<Vec<usize>> {
        let height = self.design.rows();
        let lengths = [
            ("the target", Some(self.target.len())),
            ("weights", self.weights.as_ref().map(Vec::len)),
            ("event", self.event.as_ref().map(Target::len)),
            ("strata", self.strata.as_ref().map(Vec::len)),
            ("fold_ids", self.fold_ids.as_ref().map(Vec::len)),
            ("fold_by", self.fold_by.as_ref().map(Vec::len)),
            ("subjects", self.subjects.as_ref().map(Vec::len)),
        ];
        for (name, length) in lengths {
            require!(
                length.is_none_or(|length| length == height),
                Data,
                "{name} has {} values, but X has {height} rows",
                length.unwrap_or(0)
            );
        }
        if let Some(names) = &self.names {
            require!(
                names.len() == self.design.columns(),
                Data,
                "there are {} names for {} columns",
                names.len(),
                self.design.columns()
            );
            let mut seen = IndexSet::new();
            for name in names {
                require!(seen.insert(name), Data, "two columns are named '{name}'; rename one");
            }
        }
        let unexposed = self.offset.iter().flatten().position(|value| self.source.is_exposure && !value.is_finite());
        require!(
            unexposed.is_none(),
            Data,
            "the exposure at row index {} must be above 0 and finite",
            unexposed.unwrap_or(0)
        );
        let weights = self.row_weights();
        require_usable("the weight", &weights)?;
        if let Some(row) = weights.iter().position(|&weight| weight < 0.0) {
            return Err(crate::Error::data(format!(
                "the weight at row index {row} is {}; weights cannot be negative",
                weights[row]
            )));
        }
        Ok((0..height).filter(|&row| weights[row] > 0.0).collect())
    }
}

/// Checks an offset that is given row after row, and lists it output after output.
pub(crate) fn by_output(offset: Option<&[f64]>, height: usize, outputs: usize) -> Result<Option<Vec<f64>>> {
    let Some(offset) = offset else { return Ok(None) };
    let each =
        if outputs > 1 { format!(", each of which needs one for each of {outputs} outputs") } else { String::new() };
    require!(
        offset.len() == height * outputs,
        Data,
        "offset has {} values, but X has {height} rows{each}",
        offset.len()
    );
    let offset = transposed(offset, outputs);
    offset.chunks(height.max(1)).try_for_each(|output| require_usable("the offset", output))?;
    Ok(Some(offset))
}

/// Values in lines of `length`, listed across those lines instead.
pub(crate) fn transposed(values: &[f64], length: usize) -> Vec<f64> {
    let mut across = Vec::with_capacity(values.len());
    (0..length).for_each(|first| across.extend(values.iter().skip(first).step_by(length)));
    across
}

fn require_usable(name: &str, values: &[f64]) -> Result<()> {
    match values.iter().position(|&value| !is_usable(value)) {
        Some(row) => Err(unusable(values[row], &format!("{name} at row index {row}"))),
        None => Ok(()),
    }
}
