//! Files that are written whole or not at all, and the model file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use riata::{Error, Model, Result};

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::File(
        error.kind(),
        match error.kind() {
            io::ErrorKind::NotFound => format!("there is no file {}", path.display()),
            _ => format!("cannot read {}: {error}", path.display()),
        },
    )
}

/// Fails at once on a file that is absent, and will be needed only after long work. `-` is standard input.
pub fn require_readable(path: &Path) -> Result<()> {
    if path == Path::new("-") { Ok(()) } else { fs::metadata(path).map(drop).map_err(|error| unreadable(path, &error)) }
}

/// Writes beside `path` and then renames, so that a failure leaves the old file as it was.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let named =
        |error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {}", path.display(), error.kind()));
    let existing = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        let mut out = BufWriter::new(File::create(path).map_err(named)?);
        write(&mut out)?;
        return Ok(out.flush().map_err(named)?);
    }
    let resolved = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(named)?;
    let folder = resolved.parent().unwrap_or(Path::new("."));
    // Made as any new file is, and not private as temporary files are, since it becomes the result.
    let mut file =
        tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path)).map_err(named)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions()).map_err(named)?;
    }
    let mut out = BufWriter::new(file.as_file_mut());
    write(&mut out)?;
    out.into_inner().map_err(io::IntoInnerError::into_error).and_then(|file| file.sync_all()).map_err(named)?;
    file.persist(&resolved).map_err(|error| named(error.error))?;
    Ok(())
}

/// Saves a model atomically.
pub fn save_model(model: &Model, path: &Path) -> io::Result<()> {
    write_atomically(path, |out| writeln!(out, "{}", model.to_json()))
}

/// Opens a model file.
pub fn load_model(path: &Path) -> Result<Model> {
    let bytes = fs::read(path).map_err(|error| unreadable(path, &error))?;
    Model::from_json(&String::from_utf8_lossy(&bytes))
        .map_err(|error| Error::Model(format!("{}: {error}", path.display())))
}
