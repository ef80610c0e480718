//! A comparison of methods as a table.

use riata::{Comparison, Figure};

use crate::layout::{columns, number};

/// Each method's score and share of variables, with the tests against `statistical`.
pub fn comparison_summary(comparison: &Comparison) -> String {
    let cells = |figure: &Figure, show: fn(f64) -> String| {
        let p_value =
            figure.p_value.map_or(String::new(), |p| if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") });
        [format!("{} ({})", show(figure.mean), show(figure.sd)), p_value]
    };
    let score = if comparison.measure == "mse" { "Mean squared error" } else { "Accuracy" };
    let mut rows = vec![["Method", score, "p", "Variables kept", "p"].map(String::from).to_vec()];
    for result in &comparison.methods {
        let kept = cells(&result.kept, |share| format!("{:.1}%", 100.0 * share));
        rows.push([result.method.to_string()].into_iter().chain(cells(&result.score, number)).chain(kept).collect());
    }
    let Comparison { runs, train_size, test_size, .. } = comparison;
    format!(
        "Mean (sd) over {runs} splits into {train_size} training and {test_size} test rows\n{}\n  \
         Each p compares with statistical, by the corrected resampled t-test: the splits overlap.",
        columns(&rows).join("\n")
    )
}
