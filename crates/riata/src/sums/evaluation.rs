//! The loss and gradient of many members in one pass over the rows.

use std::ops::Range;

use super::Query;
use super::reader::Reader;
use crate::Result;
use crate::family::Terms;
use crate::kernels::{add_scaled, total};
use crate::workers::Workers;

/// The most pieces that one team's rows are cut into, for threads.
const STRIPES: usize = 16;

/// One member's last evaluation, row by row.
pub(super) struct Fitted {
    /// For held-out rows too.
    pub predictor: Vec<f64>,
    /// The weighted derivative of the loss, which is zero on rows that don't train.
    pub slope: Vec<f64>,
}

/// Members that read the same columns together.
struct Team {
    queries: Range<usize>,
    /// The first `moving` have a coefficient in some member.
    places: Vec<usize>,
    moving: usize,
    /// Each member's coefficients on the moving shifted columns, and its constant.
    factors: Vec<f64>,
    constants: Vec<f64>,
    /// For each member, where its columns are in `places`.
    positions: Vec<Vec<usize>>,
}

impl Team {
    fn new(reader: &Reader, queries: &[Query], range: Range<usize>) -> Self {
        let members = &queries[range.clone()];
        // One more than each place's position, or 0.
        let mut slots = vec![0u32; reader.problem.layout.width()];
        let mut places = vec![0; members.iter().map(|query| query.places.len()).sum::<usize>() + 1];
        let (mut count, mut moving) = (0, 0);
        for wanted in [true, false] {
            moving = count;
            for query in members {
                // Without branches, as which coefficients are zero is unpredictable.
                for (&place, &value) in query.places.iter().zip(&query.point.coefficients) {
                    let joins = ((value != 0.0) == wanted) & (slots[place] == 0);
                    places[count] = place;
                    count += usize::from(joins);
                    slots[place] += u32::from(joins) * count as u32;
                }
            }
        }
        places.truncate(count);
        let (mut factors, mut constants, mut positions) = (vec![0.0; members.len() * moving], Vec::new(), Vec::new());
        for (index, query) in members.iter().enumerate() {
            let (own, constant) = reader.scalings[query.member].expand(query.places, &query.point.coefficients);
            let at: Vec<usize> = query.places.iter().map(|&place| slots[place] as usize - 1).collect();
            at.iter()
                .zip(own)
                .filter(|(position, _)| **position < moving)
                .for_each(|(position, factor)| factors[index * moving + position] = factor);
            constants.push(constant);
            positions.push(at);
        }
        Self { queries: range, places, moving, factors, constants, positions }
    }
}

/// One team when the members' columns mostly coincide, as a product with several vectors does about
/// three times the arithmetic in the same time. Otherwise each member is a team.
fn form_teams(reader: &Reader, queries: &[Query], workers: Workers) -> Result<Vec<Team>> {
    let mut seen = vec![false; reader.problem.layout.width()];
    let separately: usize = queries.iter().map(|query| query.places.len()).sum();
    let mut distinct = 0;
    for &place in queries.iter().flat_map(|query| query.places) {
        distinct += usize::from(!std::mem::replace(&mut seen[place], true));
    }
    let together = !reader.problem.is_sparse() && distinct * queries.len() <= 2 * separately;
    let size = if together { queries.len() } else { 1 };
    workers.map((0..queries.len()).step_by(size), |first| Ok(Team::new(reader, queries, first..first + size)))
}

/// A team's work on consecutive tiles.
struct Stripe<'a> {
    team: &'a Team,
    members: Vec<usize>,
    spans: &'a [Range<usize>],
    predictors: Vec<&'a mut [f64]>,
    slopes: Vec<&'a mut [f64]>,
}

