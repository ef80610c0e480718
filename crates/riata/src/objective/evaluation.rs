//! The loss and gradient of many folds, in one pass over the rows where the family allows.

use std::ops::Range;

use super::Query;
use super::reader::Reader;
use super::team::{Seat, Team, form_teams};
use crate::Result;
use crate::family::{Rows, Totals};
use crate::linalg::line::Aligned;
use crate::linalg::{add_scaled, empty_sums, total};
use crate::runtime::Workers;

/// The most pieces that one team's rows are cut into, for threads.
const STRIPES: usize = 16;

/// One fold's last evaluation, row by row and output after output.
pub(super) struct Fitted {
    /// For held-out rows too.
    pub predictor: Aligned,
    /// The weighted derivative of the loss, which is zero on rows that don't train.
    pub slope: Aligned,
    pub loss: f64,
}

/// What a pass does. A loss that couples rows or outputs is worked out between two of them.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Whole,
    Predictors,
    Gradients,
}

/// A team's work on consecutive tiles.
struct Stripe<'a> {
    team: &'a Team,
    spans: &'a [Range<usize>],
    predictors: Vec<&'a mut [f64]>,
    slopes: Vec<&'a mut [f64]>,
}

impl Stripe<'_> {
    /// The raw gradient of each lane, then for each its loss, Pearson sum and sum of slopes.
    fn run(mut self, pass: Pass, reader: &Reader, workers: Workers) -> Result<Vec<f64>> {
        let team = self.team;
        let problem = reader.problem;
        let count = team.lanes.len();
        let mut sums = empty_sums(count * (team.places.len() + 3));
        let (gradients, totals) = sums.split_at_mut(count * team.places.len());
        let mut scratch = Vec::new();
        let mut weights = Vec::new();
        let top = self.spans[0].start;
        let places = &team.places[..if pass == Pass::Predictors { team.moving } else { team.places.len() }];
        for span in self.spans {
            workers.check()?;
            let within = span.start - top..span.end - top;
            let tile = reader.store.tile(places, span.clone(), &mut scratch);
            let mut predictors: Vec<&mut [f64]> =
                self.predictors.iter_mut().map(|rows| &mut rows[within.clone()]).collect();
            if pass != Pass::Gradients {
                for ((predictor, &constant), lane) in predictors.iter_mut().zip(&team.constants).zip(&team.lanes) {
                    predictor.fill(constant);
                    if let Some(offset) = &problem.offset {
                        add_scaled(predictor, 1.0, &offset[lane.output * problem.height()..][span.clone()]);
                    }
                }
                tile.combine(team.moving, &team.factors, &mut predictors);
            }
            if pass == Pass::Predictors {
                continue;
            }
            weights.resize(span.len(), 0.0);
            for (index, totals) in totals.chunks_mut(3).enumerate() {
                let slope = &mut self.slopes[index][within.clone()];
                if pass == Pass::Whole {
                    reader.write_weights(team.lanes[index].fold, span.clone(), &mut weights);
                    let rows = Rows {
                        target: &problem.encoded_target.values[span.clone()],
                        weights: &weights,
                        risk_sets: None,
                    };
                    let Totals { loss, pearson } = problem.loss().evaluate(rows, predictors[index], slope);
                    (totals[0], totals[1]) = (totals[0] + loss, totals[1] + pearson);
                }
                totals[2] += total(slope);
            }
            let slopes: Vec<&[f64]> = self.slopes.iter().map(|rows| &rows[within.clone()]).collect();
            tile.dots(team.places.len(), &slopes, gradients);
        }
        Ok(sums)
    }
}

