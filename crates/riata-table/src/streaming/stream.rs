//! The passes over a table's pieces.

use std::ops::Range;
use std::sync::OnceLock;

use riata::blocks::{Answer, Blocks, Census, Question};
use riata::{Classes, Error, Label, Options, Result};

use super::reply::Reply;
use super::task::{Recipe, Task, Work};
use crate::fitting::gaps;
use crate::inference::is_surely_numeric;
use crate::request::Request;
use crate::roles::{Casting, Missing};
use crate::row_values::MIXED_PERCENTS;
use crate::spelling::yes_or_no;

/// A table in consecutive pieces, wherever they are.
pub trait Pieces: Sync {
    /// How many there are.
    fn count(&self) -> usize;

    /// Has these pieces [serve](Task::serve) the task, and merges their replies in order.
    fn run(&self, task: &Task, pieces: Range<usize>) -> Result<Reply>;
}

pub(super) struct Stream<'a> {
    pub pieces: &'a dyn Pieces,
    pub recipe: Recipe,
    /// The reply to the first pass over all the columns, which has their means.
    pub first: OnceLock<Reply>,
}

impl Stream<'_> {
    pub fn run_all(&self, work: Work) -> Result<Reply> {
        self.pieces.run(&Task(Some((self.recipe.clone(), work))), 0..self.pieces.count())
    }

    /// The reply of the first piece that has any rows.
    pub fn run_first(&self, work: Work) -> Result<Reply> {
        let task = Task(Some((self.recipe.clone(), work)));
        let mut replies = (0..self.pieces.count()).map(|piece| self.pieces.run(&task, piece..piece + 1));
        let is_empty = |reply: &Reply| reply.census.rows() + reply.answer.rows() == 0;
        replies
            .find(|reply| !reply.as_ref().is_ok_and(is_empty))
            .unwrap_or_else(|| Err(Error::Data("there are no rows to fit".to_owned())))
    }

    /// Makes these columns the predictors that are read.
    pub fn read_only(&mut self, columns: impl Iterator<Item = usize>, casting: &Casting) {
        let mut request = Request::default();
        columns.for_each(|column| _ = request.add(column, false));
        (self.recipe.by_row, self.recipe.request) = (casting.by_row.requested(&mut request), request);
    }

    /// Tallies the predictors. Those whose first block shows them to be numbers are read no further.
    pub fn survey(&mut self, casting: &Casting, special: &[bool], options: &Options) -> Result<Reply> {
        let mut glance = self.run_first(Work::Survey { special: special.to_vec(), is_glance: true })?;
        let is_number = |slot: usize| !special[slot] && is_surely_numeric(&glance.tallies[slot].tally());
        riata::blocks::check_width(options, (0..special.len()).filter(|&slot| is_number(slot)).count(), 1)?;
        let counts_gaps = matches!(self.recipe.missing, Some(Missing::Indicate | Missing::Drop));
        let open: Vec<usize> = (0..special.len()).filter(|&slot| counts_gaps || !is_number(slot)).collect();
        self.read_only(open.iter().map(|&slot| casting.predictors[slot]), casting);
        let work = || Work::Survey { special: open.iter().map(|&slot| special[slot]).collect(), is_glance: false };
        self.recipe.answers = answers(&glance.census);
        let mut whole = self.run_all(work())?;
        // Among so many rows, no target is the sum of all the others by chance.
        let (sums, answers) = (whole.tail.sums(|_| true), answers(&whole.census));
        (self.recipe.end, self.recipe.answers) = (sums.as_ref().map(|&(end, _)| end), answers);
        if sums.is_some() || (self.recipe.answers.is_some() && whole.census.labels().count() > 2) {
            whole = self.run_all(work())?;
            whole.notes.extend(sums.map(|(_, note)| note));
        }
        self.read_only(casting.predictors.iter().copied(), casting);
        open.into_iter().zip(whole.tallies.drain(..)).for_each(|(slot, tally)| glance.tallies[slot] = tally);
        if whole.census.labels().any(|label| label.to_string() == "+") {
            return Err(Error::Data(
                "a target of + and - needs all the rows in one place, as - may mean missing; rewrite it".to_owned(),
            ));
        }
        Ok(Reply { tallies: glance.tallies, ..whole })
    }

    /// Each block has been checked by itself.
    fn check_percents(&self, reply: &Reply) -> Result<()> {
        let Recipe { header, request, by_row, variables, .. } = &self.recipe;
        let mut slots =
            variables.iter().map(|own| own.slot).chain(by_row.targets.iter().copied()).chain(by_row.besides_targets());
        let mixed = slots.find_map(|slot| Some((reply.percents.get(&slot)?, *reply.unsigned.get(&slot)?)));
        mixed.map_or(Ok(()), |(place, slot)| {
            Err(Error::Data(format!("{place}, column '{}': {MIXED_PERCENTS}", header[request.columns[slot]])))
        })
    }
}

/// If the target is yes and no, how it first spells them.
fn answers(census: &Census) -> Option<Classes> {
    let answer = |label: &Label| yes_or_no(&label.to_string());
    let spelling = |wanted: bool| census.labels().find(|label| answer(label) == Some(wanted)).cloned();
    let classes = Classes { negative: spelling(false)?, positive: spelling(true)? };
    crate::levels::are_answers(&census.labels().map(ToString::to_string).collect()).then_some(classes)
}

impl Blocks for Stream<'_> {
    fn ask(&self, question: &Question) -> Result<Answer> {
        let work = Work::Ask {
            question: Box::new(question.clone()),
            means: self.first.get().map(|first| first.spread.clone()),
        };
        if question.is_for_one_block() {
            return Ok(self.run_first(work)?.answer);
        }
        let mut reply = self.run_all(work)?;
        self.check_percents(&reply)?;
        // The first pass finds the means, and stands unless there were gaps to fill with them.
        let has_gaps = gaps::holed(&self.recipe.variables, &reply.spread).next().is_some();
        let answer = std::mem::take(&mut reply.answer);
        if self.first.set(reply).is_ok() && has_gaps { self.ask(question) } else { Ok(answer) }
    }
}
