//! What the fuzzers have found.

use serde_json::{Value, json};

use crate::shell::Shell;

#[test]
fn a_model_with_an_extreme_number_is_drawn_without_a_hang() {
    let shell = Shell::new();
    let whole = include_str!("../models/version-2.json");
    for place in ["/cv/curves/0/mean/1", "/cv/curves/0/se/1", "/cv/curves/0/lambdas/1", "/path/lambdas/1"] {
        for number in [1e308, -1e308, 1e299, 1e-320, 0.0] {
            let mut model: Value = serde_json::from_str(whole).unwrap();
            *model.pointer_mut(place).unwrap() = json!(number);
            shell.write("model.json", model.to_string());
            shell.ok("show model.json --report page.html");
        }
    }
}

#[test]
fn a_high_index_takes_no_column_for_each_one_below_it() {
    let shell = Shell::new();
    shell.write("hashed", "1 19999999:1\n2 19999999:2\n4 7:1 19999999:4\n");
    let summary = shell.ok("fit hashed --target label --lambda 0.1 --no-assess");
    assert!(summary.contains("100001 predictors") && summary.contains("x19999999"), "{summary}");
}
