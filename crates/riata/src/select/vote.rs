//! The vote: each fold names a set of variables, and those on most ballots are refitted.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use statrs::distribution::ContinuousCDF;

use super::curve::first_lowest;
use super::{Choice, Curve};
use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::path::RunningCurve;
use crate::runtime::Workers;
use crate::solver::{ExactSolver, FoldPath, Record};
use crate::statistics::{mean_and_sd, mean_and_variance, student};
use crate::{Measure, Result, Rule, Solution, keywords};

/// A ballot's refit only ranks sets, and none is returned.
const BALLOT_TOL: f64 = 1e-4;

keywords! {
    /// How a fold decides which set of variables to vote for.
    Ballot, "ballot" {
        /// The set on its path whose unpenalised refit predicts its held-out rows best.
        Refit = "refit",
        /// The set of its penalised fit that predicts them best.
        Penalized = "penalized",
    }
}

/// How a vote is held.
#[derive(Clone, Copy)]
pub(crate) struct VoteRules {
    pub ballot: Ballot,
    /// The share of the ballots that a variable must exceed.
    pub quorum: f64,
    /// The most variables that may be elected, unpenalised ones included.
    pub most_variables: usize,
    /// The tolerance of the final refit.
    pub tol: f64,
    /// Whether the refits end once their scores have turned.
    pub stops_early: bool,
}

/// A variable's share of the ballots.
///
/// The folds overlap, so this measures stability across splits of this data. It is not evidence
/// that the variable matters, nor the chance that it does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    /// The variable's position among the predictors.
    pub column: usize,
    /// The share of the ballots that name it.
    pub share: f64,
    /// A 95% interval for the share that endless repeats on the same rows would give. It says
    /// nothing of new data. `None` with one repeat.
    pub interval: Option<(f64, f64)>,
}

/// A rising list of the layout's penalised groups.
type Set = Vec<usize>;

/// The sets on one fold's path, in order, each with the lambda at which it first appears.
type Offers = IndexMap<Set, f64>;

pub(crate) fn vote(
    cv_problem: &CvProblem,
    fold_paths: &[FoldPath],
    curve: &Curve,
    rules: VoteRules,
    workers: Workers,
) -> Result<Choice> {
    let layout = &cv_problem.problem.layout;
    let mut group_of = vec![None; cv_problem.problem.design.columns()];
    for (number, group) in layout.groups.iter().enumerate().filter(|(_, group)| !group.is_free()) {
        group.places.clone().for_each(|place| group_of[layout.columns[place].column] = Some(number));
    }
    let set_of = |solution: &Solution| {
        let mut set: Set = solution.used_columns().into_iter().filter_map(|column| group_of[column]).collect();
        set.sort_unstable();
        set.dedup();
        set
    };
    let mut solver = ExactSolver::start(cv_problem, rules.tol, Record::None, workers)?;
    let scored: Vec<Vec<(Set, f64)>> = match rules.ballot {
        Ballot::Penalized => fold_paths
            .iter()
            .map(|fold_path| {
                fold_path.candidates().map(|(point, solution)| (set_of(solution), point.metrics.validation)).collect()
            })
            .collect(),
        Ballot::Refit => {
            let offers = |fold_path: &FoldPath| {
                let mut offers = Offers::from([(Set::new(), f64::INFINITY)]);
                for (point, solution) in fold_path.candidates() {
                    offers.entry(set_of(solution)).or_insert(point.lambda);
                }
                offers
            };
            let offers = std::iter::once(Offers::new()).chain(fold_paths[1..].iter().map(offers)).collect();
            let running = rules.stops_early.then(|| RunningCurve::new(cv_problem));
            score_refits(&mut solver, offers, &curve.lambdas, running)?
        }
    };
    let ballots: Vec<Option<Set>> = scored.into_iter().skip(1).map(|sets| best_set(sets, cv_problem.measure)).collect();
    let shares = count(&ballots, cv_problem.plan.repeats);

    let overruled = null_is_as_good(cv_problem, fold_paths, curve);
    let elected = shares.iter().filter(|(_, (share, _))| !overruled && (*share > rules.quorum || *share == 1.0));
    let mut elected: Set = elected.map(|(&group, _)| group).collect();
    elected.sort_by(|a, b| shares[b].0.total_cmp(&shares[a].0));
    let free = layout.groups.iter().filter(|group| group.is_free()).map(|group| group.variables).sum();
    let counts = elected.iter().scan(free, |count: &mut usize, &group| {
        Some(*count + layout.groups[group].variables).inspect(|sum| *count = *sum)
    });
    elected.truncate(counts.take_while(|&count| count <= rules.most_variables).count());
    elected.sort_unstable();
    super::refit(&mut solver, cv_problem, &elected, rules.tol)?;

    let columns = |(&group, &(share, interval)): (&usize, _)| {
        layout.groups[group].places.clone().map(move |place| Vote {
            column: layout.columns[place].column,
            share,
            interval,
        })
    };
    let mut votes: Vec<Vote> = shares.iter().flat_map(columns).collect();
    votes.sort_by(|a, b| b.share.total_cmp(&a.share));
    let note = "No model on the path predicts clearly better than the null model, so the vote is set aside and selects nothing.";
    let (solution, gap) = solver.solution(FULL_FIT);
    Ok(Choice { solution, gap, votes: Some(votes), note: overruled.then(|| note.to_owned()), ..Choice::default() })
}

