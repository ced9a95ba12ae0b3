//! The interval of a change between two sets of samples, and the verdict that follows from it.

use crate::series::{Better, Verdict};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// Each side needs this many samples for an interval.
pub const MIN_SAMPLES: usize = 3;
/// The chance that any of a cell's intervals misses the truth.
pub const RISK: f64 = 0.05;

/// A change and its bounds, each as after over before, less 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub change: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// From a difference of logarithms and its standard error. It misses the truth with the chance `risk`.
    pub fn around(difference: f64, error: f64, freedom: f64, risk: f64) -> Option<Self> {
        let reach = if error > 0.0 {
            StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(1.0 - risk / 2.0) * error
        } else {
            0.0
        };
        // Past this, a bound says only "unknown", and must stay a number.
        let share = |log: f64| log.min(20.0).exp_m1();
        Some(Self { change: share(difference), low: share(difference - reach), high: share(difference + reach) })
    }

    /// Welch's interval, on logarithms.
    pub fn between(before: &[f64], after: &[f64], risk: f64) -> Option<Self> {
        let before = Side::of(before)?;
        let after = Side::of(after)?;
        let variance = before.variance_of_mean + after.variance_of_mean;
        let freedom = variance.powi(2) / (before.uncertainty() + after.uncertainty());
        Self::around(after.mean - before.mean, variance.sqrt(), freedom, risk)
    }

    /// `threshold` is the smallest change that matters, as a share.
    pub fn verdict(self, better: Better, threshold: f64) -> Verdict {
        let (least_gain, most_gain) = match better {
            Better::Higher => (self.low, self.high),
            Better::Lower => (-self.high, -self.low),
        };
        if most_gain < 0.0 && least_gain < -threshold {
            Verdict::Regressed
        } else if least_gain > 0.0 && most_gain > threshold {
            Verdict::Improved
        } else if least_gain >= -threshold && most_gain <= threshold {
            Verdict::Ok
        } else {
            Verdict::Undecided
        }
    }
}

struct Side {
    mean: f64,
    variance_of_mean: f64,
    count: f64,
}

impl Side {
    fn of(values: &[f64]) -> Option<Self> {
        if values.len() < MIN_SAMPLES || values.iter().any(|value| *value <= 0.0) {
            return None;
        }
        let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
        let count = logs.len() as f64;
        Some(Self { mean: logs.iter().mean(), variance_of_mean: logs.iter().variance() / count, count })
    }

    fn uncertainty(&self) -> f64 {
        self.variance_of_mean.powi(2) / (self.count - 1.0)
    }
}

/// The verdict of a cell whose metrics have these: the first that fits, with a change before a doubt.
pub fn overall(verdicts: &[Verdict]) -> Verdict {
    let order = [Verdict::Regressed, Verdict::Improved, Verdict::Undecided];
    order.into_iter().find(|verdict| verdicts.contains(verdict)).unwrap_or(Verdict::Ok)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verdict_needs_a_side_of_zero_and_a_size() {
        for (low, high, verdict) in [
            (-0.05, -0.01, Verdict::Regressed),
            (0.001, 0.03, Verdict::Improved),
            (-0.015, -0.005, Verdict::Ok),
            (-0.03, 0.001, Verdict::Undecided),
        ] {
            assert_eq!(Interval { change: 0.0, low, high }.verdict(Better::Higher, 0.02), verdict, "{low} to {high}");
        }
    }

    #[test]
    fn equal_spreads_give_students_interval() {
        let exp = |logs: [f64; 3]| logs.map(f64::exp);
        let interval = Interval::between(&exp([0.0, 0.1, 0.2]), &exp([0.5, 0.6, 0.7]), 0.05).unwrap();
        // With 4 degrees of freedom t is 2.776, and the standard error is 0.1 times the root of 2/3.
        assert!((interval.high.ln_1p() - (0.5 + 2.776 * 0.081_65)).abs() < 1e-3, "{interval:?}");
    }
}
