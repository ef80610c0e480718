//! Opening a file of any format, which is told by its content.

#[cfg(feature = "arrow")]
mod arrow;
mod binary;
mod chunks;
mod content;
mod delimited;
mod dialect;
mod folder;
mod footer;
mod frame;
mod guard;
mod libsvm;
#[cfg(feature = "arrow")]
mod parquet;
mod plink;
mod records;
#[cfg(feature = "excel")]
mod sheet;
#[cfg(feature = "excel")]
mod workbook;

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
pub use frame::{Cells, Frame};
pub use guard::silence_reader_panics;
use riata::{Error, Model, Note, Options, Result};

use crate::files::unreadable;
use crate::limits;
use crate::reader::Reader;
use crate::spelling::{DateOrder, Decimal};

type Bytes = Box<dyn Read + Send>;

/// What settles how a table is read, where the table itself leaves doubt.
#[derive(Clone, Debug, Default, serde::Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::Args), command(about = None, long_about = None))]
#[serde(deny_unknown_fields)]
pub struct Reading {
    /// A workbook's sheet (default: the first that has the columns needed)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub sheet: Option<String>,
    /// The character between cells, or tab or space (default: as the file shows)
    #[cfg_attr(feature = "clap", arg(long, value_name = "CHARACTER"))]
    pub separator: Option<String>,
    /// The decimal mark (default: as the file shows)
    #[cfg_attr(feature = "clap", arg(long))]
    pub decimal: Option<Decimal>,
    /// How a date such as 01/02/2024 is read (default: as its column shows)
    #[cfg_attr(feature = "clap", arg(long))]
    pub dates: Option<DateOrder>,
    /// The text's encoding, such as windows-1252 (default: as the file shows)
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub encoding: Option<String>,
    /// A PLINK .bed file, whose variants join the table by its column IID; the table's own predictors are then unpenalised
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub genotypes: Option<PathBuf>,
}

impl Reading {
    /// The name of every option.
    pub const NAMES: &[&str] = &["sheet", "separator", "decimal", "dates", "encoding", "genotypes"];

    /// Every file that reading from this path may take.
    pub fn files(&self, path: &Path) -> Vec<PathBuf> {
        let beds = self.genotypes.as_deref().into_iter().chain([path]).flat_map(plink::paths);
        beds.chain(folder::files_in(path).unwrap_or_default()).chain([path.to_owned()]).collect()
    }

    /// Refuses the options, other than `dates` and `genotypes`, that a kind of table has no use for.
    pub fn refuse_all_but(&self, allowed: &[&str], kind: &str) -> Result<()> {
        let given = [
            ("sheet", self.sheet.is_some()),
            ("separator", self.separator.is_some()),
            ("decimal", self.decimal.is_some()),
            ("encoding", self.encoding.is_some()),
        ];
        match given.iter().find(|(name, is_given)| *is_given && !allowed.contains(name)) {
            Some((name, _)) => Err(Error::Options(format!("{name} has no meaning for {kind}"))),
            None => Ok(()),
        }
    }

    /// Refuses `genotypes`, for a kind of table that cannot be joined to any.
    pub fn refuse_genotypes(&self, kind: &str) -> Result<()> {
        self.genotypes.as_ref().map_or(Ok(()), |_| Err(Error::Options(format!("genotypes has no meaning for {kind}"))))
    }
}

/// Why a table is read.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To fit a model.
    Fit {
        /// The column to predict.
        target: &'a str,
        /// They limit the threads and the memory.
        options: &'a Options,
    },
    /// To apply a model, or to score it.
    Apply(&'a Model),
    /// To score a model that has just been fitted. Options that suit only the first table are passed over.
    Test(&'a Model),
}

impl<'a> Purpose<'a> {
    fn model(self) -> Option<&'a Model> {
        if let Self::Apply(model) | Self::Test(model) = self { Some(model) } else { None }
    }

    fn memory(self) -> Option<riata::ByteSize> {
        if let Self::Fit { options, .. } = self { options.memory } else { None }
    }

    /// A column that the table must have, or for an empty model is likely to, by which its header and its sheet are known.
    fn landmark(self) -> Option<&'a str> {
        match self {
            Self::Fit { target, .. } => Some(target),
            Self::Apply(model) | Self::Test(model) => {
                let strongest = model.effects().into_iter().map(|effect| effect.term);
                strongest.chain(model.terms()).next().map(|predictor| predictor.column_name())
            }
        }
    }
}

