//! A model file of every format version opens whole, and predicts as it did.

use serde_json::Value;

use crate::clinic::{assert_near, clinic};
use crate::shell::{Shell, WDBC, column};

/// Whether all that `old` holds is in `new`.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, value)| key == "format_version" || is_kept(value, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        _ => old == new,
    }
}

#[test]
fn each_version_opens_whole() {
    let versions = [
        (include_str!("../models/version-1.json"), WDBC.to_owned(), 1, [0.19959947555121077, 0.011051237920716838]),
        (include_str!("../models/version-2.json"), clinic(), 0, [8.879660601036772, 13.752572096462844]),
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
