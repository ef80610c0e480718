//! Finding a column by the name that a user typed.

use unicode_normalization::UnicodeNormalization;

/// The same for texts that a reader would take for one: they differ in letter case, spacing, a final
/// full stop, or in how an accent is encoded.
///
/// ```
/// assert_eq!(riata::support::normalize_text(" ZU\u{308}RICH\u{a0} West."), "z\u{fc}rich west");
/// ```
pub fn normalize_text(text: &str) -> String {
    let is_seen = |c: &char| !matches!(c, '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}' | '\u{feff}');
    let plain = if text.is_ascii() { text.to_owned() } else { text.nfkc().filter(is_seen).collect() };
    plain.trim_end().trim_end_matches('.').split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase()
}

/// The place of `wanted` among `names`: an exact match, or else the only one that [`normalize_text`]s alike.
///
/// # Errors
/// A sentence that says the column is absent, and suggests the nearest name.
///
/// ```
/// let names = ["age".to_owned(), "BMI".to_owned()];
/// assert_eq!(riata::support::find_column(&names, "bmi"), Ok(1));
/// assert!(riata::support::find_column(&names, "agee").unwrap_err().contains("Did you mean 'age'?"));
/// ```
pub fn find_column(names: &[String], wanted: &str) -> Result<usize, String> {
    if let Some(place) = names.iter().position(|name| name == wanted) {
        return Ok(place);
    }
    let folded = normalize_text(wanted);
    let alike: Vec<usize> = (0..names.len()).filter(|&place| normalize_text(&names[place]) == folded).collect();
    if let [place] = alike[..] {
        return Ok(place);
    }
    // The distance takes the product of the two lengths.
    let start = |text: &str| text.chars().take(200).collect::<String>();
    let likeness =
        |name: &String| strsim::normalized_damerau_levenshtein(&start(&normalize_text(name)), &start(&folded));
    let mut ranked: Vec<(f64, usize)> = names.iter().map(likeness).zip(0..).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let hint = match ranked[..] {
        [(1.0, a), (1.0, b), ..] => format!("It could be '{}' or '{}'", names[a], names[b]),
        [(likeness, place), ..] if likeness >= 0.5 => format!("Did you mean '{}'?", names[place]),
        _ => format!("The columns are {}", list_some(names, 12)),
    };
    Err(format!("there is no column '{wanted}'. {hint}"))
}

/// The first few items, separated by commas, and a count of the rest.
///
/// ```
/// assert_eq!(riata::support::list_some(&["a", "b", "c"], 2), "a, b and 1 more");
/// ```
pub fn list_some(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// The words of a column's name, in lower case. Digits are a word of their own.
///
/// ```
/// assert_eq!(riata::support::name_words("bcr_PatientID2 #"), ["bcr", "patient", "id", "2", "#"]);
/// ```
pub fn name_words(name: &str) -> Vec<String> {
    let letters: Vec<char> = name.chars().collect();
    let is_inside = |c: &char| c.is_alphanumeric() || *c == '#';
    let continues = |a: &char, b: &char| {
        a.is_alphanumeric()
            && b.is_alphanumeric()
            && a.is_numeric() == b.is_numeric()
            && !(a.is_lowercase() && b.is_uppercase())
    };
    let words = letters.chunk_by(continues).filter(|word| is_inside(&word[0]));
    words.map(|word| String::from_iter(word).to_lowercase()).collect()
}

/// A count with its noun.
///
/// ```
/// assert_eq!([1, 2].map(|count| riata::support::plural(count, "row")), ["1 row", "2 rows"]);
/// ```
pub fn plural(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
