//! Targets and events as they are really coded, leaks, and the verdict.

use serde_json::json;

use crate::shell::Shell;
use crate::study::{Draws, ROWS, Study, each, rounded};

const COX: &str = "--target days --event died";

/// A marker, and the times and events that it drives. The table lacks the column of events.
fn survival() -> (Study, Vec<f64>, Vec<bool>) {
    let draws = &mut Draws::new(11);
    let marker = draws.normal();
    let u = draws.uniform();
    let limit = draws.uniform();
    let times = each(|row| -400.0 * u[row].ln() * (-marker[row]).exp());
    let died = each(|row| times[row] < 1500.0 * limit[row]);
    let days = each(|row| times[row].min(1500.0 * limit[row]).ceil());
    (Study::new().with("marker", &marker).with("noise", &draws.normal()).with("days", &days), days, died)
}

fn spelt<'a>(flags: &[bool], yes: &'a str, no: &'a str) -> Vec<&'a str> {
    each(|row| if flags[row] { yes } else { no })
}

#[test]
fn every_coding_of_the_event_gives_one_model_or_asks() {
    let shell = Shell::new();
    let (study, _, died) = survival();
    let fit = |name: &str, cells: &[&str], options: &str| {
        shell.study(&study.clone().with(name, cells), &format!("--target days --event {name}{options}"))
    };
    let expected = fit("died", &spelt(&died, "1", "0"), "").json["coefficients"].clone();
    for (yes, no) in [("1", ""), ("yes", ""), ("x", ""), ("Dead", "Alive"), ("1:DECEASED", "0:LIVING")] {
        assert_eq!(fit("died", &spelt(&died, yes, no), "").json["coefficients"], expected, "{yes}");
        assert_eq!(shell.json("score model.json study.csv")["rows"], ROWS);
    }
    assert_eq!(fit("CNSR", &spelt(&died, "0", "1"), " --positive 0").json["coefficients"], expected);
    shell.fails("fit study.csv --target days --event CNSR", 2, "set positive");
    assert_eq!(fit("alive", &spelt(&died, "0", "1"), " --positive 0").json["coefficients"], expected);
    shell.fails("fit study.csv --target days --event alive", 2, "set positive");
    let causes = each(|row| if died[row] { "2" } else { ["0", "1"][row % 2] });
    let competing = fit("status", &causes, " --positive 2");
    assert!(competing.json["coefficients"] == expected && competing.has_note("count as censored"));
    shell.fails("fit study.csv --target days --event status", 2, "set positive");
    shell.fails("fit study.csv --target days --event status --positive 3", 2, "positive is '3'");
}

#[test]
fn times_that_differ_by_rounding_are_tied() {
    let shell = Shell::new();
    let (study, days, died) = survival();
    let years = each(|row| (days[row] / 100.0).ceil() / 10.0);
    let subtracted = each(|row| (row as f64 / 7.0 + years[row]) - row as f64 / 7.0);
    let slope = |times: &[f64], options: &str| {
        let study = study.clone().with("years", times).with("died", &died);
        shell
            .study(&study, &format!("--target years --event died --drop days --lambda 0{options}"))
            .coefficient("marker")
    };
    assert!((slope(&years, "") - slope(&subtracted, "")).abs() < 1e-9);
    assert!((slope(&years, "") - slope(&subtracted, " --as-is all")).abs() > 1e-3);
}

#[test]
fn an_entry_time_stops_the_fit_and_an_age_at_entry_does_not() {
    let shell = Shell::new();
    let (study, days, died) = survival();
    let study = study.with("died", &died);
    let starts = each(|row| (days[row] * (row % 5) as f64 / 5.0).floor());
    shell.study(&study.clone().with("tstart", &starts), &format!("{COX} --as-is tstart"));
    shell.fails(&format!("fit study.csv {COX}"), 1, "'tstart' looks like the start");
    shell.study(&study.with("age_at_entry", &each(|row| 40 + row % 37)), COX);
}

