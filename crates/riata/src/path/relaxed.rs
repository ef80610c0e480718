//! The relaxed lasso: beside each solution, a refit to its variables with no penalty, and blends of the two.

use crate::Result;
use crate::objective::Study;
use crate::runtime::Workers;
use crate::solver::{BLENDS, Exact, Level, Record, Refit, Standing, Trace, Tracer, Walkers};

/// A refit with more coefficients in an output than this share of the rows is mostly noise, and is not made.
const FULLEST: f64 = 0.5;

pub(super) struct Relaxed<'a, T> {
    penalised: T,
    study: &'a Study<'a>,
    refitter: Exact<'a>,
    /// By level and member.
    refits: Vec<Vec<Option<Refit>>>,
    record: Record,
    tol: f64,
    workers: Workers<'a>,
}

impl<'a, T> Relaxed<'a, T> {
    pub fn new(penalised: T, study: &'a Study<'a>, tol: f64, record: Record, workers: Workers<'a>) -> Result<Self> {
        Ok(Self {
            penalised,
            study,
            refitter: Exact::start(study, tol, record, workers)?,
            refits: Vec::new(),
            record,
            tol,
            workers,
        })
    }
}

impl<T: Tracer + Walkers> Tracer for Relaxed<'_, T> {
    fn advance(&mut self, level: Level) -> Result<Vec<Standing>> {
        let standings = self.penalised.advance(level)?;
        let ((walkers, sums), study) = (self.penalised.walkers(), self.study);
        let set_of = |member: usize| {
            let groups = walkers[member].active_groups(study);
            let columns: usize = groups.iter().map(|&group| study.problem.layout.groups[group].places.len()).sum();
            (columns as f64 <= FULLEST * study.rows(member)).then_some(groups)
        };
        let sets: Vec<Option<Vec<usize>>> = (0..walkers.len()).map(set_of).collect();
        self.refitter.refit(&sets.iter().map(Option::as_deref).collect::<Vec<_>>(), Exact::FAINT_RIDGE, self.tol)?;
        let (refitted, refitted_sums) = self.refitter.walkers();
        let record = self.record;
        let refit = |(member, set): (usize, &Option<Vec<usize>>)| {
            let score = |share: f64| {
                let states = sums.state(member).iter().zip(refitted_sums.state(member));
                sums.score(
                    member,
                    study.measure,
                    &states.map(|(own, refit)| share * own + (1.0 - share) * refit).collect::<Vec<_>>(),
                )
            };
            Ok(set.as_ref().map(|_| Refit {
                validations: BLENDS.map(|share| study.plan.members[member].held.map_or(f64::NAN, |_| score(share))),
                solution: record.keeps(member).then(|| refitted[member].solution(study)),
                gap: refitted[member].gap,
            }))
        };
        self.refits.push(self.workers.map(sets.iter().enumerate(), refit)?);
        Ok(standings)
    }

    fn finish(&mut self) -> Result<Vec<Trace>> {
        let mut traces = self.penalised.finish()?;
        for level in self.refits.drain(..) {
            traces.iter_mut().zip(level).for_each(|(trace, refit)| trace.refits.push(refit));
        }
        Ok(traces)
    }
}
