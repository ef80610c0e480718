//! What one piece of a table is asked to do, and its reply. Both can be sent elsewhere.

use std::sync::mpsc;

use riata::blocks::{Answer, Census, Question};
use riata::{Classes, Data, Design, Error, Family, Result};
use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::fitting::{Spread, Variable, encode_cells, gaps, lay_out};
use crate::reader::{Declared, Reader, Request, Source};
use crate::roles::Missing;
use crate::row_slots::RowSlots;
use crate::row_values::Slot;
use crate::table::Table;
use crate::tally::Kept;

/// A block has about this many cells: enough to repay its matrices, and few enough to stay in cache.
const BLOCK_CELLS: usize = 1 << 18;

/// It has this many rows at least, as its matrices grow with the square of its columns.
const BLOCK_DEPTH: usize = 4096;

/// A table without its rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Heading {
    name: String,
    header: Vec<String>,
    declared: Vec<Declared>,
    marks: Option<(char, char)>,
}

impl Reader for Heading {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        format!("row {position}")
    }

    fn declared(&self, column: usize) -> Declared {
        self.declared[column]
    }

    fn marks(&self) -> Option<(char, char)> {
        self.marks
    }

    fn read(&mut self, _: &Request) -> Result<Option<Batch>> {
        Ok(None)
    }
}

/// How every piece is read. Its predictors are the first slots.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Recipe {
    /// The header that the request speaks of. A piece may have its columns in another order.
    pub header: Vec<String>,
    pub request: Request,
    pub by_row: RowSlots,
    pub na: Vec<String>,
    pub family: Option<Family>,
    /// How yes and no are to be spelt, if the target is those.
    pub answers: Option<Classes>,
    pub missing: Missing,
    /// Empty until the predictors' kinds are known.
    pub variables: Vec<Variable>,
    pub threads: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Work {
    /// Tallies the predictors, each of which is special or not as in `Kept::of`, and counts the target.
    Survey { special: Vec<bool>, is_glance: bool },
    /// Until the means are known, each block fills its gaps with its own and reports its spread.
    Ask { question: Question, means: Option<Spread> },
}

/// Something for each piece of a table to do. Without a recipe, it gives its heading.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Task(pub(super) Option<(Recipe, Work)>);

/// What some pieces found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    pub(super) heading: Heading,
    pub(super) tallies: Vec<Kept>,
    pub(super) census: Census,
    /// The rows that lack each target, and last those that lack a predictor.
    pub(super) left_out: Vec<usize>,
    pub(super) notes: Vec<String>,
    pub(super) percents: Vec<usize>,
    pub(super) spread: Spread,
    pub(super) answer: Answer,
}

impl Reply {
    /// Adds the reply of later rows.
    pub fn merge(&mut self, later: Self) {
        self.tallies.resize(self.tallies.len().max(later.tallies.len()), Kept::default());
        self.tallies.iter_mut().zip(later.tallies).for_each(|(own, later)| own.merge(later));
        self.census.merge(later.census);
        self.left_out.resize(self.left_out.len().max(later.left_out.len()), 0);
        self.left_out.iter_mut().zip(later.left_out).for_each(|(own, later)| *own += later);
        self.notes.extend(later.notes);
        self.percents.extend(later.percents);
        self.percents.sort_unstable();
        self.percents.dedup();
        self.spread.merge(later.spread);
        self.answer.merge(&later.answer);
    }
}

impl Recipe {
    /// The next block without the rows that are left out, which the reply counts.
    fn next(&self, source: &mut Source, reply: &mut Reply) -> Result<Option<Table>> {
        let Some(mut batch) = source.some(BLOCK_CELLS.max(BLOCK_DEPTH * source.request.columns.len()))? else {
            return Ok(None);
        };
        let mut left_out = self.by_row.keep_known(source, &mut batch);
        let is_dropping = self.missing == Missing::Drop;
        left_out.push(if is_dropping { batch.retain(&gaps::complete_rows(&batch, &self.variables)) } else { 0 });
        reply.merge(Reply { left_out, percents: batch.percents.keys().copied().collect(), ..Reply::default() });
        let (target, row_values) = (
            self.by_row.target(source, &batch, self.family, self.answers.as_ref())?,
            self.by_row.values(source, &batch)?,
        );
        Ok(Some(Table { target, row_values, source: self.by_row.names(source), ..Table::of(batch) }))
    }

