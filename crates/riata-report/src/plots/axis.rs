//! An axis: its range, and ticks at round values.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::layout::{text_width, tick_label};

#[derive(Clone)]
pub(super) struct Axis {
    pub title: String,
    /// The values at its two ends, in the order drawn.
    ends: (f64, f64),
    is_logarithmic: bool,
    ticks: Vec<(f64, String)>,
}

fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let finite = values.into_iter().filter(|value| value.abs() <= 1e300);
    finite
        .fold(None, |ends, value| {
            ends.map_or(Some((value, value)), |(low, high)| Some((value.min(low), value.max(high))))
        })
        .unwrap_or((0.0, 1.0))
}

impl Axis {
    /// Covers the values, with a little room around them.
    pub fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values);
        let room =
            if high - low > 1e-9 * high.abs().max(1e-290) { 0.05 * (high - low) } else { 0.05 * high.abs().max(1e-3) };
        let ends = (low - room, high + room);
        // The library's search for round values may never end on a range far from unit size.
        let unit = 10_f64.powf(room.log10().round());
        let points =
            RangedCoordf64::from(ends.0 / unit..ends.1 / unit).key_points(7).into_iter().map(|point| point * unit);
        let tick = |value: f64| (value, tick_label(if value.abs() < 1e-6 * room { 0.0 } else { value }));
        Self { title: title.to_owned(), ends, is_logarithmic: false, ticks: points.map(tick).collect() }
    }

    /// From 0 to 100 per cent, or to less if the shares are all small.
    pub fn shares(title: &str, highest: f64) -> Self {
        let top = [0.05, 0.1, 0.25, 0.5].into_iter().find(|&top| highest <= top).unwrap_or(1.0);
        let ticks =
            (0..=5).map(|step| top * f64::from(step) / 5.0).map(|share| (share, format!("{:.0}%", 100.0 * share)));
        Self { title: title.to_owned(), ends: (-0.02 * top, 1.02 * top), is_logarithmic: false, ticks: ticks.collect() }
    }

    /// Logarithmic, from the largest of these positive values down, as a path is walked.
    pub fn falling(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = extremes(values.into_iter().filter(|&value| value >= 1e-300));
        let first = low.log10().floor().max(-300.0) as i32;
        let last = high.log10().ceil() as i32;
        let (multiples, stride): (&[f64], _) = match (high / low).log10() {
            ..0.7 => (&[1.0, 1.5, 2.0, 3.0, 5.0, 7.0], 1),
            ..1.8 => (&[1.0, 2.0, 5.0], 1),
            ..2.8 => (&[1.0, 3.0], 1),
            decades => (&[1.0], (decades / 6.0).ceil() as usize),
        };
        let values = (first..=last)
            .step_by(stride)
            .flat_map(|power| multiples.iter().map(move |multiple| multiple * 10_f64.powi(power)));
        let ticks =
            values.filter(|value| (low..=high).contains(value)).map(|value| (value, tick_label(value))).collect();
        Self { title: title.to_owned(), ends: (high, low), is_logarithmic: true, ticks }
    }

    /// Logarithmic, from the smallest of these positive values up.
    pub fn rising(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let axis = Self::falling(title, values);
        Self { ends: (axis.ends.1, axis.ends.0), ..axis }
    }

    /// As `around`, with no comma in a year.
    pub fn years(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut axis = Self::around(title, values);
        axis.ticks.iter_mut().for_each(|(_, label)| *label = label.replace(',', ""));
        axis
    }

    /// As `around`, with three evenly spaced ticks, as a date takes much room.
    pub fn dates(title: &str, (low, high): (f64, f64), label: impl Fn(f64) -> String) -> Self {
        let ticks = [0.1, 0.5, 0.9].map(|share| low + share * (high - low)).map(|tick| (tick, label(tick)));
        Self { ticks: ticks.to_vec(), ..Self::around(title, [low, high]) }
    }

    /// A cell for each label, at 0, 1, 2 and so on. At most so many of the labels are shown.
    pub fn cells(title: &str, labels: Vec<String>, most: usize) -> Self {
        let ends = (-0.5, labels.len() as f64 - 0.5);
        let stride = labels.len().div_ceil(most);
        let ticks = (0..).map(f64::from).zip(labels).step_by(stride).collect();
        Self { title: title.to_owned(), ends, is_logarithmic: false, ticks }
    }

    /// A row for each name, from the top down, at 0, 1, 2 and so on.
    pub fn rows(names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<(f64, String)> = (0..).map(f64::from).zip(names).collect();
        Self { title: String::new(), ends: (ticks.len() as f64 - 0.4, -0.6), is_logarithmic: false, ticks }
    }

    /// The same with every second label dropped, for as long as any two would touch on an axis of so many characters.
    pub fn thinned(&self, length: f64) -> Self {
        let touch = |pair: &[(f64, String)]| {
            (self.share(pair[0].0) - self.share(pair[1].0)).abs() * length
                < 0.5 * (text_width(&pair[0].1) + text_width(&pair[1].1))
        };
        let mut ticks = self.ticks.clone();
        while ticks.windows(2).any(touch) {
            ticks = ticks.into_iter().step_by(2).collect();
        }
        Self { ticks, ..self.clone() }
    }

    pub fn ends(&self) -> (f64, f64) {
        self.ends
    }

    pub fn longest_label(&self) -> f64 {
        self.ticks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max)
    }

    /// How far along the axis a value is, from 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let [value, start, end] =
            [value, self.ends.0, self.ends.1].map(|value| if self.is_logarithmic { value.ln() } else { value });
        ((value - start) / (end - start)).clamp(0.0, 1.0)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, &value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (f64::from(end - start) * self.share(value)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().filter(|_| !hint.weight().allow_light_points()).map(|&(value, _)| value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.ends.0..self.ends.1
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|(tick, _)| tick == value).map(|(_, label)| label.clone()).unwrap_or_default()
    }
}
