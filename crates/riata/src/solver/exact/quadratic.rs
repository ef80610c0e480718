//! Minimises a quadratic plus the penalty, within the bounds, by projected Newton steps.
//!
//! Each round frees the held coefficients that want to move, takes a Newton step among the free
//! ones, and cuts it back where it crosses zero or a bound. Every family comes through here.

use std::ops::Range;

use super::active_set::Face;
use super::hessian::Hessian;
use super::preconditioner::Preconditioner;
use crate::Result;
use crate::linalg::{add_scaled, dot, elementwise, largest_magnitude, positions, total};
use crate::objective::Point;
use crate::penalty::{Penalty, Strength};
use crate::runtime::Workers;

const EAGER_ROUNDS: usize = 6;

const MOST_CONJUGATE_STEPS: usize = 200;

/// The problem to solve. The quadratic's linear term is the gradient of the starting point.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub hessian: &'a Hessian,
    pub penalty: &'a Penalty,
    pub strength: Strength,
    /// The largest slope that may be left.
    pub tolerance: f64,
    pub workers: Workers<'a>,
}

#[derive(Default)]
pub(super) struct Quadratic {
    /// This alone lasts from one minimum to the next. The rest is scratch.
    pub preconditioner: Preconditioner,
    face: Face,
    slope: Vec<f64>,
    step: Vec<f64>,
    /// The Hessian times `step`.
    response: Vec<f64>,
    scratch: [Vec<f64>; 5],
}

fn multiply(left: &[f64], right: &[f64], out: &mut [f64]) {
    elementwise(
        [left, right],
        [out],
        #[inline(always)]
        |[left, right]| ([left * right], 0.0),
    );
}

impl Quadratic {
    /// Moves the point, and the quadratic's gradient with it. The caller certifies the result.
    pub fn minimize(&mut self, task: Task, point: &mut Point) -> Result<()> {
        for list in self.scratch.iter_mut().chain([&mut self.step, &mut self.response]) {
            list.resize(point.coefficients.len(), 0.0);
        }
        let (mut whole_step, mut face_moved, mut stuck) = (true, true, false);
        for round in 0..100 + 4 * point.coefficients.len() {
            task.workers.check()?;
            let worst = task.penalty.slope(task.strength, &point.coefficients, &point.gradient, &mut self.slope);
            // One step usually gains every digit, so it is skipped only when none is left to gain.
            if worst <= task.tolerance * if round == 0 { 1e-4 } else { 1.0 } {
                break;
            }
            self.face.locate(task.penalty, task.strength, &point.coefficients, &task.hessian.diagonal);
            // Freeing coefficients before the face is nearly solved saves rounds, but can zigzag.
            let face_slope = self.face.keep(&self.slope, true, &mut self.step);
            let may_release = stuck || (whole_step && round < EAGER_ROUNDS) || face_slope <= 0.05 * worst;
            // A slope no steeper than the face's may be its echo, and a factor is costly to take it out of.
            let echo = if stuck { 0.0 } else { 0.9 * face_slope };
            let floor = echo.max(0.5 * task.tolerance);
            let released = may_release && self.release(task, point, floor);
            if released {
                task.penalty.slope(task.strength, &point.coefficients, &point.gradient, &mut self.slope);
                self.face.locate(task.penalty, task.strength, &point.coefficients, &task.hessian.diagonal);
            } else if !face_moved && self.face.tapered.is_empty() {
                self.preconditioner.charge();
            }
            self.preconditioner.follow(
                &self.face,
                &point.coefficients,
                task.hessian,
                task.strength.l2,
                task.workers,
            )?;
            self.find_step(task, &point.coefficients, if released || face_moved { 0.1 } else { 0.01 })?;
            let edge = self.face.first_edge(&point.coefficients, &self.step);
            let share = self.take_step(task, point, edge);
            if share.is_none() && !released {
                if stuck {
                    break;
                }
                self.preconditioner.clear();
            }
            (whole_step, face_moved, stuck) = (share == Some(1.0), edge <= 1.0, share.is_none());
        }
        Ok(())
    }

    pub fn free_scratch(&mut self) {
        self.preconditioner.free_scratch();
        *self = Self { preconditioner: std::mem::take(&mut self.preconditioner), ..Self::default() };
    }

    /// Moves the held coefficients with the steepest slopes above `floor` downhill. Says whether there were any.
    fn release(&mut self, task: Task, point: &mut Point, floor: f64) -> bool {
        let Self { slope, step, response, .. } = self;
        let [held, ridged, ..] = &mut self.scratch;
        if self.face.keep(slope, false, held) <= floor {
            return false;
        }
        let mut steep: Vec<(Range<usize>, f64)> = Vec::new();
        for index in positions(held.iter().map(|slope| slope.abs() > floor)) {
            match steep.last_mut() {
                Some((block, steepness)) if block.contains(&index) => *steepness = steepness.max(held[index].abs()),
                _ => steep.push((task.penalty.block_of(index), held[index].abs())),
            }
        }
        // Freeing very many at once makes a singular face, most of which must then leave one by one.
        let most = 8.max(total(&self.face.free) as usize / 2).min(steep.len());
        let least = steep.select_nth_unstable_by(most - 1, |a, b| b.1.total_cmp(&a.1)).1.1 * (1.0 - 1e-9);
        step.fill(0.0);
        let mut room = f64::INFINITY;
        for (block, _) in steep.into_iter().filter(|&(_, steepness)| steepness >= least) {
            // Each block moves by its own curvature, so that one stiff block does not hold back the rest.
            let curvature = block
                .clone()
                .fold(0.0, |most: f64, index| most.max(task.hessian.diagonal[index] + self.face.ridge[index]));
            for index in block.filter(|&index| held[index] != 0.0) {
                step[index] = -held[index] / curvature;
                let value = point.coefficients[index];
                let (lower, upper) = if value == 0.0 {
                    (&task.penalty.lower, &task.penalty.upper)
                } else {
                    (&self.face.lower, &self.face.upper)
                };
                room = room.min((if step[index] > 0.0 { upper[index] } else { lower[index] } - value) / step[index]);
            }
        }

        response.fill(0.0);
        task.hessian.matrix.add_product(step, response);
        multiply(step, &self.face.ridge, ridged);
        // Stopping halfway to the nearest edge leaves every released coefficient free.
        let share = (-dot(slope, step) / (dot(step, response).max(0.0) + dot(step, ridged))).min(0.5 * room);
        add_scaled(&mut point.coefficients, share, step);
        add_scaled(&mut point.gradient, share, response);
        true
    }

