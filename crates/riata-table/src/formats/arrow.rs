//! Parquet, and Arrow's file and stream formats.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::{CastOptions, cast, cast_with_options};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{ArrowError, DataType, Schema, SchemaRef, TimeUnit};
use riata::Result;

use super::binary::Layout;
use super::guard::{damaged, guarded};
use super::parquet::{Batches, Parquet};
use crate::batch::Batch;
use crate::limits;
use crate::reader::{Declared, Reader};
use crate::request::{Form, Request};

pub(super) struct Arrow {
    name: String,
    header: Vec<String>,
    schema: SchemaRef,
    indexes: Vec<String>,
    /// Parquet, until it is known which columns to decode.
    unopened: Option<Parquet>,
    batches: Option<Batches>,
    /// The columns that `batches` has, in rising order.
    present: Vec<usize>,
    /// What is left of the last of them.
    held: Option<RecordBatch>,
    rows_read: u64,
}

impl Arrow {
    pub fn new(name: &str, layout: Layout, file: File) -> Result<Self> {
        let failed = |error: ArrowError| damaged(name, error);
        let (schema, unopened, batches): (_, _, Option<Batches>) = match layout {
            Layout::Parquet => {
                let parquet = Parquet::new(file).map_err(|error| damaged(name, error))?;
                (parquet.metadata.schema().clone(), Some(parquet), None)
            }
            Layout::File => {
                let reader = FileReader::try_new_buffered(file, None).map_err(failed)?;
                (reader.schema(), None, Some(Box::new(reader)))
            }
            Layout::Stream => {
                let reader = StreamReader::try_new_buffered(file, None).map_err(failed)?;
                (reader.schema(), None, Some(Box::new(reader)))
            }
        };
        let header: Vec<String> = schema.fields().iter().map(|field| field.name().trim().to_owned()).collect();
        limits::check_header(name, &header)?;
        let present = (0..header.len()).collect();
        Ok(Self {
            name: name.to_owned(),
            header,
            indexes: index_names(&schema),
            schema,
            unopened,
            batches,
            present,
            held: None,
            rows_read: 0,
        })
    }

    fn next_batch(&mut self, request: &Request) -> Result<Option<Batch>> {
        if let Some(parquet) = self.unopened.take() {
            self.present = request.wanted().map(|(_, column)| column).collect();
            self.present.sort_unstable();
            self.present.dedup();
            parquet.require_memory(&self.name, self.present.len())?;
            let batches = parquet.batches(self.present.clone(), request.batch_rows());
            self.batches = Some(batches.map_err(|error| damaged(&self.name, error))?);
        }
        let Some(rows) = self.next(request).map_err(|error| damaged(&self.name, error))? else { return Ok(None) };
        let mut batch = Batch::new(request);
        let first = self.rows_read + 1;
        self.rows_read += rows.num_rows() as u64;
        batch.add_rows(first..=self.rows_read);
        for (slot, column) in request.wanted() {
            let array = rows.column(self.present.partition_point(|&present| present < column));
            let problem =
                || format!("its type, {}, cannot be used. Leave it out with the drop option", array.data_type());
            copy(array, slot, &mut batch).map_err(|_| self.fault(first, column, &problem()))?;
        }
        Ok(Some(batch))
    }

    fn next(&mut self, request: &Request) -> std::result::Result<Option<RecordBatch>, ArrowError> {
        let most = request.batch_rows();
        let next = self.held.take().map(Ok).or_else(|| self.batches.as_mut()?.next());
        let Some(rows) = next.transpose()? else { return Ok(None) };
        self.held = (rows.num_rows() > most).then(|| rows.slice(most, rows.num_rows() - most));
        Ok(Some(rows.slice(0, most.min(rows.num_rows()))))
    }
}

/// The columns that pandas or Dask wrote from a frame's index. An index that is a plain range has none.
fn index_names(schema: &Schema) -> Vec<String> {
    let metadata =
        schema.metadata().get("pandas").and_then(|text| serde_json::from_str::<serde_json::Value>(text).ok());
    let listed = metadata.iter().filter_map(|metadata| metadata["index_columns"].as_array()).flatten();
    listed.filter_map(|name| Some(name.as_str()?.to_owned())).collect()
}

/// The type of the values, which in a dictionary is not that of its keys.
fn value_type(kind: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = kind { values } else { kind }
}

/// Numbers and durations become numbers, the latter in days. All else is spelt out, and read as any text is.
fn copy(array: &ArrayRef, slot: usize, batch: &mut Batch) -> std::result::Result<(), ArrowError> {
    let per_second = |unit: &TimeUnit| match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    };
    let (array, unit) = match array.data_type() {
        DataType::Duration(unit) => (cast(array, &DataType::Int64)?, 86_400.0 * per_second(unit)),
        DataType::Timestamp(unit, Some(_)) => (cast(array, &DataType::Timestamp(*unit, None))?, 1.0),
        kind if kind.is_nested() => return Err(ArrowError::CastError("each cell has several values".to_owned())),
        _ => (array.clone(), 1.0),
    };
    let may_be_long =
        unit == 1.0 && matches!(array.data_type(), DataType::Int64 | DataType::UInt64 | DataType::Decimal128(_, 0));
    let is_spelt = batch.forms[slot] == Form::Verbatim || (batch.forms[slot] != Form::Value && may_be_long);
    if array.data_type().is_numeric() && !is_spelt {
        let numbers = cast(&array, &DataType::Float64)?;
        match numbers.as_primitive::<Float64Type>() {
            plain if plain.null_count() == 0 && unit == 1.0 => batch.set_numbers(slot, plain.values()),
            other => {
                batch.set_numbers(slot, &Vec::from_iter(other.iter().map(|number| number.unwrap_or(f64::NAN) / unit)))
            }
        }
    } else if let Some(binary) = array.as_fixed_size_binary_opt() {
        // Such as a UUID. The letter keeps it from being read as a number.
        let hex = |bytes: &[u8]| bytes.iter().fold("x".to_owned(), |text, byte| text + &format!("{byte:02x}"));
        let known = binary.iter().enumerate().filter_map(|(row, bytes)| Some((row, hex(bytes?))));
        known.for_each(|(row, text)| batch.set_typed_text(row, slot, &text));
    } else {
        let texts = cast_with_options(&array, &DataType::Utf8, &CastOptions { safe: false, ..CastOptions::default() })?;
        let known = texts.as_string::<i32>().iter().enumerate().filter_map(|(row, text)| Some((row, text?)));
        known.for_each(|(row, text)| batch.set_typed_text(row, slot, text));
    }
    Ok(())
}

impl Reader for Arrow {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("row {position}")
    }

    fn declared(&self, column: usize) -> Declared {
        let field = self.schema.field(column);
        let kind = field.data_type();
        Declared {
            is_category: matches!(kind, DataType::Dictionary(..)),
            is_flag: *kind == DataType::Boolean,
            is_index: self.indexes.contains(field.name()),
            is_nested: value_type(kind).is_nested(),
            has_nulls: true,
            ..Declared::default()
        }
    }

    fn expected_rows(&self) -> Option<usize> {
        self.unopened.as_ref().and_then(|file| file.metadata.metadata().file_metadata().num_rows().try_into().ok())
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        guarded(&self.name.clone(), || self.next_batch(request))
    }
}
