//! The command, run as a user runs it.

mod categories;
mod clinic;
mod commands;
mod families;
mod files;
mod models;
mod shell;
mod showing;
mod spellings;
mod strays;