#[test]
fn what_restates_the_event_or_the_time_is_left_out() {
    let shell = Shell::new();
    let (study, days, died) = survival();
    let study = study.with("died", &died);
    let expected = shell.study(&study, COX);
    let if_dead = |cell: &dyn Fn(usize) -> String, otherwise: &str| {
        each(|row| if died[row] { cell(row) } else { otherwise.to_owned() })
    };
    for cells in [
        if_dead(&|_| "Deceased".to_owned(), "Living"),
        if_dead(&|row| ["heart", "tumour", "other"][row % 3].to_owned(), ""),
        if_dead(&|row| ["heart", "tumour", "other"][row % 3].to_owned(), "alive"),
        if_dead(&|row| format!("2021-{:02}-{:02}", 1 + row % 12, 1 + row % 28), ""),
        if_dead(&|row| (50 + row % 40).to_string(), "999"),
        each(|row| if died[row] { String::new() } else { days[row].to_string() }),
        each(|row| rounded(days[row] / 30.44, 1).to_string()),
    ] {
        let fit = shell.study(&study.clone().with("later", &cells), COX);
        assert!(fit.has_note("Left out as leaks") && fit.json["verdict"] == "better", "{:?}", &cells[..6]);
        assert_eq!(fit.json["assessment"], expected.json["assessment"]);
    }
    let kept = shell.study(&study.with("later", &died), &format!("{COX} --as-is later"));
    assert!(kept.coefficient("later") > 1.0 && kept.json["checks"] == json!([]));
}

#[test]
fn a_doubtful_leak_is_kept_and_the_verdict_is_withheld() {
    let shell = Shell::new();
    let (study, days, died) = survival();
    let study = study.with("died", &died);
    for cells in [
        each(|row| (died[row] != row.is_multiple_of(40)).to_string()),
        each(|row| if died[row] && row % 3 > 0 { "heart" } else { "" }.to_owned()),
        each(|row| if row % 2 == 0 { days[row] } else { (days[row] * (row % 7) as f64 / 7.0).ceil() }.to_string()),
    ] {
        let fit = shell.study(&study.clone().with("later", &cells), &format!("{COX} --report page.html"));
        assert!(fit.json["checks"][0].as_str().unwrap().contains("'later'") && fit.json["verdict"] == "withheld");
        let summary = shell.ok("show model.json");
        assert!(summary.contains("no verdict") && !summary.contains("predicts better") && summary.contains("later"));
        assert!(shell.read("page.html").contains("no verdict"));
    }
}

#[test]
fn a_formula_of_the_target_is_left_out_even_among_many_columns() {
    let shell = Shell::new();
    let draws = &mut Draws::new(12);
    let x = draws.normal();
    let noise = draws.normal();
    let y = each(|row| rounded((4.0 + 0.5 * x[row] + 0.5 * noise[row]).exp(), 2));
    let study = Study::new().with("x", &x).with("y", &y).with("log_y", &each(|row| rounded(y[row].ln(), 4)));
    assert_eq!(shell.study_both_ways(&study, "--target y").json["selected"], json!(["x"]));
    assert!(shell.study(&study.with_noise(100, 1, draws), "--target y --no-assess").has_note("'log_y' (its values"));

    let sick = each(|row| x[row] > noise[row]);
    let study =
        Study::new().with("x", &x).with("y", &spelt(&sick, "case", "control")).with("code", &spelt(&sick, "2", "1"));
    assert_eq!(shell.study_both_ways(&study, "--target y").json["selected"], json!(["x"]));
    assert!(shell.study(&study.with_noise(100, 1, draws), "--target y --no-assess").has_note("'code' (its values"));
}

#[test]
fn a_baseline_and_a_dominant_predictor_stay() {
    let shell = Shell::new();
    let draws = &mut Draws::new(13);
    let a = draws.normal();
    let b = draws.normal();
    let noise = draws.normal();
    let study = Study::new().with("a", &a).with("b", &b);
    let follow_up = shell.study(&study.clone().with("y", &each(|row| a[row] + 0.25 * noise[row])), "--target y");
    assert!(follow_up.json["notes"] == json!([]) && follow_up.json["verdict"] == "better");
    for size in [1e3, 1e4, 1e5] {
        let y = each(|row| rounded(size * a[row] + b[row] + 0.1 * noise[row], 3));
        let fit = shell.study_both_ways(&study.clone().with("y", &y), "--target y");
        assert!((fit.coefficient("b") - 1.0).abs() < 0.02 && fit.score("mse") < 0.013, "{size}: {}", fit.json);
    }
}

