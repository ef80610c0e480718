//! One call into the engine: its options, the interpreter lock, Ctrl-C and errors.

use std::sync::OnceLock;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use riata::{Data, Error, Observer, Options};
use riata_table::Training;
use serde::de::DeserializeOwned;

use crate::inputs::Inputs;

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::File(kind, message) => std::io::Error::new(kind, message).into(),
        Error::NotConverged { .. } => PyRuntimeError::new_err(error.to_string()),
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        _ => PyValueError::new_err(error.to_string()),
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

impl Call<'_> {
    /// Runs `work` with the interpreter lock released.
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Data, &Options, &dyn Observer, Option<&Training>) -> riata::Result<T> + Send,
    ) -> PyResult<T> {
        let (options, inputs, progress) = (parse::<Options>(&self.options)?, self.inputs.borrow()?, &self.progress);
        let raised = OnceLock::new();
        let observer = |done: f64| {
            let outcome = Python::attach(|py| {
                py.check_signals()?;
                progress.as_ref().map(|progress| progress.call1(py, (done,))).transpose()
            });
            outcome.map_err(|error| raised.set(error)).is_ok()
        };
        let outcome =
            py.detach(|| inputs.with_data(&options, |data, training| work(data, &options, &observer, training)));
        raised.into_inner().map_or_else(|| outcome.map_err(exception), Err)
    }
}
