//! The commands and their arguments. The options of a fit are declared in the libraries.

use std::path::PathBuf;

use clap::{Args, Parser};
use riata::{Options, Protocol};
use riata_report::Plot;
use riata_table::{Reading, Roles};

/// Exact, fast sparse regression: which variables matter, and how well they predict
#[derive(Parser)]
#[command(name = "riata", bin_name = "riata", version, max_term_width = 110, after_help = EXAMPLES)]
pub enum Command {
    /// Fit a model to a table; by default, the cross-validated lasso
    #[command(after_help = FIT_EXAMPLES)]
    Fit(Box<Fit>),
    /// Write a prediction for each row of a table, as CSV
    #[command(after_help = PREDICT_EXAMPLES)]
    Predict(Predict),
    /// Score a model on a table that has the target
    #[command(after_help = "Example:\n  riata score model.json other_hospital.csv")]
    Score(Score),
    /// Print a saved model
    #[command(
        after_help = "Examples:\n  riata show model.json --all\n  riata show model.json --report page.html --threshold 0.2"
    )]
    Show(Show),
    /// Draw one of a saved model's plots, as SVG
    #[command(after_help = "Example:\n  riata plot model.json --kind path --out path.svg")]
    Plot(Draw),
    /// Compare the methods on repeated splits of a table into training and test rows
    #[command(
        after_help = "Example:\n  riata compare genes.csv --target disease --train-size 60 --report methods.html"
    )]
    Compare(Box<Compare>),
    /// Write the neural lasso paper's synthetic data, as CSV
    #[command(
        after_help = "Example:\n  riata simulate --rows 50 --columns 200 | riata fit - --target y --method voting"
    )]
    Simulate(Simulate),
    /// Write the script that completes riata's commands and options in a shell
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

const EXAMPLES: &str = "\
Examples:
  riata fit patients.xlsx --target outcome --id patient --out model.json --report page.html
  riata predict model.json new_patients.csv --id patient --explain 3
  riata score model.json other_hospital.csv
  riata fit genes.csv --target disease --method voting
  riata compare genes.csv --target disease --train-size 60";

const FIT_EXAMPLES: &str = "\
Examples:
  riata fit patients.xlsx --target outcome --id patient --out model.json --report page.html
  riata fit births.csv --target weight --categorical race --reference race=1 --unpenalized age
  riata fit visits.csv --target relapse --fold-by patient --test-size 0.2 --na 999
  riata fit genes.parquet --target disease --method voting
  riata fit trial.csv --target days --event died --strata centre --penalty mcp
  riata fit policies.csv --target claims --family poisson --exposure years
  riata fit claims/ --target cost --memory 2GB
  riata fit traits.txt --target height --genotypes study.bed";

const PREDICT_EXAMPLES: &str = "\
Examples:
  riata predict model.json new_patients.csv --id patient --out predictions.csv
  riata predict model.json new_patients.csv --id patient --explain 3 --threshold 0.2
  riata predict survival.json new_patients.csv --times 365,730";

const COMPLETIONS_EXAMPLES: &str = "\
Examples:
  source <(riata completions bash)
  riata completions fish > ~/.config/fish/completions/riata.fish";

/// A table, and how to read it.
#[derive(Args)]
pub struct Input {
    /// The table: CSV, TSV, Excel, Parquet, Arrow or LIBSVM, perhaps gzipped, a folder of them, or PLINK's .bed; - is standard input
    pub data: PathBuf,
    #[command(flatten, next_help_heading = "Reading")]
    pub reading: Reading,
}

impl Input {
    /// Every file that reading it takes.
    pub fn files(&self) -> Vec<PathBuf> {
        self.reading.files(&self.data)
    }
}

/// A table, the roles of its columns, and how to fit it.
#[derive(Args)]
pub struct Problem {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten, next_help_heading = "Columns")]
    pub roles: Roles,
    #[command(flatten, next_help_heading = "Fitting")]
    pub options: Options,
}

#[derive(Args)]
pub struct Display {
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    /// List every selected variable, however many
    #[arg(long, conflicts_with = "json")]
    pub all: bool,
    /// Also write the result as a self-contained HTML page
    #[arg(long, value_name = "PAGE")]
    pub report: Option<PathBuf>,
    /// The probability above which the page calls a row positive (default: 0.5)
    #[arg(long, value_name = "PROBABILITY", requires = "report")]
    pub threshold: Option<f64>,
}

#[derive(Args)]
pub struct Fit {
    /// Save the model to this file
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub display: Display,
    /// A second table, untouched until the final score
    #[arg(long, value_name = "DATA", conflicts_with = "test_size")]
    pub test: Option<PathBuf>,
    /// Estimate performance by repeating the whole fit in 5 outer folds (default: if there is no test set and at most 2 million cells)
    #[arg(long)]
    pub assess: bool,
    /// Skip that estimate
    #[arg(long, conflicts_with = "assess")]
    pub no_assess: bool,
    #[command(flatten)]
    pub problem: Problem,
}

#[derive(Args)]
pub struct Predict {
    /// A saved model
    pub model: PathBuf,
    /// A column to copy into the output
    #[arg(long, value_name = "COLUMN")]
    pub id: Option<String>,
    /// Name the K variables that move each prediction most, and by how much; implies --flags
    #[arg(long, value_name = "K")]
    pub explain: Option<usize>,
    /// Add a column that says which rows have a gap, an unseen level or a value far outside the training range
    #[arg(long)]
    pub flags: bool,
    /// The probability above which a row is called positive (default: 0.5)
    #[arg(long, value_name = "PROBABILITY")]
    pub threshold: Option<f64>,
    /// Add bounds that hold this share of new rows, such as 0.9; for classes, a set of them
    #[arg(long, value_name = "LEVEL", allow_hyphen_values = true)]
    pub interval: Option<f64>,
    /// For a Cox model, add each row's chance of no event by each of these times
    #[arg(long, value_name = "TIMES", value_delimiter = ',', allow_hyphen_values = true)]
    pub times: Vec<f64>,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Score {
    /// A saved model
    pub model: PathBuf,
    /// Print the scores as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub input: Input,
}

#[derive(Args)]
pub struct Show {
    /// A saved model
    pub model: PathBuf,
    #[command(flatten)]
    pub display: Display,
}

#[derive(Args)]
pub struct Draw {
    /// A saved model
    pub model: PathBuf,
    /// What to draw
    #[arg(long)]
    pub kind: Plot,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Compare {
    #[command(flatten)]
    pub protocol: Protocol,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Also write the result as a self-contained HTML page
    #[arg(long, value_name = "PAGE")]
    pub report: Option<PathBuf>,
    #[command(flatten)]
    pub problem: Problem,
}

#[derive(Args)]
pub struct Simulate {
    /// The number of rows
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub rows: usize,
    /// The number of predictors; the target y is x1 + 2 x2 + 3 x3 + 4 x4 plus noise
    #[arg(long, value_name = "N", default_value_t = 200)]
    pub columns: usize,
    /// The seed of the data
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
}
