//! `riata predict`: a row out for each row in, a batch at a time.

use std::io::Write;

use riata::Model;
use riata_table::{Applier, Purpose, Rows, load_model, open};

use crate::arguments::Predict;
use crate::console::{as_text, check_outputs, note, write_csv};
use crate::failure::Outcome;

/// The columns that are written.
struct Columns<'a> {
    id: Option<&'a str>,
    threshold: f64,
    /// The variables that are named for each row.
    explained: Option<usize>,
    has_flags: bool,
}

impl Columns<'_> {
    fn header(&self, model: &Model) -> Vec<String> {
        let mut header = Vec::from_iter(self.id.map(as_text));
        header.extend(
            ["prediction", "probability"].into_iter().take(1 + usize::from(model.classes.is_some())).map(String::from),
        );
        if let Some(count) = self.explained {
            header.push("baseline".to_owned());
            header.extend((1..=count).flat_map(|rank| [format!("variable_{rank}"), format!("contribution_{rank}")]));
            header.push("others".to_owned());
        }
        header.extend(self.has_flags.then(|| "flags".to_owned()));
        header
    }

    fn write(&self, model: &Model, rows: &Rows, out: &mut csv::Writer<&mut dyn Write>) -> Outcome {
        let (design, offset) = (rows.table.design()?, rows.table.row_values.offset.as_deref());
        let explanation = self.explained.map(|_| model.explain(&design, offset)).transpose()?;
        for (row, mean) in model.predict(&design, offset)?.into_iter().enumerate() {
            let mut cells = Vec::from_iter(rows.ids.as_ref().map(|ids| as_text(&ids[row])));
            cells.extend(
                model.classes.as_ref().map(|classes| as_text(&classes.above(self.threshold, mean).to_string())),
            );
            cells.push(format!("{mean:?}"));
            if let Some((explanation, count)) = explanation.as_ref().zip(self.explained) {
                let (largest, others) = explanation.largest(row, count);
                let pair = |index: usize| {
                    [as_text(&explanation.names[index]), format!("{:?}", explanation.contributions[index][row])]
                };
                cells.push(format!("{:?}", explanation.baseline));
                cells.extend(largest.into_iter().flat_map(pair));
                cells.push(format!("{others:?}"));
            }
            cells.extend(self.has_flags.then(|| as_text(&rows.flags[row].join("; "))));
            out.write_record(cells)?;
        }
        Ok(())
    }
}

pub fn predict(arguments: &Predict) -> Outcome {
    let (input, id) = (&arguments.input, arguments.id.as_deref());
    check_outputs(&[("--out", arguments.out.as_deref())], &[&arguments.model, &input.data])?;
    let model = load_model(&arguments.model)?;
    let terms = model.effects().len() + usize::from(model.source.offset.is_some());
    let columns = Columns {
        id,
        threshold: model.checked_threshold(arguments.threshold)?,
        explained: arguments.explain.map(|count| count.min(terms)),
        has_flags: arguments.flags || arguments.explain.is_some(),
    };
    let mut reader = open(&input.data, &input.reading, Purpose::Apply(&model))?;
    let mut applier = Applier::new(&mut *reader, &model, id, input.reading.dates)?;
    // Reading before anything is written keeps a header from standing alone above an error.
    let mut next = applier.next_rows()?;
    write_csv(arguments.out.as_deref(), |out| {
        out.write_record(columns.header(&model))?;
        while let Some(rows) = next {
            columns.write(applier.model(), &rows, out)?;
            next = applier.next_rows()?;
        }
        Ok(())
    })?;
    note(&applier.notes());
    Ok(())
}
