//! The lower half of a square matrix, which grows by rows without moving.
//!
//! Eight rows make a *panel*, which has a line for each column up to the end of its diagonal tile. A
//! product then reads memory once and in order. Entries past the last row are finite and mean nothing.

use pulp::{Arch, Simd, WithSimd};

use super::line::{LANES, Line};

#[derive(Default)]
pub(crate) struct Triangle {
    /// After `truncate`, those past the last row are kept for reuse.
    panels: Vec<Box<[Line]>>,
    size: usize,
}

/// The sum of the lines, each times its factor.
#[inline(always)]
pub(crate) fn combine_lines<S: Simd>(simd: S, lines: &[Line], factors: &[f64]) -> Line {
    let mut sums = [Line::default(); 4];
    let (fours, rest) = factors.as_chunks::<4>();
    for (lines, factors) in lines.as_chunks::<4>().0.iter().zip(fours) {
        for step in 0..4 {
            sums[step].add_product(simd, &lines[step], &Line::splat(factors[step]));
        }
    }
    for (line, &factor) in lines[4 * fours.len()..].iter().zip(rest) {
        sums[0].add_product(simd, line, &Line::splat(factor));
    }
    let [mut first, mut second, third, fourth] = sums;
    let ones = Line::splat(1.0);
    first.add_product(simd, &third, &ones);
    second.add_product(simd, &fourth, &ones);
    first.add_product(simd, &second, &ones);
    first
}

impl Triangle {
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn panels(&self) -> &[Box<[Line]>] {
        &self.panels[..self.size.div_ceil(LANES)]
    }

    pub fn panels_mut(&mut self) -> &mut [Box<[Line]>] {
        &mut self.panels[..self.size.div_ceil(LANES)]
    }

    /// An entry, with the upper half taken to mirror the lower.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        let (row, column) = (row.max(column), row.min(column));
        self.panels[row / LANES][column].0[row % LANES]
    }

    /// Adds a row, given as far as the diagonal.
    pub fn push(&mut self, row: impl IntoIterator<Item = f64>) {
        let number = self.size / LANES;
        let lane = self.size % LANES;
        if number == self.panels.len() {
            self.panels.push(vec![Line::default(); LANES * (number + 1)].into());
        }
        let panel = &mut self.panels[number];
        panel[..=self.size].iter_mut().zip(row).for_each(|(line, value)| line.0[lane] = value);
        let tile = &mut panel[LANES * number..];
        (0..lane).for_each(|earlier| tile[lane].0[earlier] = tile[earlier].0[lane]);
        self.size += 1;
    }

    pub fn add_to_diagonal(&mut self, amount: f64) {
        for index in 0..self.size {
            self.panels[index / LANES][index].0[index % LANES] += amount;
        }
    }

    pub fn truncate(&mut self, size: usize) {
        self.size = self.size.min(size);
    }

    /// Keeps the rows and columns at these rising positions.
    pub fn retain(&mut self, kept: &[usize]) {
        self.size = kept.iter().enumerate().take_while(|(index, source)| index == *source).count();
        let mut row = Vec::with_capacity(kept.len());
        for (index, &source) in kept.iter().enumerate().skip(self.size) {
            let panel = &self.panels[source / LANES];
            row.clear();
            row.extend(kept[..=index].iter().map(|&column| panel[column].0[source % LANES]));
            self.push(row.iter().copied());
        }
        self.panels.truncate(self.size.div_ceil(LANES));
    }

    /// Adds the symmetric matrix times `vector` to the entries of `out` at the rising positions `wanted`.
    pub fn add_rows(&self, vector: &[f64], wanted: &[usize], out: &mut [f64]) {
        if !wanted.is_empty() {
            Arch::new().dispatch(Rows { matrix: self, vector, wanted, out });
        }
    }

    /// The vector times the symmetric matrix times the vector.
    pub fn quadratic_form(&self, vector: &[f64]) -> f64 {
        Arch::new().dispatch(Form(self, vector))
    }

    /// Adds the symmetric matrix times `vector` to `out`.
    pub fn add_product(&self, vector: &[f64], out: &mut [f64]) {
        let used = vector.iter().map(|&factor| usize::from(factor != 0.0)).sum();
        if self.size <= 4 * LANES && 4 * used > self.size {
            return Arch::new().dispatch(Small(self, vector, out));
        } else if 8 * used > self.size + 48 {
            return self.add_rows(vector, &Vec::from_iter(0..self.size), out);
        }
        for (column, &factor) in vector.iter().enumerate().filter(|(_, factor)| **factor != 0.0).take(used) {
            let number = column / LANES;
            let lane = column % LANES;
            let (above, below) = out.split_at_mut(LANES * number);
            above.iter_mut().zip(&self.panels[number]).for_each(|(out, line)| *out += factor * line.0[lane]);
            let (whole, rest) = below.as_chunks_mut::<LANES>();
            let mut lines = self.panels[number..].iter().map(|panel| panel[column].0);
            let add = |(out, value): (&mut f64, f64)| *out += factor * value;
            whole.iter_mut().zip(&mut lines).for_each(|(out, line)| out.iter_mut().zip(line).for_each(add));
            rest.iter_mut().zip(lines.flatten()).for_each(add);
        }
    }
}

