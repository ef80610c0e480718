//! A full disk, a kill, a closed pipe and a file that is cut short lose nothing, and leave nothing that looks whole.
#![cfg(target_os = "linux")]

use std::io::Write;

use crate::shell::{DIABETES, Shell};

const WRITERS: [&str; 5] = [
    "fit wdbc.csv --target diagnosis --no-assess --out",
    "show model.json --report",
    "predict model.json diabetes.csv --out",
    "plot model.json --kind path --out",
    "simulate --out",
];

fn with_model() -> Shell {
    let shell = Shell::new();
    shell.ok("fit diabetes.csv --target Y --no-assess --out model.json");
    shell
}

#[test]
fn a_full_disk_or_a_kill_during_a_write_leaves_the_old_file() {
    let shell = with_model();
    for writer in WRITERS {
        shell.write("old", "kept");
        // Past this size a write fails if the signal is ignored, and otherwise kills the process.
        shell.script(&format!("trap '' XFSZ; ulimit -f 1; riata {writer} old")).assert_fails(1, "cannot write old");
        assert_eq!(shell.files(), ["diabetes.csv", "model.json", "old", "wdbc.csv"]);
        for out in ["old", "new"] {
            assert!(shell.script(&format!("ulimit -f 1; riata {writer} {out} || exit 99")).status == 99);
        }
        assert_eq!(shell.read("old"), "kept");
        shell.script("rm .*.partial");
        assert_eq!(shell.files(), ["diabetes.csv", "model.json", "old", "wdbc.csv"]);
        shell.fails(&format!("{writer} /dev/full"), 1, "cannot write /dev/full");
    }
    shell.script("riata show model.json > /dev/full").assert_fails(1, "No space");
}

#[test]
fn a_closed_pipe_ends_the_command_quietly_and_after_the_save() {
    let shell = Shell::new();
    let output = shell.script(
        "riata simulate --rows 1000000000 | head -c 1; riata fit diabetes.csv --target Y --out model.json | true",
    );
    assert_eq!((output.out.as_str(), output.err.as_str()), ("x", ""));
    shell.ok("show model.json");
}

#[test]
fn a_file_that_is_cut_short_is_refused_and_the_old_result_stays() {
    let shell = with_model();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(DIABETES.as_bytes()).unwrap();
    let zipped = zipped.finish().unwrap();
    let model = shell.read("model.json");
    let mid_row = DIABETES.rfind(',').unwrap();
    for (table, words) in [
        (&DIABETES.as_bytes()[..mid_row], "line 443"),
        (&zipped[..zipped.len() / 2], "cannot read"),
        (&zipped[..zipped.len() - 1], "cannot read"),
    ] {
        shell.write("short", table);
        shell.fails("fit short --target Y --out model.json", 1, words);
        shell.fails("predict model.json short --out new.csv", 1, words);
    }
    assert_eq!((shell.read("model.json"), shell.files().len()), (model.clone(), 4));
    shell.write("short", &model[..model.len() - 2]);
    shell.fails("show short", 1, "not a whole Riata model");
    shell.write("newer", model.replacen(&format!(":{},", riata::FORMAT_VERSION), ":99,", 1));
    shell.fails("show newer", 1, "newer: the model has format version 99");
}

#[test]
fn no_output_replaces_a_file_that_is_read_through_a_folder_a_link_or_a_bed_file() {
    let shell = Shell::new();
    shell.script(
        "mkdir later; cp diabetes.csv later/a.csv; ln diabetes.csv hard; ln -s diabetes.csv soft; touch n.bed n.fam",
    );
    for rest in [
        "--test later --out later/a.csv",
        "--test n.bed --report n.fam",
        "--genotypes n --out n.bed",
        "--out hard",
        "--out soft",
    ] {
        shell.fails(&format!("fit diabetes.csv --target Y {rest}"), 2, "would destroy it");
    }
}
