//! How large a shift must be to count. All of the rule's numbers are here.
//!
//! A shift is measured in "badness": the logarithm of a value, signed so that higher is worse. For small changes that is
//! the relative change. A score keeps its own scale.

use crate::series::Better;
use crate::series::metric::{Kind, Nature};
use std::ops::RangeInclusive;

/// The level is the median of this many results. With fewer, the noise is unknown and the fixed thresholds stand in.
pub const LEVEL_RESULTS: usize = 5;
/// The noise is told from the steps between this many results.
pub const NOISE_RESULTS: usize = 15;
/// A cell's noise is pulled toward its model's with the weight of this many steps.
pub const MODEL_NOISE_WEIGHT: f64 = 5.0;
/// This many results in a row make a drop, or a gain.
pub const STREAK: usize = 3;
/// It takes this many where the cell has often been as slow before, and has come back.
pub const LONG_STREAK: usize = 2 * STREAK;

/// A search is exact only to 10%, so its figures get this threshold unless the suite gives one.
pub const SEARCH_THRESHOLD: f64 = 0.12;
/// Its loads are 5% apart. That is this standard error, which no number of searches makes smaller.
pub const SEARCH_ERROR: f64 = 0.015;

/// A model with at least this many cells is also judged as a whole.
pub const POOLED_CELLS: usize = 4;
const POOLED_FLOOR: f64 = 0.0125;

/// A rerun confirms a suspect if it is past this share of the first margin.
pub const SECOND_LOOK: f64 = 0.7;
/// Its loss must also be this share of the first sample's. Two spikes are seldom of one size.
pub const REPEATED: RangeInclusive<f64> = 0.5..=2.0;
/// A drift is this many third margins deep.
pub const DRIFT: f64 = 3.0;
/// A drop that is deeper than this many third margins takes two good results to close.
pub const DEEP: f64 = 4.0;

/// The multiples of the noise that are fitted to real history. `cargo bench --bench verdicts` chooses them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    /// For a throughput that is down in two results.
    pub two: f64,
    /// For one that is down in three.
    pub three: f64,
    /// For a model's cells that are down together.
    pub pooled: f64,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { two: 3.5, three: 1.5, pooled: 2.5 }
    }
}

/// Thresholds are inclusive, whatever rounding does to a change of exactly that size.
const ROUNDING: f64 = 1e-9;
/// A custom metric can be zero, which has no logarithm.
const LEAST_VALUE: f64 = 1e-30;

/// A multiple of the noise, or a floor where that is more.
#[derive(Clone, Copy)]
struct Bound {
    floor: f64,
    multiple: f64,
}

const fn bound(floor: f64, multiple: f64) -> Bound {
    Bound { floor, multiple }
}

/// For one, two and three results.
struct Bounds {
    one: Bound,
    two: Bound,
    three: Bound,
}

impl Tuning {
    /// A throughput's bounds, widened by a factor.
    fn bounds(self, factor: f64) -> Bounds {
        Bounds {
            one: bound(0.05 * factor, 2.25 * factor),
            two: bound(0.07 * factor, self.two * factor),
            three: bound(0.02 * factor, self.three * factor),
        }
    }
}

/// Time per token mostly repeats throughput, and has spikes of its own.
const COST_FACTOR: f64 = 2.0;
/// Queueing gives a wait far heavier tails than its typical step shows.
const WAIT: Bounds = Bounds { one: bound(0.15, 15.0), two: bound(0.15, 25.0), three: bound(0.25, 2.5) };

pub fn badness(value: f64, nature: Nature) -> f64 {
    let scaled = if nature.kind == Kind::Score { value } else { value.max(LEAST_VALUE).ln() };
    if nature.better == Better::Higher { -scaled } else { scaled }
}

pub fn value_of(badness: f64, nature: Nature) -> f64 {
    let scaled = if nature.better == Better::Higher { -badness } else { badness };
    let value = if nature.kind == Kind::Score { scaled } else { scaled.exp() };
    if value < 2.0 * LEAST_VALUE { 0.0 } else { value }
}

/// The shift that is this much of a change for the worse.
fn shift_of(share: f64, nature: Nature) -> f64 {
    let shift = match (nature.kind, nature.better) {
        (Kind::Score, _) => share,
        (_, Better::Higher) => -(1.0 - share.min(0.999_999)).ln(),
        (_, Better::Lower) => share.ln_1p(),
    };
    shift - ROUNDING
}

/// The change for the worse that a shift from `level` amounts to.
pub fn share_of(shift: f64, level: f64, nature: Nature) -> f64 {
    let from = value_of(level, nature);
    let to = value_of(level + shift, nature);
    if from > 0.0 { ((to / from - 1.0).abs().min(1e6) * 1e6).round() / 1e6 } else { 0.0 }
}

