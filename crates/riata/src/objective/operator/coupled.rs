//! The product for several outputs, whose curvature may couple them within each row.

use pulp::{Arch, Simd, WithSimd};

use super::dense::{Line, Pairs, ROWS, Rounded, ZEROS, multiply_add, total};
use super::{MOST_LAG, Product};
use crate::data::design::Column;
use crate::family::{Coupling, Curvature};
use crate::linalg::with_count;
use crate::objective::reader::Reader;

/// A standardised column.
enum Packed<'a> {
    Dense(Dense<'a>),
    /// Its entries, and the centre that they lack.
    Sparse(Vec<(usize, f32)>, f64),
}

#[derive(Clone, Copy)]
struct Dense<'a> {
    pairs: &'a [Pairs],
    scale: f32,
    centre: f32,
}

impl Dense<'_> {
    #[inline(always)]
    fn line<S: Simd>(&self, simd: S, line: usize) -> Line {
        let mut values = Line([-self.centre; ROWS]);
        multiply_add(simd, &self.pairs[line].widen(), &Line([self.scale; ROWS]), &mut values);
        values
    }
}

/// Values that are given output after output, as each line of rows in every output in turn.
fn interleaved(values: &[f64], outputs: usize) -> Vec<Line> {
    let height = values.len() / outputs;
    let mut lines = vec![ZEROS; height.div_ceil(ROWS) * outputs];
    for (output, values) in values.chunks(height.max(1)).enumerate() {
        for (line, values) in lines[output..].iter_mut().step_by(outputs).zip(values.chunks(ROWS)) {
            line.0.iter_mut().zip(values).for_each(|(out, &value)| *out = value as f32);
        }
    }
    lines
}

/// Everything that is as long as the rows is interleaved.
pub(crate) struct Coupled<'a> {
    outputs: usize,
    /// Each position's output and its place among `columns`. The first of those is all ones.
    seats: Vec<(usize, usize)>,
    columns: Vec<Packed<'a>>,
    curvatures: Vec<f64>,
    diagonal: Vec<Line>,
    /// Empty for several targets, which are not coupled and all have the same diagonal.
    roots: Vec<Line>,
    image: Vec<Line>,
    before: Vec<Line>,
    /// By output: the centres that have yet to leave the image, and its sum when they last did.
    pending: Vec<f64>,
    totals: Vec<f64>,
    lag: f64,
    has_sparse: bool,
    /// By output, the step that is being added.
    steps: Vec<f32>,
}

impl<'a> Coupled<'a> {
    pub(super) fn new(
        reader: &Reader,
        rounded: &'a Rounded,
        fold: usize,
        slots: &[usize],
        curvature: &Curvature,
    ) -> Self {
        let problem = reader.problem;
        let scaling = &reader.scalings[fold];
        let outputs = reader.problem.outputs();
        let dense = |place: usize| {
            let (pairs, scale, centre) = rounded.standardized(reader, scaling, place);
            Dense { pairs, scale: scale as f32, centre: centre as f32 }
        };
        let mut columns = vec![Packed::Dense(Dense { scale: 0.0, centre: -1.0, ..dense(0) })];
        let mut seats = Vec::new();
        let mut numbers = vec![0_u32; problem.layout.width()];
        let mut scratch = Vec::new();
        for (output, place) in slots.iter().map(|&slot| problem.locate(slot)) {
            if numbers[place] == 0 {
                numbers[place] = columns.len() as u32;
                let is_short = place > 0 && reader.store.length(place) < problem.height() / 8;
                let stored =
                    is_short.then(|| reader.store.tile(&[place], 0..problem.height(), &mut scratch).columns[0]);
                columns.push(match (stored, scaling.inverse[place]) {
                    (Some(Column::Sparse { rows, values }), inverse) => {
                        let entries =
                            rows.iter().zip(values).map(|(&row, value)| (row as usize, (value * inverse) as f32));
                        Packed::Sparse(entries.collect(), scaling.centre[place] * inverse)
                    }
                    _ => Packed::Dense(dense(place)),
                });
            }
            seats.push((output, numbers[place] as usize));
        }
        let diagonal = interleaved(&curvature.diagonal, outputs);
        let mut product = Self {
            outputs,
            seats,
            has_sparse: columns.iter().any(|column| matches!(column, Packed::Sparse(..))),
            columns,
            curvatures: Vec::new(),
            roots: if let Coupling::Outputs(roots) = &curvature.coupling {
                interleaved(roots, outputs)
            } else {
                Vec::new()
            },
            image: vec![ZEROS; diagonal.len()],
            before: vec![ZEROS; diagonal.len()],
            diagonal,
            pending: vec![0.0; outputs],
            totals: vec![0.0; outputs],
            lag: 0.0,
            steps: vec![0.0; outputs],
        };
        product.curvatures = Arch::new().dispatch(Diagonal(&product));
        product
    }

