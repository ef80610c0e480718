//! Finding rows that are copies of each other, and telling them from rows that agree by chance.

use foldhash::HashMap;

use crate::counts::{Counts, stable_hash};
use crate::design::{Design, hash_term};
use crate::family::Outcome;

/// Hashes of a row's even columns, of its odd columns and of its target. Rows with equal values have equal hashes.
pub(crate) type Fingerprint = [u64; 3];

/// The place of the target's hash.
const TARGET: usize = 2;

/// The most distinct rows from which chance agreement is judged.
pub(crate) const MOST_DISTINCT: usize = 100_000;

/// Fewer distinct rows than this are the cells of a small contingency table.
const LEAST_DISTINCT: usize = 10;

/// Copies must be this many times commoner than chance would make them.
const EXCESS: f64 = 5.0;

/// Each row's fingerprint, with no column in it yet.
fn of_targets(outcome: &Outcome) -> Vec<Fingerprint> {
    let mut prints = vec![[0_u64; 3]; outcome.height()];
    let times = outcome.risk_sets.as_ref().map(|sets| &sets.times[..]);
    for (output, values) in outcome.values.chunks(outcome.height()).chain(times).enumerate() {
        // Numbered down from the top, apart from the columns of the design.
        let factor = stable_hash(usize::MAX - output) | 1;
        for (print, &value) in prints.iter_mut().zip(values) {
            print[TARGET] = print[TARGET].wrapping_add(hash_term(value, factor));
        }
    }
    prints
}

/// A fingerprint for every row, which is complete for those that are listed.
pub(crate) fn fingerprints(design: &Design, outcome: &Outcome, rows: &[usize]) -> Vec<Fingerprint> {
    let mut prints = of_targets(outcome);
    design.add_hashes(0..design.columns(), rows, &mut prints);
    prints
}

/// Keeps every row whose fingerprint another has, and about one in sixteen of the rest (a Bloom filter with one hash).
fn keep_colliding(rows: &[usize], prints: &[Fingerprint]) -> Vec<usize> {
    let words = (rows.len() / 4).next_power_of_two();
    let locate = |row: usize| {
        let hash = stable_hash(prints[row].into_iter().fold(0, u64::wrapping_add));
        ((hash >> 6) as usize & (words - 1), 1_u64 << (hash & 63))
    };
    let mut seen = vec![[0_u64; 2]; words];
    for &row in rows {
        let (word, bit) = locate(row);
        let [once, twice] = &mut seen[word];
        *twice |= *once & bit;
        *once |= bit;
    }
    let collides = |&row: &usize| {
        let (word, bit) = locate(row);
        seen[word][1] & bit != 0
    };
    rows.iter().copied().filter(collides).collect()
}

/// Whether any two rows are equal. On continuous data the first few columns settle it, so most of X is never read.
fn has_equal_rows(design: &Design, outcome: &Outcome, rows: &[usize]) -> bool {
    let mut prints = of_targets(outcome);
    let mut rows = keep_colliding(rows, &prints);
    let mut done = 0;
    while done < design.columns() && !rows.is_empty() {
        let end = (4 * done + 2).min(design.columns());
        design.add_hashes(done..end, &rows, &mut prints);
        rows = keep_colliding(&rows, &prints);
        done = end;
    }
    Counts::from_iter(rows.iter().map(|&row| prints[row])).iter().len() < rows.len()
}

/// For each of the distinct rows, the other rows that share its key; and the number of keys.
fn others_sharing(counts: &[(Fingerprint, usize)], key: impl Fn(&Fingerprint) -> u64) -> (Vec<f64>, usize) {
    let mut sums: HashMap<u64, usize> = HashMap::default();
    counts.iter().for_each(|(print, count)| *sums.entry(key(print)).or_default() += count);
    (counts.iter().map(|(print, count)| (sums[&key(print)] - count) as f64).collect(), sums.len())
}

/// For each of the distinct rows, the other rows that differ from it in this part alone.
fn near_misses(counts: &[(Fingerprint, usize)], part: usize) -> Vec<f64> {
    others_sharing(counts, |print| print[(part + 1) % 3].wrapping_add(print[(part + 2) % 3])).0
}

/// The number of pairs of these rows that would be equal by chance.
///
/// Where rows agree by chance, still more of them agree in two parts of the fingerprint and differ in the third.
/// So a row expects (other rows that share two of its parts) x (share of other rows with its third part) equals.
/// Rows that are equal to it are left out of both factors, as they may be copies.
/// That would make the share zero for a rounded number whose value recurs only in those rows.
/// So for a part that is a single number, it is at least one over the number of its values.
fn chance_pairs(counts: &[(Fingerprint, usize)], thinning: usize, columns: usize) -> f64 {
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    let one = [0, 1, 2].map(|part| others_sharing(counts, |print| print[part]));
    let two = [0, 1, 2].map(|part| near_misses(counts, part));
    let least_share =
        |part: usize| if part == TARGET || columns <= 2 { 1.0 / (thinning * one[part].1) as f64 } else { 0.0 };
    let pairs = |(index, &(_, count)): (usize, &(Fingerprint, usize))| {
        let others = (total - count).max(1) as f64;
        let shares = [0, 1, 2].map(|part| one[part].0[index] / others);
        let if_independent = others * shares.iter().product::<f64>();
        let equals =
            (0..3).map(|part| two[part][index] * shares[part].max(least_share(part))).fold(if_independent, f64::max);
        0.5 * count as f64 * equals
    };
    thinning as f64 * counts.iter().enumerate().map(pairs).sum::<f64>()
}

/// Whether the rows that are equal among these are copies. `thinning` is that of the [`Counts`] that they come from.
pub(crate) fn are_copies(counts: &[(Fingerprint, usize)], thinning: usize, columns: usize) -> bool {
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    // A twentieth of a table is a common state, such as all zeros, and would fill a fold by itself.
    let is_common = counts.iter().any(|&(_, count)| count > (total / 20).max(10));
    if counts.len() < LEAST_DISTINCT || is_common {
        return false;
    }
    // Rows that often share all their predictors are discrete, or come in batches. Then only wholesale repeating counts.
    let alike = thinning * near_misses(counts, TARGET).into_iter().filter(|&others| others > 0.0).count();
    let repeated = counts.iter().filter(|&&(_, count)| count > 1).count();
    if alike > 2 * repeated + 2 && 2 * repeated < counts.len() {
        return false;
    }
    let chance = chance_pairs(counts, thinning, columns);
    // One or two equal pairs are evidence only where chance all but never gives one.
    chance < 0.02 || (total - counts.len()) as f64 >= EXCESS * chance + 3.0
}

/// Every row's fingerprint, if some of the listed rows are copies.
pub(crate) fn find(design: &Design, outcome: &Outcome, rows: &[usize]) -> Option<Vec<Fingerprint>> {
    if !has_equal_rows(design, outcome, rows) {
        return None;
    }
    let prints = fingerprints(design, outcome, rows);
    let mut counts = Counts::with_limit(MOST_DISTINCT);
    rows.iter().for_each(|&row| counts.add(prints[row], 1));
    are_copies(
        &Vec::from_iter(counts.iter().map(|(&print, count)| (print, count))),
        counts.thinning(),
        design.columns(),
    )
    .then_some(prints)
}
