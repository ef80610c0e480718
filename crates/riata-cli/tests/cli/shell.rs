//! A scratch folder with the example files, in which to run the command.

use std::fs;
use std::process::Command;

use serde_json::Value;

pub const DIABETES: &str = include_str!("../../../../examples/diabetes.csv");
pub const WDBC: &str = include_str!("../../../../examples/wdbc.csv");

const RIATA: &str = env!("CARGO_BIN_EXE_riata");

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

    /// The names of the folder's files, in order.
    #[cfg(target_os = "linux")]
    pub fn files(&self) -> Vec<String> {
        let mut names = Vec::from_iter(
            self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()),
        );
        names.sort();
        names
    }

    /// Standard input is diabetes.csv.
    fn output(&self, command: &mut Command) -> Output {
        let input = fs::File::open(self.0.path().join("diabetes.csv")).unwrap();
        let output = command.current_dir(&self.0).stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn run(&self, line: &str) -> Output {
        self.output(Command::new(RIATA).args(line.split(' ')))
    }

    #[cfg(target_os = "linux")]
    pub fn script(&self, script: &str) -> Output {
        self.output(Command::new("bash").args(["-c", &format!(r#"riata() {{ "$0" "$@"; }}; {script}"#), RIATA]))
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
        self.run(line).assert_fails(status, words);
    }
}

impl Output {
    #[track_caller]
    pub fn assert_fails(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.err.contains(words),
            "not '{words}', but status {}: {}",
            self.status,
            self.err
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
