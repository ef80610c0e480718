//! A whole fit: paths, a choice, and the model that results.

mod assembly;
mod curvature;
mod findings;
pub(crate) mod notes;
mod out_of_fold;
pub(crate) mod paths;
mod shapes;
mod stability;
mod stand_ins;

pub(crate) use assembly::fit_cv_problem;

use crate::error::require;
use crate::folds::{FULL_FIT, FoldPlan};
use crate::model::HeldOut;
use crate::objective::CvProblem;
use crate::options::{Mix, Settings};
use crate::prepare::PreparedFit;
use crate::prepare::coding::TargetCoding;
use crate::prepare::related::{Related, split_off_test};
use crate::runtime::{Observer, Workers};
use crate::search::{Offer, Subsample, search};
use crate::select::Selection;
use crate::{Counts, Data, Error, Model, Options, Path, Performance, Predictor, Result};

/// Fits a model; by default, the lasso with lambda chosen by 10-fold cross-validation.
///
/// The observer hears of progress and can cancel; [`UNWATCHED`](crate::UNWATCHED) does neither.
pub fn fit(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Model> {
    let prepared = PreparedFit::new(data, options)?;
    let refits = if options.stability == Some(true) { 2 * stability::HALVINGS } else { 0 };
    require!(
        refits == 0 || data.splits.is_none(),
        Options,
        "stability draws its own splits, so it cannot take given ones"
    );
    let mut model = prepared.run(prepared.settings.repeats, observer, |workers| {
        let plan = plan_for(&prepared, &prepared.rows)?;
        let mut model = fit_plan(&prepared, &plan, &prepared.rows, workers.part(0, 1 + refits))?;
        if plan.folds.len() > 1 && model.l1_ratio > 0.0 && model.findings.fdr.is_none() {
            model.findings.stand_ins = stand_ins::find(&prepared, &model);
        }
        if !prepared.estimated.is_empty() {
            findings::estimate(&prepared, &mut model, workers.part(0, usize::MAX))?;
        }
        if refits > 0 {
            model.findings.stability = Some(stability::shares(data, options, &model, workers)?);
        }
        model.notes.splice(..0, notes::about_data(&prepared, &model, Some(&plan)));
        model.notes.extend(notes::separation(&prepared, &model, Some(&prepared.rows)));
        if curvature::is_wanted(&prepared, options) {
            model.notes.extend(curvature::note(&prepared, &model));
        }
        Ok(model)
    })?;
    model.subjects =
        data.subjects.as_ref().map(|keys| Counts::from_iter(prepared.rows.iter().map(|&row| keys[row])).iter().len());
    if !prepared.test_rows.is_empty() {
        model.test = Some(prepared.performance(&[prepared.held_out(&model, &prepared.test_rows)?]));
    }
    Ok(model)
}

/// The rows that [`fit`] would keep as its test set, so that preparing the data can ignore them too.
pub fn test_rows(data: &Data, options: &Options) -> Result<Vec<usize>> {
    // The predictors may not be ready. Their cells are only compared, to keep copies of a row together.
    let settings = Settings::new(options)?;
    let rows = data.checked_rows()?;
    let weights = data.row_weights();
    let encoded_target = TargetCoding::infer(data, &rows, &weights, options)?.encode(data, &weights)?;
    Ok(split_off_test(data, &settings, &encoded_target, &Related::new(data, &settings, rows))?.1)
}

/// The solutions along a whole grid, with no cross-validation.
///
/// ```
/// use riata::{Data, Design, Options, UNWATCHED};
///
/// let x = [1.0, 0.0, 2.0, 1.0, 3.0, 0.0, 4.0, 2.0];
/// let data = Data::new(Design::from_rows(&x[..], 4, 2)?, vec![1.1, 1.9, 3.2, 3.9]);
/// let path = riata::path(&data, &Options::new().lambdas([10.0, 0.1]), UNWATCHED)?;
/// assert!(path.solutions[0].columns.is_empty());
/// assert_eq!(path.solutions[1].columns, [0]);
/// # Ok::<(), riata::Error>(())
/// ```
pub fn path(data: &Data, options: &Options, observer: &dyn Observer) -> Result<Path> {
    options.refuse_tuning("for a path, which is not cross-validated")?;
    options.refuse_findings("for a path, which chooses no model")?;
    let prepared = PreparedFit::new(data, options)?;
    require!(prepared.settings.mixes().len() == 1, Options, "a path takes one penalty and one l1_ratio");
    require!(!prepared.settings.relaxes, Options, "relax has no meaning for a path, as its blend is tuned on folds");
    let folded = data.fold_ids.is_some() || data.fold_by.is_some() || data.splits.is_some();
    require!(
        !folded && prepared.test_rows.is_empty(),
        Options,
        "folds and test sets have no meaning for a path, which holds no rows out"
    );
    plain_path(&prepared, None, observer)
}

/// A model's solutions at other values of lambda: solved, never interpolated, from the largest down.
///
/// `data` and `options` are those that it was fitted with. It keeps the model's penalty, `l1_ratio` and blend.
pub fn solve_at(
    data: &Data,
    options: &Options,
    model: &Model,
    lambdas: &[f64],
    observer: &dyn Observer,
) -> Result<Path> {
    let mut prepared = PreparedFit::new(data, options)?;
    let is_same = (&data.feature_names(), prepared.rows.len(), &data.source)
        == (&model.feature_names, model.rows, &model.source)
        && (prepared.coding.family, &prepared.coding.parameters) == (model.family, &model.parameters);
    let is_own =
        |mix: &Mix| mix.penalty == model.penalty && (model.concavity.is_none() || model.concavity == mix.concavity());
    let mix = prepared.settings.mixes().into_iter().find(is_own).filter(|_| is_same);
    let mix =
        mix.ok_or_else(|| Error::data("these are not the data and the options that the model was fitted with"))?;
    prepared.settings.fix(Mix { l1_ratio: model.l1_ratio, ..mix }, lambdas)?;
    plain_path(&prepared, model.blend, observer)
}

fn plain_path(prepared: &PreparedFit, blend: Option<f64>, observer: &dyn Observer) -> Result<Path> {
    let method = prepared.settings.method;
    require!(
        prepared.scope.is_none(),
        Options,
        "smooth and interactions have no meaning for a path, which holds only the slopes of straight lines; fit with one lambda"
    );
    require!(
        prepared.settings.selection == Selection::Curve,
        Options,
        "the method {method} has no path without held-out rows"
    );
    prepared.run(1, observer, |workers| {
        let plan = FoldPlan::plain(prepared.problem.height(), &prepared.rows);
        prepared.require_solvable(&plan)?;
        let mut path_sets =
            paths::solve_paths(prepared, &paths::cv_problem(prepared, &prepared.problem, &plan, workers)?, workers)?;
        let wanted = path_sets.iter().position(|path_set| path_set.blend == blend).unwrap_or(0);
        Ok(Path::new(&mut path_sets[wanted].fold_paths[FULL_FIT]))
    })
}

impl PreparedFit<'_> {
    /// A model's predictions for some of the rows, beside their targets in the data's units.
    pub fn held_out(&self, model: &Predictor, rows: &[usize]) -> Result<HeldOut> {
        if !self.coding.is_logged {
            return model.held_out(self.data, &self.encoded_target, rows);
        }
        let coding = TargetCoding { is_logged: false, ..self.coding.clone() };
        model.held_out(self.data, &coding.encode(self.data, &self.problem.weights)?, rows)
    }

    /// The performance on some sets of held-out rows.
    pub fn performance(&self, sets: &[HeldOut]) -> Performance {
        Performance::in_detail(sets, self.related.dependent(self.data, &self.encoded_target))
    }
}

