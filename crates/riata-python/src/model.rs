//! The fitted model, as Python sees it.

use std::path::PathBuf;

use numpy::{PyArray1, PyArray2, PyArray3, PyArrayMethods, PyReadonlyArray1};
use pyo3::prelude::*;
use pythonize::pythonize;
use riata::{Curve, Explanation, Solution};
use riata_table::Wanted;
use riata_workflow::Batch;

use crate::call::{Call, exception, warn, warn_of_cells};
use crate::inputs::Inputs;

type Any<'py> = Bound<'py, PyAny>;

#[pyclass(frozen, module = "riata._native")]
pub struct Model(pub riata::Model);

/// The coefficients by solution, output and column, and the intercepts by solution and output.
fn solution_arrays<'py>(py: Python<'py>, solutions: &[Solution], width: usize) -> PyResult<(Any<'py>, Any<'py>)> {
    let shape = [solutions.len(), solutions.first().map_or(1, |first| first.outputs().count())];
    let array = PyArray3::<f64>::zeros(py, [shape[0], shape[1], width], false);
    let outputs = solutions.iter().flat_map(Solution::outputs);
    for (row, output) in array.readwrite().as_slice_mut()?.chunks_mut(width.max(1)).zip(outputs.clone()) {
        output.terms().for_each(|(column, value)| row[column] = value);
    }
    let intercepts = PyArray1::from_iter(py, outputs.map(|output| output.intercept)).reshape(shape)?;
    Ok((array.into_any(), intercepts.into_any()))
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

    /// The source's column names, the classes or the targets, the family, the intercepts, the gap and the null model's intercepts.
    fn basics<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        let model = &self.0;
        let classes = model.classes.iter().flat_map(|classes| [&classes.negative, &classes.positive]);
        let intercepts: Vec<f64> = model.solution.outputs().map(|output| output.intercept).collect();
        let labels = Vec::from_iter(classes.chain(&model.outputs));
        let nulls = [&[model.null_intercept], &model.null_rest[..]].concat();
        Ok(pythonize(py, &(&model.source, labels, model.family, intercepts, model.gap, nulls))?)
    }

    /// The arrays of the solutions at other values of lambda.
    fn solve_at<'py>(&self, py: Python<'py>, call: Call<'py>, lambdas: Vec<f64>) -> PyResult<Any<'py>> {
        let path = call
            .with_data(py, |data, options, observer, _| riata::solve_at(data, options, &self.0, &lambdas, observer))?;
        path_arrays(py, &path, self.0.feature_names.len())
    }

    fn baselines<'py>(&self, py: Python<'py>) -> PyResult<Any<'py>> {
        Ok(pythonize(py, &self.0.survival.as_ref().map(|survival| &survival.baselines))?)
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

    /// The cross-validation as it is saved, the fold of each row, each curve's fold scores, and the out-of-fold predictions.
    fn cv<'py>(&self, py: Python<'py>) -> PyResult<Option<Any<'py>>> {
        let Some(cv) = &self.0.cv else { return Ok(None) };
        let scores: Vec<_> = cv.curves.iter().map(|curve: &Curve| &curve.fold_scores).collect();
        let predictions = PyArray1::from_vec(py, self.0.means_of(&cv.predictors));
        Ok(Some(
            (pythonize(py, cv)?, PyArray2::from_vec2(py, &cv.fold_ids)?, scores, predictions)
                .into_pyobject(py)?
                .into_any(),
        ))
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

    /// The table's columns that applying the model takes.
    fn needed_columns(&self) -> Vec<&str> {
        self.0.effects().iter().map(|effect| effect.term.column_name()).collect()
    }

    fn checked_threshold(&self, given: Option<f64>) -> PyResult<f64> {
        self.0.checked_threshold(given).map_err(exception)
    }

    fn page(&self, threshold: Option<f64>) -> PyResult<String> {
        riata_report::model_page(&self.0, threshold).map_err(exception)
    }

    fn plot(&self, kind: &str) -> PyResult<String> {
        kind.parse().and_then(|kind| riata_report::plot(&self.0, kind)).map_err(exception)
    }

    fn notebook_view(&self) -> String {
        riata_report::notebook_view(&self.0)
    }

    /// Each row's linear predictors, expected targets or survival by `times`.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        inputs: Inputs<'py>,
        linear: bool,
        times: Option<Vec<f64>>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let input = inputs.borrow()?;
        let mut values = Vec::new();
        let predict = |batch: Batch| {
            values.extend(match &times {
                Some(times) => batch.survival_at(times),
                None if linear => batch.linear_predictor(),
                None => batch.predict(),
            }?);
            Ok(())
        };
        let wanted = Wanted { strata: times.is_some(), ..Wanted::default() };
        let notes = py.detach(|| input.apply(&self.0, wanted, predict)).map_err(exception)?;
        warn(py, &notes).map(|()| PyArray1::from_vec(py, values))
    }

    /// Linear predictors, row after row, as expected targets.
    fn means_of<'py>(
        &self,
        py: Python<'py>,
        predictors: PyReadonlyArray1<'py, f64>,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        Ok(PyArray1::from_vec(py, self.0.means_of(predictors.as_slice()?)))
    }

    /// For expected targets, row after row: each one's lower and upper bound.
    fn bounds<'py>(&self, py: Python<'py>, means: PyReadonlyArray1<'py, f64>, level: f64) -> PyResult<Any<'py>> {
        let intervals = self.0.intervals(level).map_err(exception)?;
        let bounds = means.as_slice()?.chunks(self.0.output_count()).flat_map(|row| intervals.bounds(row)).flatten();
        Ok(PyArray1::from_iter(py, bounds).into_any())
    }

    /// For probabilities, row after row: each row's set of classes.
    fn class_sets<'py>(&self, py: Python<'py>, means: PyReadonlyArray1<'py, f64>, level: f64) -> PyResult<Any<'py>> {
        let intervals = self.0.intervals(level).map_err(exception)?;
        let sets = means.as_slice()?.chunks(self.0.output_count()).map(|row| intervals.classes(row));
        Ok(pythonize(py, &Vec::from_iter(sets))?)
    }

    /// The fields of `Explanation` in `python/riata/_results.py`, in order.
    fn explain<'py>(&self, py: Python<'py>, inputs: Inputs<'py>, count: usize, output: usize) -> PyResult<Any<'py>> {
        let inputs = inputs.borrow()?;
        let mut last = Explanation::default();
        let mut rows = 0;
        let mut contributions = Vec::new();
        let mut largest = Vec::new();
        let mut others = Vec::new();
        let mut flags = Vec::new();
        let explain = |batch: Batch| {
            last = batch.explain(&batch.predictor.each_output()[output])?;
            rows += batch.rows();
            flags.extend_from_slice(batch.flags);
            for row in 0..batch.rows() {
                let (first, rest) = last.largest(row, count);
                contributions.extend(last.contributions.iter().map(|column| column[row]));
                largest.extend(first);
                others.push(rest);
            }
            Ok(())
        };
        let notes = py.detach(|| inputs.apply(&self.0, Wanted::default(), explain)).map_err(exception)?;
        let contributions = PyArray1::from_vec(py, contributions).reshape([rows, last.names.len()])?;
        let largest = PyArray1::from_vec(py, largest).reshape([rows, count.min(last.names.len())])?;
        let fields = (last.baseline, last.names, contributions, largest, PyArray1::from_vec(py, others), flags);
        warn(py, &notes)?;
        Ok(fields.into_pyobject(py)?.into_any())
    }

    fn score<'py>(&self, py: Python<'py>, inputs: Inputs<'py>) -> PyResult<Any<'py>> {
        let input = inputs.borrow()?;
        let (performance, notes) = py.detach(|| input.score(&self.0)).map_err(exception)?;
        warn(py, &notes)?;
        Ok(pythonize(py, &performance.figures())?)
    }

    /// The same model, with its performance on a test set.
    fn tested(&self, py: Python<'_>, inputs: Inputs<'_>) -> PyResult<Self> {
        let input = inputs.borrow()?;
        let mut model = self.0.clone();
        let notes = py.detach(|| input.test(&mut model)).map_err(exception)?;
        warn_of_cells(py, &notes).map(|()| Self(model))
    }
}
