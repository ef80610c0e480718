//! Picks the predictors that the survey has cast suspicion on, takes a closer look at them, and runs the checks.

use riata::{Kind, Result};

use super::look::{MOST_OUTCOMES, Pairing, Suspect};
use super::{Evidence, Look, Passes, Recipe, Setup, Variable};
use crate::checks::leaks::{self, Comparison, OutcomeKind};
use crate::checks::subjects::{self, Candidate};
use crate::checks::{Action, Finding, MANY_PREDICTORS, Repair, codes, differences, outcomes, slips};
use crate::evidence::{Pairs, Tails};
use crate::reader::Source;

/// More rows than this add nothing to the judging of a leak.
const MOST_PAIRED_ROWS: usize = 20_000;

/// The most numeric predictors that are set against one outcome, and the least trend that they must have.
const MOST_PAIRED: usize = 32;
const LEAST_TREND: f32 = 0.5;

/// A table's predictors, as the survey showed them.
pub(super) struct Inspection<'a, 'b> {
    pub setup: &'a Setup<'a>,
    pub source: &'a Source<'b>,
    pub recipe: &'a Recipe,
    pub survey: &'a Evidence,
}

impl Inspection<'_, '_> {
    fn column(&self, slot: usize) -> usize {
        self.recipe.request.columns[slot]
    }

    /// The variables that the user has not exempted.
    fn checked(&self) -> impl Iterator<Item = &Variable> + Clone {
        self.recipe.variables.iter().filter(|variable| !self.setup.is_as_is(self.column(variable.slot)))
    }

    /// The columns of numbers whose lowest or highest value is far out or looks like a code.
    fn suspects(&self) -> Vec<Suspect> {
        let spread = &self.survey.spread;
        let suspect = |slot: usize| {
            let low = spread.lows[slot];
            let high = spread.highs[slot];
            // Within so short a range there is no room for a code or a slip among whole numbers.
            if high <= low || (high - low <= 2.0 && low.fract() == 0.0 && high.fract() == 0.0) {
                return None;
            }
            let may_have_codes = (low < 0.0 && codes::has_shape(low)) || (high > 0.0 && codes::has_shape(high));
            let bounds = match slips::suspect_ends(spread, slot) {
                _ if may_have_codes => (f64::MIN, f64::MAX),
                [None, None] => return None,
                [below, above] => (below.unwrap_or(f64::MIN), above.unwrap_or(f64::MAX)),
            };
            Some(Suspect { slot, centre: 0.0_f64.clamp(low, high), bounds })
        };
        self.checked()
            .filter(|variable| variable.kind.is_none())
            .filter_map(|variable| suspect(variable.slot))
            .collect()
    }

    fn may_be_entry(&self, variable: &Variable, outcome: usize) -> bool {
        let is_time = self.recipe.by_row.event.is_some() && outcome == 0;
        is_time && variable.kind.is_none() && outcomes::names_entry(self.source.name_of(variable.slot))
    }

    /// What is set against each outcome: identifiers, all that has text, and the numbers with the clearest trends.
    fn pairings(&self) -> Vec<Pairing> {
        let mut pairings = Vec::from_iter(self.setup.hinted.iter().map(|&(slot, _)| Pairing { slot, outcome: 0 }));
        let is_small = self.recipe.variables.len() <= MOST_PAIRED && self.survey.training_rows <= MOST_PAIRED_ROWS;
        for (outcome, trends) in self.survey.trends.iter().enumerate() {
            let (always, mut numbers): (Vec<_>, Vec<_>) =
                self.checked().partition(|variable| variable.kind.is_some() || self.may_be_entry(variable, outcome));
            numbers.retain(|variable| is_small || trends.strength(variable.slot) >= LEAST_TREND);
            numbers.sort_by(|a, b| trends.strength(b.slot).total_cmp(&trends.strength(a.slot)));
            numbers.truncate(MOST_PAIRED);
            pairings.extend(always.into_iter().chain(numbers).map(|variable| Pairing { slot: variable.slot, outcome }));
        }
        pairings.sort_unstable();
        pairings
    }

    /// Codes, slips and detection limits.
    fn check_values(&self, mut suspects: Vec<(usize, Tails)>) -> Vec<Finding> {
        let offered = self.recipe.variables.len();
        let of_texts = |variable: &Variable| {
            let tally = self.survey.tallies.get(&variable.slot)?;
            match variable.kind {
                None => codes::limits(variable.slot, tally),
                Some(Kind::Date { .. }) => codes::among_dates(variable.slot, tally),
                _ => None,
            }
        };
        let mut findings = Vec::from_iter(self.checked().filter_map(of_texts));
        for (slot, tails) in &mut suspects {
            findings.extend(codes::among_numbers(*slot, tails));
        }
        let standing_out = slips::standing_out(
            suspects.iter().map(|(_, tails)| tails).chain(self.survey.contents.iter().map(|own| &own.numbers)),
        );
        for (slot, tails) in &suspects {
            findings.extend(slips::in_predictor(*slot, self.source.name_of(*slot), tails, &standing_out, offered));
        }
        // Among so many columns some always look odd, and nobody can check them all.
        findings.retain(|finding| offered <= MANY_PREDICTORS || finding.action != Action::LeaveAlone);
        findings
    }

