//! PLINK's .bed, .bim and .fam files, joined to a table by the samples' IDs.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use riata::{Calls, Design, Error, Label, Result};

use super::{Cells, Frame, Purpose};
use crate::batch::{Batch, Cell};
use crate::files::unreadable;
use crate::reader::{Declared, Reader, Request, require_distinct};

/// The .bed, .bim and .fam files, from the first or from what their names share.
pub fn plink_files(path: &Path) -> [PathBuf; 3] {
    let stem = if path.extension().is_some_and(|own| own == "bed") { path.with_extension("") } else { path.to_owned() };
    ["bed", "bim", "fam"].map(|extension| stem.with_added_extension(extension))
}

/// The six fields of each line of the .bim or the .fam file beside `bed`.
fn fields<T>(bed: &Path, extension: &str, take: impl Fn([&str; 6]) -> T) -> Result<Vec<T>> {
    let path = bed.with_extension(extension);
    let text = std::fs::read_to_string(&path).map_err(|error| unreadable(&path, &error))?;
    let line = |(index, line): (usize, &str)| {
        let found = <[&str; 6]>::try_from(Vec::from_iter(line.split_whitespace()));
        let problem = |found: Vec<_>| {
            Error::Data(format!(
                "{}, line {}: there are {} fields, and must be 6",
                path.display(),
                index + 1,
                found.len()
            ))
        };
        found.map(&take).map_err(problem)
    };
    text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).map(line).collect()
}

/// The .fam file as a table. Its phenotype of 1 and 2 for controls and cases becomes 0 and 1.
pub(super) fn samples(bed: &Path) -> Result<Box<dyn Reader>> {
    let lines = fields(bed, "fam", |[family, sample, .., phenotype]| {
        ([family, sample].map(Label::from), phenotype.parse::<f64>().ok())
    })?;
    let known = lines.iter().map(|line| line.1.filter(|&value| value != -9.0));
    let is_binary = known.clone().flatten().all(|value| [0.0, 1.0, 2.0].contains(&value));
    let phenotypes = known.map(|value| {
        value.map(|value| value - f64::from(is_binary)).filter(|&value| !is_binary || value >= 0.0).map(Label::Number)
    });
    let ids = |place: usize| Cells::Labels(lines.iter().map(|line| Some(line.0[place].clone())).collect());
    let columns = [("FID", ids(0)), ("IID", ids(1)), ("PHENOTYPE", Cells::Labels(phenotypes.collect()))];
    Ok(Box::new(Frame::new(columns.into_iter().map(|(name, cells)| (name.to_owned(), cells)).collect())?))
}

fn map(bed: &Path) -> Result<memmap2::Mmap> {
    // SAFETY: the map is only read, and any byte is a valid call. A file that is cut short meanwhile ends the process.
    #[allow(unsafe_code)]
    File::open(bed).and_then(|file| unsafe { memmap2::Mmap::map(&file) }).map_err(|error| unreadable(bed, &error))
}

/// A table's columns, and then a column `ID_ALLELE` for each variant, which counts that allele as PLINK's .raw does.
pub(super) struct Joined<'a> {
    table: Box<dyn Reader + 'a>,
    name: String,
    header: Vec<String>,
    calls: Calls,
    variants: usize,
    /// The table's IID, and its FID if IIDs repeat between families.
    keys: Vec<usize>,
    samples: HashMap<Vec<String>, usize>,
    /// By position in the table, the sample of each row that has been read for a fit.
    found: HashMap<u64, usize>,
    is_for_fit: bool,
    unmatched: usize,
}

