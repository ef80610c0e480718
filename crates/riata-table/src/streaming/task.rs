//! What one piece of a table is asked to do, which can be sent elsewhere, and how it does that.

use std::sync::mpsc;

use riata::blocks::{Census, Question};
use riata::{Classes, Error, Family, Model, Result};
use serde::{Deserialize, Serialize};

use super::kept::Kept;
use super::reply::Reply;
use crate::batch::Batch;
use crate::fitting::codes::Suspect;
use crate::fitting::sums::{self, Tail};
use crate::fitting::{Spread, Variable, encode_cells, gaps, lay_out, leaks};
use crate::heading::Heading;
use crate::reader::{Reader, Source};
use crate::request::Request;
use crate::roles::Missing;
use crate::row_slots::RowSlots;
use crate::row_values::Slot;
use crate::table::Table;

/// A block stays in cache, unless it needs more rows to repay its square matrices. It is never large.
fn is_block(batch: &Batch) -> bool {
    (batch.cells.len() >= 1 << 18 && batch.rows() >= 4096) || 8 * batch.cells.len() + batch.text_bytes >= 1 << 25
}

/// How every piece is read. Its predictors are the first slots.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Recipe {
    /// The header that the request speaks of. A piece may have its columns in another order.
    pub header: Vec<String>,
    pub request: Request,
    pub by_row: RowSlots,
    pub na: Vec<String>,
    pub family: Option<Family>,
    /// How yes and no are to be spelt, if the target is those.
    pub answers: Option<Classes>,
    pub missing: Option<Missing>,
    /// Empty until the predictors' kinds are known.
    pub variables: Vec<Variable>,
    pub threads: Option<usize>,
    /// A row of sums, which is left out with those below it.
    pub end: Option<sums::Place>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Work {
    /// Tallies the predictors, each of which is special or not as in `Kept::of`, and counts the target.
    Survey { special: Vec<bool>, is_glance: bool },
    /// Until the means are known, each block fills its gaps with its own and reports its spread.
    Ask { question: Box<Question>, means: Option<Spread> },
    /// Looks at the rows that have these values, and at the others.
    Observe(Vec<Suspect>),
    /// Looks in the first block for a predictor that gives the target away.
    Leaks { model: Box<Model>, means: Spread },
}

/// Something for each piece of a table to do. Without a recipe, it gives its heading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task(pub(super) Option<(Recipe, Work)>);

/// One piece as it is being read, and its reply so far.
struct Piece<'a> {
    recipe: &'a Recipe,
    source: Source<'a>,
    number: usize,
    goes_on: &'a dyn Fn() -> bool,
    reply: Reply,
}

