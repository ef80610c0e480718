//! A category's levels: which spellings are one level, and which level a cell has.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use riata::Level;
use riata::support::list_some;

use crate::batch::Cell;
use crate::spelling::{is_digits, is_missing_level, normalize_text, yes_or_no};

/// Whether two of the texts are initials with one answer, as `N` and `F` are. They then stand for something else.
pub(crate) fn mixes_initials(texts: &IndexSet<String>) -> bool {
    let has = |initial: &str| texts.iter().any(|text| text.eq_ignore_ascii_case(initial));
    (has("n") && has("f")) || (has("y") && has("t"))
}

/// Whether the texts are all spellings of yes and no. A lone `F` or `N` is not taken for one.
pub(crate) fn are_answers(texts: &IndexSet<String>) -> bool {
    let answers: Option<IndexSet<bool>> = texts.iter().map(|text| yes_or_no(text)).collect();
    answers.is_some_and(|answers| answers.len() == 2 || texts.iter().any(|text| text.len() > 1))
        && !mixes_initials(texts)
}

/// The levels, commonest first, and a remark on spellings that were taken for one.
///
/// `counts` has each spelling, or `None` for the missing cells, in order of appearance.
/// In a column that `has_nulls` of its own, a word such as `NA` is a level, except among answers of yes and no.
pub(crate) fn gather(
    counts: &IndexMap<Option<String>, usize>,
    is_exact: bool,
    has_nulls: bool,
) -> (Vec<Level>, Option<String>) {
    let is_signed =
        counts.keys().flatten().any(|text| text.starts_with('+') || (text.len() == 2 && text.ends_with('+')));
    let is_value = |text: &&String| !is_missing_level(text) || (is_signed && text.starts_with('-'));
    let is_answered = !is_exact && are_answers(&counts.keys().flatten().filter(is_value).cloned().collect());
    let is_there = |text: &&String| is_exact || (has_nulls && !is_answered) || is_value(text);
    let weighted =
        counts.iter().filter_map(|(text, &count)| Some((text.as_ref().filter(is_value)?.as_str(), count as f64)));
    let keeps_case = is_exact || (!is_answered && riata::support::keeps_case(&Vec::from_iter(weighted)));
    let mut spellings: IndexMap<Option<String>, Vec<(Option<String>, usize)>> = IndexMap::new();
    for (text, &count) in counts {
        let name = text.as_ref().filter(is_there).map(|text| match yes_or_no(text).filter(|_| is_answered) {
            Some(answer) => if answer { "yes" } else { "no" }.to_owned(),
            None => text.clone(),
        });
        let key = name.as_ref().map(|name| if keeps_case { name.clone() } else { normalize_text(name) });
        spellings.entry(key).or_default().push((name, count));
    }
    let mut levels = Vec::new();
    let mut merged = Vec::new();
    for mut alike in spellings.into_values() {
        alike.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let names: IndexSet<&str> = alike.iter().filter_map(|(name, _)| name.as_deref()).collect();
        merged.extend((names.len() > 1).then(|| Vec::from_iter(names).join(" = ")));
        levels.push(Level { name: alike[0].0.clone(), rows: alike.iter().map(|(_, count)| count).sum() });
    }
    // Ties keep their order of appearance, so that nothing depends on what the levels are called.
    levels.sort_by_key(|level| std::cmp::Reverse(level.rows));
    (levels, (!merged.is_empty()).then(|| list_some(&merged, 3)))
}

/// Whether one keystroke parts the texts, within a word. In `stage i` and `stage ib` it changes a code instead.
fn differ_by_a_slip(a: &str, b: &str) -> bool {
    let is_code = |word: &str| word.len() < 4 || word.trim_start_matches(['i', 'v', 'x']).len() <= 1;
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric()).map(Some).chain([None]);
    let changed = words(a).zip(words(b)).find(|(own, other)| own != other);
    let changes_a_code = changed.is_some_and(|(own, other)| own.is_none_or(is_code) && other.is_none_or(is_code));
    strsim::osa_distance(a, b) == 1 && !changes_a_code
}

/// Each rare level that is one slip of the keyboard from a common one, with that one.
pub(crate) fn likely_slips(levels: &[Level]) -> Vec<String> {
    let is_word = |name: &&str| (4..100).contains(&name.len()) && !name.contains(|c: char| c.is_ascii_digit());
    let words = levels.iter().take(100).filter_map(|level| Some((level.name.as_deref().filter(is_word)?, level.rows)));
    let slip = |(rare, rows): (&str, usize)| {
        let is_meant = |&(common, count): &(&str, usize)| {
            rows <= 2 && count >= 10 * rows && differ_by_a_slip(&normalize_text(rare), &normalize_text(common))
        };
        words.clone().find(is_meant).map(|(common, _)| format!("'{rare}' beside '{common}'"))
    };
    words.clone().filter_map(slip).collect()
}

/// Finds a cell's level: as written, or else as the only one in another case or with the same answer.
pub(crate) struct Finder {
    exact: HashMap<Option<String>, usize>,
    loose: HashMap<String, Option<usize>>,
    is_answered: bool,
    /// Whether every level that is a whole number is one that a float holds exactly.
    has_rounded_codes: bool,
}

impl Finder {
    pub fn new(levels: &[Level]) -> Self {
        let is_answered = are_answers(&levels.iter().filter_map(|level| level.name.clone()).collect());
        let mut codes = levels.iter().filter_map(|level| level.name.as_deref()).filter(|name| is_digits(name));
        let has_rounded_codes = codes.all(|code| code.parse::<f64>().is_ok_and(|number| number.to_string() == code));
        let mut finder = Self { exact: HashMap::new(), loose: HashMap::new(), is_answered, has_rounded_codes };
        for (index, level) in levels.iter().enumerate() {
            finder.exact.insert(level.name.clone(), index);
            if let Some(name) = &level.name {
                finder.loose.entry(finder.key(name)).and_modify(|shared| *shared = None).or_insert(Some(index));
            }
        }
        finder
    }

    fn key(&self, text: &str) -> String {
        // A model from format 2 may have rounded a long code, or spelt a single-precision number out.
        let number = || text.parse().ok().filter(|_| self.has_rounded_codes || !is_digits(text));
        let spelt = || number().and_then(|number| Cell::Number(number).text()).unwrap_or_else(|| normalize_text(text));
        yes_or_no(text).filter(|_| self.is_answered).map_or_else(spelt, |answer| answer.to_string())
    }

    /// `Ok(None)` for a missing cell that has no level, and the text back for a level that is unknown.
    pub fn find(&self, text: Option<String>) -> Result<Option<usize>, String> {
        let loose = || *self.loose.get(&self.key(text.as_deref()?))?;
        match (self.exact.get(&text).copied().or_else(loose), text) {
            (None, Some(text)) if !is_missing_level(&text) => Err(text),
            (found, _) => Ok(found.or(self.exact.get(&None).copied())),
        }
    }
}