impl Stripe<'_> {
    /// The raw gradient of each member, then for each its loss, Pearson sum and sum of slopes.
    fn run(mut self, reader: &Reader, workers: Workers) -> Result<Vec<f64>> {
        let (team, problem, count) = (self.team, reader.problem, self.members.len());
        let mut sums = vec![0.0; count * (team.places.len() + 3)];
        let (gradients, totals) = sums.split_at_mut(count * team.places.len());
        let (mut scratch, mut rows) = (Vec::new(), Vec::new());
        let top = self.spans[0].start;
        for span in self.spans {
            workers.check()?;
            let within = span.start - top..span.end - top;
            let tile = reader.store.tile(&team.places, span.clone(), &mut scratch);
            let mut predictors: Vec<&mut [f64]> =
                self.predictors.iter_mut().map(|rows| &mut rows[within.clone()]).collect();
            for (predictor, &constant) in predictors.iter_mut().zip(&team.constants) {
                predictor.fill(constant);
                if let Some(offset) = problem.offset {
                    add_scaled(predictor, 1.0, &offset[span.clone()]);
                }
            }
            tile.combine(team.moving, &team.factors, &mut predictors);
            rows.resize(3 * span.len(), 0.0);
            let (weights, rest) = rows.split_at_mut(span.len());
            let (loss, pearson) = rest.split_at_mut(span.len());
            for (index, totals) in totals.chunks_mut(3).enumerate() {
                reader.write_weights(self.members[index], span.clone(), weights);
                let slope = &mut self.slopes[index][within.clone()];
                problem.family.loss().terms(
                    &problem.target[span.clone()],
                    predictors[index],
                    weights,
                    Terms { loss, slope, pearson },
                );
                totals.iter_mut().zip([&*loss, pearson, slope]).for_each(|(sum, terms)| *sum += total(terms));
            }
            let slopes: Vec<&[f64]> = self.slopes.iter().map(|rows| &rows[within.clone()]).collect();
            tile.dots(team.places.len(), &slopes, gradients);
        }
        Ok(sums)
    }
}

/// As `Sums::evaluate`. The queries are in the order of their members.
pub(super) fn evaluate(
    reader: &mut Reader,
    fitted: &mut [Fitted],
    queries: &mut [Query],
    workers: Workers,
) -> Result<()> {
    let teams = form_teams(reader, queries, workers)?;
    teams.iter().for_each(|team| reader.store.keep(&team.places));
    let spans: Vec<Range<usize>> = reader.store.spans().collect();
    let tiles_each = spans.len().div_ceil(STRIPES.div_ceil(teams.len()));
    let mut asked = (fitted.iter_mut().enumerate())
        .filter(|(member, _)| queries.binary_search_by_key(member, |query| query.member).is_ok());
    let mut stripes = Vec::new();
    for team in &teams {
        let first = stripes.len();
        let blank = |spans| Stripe { team, members: Vec::new(), spans, predictors: Vec::new(), slopes: Vec::new() };
        stripes.extend(spans.chunks(tiles_each).map(blank));
        for (member, fitted) in asked.by_ref().take(team.queries.len()) {
            let length = tiles_each * spans[0].len();
            let pieces = fitted.predictor.chunks_mut(length).zip(fitted.slope.chunks_mut(length));
            for (stripe, (predictor, slope)) in stripes[first..].iter_mut().zip(pieces) {
                stripe.members.push(member);
                stripe.predictors.push(predictor);
                stripe.slopes.push(slope);
            }
        }
    }
    let mut parts = workers.map(stripes, |stripe| stripe.run(reader, workers))?;
    for (team, parts) in teams.iter().zip(parts.chunks_mut(spans.len().div_ceil(tiles_each))) {
        let (sums, rest) = parts.split_first_mut().expect("a team has a stripe");
        rest.iter().for_each(|part| add_scaled(sums, 1.0, part));
        let (gradients, totals) = sums.split_at(team.queries.len() * team.places.len());
        for (index, query) in queries[team.queries.clone()].iter_mut().enumerate() {
            let (scaling, raw, totals) =
                (&reader.scalings[query.member], &gradients[index * team.places.len()..], &totals[3 * index..]);
            let gradient = query
                .places
                .iter()
                .zip(&team.positions[index])
                .map(|(&place, &position)| scaling.product(place, raw[position], totals[2]));
            query.point.gradient.clear();
            query.point.gradient.extend(gradient);
            (query.point.loss, query.point.pearson) = (totals[0], totals[1]);
        }
    }
    Ok(())
}