impl Piece<'_> {
    /// What can be checked only over all the blocks.
    fn look_over(&self, batch: &Batch) -> Reply {
        let reader = &self.source.reader;
        let first = |(&slot, &(_, position))| (slot, format!("{}, {}", reader.name(), reader.describe(position)));
        let is_unsigned = |&slot: &usize| {
            !batch.percents.contains_key(&slot) && (0..batch.rows()).any(|row| batch.raw(row, slot).abs() > 0.0)
        };
        let (percents, unsigned) = (batch.percents.iter().map(first), (0..batch.width()).filter(is_unsigned));
        Reply { percents: percents.collect(), unsigned: unsigned.collect(), ..Reply::default() }
    }

    /// The next block without the rows that are left out, which the reply counts.
    fn next(&mut self) -> Result<Option<Table>> {
        if !(self.goes_on)() {
            return Err(Error::Cancelled);
        }
        let Some(mut batch) = self.source.some(is_block)? else { return Ok(None) };
        let (recipe @ Recipe { by_row, .. }, source) = (self.recipe, &self.source);
        recipe.end.inspect(|&end| sums::cut_at(&mut batch, self.number, end));
        let tail = Tail::of(source, &batch, by_row.targets[0], self.number);
        let (mut left_out, is_dropping) =
            (by_row.keep_known(source, &mut batch), recipe.missing == Some(Missing::Drop));
        left_out.push(if is_dropping { batch.retain(&gaps::complete_rows(&batch, &recipe.variables)) } else { 0 });
        self.reply.merge(Reply { left_out, tail, ..self.look_over(&batch) });
        let target = by_row.target(source, &batch, recipe.family, recipe.answers.as_ref())?;
        let row_values = by_row.values(source, &batch)?;
        Ok(Some(Table { target, row_values, source: by_row.names(source), ..Table::of(batch) }))
    }

    fn survey(mut self, special: &[bool], is_glance: bool) -> Result<Reply> {
        while !(is_glance && self.reply.census.rows() > 0)
            && let Some(table) = self.next()?
        {
            let rows = table.weighed_rows();
            let tally = |(index, &is_special): (usize, &bool)| {
                Kept::of(Slot { source: &self.source, batch: &table.batch, index }, &rows, is_special)
            };
            let tallies = special.iter().enumerate().map(tally).collect();
            let census = Census::of(&table.outcomes()?, self.number)?;
            self.reply.merge(Reply { tallies, census, ..Reply::default() });
        }
        Ok(Reply { notes: self.source.reader.notes(), ..self.reply })
    }

    /// The next block as a design, with its gaps still open.
    fn next_encoded(&mut self) -> Result<Option<Table>> {
        let Some(mut table) = self.next()? else { return Ok(None) };
        if self.recipe.missing == Some(Missing::Error) {
            gaps::refuse(&self.source, &table.batch, &self.recipe.variables)?;
        }
        encode_cells(&self.source, &mut table.batch, &self.recipe.variables)?;
        lay_out(&self.source, &mut table, &self.recipe.variables)?;
        Ok(Some(table))
    }

    /// One thread reads while another sums.
    fn answer(mut self, question: &Question, means: Option<&Spread>) -> Result<Reply> {
        let Recipe { threads, variables, .. } = self.recipe;
        let threads = threads.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1);
        let (mut respondent, mut spread) = (question.respondent(self.number), Spread::default());
        let mut add = |mut table: Table| {
            let own = means
                .is_none()
                .then(|| Spread::of(&table.batch, &table.weighed_rows(), table.row_values.weights.as_deref()));
            means.or(own.as_ref()).inspect(|spread| gaps::fill(&mut table.batch, variables, spread));
            spread.merge(own.unwrap_or_default());
            respondent.add(&table.data()?, Some(threads.max(2) - 1))?;
            Ok::<_, Error>(question.is_for_one_block() && respondent.answer.rows() > 0)
        };
        if threads == 1 || question.is_for_one_block() {
            while self.next_encoded()?.map(&mut add).transpose()? == Some(false) {}
        } else {
            let (sender, receiver) = mpsc::sync_channel(1);
            std::thread::scope(|scope| {
                let summing = scope.spawn(|| receiver.into_iter().try_for_each(|table| add(table).map(drop)));
                while self.next_encoded()?.is_some_and(|table| sender.send(table).is_ok()) {}
                drop(sender);
                summing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })?;
        }
        Ok(Reply { spread, answer: respondent.answer, ..if means.is_none() { self.reply } else { Reply::default() } })
    }

    fn observe(mut self, mut suspects: Vec<Suspect>) -> Result<Reply> {
        while let Some(table) = self.next()? {
            let rows = table.weighed_rows();
            suspects.iter_mut().for_each(|suspect| suspect.observe(&table.batch, &rows));
        }
        Ok(Reply { suspects, ..Reply::default() })
    }

    fn leaks(mut self, model: &Model, means: &Spread) -> Result<Reply> {
        let Some(mut table) = self.next_encoded()? else { return Ok(Reply::default()) };
        gaps::fill(&mut table.batch, &self.recipe.variables, means);
        let notes = Vec::from_iter(leaks::note(&table, &table.weighed_rows(), model));
        Ok(Reply { notes, census: Census::of(&table.outcomes()?, self.number)?, ..Reply::default() })
    }
}

impl Task {
    /// The names of the only columns that it reads, unless it asks for the heading.
    pub fn columns(&self) -> Option<Vec<&str>> {
        self.0
            .as_ref()
            .map(|(recipe, _)| recipe.request.columns.iter().map(|&column| recipe.header[column].as_str()).collect())
    }

    /// Does it for one piece, which is numbered from 0 in the order of the rows. It asks before each block whether to go on.
    pub fn serve(&self, reader: &mut dyn Reader, piece: usize, goes_on: &dyn Fn() -> bool) -> Result<Reply> {
        let Some((recipe, work)) = &self.0 else {
            return Ok(Reply { heading: Heading::of(reader), ..Reply::default() });
        };
        let source = Source { request: recipe.request.matched(&recipe.header, reader)?, reader, na: recipe.na.clone() };
        // Once it has freed this much at once, glibc keeps a block's memory for the next, which spares its page faults.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(30 << 20)));
        let piece = Piece { recipe, source, number: piece, goes_on, reply: Reply::default() };
        match work {
            Work::Survey { special, is_glance } => piece.survey(special, *is_glance),
            Work::Ask { question, means } => piece.answer(question, means.as_ref()),
            Work::Observe(suspects) => piece.observe(suspects.clone()),
            Work::Leaks { model, means } => piece.leaks(model, means),
        }
    }
}
