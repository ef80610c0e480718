//! What a pass looks for, and the evidence that one block gives. No pass changes a cell.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use riata::Kind;
use riata::support::stable_hash;
use serde::{Deserialize, Serialize};

use super::{Recipe, Variable, gaps};
use crate::batch::Batch;
use crate::checks::slips::MOST_SLIPS;
use crate::encoder::Encoder;
use crate::evidence::{Keys, LastRows, Pairs, Place, Spread, Tails, Tally, Totals, Trends};
use crate::outcome::Contents;
use crate::reader::Source;
use crate::request::Form;

/// Of many targets, only the first are set against the predictors.
pub(super) const MOST_OUTCOMES: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Look {
    /// At every column. A predictor is tallied if it is listed here, and otherwise in the blocks where it has text.
    Survey { tallied: BTreeSet<usize> },
    /// At the rows above one that may hold their sums.
    Totals(Place),
    /// At the columns that the survey has cast suspicion on.
    Inspection {
        suspects: Vec<Suspect>,
        pairings: Vec<Pairing>,
        /// One row in this many is paired.
        thinning: usize,
    },
}

/// A column of numbers that may have codes or slips.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Suspect {
    pub slot: usize,
    /// A number near its values.
    pub centre: f64,
    /// With more rows outside this range than there can be slips, its tail is smooth, and it is cleared.
    pub bounds: (f64, f64),
}

/// A slot, and the place among the outcomes of the one that it is set against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Pairing {
    pub slot: usize,
    pub outcome: usize,
}

/// What some blocks showed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Evidence {
    /// The rows that are fitted, and those of them that are training rows.
    pub rows: usize,
    pub training_rows: usize,
    /// As in a selection.
    pub left_out: Vec<usize>,
    pub last_rows: LastRows,
    /// By outcome.
    pub contents: Vec<Contents>,
    pub trends: Vec<Trends>,
    pub spread: Spread,
    /// By slot.
    pub tallies: BTreeMap<usize, Tally>,
    pub keys: BTreeMap<usize, Keys>,
    /// The slots in which a code of the user's occurs.
    pub coded: BTreeSet<usize>,
    /// The slots that have numbers with a per cent sign, each with the first such row.
    pub percents: BTreeMap<usize, Place>,
    /// By slot, whether some block has numbers, and no per cent sign on any.
    pub lacks_percents: Vec<bool>,
    pub totals: Totals,
    /// In the order of the inspection. Each suspect's tails come with its rows that are outside its bounds.
    pub tails: Vec<(usize, Tails)>,
    pub pairs: Vec<Pairs>,
}

/// Either list may be shorter, as a piece may have no rows.
fn merge_each<T>(own: &mut Vec<T>, later: Vec<T>, merge: impl Fn(&mut T, T)) {
    for (place, later) in later.into_iter().enumerate() {
        match own.get_mut(place) {
            Some(own) => merge(own, later),
            None => own.push(later),
        }
    }
}

impl Evidence {
    /// Adds the evidence of later rows.
    pub fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.training_rows += later.training_rows;
        merge_each(&mut self.left_out, later.left_out, |own, later| *own += later);
        self.last_rows.merge(later.last_rows);
        merge_each(&mut self.contents, later.contents, Contents::merge);
        merge_each(&mut self.trends, later.trends, Trends::merge);
        self.spread.merge(later.spread);
        later.tallies.into_iter().for_each(|(slot, tally)| self.tallies.entry(slot).or_default().merge(tally));
        later.keys.into_iter().for_each(|(slot, keys)| self.keys.entry(slot).or_default().merge(keys));
        self.coded.extend(later.coded);
        later.percents.into_iter().for_each(|(slot, first)| _ = self.percents.entry(slot).or_insert(first));
        merge_each(&mut self.lacks_percents, later.lacks_percents, |own, later| *own |= later);
        self.totals.merge(later.totals);
        merge_each(&mut self.tails, later.tails, |(beyond, tails), later| {
            *beyond += later.0;
            tails.merge(later.1);
        });
        merge_each(&mut self.pairs, later.pairs, Pairs::merge);
    }
}

impl Look {
    /// The slots that it needs besides those that say which rows count, or `None` for all.
    pub fn slots(&self) -> Option<Vec<usize>> {
        let Self::Inspection { suspects, pairings, .. } = self else { return None };
        let paired = pairings.iter().map(|pairing| pairing.slot);
        Some(suspects.iter().map(|suspect| suspect.slot).chain(paired).collect())
    }

    /// The evidence of one block of a piece.
    pub fn at(&self, recipe: &Recipe, source: &Source, batch: &Batch, piece: usize) -> Evidence {
        match self {
            Self::Survey { tallied } => survey(recipe, batch, piece, tallied),
            &Self::Totals(place) => {
                let target = recipe.by_row.targets[0].slot;
                let others = (0..batch.width()).filter(|&slot| slot != target && batch.forms[slot] != Form::Key);
                Evidence { totals: Totals::of(batch, others, piece, place), ..Evidence::default() }
            }
            Self::Inspection { suspects, pairings, thinning } => {
                let mut rows = recipe.training_rows(batch, recipe.select(batch, piece).kept);
                let tails = tails_of(batch, &rows, piece, suspects);
                rows.retain(|&row| stable_hash(batch.positions[row]).is_multiple_of(*thinning as u64));
                let outcomes = recipe.by_row.outcomes().take(MOST_OUTCOMES);
                let keys = Vec::from_iter(
                    outcomes.map(|own| Vec::from_iter(rows.iter().map(|&row| own.key(batch.cell(row, own.slot))))),
                );
                let pairs_of = |&Pairing { slot, outcome }: &Pairing| {
                    let plain = Variable { slot, ..Variable::default() };
                    let values =
                        numbers_of(source, batch, &rows, Variable::at(&recipe.variables, slot).unwrap_or(&plain));
                    Pairs::of(values.into_iter().zip(keys[outcome].iter().copied()))
                };
                Evidence { tails, pairs: pairings.iter().map(pairs_of).collect(), ..Evidence::default() }
            }
        }
    }
}

