//! PLINK's text files, in which any run of tabs and spaces separates two fields.

use std::io::{self, Read};
use std::path::Path;

use riata::{Error, Result};

use crate::files::unreadable;
use crate::formats::Bytes;

/// Each line of a .bim or a .fam file. As in PLINK, a line may have more than the six fields that are read.
pub(super) fn read_fields<T>(path: &Path, fewest: usize, take: impl Fn(&[&str]) -> T) -> Result<Vec<T>> {
    let text = std::fs::read_to_string(path).map_err(|error| unreadable(path, &error))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let mut width = None;
    let parse = |(line, number): (&str, usize)| {
        let fields = Vec::from_iter(line.split_whitespace().take(6));
        // The first line shows whether an optional field is there.
        let width = *width.get_or_insert(if fields.len() < fewest { 6 } else { fields.len() });
        if fields.len() == width {
            return Ok(take(&fields));
        }
        let path = path.display();
        let found = fields.len();
        Err(Error::Data(format!("{path}, line {number}: there are {found} fields, and must be {width}")))
    };
    lines.map(parse).collect()
}

/// Whether a table that starts with these bytes has both tabs and spaces between its fields.
pub(in crate::formats) fn mixes_tabs_and_spaces(start: &[u8]) -> bool {
    let whole_lines = memchr::memrchr(b'\n', start).map_or(start, |end| &start[..end]);
    let width = |line: &[u8]| line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).count();
    let mut widths = whole_lines.split(|&byte| byte == b'\n').map(width).filter(|&width| width > 0);
    let first = widths.next();
    start.contains(&b'\t') && start.contains(&b' ') && widths.all(|width| Some(width) == first)
}

/// Reads each tab as a space.
pub(in crate::formats) struct TabsAsSpaces(pub Bytes);

impl Read for TabsAsSpaces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        buffer[..length].iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
        Ok(length)
    }
}

/// The names that PLINK 2 gives the columns of a phenotype file that has no header.
pub(in crate::formats) fn default_header(width: usize) -> Vec<String> {
    let phenotypes = (1..).map(|number| format!("PHENO{number}"));
    ["FID".to_owned(), "IID".to_owned()].into_iter().chain(phenotypes).take(width).collect()
}