/// What decides the margins of one metric of one result.
#[derive(Clone, Copy)]
pub struct Gauge {
    pub nature: Nature,
    /// The suite's own threshold, if it set one.
    pub threshold: Option<f64>,
    /// The standard error of a score, or of a search's figure.
    pub stderr: Option<f64>,
}

/// The shifts past which one result is suspect, and two or three are a drop.
#[derive(Clone, Copy, Debug)]
pub struct Margins {
    pub one: f64,
    pub two: f64,
    pub three: f64,
    /// The newest result must be worse than most of the last five by this much, or the drop is already passing.
    pub newest: f64,
    /// Whether two bad results count with a good one between them. A wait has too many spikes for that.
    pub allows_a_gap: bool,
}

impl Gauge {
    /// The fixed rule's threshold as a share. A score's is two standard errors of a difference.
    pub fn fixed_share(self) -> f64 {
        match (self.nature.kind, self.stderr) {
            (Kind::Score, Some(error)) => (2.0 * 2f64.sqrt() * error).max(self.threshold.unwrap_or(0.005)),
            (Kind::Score, None) => self.threshold.unwrap_or(0.02),
            (Kind::Rate, _) => self.threshold.unwrap_or(0.05),
            (Kind::Cost | Kind::Wait, _) => self.threshold.unwrap_or(0.10),
        }
    }

    /// The smallest change that matters to an interval.
    pub fn interval_share(self) -> f64 {
        self.threshold.unwrap_or(if self.nature.kind == Kind::Wait { 0.10 } else { 0.02 })
    }

    fn bounded(self, bound: Bound, noise: f64) -> f64 {
        let floor = self.threshold.map_or(bound.floor, |share| shift_of(share, self.nature));
        floor.max(bound.multiple * noise)
    }

    /// `noise` is absent while the history is short.
    pub fn margins(self, noise: Option<f64>, tuning: Tuning) -> Margins {
        let all = |margin: f64| Margins { one: margin, two: margin, three: margin, newest: 0.0, allows_a_gap: false };
        let fixed = shift_of(self.fixed_share(), self.nature);
        let Some(noise) = noise else { return all(fixed) };
        let bounds = match self.nature.kind {
            Kind::Score => return all(fixed.max(3.0 * noise)),
            Kind::Rate => tuning.bounds(1.0),
            Kind::Cost => tuning.bounds(COST_FACTOR),
            Kind::Wait => WAIT,
        };
        let one = self.bounded(bounds.one, noise);
        Margins {
            one,
            two: self.bounded(bounds.two, noise),
            three: self.bounded(bounds.three, noise).min(one),
            newest: self.bounded(bounds.three, 0.0) * 0.6,
            allows_a_gap: self.nature.kind != Kind::Wait,
        }
    }

    /// The margin of a drop that so many cells have in common. Their noise averages out.
    pub fn pooled_margin(self, noise: f64, cells: usize, tuning: Tuning) -> f64 {
        self.bounded(bound(POOLED_FLOOR, tuning.pooled), noise / (cells as f64).sqrt())
    }
}

/// How many samples a night would show a drop of this size, if the present `samples` do not.
pub fn repeats_needed(drop: f64, noise: f64, samples: usize) -> Option<u32> {
    // A drop is usually found from twice the noise, and surely from 2.5 times. The median of n samples is about as
    // steady as the mean of two thirds of them.
    if drop >= 2.0 * noise {
        return None;
    }
    Some((1.5 * samples as f64 * (2.5 * noise / drop).powi(2)).ceil() as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn margins_grow_with_the_noise_from_a_floor_that_a_threshold_replaces() {
        for (kind, threshold, noise, expected) in [
            (Kind::Cost, None, None, [9.5, 9.5, 9.5]),
            (Kind::Rate, None, Some(0.001), [5.0, 7.0, 2.0]),
            (Kind::Rate, None, Some(0.04), [9.0, 15.0, 6.0]),
            (Kind::Rate, Some(0.01), Some(0.001), [1.0, 1.0, 1.0]),
            (Kind::Wait, None, Some(0.001), [15.0, 15.0, 15.0]),
            (Kind::Wait, None, Some(0.04), [60.0, 100.0, 25.0]),
        ] {
            let nature = Nature { kind, better: Better::Lower, is_main: true };
            let Margins { one, two, three, .. } =
                Gauge { nature, threshold, stderr: None }.margins(noise, Tuning { two: 3.75, three: 1.5, pooled: 2.0 });
            assert_eq!([one, two, three].map(|shift| (shift * 1000.0).round() / 10.0), expected, "{kind:?} {noise:?}");
        }
    }

    #[test]
    fn a_noisy_cell_needs_repeats_by_the_square_of_its_noise() {
        assert_eq!([0.02, 0.03, 0.05].map(|noise| repeats_needed(0.05, noise, 1)), [None, Some(4), Some(10)]);
    }
}
