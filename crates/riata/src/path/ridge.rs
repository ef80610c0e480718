//! Ridge on wide data: each member's problem, turned into as many columns as it has rows.

use super::Route;
use crate::objective::Problem;
use crate::objective::{Rotation, Study};
use crate::runtime::Workers;
use crate::runtime::bytes_of;
use crate::solver::{Exact, Level, Record, Standing, Trace, Tracer};
use crate::{Result, Solution};

/// The square matrices that a member keeps: its axes and its scores.
const KEPT_SQUARES: usize = 2;

/// Those that its own solver adds, and those that one decomposition needs while it lasts.
const SOLVER_SQUARES: usize = 2;
const PASSING_SQUARES: usize = 6;

fn square_bytes(problem: &Problem, count: usize) -> usize {
    bytes_of([8, count, problem.height(), problem.height()])
}

/// Whether the turn is allowed, its square matrices are no larger than X, and there is room for them.
pub(super) fn pays(study: &Study, route: Route) -> bool {
    let (problem, members) = (study.problem, study.scalings.len());
    let height = problem.height();
    // The machine's cores count, and not the option `threads`, on which no result may depend.
    let at_once = || std::thread::available_parallelism().map_or(1, usize::from).min(members);
    let squares = || members * (KEPT_SQUARES + SOLVER_SQUARES) + at_once() * PASSING_SQUARES;
    problem.outputs() == 1
        && !problem.layout.is_bounded()
        && height < problem.layout.width()
        && !problem.design.has_packed()
        && height * height <= problem.design.stored()
        && problem.memory.has_room(square_bytes(problem, squares()) + 2 * route.ridge_bytes(study))
}

/// Lends `walk` a tracer that runs the exact solver on each member's turned problem.
pub(super) fn with_tracer(
    study: &Study,
    route: Route,
    workers: Workers,
    walk: impl FnOnce(&mut dyn Tracer) -> Result<Vec<Trace>>,
) -> Result<Vec<Trace>> {
    let members = 0..study.scalings.len();
    let _for_rotations =
        study.problem.memory.reserve(square_bytes(study.problem, members.len() * KEPT_SQUARES), || {
            Study::need(study.problem, members.len())
        })?;
    study.reserve_for_solutions(route.ridge_bytes(study))?;
    let rotations = workers.map(members.clone(), |member| Rotation::new(study, member, workers))?;
    let designs = rotations.iter().map(Rotation::design).collect::<Result<Vec<_>>>()?;
    let problems: Vec<Problem> =
        rotations.iter().zip(&designs).map(|(rotation, design)| rotation.problem(design)).collect();
    let plans: Vec<_> = members.map(|member| study.plan.only(member)).collect();
    let studies = workers
        .map(problems.iter().zip(&plans), |(problem, plan)| Study::new(problem, plan, study.measure, workers))?;
    let solvers = workers.map(studies.iter().enumerate(), |(member, study)| {
        let record = if route.record.keeps(member) { Record::First } else { Record::None };
        let mut solver = Exact::start(study, route.tol, record, workers)?;
        solver.aim = route.aim;
        Ok(solver)
    })?;
    walk(&mut Turned { rotations: &rotations, solvers, workers })
}

struct Turned<'a> {
    rotations: &'a [Rotation<'a>],
    solvers: Vec<Exact<'a>>,
    workers: Workers<'a>,
}

impl Tracer for Turned<'_> {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>> {
        Ok(self.workers.map(&mut self.solvers, |solver| solver.advance(level))?.concat())
    }

    fn finish(&mut self) -> Result<Vec<Trace>> {
        let turn_back = |(solver, rotation): (&mut Exact, &Rotation)| {
            let mut trace = solver.finish()?.remove(0);
            let mut solutions: Vec<&mut Solution> =
                trace.visits.iter_mut().filter_map(|visit| visit.solution.as_mut()).collect();
            let turned: Vec<Vec<f64>> = solutions.iter().map(|solution| solution.dense(rotation.width())).collect();
            for (solution, (shift, terms)) in solutions.iter_mut().zip(rotation.turn_back(&turned, self.workers)?) {
                **solution = Solution::new(solution.intercept + shift, terms);
            }
            trace.twins.clear();
            Ok(trace)
        };
        self.workers.map(self.solvers.iter_mut().zip(self.rotations), turn_back)
    }
}
