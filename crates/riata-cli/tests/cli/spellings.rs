//! One table, as people save and type it, gives one model; or a message names the doubt.

use std::io::Write;

use crate::clinic::{ADMITTED, DOSE, FIT, INCOME, SEX, SITE, SMOKER, clinic, respell};
use crate::shell::{Shell, edit};

/// `12345.25` with these marks.
fn grouped(number: &str, thousands: &str, decimal: &str) -> String {
    let (whole, fraction) = number.split_once('.').unwrap();
    let (high, low) = whole.split_at(whole.len() - 3);
    format!("\"{high}{}{low}{decimal}{fraction}\"", if high.is_empty() { "" } else { thousands })
}

fn dated(table: &str, spell: impl Fn(&str, &str, &str) -> String) -> String {
    respell(table, ADMITTED, |_, date| spell(&date[..4], &date[5..7], &date[8..]))
}

fn text_forms(clean: &str) -> Vec<(&'static str, String)> {
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let month = |number: &str| MONTHS[number.parse::<usize>().unwrap() - 1];
    let german = clean.replace(',', ";").replace('.', ",");
    let income = |thousands| respell(clean, INCOME, |_, cell| grouped(cell, thousands, "."));
    let quoted = edit(clean, |_, cells| {
        cells.iter_mut().for_each(|cell| *cell = format!("\"{}\"", if cell.is_empty() { "NA" } else { cell.as_str() }))
    });
    let cycle = |line: usize, words: &[&str]| words[line % words.len()].to_owned();
    vec![
        ("tabs", clean.replace(',', "\t")),
        ("decimal commas", german.clone()),
        ("a line that names the separator", format!("sep=;\n{german}")),
        (
            "points between thousands",
            respell(clean, INCOME, |_, cell| grouped(cell, "_", "."))
                .replace(',', ";")
                .replace('.', ",")
                .replace('_', ".")
                .replace("patient.id", "patient_id"),
        ),
        ("commas between thousands", income(",")),
        ("spaces between thousands", income("\u{a0}")),
        ("apostrophes between thousands", income("'")),
        ("currency", respell(clean, INCOME, |_, cell| format!("${cell}"))),
        ("spaces as separators", quoted.replace(',', "   ")),
        ("spaces before quotes", quoted.replace(',', ", ")),
        ("stray spaces", clean.replace(',', " ,\u{a0}")),
        (
            "row names as R writes them",
            edit(clean, |line, cells| cells.splice(..0, (line > 0).then(|| line.to_string())).for_each(drop))
                .replace(',', "\t"),
        ),
        ("titles", format!("outcome\nClinic,2023,draft,do not share,one,two,,,,\n# exported, checked\n\n{clean}")),
        ("totals and remarks", format!("{clean}Total,4000,,,,,,,,1234\n\nSource: the ward's records\n")),
        ("no last line end", clean.trim_end().to_owned()),
        ("a remark over two lines", clean.replace("seen on ward 7 by a nurse", "\"seen, \"\"twice\"\",\non ward 7\"")),
        ("inches", clean.replace("ward 7 ", "ward 7\" ")),
        ("names in capitals", clean.replacen("outcome", " OUTCOME", 1)),
        (
            "spellings of missing",
            respell(clean, DOSE, |line, cell| {
                if cell.is_empty() {
                    cycle(line / 9, &["NA", "n/a", "#N/A", "NULL", "None", "-", ".", "?", "nan", "missing"])
                } else {
                    cell.to_owned()
                }
            }),
        ),
        (
            "spellings of yes and no",
            respell(clean, SMOKER, |line, cell| {
                cycle(line, if cell == "yes" { &["Y", "Yes", "TRUE", "1"] } else { &["n", "NO", "false", "0"] })
            }),
        ),
        ("ones and zeros", respell(clean, SMOKER, |_, cell| u8::from(cell == "yes").to_string())),
        (
            "levels in other cases",
            respell(clean, SEX, |line, cell| if line % 7 == 0 { cell.to_uppercase() } else { cell.to_owned() }),
        ),
        (
            "levels in other forms",
            respell(clean, SITE, |line, cell| {
                if line % 7 == 0 {
                    cell.replace('\u{fc}', "u\u{308}").replace(' ', "  ") + "."
                } else {
                    cell.to_owned()
                }
            }),
        ),
        ("day first", dated(clean, |year, month, day| format!("{day}/{month}/{year}"))),
        ("month first", dated(clean, |year, month, day| format!("{month}/{day}/{}", &year[2..]))),
        ("dotted dates", dated(clean, |year, month, day| format!("{day}.{month}.{year}"))),
        ("named months", dated(clean, |year, number, day| format!("\"{} {day}, {year}\"", month(number)))),
        ("midnight", dated(clean, |year, month, day| format!("{year}-{month}-{day}T00:00:00Z"))),
    ]
}

