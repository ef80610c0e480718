//! Reading a table to fit a model to.

use riata::{Error, List, Options, Result, keywords, list_some};

use crate::reader::Reader;
use crate::table::{Casting, Table, plural};

keywords! {
    /// What is done about a missing predictor.
    Missing, "missing" {
        /// Use the column's mean over the rows that are not in the test set.
        Fill = "fill",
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
    /// The column to predict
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
    /// Each row's weight
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub weights: Option<String>,
    /// A known term of each row's linear predictor
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub offset: Option<String>,
    /// Each row's cross-validation fold
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub fold_ids: Option<String>,
    /// Rows that share a value in this column stay together in every split
    #[cfg_attr(feature = "clap", arg(long, value_name = "COLUMN"))]
    pub fold_by: Option<String>,
    /// What is done about a missing predictor (default: fill)
    #[cfg_attr(feature = "clap", arg(long))]
    pub missing: Option<Missing>,
    /// Codes that mean a missing value, such as 999, beyond an empty cell and NA
    #[cfg_attr(feature = "clap", arg(long, value_name = "CODES", allow_hyphen_values = true))]
    pub na: Option<List<riata::Label>>,
}

impl Roles {
    /// The options that only a table can take.
    pub const TABLE_ONLY: &[&str] = &["id", "drop", "columns", "missing", "na"];

    fn cast(&self, reader: &dyn Reader) -> Result<Casting> {
        let one = |name: &Option<String>| name.as_deref().map(|name| reader.find(name)).transpose();
        let many = |names: &Option<List<String>>| {
            names.iter().flat_map(|list| &list.0).map(|name| reader.find(name)).collect::<Result<Vec<_>>>()
        };
        let target = reader.find(&self.target)?;
        let (weights, offset, fold_ids, fold_by) =
            (one(&self.weights)?, one(&self.offset)?, one(&self.fold_ids)?, one(&self.fold_by)?);
        let mut taken: Vec<bool> = reader.header().iter().map(String::is_empty).collect();
        [weights, offset, fold_ids, fold_by]
            .into_iter()
            .flatten()
            .chain(many(&self.id)?)
            .chain(many(&self.drop)?)
            .for_each(|column| taken[column] = true);
        let clash = |column: usize, role: &str| {
            Error::Options(format!("'{}' is {role}, so it cannot have another role too", reader.header()[column]))
        };
        if std::mem::replace(&mut taken[target], true) {
            return Err(clash(target, "the target"));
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
        let na = self.na.iter().flat_map(|list| &list.0).map(ToString::to_string).collect();
        Ok(Casting { predictors, target: Some(target), weights, offset, fold_ids, fold_by, id: None, na })
    }
}

/// Reads the whole table and deals with its gaps. The options say which rows are the test set.
pub fn read_for_fit(reader: &mut dyn Reader, roles: &Roles, options: &Options) -> Result<Table> {
    let casting = roles.cast(reader)?;
    let mut table = Table::read(reader, &casting, usize::MAX, roles.missing == Some(Missing::Drop))?;
    if table.rows() == 0 {
        return Err(Error::Data(
            format!("{} has no rows to fit. {}", reader.name(), table.notes.join(" ")).trim_end().to_owned(),
        ));
    }
    if reader.header()[0].is_empty() {
        table.notes.push("The first column has no name, so it is taken for row labels and left out.".to_owned());
    }
    let (gaps, width) = (table.gaps(), table.names.len());
    match gaps.first() {
        Some(first) if roles.missing == Some(Missing::Error) => {
            Err(reader.fault(table.positions[first / width], casting.predictors[first % width], "the value is missing"))
        }
        Some(_) => fill(&mut table, &gaps, options).map(|()| table),
        None => Ok(table),
    }
}

fn fill(table: &mut Table, gaps: &[usize], options: &Options) -> Result<()> {
    let width = table.names.len();
    gaps.iter().for_each(|&cell| table.values[cell] = 0.0);
    let mut weights = table.row_values.weights.clone().unwrap_or_else(|| vec![1.0; table.rows()]);
    riata::test_rows(&table.data()?, options)?.into_iter().for_each(|row| weights[row] = 0.0);
    gaps.iter().for_each(|&cell| table.values[cell] = f64::NAN);

    // A running mean stays exactly at the value of a constant column, which a sum would not.
    let (mut means, mut totals) = (vec![0.0; width], vec![0.0; width]);
    for (row, &weight) in table.values.chunks(width).zip(&weights).filter(|(_, weight)| **weight > 0.0) {
        for ((value, mean), total) in
            row.iter().zip(&mut means).zip(&mut totals).filter(|((value, _), _)| !value.is_nan())
        {
            *total += weight;
            *mean += (value - *mean) * (weight / *total);
        }
    }
    let mut counts = vec![0; width];
    for &cell in gaps {
        table.values[cell] = means[cell % width];
        counts[cell % width] += 1;
    }
    let columns: Vec<String> = table
        .names
        .iter()
        .zip(counts)
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| format!("{name} ({count})"))
        .collect();
    table.notes.push(format!(
        "Filled {} with the column's mean: {}.",
        plural(gaps.len(), "missing cell"),
        list_some(&columns, 8)
    ));
    Ok(())
}
