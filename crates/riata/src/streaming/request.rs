//! What is asked of every block, and how one block answers.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::clusters::{self, ClusterCounts, ClusterFolds};
use super::subsample::SampledRows;
use crate::data::by_output;
use crate::data::design::Shifted;
use crate::data::expansion::Expansion;
use crate::folds::{FoldPlan, Partition, StratifiedAssigner};
use crate::linalg::add_scaled;
use crate::linalg::matrix::pack_lower;
use crate::objective::{Inquiry, cell_grams};
use crate::objective::{Layout, Problem};
use crate::prepare::coding::TargetCoding;
use crate::prepare::shifts::{self, sample_rows};
use crate::runtime::Memory;
use crate::runtime::Workers;
use crate::search::Sampler;
use crate::{Data, Predictor, Result, UNWATCHED};

/// A request for sums over rows. It can be sent to wherever they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BlockRequest {
    pub(super) coding: TargetCoding,
    pub(super) has_intercept: bool,
    /// The columns that are taken in logarithms, and the curves and pairs that follow them all.
    pub(super) logs: Vec<usize>,
    pub(super) expansion: Expansion,
    /// Those of the layout, after the intercept, and of the outputs.
    pub(super) columns: Vec<Shifted>,
    pub(super) shifts: Vec<f64>,
    /// One for each repeat. With none, there are no folds.
    pub(super) assigners: Vec<StratifiedAssigner>,
    /// The folds, in place of the assigners, if rows must stay together.
    pub(super) clustered: Option<ClusterFolds>,
    /// By the code of a class, its place in order of appearance.
    pub(super) strata: Vec<usize>,
    /// By piece, the rows of each of those classes that come before it.
    pub(super) starts: Vec<Vec<usize>>,
    pub(super) topic: Topic,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Topic {
    /// The shifts of the columns and then of the outputs.
    Shifts,
    /// The rows of each subject, or of each value of `fold_by`.
    Clusters,
    /// Each cell's weighted count: of all its rows, then of those that have each of the family's needs. Then its Gram
    /// matrix.
    Grams {
        /// Whether to count the distinct rows too, which shows any copies.
        counts_rows: bool,
    },
    Points(Inquiry),
    /// The rows that the search for curves and pairs looks at.
    Subsample(Sampler),
    /// The sums that give the smearing of a model of the target's logarithm.
    Residuals(Box<Predictor>),
}

/// Sums over some rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub(super) sums: Vec<f64>,
    pub(super) rows: usize,
    pub(super) clusters: ClusterCounts,
    pub(super) sampled: SampledRows,
}

impl Answer {
    /// Adds the answer of later rows.
    pub fn merge(&mut self, other: Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), 0.0);
        add_scaled(&mut self.sums, 1.0, &other.sums);
        self.rows += other.rows;
        self.clusters.merge(other.clusters);
        self.sampled.merge(other.sampled);
    }

    /// The rows of positive weight that it covers.
    pub fn rows(&self) -> usize {
        self.rows
    }
}

impl BlockRequest {
    /// Whether only the first block that has any rows is to answer.
    pub fn is_for_one_block(&self) -> bool {
        matches!(self.topic, Topic::Shifts)
    }

    /// Whether the answer depends on the predictors' values, and so on how their gaps are filled.
    pub fn needs_values(&self) -> bool {
        !matches!(self.topic, Topic::Clusters)
    }

    /// Begins the answer of a piece, whose blocks must then be added in order.
    pub fn accumulator(&self, piece: usize) -> Accumulator<'_> {
        Accumulator {
            request: self,
            before: self.starts[piece.min(self.starts.len() - 1)].clone(),
            answer: Answer { clusters: ClusterCounts::new(matches!(self.topic, Topic::Clusters)), ..Answer::default() },
        }
    }

    /// The plan for some rows of a block, given each assigner's labels for them.
    pub(super) fn plan<L: Iterator<Item = u32>>(
        &self,
        height: usize,
        rows: &[usize],
        deal: impl Fn(usize) -> L,
    ) -> FoldPlan {
        let partition = |(index, assigner): (usize, &StratifiedAssigner)| {
            let cells = self.clustered.as_ref().map_or(assigner.cells(), |folds| folds.cells);
            Partition::of(height, cells, rows.iter().copied().zip(deal(index)))
        };
        match &self.assigners[..] {
            [] => FoldPlan::plain(height, rows),
            assigners => FoldPlan::cross(assigners.iter().enumerate().map(partition).collect()),
        }
    }
}

/// One piece's answer, as it is being added up.
pub struct Accumulator<'a> {
    request: &'a BlockRequest,
    before: Vec<usize>,
    /// The answer of the blocks so far.
    pub answer: Answer,
}