#[test]
fn each_form_gives_the_clean_model_and_its_predictions() {
    let shell = Shell::new();
    let clean = clinic();
    let expected = shell.fit(&clean, "");
    assert_eq!(expected["selected"].as_array().unwrap().len(), 7);
    shell.write("clean.json", shell.read("model.json"));
    let predictions = shell.ok("predict clean.json table.csv");
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipped.write_all(clean.as_bytes()).unwrap();
    let marked = format!("\u{feff}{clean}");
    let encoded = [
        ("gzip", zipped.finish().unwrap()),
        ("Windows", clean.chars().map(|c| c as u8).collect()),
        ("UTF-16", marked.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("big-endian UTF-16", marked.encode_utf16().flat_map(u16::to_be_bytes).collect()),
    ];
    for (name, form) in text_forms(&clean).into_iter().map(|(name, text)| (name, text.into_bytes())).chain(encoded) {
        let result = shell.fit(form, "");
        assert_eq!(
            (&result["rows"], &result["coefficients"]),
            (&expected["rows"], &expected["coefficients"]),
            "{name}"
        );
        assert_eq!(shell.ok("predict model.json table.csv"), predictions, "{name}");
        let order =
            if name.ends_with("first") { format!(" --dates {}", name.replace(' ', "-")) } else { String::new() };
        assert_eq!(shell.ok(&format!("predict clean.json table.csv{order}")), predictions, "{name}");
    }
}

#[test]
fn a_doubt_is_named_with_the_option_that_settles_it() {
    let shell = Shell::new();
    let clean = clinic();
    let early = dated(&clean, |year, month, day| format!("{year}-{month}-{:02}", 1 + day.parse::<u8>().unwrap() % 12));
    let expected = shell.fit(&early, "")["coefficients"].clone();
    let doubtful = dated(&early, |year, month, day| format!("{day}/{month}/{year}"));
    assert_eq!(shell.fit(doubtful, "--dates day-first")["coefficients"], expected);
    shell.fails(FIT, 1, "could have the day or the month first, and nothing shows which. Set dates");

    let table = "x;outcome\n1.250;1\n2.500;2\n3.750;3\n5.000;4\n";
    let slope = |mark: &str| shell.fit(table, &format!("--decimal {mark}"))["coefficients"]["x"].as_f64().unwrap();
    assert!((slope("point") / slope("comma") - 1000.0).abs() < 1e-6);
    shell.fails(FIT, 1, "line 2, column 'x': '1.250' could have a decimal mark or a thousands separator");
    // A file of one row inherits the mark, but only from a table that was saved with the same separator.
    shell.write("one.csv", "x;other\n1.250;1\n");
    shell.write("english.csv", "x,other\n1250.0,1\n");
    assert_eq!(shell.ok("predict model.json one.csv"), shell.ok("predict model.json english.csv"));
    shell.write("tabs.csv", "x\tother\n1.250\t1\n");
    shell.fails("predict model.json tabs.csv", 1, "Set decimal");
}

#[test]
fn a_stray_word_is_an_error_and_never_a_category() {
    let shell = Shell::new();
    let clean = clinic();
    let once = |column, text: &'static str| {
        respell(&clean, column, move |line, cell| if line == 40 { text } else { cell }.to_owned())
    };
    let cases = [
        (once(INCOME, "refused"), "line 41, column 'income': 'refused' is not a number"),
        (once(ADMITTED, "2023-02-30"), "line 41, column 'admitted': '2023-02-30' is not a date"),
        (
            respell(&clean, DOSE, |line, cell| if line % 3 > 0 { "trace" } else { cell }.to_owned()),
            "line 2, column 'dose': 'trace' is not a number",
        ),
        (respell(&clean, INCOME, |_, cell| format!("{cell} CHF")), "line 2, column 'income'"),
        (once(9, "\"12.5"), "line 41: a quote is opened here and not closed"),
        (clean[..clean.len() - 40].to_owned(), "line 91: the row has"),
    ];
    for (table, words) in cases {
        shell.write("table.csv", table);
        shell.fails(FIT, 1, words);
    }
}

#[test]
fn a_long_file_reads_alike_on_any_threads_and_keeps_its_line_numbers() {
    let shell = Shell::new();
    let clean = clinic().replace("seen on ward 7 by a nurse", "\"seen,\n\"\"twice\"\"\"");
    let (header, rows) = clean.split_once('\n').unwrap();
    let long = format!("{header}\n{}", rows.repeat(500)).replace('\n', "\r\n");
    let result = shell.fit(&long, "--drop patient_id,remarks --threads 1");
    assert_eq!(result["rows"], 45_000);
    assert_eq!(shell.fit(&long, "--drop patient_id,remarks"), result);
    shell.write("table.csv", long + "1,old,Male,Basel,no,1,1,2023-01-01,,1\r\n");
    shell.fails(FIT, 1, "line 45502, column 'age'");
}

#[test]
fn libsvm_gives_the_model_of_the_same_numbers_in_a_table() {
    let shell = Shell::new();
    let value = |row: usize, column: usize| ((row * row + 3 * row * column + column) % 7).saturating_sub(3);
    let mut table = "x1,x2,x3,x4,label\n".to_owned();
    let mut sparse = "# a comment\n".to_owned();
    for row in 0..40 {
        let label = 2 * value(row, 1) + value(row, 4) + row % 2;
        table += &format!("{},{label}\n", [1, 2, 3, 4].map(|column| value(row, column).to_string()).join(","));
        let pairs =
            (1..=4).filter(|&column| value(row, column) > 0).map(|column| format!(" {column}:{}", value(row, column)));
        sparse += &format!("{label}{}\n", pairs.collect::<String>());
    }
    let predictions = [table, sparse].map(|text| {
        shell.write("rows", text);
        shell.ok("fit rows --target label --out model.json");
        crate::shell::column(&shell.ok("predict model.json rows"), 0)
    });
    crate::clinic::assert_near(&predictions[0], &predictions[1]);
    shell.write("one", "0 900:1\n");
    assert_eq!(
        crate::shell::column(&shell.ok("predict model.json one"), 0),
        [shell.json("show model.json")["intercept"].as_f64().unwrap()]
    );
    shell.write("bad", "1 1:1\n0 2:x\n");
    shell.fails("fit bad --target label", 1, "line 2: '2:x' is not an index");
}
