//! A table that is joined to genotypes by the samples' IDs.

use std::collections::{HashMap, HashSet};

use riata::{Design, Error, Model, Note, Result, Severity, list_some, plural};

use super::Genotypes;
use crate::batch::{Batch, Cell};
use crate::formats::Purpose;
use crate::limits;
use crate::reader::{Declared, Reader};
use crate::request::{Form, Request};
use crate::row_numbers::RowNumbers;

/// A table's columns, and then one for each variant.
pub(in crate::formats) struct Joined<'a> {
    table: Box<dyn Reader + 'a>,
    genotypes: Genotypes,
    name: String,
    header: Vec<String>,
    /// The table's IID, and its FID if the join takes that too.
    keys: Vec<usize>,
    samples: HashMap<Vec<String>, usize>,
    /// By position in the table, the sample of each row that has been read for a fit.
    found: HashMap<u64, usize>,
    is_for_fit: bool,
    /// The table's rows that have genotypes, for a fit.
    matched: RowNumbers,
    /// A model's variants that seem to be on the other strand here.
    flipped: Vec<String>,
}

impl<'a> Joined<'a> {
    pub fn new(table: Box<dyn Reader + 'a>, genotypes: Genotypes, purpose: Purpose) -> Result<Self> {
        let (Genotypes { samples, variants, .. }, name) =
            (&genotypes, format!("{} with {}", table.name(), genotypes.name));
        let key = |name: &&str| {
            let found = table.find(&format!("#{name}")).or_else(|_| table.find(name));
            found.map_err(|error| Error::Data(format!("genotypes are joined to a table by {name}. In {error}")))
        };
        let by_key = |length: usize| {
            samples.iter().map(|own| own.ids[..length].to_vec()).zip(0..).collect::<HashMap<_, usize>>()
        };
        let has_families = key(&"FID").is_ok() && samples.iter().any(|sample| sample.ids[1] != "0");
        let repeated = || Error::Data(format!("the .fam file of {} has a sample twice", genotypes.name));
        let length = (1 + usize::from(has_families)..=2)
            .find(|&length| by_key(length).len() == samples.len())
            .ok_or_else(repeated)?;
        let (keys, samples) = (["IID", "FID"][..length].iter().map(key).collect::<Result<_>>()?, by_key(length));
        let mut header = table.header().to_vec();
        header.extend(variants.iter().map(|variant| variant.column(0)));
        limits::check_header(&name, &header)?;
        if purpose.model().is_some() {
            // A model may have counted either allele, so both are offered to it.
            let firsts: HashSet<&String> = header.iter().collect();
            let second = |variant: &super::Variant| Some(variant.column(1)).filter(|name| !firsts.contains(name));
            header.extend(Vec::from_iter(variants.iter().map(|variant| second(variant).unwrap_or_default())));
        }
        let (found, matched, flipped) = Default::default();
        let is_for_fit = purpose.model().is_none();
        let mut joined = Self { table, genotypes, name, header, keys, samples, found, is_for_fit, matched, flipped };
        joined.flipped = purpose.model().map(|model| joined.flipped(model)).unwrap_or_default();
        Ok(joined)
    }

    fn flipped(&self, model: &Model) -> Vec<String> {
        let means: HashMap<&str, f64> =
            model.effects().iter().map(|effect| (effect.predictor.name, effect.first.mean)).collect();
        let is_flipped = |&(column, name): &(usize, &String)| {
            let selected = means.get(name.as_str()).and_then(|&mean| Some((self.variant(column)?, mean)));
            selected.is_some_and(|((variant, is_second), mean)| self.genotypes.seems_flipped(variant, is_second, mean))
        };
        self.header.iter().enumerate().filter(is_flipped).map(|(_, name)| name.clone()).collect()
    }

    /// A column's variant, and whether it counts the second allele.
    fn variant(&self, column: usize) -> Option<(usize, bool)> {
        let place = column.checked_sub(self.table.header().len())?;
        let count = self.genotypes.variants.len();
        Some((place % count, place >= count))
    }
}

