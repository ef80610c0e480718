//! Excel and OpenDocument workbooks. A sheet is written out as text, and then read as any other table is.

use std::fs::File;
use std::io::{BufReader, Cursor};

use calamine::{Data, Dimensions, Range, Reader as _, SheetVisible, Sheets};
use riata::{Error, Result, find_column, list_some};

use super::delimited::Delimited;
use super::{Purpose, Reading};
use crate::reader::Reader;
use crate::spelling::Decimal;

fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(moment) if moment.is_datetime() && moment.as_f64() >= 1.0 => {
            moment.as_datetime().map_or_else(|| cell.to_string(), |moment| moment.to_string())
        }
        // One line for each row keeps the rows' numbers right in messages.
        _ => cell.to_string().replace("\r\n", " ").replace(['\n', '\r'], " "),
    }
}

/// A cell that is merged over several rows belongs to each of them.
fn fill_down(sheet: &mut Range<Data>, Dimensions { start, end }: Dimensions) {
    let (Some(value), Some((last, _))) = (sheet.get_value(start).cloned(), sheet.end()) else { return };
    (start.0..=end.0.min(last)).for_each(|row| sheet.set_value((row, start.1), value.clone()));
}

fn read_sheet(name: &str, sheet: &Range<Data>, purpose: Purpose) -> Result<Delimited> {
    let mut writer = csv::Writer::from_writer(vec![b'\n'; sheet.start().map_or(0, |(row, _)| row as usize)]);
    let failed = |error: &dyn std::error::Error| Error::Data(format!("cannot read {name}: {error}"));
    sheet.rows().try_for_each(|row| writer.write_record(row.iter().map(text_of))).map_err(|error| failed(&error))?;
    let text = writer.into_inner().map_err(|error| failed(&error))?;
    let reading = Reading { separator: Some(",".to_owned()), decimal: Some(Decimal::Point), ..Reading::default() };
    Delimited::counted_in("row", name, Box::new(Cursor::new(text)), &reading, purpose)
}

pub(super) fn open(name: &str, file: &File, reading: &Reading, purpose: Purpose) -> Result<Delimited> {
    let failed = |error: &dyn std::error::Error| Error::Data(format!("cannot read {name} as a workbook: {error}"));
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut BufReader::new(file), &mut bytes).map_err(|error| failed(&error))?;
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&bytes)).map_err(|error| failed(&error))?;
    let mut sheets = workbook.sheets_metadata().to_vec();
    sheets.sort_by_key(|sheet| sheet.visible != SheetVisible::Visible);
    let mut titles: Vec<String> = sheets.into_iter().map(|sheet| sheet.name).collect();
    if let Some(wanted) = &reading.sheet {
        let absent =
            |_| Error::Data(format!("{name} has no sheet '{wanted}'. Its sheets are {}", list_some(&titles, 12)));
        titles = vec![titles[find_column(&titles, wanted).map_err(absent)?].clone()];
    }
    let mut tables = Vec::new();
    for title in &titles {
        let mut sheet = workbook.worksheet_range(title).map_err(|error| failed(&error))?;
        let merged = match &mut workbook {
            Sheets::Xlsx(book) if !sheet.is_empty() => {
                book.merge_cells_by_sheet_name(title).map_err(|error| failed(&error))?
            }
            Sheets::Xls(book) if !sheet.is_empty() => {
                book.merge_cells_by_sheet_name(title).map_err(|error| failed(&error))?
            }
            _ => Vec::new(),
        };
        merged.into_iter().for_each(|block| fill_down(&mut sheet, block));
        tables.extend(
            (!sheet.is_empty()).then(|| (title, read_sheet(&format!("{name}, sheet '{title}'"), &sheet, purpose))),
        );
    }
    let suits = |table: &Result<Delimited>| {
        table.as_ref().is_ok_and(|table| purpose.landmark().is_none_or(|column| table.find_several(column).is_ok()))
    };
    let suitable: Vec<&String> = tables.iter().filter(|(_, table)| suits(table)).map(|(title, _)| *title).collect();
    let chosen = tables.into_iter().find(|(title, _)| suitable.first().is_none_or(|first| first == title));
    let mut table = chosen.ok_or_else(|| Error::Data(format!("{name} is empty")))?.1?;
    if let [first, others @ ..] = &suitable[..]
        && !others.is_empty()
    {
        table.notes.push(format!(
            "Read only the sheet '{first}' of {name}. The sheet option chooses another: {}.",
            list_some(others, 5)
        ));
    }
    Ok(table)
}
