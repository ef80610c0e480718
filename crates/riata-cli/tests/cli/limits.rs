//! Input past a limit is refused under a cap on memory, though it may never end.
#![cfg(target_os = "linux")]

use crate::shell::Shell;

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    let shell = Shell::new();
    let repeat = |text: &str| format!("tr '\\0' '{text}' < /dev/zero");
    let cases = [
        (format!("echo a,y; {}", repeat("1")), "y", "the row at line 2 is over the limit of 256"),
        (format!("echo 1 1:1; {}", repeat(" ")), "label", "line 2: the row is over the limit of 256"),
        (
            format!("printf 'a,y\\n1,1\\n'; {} | head -c 17000000; echo ,2", repeat("x")),
            "y",
            "line 3: a cell is over the limit of 16",
        ),
        (
            format!("{} | head -c 20000; printf ',y\\n1,2\\n'", repeat("x")),
            "y",
            "the name of column 1 is over the limit",
        ),
        (format!("printf y; {} | head -c 20000000; echo", repeat(",")), "y", "over 20000000 columns"),
        ("echo 1 20000001:1".to_owned(), "label", "not an index up to 20000000"),
        ("echo a,y; yes 1,2".to_owned(), "y", "A pipe cannot be read twice"),
        ("yes '1 1:1 2:1'".to_owned(), "label", "sparse rows cannot be streamed"),
        (
            "echo a,y; seq -f %.0f,1 0 1000000".to_owned(),
            "y --categorical a",
            "1000001 levels, and the limit is 1000000",
        ),
    ];
    for (table, target, words) in cases {
        let script = format!("({table}) | (ulimit -v 1500000; riata fit - --threads 1 --target {target})");
        shell.script(&script).assert_fails(1, words);
    }
    shell.script("ulimit -v 1500000; riata show /dev/zero").assert_fails(1, "not a whole Riata model");
}

#[test]
fn a_fit_that_would_pass_a_cap_on_memory_is_refused_or_made_another_way() {
    let shell = Shell::new();
    let capped =
        |cap: &str, options: &str| shell.script(&format!("ulimit {cap}; riata fit t.csv --target y {options}"));
    shell.script("riata simulate --rows 30000 --columns 5 > t.csv");
    for cap in ["-v 1500000", "-d 700000"] {
        capped(cap, "--folds 30000 --measure mae").assert_fails(1, "30000 folds");
        capped(cap, "--folds 1000 --lambda-count 100000").assert_fails(1, "at every lambda");
    }
    // Turning this ridge problem would take over 200 MB.
    shell.script("riata simulate --rows 900 --columns 910 > t.csv");
    let ridge = capped("-d 200000", "--l1-ratio 0 --lambdas 10,1 --no-assess --threads 1");
    assert_eq!(ridge.status, 0, "{}", ridge.err);
}