impl Reader for Joined<'_> {
    fn name(&self) -> &str {
        &self.name
    }

    fn header(&self) -> &[String] {
        &self.header
    }

    fn describe(&self, position: u64) -> String {
        self.table.describe(position)
    }

    fn declared(&self, column: usize) -> Declared {
        if self.is_packed(column) {
            return Declared::default();
        }
        let is_key = ["fid", "iid"].contains(&riata::fold(&self.header[column]).trim_start_matches('#'));
        Declared { is_key, ..self.table.declared(column) }
    }

    fn is_packed(&self, column: usize) -> bool {
        self.variant(column).is_some()
    }

    fn packed(&self, columns: &[usize], positions: &[u64], training: &[usize]) -> Option<Result<Design<'static>>> {
        let variants = columns.iter().filter_map(|&column| Some(self.variant(column)?.0)).collect();
        Some(Design::from_genotypes(
            self.genotypes.calls.clone(),
            variants,
            positions.iter().map(|position| self.found[position]).collect(),
            training,
        ))
    }

    fn row_numbers(&self) -> Option<&RowNumbers> {
        Some(&self.matched)
    }

    fn marks(&self) -> Option<(char, char)> {
        self.table.marks()
    }

    fn notes(&self) -> Vec<Note> {
        let unused = self.samples.len() - self.found.values().collect::<HashSet<_>>().len();
        let own = [
            crate::row_slots::left_out_note(self.matched.given - self.matched.kept.len(), "no genotypes"),
            (self.is_for_fit && unused > 0)
                .then(|| Note::info(format!("Left out {} that the table lacks.", plural(unused, "genotyped sample")))),
            (!self.flipped.is_empty()).then(|| {
                let text = format!(
                    "Check the strand of {} in {}: the alleles' frequencies are the other way round from training.",
                    list_some(&self.flipped, 5),
                    self.genotypes.name
                );
                Note::new(Severity::Check, text)
            }),
        ];
        self.table.notes().into_iter().chain(own.into_iter().flatten()).collect()
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        // The table reads its IID in the place of each variant, and the keys come last.
        let own = request.columns.iter().map(|&column| if self.is_packed(column) { self.keys[0] } else { column });
        let mut inner = Request { columns: own.collect(), forms: request.forms.clone() };
        self.keys.iter().for_each(|&key| _ = inner.add(key, Form::Verbatim));
        let Some(mut batch) = self.table.read(&inner)? else { return Ok(None) };
        let (width, mut matched) = (request.columns.len(), Vec::new());
        for row in 0..batch.rows() {
            let text = |slot: usize| Cell::text(batch.cell(row, slot)).unwrap_or_default().trim().to_owned();
            let (key, position): (Vec<String>, _) = ((width..batch.width()).map(text).collect(), batch.positions[row]);
            let sample = self.samples.get(&key).copied();
            if sample.is_none() && !self.is_for_fit {
                return Err(self.fault(position, self.keys[0], &format!("there are no genotypes of '{}'", key[0])));
            }
            for (slot, &column) in request.columns.iter().enumerate() {
                let Some(((variant, is_second), sample)) = self.variant(column).zip(sample) else { continue };
                let copies = self
                    .genotypes
                    .calls
                    .copies(variant, sample)
                    .map(|copies| if is_second { 2.0 - copies } else { copies });
                (batch.cells[row * inner.columns.len() + slot], batch.has_text[slot]) =
                    (copies.unwrap_or(f64::NAN), false);
            }
            self.found.extend(sample.filter(|_| self.is_for_fit).map(|sample| (position, sample)));
            matched.extend(sample.map(|_| row));
        }
        if self.is_for_fit {
            self.matched.kept.extend(matched.iter().map(|row| self.matched.given + row));
            self.matched.given += batch.rows();
        }
        batch.keep(&matched);
        batch.narrow(width);
        Ok(Some(batch))
    }
}
