//! Excel and OpenDocument workbooks. A sheet is written out as text, and then read as any other table is.

use std::fs::File;
use std::io::{BufReader, Cursor};

use calamine::{Reader as _, SheetVisible};
use riata::support::{find_column, list_some};
use riata::{Error, Note, Result};

use super::delimited::Delimited;
use super::sheet::Sheet;
use super::{Purpose, Reading};
use crate::limits;
use crate::reader::Reader;
use crate::spelling::Decimal;

pub(super) fn open(name: &str, file: &File, reading: &Reading, purpose: Purpose) -> Result<Delimited> {
    let failed = |error: &dyn std::fmt::Display| Error::Data(format!("cannot read {name} as a workbook: {error}"));
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut BufReader::new(file), &mut bytes).map_err(|error| failed(&error))?;
    let declared = zip::ZipArchive::new(Cursor::new(&bytes)).ok().and_then(|archive| archive.decompressed_size());
    if declared > Some(limits::DECOMPRESSED.0.into()) {
        return Err(failed(&format!("decompressed, it {}. Save it as CSV", limits::over(limits::DECOMPRESSED))));
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes))
        .map_err(|error| failed(&format!("{error}. If it is a ZIP archive, unzip it first")))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let mut titles: Vec<String> = sheets.into_iter().map(|sheet| sheet.name).collect();
    if let Some(wanted) = &reading.sheet {
        let absent =
            |_| Error::Data(format!("{name} has no sheet '{wanted}'. Its sheets are {}", list_some(&titles, 12)));
        titles = vec![titles[find_column(&titles, wanted).map_err(absent)?].clone()];
    }
    let as_text = Reading { separator: Some(",".to_owned()), decimal: Some(Decimal::Point), ..Reading::default() };
    let mut chosen = None;
    let mut suitable = Vec::new();
    for title in &titles {
        let place = format!("{name}, sheet '{title}'");
        let text = Sheet::read(&mut workbook, title).and_then(Sheet::into_text);
        let text = text.map_err(|problem| Error::Data(format!("cannot read {place}: {problem}")))?;
        if text.is_empty() {
            continue;
        }
        let table = Delimited::counted_in("row", &place, Box::new(Cursor::new(text)), &as_text, purpose);
        let suits = table
            .as_ref()
            .is_ok_and(|table| purpose.landmark().is_none_or(|column| table.find_several(column).is_ok()));
        if chosen.is_none() || (suits && suitable.is_empty()) {
            chosen = Some(table);
        }
        suitable.extend(suits.then_some(title));
    }
    let mut table = chosen.ok_or_else(|| Error::Data(format!("{name} is empty")))??;
    if let [first, others @ ..] = &suitable[..]
        && !others.is_empty()
    {
        table.notes.push(Note::info(format!(
            "Read only the sheet '{first}' of {name}. The sheet option chooses another: {}.",
            list_some(others, 5)
        )));
    }
    Ok(table)
}
