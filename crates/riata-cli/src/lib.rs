//! The `riata` command, as a function, so that the Python package can install it too.

mod arguments;
mod commands;
mod console;
mod failure;

use std::ffi::OsString;

use clap::Parser;

/// Runs the command, whose name comes first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match arguments::Command::try_parse_from(arguments) {
        Ok(command) => commands::run(command).map_or_else(failure::Failure::report, |()| 0),
        Err(error) => {
            // If even this cannot be written, there is nowhere left to say so.
            drop(error.print());
            if error.use_stderr() { 2 } else { 0 }
        }
    }
}
