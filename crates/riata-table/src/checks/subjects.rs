//! The column that says whose each row is, when a subject has several.

use riata::support::{Counts, name_words, plural};
use riata::{Level, Severity};

use super::{Finding, Repair, Wording};
use crate::evidence::{Keys, Pairs};

static SUBJECTS: Wording = Wording {
    severity: Severity::Info,
    opening: "A column that identifies subjects with several rows is no predictor:",
    closing: "If it is something else, list it under as_is.",
};

/// Words that can only mean a subject.
const PATIENTS: &[&str] = &["patient", "subject", "participant", "subj", "usubj", "pat", "pt", "mrn", "iid"];

/// Words that mean a subject when they are followed by `id` or have many values. Alone, `child` may be a count.
#[rustfmt::skip]
const INDIVIDUALS: &[&str] = &[
    "person", "individual", "indiv", "respondent", "donor", "volunteer", "animal", "mouse", "rat", "dog", "cow",
    "chick", "child", "infant", "student", "pupil", "employee", "worker", "player", "customer", "client", "user",
    "member", "case", "record", "firm", "company",
];

/// Those whose members are related, which stay together if nobody has several rows.
const FAMILIES: &[&str] = &["family", "fam", "household", "hh", "litter", "mother", "twin", "pair"];

const IDENTIFIERS: &[&str] = &["id", "uid", "uuid", "identifier"];
const NUMBERS: &[&str] = &["no", "nr", "nbr", "num", "number", "#", "code", "key", "name", "barcode"];

/// What rows share without being one subject's. The model is meant for more rows from the same ones.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "site", "ward", "centre", "center", "hospital", "hosp", "clinic", "practice", "unit", "department", "dept", "room", "bed",
    "doctor", "physician", "provider", "surgeon", "nurse", "rater", "region", "country", "state", "county", "city",
    "town", "village", "district", "area", "zip", "postcode", "location", "station", "school", "class", "store", "shop",
    "branch", "lab", "batch", "plate", "lot", "run", "product", "item", "sku", "category", "type", "group", "arm",
    "treatment", "drug", "diagnosis", "gene", "question", "visit", "wave", "session", "period", "day", "week", "month",
    "year", "date", "time",
];

/// Why a column may hold subjects, from the strongest reason down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hint {
    /// As `patient` or `Subject ID`.
    Patient,
    /// As `customer_id`.
    Identifier,
    /// Just `id`, or the like.
    Bare,
    /// As `mouse` or `child_no`.
    Individual,
    /// The user listed it under `id`.
    Listed,
    /// As `family_id`.
    Family,
    /// Any other name that ends in `id`.
    Other,
}

/// With more rows than this for each value, a column with a weak hint is an ordinary category.
const MOST_ROWS_EACH: usize = 10;

