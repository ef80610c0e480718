//! Runs `fdr` and `estimate`, and puts what they find in the model's words.

use indexmap::{IndexMap, IndexSet};

use crate::folds::{FULL_FIT, FoldPlan};
use crate::inference::{Contrast, Discoveries, IMPUTATIONS, Inference};
use crate::objective::CvProblem;
use crate::prepare::PreparedFit;
use crate::runtime::Workers;
use crate::search::{Scope, Subsample, search};
use crate::select::{self, Choice};
use crate::solver::{ExactSolver, Record};
use crate::{Estimate, Findings, Kind, Measure, Model, Note, Result};

fn inference<'a>(prepared: &'a PreparedFit, cv_problem: &'a CvProblem, workers: Workers<'a>) -> Inference<'a> {
    let clusters = prepared.related.dependent(prepared.data, &prepared.encoded_target);
    Inference::new(prepared.data, cv_problem, clusters, prepared.settings.seed, workers)
}

/// How the errors were found.
fn about_errors(prepared: &PreparedFit, is_imputed: bool) -> impl Iterator<Item = Note> {
    let of_clusters = |labels: &[usize]| {
        let count = IndexSet::<usize>::from_iter(prepared.rows.iter().map(|&row| labels[row])).len();
        format!("the rows that stay together in splits count as one observation. There are {count} such clusters.")
    };
    let notes = [
        is_imputed.then(|| format!("gaps were imputed {IMPUTATIONS} times from the other variables and the target. That assumes that what is known explains which cells are missing.")),
        prepared.data.weights.as_ref().map(|_| "the weights are sampling weights, and each row is one observation. If they count repeated rows, repeat the rows instead, or the errors are too large.".to_owned()),
        prepared.related.dependent(prepared.data, &prepared.encoded_target).map(of_clusters),
    ];
    notes.into_iter().flatten().map(|text| Note::info(format!("For tests and intervals, {text}")))
}

/// With `fdr`, makes the choice a refit to the discoveries. Returns their record, and the notes on them.
pub(super) fn discover(
    prepared: &PreparedFit,
    cv_problem: &CvProblem,
    choice: &mut Choice,
    workers: Workers,
) -> Result<(Findings, Vec<Note>)> {
    let settings = &prepared.settings;
    let mut findings = Findings { fdr: settings.fdr, ..Findings::default() };
    let Some(rate) = settings.fdr else { return Ok((findings, Vec::new())) };
    let curves = prepared.scope.iter().flat_map(|scope| &scope.candidates).filter(|own| own.may_bend).count();
    let discoveries = inference(prepared, cv_problem, workers).discover(rate, &choice.solution, curves)?;
    let mut solver = ExactSolver::start(cv_problem, settings.tol, Record::None, workers)?;
    select::refit(&mut solver, cv_problem, &discoveries.groups, settings.tol)?;
    let (solution, gap) = solver.solution(FULL_FIT);
    *choice = Choice { solution, gap, ..Choice::default() };
    let doubtful = Names::new(prepared, cv_problem).record(&discoveries, &mut findings);
    Ok((findings, doubtful.into_iter().chain(about_errors(prepared, discoveries.is_imputed)).collect()))
}

/// Adds the effects under `estimate` to a model.
pub(super) fn estimate(prepared: &PreparedFit, model: &mut Model, workers: Workers) -> Result<()> {
    let plan = FoldPlan::plain(prepared.problem.height(), &prepared.rows);
    let expand = |scope: &Scope| {
        // A confounder's curve may show only in the variable, and hardly in the target.
        let scope = Scope { offers_every_curve: true, ..scope.clone() };
        search(&scope, &Subsample::draw(&prepared.problem, &plan), workers)?.added_to(&prepared.problem)
    };
    let expanded = prepared.scope.as_ref().map(expand).transpose()?;
    let problem = expanded.as_ref().map_or(&prepared.problem, |(problem, _)| problem);
    let cv_problem = CvProblem::new(problem, &plan, Measure::Deviance, workers)?;
    let contrasts = inference(prepared, &cv_problem, workers).estimate(&prepared.estimated, &model.solution)?;
    let names = Names::new(prepared, &cv_problem);
    let by_variable = contrasts.chunk_by(|a, b| a.column == b.column);
    model.findings.estimates =
        by_variable.flat_map(|own| own.iter().map(|contrast| names.estimate(contrast, own.len()))).collect();
    let notes = about_errors(prepared, contrasts.iter().any(|contrast| contrast.is_imputed));
    model.notes.extend(Vec::from_iter(notes.filter(|note| !model.notes.contains(note))));
    Ok(())
}

struct Names<'a> {
    prepared: &'a PreparedFit<'a>,
    cv_problem: &'a CvProblem<'a>,
    of_columns: Vec<String>,
}

impl<'a> Names<'a> {
    fn new(prepared: &'a PreparedFit, cv_problem: &'a CvProblem) -> Self {
        Self { prepared, cv_problem, of_columns: prepared.data.feature_names() }
    }

    /// The name of a column's variable, or of its pair.
    fn of(&self, column: usize) -> String {
        let layout = &self.cv_problem.problem.layout;
        let pair = layout.basis_groups.iter().find(|group| layout.has_any(group, &[column]));
        let name = |&column: &usize| self.prepared.data.schema().term_of(&self.of_columns, column).name;
        Vec::from_iter(pair.map_or(&[column][..], |pair| &pair.sources).iter().map(name)).join(":")
    }

    fn of_all(&self, columns: &[usize]) -> Vec<String> {
        Vec::from_iter(IndexSet::<String>::from_iter(columns.iter().map(|&column| self.of(column))))
    }

    fn record(&self, discoveries: &Discoveries, findings: &mut Findings) -> Option<Note> {
        for (columns, q) in &discoveries.q_values {
            findings.q_values.extend(self.of_all(columns).into_iter().map(|name| (name, *q)));
        }
        let cluster = |(first, others): &(Vec<usize>, Vec<usize>)| (self.of(first[0]), self.of_all(others));
        findings.stand_ins = IndexMap::from_iter(discoveries.clusters.iter().map(cluster));
        let opening = "These predict the target, but are left out because other variables may be the cause of that";
        Note::listing(
            opening,
            &self.of_all(&discoveries.doubtful),
            " The refit lacks them, so the other coefficients take up their effects. Set estimate for an adjusted one.",
        )
    }

    /// `count` is the number of the variable's contrasts.
    fn estimate(&self, contrast: &Contrast, count: usize) -> (String, Estimate) {
        let term = self.prepared.data.schema().term_of(&self.of_columns, contrast.column);
        let levels = match (term.kind, contrast.levels) {
            (Some(Kind::Category { levels, .. }), Some(two)) => Some(two.map(|own| levels[own].label().to_owned())),
            _ => None,
        };
        let level = contrast.levels.filter(|_| count > 1).map(|[level, _]| level);
        let key = level.map_or(term.name, |level| &self.of_columns[contrast.column + level]);
        let &Contrast { estimate, se, interval: (lower, upper), p, .. } = contrast;
        let controls = self.of_all(&contrast.controls);
        (key.to_owned(), Estimate { variable: term.name.to_owned(), levels, estimate, se, lower, upper, p, controls })
    }
}
