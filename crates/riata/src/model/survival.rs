//! A Cox model's baseline hazards, and the survival curves that follow from them.

use serde::{Deserialize, Serialize};

use super::Predictor;
use crate::error::require;
use crate::family::{EncodedTarget, cumulative_hazards};
use crate::{Data, Design, Error, Label, Result, Ties, list_some, normalize_text};

/// What a Cox model has besides its coefficients.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Survival {
    /// The value that marks an event.
    pub event: Label,
    /// How events at the same time were treated.
    pub ties: Ties,
    /// One for each stratum.
    pub baselines: Vec<Baseline>,
}

/// The cumulative hazard of a row whose linear predictor is 0: without an offset, the average row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// The stratum's name, if there are strata.
    pub stratum: Option<String>,
    /// The times of its events, rising.
    pub times: Vec<f64>,
    /// The hazard up to and including each.
    pub hazards: Vec<f64>,
    /// The longest time for which any of its rows was followed.
    pub last_time: f64,
}

impl Baseline {
    /// The chance of no event by `time`, for a linear predictor. NaN beyond the time that anyone was followed.
    pub fn survival(&self, predictor: f64, time: f64) -> f64 {
        let hazard =
            self.times.partition_point(|&event| event <= time).checked_sub(1).map_or(0.0, |last| self.hazards[last]);
        if time <= self.last_time { (-(hazard.ln() + predictor).exp()).exp() } else { f64::NAN }
    }
}

impl Predictor {
    pub(crate) fn estimate_baselines(
        &mut self,
        data: &Data,
        encoded_target: &EncodedTarget,
        rows: &[usize],
    ) -> Result<()> {
        if encoded_target.risk_sets.is_none() {
            return Ok(());
        }
        let held = self.held_out(data, encoded_target, rows)?;
        let sets = held.sample.encoded_target.risk_sets.as_ref().expect("a sample keeps its outcome's risk sets");
        let hazards = cumulative_hazards(held.sample.rows(), &held.model);
        let mut baselines = Vec::new();
        for (stratum, _) in sets.by_stratum() {
            let latest = stratum[0];
            let number = sets.strata[stratum[0]];
            let own = &hazards[hazards.partition_point(|hazard| hazard.0 < number)
                ..hazards.partition_point(|hazard| hazard.0 <= number)];
            let (times, hazards) = own.iter().map(|&(_, time, hazard)| (time, hazard.min(f64::MAX))).unzip();
            let stratum = data.strata.as_ref().map(|strata| strata[rows[latest]].clone());
            baselines.push(Baseline { stratum, times, hazards, last_time: sets.times[latest] });
        }
        self.survival.iter_mut().for_each(|survival| survival.baselines = std::mem::take(&mut baselines));
        Ok(())
    }

    /// Refuses times that are negative, or any for a model that is not Cox's. Returns the baselines.
    pub fn check_times(&self, times: &[f64]) -> Result<&[Baseline]> {
        let survival =
            self.survival.as_ref().ok_or_else(|| Error::options("only a Cox model gives survival at times"))?;
        require!(times.iter().all(|&time| time >= 0.0), Options, "times must be 0 or more");
        Ok(&survival.baselines)
    }

    /// For a Cox model, each row's chance of no event by each of the times, row after row.
    ///
    /// It is NaN for a time beyond any that the row's stratum was followed for.
    pub fn survival_at(
        &self,
        design: &Design,
        offset: Option<&[f64]>,
        strata: Option<&[String]>,
        times: &[f64],
    ) -> Result<Vec<f64>> {
        let baselines = self.check_times(times)?;
        require!(
            strata.map(<[String]>::len) == self.source.strata.as_ref().map(|_| design.rows()),
            Data,
            "survival needs a stratum for each row if, and only if, the model was fitted with strata"
        );
        let names: Vec<&str> =
            baselines.iter().map(|baseline| baseline.stratum.as_deref().unwrap_or_default()).collect();
        let mut chances = Vec::with_capacity(design.rows() * times.len());
        for (row, predictor) in self.linear_predictor(design, offset)?.into_iter().enumerate() {
            let stratum = strata.map_or("", |strata| &strata[row]);
            let place = names
                .iter()
                .position(|&name| name == stratum)
                .or_else(|| names.iter().position(|name| normalize_text(name) == normalize_text(stratum)));
            let unknown = || {
                Error::data(format!("the model has no stratum '{stratum}'. Its strata are {}", list_some(&names, 12)))
            };
            let baseline = &baselines[place.ok_or_else(unknown)?];
            chances.extend(times.iter().map(|&time| baseline.survival(predictor, time)));
        }
        Ok(chances)
    }
}
