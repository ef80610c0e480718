//! A column's lowest and highest numbers, and the moments of those between.

use serde::{Deserialize, Serialize};

use super::Place;

/// The different numbers that are kept at each end.
const DEPTH: usize = 12;

/// One of the lowest or the highest numbers.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Extreme {
    pub value: f64,
    pub rows: usize,
    /// The first row that has it.
    pub place: Place,
}

/// The sums of the powers 0 to 3 of some numbers' distances from a centre.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Powers([f64; 4]);

impl Powers {
    #[inline(always)]
    fn add(&mut self, distance: f64, rows: f64) {
        let terms = [1.0, distance, distance * distance, distance * distance * distance];
        self.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += rows * term);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tails {
    /// The open range of the numbers that are not kept. It is empty until some are let go.
    between: (f64, f64),
    middle: Powers,
    centre: f64,
    /// Rising.
    extremes: Vec<Extreme>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum End {
    Low,
    High,
}

impl End {
    /// The factor that makes this end the high one.
    pub fn sign(self) -> f64 {
        if self == Self::High { 1.0 } else { -1.0 }
    }
}

/// The numbers that are left when some extremes are set aside, as seen from one end.
pub(crate) struct Body<'a> {
    pub rows: usize,
    /// Its number at that end, and the one at the other.
    pub near: Extreme,
    pub far: Extreme,
    pub mean: f64,
    pub sd: f64,
    /// Positive if the tail at that end is the longer.
    pub skewness: f64,
    /// All its different numbers, rising, if they are few.
    pub values: Option<&'a [Extreme]>,
}

impl Body<'_> {
    /// How far a number lies beyond the body, in units of its range.
    pub fn gap(&self, value: f64) -> f64 {
        (value - self.near.value) / (self.near.value - self.far.value)
    }

    /// The distance from the far end to the near one, over that to the mean. It is 2 for a symmetric body.
    pub fn reach(&self) -> f64 {
        (self.near.value - self.far.value) / (self.mean - self.far.value)
    }

    /// Whether it thins out slowly at this end, as claims and laboratory values do, so that a far value is no surprise.
    pub fn has_long_tail(&self) -> bool {
        self.skewness > 1.0 || self.reach() > 3.5 || (self.near.value - self.mean).abs() > 5.0 * self.sd
    }
}

impl Tails {
    /// `centre` is any number that is not far from the column, which keeps the moments precise.
    pub fn about(centre: f64) -> Self {
        Self { centre, ..Self::default() }
    }

    /// Passes over NaN.
    #[inline(always)]
    pub fn add(&mut self, value: f64, place: Place) {
        if self.between.0 < value && value < self.between.1 {
            self.middle.add(value - self.centre, 1.0);
        } else if !value.is_nan() {
            self.insert(Extreme { value: value + 0.0, rows: 1, place });
        }
    }

    fn insert(&mut self, extreme: Extreme) {
        // Among whole numbers in a row, as counts and scales are, a value's place follows from the lowest.
        let guess = self.extremes.first().map_or(0, |lowest| (extreme.value - lowest.value) as u8);
        if let Some(own) = self.extremes.get_mut(usize::from(guess)).filter(|own| own.value == extreme.value) {
            own.rows += extreme.rows;
            return;
        }
        let index = self.extremes.partition_point(|own| own.value < extreme.value);
        match self.extremes.get_mut(index).filter(|own| own.value == extreme.value) {
            Some(own) => own.rows += extreme.rows,
            None => self.extremes.insert(index, extreme),
        }
        if self.extremes.len() > 2 * DEPTH {
            let inner = self.extremes.remove(DEPTH);
            self.middle.add(inner.value - self.centre, inner.rows as f64);
            self.between = (self.extremes[DEPTH - 1].value, self.extremes[DEPTH].value);
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.centre = later.centre;
        later.extremes.into_iter().for_each(|extreme| self.insert(extreme));
        self.middle.0.iter_mut().zip(later.middle.0).for_each(|(sum, more)| *sum += more);
    }

    /// How many numbers there are.
    pub fn rows(&self) -> usize {
        self.middle.0[0] as usize + self.extremes.iter().map(|extreme| extreme.rows).sum::<usize>()
    }

    /// The lowest and the highest numbers, rising.
    pub fn kept(&self) -> &[Extreme] {
        &self.extremes
    }

    /// All the different numbers, rising, if they are few.
    pub fn values(&self) -> Option<&[Extreme]> {
        (self.middle.0[0] == 0.0).then_some(&self.extremes)
    }

    /// The numbers that are kept at one end, from the outside in.
    pub fn outermost(&self, end: End) -> Vec<Extreme> {
        match end {
            End::Low => self.extremes.iter().take(DEPTH).copied().collect(),
            End::High => self.extremes.iter().rev().take(DEPTH).copied().collect(),
        }
    }

    /// Sets aside the extremes that have these values.
    pub fn remove(&mut self, values: &[f64]) {
        self.extremes.retain(|extreme| !values.contains(&extreme.value));
    }

    /// What is left without the `depth` outermost numbers at one end, if that has a range.
    pub fn body(&self, end: End, depth: usize) -> Option<Body<'_>> {
        let kept = self.extremes.len().checked_sub(depth)?;
        let left = if end == End::High { &self.extremes[..kept] } else { &self.extremes[depth..] };
        let &[low, .., high] = left else { return None };
        let (near, far) = if end == End::High { (high, low) } else { (low, high) };
        let is_past_the_kept = self.values().is_none() && depth >= DEPTH - 1;
        let mut powers = self.middle;
        left.iter().for_each(|extreme| powers.add(extreme.value - self.centre, extreme.rows as f64));
        let [_, mean, square, cube] = powers.0.map(|sum| sum / powers.0[0]);
        let sd = (square - mean * mean).max(0.0).sqrt();
        let skewness = end.sign() * (cube - 3.0 * mean * square + 2.0 * mean.powi(3)) / sd.powi(3);
        let values = self.values().map(|_| left);
        (!is_past_the_kept).then_some(Body {
            rows: powers.0[0] as usize,
            near,
            far,
            mean: self.centre + mean,
            sd,
            skewness,
            values,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_has_the_moments_of_its_numbers_however_they_are_cut() {
        let of = |numbers: &[f64]| {
            let mut tails = Tails::about(1.0);
            numbers.iter().for_each(|&number| tails.add(number, (0, 0)));
            tails
        };
        let numbers = Vec::from_iter((0..101).map(|step| f64::from(step * 37 % 101)).chain([999.0, 999.0]));
        let mut tails = of(&numbers[..60]);
        tails.merge(of(&numbers[60..]));
        let body = tails.body(End::High, 1).unwrap();
        assert_eq!(
            (tails.outermost(End::High)[0].rows, body.rows, body.near.value, body.far.value),
            (2, 101, 100.0, 0.0)
        );
        assert!(
            (body.mean - 50.0).abs() < 1e-9 && (body.sd.powi(2) - 850.0).abs() < 1e-9 && body.skewness.abs() < 1e-9
        );
    }
}
