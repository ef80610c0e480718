//! Runs `fdr` and `estimate`, and puts what they find in the model's words.

use indexmap::{IndexMap, IndexSet};

use crate::folds::FULL_FIT;
use crate::inference::{Contrast, Discoveries, IMPUTATIONS, Inference};
use crate::objective::CvProblem;
use crate::prepare::PreparedFit;
use crate::runtime::Workers;
use crate::select::{self, Choice};
use crate::solver::{ExactSolver, Record};
use crate::{Estimate, Findings, Kind, Note, Result};

/// The findings, with the notes on them. With `fdr`, the choice becomes a refit to the discoveries.
pub(super) fn find(
    prepared: &PreparedFit,
    cv_problem: &CvProblem,
    choice: &mut Choice,
    workers: Workers,
) -> Result<(Findings, Vec<Note>)> {
    let settings = &prepared.settings;
    let mut findings = Findings { fdr: settings.fdr, ..Findings::default() };
    let estimates = !(prepared.estimated.is_empty() || settings.is_only_scored);
    if settings.fdr.is_none() && !estimates {
        return Ok((findings, Vec::new()));
    }
    let clusters = prepared.related.dependent(prepared.data, &prepared.encoded_target);
    let inference = Inference::new(prepared.data, cv_problem, clusters, settings.seed, workers);
    let names = Names { prepared, cv_problem, of_columns: prepared.data.feature_names() };
    let penalized = choice.solution.clone();
    let mut notes = Vec::new();
    let mut is_imputed = false;
    if let Some(rate) = settings.fdr {
        let curves = prepared.scope.iter().flat_map(|scope| &scope.candidates).filter(|own| own.may_bend).count();
        let discoveries = inference.discover(rate, &penalized, curves)?;
        let mut solver = ExactSolver::start(cv_problem, settings.tol, Record::None, workers)?;
        select::refit(&mut solver, cv_problem, &discoveries.groups, settings.tol)?;
        let (solution, gap) = solver.solution(FULL_FIT);
        *choice = Choice { solution, gap, ..Choice::default() };
        is_imputed |= discoveries.is_imputed;
        notes.extend(names.record(&discoveries, &mut findings));
    }
    if estimates {
        let contrasts = inference.estimate(&prepared.estimated, &penalized)?;
        is_imputed |= contrasts.iter().any(|contrast| contrast.is_imputed);
        findings.estimates = contrasts.iter().map(|contrast| names.estimate(contrast)).collect();
    }
    let of_errors = [
        is_imputed.then(|| format!("For tests and intervals, gaps were imputed {IMPUTATIONS} times from the other variables and the target. That is valid if what is known explains which cells are missing.")),
        prepared.data.weights.is_some().then(|| "For tests and intervals, the weights are sampling weights, and each row is one observation. If they count repeated rows, repeat the rows instead, or the errors are too large.".to_owned()),
        clusters.map(|labels| {
            let count = IndexSet::<usize>::from_iter(prepared.rows.iter().map(|&row| labels[row])).len();
            format!("For tests and intervals, the rows that stay together in splits count as one observation. There are {count} such clusters.")
        }),
    ];
    notes.extend(of_errors.into_iter().flatten().map(Note::info));
    Ok((findings, notes))
}

struct Names<'a> {
    prepared: &'a PreparedFit<'a>,
    cv_problem: &'a CvProblem<'a>,
    of_columns: Vec<String>,
}

impl Names<'_> {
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
        Note::listing(opening, &self.of_all(&discoveries.doubtful), "")
    }

    fn estimate(&self, contrast: &Contrast) -> (String, Estimate) {
        let term = self.prepared.data.schema().term_of(&self.of_columns, contrast.column);
        let levels = match (term.kind, contrast.level) {
            (Some(Kind::Category { levels, reference }), Some(level)) => {
                Some([level, *reference].map(|own| levels[own].label().to_owned()))
            }
            _ => None,
        };
        let level = contrast.level.filter(|_| term.is_one_hot());
        let key = level.map_or(term.name, |level| &self.of_columns[contrast.column + level]);
        let &Contrast { estimate, se, interval: (lower, upper), p, .. } = contrast;
        let controls = self.of_all(&contrast.controls);
        (key.to_owned(), Estimate { variable: term.name.to_owned(), levels, estimate, se, lower, upper, p, controls })
    }
}
