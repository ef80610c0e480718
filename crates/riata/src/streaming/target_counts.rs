//! What must be known of the target before any sum is taken: its classes, and how many rows each piece has of them.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::data::target::MOST_SPELLINGS;
use crate::error::require;
use crate::{Data, Design, Label, Result, Target};

/// A count of the rows of positive weight, which adds up over blocks in their order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TargetCounts {
    /// The first values by their spellings: how each is written, its weight, and its rows in each piece.
    values: IndexMap<String, (Label, f64, IndexMap<usize, usize>)>,
    /// The rows in each piece.
    rows: IndexMap<usize, usize>,
    /// The rows of blocks whose target was labels.
    labelled: usize,
    /// The names of several targets.
    several: Vec<String>,
}

fn add_counts(counts: &mut IndexMap<usize, usize>, more: IndexMap<usize, usize>) {
    more.into_iter().for_each(|(piece, rows)| *counts.entry(piece).or_default() += rows);
}

impl TargetCounts {
    /// Of one block of a piece. Its predictors are not looked at.
    pub fn of(data: &Data, piece: usize) -> Result<Self> {
        require!(
            data.event.is_none() && data.fold_ids.is_none() && data.splits.is_none(),
            TooLarge,
            "events and given folds need all the rows in one place"
        );
        let weights = data.row_weights();
        let ones = vec![1.0; data.design.rows()];
        let rows = data.weighed_rows()?;
        let [by_weight, by_count] =
            [&weights[..], &ones].map(|weights| data.target.spellings(&rows, weights, MOST_SPELLINGS));
        let value = |((label, weight), (_, count)): ((Label, f64), (Label, f64))| {
            (label.spelling(), (label, weight, [(piece, count as usize)].into()))
        };
        Ok(Self {
            values: by_weight.into_iter().zip(by_count).map(value).collect(),
            rows: [(piece, rows.len())].into(),
            labelled: if let Target::Labels(_) = data.target { rows.len() } else { 0 },
            several: if let Target::Several(targets) = &data.target {
                targets.iter().map(|target| target.0.clone()).collect()
            } else {
                Vec::new()
            },
        })
    }

    /// Adds the target counts of later rows.
    pub fn merge(&mut self, later: Self) {
        for (key, (label, weight, counts)) in later.values {
            if self.values.len() <= MOST_SPELLINGS || self.values.contains_key(&key) {
                let known = self.values.entry(key).or_insert((label, 0.0, IndexMap::new()));
                known.1 += weight;
                add_counts(&mut known.2, counts);
            }
        }
        add_counts(&mut self.rows, later.rows);
        self.labelled += later.labelled;
        if self.several.is_empty() {
            self.several = later.several;
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows.values().sum()
    }

    /// The target's first different values.
    pub fn labels(&self) -> impl Iterator<Item = &Label> + Clone {
        self.values.values().map(|value| &value.0)
    }

    /// Data with a row for each of those values, on which the options and the family can be settled in the usual way.
    ///
    /// Its predictors are `ones`, which it resizes. They have logarithms, as the real ones may need.
    pub(super) fn roster<'a>(&self, outline: Outline, ones: &'a mut Vec<f64>) -> Result<Data<'a>> {
        let (target, weights) = self.targets();
        let rows = 0..weights.len();
        let width = outline.names.len();
        ones.resize(rows.len() * width, 1.0);
        let mut roster = Data::new(Design::from_rows(&ones[..], rows.len(), width)?, target).weights(weights);
        roster.strata = outline.source.strata.as_ref().map(|_| vec![String::new(); rows.len()]);
        roster.subjects = outline.source.subject.as_ref().map(|_| vec![0; rows.len()]);
        roster.fold_by = outline.has_fold_by.then(|| vec![0; rows.len()]);
        roster.source = outline.source;
        Ok(roster.names(outline.names).encodings(outline.encodings).left_out(outline.left_out))
    }

    fn targets(&self) -> (Target, Vec<f64>) {
        let weights: Vec<f64> = self.values.values().map(|value| value.1).collect();
        // A word among measurements is an error, which the block that has it will name.
        let is_numeric = self.labelled == 0 || (2 * self.labelled < self.rows() && weights.len() > 2);
        let number = |label: &Label| if let Label::Number(number) = *label { number } else { 1.0 };
        match &self.several[..] {
            [] if is_numeric && self.labelled > 0 => (Target::Numbers(vec![1.0, 2.0, 3.0]), vec![1.0; 3]),
            [] if is_numeric => (Target::Numbers(self.labels().map(number).collect()), weights),
            [] => (Target::Labels(self.labels().cloned().collect()), weights),
            names => (Target::Several(names.iter().map(|name| (name.clone(), vec![1.0])).collect()), vec![1.0]),
        }
    }

    /// The rows before each piece and then in all, by class. There are two classes at least.
    ///
    /// `classes` has that of each of the target's values, or is empty if the folds are not stratified.
    pub(super) fn starts(&self, classes: &[usize]) -> Vec<Vec<usize>> {
        let counts: Vec<_> = match classes {
            [] => vec![(0, &self.rows)],
            _ => classes.iter().copied().zip(self.values.values().map(|value| &value.2)).collect(),
        };
        let mut starts = vec![vec![0; classes.iter().map(|class| class + 1).fold(2, usize::max)]];
        for piece in 0..=self.rows.keys().copied().max().unwrap_or(0) {
            let mut next = starts[piece].clone();
            counts.iter().for_each(|&(class, rows)| next[class] += rows.get(&piece).unwrap_or(&0));
            starts.push(next);
        }
        starts
    }
}
