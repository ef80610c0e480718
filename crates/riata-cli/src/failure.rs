//! Why a command failed, and the exit status that says so.

use std::io::{self, Write};

pub enum Failure {
    Library(riata::Error),
    Output(io::Error),
}

pub type Outcome = Result<(), Failure>;

impl From<riata::Error> for Failure {
    fn from(error: riata::Error) -> Self {
        Self::Library(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl From<csv::Error> for Failure {
    fn from(error: csv::Error) -> Self {
        Self::Output(match error.into_kind() {
            csv::ErrorKind::Io(error) => error,
            other => io::Error::other(format!("{other:?}")),
        })
    }
}

impl Failure {
    /// Prints the message and returns the status: 2 for bad usage, 1 for anything else.
    pub fn report(self) -> u8 {
        let (message, status) = match self {
            // The reader, such as `head`, has all it wants.
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => return 0,
            Self::Output(error) => (error.to_string(), 1),
            Self::Library(error @ riata::Error::Options(_)) => (error.to_string(), 2),
            Self::Library(error) => (error.to_string(), 1),
        };
        drop(writeln!(io::stderr(), "error: {}", riata_report::printable(&message)));
        status
    }
}
