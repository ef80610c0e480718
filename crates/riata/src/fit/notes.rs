//! What a user should be told about a fit.

use crate::data::target::MOST_SPELLINGS;
use crate::folds::{FULL_FIT, FoldPlan, UNUSED, are_whole};
use crate::objective::CvProblem;
use crate::prepare::PreparedFit;
use crate::search::Offer;
use crate::solver::FoldPath;
use crate::{Family, Label, Measure, Model, Note, Target, list_some, plural};

/// A target of so few whole numbers may be labels.
const FEW_VALUES: usize = 5;

/// Fewer events than this are few for any model, and fewer than `SOME_EVENTS` are few beside as many predictors.
const FEW_EVENTS: usize = 10;
const SOME_EVENTS: usize = 30;

/// Which rows were kept together, or were parted because the user's own split said so. Streamed rows have no plan.
pub(crate) fn about_splits(prepared: &PreparedFit, plan: Option<&FoldPlan>) -> Vec<Note> {
    let is_split =
        plan.map_or(!prepared.settings.is_fixed(), |plan| plan.folds.len() > 1) || !prepared.test_rows.is_empty();
    // Whoever gives the folds of a bare matrix knows its rows, and is spared the search for copies.
    let is_sought =
        prepared.data.fold_ids.is_none() || prepared.data.names.is_some() || prepared.data.subjects.is_some();
    if !(is_split && is_sought && prepared.clusters().has_any()) {
        return Vec::new();
    }
    let data = prepared.data;
    let clusters = prepared.clusters();
    let subject = data.source.subject.as_ref().map_or(String::new(), |name| format!(" ('{name}')"));
    let kinds = [
        clusters.has_subjects.then(|| format!("the rows of each subject{subject}")),
        (clusters.copies > 0).then(|| {
            format!(
                "the copies of each row ({} with an earlier one's predictors and target)",
                plural(clusters.copies, "row")
            )
        }),
        (clusters.small_strata > 0).then(|| format!("the rows of each of {} small strata", clusters.small_strata)),
    ];
    let kinds = Vec::from_iter(kinds.into_iter().flatten()).join(" and ");
    let given = [
        ("splits", data.splits.is_some()),
        ("fold_ids", data.fold_ids.is_some()),
        ("fold_by", data.fold_by.is_some()),
        ("time_ordered", prepared.settings.time_ordered),
    ];
    let is_whole = || {
        clusters.labels.as_ref().zip(plan).is_some_and(|(labels, plan)| match &data.fold_by {
            Some(values) => are_whole(labels.iter().zip(values)),
            None => plan
                .partitions
                .iter()
                .all(|partition| are_whole(labels.iter().zip(&partition.labels).filter(|&(_, &fold)| fold != UNUSED))),
        })
    };
    let undo = if clusters.has_subjects || clusters.copies > 0 { " Setting as_is lets them part." } else { "" };
    vec![Note::info(match given.into_iter().find(|&(_, is_given)| is_given) {
        None => format!("Every split that is drawn keeps together {kinds}.{undo}"),
        Some(_) if is_whole() => return Vec::new(),
        Some((option, _)) => format!(
            "The splits follow {option}, as given, and need not keep together {kinds}. That can flatter the performance."
        ),
    })]
}

/// How the rows and the target were taken.
pub(crate) fn about_data(prepared: &PreparedFit, model: &Model, plan: Option<&FoldPlan>) -> Vec<Note> {
    let of_target = [
        merged_classes(prepared),
        other_family(prepared),
        few_events(model),
        censored_codes(prepared),
        near_ties(prepared),
    ];
    about_splits(prepared, plan).into_iter().chain(of_target.into_iter().flatten()).collect()
}

fn merged_classes(prepared: &PreparedFit) -> Option<Note> {
    let target @ Target::Labels(_) = &prepared.data.target else { return None };
    let spellings = target.spellings(&prepared.rows, &prepared.problem.weights, MOST_SPELLINGS);
    let classes = if prepared.coding.classes.is_some() { 2 } else { prepared.coding.outputs.len() };
    let name = &prepared.data.source.target;
    let text = format!("In '{name}', spellings that differ only in case or form are one class.");
    let shown = Vec::from_iter(spellings.iter().map(|(label, _)| format!("'{label}'")));
    (prepared.coding.family.has_classes() && spellings.len() > classes).then(|| Note::info(text).about(&shown))
}

