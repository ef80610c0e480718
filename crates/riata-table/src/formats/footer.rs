//! What people put below a table: a row of totals, and lines of remarks.

use csv::ByteRecord;

use super::chunks::Chunk;
use super::dialect::{Splitter, filled};
use super::records::Records;
use crate::spelling::fold;

impl Records {
    /// Takes a row of totals and lines of remarks off the end of a file's last chunk, and says what they were.
    pub fn cut_footer(&self, chunk: &mut Chunk) -> Vec<String> {
        let (mut splitter, mut record) = (Splitter::new(&chunk.text, self.separator), ByteRecord::new());
        let (mut end, mut footer, mut total_is_a_level) = (0, Vec::new(), false);
        while splitter.next(&mut record) {
            let Some(first) = record.iter().find(|cell| !cell.trim_ascii().is_empty()) else { continue };
            let text = String::from_utf8_lossy(first.trim_ascii());
            let is_total = text.len() < 16
                && ["total", "totals", "grand total", "sum"].contains(&fold(&text).trim_end_matches(':'));
            let is_remark = self.header.len() > 2
                && text.contains(' ')
                && text.contains(char::is_alphabetic)
                && filled(&record) == 1
                && first == &record[0]
                && (self.is_for_fit || record.len() == 1);
            if is_remark || (is_total && !total_is_a_level) {
                footer.push((is_total, text.into_owned()));
            } else {
                total_is_a_level |= footer.drain(..).any(|(is_total, _)| is_total);
                end = splitter.offset();
            }
        }
        if footer.is_empty() {
            return Vec::new();
        }
        chunk.text.truncate(end);
        let shown: Vec<String> = footer.iter().map(|(_, text)| crate::spelling::quoted(text)).collect();
        vec![format!("Left out the totals or remarks at the end of {}: {}.", self.name, riata::list_some(&shown, 3))]
    }
}
