//! Drawing folds and held-out sets that respect classes, groups of rows and time.

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{FoldPlan, Partition, StratifiedAssigner};
use crate::Result;
use crate::error::require;

/// What a split is for. Each purpose has its own random stream, so the splits are independent.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Folds,
    Test,
    Assessment,
    Validation,
    Comparison,
    Stability,
}

/// The rows that one cluster has in one class. Both are numbered in order of appearance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClassCount {
    pub cluster: usize,
    pub class: usize,
    pub rows: usize,
}

/// Splits any subset of the rows of one table.
#[derive(Clone, Copy)]
pub(crate) struct Splitter<'a> {
    pub height: usize,
    /// Each row's class, numbered from 0, where splits are stratified.
    pub classes: Option<&'a [usize]>,
    /// Rows with the same value stay together. The values are below `height`.
    pub together: Option<&'a [usize]>,
    /// Rows are in time order, and only the past may train.
    pub time_ordered: bool,
    pub seed: u64,
}

impl Splitter<'_> {
    /// Cross-validation over `rows`. With fewer rows or groups than folds, each is a fold.
    pub fn folds(&self, rows: &[usize], folds: usize, repeats: usize, purpose: Purpose) -> Result<FoldPlan> {
        let count = self.count_units(rows)?;
        if self.time_ordered {
            let cells = (folds + 1).min(count) as u32;
            let bounds = (1..cells).map(|cell| f64::from(cell) / f64::from(cells)).collect::<Vec<_>>();
            return Ok(FoldPlan::forward(self.in_time(rows, &bounds)?));
        }
        let cells = folds.min(count) as u32;
        let deal = |repeat| match self.together {
            Some(together) => self.assign_clusters(rows, together, cells, purpose, repeat),
            None => self.assign(rows, cells, purpose, repeat),
        };
        Ok(FoldPlan::cross((0..repeats).map(deal).collect()))
    }

    /// One fold that holds out `share` of the rows: the latest ones, if they are in time order.
    pub fn hold_out(&self, rows: &[usize], share: f64, purpose: Purpose, draw: usize) -> Result<FoldPlan> {
        self.count_units(rows)?;
        let partition = if self.time_ordered {
            self.in_time(rows, &[1.0 - share])?
        } else {
            self.sample(rows, share, self.random(purpose, draw))
        };
        Ok(FoldPlan::forward(partition))
    }

    fn random(&self, purpose: Purpose, draw: usize) -> Xoshiro256PlusPlus {
        let stream = ((draw as u64) << 8 | purpose as u64).wrapping_mul(0xD134_2543_DE82_EF95);
        Xoshiro256PlusPlus::seed_from_u64(self.seed ^ stream)
    }

    /// By row, its class in order of appearance among `rows`, so that splits don't depend on the classes' order; and their number.
    fn strata(&self, rows: &[usize]) -> (Vec<usize>, usize) {
        let mut strata = vec![0; self.height];
        let mut seen = Vec::new();
        for (&row, classes) in rows.iter().zip(self.classes.into_iter().cycle()) {
            strata[row] = seen.iter().position(|&class| class == classes[row]).unwrap_or(seen.len());
            seen.extend((strata[row] == seen.len()).then_some(classes[row]));
        }
        (strata, seen.len().max(2))
    }

    fn tally((strata, count): &(Vec<usize>, usize), rows: &[usize]) -> Vec<usize> {
        let mut counts = vec![0; *count];
        rows.iter().for_each(|&row| counts[strata[row]] += 1);
        counts
    }

    /// The sets of rows that stay together, in order of first appearance.
    fn units(&self, rows: &[usize]) -> Vec<Vec<usize>> {
        let mut units: IndexMap<usize, Vec<usize>> = IndexMap::new();
        for &row in rows {
            units.entry(self.together.map_or(row, |groups| groups[row])).or_default().push(row);
        }
        units.into_values().collect()
    }

    /// Each of the rows' clusters, numbered in order of appearance among them; and their number.
    fn clusters(&self, rows: &[usize], together: &[usize]) -> (Vec<usize>, usize) {
        let mut numbers = vec![None; self.height];
        let mut count = 0;
        let number = |&row: &usize| {
            *numbers[together[row]].get_or_insert_with(|| {
                count += 1;
                count - 1
            })
        };
        (rows.iter().map(number).collect(), count)
    }

    fn count_units(&self, rows: &[usize]) -> Result<usize> {
        let count = match self.together {
            Some(together) => self.clusters(rows, together).1,
            None => rows.len(),
        };
        require!(count >= 2, Data, "{}", too_few_to_split(count, self.together.is_some()));
        Ok(count)
    }

    /// For classes in order of appearance that have these numbers of rows.
    pub fn assigner(&self, cells: u32, totals: &[usize], purpose: Purpose, repeat: usize) -> StratifiedAssigner {
        StratifiedAssigner::new(cells, totals, self.random(purpose, repeat))
    }

    fn assign(&self, rows: &[usize], cells: u32, purpose: Purpose, repeat: usize) -> Partition {
        let strata = self.strata(rows);
        let assigner = self.assigner(cells, &Self::tally(&strata, rows), purpose, repeat);
        let before = vec![0; strata.1];
        let labels = assigner.assign(&before, rows.iter().map(|&row| strata.0[row]));
        Partition::of(self.height, cells, rows.iter().copied().zip(labels))
    }

    /// Each row's fold, when rows with the same value of `together` share one.
    fn assign_clusters(
        &self,
        rows: &[usize],
        together: &[usize],
        cells: u32,
        purpose: Purpose,
        repeat: usize,
    ) -> Partition {
        let classes = self.strata(rows).0;
        let clusters = self.clusters(rows, together).0;
        let mut pairs = Vec::from_iter(clusters.iter().zip(rows).map(|(&cluster, &row)| (cluster, classes[row])));
        pairs.sort();
        let count = |run: &[(usize, usize)]| ClassCount { cluster: run[0].0, class: run[0].1, rows: run.len() };
        let labels = self.balance(&Vec::from_iter(pairs.chunk_by(|a, b| a == b).map(count)), cells, purpose, repeat);
        Partition::of(self.height, cells, rows.iter().zip(clusters).map(|(&row, cluster)| (row, labels[cluster])))
    }

    /// Each cluster's fold. Largest first, each goes to the fold that is shortest of its classes. `counts` are sorted.
    pub fn balance(&self, counts: &[ClassCount], cells: u32, purpose: Purpose, repeat: usize) -> Vec<u32> {
        let mut totals = vec![0; counts.iter().map(|count| count.class + 1).max().unwrap_or(0)];
        counts.iter().for_each(|count| totals[count.class] += count.rows);
        let size = |cluster: &[ClassCount]| cluster.iter().map(|count| count.rows).sum::<usize>();
        let mut clusters = Vec::from_iter(counts.chunk_by(|a, b| a.cluster == b.cluster));
        clusters.shuffle(&mut self.random(purpose, repeat));
        // Sizes count only to a power of two, so that repeats still differ when all sizes do.
        clusters.sort_by_cached_key(|cluster| std::cmp::Reverse(size(cluster).ilog2()));
        let mut filled = vec![vec![0; totals.len()]; cells as usize];
        let mut sizes = vec![0; cells as usize];
        let mut labels = vec![0; clusters.len()];
        for cluster in clusters {
            let lipschitz = |cell: usize| {
                let shared =
                    |own: &ClassCount| (filled[cell][own.class] * own.rows) as f64 / (totals[own.class] as f64).powi(2);
                // Non-negative floats order as their bits do.
                cluster.iter().map(shared).sum::<f64>().to_bits()
            };
            let cell = match cluster {
                [only] => (0..sizes.len()).min_by_key(|&cell| (filled[cell][only.class], sizes[cell])),
                _ => (0..sizes.len()).min_by_key(|&cell| (lipschitz(cell), sizes[cell])),
            };
            let cell = cell.unwrap_or(0);
            cluster.iter().for_each(|own| filled[cell][own.class] += own.rows);
            sizes[cell] += size(cluster);
            labels[cluster[0].cluster] = cell as u32;
        }
        labels
    }

    /// Labels `share` of each class 1, and the rest 0. A group counts for the class it has most of.
    fn sample(&self, rows: &[usize], share: f64, mut random: Xoshiro256PlusPlus) -> Partition {
        let classes = self.strata(rows);
        let mut strata = vec![Vec::new(); classes.1];
        for unit in self.units(rows) {
            let counts = Self::tally(&classes, &unit);
            strata[(0..classes.1).rev().max_by_key(|&class| counts[class]).unwrap_or(0)].push(unit);
        }
        // Spreading each class evenly along one line makes every prefix of it stratified.
        let mut line = Vec::new();
        for mut units in strata {
            units.shuffle(&mut random);
            let count = units.len() as f64;
            line.extend(units.into_iter().enumerate().map(|(place, unit)| ((place as f64 + 0.5) / count, unit)));
        }
        line.sort_by(|a, b| a.0.total_cmp(&b.0));
        let wanted = (share * rows.len() as f64).round() as usize;
        let last = line.len() - 1;
        let mut taken = 0;
        let labelled = line.into_iter().enumerate().flat_map(|(place, (_, unit))| {
            let held = place == 0 || (place < last && taken + unit.len().div_ceil(2) <= wanted);
            taken += unit.len();
            unit.into_iter().map(move |row| (row, u32::from(held)))
        });
        Partition::of(self.height, 2, labelled)
    }

    /// Cuts the rows near each share of their length, at the first place that parts no group.
    fn in_time(&self, rows: &[usize], shares: &[f64]) -> Result<Partition> {
        let mut reaches = vec![0; self.height];
        for unit in self.units(rows) {
            unit.iter().for_each(|&row| reaches[row] = unit[unit.len() - 1]);
        }
        let cuts: Vec<usize> = shares
            .iter()
            .map(|share| ((share * rows.len() as f64).round() as usize).clamp(1, rows.len() - 1))
            .collect();
        let mut cell = 0;
        let mut reach = 0;
        let mut labelled = Vec::with_capacity(rows.len());
        for (place, &row) in rows.iter().enumerate() {
            if cuts.get(cell).is_some_and(|&cut| place >= cut) && reach < row {
                cell += 1;
            }
            reach = reach.max(reaches[row]);
            labelled.push((row, cell as u32));
        }
        require!(
            cell > 0,
            Data,
            "the groups of fold_by overlap in time, so no cut keeps them whole and trains on the past only"
        );
        Ok(Partition::of(self.height, cell as u32 + 1, labelled))
    }
}

pub(crate) fn too_few_to_split(count: usize, are_clusters: bool) -> String {
    let unit = if are_clusters { "subjects or values of fold_by" } else { "rows" };
    format!("holding rows out needs at least 2 {unit}, and there is {count}. Give one lambda to fit without folds")
}
