//! What can go wrong, in words meant for the user.

/// The result of anything that can fail in this library.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a fit, a prediction or the loading of a model failed.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option, or a combination of options, has no meaning.
    #[error("{0}")]
    Options(String),
    /// The data cannot be used as given.
    #[error("{0}")]
    Data(String),
    /// What was asked needs all the rows in memory, and they do not fit or lie elsewhere.
    #[error("{0}")]
    TooLarge(String),
    /// The fit would take more memory than it may.
    #[error("{0}")]
    Memory(String),
    /// A file could not be read.
    #[error("{1}")]
    File(std::io::ErrorKind, String),
    /// Coefficients that nothing penalises have no finite best value, or none that the arithmetic can resolve.
    #[error("{0}")]
    Unbounded(String),
    /// The solver could not certify a solution.
    #[error(
        "the fit did not converge {}: its gap is {gap:.1e} and tol is {tol:.1e}. Raise tol, use a larger lambda, \
         or add a ridge part with an l1_ratio below 1. \
         With no intercept, centre any column that lies far from zero",
        if lambda.is_nan() { "on the unpenalised columns".to_owned() } else { format!("at lambda = {lambda:.3e}") }
    )]
    NotConverged {
        /// Where on the path it happened, or NaN if before its start.
        lambda: f64,
        /// The gap that was reached.
        gap: f64,
        /// The gap that was asked for.
        tol: f64,
    },
    /// The text is not a model that this version can read.
    #[error("{0}")]
    Model(String),
    /// The [`Observer`](crate::Observer) asked to stop.
    #[error("the fit was cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn options(message: impl Into<String>) -> Self {
        Self::Options(message.into())
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::Data(message.into())
    }
}

/// Fails with `Error::Options` or `Error::Data` and a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$kind(format!($($message)+)));
        }
    };
}
pub(crate) use require;
