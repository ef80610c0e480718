//! Exact, fast, cross-validated sparse regression: the lasso, ridge, the elastic net and the group
//! lasso, for numbers, classes, counts and survival.
//!
//! ```
//! use riata::{Data, Design, Options, UNWATCHED};
//!
//! // Sixty rows of five predictors, of which only the second matters.
//! let x: Vec<f64> = (0..300).map(|cell| f64::from(cell * cell).sin()).collect();
//! let y: Vec<f64> = x.chunks(5).map(|row| 3.0 * row[1] + 0.1 * (99.0 * row[0]).cos()).collect();
//! let data = Data::new(Design::from_rows(&x, 60, 5)?, y).names(["a", "b", "c", "d", "e"]);
//!
//! let model = riata::fit(&data, &Options::new(), UNWATCHED)?;
//! assert_eq!(model.selected_names()[0], "b");
//! assert!(model.gap <= 1e-6);
//!
//! let performance = riata::assess(&data, &Options::new(), UNWATCHED)?;
//! assert!(performance.beats_null());
//!
//! let reloaded = riata::Model::from_json(&model.to_json())?;
//! assert_eq!(reloaded.predict(&data.design, None)?, model.predict(&data.design, None)?);
//! # Ok::<(), riata::Error>(())
//! ```
//!
//! [`Design`] holds the predictors, [`Data`] adds the target, and [`Options`] says how to fit.
//! [`fit`] returns a [`Model`], [`path`] the solutions along a grid, and [`assess`] an honest
//! estimate of performance. The library reads no files and prints nothing.

mod data;
mod error;
mod evaluate;
mod family;
mod fit;
mod folds;
mod inference;
mod keyword;
mod linalg;
mod model;
mod names;
mod objective;
mod options;
mod overflow;
mod path;
mod penalty;
mod prepare;
mod runtime;
mod search;
mod select;
mod solver;
mod statistics;
pub mod streaming;

pub use bytesize::ByteSize;
pub use data::axis::Axis;
use data::counts::{Counts, stable_hash};
pub use data::design::{Bytes, Calls, Design, Values};
pub use data::encoding::{Encoding, Kind, Level, Term};
pub use data::label::Label;
use data::label::{Meaning, keeps_case};
use data::number_labels;
pub use data::simulate::{Simulation, simulate};
pub use data::solution::Solution;
pub use data::target::{Classes, Target};
pub use data::{Data, LeftOut, Source, Split};
pub use error::{Error, Result};
pub use evaluate::{Comparison, Figure, MethodResult, Protocol, assess, compare, leave_one_out};
pub use family::{Family, Link, Measure, Parameters, Ties};
pub use fit::{fit, path, solve_at, test_rows};
pub use model::{
    Band, Baseline, Conformal, Confusion, Contrast, Diagnostics, Effect, Estimate, Explanation, FORMAT_VERSION,
    Findings, Intervals, Logged, Model, Note, Origin, Output, Path, Performance, Predictor, Severity, Shape, Share,
    Smearing, Survival, Variable, Verdict,
};
use names::{find_column, list_some, name_words, normalize_text, plural};
pub use options::{AllOr, ColumnKey, Groups, List, Method, Options, PairKey, PerColumn};
pub use penalty::Penalty;
pub use runtime::{Observer, UNWATCHED};
pub use select::{Ballot, CrossValidation, Curve, Rule, Vote};
pub use solver::{Convention, History};

/// Helpers that Riata's own crates share, so that they read and word things alike. No fit needs them.
pub mod support {
    pub use crate::data::counts::{Counts, stable_hash};
    pub use crate::data::design::{LARGEST_VALUE, LOG_OBJECTION};
    pub use crate::data::label::{Meaning, keeps_case};
    pub use crate::data::number_labels;
    pub use crate::names::{find_column, list_some, name_words, normalize_text, plural};
    pub use crate::runtime::available_memory;
}
