//! Finding rows that are copies of each other, and telling them from rows that agree by chance.
//!
//! Where rows agree by chance, still more of them are near misses, which differ in one column. Copies have none.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::data::counts::{Counts, stable_hash};
use crate::data::design::{Design, hash_term};
use crate::family::EncodedTarget;

/// The columns are dealt in turn into this many parts.
const COLUMN_PARTS: usize = 8;

/// A hash of each part of a row's columns, and last of its target. Rows with equal values have equal fingerprints.
pub(crate) type Fingerprint = [u32; COLUMN_PARTS + 1];

/// The most distinct rows from which chance agreement is judged.
pub(crate) const MOST_DISTINCT: usize = 20_000;

/// Fewer distinct rows than this are the cells of a small contingency table.
const LEAST_DISTINCT: usize = 20;

/// Copies must be this many times commoner than chance would make them.
const EXCESS: f64 = 5.0;

/// A hash of each row's target, with its time if it has one.
fn target_hashes(encoded_target: &EncodedTarget) -> Vec<[u64; 1]> {
    let mut hashes = vec![[0_u64]; encoded_target.height()];
    let times = encoded_target.risk_sets.as_ref().map(|sets| &sets.times[..]);
    for (output, values) in encoded_target.values.chunks(encoded_target.height()).chain(times).enumerate() {
        // Numbered down from the top, apart from the columns of the design.
        let factor = stable_hash(usize::MAX - output) | 1;
        for ([hash], &value) in hashes.iter_mut().zip(values) {
            *hash = hash.wrapping_add(hash_term(value, factor));
        }
    }
    hashes
}

/// A fingerprint for every row. Only those of the listed rows mean anything.
pub(crate) fn fingerprints(design: &Design, encoded_target: &EncodedTarget, rows: &[usize]) -> Vec<Fingerprint> {
    let mut parts = vec![[0; COLUMN_PARTS]; design.rows()];
    design.add_hashes(0..design.columns(), rows, &mut parts);
    let print = |(parts, [target]): ([u64; COLUMN_PARTS], [u64; 1])| {
        std::array::from_fn(|part| (parts.get(part).unwrap_or(&target) >> 32) as u32)
    };
    parts.into_iter().zip(target_hashes(encoded_target)).map(print).collect()
}