impl Hint {
    /// What the name says. `is_listed` is whether the user gave it as an identifier.
    pub fn of(name: &str, is_listed: bool) -> Option<Self> {
        // Most names of a wide table end in a digit, and are spared the splitting.
        if !is_listed && name.ends_with(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let mut words = name_words(name);
        let is_known = |stem: &str| [PATIENTS, INDIVIDUALS, FAMILIES, SETTINGS].iter().any(|list| list.contains(&stem));
        // As in `patientid` and `SUBJNO`.
        let joined = words.last().and_then(|last| {
            let stem = |ending: &&str| {
                Some((last.strip_suffix(ending).filter(|stem| is_known(stem))?.to_owned(), ending.to_string()))
            };
            IDENTIFIERS.iter().chain(NUMBERS).find_map(stem)
        });
        if let Some((stem, ending)) = joined {
            words.splice(words.len() - 1.., [stem, ending]);
        }
        let words =
            Vec::from_iter(words.iter().map(String::as_str).filter(|word| *word != "#" || !name.starts_with('#')));
        let hint = match words[..] {
            _ if names_setting(&words) => return None,
            [only] if is_listed && IDENTIFIERS.contains(&only) => Self::Identifier,
            [only] if PATIENTS.contains(&only) && !["pt", "pat"].contains(&only) => Self::Patient,
            [.., stem, last]
                if PATIENTS.contains(&stem) && (IDENTIFIERS.contains(&last) || NUMBERS.contains(&last)) =>
            {
                Self::Patient
            }
            [only]
                if IDENTIFIERS.contains(&only)
                    || ["pid", "rid", "eid", "idno", "idnum", "idcode", "seqn"].contains(&only) =>
            {
                Self::Bare
            }
            ["nhs" | "chart", last] if NUMBERS.contains(&last) => Self::Patient,
            ["id", stem] if PATIENTS.contains(&stem) || INDIVIDUALS.contains(&stem) || NUMBERS.contains(&stem) => {
                Self::Identifier
            }
            [.., stem, last] if INDIVIDUALS.contains(&stem) && IDENTIFIERS.contains(&last) => Self::Identifier,
            [only] if INDIVIDUALS.contains(&only) || only == "pt" => Self::Individual,
            [.., stem, last] if INDIVIDUALS.contains(&stem) && NUMBERS.contains(&last) => Self::Individual,
            _ if is_listed => Self::Listed,
            [.., stem, last] if FAMILIES.contains(&stem) && IDENTIFIERS.contains(&last) => Self::Family,
            [.., last] if IDENTIFIERS.contains(&last) => Self::Other,
            _ => return None,
        };
        Some(hint)
    }

    /// Whether so many different values in so many rows bear the hint out.
    fn is_borne_out(self, subjects: usize, rows: usize) -> bool {
        let least = match self {
            Self::Patient => 5,
            Self::Identifier | Self::Bare | Self::Listed => 10,
            _ => 20,
        };
        subjects >= least && subjects < rows && (self != Self::Other || rows <= MOST_ROWS_EACH * subjects)
    }
}

/// Whether the name's last word, not counting `id` and the like, is a setting.
fn names_setting(words: &[&str]) -> bool {
    let stem = words.iter().rfind(|word| !IDENTIFIERS.contains(word) && !NUMBERS.contains(word));
    stem.is_some_and(|stem| SETTINGS.contains(stem))
}

fn finding(slot: usize, subjects: usize) -> Finding {
    Finding::repair(slot, Repair::Subject, &SUBJECTS, plural(subjects, "subject"))
}

/// A column whose name hints at subjects.
pub(crate) struct Candidate<'a> {
    pub slot: usize,
    pub name: &'a str,
    pub hint: Hint,
    pub keys: &'a Keys,
    /// Those that it has as a predictor, if it is a category.
    pub levels: &'a [Level],
    pub with_target: &'a Pairs,
}

/// Whether the rows that share a value may have alike targets: there are few such rows, or an F-test finds that they do.
fn may_share_target(pairs: &Pairs) -> bool {
    let mut rows = Vec::from_iter(pairs.rows().into_iter().filter(|(key, target)| !(key + target).is_nan()));
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let squares = |rows: &[(f64, f64)]| {
        let mean = rows.iter().map(|row| row.1).sum::<f64>() / rows.len() as f64;
        rows.iter().map(|row| (row.1 - mean).powi(2)).sum::<f64>()
    };
    let groups = rows.chunk_by(|a, b| a.0 == b.0);
    let freedom = [groups.clone().count() as f64 - 1.0, (rows.len() - groups.clone().count()) as f64];
    let within: f64 = groups.map(squares).sum();
    let ratio = ((squares(&rows) - within) / freedom[0]) / (within / freedom[1]);
    // The log of F has about the variance 2/d1 + 2/d2 (Fisher's z).
    freedom[1] < 30.0 || ratio.ln() > 2.0 * (2.0 / freedom[0] + 2.0 / freedom[1]).sqrt()
}

impl Candidate<'_> {
    fn holds_subjects(&self) -> bool {
        let subjects = self.keys.distinct();
        let rows = self.keys.rows();
        let is_word = |level: &Level| level.label().len() > 2 && !level.label().contains(|c: char| c.is_ascii_digit());
        let are_words = !self.levels.is_empty() && self.levels.iter().all(is_word);
        // Plain words under `subject` are maths and history, and a few under any name are kinds.
        let are_kinds = are_words && (self.levels.len() < 20 || self.name.trim().eq_ignore_ascii_case("subject"));
        // Numbers may start again in each year or school. Their rows are then scattered, and have nothing in common.
        let is_reused = || 10 * self.keys.adjacent < rows - subjects && !may_share_target(self.with_target);
        let is_lopsided = 4 * self.keys.most_rows() > rows;
        self.hint.is_borne_out(subjects, rows)
            && match self.hint {
                Hint::Listed => true,
                Hint::Patient | Hint::Identifier => self.keys.are_whole() && !are_kinds,
                _ => self.keys.are_whole() && !are_kinds && !is_lopsided && !is_reused(),
            }
    }
}

