//! The result as one JSON object, with variables by name.

use riata::{Model, Performance};
use serde_json::{Map, Value, json};

/// What `--json` prints. `docs/reference.md` lists the fields.
pub fn model_json(model: &Model) -> Value {
    let name = |column: usize| model.feature_names[column].clone();
    let coefficients: Map<String, Value> = model
        .selected
        .iter()
        .map(|variable| (name(variable.column), model.solution.coefficient(variable.column).into()))
        .collect();
    let strict = model
        .selected
        .iter()
        .filter(|variable| variable.survives_1se == Some(true))
        .map(|variable| name(variable.column));
    let cv = model.cv.as_ref().map(|cv| {
        let curve = cv.curve();
        json!({
            "measure": cv.measure, "rule": cv.rule, "folds": cv.folds, "repeats": cv.repeats,
            "lambdas": curve.lambdas, "mean": curve.mean, "se": curve.se,
            "lambda_min": curve.lambda_min, "lambda_1se": curve.lambda_1se,
        })
    });
    let mut result = json!({
        "family": model.family,
        "method": model.method,
        "target": model.source.target,
        "positive": model.classes.as_ref().map(|classes| classes.positive.to_string()),
        "rows": model.rows,
        "lambda": model.lambda,
        "l1_ratio": model.l1_ratio,
        "intercept": model.solution.intercept,
        "coefficients": coefficients,
        "selected": model.selected_names(),
        "survive_1se": strict.collect::<Vec<_>>(),
        "gap": model.gap,
        "notes": model.notes,
        "cv": cv,
    });
    if let Some(votes) = &model.votes {
        result["votes"] = votes.iter().map(|vote| (name(vote.column), vote.share)).collect();
        result["vote_intervals"] =
            votes.iter().filter_map(|vote| Some((name(vote.column), json!(vote.interval?)))).collect();
    }
    if !model.training.is_empty() {
        result["training"] = json!(model.training);
    }
    for (key, performance) in [("test", &model.test), ("assessment", &model.assessment)] {
        if let Some(figures) = performance.as_ref().map(Performance::figures) {
            result[key] = json!(figures);
        }
    }
    result
}