/// Keeps every row whose hash another has, and about one in sixteen of the rest (a Bloom filter with one hash).
fn keep_colliding(rows: &[usize], hashes: &[[u64; 1]]) -> Vec<usize> {
    let words = (rows.len() / 4).next_power_of_two();
    let locate = |row: usize| {
        let hash = stable_hash(hashes[row][0]);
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

/// The rows that equal another, among a few more; or `None` if no two are equal.
///
/// On continuous data the first few columns settle it, so most of X is never read.
fn equal_rows(design: &Design, encoded_target: &EncodedTarget, rows: &[usize]) -> Option<Vec<usize>> {
    let mut hashes = target_hashes(encoded_target);
    let mut rows = keep_colliding(rows, &hashes);
    let mut done = 0;
    while done < design.columns() && !rows.is_empty() {
        let end = (4 * done + 2).min(design.columns());
        design.add_hashes(done..end, &rows, &mut hashes);
        rows = keep_colliding(&rows, &hashes);
        done = end;
    }
    let mut seen = HashSet::new();
    rows.iter().any(|&row| !seen.insert(hashes[row][0])).then_some(rows)
}

/// Whether a sample of a tall table shows that it has no copies to speak of, which spares the search of all its rows.
///
/// The sample is drawn by the target's hash, so copies are in it together. That takes a target that mostly differs.
fn is_cleared_by_sample(design: &Design, encoded_target: &EncodedTarget, rows: &[usize]) -> bool {
    let thinning = rows.len() / MOST_DISTINCT;
    if thinning < 4 {
        return false;
    }
    let target = |row: usize| stable_hash(encoded_target.values[row].to_bits());
    let bound = u64::MAX / thinning as u64;
    let sample = Vec::from_iter(rows.iter().copied().filter(|&row| target(row) < bound).take(2 * MOST_DISTINCT));
    let mut seen = HashSet::with_capacity(sample.len());
    seen.extend(sample.iter().map(|&row| target(row)));
    let is_fair = 2 * seen.len() >= MOST_DISTINCT && sample.len() < 2 * MOST_DISTINCT;
    is_fair && (seen.len() == sample.len() || equal_rows(design, encoded_target, &sample).is_none())
}

/// For each of the distinct rows, the other rows that share its key; and the number of keys.
fn others_sharing(counts: &[(Fingerprint, usize)], key: impl Fn(Fingerprint) -> u64) -> (Vec<f64>, usize) {
    // A key's rows are summed at the first distinct row that has it.
    let mut firsts = HashMap::with_capacity(counts.len());
    let mut sums = vec![0; counts.len()];
    let add = |(index, &(print, count)): (usize, &(Fingerprint, usize))| {
        let first = *firsts.entry(key(print)).or_insert(index);
        sums[first] += count;
        first
    };
    let places = Vec::from_iter(counts.iter().enumerate().map(add));
    (places.into_iter().zip(counts).map(|(first, (_, count))| (sums[first] - count) as f64).collect(), firsts.len())
}

/// For each of the distinct rows: whether it has a near miss, and how many rows chance would make equal to it.
///
/// For each part, that is (rows that differ from it in that part alone) x (share of the rows that have its part).
/// It takes the largest of those, and of what independent parts would give.
fn chance(counts: &[(Fingerprint, usize)], thinning: usize, columns: usize) -> Vec<(bool, f64)> {
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    // Rows that are equal to it are left out of every count, as they may be copies.
    let others = Vec::from_iter(counts.iter().map(|(_, count)| (total - count).max(1) as f64));
    let mut if_independent = others.clone();
    let mut rows = vec![(false, 0.0_f64); counts.len()];
    for part in (0..columns.min(COLUMN_PARTS)).chain([COLUMN_PARTS]) {
        let without_part = |mut print: Fingerprint| {
            print[part] = 0;
            stable_hash(print)
        };
        let (sharing, values) = others_sharing(counts, |print| print[part].into());
        // A rounded target's value may recur only in the equal rows, which would make its share zero.
        let least_share = if part == COLUMN_PARTS || columns == 1 { 1.0 / (thinning * values) as f64 } else { 0.0 };
        for (index, near_misses) in others_sharing(counts, without_part).0.into_iter().enumerate() {
            let share = sharing[index] / others[index];
            if_independent[index] *= share;
            rows[index] = (rows[index].0 || near_misses > 0.0, rows[index].1.max(near_misses * share.max(least_share)));
        }
    }
    rows.into_iter()
        .zip(if_independent)
        .map(|((is_near, equals), other)| (is_near, thinning as f64 * equals.max(other)))
        .collect()
}

/// Whether the rows that are equal among these are copies. `thinning` is that of the [`Counts`] that they come from.
pub(crate) fn are_copies(counts: &[(Fingerprint, usize)], thinning: usize, columns: usize) -> bool {
    let total: usize = counts.iter().map(|(_, count)| count).sum();
    // A twentieth of a table is a common state, such as all zeros, and would fill a fold by itself.
    let is_common = counts.iter().any(|&(_, count)| count > (total / 20).max(10));
    if counts.len() < LEAST_DISTINCT || is_common {
        return false;
    }
    let chance = chance(counts, thinning, columns);
    let near = thinning * chance.iter().filter(|(is_near, _)| *is_near).count();
    let repeated = counts.iter().filter(|&&(_, count)| count > 1).count();
    let chance_pairs: f64 =
        counts.iter().zip(&chance).map(|(&(_, count), (_, equals))| 0.5 * count as f64 * equals).sum();
    // Beside many near misses, only the repeating of a third of the table or more is no chance.
    let is_explained = near > 2 * repeated + 2 && 3 * repeated < counts.len();
    // One or two equal pairs are evidence only where chance all but never gives one.
    !is_explained && (chance_pairs < 1e-3 || (total - counts.len()) as f64 >= EXCESS * chance_pairs + 3.0)
}

/// If some of the listed rows are copies, those and a few others, each with its fingerprint.
pub(crate) fn find(
    design: &Design,
    encoded_target: &EncodedTarget,
    rows: &[usize],
) -> Option<Vec<(usize, Fingerprint)>> {
    if is_cleared_by_sample(design, encoded_target, rows) {
        return None;
    }
    let equal = equal_rows(design, encoded_target, rows)?;
    let prints = fingerprints(design, encoded_target, rows);
    let mut sample = Counts::with_limit(MOST_DISTINCT);
    rows.iter().for_each(|&row| sample.add(prints[row], 1));
    let counts = Vec::from_iter(sample.iter().map(|(&print, count)| (print, count)));
    are_copies(&counts, sample.thinning(), design.columns())
        .then(|| equal.into_iter().map(|row| (row, prints[row])).collect())
}
