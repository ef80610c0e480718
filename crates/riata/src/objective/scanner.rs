//! The gradient in every column, for many members in one pass: over the sketch if that will do, or else over X.

use super::evaluation::Fitted;
use super::quantized::{COARSE_SAVING, Lane, Sketch};
use super::reader::{Reader, chunk_length, column_chunks, cut};
use super::{Scan, Sieve, narrow};
use crate::Result;
use crate::linalg::{total, vectorized};
use crate::runtime::Reservation;
use crate::runtime::Workers;

/// Making the sketch costs about this many scans for one member.
const SKETCH_COST: usize = 5;

/// A coarse sketch's margin is not added to scores, so it may be this many times the slack.
const COARSE_SLACK: f64 = 2.5;

/// The passes over X that a coarse sketch's doubts may waste before a fine one replaces it.
const MOST_WASTE: f64 = 1.0;

#[derive(Default)]
pub(super) struct Scanner {
    sketch: Option<(Sketch, Reservation)>,
    /// Scans that the sketch could have served, each counted once for each member: folds go on to ask for many.
    rough_scans: usize,
    /// In passes over X. Columns with a few large values are rounded badly, and always in doubt.
    waste: f64,
}

impl Scanner {
    /// As `Sums::scan`.
    pub fn scan(&mut self, reader: &Reader, fitted: &[Fitted], scans: &mut [Scan], workers: Workers) -> Result<()> {
        let (problem, width, mut lanes, mut outs) =
            (reader.problem, reader.problem.layout.width(), Vec::new(), Vec::new());
        for &mut Scan { member, slack, sieve, scale, ref mut out } in scans {
            for (output, slope) in fitted[member].slope.chunks(problem.height()).enumerate() {
                let sieve = sieve.map(|sieve| Sieve { reach: &sieve.reach[output * width..], ..sieve });
                lanes.push(Lane { member, scaling: &reader.scalings[member], scale, slack, slope, sieve });
            }
            outs.extend(out.chunks_mut(width));
        }
        let Some(sketch) = self.sketch_for(reader, &lanes, workers)? else {
            return scan_exactly(reader, &lanes, &mut outs, workers);
        };
        let doubts = sketch.scan(&lanes, &mut outs, workers)?;
        if sketch.is_coarse {
            let passes = doubts.iter().map(Vec::len).sum::<usize>() as f64 / width as f64;
            self.waste = (self.waste + passes - COARSE_SAVING).max(0.0);
        }
        let doubting = lanes.iter().zip(outs).zip(doubts).filter(|(_, places)| !places.is_empty());
        let settle = |((lane, out), places): ((&Lane, &mut [f32]), Vec<usize>)| {
            let gradient = reader.products(lane.member, &places, lane.slope);
            places.into_iter().zip(gradient).for_each(|(place, value)| out[place] = (value * lane.scale) as f32);
            Ok(())
        };
        workers.map(doubting, settle).map(drop)
    }

    /// A sketch that is precise enough for these lanes, once one has been paid for.
    fn sketch_for(&mut self, reader: &Reader, lanes: &[Lane], workers: Workers) -> Result<Option<&Sketch>> {
        let suits_fine = |lane: &Lane| Sketch::typical_error(lane.slope, false) < lane.slack;
        if reader.problem.is_sparse() || reader.problem.design.has_packed() || !lanes.iter().all(suits_fine) {
            return Ok(None);
        }
        let suits_coarse =
            |lane: &Lane| lane.sieve.is_some() && Sketch::typical_error(lane.slope, true) < COARSE_SLACK * lane.slack;
        let is_coarse = self.waste <= MOST_WASTE && Sketch::may_be_coarse(reader) && lanes.iter().all(suits_coarse);
        self.sketch.take_if(|(sketch, _)| sketch.is_coarse && !is_coarse);
        self.rough_scans += lanes.len();
        let bytes = if is_coarse { 1 } else { 2 } * reader.problem.height() * reader.problem.layout.width();
        if self.sketch.is_none()
            && self.rough_scans > SKETCH_COST
            && let Some(reservation) = reader.problem.memory.reserve_if_spare(bytes)
        {
            self.sketch = Some((Sketch::new(reader, is_coarse, workers)?, reservation));
        }
        Ok(self.sketch.as_ref().map(|(sketch, _)| sketch))
    }
}

fn scan_exactly(reader: &Reader, lanes: &[Lane], outs: &mut [&mut [f32]], workers: Workers) -> Result<()> {
    let slopes = Vec::from_iter(lanes.iter().map(|lane| lane.slope));
    let totals = Vec::from_iter(slopes.iter().map(|slope| total(slope)));
    let scan_chunk = |(places, outs): (Vec<usize>, Vec<&mut [f32]>)| {
        let products = reader.raw_products(&places, &slopes);
        for (((out, raw), lane), &total) in outs.into_iter().zip(products.chunks(places.len())).zip(lanes).zip(&totals)
        {
            let gradient = lane.scaling.products_from(places[0], raw, total);
            vectorized(
                #[inline(always)]
                || narrow(gradient, lane.scale, out),
            );
        }
        Ok(())
    };
    let length = chunk_length(reader.problem, lanes.len());
    workers.map(column_chunks(reader.problem, length).zip(cut(outs, length)), scan_chunk).map(drop)
}
