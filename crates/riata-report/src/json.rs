//! The result as one JSON object, with variables by name.

use riata::{Contrast, Effect, Estimate, Model, Output, Performance, Shape, Variable};
use serde_json::{Value, json};

use crate::shapes::{self, Side, in_words, product_coefficient, variables_of};
use crate::words::held_out;

/// The one output's value, or each output's under its name.
fn by_output(model: &Model, value: impl Fn(&Output) -> Value) -> Value {
    match &model.each_output()[..] {
        [only] => value(only),
        outputs => outputs.iter().map(|output| (output.name().unwrap_or_default(), value(output))).collect(),
    }
}

fn category(output: &Output, effect: &Effect) -> Option<(String, Value)> {
    let contrasts = output.contrasts(&effect.term);
    let reference = contrasts.first()?.level.label();
    let level = |Contrast { level, difference }: &Contrast| {
        (level.label().to_owned(), json!({"effect": difference.unwrap_or(0.0), "rows": level.rows}))
    };
    let levels: Value = contrasts.iter().map(level).collect();
    Some((effect.term.name.to_owned(), json!({"reference": reference, "levels": levels})))
}

fn curve(model: &Model, curve: &Shape) -> (String, Value) {
    let side = Side::new(model, &curve.axes[0]);
    let fields = json!({
        "sd": curve.sd(),
        "words": by_output(model, |output| in_words(model, curve, output.index).into()),
        "x": side.knots,
        "effect": by_output(model, |output| json!(curve.values[output.index])),
    });
    (side.term.name.to_owned(), fields)
}

fn pair(model: &Model, pair: &Shape) -> (String, Value) {
    let variables = variables_of(model, pair);
    let mut fields = json!({"variables": variables, "sd": pair.sd()});
    if product_coefficient(pair, 0).is_some() {
        fields["coefficient"] = by_output(model, |output| product_coefficient(pair, output.index).into());
    }
    (variables.join(":"), fields)
}

fn estimate(model: &Model, Estimate { estimate, se, lower, upper, p, controls, levels, .. }: &Estimate) -> Value {
    let mut fields =
        json!({"estimate": estimate, "se": se, "lower": lower, "upper": upper, "p": p, "controls": controls});
    if let Some([level, reference]) = levels {
        fields["level"] = json!(level);
        fields["reference"] = json!(reference);
    }
    if model.ratio_name().is_some() {
        for (key, logarithm) in [("ratio", estimate), ("ratio_lower", lower), ("ratio_upper", upper)] {
            fields[key] = logarithm.exp().into();
        }
    }
    fields
}

/// What `--json` prints. `docs/reference.md` lists the fields.
pub fn model_json(model: &Model) -> Value {
    let coefficients = |output: &Output| {
        let term =
            |variable: &Variable| (&model.feature_names[variable.column], output.solution.coefficient(variable.column));
        model.selected.iter().map(term).filter(|&(_, value)| value != 0.0).collect()
    };
    let effects = model.effects();
    let strict = effects.iter().filter(|effect| effect.first.survives_1se == Some(true)).map(|effect| effect.term.name);
    let forced = effects.iter().filter(|effect| effect.first.is_unpenalized).map(|effect| effect.term.name);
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
        "penalty": model.penalty,
        "target": model.source.target,
        "positive": model.classes.as_ref().map(|classes| classes.positive.to_string()),
        "rows": model.rows,
        "subjects": model.subjects,
        "lambda": model.lambda,
        "l1_ratio": model.l1_ratio,
        "intercept": by_output(model, |output| output.solution.intercept.into()),
        "coefficients": by_output(model, coefficients),
        "selected": model.selected_names(),
        "survive_1se": strict.collect::<Vec<_>>(),
        "unpenalized": forced.collect::<Vec<_>>(),
        "verdict": held_out(model).map(|(performance, _)| model.verdict(performance)),
        "categories": by_output(model, |output| effects.iter().filter_map(|effect| category(output, effect)).collect()),
        "stand_ins": model.findings.stand_ins,
        "gap": model.gap,
        "notes": model.notes.iter().map(|note| &note.text).collect::<Vec<_>>(),
        "checks": model.doubts().map(|note| &note.text).collect::<Vec<_>>(),
        "cv": cv,
    });
    for (key, value) in [
        ("concavity", model.concavity),
        ("blend", model.blend),
        ("budget", model.budget),
        ("confidence", model.confidence),
        ("smearing", model.smearing.map(|smearing| smearing.model)),
    ] {
        value.into_iter().for_each(|value| result[key] = value.into());
    }
    let lists = Value::from_iter(
        model.notes.iter().filter(|note| !note.items.is_empty()).map(|note| (&note.text, json!(note.items))),
    );
    if lists != json!({}) {
        result["note_lists"] = lists;
    }
    if let Some(rate) = model.findings.fdr {
        result["fdr"] = rate.into();
        result["q_values"] = json!(model.findings.q_values);
    }
    if let Some(shares) = &model.findings.stability {
        result["stability"] = json!(shares);
    }
    if !model.findings.estimates.is_empty() {
        result["estimates"] = model.findings.estimates.iter().map(|(name, own)| (name, estimate(model, own))).collect();
    }
    if !model.shapes.is_empty() {
        result["curves"] = model.shapes.iter().filter(|own| own.is_curve()).map(|own| curve(model, own)).collect();
        result["pairs"] = shapes::pairs(model).map(|own| pair(model, own)).collect();
    }
    if !model.logs.is_empty() {
        result["log"] = model.logs.iter().map(|logged| model.term_of(logged.column).name).collect();
    }
    if !model.parameters.is_empty() {
        result["parameters"] = json!(model.parameters);
    }
    if !model.outputs.is_empty() {
        result["outputs"] = model.outputs.iter().map(ToString::to_string).collect();
    }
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
