//! Reading a table to apply a model to. The model's kinds and levels decide how.

use std::collections::{HashMap, HashSet};

use riata::support::normalize_text;
use riata::{Error, Kind, Note, Performance, Predictor, Result};

use crate::batch::Batch;
use crate::checks::outcomes::plink_zero;
use crate::encoder::{Encoder, Parts};
use crate::flags::{Flag, FlagCounts};
use crate::na::{Codes, Na};
use crate::outcome::{Contents, Outcome};
use crate::reader::{Reader, Source};
use crate::request::{Form, Request};
use crate::row_slots::RowSlots;
use crate::row_values::Slot;
use crate::spelling::{DateOrder, is_missing};
use crate::table::Table;

/// A value this many standard deviations beyond the training range is far outside it.
const FAR: f64 = 2.0;

/// How one selected variable is read. Its slot is its position among them.
struct Input {
    encoder: Encoder,
    /// What stands in for a missing cell, or for an unseen level among two.
    mean: f64,
    /// The values that are not far outside the training range.
    usual: (f64, f64),
    /// Whether its training values were neither percentages nor fractions.
    lacks_percents: bool,
    is_logged: bool,
}

/// What is read besides the predictors and the offset.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    /// A column to carry along.
    pub id: Option<&'a str>,
    /// Whether the strata are, if the model has any.
    pub strata: bool,
    /// Whether the target is, with its events and any weights.
    pub target: bool,
}

/// Some rows, ready for [`Applier::model`].
pub struct Rows {
    /// Their predictors and their offset.
    pub table: Table,
    /// Each one's identifier, if one was asked for.
    pub ids: Option<Vec<String>>,
    /// For each, any reasons to trust its prediction less.
    pub flags: Vec<Vec<String>>,
}

/// Matches a table's columns to a model by name. Only the selected variables need be there.
pub struct Applier<'a> {
    source: Source<'a>,
    model: Predictor,
    inputs: Vec<Input>,
    by_row: RowSlots,
    id: Option<usize>,
    flagged: FlagCounts,
}

/// A category is read so that its levels can be told apart, even if one is called `NA`.
fn form_of(kind: Option<&Kind>) -> Form {
    match kind {
        Some(Kind::Category { levels, .. }) if levels.iter().any(|level| is_missing(level.label())) => Form::Word,
        Some(Kind::Category { .. }) => Form::Level,
        _ => Form::Value,
    }
}

impl<'a> Applier<'a> {
    /// `dates` overrules the order that the model has stored.
    pub fn new(
        reader: &'a mut dyn Reader,
        model: &Predictor,
        wanted: Wanted,
        dates: Option<DateOrder>,
    ) -> Result<Self> {
        let offered: HashSet<&str> = model.terms().map(|term| term.name).collect();
        let model = model.compact();
        let exact: HashMap<&str, usize> = reader.header().iter().map(String::as_str).zip(0..).collect();
        let needed = |name: &str| match exact.get(name).map_or_else(|| reader.find(name), |&column| Ok(column)) {
            Ok(column) if reader.header()[column] == name || !offered.contains(reader.header()[column].as_str()) => {
                Ok(column)
            }
            // The name differs only in case, but belongs to another of the model's predictors.
            Ok(_) => Err(Error::Data(format!("the model needs a column that {} lacks: '{name}'", reader.name()))),
            // A variant with a similar name is another variant.
            Err(_) if model.source.is_plink => Err(Error::Data(format!(
                "the model needs a column that {} lacks: '{name}'. A variant comes from genotypes, or from .raw text that counts the same allele",
                reader.name()
            ))),
            Err(error) => Err(Error::Data(format!("the model needs a column that is absent from {error}"))),
        };
        let mut request = Request::default();
        let mut inputs = Vec::new();
        let mut effects = model.effects();
        let mut names_by_slot = Vec::new();
        effects.sort_by_key(|effect| effect.term.columns.start);
        for effect in effects {
            let name = effect.term.column_name();
            names_by_slot.push(name);
            request.add(needed(name)?, form_of(effect.term.kind));
            let mut encoder = Encoder::new(effect.term.kind, true);
            if let (Encoder::Date { day_first, .. }, Some(order)) = (&mut encoder, dates) {
                *day_first = Some(order == DateOrder::DayFirst);
            }
            let (low, high) = effect.first.range.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            let margin = FAR * effect.first.sd;
            let logged = model.logs.iter().find(|logged| logged.column == effect.first.column);
            let mean =
                if effect.term.is_one_hot() { f64::NAN } else { logged.map_or(effect.first.mean, |own| own.fill) };
            let lacks_percents =
                high.max(-low) > 1.0 && !model.origin.percents.iter().any(|name| name == effect.term.name);
            inputs.push(Input {
                encoder,
                mean,
                usual: logged.map_or((low - margin, high + margin), |_| (low / margin.exp(), high * margin.exp())),
                is_logged: logged.is_some(),
                lacks_percents: lacks_percents && high.is_finite(),
            });
        }
        let names = &model.source;
        let if_wanted =
            |name: &Option<String>, is_wanted: bool| name.as_deref().filter(|_| is_wanted).map(needed).transpose();
        let offsets = match names.offset.as_deref().filter(|_| !names.is_exposure) {
            Some(list) if model.output_count() > 1 => reader.find_several(list)?,
            lone => Vec::from_iter(lone.map(needed).transpose()?),
        };
        let targets = if wanted.target { reader.find_several(&names.target)? } else { Vec::new() };
        let by_row = RowSlots {
            targets: targets.into_iter().map(Outcome::at).collect(),
            event: if_wanted(&names.event, wanted.target)?.map(Outcome::at),
            subject: if_wanted(&names.subject, wanted.target).unwrap_or(None),
            weights: if_wanted(&names.weights, wanted.target).unwrap_or(None),
            offsets,
            exposure: if_wanted(&names.offset, names.is_exposure)?,
            strata: if_wanted(&names.strata, wanted.strata)?,
            ..RowSlots::default()
        }
        .requested(&mut request);
        let id = wanted.id.map(|id| reader.find(id)).transpose()?.map(|column| request.add(column, Form::Verbatim));
        let codes_of = |(slot, &column): (usize, &usize)| {
            let spelt_alike = || {
                names
                    .codes
                    .iter()
                    .find(|(name, _)| normalize_text(name) == normalize_text(&reader.header()[column]))
                    .map(|own| own.1)
            };
            let codes = names_by_slot.get(slot).map_or_else(spelt_alike, |&name| names.codes.get(name))?;
            Some((slot, Codes::from_iter(codes)))
        };
        let by_slot = request.columns.iter().enumerate().filter_map(codes_of).collect();
        let na = Na { everywhere: Codes::from_iter(&names.na), by_slot };
        Ok(Self { source: Source { reader, request, na }, model, inputs, by_row, id, flagged: FlagCounts::default() })
    }

