//! Inference after selection: the variables that pass a false discovery rate, and effects with intervals.
//!
//! Both rest on a small unpenalised model that `adjustment` finds, and on robust variances within it.

mod adjustment;
mod estimate;
mod fdr;
mod impute;
mod model_matrix;
mod regression;
mod rivals;
mod stepwise;
mod terms;
mod variance;

pub(crate) use estimate::Contrast;
pub(crate) use fdr::Discoveries;
pub(crate) use impute::IMPUTATIONS;
use regression::Response;
pub(crate) use rivals::CLUSTER_CORRELATION;
use terms::Terms;

use crate::Data;
use crate::folds::FULL_FIT;
use crate::objective::CvProblem;
use crate::runtime::Workers;

/// The full fit's rows, as a sample from which to infer.
pub(crate) struct Inference<'a> {
    data: &'a Data<'a>,
    cv_problem: &'a CvProblem<'a>,
    rows: Vec<usize>,
    terms: Terms<'a>,
    response: Response,
    seed: u64,
    workers: Workers<'a>,
}

impl<'a> Inference<'a> {
    /// `clusters` labels the rows of the data whose errors are not independent.
    pub fn new(
        data: &'a Data<'a>,
        cv_problem: &'a CvProblem<'a>,
        clusters: Option<&[usize]>,
        seed: u64,
        workers: Workers<'a>,
    ) -> Self {
        let rows = cv_problem.plan.training_rows(FULL_FIT);
        let response = Response::new(cv_problem.problem, &rows, clusters);
        Self { data, cv_problem, rows, terms: Terms::new(cv_problem), response, seed, workers }
    }

    fn name_of(&self, column: usize) -> String {
        self.data.schema().term_of(&self.data.feature_names(), column).name.to_owned()
    }
}
