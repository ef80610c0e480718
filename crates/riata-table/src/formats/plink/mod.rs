//! PLINK's .bed, .bim and .fam files.

mod joined;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use joined::Joined;
use riata::{Calls, Error, Label, Result};

use super::content::{decompressed, refuse_unsupported};
use super::{Cells, Frame};
use crate::files::unreadable;
use crate::reader::Reader;

/// The .bed, .bim and .fam files, from the first or from what their names share.
pub(super) fn paths(path: &Path) -> [PathBuf; 3] {
    let stem = if path.extension().is_some_and(|own| own == "bed") { path.with_extension("") } else { path.to_owned() };
    ["bed", "bim", "fam"].map(|extension| stem.with_added_extension(extension))
}

/// The six fields of each line of a .bim or a .fam file.
fn fields<T>(path: &Path, take: impl Fn([&str; 6]) -> T) -> Result<Vec<T>> {
    let text = std::fs::read_to_string(path).map_err(|error| unreadable(path, &error))?;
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
    let lines = text.trim_start_matches('\u{feff}').lines().enumerate();
    lines.filter(|(_, line)| !line.trim().is_empty()).map(line).collect()
}

struct Sample {
    /// Its IID and its FID.
    ids: [String; 2],
    phenotype: Option<f64>,
}

struct Variant {
    id: String,
    alleles: [String; 2],
}

impl Variant {
    /// The column that counts one of its alleles, as in PLINK's .raw text.
    fn column(&self, allele: usize) -> String {
        format!("{}_{}", self.id, self.alleles[allele])
    }

    /// Whether the other strand has the same two alleles, the other way round.
    fn is_palindromic(&self) -> bool {
        matches!(self.alleles.concat().as_str(), "AT" | "TA" | "CG" | "GC")
    }
}

/// A variant with no ID of its own is named by its place or its ID, and its alleles in alphabetical order.
fn variants(bim: &Path) -> Result<Vec<Variant>> {
    let mut variants = fields(bim, |[chromosome, id, _, place, first, second]| {
        let own = if id == "." { format!("{chromosome}:{place}") } else { id.to_owned() };
        (id != ".", Variant { id: own, alleles: [first, second].map(str::to_owned) })
    })?;
    let mut counts: HashMap<String, usize> = HashMap::new();
    variants.iter().for_each(|(_, variant)| *counts.entry(variant.id.clone()).or_default() += 1);
    for (_, Variant { id, alleles: [first, second] }) in
        variants.iter_mut().filter(|(is_named, variant)| !is_named || counts[&variant.id] > 1)
    {
        *id = format!("{id}:{}:{}", first.as_str().min(second), first.as_str().max(second));
    }
    Ok(variants.into_iter().map(|(_, variant)| variant).collect())
}

fn map(bed: &Path) -> Result<memmap2::Mmap> {
    // SAFETY: nothing here writes to the map, and users are told that the file must not change during a fit.
    #[allow(unsafe_code)]
    File::open(bed).and_then(|file| unsafe { memmap2::Mmap::map(&file) }).map_err(|error| unreadable(bed, &error))
}

pub(super) struct Genotypes {
    name: String,
    samples: Vec<Sample>,
    variants: Vec<Variant>,
    calls: Calls,
}

impl Genotypes {
    pub fn open(path: &Path) -> Result<Self> {
        if path.extension().is_some_and(|own| own != "bed") && path.is_file() {
            let start = File::open(path)
                .and_then(|file| decompressed(Box::new(file)))
                .map_err(|error| unreadable(path, &error))?
                .start;
            refuse_unsupported(&path.display().to_string(), &start)?;
        }
        let [bed, bim, fam] = &paths(path);
        let (name, bytes, variants) = (bed.display().to_string(), Arc::new(map(bed)?), variants(bim)?);
        let samples = fields(fam, |[family, sample, .., phenotype]| Sample {
            ids: [sample, family].map(str::to_owned),
            phenotype: phenotype.parse().ok(),
        })?;
        let calls = Calls::new(bytes, samples.len(), variants.len())
            .map_err(|error| Error::Data(format!("{name}: {error}")))?;
        Ok(Self { name, samples, variants, calls })
    }

    /// The .fam file as a table.
    pub fn table(&self) -> Result<Box<dyn Reader>> {
        let known = self.samples.iter().map(|sample| sample.phenotype.map(Label::Number));
        let ids = |place: usize| {
            Cells::Labels(self.samples.iter().map(|sample| Some(sample.ids[place].as_str().into())).collect())
        };
        let columns = [("FID", ids(1)), ("IID", ids(0)), ("PHENOTYPE", Cells::Labels(known.collect()))];
        let table = Frame::new(columns.into_iter().map(|(name, cells)| (name.to_owned(), cells)).collect())?;
        Ok(Box::new(table.named("the .fam file".to_owned())))
    }

    /// Whether an allele that had this mean count in training is here far likelier to be the other one.
    fn seems_flipped(&self, variant: usize, is_second: bool, mean: f64) -> bool {
        /// The logarithm of the odds that must favour a flip, and the least distance of the mean from 1.
        const EVIDENCE: f64 = 10.0;
        const MARGIN: f64 = 0.2;
        let first = (if is_second { 2.0 - mean } else { mean }).clamp(0.02, 1.98);
        let copies = (0..self.samples.len()).filter_map(|sample| self.calls.copies(variant, sample));
        let surplus: f64 = copies.map(|copies| 2.0 - 2.0 * copies).sum();
        self.variants[variant].is_palindromic()
            && (first - 1.0).abs() > MARGIN
            && surplus * (first / (2.0 - first)).ln() > EVIDENCE
    }
}
