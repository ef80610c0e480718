//! Ways to choose a model from paths. None of them knows how the paths were traced.

mod curve;

pub use curve::{CrossValidation, Curve};
