//! Fitting, showing, predicting and scoring.

use crate::shell::{DIABETES, Shell, WDBC, column, edit};

#[test]
fn the_summary_is_one_screen_and_show_repeats_it() {
    let shell = Shell::new();
    let summary = shell.ok("fit wdbc.csv --target diagnosis --out model.json");
    for words in [
        "569 rows, 30 predictors",
        "Positive class: M (212 rows)",
        "worst radius",
        "1se rule",
        "Null model",
        "predicts better",
    ] {
        assert!(summary.contains(words), "{summary}");
    }
    assert!(summary.lines().count() <= 36 && summary.lines().all(|line| line.len() <= 100));
    assert_eq!(shell.ok("show model.json"), summary);
}

#[test]
fn json_has_the_documented_fields_and_predictions_follow_its_coefficients() {
    let shell = Shell::new();
    let result = shell.json("fit - --target y --out model.json");
    for field in ["family", "method", "rows", "lambda", "selected", "gap", "notes"] {
        assert!(!result[field].is_null(), "{field}");
    }
    assert!(
        ["measure", "lambdas", "mean", "se", "lambda_min", "lambda_1se"]
            .iter()
            .all(|field| !result["cv"][field].is_null())
    );
    assert!(result["assessment"]["mse"].as_f64().unwrap() < 0.6 * result["assessment"]["null_mse"].as_f64().unwrap());

    let predictions = column(&shell.ok("predict model.json diabetes.csv"), 0);
    let names = DIABETES.lines().next().unwrap().split(',');
    let terms = names
        .enumerate()
        .map(|(place, name)| result["coefficients"][name].as_f64().unwrap_or(0.0) * column(DIABETES, place)[441]);
    assert!((predictions[441] - result["intercept"].as_f64().unwrap() - terms.sum::<f64>()).abs() < 1e-9);
    let mse = predictions.iter().zip(column(DIABETES, 10)).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / 442.0;
    assert!((shell.json("score model.json diabetes.csv")["mse"].as_f64().unwrap() - mse).abs() < 1e-8);
}

#[test]
fn prediction_matches_columns_by_name() {
    let shell = Shell::new();
    shell.ok("fit diabetes.csv --target Y --lambda 25 --out model.json");
    let expected = shell.ok("predict model.json diabetes.csv");
    shell.write(
        "other.csv",
        edit(DIABETES, |_, cells| *cells = vec![cells[8].clone(), "extra".into(), cells[2].to_lowercase()]),
    );
    assert_eq!(shell.ok("predict model.json other.csv"), expected);

    shell.write("one.csv", "BMI,S5\n32.1,4.8598\n");
    assert_eq!(column(&shell.ok("predict model.json one.csv"), 0), column(&expected, 0)[..1]);
    shell.write("absent.csv", "BMI,AGE\n32.1,40\n");
    shell.fails("predict model.json absent.csv", 1, "no column 'S5'");

    // With every variable at its mean, a linear model predicts the target's mean.
    shell.write("gaps.csv", "who,BMI,S5\n=1+1,,NA\n007,30,4\n");
    let output = shell.run("predict model.json gaps.csv --id who");
    assert!(output.out.starts_with("who,prediction\n'=1+1,152.133") && output.out.contains("\n007,"), "{}", output.out);
    assert!(output.err.contains("Filled 2 missing cells"));
}

#[test]
fn classes_are_predicted_with_their_probability() {
    let shell = Shell::new();
    shell.ok("fit wdbc.csv --target diagnosis --positive B --lambda 0.01 --out model.json");
    shell.ok("predict model.json wdbc.csv --out predictions.csv");
    let predictions = shell.read("predictions.csv");
    assert!(predictions.starts_with("prediction,probability\nM,"));
    assert!(
        predictions
            .lines()
            .skip(1)
            .zip(column(&predictions, 1))
            .all(|(line, probability)| line.starts_with('B') == (probability > 0.5))
    );
    assert_eq!(predictions.lines().count(), 570);
}

#[test]
fn an_empty_model_and_a_useless_one_say_so() {
    let shell = Shell::new();
    assert!(
        shell.ok("fit diabetes.csv --target Y --lambda 1000 --out model.json").contains("No variable was selected")
    );
    assert_eq!(column(&shell.ok("predict model.json wdbc.csv"), 0).len(), 569);
    shell.write(
        "noise.csv",
        edit(WDBC, |line, cells| cells[30] = if line == 0 { "coin".into() } else { (line * line % 7 % 2).to_string() }),
    );
    assert!(shell.ok("fit noise.csv --target coin").contains("no better"));
}

