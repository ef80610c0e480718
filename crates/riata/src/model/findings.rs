//! What a model says of its variables beyond their coefficients.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The evidence on the variables, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Findings {
    /// The false discovery rate that the selected variables pass, if one was set.
    pub fdr: Option<f64>,
    /// With that, the lowest rate at which each variable is kept, rising. Those that are far from any are not listed.
    pub q_values: IndexMap<String, f64>,
    /// For a selected variable, any others that the data can hardly tell from it.
    ///
    /// With `fdr` they form a cluster, and the discovery is that one of them matters.
    pub stand_ins: IndexMap<String, Vec<String>>,
    /// With `stability`, the share of the refits to half of the rows that keep each selected variable.
    pub stability: Option<IndexMap<String, f64>>,
    /// With `estimate`, the effects. Where a category has several, each is under `variable=level`.
    pub estimates: IndexMap<String, Estimate>,
}

/// An effect on the linear predictor, with an interval that allows for the selection of its controls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The variable's name.
    pub variable: String,
    /// For a category, the level and then the reference that it is set against. Otherwise the effect is per unit.
    pub levels: Option<[String; 2]>,
    /// The effect. Where the model has ratios, it is the logarithm of one.
    pub estimate: f64,
    /// Its robust standard error.
    pub se: f64,
    /// The lower end of its 95% interval.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
    /// The two-sided p-value of no effect.
    pub p: f64,
    /// The variables that it is adjusted for.
    pub controls: Vec<String>,
}
