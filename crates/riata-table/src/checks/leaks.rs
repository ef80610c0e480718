//! Predictors that restate the target, the event or the time, by their values or by where they are missing.

use indexmap::IndexMap;
use riata::Severity;
use riata::support::number_labels;

use super::restatement::is_formula;
use super::{Action, Finding, MANY_PREDICTORS, Repair, Wording};

static RESTATEMENTS: Wording = Wording {
    severity: Severity::Info,
    opening: "Left out as leaks, which say again what is to be predicted:",
    closing: "If one is known beforehand, listing it under as_is keeps it.",
};

pub(super) static POSSIBLE_LEAKS: Wording = Wording {
    severity: Severity::Leak,
    opening: "Check what may give the target away:",
    closing: "If it is derived from the target or known only afterwards, leave it out with drop. If not, list it under as_is. Until then there is no verdict on the performance.",
};

/// The least share of full agreement between ranks. For two classes, it is an AUC of 0.9975.
const AGREEMENT: f64 = 0.995;

/// A pattern counts if chance would give it, in any of the columns, less than once in e to this power of tables.
const EVIDENCE: f64 = 7.0;

/// A predictor set against one outcome.
pub(crate) struct Comparison<'a> {
    pub slot: usize,
    /// The predictor's value and the outcome in each row.
    pub rows: &'a [(f64, f64)],
    pub is_category: bool,
    pub outcome: &'a str,
    pub kind: OutcomeKind,
    /// The number of predictors, any of which could have matched by chance.
    pub offered: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OutcomeKind {
    Classes,
    Number,
    SurvivalTime,
}

/// For each of a predictor's values, its rows in each class.
struct Crosstab {
    by_value: IndexMap<u64, Vec<usize>>,
    totals: Vec<usize>,
}

impl Crosstab {
    fn new(rows: &[(f64, f64)]) -> Self {
        let classes = number_labels(rows.iter().map(|(_, class)| class.to_bits()));
        let mut totals = vec![0; classes.iter().max().map_or(0, |last| last + 1)];
        let mut by_value = IndexMap::new();
        for ((value, _), class) in rows.iter().zip(classes) {
            by_value.entry(value.to_bits()).or_insert_with(|| vec![0; totals.len()])[class] += 1;
            totals[class] += 1;
        }
        Self { by_value, totals }
    }

    fn rows(&self) -> usize {
        self.totals.iter().sum()
    }

    /// Minus the log of the chance that a row has this class.
    fn surprise(&self, class: usize) -> f64 {
        (self.rows() as f64 / self.totals[class] as f64).ln()
    }

    /// Whether a rule with so many free choices of a class, and so many errors, fits better than chance allows.
    fn is_beyond_chance(&self, choices: f64, errors: usize, offered: usize) -> bool {
        let entropy: f64 = (0..self.totals.len()).map(|class| self.totals[class] as f64 * self.surprise(class)).sum();
        let cost = choices * (self.totals.len() as f64).ln() + errors as f64 * (self.rows() as f64).ln();
        entropy - cost - (offered as f64).ln() > EVIDENCE
    }

    /// The rows that are wrong when each value stands for its commonest class.
    fn errors(&self) -> usize {
        self.rows() - self.by_value.values().filter_map(|counts| counts.iter().max()).sum::<usize>()
    }

    /// For two classes, the fewest rows that are wrong when one value stands for one class and all others for the other.
    fn errors_by_one_value(&self) -> Option<usize> {
        let &[first, second] = &self.totals[..] else { return None };
        self.by_value.values().map(|counts| (first - counts[0] + counts[1]).min(second - counts[1] + counts[0])).min()
    }

    /// Whether the values are the classes under other names, or one of them marks one of two classes.
    fn is_restatement(&self, offered: usize) -> bool {
        let is_renamed = self.by_value.len() == self.totals.len() && self.errors() == 0;
        (is_renamed || self.errors_by_one_value() == Some(0))
            && self.is_beyond_chance(self.totals.len() as f64, 0, offered)
    }

    /// Whether so few errors are suspiciously few: one row in twenty, and a quarter of those that guessing makes.
    fn are_few(&self, errors: usize, choices: f64, offered: usize) -> bool {
        let by_guessing = self.rows() - self.totals.iter().max().unwrap_or(&0);
        20 * errors <= self.rows() && 4 * errors <= by_guessing && self.is_beyond_chance(choices, errors, offered)
    }

    /// Whether one value occurs in a single class only, and in a third of it or more.
    fn has_marker(&self, offered: usize) -> bool {
        self.by_value.values().any(|counts| {
            let mut seen = counts.iter().enumerate().filter(|&(_, &count)| count > 0);
            let (Some((class, &count)), None) = (seen.next(), seen.next()) else { return false };
            3 * count >= self.totals[class] && count as f64 * self.surprise(class) - (offered as f64).ln() > EVIDENCE
        })
    }
}

/// Twice the ranks, about their mean. Equal values share a rank.
fn ranks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut order = Vec::from_iter(values.zip(0..));
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![0.0; order.len()];
    let mut below = 0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        tied.iter().for_each(|&(_, row)| ranks[row] = (2 * below + tied.len()) as f64 - order.len() as f64);
        below += tied.len();
    }
    ranks
}

