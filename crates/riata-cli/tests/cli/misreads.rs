//! Files that are easy to misread, and those that are not read.

use std::io::Write;

use serde_json::json;

use crate::shell::{Shell, column};
use crate::study::{Draws, ROWS, Study, each, rounded};

/// `y` follows `x`.
fn plain() -> Study {
    let draws = &mut Draws::new(31);
    let x = draws.normal();
    let noise = draws.normal();
    Study::new().with("x", &x).with("y", &each(|row| rounded(x[row] + noise[row], 3)))
}

#[test]
fn stray_quotes_never_swallow_rows_and_proper_ones_are_read() {
    let shell = Shell::new();
    let with = |cells: [(usize, &'static str); 2]| {
        each(|row| cells.iter().find(|own| own.0 == row).map_or("plain", |own| own.1))
    };
    for closing in ["a 3\" nail", "pipe 3\""] {
        let names = with([(10, "\"wide"), (90, closing)]);
        for study in [plain().with("name", &names), plain().with("name", &names).with("last", &[1; ROWS])] {
            shell.write("table.csv", study.text());
            shell.fails("fit table.csv --target y", 1, "line 12: a quote is opened here");
        }
    }
    let addresses = with([(10, "\"1 Mill Lane\nLeeds, West Yorkshire, 12\""), (90, "\"a, b, c\n\"\"d\"\", e, f\"")]);
    assert_eq!(shell.study_both_ways(&plain().with("address", &addresses), "--target y").json["rows"], ROWS);
}

#[test]
fn long_codes_stay_apart_at_prediction_too() {
    let shell = Shell::new();
    let noise = Draws::new(32).normal();
    let study = Study::new()
        .with("v", &each(|row| format!("90071992547409930{}", row % 3)))
        .with("y", &each(|row| (row % 3 * 10) as f64 + noise[row]));
    assert_eq!(
        shell.study_both_ways(&study, "--target y --categorical v").json["categories"]["v"]["levels"]
            .as_object()
            .unwrap()
            .len(),
        3
    );
    let predictions = column(&shell.ok("predict model.json study.csv"), 0);
    assert!((0..3).all(|row| (predictions[row] - 10.0 * row as f64).abs() < 0.5));
}

#[test]
fn a_remark_under_no_name_and_codes_with_letters_are_left_out() {
    let shell = Shell::new();
    let expected = shell.study(&plain(), "--target y").json["coefficients"].clone();
    let tickets = each(|row| format!("{}{}", if row % 5 == 0 { "PC " } else { "" }, 30_000 + row * 37 % 300));
    for (study, words) in [
        (plain().with("", &each(|row| if row == 30 { "ask again" } else { "" })), "no name in the header: column 3"),
        (plain().with("ticket", &tickets), "Left out as codes"),
    ] {
        let fit = shell.study_both_ways(&study, "--target y");
        assert!(fit.has_note(words) && fit.json["coefficients"] == expected, "{}", fit.err);
    }
    shell.write("table.csv", "a,y,\n1,2,\n1,5,2,\n3,4,\n");
    shell.fails("fit table.csv --target y", 1, "line 3: the row has 4 cells");
}

#[test]
fn stages_are_no_slips_and_long_durations_are_days() {
    let shell = Shell::new();
    let stages = each(|row| {
        ["Stage II", "Stage IV", "Type A", "Type B"]
            .get(row)
            .unwrap_or(&["Stage IIA", "Stage I", "Type C"][row % 3])
            .to_owned()
    });
    assert_eq!(shell.study(&plain().with("stage", &stages), "--target y").json["notes"], json!([]));
    let study =
        Study::new().with("wait", &each(|row| format!("{}:30:00", row % 60))).with("noise", &Draws::new(33).normal());
    let study = study.with("y", &each(|row| (row % 60 + row % 7) as f64));
    assert!((shell.study(&study, "--target y").coefficient("wait") - 24.0).abs() < 0.5);
}

#[test]
fn compressed_files_and_empty_parts_are_read() {
    let shell = Shell::new();
    let text = plain().text();
    let expected = shell.study(&plain(), "--target y").json;
    let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    bzip.write_all(text.as_bytes()).unwrap();
    let bytes = text.as_bytes();
    for packed in [bzip.finish().unwrap(), liblzma::encode_all(bytes, 1).unwrap(), zstd::encode_all(bytes, 1).unwrap()]
    {
        shell.write("packed", &packed);
        assert_eq!(shell.json("fit packed --target y"), expected);
        shell.write("packed", &packed[..packed.len() - 20]);
        shell.fails("fit packed --target y", 1, "cannot read packed");
    }
    std::fs::create_dir(shell.0.path().join("parts")).unwrap();
    for (name, contents) in [("part-0", ""), ("part-1", text.as_str()), ("part-2", ""), ("part-3", "x,y\n")] {
        shell.write(&format!("parts/{name}"), contents);
    }
    assert_eq!(shell.json("fit parts --target y"), expected);
}

#[test]
fn a_file_that_is_not_read_is_named_with_a_way_forward() {
    let shell = Shell::new();
    let genes = "gene,A1,A2,A3,A4,A5\nTP53,1.5,2.5,0.5,1,2\nstatus,0,1,0,1,1\nMYC,3,1,2,4,2.5\n";
    for (contents, words) in [
        (&b"<stata_dta><header><release>118"[..], "is a Stata file"),
        (b"$FL2@(#) IBM SPSS", "pandas.read_spss"),
        (b"##fileformat=VCFv4.2\n#CHROM\tPOS\n", "plink2 --vcf"),
        (b"\x6c\x1b\x10\x02\0\0\0", "plink2 --pfile"),
        (genes.as_bytes(), "Transpose it"),
    ] {
        shell.write("file", contents);
        shell.fails("fit file --target status", 1, words);
    }
}

#[test]
fn libsvm_indices_must_count_from_where_the_models_did() {
    let shell = Shell::new();
    let rows = |base: usize| {
        let row = |row: usize| format!("{} {base}:{} {}:{}\n", 2 * (row % 7) + row % 5, row % 7, base + 1, row % 5);
        format!("# {}\n{}", "a long comment ".repeat(500), (0..60).map(row).collect::<String>())
    };
    for base in [0, 1] {
        shell.write("own", rows(base));
        shell.write("other", rows(1 - base));
        shell.ok("fit own --target label --out model.json");
        assert!((column(&shell.ok("predict model.json own"), 0)[1] - 3.0).abs() < 0.01);
        shell.fails("predict model.json other", 1, &format!("line 2: its indices count from {}", 1 - base));
    }
}

#[test]
fn streaming_tells_a_rare_count_from_a_total_and_refuses_what_memory_does() {
    let shell = Shell::new();
    let draws = &mut Draws::new(34);
    let y = each(|row| if row == ROWS - 3 { 6 } else { usize::from(row % 70 == 0) });
    let study = Study::new().with("a", &draws.normal()).with("b", &draws.normal()).with("y", &y);
    assert_eq!(shell.study_both_ways(&study, "--target y --family poisson").json["rows"], ROWS);
    shell.fails("fit study.csv --target a --strata y --memory 150kB", 2, "strata has no meaning");

    let ids = each(|row| row);
    let raw = ["FID", "IID", "PAT", "MAT"].iter().fold(Study::new(), |study, name| study.with(name, &ids));
    let raw = raw.with("SEX", &draws.below(2)).with("PHENOTYPE", &draws.below(3)).with("rs1_A", &draws.below(3));
    assert_eq!(shell.study_both_ways(&raw, "--target PHENOTYPE").json["family"], "binomial");
}
