//! Results go to standard output or a file; notes and progress go to standard error.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use riata::{Note, Observer};

use crate::failure::Outcome;

pub fn print(text: &str) -> Outcome {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn print_json(value: &serde_json::Value) -> Outcome {
    print(&riata_report::printable_json(value))
}

pub fn note(notes: &[Note]) {
    notes.iter().for_each(|note| drop(writeln!(io::stderr(), "note: {}", riata_report::printable(&note.with_cells()))));
}

/// A bar for each stage, which shows only in a terminal and only once the work is slow.
pub struct ProgressBars;

impl riata_workflow::Progress for ProgressBars {
    fn stage<T>(&self, label: &'static str, work: impl FnOnce(&dyn Observer) -> T) -> T {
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
}

/// Refuses, before any work is done, an output that would replace an input or another output, or cannot be made.
pub fn check_outputs(outputs: &[(&str, Option<&Path>)], inputs: &[PathBuf]) -> Outcome {
    let mut claimed = Vec::new();
    for (option, out) in outputs.iter().filter_map(|&(option, out)| Some((option, out?))) {
        let is_input = |input: &PathBuf| match input.to_str() {
            Some("-") => same_file::Handle::stdin().ok() == same_file::Handle::from_path(out).ok(),
            _ => same_file::is_same_file(input, out).unwrap_or(false),
        };
        if out.is_file() && inputs.iter().any(is_input) {
            return Err(
                riata::Error::Options(format!("{} is an input, so {option} would destroy it", out.display())).into()
            );
        }
        let folder = out.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        if !folder.is_dir() {
            return Err(io::Error::other(format!(
                "cannot write {}: there is no folder {}",
                out.display(),
                folder.display()
            ))
            .into());
        }
        let resolved = out
            .canonicalize()
            .or_else(|_| folder.canonicalize().map(|folder| folder.join(out.file_name().unwrap_or_default())))?;
        if claimed.contains(&resolved) {
            return Err(riata::Error::Options(format!(
                "{option} would write over {}, which is another output",
                out.display()
            ))
            .into());
        }
        claimed.push(resolved);
    }
    Ok(())
}

/// Writes to a file, whole or not at all, or to standard output.
fn write_to(out: Option<&Path>, write: impl FnOnce(&mut dyn Write) -> Outcome) -> Outcome {
    match out.filter(|&path| path != Path::new("-")) {
        Some(path) => riata_table::write_atomically(path, write),
        None => write(&mut io::stdout().lock()),
    }
}

pub fn write_text(out: Option<&Path>, text: &str) -> Outcome {
    write_to(out, |out| Ok(writeln!(out, "{text}")?))
}

pub fn write_csv(out: Option<&Path>, rows: impl FnOnce(&mut csv::Writer<&mut dyn Write>) -> Outcome) -> Outcome {
    write_to(out, |out| {
        let mut writer = csv::WriterBuilder::new().buffer_capacity(1 << 16).from_writer(out);
        rows(&mut writer)?;
        Ok(writer.flush()?)
    })
}

pub fn is_terminal(out: Option<&Path>) -> bool {
    out.is_none_or(|path| path == Path::new("-")) && io::stdout().is_terminal()
}

/// The user's text, guarded so that a spreadsheet doesn't run it as a formula.
pub fn as_text(cell: &str) -> String {
    let formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.trim().parse::<f64>().is_ok_and(f64::is_finite);
    if formula { format!("'{cell}") } else { cell.to_owned() }
}
