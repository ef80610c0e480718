//! Finding a column by the name that a user typed.

/// The place of `wanted` among `names`: an exact match, or else the only match in another letter case.
///
/// # Errors
/// A sentence that says the column is absent, and suggests the nearest name.
///
/// ```
/// let names = ["age".to_owned(), "BMI".to_owned()];
/// assert_eq!(riata::find_column(&names, "bmi"), Ok(1));
/// assert!(riata::find_column(&names, "agee").unwrap_err().contains("Did you mean 'age'?"));
/// ```
pub fn find_column(names: &[String], wanted: &str) -> Result<usize, String> {
    if let Some(place) = names.iter().position(|name| name == wanted) {
        return Ok(place);
    }
    let folded = wanted.trim().to_lowercase();
    let likeness = |name: &String| strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &folded);
    let mut ranked: Vec<(f64, usize)> = names.iter().map(likeness).zip(0..).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let hint = match ranked[..] {
        [(1.0, a), (1.0, b), ..] => format!("It could be '{}' or '{}'", names[a], names[b]),
        [(1.0, place), ..] => return Ok(place),
        [(likeness, place), ..] if likeness >= 0.5 => format!("Did you mean '{}'?", names[place]),
        _ => format!("The columns are {}", list_some(names, 12)),
    };
    Err(format!("there is no column '{wanted}'. {hint}"))
}

/// The first few items, separated by commas, and a count of the rest.
///
/// ```
/// assert_eq!(riata::list_some(&["a", "b", "c"], 2), "a, b and 1 more");
/// ```
pub fn list_some(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<&str> = items.iter().take(most).map(AsRef::as_ref).collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}
