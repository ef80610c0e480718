//! A model by variable rather than by column: what each does overall, and in each row.

use super::{Predictor, Shape, Variable};
use crate::data::design::Rows;
use crate::data::encoding::Schema;
use crate::{Design, Kind, Level, Result, Solution, Term};

/// What a selected variable does.
#[derive(Clone, Debug)]
pub struct Effect<'a> {
    /// The variable.
    pub term: Term<'a>,
    /// The standard deviation of its term of the linear predictor, without any pairs; with several outputs, the root of
    /// their summed variances.
    pub sd: f64,
    /// The first of its columns that the model uses.
    pub first: &'a Variable,
    /// Its curve, if it bends.
    pub curve: Option<&'a Shape>,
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

impl Predictor {
    pub(crate) fn schema(&self) -> Schema<'_> {
        Schema { width: self.feature_names.len(), encodings: &self.encodings }
    }

    /// Every variable that was offered.
    pub fn terms(&self) -> impl Iterator<Item = Term<'_>> {
        self.schema().variables().map(|columns| self.term_of(columns.start))
    }

    /// The variable that a column belongs to.
    pub fn term_of(&self, column: usize) -> Term<'_> {
        self.schema().term_of(&self.feature_names, column)
    }

    /// The model's one output, or each of its classes or targets.
    pub fn each_output(&self) -> Vec<Output<'_>> {
        let mut columns: Vec<&Variable> = self.selected.iter().collect();
        columns.sort_unstable_by_key(|variable| variable.column);
        let output = |(index, solution)| Output { model: self, index, solution, columns: columns.clone() };
        self.solution.outputs().enumerate().map(output).collect()
    }

    /// The selected variables, from the largest standard deviation of their contribution down. Half of a pair counts for
    /// each of its two.
    pub fn effects(&self) -> Vec<Effect<'_>> {
        let outputs = self.each_output();
        let effect = |(term, first)| {
            let sd = outputs.iter().map(|output| output.moments(&term).1).fold(0.0, f64::hypot);
            let in_pairs = self.shapes_of(&term).filter(|shape| !shape.is_curve()).flat_map(|pair| &pair.sds);
            let whole = in_pairs.fold(sd, |whole, sd| whole.hypot(0.5 * sd));
            let curve = self.curve_of(&term);
            (whole, Effect { term, sd, first, curve })
        };
        let mut effects: Vec<(f64, Effect)> = outputs[0].variables().map(effect).collect();
        effects.sort_by(|a, b| b.0.total_cmp(&a.0));
        effects.into_iter().map(|(_, effect)| effect).collect()
    }

    /// A variable's curve, if it bends.
    pub fn curve_of(&self, term: &Term) -> Option<&Shape> {
        self.shapes_of(term).find(|shape| shape.is_curve())
    }

    /// A variable's curve, and the pairs that it is in.
    pub fn shapes_of(&self, term: &Term) -> impl Iterator<Item = &Shape> + use<'_> {
        let columns = term.columns.clone();
        self.shapes.iter().filter(move |shape| shape.axes.iter().any(|axis| columns.contains(&axis.column())))
    }
}

/// One of a model's linear predictors.
pub struct Output<'a> {
    /// Its intercept and coefficients.
    pub solution: &'a Solution,
    /// Its position among the outputs.
    pub index: usize,
    model: &'a Predictor,
    /// The model's selected columns, rising.
    columns: Vec<&'a Variable>,
}

impl<'a> Output<'a> {
    /// Its class or its target, if the model has several.
    pub fn name(&self) -> Option<String> {
        self.model.outputs.get(self.index).map(ToString::to_string)
    }

    /// The model's selected variables in order, each with its first selected column.
    fn variables(&self) -> impl Iterator<Item = (Term<'a>, &'a Variable)> {
        let together = |a: &&Variable, b: &&Variable| b.column < self.model.term_of(a.column).columns.end;
        self.columns.chunk_by(together).map(|columns| (self.model.term_of(columns[0].column), columns[0]))
    }

