//! Values that are not values, and real ones that look odd.

use serde_json::json;

use crate::shell::{Shell, column};
use crate::study::{Draws, ROWS, Study, each, rounded};

/// A table in which `y` is twice `x`, plus noise. `written` has the cells of `x`.
fn study_of<T: ToString>(x: &[f64], written: &[T], draws: &mut Draws) -> Study {
    let noise = draws.normal();
    let y = each(|row| rounded(2.0 * x[row] + noise[row], 3));
    Study::new().with("x", written).with("other", &draws.normal()).with("y", &y)
}

#[test]
fn codes_are_missing_in_training_and_at_prediction() {
    let shell = Shell::new();
    let draws = &mut Draws::new(1);
    let plus = |values: Vec<f64>, shift: f64| Vec::from_iter(values.into_iter().map(|value| value + shift));
    let cases: [(Vec<f64>, &[f64]); 8] = [
        (draws.below(2), &[9.0]),
        (plus(draws.below(5), 1.0), &[8.0, 9.0]),
        (draws.below(11), &[97.0, 98.0, 99.0]),
        (plus(draws.below(60), 20.0), &[888.0, 999.0]),
        (draws.below(500), &[-9.0]),
        (plus(draws.below(5), 1.0), &[-1.0, 99.0]),
        (draws.normal(), &[-999.0]),
        (plus(draws.normal(), 27.0), &[99.9]),
    ];
    for (x, codes) in cases {
        let written = |code: &dyn Fn(usize) -> String| {
            study_of(
                &x,
                &each(|row| if row % 20 == 0 { code(row / 20) } else { x[row].to_string() }),
                &mut Draws::new(9),
            )
        };
        let expected = shell.study(&written(&|_| String::new()), "--target y --missing indicate").json;
        let study = written(&|index| codes[index % codes.len()].to_string());
        assert!(shell.study(&study, "--target y --as-is x").notes_on_the_table().is_empty());
        let fit = shell.study_both_ways(&study, "--target y");
        assert_eq!(
            (&fit.json["coefficients"], &fit.json["rows"]),
            (&expected["coefficients"], &json!(ROWS)),
            "{codes:?}"
        );
        shell.write("new.csv", format!("x,other\n{},0\n,0\n", codes[0]));
        let predictions = column(&shell.ok("predict model.json new.csv"), 0);
        assert_eq!(predictions[0], predictions[1]);
    }
}

#[test]
fn a_code_in_single_precision_is_the_same_code() {
    let shell = Shell::new();
    let draws = &mut Draws::new(31);
    let x = draws.normal();
    let study = study_of(&x, &each(|row| if row % 20 == 0 { f64::from(999.9_f32) } else { x[row] }), draws);
    for options in ["--target y --as-is x --na 999.9", "--target y"] {
        assert!((shell.study(&study, options).coefficient("x") - 2.0).abs() < 0.15);
    }
    shell.write("new.csv", "x,other\n999.9,0\n,0\n");
    let predictions = column(&shell.ok("predict model.json new.csv"), 0);
    assert_eq!(predictions[0], predictions[1]);
}

#[test]
fn a_spike_in_a_mildly_skewed_or_named_laboratory_value_is_kept() {
    let shell = Shell::new();
    for seed in 0..10 {
        let draws = &mut Draws::new(seed);
        let z = draws.normal();
        let y = draws.normal();
        let enzyme = each(|row| if row == 5 { 1850.0 } else { (3.2 + 0.35 * z[row]).exp().round() });
        let cells = each(|row| if row == 9 { 84.2 } else { rounded(7.0 + 1.2 * z[row], 1) });
        let fit = shell.study(&Study::new().with("enzyme", &enzyme).with("WBC", &cells).with("y", &y), "--target y");
        assert!(!fit.has_note("taken as missing") && fit.has_note("'WBC' (1 row)"), "{seed}");
    }
}

