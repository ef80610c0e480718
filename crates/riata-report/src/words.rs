//! What the summary and the page both say.

use riata::support::{list_some, plural};
use riata::{Contrast, Effect, Family, Method, Model, Output, Penalty, Performance, Rule, Vote};

use crate::layout::{number, percent, printable};

pub(crate) const VOTES_CAVEAT: &str =
    "Votes show how stable a choice is across splits of these rows. They are not evidence.";
pub(crate) const VOTE_INTERVAL_CAVEAT: &str =
    "The 95% interval covers the luck of the splits only, and says nothing of new data.";

/// What was fitted, and how it was chosen.
pub(crate) fn heading(model: &Model) -> Vec<String> {
    let ratio = (model.l1_ratio * 1e6).round() / 1e6;
    let shape = match (model.penalty, model.blend.is_some()) {
        (Penalty::Lasso, true) => "the relaxed lasso",
        (Penalty::Lasso, false) if ratio < 1.0 => "the elastic net",
        (penalty, _) => penalty.title(),
    };
    let penalty = match model.l1_ratio {
        _ if model.lambda == Some(0.0) => "no penalty".to_owned(),
        _ if let Some(rate) = model.findings.fdr => format!("a false discovery rate of {rate}"),
        1.0 => shape.to_owned(),
        0.0 => "ridge".to_owned(),
        _ => format!("{shape} (l1_ratio {ratio})"),
    };
    let kind = model.family.title();
    let target = printable(&model.source.target);
    let count = model.terms().count();
    let mut lines = vec![format!(
        "{kind} regression of {target} with {penalty}: {} rows, {count} predictor{}",
        model.rows,
        if count == 1 { "" } else { "s" }
    )];
    if !model.parameters.is_empty() {
        let values = Vec::from_iter(model.parameters.iter().map(|(name, value)| format!("{name} {value}")));
        lines.push(printable(&format!("The family has {}", values.join(" and "))));
    }
    lines.extend(model.source.weights.as_ref().map(|name| format!("The rows are weighted by {}", printable(name))));
    if let Some(subjects) = model.subjects {
        let column = model.source.subject.as_ref().map_or(String::new(), |name| format!(", by {}", printable(name)));
        lines.push(format!("The rows belong to {}{column}", plural(subjects, "subject")));
    }
    if let (Some(classes), Some(positives)) = (&model.classes, model.positives) {
        let [positive, negative] = [&classes.positive, &classes.negative].map(|class| printable(&class.to_string()));
        lines.push(format!(
            "Positive class: {positive} ({positives} rows), against {negative} ({})",
            model.rows.saturating_sub(positives)
        ));
    }
    if let (Some(survival), Some(events), Some(name)) = (&model.survival, model.positives, &model.source.event) {
        let strata = model
            .source
            .strata
            .as_ref()
            .map_or(String::new(), |name| format!("; {} strata by {name}", survival.baselines.len()));
        lines.push(printable(&format!("Events: {events}, where {name} is {}{strata}", survival.event)));
    }
    if model.family == Family::Multinomial {
        let classes: Vec<String> = model.outputs.iter().map(|class| printable(&class.to_string())).collect();
        lines.push(format!("Classes: {}", list_some(&classes, 12)));
    }
    if let Some(exposure) = model.source.offset.as_ref().filter(|_| model.source.is_exposure) {
        lines.push(format!("Rates are per unit of {}", printable(exposure)));
    }
    if let Some(smearing) = model.smearing {
        let factor = number(smearing.model);
        lines.push(format!(
            "Fitted to the log of {target}; a prediction is {factor} times the exponential, in the data's units"
        ));
    }
    let folds = model.cv.as_ref().map(|cv| {
        let repeats = if cv.repeats > 1 { format!(" repeated {} times", cv.repeats) } else { String::new() };
        (cv, format!("{}-fold cross-validation{repeats}", cv.folds))
    });
    let choice = match (model.lambda.map(number), folds) {
        _ if model.findings.fdr.is_some() => {
            "Variables chosen by tests of each given the others, then refitted".to_owned()
        }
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
        (lambda, None) if model.budget.is_some() => {
            let budget = model.budget.map(number).unwrap_or_default();
            format!("Lambda {}, for a budget of {budget}", lambda.unwrap_or_default())
        }
        (lambda, None) => format!("Lambda {}, as given", lambda.unwrap_or_default()),
    };
    let blend = model.blend.map(|blend| format!("; {:.0}% of the penalised fit and the rest its refit", 100.0 * blend));
    let confidence = model.confidence.map(|degree| format!("; degree of confidence {}", number(degree)));
    let is_auto = model.cv.as_ref().is_some_and(|cv| cv.curve().penalty.is_some());
    let winner = is_auto.then(|| format!("; of the lasso, MCP and ridge, the folds chose {penalty}"));
    let choice = choice + &String::from_iter([blend, confidence, winner].into_iter().flatten());
    lines.push(if model.method == Method::Statistical { choice } else { format!("{choice}; method {}", model.method) });
    lines
}

