//! Effects that stay valid after selection, by double selection (Belloni, Chernozhukov and Hansen 2014).
//!
//! Searches find what predicts the target, with the variable and without it, and what predicts the variable. The effect
//! is adjusted for all of that, so a confounder that is missed is weak twice over. Beyond squared error, the last search
//! is weighted by the loss's curvature (Belloni, Chernozhukov and Wei 2016).

use indexmap::IndexSet;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::Inference;
use super::adjustment::{Adjustment, Scope};
use super::model_matrix::ModelMatrix;
use super::stepwise::Strictness;
use super::variance::Variance;
use crate::statistics::mean_and_sd;
use crate::{Error, Kind, Result, Solution, list_some};

/// The false discovery rate of the searches.
const RATE: f64 = 0.04;

/// A false predictor of the target makes the interval too short, but a false predictor of the variable only makes it
/// longer. So that search may let in about this many.
const FALSE_PREDICTORS: f64 = 2.0;

/// With fewer effective clusters, the sandwich is too noisy to be believed where it is below the model's variance.
const FEW_CLUSTERS: f64 = 15.0;

/// Each level takes a search of its own.
const MOST_LEVELS: usize = 30;

/// Where the solver's faint ridge supplies more than this share of the information, the data has no finite estimate.
const MOST_FROM_RIDGE: f64 = 0.01;

/// The effect of one unit of a variable, or of one level against the reference, on the linear predictor.
pub(crate) struct Contrast {
    /// The variable's first column.
    pub column: usize,
    /// For a category, the positions of the level and of its reference.
    pub levels: Option<[usize; 2]>,
    pub estimate: f64,
    pub se: f64,
    pub interval: (f64, f64),
    pub p: f64,
    /// A column of each variable, curve or pair that it is adjusted for.
    pub controls: Vec<usize>,
    pub is_imputed: bool,
}

/// As `Contrast::levels`, with the factor on each of the design's columns that gives its effect.
type Wanted = (Option<[usize; 2]>, Vec<(usize, f64)>);

