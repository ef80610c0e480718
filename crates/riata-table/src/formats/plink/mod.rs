//! PLINK's .bed, .bim and .fam files.

mod joined;
mod text;
mod variants;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use joined::Joined;
use riata::{Calls, Error, Label, Result};
pub(super) use text::{TabsAsSpaces, default_header, mixes_tabs_and_spaces};
use variants::{Variant, read_variants};

use super::content::{decompressed, refuse_unsupported};
use super::{Cells, Frame};
use crate::files::unreadable;
use crate::reader::Reader;

/// The .bed, .bim and .fam files, from the first or from what their names share.
pub(super) fn paths(path: &Path) -> [PathBuf; 3] {
    let stem = if path.extension().is_some_and(|own| own == "bed") { path.with_extension("") } else { path.to_owned() };
    ["bed", "bim", "fam"].map(|extension| stem.with_added_extension(extension))
}

struct Sample {
    /// Its IID and its FID.
    ids: [String; 2],
    phenotype: Option<f64>,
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
        let name = bed.display().to_string();
        let bytes = Arc::new(map(bed)?);
        let variants = read_variants(bim)?;
        let samples = text::read_fields(fam, 6, |fields| Sample {
            ids: [fields[1], fields[0]].map(str::to_owned),
            phenotype: fields[5].parse().ok(),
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
