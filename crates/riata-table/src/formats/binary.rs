//! Opens the binary formats. Their libraries are large, so each is behind a cargo feature.
#![cfg_attr(not(all(feature = "arrow", feature = "excel")), allow(unused_variables))]

use std::fs::File;

use riata::Result;

use super::guard::guarded;
use super::{Purpose, Reading};
use crate::reader::Reader;

#[derive(Clone, Copy)]
pub(super) enum Layout {
    Parquet,
    File,
    Stream,
}

impl Layout {
    pub fn of(start: &[u8]) -> Option<Self> {
        let marks: [(&[u8], _); 3] =
            [(b"PAR1\x15", Self::Parquet), (b"ARROW1\0\0", Self::File), (b"\xff\xff\xff\xff", Self::Stream)];
        marks.into_iter().find(|(mark, _)| start.starts_with(mark)).map(|(_, layout)| layout)
    }
}

#[cfg(not(all(feature = "arrow", feature = "excel")))]
fn lacking(name: &str, feature: &str) -> riata::Error {
    riata::Error::Data(format!("cannot read {name}, as Riata was built without the cargo feature {feature}"))
}

pub(super) fn open_workbook(name: &str, file: &File, reading: &Reading, purpose: Purpose) -> Result<Box<dyn Reader>> {
    guarded(name, || {
        #[cfg(feature = "excel")]
        return Ok(Box::new(super::workbook::open(name, file, reading, purpose)?) as _);
        #[cfg(not(feature = "excel"))]
        Err(lacking(name, "excel"))
    })
}

pub(super) fn open_arrow(name: &str, layout: Layout, file: File) -> Result<Box<dyn Reader>> {
    guarded(name, || {
        #[cfg(feature = "arrow")]
        return Ok(Box::new(super::arrow::Arrow::new(name, layout, file)?) as _);
        #[cfg(not(feature = "arrow"))]
        Err(lacking(name, "arrow"))
    })
}
