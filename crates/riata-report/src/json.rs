//! The result as one JSON object, with variables by name.

use riata::{Contrast, Effect, Model, Performance};
use serde_json::{Map, Value, json};

/// What `--json` prints. `docs/reference.md` lists the fields.
pub fn model_json(model: &Model) -> Value {
    let name = |column: usize| model.feature_names[column].clone();
    let coefficients: Map<String, Value> = model
        .selected
        .iter()
        .map(|variable| (name(variable.column), model.solution.coefficient(variable.column).into()))
        .collect();
    let effects = model.effects();
    let strict =
        effects.iter().filter(|effect| effect.first.survives_1se == Some(true)).map(|effect| effect.predictor.name);
    let category = |effect: &Effect| {
        let contrasts = model.contrasts(&effect.predictor);
        let reference = contrasts.first()?.level.label();
        let level = |contrast: &Contrast| {
            (
                contrast.level.label().to_owned(),
                json!({"effect": contrast.difference.unwrap_or(0.0), "rows": contrast.level.rows}),
            )
        };
        Some((
            effect.predictor.name.to_owned(),
            json!({"reference": reference, "levels": contrasts.iter().map(level).collect::<Value>()}),
        ))
    };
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
        "categories": effects.iter().filter_map(category).collect::<Map<_, _>>(),
        "gap": model.gap,
        "notes": model.notes,
        "cv": cv,
    });
    if model.votes.is_some() {
        let votes = model.votes_by_name();
        result["votes"] = votes.iter().map(|&(name, vote)| (name, vote.share)).collect();
        result["vote_intervals"] =
            votes.iter().filter_map(|&(name, vote)| Some((name, json!(vote.interval?)))).collect();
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
