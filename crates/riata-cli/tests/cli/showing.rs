//! Explanations, plots, pages and completions.

use crate::clinic::{assert_near, clinic};
use crate::shell::{Shell, WDBC, column};

#[test]
fn contributions_and_the_baseline_sum_to_the_linear_predictor() {
    let shell = Shell::new();
    let slope = shell.fit(clinic(), "--offset age")["coefficients"]["income"].as_f64().unwrap();
    let output = shell.ok("predict model.json table.csv --explain 2");
    assert!(
        output.starts_with("prediction,baseline,variable_1,contribution_1,variable_2,contribution_2,others,flags\n")
    );
    let sums: Vec<f64> =
        (0..90).map(|row| [1, 3, 5, 6].map(|place| column(&output, place)[row]).iter().sum()).collect();
    assert_near(&sums, &column(&output, 0));
    assert_eq!(column(&output, 3), column(&clinic(), 1));

    let incomes = column(&clinic(), 5);
    let all = shell.ok("predict model.json table.csv --explain 99");
    let first: Vec<&str> = all.lines().nth(1).unwrap().split(',').collect();
    let own: f64 = first[first.iter().position(|&cell| cell == "income").unwrap() + 1].parse().unwrap();
    assert_near(
        &[own, first[first.len() - 2].parse().unwrap()],
        &[slope * (incomes[0] - incomes.iter().sum::<f64>() / 90.0), 0.0],
    );
}

#[test]
fn a_threshold_sets_the_class_and_the_pages_figures() {
    let shell = Shell::new();
    shell.ok("fit wdbc.csv --target diagnosis --lambda 0.05 --test wdbc.csv --out model.json --report page.html --threshold 0.2");
    let predictions = shell.ok("predict model.json wdbc.csv --threshold 0.2");
    assert!(
        predictions
            .lines()
            .skip(1)
            .zip(column(&predictions, 1))
            .all(|(line, probability)| line.starts_with('M') == (probability > 0.2))
    );
    let found = predictions
        .lines()
        .zip(WDBC.lines())
        .filter(|(called, row)| called.starts_with('M') && row.ends_with('M'))
        .count();
    let page = shell.read("page.html");
    assert!(
        page.contains(&format!("data-cell=\"1\">{:.1}%", 100.0 * found as f64 / 212.0))
            && page.contains(&format!("data-cell=\"9\">{found}<"))
    );
    assert!(page.contains("riata fit wdbc.csv --target diagnosis --lambda 0.05"));
    shell.ok("show model.json --report again.html --threshold 0.2");
    assert_eq!(shell.read("again.html"), page);
    shell.fails("predict model.json wdbc.csv --threshold 20", 2, "below 1");
    shell.fails("fit diabetes.csv --target Y --report page.html --threshold 0.2", 2, "without classes");
    shell.fails("fit diabetes.csv --target Y --out same --report ./same", 2, "another output");
    shell.fails("show model.json --report model.json", 2, "would destroy it");
}

#[test]
fn every_plot_is_well_formed_and_names_stay_text() {
    let shell = Shell::new();
    shell.write("marked.csv", WDBC.replace("worst radius", "</text><b>&\u{1}"));
    shell.ok("fit marked.csv --target diagnosis --method voting-neural --out classes.json");
    shell.ok("fit diabetes.csv --target Y --out numbers.json");
    shell.ok("fit diabetes.csv --target Y --event SEX --positive 2 --out times.json");
    for kind in riata_report::Plot::ALL.iter().map(|kind| kind.word()) {
        let model = match kind {
            "predictions" => "numbers",
            "survival" => "times",
            _ => "classes",
        };
        let svg = shell.ok(&format!("plot {model}.json --kind {kind}"));
        let document = roxmltree::Document::parse(&svg).unwrap();
        assert!(document.descendants().filter(|node| node.has_tag_name("text")).count() > 5, "{kind}");
        let has_name =
            document.descendants().any(|node| node.text().is_some_and(|text| text.trim() == "</text><b>&\\u{1}"));
        assert_eq!(has_name, ["path", "effects", "votes"].contains(&kind), "{kind}");
    }
    shell.fails("plot numbers.json --kind votes", 2, "takes a voting method");
}

#[test]
fn a_plot_of_thousands_of_variables_stays_small() {
    let shell = Shell::new();
    shell.ok("simulate --rows 30 --columns 3000 --out wide.csv");
    shell.ok("fit wide.csv --target y --l1-ratio 0 --no-assess --out model.json --report page.html");
    let svg = shell.ok("plot model.json --kind path");
    assert_eq!(svg.lines().filter(|line| line.starts_with('x')).count(), 8);
    assert!(svg.len() < 200_000 && shell.read("page.html").len() < 400_000);
}

#[test]
fn completions_know_the_commands_and_options() {
    let shell = Shell::new();
    for name in ["bash", "zsh", "fish", "powershell"] {
        let script = shell.ok(&format!("completions {name}"));
        assert!(script.contains("predict") && script.contains("l1-ratio"), "{name}");
    }
}
