//! Fits a step to samples from a machine that drifts: a straight line over time, and a shift between two groups.

use super::intervals::Interval;

/// One sample's value, in the order of taking.
#[derive(Clone, Copy)]
pub struct Point {
    pub time: u32,
    pub is_after: bool,
    pub value: f64,
}

/// The step that best explains some points.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    pub step: f64,
    /// The sum of the squares of what the fit leaves unexplained.
    pub residue: f64,
    /// How much the samples' places tell of the step, once the drift is allowed for.
    pub information: f64,
    pub freedom: f64,
}

/// The line and the step use up this many samples.
const UNKNOWNS: f64 = 3.0;

/// What is left of `values` once their mean and their trend over `times` are taken out.
fn detrended(values: Vec<f64>, times: &[f64]) -> Vec<f64> {
    let values = centred(&values);
    let times = centred(times);
    let slope = dot(&values, &times) / dot(&times, &times);
    values.iter().zip(&times).map(|(value, time)| value - slope * time).collect()
}

fn centred(values: &[f64]) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| value - mean).collect()
}

fn dot(some: &[f64], others: &[f64]) -> f64 {
    some.iter().zip(others).map(|(one, other)| one * other).sum()
}

impl Fit {
    /// Least squares. None if the points cannot tell a step from a drift, or leave nothing to tell the noise by.
    pub fn of(points: &[Point]) -> Option<Self> {
        let times: Vec<f64> = points.iter().map(|point| f64::from(point.time)).collect();
        let sides = detrended(points.iter().map(|point| f64::from(point.is_after)).collect(), &times);
        let values = detrended(points.iter().map(|point| point.value).collect(), &times);
        let information = dot(&sides, &sides);
        let freedom = points.len() as f64 - UNKNOWNS;
        let step = dot(&sides, &values) / information;
        let residue = (dot(&values, &values) - step * step * information).max(0.0);
        (freedom > 0.0 && information > 1e-9).then_some(Self { step, residue, information, freedom })
    }

    /// For values that are logarithms.
    pub fn interval(self, risk: f64) -> Option<Interval> {
        Interval::around(self.step, (self.residue / self.freedom / self.information).sqrt(), self.freedom, risk)
    }

    /// The fit that `factor` times as many such points would give.
    pub fn grown_by(self, factor: f64) -> Self {
        let freedom = (self.freedom + UNKNOWNS) * factor - UNKNOWNS;
        Self { residue: self.residue / self.freedom * freedom, information: self.information * factor, freedom, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_drift_is_no_step() {
        let point = |time: u32| {
            let is_after = matches!(time % 4, 1 | 2);
            Point { time, is_after, value: 5.0 - 0.3 * f64::from(time) + if is_after { 0.07 } else { 0.0 } }
        };
        let fit = Fit::of(&(0..6).map(point).collect::<Vec<_>>()).unwrap();
        assert!((fit.step - 0.07).abs() < 1e-9 && fit.residue < 1e-9, "{fit:?}");
    }
}