/// A target that is fitted as a measurement by default, and looks like labels or counts.
fn other_family(prepared: &PreparedFit) -> Option<Note> {
    let is_default =
        prepared.coding.family == Family::Gaussian && !prepared.settings.has_family && !prepared.coding.is_logged;
    let Target::Numbers(numbers) = &prepared.data.target else { return None };
    if !is_default || prepared.rows.iter().any(|&row| numbers[row].fract() != 0.0) {
        return None;
    }
    let values =
        prepared.data.target.tally(&prepared.rows, &prepared.problem.weights, crate::data::target::MOST_CLASSES);
    let weighted = prepared.rows.iter().map(|&row| (numbers[row], prepared.problem.weights[row]));
    let (mean, variance) = crate::statistics::mean_and_variance(weighted.clone());
    let lowest = weighted.map(|(value, _)| value).fold(f64::INFINITY, f64::min);
    // A straight line through counts goes below zero once their spread nears their mean.
    let are_counts = values.len() > 2 && (0.0..=1.0).contains(&lowest) && mean < 2.0 * variance.sqrt();
    let name = &prepared.data.source.target;
    let text = match ((3..=FEW_VALUES).contains(&values.len()), are_counts) {
        (true, true) => "If they are labels, set family to multinomial, and if they are counts, to poisson.",
        (true, false) => "If they are labels, set family to multinomial.",
        (false, true) => "If they are counts, set family to poisson, which never predicts one below zero.",
        (false, false) => return None,
    };
    Some(Note::info(format!("'{name}' has only whole numbers, and was fitted as a measurement. {text}")))
}

fn few_events(model: &Model) -> Option<Note> {
    let positives = model.positives?;
    let (count, what) = match model.family {
        Family::Cox => (positives, ""),
        _ => (positives.min(model.rows - positives), " (rows of the rarer class)"),
    };
    let predictors = model.terms().count();
    (count < FEW_EVENTS || count < SOME_EVENTS.min(predictors)).then(|| {
        Note::info(format!(
            "The events are few: {count}{what} for {}. Other rows could well give another selection and other scores.",
            plural(predictors, "predictor")
        ))
    })
}

fn censored_codes(prepared: &PreparedFit) -> Option<Note> {
    let (event, _) = prepared.coding.survival.as_ref()?;
    let codes = prepared.data.event.as_ref()?.tally(&prepared.rows, &prepared.problem.weights, MOST_SPELLINGS);
    let others = Vec::from_iter(codes.iter().map(|(code, _)| code).filter(|code| code.key() != event.key()));
    let others = Vec::from_iter(others.into_iter().map(Label::to_string));
    (codes.len() > 2).then(|| {
        Note::info(format!(
            "In '{}', {event} is the event, and the other codes count as censored: {}. The model is of that cause's hazard. If the others are competing events, one minus its survival overstates the risk.",
            prepared.data.event_name(),
            list_some(&others, 8)
        ))
    })
}

fn near_ties(prepared: &PreparedFit) -> Option<Note> {
    let Target::Numbers(given) = &prepared.data.target else { return None };
    let times = &prepared.encoded_target.risk_sets.as_ref()?.times;
    let moved = prepared.rows.iter().filter(|&&row| times[row] != given[row]).count();
    (moved > 0).then(|| {
        Note::info(format!(
            "Times in '{}' that differ only by rounding are tied ({}). Setting as_is to all keeps them apart.",
            prepared.data.source.target,
            plural(moved, "row")
        ))
    })
}

/// Says that the classes are separated. `rows` are the training rows, if they are at hand.
pub(crate) fn separation(prepared: &PreparedFit, model: &Model, rows: Option<&[usize]>) -> Option<Note> {
    let chosen = model.path.lambdas.iter().position(|&lambda| Some(lambda) == model.lambda);
    let explains = |share: f64| chosen.is_some_and(|step| model.path.explained[step] >= share);
    let is_faultless = |rows: &[usize]| {
        let held = model.held_out(prepared.data, &prepared.encoded_target, rows);
        held.is_ok_and(|held| Measure::Error.of(&held.sample, &held.model) == 0.0)
    };
    // Enough columns separate any classes, so there the note is only for a fit that has run off.
    let is_tall = model.rows >= 10 * model.feature_names.len();
    let may_be_faultless = chosen.is_none() || explains(0.5);
    let separates =
        || explains(0.999) || (is_tall && (explains(0.99) || (may_be_faultless && rows.is_some_and(is_faultless))));
    (model.family.has_classes() && separates()).then(|| {
        Note::info("The model separates the classes perfectly, so only the penalty and the tolerance keep its coefficients finite. Their sizes and its probabilities mean little.")
    })
}