/// The columns that hold subjects, the best first. `unnamed` looks among the others, if no name has settled it.
pub(crate) fn choose(candidates: &[Candidate], unnamed: impl FnOnce() -> Option<Finding>) -> Vec<Finding> {
    // Where each row is another patient's, no vaguer column holds the subjects.
    let has_patients = candidates
        .iter()
        .any(|own| own.hint == Hint::Patient && own.keys.rows() >= 10 && own.keys.distinct() == own.keys.rows());
    let is_sure = |own: &Candidate| own.hint <= Hint::Bare;
    let mut found = Vec::from_iter(candidates.iter().filter(|own| own.holds_subjects()));
    found.retain(|own| !has_patients || is_sure(own) || own.hint == Hint::Family);
    found.sort_by_key(|own| (own.hint, std::cmp::Reverse(own.keys.distinct())));
    found.truncate(found.iter().filter(|own| is_sure(own)).count().max(1));
    if found.is_empty() && !has_patients {
        return Vec::from_iter(unnamed());
    }
    found.into_iter().map(|own| finding(own.slot, own.keys.distinct())).collect()
}

/// A category with many levels of a few rows each, which are serial codes such as `P001` or each fix a measured target.
pub(crate) fn unnamed(slot: usize, name: &str, levels: &[Level], with_target: &Pairs) -> Option<Finding> {
    let named = levels.iter().filter_map(|level| Some((level.name.as_deref()?, level.rows)));
    let subjects = named.clone().count();
    let is_setting = |text: &str| names_setting(&Vec::from_iter(name_words(text).iter().map(String::as_str)));
    if !Hint::Other.is_borne_out(subjects, named.clone().map(|(_, rows)| rows).sum()) || is_setting(name) {
        return None;
    }
    let prefix = |code: &'_ str| code.trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let first = named.clone().next().map(|(code, _)| &code[..prefix(code)])?;
    let is_serial = |(code, _): (&str, usize)| code.len() > first.len() && &code[..prefix(code)] == first;
    let are_serial = named.clone().all(is_serial) && first.contains(char::is_alphabetic) && !is_setting(first);
    let fixes_target = || {
        let rows = Vec::from_iter(with_target.rows().into_iter().filter(|(level, _)| !level.is_nan()));
        let distinct = |key: fn(&(f64, f64)) -> [f64; 2]| {
            Counts::from_iter(rows.iter().map(|row| key(row).map(f64::to_bits))).iter().len()
        };
        let seen = distinct(|&(level, _)| [level; 2]);
        let is_fixed = distinct(|&(level, target)| [level, target]) == seen;
        is_fixed && rows.len() >= seen + 10 && distinct(|&(_, target)| [target; 2]) > 12
    };
    (are_serial || fixes_target()).then(|| finding(slot, subjects))
}

#[cfg(test)]
mod tests {
    use super::Hint;

    #[test]
    fn a_subject_is_named_and_a_setting_is_not() {
        for name in [
            "Patient ID",
            "USUBJID",
            "subject",
            "bcr_patient_barcode",
            "PatientNo",
            "ptid",
            "#IID",
            "MRN",
            "patient_nbr",
            "NHS number",
        ] {
            assert_eq!(Hint::of(name, false), Some(Hint::Patient), "{name}");
        }
        for name in ["site_id", "WardNo", "centreid", "patient_ward", "patient_age", "patients", "lipid", "x12"] {
            assert_eq!(Hint::of(name, false), None, "{name}");
        }
        assert_eq!([Hint::of("site", true), Hint::of("code", true)], [None, Some(Hint::Listed)]);
    }
}
