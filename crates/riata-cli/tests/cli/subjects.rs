//! Rows that belong together stay together in every split.

use serde_json::json;

use crate::shell::Shell;
use crate::study::{Draws, ROWS, Study, each};

const VISITS: usize = 8;

/// Fifty subjects whose outcome is noise, and whom their laboratory values identify.
fn visits(seed: u64) -> Study {
    let draws = &mut Draws::new(seed);
    let outcome = draws.normal();
    Study::new().with_noise(12, VISITS, draws).with("y", &each(|row| u8::from(outcome[row / VISITS] > 0.0)))
}

fn codes(prefix: &str) -> Vec<String> {
    each(|row| format!("{prefix}{}", 7001 + row / VISITS))
}

#[test]
fn a_subject_is_found_under_any_usual_name_and_role() {
    let shell = Shell::new();
    let expected = shell.study(&visits(21).with("who", &codes("")), "--target y --fold-by who");
    assert_eq!(expected.json["verdict"], "no_better");
    for (name, prefix, options) in [
        ("Subject ID", "S-", ""),
        ("MRN", "", ""),
        ("mouse", "", ""),
        ("code", "PT", ""),
        ("customer_id", "90071992547409", ""),
        ("patient_id", "", " --drop patient_id"),
        ("who", "", " --id who"),
    ] {
        let fit = shell.study_both_ways(
            &visits(21).with(name, &codes(prefix)),
            &format!("--target y --report page.html{options}"),
        );
        assert_eq!(
            (&fit.json["subjects"], &fit.json["assessment"]),
            (&json!(50), &expected.json["assessment"]),
            "{name}"
        );
        assert!(shell.ok("show model.json").contains("50 subjects"));
        assert!(["model.json", "page.html"].iter().all(|file| !shell.read(file).contains(&format!("\"{prefix}7001"))));
    }
    let parted = shell.study(&visits(21).with("MRN", &codes("")), "--target y --as-is MRN");
    assert_eq!((&parted.json["verdict"], &parted.json["subjects"]), (&json!("better"), &json!(null)));
}

#[test]
fn test_sets_votes_and_comparisons_keep_subjects_whole() {
    let shell = Shell::new();
    let study = visits(22).with("subject", &codes(""));
    let tested = shell.study(&study, "--target y --test-size 0.3");
    assert_eq!(tested.json["rows"].as_u64().unwrap(), VISITS as u64 * tested.json["subjects"].as_u64().unwrap());
    assert!(shell.study(&study, "--target y --test study.csv").has_note("test table is used as given"));
    let votes = |options: &str| {
        shell.study(&study, &format!("--target y --method voting --no-assess{options}")).json["votes"].clone()
    };
    assert_eq!(votes(""), votes(" --fold-by subject"));
    let compared =
        |options: &str| shell.json(&format!("compare study.csv --target y --runs 3 --methods statistical{options}"));
    assert_eq!(compared(""), compared(" --fold-by subject"));
    assert_ne!(compared(""), compared(" --drop subject --as-is subject"));
}

#[test]
fn a_site_is_no_subject_and_a_given_split_wins() {
    let shell = Shell::new();
    for (name, prefix) in [("site_id", "S"), ("ward", "W"), ("place", "clinic ")] {
        let fit = shell.study(&visits(23).with(name, &codes(prefix)), "--target y --no-assess");
        assert!(fit.json["subjects"].is_null() && fit.json["selected"].as_array().unwrap().contains(&json!(name)));
    }
    let study = visits(23).with("patient", &codes("")).with("fold", &each(|row| row % 4));
    let fit = shell.study(&study, "--target y --fold-ids fold");
    assert!(fit.has_note("follow fold_ids, as given"));
    assert_eq!(fit.json["cv"], shell.study(&study, "--target y --fold-ids fold --drop patient --as-is all").json["cv"]);
    shell.fails("fit study.csv --target y --fold-ids fold --time-ordered", 1, "would train on later rows");
}

#[test]
fn an_id_that_starts_again_each_year_is_no_subject() {
    let shell = Shell::new();
    let draws = &mut Draws::new(24);
    let effect = draws.normal();
    let noise = draws.normal();
    let study = Study::new().with("id", &each(|row| row % 100)).with("x", &draws.normal());
    assert!(shell.study(&study.clone().with("y", &noise), "--target y").json["subjects"].is_null());
    let panel = study.with("y", &each(|row| effect[row % 100] + noise[row]));
    assert_eq!(shell.study_both_ways(&panel, "--target y").json["subjects"], 100);
}

#[test]
fn streamed_rows_keep_copies_and_values_of_fold_by_together() {
    let shell = Shell::new();
    let draws = &mut Draws::new(25);
    let doubled = |values: Vec<f64>| each(|row| values[row % (ROWS / 2)]);
    let x = doubled(draws.normal());
    let noise = doubled(draws.normal());
    let gappy = each(|row| if noise[row] > 1.0 { String::new() } else { (x[row] * noise[row]).to_string() });
    let study = Study::new()
        .with("row_no", &each(|row| row))
        .with("x", &x)
        .with("z", &gappy)
        .with("y", &each(|row| x[row] + noise[row]));
    assert!(shell.study_both_ways(&study, "--target y").has_note("copies of each row (200 rows"));
    assert_eq!(shell.study(&study, "--target y --test-size 0.25").json["rows"].as_u64().unwrap() % 2, 0);
    let by_site = study.with("site", &each(|row| row % (ROWS / 2) % 7));
    assert_eq!(shell.study_both_ways(&by_site, "--target y --fold-by site --method voting").json["cv"]["folds"], 5);
}

#[test]
fn matched_sets_stay_whole() {
    let shell = Shell::new();
    let draws = &mut Draws::new(26);
    let case = each(|row| u8::from(row % 2 == 0));
    let noise = draws.normal();
    let study = Study::new().with("set", &each(|row| row / 2)).with("case", &case).with("t", &[1; ROWS]);
    let study = study.with("x", &each(|row| f64::from(case[row]) + noise[row]));
    for seed in 0..5 {
        let fit = shell.study(&study, &format!("--target t --event case --strata set --seed {seed}"));
        // The case has the higher x with the chance Phi(1 / sqrt 2).
        assert!(fit.json["verdict"] == "better" && (fit.score("c-index") - 0.76).abs() < 0.07);
    }
}
