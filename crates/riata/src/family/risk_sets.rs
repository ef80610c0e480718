//! Who is still at risk when: rows in order of stratum and of falling time.

use std::ops::Range;

use crate::keywords;

keywords! {
    /// How Cox's likelihood treats events at the same time.
    Ties, "ties" {
        /// Each leaves the risk set a share at a time. It is the nearer to exact.
        Efron = "efron",
        /// All stay in the risk set.
        Breslow = "breslow",
    }
}

#[derive(Clone, Debug)]
pub(crate) struct RiskSets {
    pub times: Vec<f64>,
    pub strata: Vec<usize>,
    pub ties: Ties,
    /// The rows, by stratum and then from the latest time back.
    pub order: Vec<usize>,
    /// For each stratum, where in that order each time begins, and then where the last ends.
    edges: Vec<Vec<usize>>,
}

impl RiskSets {
    pub fn new(times: Vec<f64>, strata: Vec<usize>, ties: Ties) -> Self {
        let mut order: Vec<usize> = (0..times.len()).collect();
        order.sort_by(|&a, &b| strata[a].cmp(&strata[b]).then(times[b].total_cmp(&times[a])));
        let mut end = 0;
        let edges = |stratum: &[usize]| {
            let lengths = stratum.chunk_by(|&a, &b| times[a] == times[b]).map(<[usize]>::len);
            [0].into_iter()
                .chain(lengths)
                .map(|length| {
                    end += length;
                    end
                })
                .collect()
        };
        let edges = order.chunk_by(|&a, &b| strata[a] == strata[b]).map(edges).collect();
        Self { times, strata, ties, order, edges }
    }

    pub fn among(&self, rows: &[usize]) -> Self {
        Self::new(
            rows.iter().map(|&row| self.times[row]).collect(),
            rows.iter().map(|&row| self.strata[row]).collect(),
            self.ties,
        )
    }

    /// Each stratum's rows in that order, and the runs of them that share a time.
    pub fn by_stratum(&self) -> impl Iterator<Item = (&[usize], impl Iterator<Item = &[usize]>)> {
        self.edges.iter().map(|edges| {
            (&self.order[edges[0]..edges[edges.len() - 1]], edges.windows(2).map(|run| &self.order[run[0]..run[1]]))
        })
    }

    /// Harrell's index: the weighted share of pairs, in one stratum, whose earlier event has the higher predictor.
    ///
    /// A row that is censored at an event's time outlasts it. It is NaN with no pair to compare.
    pub fn concordance(&self, events: &[f64], weights: &[f64], predictor: &[f64]) -> f64 {
        let mut right = 0.0;
        let mut pairs = 0.0;
        for (stratum, times) in self.by_stratum() {
            let mut sorted: Vec<f64> = stratum.iter().map(|&row| predictor[row]).collect();
            sorted.sort_by(f64::total_cmp);
            let ranks = |row: usize| {
                sorted.partition_point(|&other| other < predictor[row])
                    ..sorted.partition_point(|&other| other <= predictor[row])
            };
            let mut later = RankSums(vec![0.0; sorted.len() + 1]);
            for tied in times {
                let having = |event: f64| tied.iter().copied().filter(move |&row| events[row] == event);
                having(0.0).for_each(|row| later.add(ranks(row).start, weights[row]));
                for row in having(1.0) {
                    let Range { start, end } = ranks(row);
                    right += weights[row] * 0.5 * (later.below(start) + later.below(end));
                    pairs += weights[row] * later.below(sorted.len());
                }
                having(1.0).for_each(|row| later.add(ranks(row).start, weights[row]));
            }
        }
        right / pairs
    }
}

/// Weights by rank, in a Fenwick tree.
struct RankSums(Vec<f64>);

impl RankSums {
    fn add(&mut self, rank: usize, weight: f64) {
        let mut node = rank + 1;
        while let Some(sum) = self.0.get_mut(node) {
            *sum += weight;
            node += node & node.wrapping_neg();
        }
    }

    fn below(&self, rank: usize) -> f64 {
        std::iter::successors(Some(rank), |&node| (node > 0).then(|| node & (node - 1))).map(|node| self.0[node]).sum()
    }
}