/// What an effect is called at the head of a column.
pub(crate) fn effect_title(model: &Model) -> String {
    model.ratio_name().map_or("Effect".to_owned(), |ratio| ratio[..1].to_uppercase() + &ratio[1..])
}

/// What rises with an output's linear predictor.
pub(crate) fn quantity(model: &Model, output: &Output) -> String {
    let target = &model.source.target;
    let positive = model.classes.as_ref().map(|classes| classes.positive.to_string());
    printable(&match (model.family, positive.or(output.name())) {
        (family, Some(class)) if family.has_classes() => format!("odds that {target} is \u{201c}{class}\u{201d}"),
        (Family::Cox, _) => "hazard of the event".to_owned(),
        _ if model.ratio_name().is_some() => format!("expected {target}"),
        (_, own) => own.unwrap_or_else(|| target.clone()),
    })
}

/// The output in which a variable's contribution has the largest standard deviation.
pub(crate) fn output_most_moved<'a, 'b>(outputs: &'a [Output<'b>], effect: &Effect) -> &'a Output<'b> {
    let size = |output: &Output| output.moments(&effect.term).1;
    outputs.iter().max_by(|a, b| size(a).total_cmp(&size(b))).expect("a model has an output")
}

/// A variable's name, or `log(name)` if its coefficient is the logarithm's.
pub(crate) fn name_of(model: &Model, effect: &Effect) -> String {
    let name = printable(effect.term.name);
    if model.is_logged(effect.first.column) && effect.curve.is_none() { format!("log({name})") } else { name }
}

/// What stands in place of a coefficient, for a variable that has none.
pub(crate) fn in_place_of_coefficient(model: &Model, effect: &Effect) -> Option<&'static str> {
    let is_only_in_pairs = effect.sd == 0.0 && model.shapes_of(&effect.term).next().is_some();
    effect.curve.map(|_| "curve").or(is_only_in_pairs.then_some("in pairs"))
}

/// Marks a variable that the stricter rule keeps too. A star would be read as significance.
pub(crate) const STRICT_MARK: &str = "1se";

pub(crate) const FORCED_IN: &str = "forced in";

/// The model that the verdict is against.
pub(crate) fn rival(model: &Model, performance: &Performance) -> String {
    if performance.covariates.is_empty() {
        return "the null model, which uses no predictors".to_owned();
    }
    let forced = model.effects().into_iter().filter(|effect| effect.first.is_unpenalized);
    match &Vec::from_iter(forced.map(|effect| printable(effect.term.name)))[..] {
        [] => "the model with the unpenalised variables alone".to_owned(),
        names => format!("the model with {} alone", list_some(names, 4)),
    }
}

pub(crate) const COVARIATES_TITLE: &str = "Forced in alone";

pub(crate) const WITHHELD: &str =
    "There is no verdict, as a variable may give the target away. See the note that begins with Check.";