/// Each team's sums, as `Stripe::run` gives them. `fitted` has the folds that the lanes belong to.
fn run(
    pass: Pass,
    reader: &Reader,
    teams: &[Team],
    fitted: &mut [&mut Fitted],
    workers: Workers,
) -> Result<Vec<Vec<f64>>> {
    let (spans, height): (Vec<Range<usize>>, _) =
        (reader.store.spans(teams[0].lanes.len()).collect(), reader.problem.height());
    let tiles_each = spans.len().div_ceil(STRIPES.div_ceil(teams.len()));
    let mut vectors =
        fitted.iter_mut().flat_map(|fitted| fitted.predictor.chunks_mut(height).zip(fitted.slope.chunks_mut(height)));
    let mut stripes = Vec::new();
    for team in teams {
        let first = stripes.len();
        let lanes = &team.lanes;
        let blank = |spans| Stripe {
            team,
            spans,
            predictors: Vec::with_capacity(lanes.len()),
            slopes: Vec::with_capacity(lanes.len()),
        };
        stripes.extend(spans.chunks(tiles_each).map(blank));
        for (predictor, slope) in vectors.by_ref().take(lanes.len()) {
            let length = tiles_each * spans[0].len();
            for (stripe, (predictor, slope)) in
                stripes[first..].iter_mut().zip(predictor.chunks_mut(length).zip(slope.chunks_mut(length)))
            {
                stripe.predictors.push(predictor);
                stripe.slopes.push(slope);
            }
        }
    }
    let mut parts = workers.map(stripes, |stripe| stripe.run(pass, reader, workers))?;
    let add_up = |parts: &mut [Vec<f64>]| {
        let mut sums = std::mem::take(&mut parts[0]);
        parts[1..].iter().for_each(|part| add_scaled(&mut sums, 1.0, part));
        sums
    };
    Ok(parts.chunks_mut(spans.len().div_ceil(tiles_each)).map(add_up).collect())
}

/// As `Objective::evaluate`. The queries are in the order of their folds.
pub(super) fn evaluate(
    reader: &mut Reader,
    fitted: &mut [Fitted],
    queries: &mut [Query],
    workers: Workers,
) -> Result<()> {
    let teams = form_teams(reader, queries, workers)?;
    teams.iter().for_each(|team| reader.store.keep(&team.places));
    let (reader, problem) = (&*reader, reader.problem);
    let is_asked = |fold: &usize| queries.binary_search_by_key(fold, |query| query.fold).is_ok();
    let mut fitted: Vec<&mut Fitted> =
        (0..).zip(fitted).filter(|(fold, _)| is_asked(fold)).map(|(_, fitted)| fitted).collect();
    let mut pass = Pass::Whole;
    let mut joint = Vec::new();
    if !problem.encoded_target.is_simple() {
        run(Pass::Predictors, reader, &teams, &mut fitted, workers)?;
        joint = workers.map(fitted.iter_mut().zip(&*queries), |(Fitted { predictor, slope, .. }, query)| {
            Ok(problem.loss().evaluate(problem.encoded_target.with(&reader.weights(query.fold)), predictor, slope))
        })?;
        pass = Pass::Gradients;
    }
    let sums = run(pass, reader, &teams, &mut fitted, workers)?;
    let mut queries = queries.iter_mut().zip(fitted);
    let mut joint = joint.into_iter();
    for (team, sums) in teams.iter().zip(&sums) {
        let (gradients, totals) = sums.split_at(team.lanes.len() * team.places.len());
        let by_fold = gradients.chunks(problem.outputs() * team.places.len()).zip(totals.chunks(3 * problem.outputs()));
        for (((raw, totals), seats), (Query { iterate, .. }, fitted)) in by_fold.zip(&team.seats).zip(&mut queries) {
            let Totals { loss, pearson } = joint.next().unwrap_or(Totals { loss: totals[0], pearson: totals[1] });
            (iterate.loss, iterate.pearson, fitted.loss) = (loss, pearson, loss);
            iterate.gradient.clear();
            iterate.gradient.extend(seats.iter().map(|&Seat { output, position, standard }| {
                let output = output as usize;
                standard.product(raw[output * team.places.len() + position as usize], totals[3 * output + 2])
            }));
        }
    }
    Ok(())
}