    /// Solves for the Newton step by conjugate gradients, until the slope falls by `reduction`.
    fn find_step(&mut self, task: Task, coefficients: &[f64], reduction: f64) -> Result<()> {
        let Self { face, step, response, scratch: [residual, divided, direction, loss_part, applied], .. } = self;
        let steepest = elementwise(
            [&self.slope, &face.free],
            [&mut *residual, step, response, direction],
            #[inline(always)]
            |[slope, free]| ([-slope * free, 0.0, 0.0, 0.0], (slope * free).abs()),
        );
        let goal = (reduction * steepest).max(0.5 * task.tolerance);
        let (is_current, is_softened) = (self.preconditioner.is_exact(task.hessian), face.is_softened());
        let exact = is_current && !is_softened;
        let (mut previous, mut gain) = (f64::INFINITY, 0.0);
        for _ in 0..MOST_CONJUGATE_STEPS {
            self.preconditioner.solve(face, coefficients, task.hessian, residual, divided);
            let progress = dot(residual, divided);
            let carried = progress / std::mem::replace(&mut previous, progress);
            add_scaled(divided, carried, direction);
            std::mem::swap(divided, direction);
            if exact {
                // An exact solve says what the product is on the face, which is most of it.
                elementwise(
                    [residual, direction, &face.ridge, &face.free],
                    [&mut *loss_part],
                    #[inline(always)]
                    |[residual, direction, ridge, free]| ([free * (residual - ridge * direction)], 0.0),
                );
                task.hessian.matrix.add_rows(direction, &face.held(), loss_part);
            } else {
                loss_part.fill(0.0);
                task.hessian.matrix.add_product(direction, loss_part);
            }
            face.apply(coefficients, direction, loss_part, applied);
            // Along a null direction the curvature is rounding error, of either sign.
            let curvature = dot(direction, applied);
            let length = progress / curvature.abs();
            if !(length > 0.0 && length.is_finite()) {
                break;
            }
            add_scaled(step, length, direction);
            add_scaled(response, length, loss_part);
            add_scaled(residual, -length, applied);
            if exact || (is_softened && curvature < 0.0) || largest_magnitude(residual) <= goal {
                break;
            }
            // Refining a step is wasted once cutting it back would undo much of what it gains.
            gain += length * progress;
            face.project(coefficients, step, 1.0, divided, applied);
            multiply(applied, &task.hessian.diagonal, divided);
            if dot(divided, applied) > 0.25 * gain {
                break;
            }
            if !is_current {
                self.preconditioner.charge();
            }
            if self.preconditioner.is_due(coefficients.len()) {
                break;
            }
            task.workers.check()?;
        }
        Ok(())
    }

    /// Takes the longest share of the step, cut back to the edges, that lowers the objective.
    fn take_step(&mut self, task: Task, point: &mut Point, edge: f64) -> Option<f64> {
        let ([landing, cut, moved, response, ridged], l2) = (&mut self.scratch, task.strength.l2);
        // Just past the edge, so that rounding cannot leave the coefficient short of it.
        let edge = edge * (1.0 + 1e-12);
        let mut share = 1.0;
        for attempt in 0..30 {
            self.face.project(&point.coefficients, &self.step, share, landing, cut);
            // A huge cut belongs to a step along a null direction, and would cancel all precision.
            if share <= edge || largest_magnitude(cut) <= 1e3 * largest_magnitude(&point.coefficients) {
                elementwise(
                    [&self.step, &self.response, cut, &task.penalty.l2],
                    [&mut *moved, ridged, response],
                    #[inline(always)]
                    move |[step, response, cut, factor]| {
                        let moved = share * step + cut;
                        ([moved, l2 * factor * moved, share * response], 0.0)
                    },
                );
                if share >= edge * (1.0 - 1e-11) {
                    task.hessian.matrix.add_product(cut, response);
                }
                let tangent = dot(&self.slope, moved);
                let change = tangent
                    + 0.5 * (dot(moved, response) + dot(moved, ridged))
                    + self.face.bend(&point.coefficients, moved);
                if tangent < 0.0 && change <= 1e-4 * tangent {
                    point.coefficients.copy_from_slice(landing);
                    add_scaled(&mut point.gradient, 1.0, response);
                    return Some(share);
                }
            }
            share = match attempt {
                _ if share <= edge => 0.5 * share,
                0..3 => edge.max(0.3 * share),
                _ => edge,
            };
        }
        None
    }
}
