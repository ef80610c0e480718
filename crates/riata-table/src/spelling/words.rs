//! Words with a fixed meaning. All of these take trimmed text.

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether the text means a missing value in any column of a file that has no nulls of its own.
pub(crate) fn is_missing(text: &str) -> bool {
    // Sodium, and a name.
    let is_word = matches!(text, "Na" | "Nan");
    let codes = ["", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n", ".", "?"];
    (is_among(text, &codes) && !is_word) || text == "NaT" || is_formula_error(text)
}

/// What a spreadsheet shows for a formula that has no value.
fn is_formula_error(text: &str) -> bool {
    let errors = ["#n/a", "#null!", "#ref!", "#div/0!", "#value!", "#name?", "#num!", "#spill!", "#calc!"];
    text.starts_with('#') && is_among(text, &errors)
}

/// TCGA and cBioPortal write their words for a missing value in square brackets.
fn unbracketed(text: &str) -> &str {
    text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text)
}

/// Whether it does among a category's levels, unless a plus sign stands beside it.
pub(crate) fn is_missing_level(text: &str) -> bool {
    is_missing(text)
        || is_among(text, &["-", "--", "---", "\u{2013}", "\u{2014}", "missing", "(missing)"])
        || is_among(unbracketed(text), &["not available"])
}

/// Whether it does among numbers or dates.
pub(crate) fn is_missing_number(text: &str) -> bool {
    #[rustfmt::skip]
    const WORDS: &[&str] = &[
        "none", "nil", "na", "nan", "unknown", "unk", "no data", "unavailable", "pending", "discrepancy",
        "not applicable", "not assessed", "not collected", "not done", "not evaluated", "not known", "not measured",
        "not recorded", "not reported", "not stated", "not tested",
    ];
    is_missing_level(text) || is_among(unbracketed(text), WORDS)
}

pub(crate) fn yes_or_no(text: &str) -> Option<bool> {
    let yes = is_among(text, &["yes", "y", "true", "t", "1"]);
    (yes || is_among(text, &["no", "n", "false", "f", "0"])).then_some(yes)
}
