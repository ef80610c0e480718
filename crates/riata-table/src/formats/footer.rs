//! What people put below a table: rows of totals or statistics, and lines of remarks.

use std::collections::HashSet;

use csv::ByteRecord;
use riata::support::plural;
use riata::{Kind, Model, Note};

use super::chunks::Chunk;
use super::dialect::{Splitter, filled};
use super::records::Records;
use crate::spelling::normalize_text;

const TOTALS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "gesamt", "summe", "totale", "totaal", "somme", "suma"];
const MEANS: [&str; 6] = ["mean", "average", "avg", "mittelwert", "moyenne", "promedio"];

/// These may be names or levels too, so they count only after a total or beside a mean.
const STATISTICS: [&str; 12] =
    ["n", "count", "sd", "std", "stdev", "se", "sem", "median", "min", "max", "minimum", "maximum"];

/// The word of a label such as `Total (n=30):`.
fn summary_word(label: &str) -> Option<&'static str> {
    let word = label.split(['(', ':']).next().filter(|word| word.len() < 16).map(normalize_text)?;
    TOTALS.into_iter().chain(MEANS).chain(STATISTICS).find(|known| *known == word)
}

/// The words that a model knows as levels or classes.
pub(super) fn known_words(model: &Model) -> HashSet<&'static str> {
    let levels = model.encodings.iter().flat_map(|encoding| match &encoding.kind {
        Kind::Category { levels, .. } => &levels[..],
        _ => &[],
    });
    let classes = model.classes.iter().flat_map(|classes| [&classes.negative, &classes.positive]).chain(&model.outputs);
    let words = levels.filter_map(|level| summary_word(level.label()));
    words.chain(classes.filter_map(|class| summary_word(&class.to_string()))).collect()
}

impl Records {
    /// Takes summaries and remarks off the end of a file's last chunk, and says what they were.
    pub fn cut_footer(&self, chunk: &mut Chunk) -> Option<Note> {
        let mut splitter = Splitter::new(&chunk.text, self.separator);
        let mut record = ByteRecord::new();
        // Each line of the footer so far: where it starts, its word unless it is a remark, and its label.
        let mut footer = Vec::new();
        let mut levels = self.known_words.clone();
        let mut end = 0;
        while splitter.next(&mut record) {
            let Some(first) = record.iter().find(|cell| !cell.trim_ascii().is_empty()) else { continue };
            let text = String::from_utf8_lossy(first.trim_ascii());
            let word = summary_word(&text).filter(|word| !levels.contains(word));
            let is_remark = self.header.len() > 2
                && text.contains(' ')
                && text.contains(char::is_alphabetic)
                && filled(&record) == 1
                && first == &record[0]
                && (self.is_for_fit || record.len() == 1);
            if is_remark || word.is_some() {
                footer.push((end, word, text.into_owned()));
            } else {
                levels.extend(footer.drain(..).filter_map(|(_, word, _)| word));
            }
            end = splitter.offset();
        }
        let is_among = |word: Option<&str>, words: &[&str]| word.is_some_and(|word| words.contains(&word));
        let has_mean = footer.iter().any(|line| is_among(line.1, &MEANS));
        footer.drain(..footer.iter().take_while(|line| !has_mean && is_among(line.1, &STATISTICS)).count());
        let &(start, ..) = footer.first()?;
        chunk.text.truncate(start);
        let shown: Vec<String> = footer.iter().map(|line| crate::spelling::quoted(&line.2)).collect();
        let lines = plural(footer.len(), self.unit);
        Some(Note::info(format!("Left out the totals or remarks at the end of {}: {lines}.", self.name)).about(&shown))
    }
}
