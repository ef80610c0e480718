//! A model by variable rather than by column: what each does overall, and in each row.

use super::{Model, Variable};
use crate::encoding::Schema;
use crate::{Design, Kind, Level, Predictor, Result, Vote};

/// What a selected variable does.
#[derive(Clone, Debug)]
pub struct Effect<'a> {
    /// The variable.
    pub predictor: Predictor<'a>,
    /// The mean of its term of the linear predictor, over the training rows.
    pub mean: f64,
    /// That term's standard deviation.
    pub sd: f64,
    /// The first of its columns that has a coefficient.
    pub first: &'a Variable,
}

/// One level of a category, against the reference level.
#[derive(Clone, Debug)]
pub struct Contrast<'a> {
    /// The level.
    pub level: &'a Level,
    /// The difference in the linear predictor; `None` for the reference itself.
    pub difference: Option<f64>,
}

/// Each row's linear predictor, as a baseline plus a contribution from each variable.
#[derive(Clone, Debug, Default)]
pub struct Explanation {
    /// The linear predictor of a row that is average in every variable.
    pub baseline: f64,
    /// The selected variables, then the offset if there is one.
    pub names: Vec<String>,
    /// For each of those, how far it moves each row from the baseline.
    pub contributions: Vec<Vec<f64>>,
}

impl Explanation {
    /// The positions in `names` of the `count` that move a row most, and the sum of the others' contributions.
    pub fn largest(&self, row: usize, count: usize) -> (Vec<usize>, f64) {
        let mut order: Vec<usize> = (0..self.names.len()).collect();
        order.sort_by(|&a, &b| self.contributions[b][row].abs().total_cmp(&self.contributions[a][row].abs()));
        let others = order.split_off(count.min(order.len()));
        (order, others.iter().fold(0.0, |sum, &other| sum + self.contributions[other][row]))
    }
}

impl Model {
    pub(crate) fn schema(&self) -> Schema<'_> {
        Schema { names: &self.feature_names, encodings: &self.encodings }
    }

    /// Every variable that was offered.
    pub fn predictors(&self) -> impl Iterator<Item = Predictor<'_>> {
        self.schema().predictors()
    }

    /// The variable that a column belongs to.
    pub fn predictor_of(&self, column: usize) -> Predictor<'_> {
        self.schema().predictor_of(column)
    }

    /// The selected variables, from the largest standard deviation of their contribution down.
    pub fn effects(&self) -> Vec<Effect<'_>> {
        let mut columns: Vec<&Variable> = self.selected.iter().collect();
        columns.sort_unstable_by_key(|variable| variable.column);
        let together = |a: &&Variable, b: &&Variable| b.column < self.predictor_of(a.column).columns.end;
        let mut effects: Vec<Effect> = (columns.chunk_by(together))
            .map(|columns| {
                let terms = columns.iter().map(|own| (self.solution.coefficient(own.column), own.mean));
                let mean: f64 = terms.clone().map(|(value, mean)| value * mean).sum();
                let sd = match columns {
                    [lone] => lone.sd * self.solution.coefficient(lone.column).abs(),
                    // A row has one level, so the levels' means are their shares.
                    _ => (terms.map(|(value, share)| value * value * share).sum::<f64>() - mean * mean).max(0.0).sqrt(),
                };
                Effect { predictor: self.predictor_of(columns[0].column), mean, sd, first: columns[0] }
            })
            .collect();
        effects.sort_by(|a, b| b.sd.total_cmp(&a.sd));
        effects
    }

    /// A category's levels against its reference, which comes first, then by the size of the difference.
    pub fn contrasts<'a>(&self, predictor: &Predictor<'a>) -> Vec<Contrast<'a>> {
        let Some(Kind::Category { levels, reference }) = predictor.kind else { return Vec::new() };
        let value = |level: usize| self.level_coefficient(predictor, level);
        let contrast = |(index, level)| Contrast {
            level,
            difference: (index != *reference).then(|| value(index) - value(*reference)),
        };
        let mut contrasts: Vec<Contrast> = levels.iter().enumerate().map(contrast).collect();
        let size = |contrast: &Contrast| contrast.difference.map_or(f64::INFINITY, f64::abs);
        contrasts.sort_by(|a, b| size(b).total_cmp(&size(a)));
        contrasts
    }

    /// The intercept that goes with [`contrasts`](Self::contrasts): every category is at its reference level.
    pub fn intercept_at_references(&self) -> f64 {
        let at_reference = |predictor: Predictor| match predictor.kind {
            Some(&Kind::Category { reference, .. }) => self.level_coefficient(&predictor, reference),
            _ => 0.0,
        };
        self.solution.intercept + self.effects().into_iter().map(|effect| at_reference(effect.predictor)).sum::<f64>()
    }

    /// Of two levels, the first has no column.
    fn level_coefficient(&self, category: &Predictor, level: usize) -> f64 {
        let place = level.checked_sub(usize::from(category.columns.len() == 1));
        place.map_or(0.0, |place| self.solution.coefficient(category.columns.start + place))
    }

    /// After a vote, each variable that was on any ballot, from the largest share down.
    pub fn votes_by_name(&self) -> Vec<(&str, &Vote)> {
        let mut votes: Vec<_> =
            self.votes.iter().flatten().map(|vote| (self.predictor_of(vote.column).name, vote)).collect();
        votes.dedup_by_key(|(name, _)| *name);
        votes
    }

    /// A variable's contribution to a row, as a constant and a factor on each column.
    ///
    /// A row with none of a category's levels has a level that training never saw, and counts as average.
    pub(super) fn terms_of(&self, effect: &Effect) -> (f64, Vec<(usize, f64)>) {
        let columns = effect.predictor.columns.clone();
        let (constant, by_level) = if columns.len() > 1 { (0.0, effect.mean) } else { (-effect.mean, 0.0) };
        (constant, columns.map(|column| (column, self.solution.coefficient(column) - by_level)).collect())
    }

    /// Splits each row's linear predictor into the variables' contributions.
    pub fn explain(&self, design: &Design, offset: Option<&[f64]>) -> Result<Explanation> {
        self.check_rows(design, offset)?;
        let mut explanation = Explanation { baseline: self.solution.intercept, ..Explanation::default() };
        for effect in self.effects() {
            let (constant, terms) = self.terms_of(&effect);
            let mut contribution = vec![constant; design.rows()];
            design.add_product(terms.into_iter(), &mut contribution);
            explanation.baseline += effect.mean;
            explanation.names.push(effect.predictor.name.to_owned());
            explanation.contributions.push(contribution);
        }
        explanation.names.extend(self.source.offset.clone());
        explanation.contributions.extend(offset.map(<[f64]>::to_vec));
        Ok(explanation)
    }
}
