//! The rows that an interface hands over, and reading them for a fit.

use std::path::Path;

use riata::{Data, Design, Options, Result, Split, Target};
use riata_table::{
    Cells, Frame, Purpose, Reader, Reading, Roles, RowValues, Training, open, read_for_fit, with_genotypes,
    with_memory_to_hold,
};

/// A frame of up to this many cells is read without the time that it takes to ask the system for its free memory.
const SMALL_FRAME: usize = 100_000;

/// Where the predictors are.
pub enum Source<'a> {
    /// Numbers, whose target and weights come beside them in the [`Input`].
    Matrix(Design<'a>),
    /// A file or a folder, or `-` for standard input.
    File(&'a Path),
    /// A data frame.
    Frame {
        /// Each column's name and cells.
        columns: Vec<(String, Cells<'a>)>,
        /// How many of the last columns are the frame's index.
        indexes: usize,
    },
}

pub(crate) enum Opened<'a> {
    Matrix(Design<'a>),
    Table(Box<dyn Reader + 'a>),
}

impl<'a> Source<'a> {
    fn may_be_large(&self) -> bool {
        match self {
            Self::Matrix(_) => false,
            Self::File(_) => true,
            Self::Frame { columns, .. } => columns.iter().map(|(_, cells)| cells.rows()).sum::<usize>() > SMALL_FRAME,
        }
    }

    pub(crate) fn open(self, reading: &Reading, purpose: Purpose<'a>) -> Result<Opened<'a>> {
        Ok(match self {
            Self::Matrix(design) => Opened::Matrix(design),
            Self::File(path) => Opened::Table(open(path, reading, purpose)?),
            Self::Frame { columns, indexes } => {
                // A test frame inherits the options of a training file, which mean nothing for it.
                if !matches!(purpose, Purpose::Test(_)) {
                    reading.refuse_all_but(&[], "a data frame")?;
                }
                let frame = Frame::new(columns)?.with_indexes(indexes);
                Opened::Table(with_genotypes(Box::new(frame), reading, purpose)?)
            }
        })
    }
}

/// Rows to fit a model to, or to apply one to.
#[non_exhaustive]
pub struct Input<'a> {
    /// The predictors.
    pub source: Source<'a>,
    /// How a file is read.
    pub reading: Reading,
    /// What a table's columns are for, in a fit.
    pub roles: Roles,
    /// A matrix's target.
    pub target: Target,
    /// A matrix's column names.
    pub names: Option<&'a [String]>,
    /// A matrix's weights, offset and the like.
    pub row_values: RowValues,
    /// The folds, as lists of rows that are counted as they were given.
    pub splits: Option<Vec<Split>>,
}

impl<'a> Input<'a> {
    /// With nothing beside the predictors.
    pub fn new(source: Source<'a>) -> Self {
        Self {
            source,
            reading: Reading::default(),
            roles: Roles::default(),
            target: Target::Several(Vec::new()),
            names: None,
            row_values: RowValues::default(),
            splits: None,
        }
    }

    /// Reads all the rows into memory. `work` gets their data, and the table that it came from if there is one.
    pub fn with_data<T>(
        self,
        options: &Options,
        work: impl FnOnce(&Data, Option<&Training>) -> Result<T>,
    ) -> Result<T> {
        let limited = self.source.may_be_large().then(|| with_memory_to_hold(options));
        let for_reading = limited.as_ref().unwrap_or(options);
        let purpose = Purpose::Fit { target: &self.roles.target, options: for_reading };
        let mut training = None;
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
}
