//! What each command does.

use std::path::Path;

use clap::CommandFactory;
use riata::{Error, Model};
use riata_table::{Reading, load_model, save_model};
use riata_workflow::{Assess, Input, Source};

use crate::arguments::{Command, Compare, Display, Draw, Fit, Problem, Score, Show, Simulate};
use crate::console::{ProgressBars, check_outputs, note, print, print_json, write_csv, write_text};
use crate::failure::Outcome;

/// `line` is the command as it was typed.
pub fn run(command: Command, line: Option<String>) -> Outcome {
    match command {
        Command::Fit(arguments) => fit(&arguments, line),
        Command::Predict(arguments) => crate::predict::predict(&arguments),
        Command::Score(arguments) => score(&arguments),
        Command::Show(arguments) => show(&arguments),
        Command::Plot(arguments) => plot(&arguments),
        Command::Compare(arguments) => compare(&arguments, line.as_deref()),
        Command::Simulate(arguments) => simulate(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "riata", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    }
}

pub fn file<'a>(path: &'a Path, reading: &Reading) -> Input<'a> {
    let mut input = Input::new(Source::File(path));
    input.reading = reading.clone();
    input
}

fn training_input(Problem { input, roles, options }: &Problem) -> riata::Result<Input<'_>> {
    if options.keep_folds.is_some() {
        return Err(Error::Options(
            "keep_folds has no meaning on the command line, which prints no fold's solutions".to_owned(),
        ));
    }
    let mut training = file(&input.data, &input.reading);
    training.roles = roles.clone();
    Ok(training)
}

/// Refuses standard output for a file that is written beside the printed result.
fn require_file(option: &str, path: Option<&Path>) -> riata::Result<()> {
    match path.filter(|path| path.as_os_str() == "-") {
        Some(_) => Err(Error::Options(format!("{option} needs a file's name; --json prints the result"))),
        None => Ok(()),
    }
}

fn fit(arguments: &Fit, line: Option<String>) -> Outcome {
    let Fit { problem: Problem { input, options, .. }, display, .. } = arguments;
    let inputs = [input.files(), arguments.test.iter().flat_map(|test| input.reading.files(test)).collect()].concat();
    require_file("--out", arguments.out.as_deref())?;
    require_file("--report", display.report.as_deref())?;
    check_outputs(&[("--out", arguments.out.as_deref()), ("--report", display.report.as_deref())], &inputs)?;
    options.check()?;
    arguments.test.as_deref().map(riata_table::require_readable).transpose()?;
    let assess = match (arguments.assess, arguments.no_assess) {
        (true, _) => Assess::Always,
        (_, true) => Assess::Never,
        _ => Assess::IfQuick,
    };
    let mut model = training_input(&arguments.problem)?.fit(options, assess, &ProgressBars, |model| {
        model.checked_threshold(display.threshold)?;
        arguments.test.iter().try_for_each(|test| file(test, &input.reading).test(model).map(drop))
    })?;
    model.origin.command = line;
    if let Some(out) = &arguments.out {
        save_model(&model, out)?;
    }
    present(&model, display)
}

fn show(Show { model, display }: &Show) -> Outcome {
    require_file("--report", display.report.as_deref())?;
    check_outputs(&[("--report", display.report.as_deref())], std::slice::from_ref(model))?;
    present(&load_model(model)?, display)
}

fn present(model: &Model, display: &Display) -> Outcome {
    if let Some(page) = &display.report {
        write_text(Some(page), &riata_report::model_page(model, display.threshold)?)?;
    }
    note(&model.notes);
    if display.json {
        return print_json(&riata_report::model_json(model));
    }
    print(&riata_report::summary(model, if display.all { usize::MAX } else { riata_report::ONE_SCREEN }))
}

fn plot(Draw { model, kind, out }: &Draw) -> Outcome {
    check_outputs(&[("--out", out.as_deref())], std::slice::from_ref(model))?;
    write_text(out.as_deref(), &riata_report::plot(&load_model(model)?, *kind)?)
}

fn score(Score { model, input, json }: &Score) -> Outcome {
    let model = load_model(model)?;
    let (performance, notes) = file(&input.data, &input.reading).score(&model)?;
    note(&notes);
    if !json {
        return print(&riata_report::performance_summary(&model, &performance));
    }
    let mut figures = serde_json::json!(performance.figures());
    figures["rows"] = performance.rows.into();
    print_json(&figures)
}

fn compare(Compare { protocol, json, report, problem }: &Compare, line: Option<&str>) -> Outcome {
    require_file("--report", report.as_deref())?;
    check_outputs(&[("--report", report.as_deref())], &problem.input.files())?;
    let compared = training_input(problem)?.compare(&problem.options, protocol, &ProgressBars)?;
    let comparison = &compared.comparison;
    let notes = compared.notes();
    if let Some(page) = report {
        write_text(Some(page), &riata_report::comparison_page(comparison, &compared.target, &notes, line))?;
    }
    note(&notes);
    if *json {
        print_json(&serde_json::json!(comparison))
    } else {
        print(&riata_report::comparison_summary(comparison))
    }
}

fn simulate(arguments: &Simulate) -> Outcome {
    let rows = riata::simulate(arguments.columns, arguments.seed)?.take(arguments.rows);
    write_csv(arguments.out.as_deref(), |out| {
        out.write_record((1..=arguments.columns).map(|column| format!("x{column}")).chain(["y".to_owned()]))?;
        rows.into_iter()
            .try_for_each(|(row, target)| Ok(out.write_record(row.iter().chain([&target]).map(f64::to_string))?))
    })
}