/// Each fold's sets, with the held-out score of a refit to each. It goes down the grid until `curve` has turned.
fn score_refits(
    solver: &mut ExactSolver,
    offers: Vec<Offers>,
    lambdas: &[f64],
    mut curve: Option<RunningCurve>,
) -> Result<Vec<Vec<(Set, f64)>>> {
    let mut scores = vec![Vec::new(); offers.len()];
    // A network's last epochs may be below the grid.
    for lambda in lambdas.iter().copied().chain([0.0]) {
        loop {
            let next = offers.iter().zip(&scores).map(|(offers, scores)| offers.get_index(scores.len()));
            let due = Vec::from_iter(next.map(|next| next.filter(|&(_, &own)| own >= lambda).map(|(set, _)| &set[..])));
            if due.iter().all(Option::is_none) {
                break;
            }
            solver.refit(&due, ExactSolver::FAINT_RIDGE, BALLOT_TOL)?;
            for fold in (0..due.len()).filter(|&fold| due[fold].is_some()) {
                scores[fold].push(solver.validation(fold));
            }
        }
        if let Some(curve) = &mut curve {
            curve.push(scores.iter().map(|scores| scores.last().copied().unwrap_or(f64::NAN)));
            if curve.has_turned() {
                break;
            }
        }
    }
    Ok(offers.into_iter().zip(scores).map(|(offers, scores)| offers.into_keys().zip(scores).collect()).collect())
}

/// The set with the best score; in a tie, the smaller. A fold that cannot be scored abstains.
fn best_set(mut sets: Vec<(Set, f64)>, measure: Measure) -> Option<Set> {
    sets.retain(|(_, score)| !score.is_nan());
    sets.sort_by_key(|(set, _)| set.len());
    let best = first_lowest(sets.iter().map(|&(_, score)| measure.as_loss(score)));
    sets.into_iter().nth(best).map(|(set, _)| set)
}

/// By group, its share of the ballots and the interval around that.
type Shares = BTreeMap<usize, (f64, Option<(f64, f64)>)>;

fn count(ballots: &[Option<Set>], repeats: usize) -> Shares {
    let rounds: Vec<Vec<&Set>> = ballots
        .chunks(ballots.len() / repeats)
        .map(|round| round.iter().flatten().collect())
        .filter(|round: &Vec<_>| !round.is_empty())
        .collect();
    let reach = student(rounds.len()).map(|student| student.inverse_cdf(0.975) / (rounds.len() as f64).sqrt());
    let share_of = |group: usize, sets: &[&Set]| {
        sets.iter().filter(|set| set.binary_search(&group).is_ok()).count() as f64 / sets.len() as f64
    };
    let all = rounds.concat();
    let mut shares = Shares::new();
    for &group in all.iter().copied().flatten() {
        shares.entry(group).or_insert_with(|| {
            let share = share_of(group, &all);
            let sd = mean_and_sd(&rounds.iter().map(|round| share_of(group, round)).collect::<Vec<_>>()).1;
            (share, reach.map(|reach| ((share - reach * sd).max(0.0), (share + reach * sd).min(1.0))))
        });
    }
    shares
}

/// A vote alone finds predictors in pure noise, so the penalised curve must first beat the null model.
fn null_is_as_good(cv_problem: &CvProblem, fold_paths: &[FoldPath], curve: &Curve) -> bool {
    let null =
        mean_and_variance(fold_paths.iter().map(|fold_path| fold_path.null_validation).zip(cv_problem.held_weights()))
            .0;
    let best = curve.step(Rule::Min);
    cv_problem.measure.as_loss(null) <= cv_problem.measure.as_loss(curve.mean[best]) + curve.se[best]
}
