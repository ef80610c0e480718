//! A table without its rows.

use riata::Result;
use serde::{Deserialize, Serialize};

use crate::batch::Batch;
use crate::reader::{Declared, Reader};
use crate::request::Request;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Heading {
    name: String,
    header: Vec<String>,
    declared: Vec<Declared>,
    marks: Option<(char, char)>,
}

impl Heading {
    pub fn of(reader: &dyn Reader) -> Self {
        let name = reader.name().to_owned();
        let header = reader.header().to_vec();
        let marks = reader.marks();
        Self { declared: (0..header.len()).map(|column| reader.declared(column)).collect(), name, header, marks }
    }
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
