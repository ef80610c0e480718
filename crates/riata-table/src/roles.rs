//! What a table's columns are for.

use riata::{Error, Label, List, PerColumn, Result, keywords};

use crate::na::Na;
use crate::outcome::Outcome;
use crate::reader::Reader;
use crate::request::Request;
use crate::row_slots::RowSlots;

keywords! {
    /// What is done about a missing predictor.
    Missing, "missing" {
        /// A number gets the mean of the rows that are not in the test set; a category, a level of its own.
        Fill = "fill",
        /// The same, and a number also gets a variable that says where it is missing.
        Indicate = "indicate",
        /// Leave the row out.
        Drop = "drop",
        /// Stop, and name the cell.
        Error = "error",
    }
}

/// What a table's columns are for. A column with no role is a predictor.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(deny_unknown_fields)]
pub struct Roles {
    /// The column to predict; several columns of numbers share one selection
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub target: String,
    /// Columns that identify rows
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS"))]
    pub id: Option<List<String>>,
    /// Columns to leave out
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS"))]
    pub drop: Option<List<String>>,
    /// The only predictors to use
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS"))]
    pub columns: Option<List<String>>,
    /// Columns that are categories, with their levels exactly as written
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMNS"))]
    pub categorical: Option<List<String>>,
    /// The level that a category's effects are shown against, as COLUMN=LEVEL (default: the commonest, or no beside yes)
    #[cfg_attr(feature = "clap", arg(long, value_name = "LEVELS"))]
    pub reference: Option<PerColumn<Label>>,
    /// Each row's weight
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub weights: Option<String>,
    /// A known term of each row's linear predictor; with several classes or targets, a column for each
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub offset: Option<String>,
    /// The time or the size that each row's count accrues over; its logarithm is the offset
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub exposure: Option<String>,
    /// For survival, whether the time in the target ended in an event or was censored
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub event: Option<String>,
    /// For survival, rows that share a value in this column share a baseline hazard
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub strata: Option<String>,
    /// Each row's cross-validation fold
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub fold_ids: Option<String>,
    /// Rows that share a value in this column stay together in every split
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub fold_by: Option<String>,
    /// What is done about a missing predictor (default: fill)
    #[cfg_attr(feature = "clap", arg(long))]
    pub missing: Option<Missing>,
    /// Codes that mean a missing value, beyond an empty cell and NA: 999 in every column, or smoker=9 in one
    #[cfg_attr(feature = "clap", arg(long, value_name = "CODES", allow_hyphen_values = true))]
    pub na: Option<List<Label>>,
    /// Whether the table is a bare matrix, whose values are never altered.
    #[cfg_attr(feature = "clap", arg(skip))]
    #[serde(default)]
    pub is_matrix: bool,
}

/// The header's column for each role.
pub(crate) struct Casting {
    pub predictors: Vec<usize>,
    pub categorical: Vec<usize>,
    pub ids: Vec<usize>,
    pub by_row: RowSlots,
}

impl Roles {
    /// The options that only a table can take.
    pub const TABLE_ONLY: &[&str] = &["id", "drop", "columns", "categorical", "reference", "missing", "na"];

    /// The user's codes for a missing value, and in PLINK's tables its own.
    pub(crate) fn codes(&self, reader: &dyn Reader, request: &Request) -> Result<Na> {
        let own = self.na.iter().flat_map(|list| &list.0).map(ToString::to_string);
        Na::parse(own.chain(reader.plink_keys().first().map(|_| "-9".to_owned())), reader, request)
    }

    pub(crate) fn cast(&self, reader: &dyn Reader) -> Result<Casting> {
        let one = |name: &Option<String>| name.as_deref().map(|name| reader.find(name)).transpose();
        let many = |names: &Option<List<String>>| {
            names.iter().flat_map(|list| &list.0).map(|name| reader.find(name)).collect::<Result<Vec<_>>>()
        };
        let by_row = RowSlots {
            targets: reader.find_several(&self.target)?.into_iter().map(Outcome::at).collect(),
            event: one(&self.event)?.map(Outcome::at),
            weights: one(&self.weights)?,
            offsets: self.offset.as_deref().map(|list| reader.find_several(list)).transpose()?.unwrap_or_default(),
            exposure: one(&self.exposure)?,
            strata: one(&self.strata)?,
            fold_ids: one(&self.fold_ids)?,
            fold_by: one(&self.fold_by)?,
            subject: None,
        };
        let ids = many(&self.id)?;
        let mut taken: Vec<bool> = reader.header().iter().map(String::is_empty).collect();
        by_row
            .besides_targets()
            .chain(reader.plink_keys())
            .chain(ids.iter().copied())
            .chain(many(&self.drop)?)
            .for_each(|column| taken[column] = true);
        let clash = |column: usize, role: &str| {
            Error::Options(format!("'{}' is {role}, so it cannot have another role too", reader.header()[column]))
        };
        if let Some(target) = by_row.targets.iter().find(|target| std::mem::replace(&mut taken[target.slot], true)) {
            return Err(clash(target.slot, "the target"));
        }
        let mut predictors = if self.columns.is_some() {
            many(&self.columns)?
        } else {
            (0..taken.len()).filter(|&column| !taken[column]).collect()
        };
        if let Some(&column) = predictors.iter().find(|&&column| taken[column]) {
            return Err(clash(column, "listed as a predictor"));
        }
        let mut seen = std::collections::HashSet::new();
        predictors.retain(|&column| seen.insert(column));
        let categorical = many(&self.categorical)?;
        if let Some(&column) = categorical.iter().find(|&column| !seen.contains(column)) {
            let name = &reader.header()[column];
            return Err(Error::Options(format!("categorical has no meaning for '{name}', which is not a predictor")));
        }
        Ok(Casting { predictors, categorical, ids, by_row })
    }
}
