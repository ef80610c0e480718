//! The `riata` command, as a function, so that the Python package can install it too.

mod arguments;
mod commands;
mod console;
mod failure;
mod predict;

use std::ffi::OsString;

use clap::Parser;

/// The command as it would be typed, with each argument quoted for a shell where it must be.
fn command_line(arguments: &[OsString]) -> Option<String> {
    let words = arguments.iter().skip(1).map(|argument| argument.to_str()).collect::<Option<Vec<_>>>()?;
    shlex::try_join(std::iter::once("riata").chain(words)).ok()
}

/// Runs the command, whose name comes first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    riata_table::silence_reader_panics();
    let arguments: Vec<OsString> = arguments.into_iter().collect();
    match arguments::Command::try_parse_from(&arguments) {
        Ok(command) => commands::run(command, command_line(&arguments)).map_or_else(failure::Failure::report, |()| 0),
        Err(error) => {
            // If even this cannot be written, there is nowhere left to say so.
            drop(error.print());
            if error.use_stderr() { 2 } else { 0 }
        }
    }
}