/// The whole fit, choice included, on some of the prepared rows.
pub(crate) fn fit_rows(prepared: &PreparedFit, rows: &[usize], workers: Workers) -> Result<Model> {
    fit_plan(prepared, &plan_for(prepared, rows)?, rows, workers)
}

fn plan_for(prepared: &PreparedFit, rows: &[usize]) -> Result<FoldPlan> {
    let is_tuned = !prepared.settings.is_fixed() || prepared.data.splits.is_some();
    let plan = if is_tuned { prepared.folds(rows)? } else { FoldPlan::plain(prepared.problem.height(), rows) };
    prepared.require_solvable(&plan).map(|()| plan)
}

/// The same in given folds of those rows.
pub(crate) fn fit_plan(prepared: &PreparedFit, plan: &FoldPlan, rows: &[usize], workers: Workers) -> Result<Model> {
    let model = match &prepared.scope {
        None => fit_cv_problem(prepared, &paths::cv_problem(prepared, &prepared.problem, plan, workers)?, workers)?,
        Some(scope) => {
            let subsample = Subsample::draw(&prepared.problem, plan);
            let offer = search(scope, &subsample, workers.part(0, usize::MAX))?;
            let (problem, _reservation) = offer.added_to(&prepared.problem)?;
            fit_offer(prepared, &offer, &subsample, &paths::cv_problem(prepared, &problem, plan, workers)?, workers)?
        }
    };
    complete(prepared, model, rows)
}

/// As `fit_cv_problem`, for a problem that has the offer's curves and pairs.
pub(crate) fn fit_offer(
    prepared: &PreparedFit,
    offer: &Offer,
    subsample: &Subsample,
    cv_problem: &CvProblem,
    workers: Workers,
) -> Result<Model> {
    let mut model = fit_cv_problem(prepared, cv_problem, workers)?;
    shapes::collapse(&mut model, &offer.expansion, cv_problem, subsample);
    model.notes.extend(notes::about_search(prepared, offer, &model));
    Ok(model)
}

/// Adds what is computed from the rows in memory: the count of positives, Cox's baselines, and the smearing.
pub(crate) fn complete(prepared: &PreparedFit, mut model: Model, rows: &[usize]) -> Result<Model> {
    let has_positives = model.classes.is_some() || model.survival.is_some();
    model.positives =
        has_positives.then(|| rows.iter().filter(|&&row| prepared.encoded_target.values[row] == 1.0).count());
    model.estimate_baselines(prepared.data, &prepared.encoded_target, rows)?;
    if prepared.coding.is_logged {
        let sums = model.residual_sums(prepared.data, &prepared.encoded_target, rows)?;
        model.smear(sums);
    }
    Ok(model)
}
