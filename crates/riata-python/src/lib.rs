//! The native half of the Python package. `python/riata` puts users' objects into the few shapes it takes.

mod call;
mod inputs;
mod model;
mod pieces;

use numpy::PyArray1;
use pyo3::prelude::*;
use pythonize::pythonize;
use riata_workflow::Assess;

use call::{Call, parse, warn_of_cells, warn_of_doubts};
use model::{Model, path_arrays};

#[pyfunction]
fn fit(py: Python<'_>, call: Call<'_>, command: String, assess: bool) -> PyResult<Model> {
    let assess = if assess { Assess::Always } else { Assess::Never };
    let mut model = call.run(py, |input, options, observer| input.fit(options, assess, &observer, |_| Ok(())))?;
    warn_of_cells(py, &model.notes)?;
    model.origin.command = Some(command);
    Ok(Model(model))
}

/// The path's arrays, and the columns' names if they come from a table.
#[pyfunction]
fn path<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<(Bound<'py, PyAny>, Option<Vec<String>>)> {
    let (path, width, names) = call.with_data(py, |data, options, observer, training| {
        Ok((riata::path(data, options, observer)?, data.design.columns(), training.map(|_| data.feature_names())))
    })?;
    Ok((path_arrays(py, &path, width)?, names))
}

#[pyfunction]
fn assess<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize(
        py,
        &call.with_data(py, |data, options, observer, _| riata::assess(data, options, observer))?.figures(),
    )?)
}

/// The comparison, the text that the command line prints for it, and its page.
#[pyfunction]
fn compare<'py>(
    py: Python<'py>,
    call: Call<'py>,
    protocol: &Bound<'py, PyAny>,
    command: &str,
) -> PyResult<(Bound<'py, PyAny>, String, String)> {
    let protocol = parse(protocol)?;
    let compared = call.run(py, |input, options, observer| input.compare(options, &protocol, &observer))?;
    warn_of_doubts(py, &compared.table_notes)?;
    let comparison = &compared.comparison;
    let page = riata_report::comparison_page(comparison, &compared.target, &compared.notes(), Some(command));
    Ok((pythonize(py, comparison)?, riata_report::comparison_summary(comparison), page))
}

#[pyfunction]
fn leave_one_out<'py>(py: Python<'py>, call: Call<'py>) -> PyResult<Vec<Bound<'py, PyArray1<f64>>>> {
    let predictions = call.with_data(py, |data, options, observer, _| riata::leave_one_out(data, options, observer))?;
    Ok(predictions.into_iter().map(|predictions| PyArray1::from_vec(py, predictions)).collect())
}

/// Writes a text file, whole or not at all.
#[pyfunction]
fn write_text(path: std::path::PathBuf, text: &str) -> std::io::Result<()> {
    riata_table::write_atomically(&path, |out| writeln!(out, "{text}"))
}

/// Every file that reading from this path may take.
#[pyfunction]
fn files(path: std::path::PathBuf) -> Vec<std::path::PathBuf> {
    riata_table::Reading::default().files(&path)
}

/// The text with its control characters spelt out.
#[pyfunction]
fn printable(text: &str) -> String {
    riata_report::printable(text)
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
    use super::{Model, assess, command, compare, files, fit, leave_one_out, path, printable, write_text};

    #[pymodule_export]
    use super::pieces::{fit_pieces, merge, serve};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        // The hook is that of this extension's own copy of Rust's runtime, so no other package meets it.
        riata_table::silence_reader_panics();
        module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
        module.add("OPTIONS", riata::Options::NAMES)?;
        module.add("FAMILY_PARAMETERS", riata::Options::PARAMETERS)?;
        module.add("READING_OPTIONS", riata_table::Reading::NAMES)?;
        module.add("TABLE_OPTIONS", riata_table::Roles::TABLE_ONLY)
    }
}
