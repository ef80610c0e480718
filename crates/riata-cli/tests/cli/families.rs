//! Each family, from a table to predictions and a page.

use crate::clinic::{SITE, assert_near, clinic, respell};
use crate::shell::{Shell, column};

const OUTCOME: usize = 9;

/// Fits, predicts with these options, and returns the predictions.
fn run(shell: &Shell, table: &str, fitting: &str, predicting: &str) -> String {
    shell.write("table.csv", table);
    shell.ok(&format!("fit table.csv {fitting} --out model.json --report page.html"));
    assert!(shell.json("score model.json table.csv")["deviance"].is_f64());
    shell.ok(&format!("predict model.json table.csv {predicting}"))
}

#[test]
fn several_classes_get_probabilities_and_the_predicted_one_is_explained() {
    let shell = Shell::new();
    let out = run(&shell, &clinic(), "--target site", "--explain 1");
    assert!(out.starts_with("prediction,probability_Basel,probability_Gen\u{e8}ve,probability_Old Bern,probability_Z"));
    let probabilities = [1, 2, 3, 4].map(|place| column(&out, place));
    let parts = [5, 7, 8].map(|place| column(&out, place));
    for row in 0..90 {
        let logs = probabilities.each_ref().map(|class| class[row].ln());
        // The classes' linear predictors sum to zero.
        let highest = logs.into_iter().fold(f64::MIN, f64::max) - logs.iter().sum::<f64>() / 4.0;
        assert!((highest - parts.iter().map(|part| part[row]).sum::<f64>()).abs() < 1e-5);
    }
    let right =
        out.lines().zip(clinic().lines()).filter(|(a, b)| a.split(',').next() == b.split(',').nth(SITE)).count();
    assert!(right > 70 && shell.read("page.html").contains("ROC curve"));
}

#[test]
fn expected_counts_sum_to_the_actual_ones_and_follow_the_exposure() {
    let shell = Shell::new();
    let table = respell(&clinic(), OUTCOME, |_, cell| cell.split('.').next().unwrap().to_owned());
    let expected = column(&run(&shell, &table, "--target outcome --family poisson --exposure age", "--flags"), 0);
    assert!((expected.iter().sum::<f64>() / column(&table, OUTCOME).iter().sum::<f64>() - 1.0).abs() < 1e-6);
    assert!(shell.read("page.html").contains("Rate ratio"));
    shell.write("longer.csv", respell(&table, 1, |_, age| format!("{age}0")));
    let longer = column(&shell.ok("predict model.json longer.csv"), 0);
    assert_near(&longer, &expected.iter().map(|count| 10.0 * count).collect::<Vec<_>>());
}

#[test]
fn with_no_variables_survival_follows_nelson_and_aalen_in_each_stratum() {
    let shell = Shell::new();
    shell
        .write("table.csv", "days,died,ward,x\n1,yes,A,3\n2,no,a,1\n3,yes,A,4\n4,no,A,1\n2,Y,B,5\n9,no,B,9\n,no,B,2\n");
    shell.ok("fit table.csv --target days --event died --strata ward --lambda 100 --no-assess --out model.json");
    let out = shell.ok("predict model.json table.csv --times 0.5,3,5");
    let [first, second] = [1, 5].map(|line| out.lines().nth(line).unwrap().split(',').collect::<Vec<_>>());
    assert_eq!((first[1], first[3]), ("1.0", ""));
    assert_near(&[first[2], second[3]].map(|cell| cell.parse().unwrap()), &[(-0.25_f64 - 0.5).exp(), (-0.5_f64).exp()]);
    run(&shell, &clinic(), "--target outcome --event smoker --strata sex", "--times 9");
    assert!(shell.read("page.html").contains("Survival by predicted risk"));
}

#[test]
fn several_targets_share_their_variables() {
    let shell = Shell::new();
    let out = run(&shell, &clinic().replace("age,", "\"age, years\","), "--target outcome,income", "--explain 1");
    assert!(out.starts_with("prediction_outcome,prediction_income,baseline_outcome,"));
    shell.ok("fit table.csv --target age,\tyears,outcome --lambda 0.3 --out model.json");
    let result = shell.json("show model.json");
    let [first, second] = ["age, years", "outcome"].map(|target| result["coefficients"][target].as_object().unwrap());
    assert!(!first.is_empty() && first.keys().eq(second.keys()));
}

#[test]
fn a_target_that_does_not_suit_its_family_is_refused_by_its_cell() {
    let shell = Shell::new();
    shell.write("table.csv", respell(&clinic(), OUTCOME, |line, cell| if line == 7 { "-2" } else { cell }.to_owned()));
    for (options, words) in [
        (
            "--family poisson",
            "line 8, column 'outcome': it is -2, but a count for the family poisson cannot be negative",
        ),
        ("--family gamma", "line 8, column 'outcome': it is -2, but an amount"),
        ("--event smoker", "line 8, column 'outcome': it is -2, but a time"),
    ] {
        shell.fails(&format!("fit table.csv --target outcome {options}"), 1, words);
    }
    shell.fails("fit table.csv --target age --family poisson --exposure outcome", 1, "an exposure must be above 0");
    shell.fails("fit table.csv --target age --family cox", 2, "needs event");
    shell.fails("fit table.csv --target age --event site", 2, "set positive to the one that means an event");
    shell.write("table.csv", clinic().replace("yes", "no"));
    shell.fails("fit table.csv --target age --event smoker", 1, "no row has an event in 'smoker'");
}