#[test]
fn a_code_can_be_given_for_one_column() {
    let shell = Shell::new();
    let draws = &mut Draws::new(2);
    let x = draws.below(5);
    let years = draws.below(12);
    let study = study_of(&x, &each(|row| if row % 10 == 0 { 5.0 } else { x[row] }), draws).with("years", &years);
    let fit = shell.study_both_ways(&study, "--target y --na x=5");
    assert!((fit.coefficient("x") - 2.0).abs() < 0.15 && fit.has_note("mean: x (40)."));
    shell.write("new.csv", "X,other,years\n5,0,5\n,0,5\n");
    let output = shell.ok("predict model.json new.csv --flags");
    assert!(output.lines().nth(1) == output.lines().nth(2) && !output.contains("years is missing"));
    shell.fails("fit study.csv --target y --na z=5", 2, "there is no column 'z'");
    shell.fails("fit study.csv --target y --as-is z", 2, "there is no column 'z'");
}

#[test]
fn a_code_that_predicts_becomes_a_variable() {
    let shell = Shell::new();
    let draws = &mut Draws::new(3);
    let weeks = draws.below(30);
    let noise = draws.normal();
    let is_never = |row: usize| !row.is_multiple_of(3);
    let y = each(|row| rounded(if is_never(row) { -3.0 } else { 0.1 * weeks[row] } + noise[row], 2));
    let dates =
        each(|row| if is_never(row) { "9999-12-31".to_owned() } else { format!("2020-03-{:02}", weeks[row] + 1.0) });
    let numbers = each(|row| if is_never(row) { 999.0 } else { weeks[row] }.to_string());
    for (cells, options) in [(&numbers, ""), (&numbers, " --na 999"), (&dates, ""), (&numbers, " --penalty-factors 1")]
    {
        let fit =
            shell.study_both_ways(&Study::new().with("last", cells).with("y", &y), &format!("--target y{options}"));
        assert!(
            (fit.coefficient("last") - 0.1).abs() < 0.03 && (fit.coefficient("last is missing") + 4.45).abs() < 0.4
        );
        assert!(!fit.has_note("copies"));
    }
    let study = Study::new().with("last", &numbers).with("other", &draws.normal()).with("y", &y);
    assert!(shell.study(&study, "--target y --penalty-factors 1,2").coefficient("last is missing") < -4.0);
    for options in ["--missing fill", "--penalty-factors last=inf"] {
        assert_eq!(shell.study(&study, &format!("--target y {options}")).coefficient("last is missing"), 0.0);
    }
}

#[test]
fn a_code_in_the_target_leaves_its_row_out() {
    let shell = Shell::new();
    let draws = &mut Draws::new(4);
    let x = draws.normal();
    let noise = draws.normal();
    let y = each(|row| if row % 40 == 0 { 9.0 } else { f64::from(x[row] > noise[row]) });
    let fit = shell.study_both_ways(&Study::new().with("x", &x).with("y", &y), "--target y");
    assert_eq!((&fit.json["family"], &fit.json["rows"]), (&json!("binomial"), &json!(390)));
    assert_eq!(shell.json("score model.json study.csv")["rows"], 390);
}

#[test]
fn words_for_missing_and_detection_limits_leave_a_number() {
    let shell = Shell::new();
    let draws = &mut Draws::new(5);
    let x = Vec::from_iter(draws.uniform().into_iter().map(|share| rounded(10.0 * share, 2)));
    let spelt = |cell: &dyn Fn(usize) -> String| study_of(&x, &each(cell), &mut Draws::new(6));
    let words = ["[Not Available]", "[Not Applicable]", "Unknown", "not done", "#REF!", "#DIV/0!"];
    let with_gaps = |words: &[&str]| {
        spelt(&|row| if row % 3 > 0 { words[row / 3 % words.len()].into() } else { x[row].to_string() })
    };
    let coefficients = |study: &Study| shell.study_both_ways(study, "--target y").json["coefficients"].clone();
    assert_eq!(coefficients(&with_gaps(&words)), coefficients(&with_gaps(&[""])));

    let limited = spelt(&|row| match x[row] {
        ..2.0 => "<2".to_owned(),
        9.0.. => ">= 9.0".to_owned(),
        value => value.to_string(),
    });
    assert_eq!(coefficients(&spelt(&|row| x[row].clamp(2.0, 9.0).to_string())), coefficients(&limited));
    shell.write("new.csv", "x,other\n<2,0\n2,0\n");
    let output = shell.ok("predict model.json new.csv --flags");
    assert!(column(&output, 0)[0] == column(&output, 0)[1] && output.contains("x is a detection limit"));
    shell.fails("fit study.csv --target y --as-is x", 1, "is a limit");
    assert_eq!(shell.study(&limited, "--target x").json["checks"].as_array().unwrap().len(), 1);
}

