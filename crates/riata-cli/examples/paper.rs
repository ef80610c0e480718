//! Regenerates Tables 1 to 3 of the neural lasso paper, as Markdown, beside the published figures.
//!
//!     cargo run --release --example paper FOLDER [SIMULATED_RUNS] [REAL_RUNS]
//!
//! `docs/reproduction.md` says what the folder must hold.

use std::path::{Path, PathBuf};

use riata::{Data, Design, Figure, Method, Options, Penalty, Protocol, UNWATCHED};
use riata_table::{Purpose, Reading, Roles, open, read_for_fit};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// The paper's two main figures for statistical, standard, restricted and voting neural.
type Published = [(f64, f64); 4];

const SIMULATED: [(usize, Published); 3] = [
    (20, [(1.294, 0.671), (1.465, 0.644), (1.298, 0.668), (1.188, 0.934)]),
    (100, [(1.680, 0.848), (2.129, 0.808), (1.695, 0.853), (1.419, 0.976)]),
    (200, [(1.806, 0.910), (2.338, 0.827), (1.821, 0.910), (1.403, 0.992)]),
];

/// The file, its target, the columns that the paper leaves out, and the number of training rows.
type Set = (&'static str, &'static str, &'static str, usize);

const LINEAR: [(Set, Published); 3] = [
    (("wine_white", "quality", "", 4000), [(0.567, 0.899), (0.566, 0.960), (0.567, 0.898), (0.566, 0.905)]),
    (("boston", "medv", "chas,rad", 400), [(25.530, 0.864), (25.865, 0.910), (25.529, 0.865), (25.611, 0.764)]),
    (("abalone", "Rings", "Sex", 3342), [(5.063, 0.981), (5.334, 0.571), (5.061, 0.981), (5.060, 0.964)]),
];

const LOGISTIC: [(Set, Published); 3] = [
    (("wdbc", "diagnosis", "", 445), [(0.963, 0.359), (0.964, 0.160), (0.964, 0.360), (0.969, 0.111)]),
    (("spambase", "spam", "", 3975), [(0.923, 0.926), (0.904, 0.528), (0.924, 0.927), (0.915, 0.462)]),
    (("ionosphere", "class", "a1,a2", 299), [(0.828, 0.448), (0.823, 0.388), (0.827, 0.447), (0.829, 0.245)]),
];

fn print_row(name: &str, method: Method, figures: &[&Figure], published: Published) {
    let order = [Method::Statistical, Method::StandardNeural, Method::RestrictedNeural, Method::VotingNeural];
    let paper = order.iter().position(|&other| other == method).map(|place| published[place]);
    let paper = paper.map_or(" | ".to_owned(), |(first, second)| format!("{first:.3} | {second:.3}"));
    let stars = |figure: &Figure| {
        "\\*".repeat([0.05, 0.01].iter().filter(|&&level| figure.p_value.is_some_and(|p| p < level)).count())
    };
    let cells: Vec<String> =
        figures.iter().map(|figure| format!("{:.3} ({:.3}){}", figure.mean, figure.sd, stars(figure))).collect();
    println!(
        "| {} | {method} | {} | {paper} |",
        if method == Method::Statistical { name } else { "" },
        cells.join(" | ")
    );
}

/// One method's test error, specificity and recall on one simulated data set.
fn simulated_run(columns: usize, seed: u64, method: Method, options: &Options) -> Result<[f64; 3]> {
    let mut rows = riata::simulate(columns, seed)?;
    let [(x, y), (test_x, test_y)] = [50, 1000].map(|count| {
        let (x, y): (Vec<Vec<f64>>, Vec<f64>) = rows.by_ref().take(count).unzip();
        (x.concat(), y)
    });
    let mut options = options.clone().method(method).seed(seed);
    options.folds = (method != Method::StandardNeural).then_some(5);
    let model = riata::fit(&Data::new(Design::from_rows(&x, 50, columns)?, y), &options, UNWATCHED)?;
    let error = model.score(&Data::new(Design::from_rows(&test_x, 1000, columns)?, test_y))?.model["mse"];
    let found = model.selected.iter().filter(|variable| variable.column < 4).count();
    Ok([error, 1.0 - (model.selected.len() - found) as f64 / (columns - 4) as f64, found as f64 / 4.0])
}

fn simulated_table(runs: u64) -> Result<()> {
    println!(
        "| data | method | MSE | specificity | recall | paper's MSE | paper's specificity |\n|---|---|---|---|---|---|---|"
    );
    for (columns, published) in SIMULATED {
        let results = std::thread::scope(|scope| {
            let all_runs = |&method| {
                scope.spawn(move || {
                    (0..runs)
                        .map(|seed| simulated_run(columns, seed, method, &Options::new()))
                        .collect::<Result<Vec<_>>>()
                })
            };
            let threads: Vec<_> = Method::ALL.iter().map(all_runs).collect();
            threads.into_iter().map(|thread| thread.join().expect("a run does not panic")).collect::<Result<Vec<_>>>()
        })?;
        for (index, &method) in Method::ALL.iter().enumerate() {
            let figures = [0, 1, 2].map(|figure| {
                let over_runs = |method: usize| results[method].iter().map(|run| run[figure]).collect::<Vec<f64>>();
                Figure::new(&over_runs(index), (index > 0).then(|| over_runs(0)).as_deref(), 0.0)
            });
            print_row(&format!("p = {columns}"), method, &figures.each_ref(), published);
        }
    }
    Ok(())
}

/// The mean test error, specificity and recall of the other penalties on the same simulated data.
fn penalty_table(runs: u64) -> Result<()> {
    println!("| penalty | method | p = 20 | p = 100 | p = 200 |\n|---|---|---|---|---|");
    let exact = Method::Statistical;
    let voting = Method::Voting;
    let with = |penalty| Options::new().penalty(penalty);
    let contenders = [
        ("relaxed", exact, Options::new().relax(true)),
        ("adaptive", exact, with(Penalty::Adaptive)),
        ("scad", exact, with(Penalty::Scad)),
        ("mcp", exact, with(Penalty::Mcp)),
        ("mcp", voting, with(Penalty::Mcp)),
    ];
    for (name, method, options) in contenders {
        let cell = |(columns, _): (usize, Published)| {
            let results =
                (0..runs).map(|seed| simulated_run(columns, seed, method, &options)).collect::<Result<Vec<_>>>()?;
            let mean = |figure: usize| results.iter().map(|run| run[figure]).sum::<f64>() / runs as f64;
            Ok([0, 1, 2].map(|figure| format!("{:.3}", mean(figure))).join(" / "))
        };
        println!(
            "| {name} | {method} | {} |",
            SIMULATED.into_iter().map(cell).collect::<Result<Vec<_>>>()?.join(" | ")
        );
    }
    Ok(())
}

fn real_table(folder: &Path, sets: [(Set, Published); 3], measure: &str, runs: usize) -> Result<()> {
    println!(
        "| data | method | {measure} | share kept | paper's {measure} | paper's share |\n|---|---|---|---|---|---|"
    );
    for ((name, target, dropped, train_size), published) in sets {
        let roles = Roles {
            target: target.to_owned(),
            drop: (!dropped.is_empty()).then(|| dropped.parse()).transpose()?,
            ..Roles::default()
        };
        let purpose = Purpose::Fit { target: &roles.target, options: &Options::new() };
        let mut reader = open(&folder.join(format!("paper/{name}.csv")), &Reading::default(), purpose)?;
        let table = read_for_fit(&mut *reader, &roles, None, &Options::new())?.table;
        let protocol = Protocol { train_size: Some(train_size), runs: Some(runs), methods: None };
        for result in riata::compare(&table.data()?, &Options::new(), &protocol, UNWATCHED)?.methods {
            print_row(name, result.method, &[&result.score, &result.kept], published);
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("give the folder of public data sets")?);
    let simulated_runs = arguments.next().map_or(Ok(1000), |text| text.parse())?;
    let real_runs = arguments.next().map_or(Ok(100), |text| text.parse())?;
    println!("### Table 1: simulated data\n");
    simulated_table(simulated_runs)?;
    println!("\n### Table 2: linear regression on public data\n");
    real_table(&folder, LINEAR, "MSE", real_runs)?;
    println!("\n### Table 3: logistic regression on public data\n");
    real_table(&folder, LOGISTIC, "accuracy", real_runs)?;
    println!("\n### Other penalties\n");
    penalty_table(simulated_runs)
}
