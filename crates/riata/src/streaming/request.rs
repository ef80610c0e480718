//! What is asked of every block, and how one block answers.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::clusters::{self, ClusterCounts, ClusterFolds};
use crate::data::by_output;
use crate::data::design::Shifted;
use crate::folds::{Dealer, Partition, Plan};
use crate::linalg::add_scaled;
use crate::linalg::matrix::pack_lower;
use crate::objective::{Inquiry, cell_grams};
use crate::objective::{Layout, Problem};
use crate::prepare::coding::Response;
use crate::prepare::shifts::{self, sample_rows};
use crate::runtime::Memory;
use crate::runtime::Workers;
use crate::{Data, Result, UNWATCHED};

/// A request for sums over rows. It can be sent to wherever they are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Question {
    pub(super) response: Response,
    pub(super) has_intercept: bool,
    /// Those of the layout, after the intercept, and of the outputs.
    pub(super) columns: Vec<Shifted>,
    pub(super) shifts: Vec<f64>,
    /// One for each repeat. With none, there are no folds.
    pub(super) dealers: Vec<Dealer>,
    /// The folds, in the dealers' place, if rows must stay together.
    pub(super) clustered: Option<ClusterFolds>,
    /// By the outcome's code for a class, its place in order of appearance.
    pub(super) strata: Vec<usize>,
    /// The rows of each of those before each piece.
    pub(super) starts: Vec<Vec<usize>>,
    pub(super) topic: Topic,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Topic {
    /// The shifts of the columns and then of the outputs.
    Shifts,
    /// The rows of each subject, or of each value of `fold_by`.
    Clusters,
    /// Each cell's headcount: of all its rows, then of those that have each of the family's needs. Then its Gram matrix.
    Grams {
        /// Whether to count the distinct rows too, which shows any copies.
        counts_rows: bool,
    },
    Points(Inquiry),
}

/// Sums over some rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    pub(super) sums: Vec<f64>,
    pub(super) rows: usize,
    pub(super) clusters: ClusterCounts,
}

impl Answer {
    /// Adds the answer of later rows.
    pub fn merge(&mut self, other: Self) {
        self.sums.resize(self.sums.len().max(other.sums.len()), 0.0);
        add_scaled(&mut self.sums, 1.0, &other.sums);
        self.rows += other.rows;
        self.clusters.merge(other.clusters);
    }

    /// The rows of positive weight that it covers.
    pub fn rows(&self) -> usize {
        self.rows
    }
}

impl Question {
    /// Whether only the first block that has any rows is to answer.
    pub fn is_for_one_block(&self) -> bool {
        matches!(self.topic, Topic::Shifts)
    }

    /// Whether the answer depends on the predictors' values, and so on how their gaps are filled.
    pub fn needs_values(&self) -> bool {
        !matches!(self.topic, Topic::Clusters)
    }

    /// Begins the answer of a piece, whose blocks must then be added in order.
    pub fn respondent(&self, piece: usize) -> Respondent<'_> {
        Respondent {
            question: self,
            before: self.starts[piece.min(self.starts.len() - 1)].clone(),
            answer: Answer { clusters: ClusterCounts::new(matches!(self.topic, Topic::Clusters)), ..Answer::default() },
        }
    }

    /// The plan for some rows of a block, given each dealer's labels for them.
    pub(super) fn plan<L: Iterator<Item = u32>>(
        &self,
        height: usize,
        rows: &[usize],
        deal: impl Fn(usize) -> L,
    ) -> Plan {
        let partition = |(index, dealer): (usize, &Dealer)| {
            let cells = self.clustered.as_ref().map_or(dealer.cells(), |folds| folds.cells);
            Partition::of(height, cells, rows.iter().copied().zip(deal(index)))
        };
        match &self.dealers[..] {
            [] => Plan::plain(height, rows),
            dealers => Plan::cross(dealers.iter().enumerate().map(partition).collect()),
        }
    }
}

/// One piece's answer, as it is being added up.
pub struct Respondent<'a> {
    question: &'a Question,
    before: Vec<usize>,
    /// The answer of the blocks so far.
    pub answer: Answer,
}

impl Respondent<'_> {
    /// Adds the next block.
    pub fn add(&mut self, data: &Data, threads: Option<usize>) -> Result<()> {
        let (question, rows, weights, height) =
            (self.question, data.weighed_rows()?, data.row_weights(), data.design.rows());
        if rows.is_empty() {
            return Ok(());
        }
        let outcome = question.response.encode(data, &weights)?;
        let (mut working, mut offset) = (outcome.clone(), by_output(data.offset.as_deref(), height, outcome.outputs)?);
        if question.is_for_one_block() {
            let shift =
                |shifted: &Shifted| shifts::of_column(&data.design, shifted.column, sample_rows(&rows), rows.len());
            let outputs = shifts::choose(&outcome, offset.as_deref(), &rows, question.has_intercept);
            self.answer.sums = question.columns.iter().map(shift).chain(outputs).collect();
            self.answer.rows = rows.len();
            return Ok(());
        }
        shifts::apply(&mut working, &mut offset, &question.shifts);
        let codes = outcome.strata();
        let classes = rows.iter().map(|&row| codes.as_ref().map_or(0, |codes| question.strata[codes[row]]));
        let is_counting = matches!(question.topic, Topic::Clusters | Topic::Grams { counts_rows: true });
        let keys = if is_counting || question.clustered.is_some() {
            clusters::keys(data, &outcome, &rows)
        } else {
            Vec::new()
        };
        if is_counting {
            rows.iter().zip(classes.clone()).for_each(|(&row, class)| self.answer.clusters.add(keys[row], class));
        }
        if matches!(question.topic, Topic::Clusters) {
            self.answer.rows += rows.len();
            return Ok(());
        }
        let plan = match &question.clustered {
            Some(folds) => {
                let keys = &keys;
                question.plan(height, &rows, |repeat| rows.iter().map(move |&row| folds.of(keys[row], repeat)))
            }
            None => question.plan(height, &rows, |repeat| question.dealers[repeat].deal(&self.before, classes.clone())),
        };
        classes.for_each(|class| self.before[class] += 1);
        // The members' scalings come with an inquiry, so nothing here needs the groups or the penalty.
        let mut layout = Layout::default();
        question.columns.iter().for_each(|&column| layout.push_variable(1, [column], 0.0, 0.0));
        let problem = Problem {
            design: &data.design,
            names: data.names.as_deref(),
            outcome: Cow::Owned(working),
            shifts: question.shifts.clone(),
            offset: offset.map(Cow::Owned),
            by_output: false,
            anchor: None,
            taper: None,
            weights,
            standardize: true,
            intercept: question.has_intercept,
            layout,
            memory: Memory::new(None, 0),
        };
        let sums = Workers::run(threads, data.design.stored(), UNWATCHED, |workers| {
            if let Topic::Points(inquiry) = &question.topic {
                return inquiry.answer(&problem, &plan, workers);
            }
            let mut counts = plan.headcounts(&problem.weights, |_| true);
            for (_, has_it) in question.response.needs(&outcome, data) {
                counts.extend(plan.headcounts(&problem.weights, has_it));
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
