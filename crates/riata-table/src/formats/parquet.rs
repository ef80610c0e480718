//! Decodes a Parquet file's columns within the memory that there is.
//!
//! A column that is being decoded holds a page and a decompressor. For a short file of very many columns those take
//! many times the memory of its cells, so it is decoded a band of columns at a time.

use std::fs::File;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use riata::support::available_memory;
use riata::{ByteSize, Error};

/// The most columns that are decoded at once, if the row groups are short.
const BAND: usize = 1024;

/// About what a zstd decompressor takes, and the usual limit on a page or a dictionary.
const DECOMPRESSOR_BYTES: u64 = 128 << 10;
const PAGE_BYTES: u64 = 1 << 20;

/// Up to this many rows, a column's numbers take less memory than its decompressor.
const SHORT_ROWS: i64 = DECOMPRESSOR_BYTES as i64 / 8;

/// A need below this is granted without the time that it takes to ask the system.
const SMALL_BYTES: u64 = 64 << 20;

pub(super) type Batches = Box<dyn Iterator<Item = Result<RecordBatch, ArrowError>>>;

pub(super) struct Parquet {
    file: File,
    pub metadata: ArrowReaderMetadata,
}

impl Parquet {
    pub fn new(file: File) -> parquet::errors::Result<Self> {
        Ok(Self { metadata: ArrowReaderMetadata::load(&file, ArrowReaderOptions::new())?, file })
    }

    fn row_groups(&self) -> &[RowGroupMetaData] {
        self.metadata.metadata().row_groups()
    }

    fn is_banded(&self, columns: usize) -> bool {
        columns > BAND && self.row_groups().iter().all(|group| group.num_rows() <= SHORT_ROWS)
    }

    /// Refuses a file of which not even one row group can be decoded.
    pub fn require_memory(&self, name: &str, columns: usize) -> riata::Result<()> {
        let rows = self.row_groups().iter().map(|group| group.num_rows().unsigned_abs()).max().unwrap_or(0);
        let cells = rows.saturating_mul(8);
        let per_column = if self.is_banded(columns) { cells } else { DECOMPRESSOR_BYTES + cells.min(PAGE_BYTES) };
        let needed = ByteSize(per_column.saturating_mul(columns as u64));
        if needed.0 <= SMALL_BYTES || needed <= available_memory() {
            return Ok(());
        }
        Err(Error::Memory(format!(
            "decoding {columns} columns of {name} would take {needed} of memory, and this process can spare {}. \
             Choose fewer columns, or write the file in smaller row groups",
            available_memory()
        )))
    }

    fn builder(&self, columns: &[usize]) -> std::io::Result<ParquetRecordBatchReaderBuilder<File>> {
        let mask = ProjectionMask::roots(self.metadata.parquet_schema(), columns.iter().copied());
        let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(self.file.try_clone()?, self.metadata.clone());
        Ok(builder.with_projection(mask))
    }

    /// The columns at these rising positions. A batch may have more than `rows` rows.
    pub fn batches(self, columns: Vec<usize>, rows: usize) -> Result<Batches, ArrowError> {
        if !self.is_banded(columns.len()) {
            return Ok(Box::new(self.builder(&columns)?.with_batch_size(rows).build()?));
        }
        let groups = 0..self.row_groups().len();
        Ok(Box::new(groups.filter_map(move |group| self.by_bands(group, &columns).transpose())))
    }

    /// One whole row group, unless it is empty.
    fn by_bands(&self, group: usize, columns: &[usize]) -> Result<Option<RecordBatch>, ArrowError> {
        let mut fields = Vec::new();
        let mut arrays = Vec::new();
        for band in columns.chunks(BAND) {
            let builder = self.builder(band)?.with_row_groups(vec![group]);
            let mut reader = builder.with_batch_size(self.row_groups()[group].num_rows().max(1) as usize).build()?;
            let Some(batch) = reader.next().transpose()? else { return Ok(None) };
            fields.extend(batch.schema_ref().fields().iter().cloned());
            arrays.extend_from_slice(batch.columns());
        }
        RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).map(Some)
    }
}
