//! Results go to standard output or a file; notes and progress go to standard error.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use riata::Observer;

use crate::failure::Outcome;

pub fn print(text: &str) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn print_json(value: &serde_json::Value) -> Outcome {
    print(&format!("{value:#}"))
}

pub fn note(notes: &[String]) {
    notes.iter().for_each(|note| drop(writeln!(io::stderr(), "note: {}", riata_report::printable(note))));
}

/// Runs `work` with a progress bar, which shows only in a terminal and only once the work is slow.
pub fn with_progress<T>(label: &'static str, work: impl FnOnce(&dyn Observer) -> T) -> T {
    const STEPS: f64 = 1000.0;
    let style =
        ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}% {elapsed}").expect("the template is valid");
    let bar = ProgressBar::new(STEPS as u64).with_style(style).with_prefix(label);
    let outcome = work(&|done: f64| {
        if bar.elapsed() > Duration::from_millis(400) {
            bar.set_position((STEPS * done) as u64);
        }
        true
    });
    bar.finish_and_clear();
    outcome
}

/// Refuses, before any work is done, an output that would replace an input or cannot be made.
pub fn check_output(out: Option<&Path>, inputs: &[&Path]) -> Outcome {
    let Some(out) = out else { return Ok(()) };
    let is_input = |input: &&Path| match input.to_str() {
        Some("-") => same_file::Handle::stdin().ok() == same_file::Handle::from_path(out).ok(),
        _ => same_file::is_same_file(input, out).unwrap_or(false),
    };
    if out.is_file() && inputs.iter().any(is_input) {
        return Err(riata::Error::Options(format!("{} is an input, so --out would destroy it", out.display())).into());
    }
    match out.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => {
            Err(io::Error::other(format!("cannot write {}: there is no folder {}", out.display(), folder.display()))
                .into())
        }
        None => Ok(()),
    }
}

/// Writes CSV to a file, whole or not at all, or to standard output.
pub fn write_csv(out: Option<&Path>, rows: impl FnOnce(&mut csv::Writer<&mut dyn Write>) -> Outcome) -> Outcome {
    let write = |out: &mut dyn Write| {
        let mut writer = csv::Writer::from_writer(out);
        rows(&mut writer)?;
        Ok(writer.flush()?)
    };
    match out.filter(|&path| path != Path::new("-")) {
        Some(path) => riata_table::write_atomically(path, write),
        None => write(&mut io::stdout().lock()),
    }
}

/// The user's text, guarded so that a spreadsheet doesn't run it as a formula.
pub fn as_text(cell: &str) -> String {
    let formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
    if formula { format!("'{cell}") } else { cell.to_owned() }
}