impl Accumulator<'_> {
    /// Adds the next block.
    pub fn add(&mut self, data: &Data, threads: Option<usize>) -> Result<()> {
        let request = self.request;
        let rows = data.weighed_rows()?;
        let weights = data.row_weights();
        let height = data.design.rows();
        if rows.is_empty() {
            return Ok(());
        }
        let encoded_target = request.coding.encode(data, &weights)?;
        if let Topic::Residuals(predictor) = &request.topic {
            let sums = predictor.residual_sums(data, &encoded_target, &rows)?.to_vec();
            self.answer.merge(Answer { sums, rows: rows.len(), ..Answer::default() });
            return Ok(());
        }
        let design = data.design.with_logs(&request.logs, data.names.as_deref())?.expanded(&request.expansion);
        let mut working = encoded_target.clone();
        let mut offset = by_output(data.offset.as_deref(), height, encoded_target.outputs)?;
        if request.is_for_one_block() {
            let shift = |shifted: &Shifted| shifts::of_column(&design, shifted.column, sample_rows(&rows), rows.len());
            let outputs = shifts::choose(&encoded_target, offset.as_deref(), &rows, request.has_intercept);
            self.answer.sums = request.columns.iter().map(shift).chain(outputs).collect();
            self.answer.rows = rows.len();
            return Ok(());
        }
        shifts::apply(&mut working, &mut offset, &request.shifts);
        let codes = encoded_target.strata();
        let classes = rows.iter().map(|&row| codes.as_ref().map_or(0, |codes| request.strata[codes[row]]));
        let is_counting = matches!(request.topic, Topic::Clusters | Topic::Grams { counts_rows: true });
        let keys = if is_counting || request.clustered.is_some() {
            clusters::keys(data, &encoded_target, &rows)
        } else {
            Vec::new()
        };
        if is_counting {
            rows.iter().zip(classes.clone()).for_each(|(&row, class)| self.answer.clusters.add(keys[row], class));
        }
        if matches!(request.topic, Topic::Clusters) {
            self.answer.rows += rows.len();
            return Ok(());
        }
        let plan = match &request.clustered {
            Some(folds) => {
                let keys = &keys;
                request.plan(height, &rows, |repeat| rows.iter().map(move |&row| folds.of(keys[row], repeat)))
            }
            None => {
                request.plan(height, &rows, |repeat| request.assigners[repeat].assign(&self.before, classes.clone()))
            }
        };
        let taken = match &request.topic {
            Topic::Subsample(sampler) => Some(sampler.take(&self.before, rows.iter().copied().zip(classes.clone()))),
            _ => None,
        };
        classes.for_each(|class| self.before[class] += 1);
        // The folds' scalings come with an inquiry, so nothing here needs the groups or the penalty.
        let mut layout = Layout::default();
        request.columns.iter().for_each(|&column| layout.push_term(None, [column], 0.0, 0.0));
        let problem = Problem {
            design,
            names: data.names.as_deref(),
            encoded_target: Cow::Owned(working),
            shifts: request.shifts.clone(),
            offset: offset.map(Cow::Owned),
            by_output: false,
            anchor: None,
            weights,
            standardize: true,
            intercept: request.has_intercept,
            layout,
            memory: Memory::new(None, 0),
        };
        if let Some(taken) = taken {
            let sampled = SampledRows::of(&problem, &plan, &rows, &taken);
            self.answer.merge(Answer { sampled, rows: rows.len(), ..Answer::default() });
            return Ok(());
        }
        let sums = Workers::run(threads, problem.design.stored(), UNWATCHED, |workers| {
            if let Topic::Points(inquiry) = &request.topic {
                return inquiry.answer(&problem, &plan, workers);
            }
            let mut counts = plan.weighted_counts(&problem.weights, |_| true);
            for (_, has_it) in request.coding.needs(&encoded_target, data) {
                counts.extend(plan.weighted_counts(&problem.weights, has_it));
            }
            let mut sums: Vec<f64> =
                counts.iter().flatten().flat_map(|count| [count.weight, count.rows, count.fractional]).collect();
            for partition in &plan.partitions {
                for gram in &cell_grams(&problem, &problem.weights, partition, workers)? {
                    sums.extend(pack_lower(gram.nrows(), |row, column| gram[(row, column)]));
                }
            }
            if !sums.iter().all(|sum| sum.is_finite()) {
                data.design.require_usable(problem.names)?;
            }
            Ok(sums)
        })?;
        self.answer.merge(Answer { sums, rows: rows.len(), ..Answer::default() });
        Ok(())
    }
}
