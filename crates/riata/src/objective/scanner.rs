//! The KKT scan: the gradient in every column, for many folds in one pass over the quantised copy or over X.

use super::evaluation::Fitted;
use super::quantized::{COARSE_SAVING, Lane, QuantizedCopy};
use super::reader::{Reader, chunk_length, column_chunks, cut};
use super::{Scan, Sieve, narrow};
use crate::Result;
use crate::linalg::{total, vectorized};
use crate::runtime::Reservation;
use crate::runtime::Workers;

/// Making the quantised copy costs about this many scans for one fold.
const QUANTIZED_COST: usize = 5;

/// A coarse quantised copy's margin is not added to scores, so it may be this many times the slack.
const COARSE_SLACK: f64 = 2.5;

/// The passes over X that a coarse quantised copy's doubts may waste before a fine one replaces it.
const MOST_WASTE: f64 = 1.0;

#[derive(Default)]
pub(super) struct Scanner {
    quantized: Option<(QuantizedCopy, Reservation)>,
    /// Scans that the quantised copy could have served, each counted once for each fold: folds go on to ask for many.
    rough_scans: usize,
    /// In passes over X. Columns with a few large values are rounded badly, and always in doubt.
    waste: f64,
}

impl Scanner {
    /// As `Objective::scan`.
    pub fn scan(&mut self, reader: &Reader, fitted: &[Fitted], scans: &mut [Scan], workers: Workers) -> Result<()> {
        let problem = reader.problem;
        let width = reader.problem.layout.width();
        let mut lanes = Vec::new();
        let mut outs = Vec::new();
        for &mut Scan { fold, slack, sieve, scale, ref mut out } in scans {
            for (output, slope) in fitted[fold].slope.chunks(problem.height()).enumerate() {
                let sieve = sieve.map(|sieve| Sieve { reach: &sieve.reach[output * width..], ..sieve });
                lanes.push(Lane { fold, scaling: &reader.scalings[fold], scale, slack, slope, sieve });
            }
            outs.extend(out.chunks_mut(width));
        }
        let Some(quantized) = self.quantized_for(reader, &lanes, workers)? else {
            return scan_exactly(reader, &lanes, &mut outs, workers);
        };
        let doubts = quantized.scan(&lanes, &mut outs, workers)?;
        if quantized.is_coarse {
            let passes = doubts.iter().map(Vec::len).sum::<usize>() as f64 / width as f64;
            self.waste = (self.waste + passes - COARSE_SAVING).max(0.0);
        }
        let doubting = lanes.iter().zip(outs).zip(doubts).filter(|(_, places)| !places.is_empty());
        let settle = |((lane, out), places): ((&Lane, &mut [f32]), Vec<usize>)| {
            // The lane's slopes stand in for those of the first output, whose slots are the places.
            let gradient = reader.products(lane.fold, &places, lane.slope);
            places.into_iter().zip(gradient).for_each(|(place, value)| out[place] = (value * lane.scale) as f32);
            Ok(())
        };
        workers.map(doubting, settle).map(drop)
    }

    /// A quantised copy that is precise enough for these lanes, once one has been paid for.
    fn quantized_for(&mut self, reader: &Reader, lanes: &[Lane], workers: Workers) -> Result<Option<&QuantizedCopy>> {
        let suits_fine = |lane: &Lane| QuantizedCopy::typical_error(lane.slope, false) < lane.slack;
        if reader.problem.is_sparse() || reader.problem.design.has_packed() || !lanes.iter().all(suits_fine) {
            return Ok(None);
        }
        let suits_coarse = |lane: &Lane| {
            lane.sieve.is_some() && QuantizedCopy::typical_error(lane.slope, true) < COARSE_SLACK * lane.slack
        };
        let is_coarse =
            self.waste <= MOST_WASTE && QuantizedCopy::may_be_coarse(reader) && lanes.iter().all(suits_coarse);
        self.quantized.take_if(|(quantized, _)| quantized.is_coarse && !is_coarse);
        self.rough_scans += lanes.len();
        let bytes = if is_coarse { 1 } else { 2 } * reader.problem.height() * reader.problem.layout.width();
        if self.quantized.is_none()
            && self.rough_scans > QUANTIZED_COST
            && let Some(reservation) = reader.problem.memory.reserve_if_spare(bytes)
        {
            self.quantized = Some((QuantizedCopy::new(reader, is_coarse, workers)?, reservation));
        }
        Ok(self.quantized.as_ref().map(|(quantized, _)| quantized))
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
