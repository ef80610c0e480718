//! The variables that are searched, and the terms that can be made of them.

use std::cmp::Reverse;

use super::basis::{Line, VariableBasis};
use super::{Scope, Subsample, shortlist};
use crate::Result;
use crate::data::design::Rows;
use crate::data::expansion::{Basis, BasisTerm, LocatedBasis, interpolate};
use crate::runtime::{Workers, bytes_of};

/// The search holds a position for each row of each variable, and at most this many.
const MOST_POSITIONS: usize = 10_000_000;

/// It also holds about this much for each variable's functions, and takes at most so many variables.
const BYTES_PER_VARIABLE: usize = 6_000;
const MOST_VARIABLES: usize = 25_000;

/// A pair keeps its largest products: at most so many, and none below this share of the largest in size.
const MOST_PRODUCTS: usize = 22;
const MOST_LISTED_PRODUCTS: usize = 128;
const LEAST_PRODUCT: f64 = 0.08;

/// A curve or a pair, as the rising positions of its variables among those that are searched.
pub(super) type Key = Vec<usize>;

pub(super) struct Variables {
    pub located: Vec<LocatedBasis>,
    /// By variable, as `VariableBasis::sds`.
    pub sds: Vec<Vec<f64>>,
    pub factors: Vec<f64>,
    lines: Vec<Option<Line>>,
    /// By variable, the column whose gaps it marks, if it is such an indicator.
    indicated: Vec<Option<usize>>,
    pub listed_pairs: Vec<Key>,
    /// Whether these are fewer than the options ask for.
    pub is_partial: bool,
}

fn most_variables(scope: &Scope, rows: usize) -> usize {
    let for_pairs = if scope.seeks_pairs { shortlist::most_variables(rows) } else { usize::MAX };
    (MOST_POSITIONS / rows).min(for_pairs).min(MOST_VARIABLES)
}

/// About the memory that the variables take, with as much again for the shortlist's tiles.
pub(super) fn bytes(scope: &Scope, rows: usize) -> usize {
    bytes_of([scope.candidates.len().min(most_variables(scope, rows)), 16 * rows + BYTES_PER_VARIABLE])
}

impl Variables {
    /// Where there are too many candidates, those in listed pairs come first, then those among the `selected` columns,
    /// and then those with the most values stored.
    pub fn new(scope: &Scope, subsample: &Subsample, selected: &[usize], workers: Workers) -> Result<Self> {
        let most = most_variables(scope, subsample.rows.len()).max(2 * scope.listed_pairs.len());
        let is_listed = |index: usize| scope.listed_pairs.iter().any(|pair| pair.contains(&index));
        let is_wanted = |&index: &usize| scope.seeks_pairs || scope.candidates[index].may_bend || is_listed(index);
        let mut wanted = Vec::from_iter((0..scope.candidates.len()).filter(is_wanted));
        let is_partial = wanted.len() > most;
        if is_partial {
            wanted.sort_by_cached_key(|&index| {
                let columns = scope.candidates[index].columns.clone();
                let is_selected = columns.clone().any(|column| selected.binary_search(&column).is_ok());
                let stored: usize = columns.map(|column| subsample.problem.design.stored_in(column)).sum();
                Reverse((is_listed(index), is_selected, stored))
            });
            wanted.truncate(most);
            wanted.sort_unstable();
        }
        let bases = workers.map(&wanted, |&index| Ok(VariableBasis::new(&scope.candidates[index], subsample)))?;
        let (kept, bases): (Vec<usize>, Vec<VariableBasis>) =
            wanted.into_iter().zip(bases).filter_map(|(index, basis)| Some((index, basis?))).unzip();
        let (located, sds, lines) = bases.into_iter().map(|basis| (basis.located, basis.sds, basis.line)).collect();
        let indicated = |&index: &usize| {
            let candidate = &scope.candidates[index];
            candidate.columns.start.checked_sub(1).filter(|_| candidate.is_indicator)
        };
        let key = |pair: &[usize; 2]| pair.iter().map(|index| kept.binary_search(index).ok()).collect();
        Ok(Self {
            located,
            sds,
            lines,
            indicated: kept.iter().map(indicated).collect(),
            factors: kept.iter().map(|&index| scope.candidates[index].factor).collect(),
            listed_pairs: scope.listed_pairs.iter().filter_map(key).collect(),
            is_partial,
        })
    }

    /// The variable's functions, and after them any of its curve.
    pub fn basis_to_fit(&self, variable: usize) -> Basis {
        let mut basis = self.located[variable].basis.clone();
        let curve = self.lines[variable].as_ref().map(|line| line.curve_to_fit(&basis.functions));
        basis.functions.extend(curve.unwrap_or_default());
        basis
    }

    /// The values of a term's first columns at the rows of the subsample, column after column.
    pub fn columns_to_test(&self, key: &Key, most: usize) -> Vec<f64> {
        let LocatedBasis { basis, positions } = &self.located[key[0]];
        let rows = positions.len();
        let term = self.term(key);
        let count = term.columns.len().min(most);
        let mut values = vec![0.0; count * rows];
        if let (Some(line), [_]) = (&self.lines[key[0]], &key[..]) {
            let functions = line.curve_to_test(&basis.functions[..count]);
            functions.iter().zip(values.chunks_mut(rows)).for_each(|(own, out)| interpolate(own, positions, out));
        } else {
            term.write(&self.located, &Vec::from_iter(0..count), &Rows::Span(0..rows), &mut values, rows);
        }
        values
    }

    pub fn len(&self) -> usize {
        self.located.len()
    }

    /// Whether a pair is of a number and the indicator of its gaps, which could only repeat their own effects.
    pub fn is_with_own_gaps(&self, pair: &Key) -> bool {
        self.indicated[pair[1]] == Some(self.located[pair[0]].basis.axis.column())
    }

    /// The curve of each variable that can bend.
    pub fn curves(&self) -> Vec<Key> {
        (0..self.len()).filter(|&variable| self.lines[variable].is_some()).map(|variable| vec![variable]).collect()
    }

    /// Its functions are numbered as in `basis_to_fit`.
    pub fn term(&self, key: &Key) -> BasisTerm {
        let own = &self.sds[key[0]];
        let Some(other) = key.get(1).map(|&second| &self.sds[second]) else {
            let functions = own.len()..2 * own.len();
            return BasisTerm { bases: key.clone(), columns: functions.map(|function| [function, 0]).collect() };
        };
        let size = |&[first, second]: &[usize; 2]| own[first] * other[second];
        let products = (0..own.len()).flat_map(|first| (0..other.len()).map(move |second| [first, second]));
        let least = LEAST_PRODUCT * products.clone().map(|product| size(&product)).fold(0.0, f64::max);
        let mut columns = Vec::from_iter(products.filter(|product| size(product) >= least));
        columns.sort_by(|a, b| size(b).total_cmp(&size(a)));
        columns.truncate(if self.listed_pairs.contains(key) { MOST_LISTED_PRODUCTS } else { MOST_PRODUCTS });
        BasisTerm { bases: key.clone(), columns }
    }
}