pub(super) fn survey(recipe: &Recipe, batch: &Batch, piece: usize, tallied: &BTreeSet<usize>) -> Evidence {
    let selection = recipe.select(batch, piece);
    let rows = selection.kept.len();
    let outcomes = recipe.by_row.outcomes();
    let training = recipe.training_rows(batch, selection.kept);
    let spread = Spread::of(batch, &training, None);
    let trends = outcomes.clone().take(MOST_OUTCOMES).map(|outcome| {
        let keyed = training.iter().map(|&row| (outcome.key(batch.cell(row, outcome.slot)), row));
        Trends::of(batch, recipe.predictors, keyed.filter(|(key, _)| !key.is_nan()).collect())
    });
    let tally = |slot: usize| (slot, Tally::of(batch, slot, training.iter().copied(), recipe.most_values));
    let keys = |slot: usize| {
        (slot, Keys::of(training.iter().map(|&row| batch.raw(row, slot)), recipe.most_values.saturating_mul(10)))
    };
    let lacks_percents =
        |slot: usize| (spread.lows[slot] < 0.0 || spread.highs[slot] > 0.0) && !batch.percents.contains_key(&slot);
    Evidence {
        rows,
        training_rows: training.len(),
        left_out: selection.left_out,
        last_rows: LastRows::of(batch, recipe.by_row.targets[0].slot, piece),
        contents: outcomes.map(|outcome| Contents::of(batch, outcome.slot, 0..selection.height, piece)).collect(),
        trends: trends.collect(),
        tallies: (0..recipe.predictors)
            .filter(|slot| batch.has_text[*slot] || tallied.contains(slot))
            .map(tally)
            .collect(),
        keys: (0..batch.width()).filter(|&slot| batch.forms[slot] == Form::Key).map(keys).collect(),
        coded: batch.coded.clone(),
        percents: batch.percents.iter().map(|(&slot, &(_, position))| (slot, (piece, position))).collect(),
        lacks_percents: (0..batch.width()).map(lacks_percents).collect(),
        spread,
        ..Evidence::default()
    }
}

/// For each suspect, the rows beyond its bounds, and unless those clear it, its tails.
fn tails_of(batch: &Batch, rows: &[usize], piece: usize, suspects: &[Suspect]) -> Vec<(usize, Tails)> {
    let mut all = Vec::from_iter(suspects.iter().map(|suspect| (0, Tails::about(suspect.centre))));
    let has_bounds = |&index: &usize| suspects[index].bounds != (f64::MIN, f64::MAX);
    let mut open = Vec::from_iter((0..suspects.len()).filter(has_bounds).map(|index| (index, suspects[index], 0)));
    for rows in rows.chunks(64) {
        for cells in rows.iter().map(|&row| batch.row(row)) {
            for (_, Suspect { slot, bounds, .. }, beyond) in &mut open {
                *beyond += usize::from((cells[*slot] < bounds.0) | (cells[*slot] > bounds.1));
            }
        }
        open.iter().for_each(|&(index, _, beyond)| all[index].0 = beyond);
        open.retain(|&(.., beyond)| beyond <= MOST_SLIPS);
    }
    let uncleared = all.iter_mut().zip(suspects).filter(|((beyond, _), _)| *beyond <= MOST_SLIPS);
    let mut uncleared = Vec::from_iter(uncleared.map(|((_, tails), suspect)| (suspect.slot, tails)));
    // Neighbouring cells share a cache line, and so are read together.
    for suspects in uncleared.chunks_mut(128) {
        for &row in rows {
            let cells = batch.row(row);
            let place = (piece, batch.positions[row]);
            suspects.iter_mut().for_each(|(slot, tails)| tails.add(cells[*slot], place));
        }
    }
    all
}

/// A number for each row's cell of a variable, or NaN if it has none. A level's is arbitrary.
fn numbers_of(source: &Source, batch: &Batch, rows: &[usize], variable: &Variable) -> Vec<f64> {
    let slot = variable.slot;
    let encoder = (!variable.is_category()).then(|| Encoder::new(variable.kind.as_ref(), true));
    let of_text = |row: usize| match (&encoder, &variable.kind) {
        (Some(encoder), _) => {
            encoder.encode(batch.cell(row, slot), source, slot).map_or(f64::NAN, |(number, _)| number)
        }
        (_, Some(Kind::Category { .. })) if gaps::is_gap(batch, row, variable) => f64::NAN,
        _ => batch.cell(row, slot).key(),
    };
    let mut known = HashMap::default();
    let number = |&row: &usize| match batch.raw(row, slot) {
        raw if raw.is_nan() => *known.entry(raw.to_bits()).or_insert_with(|| of_text(row)),
        number => number,
    };
    rows.iter().map(number).collect()
}
