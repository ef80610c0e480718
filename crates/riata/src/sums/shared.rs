//! One Gram matrix for all the folds. A fold's Hessian is that, less the few rows it leaves out.

use std::sync::OnceLock;

use faer::Mat;

use super::reader::Reader;
use super::summary::{cell_grams, write_rows};
use crate::Result;
use crate::kernels::matrix::mirror_upper;
use crate::kernels::{dot, dots};
use crate::split::{Partition, UNUSED};
use crate::workers::Workers;

/// The subtraction may cost a column this factor in precision. Past it, the fold works alone.
const MOST_CANCELLATION: f64 = 1e3;

pub(super) struct Shared {
    /// Each row's weight times its curvature.
    pub curvature: Vec<f64>,
    /// Of the shifted columns, with ones in the intercept's place.
    gram: Mat<f64>,
    /// For each member whose working set is still growing, the rows that it leaves out.
    left_out: Vec<OnceLock<LeftOut>>,
}

struct LeftOut {
    values: Vec<f64>,
    height: usize,
    stride: usize,
}

impl Shared {
    /// Whether the members train on nearly the same rows, and the matrices are not much larger than X.
    pub fn is_possible(reader: &Reader) -> bool {
        let (problem, whole) = (reader.problem, reader.scalings[0].weight);
        let left_out: f64 = reader.scalings.iter().map(|scaling| 1.0 - scaling.weight / whole).sum();
        reader.scalings.len() > 3
            && problem.outcome.is_simple()
            && left_out < 1.5
            && !problem.is_sparse()
            && problem.layout.width() <= 3 * problem.height()
    }

    pub fn new(reader: &Reader, curvature: Vec<f64>, workers: Workers) -> Result<Self> {
        let labels = reader.plan.labels(0).iter().map(|&label| if label == UNUSED { UNUSED } else { 0 }).collect();
        let mut gram = cell_grams(reader.problem, &curvature, &Partition { labels, cells: 1 }, workers)?.remove(0);
        mirror_upper(gram.as_mut().transpose_mut(), 0);
        Ok(Self { curvature, gram, left_out: reader.scalings.iter().map(|_| OnceLock::new()).collect() })
    }

    /// Fills the upper triangle from column `first` on, unless that would lose precision.
    pub fn hessian(
        &self,
        reader: &Reader,
        member: usize,
        places: &[usize],
        first: usize,
        hessian: &mut Mat<f64>,
    ) -> bool {
        let gather = || {
            let fold = reader.plan.members[member];
            let (rows, mut values) = (
                reader.plan.partitions[fold.partition].rows(|label| label != UNUSED && !fold.trains_on(label)),
                Vec::new(),
            );
            let stride = write_rows(reader.problem, &self.curvature, &rows, &mut values);
            LeftOut { values, height: rows.len(), stride }
        };
        let once;
        let left_out = if first == 0 && places.len() == reader.problem.layout.width() {
            once = gather();
            &once
        } else {
            self.left_out[member].get_or_init(gather)
        };
        let columns: Vec<&[f64]> =
            places.iter().map(|&place| &left_out.values[place * left_out.stride..][..left_out.height]).collect();
        let scaling = &reader.scalings[member];
        let is_precise = |(&place, column): (&usize, &&[f64])| {
            let whole = self.gram[(place, place)];
            scaling.inverse[place] == 0.0 || whole < MOST_CANCELLATION * (whole - dot(column, column))
        };
        if !places.iter().zip(&columns).all(is_precise) {
            return false;
        }
        let sums: Vec<f64> = places
            .iter()
            .zip(&columns)
            .map(|(&place, column)| self.gram[(place, 0)] - dot(column, columns[0]))
            .collect();
        let centres: Vec<f64> =
            places.iter().map(|&place| if place == 0 { 0.0 } else { scaling.centre[place] }).collect();
        let inverses: Vec<f64> = places.iter().map(|&place| scaling.inverse[place]).collect();
        for start in (first..places.len()).step_by(24) {
            let end = (start + 24).min(places.len());
            let mut products = vec![0.0; (end - start) * end];
            dots(&columns[..end], &columns[start..end], &mut products, end);
            for (index, products) in (start..end).zip(products.chunks(end)) {
                let (whole, centred_sum) =
                    (self.gram.col_as_slice(places[index]), sums[index] - centres[index] * sums[0]);
                let scale = inverses[index] / scaling.weight;
                for (row, entry) in hessian.col_as_slice_mut(index)[..=index].iter_mut().enumerate() {
                    let centred =
                        whole[places[row]] - products[row] - centres[index] * sums[row] - centres[row] * centred_sum;
                    *entry = centred * inverses[row] * scale;
                }
            }
        }
        true
    }
}
