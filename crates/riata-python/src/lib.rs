//! The native half of the Python package. `python/riata` puts users' objects into the few shapes it takes.

mod call;
mod inputs;
mod model;

use numpy::PyArray1;
use pyo3::prelude::*;
use pythonize::pythonize;

use call::{Call, parse};
use model::{Model, path_arrays};

#[pyfunction]
fn fit(py: Python<'_>, call: Call<'_>) -> PyResult<Model> {
    let (mut model, notes) = call.run(py, riata::fit)?;
    model.notes.splice(..0, notes);
    Ok(Model(model))
}

#[pyfunction]
fn path<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<Bound<'py, PyAny>> {
    let ((path, width), _) =
        call.run(py, |data, options, observer| Ok((riata::path(data, options, observer)?, data.design.columns())))?;
    path_arrays(py, &path, width)
}

#[pyfunction]
fn assess<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize(py, &call.run(py, riata::assess)?.0.figures())?)
}

/// The comparison, and the text that the command line prints for it.
#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    call: Call<'py>,
    protocol: &Bound<'py, PyAny>,
) -> PyResult<(Bound<'py, PyAny>, String)> {
    let protocol = parse(protocol)?;
    let (comparison, _) = call.run(py, |data, options, observer| riata::compare(data, options, &protocol, observer))?;
    Ok((pythonize(py, &comparison)?, riata_report::comparison_summary(&comparison)))
}

#[pyfunction]
fn leave_one_out<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
    Ok(call
        .run(py, riata::leave_one_out)?
        .0
        .into_iter()
        .map(|predictions| PyArray1::from_vec(py, predictions))
        .collect())
}

/// Runs the `riata` command and returns its exit status.
#[pyfunction]
fn command(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| riata_cli::run(arguments))
}

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{Model, assess, command, compare, fit, leave_one_out, path};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("OPTIONS", riata::Options::NAMES)?;
        module.add("TABLE_OPTIONS", riata_table::Roles::TABLE_ONLY)
    }
}