impl<'a> Joined<'a> {
    pub fn new(table: Box<dyn Reader + 'a>, bed: &Path, purpose: Purpose) -> Result<Self> {
        let [bed, ..] = &plink_files(bed);
        let names = fields(bed, "bim", |[chromosome, id, _, place, first, second]| {
            let id = if id == "." { format!("{chromosome}:{place}") } else { id.to_owned() };
            [first, second].map(|allele| format!("{id}_{allele}"))
        })?;
        let ids = fields(bed, "fam", |[family, sample, ..]| [sample.to_owned(), family.to_owned()])?;
        let calls = Calls::new(Arc::new(map(bed)?), ids.len(), names.len())
            .map_err(|error| Error::Data(format!("{}: {error}", bed.display())))?;
        let by_key = |length: usize| ids.iter().map(|id| id[..length].to_vec()).zip(0..).collect::<HashMap<_, usize>>();
        let repeated = || Error::Data(format!("{} has a sample twice", bed.with_extension("fam").display()));
        let length = (1..=2).find(|&length| by_key(length).len() == ids.len()).ok_or_else(repeated)?;
        let key = |name: &&str| {
            let found = table.find(&format!("#{name}")).or_else(|_| table.find(name));
            found.map_err(|error| Error::Data(format!("genotypes are joined to a table by {name}. In {error}")))
        };
        // A model may have counted either allele, so both are offered to it.
        let (is_for_fit, mut header) = (purpose.model().is_none(), table.header().to_vec());
        (0..if is_for_fit { 1 } else { 2 })
            .for_each(|allele| header.extend(names.iter().map(|pair| pair[allele].clone())));
        let name = format!("{} with {}", table.name(), bed.display());
        require_distinct(&name, &header[..table.header().len() + names.len()])?;
        let keys = ["IID", "FID"][..length].iter().map(key).collect::<Result<_>>()?;
        Ok(Self {
            name,
            header,
            calls,
            variants: names.len(),
            keys,
            samples: by_key(length),
            found: HashMap::new(),
            is_for_fit,
            unmatched: 0,
            table,
        })
    }

    /// A column's variant, and whether it counts the second allele.
    fn variant(&self, column: usize) -> Option<(usize, bool)> {
        let place = column.checked_sub(self.table.header().len())?;
        Some((place % self.variants, place >= self.variants))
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
        let is_key = ["fid", "iid"].contains(&riata::fold(&self.header[column]).trim_start_matches('#'));
        if self.variant(column).is_some() {
            Declared::default()
        } else {
            Declared { is_key, ..self.table.declared(column) }
        }
    }

    fn is_packed(&self, column: usize) -> bool {
        self.variant(column).is_some()
    }

    fn packed(&self, columns: &[usize], positions: &[u64], training: &[usize]) -> Option<Result<Design<'static>>> {
        let variants = columns.iter().filter_map(|&column| Some(self.variant(column)?.0)).collect();
        Some(Design::from_genotypes(
            self.calls.clone(),
            variants,
            positions.iter().map(|position| self.found[position]).collect(),
            training,
        ))
    }

    fn marks(&self) -> Option<(char, char)> {
        self.table.marks()
    }

    fn notes(&self) -> Vec<String> {
        let unused = self.samples.len().saturating_sub(self.found.len());
        let absent = (self.is_for_fit && unused > 0)
            .then(|| format!("Left out {} that the table lacks.", crate::plural(unused, "genotyped sample")));
        self.table
            .notes()
            .into_iter()
            .chain(crate::row_slots::left_out_note(self.unmatched, "no genotypes"))
            .chain(absent)
            .collect()
    }

    fn read(&mut self, request: &Request) -> Result<Option<Batch>> {
        // The table reads its IID in the place of each variant, and the keys come last.
        let own = request.columns.iter().map(|&column| if self.is_packed(column) { self.keys[0] } else { column });
        let inner = Request { columns: own.chain(self.keys.iter().copied()).collect(), ..*request };
        let Some(mut batch) = self.table.read(&inner)? else { return Ok(None) };
        let (width, mut is_matched) = (request.columns.len(), Vec::new());
        for row in 0..batch.rows() {
            let text = |slot: usize| Cell::text(batch.cell(row, slot)).unwrap_or_default().trim().to_owned();
            let (key, position): (Vec<String>, _) = ((width..batch.width()).map(text).collect(), batch.positions[row]);
            let sample = self.samples.get(&key).copied();
            if sample.is_none() && !self.is_for_fit {
                return Err(self.fault(position, self.keys[0], &format!("there are no genotypes of '{}'", key[0])));
            }
            for (slot, &column) in request.columns.iter().enumerate() {
                let Some(((variant, is_second), sample)) = self.variant(column).zip(sample) else { continue };
                let copies =
                    self.calls.copies(variant, sample).map(|copies| if is_second { 2.0 - copies } else { copies });
                (batch.cells[row * inner.columns.len() + slot], batch.has_text[slot]) =
                    (copies.unwrap_or(f64::NAN), false);
            }
            self.found.extend(sample.filter(|_| self.is_for_fit).map(|sample| (position, sample)));
            is_matched.push(sample.is_some());
        }
        self.unmatched += batch.retain(&is_matched);
        batch.narrow(width);
        Ok(Some(batch))
    }
}
