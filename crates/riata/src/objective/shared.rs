//! One pass over the rows for all the folds' Hessians.

use std::sync::OnceLock;

use faer::Mat;

use super::gram::{cell_grams, sum_of_grams, write_rows};
use super::reader::Reader;
use crate::Result;
use crate::folds::{FULL_FIT, Partition, Subtotals, UNUSED};
use crate::linalg::matrix::mirror_lower;
use crate::linalg::triangle::Triangle;
use crate::linalg::{dot, dots, empty_sums, prefetch};
use crate::runtime::Reservation;
use crate::runtime::Workers;

/// A subtraction may cost a column this factor in precision. Past it, the fold works alone.
const MOST_CANCELLATION: f64 = 1e3;

/// New rows of a Hessian that are formed at once.
const BATCH: usize = 16;

/// Gram matrices are of the shifted columns, with ones in the intercept's place.
pub(super) struct Shared {
    /// Each row's weight times its curvature.
    pub curvature: Vec<f64>,
    grams: Grams,
}

enum Grams {
    /// One for each fold, where they are small beside X.
    Own(Vec<Mat<f64>>),
    /// One of all the rows, and those that each fold leaves out of it.
    Whole(Mat<f64>, Vec<OnceLock<LeftOut>>),
}

#[derive(Default)]
struct LeftOut {
    values: Vec<f64>,
    height: usize,
    stride: usize,
    /// By place, the products with the ones and with itself.
    sums: Vec<[f64; 2]>,
}

impl LeftOut {
    fn new(reader: &Reader, fold: usize, curvature: &[f64]) -> Self {
        let own = reader.plan.folds[fold];
        let mut values = Vec::new();
        let rows = reader.plan.partitions[own.partition].rows(|label| label != UNUSED && !own.trains_on(label));
        let height = rows.len();
        let stride = write_rows(reader.problem, curvature, &rows, &mut values);
        let columns = values.chunks(stride).map(|column| &column[..height]);
        let sums = columns.map(|column| [dot(column, &values), dot(column, column)]).collect();
        Self { values, height, stride, sums }
    }

    fn column(&self, place: usize) -> &[f64] {
        &self.values[place * self.stride..][..self.height]
    }
}

impl Shared {
    /// The memory for sharing, if that is possible and there is enough.
    pub fn reserve(reader: &Reader) -> Option<Reservation> {
        let height = reader.problem.height();
        let width = reader.problem.layout.width();
        // A Hessian that is being renewed stands beside the old one, and Gram matrices by cell come before both.
        let values = if Self::has_own_grams(reader) {
            3 * reader.plan.folds.len() * width * width + height * width / 16
        } else {
            2 * width * width + 3 * height * width / 2
        };
        Self::is_possible(reader).then(|| reader.problem.memory.reserve_if_spare(8 * (values + 2 * height))).flatten()
    }

    fn has_own_grams(Reader { problem, plan, .. }: &Reader) -> bool {
        plan.partitions.len() == 1 && 8 * plan.folds.len() * problem.layout.width() <= problem.height()
    }

    /// Whether the folds train on nearly the same rows, and the matrices are not much larger than X.
    fn is_possible(reader: &Reader) -> bool {
        let problem = reader.problem;
        let whole = reader.scalings[FULL_FIT].weight;
        let left_out: f64 = reader.scalings.iter().map(|scaling| 1.0 - scaling.weight / whole).sum();
        reader.scalings.len() > 3
            && problem.encoded_target.is_simple()
            && left_out < 1.5
            && !problem.is_sparse()
            && problem.layout.width() <= 3 * problem.height()
    }

    pub fn new(reader: &Reader, curvature: Vec<f64>, workers: Workers) -> Result<Self> {
        let Reader { problem, plan, .. } = reader;
        let whole = |mut gram| {
            mirror_lower(&mut gram);
            gram
        };
        let grams = if Self::has_own_grams(reader) {
            let cells = cell_grams(problem, &curvature, &plan.partitions[0], workers)?;
            let subtotals = Subtotals::new(&cells, sum_of_grams);
            Grams::Own(plan.folds.iter().map(|fold| whole(sum_of_grams(&subtotals.training(fold)))).collect())
        } else {
            let labels = plan.labels(FULL_FIT).iter().map(|&label| if label == UNUSED { UNUSED } else { 0 }).collect();
            let gram = cell_grams(problem, &curvature, &Partition { labels, cells: 1 }, workers)?.remove(0);
            Grams::Whole(whole(gram), plan.folds.iter().map(|_| OnceLock::new()).collect())
        };
        Ok(Self { curvature, grams })
    }

    /// As `Objective::hessian`, unless that would lose precision.
    pub fn hessian(&self, reader: &Reader, fold: usize, places: &[usize], hessian: &mut Triangle) -> bool {
        let scaling = &reader.scalings[fold];
        let nothing = LeftOut::default();
        let (gram, left_out) = match &self.grams {
            Grams::Own(grams) => (&grams[fold], &nothing),
            Grams::Whole(gram, rows) => (gram, rows[fold].get_or_init(|| LeftOut::new(reader, fold, &self.curvature))),
        };
        let taken = |place: usize| left_out.sums.get(place).copied().unwrap_or_default();
        let is_precise = |&place: &usize| {
            let whole = gram[(place, place)];
            scaling.inverse[place] == 0.0 || whole < MOST_CANCELLATION * (whole - taken(place)[1])
        };
        if !places.iter().all(is_precise) {
            return false;
        }
        let columns: Vec<&[f64]> = places.iter().map(|&place| left_out.column(place)).collect();
        let view = |&place: &usize| {
            let centre = if place == 0 { 0.0 } else { scaling.centre[place] };
            (place, gram[(place, 0)] - taken(place)[0], centre, scaling.inverse[place])
        };
        let views: Vec<_> = places.iter().map(view).collect();
        for start in (hessian.size()..places.len()).step_by(BATCH) {
            let end = (start + BATCH).min(places.len());
            let mut products = empty_sums((end - start) * end);
            dots(&columns[..end], &columns[start..end], &mut products, end);
            for (&(own, own_sum, own_centre, own_inverse), products) in views[start..].iter().zip(products.chunks(end))
            {
                let whole = gram.col_as_slice(own);
                let centred_sum = own_sum - own_centre * views[0].1;
                whole.iter().step_by(8).for_each(|value| prefetch(value));
                let scale = own_inverse / scaling.weight;
                hessian.push(views.iter().zip(products).map(|(&(place, sum, centre, inverse), product)| {
                    (whole[place] - product - own_centre * sum - centre * centred_sum) * inverse * scale
                }));
            }
        }
        true
    }
}
