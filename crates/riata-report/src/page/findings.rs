//! The estimated effects, and the selected variables' stand-ins.

use maud::{Markup, html};
use riata::Model;
use riata::support::list_some;

use crate::findings::{self, ESTIMATES_CAVEAT, ESTIMATES_TITLE};
use crate::layout::{printable, rounded};

/// The names in one list.
const MOST_NAMES: usize = 30;

pub(super) fn estimates(model: &Model) -> Markup {
    let table = findings::estimates(model, |change| findings::change(model, change, rounded), rounded);
    let mut by_variable = Vec::from_iter(model.findings.estimates.values());
    by_variable.dedup_by_key(|estimate| &estimate.variable);
    html! {
        @if !table.is_empty() {
            section {
                h2 { (ESTIMATES_TITLE) }
                (super::plain_table(&table))
                @for estimate in by_variable.iter().filter(|estimate| !estimate.controls.is_empty()) {
                    p { (printable(&estimate.variable)) " is adjusted for " (printable(&list_some(&estimate.controls, MOST_NAMES))) "." }
                }
                p.remark {
                    "A number's effect is for one of its own units. The controls were chosen by double selection, and the intervals use robust errors. "
                    (ESTIMATES_CAVEAT)
                }
            }
        }
    }
}

pub(super) fn stand_ins(model: &Model) -> Markup {
    html! {
        @if !model.findings.stand_ins.is_empty() {
            h3 { (findings::stand_ins_title(model)) }
            ul { @for [name, others] in findings::stand_ins(model, MOST_NAMES) { li { strong { (name) } ", or " (others) } } }
        }
    }
}
