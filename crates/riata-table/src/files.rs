//! Files that are written whole or not at all, and the model file.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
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

fn unwritable(path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {}: {}", path.display(), error.kind()))
}

/// A file whose errors name the path that it is for.
struct Named<'a>(&'a File, &'a Path);

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).map_err(|error| unwritable(self.1, &error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes beside `path` and then renames, so that a failure leaves the old file as it was.
pub fn write_atomically<E: From<io::Error>>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> std::result::Result<(), E>,
) -> std::result::Result<(), E> {
    let named = |error| unwritable(path, &error);
    let existing = fs::metadata(path).ok();
    let fill = |file: &File| {
        let mut out = BufWriter::new(Named(file, path));
        write(&mut out).and_then(|()| Ok(out.flush()?))
    };
    // A device or a pipe cannot be replaced.
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill(&File::create(path).map_err(named)?);
    }
    let resolved = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(named)?;
    let folder = resolved.parent().unwrap_or(Path::new("."));
    // Made as any new file is, and not private as temporary files are, since it becomes the result.
    let file =
        tempfile::Builder::new().suffix(".partial").make_in(folder, |path| File::create_new(path)).map_err(named)?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions()).map_err(named)?;
    }
    fill(file.as_file())?;
    file.as_file().sync_all().map_err(named)?;
    file.persist(&resolved).map_err(|error| named(error.error))?;
    Ok(())
}

/// Saves a model atomically.
pub fn save_model(model: &Model, path: &Path) -> io::Result<()> {
    write_atomically(path, |out| model.write_json(&mut *out).and_then(|()| writeln!(out)))
}

/// Opens a model file.
pub fn load_model(path: &Path) -> Result<Model> {
    let failed = |error| unreadable(path, &error);
    let mut bytes = Vec::new();
    let mut file = File::open(path).map_err(failed)?;
    // A table that is given in the model's place may be huge.
    (&mut file).take(1 << 12).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.trim_ascii_start().starts_with(b"{") {
        file.read_to_end(&mut bytes).map_err(failed)?;
    }
    Model::from_json(&String::from_utf8_lossy(&bytes))
        .map_err(|error| Error::Model(format!("{}: {error}", path.display())))
}
