//! The loss and gradient of many folds, in one pass over the rows where the family allows.

use std::borrow::Cow;
use std::ops::Range;

use super::Query;
use super::reader::Reader;
use super::scaling::Standard;
use crate::Result;
use crate::family::{Rows, Totals};
use crate::linalg::line::{Aligned, LANES};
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

/// One output of one fold.
struct Lane<'a> {
    fold: usize,
    output: usize,
    places: Cow<'a, [usize]>,
    coefficients: Cow<'a, [f64]>,
}

fn lanes<'a>(reader: &Reader, queries: &'a [Query]) -> Vec<Lane<'a>> {
    let problem = reader.problem;
    let mut lanes = Vec::with_capacity(queries.len());
    for &Query { fold, slots, ref iterate } in queries {
        if problem.outputs() == 1 {
            lanes.push(Lane { fold, output: 0, places: slots.into(), coefficients: iterate.coefficients[..].into() });
            continue;
        }
        for (output, (indices, places)) in problem.by_output(slots).into_iter().enumerate() {
            let coefficients = indices.iter().map(|&index| iterate.coefficients[index]).collect();
            lanes.push(Lane { fold, output, places: places.into(), coefficients });
        }
    }
    lanes
}

#[derive(Clone, Copy)]
struct Seat {
    position: usize,
    standard: Standard,
}

/// Lanes that read the same columns together.
struct Team {
    lanes: Range<usize>,
    /// The first `moving` have a coefficient in some lane.
    places: Vec<usize>,
    moving: usize,
    /// Each lane's coefficients on the moving shifted columns, and its constant.
    factors: Vec<f64>,
    constants: Vec<f64>,
    /// For each lane's columns: where they are in `places`, and how they are standardised.
    seats: Vec<Vec<Seat>>,
}

impl Team {
    fn new(reader: &Reader, lanes: &[Lane], range: Range<usize>) -> Self {
        let folds = &lanes[range.clone()];
        let (places, moving, positions) = match folds {
            [lane] => (lane.places.to_vec(), lane.places.len(), Vec::new()),
            _ => unite(folds, reader.problem.layout.width()),
        };
        let mut factors = empty_sums(folds.len() * moving + 1);
        let mut constants = Vec::with_capacity(folds.len());
        let mut seats = Vec::with_capacity(folds.len());
        for (number, lane) in folds.iter().enumerate() {
            let scaling = &reader.scalings[lane.fold];
            let seat = |(index, &place): (usize, &usize)| Seat {
                position: positions.get(place).map_or(index, |&position| position as usize - 1),
                standard: scaling.at(place),
            };
            let own = Vec::from_iter(lane.places.iter().enumerate().map(seat));
            let mut constant = 0.0;
            for (&Seat { position, standard }, value) in own.iter().zip(&*lane.coefficients) {
                // A column that is not moving adds its zero one place past the lane's end.
                factors[number * moving + position.min(moving)] += value * standard.inverse;
                constant -= value * standard.inverse * standard.centre;
            }
            constants.push(constant);
            seats.push(own);
        }
        factors.pop();
        Self { lanes: range, places, moving, factors, constants, seats }
    }
}

/// All the lanes' places, how many at their head have a coefficient, and by place one more than its position.
fn unite(lanes: &[Lane], width: usize) -> (Vec<usize>, usize, Vec<u32>) {
    let mut positions = vec![0; width];
    let mut places = vec![0; lanes.iter().map(|lane| lane.places.len()).sum::<usize>().min(width) + 1];
    let mut count = 0;
    let mut moving = 0;
    for wanted in [true, false] {
        moving = count;
        for lane in lanes {
            // Without branches, as which coefficients are zero is unpredictable.
            for (&place, &value) in lane.places.iter().zip(&*lane.coefficients) {
                let joins = ((value != 0.0) == wanted) & (positions[place] == 0);
                places[count] = place;
                count += usize::from(joins);
                positions[place] += u32::from(joins) * count as u32;
            }
        }
    }
    places.truncate(count);
    (places, moving, positions)
}

