//! What a user should know of the rows that a model is applied to.

use indexmap::IndexMap;
use riata::Note;
use riata::support::{list_some, plural};

use crate::reader::Reader;
use crate::spelling::quoted;

/// Positions that a note gives as examples.
const EXAMPLES: usize = 3;

/// A reason to trust one row's prediction less.
#[derive(Clone, Debug)]
pub(crate) enum Flag {
    Filled,
    Unseen(String),
    Limit,
    Outside,
}

impl Flag {
    pub fn words(&self, variable: &str) -> String {
        match self {
            Self::Filled => format!("{variable} is missing"),
            Self::Unseen(level) => format!("{variable} has the unseen level {}", quoted(level)),
            Self::Limit => format!("{variable} is a detection limit"),
            Self::Outside => format!("{variable} is far outside the training range"),
        }
    }
}

/// A variable's flags of one kind: how many, and the first few with their positions.
type ByVariable = IndexMap<String, (usize, Vec<(u64, Flag)>)>;

/// The flags so far, in no more memory than the variables take.
#[derive(Default)]
pub(crate) struct FlagCounts {
    filled: usize,
    unseen: ByVariable,
    limits: ByVariable,
    outside: ByVariable,
}

impl FlagCounts {
    pub fn add(&mut self, position: u64, variable: &str, flag: &Flag) {
        let counts = match flag {
            Flag::Filled => return self.filled += 1,
            Flag::Unseen(_) => &mut self.unseen,
            Flag::Limit => &mut self.limits,
            Flag::Outside => &mut self.outside,
        };
        let (count, examples) = counts.entry(variable.to_owned()).or_default();
        *count += 1;
        examples.extend((examples.len() < EXAMPLES).then(|| (position, flag.clone())));
    }

    pub fn notes(&self, reader: &dyn Reader) -> Vec<Note> {
        let example = |(position, flag): &(u64, Flag)| match flag {
            Flag::Unseen(level) => format!("{} at {}", quoted(level), reader.describe(*position)),
            _ => reader.describe(*position),
        };
        let listed = |opening: &str, counts: &ByVariable| {
            let rows = counts.iter().map(|(variable, (count, _))| format!("{variable} ({})", plural(*count, "row")));
            let cells = counts.iter().map(|(variable, (_, examples))| {
                format!("{variable} ({})", Vec::from_iter(examples.iter().map(example)).join(", "))
            });
            let text = format!("In {}, {opening}: {}.", reader.name(), list_some(&Vec::from_iter(rows), 5));
            (!counts.is_empty()).then(|| Note::info(text).about(&Vec::from_iter(cells)))
        };
        let filled =
            format!("Filled {} of {} with the training mean.", plural(self.filled, "missing cell"), reader.name());
        let notes = [
            (self.filled > 0).then(|| Note::info(filled)),
            listed("levels that training never saw count as average", &self.unseen),
            listed("detection limits count as the limit itself", &self.limits),
            listed("values far outside the training range make their predictions unreliable", &self.outside),
        ];
        notes.into_iter().flatten().collect()
    }
}
