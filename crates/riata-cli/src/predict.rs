//! `riata predict`: a row out for each row in, a batch at a time.

use std::io::Write;

use riata::{Explanation, Intervals, Model, Output};
use riata_table::{Wanted, load_model};
use riata_workflow::Batch;

use crate::arguments::Predict;
use crate::console::{as_text, check_outputs, is_terminal, note, write_csv};
use crate::failure::Outcome;

/// The columns that are written.
struct Columns<'a> {
    id: Option<&'a str>,
    threshold: f64,
    /// The variables that are named for each row.
    explained: Option<usize>,
    intervals: Option<Intervals<'a>>,
    times: &'a [f64],
    has_flags: bool,
    is_for_terminal: bool,
}

/// A number that is not known is an empty cell.
fn number(value: f64) -> String {
    if value.is_nan() { String::new() } else { format!("{value:?}") }
}

fn explain(explanation: &Explanation, row: usize, count: usize, cells: &mut Vec<String>) {
    let (largest, others) = explanation.largest(row, count);
    let pair = |index: usize| [as_text(&explanation.names[index]), number(explanation.contributions[index][row])];
    cells.push(number(explanation.baseline));
    cells.extend(largest.into_iter().flat_map(pair));
    cells.push(number(others));
}

impl Columns<'_> {
    fn header(&self, model: &Model) -> Vec<String> {
        let mut header = Vec::from_iter(self.id.map(as_text));
        let has_classes = model.family.has_classes();
        let ending = |output: &Output| output.name().map_or(String::new(), |name| format!("_{name}"));
        let endings = Vec::from_iter(model.each_output().iter().map(ending));
        let stem = if has_classes { "probability" } else { "prediction" };
        header.extend(has_classes.then(|| "prediction".to_owned()));
        header.extend(endings.iter().map(|ending| format!("{stem}{ending}")));
        match self.intervals {
            Some(_) if has_classes => header.push("set".to_owned()),
            Some(_) => {
                header.extend(endings.iter().flat_map(|ending| [format!("lower{ending}"), format!("upper{ending}")]))
            }
            None => {}
        }
        header.extend(self.times.iter().map(|time| format!("survival_{time}")));
        if let Some(count) = self.explained {
            let ranked = (1..=count).flat_map(|rank| [format!("variable_{rank}"), format!("contribution_{rank}")]);
            let stems = ["baseline".to_owned()].into_iter().chain(ranked).chain(["others".to_owned()]);
            for ending in if has_classes { vec![String::new()] } else { endings } {
                header.extend(stems.clone().map(|stem| stem + &ending));
            }
        }
        header.extend(self.has_flags.then(|| "flags".to_owned()));
        header
    }

    fn write_row(&self, mut cells: Vec<String>, out: &mut csv::Writer<&mut dyn Write>) -> Outcome {
        if self.is_for_terminal {
            cells.iter_mut().for_each(|cell| *cell = riata_report::printable(cell));
        }
        Ok(out.write_record(cells)?)
    }

    fn write(&self, rows: &Batch, out: &mut csv::Writer<&mut dyn Write>) -> Outcome {
        let model = rows.predictor;
        let outputs = if self.explained.is_some() { model.each_output() } else { Vec::new() };
        let explanations = outputs.iter().map(|output| rows.explain(output)).collect::<riata::Result<Vec<_>>>()?;
        let survival = if self.times.is_empty() { Vec::new() } else { rows.survival_at(self.times)? };
        for (row, means) in rows.predict()?.chunks(model.output_count()).enumerate() {
            let mut cells = Vec::from_iter(rows.ids.map(|ids| as_text(&ids[row])));
            let class = model.class_of(means, self.threshold);
            cells.extend(class.map(|class| as_text(&class.to_string())));
            cells.extend(means.iter().copied().map(number));
            match &self.intervals {
                Some(intervals) if class.is_some() => {
                    let classes = intervals.classes(means).into_iter().map(ToString::to_string);
                    cells.push(as_text(&Vec::from_iter(classes).join("; ")));
                }
                Some(intervals) => cells.extend(intervals.bounds(means).flatten().map(number)),
                None => {}
            }
            cells.extend(survival[row * self.times.len()..][..self.times.len()].iter().copied().map(number));
            // Of several classes, the one that is predicted is explained.
            let is_shown = |output: usize| model.outputs.get(output).zip(class).is_none_or(|(own, class)| own == class);
            for (_, explanation) in explanations.iter().enumerate().filter(|&(output, _)| is_shown(output)) {
                explain(explanation, row, self.explained.unwrap_or(0), &mut cells);
            }
            cells.extend(self.has_flags.then(|| as_text(&rows.flags[row].join("; "))));
            self.write_row(cells, out)?;
        }
        Ok(())
    }
}

pub fn predict(arguments: &Predict) -> Outcome {
    let input = &arguments.input;
    let id = arguments.id.as_deref();
    check_outputs(&[("--out", arguments.out.as_deref())], &[vec![arguments.model.clone()], input.files()].concat())?;
    let model = load_model(&arguments.model)?;
    if !arguments.times.is_empty() {
        model.check_times(&arguments.times)?;
    }
    let terms = model.effects().len() + usize::from(model.source.offset.is_some());
    let columns = Columns {
        id,
        threshold: model.checked_threshold(arguments.threshold)?,
        explained: arguments.explain.map(|count| count.min(terms)),
        intervals: arguments.interval.map(|level| model.intervals(level)).transpose()?,
        times: &arguments.times,
        has_flags: arguments.flags || arguments.explain.is_some(),
        is_for_terminal: is_terminal(arguments.out.as_deref()),
    };
    let wanted = Wanted { id, strata: !arguments.times.is_empty(), target: false };
    let mut notes = Vec::new();
    write_csv(arguments.out.as_deref(), |out| {
        // The header waits for the first rows, so that it never stands alone above an error.
        let mut header = Some(columns.header(&model));
        notes = crate::commands::file(&input.data, &input.reading).apply(&model, wanted, |rows| {
            header.take().map_or(Ok(()), |header| columns.write_row(header, out))?;
            columns.write(&rows, out)
        })?;
        header.map_or(Ok(()), |header| columns.write_row(header, out))
    })?;
    note(&notes);
    Ok(())
}
