//! Times one job of the benchmark through the Rust interface.
//!
//!     cargo run --release --example time_job FOLDER [THREADS] [SECONDS]
//!
//! `benchmarks/job.py` describes the folder. It prints the time of each run, in seconds.

use std::path::{Path, PathBuf};
use std::time::Instant;

use riata::{Data, Design, Family, Method, Options, Target, UNWATCHED, Values};

#[derive(serde::Deserialize)]
struct Spec {
    task: String,
    method: Option<Method>,
    family: Family,
    penalty: String,
    l1_ratio: f64,
    group_size: usize,
    rows: usize,
    columns: usize,
    storage: String,
    precision: String,
    weighted: bool,
    lambdas: Vec<f64>,
}

fn read<T, const SIZE: usize>(folder: &Path, name: &str, decode: fn([u8; SIZE]) -> T) -> std::io::Result<Vec<T>> {
    Ok(std::fs::read(folder.join(name))?.as_chunks().0.iter().map(|&bytes| decode(bytes)).collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let folder = PathBuf::from(arguments.next().ok_or("give the job's folder")?);
    let threads = arguments.next().map_or(Ok(1), |text| text.parse())?;
    let seconds = arguments.next().map_or(Ok(2.0), |text| text.parse())?;
    let spec: Spec = serde_json::from_slice(&std::fs::read(folder.join("spec.json"))?)?;

    let (double, single);
    let values: Values = if spec.precision == "float32" {
        single = read(&folder, "x", f32::from_le_bytes)?;
        (&single).into()
    } else {
        double = read(&folder, "x", f64::from_le_bytes)?;
        (&double).into()
    };
    let (starts, indices);
    let design = match (spec.storage.as_str(), values) {
        ("sparse", Values::Double(values)) => {
            starts = read(&folder, "starts", |bytes| u32::from_le_bytes(bytes) as usize)?;
            indices = read(&folder, "indices", u32::from_le_bytes)?;
            Design::from_sparse_columns(spec.rows, &starts, &indices, values)?
        }
        ("C", _) => Design::from_rows(values, spec.rows, spec.columns)?,
        _ => Design::from_columns(values, spec.rows, spec.columns)?,
    };
    let y = read(&folder, "y", f64::from_le_bytes)?;
    let width = y.len() / spec.rows;
    let column = |first: usize| y[first..].iter().step_by(width).copied().collect::<Vec<_>>();
    let mut data = match width {
        1 => Data::new(design, column(0)),
        _ if spec.family == Family::Cox => Data::new(design, column(0)).event(column(1)),
        _ => Data::new(design, Target::Several((0..width).map(|first| (first.to_string(), column(first))).collect())),
    };
    if spec.weighted {
        data = data.weights(read(&folder, "weights", f64::from_le_bytes)?);
    }
    if ["default", "cv"].contains(&spec.task.as_str()) && spec.method.is_none() {
        data = data.fold_ids(read(&folder, "folds", i32::from_le_bytes)?);
    }
    let mut options = Options::new().lambdas(spec.lambdas).l1_ratio(spec.l1_ratio).family(spec.family).threads(threads);
    options = if spec.penalty == "relaxed" { options.relax(true) } else { options.penalty(spec.penalty.parse()?) };
    if spec.task == "default" {
        options.lambdas = None;
    }
    if let Some(method) = spec.method {
        options.method = Some(method);
        options.lambdas = None;
        options.folds = (method != Method::StandardNeural).then_some(5);
    }
    if spec.group_size > 1 {
        options = options.groups((0..spec.columns).map(|column| (column / spec.group_size) as f64).collect::<Vec<_>>());
    }

    let start = Instant::now();
    let mut times = Vec::new();
    while times.is_empty() || start.elapsed().as_secs_f64() < seconds {
        let run = Instant::now();
        if spec.task == "path" {
            riata::path(&data, &options, UNWATCHED)?;
        } else {
            riata::fit(&data, &options, UNWATCHED)?;
        }
        times.push(run.elapsed().as_secs_f64());
    }
    println!("{times:?}");
    Ok(())
}
