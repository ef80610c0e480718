//! One screen that says what was fitted, which variables matter, and how well they predict.

use std::collections::HashMap;

use riata::support::list_some;
use riata::{Contrast, Effect, Family, Kind, Model, Output, Performance, Shape, Verdict, Vote};

use crate::findings::{self, ESTIMATES_CAVEAT, ESTIMATES_TITLE};
use crate::layout::{columns, number, printable};
use crate::shapes::{self, in_words, product_coefficient, strongest_output, variables_of};
use crate::words::{
    self, COVARIATES_TITLE, FORCED_IN, STRICT_MARK, VOTE_INTERVAL_CAVEAT, VOTES_CAVEAT, WITHHELD, heading, is_marked,
    rival, vote_for,
};

/// The number of variables that fit on one screen.
pub const ONE_SCREEN: usize = 15;

/// The summary, with at most `most` variables listed.
pub fn summary(model: &Model, most: usize) -> String {
    let mut sections = vec![
        heading(model),
        estimates(model),
        variables(model, most),
        stand_ins(model, most),
        curves(model, most),
        pairs(model, most),
    ];
    sections.retain(|lines| !lines.is_empty());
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
    if model.test.is_none() && model.assessment.is_none() {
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

/// The other members of a cluster that the one screen names.
const FEW_STAND_INS: usize = 4;

/// Classes or targets that get a column each.
const MOST_OUTPUTS: usize = 8;

/// On one screen, stand-ins have room only beside their variables. Clusters always get a list of their own.
fn has_stand_ins_column(model: &Model, lists_all: bool) -> bool {
    !lists_all && model.findings.fdr.is_none() && !model.findings.stand_ins.is_empty()
}

fn rows_of(model: &Model, outputs: &[Output], effect: &Effect, lists_all: bool) -> Vec<Vec<String>> {
    let mark = match vote_for(model, effect) {
        _ if effect.first.is_unpenalized => FORCED_IN.to_owned(),
        Some(vote) => vote_cell(vote),
        None => if is_marked(model, effect) { STRICT_MARK } else { "" }.to_owned(),
    };
    let others = model.findings.stand_ins.get(effect.term.name).filter(|_| has_stand_ins_column(model, lists_all));
    let stand_ins = Vec::from_iter(others.map(|others| printable(&list_some(others, 1))));
    let row = |label: String, values: Vec<String>, size: f64| {
        [
            vec![label],
            values,
            vec![number(size)],
            findings::cells(model, effect).collect(),
            vec![mark.clone()],
            stand_ins.clone(),
        ]
        .concat()
    };
    let name = words::name_of(model, effect);
    if let Some(word) = words::in_place_of_coefficient(model, effect) {
        return vec![row(name, vec![word.to_owned(); outputs.len()], effect.sd)];
    }
    let direction = if let [only] = outputs { words::slope(only, effect) } else { None };
    let size = direction.map_or(effect.sd, |slope| effect.sd.copysign(slope));
    let contrasts = words::in_natural_order(outputs[0].contrasts(&effect.term));
    let Some((reference, others)) = contrasts.split_first() else {
        let values: Vec<f64> = outputs.iter().map(|output| output.solution.coefficient(effect.first.column)).collect();
        return vec![row(name, values.into_iter().map(number).collect(), size)];
    };
    let against = format!("against {}", printable(reference.level.label()));
    let blanks = vec![String::new(); outputs.len()];
    if !lists_all && contrasts.len() > FEW_LEVELS {
        return vec![row(format!("{name} ({} levels)", contrasts.len()), blanks, effect.sd)];
    }
    let mut differences: HashMap<&str, Vec<String>> = HashMap::new();
    for contrast in outputs.iter().flat_map(|output| output.contrasts(&effect.term)) {
        differences.entry(contrast.level.label()).or_default().extend(contrast.difference.map(number));
    }
    let mut level = |contrast: &Contrast| {
        (printable(contrast.level.label()), differences.remove(contrast.level.label()).unwrap_or_default())
    };
    if let [other] = others {
        let (other, values) = level(other);
        return vec![row(format!("{name}: {other} {against}"), values, size)];
    }
    let levels = others.iter().map(level).map(|(level, values)| [vec![format!("  {level}")], values].concat());
    std::iter::once(row(format!("{name}, {against}"), blanks, effect.sd)).chain(levels).collect()
}

fn variables(model: &Model, most: usize) -> Vec<String> {
    let mut outputs = model.each_output();
    let effects = model.effects();
    outputs.truncate(most.max(ONE_SCREEN) - ONE_SCREEN + MOST_OUTPUTS);
    let count = effects.len();
    let has_intercept = model.family != Family::Cox;
    let intercepts: Vec<String> = outputs.iter().map(|output| number(output.intercept_at_references())).collect();
    if count == 0 {
        let rest = if has_intercept {
            format!("the intercept alone: {}", intercepts.join(", "))
        } else {
            "the baseline hazard alone.".to_owned()
        };
        return vec![format!("No variable was selected. The model is {rest}")];
    }
    let titles = outputs.iter().map(|output| output.name().map_or("Coefficient".to_owned(), |name| printable(&name)));
    let of_marks = if model.votes.is_some() { "Votes" } else { "" };
    let has_stand_ins = has_stand_ins_column(model, most > ONE_SCREEN);
    let last = ["Per sd"]
        .into_iter()
        .chain(findings::titles(model))
        .chain([of_marks])
        .chain(has_stand_ins.then_some("Stand-ins"))
        .map(String::from);
    let mut rows = vec![["Variable".to_owned()].into_iter().chain(titles).chain(last).collect()];
    rows.extend(effects.iter().take(most).flat_map(|effect| rows_of(model, &outputs, effect, most > ONE_SCREEN)));
    rows.extend((count > most).then(|| vec![format!("and {} more", count - most)]));
    let has_categories = effects.iter().any(|effect| matches!(effect.term.kind, Some(Kind::Category { .. })));
    rows.extend(has_intercept.then(|| [vec!["(intercept)".to_owned()], intercepts].concat()));
    let mut lines =
        vec![format!("{count} variable{} selected, largest effect first", if count == 1 { "" } else { "s" })];
    lines.extend(columns(&rows));
    let target = printable(&model.source.target);
    let effect = match (model.family, &model.classes) {
        (_, Some(classes)) => format!("the log odds of {}", printable(&classes.positive.to_string())),
        (Family::Multinomial, _) => "each class's log odds".to_owned(),
        (Family::Cox, _) => "the log hazard".to_owned(),
        _ if model.ratio_name().is_some() => format!("the log of the expected {target}"),
        _ => target,
    };
    lines.push(format!("  Change in {effect} per unit, and per standard deviation, of the variable."));
    let remarks = [
        (outputs.len() > 1, "Per sd is the root of the summed squares over the columns."),
        (outputs.len() < model.output_count(), "There are more columns, which --all lists."),
        (
            has_categories,
            "A category has its levels against a reference (--all lists them), and the sd of its contribution.",
        ),
        (effects.iter().any(|effect| effect.curve.is_some()), "For a curve, Per sd is the sd of its contribution."),
        (
            effects.iter().any(|effect| is_marked(model, effect)),
            "1se marks those that the stricter 1se rule keeps too.",
        ),
        (
            effects.iter().any(|effect| effect.first.is_unpenalized),
            "A variable that is forced in has no penalty, and so is no finding.",
        ),
        (has_stand_ins, "Stand-ins would predict about as well in a variable's place (--all lists them)."),
        (model.votes.is_some(), VOTES_CAVEAT),
        (model.votes.iter().flatten().any(|vote| vote.interval.is_some()), VOTE_INTERVAL_CAVEAT),
    ];
    lines.extend(remarks.iter().filter(|(applies, _)| *applies).map(|(_, remark)| format!("  {remark}")));
    lines.extend(findings::remarks(model).map(|remark| format!("  {remark}")));
    lines
}

fn estimates(model: &Model) -> Vec<String> {
    let rows = findings::estimates(model, |change| findings::change(model, change, number), number);
    if rows.is_empty() {
        return Vec::new();
    }
    [vec![ESTIMATES_TITLE.to_owned()], columns(&rows), vec![format!("  {ESTIMATES_CAVEAT}")]].concat()
}

fn stand_ins(model: &Model, most: usize) -> Vec<String> {
    if has_stand_ins_column(model, most > ONE_SCREEN) {
        return Vec::new();
    }
    let row = |[name, others]: [String; 2]| vec![format!("{name}, or {others}")];
    let rows = findings::stand_ins(model, if most > ONE_SCREEN { most } else { FEW_STAND_INS }).map(row).collect();
    listing(findings::stand_ins_title(model), rows, most)
}

/// A title and the first of some rows, or nothing if there are none. One screen has room for a third as many of them as
/// of the variables.
fn listing(title: &str, mut rows: Vec<Vec<String>>, most: usize) -> Vec<String> {
    let others = rows.split_off(rows.len().min(if most > ONE_SCREEN { most } else { most.div_ceil(3) })).len();
    let title = (!rows.is_empty()).then(|| title.to_owned());
    title.into_iter().chain(columns(&rows)).chain((others > 0).then(|| format!("  and {others} more"))).collect()
}

fn curves(model: &Model, most: usize) -> Vec<String> {
    let row = |curve: &Shape| {
        let output = strongest_output(curve);
        let whose = model.outputs.get(output).map_or(String::new(), |name| format!(" (for {name})"));
        vec![printable(&format!("{}{whose}: {}", variables_of(model, curve)[0], in_words(model, curve, output)))]
    };
    let rows = model.shapes.iter().filter(|shape| shape.is_curve()).map(row).collect();
    listing("What the largest curves do (the plot effects draws them)", rows, most)
}

fn pairs(model: &Model, most: usize) -> Vec<String> {
    let row = |pair: &Shape| {
        let coefficient = product_coefficient(pair, 0).filter(|_| model.output_count() == 1);
        let product = coefficient.map(|own| format!("coefficient {}, with both centred", number(own)));
        [printable(&variables_of(model, pair).join(":")), number(pair.sd())].into_iter().chain(product).collect()
    };
    listing("Pairs that act together, with the sd of what each adds", shapes::pairs(model).map(row).collect(), most)
}

fn vote_cell(vote: &Vote) -> String {
    let interval =
        vote.interval.map_or(String::new(), |(low, high)| format!(" ({:3.0} to {:3.0})", 100.0 * low, 100.0 * high));
    format!("{:.0}%{interval}", 100.0 * vote.share)
}

fn performance(model: &Model, scores: &Performance, title: &str) -> Vec<String> {
    let covariates = (!scores.covariates.is_empty()).then_some(COVARIATES_TITLE);
    let mut rows = vec![["", "Model"].into_iter().chain(covariates).chain(["Null model"]).map(String::from).collect()];
    rows.extend(words::scores(model.family, scores, &number).into_iter().map(|score| {
        [score.label.to_owned(), score.model].into_iter().chain(score.covariates).chain([score.null]).collect()
    }));
    let verdict = match model.verdict(scores) {
        Verdict::Better => format!("It predicts better than {}.", rival(model, scores)),
        Verdict::NoBetter => format!("It predicts no better, beyond chance, than {}.", rival(model, scores)),
        Verdict::Withheld => WITHHELD.to_owned(),
    };
    let remarks = words::calibration(scores, &number).into_iter().chain([verdict]).map(|remark| format!("  {remark}"));
    [vec![title.to_owned()], columns(&rows), remarks.collect()].concat()
}
