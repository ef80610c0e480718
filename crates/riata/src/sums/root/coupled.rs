//! The product for several outputs, whose curvature may couple them within each row.

use pulp::Simd;

use super::{MOST_LAG, Product};
use crate::design::Column;
use crate::family::{Coupling, Curvature};
use crate::sums::reader::Reader;

const ROWS: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f32; ROWS]);

const ZEROS: Line = Line([0.0; ROWS]);

impl Line {
    #[inline(always)]
    fn add_product(&mut self, left: Self, right: Self) {
        (0..ROWS).for_each(|row| self.0[row] += left.0[row] * right.0[row]);
    }

    #[inline(always)]
    fn total(mut self) -> f64 {
        for half in [8, 4, 2, 1] {
            (0..half).for_each(|row| self.0[row] += self.0[row + half]);
        }
        self.0[0].into()
    }
}

fn lines(values: &[f64]) -> impl Iterator<Item = Line> {
    values.chunks(ROWS).map(|rows| Line(std::array::from_fn(|row| rows.get(row).map_or(0.0, |&value| value as f32))))
}

/// A standardised column: whole and centred, or its entries and the centre that they lack.
enum Packed {
    Dense(Vec<Line>),
    Sparse(Vec<(usize, f32)>, f64),
}

/// Everything that is as long as the rows is listed output after output.
pub(crate) struct Coupled {
    /// Each position's output and its place among `columns`.
    seats: Vec<(usize, usize)>,
    columns: Vec<Packed>,
    curvatures: Vec<f64>,
    diagonal: Vec<Line>,
    /// Empty if the outputs are not coupled.
    roots: Vec<Line>,
    image: Vec<Line>,
    before: Vec<Line>,
    ones: Vec<Line>,
    /// By output: the centres that have yet to leave the image, and its sum when they last did.
    pending: Vec<f64>,
    totals: Vec<f64>,
    lag: f64,
    has_sparse: bool,
    scratch: (Vec<Line>, Vec<f32>),
}

impl Coupled {
    pub(super) fn new(reader: &Reader, member: usize, slots: &[usize], curvature: &Curvature) -> Self {
        let (problem, scaling, height) = (reader.problem, &reader.scalings[member], reader.problem.height());
        let mut places = indexmap::IndexSet::new();
        let seats = slots
            .iter()
            .map(|&slot| problem.locate(slot))
            .map(|(output, place)| (output, places.insert_full(place).0))
            .collect();
        let (mut values, mut scratch) = (vec![0.0; height], Vec::new());
        let pack = |&place: &usize| match reader.store.tile(&[place], 0..height, &mut scratch).columns[0] {
            Column::Sparse { rows, values } if place > 0 => {
                let entries = rows
                    .iter()
                    .zip(values)
                    .map(|(&row, value)| (row as usize, (value * scaling.inverse[place]) as f32));
                Packed::Sparse(entries.collect(), scaling.centre[place] * scaling.inverse[place])
            }
            _ => {
                reader.write_column(member, place, &mut values);
                Packed::Dense(lines(&values).collect())
            }
        };
        let by_output = |values: &[f64]| values.chunks(height).flat_map(lines).collect::<Vec<_>>();
        let (columns, diagonal): (Vec<_>, _) = (places.iter().map(pack).collect(), by_output(&curvature.diagonal));
        let roots = if let Coupling::Outputs(roots) = &curvature.coupling { by_output(roots) } else { Vec::new() };
        let (blank, zeros, ones) =
            (vec![ZEROS; diagonal.len()], vec![0.0; problem.outputs()], Vec::from_iter(lines(&vec![1.0; height])));
        let has_sparse = columns.iter().any(|column| matches!(column, Packed::Sparse(..)));
        let scratch = (ones.clone(), vec![0.0; problem.outputs()]);
        let mut product = Self {
            seats,
            columns,
            curvatures: Vec::new(),
            diagonal,
            roots,
            image: blank.clone(),
            before: blank,
            ones,
            pending: zeros.clone(),
            totals: zeros,
            lag: 0.0,
            has_sparse,
            scratch,
        };
        product.curvatures = crate::kernels::vectorized(
            #[inline(always)]
            || product.measure(),
        );
        product
    }

    #[inline(always)]
    fn measure(&self) -> Vec<f64> {
        let mut own = self.diagonal.clone();
        own.iter_mut()
            .zip(&self.roots)
            .for_each(|(own, &root)| own.add_product(root, Line(root.0.map(|value| -value))));
        let own: Vec<(&[Line], f64)> =
            own.chunks(self.ones.len()).map(|lines| (lines, lines.iter().map(|line| line.total()).sum())).collect();
        let mut curvatures = Vec::with_capacity(self.seats.len());
        for &(output, column) in &self.seats {
            let ((weights, weight), mut sum) = (own[output], ZEROS);
            let curvature = match &self.columns[column] {
                Packed::Dense(lines) => {
                    for (&line, &weights) in lines.iter().zip(weights) {
                        let mut square = ZEROS;
                        square.add_product(line, line);
                        sum.add_product(square, weights);
                    }
                    sum.total()
                }
                Packed::Sparse(entries, centre) => {
                    let term = |&(row, value): &(usize, f32)| {
                        f64::from(weights[row / ROWS].0[row % ROWS] * value) * (f64::from(value) - 2.0 * centre)
                    };
                    entries.iter().map(term).sum::<f64>() + centre * centre * weight
                }
            };
            curvatures.push(curvature.max(1e-20));
        }
        curvatures
    }

