//! What the summary and the page both say.

use riata::{Classes, Effect, Family, Method, Model, Performance, Rule, Vote};

use crate::layout::{number, percent, printable};

pub(crate) const VOTES_CAVEAT: &str =
    "Votes show how stable a choice is across splits of these rows. They are not evidence.";
pub(crate) const VOTE_INTERVAL_CAVEAT: &str =
    "The 95% interval covers the luck of the splits only, and says nothing of new data.";

/// What was fitted, and how it was chosen.
pub(crate) fn heading(model: &Model) -> Vec<String> {
    let penalty = match model.l1_ratio {
        _ if model.lambda == Some(0.0) => "no penalty".to_owned(),
        1.0 => "the lasso".to_owned(),
        0.0 => "ridge".to_owned(),
        ratio => format!("the elastic net (l1_ratio {})", (ratio * 1e6).round() / 1e6),
    };
    let kind = if model.family == Family::Binomial { "Logistic" } else { "Linear" };
    let (target, count) = (printable(&model.source.target), model.predictors().count());
    let mut lines = vec![format!(
        "{kind} regression of {target} with {penalty}: {} rows, {count} predictor{}",
        model.rows,
        if count == 1 { "" } else { "s" }
    )];
    if let (Some(classes), Some(positives)) = (&model.classes, model.positives) {
        let [positive, negative] = [&classes.positive, &classes.negative].map(|class| printable(&class.to_string()));
        lines.push(format!(
            "Positive class: {positive} ({positives} rows), against {negative} ({})",
            model.rows.saturating_sub(positives)
        ));
    }
    let folds = model.cv.as_ref().map(|cv| {
        let repeats = if cv.repeats > 1 { format!(" repeated {} times", cv.repeats) } else { String::new() };
        (cv, format!("{}-fold cross-validation{repeats}", cv.folds))
    });
    let choice = match (model.lambda.map(number), folds) {
        (None, Some((_, folds))) => format!("Variables elected by {folds}, then refitted"),
        (Some(lambda), Some((cv, folds))) => {
            format!(
                "Lambda {lambda}, by {folds} ({} {})",
                if cv.rule == Rule::Min { "best" } else { "1se rule on" },
                cv.measure
            )
        }
        (lambda, None) if model.method == Method::StandardNeural => {
            format!("Lambda {}, by a validation split", lambda.unwrap_or_default())
        }
        (lambda, None) => format!("Lambda {}, as given", lambda.unwrap_or_default()),
    };
    lines.push(if model.method == Method::Statistical { choice } else { format!("{choice}; method {}", model.method) });
    lines
}

/// The positive class, as a clause.
pub(crate) fn event(model: &Model, classes: &Classes) -> String {
    printable(&format!("{} is \u{201c}{}\u{201d}", model.source.target, classes.positive))
}

/// Ridge keeps every variable under any rule, so there the mark would say nothing.
pub(crate) fn is_marked(model: &Model, effect: &Effect) -> bool {
    effect.first.survives_1se == Some(true) && model.l1_ratio > 0.0
}

pub(crate) fn vote_for<'a>(model: &'a Model, effect: &Effect) -> Option<&'a Vote> {
    model.votes.iter().flatten().find(|vote| vote.column == effect.first.column)
}

/// The best evidence of performance that the model has, and whether that is a test set.
pub(crate) fn held_out(model: &Model) -> Option<(&Performance, bool)> {
    model.test.as_ref().map(|test| (test, true)).or(model.assessment.as_ref().map(|assessment| (assessment, false)))
}

/// One measure of performance, as it is shown.
pub(crate) struct Score {
    pub label: &'static str,
    pub model: String,
    pub null: String,
    pub interval: Option<[String; 2]>,
}

type Show<'a> = &'a dyn Fn(f64) -> String;

/// `number` writes those that are in the target's units or in none.
pub(crate) fn scores(family: Family, performance: &Performance, number: Show) -> Vec<Score> {
    let (measures, explained): (&[(&str, &str, Show)], _) = match family {
        Family::Gaussian => (
            &[("Root mean squared error", "mse", &|mse| number(mse.sqrt())), ("Mean absolute error", "mae", number)],
            "Variance explained",
        ),
        Family::Binomial => (
            &[
                ("AUC", "auc", &|auc| format!("{auc:.3}")),
                ("Rows misclassified", "error", &percent),
                ("Deviance", "deviance", number),
            ],
            "Deviance explained",
        ),
    };
    let score = |&(label, measure, show): &(&'static str, &str, Show)| {
        let interval = performance.intervals.get(measure).map(|&(low, high)| [show(low), show(high)]);
        Some(Score {
            label,
            model: show(*performance.model.get(measure)?),
            null: show(*performance.null.get(measure)?),
            interval,
        })
    };
    let share = performance.explained().map(|share| Score {
        label: explained,
        model: percent(share),
        null: percent(0.0),
        interval: None,
    });
    measures.iter().filter_map(score).chain(share).collect()
}
