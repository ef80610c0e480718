//! Categories, gaps, identifiers and leaks.

use serde_json::{Value, json};

use crate::clinic::{DOSE, FIT, SEX, SITE, assert_near, clinic, respell};
use crate::shell::{Shell, column, edit};

fn cells(table: &str, column: usize) -> Vec<String> {
    table.lines().skip(1).map(|line| line.split(',').nth(column).unwrap().to_owned()).collect()
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn has_note(result: &Value, words: &str) -> bool {
    result["notes"].as_array().unwrap().iter().any(|note| note.as_str().unwrap().contains(words))
}

#[test]
fn levels_are_one_group_on_one_scale() {
    let shell = Shell::new();
    let table = clinic();
    let result = shell.fit(&table, "");
    let fitted = column(&shell.ok("predict model.json table.csv"), 0);
    let (residuals, sites): (Vec<f64>, _) =
        (column(&table, 9).iter().zip(fitted).map(|(y, fit)| y - fit).collect(), cells(&table, SITE));
    let levels = ["Z\u{fc}rich", "Gen\u{e8}ve", "Old Bern", "Basel"];
    let shares = levels.map(|level| mean(sites.iter().map(|site| f64::from(site == level))));
    let values = levels.map(|level| result["coefficients"][format!("site={level}")].as_f64().unwrap());
    // The root of the size times the root mean square of the levels' sds, along the coefficients' direction.
    let pull = 0.05
        * (shares.iter().map(|share| share * (1.0 - share)).sum::<f64>()
            / values.iter().map(|value| value * value).sum::<f64>())
        .sqrt();
    let gradient = levels
        .map(|level| mean(sites.iter().zip(&residuals).map(|(site, residual)| f64::from(site == level) * residual)));
    assert_near(&gradient, &values.map(|value| pull * value));
    assert_eq!(result["categories"]["site"]["reference"], "Basel");
    assert_eq!(
        result["categories"]["site"]["levels"]["Old Bern"],
        json!({"effect": values[2] - values[3], "rows": (90.0 * shares[2]).round() as u64})
    );
}

#[test]
fn every_method_takes_levels_together_whatever_they_are_called() {
    let shell = Shell::new();
    let table = clinic();
    let renamed = table.replace("Basel", "zz").replace("Old Bern", "1st").replace("Male", "a").replace("Female", "b");
    for method in riata::Method::ALL {
        let predictions = [(&table, ""), (&renamed, " --reference site=1st,sex=a")].map(|(table, options)| {
            shell.write("table.csv", table);
            let result = shell.json(&format!(
                "fit table.csv --target outcome --method {method} --no-assess --out model.json{options}"
            ));
            assert_eq!(
                result["coefficients"].as_object().unwrap().keys().filter(|name| name.starts_with("site=")).count(),
                4
            );
            assert!(
                result["selected"].as_array().unwrap().contains(&json!("site"))
                    && (!method.votes() || result["votes"]["site"] == 1.0)
            );
            shell.ok("predict model.json table.csv")
        });
        assert_eq!(predictions[0], predictions[1], "{method}");
    }
}

#[test]
fn options_speak_of_variables() {
    let shell = Shell::new();
    shell.write("table.csv", clinic());
    let result = shell.json("fit table.csv --target outcome --lambda 100 --unpenalized site --no-assess");
    assert_eq!(result["selected"], json!(["site"]));
    let sites = cells(&clinic(), SITE);
    let outcomes = column(&clinic(), 9);
    let at =
        |level: &str| mean(sites.iter().zip(&outcomes).filter(|(site, _)| *site == level).map(|(_, outcome)| *outcome));
    assert_near(
        &[result["categories"]["site"]["levels"]["Old Bern"]["effect"].as_f64().unwrap()],
        &[at("Old Bern") - at("Basel")],
    );
    assert_eq!(shell.fit(clinic(), "--penalty-factors 1,inf,inf,inf,inf,inf,inf")["selected"], json!(["age"]));
    shell.fails(&format!("{FIT} --reference site=Paris"), 2, "Its levels are Basel");
    shell.fails(&format!("{FIT} --reference age=30"), 2, "List it under categorical");
}

#[test]
fn case_is_kept_where_it_has_meaning_and_signs_are_levels() {
    let shell = Shell::new();
    for (levels, options) in [
        (["AA", "Aa", "aa", "aa"], ""),
        (["+", "-", "++", "++"], ""),
        (["Low", "low", "LOW", "LOW"], "--categorical site"),
        (["0", "1", "2+", "2+"], ""),
    ] {
        let place = |cell: &str| {
            ["Z\u{fc}rich", "Gen\u{e8}ve", "Old Bern", "Basel"].iter().position(|site| *site == cell).unwrap()
        };
        let result = shell.fit(respell(&clinic(), SITE, |_, cell| levels[place(cell)].to_owned()), options);
        assert!(levels.iter().all(|level| result["categories"]["site"]["levels"][level].is_object()), "{levels:?}");
    }
    assert!(has_note(&shell.fit(clinic().replacen("Female", "Femal", 1), ""), "levels of their own: sex."));
    assert!(shell.run(FIT).err.contains("'Femal' beside 'Female'"));
}

#[test]
fn an_unseen_level_or_a_gap_counts_as_average_and_is_flagged() {
    let shell = Shell::new();
    shell.fit(clinic(), "--columns sex,site,age");
    shell.write("new.csv", "site,sex,age\nParis,other,\n,,\nbasel,MALE,400\nBasel,Male,50\n");
    let output = shell.run("predict model.json new.csv --flags");
    assert_near(&column(&output.out, 0)[..1], &[mean(column(&clinic(), 9).into_iter())]);
    let flags = [
        "age is missing; sex has the unseen level 'other'; site has the unseen level 'Paris'",
        "age is far outside the training range",
        "",
    ];
    let mut found = cells(&output.out, 1);
    found[0] = {
        let mut parts: Vec<&str> = found[0].split("; ").collect();
        parts.sort_unstable();
        parts.join("; ")
    };
    assert_eq!(found, flags);
    assert!(
        output.err.contains("site ('Paris' at line 2)") && output.err.contains("See age (line 4)"),
        "{}",
        output.err
    );
}

#[test]
fn gaps_get_a_level_or_an_indicator() {
    let shell = Shell::new();
    let table =
        edit(&respell(&clinic(), SEX, |line, cell| if line % 10 == 0 { "" } else { cell }.to_owned()), |_, cells| {
            if cells[DOSE].is_empty() {
                cells[9] = (cells[9].parse::<f64>().unwrap() + 5.0).to_string();
            }
        });
    let result = shell.fit(&table, "--missing indicate");
    assert_eq!(result["categories"]["sex"]["levels"]["(missing)"]["rows"], 9);
    let predictions = column(&shell.ok("predict model.json table.csv"), 0);
    let marked = edit(&table, |line, cells| {
        cells.push(if line == 0 { "gap".into() } else { cells[DOSE].is_empty().to_string() })
    });
    let values = [&shell.fit(marked, "")["coefficients"]["gap"], &result["coefficients"]["dose is missing"]]
        .map(|value| value.as_f64().unwrap());
    assert_near(&values[..1], &values[1..]);
    assert_near(&predictions, &column(&shell.ok("predict model.json table.csv"), 0));
    assert_eq!(shell.fit(&table, "--missing drop")["rows"], 72);
}

#[test]
fn the_test_set_informs_nothing() {
    let shell = Shell::new();
    let options = "--time-ordered --test-size 0.2 --missing indicate";
    let expected = shell.fit(clinic(), options);
    let ranges = |shell: &Shell| serde_json::from_str::<Value>(&shell.read("model.json")).unwrap()["selected"].clone();
    let before = ranges(&shell);
    let changed = edit(&clinic(), |line, cells| {
        if line > 72 {
            cells[1] = String::new();
            cells[SEX] = "other".into();
            cells[SITE] = format!("clinic {line}");
            cells[DOSE] = "900".into();
        }
    });
    let result = shell.fit(&changed, options);
    assert_eq!(
        (&result["coefficients"], &result["categories"], ranges(&shell)),
        (&expected["coefficients"], &expected["categories"], before)
    );
    let lines: Vec<&str> = changed.lines().collect();
    shell.write("test.csv", [&lines[..1], &lines[73..]].concat().join("\n"));
    let mse = |scores: &Value| [scores["mse"].as_f64().unwrap() / 1e6];
    assert_near(&mse(&result["test"]), &mse(&shell.json("score model.json test.csv")));
}

#[test]
fn identifiers_and_free_text_are_left_out_and_a_leak_is_pointed_out() {
    let shell = Shell::new();
    let result = shell.fit(clinic(), "");
    assert!(
        has_note(&result, "value for each row: patient_id.")
            && has_note(&result, "free text: remarks.")
            && !has_note(&result, "Check")
    );
    assert!(!has_note(&shell.fit(clinic(), "--columns patient_id,age"), "patient_id"));
    let derived: [fn(f64) -> String; 3] = [
        |y| (y / 5.0).tanh().to_string(),
        |y| u8::from(y > 12.0).to_string(),
        |y| ["mild", "moderate", "severe"][usize::from(y > 10.0) + usize::from(y > 13.0)].to_owned(),
    ];
    for derive in derived {
        let table = edit(&clinic(), |line, cells| {
            cells.push(if line == 0 { "later".into() } else { derive(cells[9].parse().unwrap()) })
        });
        assert!(has_note(&shell.fit(table, ""), "Check what may give the target away: 'later'"));
    }
}

#[test]
fn thousands_of_levels_fit_and_predict() {
    let shell = Shell::new();
    let row = |row: usize| {
        format!("town{},{},{}\n", row % 5000, row % 13, (row % 5000 % 7 + row % 13) as f64 + (row as f64).sin())
    };
    let result = shell.fit("town,x,outcome\n".to_owned() + &(0..15_000).map(row).collect::<String>(), "");
    assert_eq!(result["coefficients"].as_object().unwrap().len(), 1);
    shell.ok("fit table.csv --target outcome --lambda 0.001 --no-assess --out model.json");
    assert!(shell.json("score model.json table.csv")["explained"].as_f64() > Some(0.95));
}
