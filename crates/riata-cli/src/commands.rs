//! What each command does.

use riata::{Error, Model};
use riata_table::{Applier, Delimited, Table, load_model, read_for_fit, save_model};

use crate::arguments::{Command, Compare, Display, Fit, Predict, Problem, Score, Simulate};
use crate::console::{as_text, check_output, note, print, print_json, with_progress, write_csv};
use crate::failure::Outcome;

/// Above this many cells, `fit` assesses only when asked to.
const MOST_CELLS_ASSESSED: usize = 2_000_000;

pub fn run(command: Command) -> Outcome {
    match command {
        Command::Fit(arguments) => fit(&arguments),
        Command::Predict(arguments) => predict(&arguments),
        Command::Score(arguments) => score(&arguments),
        Command::Compare(arguments) => compare(&arguments),
        Command::Simulate(arguments) => simulate(&arguments),
        Command::Show(arguments) => show(&load_model(&arguments.model)?, &arguments.display),
    }
}

fn read(problem: &Problem) -> riata::Result<Table> {
    if problem.options.keep_folds.is_some() {
        return Err(Error::Options(
            "keep_folds has no meaning on the command line, which prints no fold's solutions".to_owned(),
        ));
    }
    read_for_fit(&mut Delimited::open(&problem.data)?, &problem.roles, &problem.options)
}

fn fit(arguments: &Fit) -> Outcome {
    let (problem, options) = (&arguments.problem, &arguments.problem.options);
    let inputs: Vec<_> = [Some(problem.data.as_path()), arguments.test.as_deref()].into_iter().flatten().collect();
    check_output(arguments.out.as_deref(), &inputs)?;
    if arguments.out.as_ref().is_some_and(|out| out.as_os_str() == "-") {
        return Err(Error::Options("--out needs a file's name; --json prints the result".to_owned()).into());
    }
    options.check()?;
    let test = arguments.test.as_deref().map(Delimited::open).transpose()?;
    let table = read(problem)?;
    let data = table.data()?;
    let mut model = with_progress("Fitting", |observer| riata::fit(&data, options, observer))?;
    model.notes.splice(..0, table.notes.iter().cloned());
    if let Some(mut test) = test {
        let (performance, notes) = Applier::new(&mut test, &model, None)?.score()?;
        model.test = Some(performance);
        model.notes.extend(notes);
    }
    let small = data.design.rows() * data.design.columns() <= MOST_CELLS_ASSESSED;
    if arguments.assess || (small && model.test.is_none() && !arguments.no_assess) {
        match with_progress("Assessing", |observer| riata::assess(&data, options, observer)) {
            Ok(performance) => model.assessment = Some(performance),
            Err(error) if arguments.assess => return Err(error.into()),
            Err(error) => model.notes.push(format!("Performance could not be assessed. In an outer fold, {error}.")),
        }
    }
    if let Some(out) = &arguments.out {
        save_model(&model, out)?;
    }
    show(&model, &arguments.display)
}

fn show(model: &Model, display: &Display) -> Outcome {
    note(&model.notes);
    if display.json {
        return print_json(&riata_report::model_json(model));
    }
    print(&riata_report::summary(model, if display.all { usize::MAX } else { riata_report::ONE_SCREEN }))
}

fn predict(arguments: &Predict) -> Outcome {
    check_output(arguments.out.as_deref(), &[&arguments.model, &arguments.data])?;
    let model = load_model(&arguments.model)?;
    let mut reader = Delimited::open(&arguments.data)?;
    let mut applier = Applier::new(&mut reader, &model, arguments.id.as_deref())?;
    // Reading before anything is written keeps a header from standing alone above an error.
    let mut next = applier.predict_some()?;
    write_csv(arguments.out.as_deref(), |out| {
        let results = ["prediction", "probability"].into_iter().take(1 + usize::from(model.classes.is_some()));
        out.write_record(arguments.id.as_deref().into_iter().chain(results).map(as_text))?;
        while let Some((table, predictors)) = next {
            for (row, predictor) in predictors.into_iter().enumerate() {
                let mean = model.family.mean(predictor);
                let id = table.ids.as_ref().map(|ids| as_text(&ids[row]));
                let class = model.classes.as_ref().map(|classes| as_text(&classes.at(mean).to_string()));
                out.write_record(id.into_iter().chain(class).chain([format!("{mean:?}")]))?;
            }
            next = applier.predict_some()?;
        }
        Ok(())
    })?;
    note(&applier.notes());
    Ok(())
}

fn score(arguments: &Score) -> Outcome {
    let model = load_model(&arguments.model)?;
    let (performance, notes) = Applier::new(&mut Delimited::open(&arguments.data)?, &model, None)?.score()?;
    note(&notes);
    if !arguments.json {
        return print(&riata_report::performance_summary(&model, &performance));
    }
    let mut figures = serde_json::json!(performance.figures());
    figures["rows"] = performance.rows.into();
    print_json(&figures)
}

fn compare(arguments: &Compare) -> Outcome {
    let table = read(&arguments.problem)?;
    let data = table.data()?;
    let comparison = with_progress("Comparing", |observer| {
        riata::compare(&data, &arguments.problem.options, &arguments.protocol, observer)
    })?;
    note(&table.notes);
    if arguments.json {
        print_json(&serde_json::json!(comparison))
    } else {
        print(&riata_report::comparison_summary(&comparison))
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