/// One team when the lanes' columns mostly coincide, as a product with several vectors does about
/// four times the arithmetic in the same time. Otherwise each fold is a team.
fn form_teams(reader: &Reader, lanes: &[Lane], workers: Workers) -> Result<Vec<Team>> {
    let mut seen = vec![false; reader.problem.layout.width()];
    let separately: usize = lanes.iter().map(|lane| lane.places.len()).sum();
    let mut distinct = 0;
    for &place in lanes.iter().flat_map(|lane| &*lane.places) {
        distinct += usize::from(!std::mem::replace(&mut seen[place], true));
    }
    let problem = reader.problem;
    let count = lanes.len() / reader.problem.outputs();
    let folds = match problem.is_sparse() {
        // A line of lanes costs a sparse column little more than one lane does.
        true => count.div_ceil(lanes.len().div_ceil(LANES)),
        false if distinct * lanes.len() <= 4 * separately => count,
        _ => 1,
    };
    let size = folds * problem.outputs();
    workers
        .map((0..lanes.len()).step_by(size), |first| Ok(Team::new(reader, lanes, first..lanes.len().min(first + size))))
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
    lanes: &'a [Lane<'a>],
    spans: &'a [Range<usize>],
    predictors: Vec<&'a mut [f64]>,
    slopes: Vec<&'a mut [f64]>,
}

impl Stripe<'_> {
    /// The raw gradient of each lane, then for each its loss, Pearson sum and sum of slopes.
    fn run(mut self, pass: Pass, reader: &Reader, workers: Workers) -> Result<Vec<f64>> {
        let team = self.team;
        let problem = reader.problem;
        let count = self.lanes.len();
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
                for ((predictor, &constant), lane) in predictors.iter_mut().zip(&team.constants).zip(self.lanes) {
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
                    reader.write_weights(self.lanes[index].fold, span.clone(), &mut weights);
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
    (teams, lanes): (&[Team], &[Lane]),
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
        let lanes = &lanes[team.lanes.clone()];
        let blank = |spans| Stripe {
            team,
            lanes,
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
    let lanes = lanes(reader, queries);
    let teams = form_teams(reader, &lanes, workers)?;
    teams.iter().for_each(|team| reader.store.keep(&team.places));
    let (reader, problem) = (&*reader, reader.problem);
    let is_asked = |fold: &usize| queries.binary_search_by_key(fold, |query| query.fold).is_ok();
    let mut fitted: Vec<&mut Fitted> =
        (0..).zip(fitted).filter(|(fold, _)| is_asked(fold)).map(|(_, fitted)| fitted).collect();
    let mut pass = Pass::Whole;
    let mut joint = Vec::new();
    if !problem.encoded_target.is_simple() {
        run(Pass::Predictors, reader, (&teams, &lanes), &mut fitted, workers)?;
        joint = workers.map(fitted.iter_mut().zip(&*queries), |(Fitted { predictor, slope, .. }, query)| {
            Ok(problem.loss().evaluate(problem.encoded_target.with(&reader.weights(query.fold)), predictor, slope))
        })?;
        pass = Pass::Gradients;
    }
    let sums = run(pass, reader, (&teams, &lanes), &mut fitted, workers)?;
    drop(lanes);
    // For each lane: its raw gradient, where its columns are in that, and its three sums.
    let mut results = teams.iter().zip(&sums).flat_map(|(team, sums)| {
        let (gradients, totals) = sums.split_at(team.lanes.len() * team.places.len());
        gradients.chunks(team.places.len()).zip(&team.seats).zip(totals.chunks(3))
    });
    let mut own = Vec::new();
    for (index, Query { slots, iterate, .. }) in queries.iter_mut().enumerate() {
        own.clear();
        own.extend(results.by_ref().take(problem.outputs()));
        let totals = joint.get(index).copied().unwrap_or(Totals { loss: own[0].1[0], pearson: own[0].1[1] });
        (iterate.loss, iterate.pearson, fitted[index].loss) = (totals.loss, totals.pearson, totals.loss);
        let mut gradients = own.iter().map(|&((raw, seats), totals): &((&[f64], &Vec<Seat>), &[f64])| {
            let sum = totals[2];
            seats.iter().map(move |seat| seat.standard.product(raw[seat.position], sum))
        });
        iterate.gradient.clear();
        if problem.outputs() == 1 {
            iterate.gradient.extend(gradients.next().expect("there is an output"));
        } else {
            let mut gradients = Vec::from_iter(gradients);
            iterate.gradient.extend(slots.iter().filter_map(|&slot| gradients[problem.locate(slot).0].next()));
        }
    }
    Ok(())
}
