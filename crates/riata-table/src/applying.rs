//! Reading a table to apply a model to.

use std::collections::{HashMap, HashSet};

use riata::{Error, Model, Performance, Result};

use crate::reader::Reader;
use crate::table::{Casting, Table, plural};

/// Matches a table's columns to a model by name. Only the selected variables need be there.
pub struct Applier<'a> {
    reader: &'a mut dyn Reader,
    /// The model on its selected variables alone.
    model: Model,
    casting: Casting,
    filled: usize,
}

impl<'a> Applier<'a> {
    /// `id` names a column to carry along.
    pub fn new(reader: &'a mut dyn Reader, model: &Model, id: Option<&str>) -> Result<Self> {
        let offered: HashSet<&String> = model.feature_names.iter().collect();
        let model = model.compact();
        let exact: HashMap<&String, usize> = reader.header().iter().zip(0..).collect();
        let needed = |name: &String| {
            let found = exact.get(name).map_or_else(|| reader.find(name), |&column| Ok(column));
            match found {
                Ok(column) if reader.header()[column] == *name || !offered.contains(&reader.header()[column]) => {
                    Ok(column)
                }
                // The name differs only in case, but belongs to another of the model's predictors.
                Ok(_) => Err(Error::Data(format!("the model needs a column that {} lacks: '{name}'", reader.name()))),
                Err(error) => Err(Error::Data(format!("the model needs a column that is absent from {error}"))),
            }
        };
        let casting = Casting {
            predictors: model.feature_names.iter().map(needed).collect::<Result<_>>()?,
            offset: model.source.offset.as_ref().map(needed).transpose()?,
            id: id.map(|id| reader.find(id)).transpose()?,
            na: model.source.na.clone(),
            ..Casting::default()
        };
        Ok(Self { reader, model, casting, filled: 0 })
    }

    fn read(&mut self, limit: usize) -> Result<Table> {
        let mut table = Table::read(self.reader, &self.casting, limit, false)?;
        let mut means = vec![0.0; self.model.selected.len()];
        self.model.selected.iter().for_each(|variable| means[variable.column] = variable.mean);
        for cell in table.gaps() {
            table.values[cell] = means[cell % means.len()];
            self.filled += 1;
        }
        Ok(table)
    }

    /// The next rows and their linear predictors, or `None` at the end.
    pub fn predict_some(&mut self) -> Result<Option<(Table, Vec<f64>)>> {
        let table = self.read(((1 << 16) / (self.model.selected.len() + 1)).max(64))?;
        let predictors = self.model.linear_predictor(&table.design()?, table.row_values.offset.as_deref())?;
        Ok((table.rows() > 0).then_some((table, predictors)))
    }

    /// Scores the model on the whole table, with the weights if it has that column, and gives the notes.
    pub fn score(mut self) -> Result<(Performance, Vec<String>)> {
        self.casting.target = Some(self.reader.find(&self.model.source.target)?);
        self.casting.weights = self.model.source.weights.as_ref().and_then(|name| self.reader.find(name).ok());
        let table = self.read(usize::MAX)?;
        let performance = self
            .model
            .score(&table.data()?)
            .map_err(|error| Error::Data(format!("{}: {error}", self.reader.name())))?;
        let mut notes = [table.notes, self.notes()].concat();
        if let (Some(name), None) = (&self.model.source.weights, self.casting.weights) {
            notes.push(format!("There is no column '{name}' of weights, so every row counts equally."));
        }
        Ok((performance, notes))
    }

    /// What has been done to the rows read so far.
    pub fn notes(&self) -> Vec<String> {
        let note = || {
            format!("Filled {} of {} with the training mean.", plural(self.filled, "missing cell"), self.reader.name())
        };
        (self.filled > 0).then(note).into_iter().collect()
    }
}
