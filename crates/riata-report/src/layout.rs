//! Numbers as text, and columns for a terminal.

use unicode_width::UnicodeWidthStr;

fn commands_terminal(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its control characters spelt out, so that a name cannot command the terminal.
pub fn printable(text: &str) -> String {
    let shown =
        |letter: char| if commands_terminal(letter) { letter.escape_default().to_string() } else { letter.into() };
    text.chars().map(shown).collect()
}

/// Indented JSON, with those too escaped that JSON would allow in a string.
pub fn printable_json(value: &serde_json::Value) -> String {
    let shown = |letter: char| {
        if letter != '\n' && commands_terminal(letter) {
            format!("\\u{:04x}", u32::from(letter))
        } else {
            letter.into()
        }
    };
    format!("{value:#}").chars().map(shown).collect()
}

/// Four significant digits, in scientific notation only when that is easier to read.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-4..1e9).contains(&size) => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// Three significant digits for a reader of the page, with a true minus sign and the thousands set apart.
pub(crate) fn rounded(value: f64) -> String {
    let sign = if value < 0.0 { "\u{2212}" } else { "" };
    match value.abs() {
        0.0 => "0".to_owned(),
        size if (1e-4..999.5).contains(&size) => format!("{sign}{size:.*}", (2.0 - size.log10().floor()) as usize),
        size if (999.5..1e12).contains(&size) => format!("{sign}{}", counted(size.round() as usize)),
        size => format!("{sign}{size:.2e}"),
    }
}

/// A round value in the fewest characters.
pub(crate) fn tick_label(value: f64) -> String {
    let size: f64 = format!("{:.9e}", value.abs()).parse().unwrap_or(0.0);
    let digits = match size {
        0.0 => return "0".to_owned(),
        1e6..1e9 if size % 1e3 == 0.0 => format!("{}M", size / 1e6),
        1e5..1e6 if size % 1e3 == 0.0 => format!("{}k", size / 1e3),
        1e3..1e7 if size.fract() == 0.0 => counted(size as usize),
        1e-4..1e7 => size.to_string(),
        _ => format!("{size:e}"),
    };
    if value < 0.0 { format!("\u{2212}{digits}") } else { digits }
}

/// About the width of a text in a proportional font, in ordinary characters.
pub(crate) fn text_width(text: &str) -> f64 {
    let extra = |letter: char| match letter {
        'm' | 'w' | 'M' | 'W' | '\u{2026}' => 0.7,
        _ if letter.is_uppercase() => 0.3,
        _ => 0.05,
    };
    text.width() as f64 + text.chars().map(extra).sum::<f64>()
}

pub(crate) fn counted(count: usize) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", counted(count / 1000), count % 1000),
    }
}

/// Indented lines, with the first column set left and the others right.
pub(crate) fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Vec<String>| {
        let cell = |(column, cell): (usize, &String)| {
            let padding = " ".repeat(widths[column] - cell.width());
            if column == 0 { format!("  {cell}{padding}") } else { format!("   {padding}{cell}") }
        };
        row.iter().enumerate().map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_four_digits() {
        assert_eq!(
            [0.0, -5.60296, 123456.7, 0.000123456, 2e-15].map(number),
            ["0", "-5.603", "123457", "0.0001235", "2.000e-15"]
        );
        assert_eq!([-5.60296, 1002003.4, 999.7, 0.04].map(rounded), ["\u{2212}5.60", "1,002,003", "1,000", "0.0400"]);
    }
}