impl Inference<'_> {
    /// The effects of the variables that begin at these columns. Each is adjusted for the others.
    pub fn estimate(mut self, columns: &[usize], hint: &Solution) -> Result<Vec<Contrast>> {
        let named = columns.iter().map(|&column| self.term_to_estimate(column)).collect::<Result<Vec<_>>>()?;
        // A weak straight confounder could not pay for a curve beside it.
        self.terms.part_curves();
        let is_named = |column: &usize| self.terms.group_of(*column).is_some_and(|group| named.contains(&group));
        let others =
            self.terms.all().filter(|term| !named.contains(term) && !self.terms.sources(*term).iter().any(is_named));
        let (covariates, optional): (Vec<_>, Vec<_>) = others.partition(|&term| self.terms.is_unpenalized(term));
        let mut hints = self.terms.used_by(hint);
        hints.retain(|term| optional.binary_search(term).is_ok());
        let forced = [&named[..], &covariates].concat();
        let strictness = Strictness { tests: optional.len(), rate: RATE, false_terms: 0.0 };
        let scope = Scope { response: &self.response, forced: &forced, optional: &optional, hints: &hints, strictness };
        let Adjustment { terms, fitted, matrix, fit, .. } = self.adjust(&scope)?;
        let curvatures = self.response.curvature(&fit).diagonal;

        let mut contrasts = Vec::new();
        for (index, (&term, &column)) in named.iter().zip(columns).enumerate() {
            let mut controls: IndexSet<usize> = terms[..fitted].iter().copied().filter(|&own| own != term).collect();
            let forced = Vec::from_iter(forced.iter().copied().filter(|&own| own != term));
            let without = self.adjust(&Scope { forced: &forced, ..scope })?;
            controls.extend(&without.terms[..without.fitted]);
            drop(without);
            for own in matrix.ranges[index].clone() {
                let response = self.response.of_numbers(matrix.column(own), &curvatures);
                let strictness = Strictness { false_terms: FALSE_PREDICTORS, ..strictness };
                let found = self.adjust(&Scope { response: &response, forced: &forced, strictness, ..scope })?;
                controls.extend(&found.terms[..found.fitted]);
            }
            contrasts.extend(self.contrasts(term, column, Vec::from_iter(controls))?);
        }
        Ok(contrasts)
    }

    fn term_to_estimate(&self, column: usize) -> Result<usize> {
        let columns = self.data.schema().variable_of(column);
        let refusal = |reason: &str| {
            Error::options(format!("estimate has no meaning for '{}', which {reason}", self.name_of(column)))
        };
        let term = columns.clone().find_map(|own| self.terms.group_of(own));
        match term.filter(|&term| self.terms.own_columns(term).any(|own| self.missing_level(column) != Some(own))) {
            None => Err(refusal("is constant or excluded")),
            Some(term) if self.cv_problem.problem.layout.groups[term].variables > 1 => {
                Err(refusal("is in a group with others"))
            }
            Some(_) if columns.len() > MOST_LEVELS => Err(refusal(&format!("has over {MOST_LEVELS} levels"))),
            Some(term) => Ok(term),
        }
    }

    /// One for a number. For a category, one for each level that the rows have, but for the reference and any of gaps.
    fn wanted(&self, term: usize, first: usize) -> Vec<Wanted> {
        let schema = self.data.schema();
        let Some(&Kind::Category { reference, .. }) = schema.kind_of(first) else {
            return vec![(None, vec![(first, 1.0)])];
        };
        if !schema.is_one_hot(first) {
            return vec![(Some([1 - reference, reference]), vec![(first, if reference == 0 { 1.0 } else { -1.0 })])];
        }
        let mut levels =
            Vec::from_iter(self.terms.own_columns(term).filter(|&own| self.missing_level(first) != Some(own)));
        // The commonest level serves where the reference is that of the gaps.
        let reference = levels.remove(levels.iter().position(|&own| own == first + reference).unwrap_or(0));
        levels
            .into_iter()
            .map(|own| (Some([own - first, reference - first]), vec![(own, 1.0), (reference, -1.0)]))
            .collect()
    }

    fn contrasts(&self, term: usize, column: usize, controls: Vec<usize>) -> Result<Vec<Contrast>> {
        let wanted = self.wanted(term, column);
        let raw_columns = Vec::from_iter(self.terms.columns(term));
        let first_columns = Vec::from_iter(controls.iter().filter_map(|&own| self.terms.columns(own).next()));
        let refusal = |reason: &str| {
            Error::data(format!("the effect of '{}' cannot be estimated, as {reason}", self.name_of(column)))
        };
        let analyse = |matrix: &ModelMatrix| {
            // The variable comes last, so that it is the one to be left out if it is aliased.
            let all = Vec::from_iter(0..=controls.len());
            let fit = self.regress(matrix, &self.response, &all)?;
            let precision = self.precision(matrix, &fit, &all)?;
            let range = matrix.ranges[controls.len()].clone();
            if precision.residual_freedom < 2.0 {
                return Err(refusal("the rows are too few for the variables that it must be adjusted for"));
            }
            if !range.clone().all(|own| precision.has(own)) {
                let is_cause = |&index: &usize| precision.causes.iter().any(|own| matrix.ranges[index].contains(own));
                let causes = (0..controls.len()).filter(is_cause).map(|index| first_columns[index]);
                let causes = causes.map(|own| {
                    self.terms.group_of(own).and_then(|group| self.terms.sources(group).first().copied()).unwrap_or(own)
                });
                let names = list_some(&Vec::from_iter(causes.map(|own| self.name_of(own))), 8);
                return Err(refusal(&format!("it follows exactly from {names}. Leave out what restates it")));
            }
            let estimate = |(levels, factors): &Wanted| {
                let transform = &matrix.transforms[controls.len()];
                let factor = |own: usize| {
                    let rows =
                        factors.iter().filter_map(|(raw, factor)| Some((raw_columns.binary_search(raw).ok()?, factor)));
                    rows.filter(|_| range.contains(&own))
                        .map(|(row, factor)| factor * transform[(row, own - range.start)])
                        .sum::<f64>()
                };
                let mut variance = precision.variance(factor, None);
                if variance.from_ridge > MOST_FROM_RIDGE && !self.response.sample.encoded_target.loss.is_quadratic() {
                    let what = match (self.data.schema().kind_of(column), levels) {
                        (Some(Kind::Category { levels: all, .. }), Some([level, reference])) => {
                            format!("the level '{}' against '{}'", all[*level].label(), all[*reference].label())
                        }
                        _ => "it".to_owned(),
                    };
                    return Err(refusal(&format!(
                        "{what} separates the outcomes, or all but follows from the other variables. Merge any rare levels"
                    )));
                }
                if variance.freedom < FEW_CLUSTERS {
                    variance.robust = variance.robust.max(variance.model);
                }
                Ok((range.clone().map(|own| factor(own) * fit.coefficients[own]).sum(), variance))
            };
            wanted.iter().map(estimate).collect::<Result<Vec<(f64, Variance)>>>()
        };
        let imputations = self.on_imputations(&[&controls[..], &[term]].concat(), analyse)?;
        let contrast = |(index, &(levels, _)): (usize, &Wanted)| {
            let (estimate, se, distribution) = pooled(&Vec::from_iter(imputations.iter().map(|own| &own[index])));
            let distribution = distribution.ok_or_else(|| refusal("the target is fitted exactly"))?;
            let reach = se * distribution.inverse_cdf(0.975);
            Ok(Contrast {
                column,
                levels,
                estimate,
                se,
                interval: (estimate - reach, estimate + reach),
                p: 2.0 * distribution.sf((estimate / se).abs()),
                controls: first_columns.clone(),
                is_imputed: imputations.len() > 1,
            })
        };
        wanted.iter().enumerate().map(contrast).collect()
    }
}

/// The estimate, its standard error, and the distribution of their ratio, by Rubin's (1987) rules.
fn pooled(imputations: &[&(f64, Variance)]) -> (f64, f64, Option<StudentsT>) {
    let count = imputations.len() as f64;
    let (estimate, sd) = mean_and_sd(&Vec::from_iter(imputations.iter().map(|own| own.0)));
    let within = imputations.iter().map(|own| own.1.robust).sum::<f64>() / count;
    let between = if count > 1.0 { (1.0 + count.recip()) * sd * sd } else { 0.0 };
    let variance = within + between;
    // Satterthwaite's degrees of freedom, for the sum of the two parts.
    let of_within = imputations.iter().map(|own| own.1.freedom).sum::<f64>() / count;
    let freedom =
        ((within / variance).powi(2) / of_within + (between / variance).powi(2) / (count - 1.0).max(1.0)).recip();
    (estimate, variance.sqrt(), StudentsT::new(0.0, 1.0, freedom).ok())
}
