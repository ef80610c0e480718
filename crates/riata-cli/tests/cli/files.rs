//! Tables as people save them.

use crate::shell::{DIABETES, Shell, column, edit};

const FIT: &str = "fit table.csv --target Y --lambda 1 --no-assess";

#[test]
fn saved_forms_give_the_clean_result() {
    let shell = Shell::new();
    shell.write("table.csv", DIABETES);
    let expected = shell.json(FIT)["coefficients"].clone();
    let utf16: Vec<u8> =
        format!("\u{feff}{}", DIABETES.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms = [
        DIABETES.replace(',', ";").replace('.', ","),
        DIABETES.replace(',', " | "),
        DIABETES.replace('\n', "\r\n"),
        DIABETES.replace('\n', "\r"),
        DIABETES.replace('\n', ",\n"),
        DIABETES.replace('\n', "\n\n,,,,,,,,,,\n"),
        format!("\u{feff}{DIABETES}"),
        format!("Diabetes study, first wave\n\n{DIABETES}"),
        format!("Diabetes study,,,,,,,,,,\n{DIABETES}"),
        edit(DIABETES, |line, cells| cells.insert(0, if line == 0 { String::new() } else { line.to_string() })),
        edit(DIABETES, |_, cells| cells.iter_mut().for_each(|cell| *cell = format!("\"{cell}\""))),
    ];
    for (index, form) in forms.map(String::into_bytes).into_iter().chain([utf16]).enumerate() {
        shell.write("table.csv", form);
        assert_eq!(shell.json(FIT)["coefficients"], expected, "form {index}");
    }
}

#[test]
fn a_bad_cell_is_named_by_line_and_column() {
    let shell = Shell::new();
    let cases = [
        (2, "high", "line 8, column 'BMI': 'high' is not a number"),
        (10, "moved", "line 8, column 'Y': 'moved' is not a number"),
        (4, "\"1,23\"", "line 8, column 'S1': '1,23' has another decimal mark"),
        (4, "inf", "line 8, column 'S1': inf is too large"),
        (4, "1,2", "line 8: the row has 12 cells"),
    ];
    for (place, text, words) in cases {
        for ending in ["\n", "\r\n", "\r"] {
            let table =
                edit(DIABETES, |line, cells| cells[place] = if line == 7 { text.into() } else { cells[place].clone() });
            shell.write("table.csv", table.replace('\n', ending));
            shell.fails(FIT, 1, &format!("table.csv, {words}"));
        }
    }
    for (table, words) in [
        (&b""[..], "is empty"),
        (b"a,Y\n", "no rows"),
        (b"a,a,Y\n1,2,3\n", "two columns are named 'a'"),
        (b"a\0,\0Y\0\n\x001\0,\x002\0", "set encoding"),
    ] {
        shell.write("table.csv", table);
        shell.fails(FIT, 1, words);
    }
}

#[test]
fn gaps_are_filled_dropped_or_refused_and_counted() {
    let shell = Shell::new();
    let with = |text: &str| {
        edit(DIABETES, |line, cells| cells[2] = if (1..=2).contains(&line) { text.into() } else { cells[2].clone() })
    };
    let coefficient = |line: &str| shell.json(line)["coefficients"]["BMI"].as_f64().unwrap();
    // The last quarter is the test set, and stays out of the mean.
    let holding_out = format!("{FIT} --time-ordered --test-size 0.25");
    shell.write("table.csv", with(&(column(DIABETES, 2)[2..332].iter().sum::<f64>() / 330.0).to_string()));
    let expected = coefficient(&holding_out);
    shell.write("table.csv", with("999.0"));
    assert!((coefficient(&format!("{holding_out} --na 999 --missing fill")) - expected).abs() < 1e-9);

    shell.write("table.csv", with("NA") + "1,1,1,1,1,1,1,1,1,1,\n");
    let notes = shell.run(FIT).err;
    assert!(
        notes.contains("Left out 1 row with no value of 'Y'")
            && notes.contains("2 missing cells with the column's mean: BMI (2)"),
        "{notes}"
    );
    assert_eq!(shell.json(&format!("{FIT} --missing drop"))["rows"], 440);
    shell.fails(&format!("{FIT} --missing error"), 1, "line 2, column 'BMI': the value is missing");
}
