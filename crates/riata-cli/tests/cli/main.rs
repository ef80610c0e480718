//! The command, run as a user runs it.

mod commands;
mod files;
mod shell;
