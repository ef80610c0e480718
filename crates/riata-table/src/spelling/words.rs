//! Words with a fixed meaning. All of these take trimmed text.

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether the text means a missing value in any column.
pub(crate) fn is_missing(text: &str) -> bool {
    // Sodium, and a name.
    let is_word = matches!(text, "Na" | "Nan");
    let codes = ["", "na", "n/a", "#n/a", "n.a.", "<na>", "nan", "null", "#null!", "\\n", ".", "?"];
    (is_among(text, &codes) && !is_word) || text == "NaT"
}

/// Whether it does among a category's levels, unless a plus sign stands beside it.
pub(crate) fn is_missing_level(text: &str) -> bool {
    is_among(text, &["-", "--", "---", "\u{2013}", "\u{2014}", "missing", "(missing)"])
}

/// Whether it does among numbers or dates.
pub(crate) fn is_missing_number(text: &str) -> bool {
    is_missing_level(text) || is_among(text, &["none", "nil", "na", "nan"])
}

pub(crate) fn yes_or_no(text: &str) -> Option<bool> {
    let yes = is_among(text, &["yes", "y", "true", "t", "1"]);
    (yes || is_among(text, &["no", "n", "false", "f", "0"])).then_some(yes)
}
