//! What some pieces of a table found, which adds up over them in their order.

use std::collections::{BTreeMap, BTreeSet};

use riata::blocks::{Answer, Census};
use serde::{Deserialize, Serialize};

use super::kept::Kept;
use crate::fitting::Spread;
use crate::fitting::codes::Suspect;
use crate::fitting::sums::Tail;
use crate::heading::Heading;

/// What some pieces found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub(super) heading: Heading,
    pub(super) tallies: Vec<Kept>,
    pub(super) census: Census,
    pub(super) tail: Tail,
    /// The rows that lack each target, and last those that lack a predictor.
    pub(super) left_out: Vec<usize>,
    pub(super) notes: Vec<String>,
    /// The slots that have numbers with a per cent sign, each with where the first is; and those that have others.
    pub(super) percents: BTreeMap<usize, String>,
    pub(super) unsigned: BTreeSet<usize>,
    pub(super) spread: Spread,
    pub(super) answer: Answer,
    pub(super) suspects: Vec<Suspect>,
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

impl Reply {
    /// Adds the reply of later rows.
    pub fn merge(&mut self, later: Self) {
        self.tallies.resize(self.tallies.len().max(later.tallies.len()), Kept::default());
        merge_each(&mut self.tallies, later.tallies, Kept::merge);
        merge_each(&mut self.left_out, later.left_out, |own, later| *own += later);
        merge_each(&mut self.suspects, later.suspects, |own, later| own.merge(&later));
        later.percents.into_iter().for_each(|(slot, first)| _ = self.percents.entry(slot).or_insert(first));
        self.unsigned.extend(later.unsigned);
        self.notes.extend(later.notes);
        self.census.merge(later.census);
        self.tail.merge(later.tail);
        self.spread.merge(later.spread);
        self.answer.merge(&later.answer);
    }
}
