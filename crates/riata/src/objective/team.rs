//! Folds that read the same columns together, with their coefficients laid out as one matrix.

use super::Query;
use super::reader::Reader;
use super::scaling::Standard;
use crate::Result;
use crate::linalg::empty_sums;
use crate::linalg::line::LANES;
use crate::objective::Problem;
use crate::runtime::Workers;

/// One output of one fold.
pub(super) struct Lane {
    pub fold: usize,
    pub output: usize,
}

/// A coefficient's output, where its column is among the team's, and how that is standardised.
#[derive(Clone, Copy)]
pub(super) struct Seat {
    pub output: u32,
    pub position: u32,
    pub standard: Standard,
}

pub(super) struct Team {
    pub lanes: Vec<Lane>,
    /// The first `moving` have a coefficient in some lane.
    pub places: Vec<usize>,
    pub moving: usize,
    /// Each lane's coefficients on the moving shifted columns, and its constant.
    pub factors: Vec<f64>,
    pub constants: Vec<f64>,
    /// By fold and coefficient.
    pub seats: Vec<Vec<Seat>>,
}

impl Team {
    fn new(reader: &Reader, queries: &[Query]) -> Self {
        let problem = reader.problem;
        let outputs = problem.outputs();
        let lanes = queries.iter().flat_map(|query| (0..outputs).map(|output| Lane { fold: query.fold, output }));
        let lanes = Vec::from_iter(lanes);
        let (places, moving, positions) = match lanes.len() {
            1 => (queries[0].slots.to_vec(), queries[0].slots.len(), Vec::new()),
            _ => unite(problem, queries),
        };
        let mut factors = empty_sums(lanes.len() * moving + 1);
        let mut constants = vec![0.0; lanes.len()];
        let mut seats = Vec::with_capacity(queries.len());
        for (first_lane, query) in (0..).step_by(outputs).zip(queries) {
            let scaling = &reader.scalings[query.fold];
            let seat = |(index, &slot): (usize, &usize)| {
                let (output, place) = problem.locate(slot);
                let position = positions.get(place).map_or(index as u32, |&position| position - 1);
                Seat { output: output as u32, position, standard: scaling.at(place) }
            };
            let own = Vec::from_iter(query.slots.iter().enumerate().map(seat));
            for (&Seat { output, position, standard }, value) in own.iter().zip(&query.iterate.coefficients) {
                let lane = first_lane + output as usize;
                // A column that is not moving adds its zero one place past the lane's end.
                factors[lane * moving + moving.min(position as usize)] += value * standard.inverse;
                constants[lane] -= value * standard.inverse * standard.centre;
            }
            seats.push(own);
        }
        factors.pop();
        Self { lanes, places, moving, factors, constants, seats }
    }
}

/// All the queries' places, how many at their head have a coefficient, and by place one more than its position.
fn unite(problem: &Problem, queries: &[Query]) -> (Vec<usize>, usize, Vec<u32>) {
    let width = problem.layout.width();
    let mut positions = vec![0; width];
    let mut places = vec![0; queries.iter().map(|query| query.slots.len()).sum::<usize>().min(width) + 1];
    let mut count = 0;
    let mut moving = 0;
    for wanted in [true, false] {
        moving = count;
        for query in queries {
            // Without branches, as which coefficients are zero is unpredictable.
            for (&slot, &value) in query.slots.iter().zip(&query.iterate.coefficients) {
                let place = problem.locate(slot).1;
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

/// Whether the folds' columns mostly coincide. A product with several vectors does about four times the arithmetic in
/// the same time.
fn share_columns(problem: &Problem, queries: &[Query]) -> bool {
    let mut seen = vec![false; problem.layout.width()];
    let separately: usize = queries.iter().map(|query| query.slots.len()).sum();
    let mut distinct = 0;
    for &slot in queries.iter().flat_map(|query| query.slots) {
        distinct += usize::from(!std::mem::replace(&mut seen[problem.locate(slot).1], true));
    }
    distinct * queries.len() <= 4 * separately
}

/// Cuts the queries, in their order, into teams.
pub(super) fn form_teams(reader: &Reader, queries: &[Query], workers: Workers) -> Result<Vec<Team>> {
    let problem = reader.problem;
    let folds = match problem.is_sparse() {
        // A line of lanes costs a sparse column little more than one lane does.
        true => queries.len().div_ceil((queries.len() * problem.outputs()).div_ceil(LANES)),
        // With this many outputs, a fold has vectors enough by itself.
        false if problem.outputs() < 4 && share_columns(problem, queries) => queries.len(),
        false => 1,
    };
    workers.map(queries.chunks(folds), |queries| Ok(Team::new(reader, queries)))
}
