//! From the user's target to the family, and to the numbers that its loss sees.

use crate::data::design::LOG_OBJECTION;
use crate::error::require;
use crate::family::{EncodedTarget, Link, Parameters, RiskSets};
use crate::{Classes, Data, Family, Label, Options, Result, Target, Ties, list_some};

/// Something that training rows must have, such as a class: its name for messages, and a test of whether a row has it.
type Need<'a> = (String, Box<dyn Fn(usize) -> bool + 'a>);

/// How a target is read. A model keeps it, to read new targets in the same way.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct TargetCoding {
    pub family: Family,
    pub parameters: Parameters,
    pub classes: Option<Classes>,
    /// The classes or the targets, where there are several outputs.
    pub outputs: Vec<Label>,
    /// For survival: the value of `event` that is one, and how ties are treated.
    pub survival: Option<(Label, Ties)>,
    /// Whether times that differ only by rounding are tied.
    pub ties_near_times: bool,
    /// Whether the loss sees the target's logarithm.
    pub is_logged: bool,
}

/// Times that differ by less than this share of their size are one time. R's survival package has the same tolerance.
const TIME_TOLERANCE: f64 = 1.5e-8;

/// Gives times that differ only by rounding, as those from subtracting dates do, the earliest of their values.
fn tie_near_times(times: &mut [f64]) {
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_unstable_by(|&a, &b| times[a].total_cmp(&times[b]));
    let mut earliest = f64::NEG_INFINITY;
    for row in order {
        if times[row] - earliest > TIME_TOLERANCE * times[row].abs() {
            earliest = times[row];
        }
        times[row] = earliest;
    }
}

impl TargetCoding {
    pub fn infer(data: &Data, rows: &[usize], weights: &[f64], options: &Options) -> Result<Self> {
        let name = &data.source.target;
        let positive = options.positive.as_ref();
        let family = options.family.unwrap_or_else(|| {
            if data.event.is_some() { Family::Cox } else { data.target.usual_family(rows, weights) }
        });
        let is_logged = super::transforms::is_target_logged(data, options);
        let is_several = matches!(&data.target, Target::Several(targets) if targets.len() > 1);
        require!(
            !(is_logged && is_several),
            Options,
            "log takes a single target; with several, give their logarithms as columns"
        );
        let for_some = [
            ("the log of the target", is_logged, family == Family::Gaussian),
            ("event", data.event.is_some(), family == Family::Cox),
            ("strata", data.strata.is_some(), family == Family::Cox),
            ("ties", options.ties.is_some(), family == Family::Cox),
            ("exposure", data.source.is_exposure, family.link() == Link::Log),
            ("by_class", options.by_class.is_some(), family == Family::Multinomial),
            ("positive", positive.is_some(), matches!(family, Family::Binomial | Family::Cox)),
            ("leaving out the intercept", options.intercept == Some(false), family != Family::Cox),
            ("more than one target", matches!(data.target, Target::Several(_)), family == Family::Gaussian),
        ];
        for (option, is_given, has_meaning) in for_some {
            require!(
                !is_given || has_meaning,
                Options,
                "{option} has no meaning here, as '{name}' is fitted by the family {family}"
            );
        }
        let mut coding = Self {
            family,
            parameters: options.parameters_of(family)?,
            classes: None,
            outputs: Vec::new(),
            survival: None,
            ties_near_times: !options.is_all_as_is(),
            is_logged,
        };
        match (family, &data.target) {
            (Family::Binomial, target) => {
                coding.classes = Some(target.two_classes(name, rows, weights, positive, data.source.is_plink)?);
            }
            (Family::Multinomial, target) => coding.outputs = target.all_classes(name, rows, weights)?,
            (Family::Cox, _) => {
                let absent = || {
                    crate::Error::options(format!(
                        "the family cox needs event, which says whether each '{name}' ended in one or was censored"
                    ))
                };
                let event =
                    data.event.as_ref().ok_or_else(absent)?.event_value(data.event_name(), rows, weights, positive)?;
                coding.survival = Some((event, options.ties.unwrap_or(Ties::Efron)));
            }
            (_, Target::Several(targets)) if targets.len() > 1 => {
                coding.outputs = targets.iter().map(|(name, _)| name.as_str().into()).collect()
            }
            _ => {}
        }
        Ok(coding)
    }

    /// Rows of zero weight may hold anything, and get a harmless value.
    pub fn encode(&self, data: &Data, weights: &[f64]) -> Result<EncodedTarget> {
        let name = &data.source.target;
        let family = self.family;
        let outputs = self.outputs.len().max(1);
        let mut values = Vec::new();
        let mut risk_sets = None;
        if let Some(classes) = &self.classes {
            values = data
                .target
                .codes(name, weights, &[classes.negative.clone(), classes.positive.clone()])?
                .into_iter()
                .map(|code| code as f64)
                .collect();
        } else if family == Family::Multinomial {
            let codes = data.target.codes(name, weights, &self.outputs)?;
            (0..outputs).for_each(|class| values.extend(codes.iter().map(|&code| f64::from(code == class))));
        } else {
            values = data.target.numbers(name, weights, family)?;
            let wanted: Vec<String> = self.outputs.iter().map(ToString::to_string).collect();
            require!(
                values.len() == outputs * weights.len(),
                Data,
                "the model needs {outputs} target(s): {}",
                list_some(&wanted, 5)
            );
        }
        if self.is_logged {
            for (row, (value, &weight)) in values.iter_mut().zip(weights).enumerate() {
                require!(
                    *value > 0.0 || weight == 0.0,
                    Data,
                    "'{name}' at row index {row} is {value}, but {LOG_OBJECTION}"
                );
                *value = if weight > 0.0 { value.ln() } else { 0.0 };
            }
        }
        if let Some((event, ties)) = &self.survival {
            let events = data
                .event
                .as_ref()
                .ok_or_else(|| crate::Error::data("a survival model is scored on times with their events"))?;
            let mut times = std::mem::replace(&mut values, events.events(data.event_name(), weights, event)?);
            if self.ties_near_times {
                tie_near_times(&mut times);
            }
            let strata = data.strata.as_ref().map_or_else(|| vec![0; times.len()], crate::number_labels);
            risk_sets = Some(RiskSets::new(times, strata, *ties));
        }
        Ok(EncodedTarget { family, loss: family.loss(&self.parameters), outputs, values, risk_sets })
    }

    /// What every set of training rows must have some of, or the fit has no solution.
    pub fn needs<'a>(&self, encoded_target: &'a EncodedTarget, data: &Data) -> Vec<Need<'a>> {
        let values = &encoded_target.values;
        let height = encoded_target.height();
        let having = |output: usize, is_there: bool| {
            Box::new(move |row: usize| (values[output * height + row] > 0.0) == is_there) as Box<_>
        };
        match (self.family, &self.classes) {
            (_, Some(classes)) => vec![
                (format!("the class '{}'", classes.negative), having(0, false)),
                (format!("the class '{}'", classes.positive), having(0, true)),
            ],
            (Family::Multinomial, _) => self
                .outputs
                .iter()
                .enumerate()
                .map(|(output, class)| (format!("the class '{class}'"), having(output, true)))
                .collect(),
            (family, _) if family.link() == Link::Log && family.objection_to(0.0).is_none() => {
                vec![(format!("a value above 0 in '{}'", data.source.target), having(0, true))]
            }
            (Family::Cox, _) => vec![(format!("an event in '{}'", data.event_name()), having(0, true))],
            _ => Vec::new(),
        }
    }
}
