//! The gradient in every column, for many members in one pass: over the sketch if that will do, or else over X.

use super::evaluation::Fitted;
use super::reader::{Reader, chunk_length, column_chunks, cut};
use super::sketch::{Lane, Sketch};
use super::{Scan, Sieve, narrow};
use crate::Result;
use crate::kernels::{total, vectorized};
use crate::workers::Workers;

/// Making the sketch costs about this many scans for one member.
const SKETCH_COST: usize = 5;

/// With a sieve, a coarse sketch's error admits nothing, and may be this many times the slack.
const SIEVED_SLACK: f64 = 2.5;

#[derive(Default)]
pub(super) struct Scanner {
    sketch: Option<Sketch>,
    /// Scans that the sketch could have served, each counted once for each member: folds go on to ask for many.
    rough_scans: usize,
}

impl Scanner {
    /// As `Sums::scan`.
    pub fn scan(&mut self, reader: &Reader, fitted: &[Fitted], scans: &mut [Scan], workers: Workers) -> Result<()> {
        let (problem, mut lanes, mut outs) = (reader.problem, Vec::new(), Vec::new());
        let (width, mut rough) = (problem.layout.width(), !problem.is_sparse() && !problem.design.has_packed());
        let is_coarse = scans.iter().all(|scan| scan.sieve.is_some()) && Sketch::may_be_coarse(reader);
        for &mut Scan { member, slack, sieve, scale, ref mut out } in scans {
            let (slack, sieve) = if is_coarse { (SIEVED_SLACK * slack, sieve) } else { (slack, None) };
            for (output, slope) in fitted[member].slope.chunks(problem.height()).enumerate() {
                rough = rough && Sketch::typical_error(slope, is_coarse) < slack;
                let sieve = sieve.map(|sieve| Sieve { reach: &sieve.reach[output * width..], ..sieve });
                lanes.push(Lane { member, scale, slope, sieve });
            }
            outs.extend(out.chunks_mut(width));
        }
        self.rough_scans += if rough { lanes.len() } else { 0 };
        if self.sketch.is_none() && self.rough_scans > SKETCH_COST {
            self.sketch = Some(Sketch::new(reader, is_coarse, workers)?);
        }
        let Some(sketch) = self.sketch.as_ref().filter(|_| rough) else {
            return scan_exactly(reader, &lanes, &mut outs, workers);
        };
        let doubts = sketch.scan(&lanes, &mut outs, workers)?;
        let doubting = lanes.iter().zip(outs).zip(doubts).filter(|(_, places)| !places.is_empty());
        let settle = |((lane, out), places): ((&Lane, &mut [f32]), Vec<usize>)| {
            let gradient = reader.products(lane.member, &places, lane.slope);
            places.into_iter().zip(gradient).for_each(|(place, value)| out[place] = (value * lane.scale) as f32);
            Ok(())
        };
        workers.map(doubting, settle).map(drop)
    }
}

fn scan_exactly(reader: &Reader, lanes: &[Lane], outs: &mut [&mut [f32]], workers: Workers) -> Result<()> {
    let slopes = Vec::from_iter(lanes.iter().map(|lane| lane.slope));
    let totals = Vec::from_iter(slopes.iter().map(|slope| total(slope)));
    let scan_chunk = |(places, outs): (Vec<usize>, Vec<&mut [f32]>)| {
        let products = reader.raw_products(&places, &slopes);
        for (((out, raw), lane), &total) in outs.into_iter().zip(products.chunks(places.len())).zip(lanes).zip(&totals)
        {
            let gradient = reader.scalings[lane.member].products_from(places[0], raw, total);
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
