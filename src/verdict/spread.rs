//! How far a cell's samples spread, told from them and from the run's other cells.

use statrs::function::gamma::digamma;
use statrs::statistics::Statistics;

/// Each side needs this many samples for an interval.
pub const MIN_SAMPLES: usize = 3;
/// With fewer sets of samples than this, each stands alone.
const FEWEST_FOR_A_PRIOR: usize = 8;
/// However alike the others are, they count for no more samples than this.
const MOST_PRIOR_FREEDOM: f64 = 20.0;

/// The mean and the variance of the logarithms of some samples.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub mean: f64,
    variance: f64,
    count: f64,
    /// The degrees of freedom of the variance.
    freedom: f64,
}

/// The usual variance of many cells, and for how many degrees of freedom it counts in each.
///
/// Three samples tell a variance poorly, and a comparison of many cells needs it well. This is the moderated variance of
/// Smyth ("Linear models and empirical Bayes methods", 2004), fitted by the moments of its logarithm.
#[derive(Clone, Copy, Debug)]
pub struct Prior {
    variance: f64,
    freedom: f64,
}

impl Spread {
    pub fn of(values: &[f64]) -> Option<Self> {
        if values.len() < MIN_SAMPLES || values.iter().any(|value| *value <= 0.0) {
            return None;
        }
        let logs: Vec<f64> = values.iter().map(|value| value.ln()).collect();
        let count = logs.len() as f64;
        Some(Self { mean: logs.iter().mean(), variance: logs.iter().variance(), count, freedom: count - 1.0 })
    }

    pub fn moderated(self, prior: Option<&Prior>) -> Self {
        let Some(prior) = prior else { return self };
        let freedom = self.freedom + prior.freedom;
        Self { variance: (self.freedom * self.variance + prior.freedom * prior.variance) / freedom, freedom, ..self }
    }

    pub fn variance_of_mean(self) -> f64 {
        self.variance / self.count
    }

    /// Its term in the Welch-Satterthwaite equation.
    pub fn uncertainty(self) -> f64 {
        self.variance_of_mean().powi(2) / self.freedom
    }
}

/// The variance of the logarithm of a variance that has so many degrees of freedom: the trigamma function of half of them.
fn variance_of_logarithm(freedom: f64) -> f64 {
    let step = 1e-4;
    (digamma(freedom / 2.0 + step) - digamma(freedom / 2.0 - step)) / (2.0 * step)
}

/// By how much that logarithm is off on average.
fn bias_of_logarithm(freedom: f64) -> f64 {
    digamma(freedom / 2.0) - (freedom / 2.0).ln()
}

impl Prior {
    pub fn of(spreads: &[Spread]) -> Option<Self> {
        let varying: Vec<&Spread> = spreads.iter().filter(|spread| spread.variance > 1e-20).collect();
        if varying.len() < FEWEST_FOR_A_PRIOR {
            return None;
        }
        let logs: Vec<f64> =
            varying.iter().map(|spread| spread.variance.ln() - bias_of_logarithm(spread.freedom)).collect();
        let by_chance = varying.iter().map(|spread| variance_of_logarithm(spread.freedom)).mean();
        let between_cells = logs.iter().variance() - by_chance;
        let mut freedom = MOST_PRIOR_FREEDOM;
        while freedom > 0.01 && variance_of_logarithm(freedom) < between_cells {
            freedom *= 0.9;
        }
        Some(Self { variance: (logs.iter().mean() + bias_of_logarithm(freedom)).exp(), freedom })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn prior_of(deviation_of: impl Fn(i32) -> f64) -> Prior {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sample = |deviation: f64| (deviation * ((0..12).map(|_| random.f64()).sum::<f64>() - 6.0)).exp();
        let spreads: Vec<Spread> =
            (0..400).filter_map(|cell| Spread::of(&[deviation_of(cell); 4].map(&mut sample))).collect();
        Prior::of(&spreads).unwrap()
    }

    #[test]
    fn cells_lend_each_other_their_variance_only_as_far_as_they_are_alike() {
        let alike = prior_of(|_| 0.01);
        assert!(alike.freedom > 10.0 && (0.009..0.011).contains(&alike.variance.sqrt()), "{alike:?}");
        assert!(prior_of(|cell| 0.001 * 3f64.powi(cell % 5)).freedom < 1.0);
    }
}