#[test]
fn a_slip_is_missing_and_only_standard_error_names_its_cell() {
    let shell = Shell::new();
    let draws = &mut Draws::new(7);
    let x = Vec::from_iter(draws.normal().into_iter().map(|z| rounded(170.0 + 8.0 * z, 1)));
    for factor in [10.0, 1000.0, 0.01, -1.0] {
        let slip = rounded(factor * x[50], 3);
        let study = study_of(&x, &each(|row| if row == 50 { slip } else { x[row] }), draws);
        let fit = shell.study_both_ways(&study, "--target y --report page.html");
        assert!((fit.coefficient("x") - 2.0).abs() < 0.03 && fit.has_note("'x' (1 row)"), "{}", fit.err);
        assert!(fit.err.contains(&format!("{slip} in 'x' at study.csv, line 52")), "{}", fit.err);
        assert!(["model.json", "page.html"].iter().all(|file| !shell.read(file).contains("line 52")));
        // A new table's odd value is used as it is.
        let output = shell.ok("predict model.json study.csv --flags");
        assert!(
            output.contains("x is far outside")
                && (column(&output, 0)[50] - 2.0 * slip).abs() < 0.03 * slip.abs() + 10.0
        );
        shell.fails("fit study.csv --target y --missing error", 1, "line 52, column 'x': the value looks like a slip");
        assert!(shell.study(&study, "--target y --as-is all").coefficient("x") < 1.5);
    }
}

#[test]
fn real_extremes_are_left_alone_and_get_no_note() {
    let shell = Shell::new();
    for seed in 0..6 {
        let draws = &mut Draws::new(100 + seed);
        let z = draws.normal();
        let u = draws.uniform();
        let with = |mut values: Vec<f64>, extremes: &[f64]| {
            values[..extremes.len()].copy_from_slice(extremes);
            values
        };
        let geometric = |mean: f64| each(|row| (-mean * u[row].ln()).floor());
        let lognormal = |sd: f64| each(|row| rounded((sd * z[row]).exp(), 2));
        let columns = [
            ("a laboratory value with a spike", with(lognormal(0.8), &[95.0])),
            ("claims", with(each(|row| rounded(500.0 * (1.5 * z[row]).exp(), 0)), &[987_654.0])),
            (
                "a count that reaches 8 and 9",
                with(geometric(1.0).iter().map(|count| count.min(5.0)).collect(), &[8.0, 9.0]),
            ),
            ("a count that reaches 99", with(geometric(9.0).iter().map(|count| count.min(60.0)).collect(), &[99.0])),
            ("a score that reaches 99", each(|row| (60.0 + 25.0 * z[row]).round().clamp(0.0, 99.0))),
            ("a centred score", each(|row| (2.0 * z[row]).round())),
            ("prices", each(|row| [9.0, 19.0, 29.0, 99.0][row % 4])),
        ];
        for (name, x) in columns {
            let noise = draws.normal();
            let study =
                Study::new().with("x", &x).with("noise", &noise).with("y", &each(|row| rounded(z[row] + u[row], 4)));
            for target in ["y", "x --family gaussian"] {
                let [fit, untouched] = ["", " --as-is all"]
                    .map(|options| shell.study(&study, &format!("--no-assess --target {target}{options}")));
                assert_eq!(fit.json, untouched.json, "{name}, seed {seed}");
            }
        }
    }
}

#[test]
fn a_far_target_is_never_altered() {
    let shell = Shell::new();
    let draws = &mut Draws::new(8);
    let x = draws.normal();
    let noise = draws.normal();
    let study =
        Study::new().with("x", &x).with("y", &each(|row| if row == 7 { 1234.0 } else { 120.0 + x[row] + noise[row] }));
    let fit = shell.study_both_ways(&study, "--target y --lambda 0");
    assert_eq!(fit.json["coefficients"], shell.study(&study, "--target y --lambda 0 --as-is y").json["coefficients"]);
    assert!(fit.json["checks"][0].as_str().unwrap().contains("'y' (1 row)"));
}
