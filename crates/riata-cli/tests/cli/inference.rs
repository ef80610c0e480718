//! `--fdr`, `--estimate`, `--stability`, `--penalty auto` and `predict --interval`.

use crate::clinic::clinic;
use crate::shell::{DIABETES, Shell, column, edit};

#[test]
fn the_summary_says_what_its_list_is_good_for() {
    let shell = Shell::new();
    let plain = shell.ok("fit wdbc.csv --target diagnosis --no-assess");
    assert!(plain.contains("This list is for prediction") && plain.contains("Set fdr") && plain.contains("Stand-ins"));
    let tested = shell.ok("fit diabetes.csv --target Y --fdr 0.05 --stability --out model.json");
    assert!(["q-value", "Stability", "At most 5% of such a list"].iter().all(|words| tested.contains(words)));
    assert!(!tested.contains("for prediction"));
    assert_eq!(shell.ok("show model.json"), tested);
    let result = shell.json("show model.json");
    assert!(result["q_values"]["BMI"].as_f64() < Some(1e-6) && result["stability"]["BMI"].as_f64() > Some(0.9));
    assert!(result["lambda"].is_null() && result["verdict"] == "better");
    assert!(
        shell.ok("fit diabetes.csv --target Y --penalty auto").contains("of the lasso, MCP and ridge, the folds chose")
    );
}

#[test]
fn a_category_has_an_estimate_for_each_level_against_its_reference() {
    let shell = Shell::new();
    shell.write("table.csv", clinic());
    let line = "fit table.csv --target outcome --estimate site,sex,dose --reference site=Basel,sex=Male --no-assess";
    let result = shell.json(line);
    let truths =
        [("site=Z\u{fc}rich", -1.0), ("site=Gen\u{e8}ve", 2.0), ("site=Old Bern", -2.0), ("sex", -2.0), ("dose", 1.0)];
    assert_eq!(result["estimates"].as_object().unwrap().len(), truths.len());
    for (name, truth) in truths {
        let [estimate, se] = ["estimate", "se"].map(|field| result["estimates"][name][field].as_f64().unwrap());
        assert!((estimate - truth).abs() < 3.0 * se && se < 0.2, "{name}: {estimate}, {se}");
    }
    let output = shell.run(line);
    assert!(output.out.contains("sex: Female against Male") && output.err.contains("imputed 20 times"));
}

#[test]
fn an_odds_ratio_is_the_exponential_of_its_estimate() {
    let shell = Shell::new();
    let mark = |line: usize, cells: &mut Vec<String>| {
        cells[10] = if line == 0 { "Y".to_owned() } else { (cells[10].parse::<f64>().unwrap() > 150.0).to_string() };
    };
    shell.write("table.csv", edit(DIABETES, mark));
    let line = "fit table.csv --target Y --estimate BMI --no-assess";
    let estimate = &shell.json(line)["estimates"]["BMI"];
    assert_eq!(estimate["ratio_upper"].as_f64(), estimate["upper"].as_f64().map(f64::exp));
    assert!(shell.ok(line).contains("Odds ratio"));
}

#[test]
fn intervals_and_sets_follow_the_prediction() {
    let shell = Shell::new();
    shell.ok("fit diabetes.csv --target Y --no-assess --out model.json");
    let table = shell.ok("predict model.json diabetes.csv --interval 0.8");
    assert!(table.starts_with("prediction,lower,upper\n"));
    let bounds = column(&table, 1).into_iter().zip(column(&table, 2));
    let covered = bounds.zip(column(DIABETES, 10)).filter(|((lower, upper), y)| (lower..=upper).contains(&y)).count();
    assert!((0.78..0.85).contains(&(covered as f64 / 442.0)), "{covered}");
    shell.fails("predict model.json diabetes.csv --interval 90", 2, "such as 0.9");
    shell.fails("predict model.json diabetes.csv --interval 0.999", 2, "needs 999 held-out rows");

    shell.ok("fit wdbc.csv --target diagnosis --out model.json");
    let table = shell.ok("predict model.json wdbc.csv --interval 0.995");
    assert!(table.starts_with("prediction,probability,set\n") && table.contains("; "));
    for cells in table.lines().skip(1).map(|line| Vec::from_iter(line.split(','))) {
        assert!(cells[2].starts_with(cells[0]));
    }

    shell.ok("fit diabetes.csv --target Y --lambda 1 --no-assess --out model.json");
    shell.fails("predict model.json diabetes.csv --interval 0.9", 2, "fit it again with assess");
}
