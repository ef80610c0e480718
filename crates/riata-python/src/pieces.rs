//! Fitting to a table whose pieces Python reaches. Tasks and replies cross as MessagePack.

use std::ops::Range;
use std::sync::OnceLock;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use riata::Error;
use riata_table::{Frame, Pieces, Reading, Reply, Roles, Task, with_memory};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::call::{exception, parse, warn_of_cells, watched};
use crate::inputs::{Column, cells};
use crate::model::Model;

fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("writing to memory cannot fail")
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> PyResult<T> {
    rmp_serde::from_slice(bytes)
        .map_err(|error| PyValueError::new_err(format!("every worker needs the client's version of Riata: {error}")))
}

struct Remote {
    count: usize,
    /// Takes a task, the columns that it reads, and the first and the end of the pieces. Returns their merged reply.
    run: Py<PyAny>,
    raised: OnceLock<PyErr>,
}

impl Pieces for Remote {
    fn count(&self) -> usize {
        self.count
    }

    fn run(&self, task: &Task, pieces: Range<usize>) -> riata::Result<Reply> {
        let arguments = (encode(task), task.columns(), pieces.start, pieces.end);
        Python::attach(|py| decode(self.run.call1(py, arguments)?.extract(py)?)).map_err(|error| {
            drop(self.raised.set(error));
            Error::Cancelled
        })
    }
}

/// `settings` are the roles, the reading options and the options of the fit.
#[pyfunction]
pub fn fit_pieces(
    py: Python<'_>,
    count: usize,
    run: Py<PyAny>,
    settings: [Bound<'_, PyAny>; 3],
    progress: Option<Py<PyAny>>,
) -> PyResult<Model> {
    let (roles, reading): (Roles, Reading) = (parse(&settings[0])?, parse(&settings[1])?);
    let options = with_memory(&parse(&settings[2])?);
    let remote = Remote { count, run, raised: OnceLock::new() };
    reading.refuse_all_but(&[], "a data frame").and(reading.refuse_genotypes("a table on Dask")).map_err(exception)?;
    let model = watched(py, progress.as_ref(), |observer| {
        riata_table::fit_pieces(&remote, &roles, reading.dates, &options, observer)
    });
    let model = remote.raised.into_inner().map_or(model, Err)?;
    warn_of_cells(py, &model.notes).map(|()| Model(model))
}

/// One piece's reply to a task.
#[pyfunction]
pub fn serve(py: Python<'_>, task: &[u8], columns: Vec<(String, Column<'_>)>, piece: usize) -> PyResult<Vec<u8>> {
    let task = decode::<Task>(task)?;
    let columns = columns.iter().map(cells).collect::<PyResult<_>>()?;
    py.detach(|| {
        task.serve(&mut Frame::new(columns)?.named(format!("partition {piece}")), piece, &|| true)
            .map(|reply| encode(&reply))
    })
    .map_err(exception)
}

/// The replies of consecutive pieces as one.
#[pyfunction]
pub fn merge(replies: Vec<Bound<'_, PyAny>>) -> PyResult<Vec<u8>> {
    let mut replies = replies.iter().map(|reply| decode::<Reply>(reply.extract()?));
    let mut merged = replies.next().transpose()?.unwrap_or_default();
    replies.try_for_each(|reply| reply.map(|reply| merged.merge(reply)))?;
    Ok(encode(&merged))
}
