//! One call into the engine: its options, the interpreter lock, Ctrl-C and errors.

use std::sync::OnceLock;

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use riata::{Data, Error, Note, Observer, Options, Severity};
use riata_table::Training;
use riata_workflow::Input;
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

/// Sends the notes to standard error as warnings, with their cells.
pub fn warn<'a>(py: Python<'_>, notes: impl IntoIterator<Item = &'a Note>) -> PyResult<()> {
    let texts = Vec::from_iter(notes.into_iter().map(|note| riata_report::printable(&note.with_cells())));
    if !texts.is_empty() {
        py.import("riata._inputs")?.call_method1("warn", (texts,))?;
    }
    Ok(())
}

/// A model keeps its notes without their cells, so those are told once, when it is made.
pub fn warn_of_cells(py: Python<'_>, notes: &[Note]) -> PyResult<()> {
    warn(py, notes.iter().filter(|note| note.cells.is_some()))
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

/// For a result that has no notes of its own: the table's doubts become warnings.
pub fn warn_of_doubts(py: Python<'_>, notes: &[Note]) -> PyResult<()> {
    warn(py, notes.iter().filter(|note| note.severity >= Severity::Check || note.cells.is_some()))
}

impl Call<'_> {
    /// Runs `work` on the converted arguments.
    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(Input, &Options, &dyn Observer) -> riata::Result<T> + Send,
    ) -> PyResult<T> {
        let options: Options = parse(&self.options)?;
        let input = self.inputs.borrow()?;
        watched(py, self.progress.as_ref(), |observer| work(input, &options, observer))
    }

    /// Runs `work` on the data, all of it in memory.
    pub fn with_data<T: Send>(
        self,
        py: Python<'_>,
        work: impl FnOnce(&Data, &Options, &dyn Observer, Option<&Training>) -> riata::Result<T> + Send,
    ) -> PyResult<T> {
        let (result, notes) = self.run(py, |input, options, observer| {
            input.with_data(options, |data, training| {
                Ok((work(data, options, observer, training)?, training.map(|own| own.notes().to_vec())))
            })
        })?;
        warn_of_doubts(py, &notes.unwrap_or_default()).map(|()| result)
    }
}