#[test]
fn columns_with_roles_are_not_predictors() {
    let shell = Shell::new();
    let result = shell.json("fit diabetes.csv --target Y --weights SEX --offset BP --fold-by AGE --drop S1,S2 --id S3 --lower 0 --unpenalized S6 --groups S4=a,S5=a --test diabetes.csv --out model.json");
    let mut selected: Vec<&str> =
        result["selected"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect();
    selected.sort_unstable();
    assert_eq!(selected, ["BMI", "S4", "S5", "S6"]);
    assert!(result["assessment"].is_null());
    assert_eq!(result["test"]["mse"], shell.json("score model.json diabetes.csv")["mse"]);
}

#[test]
fn mistakes_get_a_sentence_and_a_status() {
    let shell = Shell::new();
    shell.fails("fit nowhere.csv --target Y", 1, "there is no file nowhere.csv");
    shell.fails("fit wdbc.csv --target diagnossis", 1, "Did you mean 'diagnosis'?");
    shell.fails("fit diabetes.csv --target Y --l1-ratio 2", 2, "l1_ratio must be between 0 and 1");
    shell.fails("fit diabetes.csv --target Y --lambda 1 --folds 5", 2, "folds has no meaning");
    shell.fails("fit diabetes.csv --target Y --flods 5", 2, "--folds");
    shell.fails("fit diabetes.csv --target Y --drop Y", 2, "'Y' is the target");
    shell.fails("show diabetes.csv", 1, "not a whole Riata model");
}

#[test]
fn no_failure_destroys_a_file() {
    let shell = Shell::new();
    shell.fails("fit diabetes.csv --target Y --out ./diabetes.csv", 2, "would destroy it");
    shell.fails("fit - --target Y --out diabetes.csv", 2, "would destroy it");
    shell.ok("fit diabetes.csv --target Y --out model.json");
    shell.write("old.csv", "kept");
    let rows = DIABETES.split_once('\n').unwrap().1;
    shell.write("bad.csv", format!("{DIABETES}{}1,2\n", rows.repeat(30)));
    shell.fails("predict model.json bad.csv --out old.csv", 1, "line 13704");
    assert_eq!((shell.read("old.csv").as_str(), shell.read("diabetes.csv").as_str()), ("kept", DIABETES));
    assert_eq!(std::fs::read_dir(&shell.0).unwrap().count(), 5);
}

#[test]
fn a_name_cannot_command_the_terminal() {
    let shell = Shell::new();
    shell.write("escape.csv", DIABETES.replace("BMI", "\u{1b}[2J"));
    assert!(shell.ok("fit escape.csv --target Y").contains("\\u{1b}[2J"));
}

#[test]
fn a_vote_on_simulated_data_prints_its_shares_and_honest_performance() {
    let shell = Shell::new();
    shell.ok("simulate --rows 50 --columns 60 --out simulated.csv");
    let summary = shell.ok("fit simulated.csv --target y --method voting --out model.json");
    assert!(
        summary.contains("100% (100 to 100)")
            && summary.contains("not evidence")
            && summary.contains("repeated in outer folds"),
        "{summary}"
    );
    let result = shell.json("show model.json");
    assert!(result["lambda"].is_null() && result["votes"]["x4"] == 1.0);
    assert!(result["assessment"]["mse"].as_f64() > shell.json("score model.json simulated.csv")["mse"].as_f64());
    assert!(
        shell.ok("fit simulated.csv --target y --method voting --no-assess").contains("Performance was not measured")
    );
    assert!(
        shell.json("fit simulated.csv --target y --method standard-neural")["training"][0]["gamma"][9].as_f64()
            > Some(1.05)
    );
}

#[test]
fn compare_reports_each_method_against_statistical() {
    let shell = Shell::new();
    let line = "compare diabetes.csv --target Y --train-size 300 --runs 4 --methods voting --quorum 0.6";
    let result = shell.json(line);
    assert_eq!((&result["test_size"], &result["methods"][1]["method"]), (&142.into(), &"voting".into()));
    assert!(result["methods"][0]["score"]["p_value"].is_null() && result["methods"][1]["score"]["p_value"].is_f64());
    assert!(shell.ok(line).contains("corrected resampled t-test"));
    shell.fails(&format!("{line} --epochs 5"), 2, "epochs has no meaning");
}