/// What the search for curves and pairs passed over, and whether it came to nothing.
pub(super) fn about_search(prepared: &PreparedFit, offer: &Offer, model: &Model) -> Vec<Note> {
    let straight = prepared.scope.as_ref().map_or(&[][..], |scope| &scope.kept_straight);
    let notes = [
        (!straight.is_empty())
            .then(|| format!("Kept out of curves and pairs, as they have bounds or are in groups: {}.", list_some(straight, 5))),
        offer.searched.map(|count| format!(
            "The variables are too many, so curves and pairs were sought among {count}: those that the straight lasso selects, and then those with the fewest zeros."
        )),
        model.shapes.is_empty().then(|| "No curve or pair was selected, so the model has only straight lines.".to_owned()),
    ];
    notes.into_iter().flatten().map(Note::info).collect()
}

pub(crate) fn about_fit(
    prepared: &PreparedFit,
    cv_problem: &CvProblem,
    fold_paths: &[FoldPath],
    model: &Model,
) -> Vec<Note> {
    fit_sentences(prepared, cv_problem, fold_paths, model).into_iter().map(Note::info).collect()
}

fn fit_sentences(
    prepared: &PreparedFit,
    cv_problem: &CvProblem,
    fold_paths: &[FoldPath],
    model: &Model,
) -> Vec<String> {
    let mut notes = Vec::new();
    let target = &prepared.data.source.target;
    if fold_paths[FULL_FIT].constant {
        return vec![format!("'{target}' is constant, so the model is the intercept alone.")];
    }
    let flat_folds = fold_paths.iter().filter(|fold_path| fold_path.constant).count();
    if flat_folds > 0 {
        notes.push(format!("'{target}' is constant on the training rows of {flat_folds} of the folds, where the model is the intercept alone."));
    }
    let constant: Vec<&String> =
        cv_problem.constant_columns().filter_map(|column| model.feature_names.get(column)).collect();
    if !constant.is_empty() {
        notes.push(format!("Constant, and so left out: {}.", list_some(&constant, 5)));
    }
    let mut duplicates: Vec<String> = Vec::new();
    for variable in &model.selected {
        let copies = fold_paths[prepared.settings.selection.shown_fold()]
            .duplicates
            .iter()
            .filter(|(first, _)| *first == variable.column);
        let copies: Vec<&String> = copies.filter_map(|&(_, copy)| model.feature_names.get(copy)).collect();
        if !copies.is_empty() {
            duplicates.push(format!("{} (also {})", model.feature_names[variable.column], list_some(&copies, 20)));
        }
    }
    if !duplicates.is_empty() {
        notes.push(format!(
            "The data cannot tell these selected variables from their copies, so the first stands for all: {}.",
            duplicates.join("; ")
        ));
    }
    if let Some(lambda) = fold_paths[FULL_FIT].unsolved {
        notes.push(format!(
            "The path ends before lambda = {lambda:.3e}. There, coefficients that the penalty no longer shrinks grow too large to be determined."
        ));
    }
    if prepared.settings.budget.is_some() && model.lambda == Some(0.0) {
        notes.push("The fit with no penalty is within the budget, so the bound has no effect.".to_owned());
    }
    if let Some(cv) = &model.cv {
        let drawn = prepared.data.fold_ids.is_none() && prepared.data.splits.is_none();
        if drawn && cv.folds < prepared.settings.folds && cv.folds > 1 {
            notes.push(format!("The rows allow only {} folds.", cv.folds));
        }
        let curve = cv.curve();
        let at_end =
            curve.lambdas.len() > 1 && curve.lambdas.last() == Some(&curve.lambda_min) && curve.lambda_min > 0.0;
        if at_end
            && fold_paths[FULL_FIT].unsolved.is_none()
            && prepared.settings.most_variables == usize::MAX
            && (prepared.settings.has_given_grid()
                || model
                    .path
                    .solutions
                    .last()
                    .is_some_and(|last| 2 * last.used_columns().len() < model.feature_names.len().min(model.rows)))
        {
            notes.push("The best lambda is the grid's last, so a smaller one might be better still. Set lambda_end, or give smaller values.".to_owned());
        }
    }
    notes
}
