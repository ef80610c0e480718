//! What follows from a table's header and the user's options, before any row is read.

use std::collections::HashSet;

use riata::{ColumnKey, Error, LeftOut, Note, Options, Result};

use super::Recipe;
use crate::checks::subjects::Hint;
use crate::inference::Column;
use crate::reader::Reader;
use crate::request::{Form, Request};
use crate::roles::Roles;
use crate::spelling::DateOrder;

pub(super) struct Setup<'a> {
    pub roles: &'a Roles,
    pub dates: Option<DateOrder>,
    /// The predictors that the reader holds in a form of its own, and which have no slot.
    pub packed: Vec<usize>,
    /// The slots that may say whose each row is.
    pub hinted: Vec<(usize, Hint)>,
    pub notes: Vec<Note>,
    /// Columns of the header.
    predictors: Vec<usize>,
    categorical: HashSet<usize>,
    unpenalized: HashSet<usize>,
    /// `None` stands for all.
    as_is: Option<HashSet<usize>>,
}

impl<'a> Setup<'a> {
    /// With the recipe as far as it is known.
    pub fn new(
        reader: &dyn Reader,
        roles: &'a Roles,
        dates: Option<DateOrder>,
        options: &Options,
    ) -> Result<(Self, Recipe)> {
        let casting = roles.cast(reader)?;
        let name = |column: usize| reader.header()[column].as_str();
        if let Some(&column) = casting.categorical.iter().find(|&&column| reader.is_packed(column)) {
            let name = name(column);
            return Err(Error::Options(format!(
                "categorical has no meaning for '{name}', which is sparse or a genotype"
            )));
        }
        let categorical = HashSet::from_iter(casting.categorical);
        let mut request = Request::default();
        let mut packed = Vec::new();
        let mut indexes = Vec::new();
        let mut nested = Vec::new();
        for &column in &casting.predictors {
            let declared = reader.declared(column);
            let is_categorical = categorical.contains(&column);
            if reader.is_packed(column) {
                packed.push(column);
            } else if declared.is_nested {
                nested.push(name(column));
            } else if declared.is_index && roles.columns.is_none() && !is_categorical {
                indexes.push(name(column));
            } else {
                request.add(column, if is_categorical || declared.is_category { Form::Level } else { Form::Value });
            }
        }
        let given = casting.predictors.into_iter().filter(|&column| !indexes.contains(&name(column))).collect();
        let predictors = request.columns.len();
        let by_row = casting.by_row.requested(&mut request);

        let listed = options.as_is.iter().flat_map(|list| &list.0);
        let find = |name: &String| reader.find(name).map_err(|error| Error::Options(format!("as_is: {error}")));
        let is_all = options.is_all_as_is() || roles.is_matrix;
        let as_is: Option<HashSet<usize>> = (!is_all).then(|| listed.map(find).collect::<Result<_>>()).transpose()?;
        let may_hint = |&column: &usize| {
            let is_outcome = casting.by_row.outcomes().any(|outcome| outcome.slot == column);
            as_is.as_ref().is_some_and(|listed| !listed.contains(&column))
                && !(is_outcome || reader.is_packed(column) || reader.declared(column).is_nested)
        };
        let hint = |column: usize| Some((column, Hint::of(name(column), casting.ids.contains(&column))?));
        let hinted = (0..reader.header().len()).filter_map(hint).filter(|(column, _)| may_hint(column));
        let hinted = hinted.map(|(column, hint)| (request.add(column, Form::Key), hint)).collect();

        let named = |key: &ColumnKey| if let ColumnKey::Name(name) = key { reader.find(name).ok() } else { None };
        let unpenalized = options.unpenalized.iter().flat_map(|list| &list.0).filter_map(named).collect();
        let logged = Vec::from_iter(options.log.iter().flat_map(|list| &list.0).filter_map(named));
        let slots = (0..predictors).chain(by_row.targets.iter().map(|outcome| outcome.slot));
        let logged = slots.filter(|&slot| logged.contains(&request.columns[slot])).collect();
        let is_unnamed = reader.header().first().is_some_and(String::is_empty);
        let notes = [
            is_unnamed.then(|| Note::info("The first column has no name, so it is taken for row labels and left out.")),
            Note::listing(
                "Left out as the stored index, which identifies rows",
                &indexes,
                " Listing one under columns keeps it.",
            ),
            Note::listing(
                "Left out, as each cell is a list or a record of several values",
                &nested,
                " Give each value a column.",
            ),
        ];
        let recipe = Recipe {
            header: reader.header().to_vec(),
            na: roles.codes(reader, &request)?,
            request,
            predictors,
            by_row,
            is_plink: !reader.plink_keys().is_empty(),
            family: options.family,
            missing: roles.missing,
            threads: options.threads,
            most_values: usize::MAX,
            logged,
            ..Recipe::default()
        };
        let notes = notes.into_iter().flatten().collect();
        Ok((Self { roles, dates, packed, hinted, notes, predictors: given, categorical, unpenalized, as_is }, recipe))
    }

    /// What is known of a column of the header besides its cells.
    pub fn column<'b>(&self, reader: &'b dyn Reader, column: usize) -> Column<'b> {
        Column {
            name: &reader.header()[column],
            declared: reader.declared(column),
            is_categorical: self.categorical.contains(&column),
            is_listed: self.roles.columns.is_some(),
            dates: self.dates,
        }
    }

    /// The user's predictors that the recipe has no variable for.
    pub fn left_out(&self, recipe: &Recipe) -> Vec<LeftOut> {
        let in_variables = recipe.variables.iter().map(|variable| recipe.request.columns[variable.slot]);
        let mut is_kept = vec![false; recipe.header.len()];
        in_variables.chain(self.packed.iter().copied()).for_each(|column| is_kept[column] = true);
        let others = self.predictors.iter().enumerate().filter(|&(_, &column)| !is_kept[column]);
        others.map(|(position, &column)| LeftOut { position, name: recipe.header[column].clone() }).collect()
    }

    /// Whether the checks are to leave a column alone.
    pub fn is_as_is(&self, column: usize) -> bool {
        self.as_is.as_ref().is_none_or(|listed| listed.contains(&column))
    }

    pub fn is_unpenalized(&self, column: usize) -> bool {
        self.unpenalized.contains(&column)
    }
}