    /// The model on its selected variables alone.
    pub fn model(&self) -> &Predictor {
        &self.model
    }

    fn encode(&mut self, mut batch: Batch) -> Result<Rows> {
        let source = &self.source;
        let width = batch.width();
        let mut parts = Parts::default();
        let mut flags = vec![Vec::new(); batch.rows()];
        for (slot, (input, term)) in self.inputs.iter().zip(self.model.terms()).enumerate() {
            if let Some(&(_, position)) = batch.percents.get(&slot).filter(|_| input.lacks_percents) {
                let problem =
                    "this number has a per cent sign, and those that the model was fitted to had none. Remove it";
                return Err(source.reader.fault(position, source.request.columns[slot], problem));
            }
            let mut odd = input.encoder.apply(source, &mut batch, slot)?.into_iter().peekable();
            for (row, cell) in batch.cells.iter_mut().skip(slot).step_by(width).enumerate() {
                let flag = match odd.next_if(|(odd_row, _)| *odd_row == row) {
                    Some((_, flag)) => flag,
                    None if (input.usual.0..=input.usual.1).contains(cell) => continue,
                    None if cell.is_nan() => Flag::Filled,
                    None => Flag::Outside,
                };
                *cell = if cell.is_nan() { input.mean } else { *cell };
                self.flagged.add(batch.positions[row], term.name, &flag);
                flags[row].push(flag.words(term.name));
            }
            if input.is_logged {
                Slot { source, batch: &batch, index: slot }.check_logarithms()?;
            }
            parts.push(&batch, slot, term.kind)?;
        }
        let texts =
            |index| Slot { source, batch: &batch, index }.cells().map(|cell| cell.text().unwrap_or_default()).collect();
        let ids = self.id.map(texts);
        let row_values = self.by_row.values(source, &batch, 0)?;
        Ok(Rows {
            table: Table { row_values, parts, source: self.model.source.clone(), ..Table::of(batch) },
            ids,
            flags,
        })
    }

    /// The next rows, or `None` at the end.
    pub fn next_rows(&mut self) -> Result<Option<Rows>> {
        self.source.next()?.map(|batch| self.encode(batch)).transpose()
    }

    /// Tells how this table spells the target and the event. What training found in them holds here too.
    fn learn_outcomes(&mut self, batch: &Batch) {
        let Predictor { source: names, classes, family, .. } = &self.model;
        let ticked = self.by_row.yes_or_no().map(|outcome| outcome.slot);
        for outcome in self.by_row.outcomes_mut() {
            let contents = Contents::of(batch, outcome.slot, 0..batch.rows(), 0);
            outcome.blank = names.blank.clone().filter(|_| ticked == Some(outcome.slot));
            outcome.reads_limits = !family.has_classes();
            if names.is_plink && classes.is_some() && plink_zero(outcome.slot, &contents).is_some() {
                outcome.codes.add("0");
            }
            outcome.learn(&contents, self.source.declared(outcome.slot), classes.as_ref());
        }
    }

    /// Scores the model on the whole table, with the weights if it has that column, and gives the notes.
    pub fn score(
        reader: &mut dyn Reader,
        model: &Predictor,
        dates: Option<DateOrder>,
    ) -> Result<(Performance, Vec<Note>)> {
        let mut applier = Applier::new(reader, model, Wanted { id: None, strata: true, target: true }, dates)?;
        let mut batch = applier.source.rest(None)?;
        applier.learn_outcomes(&batch);
        let (known, left_out) = applier.by_row.known_rows(&batch, 0..batch.rows());
        batch.keep(&known);
        let mut notes = applier.by_row.left_out_notes(&applier.source, &left_out);
        let mut table = applier.encode(batch)?.table;
        table.target = applier.by_row.target(&applier.source, &table.batch, Some(model.family))?;
        table.names.clone_from(&applier.model.feature_names);
        let failed = |error| Error::Data(format!("{}: {error}", applier.source.reader.name()));
        let performance = applier.model.score(&table.data()?).map_err(failed)?;
        notes.extend(applier.notes());
        if let (Some(name), None) = (&model.source.weights, applier.by_row.weights) {
            notes.push(Note::info(format!("There is no column '{name}' of weights, so every row counts equally.")));
        }
        Ok((performance, notes))
    }

    /// What has been done to the rows read so far.
    pub fn notes(&self) -> Vec<Note> {
        [self.source.reader.notes(), self.flagged.notes(self.source.reader)].concat()
    }
}
