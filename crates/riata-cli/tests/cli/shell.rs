//! A scratch folder with the example files, in which to run the command.

use std::fs;
use std::process::Command;

use serde_json::Value;

pub const DIABETES: &str = include_str!("../../../../examples/diabetes.csv");
pub const WDBC: &str = include_str!("../../../../examples/wdbc.csv");

pub struct Shell(pub tempfile::TempDir);

pub struct Output {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("diabetes.csv", DIABETES);
        shell.write("wdbc.csv", WDBC);
        shell
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Standard input is diabetes.csv.
    pub fn run(&self, line: &str) -> Output {
        let input = fs::File::open(self.0.path().join("diabetes.csv")).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_riata"))
            .args(line.split(' '))
            .current_dir(&self.0)
            .stdin(input)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let output = self.run(line);
        assert_eq!(output.status, 0, "{}", output.err);
        output.out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.ok(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &str) {
        let output = self.run(line);
        assert!(
            output.status == status && output.err.contains(words),
            "{line}: status {}: {}",
            output.status,
            output.err
        );
    }
}

/// The table with each line's cells changed. The header is line 0.
pub fn edit(table: &str, change: impl Fn(usize, &mut Vec<String>)) -> String {
    let line = |(index, line): (usize, &str)| {
        let mut cells = line.split(',').map(String::from).collect();
        change(index, &mut cells);
        cells.join(",") + "\n"
    };
    table.lines().enumerate().map(line).collect()
}

/// The numbers in one column of CSV output.
pub fn column(table: &str, column: usize) -> Vec<f64> {
    table.lines().skip(1).map(|line| line.split(',').nth(column).unwrap().parse().unwrap()).collect()
}
