//! One sheet of a workbook as text. Only the cells with a value are held, so a stray one far away costs nothing.

use std::io::{Read, Seek};

use calamine::{Data, Dimensions, Reader as _, Sheets, XlsxError};

use crate::limits;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
pub(super) struct Sheet {
    /// By row and column.
    cells: Vec<((u32, u32), Box<str>)>,
    bytes: u64,
}

/// The days in a time as OpenDocument writes it, such as `PT25H30M00S`. Excel stores the same number.
fn iso_days(text: &str) -> Option<f64> {
    let (days, time) = text.strip_prefix('P')?.split_once('T')?;
    let part = |part: &str| {
        let (number, unit) = part.split_at_checked(part.len() - 1)?;
        let (_, seconds) =
            [("D", 86_400.0), ("H", 3600.0), ("M", 60.0), ("S", 1.0)].into_iter().find(|own| own.0 == unit)?;
        Some(number.parse::<f64>().ok()? * seconds)
    };
    let parts = [days, time].into_iter().flat_map(|text| text.split_inclusive(char::is_alphabetic));
    Some(parts.map(part).sum::<Option<f64>>()? / 86_400.0)
}

fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(moment) if moment.is_datetime() && moment.as_f64() >= 1.0 => {
            moment.as_datetime().map_or_else(|| cell.to_string(), |moment| moment.to_string())
        }
        Data::DateTime(span) if span.is_duration() => span.as_f64().to_string(),
        Data::DurationIso(span) => iso_days(span).map_or_else(|| span.clone(), |days| days.to_string()),
        // One line for each row keeps the rows' numbers right in messages.
        _ => cell.to_string().replace("\r\n", " ").replace(['\n', '\r'], " "),
    }
}

fn check_size(cells: usize, bytes: u64) -> Outcome<()> {
    let most = limits::SHEET_CELLS;
    let limit = limits::DECOMPRESSED;
    match (cells > most, bytes > limit.0) {
        (true, _) => Err(format!("it spans over {most} cells. Delete any stray ones, or save it as CSV").into()),
        (_, true) => Err(format!("its text {}", limits::over(limit)).into()),
        _ => Ok(()),
    }
}

impl Sheet {
    pub fn read(workbook: &mut Sheets<impl Read + Seek>, title: &str) -> Outcome<Self> {
        let mut sheet = Self::default();
        if let Sheets::Xlsx(book) = workbook {
            let mut cells = match book.worksheet_cells_reader(title) {
                Err(XlsxError::NotAWorksheet(_)) => return Ok(sheet),
                cells => cells?,
            };
            while let Some(cell) = cells.next_cell()? {
                sheet.push(cell.get_position(), &text_of(&cell.get_value().clone().into()))?;
            }
        } else {
            let range = workbook.worksheet_range(title)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                sheet.push((top + row as u32, left + column as u32), &text_of(value))?;
            }
        }
        sheet.cells.sort_by_key(|&(place, _)| place);
        let merged = match workbook {
            Sheets::Xlsx(book) if !sheet.cells.is_empty() => book.merge_cells_by_sheet_name(title)?,
            Sheets::Xls(book) if !sheet.cells.is_empty() => book.merge_cells_by_sheet_name(title)?,
            _ => Vec::new(),
        };
        sheet.fill_down(&merged).map(|()| sheet)
    }

    fn push(&mut self, place: (u32, u32), text: &str) -> Outcome<()> {
        self.cells.extend((!text.is_empty()).then(|| (place, text.into())));
        self.bytes += text.len() as u64;
        check_size(self.cells.len(), self.bytes)
    }

    /// A cell that is merged over several rows belongs to each of them.
    fn fill_down(&mut self, merged: &[Dimensions]) -> Outcome<()> {
        let count = self.cells.len();
        let last = self.cells.last().map_or(0, |&((row, _), _)| row);
        for &Dimensions { start, end } in merged {
            let Ok(first) = self.cells[..count].binary_search_by_key(&start, |&(place, _)| place) else { continue };
            let text = self.cells[first].1.clone();
            (start.0..=end.0.min(last)).skip(1).try_for_each(|row| self.push((row, start.1), &text))?;
        }
        self.cells.sort_by_key(|&(place, _)| place);
        Ok(())
    }

    /// Comma-separated, with a line for each of the sheet's rows.
    pub fn into_text(self) -> Outcome<Vec<u8>> {
        let columns = self.cells.iter().map(|&((_, column), _)| column as usize);
        let Some((left, right)) = columns.clone().min().zip(columns.max()) else { return Ok(Vec::new()) };
        let rows = self.cells.chunk_by(|a, b| a.0.0 == b.0.0);
        let height = self.cells[self.cells.len() - 1].0.0 as usize + 1;
        let width = right - left + 1;
        check_size(height.max(rows.clone().count().saturating_mul(width)), 0)?;
        let mut text = Vec::new();
        let mut lines = 0;
        let mut record = vec![""; width];
        for cells in rows {
            let row = cells[0].0.0 as usize;
            text.resize(text.len() + row - lines, b'\n');
            cells.iter().for_each(|((_, column), cell)| record[*column as usize - left] = cell);
            csv::Writer::from_writer(&mut text).write_record(&record)?;
            record.fill("");
            lines = row + 1;
        }
        Ok(text)
    }
}
