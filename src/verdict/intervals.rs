//! The interval of a change between two sets of samples, and the verdict that follows from it.

use super::spread::Spread;
use crate::series::{Better, Verdict};
use crate::util::text::format::change;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// The chance that any interval of a comparison misses the truth. It is split evenly among them, by Bonferroni's
/// inequality (Dunn, JASA 56, 1961).
pub const RISK: f64 = 0.05;

/// A bound past this share says nothing to a reader.
const WIDEST_SHOWN: f64 = 10.0;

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
        Some(Self::reaching(difference, reach))
    }

    /// From a difference of logarithms, and how far the truth may lie from it.
    pub fn reaching(difference: f64, reach: f64) -> Self {
        Self { change: share(difference), low: share(difference - reach), high: share(difference + reach) }
    }

    /// Welch's interval (Biometrika 34, 1947), on logarithms.
    pub fn between(before: Spread, after: Spread, risk: f64) -> Option<Self> {
        let variance = before.variance_of_mean() + after.variance_of_mean();
        let freedom = variance.powi(2) / (before.uncertainty() + after.uncertainty());
        Self::around(after.mean - before.mean, variance.sqrt(), freedom, risk)
    }

    /// Adds an error of the logarithm that more samples do not lessen, such as a score's from its choice of questions.
    pub fn with_error(self, error: f64, risk: f64) -> Self {
        if error == 0.0 {
            return self;
        }
        let middle = self.change.ln_1p();
        let own_reach = self.high.ln_1p() - middle;
        let reach = own_reach.hypot(Normal::standard().inverse_cdf(1.0 - risk / 2.0) * error);
        Self { change: self.change, low: share(middle - reach), high: share(middle + reach) }
    }

    /// As `-1.2% to +3.4%`.
    pub fn bounds(self) -> String {
        if self.low < 0.0 && self.high > WIDEST_SHOWN {
            return "too wide to tell".into();
        }
        format!("{} to {}", change(self.low), change(self.high))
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

/// Past this, a bound says only "unknown", and must stay a number.
fn share(logarithm: f64) -> f64 {
    logarithm.min(20.0).exp_m1()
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
        let spread = |logs: [f64; 3]| Spread::of(&logs.map(f64::exp)).unwrap();
        let interval = Interval::between(spread([0.0, 0.1, 0.2]), spread([0.5, 0.6, 0.7]), 0.05).unwrap();
        // With 4 degrees of freedom t is 2.776, and the standard error is 0.1 times the root of 2/3.
        assert!((interval.high.ln_1p() - (0.5 + 2.776 * 0.081_65)).abs() < 1e-3, "{interval:?}");
    }
}
