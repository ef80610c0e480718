//! Python's arrays and tables, borrowed in a form that needs no interpreter lock.

use std::path::PathBuf;

use numpy::{Element, PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::prelude::*;
use riata::{Data, Design, Label, Model, Note, Observer, Options, Performance, Split, Target, Values};
use riata_table::{
    Applier, Cells, Frame, Purpose, Reader, Reading, Roles, RowValues, Training, Wanted, open, open_for_fit,
    read_for_fit, with_genotypes, with_memory_to_hold,
};

use crate::call::parse;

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

enum Source<'a> {
    Dense {
        values: Values<'a>,
        shape: [usize; 2],
        by_row: bool,
    },
    Sparse {
        rows: usize,
        starts: &'a [usize],
        indices: &'a [u32],
        values: &'a [f64],
    },
    File(&'a PathBuf),
    /// With the number of its last columns that are its index.
    Frame(Vec<(String, Cells<'a>)>, usize),
}

enum Opened<'a> {
    Matrix(Design<'a>),
    Table(Box<dyn Reader + 'a>),
}

impl<'a> Source<'a> {
    fn dense<T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Self>
    where
        &'a [T]: Into<Values<'a>>,
    {
        Ok(Self::Dense {
            values: array.as_slice()?.into(),
            shape: [array.shape()[0], array.shape()[1]],
            by_row: !array.is_fortran_contiguous(),
        })
    }

    /// Whether reading it could take enough memory to be worth asking the system how much there is.
    fn may_be_large(&self) -> bool {
        match self {
            Self::File(_) => true,
            Self::Frame(columns, _) => columns.iter().map(|(_, cells)| cells.rows()).sum::<usize>() > 100_000,
            Self::Dense { .. } | Self::Sparse { .. } => false,
        }
    }

    fn open(self, reading: &Reading, purpose: Purpose<'a>) -> riata::Result<Opened<'a>> {
        Ok(match self {
            Self::Dense { values, shape: [rows, columns], by_row: true } => {
                Opened::Matrix(Design::from_rows(values, rows, columns)?)
            }
            Self::Dense { values, shape: [rows, columns], .. } => {
                Opened::Matrix(Design::from_columns(values, rows, columns)?)
            }
            Self::Sparse { rows, starts, indices, values } => {
                Opened::Matrix(Design::from_sparse_columns(rows, starts, indices, values)?)
            }
            Self::File(path) => Opened::Table(open(path, reading, purpose)?),
            Self::Frame(columns, indexes) => {
                if !matches!(purpose, Purpose::Test(_)) {
                    reading.refuse_all_but(&[], "a data frame")?;
                }
                Opened::Table(with_genotypes(Box::new(Frame::new(columns)?.with_indexes(indexes)), reading, purpose)?)
            }
        })
    }
}

pub struct Borrowed<'a> {
    source: Source<'a>,
    target: Target,
    roles: Roles,
    reading: Reading,
    names: Option<&'a [String]>,
    row_values: RowValues,
    splits: Option<Vec<Split>>,
}

impl Inputs<'_> {
    pub fn borrow(&self) -> PyResult<Borrowed<'_>> {
        fn copy<T: Element + Copy>(vector: &Option<Vector<'_, T>>) -> PyResult<Option<Vec<T>>> {
            Ok(vector.as_ref().map(|vector| vector.to_vec()).transpose()?)
        }
        let source = match &self.x {
            Predictors::Double(array) => Source::dense(array)?,
            Predictors::Single(array) => Source::dense(array)?,
            Predictors::Sparse(rows, starts, indices, values) => Source::Sparse {
                rows: *rows,
                starts: starts.as_slice()?,
                indices: indices.as_slice()?,
                values: values.as_slice()?,
            },
            Predictors::File(path) => Source::File(path),
            Predictors::Frame(columns) => {
                Source::Frame(columns.iter().map(cells).collect::<PyResult<_>>()?, self.indexes)
            }
        };
        let named = |(name, values): &(String, Vector)| PyResult::Ok((name.clone(), values.to_vec()?));
        let target = match &self.y {
            Some(column) => column.target()?,
            None => Target::Several(self.targets.iter().flatten().map(named).collect::<PyResult<_>>()?),
        };
        let split =
            |(training, held): &(Vector<usize>, Vector<usize>)| PyResult::Ok((training.to_vec()?, held.to_vec()?));
        Ok(Borrowed {
            source,
            target,
            roles: self.roles.as_ref().map(parse).transpose()?.unwrap_or_default(),
            reading: self.reading.as_ref().map(parse).transpose()?.unwrap_or_default(),
            names: self.names.as_deref(),
            row_values: RowValues {
                weights: copy(&self.weights)?,
                offset: copy(&self.offset)?,
                exposure: copy(&self.exposure)?,
                event: self.event.as_ref().map(Column::target).transpose()?,
                strata: self.strata.clone(),
                fold_ids: copy(&self.fold_ids)?,
                fold_by: copy(&self.fold_by)?,
                subjects: None,
            },
            splits: self.splits.as_ref().map(|splits| splits.iter().map(split).collect()).transpose()?,
        })
    }
}

impl Borrowed<'_> {
    /// A file that is too large to hold is streamed.
    pub fn fit(self, options: &Options, assess: bool, observer: &dyn Observer) -> riata::Result<Model> {
        let assessed = |data: &Data| assess.then(|| riata::assess(data, options, observer)).transpose();
        let (&Source::File(path), None) = (&self.source, &self.splits) else {
            return self.with_data(options, |data, training| {
                let mut model = riata::fit(data, options, observer)?;
                training.inspect(|training| training.annotate(&mut model));
                model.assessment = assessed(data)?;
                Ok(model)
            });
        };
        let table = open_for_fit(path, &self.reading, &self.roles, options)?;
        let whole = assess.then(|| table.whole("assess")).transpose()?;
        let mut model = table.fit(options, observer)?;
        model.assessment = whole.map(|training| assessed(&training.table.data()?)).transpose()?.flatten();
        Ok(model)
    }

    /// Lends the data of a fit, and the table that it came from if there is one.
    pub fn with_data<T>(
        self,
        options: &Options,
        work: impl FnOnce(&Data, Option<&Training>) -> riata::Result<T>,
    ) -> riata::Result<T> {
        let limited = &self.source.may_be_large().then(|| with_memory_to_hold(options));
        let for_reading = limited.as_ref().unwrap_or(options);
        let (mut training, purpose) = (None, Purpose::Fit { target: &self.roles.target, options: for_reading });
        let mut data = match self.source.open(&self.reading, purpose)? {
            Opened::Matrix(design) => Data::new(design, self.target),
            Opened::Table(mut reader) => {
                training = Some(read_for_fit(&mut *reader, &self.roles, self.reading.dates, for_reading)?);
                training.as_ref().expect("it has just been read").table.data()?
            }
        };
        data = self.row_values.attach(data)?;
        if let Some(names) = self.names {
            data = data.names(names);
        }
        if let Some(splits) = self.splits {
            let renumbered = training.as_ref().map(|training| training.row_numbers.renumber(&splits)).transpose()?;
            data = data.splits(renumbered.unwrap_or(splits));
        }
        work(&data, training.as_ref())
    }

    /// Applies a model to the rows, a batch at a time. Returns each row's flags, and the notes on reading a table.
    pub fn apply(
        self,
        model: &Model,
        strata: bool,
        mut work: impl FnMut(&Model, &Design, &RowValues) -> riata::Result<()>,
    ) -> riata::Result<(Vec<Vec<String>>, Vec<Note>)> {
        match self.source.open(&self.reading, Purpose::Apply(model))? {
            Opened::Matrix(design) => work(model, &design, &self.row_values).map(|()| Default::default()),
            Opened::Table(mut reader) => {
                let (mut applier, mut flags) = (
                    Applier::new(&mut *reader, model, Wanted { strata, ..Wanted::default() }, self.reading.dates)?,
                    Vec::new(),
                );
                while let Some(rows) = applier.next_rows()? {
                    work(applier.model(), &rows.table.design()?, &rows.table.row_values)?;
                    flags.extend(rows.flags);
                }
                Ok((flags, applier.notes()))
            }
        }
    }

    pub fn score(self, model: &Model, purpose: Purpose) -> riata::Result<(Performance, Vec<Note>)> {
        match self.source.open(&self.reading, purpose)? {
            Opened::Matrix(design) => {
                Ok((model.score(&self.row_values.attach(Data::new(design, self.target))?)?, Vec::new()))
            }
            Opened::Table(mut reader) => Applier::score(&mut *reader, model, self.reading.dates),
        }
    }
}
