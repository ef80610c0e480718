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

mod arrange;
mod assess;
pub mod blocks;
mod choice;
mod compare;
mod counts;
mod data;
mod design;
mod encoding;
mod error;
mod family;
mod fit;
mod job;
mod kernels;
mod keyword;
mod label;
mod leave_one_out;
mod measure;
mod memory;
mod model;
mod names;
mod notes;
mod options;
mod overflow;
mod path;
mod penalty;
mod problem;
mod related;
mod response;
mod shifts;
mod simulate;
mod solution;
mod split;
mod stages;
mod statistics;
mod sums;
mod target;
mod walks;
mod workers;

pub use assess::assess;
pub use bytesize::ByteSize;
pub use choice::{CrossValidation, Curve, Vote};
pub use compare::{Comparison, Figure, MethodResult, Protocol, compare};
pub use counts::{Counts, stable_hash};
pub use data::{Data, LeftOut, Source, Split, number_labels};
pub use design::{Bytes, Calls, Design, LARGEST_VALUE, Values};
pub use encoding::{Encoding, Kind, Level, Predictor};
pub use error::{Error, Result};
pub use family::{Family, Ties};
pub use fit::{fit, path, solve_at, test_rows};
pub use label::{Label, Meaning, keeps_case};
pub use leave_one_out::leave_one_out;
pub use measure::Measure;
pub use memory::available_memory;
pub use model::{
    Band, Baseline, Confusion, Contrast, Diagnostics, Effect, Explanation, FORMAT_VERSION, Model, Note, Origin, Output,
    Path, Performance, Severity, Share, Survival, Variable, Verdict,
};
pub use names::{find_column, fold, list_some, name_words, plural};
pub use options::{Ballot, ColumnKey, Groups, List, Method, Options, Penalty, PerColumn, Rule};
pub use path::{Convention, History};
pub use simulate::{Simulation, simulate};
pub use solution::Solution;
pub use target::{Classes, Target};
pub use workers::{Observer, UNWATCHED};