    /// The sum of one output's lines.
    #[inline(always)]
    fn sum<S: Simd>(&self, simd: S, lines: &[Line], output: usize) -> f64 {
        let mut sum = ZEROS;
        for line in lines.chunks_exact(self.outputs) {
            multiply_add(simd, &line[output], &Line([1.0; ROWS]), &mut sum);
        }
        total(simd, &sum)
    }

    /// Writes the products of a column, or of its square, with the lines of `out.len()` outputs from `first` on.
    #[inline(always)]
    fn dots<S: Simd, const SQUARED: bool>(
        &self,
        simd: S,
        column: Dense,
        (lines, first): (&[Line], usize),
        out: &mut [f64],
    ) {
        for (first, out) in (first..).step_by(6).zip(out.chunks_mut(6)) {
            with_count!(out.len(), COUNT => {
                let mut sums = [ZEROS; COUNT];
                for (index, lines) in lines.chunks_exact(self.outputs).enumerate() {
                    let values = column.line(simd, index);
                    let lines = &lines[first..first + COUNT];
                    let mut square = ZEROS;
                    multiply_add(simd, &values, &values, &mut square);
                    for (line, sum) in lines.iter().zip(&mut sums) {
                        multiply_add(simd, if SQUARED { &square } else { &values }, line, sum);
                    }
                }
                for (out, sum) in out.iter_mut().zip(&sums) {
                    *out = total(simd, sum);
                }
            });
        }
    }

    /// Adds to the image a column times each output's step.
    #[inline(always)]
    fn add_column<S: Simd>(&mut self, simd: S, column: usize) {
        let outputs = self.outputs;
        let steps = &self.steps[..];
        match &self.columns[column] {
            // A count that is known at compile time keeps the steps in registers.
            &Packed::Dense(column) if outputs <= 6 => with_count!(outputs, COUNT => {
                let mut held = [0.0; COUNT];
                held.copy_from_slice(steps);
                add_dense(simd, column, &held, (&self.diagonal, &self.roots), &mut self.image)
            }),
            &Packed::Dense(column) => add_dense(simd, column, steps, (&self.diagonal, &self.roots), &mut self.image),
            Packed::Sparse(entries, centre) => {
                for &(row, value) in entries {
                    let first = row / ROWS * outputs;
                    let lane = row % ROWS;
                    let root = |output: usize| self.roots.get(first + output).map_or(0.0, |line| line.0[lane]);
                    let shared: f32 = steps.iter().enumerate().map(|(output, step)| step * root(output)).sum();
                    for (output, step) in steps.iter().enumerate() {
                        let change = step * self.diagonal[first + output].0[lane] - shared * root(output);
                        self.image[first + output].0[lane] += value * change;
                    }
                }
                self.pending.iter_mut().zip(steps).for_each(|(pending, &step)| *pending += centre * f64::from(step));
                self.lag += centre * centre;
            }
        }
    }
}

#[inline(always)]
fn add_dense<S: Simd>(
    simd: S,
    column: Dense,
    steps: &[f32],
    (diagonal, roots): (&[Line], &[Line]),
    image: &mut [Line],
) {
    let outputs = steps.len();
    for index in 0..image.len() / outputs {
        let values = column.line(simd, index);
        let mut shared = ZEROS;
        let first = index * outputs;
        let image = &mut image[first..][..outputs];
        let diagonal = &diagonal[first..][..outputs];
        let Some(roots) = roots.get(first..first + outputs) else {
            multiply_add(simd, &values, &diagonal[0], &mut shared);
            for output in 0..outputs {
                multiply_add(simd, &shared, &Line([steps[output]; ROWS]), &mut image[output]);
            }
            continue;
        };
        for output in 0..outputs {
            multiply_add(simd, &roots[output], &Line([-steps[output]; ROWS]), &mut shared);
        }
        for output in 0..outputs {
            let mut change = ZEROS;
            multiply_add(simd, &diagonal[output], &Line([steps[output]; ROWS]), &mut change);
            multiply_add(simd, &roots[output], &shared, &mut change);
            multiply_add(simd, &values, &change, &mut image[output]);
        }
    }
}

