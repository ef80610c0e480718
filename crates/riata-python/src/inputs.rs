//! Python's arrays and tables, borrowed in a form that needs no interpreter lock.

use std::path::PathBuf;

use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use riata::{Design, Label, Target, Values};
use riata_table::{Cells, RowValues};
use riata_workflow::{Input, Source};

use crate::call::{exception, parse};

type Vector<'py, T = f64> = PyReadonlyArray1<'py, T>;

#[derive(FromPyObject)]
pub enum Column<'py> {
    Numbers(Vector<'py>),
    Levels { levels: Bound<'py, PyAny> },
    Labels(Bound<'py, PyAny>),
}

pub fn cells<'a>((name, column): &'a (String, Column<'_>)) -> PyResult<(String, Cells<'a>)> {
    Ok(match column {
        Column::Numbers(numbers) => (name.clone(), Cells::Numbers(numbers.as_slice()?)),
        Column::Levels { levels } => (name.clone(), Cells::Levels(parse(levels)?)),
        Column::Labels(labels) => (name.clone(), Cells::Labels(parse(labels)?)),
    })
}

impl Column<'_> {
    fn target(&self) -> PyResult<Target> {
        Ok(match self {
            Self::Numbers(numbers) => Target::Numbers(numbers.to_vec()?),
            Self::Labels(labels) | Self::Levels { levels: labels } => Target::Labels(parse::<Vec<Label>>(labels)?),
        })
    }
}

#[derive(FromPyObject)]
enum Predictors<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    /// The arguments of `Design::from_sparse_columns`.
    Sparse(usize, Vector<'py, usize>, Vector<'py, u32>, Vector<'py>),
    File(PathBuf),
    Frame(Vec<(String, Column<'py>)>),
}

/// See `Inputs` in `python/riata/_inputs.py`.
#[derive(FromPyObject)]
pub struct Inputs<'py> {
    x: Predictors<'py>,
    indexes: usize,
    y: Option<Column<'py>>,
    targets: Option<Vec<(String, Vector<'py>)>>,
    roles: Option<Bound<'py, PyAny>>,
    reading: Option<Bound<'py, PyAny>>,
    names: Option<Vec<String>>,
    weights: Option<Vector<'py>>,
    offset: Option<Vector<'py>>,
    exposure: Option<Vector<'py>>,
    event: Option<Column<'py>>,
    strata: Option<Vec<String>>,
    fold_ids: Option<Vector<'py, usize>>,
    fold_by: Option<Vector<'py, usize>>,
    splits: Option<Vec<(Vector<'py, usize>, Vector<'py, usize>)>>,
}

fn dense<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Source<'a>>
where
    &'a [T]: Into<Values<'a>>,
{
    let values: Values = array.as_slice()?.into();
    let design = match array.is_fortran_contiguous() {
        true => Design::from_columns(values, array.shape()[0], array.shape()[1]),
        false => Design::from_rows(values, array.shape()[0], array.shape()[1]),
    };
    design.map(Source::Matrix).map_err(exception)
}

impl Inputs<'_> {
    pub fn borrow(&self) -> PyResult<Input<'_>> {
        fn copy<T: Element + Copy>(vector: &Option<Vector<'_, T>>) -> PyResult<Option<Vec<T>>> {
            Ok(vector.as_ref().map(|vector| vector.to_vec()).transpose()?)
        }
        let source = match &self.x {
            Predictors::Double(array) => dense(array)?,
            Predictors::Single(array) => dense(array)?,
            Predictors::Sparse(rows, starts, indices, values) => {
                let design =
                    Design::from_sparse_columns(*rows, starts.as_slice()?, indices.as_slice()?, values.as_slice()?);
                Source::Matrix(design.map_err(exception)?)
            }
            Predictors::File(path) => Source::File(path),
            Predictors::Frame(columns) => {
                Source::Frame { columns: columns.iter().map(cells).collect::<PyResult<_>>()?, indexes: self.indexes }
            }
        };
        let named = |(name, values): &(String, Vector)| PyResult::Ok((name.clone(), values.to_vec()?));
        let target = match &self.y {
            Some(column) => column.target()?,
            None => Target::Several(self.targets.iter().flatten().map(named).collect::<PyResult<_>>()?),
        };
        let split =
            |(training, held): &(Vector<usize>, Vector<usize>)| PyResult::Ok((training.to_vec()?, held.to_vec()?));
        let mut input = Input::new(source);
        input.target = target;
        input.roles = self.roles.as_ref().map(parse).transpose()?.unwrap_or_default();
        input.reading = self.reading.as_ref().map(parse).transpose()?.unwrap_or_default();
        input.names = self.names.as_deref();
        input.row_values = RowValues {
            weights: copy(&self.weights)?,
            offset: copy(&self.offset)?,
            exposure: copy(&self.exposure)?,
            event: self.event.as_ref().map(Column::target).transpose()?,
            strata: self.strata.clone(),
            fold_ids: copy(&self.fold_ids)?,
            fold_by: copy(&self.fold_by)?,
            subjects: None,
        };
        input.splits = self.splits.as_ref().map(|splits| splits.iter().map(split).collect()).transpose()?;
        Ok(input)
    }
}
