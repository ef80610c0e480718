//! One call into the engine: its options, the interpreter lock, Ctrl-C and errors.

use std::sync::OnceLock;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use riata::{Data, Error, Model, Observer, Options};
use riata_table::Training;
use serde::de::DeserializeOwned;

use crate::inputs::Inputs;

pub fn exception(error: Error) -> PyErr {
    let message = riata_report::printable(&error.to_string());
    match error {
        Error::File(kind, _) => std::io::Error::new(kind, message).into(),
        Error::NotConverged { .. } => PyRuntimeError::new_err(message),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(message),
    }
}

/// Reads a dictionary into one of the libraries' option types, naming the key that is wrong.
pub fn parse<T: DeserializeOwned>(options: &Bound<'_, PyAny>) -> PyResult<T> {
    serde_path_to_error::deserialize(&mut pythonize::Depythonizer::from_object(options))
        .map_err(|error| PyValueError::new_err(error.to_string()))
}

#[derive(FromPyObject)]
pub struct Call<'py> {
    inputs: Inputs<'py>,
    options: Bound<'py, PyAny>,
    /// Called with the share that is done.
    progress: Option<Py<PyAny>>,
}

/// Runs `work` with the interpreter lock released, and an observer that hears Ctrl-C and tells `progress`.
pub fn watched<T: Send>(
    py: Python<'_>,
    progress: Option<&Py<PyAny>>,
    work: impl FnOnce(&dyn Observer) -> riata::Result<T> + Send,
) -> PyResult<T> {
    let raised = OnceLock::new();
    let observer = |done: f64| {
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            progress.map(|progress| progress.call1(py, (done,))).transpose()
        });
        outcome.map_err(|error| raised.set(error)).is_ok()
    };
    let outcome = py.detach(|| work(&observer));
    raised.into_inner().map_or_else(|| outcome.map_err(exception), Err)
}

impl Call<'_> {
    /// Runs `work` on the data, all of it in memory.
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Data, &Options, &dyn Observer, Option<&Training>) -> riata::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, inputs) = (parse::<Options>(&self.options)?, self.inputs.borrow()?);
        watched(py, self.progress.as_ref(), |observer| {
            inputs.with_data(&options, |data, training| work(data, &options, observer, training))
        })
    }

    pub fn fit(self, py: Python<'_>, assess: bool) -> PyResult<Model> {
        let (options, inputs) = (parse::<Options>(&self.options)?, self.inputs.borrow()?);
        watched(py, self.progress.as_ref(), |observer| inputs.fit(&options, assess, observer))
    }
}