/// The seats that follow each other in one column's outputs, and so can be read together.
fn runs(seats: &[(usize, usize)]) -> impl Iterator<Item = &[(usize, usize)]> {
    seats.chunk_by(|a, b| (a.0 + 1, a.1) == *b)
}

/// The Hessian's diagonal.
struct Diagonal<'a>(&'a Coupled<'a>);

impl WithSimd for Diagonal<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f64> {
        let product = self.0;
        let mut own = self.0.diagonal.clone();
        for (own, root) in own.iter_mut().zip(&product.roots) {
            (0..ROWS).for_each(|row| own.0[row] -= root.0[row] * root.0[row]);
        }
        let weights: Vec<f64> = (0..product.outputs).map(|output| product.sum(simd, &own, output)).collect();
        let mut curvatures = vec![0.0; product.seats.len()];
        let mut rest = &mut curvatures[..];
        for run in runs(&product.seats) {
            let out = rest.split_off_mut(..run.len()).unwrap_or_default();
            let (first, column) = run[0];
            match &product.columns[column] {
                &Packed::Dense(column) => product.dots::<S, true>(simd, column, (&own, first), out),
                Packed::Sparse(entries, centre) => {
                    for (out, output) in out.iter_mut().zip(first..) {
                        let term = |&(row, value): &(usize, f32)| {
                            f64::from(own[row / ROWS * product.outputs + output].0[row % ROWS] * value)
                                * (f64::from(value) - 2.0 * centre)
                        };
                        *out = entries.iter().map(term).sum::<f64>() + centre * centre * weights[output];
                    }
                }
            }
        }
        curvatures
    }
}

impl Product for Coupled<'_> {
    fn curvature(&self, index: usize) -> f64 {
        self.curvatures[index].max(1e-20)
    }

    #[inline(always)]
    fn read<S: Simd>(&mut self, simd: S, first: usize, mut rest: &mut [f64]) {
        for run in runs(&self.seats[first..first + rest.len()]) {
            let out = rest.split_off_mut(..run.len()).unwrap_or_default();
            let (first, column) = run[0];
            match &self.columns[column] {
                &Packed::Dense(column) => self.dots::<S, false>(simd, column, (&self.image, first), out),
                Packed::Sparse(entries, centre) => {
                    for (out, output) in out.iter_mut().zip(first..) {
                        let term = |&(row, value): &(usize, f32)| {
                            value * self.image[row / ROWS * self.outputs + output].0[row % ROWS]
                        };
                        *out = f64::from(entries.iter().map(term).sum::<f32>()) - centre * self.totals[output];
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, simd: S, first: usize, steps: &mut [f64]) {
        // A block lists the same columns for each of its outputs.
        let seats = &self.seats[first..first + steps.len()];
        let count = seats.iter().take_while(|seat| seat.0 == seats[0].0).count();
        for start in 0..count {
            if steps.len() < count * self.outputs {
                self.steps.fill(0.0);
            }
            for index in (start..steps.len()).step_by(count) {
                self.steps[self.seats[first + index].0] = steps[index] as f32;
            }
            let column = self.seats[first + start].1;
            self.add_column(simd, column);
            // A dense column changes the totals that the sparse ones are centred by.
            if self.has_sparse && matches!(self.columns[column], Packed::Dense(_)) {
                self.lag = f64::INFINITY;
            }
        }
        if self.lag > 4.0 * MOST_LAG {
            std::hint::cold_path();
            self.publish();
        }
    }

    #[inline(always)]
    fn carry<S: Simd>(&mut self, _: S, momentum: f64) {
        self.publish();
        super::carry(bytemuck::cast_slice_mut(&mut self.image), bytemuck::cast_slice_mut(&mut self.before), momentum);
        self.publish();
    }

    fn publish(&mut self) {
        if self.has_sparse {
            Arch::new().dispatch(Publish(self));
        }
    }

    fn clear<S: Simd>(&mut self, _: S) {
        self.image.fill(ZEROS);
        self.pending.fill(0.0);
        self.publish();
    }
}

struct Publish<'a, 'b>(&'a mut Coupled<'b>);

impl WithSimd for Publish<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let product = self.0;
        if std::mem::take(&mut product.lag) > 0.0 {
            product
                .steps
                .iter_mut()
                .zip(&mut product.pending)
                .for_each(|(step, pending)| *step = -std::mem::take(pending) as f32);
            product.add_column(simd, 0);
        }
        for output in 0..product.outputs {
            product.totals[output] = product.sum(simd, &product.image, output);
        }
    }
}
