//! What one piece of a table is asked to do, which can be sent elsewhere, and how it does that.

use std::sync::mpsc;

use riata::streaming::{Answer, BlockRequest, TargetCounts};
use riata::{Design, Error, Note, Result};
use serde::{Deserialize, Serialize};

use super::look::survey;
use super::{Evidence, Look, Recipe, gaps};
use crate::batch::Batch;
use crate::evidence::Spread;
use crate::heading::Heading;
use crate::reader::{Reader, Source};
use crate::table::Table;

/// A block stays in cache, unless it needs more rows to repay its square matrices. It is never large.
fn is_block(batch: &Batch) -> bool {
    (batch.cells.len() >= 1 << 18 && batch.rows() >= 4096) || 8 * batch.cells.len() + batch.text_bytes >= 1 << 25
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Work {
    /// Gathers evidence, and counts the target's values once it is known how to read them.
    Look { look: Look, counts_target: bool },
    /// Surveys the first block that has any rows.
    Glance,
    /// Until the means are known, each block fills its gaps with its own and reports its spread.
    Ask { block_request: Box<BlockRequest>, means: Option<Spread> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Order {
    Heading,
    /// Says in words where the row at this position is.
    Describe(u64),
    Read(Box<Recipe>, Work),
}

/// Something for each piece of a table to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task(pub(super) Order);

/// What some pieces found, which adds up over them in their order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub(super) heading: Heading,
    pub(super) description: String,
    /// The reader's notes, each with its cells, which a note does not take along by itself.
    pub(super) notes: Vec<(Note, Option<String>)>,
    pub(super) evidence: Evidence,
    pub(super) target_counts: TargetCounts,
    /// Of the encoded cells.
    pub(super) spread: Spread,
    pub(super) answer: Answer,
}

impl Reply {
    /// Adds the reply of later rows.
    pub fn merge(&mut self, later: Self) {
        self.notes.extend(later.notes);
        self.evidence.merge(later.evidence);
        self.target_counts.merge(later.target_counts);
        self.spread.merge(later.spread);
        self.answer.merge(later.answer);
    }
}

/// One piece as it is being read.
struct Piece<'a> {
    recipe: &'a Recipe,
    source: Source<'a>,
    number: usize,
    goes_on: &'a dyn Fn() -> bool,
}

/// Reads blocks on this thread, while another takes each in turn.
fn overlap<T: Send>(
    mut next: impl FnMut() -> Result<Option<T>>,
    take: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::scope(|scope| {
        let taking = scope.spawn(|| receiver.into_iter().try_for_each(take));
        while next()?.is_some_and(|block| sender.send(block).is_ok()) {}
        drop(sender);
        taking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Piece<'_> {
    fn threads(&self) -> usize {
        self.recipe.threads.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1)
    }

    fn next(&mut self) -> Result<Option<Batch>> {
        if (self.goes_on)() { self.source.some(is_block) } else { Err(Error::Cancelled) }
    }

    fn look(mut self, look: &Look, counts_target: bool, is_glance: bool) -> Result<Reply> {
        let mut reply = Reply::default();
        // Only the survey reads every column, and only it can do without the reader.
        if let Look::Survey { tallied } = look
            && !is_glance
            && !counts_target
            && self.threads() > 1
        {
            let recipe = self.recipe;
            let number = self.number;
            let take = |batch| {
                reply.evidence.merge(survey(recipe, &batch, number, tallied));
                Ok(())
            };
            overlap(|| self.next(), take)?;
        } else {
            while !(is_glance && reply.evidence.rows > 0)
                && let Some(batch) = self.next()?
            {
                reply.evidence.merge(look.at(self.recipe, &self.source, &batch, self.number));
                if counts_target {
                    let table = self.recipe.table(&self.source, batch, self.number)?;
                    let outcomes = table.data_with(Design::from_entries(table.rows(), 1, [])?)?;
                    reply.target_counts.merge(TargetCounts::of(&outcomes, self.number)?);
                }
            }
        }
        reply.notes = self.source.reader.notes().into_iter().map(|note| (note.clone(), note.cells)).collect();
        Ok(reply)
    }

    /// The next block as a design, with its gaps still open.
    fn next_encoded(&mut self) -> Result<Option<Table>> {
        let Some(batch) = self.next()? else { return Ok(None) };
        let mut table = self.recipe.table(&self.source, batch, self.number)?;
        self.recipe.encode(&self.source, &mut table).map(|_| Some(table))
    }

    fn answer(mut self, block_request: &BlockRequest, means: Option<&Spread>) -> Result<Reply> {
        let variables = &self.recipe.variables;
        let threads = self.threads();
        let mut accumulator = block_request.accumulator(self.number);
        let mut spread = Spread::default();
        let mut add = |mut table: Table| {
            let own = means
                .is_none()
                .then(|| Spread::of(&table.batch, &table.weighed_rows(), table.row_values.weights.as_deref()));
            means.or(own.as_ref()).inspect(|spread| gaps::fill(&mut table.batch, variables, spread));
            spread.merge(own.unwrap_or_default());
            accumulator.add(&table.data()?, Some(threads.max(2) - 1))?;
            Ok::<_, Error>(block_request.is_for_one_block() && accumulator.answer.rows() > 0)
        };
        if threads == 1 || block_request.is_for_one_block() {
            while self.next_encoded()?.map(&mut add).transpose()? == Some(false) {}
        } else {
            overlap(|| self.next_encoded(), |table| add(table).map(drop))?;
        }
        Ok(Reply { spread, answer: accumulator.answer, ..Reply::default() })
    }
}

impl Task {
    /// The names of the only columns that it reads, unless it asks for the heading.
    pub fn columns(&self) -> Option<Vec<&str>> {
        match &self.0 {
            Order::Heading => None,
            Order::Describe(_) => Some(Vec::new()),
            Order::Read(recipe, _) => {
                Some(recipe.request.wanted().map(|(_, column)| recipe.header[column].as_str()).collect())
            }
        }
    }

    /// Does it for one piece, which is numbered from 0 in the order of the rows. It asks before each block whether to go on.
    pub fn serve(&self, reader: &mut dyn Reader, piece: usize, goes_on: &dyn Fn() -> bool) -> Result<Reply> {
        let (recipe, work) = match &self.0 {
            Order::Heading => return Ok(Reply { heading: Heading::of(reader), ..Reply::default() }),
            &Order::Describe(position) => {
                return Ok(Reply { description: reader.locate(position), ..Reply::default() });
            }
            Order::Read(recipe, work) => (recipe, work),
        };
        let source = Source { request: recipe.request.matched(&recipe.header, reader)?, reader, na: recipe.na.clone() };
        // Once it has freed this much at once, glibc keeps a block's memory for the next, which spares its page faults.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(30 << 20)));
        let piece = Piece { recipe, source, number: piece, goes_on };
        match work {
            Work::Look { look, counts_target } => piece.look(look, *counts_target, false),
            Work::Glance => piece.look(&Look::Survey { tallied: Default::default() }, false, true),
            Work::Ask { block_request, means } => piece.answer(block_request, means.as_ref()),
        }
    }
}
