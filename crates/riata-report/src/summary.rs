//! One screen that says what was fitted, which variables matter, and how well they predict.

use riata::{Family, Method, Model, Performance, Rule, Variable, Vote};

use crate::layout::{columns, number, printable};

/// The number of variables that fit on one screen.
pub const ONE_SCREEN: usize = 15;

/// The summary, with at most `most` variables listed.
pub fn summary(model: &Model, most: usize) -> String {
    let mut sections = vec![heading(model), variables(model, most)];
    if let Some(test) = &model.test {
        sections.push(performance(model, test, &format!("Performance on the test set ({} rows)", test.rows)));
    }
    if let Some(assessment) = &model.assessment {
        sections.push(performance(
            model,
            assessment,
            "Performance on held-out rows (the whole fit repeated in outer folds)",
        ));
    }
    if sections.len() == 2 {
        sections.push(vec!["Performance was not measured: that takes a test set or assess.".to_owned()]);
    }
    sections.iter().map(|lines| lines.join("\n")).collect::<Vec<_>>().join("\n\n")
}

/// The scores on a table that the model is applied to.
pub fn performance_summary(model: &Model, scores: &Performance) -> String {
    performance(model, scores, &format!("Performance on {} rows", scores.rows)).join("\n")
}

fn heading(model: &Model) -> Vec<String> {
    let penalty = match model.l1_ratio {
        _ if model.lambda == Some(0.0) => "no penalty".to_owned(),
        1.0 => "the lasso".to_owned(),
        0.0 => "ridge".to_owned(),
        ratio => format!("the elastic net (l1_ratio {})", (ratio * 1e6).round() / 1e6),
    };
    let kind = if model.family == Family::Binomial { "Logistic" } else { "Linear" };
    let (target, count) = (printable(&model.source.target), model.feature_names.len());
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

fn variables(model: &Model, most: usize) -> Vec<String> {
    let intercept = number(model.solution.intercept);
    let count = model.selected.len();
    if count == 0 {
        return vec![format!("No variable was selected. The model is the intercept alone: {intercept}")];
    }
    // Ridge keeps every variable under any rule, so the mark would say nothing.
    let marked = |variable: &Variable| variable.survives_1se == Some(true) && model.l1_ratio > 0.0;
    let row = |variable: &Variable| {
        let coefficient = model.solution.coefficient(variable.column);
        let vote = model.votes.iter().flatten().find(|vote| vote.column == variable.column);
        let mark = vote.map_or(if marked(variable) { "*" } else { "" }.to_owned(), vote_cell);
        vec![
            printable(&model.feature_names[variable.column]),
            number(coefficient),
            number(coefficient * variable.sd),
            mark,
        ]
    };
    let mut rows = vec![
        ["Variable", "Coefficient", "Per sd", if model.votes.is_some() { "Votes" } else { "" }]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(model.selected.iter().take(most).map(row));
    rows.extend((count > most).then(|| vec![format!("and {} more", count - most)]));
    rows.push(vec!["(intercept)".to_owned(), intercept]);
    let mut lines =
        vec![format!("{count} variable{} selected, largest effect first", if count == 1 { "" } else { "s" })];
    lines.extend(columns(&rows));
    let effect = match &model.classes {
        Some(classes) => format!("the log odds of {}", printable(&classes.positive.to_string())),
        None => printable(&model.source.target),
    };
    lines.push(format!("  Change in {effect} per unit, and per standard deviation, of the variable."));
    lines.extend(model.selected.iter().any(marked).then(|| "  * Also kept by the stricter 1se rule.".to_owned()));
    if let Some(votes) = &model.votes {
        lines
            .push("  Votes show how stable a choice is across splits of these rows. They are not evidence.".to_owned());
        let interval = "  The 95% interval covers the luck of the splits only, and says nothing of new data.";
        lines.extend(votes.iter().any(|vote| vote.interval.is_some()).then(|| interval.to_owned()));
    }
    lines
}

fn vote_cell(vote: &Vote) -> String {
    let interval =
        vote.interval.map_or(String::new(), |(low, high)| format!(" ({:3.0} to {:3.0})", 100.0 * low, 100.0 * high));
    format!("{:.0}%{interval}", 100.0 * vote.share)
}

fn performance(model: &Model, scores: &Performance, title: &str) -> Vec<String> {
    type Show = fn(f64) -> String;
    let percent: Show = |share| format!("{:.1}%", 100.0 * share);
    let (measures, explained): (&[(&str, &str, Show)], _) = match model.family {
        Family::Gaussian => (
            &[("Root mean squared error", "mse", |mse| number(mse.sqrt())), ("Mean absolute error", "mae", number)],
            "Variance explained",
        ),
        Family::Binomial => (
            &[
                ("AUC", "auc", |auc| format!("{auc:.3}")),
                ("Rows misclassified", "error", percent),
                ("Deviance", "deviance", number),
            ],
            "Deviance explained",
        ),
    };
    let mut rows = vec![["", "Model", "Null model"].map(String::from).to_vec()];
    for &(label, measure, show) in measures {
        if let (Some(&own), Some(&null)) = (scores.model.get(measure), scores.null.get(measure)) {
            rows.push(vec![label.to_owned(), show(own), show(null)]);
        }
    }
    rows.extend(scores.explained().map(|share| vec![explained.to_owned(), percent(share), percent(0.0)]));
    let verdict = if scores.beats_null() { "better than" } else { "no better, beyond chance, than" };
    [
        vec![title.to_owned()],
        columns(&rows),
        vec![format!("  It predicts {verdict} the null model, which uses no predictors.")],
    ]
    .concat()
}
