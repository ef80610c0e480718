//! The columns of a basis expansion. Unless they are few, they are computed each time that they are read.

use super::dense::Dense;
use super::{Design, Rows, Shifted, Values};
use crate::data::expansion::{BasisTerm, Expansion, LocatedBasis};
use crate::runtime::bytes_of;

/// Up to this many values are computed once, and held.
const HELD_VALUES: usize = 6 << 20;

#[derive(Debug)]
pub(super) struct Expanded {
    bases: Vec<LocatedBasis>,
    terms: Vec<BasisTerm>,
    /// By column, its term and its number within that.
    columns: Vec<(usize, usize)>,
    rows: usize,
    held: Option<Vec<f64>>,
}

impl Expansion {
    fn held_values(&self, rows: usize) -> Option<usize> {
        Some(bytes_of([rows, self.width()])).filter(|&values| values <= HELD_VALUES)
    }

    /// The memory that its columns take for so many rows.
    pub fn bytes(&self, rows: usize) -> usize {
        bytes_of([8, rows, self.bases.len()]) + 8 * self.held_values(rows).unwrap_or(0)
    }
}

impl Expanded {
    pub fn new(design: &Design, expansion: &Expansion) -> Self {
        let rows = design.rows();
        let all = Rows::Span(0..rows);
        let located = expansion
            .bases
            .iter()
            .cloned()
            .map(|basis| LocatedBasis { positions: basis.axis.positions(design, &all), basis });
        let numbered = |(number, term): (usize, &BasisTerm)| (0..term.columns.len()).map(move |own| (number, own));
        let mut expanded = Self {
            bases: located.collect(),
            terms: expansion.terms.clone(),
            columns: expansion.terms.iter().enumerate().flat_map(numbered).collect(),
            rows,
            held: None,
        };
        if let Some(count) = expansion.held_values(rows) {
            let columns = Vec::from_iter((0..expanded.columns.len()).map(|column| Shifted { column, shift: 0.0 }));
            let mut values = vec![0.0; count];
            expanded.gather(&columns, 0, &all, &mut values, rows);
            expanded.held = Some(values);
        }
        expanded
    }

    pub fn held(&self) -> Option<Dense<'_>> {
        Dense::new(Values::Double(self.held.as_deref()?), self.rows, self.columns.len(), false).ok()
    }

    pub fn value(&self, row: usize, column: usize) -> f64 {
        let mut value = [0.0];
        self.gather(&[Shifted { column, shift: 0.0 }], 0, &Rows::Span(row..row + 1), &mut value, 1);
        value[0]
    }

    /// As `Design::gather`, for a block whose first column is numbered `first`.
    pub fn gather(&self, columns: &[Shifted], first: usize, rows: &Rows, out: &mut [f64], stride: usize) {
        if let Some(held) = self.held() {
            return held.gather(columns, first, rows, out, stride);
        }
        let origin = |shifted: &Shifted| self.columns[shifted.column - first];
        let mut place = 0;
        for run in columns.chunk_by(|a, b| origin(a).0 == origin(b).0) {
            let wanted = Vec::from_iter(run.iter().map(|shifted| origin(shifted).1));
            self.terms[origin(&run[0]).0].write(&self.bases, &wanted, rows, &mut out[place * stride..], stride);
            place += run.len();
        }
        for (place, shifted) in columns.iter().enumerate().filter(|(_, shifted)| shifted.shift != 0.0) {
            out[place * stride..][..rows.len()].iter_mut().for_each(|value| *value -= shifted.shift);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;
    use crate::data::expansion::Basis;

    #[test]
    fn columns_that_are_computed_as_they_are_read_are_the_products_of_their_functions() {
        let x = Vec::from_iter((0..1200).map(|cell| f64::from(cell).sin()));
        let design = Design::from_columns(&x, 600, 2).unwrap();
        // On these knots the functions are x and |x|.
        let basis = |column| Basis {
            axis: Axis::Knots { column, knots: vec![-1.0, 0.0, 1.0] },
            functions: vec![vec![-1.0, 0.0, 1.0], vec![1.0, 0.0, 1.0]],
        };
        let curve = BasisTerm { bases: vec![1], columns: vec![[1, 0]] };
        let pair = BasisTerm { bases: vec![0, 1], columns: vec![[1, 0], [0, 1], [1, 1]] };
        let expansion = Expansion { bases: vec![basis(0), basis(1)], terms: vec![curve, pair] };
        let expanded = Expanded { held: None, ..Expanded::new(&design, &expansion) };
        let rows = Vec::from_iter((0..600).step_by(2));
        let columns = [3, 2, 0].map(|column| Shifted { column, shift: 0.5 });
        let mut values = vec![0.0; 900];
        expanded.gather(&columns, 0, &Rows::Listed(&rows), &mut values, 300);
        for (place, &row) in rows.iter().enumerate() {
            let [first, second] = [x[row], x[600 + row]];
            let expected = [(first * second).abs(), first * second.abs(), second.abs()];
            assert!((0..3).all(|own| (values[300 * own + place] + 0.5 - expected[own]).abs() < 1e-12));
        }
    }
}