/// Whether the values put the rows in the outcome's order, or its reverse, as far as ties allow.
fn sorts_alike(rows: &[(f64, f64)], offered: usize) -> bool {
    let own = ranks(rows.iter().map(|row| row.0));
    let outcome = ranks(rows.iter().map(|row| row.1));
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let shared = product(&own, &outcome).abs();
    let squares = [product(&own, &own), product(&outcome, &outcome)];
    // Among thousands of columns, one may order a few rows by chance.
    let evidence = shared * (rows.len() as f64 / (squares[0] * squares[1])).sqrt();
    // The product equals the coarser one's square exactly when the finer one only breaks its ties.
    evidence > (2.0 * (offered as f64).ln()).sqrt() + 2.0 && shared >= AGREEMENT * squares[0].min(squares[1])
}

/// Replaces each level by the mean outcome of its rows, unless the levels have so few rows that those would agree anyway.
fn by_level_means(rows: &[(f64, f64)]) -> Option<Vec<(f64, f64)>> {
    let levels = number_labels(rows.iter().map(|(level, _)| level.to_bits()));
    let mut sums = vec![(0.0, 0.0); levels.iter().max()? + 1];
    levels
        .iter()
        .zip(rows)
        .for_each(|(&level, (_, outcome))| sums[level] = (sums[level].0 + outcome, sums[level].1 + 1.0));
    let replaced = levels.iter().zip(rows).map(|(&level, &(_, outcome))| (sums[level].0 / sums[level].1, outcome));
    (rows.len() >= 5 * sums.len()).then(|| replaced.collect())
}

impl Comparison<'_> {
    fn certain(&self, how: &str) -> Option<Finding> {
        Some(Finding::repair(self.slot, Repair::LeaveOut, &RESTATEMENTS, format!("{how} '{}'", self.outcome)))
    }

    fn possible(&self, how: &str) -> Option<Finding> {
        Some(Finding::doubt(self.slot, &POSSIBLE_LEAKS, format!("{how} '{}'", self.outcome)))
    }

    /// Only an exact restatement is a repair.
    pub fn finding(&self) -> Option<Finding> {
        let rows = Vec::from_iter(self.rows.iter().copied().filter(|(_, outcome)| !outcome.is_nan()));
        let present = Vec::from_iter(rows.iter().copied().filter(|(value, _)| !value.is_nan()));
        if self.kind == OutcomeKind::Classes { self.with_classes(&rows, &present) } else { self.with_numbers(&present) }
    }

    fn with_classes(&self, rows: &[(f64, f64)], present: &[(f64, f64)]) -> Option<Finding> {
        let gaps =
            Crosstab::new(&Vec::from_iter(rows.iter().map(|&(value, class)| (f64::from(value.is_nan()), class))));
        if gaps.is_restatement(self.offered) {
            return self.certain("its gaps restate");
        }
        let values = Crosstab::new(present);
        let is_mostly_present = 2 * present.len() >= rows.len();
        let is_screened = self.offered > MANY_PREDICTORS && !self.is_category;
        if is_mostly_present && values.is_restatement(self.offered) {
            // A recessive variant may be in every case and no control.
            let may_be_variant = is_screened && values.by_value.len() > values.totals.len();
            return if may_be_variant { self.possible("alone, it gives") } else { self.certain("its values restate") };
        }
        let choices = values.by_value.len() as f64;
        let has_few_values = present.len() >= 5 * values.by_value.len();
        let nearly_restates = (has_few_values && values.are_few(values.errors(), choices, self.offered))
            || values.errors_by_one_value().is_some_and(|errors| values.are_few(errors, 2.0, self.offered));
        // A marker of one class among several is a finding, and no leak.
        let has_two = gaps.totals.len() == 2;
        if is_mostly_present
            && ((nearly_restates && !is_screened)
                || (has_two && !self.is_category && sorts_alike(present, self.offered)))
        {
            return self.possible("alone, it all but gives");
        }
        let gaps_tell = has_two && (gaps.has_marker(self.offered) || gaps.are_few(gaps.errors(), 2.0, self.offered));
        self.possible("its gaps all but give").filter(|_| gaps_tell)
    }

    fn with_numbers(&self, present: &[(f64, f64)]) -> Option<Finding> {
        let sorts = "its order is almost exactly that of";
        if self.is_category {
            return self
                .possible(sorts)
                .filter(|_| by_level_means(present).is_some_and(|rows| sorts_alike(&rows, self.offered)));
        }
        if sorts_alike(present, self.offered) {
            return if is_formula(present) { self.certain("its values restate") } else { self.possible(sorts) };
        }
        // Another time to an event, such as relapse, ends with the follow-up wherever that event never came.
        let equal = present.iter().filter(|(own, time)| own == time).map(|(own, _)| own.to_bits());
        let is_time = self.kind == OutcomeKind::SurvivalTime
            && 4 * equal.clone().count() >= present.len()
            && number_labels(equal).into_iter().max() >= Some(12);
        self.possible("in many rows it equals").filter(|_| is_time)
    }
}

/// Turns a restatement into a doubt, for a column that cannot be left out.
pub(crate) fn keep(finding: &mut Finding) {
    if finding.action == Action::Repair(Repair::LeaveOut) {
        finding.action = Action::LeaveAlone;
        finding.wording = Some(&POSSIBLE_LEAKS);
    }
}
