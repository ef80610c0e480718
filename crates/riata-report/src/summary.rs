//! One screen that says what was fitted, which variables matter, and how well they predict.

use riata::{Contrast, Effect, Kind, Model, Performance, Vote};

use crate::layout::{columns, number, printable};
use crate::words::{self, VOTE_INTERVAL_CAVEAT, VOTES_CAVEAT, heading, is_marked, vote_for};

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

/// A category of at most this many levels has them listed on the one screen.
const FEW_LEVELS: usize = 4;

fn rows_of(model: &Model, effect: &Effect, lists_all: bool) -> Vec<Vec<String>> {
    let mark = vote_for(model, effect).map_or(if is_marked(model, effect) { "*" } else { "" }.to_owned(), vote_cell);
    let (name, contrasts) = (printable(effect.predictor.name), model.contrasts(&effect.predictor));
    let Some((reference, others)) = contrasts.split_first() else {
        let coefficient = model.solution.coefficient(effect.first.column);
        return vec![vec![name, number(coefficient), number(coefficient * effect.first.sd), mark]];
    };
    let against = format!("against {}", printable(reference.level.label()));
    let level =
        |contrast: &Contrast| (printable(contrast.level.label()), contrast.difference.map(number).unwrap_or_default());
    if let [(other, difference)] = &others.iter().take(2).map(level).collect::<Vec<_>>()[..] {
        return vec![vec![format!("{name}: {other} {against}"), difference.clone(), number(effect.sd), mark]];
    }
    if !lists_all && contrasts.len() > FEW_LEVELS {
        return vec![vec![format!("{name} ({} levels)", contrasts.len()), String::new(), number(effect.sd), mark]];
    }
    let levels = others.iter().map(level).map(|(level, difference)| vec![format!("  {level}"), difference]);
    std::iter::once(vec![format!("{name}, {against}"), String::new(), number(effect.sd), mark]).chain(levels).collect()
}

fn variables(model: &Model, most: usize) -> Vec<String> {
    let (intercept, effects) = (number(model.solution.intercept), model.effects());
    let count = effects.len();
    if count == 0 {
        return vec![format!("No variable was selected. The model is the intercept alone: {intercept}")];
    }
    let mut rows = vec![
        ["Variable", "Coefficient", "Per sd", if model.votes.is_some() { "Votes" } else { "" }]
            .map(String::from)
            .to_vec(),
    ];
    rows.extend(effects.iter().take(most).flat_map(|effect| rows_of(model, effect, most > ONE_SCREEN)));
    rows.extend((count > most).then(|| vec![format!("and {} more", count - most)]));
    let has_categories = effects.iter().any(|effect| matches!(effect.predictor.kind, Some(Kind::Category { .. })));
    rows.push(vec!["(intercept)".to_owned(), number(model.intercept_at_references())]);
    let mut lines =
        vec![format!("{count} variable{} selected, largest effect first", if count == 1 { "" } else { "s" })];
    lines.extend(columns(&rows));
    let effect = match &model.classes {
        Some(classes) => format!("the log odds of {}", printable(&classes.positive.to_string())),
        None => printable(&model.source.target),
    };
    lines.push(format!("  Change in {effect} per unit, and per standard deviation, of the variable."));
    let remarks = [
        (
            has_categories,
            "A category has its levels against a reference (--all lists them), and the sd of its contribution.",
        ),
        (effects.iter().any(|effect| is_marked(model, effect)), "* Also kept by the stricter 1se rule."),
        (model.votes.is_some(), VOTES_CAVEAT),
        (model.votes.iter().flatten().any(|vote| vote.interval.is_some()), VOTE_INTERVAL_CAVEAT),
    ];
    lines.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| format!("  {remark}")));
    lines
}

fn vote_cell(vote: &Vote) -> String {
    let interval =
        vote.interval.map_or(String::new(), |(low, high)| format!(" ({:3.0} to {:3.0})", 100.0 * low, 100.0 * high));
    format!("{:.0}%{interval}", 100.0 * vote.share)
}

fn performance(model: &Model, scores: &Performance, title: &str) -> Vec<String> {
    let mut rows = vec![["", "Model", "Null model"].map(String::from).to_vec()];
    rows.extend(
        words::scores(model.family, scores, &number)
            .into_iter()
            .map(|score| vec![score.label.to_owned(), score.model, score.null]),
    );
    let verdict = if scores.beats_null() { "better than" } else { "no better, beyond chance, than" };
    [
        vec![title.to_owned()],
        columns(&rows),
        vec![format!("  It predicts {verdict} the null model, which uses no predictors.")],
    ]
    .concat()
}