    fn survey(&self, source: &mut Source, piece: usize, special: &[bool], is_glance: bool) -> Result<Reply> {
        let mut reply = Reply::default();
        while !(is_glance && reply.census.rows() > 0)
            && let Some(table) = self.next(source, &mut reply)?
        {
            let (rows, mut data) =
                (table.weighed_rows(), Data::new(Design::from_entries(table.rows(), 1, [])?, table.target.clone()));
            let tally = |(index, &is_special): (usize, &bool)| {
                Kept::of(Slot { source, batch: &table.batch, index }, &rows, is_special)
            };
            data = table.row_values.attach(data)?;
            reply.merge(Reply {
                tallies: special.iter().enumerate().map(tally).collect(),
                census: Census::of(&data, piece)?,
                ..Reply::default()
            });
        }
        Ok(Reply { notes: source.reader.notes(), ..reply })
    }

    /// The next block as a design, with its gaps still open.
    fn next_encoded(&self, source: &mut Source) -> Result<Option<Table>> {
        let Some(mut table) = self.next(source, &mut Reply::default())? else { return Ok(None) };
        if self.missing == Missing::Error {
            gaps::refuse(source, &table.batch, &self.variables)?;
        }
        encode_cells(source, &mut table.batch, &self.variables)?;
        lay_out(source, &mut table, &self.variables)?;
        Ok(Some(table))
    }

    /// One thread reads while another sums.
    fn answer(&self, source: &mut Source, piece: usize, question: &Question, means: Option<&Spread>) -> Result<Reply> {
        let threads = self.threads.or(std::thread::available_parallelism().ok().map(usize::from)).unwrap_or(1);
        let (mut respondent, mut spread) = (question.respondent(piece), Spread::default());
        let mut add = |mut table: Table| {
            let own = means
                .is_none()
                .then(|| Spread::of(&table.batch, &table.weighed_rows(), table.row_values.weights.as_deref()));
            means.or(own.as_ref()).inspect(|spread| gaps::fill(&mut table.batch, &self.variables, spread));
            spread.merge(own.unwrap_or_default());
            respondent.add(&table.data()?, Some(threads.max(2) - 1))?;
            Ok::<_, Error>(question.is_for_one_block() && respondent.answer.rows() > 0)
        };
        if threads == 1 || question.is_for_one_block() {
            while self.next_encoded(source)?.map(&mut add).transpose()? == Some(false) {}
        } else {
            let (sender, receiver) = mpsc::sync_channel(1);
            std::thread::scope(|scope| {
                let summing = scope.spawn(|| receiver.into_iter().try_for_each(|table| add(table).map(drop)));
                while self.next_encoded(source)?.is_some_and(|table| sender.send(table).is_ok()) {}
                {
                    sender
                };
                summing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })?;
        }
        Ok(Reply { spread, answer: respondent.answer, ..Reply::default() })
    }
}

impl Task {
    /// The names of the only columns that it reads, unless it asks for the heading.
    pub fn columns(&self) -> Option<Vec<&str>> {
        self.0
            .as_ref()
            .map(|(recipe, _)| recipe.request.columns.iter().map(|&column| recipe.header[column].as_str()).collect())
    }

    /// Does it for one piece, which is numbered from 0 in the order of the rows.
    pub fn serve(&self, reader: &mut dyn Reader, piece: usize) -> Result<Reply> {
        let Some((recipe, work)) = &self.0 else {
            let (name, header, marks) = (reader.name().to_owned(), reader.header().to_vec(), reader.marks());
            let declared = (0..header.len()).map(|column| reader.declared(column)).collect();
            return Ok(Reply { heading: Heading { name, header, declared, marks }, ..Reply::default() });
        };
        let mut source =
            Source { request: recipe.request.matched(&recipe.header, reader)?, reader, na: recipe.na.clone() };
        match work {
            Work::Survey { special, is_glance } => recipe.survey(&mut source, piece, special, *is_glance),
            Work::Ask { question, means } => recipe.answer(&mut source, piece, question, means.as_ref()),
        }
    }
}
