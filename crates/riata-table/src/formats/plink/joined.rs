//! A table that is joined to genotypes by the samples' IDs.

use std::collections::{HashMap, HashSet};

use riata::support::{list_some, plural};
use riata::{Design, Error, Model, Note, Result, Severity};

use super::Genotypes;
use super::variants::Lookup;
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
    /// The samples that have each key. `None` if the table is the .fam file, whose rows are the samples in order.
    samples: Option<HashMap<Vec<String>, Vec<usize>>>,
    /// For each column after the table's own: its variant, and whether it counts the second allele.
    counted: Vec<(usize, bool)>,
    /// By position in the table, the sample of each row that has been read for a fit.
    found: HashMap<u64, usize>,
    is_for_fit: bool,
    /// The table's rows that have genotypes, for a fit.
    matched: RowNumbers,
    /// A model's variants that seem to be on the other strand here.
    flipped: Vec<String>,
}

impl<'a> Joined<'a> {
    /// Matches the table's rows to samples by IID, and by FID too if both sides have one.
    pub fn by_id(table: Box<dyn Reader + 'a>, genotypes: Genotypes, purpose: Purpose) -> Result<Self> {
        let key = |name: &&str| {
            let found = table.find(&format!("#{name}")).or_else(|_| table.find(name));
            found.map_err(|error| Error::Data(format!("genotypes are joined to a table by {name}. In {error}")))
        };
        let has_families = key(&"FID").is_ok() && genotypes.samples.iter().any(|sample| sample.ids[1] != "0");
        let length = 1 + usize::from(has_families);
        let keys = ["IID", "FID"][..length].iter().map(key).collect::<Result<_>>()?;
        let mut samples: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, sample) in genotypes.samples.iter().enumerate() {
            samples.entry(sample.ids[..length].to_vec()).or_default().push(index);
        }
        Self::new(table, genotypes, purpose, keys, Some(samples))
    }

    /// The .fam file as the table. Its IDs need not be unique.
    pub fn with_fam(genotypes: Genotypes, purpose: Purpose) -> Result<Self> {
        let table = genotypes.table()?;
        let keys = vec![table.find("IID")?];
        Self::new(table, genotypes, purpose, keys, None)
    }

    fn new(
        table: Box<dyn Reader + 'a>,
        genotypes: Genotypes,
        purpose: Purpose,
        keys: Vec<usize>,
        samples: Option<HashMap<Vec<String>, Vec<usize>>>,
    ) -> Result<Self> {
        let name = format!("{} with {}", table.name(), genotypes.name);
        let columns: Vec<(String, (usize, bool))> = match purpose.model() {
            Some(model) => {
                let lookup = Lookup::new(&genotypes.variants);
                let needed = model.effects().into_iter().map(|effect| effect.term.column_name());
                let needed = needed.filter(|name| !table.header().iter().any(|own| own == name));
                needed.filter_map(|name| Some((name.to_owned(), lookup.find(name)?))).collect()
            }
            None => {
                genotypes.variants.iter().zip(0..).map(|(variant, index)| (variant.column(), (index, false))).collect()
            }
        };
        let (names, counted): (Vec<_>, _) = columns.into_iter().unzip();
        let header = [table.header(), &names].concat();
        limits::check_header(&name, &header)?;
        let (found, matched, flipped) = Default::default();
        let is_for_fit = purpose.model().is_none();
        let mut joined =
            Self { table, genotypes, name, header, keys, samples, counted, found, is_for_fit, matched, flipped };
        joined.flipped = purpose.model().map(|model| joined.flipped(model)).unwrap_or_default();
        Ok(joined)
    }

    /// The sample of the table's row at `position`, if it has one.
    fn sample(&self, key: &[String], position: u64) -> Result<Option<usize>> {
        let Some(samples) = &self.samples else { return Ok(Some(position as usize)) };
        let problem = match samples.get(key).map_or(&[][..], Vec::as_slice) {
            &[sample] => return Ok(Some(sample)),
            [] if self.is_for_fit => return Ok(None),
            [] => format!("there are no genotypes of '{}'", key[0]),
            several => format!(
                "'{}' names {} samples in the .fam file. Give the table a column FID that tells them apart, or make their IDs unique",
                key[0],
                several.len()
            ),
        };
        Err(self.fault(position, self.keys[0], &problem))
    }

    fn flipped(&self, model: &Model) -> Vec<String> {
        let means: HashMap<&str, f64> =
            model.effects().iter().map(|effect| (effect.term.name, effect.first.mean)).collect();
        let is_flipped = |&(column, name): &(usize, &String)| {
            let selected = means.get(name.as_str()).and_then(|&mean| Some((self.variant(column)?, mean)));
            selected.is_some_and(|((variant, is_second), mean)| self.genotypes.seems_flipped(variant, is_second, mean))
        };
        self.header.iter().enumerate().filter(is_flipped).map(|(_, name)| name.clone()).collect()
    }

    /// A column's variant, and whether it counts the second allele.
    fn variant(&self, column: usize) -> Option<(usize, bool)> {
        Some(self.counted[column.checked_sub(self.table.header().len())?])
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
        let is_key =
            ["fid", "iid"].contains(&riata::support::normalize_text(&self.header[column]).trim_start_matches('#'));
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
        let unused = self.genotypes.samples.len() - self.found.values().collect::<HashSet<_>>().len();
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
        let width = request.columns.len();
        let mut matched = Vec::new();
        for row in 0..batch.rows() {
            let text = |slot: usize| Cell::text(batch.cell(row, slot)).unwrap_or_default().trim().to_owned();
            let (key, position): (Vec<String>, _) = ((width..batch.width()).map(text).collect(), batch.positions[row]);
            let sample = self.sample(&key, position)?;
            for (slot, &column) in request.columns.iter().enumerate() {
                let Some(((variant, is_second), sample)) = self.variant(column).zip(sample) else { continue };
                let copies = self
                    .genotypes
                    .calls
                    .copies(variant, sample)
                    .map(|copies| if is_second { 2.0 - copies } else { copies });
                batch.cells[row * inner.columns.len() + slot] = copies.unwrap_or(f64::NAN);
                batch.has_text[slot] = false;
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
