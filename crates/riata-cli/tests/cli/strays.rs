//! Rows and cells that are not what they seem.

use crate::clinic::{ADMITTED, FIT, SITE, SMOKER, assert_near, clinic, respell};
use crate::shell::{Shell, column, edit};

fn notes(result: &serde_json::Value) -> String {
    result["notes"].to_string()
}

#[test]
fn summaries_below_the_table_are_left_out_whatever_their_label() {
    let shell = Shell::new();
    let table = clinic();
    let [age, income, outcome] = [1, 5, 9].map(|place| column(&table, place).iter().sum::<f64>());
    let expected = shell.fit(&table, "");
    for footer in [
        format!(",{age},,,,{income},,,,{outcome:.1}\n"),
        format!("Zusammen,{age},,,,{income},,,,{outcome}\n"),
        "Total (n=90),1,,,,2,,,,3\nAverage,1,,,,2,,,,3\n".to_owned(),
        "N,90,,,,90,,,,90\nMean,1,,,,2,,,,3\nSD,1,,,,2,,,,3\n".to_owned(),
    ] {
        assert_eq!(
            shell.fit(table.clone() + &footer, "--id patient_id")["coefficients"],
            expected["coefficients"],
            "{footer}"
        );
    }
}

#[test]
fn a_level_called_total_is_a_row_to_predict() {
    let shell = Shell::new();
    let table = edit(&clinic().replace("Basel", "Total"), |_, cells| cells.swap(0, SITE));
    shell.fit(&table, "");
    let row = table.lines().position(|line| line.starts_with("Total")).unwrap();
    shell.write("one.csv", [0, row].map(|line| table.lines().nth(line).unwrap()).join("\n"));
    let all = column(&shell.ok("predict model.json table.csv"), 0);
    assert_near(&column(&shell.ok("predict model.json one.csv"), 0), &all[row - 1..row]);
}

#[test]
fn years_of_two_digits_stay_together_in_one_century() {
    let shell = Shell::new();
    let born = |century: usize| {
        respell(&clinic(), ADMITTED, |_, date| {
            format!("{}/06/{}", &date[8..], century + 62 + date[5..7].parse::<usize>().unwrap())
        })
    };
    let expected = shell.fit(born(1900), "");
    let short = shell.fit(born(0), "");
    assert_eq!(short["coefficients"], expected["coefficients"]);
    assert!(notes(&short).contains("its years taken as 1963 to 1974"));
}

#[test]
fn per_cent_signs_on_only_some_numbers_are_refused() {
    let shell = Shell::new();
    shell.fit(clinic(), "");
    shell.write("table.csv", respell(&clinic(), 1, |line, age| format!("{age}{}", if line == 4 { "%" } else { "" })));
    shell.fails(FIT, 1, "line 5, column 'age': this number has a per cent sign, and others");
    shell.fails("predict model.json table.csv", 1, "line 5, column 'age': this number has a per cent sign, and those");
}

#[test]
fn a_doubtful_code_is_pointed_out_until_it_is_settled() {
    let shell = Shell::new();
    let table = respell(&clinic(), 1, |line, age| if line % 6 == 0 { "99" } else { age }.to_owned());
    assert!(shell.fit(&table, "")["checks"][0].as_str().unwrap().contains("'age' (99 in 15 rows)"));
    for options in ["--na age=99", "--as-is age"] {
        assert!(!notes(&shell.fit(&table, options)).contains("Check"));
    }
}

#[test]
fn ticks_and_dipsticks_keep_their_meaning() {
    let shell = Shell::new();
    let predictions = |yes: &str, no: &str| {
        shell.fit(respell(&clinic(), SMOKER, |_, cell| if cell == "yes" { yes } else { no }.to_owned()), "");
        column(&shell.ok("predict model.json table.csv"), 0)
    };
    assert_near(&predictions("1", ""), &predictions("yes", "no"));
    assert_near(&predictions("2+", "-"), &predictions("yes", "no"));
    assert!(!shell.read("model.json").contains("(missing)"));
}