    /// Adds to the image a column times the step of each output in the scratch. `None` is a column of ones.
    #[inline(always)]
    fn add_column(&mut self, column: Option<usize>) {
        let (length, (shared, steps)) = (self.ones.len(), &mut self.scratch);
        let lines = match column.map(|column| &self.columns[column]) {
            None => &self.ones,
            Some(Packed::Dense(lines)) => lines,
            Some(Packed::Sparse(entries, centre)) => {
                for &(row, value) in entries {
                    let at = |lines: &[Line], output: usize| {
                        lines.get(output * length + row / ROWS).map_or(0.0, |line| line.0[row % ROWS])
                    };
                    let shared: f32 =
                        steps.iter().enumerate().map(|(output, step)| step * at(&self.roots, output)).sum();
                    for (output, step) in steps.iter().enumerate() {
                        let change = step * at(&self.diagonal, output) - shared * at(&self.roots, output);
                        self.image[output * length + row / ROWS].0[row % ROWS] += value * change;
                    }
                }
                self.pending.iter_mut().zip(&*steps).for_each(|(pending, &step)| *pending += centre * f64::from(step));
                self.lag += centre * centre;
                return;
            }
        };
        shared.fill(ZEROS);
        for (roots, &step) in self.roots.chunks(length).zip(&*steps).filter(|(_, step)| **step != 0.0) {
            shared.iter_mut().zip(roots).for_each(|(shared, &root)| shared.add_product(root, Line([-step; ROWS])));
        }
        for (output, (image, diagonal)) in self.image.chunks_mut(length).zip(self.diagonal.chunks(length)).enumerate() {
            // Without coupling, the diagonal stands in for the roots, and is multiplied by zeros.
            let roots = self.roots.get(output * length..(output + 1) * length).unwrap_or(diagonal);
            for ((image, &line), ((&diagonal, &root), &shared)) in
                image.iter_mut().zip(lines).zip(diagonal.iter().zip(roots).zip(&*shared))
            {
                image.add_product(
                    line,
                    Line(std::array::from_fn(|row| diagonal.0[row] * steps[output] + root.0[row] * shared.0[row])),
                );
            }
        }
    }
}

impl Product for Coupled {
    fn curvature(&self, index: usize) -> f64 {
        self.curvatures[index]
    }

    #[inline(always)]
    fn read<S: Simd>(&self, _: S, first: usize, out: &mut [f64]) {
        for (out, &(output, column)) in out.iter_mut().zip(&self.seats[first..]) {
            let (image, mut sum) = (&self.image[output * self.ones.len()..], ZEROS);
            *out = match &self.columns[column] {
                Packed::Dense(lines) => {
                    lines.iter().zip(image).for_each(|(&line, &image)| sum.add_product(line, image));
                    sum.total()
                }
                Packed::Sparse(entries, centre) => {
                    let sum: f32 = entries.iter().map(|&(row, value)| value * image[row / ROWS].0[row % ROWS]).sum();
                    f64::from(sum) - centre * self.totals[output]
                }
            };
        }
    }

    #[inline(always)]
    fn add<S: Simd>(&mut self, _: S, first: usize, steps: &mut [f64]) {
        // A block lists the same columns for each of its outputs.
        let seats = &self.seats[first..first + steps.len()];
        let count = seats.iter().take_while(|seat| seat.0 == seats[0].0).count();
        for start in 0..count {
            self.scratch.1.fill(0.0);
            (start..steps.len())
                .step_by(count)
                .for_each(|index| self.scratch.1[self.seats[first + index].0] = steps[index] as f32);
            self.add_column(Some(self.seats[first + start].1));
            // A dense column changes the totals that the sparse ones are centred by.
            if self.has_sparse && matches!(self.columns[self.seats[first + start].1], Packed::Dense(_)) {
                self.lag = f64::INFINITY;
            }
        }
        if self.lag > 4.0 * MOST_LAG {
            self.publish();
        }
    }

    #[inline(always)]
    fn carry(&mut self, momentum: f64) {
        self.publish();
        for (now, before) in self.image.iter_mut().zip(&mut self.before) {
            let before = std::mem::replace(before, *now);
            (0..ROWS).for_each(|row| now.0[row] += momentum as f32 * (now.0[row] - before.0[row]));
        }
        self.publish();
    }

    #[inline(always)]
    fn publish(&mut self) {
        if std::mem::take(&mut self.lag) > 0.0 {
            self.scratch
                .1
                .iter_mut()
                .zip(&mut self.pending)
                .for_each(|(step, pending)| *step = -std::mem::take(pending) as f32);
            self.add_column(None);
        }
        for (total, image) in self.totals.iter_mut().zip(self.image.chunks(self.ones.len())) {
            let mut sum = ZEROS;
            image.iter().zip(&self.ones).for_each(|(&line, &ones)| sum.add_product(line, ones));
            *total = sum.total();
        }
    }

    fn clear(&mut self) {
        self.image.fill(ZEROS);
        self.pending.fill(0.0);
        self.publish();
    }
}
