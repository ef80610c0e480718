//! Assigns rows to stratified folds. A row's fold follows from its class and from how many of that class came before
//! it, so a stream gets the same folds as a table in memory.

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::SplitMix64;
use serde::{Deserialize, Serialize};

/// Each class's rows take successive shuffles of the labels. Any of those can be made without the ones before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StratifiedAssigner {
    /// By class: the seed of its shuffles, and the first of them.
    classes: Vec<(u64, Vec<u32>)>,
}

impl StratifiedAssigner {
    /// `totals` has the rows of each of two or more classes.
    pub fn new(cells: u32, totals: &[usize], mut random: impl RngExt) -> Self {
        let (mut deck, mut decks): (Vec<u32>, Vec<Vec<u32>>) = ((0..cells).collect(), Vec::new());
        deck.shuffle(&mut random);
        // A class starts where the one before ends, and the last from the other end, so that no fold is empty when rows are few.
        for count in &totals[..totals.len() - 1] {
            decks.push(deck.clone());
            deck.rotate_left(count % cells as usize);
        }
        decks.push(decks[0].iter().rev().copied().collect());
        Self { classes: decks.into_iter().map(|deck| (random.random(), deck)).collect() }
    }

    pub fn cells(&self) -> u32 {
        self.classes[0].1.len() as u32
    }

    /// The labels of rows with these classes, when `before` rows of each class have had theirs.
    pub fn assign(&self, before: &[usize], classes: impl Iterator<Item = usize>) -> impl Iterator<Item = u32> {
        let mut hands: Vec<(usize, Vec<u32>)> = before.iter().map(|&dealt| (dealt, Vec::new())).collect();
        classes.map(move |class| {
            let (seed, first) = &self.classes[class];
            let (dealt, deck) = &mut hands[class];
            let round = *dealt / first.len();
            let place = *dealt % first.len();
            if place == 0 || deck.is_empty() {
                deck.clone_from(first);
                if round > 0 {
                    deck.shuffle(&mut SplitMix64::seed_from_u64(seed.wrapping_add(round as u64)));
                }
            }
            *dealt += 1;
            deck[place]
        })
    }
}
