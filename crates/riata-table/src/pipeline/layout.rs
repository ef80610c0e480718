//! Encodes the variables' cells, and lays them out as a table's design.

use riata::{Design, Encoding, Kind, Result};

use super::Variable;
use crate::batch::Batch;
use crate::encoder::Encoder;
use crate::flags::Flag;
use crate::reader::Source;
use crate::row_values::Slot;
use crate::table::Table;

/// Returns, for each variable, how many rows have a level that it lacks.
pub(super) fn encode_cells(source: &Source, batch: &mut Batch, variables: &[Variable]) -> Result<Vec<usize>> {
    let repaired = variables.iter().flat_map(|own| [(own.slot, &own.codes), (own.slot, &own.slips)]);
    batch.blank_out(&Vec::from_iter(repaired.filter(|(_, values)| !values.written().is_empty())));
    let encode = |variable: &Variable| {
        Slot { source, batch, index: variable.slot }.check_percents()?;
        let flags = Encoder::new(variable.kind.as_ref(), variable.reads_limits).apply(source, batch, variable.slot)?;
        Ok(flags.iter().filter(|(_, flag)| matches!(flag, Flag::Unseen(_))).count())
    };
    variables.iter().map(encode).collect()
}

/// It must come before the gaps are filled.
pub(super) fn lay_out(source: &Source, table: &mut Table, variables: &[Variable]) -> Result<()> {
    for &Variable { slot, ref kind, is_indicated, .. } in variables {
        let name = source.name_of(slot);
        let column = table.names.len();
        let batch = &table.batch;
        table.slots.insert(column, slot);
        table.parts.push(batch, slot, kind.as_ref())?;
        let encoding = kind.clone().map(|kind| Encoding { name: name.to_owned(), column, kind });
        match encoding.as_ref().map_or(&[][..], Encoding::coded_levels) {
            [] => table.names.push(name.to_owned()),
            levels => table.names.extend(levels.iter().map(|level| format!("{name}={}", level.label()))),
        }
        table.encodings.extend(encoding);
        if is_indicated {
            let entries = (0..batch.rows()).filter(|&row| batch.raw(row, slot).is_nan()).map(|row| (row, 0, 1.0));
            table.parts.push_sparse(Design::from_entries(batch.rows(), 1, entries)?);
            let (name, kind) = (format!("{name} is missing"), Kind::Gap { of: name.to_owned() });
            table.encodings.push(Encoding { name: name.clone(), column: table.names.len(), kind });
            table.names.push(name);
        }
    }
    Ok(())
}
