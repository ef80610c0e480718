//! The fitted model, as Python sees it.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArrayMethods};
use pyo3::prelude::*;
use pythonize::pythonize;
use riata::{Curve, Performance, Solution};

use crate::call::exception;
use crate::inputs::Inputs;

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "riata._native")]
pub struct Model(pub riata::Model);

/// A matrix with a row of coefficients for each solution, and the intercepts.
fn solution_arrays<'py>(
    py: Python<'py>,
    solutions: &[Solution],
    width: usize,
) -> PyResult<(Bound<'py, PyArray2<f64>>, Vec<f64>)> {
    let matrix = PyArray2::zeros(py, [solutions.len(), width], false);
    for (row, solution) in matrix.readwrite().as_slice_mut()?.chunks_mut(width.max(1)).zip(solutions) {
        solution.terms().for_each(|(column, value)| row[column] = value);
    }
    Ok((matrix, solutions.iter().map(|solution| solution.intercept).collect()))
}

/// The lambdas, coefficients, intercepts, gaps and shares explained.
pub fn path_arrays<'py>(py: Python<'py>, path: &riata::Path, width: usize) -> PyResult<Any<'py>> {
    let (coefficients, intercepts) = solution_arrays(py, &path.solutions, width)?;
    Ok((&path.lambdas, coefficients, intercepts, &path.gaps, &path.explained).into_pyobject(py)?.into_any())
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn from_json(text: &str) -> PyResult<Self> {
        riata::Model::from_json(text).map(Self).map_err(exception)
    }

    #[staticmethod]
    fn load(path: PathBuf) -> PyResult<Self> {
        riata_table::load_model(&path).map(Self).map_err(exception)
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn save(&self, path: PathBuf) -> PyResult<()> {
        Ok(riata_table::save_model(&self.0, &path)?)
    }

    fn summary(&self) -> String {
        riata_report::summary(&self.0, riata_report::ONE_SCREEN)
    }

    /// What `--json` prints.
    fn result<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        Ok(pythonize(py, &riata_report::model_json(&self.0))?)
    }

    /// The source's column names, the classes, the intercept, the gap and the null model's intercept.
    fn basics<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let model = &self.0;
        let classes = model.classes.as_ref().map(|classes| [&classes.negative, &classes.positive]);
        Ok(pythonize(py, &(&model.source, classes, model.solution.intercept, model.gap, model.null_intercept))?)
    }

    fn feature_names(&self) -> &[String] {
        &self.0.feature_names
    }

    fn coefficients<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.coefficients())
    }

    fn path<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        path_arrays(py, &self.0.path, self.0.feature_names.len())
    }

    /// The cross-validation as it is saved, the fold of each row, and each curve's fold scores.
    fn cv<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        let Some(cv) = &self.0.cv else { return Ok(None) };
        let scores: Vec<_> = cv.curves.iter().map(|curve: &Curve| &curve.fold_scores).collect();
        Ok(Some((pythonize(py, cv)?, PyArray2::from_vec2(py, &cv.fold_ids)?, scores).into_pyobject(py)?.into_any()))
    }

    /// For each curve and fold that was kept, the coefficients and intercepts along the grid.
    fn fold_paths<'py>(&self, py: Python<'py>) -> PyResult<Vec<Vec<Any<'py>>>> {
        let fold = |solutions: &Vec<Solution>| {
            Ok(solution_arrays(py, solutions, self.0.feature_names.len())?.into_pyobject(py)?.into_any())
        };
        self.0
            .cv
            .iter()
            .flat_map(|cv| &cv.curves)
            .map(|curve| curve.fold_solutions.iter().map(fold).collect())
            .collect()
    }

    /// Each row's linear predictor, or its expected target, and the notes on reading a table.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'py>,
        linear: bool,
    ) -> PyResult<(Bound<'py, PyArray1<f64>>, Vec<String>)> {
        let inputs = inputs.borrow()?;
        let (mut values, notes) = py.detach(|| inputs.predict(&self.0)).map_err(exception)?;
        values.iter_mut().filter(|_| !linear).for_each(|value| *value = self.0.family.mean(*value));
        Ok((PyArray1::from_vec(py, values), notes))
    }

    fn score<'py>(&self, py: Python<'py>, inputs: Inputs<'py>) -> PyResult<(Any<'py>, Vec<String>)> {
        let (performance, notes) = self.scored(py, &inputs)?;
        Ok((pythonize(py, &performance.figures())?, notes))
    }

    /// The same model, with its performance on a test set.
    fn tested(&self, py: Python<'_>, inputs: Inputs<'_>) -> PyResult<Self> {
        let (performance, notes) = self.scored(py, &inputs)?;
        let mut model = self.0.clone();
        model.test = Some(performance);
        model.notes.extend(notes);
        Ok(Self(model))
    }
}

impl Model {
    fn scored(&self, py: Python<'_>, inputs: &Inputs<'_>) -> PyResult<(Performance, Vec<String>)> {
        let inputs = inputs.borrow()?;
        py.detach(|| inputs.score(&self.0)).map_err(exception)
    }
}
