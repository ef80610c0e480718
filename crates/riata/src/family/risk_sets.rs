//! Who is still at risk when: rows in order of stratum and of falling time.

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
        let counts = self.pair_counts(events, weights, predictor, false);
        counts.iter().map(|[right, _]| right).sum::<f64>() / counts.iter().map(|[_, pairs]| pairs).sum::<f64>()
    }

    /// Each row's influence on that index: its weight times the index's derivative in its weight.
    pub fn concordance_influences(&self, events: &[f64], weights: &[f64], predictor: &[f64]) -> Vec<f64> {
        let [earlier, later] = [false, true].map(|is_later| self.pair_counts(events, weights, predictor, is_later));
        let [right, pairs] = [0, 1].map(|side| earlier.iter().map(|counts| counts[side]).sum::<f64>());
        let influence = |(a, b): (&[f64; 2], [f64; 2])| (a[0] + b[0] - right / pairs * (a[1] + b[1])) / pairs;
        earlier.iter().zip(later).map(influence).collect()
    }

    /// For each row, the weight of the rightly ranked pairs and of all pairs in which it ends first, or else last.
    fn pair_counts(&self, events: &[f64], weights: &[f64], predictor: &[f64], is_later: bool) -> Vec<[f64; 2]> {
        let mut counts = vec![[0.0; 2]; predictor.len()];
        for (stratum, times) in self.by_stratum() {
            let mut sorted: Vec<f64> = stratum.iter().map(|&row| predictor[row]).collect();
            sorted.sort_by(f64::total_cmp);
            // A row that is censored outlasts the events at its time.
            let mut runs = Vec::from_iter(times.flat_map(|tied| [(tied, 0.0), (tied, 1.0)]));
            if is_later {
                runs.reverse();
            }
            let mut partners = RankSums(vec![0.0; sorted.len() + 1]);
            for (tied, event) in runs {
                let rows = tied.iter().copied().filter(|&row| events[row] == event);
                let rank = |row: usize| sorted.partition_point(|&other| other < predictor[row]);
                for row in rows.clone().filter(|_| is_later || event == 1.0) {
                    let end = sorted.partition_point(|&other| other <= predictor[row]);
                    let lower = 0.5 * (partners.below(rank(row)) + partners.below(end));
                    let all = partners.below(sorted.len());
                    counts[row] = [if is_later { all - lower } else { lower }, all].map(|own| weights[row] * own);
                }
                rows.filter(|_| !is_later || event == 1.0).for_each(|row| partners.add(rank(row), weights[row]));
            }
        }
        counts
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
