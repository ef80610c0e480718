//! The sizes past which a table is refused. Each is well above what real tables have.

use riata::{ByteSize, Error, Result};

/// The most columns, and LIBSVM's highest index. Every column has a name in memory.
pub(crate) const COLUMNS: usize = 20_000_000;

/// The most levels of one category.
pub(crate) const LEVELS: usize = 1_000_000;

/// The longest name of a column.
const NAME: ByteSize = ByteSize::kb(10);

/// The longest cell of text.
pub(crate) const CELL: ByteSize = ByteSize::mb(16);

/// The longest row of text.
pub(crate) const ROW: ByteSize = ByteSize::mb(256);

/// The most cells of a sheet, counting the empty ones in its rows.
#[cfg(feature = "excel")]
pub(crate) const SHEET_CELLS: usize = 100_000_000;

/// The most that a file may decompress to, if it must be decompressed whole before any row is read.
pub(crate) const DECOMPRESSED: ByteSize = ByteSize::gb(4);

/// The end of a sentence that says that something is too large.
pub(crate) fn over(limit: ByteSize) -> String {
    format!("is over the limit of {}", limit.display().si())
}

pub(crate) fn too_wide(table: &str) -> Error {
    Error::Data(format!("{table} has over {COLUMNS} columns, which is the limit"))
}

/// Refuses a header that is too large, or in which two columns have one name.
pub(crate) fn check_header(table: &str, header: &[String]) -> Result<()> {
    if header.len() > COLUMNS {
        return Err(too_wide(table));
    }
    if let Some(column) = header.iter().position(|name| name.len() as u64 > NAME.0) {
        return Err(Error::Data(format!("{table}: the name of column {} {}", column + 1, over(NAME))));
    }
    let mut seen = std::collections::HashSet::new();
    match header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        Some(twice) => Err(Error::Data(format!(
            "{table}: two columns are named '{twice}'. Rename one, or add a header if there is none"
        ))),
        None => Ok(()),
    }
}
