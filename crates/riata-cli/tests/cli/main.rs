//! The command, run as a user runs it.

mod categories;
mod clinic;
mod commands;
mod families;
mod faults;
mod files;
mod findings;
mod inference;
mod limits;
mod misreads;
mod models;
mod outcomes;
mod shell;
mod showing;
mod spellings;
mod strays;
mod study;
mod subjects;
mod values;