/// Opens a file, a folder of them, or standard input for `-`. A file may be compressed.
pub fn open<'a>(path: &Path, reading: &Reading, purpose: Purpose<'a>) -> Result<Box<dyn Reader + 'a>> {
    // A .bed file is no use without the two beside it, which are found by name.
    if path.extension().is_some_and(|extension| extension == "bed") {
        if !matches!(purpose, Purpose::Test(_)) {
            reading.refuse_all_but(&[], "a .bed file")?;
            reading.refuse_genotypes("a .bed file, which has its own")?;
        }
        return Ok(Box::new(plink::Joined::with_fam(plink::Genotypes::open(path)?, purpose)?));
    }
    let table = if path.is_dir() {
        Box::new(folder::Folder::new(path, reading, purpose)?)
    } else {
        open_file(path, reading, purpose)? as Box<dyn Reader + 'a>
    };
    with_genotypes(table, reading, purpose)
}

/// The table, joined to the genotypes if `reading` names any.
pub fn with_genotypes<'a>(
    table: Box<dyn Reader + 'a>,
    reading: &Reading,
    purpose: Purpose,
) -> Result<Box<dyn Reader + 'a>> {
    match &reading.genotypes {
        Some(bed) => Ok(Box::new(plink::Joined::by_id(table, plink::Genotypes::open(bed)?, purpose)?)),
        None => Ok(table),
    }
}

fn open_file(path: &Path, reading: &Reading, purpose: Purpose) -> Result<Box<dyn Reader>> {
    let is_piped = path == Path::new("-");
    let name = if is_piped { "standard input".to_owned() } else { path.display().to_string() };
    let failed = |error: io::Error| unreadable(Path::new(&name), &error);
    let bytes: Bytes = if is_piped { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(failed)?) };
    let content::Content { start, bytes, is_compressed } = content::decompressed(bytes).map_err(failed)?;
    content::refuse_unsupported(&name, &start)?;
    let allow = |options: &[&str], kind: &str| match purpose {
        Purpose::Test(_) => Ok(()),
        _ => reading.refuse_all_but(options, kind),
    };
    // Workbooks, Parquet and Arrow are read out of order, which a stream doesn't allow.
    let seekable = |bytes: Bytes| {
        if !is_piped && !is_compressed && path.is_file() {
            return File::open(path);
        }
        let mut copy = tempfile::tempfile()?;
        let most = if is_compressed { limits::DECOMPRESSED.0 } else { u64::MAX };
        if io::copy(&mut bytes.take(most), &mut copy)? == most {
            return Err(io::Error::other(format!("decompressed, it {}", limits::over(limits::DECOMPRESSED))));
        }
        copy.rewind().map(|()| copy)
    };
    if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
        allow(&["sheet"], "a workbook")?;
        let file = seekable(bytes).map_err(failed)?;
        return binary::open_workbook(&name, &file, reading, purpose);
    }
    if let Some(layout) = binary::Layout::of(&start) {
        allow(&[], "Parquet or Arrow")?;
        let file = seekable(bytes).map_err(failed)?;
        return binary::open_arrow(&name, layout, file);
    }
    if libsvm::is_libsvm(&start) {
        allow(&[], "LIBSVM")?;
        return Ok(Box::new(libsvm::Libsvm::new(&name, bytes, purpose)?));
    }
    allow(&["separator", "decimal", "encoding"], "a text file")?;
    let encoding = encoding_of(&start, reading)?;
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    decoder.encoding((encoding != UTF_8).then_some(encoding)).bom_override(true).utf8_passthru(true).strip_bom(true);
    let mut text: Bytes = Box::new(decoder.build(bytes));
    if reading.genotypes.is_some() && reading.separator.is_none() && plink::mixes_tabs_and_spaces(&start) {
        text = Box::new(plink::TabsAsSpaces(text));
    }
    let mut table = delimited::Delimited::new(&name, text, reading, purpose)?;
    if encoding != UTF_8 && reading.encoding.is_none() && Encoding::for_bom(&start).is_none() {
        table
            .notes
            .push(Note::info(format!("Read {name} as {} text. If names look wrong, set encoding.", encoding.name())));
    }
    Ok(Box::new(table))
}

fn encoding_of(start: &[u8], reading: &Reading) -> Result<&'static Encoding> {
    if let Some(label) = &reading.encoding {
        let unknown = || Error::Options(format!("there is no encoding '{label}'; try utf-8, utf-16le or windows-1252"));
        return Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(unknown);
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(start, false);
    Ok(detector.guess(None, Utf8Detection::Allow))
}