struct Rows<'a> {
    matrix: &'a Triangle,
    vector: &'a [f64],
    wanted: &'a [usize],
    out: &'a mut [f64],
}

impl WithSimd for Rows<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { matrix, vector, wanted, out } = self;
        // The part of each wanted row that is stored as a column, in the later panels.
        let mut sums = vec![Line::default(); wanted.len()];
        let mut passed = 0;
        for (number, panel) in matrix.panels().iter().enumerate().skip(wanted[0] / LANES) {
            let earlier = passed;
            let end = (LANES * (number + 1)).min(vector.len());
            passed += wanted[passed..].iter().take_while(|&&row| row < end).count();
            if passed > earlier {
                let line = combine_lines(simd, panel, &vector[..end]);
                wanted[earlier..passed].iter().for_each(|&row| out[row] += line.0[row % LANES]);
            }
            let factors = Line::padded(&vector[LANES * number..]);
            for (sum, &row) in sums.iter_mut().zip(&wanted[..earlier]) {
                sum.add_product(simd, &panel[row], &factors);
            }
        }
        for (sum, &row) in sums.iter().zip(wanted) {
            out[row] += sum.total(simd);
        }
    }
}

/// A whole product with no lists to set up, which would take longer than the arithmetic.
struct Small<'a>(&'a Triangle, &'a [f64], &'a mut [f64]);

impl WithSimd for Small<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(matrix, vector, out) = self;
        for (number, panel) in matrix.panels().iter().enumerate() {
            let (above, own) = out.split_at_mut(LANES * number);
            let line = combine_lines(simd, panel, &vector[..panel.len().min(vector.len())]);
            own.iter_mut().zip(line.0).for_each(|(out, sum)| *out += sum);
            let factors = Line::padded(&vector[above.len()..]);
            for (out, line) in above.iter_mut().zip(panel) {
                let mut products = Line::default();
                products.add_product(simd, line, &factors);
                *out += products.total(simd);
            }
        }
    }
}

struct Form<'a>(&'a Triangle, &'a [f64]);

impl WithSimd for Form<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        let Self(matrix, vector) = self;
        let mut sum = Line::default();
        for (number, (panel, own)) in matrix.panels().iter().zip(vector.chunks(LANES)).enumerate() {
            if own.iter().any(|&factor| factor != 0.0) {
                let (before, tile) = panel.split_at(LANES * number);
                let mut line = combine_lines(simd, tile, own);
                line.add_product(simd, &combine_lines(simd, before, &vector[..before.len()]), &Line::splat(2.0));
                sum.add_product(simd, &line, &Line::padded(own));
            }
        }
        sum.total(simd)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_loops_after_rows_have_left() {
        let entry = |a: usize, b: usize| ((a * b * 7 + (a + b) * 3) % 23) as f64 - 11.0;
        for (size, gap) in (1..60).flat_map(|size| [(size, 1), (size, 3), (size, 11)]) {
            let mut matrix = Triangle::default();
            (0..size).for_each(|row| matrix.push((0..=row).map(|column| entry(row, column))));
            let kept: Vec<usize> = (0..size).filter(|row| row % 5 != 3).collect();
            matrix.retain(&kept);
            let vector = Vec::from_iter(kept.iter().map(|&row| if row % gap == 0 { row as f64 - 9.0 } else { 0.0 }));
            let product = |&row: &usize| kept.iter().zip(&vector).map(|(&other, by)| entry(row, other) * by).sum();
            let (expected, mut out): (Vec<f64>, _) = (kept.iter().map(product).collect(), vec![0.0; kept.len()]);
            matrix.add_product(&vector, &mut out);
            assert_eq!(out, expected);
            assert_eq!(matrix.quadratic_form(&vector), crate::linalg::dot(&vector, &expected));
            let wanted = Vec::from_iter((0..kept.len()).rev().step_by(gap).rev());
            matrix.add_rows(&vector, &wanted, &mut out);
            assert!(
                (0..kept.len()).all(|row| out[row] == expected[row] * if wanted.contains(&row) { 2.0 } else { 1.0 })
            );
        }
    }
}
