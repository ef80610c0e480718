//! What the fuzzers do with a table or a model. An error is a fine answer, and a panic is a finding.

use std::path::{Path, PathBuf};

use riata::{ByteSize, Model, Options, Result, UNWATCHED};
use riata_report::Plot;
use riata_table::{Applier, Missing, Purpose, Reading, Roles, Wanted, open};
use riata_workflow::{Assess, Input, Source};

/// Writes the files into a new folder, which lasts as long as the first value does.
pub fn written<const COUNT: usize>(files: [(&str, &[u8]); COUNT]) -> (tempfile::TempDir, [PathBuf; COUNT]) {
    let folder = tempfile::tempdir().expect("there is room for a folder");
    let paths = files.map(|(name, bytes)| {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).expect("there is room for a file");
        path
    });
    (folder, paths)
}

/// Fits the table, saves and opens the model, and applies it to the table. The bits of `choice` pick the options.
pub fn fit_and_apply(path: &Path, reading: &Reading, target: &str, choice: u8) -> Result<()> {
    let named = |bit: u8, name: &str| (choice >> bit & 1 == 1).then(|| name.to_owned());
    let roles = Roles {
        target: target.to_owned(),
        missing: Some(Missing::ALL[usize::from(choice & 3)]),
        weights: named(2, "w"),
        event: named(3, "e"),
        categorical: named(4, "c").map(|name| vec![name].into()),
        ..Roles::default()
    };
    // So little memory that all but the shortest tables are streamed.
    let memory = if choice >> 5 & 1 == 1 { ByteSize::kb(4) } else { ByteSize::gb(1) };
    let options = Options::new().lambdas(0.05).threads(1).memory(memory);
    let mut input = Input::new(Source::File(path));
    input.reading = reading.clone();
    input.roles = roles;
    let model = input.fit(&options, Assess::Never, &UNWATCHED, |_| Ok(()))?;
    assert!(model.gap <= 1e-6, "the answer is not certified");
    assert_eq!(Model::from_json(&model.to_json()).as_ref().ok(), Some(&model), "the model does not open whole");
    apply(&model, path, reading)
}

/// Predicts, explains and scores.
pub fn apply(model: &Model, path: &Path, reading: &Reading) -> Result<()> {
    let mut reader = open(path, reading, Purpose::Apply(model))?;
    let mut applier = Applier::new(&mut *reader, model, Wanted { strata: true, ..Wanted::default() }, None)?;
    while let Some(rows) = applier.next_rows()? {
        let model = applier.model();
        let design = rows.table.design()?;
        let values = &rows.table.row_values;
        let offset = values.known_term()?;
        let means = model.predict(&design, offset.as_deref())?;
        assert_eq!(means.len(), rows.flags.len() * model.output_count());
        model.each_output().iter().try_for_each(|output| output.explain(&design, offset.as_deref()).map(drop))?;
        drop(model.survival_at(&design, offset.as_deref(), values.strata.as_deref(), &[1.0]));
    }
    Applier::score(&mut *open(path, reading, Purpose::Apply(model))?, model, None).map(drop)
}

/// Shows the model in every way.
pub fn show(model: &Model) {
    drop((riata_report::summary(model, usize::MAX), riata_report::model_json(model)));
    drop((riata_report::model_page(model, None), riata_report::notebook_view(model)));
    Plot::ALL.iter().for_each(|&kind| drop(riata_report::plot(model, kind)));
}
