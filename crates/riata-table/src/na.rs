//! The codes that mean a missing value: in every column, or in one.

use std::collections::BTreeMap;

use riata::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::batch::{Batch, Cell};
use crate::reader::Reader;
use crate::request::{Form, Request};

/// Some codes. `999` also covers `999.0`, and a word covers its other letter cases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Codes {
    numbers: Vec<f64>,
    words: Vec<String>,
}

impl Codes {
    pub fn add(&mut self, code: &str) {
        self.numbers.extend(code.trim().parse::<f64>());
        self.words.push(code.trim().to_owned());
    }

    pub fn written(&self) -> &[String] {
        &self.words
    }

    pub fn contains(&self, cell: Cell) -> bool {
        match cell {
            Cell::Missing => false,
            Cell::Number(number) => {
                // In single precision, 999.9 is 999.900024.
                let is_narrowed = |code: f64| code.fract() != 0.0 && f64::from(code as f32) == number;
                self.numbers.iter().any(|&code| code == number || is_narrowed(code))
            }
            Cell::Text(text) => self.words.iter().any(|word| word.eq_ignore_ascii_case(text.trim())),
        }
    }
}

impl<T: AsRef<str>> FromIterator<T> for Codes {
    fn from_iter<I: IntoIterator<Item = T>>(written: I) -> Self {
        let mut codes = Self::default();
        written.into_iter().for_each(|code| codes.add(code.as_ref()));
        codes
    }
}

/// The codes that are known before a table is read: the user's, or a model's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Na {
    pub everywhere: Codes,
    pub by_slot: BTreeMap<usize, Codes>,
}

impl Na {
    /// From the items of the option `na`, each of which is a code or `COLUMN=CODE`.
    pub fn parse(items: impl Iterator<Item = String>, reader: &dyn Reader, request: &Request) -> Result<Self> {
        let mut na = Self::default();
        for item in items {
            // A code may itself be a limit, such as `<=5`.
            let Some((name, code)) = item.rsplit_once('=').filter(|(name, _)| !["", "<", ">"].contains(&name.trim()))
            else {
                na.everywhere.add(&item);
                continue;
            };
            let column = reader.find(name.trim()).map_err(|error| Error::Options(format!("na: {error}")))?;
            if reader.is_packed(column) {
                return Err(Error::Options(format!("na has no meaning for '{name}', which is sparse or a genotype")));
            }
            for (slot, _) in request.wanted().filter(|&(_, own)| own == column) {
                na.by_slot.entry(slot).or_default().add(code);
            }
        }
        Ok(na)
    }

    /// Makes the codes missing in the slots that may have any.
    pub fn apply(&self, batch: &mut Batch, is_packed: impl Fn(usize) -> bool) {
        let mut coded = Vec::from_iter(self.by_slot.iter().map(|(&slot, codes)| (slot, codes)));
        if !self.everywhere.words.is_empty() {
            coded.extend((0..batch.width()).filter(|&slot| !is_packed(slot)).map(|slot| (slot, &self.everywhere)));
        }
        // An identifier is never a code.
        coded.retain(|&(slot, _)| matches!(batch.forms[slot], Form::Value | Form::Level | Form::Word));
        batch.blank_out(&coded);
    }
}