    /// The mean and the standard deviation of a variable's term, over the training rows.
    pub fn moments(&self, term: &Term) -> (f64, f64) {
        let [start, end] =
            [term.columns.start, term.columns.end].map(|edge| self.columns.partition_point(|own| own.column < edge));
        let terms = self.columns[start..end].iter().map(|own| (self.solution.coefficient(own.column), own.mean));
        let mean: f64 = terms.clone().map(|(value, mean)| value * mean).sum();
        let variance = if term.is_one_hot() && end - start > 1 {
            // A row has one level, so the levels' means are their shares.
            (terms.map(|(value, share)| value * value * share).sum::<f64>() - mean * mean).max(0.0)
        } else {
            // Any other term of several columns must make them uncorrelated.
            self.columns[start..end].iter().map(|own| (own.sd * self.solution.coefficient(own.column)).powi(2)).sum()
        };
        let curve = self.model.curve_of(term);
        (mean, curve.map_or(variance.sqrt(), |curve| curve.sds[self.index]))
    }

    /// A category's levels against its reference, which comes first, then by the size of the difference.
    pub fn contrasts(&self, term: &Term<'a>) -> Vec<Contrast<'a>> {
        let Some(Kind::Category { levels, reference }) = term.kind else { return Vec::new() };
        let value = |level: usize| self.level_coefficient(term, level);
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
        let at_reference = |(term, _): (Term, _)| match term.kind {
            Some(&Kind::Category { reference, .. }) => self.level_coefficient(&term, reference),
            _ => 0.0,
        };
        self.solution.intercept + self.variables().map(at_reference).sum::<f64>()
    }

    /// Of two levels, the first has no column.
    fn level_coefficient(&self, category: &Term, level: usize) -> f64 {
        let place = level.checked_sub(usize::from(category.columns.len() == 1));
        place.map_or(0.0, |place| self.solution.coefficient(category.columns.start + place))
    }

    /// A variable's term less its mean, and that mean.
    ///
    /// A row with none of a category's levels has a level that training never saw, and counts as average.
    fn contribution(&self, term: &Term) -> (Solution, f64) {
        let columns = term.columns.clone();
        let mean = self.moments(term).0;
        let (constant, by_level) = if term.is_one_hot() { (0.0, mean) } else { (-mean, 0.0) };
        (
            Solution::new(
                constant,
                columns.map(|column| (column, self.solution.coefficient(column) - by_level)).collect(),
            ),
            mean,
        )
    }

    /// The same solution, written so that an unseen level counts as average.
    pub(super) fn for_unseen_levels(&self) -> Solution {
        let mut intercept = self.solution.intercept;
        let mut terms = Vec::new();
        for (own, mean) in self.variables().map(|(term, _)| self.contribution(&term)) {
            intercept += mean + own.intercept;
            terms.extend(own.terms());
        }
        Solution::new(intercept, terms)
    }

    /// Splits each row's linear predictor into the variables' contributions. A pair's is shared equally by its two.
    pub fn explain(&self, design: &Design, offset: Option<&[f64]>) -> Result<Explanation> {
        let offset = self.model.check_rows(design, offset)?;
        let design = &self.model.with_logs(design)?;
        let mut explanation = Explanation { baseline: self.solution.intercept, ..Explanation::default() };
        for Effect { term, .. } in self.model.effects() {
            let (own, mean) = self.contribution(&term);
            explanation.baseline += mean;
            explanation.names.push(term.name.to_owned());
            let mut contribution = own.apply(design, None);
            for shape in self.model.shapes_of(&term) {
                let share = (shape.axes.len() as f64).recip();
                shape.add_to(&mut contribution, share, self.index, design, &Rows::Span(0..design.rows()));
            }
            explanation.contributions.push(contribution);
        }
        explanation.names.extend(self.model.source.offset.clone());
        explanation
            .contributions
            .extend(offset.map(|offset| offset[self.index * design.rows()..][..design.rows()].to_vec()));
        Ok(explanation)
    }
}