    /// The columns that say whose each row is, the best first.
    fn check_subjects(&self, paired: &[(Pairing, Pairs)]) -> Vec<Finding> {
        let with_target = |slot: usize| {
            let place = paired.binary_search_by_key(&Pairing { slot, outcome: 0 }, |&(pairing, _)| pairing);
            place.ok().map(|place| &paired[place].1)
        };
        let named = |&(slot, hint): &(usize, _)| {
            let variable = self.recipe.variables.iter().find(|own| self.column(own.slot) == self.column(slot));
            let levels = variable.map_or(&[][..], Variable::levels);
            Some(Candidate {
                slot,
                name: self.source.name_of(slot),
                hint,
                keys: self.survey.keys.get(&slot)?,
                levels,
                with_target: with_target(slot)?,
            })
        };
        let unnamed = |variable: &Variable| {
            let pairs = with_target(variable.slot).filter(|_| variable.is_category())?;
            let column = self.setup.column(self.source.reader, self.column(variable.slot));
            subjects::unnamed(variable.slot, column.name, variable.levels(), pairs)
                .filter(|_| !column.is_categorical && !column.is_listed)
        };
        let candidates = Vec::from_iter(self.setup.hinted.iter().filter_map(named));
        subjects::choose(&candidates, || self.checked().find_map(unnamed))
    }

    fn outcome_kind(&self, outcome: usize) -> OutcomeKind {
        let by_row = &self.recipe.by_row;
        match (by_row.targets.get(outcome), &by_row.event) {
            (None, _) => OutcomeKind::Classes,
            (_, Some(_)) => OutcomeKind::SurvivalTime,
            (Some(target), _) if target.has_classes(&self.survey.contents[outcome], self.recipe.family) => {
                OutcomeKind::Classes
            }
            _ => OutcomeKind::Number,
        }
    }

    /// Leaks and entry times, among the variables as the findings so far have repaired them.
    fn check_leaks(&self, paired: &[(Pairing, Pairs)], repaired: &[Variable]) -> Vec<Finding> {
        let outcomes = Vec::from_iter(self.recipe.by_row.outcomes().take(MOST_OUTCOMES));
        let check = |&(Pairing { slot, outcome }, ref pairs): &(Pairing, Pairs)| {
            let variable = Variable::at(repaired, slot)?;
            let rows = &pairs.rows_without(|value| variable.is_made_missing(value));
            let names = [slot, outcomes[outcome].slot].map(|slot| self.source.name_of(slot));
            let entry = self.may_be_entry(variable, outcome).then(|| outcomes::entry(slot, names, rows)).flatten();
            let comparison = Comparison {
                slot,
                rows,
                is_category: variable.is_category(),
                outcome: names[1],
                kind: self.outcome_kind(outcome),
                offered: self.recipe.variables.len(),
            };
            entry.or_else(|| comparison.finding())
        };
        let mut findings = Vec::from_iter(paired.iter().filter_map(check));
        // Of a column's findings against the time and the event, the one that acts is enough.
        findings.sort_by_key(|finding| (finding.slot, finding.action == Action::LeaveAlone));
        findings.dedup_by_key(|finding| finding.slot);
        let left_out = findings.iter().filter(|finding| finding.action != Action::LeaveAlone).count();
        let leaves_none = left_out == repaired.len() && self.setup.packed.is_empty();
        let must_stay = |finding: &&mut Finding| leaves_none || self.setup.is_unpenalized(self.column(finding.slot));
        findings.iter_mut().filter(must_stay).for_each(leaks::keep);
        findings
    }

    /// A difference or a sum that gives the first target, among the numbers and dates that are no leak by themselves.
    fn check_differences(
        &self,
        paired: &[(Pairing, Pairs)],
        repaired: &[Variable],
        leaks: &[Finding],
    ) -> Option<Finding> {
        let is_open = |slot: usize| {
            let is_measured = Variable::at(repaired, slot).is_some_and(|variable| !variable.is_category());
            is_measured && leaks.iter().all(|leak| leak.slot != slot)
        };
        let open = paired.iter().filter(|(own, _)| own.outcome == 0 && is_open(own.slot)).take(2 * MOST_PAIRED);
        let columns = Vec::from_iter(open.map(|(own, pairs)| (own.slot, self.source.name_of(own.slot), pairs)));
        let target = self.recipe.by_row.targets.first().filter(|_| self.outcome_kind(0) != OutcomeKind::Classes)?;
        differences::find(&columns, self.source.name_of(target.slot))
    }

    /// `repaired` gives the variables after some findings.
    pub fn findings(
        &self,
        passes: &dyn Passes,
        repaired: impl Fn(&[Finding]) -> Vec<Variable>,
    ) -> Result<Vec<Finding>> {
        let suspects = self.suspects();
        let pairings = self.pairings();
        let thinning = self.survey.training_rows.div_ceil(MOST_PAIRED_ROWS);
        let look = Look::Inspection { suspects: suspects.clone(), pairings: pairings.clone(), thinning };
        let evidence = passes.look(self.recipe, look)?;
        let paired = Vec::from_iter(pairings.into_iter().zip(evidence.pairs));
        let mut findings = self.check_subjects(&paired);
        let uncleared = suspects.iter().zip(evidence.tails).filter(|(_, (beyond, _))| *beyond <= slips::MOST_SLIPS);
        findings.extend(self.check_values(uncleared.map(|(suspect, (_, tails))| (suspect.slot, tails)).collect()));
        let variables = repaired(&findings);
        let mut leaks = self.check_leaks(&paired, &variables);
        leaks.extend(self.check_differences(&paired, &variables, &leaks));
        // What is left out needs no note on its values.
        let is_left_out =
            |slot: usize| leaks.iter().any(|leak| leak.slot == slot && leak.action == Action::Repair(Repair::LeaveOut));
        findings.retain(|finding| !is_left_out(finding.slot));
        findings.extend(leaks);
        Ok(findings)
    }
}