#[test]
fn the_verdict_is_against_the_unpenalised_variables() {
    let shell = Shell::new();
    let draws = &mut Draws::new(14);
    let age = draws.normal();
    let gene = draws.normal();
    let noise = draws.normal();
    let study = Study::new().with("age", &age).with("gene", &gene).with_noise(10, 1, draws);
    for (effect, verdict, words) in
        [(0.0, "no_better", "no better, beyond chance, than"), (0.5, "better", "predicts better than")]
    {
        let study = study.clone().with("y", &each(|row| 2.0 * age[row] + effect * gene[row] + noise[row]));
        let alone = shell.study(&study, "--target y --columns age --lambda 0");
        let scored = shell.json("score model.json study.csv");
        let fit = shell.study(&study, "--target y --unpenalized age");
        assert_eq!((&fit.json["verdict"], &fit.json["unpenalized"]), (&json!(verdict), &json!(["age"])));
        assert!((fit.score("covariates_mse") - alone.score("mse")).abs() < 1e-6);
        let again = shell.json("score model.json study.csv");
        assert!((again["covariates_mse"].as_f64().unwrap() - scored["mse"].as_f64().unwrap()).abs() < 1e-6);
        let summary = shell.ok("show model.json");
        assert!(summary.contains(&format!("{words} the model with age alone")), "{summary}");
        assert!(summary.lines().any(|line| line.starts_with("  age") && line.ends_with("forced in")));
    }
}

#[test]
fn classes_keep_their_case_where_it_matters_and_the_disease_is_positive() {
    let shell = Shell::new();
    let draws = &mut Draws::new(15);
    let x = draws.normal();
    let noise = draws.normal();
    let fit = |labels: &[&str]| {
        let class = |row: usize| ((x[row] + noise[row] + 2.0).max(0.0) as usize).min(labels.len() - 1);
        shell.study_both_ways(&Study::new().with("x", &x).with("y", &each(|row| labels[class(row)])), "--target y")
    };
    assert_eq!(fit(&["BB", "Bb", "bb"]).json["outputs"], json!(["BB", "Bb", "bb"]));
    assert_eq!(fit(&["C", "c", "D"]).json["outputs"], json!(["C", "c", "D"]));
    assert!(fit(&["Male", "male", "female"]).has_note("are one class"));
    for labels in
        [["NEG", "POS"], ["control", "case"], ["alive", "dead"], ["healthy", "asthma"], ["no pain", "pain"], ["-", "+"]]
    {
        assert_eq!(fit(&labels).json["positive"], labels[1]);
    }
    assert_eq!(fit(&["", "1"]).json["rows"], ROWS);
}

#[test]
fn notes_name_another_family_few_events_and_separation() {
    let shell = Shell::new();
    let draws = &mut Draws::new(16);
    let a = draws.normal();
    let b = draws.normal();
    let u = draws.uniform();
    let fit = |y: Vec<f64>, options: &str| {
        shell.study(&Study::new().with("a", &a).with("b", &b).with("y", &y), &format!("--target y{options}"))
    };
    assert!(fit(draws.below(3), "").has_note("set family to multinomial"));
    let counts = each(|row| (-3.0 * u[row].ln()).floor());
    assert!(fit(counts.clone(), "").has_note("set family to poisson"));
    assert_eq!(fit(counts, " --family gaussian").json["notes"], json!([]));
    assert_eq!(fit(each(|row| (120.0 + 15.0 * a[row] + 20.0 * u[row]).round()), "").json["notes"], json!([]));
    assert!(fit(each(|row| f64::from(row % 50 == 0)), "").has_note("events are few: 8"));
    assert!(fit(each(|row| f64::from(a[row] > b[row])), "").has_note("separates the classes"));
}

#[test]
fn a_difference_or_a_sum_that_gives_the_target_withholds_the_verdict() {
    let shell = Shell::new();
    let draws = &mut Draws::new(41);
    let first = draws.below(3000);
    let gap = draws.below(2000);
    let noise = draws.normal();
    let study = Study::new().with("first", &first).with("last", &each(|row| first[row] + gap[row]));
    for y in [gap.clone(), each(|row| rounded(gap[row] / 365.25, 2)), each(|row| 2.0 * first[row] + gap[row])] {
        let study = study.clone().with("y", &y);
        let fit = shell.study_both_ways(&study, "--target y");
        assert!(fit.json["verdict"] == "withheld" && fit.has_note("'last' (less or plus 'first'"));
        assert_eq!(shell.study(&study, "--target y --as-is last").json["verdict"], "better");
    }
    let strong = study.with("y", &each(|row| gap[row] + 30.0 * noise[row]));
    assert_eq!(shell.study(&strong, "--target y").json["verdict"], "better");
}
