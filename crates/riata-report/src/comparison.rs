//! A comparison of methods as a table.

use riata::{Comparison, Figure};

use crate::layout::{columns, number, percent};

pub(crate) const CAVEAT: &str =
    "Each p compares with statistical, by the corrected resampled t-test: the splits overlap.";

pub(crate) fn score_label(comparison: &Comparison) -> &'static str {
    match comparison.measure {
        "mse" => "Mean squared error",
        "accuracy" => "Accuracy",
        "c-index" => "Concordance",
        _ => "Deviance",
    }
}

/// A header, then a row for each method, and one for the null model.
pub(crate) fn table(comparison: &Comparison) -> Vec<Vec<String>> {
    let cells = |figure: &Figure, show: fn(f64) -> String| {
        let p_value =
            figure.p_value.map_or(String::new(), |p| if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") });
        [format!("{} ({})", show(figure.mean), show(figure.sd)), p_value]
    };
    let mut rows = vec![["Method", score_label(comparison), "p", "Variables kept", "p"].map(String::from).to_vec()];
    for result in &comparison.methods {
        let figures = cells(&result.score, number).into_iter().chain(cells(&result.kept, percent));
        rows.push([result.method.to_string()].into_iter().chain(figures).collect());
    }
    rows.push(
        ["null model".to_owned()]
            .into_iter()
            .chain(cells(&comparison.null, number))
            .chain([percent(0.0), String::new()])
            .collect(),
    );
    rows
}

pub(crate) fn title(Comparison { runs, train_size, test_size, .. }: &Comparison) -> String {
    format!("Mean (sd) over {runs} splits into {train_size} training and {test_size} test rows")
}

/// Each method's score and share of variables, with the tests against `statistical`.
pub fn comparison_summary(comparison: &Comparison) -> String {
    format!("{}\n{}\n  {CAVEAT}", title(comparison), columns(&table(comparison)).join("\n"))
}
