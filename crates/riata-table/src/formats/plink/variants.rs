//! The variants of a .bim file, and the names of the columns that count their alleles.

use std::collections::HashMap;
use std::path::Path;

use riata::Result;

use super::text::read_fields;

pub(super) struct Variant {
    /// Its ID, or `chromosome:position` if it has none.
    id: String,
    /// The ID, made unique among the file's variants.
    name: String,
    alleles: [String; 2],
}

/// PLINK writes this for an allele that no sample has.
fn is_unknown(allele: &str) -> bool {
    matches!(allele, "0" | ".")
}

impl Variant {
    /// The column that counts the first allele, as in PLINK's .raw text.
    pub fn column(&self) -> String {
        format!("{}_{}", self.name, self.alleles[0])
    }

    /// Whether the other strand has the same two alleles, the other way round.
    pub fn is_palindromic(&self) -> bool {
        matches!(self.alleles.concat().as_str(), "AT" | "TA" | "CG" | "GC")
    }

    /// Which of its alleles is `allele`. An unknown one stands for whichever the file does not name.
    fn side_of(&self, allele: &str) -> Option<usize> {
        let named = self.alleles.iter().position(|own| own == allele);
        named.or_else(|| self.alleles.iter().position(|own| is_unknown(own)))
    }
}

/// Where an ID is absent or repeated, the name adds both alleles, and then a number if it is still not unique.
pub(super) fn read_variants(bim: &Path) -> Result<Vec<Variant>> {
    // The third of six fields is the position in centimorgans, which may be left out.
    let mut variants = read_fields(bim, 5, |fields| {
        let chromosome = fields[0];
        let id = fields[1];
        let rest = &fields[if fields.len() == 5 { 2 } else { 3 }..];
        let own = if id == "." { format!("{chromosome}:{}", rest[0]) } else { id.to_owned() };
        (id != ".", Variant { name: own.clone(), id: own, alleles: [rest[1].to_owned(), rest[2].to_owned()] })
    })?;
    let mut counts: HashMap<String, usize> = HashMap::new();
    for (_, variant) in &variants {
        *counts.entry(variant.id.clone()).or_default() += 1;
    }
    let mut seen: HashMap<String, usize> = HashMap::new();
    for (_, variant) in variants.iter_mut().filter(|(has_id, variant)| !has_id || counts[&variant.id] > 1) {
        let [first, second] = &variant.alleles;
        let name = format!("{}:{}:{}", variant.id, first.min(second), first.max(second));
        let number = *seen.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        variant.name = if number == 1 { name } else { format!("{name}:{number}") };
    }
    Ok(variants.into_iter().map(|(_, variant)| variant).collect())
}

/// Finds the allele that a model's column counts, in a file that may order or name its alleles differently.
pub(super) struct Lookup<'a> {
    variants: &'a [Variant],
    by_name: HashMap<&'a str, usize>,
    by_id: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Lookup<'a> {
    pub fn new(variants: &'a [Variant]) -> Self {
        let mut by_id: HashMap<&str, Vec<usize>> = HashMap::new();
        for (index, variant) in variants.iter().enumerate() {
            by_id.entry(&variant.id).or_default().push(index);
        }
        Self { variants, by_name: variants.iter().map(|variant| variant.name.as_str()).zip(0..).collect(), by_id }
    }

    /// The variant, and whether the column counts its second allele. `None` unless exactly one variant fits.
    pub fn find(&self, column: &str) -> Option<(usize, bool)> {
        let (name, counted) = column.rsplit_once('_')?;
        let located = |index: usize| Some((index, self.variants[index].side_of(counted)? == 1));
        if let Some(&index) = self.by_name.get(name) {
            return located(index);
        }
        let with_id = |id: &str| self.by_id.get(id).into_iter().flatten().copied();
        let mut found = Vec::from_iter(with_id(name).filter_map(located));
        if let [second, first, id] = Vec::from_iter(name.rsplitn(3, ':'))[..] {
            let is_among = |own: &String| own == first || own == second || is_unknown(own);
            let alike = with_id(id).filter(|&index| self.variants[index].alleles.iter().all(is_among));
            found.extend(alike.filter_map(located));
        }
        found.pop().filter(|_| found.is_empty())
    }
}
