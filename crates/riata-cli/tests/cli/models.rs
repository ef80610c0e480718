//! A model file of every format version opens whole, and predicts as it did.

use serde_json::Value;

use crate::clinic::{assert_near, clinic};
use crate::shell::{Shell, WDBC, column};

/// The first row has a code for a missing value, which the model knows.
const VISITS: &str = "age,smoker,crp\n50,9,2.5\n60,1,<1\n";

/// For a model with a curve, a pair and logarithms. The second row lies between two knots.
const COSTS: &str = "age,smoker,crp\n50,0,2.5\n65,1,1\n";

/// For a model with discoveries, a cluster, an estimate and conformal errors.
const YEARS: &str = "years,smoker\n50,0\n66,1\n";

/// Whether all that `old` holds is in `new`.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, value)| key == "format_version" || is_kept(value, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        // Format 3 gave each note a severity.
        (Value::String(_), Value::Object(note)) => note["text"] == *old,
        _ => old == new,
    }
}

#[test]
fn each_version_opens_whole() {
    let versions = [
        (include_str!("../models/version-1.json"), WDBC.to_owned(), 1, [0.19959947555121077, 0.011051237920716838]),
        (include_str!("../models/version-2.json"), clinic(), 0, [8.879660601036772, 13.752572096462844]),
        (include_str!("../models/version-3.json"), VISITS.to_owned(), 0, [9.001266660506726, 8.623681154192981]),
        (include_str!("../models/version-4.json"), COSTS.to_owned(), 0, [13.011647192791179, 10.030316946530597]),
        (include_str!("../models/version-5.json"), YEARS.to_owned(), 0, [10.053707617927762, 14.969712621479951]),
    ];
    assert_eq!(versions.len(), riata::FORMAT_VERSION as usize);
    for (saved, table, place, expected) in versions {
        let shell = Shell::new();
        shell.write("model.json", saved);
        shell.write("table.csv", table);
        assert_near(&column(&shell.ok("predict model.json table.csv"), place)[..2], &expected);
        let again = riata::Model::from_json(saved).unwrap().to_json();
        assert!(is_kept(&serde_json::from_str(saved).unwrap(), &serde_json::from_str(&again).unwrap()));
        shell.ok("show model.json --report page.html");
        assert!(shell.read("page.html").contains("Coefficient paths"));
    }
}

#[test]
fn a_damaged_curve_is_refused() {
    let damages = [
        ("/shapes/0/axes/0/knots/knots/1", serde_json::json!(99.0)),
        ("/shapes/0/axes/0/knots/column", serde_json::json!(7)),
        ("/shapes/1/values/0", serde_json::json!([1.0])),
        ("/shapes/1/axes", serde_json::json!([])),
        ("/logs/0/column", serde_json::json!(3)),
    ];
    for (pointer, value) in damages {
        let mut model: Value = serde_json::from_str(include_str!("../models/version-4.json")).unwrap();
        *model.pointer_mut(pointer).unwrap() = value;
        assert!(riata::Model::from_json(&model.to_string()).unwrap_err().to_string().contains("damaged"), "{pointer}");
    }
}

#[test]
fn an_old_note_that_begins_with_check_is_still_a_doubt() {
    let mut model: Value = serde_json::from_str(include_str!("../models/version-2.json")).unwrap();
    model["notes"] = serde_json::json!(["Checked twice.", "Check 999 in 'dose'."]);
    let model = riata::Model::from_json(&model.to_string()).unwrap();
    assert_eq!(Vec::from_iter(model.doubts().map(|note| note.text.as_str())), ["Check 999 in 'dose'."]);
}

#[test]
fn a_model_whose_curve_overflows_loads_and_is_shown() {
    let shell = Shell::new();
    let row = |row: u32| {
        let x = if row == 7 { 1e4 } else { f64::from(row % 20) / 10.0 };
        format!("{x},{},{}\n", f64::from(row).sin(), (f64::from(row % 20) / 10.0).exp().round())
    };
    shell.write("t.csv", format!("a,b,y\n{}", String::from_iter((0..200).map(row))));
    shell.ok("fit t.csv --target y --family poisson --measure mse --as-is all --out m.json");
    let shown = shell.json("show m.json");
    assert!(shell.read("m.json").replace([' ', '\n'], "").contains("null,null"), "{shown}");
    shell.ok("show m.json --report r.html");
    assert!(!shell.read("r.html").contains("NaN"));
    assert!(crate::shell::column(&shell.ok("predict m.json t.csv"), 0).iter().all(|value| value.is_finite()));
}

#[test]
fn damaged_conformal_errors_are_refused() {
    for errors in [serde_json::json!([]), serde_json::json!([[]])] {
        let mut model: Value = serde_json::from_str(include_str!("../models/version-5.json")).unwrap();
        model["test"]["conformal"]["quantiles"] = errors;
        assert!(riata::Model::from_json(&model.to_string()).unwrap_err().to_string().contains("damaged"));
    }
}
