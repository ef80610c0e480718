//! A fit to blocks of rows against the same fit in memory, and packed genotypes against their numbers.

use std::sync::Arc;

use proptest::prelude::*;
use rand::RngExt;
use rand::seq::SliceRandom;
use riata::streaming::{Answer, BlockRequest, Blocks, Outline, TargetCounts};
use riata::{Calls, Data, Design, Family, Options, Result, UNWATCHED};

use crate::optimality::{config, draw_any};
use crate::oracle::Oracle;
use crate::table::{Table, assert_close, fit, random};

/// Each piece is two blocks.
struct Cut(Vec<Oracle>);

impl Cut {
    fn new(oracle: &Oracle, edges: &[usize]) -> Self {
        let block = |edges: &[usize]| {
            let rows = edges[0]..edges[1];
            let outputs = oracle.outputs();
            Oracle {
                table: oracle.table.take_rows(&Vec::from_iter(rows.clone())),
                more_targets: oracle.more_targets.iter().map(|target| target[rows.clone()].to_vec()).collect(),
                weights: oracle.weights[rows.clone()].to_vec(),
                offset: oracle.offset[rows.start * outputs..rows.end * outputs].to_vec(),
                ..oracle.clone()
            }
        };
        Self(edges.windows(2).map(block).collect())
    }
}

impl Blocks for Cut {
    fn ask(&self, block_request: &BlockRequest) -> Result<Answer> {
        let mut answer = Answer::default();
        for (piece, blocks) in self.0.chunks(2).enumerate() {
            let mut accumulator = block_request.accumulator(piece);
            for (storage, block) in (piece as u64..).zip(blocks) {
                block.with_data(storage, |data| accumulator.add(&data, None))?;
                if block_request.is_for_one_block() && accumulator.answer.rows() > 0 {
                    return Ok(accumulator.answer);
                }
            }
            answer.merge(accumulator.answer);
        }
        Ok(answer)
    }
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn blocks_of_any_size_give_the_model_of_the_whole(seed: u64, first in 1..30_usize, second in 31..80_usize) {
        let mut oracle = draw_any(&[(90, 7), (400, 3)], seed);
        prop_assume!(oracle.family != Family::Cox);
        // With one minimum, the two fits must agree.
        oracle.l1_ratio = oracle.l1_ratio.min(0.9);
        oracle.penalty = riata::Penalty::Lasso;
        let options = oracle.options().folds(4).lambda_count(6).lambda_end(0.02).tol(1e-10);
        let cut = Cut::new(&oracle, &[0, first, first + 1, second, oracle.table.rows()]);
        let expected = oracle.with_data(0, |data| fit(&data, &options));
        let mut target_counts = TargetCounts::default();
        for (index, block) in cut.0.iter().enumerate() {
            target_counts.merge(block.with_data(0, |data| TargetCounts::of(&data, index / 2)).unwrap());
        }
        let outline = Outline { names: expected.feature_names.clone(), encodings: Vec::new(), left_out: Vec::new(), source: expected.source.clone(), has_fold_by: false };
        let model = riata::streaming::fit(&cut, &target_counts, outline, &options, UNWATCHED).unwrap();
        assert_close(&model.cv.as_ref().unwrap().curve().mean, &expected.cv.as_ref().unwrap().curve().mean, 1e-6);
        prop_assert_eq!((model.rows, model.positives, &model.classes), (expected.rows, expected.positives, &expected.classes));
        oracle.assert_optimal(&model.path);
    }
}

#[test]
fn packed_genotypes_are_their_counts_with_gaps_at_the_mean() {
    let samples = 203;
    let variants = 700;
    let random = &mut random(1);
    let mut bytes = vec![0x6c, 0x1b, 1];
    bytes.resize(3 + variants * 51, 0);
    let mut counts = vec![None; samples * variants];
    for (cell, count) in counts.iter_mut().enumerate() {
        let bits = if random.random_bool(0.03) { 1 } else { [0, 2, 3, 3][random.random_range(0..4)] };
        bytes[3 + cell / samples * 51 + cell % samples / 4] |= bits << (2 * (cell % samples % 4));
        *count = [Some(2.0), None, Some(1.0), Some(0.0)][usize::from(bits)];
    }
    let calls = Calls::new(Arc::new(bytes), samples, variants).unwrap();
    let mut shuffled = Vec::from_iter(0..samples);
    shuffled.shuffle(random);
    for rows in [Vec::from_iter(0..samples), shuffled[..150].to_vec()] {
        let column = |counts: &[Option<f64>]| {
            let known = rows.iter().filter_map(|&row| counts[row]);
            let mean = known.clone().sum::<f64>() / known.count() as f64;
            rows.iter().map(|&row| counts[row].unwrap_or(mean)).collect::<Vec<_>>()
        };
        let x: Vec<f64> = counts.chunks(samples).flat_map(column).collect();
        let y = (0..rows.len()).map(|row| x[row] - x[row + 600 * rows.len()] + random.random::<f64>()).collect();
        let table = Table { x, y };
        let options = Options::new().folds(13).lambda_count(15).lambda_end(0.1);
        let design = Design::from_genotypes(
            calls.clone(),
            (0..variants).collect(),
            rows.clone(),
            &Vec::from_iter(0..rows.len()),
        );
        let packed = fit(&Data::new(design.unwrap(), table.y.clone()), &options);
        let plain = fit(&table.data(), &options);
        Oracle::of(&table).assert_optimal(&packed.path);
        assert_close(&packed.cv.unwrap().curve().mean, &plain.cv.unwrap().curve().mean, 1e-6);
    }
}