/// Ridge keeps every variable under any rule, and an unpenalised one is always kept, so there the mark would say nothing.
pub(crate) fn is_marked(model: &Model, effect: &Effect) -> bool {
    effect.first.survives_1se == Some(true) && model.l1_ratio > 0.0 && !effect.first.is_unpenalized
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
    /// That of the model with only the unpenalised variables, if there are any.
    pub covariates: Option<String>,
    pub interval: Option<[String; 2]>,
}

type Show<'a> = &'a dyn Fn(f64) -> String;

/// `number` writes those that are in the target's units or in none.
pub(crate) fn scores(family: Family, performance: &Performance, number: Show) -> Vec<Score> {
    let root = |mse: f64| number(mse.sqrt());
    let index = |share: f64| format!("{share:.3}");
    let (measures, explained): (&[(&str, &str, Show)], _) = match family {
        Family::Gaussian => {
            (&[("Root mean squared error", "mse", &root), ("Mean absolute error", "mae", number)], "Variance explained")
        }
        Family::Cox => (&[("Concordance", "c-index", &index), ("Deviance", "deviance", number)], "Deviance explained"),
        _ if family.has_classes() => (
            &[("AUC", "auc", &index), ("Rows misclassified", "error", &percent), ("Deviance", "deviance", number)],
            "Deviance explained",
        ),
        _ => (&[("Mean absolute error", "mae", number), ("Deviance", "deviance", number)], "Deviance explained"),
    };
    let score = |&(label, measure, show): &(&'static str, &str, Show)| {
        let interval = performance.intervals.get(measure).map(|&(low, high)| [show(low), show(high)]);
        Some(Score {
            label,
            model: show(*performance.model.get(measure)?),
            null: show(*performance.null.get(measure)?),
            covariates: performance.covariates.get(measure).copied().map(show),
            interval,
        })
    };
    let share = performance.explained().map(|share| Score {
        label: explained,
        model: percent(share),
        null: percent(0.0),
        covariates: performance.covariates_explained().map(percent),
        interval: None,
    });
    measures.iter().filter_map(score).chain(share).collect()
}

/// The calibration in a sentence, if the family has any.
pub(crate) fn calibration(performance: &Performance, number: Show) -> Option<String> {
    let labels = [
        ("calibration_slope", "slope"),
        ("calibration_intercept", "intercept"),
        ("observed_over_expected", "observed over expected"),
        ("brier", "Brier score"),
    ];
    let shown = |(key, label): (&str, &str)| Some(format!("{label} {}", number(*performance.calibration.get(key)?)));
    let figures = Vec::from_iter(labels.into_iter().filter_map(shown));
    (!figures.is_empty()).then(|| format!("Calibration: {}", figures.join(", ")))
}

/// A category's reference, and then its other levels in their natural order, with numbers by their size.
pub(crate) fn in_natural_order(mut contrasts: Vec<Contrast>) -> Vec<Contrast> {
    let key = |contrast: &Contrast| (contrast.difference.is_some(), contrast.level.name.is_none());
    contrasts.sort_by(|a, b| {
        let [first, second] = [a, b].map(|contrast| contrast.level.label());
        let by_number = first_number(first).unwrap_or(f64::MAX).total_cmp(&first_number(second).unwrap_or(f64::MAX));
        key(a).cmp(&key(b)).then(by_number).then(first.cmp(second))
    });
    contrasts
}

/// A label's value, or else that of its first digits, as in `stage 10` or `5-9`.
fn first_number(label: &str) -> Option<f64> {
    let digits = label.split(|letter: char| !letter.is_ascii_digit()).find(|run| !run.is_empty());
    label.parse().ok().or_else(|| digits?.parse().ok())
}

/// For a variable that acts in one direction, its coefficient: a number's, or that of the level that is not the reference.
pub(crate) fn slope(output: &Output, effect: &Effect) -> Option<f64> {
    match &output.contrasts(&effect.term)[..] {
        [] => Some(output.solution.coefficient(effect.first.column)),
        [_, other] => other.difference,
        _ => None,
    }
}
